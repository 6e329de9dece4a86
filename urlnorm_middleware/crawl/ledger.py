"""The account of a crawl: each different link to the site ends in exactly one state.

Whether a crawl is complete follows from these states. A link that has none at the end has failed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..site.addresses import target_of
from ..site.site import Obstacle
from .links import Document, LinkKind

State = Literal["read", "dead", "refused", Obstacle, "similar", "failed"]

# Beyond the limit on pages. Most of them are combinations of filters that are never requested.
_MAX_OTHER_LINKS = 500_000


@dataclass(slots=True, eq=False)
class Entry:
    link: str
    kind: LinkKind
    holder: str | None = None
    """The target of a served document that has this link."""
    is_guess: bool = False
    is_behind_login_page: bool = False
    """It was found only because a refused link led to a login page."""
    series: str = ""
    idle_hops: int = 0
    """How many pages of its series in a row led here, and showed nothing new."""
    has_had_turn: bool = False
    state: State | None = None
    cause: str | None = None
    """Why it was not read."""

    @property
    def target(self) -> str:
        return target_of(self.link)

    @property
    def is_optional(self) -> bool:
        return self.is_guess or self.kind is LinkKind.STYLESHEET

    def settle(self, state: State, cause: str | None = None) -> None:
        self.state = state
        self.cause = cause

    def settle_read(self, problem: str | None) -> None:
        """A document that could be read only in part has failed."""
        self.settle("read" if problem is None else "failed", problem)


class Ledger:
    def __init__(self, max_pages: int) -> None:
        self.max_links = max_pages + _MAX_OTHER_LINKS
        self.documents = 0
        """How many pages, sitemaps and feeds were read."""
        self.pages = 0
        """How many HTML and JSON pages were read, unless a login page or a guess led there."""
        self.start_pages = 0
        self.starts_with_html = True
        self.is_api = False
        """It starts with JSON, whose links are all guesses. So here those have to count."""
        self.has_links_without_scripts = False
        self.last_refused: Entry | None = None
        self.last_turned_away: Entry | None = None
        """The last link to a page that was dead, or was redirected to another page."""
        self.locked_out_of: str | None = None
        """A page that was served at first and not at the end, with what it answered then."""
        self._entries: dict[str, Entry] = {}

    def get(self, link: str) -> Entry | None:
        return self._entries.get(link)

    def wants(self, link: str, kind: LinkKind, is_guess: bool) -> bool:
        """Tell whether a link is new, or is now known to be more than it seemed."""
        old = self._entries.get(link)
        if old is None:
            return len(self._entries) < self.max_links
        if old.state == "similar":  # It may have been reached in another way this time.
            return True
        return (not is_guess, kind) > (not old.is_guess, old.kind)

    def add(self, entry: Entry) -> Entry:
        self._entries[entry.link] = entry
        return entry

    def refuse(self, entry: Entry, cause: str) -> None:
        entry.settle("refused", cause)
        if self.counts(entry):
            self.last_refused = entry

    def note_turned_away(self, entry: Entry) -> None:
        if entry.kind is LinkKind.PAGE and not entry.is_guess:
            self.last_turned_away = entry

    def count_document(self, document: Document, entry: Entry) -> None:
        if not document.is_stylesheet:
            self.documents += 1
        is_aside = entry.is_behind_login_page or (entry.is_guess and not self.is_api)
        if document.is_page and not is_aside:
            self.pages += 1
        if document.is_html and not (self.has_links_without_scripts or document.needs_scripts):
            self.has_links_without_scripts = True
        if entry.kind is not LinkKind.START:
            return
        if document.is_page:
            self.start_pages += 1
        if not document.is_html:
            self.starts_with_html = False
            self.is_api = self.is_api or document.is_page

    @property
    def is_full(self) -> bool:
        return len(self._entries) >= self.max_links

    def counts(self, entry: Entry) -> bool:
        """A guess that came to nothing was no link, and no stylesheet is a reason to fail."""
        if entry.is_guess and entry.state != "read":
            return self.is_api and entry.state not in ("dead", "failed")
        return entry.kind is not LinkKind.STYLESHEET or entry.state not in ("failed", None)

    def entries(self) -> Iterator[Entry]:
        return filter(self.counts, self._entries.values())

    def untried(self) -> list[Entry]:
        """Return the guesses and stylesheets that the crawl did not get to."""
        return [each for each in self._entries.values() if not (each.state or self.counts(each))]

    def unread(self) -> dict[State, list[str]]:
        by_state: dict[State, list[str]] = {}
        for entry in self.entries():
            if entry.state != "read":
                by_state.setdefault(entry.state or "failed", []).append(entry.link)
        return {state: sorted(links) for state, links in by_state.items()}
