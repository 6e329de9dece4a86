"""The middleware's repairs of a link, in as many hops as it takes. These need no extra."""

from collections.abc import Iterator
from typing import NamedTuple

from ..core.request import Request
from ..links import click
from ..spelling.escapes import decode


class Verdict(NamedTuple):
    word: str
    canonical: str | None = None
    """The repair, if there is one."""


def may_be_mangled(request: Request) -> bool:
    return request.may_need_slug() or request.path.is_suspicious()


def repairs_of(request: Request) -> Iterator[str]:
    """Yield the paths, with their mount, that the middleware could send this request to."""
    yield from respellings_of(request)
    if slug := slug_of(request):
        yield slug


def respellings_of(request: Request) -> Iterator[str]:
    """Yield all those paths but the slug, in the order in which the middleware gets to them."""
    mount = request.target.mount
    for hop in _hops(request):
        if hop is not request:
            yield mount + hop.target.path
        yield from (mount + candidate.path for candidate in hop.allowed(hop.path.candidates()))


def slug_of(request: Request) -> str | None:
    """Return the slug that the request gets, once its stray blanks are trimmed."""
    hops = [*_hops(request)] if request.rules.slug_prefixes else []
    slug = hops[-1].slug() if hops else None
    return slug and request.target.mount + slug


def _hops(request: Request) -> Iterator[Request]:
    """Yield the request, and each that follows once the middleware has trimmed the one before."""
    while not request.obstacle():
        yield request
        if not (trimmed := request.path.trim()) or request.is_excluded(trimmed):
            break
        request = click(request.target.mount + trimmed, request.rules)


def likeliest_repair(request: Request) -> str | None:
    """With no evidence, guess which path is meant. ``None`` if that is the link as it stands."""
    path = request.path.likeliest()
    if path == request.path.text and " " not in (request.target.sent or ""):
        return slug_of(request) if "%20" in path and not request.path.marks else None
    is_allowed = not (request.obstacle() or request.is_excluded(path))
    return request.target.mount + path if is_allowed else None


def is_same_page(path: str, other: str) -> bool:
    """Frameworks add or drop a final slash, and respell escapes as they do."""
    return decode(path).removesuffix("/") == decode(other).removesuffix("/")
