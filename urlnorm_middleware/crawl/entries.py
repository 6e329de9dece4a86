"""A link as the ledger has entered it, and the states that it can end in."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from ..site.addresses import target_of
from ..site.site import Obstacle
from .links import LinkKind
from .sightings import Suspicion

State = Literal["read", "dead", "refused", Obstacle, "similar", "failed"]


class Standing(NamedTuple):
    state: State
    cause: str | None = None
    """Why the link was not read."""


class Budget(Enum):
    """Each has ``max_pages`` turns, so that none can use up those of another."""

    PAGES = auto()
    """Pages, and any link that may be mangled."""
    EXTRAS = auto()
    """Stylesheets and guesses."""
    FILES = auto()


class Entry(NamedTuple):
    link: str
    kind: LinkKind
    is_guess: bool = False
    suspicion: Suspicion = Suspicion.NONE
    is_judged: bool = False
    starts_with_blank: bool = False
    was_sighted: bool = False
    """False for a start page, and for a target that only a redirect or a repair has led to."""
    source: str | None = None
    """The target whose document or headers have this link."""
    holder: str | None = None
    """The target of the last served document on the way to this link."""
    charset: str = "utf-8"
    """That of the holder."""
    is_behind_login_page: bool = False
    """It was found only because a refused link led to a login page."""
    series: str = ""
    idle_hops: int = 0
    """How many pages of its series in a row led here, and showed nothing new."""

    @property
    def target(self) -> str:
        return target_of(self.link)

    @property
    def budget(self) -> Budget:
        may_be_mangled = self.is_judged and self.suspicion is Suspicion.MANGLED
        if self.kind in (LinkKind.FILE, LinkKind.DOWNLOAD) and not may_be_mangled:
            return Budget.FILES
        if self.is_guess or self.kind is LinkKind.STYLESHEET:
            return Budget.EXTRAS
        return Budget.PAGES

    def is_less_than(self, kind: LinkKind, *, is_guess: bool) -> bool:
        """A guess is less than any real link. Otherwise the kind decides."""
        if self.is_guess != is_guess:
            return self.is_guess
        return self.kind < kind


@dataclass(frozen=True, slots=True, eq=False)
class Turn:
    """All that a visit may know of the crawl. It is fixed when the ledger hands the link out."""

    entry: Entry
    wants_words: bool
    was_read: Callable[[str], bool]
    """Tells whether a target's links had been taken by then."""
