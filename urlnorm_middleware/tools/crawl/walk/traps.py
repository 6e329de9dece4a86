"""Detect crawler traps: parts of a site that make new URLs without end. There are two rules.

A *series* is the URLs that differ only in their numbers, as in a calendar. It ends after 100 idle
pages in a row. A page is *idle* if it has no word and no link that the pages before it lacked.

A *listing* is one path under many queries, as in a shop with filters. Its *terms* are the names and
values in those queries. A URL that only combines known terms is deferred until the queue is empty,
and the listing ends after 20 idle pages in a row.

Collecting a page's words is slow, so a series or listing is *watched* only once it has grown long.
"""

import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, unquote_plus

from ....spelling.escapes import decode_all_layers
from ...site.access import RETURN_URL
from ..extract.links import has_space_in_query
from ..extract.places import LinkKind
from .requests import QueuedRequest

ESCAPE_OR_NUMBER = re.compile(r"(%..)|(?<![/-])[/-]*+[0-9][0-9/-]*+")

_MAX_IDLE_HOPS = 100
_HOPS_BEFORE_WATCHING = 10
_MAX_IDLE_COMBINATIONS = 20
_MAX_IDLE_RETURN_URLS = 5
_WORD_OR_NUMBER = re.compile(r"[^\W_]++")
_PARAMETER_BREAK = re.compile("[&;]")

_ListingKey = tuple[str, LinkKind, bool]
"""A path, a kind and ``is_speculative``.

Speculative links get a listing of their own, so that their idle pages do not end the listing of the
real links.
"""


@dataclass(slots=True)
class _Listing:
    terms: set[str] = field(default_factory=set)
    deferred_count: int = 0
    idle_pages: int = 0
    shown: set[str] | None = None
    """The words, paths and terms that its pages have shown. ``None`` until it is watched."""


class TrapDetector:
    def __init__(self, *, is_exhaustive: bool) -> None:
        self._is_exhaustive = is_exhaustive
        self._listings: dict[_ListingKey, _Listing] = defaultdict(_Listing)
        self._deferred: dict[_ListingKey, deque[QueuedRequest]] = defaultdict(deque)
        self._shown_by_series: dict[str, set[str]] = {}  # Only for the series that are watched.

    def when_to_send(self, request: QueuedRequest) -> Literal["now", "later", "never"]:
        """A request that is to be sent later is kept here, until ``release_deferred``."""
        if self._is_exhaustive or request.purpose.kind in (LinkKind.FILE, LinkKind.START):
            return "now"
        if request.idle_hops > _MAX_IDLE_HOPS:
            return "never"
        query = request.target.partition("?")[2]
        if not query:
            return "now"
        key = _listing_key(request)
        listing = self._listings[key]
        if _add_new(listing.terms, {*_terms(query), *_terms_in_return_urls(query)}):
            return "now"
        self._deferred[key].append(request)
        listing.deferred_count += 1
        if listing.shown is None and listing.deferred_count > _max_idle_pages(request):
            listing.shown = set()
        return "later"

    def release_deferred(
        self, is_waiting: Callable[[QueuedRequest], bool]
    ) -> tuple[list[QueuedRequest], list[QueuedRequest]]:
        """Return the requests to send, one for each listing, and those to skip as similar."""
        released, skipped = [], []
        for key, deferred in list(self._deferred.items()):
            listing = self._listings[key]
            while deferred:
                request = deferred.popleft()
                if not is_waiting(request):
                    continue
                if listing.idle_pages < _max_idle_pages(request):
                    if listing.shown is not None:
                        listing.idle_pages += 1  # see_page resets it, if the page is not idle.
                    released.append(request)
                    break
                skipped.append(request)
            if not deferred:
                del self._deferred[key]
        return released, skipped

    def start_watching(self, request: QueuedRequest) -> bool:
        """Tell whether the request's page is watched, and so has to be passed to ``see_page``."""
        if request.idle_hops >= _HOPS_BEFORE_WATCHING and not self._is_exhaustive:
            self._shown_by_series.setdefault(request.series, set())
        listing = self._listings.get(_listing_key(request))
        is_listing_watched = listing is not None and listing.shown is not None
        return is_listing_watched or request.series in self._shown_by_series

    def see_page(self, request: QueuedRequest, words: Set[str], urls: list[str]) -> int:
        """Compare a page's words and on-site links with earlier ones. Return its idle hops."""
        listing = self._listings.get(_listing_key(request))
        if listing is not None and listing.shown is not None:
            is_new = _add_new(listing.shown, {*words, *_paths_and_terms(urls)})
            if is_new:
                listing.idle_pages = 0
        shown = self._shown_by_series.get(request.series)
        if shown is None:
            return request.idle_hops
        outside = (url for url in urls if series_of(url) != request.series)
        is_new = _add_new(shown, {*words, *map(_without_return_urls, outside)})
        return 0 if is_new else request.idle_hops


def series_of(url: str) -> str:
    """Return the URL with each number or date as ``#``: ``/events/2024/5`` gives ``/events#``."""
    return sys.intern(ESCAPE_OR_NUMBER.sub(lambda found: found[1] or "#", url))


def parameters_of(query: str) -> Iterator[tuple[str, str]]:
    """Yield each name and value. A return URL, as in ``?next=/page/7``, is yielded as empty.

    Every page may link to one target with a return URL of its own, and that makes no new page.
    """
    for parameter in _PARAMETER_BREAK.split(query):
        name, _, value = parameter.partition("=")
        yield name, "" if _is_return_url(value) else unquote_plus(value)


def _listing_key(request: QueuedRequest) -> _ListingKey:
    return request.target.partition("?")[0], request.purpose.kind, request.purpose.is_speculative


def _is_return_url(value: str) -> bool:
    """True for a value that is a path, a URL or another query."""
    return "=" in unquote_plus(value) or bool(RETURN_URL.match(f"={value}"))


def _max_idle_pages(request: QueuedRequest) -> int:
    """Return after how many idle pages of its listing a deferred request is skipped.

    The limit is lower if the query has no value but a return URL, which seldom changes a page. Such
    URLs can be many: Django's admin links to each row with the current filters in the query.
    """
    query = request.target.partition("?")[2]
    has_values = any(value for _, value in parameters_of(query)) or has_space_in_query(query)
    return _MAX_IDLE_COMBINATIONS if has_values else _MAX_IDLE_RETURN_URLS


def _terms(query: str) -> Iterator[str]:
    """Yield each name, and each word or number that its value has: "o=-1.2" has o, o=1 and o=2."""
    for name, value in parameters_of(query):
        yield name
        yield from (f"{name}={word}" for word in _WORD_OR_NUMBER.findall(value))


def _terms_in_return_urls(query: str) -> Iterator[str]:
    """Yield a term for each part of a return URL that has a space.

    Return URLs give no terms otherwise. But a value such as ``?file=/a%20b.pdf`` only looks like
    one, and its link has to be checked.
    """
    if not has_space_in_query(query):
        return
    for parameter in _PARAMETER_BREAK.split(query):
        name, _, value = parameter.partition("=")
        if _is_return_url(value):
            path, _, rest = unquote_plus(value).partition("?")
            # Nested return URLs are encoded once more at each level, which must make no new term.
            parts = [*_PARAMETER_BREAK.split(path), *re.split("[?&;]", decode_all_layers(rest))]
            yield from (f"{name}={each}" for each in parts if has_space_in_query(quote(each, "%+")))


def _without_return_urls(url: str) -> str:
    path, _, query = url.partition("?")
    return f"{path}?{'&'.join(map('='.join, parameters_of(query)))}" if query else path


def _paths_and_terms(urls: Iterable[str]) -> Iterator[str]:
    for url in urls:
        path, _, query = url.partition("?")
        yield path
        yield from _terms(query)


def _add_new(known: set[str], items: set[str]) -> bool:
    """Add the items to the set, and tell whether any of them was new."""
    size = len(known)
    known |= items
    return len(known) > size
