"""Two rules that end a crawl on a site that has no end: one for series, and one for filters.

Both leave links out only once the pages before have shown nothing new. Looking for what is new is
slow, so a series or a path is watched only when its rule is about to apply.
"""

import re
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..site.logins import WAY_BACK
from .ledger import Entry
from .links import LinkKind

_MAX_IDLE_HOPS = 100
_HOPS_BEFORE_WATCHING = 10
_MAX_IDLE_COMBINATIONS = 20
_ESCAPE_OR_NUMBER = re.compile(r"(%..)|(?<![/-])[/-]*+[0-9][0-9/-]*+")
_WORD = re.compile(r"\b[^\W\d_]++\b")


class Trap(NamedTuple):
    example: str
    pattern: str


@dataclass(slots=True)
class _Filters:
    """What is known of the queries of one path."""

    pairs: set[str] = field(default_factory=set)
    combinations: deque[Entry] | None = None
    """The links that wait, because they only combine known pairs."""
    combinations_seen: int = 0
    idle_combinations: int = 0
    shown: set[str] | None = None
    """The words, paths and pairs that its pages have shown, once it is watched."""


class Endless:
    def __init__(self, *, is_exhaustive: bool) -> None:
        self._is_exhaustive = is_exhaustive
        self._filters: dict[str, _Filters] = {}
        self._waiting: dict[str, _Filters] = {}
        self._shown_by_series: dict[str, set[str]] = {}

    def admit(self, entry: Entry, parent: Entry | None) -> Literal["now", "later", "never"]:
        """Tell when to request a new link. One for later comes back by ``next_combinations``."""
        entry.series = series_of(entry.link)
        if self._is_exhaustive or entry.kind in (LinkKind.FILE, LinkKind.START):
            return "now"
        if parent is not None and parent.series == entry.series:
            entry.idle_hops = parent.idle_hops + 1
            if entry.idle_hops > _MAX_IDLE_HOPS:
                return "never"
        path, _, query = entry.target.partition("?")
        if not query:
            return "now"
        filters, pairs = self._filters.setdefault(path, _Filters()), _pairs(query)
        if not filters.pairs.issuperset(pairs):
            filters.pairs.update(pairs)
            return "now"
        if filters.combinations is None:
            filters.combinations = deque()
        filters.combinations.append(entry)
        filters.combinations_seen += 1
        if filters.shown is None and filters.combinations_seen > _MAX_IDLE_COMBINATIONS:
            filters.shown = set()
        self._waiting[path] = filters
        return "later"

    def next_combinations(self) -> list[Entry]:
        """Return one waiting link of each path. A path that has gone idle loses its links."""
        released = []
        for path, filters in list(self._waiting.items()):
            while filters.combinations:
                entry = filters.combinations.popleft()
                if entry.state is not None:  # A redirect has led there meanwhile.
                    continue
                if filters.idle_combinations < _MAX_IDLE_COMBINATIONS:
                    if filters.shown is not None:
                        filters.idle_combinations += 1  # Until its page shows something new.
                    released.append(entry)
                    break
                entry.settle("similar")
            if not filters.combinations:
                del self._waiting[path]
        return released

    def watches(self, entry: Entry) -> bool:
        if entry.idle_hops >= _HOPS_BEFORE_WATCHING:
            self._shown_by_series.setdefault(entry.series, set())
        return entry.series in self._shown_by_series or self._watched_filters(entry) is not None

    def look_at(self, entry: Entry, text: str, links: list[str]) -> None:
        """Learn what the page of a watched link shows. ``links`` are those to this site."""
        words = set(map(sys.intern, _WORD.findall(text)))
        if (shown := self._shown_by_series.get(entry.series)) is not None:
            outside = {_without_way_back(each) for each in links if series_of(each) != entry.series}
            if _add_new(shown, words | outside):
                entry.idle_hops = 0
        filters = self._watched_filters(entry)
        if filters is None or filters.shown is None:
            return
        if _add_new(filters.shown, words.union(_paths_and_pairs(links))):
            filters.idle_combinations = 0

    def _watched_filters(self, entry: Entry) -> _Filters | None:
        filters = self._filters.get(entry.target.partition("?")[0])
        return filters if filters and filters.shown is not None else None


def series_of(link: str) -> str:
    """Links that differ only in their numbers give the same text."""
    return sys.intern(_ESCAPE_OR_NUMBER.sub(lambda found: found[1] or "#", link))


def find_trap(requested: list[Entry]) -> Trap | None:
    """Return the series, or else the path, that took over half of the requests."""
    if link := _commonest(requested, [entry.series for entry in requested]):
        return Trap(link, f"^{_pattern_of_series(link)}$")
    if link := _commonest(requested, [entry.target.partition("?")[0] for entry in requested]):
        return Trap(link, f"^{_literally(link.partition('?')[0])}\\?")
    return None


def _commonest(entries: list[Entry], keys: list[str]) -> str | None:
    """Return an example of the links whose key is that of the majority."""
    for key, count in Counter(keys).most_common(1):
        if count > max(len(keys) / 2, 1):
            return entries[keys.index(key)].target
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


def _without_way_back(text: str) -> str:
    """Every page may have a link that leads back to it, and each is different."""
    return WAY_BACK.sub("=", text)


def _pairs(query: str) -> list[str]:
    return _without_way_back(query).split("&")


def _paths_and_pairs(links: Iterable[str]) -> Iterator[str]:
    for link in links:
        path, _, query = link.partition("?")
        yield path
        yield from _pairs(query)


def _add_new(shown: set[str], items: set[str]) -> bool:
    before = len(shown)
    shown |= items
    return len(shown) > before
