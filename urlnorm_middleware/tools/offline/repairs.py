"""The middleware's repairs of a link, in as many hops as it takes."""

from collections.abc import Iterator
from itertools import takewhile

from ...core.request import Request
from ...spelling.candidates import MarkedPath
from ...spelling.escapes import decode
from ...spelling.slugs import Slug, make_slug

_USUAL_SLUGS: tuple[Slug, ...] = ("-", "_", lambda name: name.lower().replace(" ", "-"))


def repairs_of(request: Request) -> Iterator[str]:
    """Yield the paths, with their mount, that the middleware would get to, in its order."""
    yield from respellings_of(request)
    yield from slugs_of(request)


def respellings_of(request: Request) -> Iterator[str]:
    """Yield the repairs that come before the policy's slug."""
    mount = request.target.mount
    for hop in _hops(request):
        if hop is not request:
            yield mount + hop.target.path
        yield from (mount + candidate.path for candidate in hop.allowed(hop.path.candidates()))


def slugs_of(request: Request) -> Iterator[str]:
    """Yield the policy's slug, and then the repairs of that, since it may be missing too."""
    slug = None if request.obstacle() else request.slug_once_trimmed()
    if slug is not None:
        yield request.target.mount + slug
        yield from repairs_of(request.redirected(slug))


def guessed_slugs_of(request: Request) -> Iterator[str]:
    """Yield the names under which sites usually store a title, unless the policy has its own."""
    hops = _hops(request)
    if not hops or request.policy.slug is not None:
        return
    spaced = MarkedPath(hops[-1].path.likeliest())
    for path in dict.fromkeys(make_slug(spaced, slug) for slug in _USUAL_SLUGS):
        if path is not None and not request.is_excluded(path):
            yield request.target.mount + path


def _hops(request: Request) -> list[Request]:
    return list(takewhile(lambda hop: not hop.obstacle(), request.hops()))


def likeliest_repair(request: Request) -> str | None:
    """With no evidence, guess which path is meant. ``None`` if that is the link as it stands."""
    path = request.path.likeliest()
    if path == request.path.text and " " not in (request.target.sent or ""):
        return next(slugs_of(request), None) if "%20" in path and not request.path.marks else None
    is_allowed = not (request.obstacle() or request.is_excluded(path))
    return request.target.mount + path if is_allowed else None


def is_same_page(path: str, other: str) -> bool:
    """Frameworks add or drop a final slash, and respell escapes as they do."""
    return decode(path).removesuffix("/") == decode(other).removesuffix("/")


def without_prefix(path: str, like: str) -> str:
    """Cut a path to as many segments as another has. A site may add a prefix such as ``/en``."""
    surplus = path.removesuffix("/").count("/") - like.removesuffix("/").count("/")
    if surplus <= 0 or like == "/":
        return path
    return "/" + path.split("/", surplus + 1)[-1]


def stays_on_page(path: str, destination: str) -> bool:
    """Tell whether a redirect changes no more than a final slash or a prefix."""
    return is_same_page(path, without_prefix(destination, path))
