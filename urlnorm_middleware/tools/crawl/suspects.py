"""The links that have a space or may be mangled: where each stands, and how it was judged."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..offline.masking import without_secrets
from ..offline.verdicts import DEAD, Judgement
from .links import LinkKind, Place
from .sightings import Sighting, Suspicion

MAX_SOURCES = 10
MAX_SUSPICIOUS = 100_000

_QUERIES_OF_A_FILE = 3  # Each page may give a file a query of its own, to get past caches.


@dataclass(slots=True)
class Uses:
    """How often a link stands in one kind of place, and on which pages."""

    count: int = 0
    pages: dict[str, int] = field(default_factory=dict)
    """The first that were read, each with a number that tells the order of reading."""

    def add(self, page: str, count: int, number: int) -> None:
        self.count += count
        if len(self.pages) < MAX_SOURCES:
            self.pages.setdefault(page, number)


@dataclass(slots=True)
class Suspect:
    uses: dict[Place, Uses] = field(default_factory=dict)
    judgement: Judgement | None = None
    watched_pages: list[str] = field(default_factory=list)
    """All pages that have it and that a baseline names."""


class Suspects:
    """Each link is judged by its own answer, since a path may work under one query only."""

    def __init__(self, is_watched: Callable[[str], bool]) -> None:
        self._is_watched = is_watched
        self._source, self._sources = "", 0  # The last page, and how many have come so far.
        self.by_link: dict[str, Suspect] = {}
        self.working: set[str] = set()
        """The links that proved to be right as they are. Nothing else is kept of them."""
        self.has_too_many = False
        self._mangled = 0
        self._queries_of_files: dict[tuple[str, bool], set[str]] = {}  # Guesses count apart.

    def admit_to_judging(self, sighting: Sighting) -> bool:
        """Count a new link, and tell whether its repairs are to be tried."""
        if sighting.kind >= LinkKind.PAGE:
            return True
        key = path_of_finding(sighting.link), sighting.place.is_guess
        judged = self._queries_of_files.setdefault(key, set())
        if len(judged) < _QUERIES_OF_A_FILE:
            judged.add(sighting.link)
        return sighting.link in judged

    def note_sighting(self, sighting: Sighting, source: str, count: int) -> None:
        if sighting.link not in self.by_link and sighting.link not in self.working:
            self._add(sighting)
        if source != self._source:
            self._source = source
            self._sources += 1
        if suspect := self.by_link.get(sighting.link):
            suspect.uses.setdefault(sighting.place, Uses()).add(source, count, self._sources)
            if self._is_watched(source):
                suspect.watched_pages.append(source)

    def note_judgement(self, link: str, judgement: Judgement) -> None:
        if judgement.verdict == "working" and " " not in link:
            self.by_link.pop(link, None)
            self.working.add(link)
        elif link in self.by_link:
            self.by_link[link].judgement = judgement

    def _add(self, sighting: Sighting) -> None:
        if sighting.suspicion >= Suspicion.MANGLED:
            if self._mangled >= MAX_SUSPICIOUS:
                self.has_too_many = self.has_too_many or not sighting.place.is_guess
                return
            self._mangled += 1
        judgement = DEAD if sighting.suspicion is Suspicion.MALFORMED else None
        self.by_link[sighting.link] = Suspect(judgement=judgement)


def path_of_finding(link: str) -> str:
    """A finding is about a path, whatever its query. A raw space there is a fault of its own."""
    path, _, query = link.partition("?")
    return without_secrets(link if " " in query else path)
