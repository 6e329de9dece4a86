"""List the paths that the middleware could repair a link to, over any number of redirects."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ...core.request import Request
from ...spelling.candidates import MarkedPath, pluses_as_spaces
from ...spelling.escapes import decode
from ...spelling.marks import SPELLINGS, Meaning, pattern_of
from ...spelling.pluses import has_plain_words
from ...spelling.slugs import Slug, make_slug

_LEADING_BLANKS = re.compile(f"(?<=/){pattern_of(SPELLINGS)}++", re.IGNORECASE)
_USUAL_SLUGS: tuple[Slug, ...] = ("-", "_", lambda name: name.lower().replace(" ", "-"))


def repairs_of(request: Request) -> Iterator[str]:
    """Yield all repairs, with the mount prefix, in the order that the middleware tries them."""
    yield from respellings_of(request)
    yield from slugs_of(request)


def respellings_of(request: Request) -> Iterator[str]:
    """Yield the repairs that respell or trim blanks, which is all but the slugs."""
    mount = request.target.mount
    for hop in _hops(request):
        if hop is not request:
            yield mount + hop.target.path
        yield from (mount + candidate.path for candidate in hop.allowed(hop.path.candidates()))


def slugs_of(request: Request) -> Iterator[str]:
    """Yield the path that the option ``slug`` leads to, and then the repairs of that path."""
    slug = None if request.obstacle() else request.slug_once_trimmed()
    if slug is not None:
        yield request.target.mount + slug
        yield from repairs_of(request.redirected(slug))


def guessed_slugs_of(request: Request) -> Iterator[str]:
    """Yield the path in the common slug styles, such as ``red-shoes``, unless ``slug`` is set."""
    hops = _hops(request)
    if not hops or request.policy.slug is not None:
        return
    spaced = MarkedPath(likeliest_path(hops[-1].path))
    for path in dict.fromkeys(make_slug(spaced, slug) for slug in _USUAL_SLUGS):
        if path is not None and not request.is_excluded(path):
            yield request.target.mount + path


def _hops(request: Request) -> list[Request]:
    """Return the request and those that follow each trim, as long as they may be repaired."""
    return list(takewhile(lambda hop: not hop.obstacle(), request.hops()))


def likeliest_repair(request: Request) -> str | None:
    """Guess the intended path without a request. Return ``None`` if no repair is likely."""
    path = likeliest_path(request.path)
    if path == request.path.text and " " not in (request.target.sent or ""):
        return next(slugs_of(request), None) if "%20" in path and not request.path.marks else None
    is_allowed = not (request.obstacle() or request.is_excluded(path))
    return request.target.mount + path if is_allowed else None


def likeliest_path(marked: MarkedPath) -> str:
    """Return the path that is most likely meant, which may be the given one."""
    path = marked
    for trimmed in marked.trims:
        # Trim stray blanks and soft hyphens, which few names have. A line break may be a space.
        if not any(mark.meaning in (Meaning.STRAY, Meaning.HYPHEN) for mark in path.marks):
            break
        if restored := path.with_lost_pluses():
            return restored
        path = trimmed
    if may_have_real_pluses(path):
        return path.text
    return next((candidate.path for candidate in path.candidates()), path.text)


def may_have_real_pluses(path: MarkedPath) -> bool:
    """Tell whether all marks are pluses that look real, as in ``c++`` and ``2.1+cpu``."""
    if not path.has_only_pluses():
        return False
    if path.has_only_known_pluses():
        return True
    if all(decode(path.text[: mark.start])[-1].isdigit() for mark in path.marks):
        return True  # Each follows a digit, as in a sum or a version.
    return not (has_plain_words(path.text) or next(pluses_as_spaces(path.text, path.marks)))


def split_at_leading_blanks(path: str) -> tuple[str, str] | None:
    """Return the text before and after the first blanks that start a segment."""
    found = _LEADING_BLANKS.search(path)
    return (path[: found.start()], path[found.end() :]) if found else None


def is_same_page(path: str, other: str) -> bool:
    """Compare two paths, ignoring percent-encoding and a final slash, which frameworks change."""
    return decode(path).removesuffix("/") == decode(other).removesuffix("/")


def without_prefix(path: str, like: str) -> str:
    """Drop leading segments, such as an added ``/en``, until a path is as deep as ``like``."""
    surplus = path.removesuffix("/").count("/") - like.removesuffix("/").count("/")
    if surplus <= 0 or like == "/":
        return path
    return "/" + path.split("/", surplus + 1)[-1]


def stays_on_page(path: str, destination: str) -> bool:
    """Tell whether a redirect only adds a prefix, or changes the encoding or a final slash."""
    return is_same_page(path, without_prefix(destination, path))
