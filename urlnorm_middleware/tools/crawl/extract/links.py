"""Turn the text of a link into a ``Link``: where it leads, and what the crawl wants from it."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from ....core.rules import Rules
from ....core.target import MAX_LENGTH
from ....links import request_for
from ....spelling.candidates import MarkedPath
from ....spelling.legal import as_a_browser_reads, escape_path, escape_unprintable, raw_text
from ....spelling.marks import SPELLINGS, Meaning, find_marks, pattern_of
from ...offline.repairs import split_at_leading_blanks
from ...site.actions import actions_in
from ...site.site import Site
from ...site.urls import is_malformed, path_of
from .parsing import Deadline
from .places import LinkKind, Place, RawLink

_CACHED_LINKS = 20_000  # The links of a menu are on every page.
# Without "%2B", since that is how a query spells a real plus.
_SPACE_IN_QUERY = re.compile(rf"[ +]|%20|{pattern_of(SPELLINGS, Meaning.SPACE)}", re.IGNORECASE)
_DOWNLOAD = re.compile(
    r"\.(?:7z|apk|avi|avif|bmp|bz2|csv|deb|dmg|docx?|epub|exe|flac|gif|gz|ico|iso|jar|jpe?g|m4[av]"
    r"|mkv|mov|mp[34]|msi|od[pst]|ogg|pdf|png|pptx?|rar|rpm|svg|tar|tgz|tiff?|txt|wav|web[mp]|whl"
    r"|xlsx?|xz|zip)\Z",
    re.IGNORECASE,
)


class Suspicion(IntEnum):
    """What the spelling of a URL suggests, before any request."""

    NONE = 0
    SPACE = 1
    """It has ``%20`` in its path, or an encoded space in its query. It is reported only if dead."""
    MANGLED = 2
    """It has a raw space, or a suspicious spelling in its path, such as a plus."""
    MALFORMED = 3
    """It has a space, and no browser can parse it. Its whole text then serves as its URL."""


class Purpose(NamedTuple):
    """Why the crawl requests a URL: what to parse it as, and whether to check its spelling."""

    kind: LinkKind
    is_speculative: bool = False
    """True if the text may be no link at all. It then does not matter if it is dead or fails."""
    suspicion: Suspicion = Suspicion.NONE
    """``NONE`` for a start page or a followed redirect, whose URL comes from no document."""

    def includes(self, other: "Purpose") -> bool:
        """Tell whether a request for this purpose makes one for the other purpose needless."""
        return self is other or self.plus(other) == self

    def plus(self, other: "Purpose") -> "Purpose":
        """Return the least purpose that includes both."""
        is_speculative = self.is_speculative and other.is_speculative
        # When merged with a real link, a speculative page counts only as a DOWNLOAD: it is still
        # parsed, but its failure does not make the crawl incomplete.
        limit = LinkKind.PAGE if is_speculative else LinkKind.DOWNLOAD
        kinds = (min(p.kind, limit) if p.is_speculative else p.kind for p in (self, other))
        return purpose_of(max(kinds), is_speculative, max(self.suspicion, other.suspicion))


purpose_of = cache(Purpose)
"""Returns one shared object for each purpose, which saves memory."""


class Link(NamedTuple):
    """A link as it was found in a document or a header."""

    host: str
    url: str
    place: Place
    purpose: Purpose
    starts_with_blank: bool = False
    """True if the text starts with a blank that browsers keep, such as a no-break space.

    A browser then resolves an absolute link as a relative one.
    """
    is_action: bool = False
    """Its words or its markup suggest that a request for it changes data."""


Links = tuple[tuple[Link, int], ...]
"""The links of one document, each with the number of its occurrences."""


class Resolver:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._resolve_cached = lru_cache(_CACHED_LINKS)(self.resolve)

    async def resolve_all(
        self, links: Iterable[RawLink], base: str, deadline: Deadline, charset: str = "utf-8"
    ) -> Links:
        root = self._site.urls.root
        base_of_paths = root if base.startswith(root) else base
        found = []
        for number, ((text, place), count) in enumerate(Counter(links).items(), 1):
            # An absolute path or URL means the same on every page, so it is worth caching.
            if text.startswith(("/", "http://", "https://")):
                link = self._resolve_cached(base_of_paths, text, place, charset)
            else:
                link = self.resolve(base, text, place, charset)
            if link is not None:
                found.append((link, count))
            if number % 100 == 0:
                await deadline.check()
        return tuple(found)

    def resolve(self, base: str, text: str, place: Place, charset: str = "utf-8") -> Link | None:
        """Return ``None`` if the crawl has no use for the text, as for a ``mailto:`` link."""
        resolved = self._site.urls.resolve_url(base, text, charset)
        if resolved is None:
            return None if place.is_speculative else self._malformed(text, place)
        url = resolved.link
        if url.startswith("//"):  # An HTTP client would take the first segment for a host.
            url = f"/{url.lstrip('/')}"
        path, _, query = url.partition("?")
        if place.is_speculative and " " in query:  # It is a sentence with a question mark.
            return None
        # A space in a query matters only for a dead link, and a dead speculative link is ignored.
        suspicion = suspicion_of(path if place.is_speculative else url, self._site.rules)
        if place.is_for_scripts and suspicion is Suspicion.NONE:
            return None
        kind = place.kind
        if kind is LinkKind.PAGE and _DOWNLOAD.search(path):
            kind = LinkKind.FILE if place.is_speculative else LinkKind.DOWNLOAD
        purpose = purpose_of(kind, place.is_speculative, suspicion)
        starts_with_blank = suspicion is Suspicion.MANGLED and _starts_with_blank(text)
        is_action = self._is_action(url, place)
        return Link(resolved.host, url, place, purpose, starts_with_blank, is_action)

    def _is_action(self, url: str, place: Place) -> bool:
        if self._site.follows_actions:
            return False
        # Browsers load embedded files unasked, and search engines load what a sitemap lists.
        is_loaded_anyway = place.kind <= LinkKind.STYLESHEET or place.is_site_listing
        return place.marks_action or (not is_loaded_anyway and bool(actions_in(url)))

    def _malformed(self, text: str, place: Place) -> Link | None:
        if len(text) > MAX_LENGTH:
            return None
        url = escape_unprintable(raw_text(as_a_browser_reads(text)))
        if not (is_malformed(url) and has_space(url)):
            return None
        host = self._site.urls.home.host  # It has no valid host, so it is filed under ours.
        return Link(host, url, place, Purpose(LinkKind.FILE, suspicion=Suspicion.MALFORMED))


def suspicion_of(url: str, rules: Rules) -> Suspicion:
    if " " in url:
        return Suspicion.MANGLED
    if "%" not in url and "+" not in url:
        return Suspicion.NONE
    path, _, query = url.partition("?")
    if ("%" in path or "+" in path) and request_for(path, rules).path.is_suspicious():
        return Suspicion.MANGLED
    return Suspicion.SPACE if "%20" in path or has_space_in_query(query) else Suspicion.NONE


def has_space_in_query(query: str) -> bool:
    return bool(_SPACE_IN_QUERY.search(query))


def has_space(url: str) -> bool:
    """True for a space in any spelling. ``c++``, and a letter that is encoded twice, have none."""
    path = path_of(url)
    if "%20" in path or has_space_in_query(url.partition("?")[2]):
        return True
    return any(find_marks(path)) and not MarkedPath(path).has_only_known_pluses()


def _starts_with_blank(text: str) -> bool:
    parts = split_at_leading_blanks(f"/{escape_path(raw_text(as_a_browser_reads(text)))}")
    return parts is not None and parts[0] == "/"
