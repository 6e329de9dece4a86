"""The places in a document where a link can stand, and what each place says about its link."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

_RELATIONS_OF_PAGES = frozenset(["alternate", "amphtml", "canonical", "next", "prev"])


class LinkKind(IntEnum):
    """What a link leads to, which decides whether it is requested and how it is parsed.

    The kinds are ordered: if a URL is found as two kinds, it is requested as the higher one.
    """

    FILE = 0
    """Such as an image. It is requested only if its URL has a space, and is never parsed."""
    STYLESHEET = 1
    """It is always requested, and is parsed if it is CSS."""
    DOWNLOAD = 2
    """Such as ``<a href="a.pdf">``. It is requested like a file, but then parsed like a page."""
    PAGE = 3
    """It is always requested and parsed. If it fails, the crawl is not complete."""
    SITEMAP = 4
    """Like a page, but it is parsed as a sitemap whatever its media type."""
    START = 5
    """A page or a sitemap that the user gave. Unless it is read, the crawl is not complete."""


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """An attribute, element or header that holds links. Places are compared by identity."""

    label: str
    """Its name in the report, such as ``img[src]``."""
    kind: LinkKind
    is_speculative: bool = False
    """The text only looks like a URL, as in JSON. It counts as a link if the site serves it."""
    forbids_spaces: bool = False
    """A browser does not request a link with a raw space here, as in an unquoted ``url()``."""
    is_site_listing: bool = False
    """The site lists its own URLs here, as in a sitemap. So their host may be an alias."""
    marks_action: bool = False
    """The markup says that a request may change data, as ``data-method="delete"`` does."""
    is_in_feed: bool = False
    is_for_scripts: bool = False
    """Only a script would request the link, so the crawl skips it unless it has a space."""


RawLink = tuple[str, Place]
"""A link's text as it is written, and its place."""

ANCHOR = Place("a[href]", LinkKind.PAGE)
ACTION_ANCHOR = replace(ANCHOR, marks_action=True)
ANCHORS = (ANCHOR, ACTION_ANCHOR)
SITEMAP_ENTRY = Place("sitemap", LinkKind.PAGE, is_site_listing=True)
# The same arguments give the same object, which comparing by identity needs.
place_of = lru_cache(4096)(Place)
variant_of = lru_cache(4096)(replace)


def kind_by_rel(relations: str) -> LinkKind:
    words = relations.lower().split()
    if "stylesheet" in words:
        return LinkKind.STYLESHEET
    return LinkKind.FILE if _RELATIONS_OF_PAGES.isdisjoint(words) else LinkKind.PAGE
