"""A queued request, and the states in which it can end."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from ...offline.masking import without_secrets
from ...site.site import SkipReason
from ...site.urls import target_of
from ..extract.links import Purpose, Suspicion
from ..extract.places import LinkKind

State = Literal["read", "dead", "refused", SkipReason, "similar", "failed", "pending"]


class Status(NamedTuple):
    state: State
    cause: str | None = None
    """Why the URL was not read, in words for the user."""
    is_broken_document: bool = False
    """True if the response was served, but could not be parsed to its end."""


PENDING = Status("pending")
"""The request has no result yet. It stays so if the crawl stops or reaches a limit first."""
READ = Status("read")
"""The request went well. That includes a redirect, and a file that is not parsed."""


class Budget(Enum):
    """Each budget allows ``max_pages`` URLs, so that many files cannot crowd out the pages."""

    PAGES = auto()
    """Pages, and any link that may be mangled."""
    EXTRAS = auto()
    """Stylesheets and speculative links."""
    FILES = auto()


class SourcePage(NamedTuple):
    """The response in which a link was found, and what the link inherits from it."""

    target: str | None = None
    """``None`` for a start page, which no response has led to."""
    last_document: str | None = None
    """The last parsed document on the way here. Unlike ``target``, it is never a redirect."""
    charset: str = "utf-8"
    """The charset of that document."""
    is_behind_login_page: bool = False
    """The crawl got here only through a login page, to which a refused link was redirected."""
    series: str = ""
    idle_hops: int = 0


NO_SOURCE = SourcePage()


@dataclass(slots=True, eq=False)
class QueuedRequest:
    """One URL, to be requested for one purpose."""

    url: str
    purpose: Purpose
    source: SourcePage = NO_SOURCE
    is_action: bool = False
    """True if every link to the URL so far looks like an action. The request is then not sent."""
    is_judged: bool = False
    """True if the URL's repairs are requested too, to give the link a verdict."""
    starts_with_blank: bool = False
    series: str = ""
    """The URL without its numbers. See ``traps.py``."""
    idle_hops: int = 0
    """How many pages of the same series in a row led here and showed nothing new."""
    wants_words: bool = False
    """The scheduler sets this if the trap detector needs the words of the page."""
    status: Status = PENDING

    @property
    def target(self) -> str:
        return target_of(self.url)

    @property
    def masked_url(self) -> str:
        return without_secrets(self.url)

    @property
    def budget(self) -> Budget:
        kind, is_speculative, suspicion = self.purpose
        may_be_mangled = self.is_judged and suspicion is Suspicion.MANGLED
        if kind in (LinkKind.FILE, LinkKind.DOWNLOAD) and not may_be_mangled:
            return Budget.FILES
        if is_speculative or kind is LinkKind.STYLESHEET:
            return Budget.EXTRAS
        return Budget.PAGES

    def as_source(self, target: str) -> SourcePage:
        """Return the source of the links in a response that this request has led to."""
        return self.source._replace(target=target, series=self.series, idle_hops=self.idle_hops)
