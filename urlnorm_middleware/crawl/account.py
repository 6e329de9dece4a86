"""What the ledger tells of a crawl. The report and the conditions of a pass follow from it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple

from .entries import Entry, State
from .links import LinkKind
from .names import Hosts
from .suspects import Suspect
from .visit import Contents


@dataclass(slots=True)
class Census:
    """What kinds of documents were read."""

    documents: int = 0
    """How many pages, sitemaps and feeds."""
    pages: int = 0
    """How many HTML and JSON pages, unless a login page or a guess led there."""
    start_pages: int = 0
    starts_with_html: bool = True
    is_api: bool = False
    """It starts with JSON, whose links are all guesses. So here those have to count."""
    has_links_without_scripts: bool = False

    def count(self, entry: Entry, contents: Contents) -> None:
        if not contents.is_stylesheet:
            self.documents += 1
        is_aside = entry.is_behind_login_page or (entry.is_guess and not self.is_api)
        if contents.is_page and not is_aside:
            self.pages += 1
        if contents.is_html and not contents.needs_scripts:
            self.has_links_without_scripts = True
        if entry.kind is not LinkKind.START:
            return
        if contents.is_page:
            self.start_pages += 1
        if not contents.is_html:
            self.starts_with_html = False
            self.is_api = self.is_api or contents.is_page


class Line(NamedTuple):
    entry: Entry
    state: State | None
    """``None`` if the crawl did not get to the link."""
    cause: str | None = None


@dataclass(frozen=True, kw_only=True)
class Account:
    census: Census
    unread: list[Line]
    """The links that the report counts as not read, in the order of the alphabet."""
    untried: list[Entry]
    """The files, stylesheets and guesses that the crawl did not get to, and can do without."""
    sitemaps: list[Line]
    requested: list[Entry]
    """The links that took a page's turn."""
    max_links: int
    is_full: bool
    suspects: Mapping[str, Suspect]
    working: Set[str]
    has_too_many_suspects: bool
    hosts: Hosts

    def pages_in(self, state: State) -> list[Line]:
        lines = (line for line in self.unread if line.state == state)
        return [line for line in lines if line.entry.kind is LinkKind.PAGE]
