"""A link as the ledger has entered it, and the states that it can end in."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from ..offline.masking import without_secrets
from ..site.addresses import target_of
from ..site.site import Obstacle
from .links import LinkKind
from .sightings import Suspicion

State = Literal["read", "dead", "refused", Obstacle, "similar", "failed"]


class Standing(NamedTuple):
    state: State
    cause: str | None = None
    """Why the link was not read."""
    is_broken_document: bool = False
    """True if it failed although it was served."""


class Budget(Enum):
    """Each has ``max_pages`` turns, so that none can use up those of another."""

    PAGES = auto()
    """Pages, and any link that may be mangled."""
    EXTRAS = auto()
    """Stylesheets and guesses."""
    FILES = auto()


Role = tuple[LinkKind, bool, Suspicion, bool]
"""What a link was met as: its kind, and whether it is a guess, has a space and is an action."""


class Entry(NamedTuple):
    link: str
    kind: LinkKind
    is_guess: bool = False
    suspicion: Suspicion = Suspicion.NONE
    """None for a start page or the end of a redirect, until a document links to it."""
    is_action: bool = False
    """True as long as every place that has the link shows a sign of that."""
    is_judged: bool = False
    starts_with_blank: bool = False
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
    def shown(self) -> str:
        return without_secrets(self.link)

    @property
    def budget(self) -> Budget:
        may_be_mangled = self.is_judged and self.suspicion is Suspicion.MANGLED
        if self.kind in (LinkKind.FILE, LinkKind.DOWNLOAD) and not may_be_mangled:
            return Budget.FILES
        if self.is_guess or self.kind is LinkKind.STYLESHEET:
            return Budget.EXTRAS
        return Budget.PAGES

    @property
    def role(self) -> Role:
        return self.kind, self.is_guess, self.suspicion, self.is_action

    def covers(self, kind: LinkKind, is_guess: bool, suspicion: Suspicion, is_action: bool) -> bool:
        """Tell whether all that is done for a link in this role is done for the entry too."""
        if (self.is_guess and not is_guess) or (self.is_action and not is_action):
            return False
        if is_guess and not self.is_guess:
            kind = _real_kind_that_does_as_much(kind)
        return self.kind >= kind and self.suspicion >= suspicion

    def joined_with(self, new: "Entry") -> "Entry":
        """Return the entry that covers both. So meeting a link again never weakens anything."""
        lesser, greater = sorted([self, new], key=lambda each: (not each.is_guess, each.kind))
        kind = greater.kind
        if lesser.is_guess and not greater.is_guess:
            kind = max(kind, _real_kind_that_does_as_much(lesser.kind))
        return greater._replace(
            kind=kind,
            suspicion=max(self.suspicion, new.suspicion),
            is_action=self.is_action and new.is_action,
            is_judged=self.is_judged or new.is_judged,
            starts_with_blank=self.starts_with_blank or new.starts_with_blank,
            is_behind_login_page=self.is_behind_login_page and new.is_behind_login_page,
            idle_hops=min(self.idle_hops, new.idle_hops),
        )


def _real_kind_that_does_as_much(guessed: LinkKind) -> LinkKind:
    """A guessed page is read, but may fail without failing the crawl, just as a download may."""
    return min(guessed, LinkKind.DOWNLOAD)


@dataclass(frozen=True, slots=True, eq=False)
class Turn:
    """A link that the ledger has handed out, with all that its visit may know of the crawl."""

    entry: Entry
    wants_words: bool
    was_read: Callable[[str], bool]
    """Tells whether a target's links had been taken when this turn was handed out."""
