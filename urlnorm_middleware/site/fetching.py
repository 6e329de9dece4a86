"""What the crawler needs of an HTTP client, and how a request can fail."""

from collections.abc import Awaitable, Callable
from importlib.util import find_spec

from ..core.steps import Answer

MAX_PAGES = 10_000
REQUEST_SECONDS = 10
REDIRECTS = (301, 302, 303, 307, 308)
BUSY_STATUSES = (429, 503)

Limit = Callable[[Answer], int]
"""Says how many bytes of a body are wanted, given the start of its response."""
Fetch = Callable[[str, Limit], Awaitable[tuple[Answer, bytes]]]
"""GETs a path and query from the site, follows no redirect, and stops reading past the limit."""


class Unreadable(Exception):
    """A URL gave no usable answer. The message names the cause."""


class NoAnswer(Unreadable):
    """The connection failed, or time ran out."""


class ServerError(Unreadable):
    """The view failed, as one may for an address that nobody links to."""


class TooBusy(Unreadable):
    """The site wants no more requests."""


def missing_extra(user: str, *packages: str) -> str | None:
    """Return the error message if one of these packages is not installed."""
    if all(map(find_spec, packages)):
        return None
    return f'{user} needs the extra: pip install "urlnorm-middleware[cli]"'
