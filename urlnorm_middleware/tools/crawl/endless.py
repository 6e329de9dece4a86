"""Two rules that end a crawl on a site that has no end: one for series, and one for filters.

Both leave links out only once the pages before have shown nothing new. Looking for what is new is
slow, so a series or a path is watched only when its rule is about to apply.
"""

import re
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote_plus

from ...spelling.escapes import decode_all_layers
from ..offline.masking import MASK, without_secrets
from ..site.access import WAY_BACK
from .entries import Entry
from .links import LinkKind
from .sightings import has_space_in_query

_MAX_IDLE_HOPS = 100
_HOPS_BEFORE_WATCHING = 10
_MAX_IDLE_COMBINATIONS = 20
_MAX_IDLE_WAYS_BACK = 5
_ESCAPE_OR_NUMBER = re.compile(r"(%..)|(?<![/-])[/-]*+[0-9][0-9/-]*+")
_WORD = re.compile(r"\b[^\W\d_]++\b")
_WORD_OR_NUMBER = re.compile(r"[^\W_]++")
_PARAMETER_BREAK = re.compile("[&;]")


class Trap(NamedTuple):
    example: str
    pattern: str


_Listing = tuple[str, LinkKind, bool]
"""A path, and the kind of its links and whether they are guesses.

Each counts apart: that guesses have shown nothing new is no reason to leave out real links.
"""


@dataclass(slots=True)
class _Filters:
    """What is known of the queries of one listing."""

    terms: set[str] = field(default_factory=set)
    combinations: deque[Entry] | None = None
    """The links that wait, because they only combine known terms."""
    combinations_seen: int = 0
    idle_combinations: int = 0
    shown: set[str] | None = None
    """The words, paths and terms that its pages have shown, once it is watched."""


class Endless:
    def __init__(self, *, is_exhaustive: bool) -> None:
        self._is_exhaustive = is_exhaustive
        self._filters: dict[_Listing, _Filters] = {}
        self._waiting: dict[_Listing, _Filters] = {}
        self._shown_by_series: dict[str, set[str]] = {}

    def admit(self, entry: Entry) -> Literal["now", "later", "never"]:
        """Tell when to request a new link. One for later comes back by ``next_combinations``."""
        if self._is_exhaustive or entry.kind in (LinkKind.FILE, LinkKind.START):
            return "now"
        if entry.idle_hops > _MAX_IDLE_HOPS:
            return "never"
        query = entry.target.partition("?")[2]
        if not query:
            return "now"
        listing = _listing_of(entry)
        filters, terms = (
            self._filters.setdefault(listing, _Filters()),
            {*_terms(query), *_spaced_ways_back(query)},
        )
        if not filters.terms.issuperset(terms):
            filters.terms.update(terms)
            return "now"
        if filters.combinations is None:
            filters.combinations = deque()
        filters.combinations.append(entry)
        filters.combinations_seen += 1
        if filters.shown is None and filters.combinations_seen > _patience_for(entry):
            filters.shown = set()
        self._waiting[listing] = filters
        return "later"

    def next_combinations(
        self, is_waiting: Callable[[Entry], bool]
    ) -> tuple[list[Entry], list[Entry]]:
        """Return one waiting link of each path, and all links of the paths that have gone idle."""
        released, left_out = [], []
        for listing, filters in list(self._waiting.items()):
            while filters.combinations:
                entry = filters.combinations.popleft()
                if not is_waiting(entry):
                    continue
                if filters.idle_combinations < _patience_for(entry):
                    if filters.shown is not None:
                        filters.idle_combinations += 1  # Until its page shows something new.
                    released.append(entry)
                    break
                left_out.append(entry)
            if not filters.combinations:
                del self._waiting[listing]
        return released, left_out

    def start_watching(self, entry: Entry) -> bool:
        """Tell whether a link's page is to be given to ``look_at``."""
        if entry.idle_hops >= _HOPS_BEFORE_WATCHING and not self._is_exhaustive:
            self._shown_by_series.setdefault(entry.series, set())
        return entry.series in self._shown_by_series or self._watched_filters(entry) is not None

    def look_at(self, entry: Entry, words: Set[str], links: list[str]) -> int:
        """Learn what a page shows, and return its idle hops. ``links`` are those to this site."""
        filters = self._watched_filters(entry)
        if filters is not None and filters.shown is not None:
            is_new = _add_new(filters.shown, {*words, *_paths_and_terms(links)})
            if is_new:
                filters.idle_combinations = 0
        shown = self._shown_by_series.get(entry.series)
        if shown is None:
            return entry.idle_hops
        outside = (link for link in links if series_of(link) != entry.series)
        is_new = _add_new(shown, {*words, *map(_without_ways_back, outside)})
        return 0 if is_new else entry.idle_hops

    def _watched_filters(self, entry: Entry) -> _Filters | None:
        filters = self._filters.get(_listing_of(entry))
        return filters if filters and filters.shown is not None else None


def _listing_of(entry: Entry) -> _Listing:
    return entry.target.partition("?")[0], entry.kind, entry.is_guess


def words_in(text: str) -> frozenset[str]:
    return frozenset(map(sys.intern, _WORD.findall(text)))


def series_of(link: str) -> str:
    """Links that differ only in their numbers give the same text."""
    return sys.intern(_ESCAPE_OR_NUMBER.sub(lambda found: found[1] or "#", link))


def find_trap(requested: list[Entry]) -> Trap | None:
    """Return the series, the path or else the parameter that took over half of the requests."""
    if found := _majority(requested, lambda entry: [entry.series]):
        pattern = _pattern_of_series(found[1]).replace(re.escape(MASK), "[^&;]*")
        return Trap(found[1], f"^{pattern}$")
    if found := _majority(requested, lambda entry: [entry.target.partition("?")[0]]):
        return Trap(found[1], f"^{_literally(found[0])}\\?")
    if found := _majority(requested, lambda entry: _names(entry.target)):
        return Trap(found[1], f"[?&;]{_literally(found[0])}=")
    return None


def _majority(
    entries: list[Entry], keys_of: Callable[[Entry], list[str]]
) -> tuple[str, str] | None:
    """Return the key that over half of the links have, and an example of those."""
    counts = Counter(key for entry in entries for key in keys_of(entry))
    for key, count in counts.most_common(1):
        if count > max(len(entries) / 2, 1):
            return key, without_secrets(
                next(entry.target for entry in entries if key in keys_of(entry))
            )
    return None


def _pattern_of_series(link: str) -> str:
    pattern, position = "", 0
    for found in _ESCAPE_OR_NUMBER.finditer(link):
        if found[1] is None:
            # A slash before the number stays, so that the pattern is easy to read.
            start = found.start() + 1 if found[0].startswith("/") else found.start()
            pattern += f"{_literally(link[position:start])}[0-9/-]+"
            position = found.end()
    return pattern + _literally(link[position:])


def _literally(text: str) -> str:
    """Return a pattern that can be pasted between single quotes."""
    return re.escape(text).replace("'", ".")


def _parameters(query: str) -> Iterator[tuple[str, str]]:
    """Yield each name and value. A value that only says where a visitor came from is left out.

    That is a path, a URL or another query. Every page may have such a link, and each is different.
    """
    for parameter in _PARAMETER_BREAK.split(query):
        name, _, value = parameter.partition("=")
        yield name, "" if _is_way_back(value) else unquote_plus(value)


def _is_way_back(value: str) -> bool:
    return "=" in unquote_plus(value) or bool(WAY_BACK.match(f"={value}"))


def _spaced_ways_back(query: str) -> Iterator[str]:
    """Yield the parts of such values that have a space, as they may name a file after all."""
    if not has_space_in_query(query):
        return
    for parameter in _PARAMETER_BREAK.split(query):
        name, _, value = parameter.partition("=")
        if _is_way_back(value):
            path, _, rest = unquote_plus(value).partition("?")
            # A way back in a way back is encoded once more each time, and is nothing new for that.
            parts = [*_PARAMETER_BREAK.split(path), *re.split("[?&;]", decode_all_layers(rest))]
            yield from (f"{name}={each}" for each in parts if has_space_in_query(quote(each, "%+")))


def _patience_for(entry: Entry) -> int:
    """Return how many pages in a row may show nothing new, before this link is left out.

    A way back seldom changes a page, and Django's admin adds one to each row under each filter.
    """
    query = entry.target.partition("?")[2]
    has_values = any(value for _, value in _parameters(query)) or has_space_in_query(query)
    return _MAX_IDLE_COMBINATIONS if has_values else _MAX_IDLE_WAYS_BACK


def _names(link: str) -> list[str]:
    names = (name for name, _ in _parameters(link.partition("?")[2]) if name)
    return list(dict.fromkeys(names))


def _terms(query: str) -> Iterator[str]:
    """Yield each name, and each word or number that its value has: "o=-1.2" has o, o=1 and o=2."""
    for name, value in _parameters(query):
        yield name
        yield from (f"{name}={word}" for word in _WORD_OR_NUMBER.findall(value))


def _without_ways_back(link: str) -> str:
    path, _, query = link.partition("?")
    return f"{path}?{'&'.join(map('='.join, _parameters(query)))}" if query else path


def _paths_and_terms(links: Iterable[str]) -> Iterator[str]:
    for link in links:
        path, _, query = link.partition("?")
        yield path
        yield from _terms(query)


def _add_new(shown: set[str], items: set[str]) -> bool:
    before = len(shown)
    shown |= items
    return len(shown) > before
