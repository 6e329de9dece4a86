"""The links in a sitemap or a feed."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from ....spelling.legal import as_a_browser_reads
from ...site.failures import Unreadable
from ..links import (
    LISTED_PAGE,
    Deadline,
    Document,
    Link,
    LinkKind,
    Place,
    kind_by,
    looks_like_a_link,
    place_of,
    variant_of,
)
from .html import read_html

_LABELS_BY_ROOT = {"urlset": "sitemap", "sitemapindex": "sitemap index"}
_LABELS_BY_ROOT |= dict.fromkeys(["rss", "RDF", "feed"], "feed")
_PLACES_BY_PARENT = {
    "url": LISTED_PAGE,
    "sitemap": Place("sitemap index", LinkKind.SITEMAP, names_the_site=True),
}
# What an element holds if it has no "type": RSS has HTML, and Atom has text (RFC 4287 §3.1.1).
_USUAL_TYPES = {"description": "html", "encoded": "html", "content": "text", "summary": "text"}
_XHTML = "{http://www.w3.org/1999/xhtml}"


async def read_xml(body: bytes, deadline: Deadline, encoding: str | None) -> Document | None:
    """Return ``None`` if it is neither a sitemap nor a feed. A broken one gives what it has."""
    options: Any = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
    options |= {"recover": True, "encoding": encoding}
    events = etree.iterparse(BytesIO(body.lstrip()), ("start", "end"), **options)
    document, label = Document(), None
    with suppress(etree.XMLSyntaxError):  # The error log has it too.
        for event, element in events:
            if label is None:
                label = _label_of(element)
                if label is None:
                    break
            elif event == "end":
                links = _links_of(element, label)
                if _name(element) in _USUAL_TYPES:
                    links += await _links_in_item(element, deadline)
                if label == "feed":
                    links = [(text, variant_of(place, is_in_feed=True)) for text, place in links]
                document.links += _joined(element, links)
                _discard(element)
                await deadline.check()
    if label is None:
        return None
    if errors := list(events.error_log.filter_from_fatals()):
        document.problem = f"its XML is broken in line {errors[0].line}: {errors[0].message}"
    return document


def _label_of(root: Any) -> str | None:
    label = _LABELS_BY_ROOT.get(_name(root))
    dtd = root.getroottree().docinfo.internalDTD
    if label is not None and dtd is not None and dtd.entities():
        raise Unreadable("it declares XML entities, which are not expanded")
    return label


def _links_of(element: Any, label: str) -> list[Link]:
    name, text = _name(element), None
    place = place_of(label, LinkKind.FILE)
    if name == "loc" or name.endswith("_loc"):  # Images and videos have those too.
        text = element.text
        place = _PLACES_BY_PARENT.get(_name(element.getparent()), place)
    elif name == "link":
        text = element.get("href", element.text)
        place = place_of(label, kind_by(element.get("rel", "alternate")))
    elif name in ("logo", "icon") or (name == "url" and _name(element.getparent()) == "image"):
        text = element.text
    elif name in ("enclosure", "content", "thumbnail", "image"):
        text = element.get("url") or element.get("src") or element.get("href")
    elif str(element.tag).startswith(_XHTML):  # Atom's items may hold XHTML as it is.
        text = element.get("href") or element.get("src")
        place = place_of("feed item", LinkKind.PAGE if name == "a" else LinkKind.FILE)
    return [(text, place)] if text else []


async def _links_in_item(element: Any, deadline: Deadline) -> list[Link]:
    is_html = "html" in element.get("type", _USUAL_TYPES[_name(element)])
    if not is_html or "<" not in (element.text or ""):
        return []
    links = (await read_html(element.text, deadline)).links
    return [(text, variant_of(place, label="feed item")) for text, place in links]


def _joined(element: Any, links: list[Link]) -> Iterator[Link]:
    for written, place in links:
        text = as_a_browser_reads(written)
        if not text:
            continue
        if element.base:
            with suppress(ValueError):
                yield urljoin(element.base, text), place
        elif place.is_in_feed and not looks_like_a_link(text):
            # Feed readers disagree on where such a link leads.
            yield text, variant_of(place, is_guess=True)
        else:
            yield text, place


def _discard(element: Any) -> None:
    """A large sitemap must not be held as a tree."""
    element.clear()
    previous = element.getprevious()
    if previous is not None:
        previous.getparent().remove(previous)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
