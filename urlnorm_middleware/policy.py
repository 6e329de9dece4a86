"""The options and their checks."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial
from inspect import iscoroutinefunction, signature
from types import MappingProxyType
from typing import Any, Literal

from .events import Event
from .spelling.escapes import has_odd_segment
from .spelling.slugs import Slug, has_slash_or_blank

Exists = Callable[[str], bool | Awaitable[bool]]
Missing = Collection[int] | Callable[[str, int, dict[str, str]], bool]
ProbeAs = Literal["stranger", "client"]

MISSING_STATUSES = (404, 422)

_DOTTED_PATH = re.compile(r"(?=.*[^\W\d_])[^\W\d]\w*(?:\.[^\W\d]\w*)+")
_CHOICES = {
    "action": ("redirect", "rewrite", "report"),
    "when": ("missing", "canonical", "always"),
    "probe_as": ("stranger", "client"),
    "query": ("keep", "percent", "plus"),
    "status": (301, 302, 307, 308),
}


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What to repair and how. One policy can serve any number of apps, threads and protocols.

    Prefixes, patterns and ``exists`` see the decoded path below the mount point.
    """

    action: Literal["redirect", "rewrite", "report"] = "redirect"
    """Redirect to the repaired path, serve it internally, or only emit the event."""
    when: Literal["missing", "canonical", "always"] = "missing"
    """Repair only missing paths, also working pages by their canonical link, or every path."""
    missing: Missing = MISSING_STATUSES
    """The statuses that mean "no such page", or a callable ``(path, status, headers)``."""
    exists: Exists | None = None
    """Tells whether a path exists, so that the app need not be asked."""
    probe_as: ProbeAs = "stranger"
    """Whether a probe is anonymous, or has the client's cookies, headers and query."""
    query: Literal["keep", "percent", "plus"] = "keep"
    """The canonical spelling of a space in the query."""
    status: Literal[301, 302, 307, 308] = 301
    """The redirect's status. For methods other than GET and HEAD, 308 or 307 is sent."""
    max_age: int = 3600
    """Seconds for which a redirect may be cached."""
    exclude: Sequence[str | re.Pattern[str]] = ()
    """Prefixes and patterns that are never repaired, and never the result of a repair."""
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    """Options changed under a prefix. The longest prefix wins."""
    public_prefix: str | None = None
    """The mount path that clients see, where the server does not say."""
    on_event: Callable[[Event], object] | None = None
    """Called for each suspicious request."""
    slug: Slug | None = None
    """The text that replaces each space of a missing path, or a function from segment to slug."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if not isinstance(value, type(choices[0])) or value not in choices:
                listed = ", ".join(map(repr, choices))
                raise ValueError(f"{name} must be one of {listed}, not {value!r}")
        _check_max_age(self.max_age)
        _check_callbacks(self.exists, self.on_event)
        _check_public_prefix(self.public_prefix)
        _check_slug(self.slug)
        # Copies, so that changing what was passed in does not change the policy.
        object.__setattr__(self, "missing", _checked_missing(self.missing))
        object.__setattr__(self, "exclude", _checked_exclude(self.exclude))
        object.__setattr__(self, "overrides", _checked_overrides(self.overrides))

    def __reduce__(self) -> tuple[Callable[[], "Policy"], tuple[()]]:
        # Settings get copied and pickled, and a mapping proxy allows neither.
        options = {option.name: getattr(self, option.name) for option in fields(self)}
        options["overrides"] = {prefix: dict(each) for prefix, each in self.overrides.items()}
        return partial(Policy, **options), ()


def policy_from_options(
    options: Mapping[str, Any], load: Callable[[str, str], object] | None = None
) -> Policy:
    """Like ``Policy(**options)``, but an unknown option's error lists the known ones.

    With ``load(option, path)``, a callable may be given by its dotted path.
    """
    known = [option.name for option in fields(Policy)]
    for name in options:
        if name not in known:
            raise TypeError(f"{name!r} is not one of the options {', '.join(known)}")
    return Policy(**(_loaded(options, load) if load else options))


def _loaded(options: Any, load: Callable[[str, str], object]) -> Any:
    if not isinstance(options, Mapping):  # Policy raises the error for that.
        return options
    loaded = dict(options)
    for name, value in options.items():
        is_callback = name in ("exists", "missing", "on_event")
        if isinstance(value, str) and (
            is_callback or (name == "slug" and _DOTTED_PATH.fullmatch(value))
        ):
            try:
                loaded[name] = load(name, value)
            except (AttributeError, ImportError, TypeError, ValueError) as error:
                raise ValueError(f"cannot import {name} from {value!r}: {error}") from error
        elif name == "overrides" and isinstance(value, Mapping):
            loaded[name] = {prefix: _loaded(each, load) for prefix, each in value.items()}
    return loaded


def is_async(function: object) -> bool:
    return iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)


def _check_max_age(max_age: object) -> None:
    if not isinstance(max_age, int) or isinstance(max_age, bool):
        raise TypeError(f"max_age must be a whole number of seconds, not {max_age!r}")
    if max_age < 0:
        raise ValueError(f"max_age must be 0 or more seconds, not {max_age}")


def _check_callbacks(exists: object, on_event: object) -> None:
    for name, callback in (("exists", exists), ("on_event", on_event)):
        if callback is not None and not callable(callback):
            raise TypeError(f"{name} must be a callable or None, not {callback!r}")
    if is_async(on_event):
        raise TypeError("on_event must be a plain callable: an async one would never be awaited")


def _check_function(option: str, function: Callable[..., object], *parameters: str) -> None:
    if is_async(function):
        raise TypeError(f"{option} must be a plain callable: an async one would never be awaited")
    try:
        with suppress(ValueError):  # Compiled functions may have no signature.
            signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"{option} must take ({', '.join(parameters)}): {function!r}") from None


def _check_slug(slug: object) -> None:
    if callable(slug):
        _check_function("slug", slug, "segment")
    elif not isinstance(slug, str | None):
        raise TypeError(f"slug must be a string such as '-', a callable or None, not {slug!r}")
    elif slug and has_slash_or_blank(slug):
        raise ValueError(f"slug must hold no slash and no blank, not {slug!r}")
    elif slug and _DOTTED_PATH.fullmatch(slug):
        raise ValueError(
            f"slug would put {slug!r} in place of each space; pass the function itself"
        )


def _checked_missing(missing: object) -> Missing:
    if callable(missing):
        _check_function("missing", missing, "path", "status", "headers")
        return missing
    message = f"missing must be a list of statuses, such as [404], or a callable, not {missing!r}"
    if isinstance(missing, str | bytes) or not isinstance(missing, Iterable):
        raise TypeError(message)
    statuses = tuple(missing)
    if not all(isinstance(status, int) for status in statuses):
        raise TypeError(message)
    if not statuses or not all(200 <= status <= 599 for status in statuses):
        raise ValueError(message)
    return statuses


def _check_public_prefix(prefix: object) -> None:
    if prefix is None or prefix == "":
        return
    message = f"public_prefix must be a path such as '/app', or None, not {prefix!r}"
    if not isinstance(prefix, str):
        raise TypeError(message)
    if not prefix.startswith("/") or "?" in prefix or "#" in prefix or has_odd_segment(prefix):
        raise ValueError(message)


def _check_prefix(prefix: object, option: str, accepted: str) -> None:
    message = f"{option} takes {accepted}, not {prefix!r}"
    if not isinstance(prefix, str):
        raise TypeError(message)
    if not prefix.startswith("/"):
        raise ValueError(message)


def _checked_exclude(exclude: object) -> tuple[str | re.Pattern[str], ...]:
    if isinstance(exclude, str | bytes) or not isinstance(exclude, Iterable):
        raise TypeError(f"exclude must be a list of prefixes or compiled patterns, not {exclude!r}")
    items = tuple(exclude)
    for item in items:
        if not (isinstance(item, re.Pattern) and isinstance(item.pattern, str)):
            _check_prefix(item, "exclude", "prefixes that start with '/' and compiled str patterns")
    return items


def _checked_overrides(overrides: object) -> Mapping[str, Mapping[str, Any]]:
    if not isinstance(overrides, Mapping | None):
        raise TypeError(f"overrides must be a mapping of prefixes to options, not {overrides!r}")
    checked = {}
    for prefix, options in (overrides or {}).items():
        _check_prefix(prefix, "overrides", "prefixes that start with '/'")
        try:
            if not isinstance(options, Mapping) or "overrides" in options:
                raise TypeError(f"must be a mapping of options other than overrides: {options!r}")
            policy = policy_from_options(options)
        except (TypeError, ValueError) as error:
            raise type(error)(f"overrides[{prefix!r}]: {error}") from None
        checked[prefix] = MappingProxyType({name: getattr(policy, name) for name in options})
    return MappingProxyType(checked)
