"""Where the links of a document lead, and whether they have a space."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from ...core.rules import Rules
from ...core.target import MAX_LENGTH
from ...links import request_for
from ...spelling.candidates import MarkedPath
from ...spelling.legal import as_a_browser_reads, escape_path, escape_unprintable, raw_text
from ...spelling.marks import SPELLINGS, Meaning, find_marks, pattern_of, split_at_leading_blanks
from ..site.actions import actions_in
from ..site.addresses import is_malformed, path_of
from ..site.site import Site
from .links import Deadline, Link, LinkKind, Place, is_download

_LINKS_TO_REMEMBER = 20_000  # A menu's links stand on every page.
# Not "%2B": in a query, that is how a real plus is written.
_SPACE_IN_QUERY = re.compile(rf"[ +]|%20|{pattern_of(SPELLINGS, Meaning.SPACE)}", re.IGNORECASE)


class Suspicion(IntEnum):
    NONE = 0
    SPACE = 1
    """It has ``%20`` in its path, or a space in its query. That matters only if it is dead."""
    MANGLED = 2
    """It has a raw space, or a suspicious spelling in its path."""
    MALFORMED = 3
    """It has a space, and no browser can parse it. Its text stands in for its path."""


class Sighting(NamedTuple):
    """A link as it stands in one place of a document."""

    host: str
    link: str
    place: Place
    kind: LinkKind
    suspicion: Suspicion = Suspicion.NONE
    starts_with_blank: bool = False
    is_action: bool = False


Sightings = tuple[tuple[Sighting, int], ...]
"""Each with how often the document has it."""


class Resolver:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._remembered = lru_cache(_LINKS_TO_REMEMBER)(self.sighting)

    async def sightings(
        self, links: Iterable[Link], base: str, deadline: Deadline, charset: str = "utf-8"
    ) -> Sightings:
        root = self._site.addresses.root
        base_of_paths = root if base.startswith(root) else base
        found = []
        for number, ((text, place), count) in enumerate(Counter(links).items(), 1):
            # Only these mean the same on every page.
            if text[:1] == "/" or text.startswith(("http://", "https://")):
                sighting = self._remembered(base_of_paths, text, place, charset)
            else:
                sighting = self.sighting(base, text, place, charset)
            if sighting is not None:
                found.append((sighting, count))
            if number % 100 == 0:
                await deadline.check()
        return tuple(found)

    def sighting(
        self, base: str, text: str, place: Place, charset: str = "utf-8"
    ) -> Sighting | None:
        """Return ``None`` for text that is no link that the crawl can do anything with."""
        address = self._site.addresses.locate(base, text, charset)
        if address is None:
            return None if place.is_guess else self._malformed(text, place)
        link = address.link
        if link.startswith("//"):  # A client would read that as a host.
            link = f"/{link.lstrip('/')}"
        path, _, query = link.partition("?")
        if place.is_guess and " " in query:  # That is prose.
            return None
        # A guess that is dead is no link, so a space in its query is of no interest.
        suspicion = suspicion_of(path if place.is_guess else link, self._site.rules)
        if place.is_for_scripts and suspicion is Suspicion.NONE:
            return None
        kind = place.kind
        if kind is LinkKind.PAGE and is_download(path):
            kind = LinkKind.FILE if place.is_guess else LinkKind.DOWNLOAD
        starts_with_blank = suspicion is Suspicion.MANGLED and _starts_with_blank(text)
        is_action = self._is_action(link, place)
        return Sighting(address.host, link, place, kind, suspicion, starts_with_blank, is_action)

    def _is_action(self, link: str, place: Place) -> bool:
        if self._site.follows_actions:
            return False
        return place.marks_action or (not place.has_no_actions and bool(actions_in(link)))

    def _malformed(self, text: str, place: Place) -> Sighting | None:
        if len(text) > MAX_LENGTH:
            return None
        link = escape_unprintable(raw_text(as_a_browser_reads(text)))
        if not (is_malformed(link) and has_space(link)):
            return None
        host = self._site.addresses.home.host  # It stands on this site, and leads to no other.
        return Sighting(host, link, place, LinkKind.FILE, Suspicion.MALFORMED)


def suspicion_of(link: str, rules: Rules) -> Suspicion:
    if " " in link:
        return Suspicion.MANGLED
    if "%" not in link and "+" not in link:
        return Suspicion.NONE
    path, _, query = link.partition("?")
    if ("%" in path or "+" in path) and request_for(path, rules).path.is_suspicious():
        return Suspicion.MANGLED
    return Suspicion.SPACE if "%20" in path or has_space_in_query(query) else Suspicion.NONE


def has_space_in_query(query: str) -> bool:
    return bool(_SPACE_IN_QUERY.search(query))


def has_space(link: str) -> bool:
    """True for a space in any spelling. ``c++``, and a letter that is encoded twice, have none."""
    path = path_of(link)
    if "%20" in path or has_space_in_query(link.partition("?")[2]):
        return True
    return any(find_marks(path)) and not MarkedPath(path).has_only_known_pluses()


def _starts_with_blank(text: str) -> bool:
    parts = split_at_leading_blanks(f"/{escape_path(raw_text(as_a_browser_reads(text)))}")
    return parts is not None and parts[0] == "/"
