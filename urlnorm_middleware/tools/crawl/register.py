"""Which links a crawl has met, what has become of each, and which documents it has read."""

from collections.abc import Callable
from functools import partial

from .entries import Entry, Standing, State

# Beyond the limit on pages. Most of them are combinations of filters that are never requested.
_MAX_OTHER_LINKS = 500_000


class Register:
    def __init__(self, max_pages: int) -> None:
        self.max_links = max_pages + _MAX_OTHER_LINKS
        self._entries: dict[str, Entry] = {}
        self._standings: dict[str, Standing] = {}
        self._documents: dict[str, int] = {}  # Numbered in the order of recording.
        self.entry_of = self._entries.get
        self.standing_of = self._standings.get
        self.entries = self._entries.values()

    @property
    def is_full(self) -> bool:
        return len(self._entries) >= self.max_links

    def put(self, entry: Entry, standing: Standing | None) -> None:
        """With no standing, the link waits for its turn."""
        self._entries[entry.link] = entry
        if standing is None:
            self._standings.pop(entry.link, None)
        else:
            self._standings[entry.link] = standing

    def settle(self, link: str, standing: Standing) -> None:
        self._standings[link] = standing

    def forget(self, link: str) -> None:
        del self._entries[link], self._standings[link]

    def state_of(self, link: str) -> State | None:
        standing = self._standings.get(link)
        return standing.state if standing else None

    def is_waiting(self, entry: Entry) -> bool:
        """False once a redirect has led there, or a greater link has taken its place."""
        return self._entries[entry.link] is entry and entry.link not in self._standings

    def note_document(self, target: str) -> None:
        self._documents[target] = len(self._documents)

    def has_document(self, target: str) -> bool:
        return target in self._documents

    def has_document_by_now(self) -> Callable[[str], bool]:
        """Return a ``has_document`` that is blind to what is noted later, as that is by chance."""
        return partial(self._is_among_first, len(self._documents))

    def _is_among_first(self, count: int, target: str) -> bool:
        return self._documents.get(target, count) < count
