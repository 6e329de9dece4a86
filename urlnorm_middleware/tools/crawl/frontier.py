"""The links that are still to be requested. Each round has one of each series, so none starves."""

from heapq import heappop, heappush
from itertools import count

from .entries import Entry


class Frontier:
    def __init__(self) -> None:
        self._heap: list[tuple[int, int, Entry]] = []  # With its round and its place in line.
        self._places = count()
        self._round = 0
        self._last_rounds: dict[str, int] = {}  # Of each series that has links waiting.

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, entry: Entry) -> None:
        its_round = max(self._round, self._last_rounds.get(entry.series, 0)) + 1
        self._last_rounds[entry.series] = its_round
        heappush(self._heap, (its_round, next(self._places), entry))

    def take(self) -> Entry:
        self._round, _, entry = heappop(self._heap)
        if self._last_rounds[entry.series] == self._round:
            del self._last_rounds[entry.series]
        return entry
