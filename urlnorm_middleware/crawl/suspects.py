"""The links that may be mangled: where each stands, and what the site has said about it."""

from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..offline.verdicts import Judgement
from .ledger import Entry
from .links import Place

MAX_SOURCES = 10
MAX_SUSPICIOUS = 100_000

_QUERIES_TO_TRY = 3


@dataclass(slots=True)
class Uses:
    """How often a link stands in one kind of place, and on which pages."""

    count: int = 0
    pages: list[str] = field(default_factory=list)
    """The first in the alphabet, so that they do not depend on which answer came first."""

    def add(self, page: str) -> None:
        self.count += 1
        if page not in self.pages:
            insort(self.pages, page)
            del self.pages[MAX_SOURCES:]


@dataclass(slots=True)
class Suspect:
    is_suspicious: bool
    """False for a plain ``%20``, which matters only if its link is dead."""
    uses: dict[Place, Uses] = field(default_factory=dict)
    judgement: Judgement | None = None
    tries: int = 0
    is_link: bool = False
    """False as long as it is only a guess."""
    waiting: list[Entry] | None = None
    """While it is being judged, the links that have its path and another query."""

    @property
    def needs_judging(self) -> bool:
        """A dead query says nothing about the path, so the next one gets a try too."""
        if self.judgement is None:
            return True
        return self.judgement.verdict == "unconfirmed" and self.tries < _QUERIES_TO_TRY


class Suspects:
    def __init__(self) -> None:
        self.has_too_many = False
        self._by_key: dict[str, Suspect] = {}
        self._working: set[str] = set()
        self._suspicious = 0

    def __iter__(self) -> Iterator[tuple[str, Suspect]]:
        return iter(self._by_key.items())

    def get(self, link: str) -> Suspect | None:
        return self._by_key.get(_key(link))

    def works(self, link: str) -> bool:
        return _key(link) in self._working

    def add(self, link: str, *, is_suspicious: bool, is_guess: bool) -> Suspect | None:
        """Return ``None`` if there is no room for it."""
        if is_suspicious:
            if self._suspicious >= MAX_SUSPICIOUS:
                self.has_too_many = self.has_too_many or not is_guess
                return None
            self._suspicious += 1
        return self._by_key.setdefault(_key(link), Suspect(is_suspicious))

    def clear(self, link: str) -> None:
        """Forget a link that has proved to be right as it is."""
        del self._by_key[_key(link)]
        self._working.add(_key(link))


def _key(link: str) -> str:
    """A path is judged once, whatever its query. A raw space in the query is a fault of its own."""
    path, _, query = link.partition("?")
    return link if " " in query else path
