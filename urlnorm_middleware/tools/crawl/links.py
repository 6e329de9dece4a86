"""What a document holds: its links, each with the place where it stands."""

import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import lru_cache
from time import monotonic

from ...core.address import header_links
from ...core.response import Response
from ...spelling.legal import from_raw_text
from ..site.failures import Unreadable

_PARSE_SECONDS = 30
_SECONDS_BETWEEN_PAUSES = 0.01
_RELATIONS_OF_PAGES = frozenset(["alternate", "amphtml", "canonical", "next", "prev"])
# The HTML Standard: "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*+[\d.]++\s*+[;,]?\s*+(?:url\s*+=\s*+)?(['"]?)(.*)""", re.A | re.I | re.S
)
_DOWNLOAD = re.compile(
    r"\.(?:7z|apk|avi|avif|bmp|bz2|csv|deb|dmg|docx?|epub|exe|flac|gif|gz|ico|iso|jar|jpe?g|m4[av]"
    r"|mkv|mov|mp[34]|msi|od[pst]|ogg|pdf|png|pptx?|rar|rpm|svg|tar|tgz|tiff?|txt|wav|web[mp]|whl"
    r"|xlsx?|xz|zip)\Z",
    re.IGNORECASE,
)
_LEADS_NOWHERE = re.compile(r"#|javascript:|\Z")
_LOOKS_LIKE_A_LINK = re.compile(r"/(?!\s)|https?://", re.IGNORECASE)


class LinkKind(IntEnum):
    """What a link leads to. A greater kind gets all that a lesser one does, and more."""

    FILE = 0
    """It is requested only if its link has a space, and is never read."""
    STYLESHEET = 1
    DOWNLOAD = 2
    """A link to a page whose name is that of a file. If it is requested, it is read like a page."""
    PAGE = 3
    SITEMAP = 4
    START = 5
    """A page or a sitemap that the user gave."""


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """Where in a document a link stands, and what follows from that."""

    label: str
    kind: LinkKind
    is_guess: bool = False
    """The text may be no link at all, so it counts only if the site serves it."""
    forbids_spaces: bool = False
    """A browser gives up on a link with a raw space here, whatever the site would answer."""
    names_the_site: bool = False
    """The site says that links in this place are its own."""
    marks_action: bool = False
    """The markup says that a request may change something."""
    is_in_feed: bool = False
    is_for_scripts: bool = False
    """A browser would not request it by itself, so the crawl does only if it has a space."""

    @property
    def has_no_actions(self) -> bool:
        """True for what is embedded in a page, and for what a sitemap lists."""
        return self.kind <= LinkKind.STYLESHEET or self.names_the_site


Link = tuple[str, Place]
"""The text as it is written, and its place."""

ANCHOR = Place("a[href]", LinkKind.PAGE)
ACTING_ANCHOR = replace(ANCHOR, marks_action=True)
ANCHORS = (ANCHOR, ACTING_ANCHOR)
LISTED_PAGE = Place("sitemap", LinkKind.PAGE, names_the_site=True)
place_of = lru_cache(4096)(Place)
"""Makes each place once, since places are compared by identity, which is fast."""
variant_of = lru_cache(4096)(replace)


@dataclass(slots=True)
class Document:
    links: list[Link] = field(default_factory=list)
    base: str = ""
    charset: str = "utf-8"
    is_page: bool = False
    """True for HTML and JSON, as against a sitemap, a feed or a stylesheet."""
    is_html: bool = False
    is_stylesheet: bool = False
    own_addresses: list[str] = field(default_factory=list)
    """Its canonical link and ``og:url``."""
    has_script: bool = False
    text: str = ""
    """What a visitor sees, if that was asked for."""
    problem: str | None = None
    """Why it could be read only in part."""

    @property
    def needs_scripts(self) -> bool:
        """True if it has a script, and no ``<a>`` that leads anywhere without one."""
        anchors = (text.strip().lower() for text, place in self.links if place in ANCHORS)
        return self.has_script and all(_LEADS_NOWHERE.match(text) for text in anchors)


class Deadline:
    """Keeps the work on one document from blocking other requests, and from going on forever."""

    def __init__(self, pause: Callable[[float], Awaitable[None]]) -> None:
        self._pause = pause
        self._seconds_left = float(_PARSE_SECONDS)
        self._resumed = monotonic()

    async def check(self) -> None:
        seconds = monotonic() - self._resumed
        if seconds > _SECONDS_BETWEEN_PAUSES:
            await self._pause(seconds)
            self._resumed = monotonic()
            self._seconds_left -= seconds
            if self._seconds_left < 0:
                raise Unreadable("it takes too long to parse")


def links_in_headers(answer: Response) -> Iterator[Link]:
    for text, parameters in header_links(answer):
        yield from_raw_text(text), place_of("Link header", kind_by(parameters.get("rel", "")))
    for value in answer.values("refresh"):
        yield from refresh_link(from_raw_text(value), "Refresh header")


def refresh_link(content: str, label: str) -> Iterator[Link]:
    if found := _REFRESH.match(content):
        quote, text = found.groups()
        if quote:
            text = text.partition(quote)[0]
        yield text, place_of(label, LinkKind.PAGE)


def kind_by(relations: str) -> LinkKind:
    """Tell what a link leads to by its ``rel``."""
    words = relations.lower().split()
    if "stylesheet" in words:
        return LinkKind.STYLESHEET
    return LinkKind.FILE if _RELATIONS_OF_PAGES.isdisjoint(words) else LinkKind.PAGE


def is_download(path: str) -> bool:
    return bool(_DOWNLOAD.search(path))


def looks_like_a_link(text: str) -> bool:
    """A price may end in "/ month", and a site may well have a page "/month"."""
    return bool(_LOOKS_LIKE_A_LINK.match(text))
