"""What the ledger tells of a crawl. The report and the conditions of a pass follow from it."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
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
    linked_pages: int = 0
    """How many HTML and JSON pages, unless a login page or a guess led there."""
    guessed_pages: list[str] = field(default_factory=list)
    start_pages: int = 0
    starts_with_html: bool = True
    is_api: bool = False
    """It starts with JSON, whose links are all guesses. So here those have to count."""
    has_links: bool = False
    has_links_without_scripts: bool = False

    def count(self, target: str, entry: Entry, contents: Contents) -> None:
        if contents.links:
            self.has_links = True
        if not contents.is_stylesheet:
            self.documents += 1
        if contents.is_html and not contents.needs_scripts:
            self.has_links_without_scripts = True
        if not contents.is_page or entry.is_behind_login_page:
            return
        if entry.is_guess and not self.is_api:
            self.guessed_pages.append(target)
        else:
            self.linked_pages += 1

    def count_start(self, contents: Contents) -> None:
        if contents.is_page:
            self.start_pages += 1
        if not contents.is_html:
            self.starts_with_html = False
            self.is_api = self.is_api or contents.is_page

    def pages_given(self, entry_of: Callable[[str], Entry | None]) -> int:
        """A page that was read as a guess counts too, if a link to it has been found since."""
        guessed = filter(None, map(entry_of, self.guessed_pages))
        return self.linked_pages + sum(not entry.is_guess for entry in guessed)


class Line(NamedTuple):
    entry: Entry
    state: State | None
    """``None`` if the crawl did not get to the link."""
    cause: str | None = None
    is_broken_document: bool = False


@dataclass(frozen=True, kw_only=True)
class Account:
    census: Census
    pages: int
    """How many HTML and JSON pages were read that the site's links lead to."""
    unread: list[Line]
    """The links that the report counts as not read, in the order of the alphabet."""
    left_out: list[Line]
    """The files, stylesheets and guesses that were not read, and that the crawl can do without."""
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
