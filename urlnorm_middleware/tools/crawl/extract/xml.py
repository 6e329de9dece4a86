"""The links in a sitemap or a feed."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from ....spelling.legal import as_a_browser_reads
from ...site.failures import Unreadable
from .html import parse_html
from .parsing import Deadline, ParsedBody, looks_like_a_link
from .places import SITEMAP_ENTRY, LinkKind, Place, RawLink, kind_by_rel, place_of, variant_of

_LABELS_BY_ROOT = {"urlset": "sitemap", "sitemapindex": "sitemap index"}
_LABELS_BY_ROOT |= dict.fromkeys(["rss", "RDF", "feed"], "feed")
_PLACES_BY_PARENT = {
    "url": SITEMAP_ENTRY,
    "sitemap": Place("sitemap index", LinkKind.SITEMAP, is_site_listing=True),
}
# What an element holds if it has no "type": RSS has HTML, and Atom has text (RFC 4287 §3.1.1).
_DEFAULT_TYPES = {"description": "html", "encoded": "html", "content": "text", "summary": "text"}
_XHTML = "{http://www.w3.org/1999/xhtml}"


async def parse_xml(body: bytes, deadline: Deadline, encoding: str | None) -> ParsedBody | None:
    """Return ``None`` if it is neither a sitemap nor a feed. Broken XML gives some links."""
    options: Any = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
    options |= {"recover": True, "encoding": encoding}
    events = etree.iterparse(BytesIO(body.lstrip()), ("start", "end"), **options)
    parsed, label = ParsedBody(), None
    with suppress(etree.XMLSyntaxError):  # The error is read from the log below.
        for event, element in events:
            if label is None:
                label = _label_by_root(element)
                if label is None:
                    break
            elif event == "end":
                links = _links_of(element, label)
                if _name(element) in _DEFAULT_TYPES:
                    links += await _links_in_item(element, deadline)
                if label == "feed":
                    links = [(text, variant_of(place, is_in_feed=True)) for text, place in links]
                parsed.links += _with_xml_base(element, links)
                _discard(element)
                await deadline.check()
    if label is None:
        return None
    if errors := list(events.error_log.filter_from_fatals()):
        parsed.problem = f"its XML is broken in line {errors[0].line}: {errors[0].message}"
    return parsed


def _label_by_root(root: Any) -> str | None:
    label = _LABELS_BY_ROOT.get(_name(root))
    dtd = root.getroottree().docinfo.internalDTD
    if label is not None and dtd is not None and dtd.entities():
        raise Unreadable("it declares XML entities, which are not expanded")
    return label


def _links_of(element: Any, label: str) -> list[RawLink]:
    name, text = _name(element), None
    place = place_of(label, LinkKind.FILE)
    if name == "loc" or name.endswith("_loc"):  # Such as <image:loc> and <video:content_loc>.
        text = element.text
        place = _PLACES_BY_PARENT.get(_name(element.getparent()), place)
    elif name == "link":
        text = element.get("href", element.text)
        place = place_of(label, kind_by_rel(element.get("rel", "alternate")))
    elif name in ("logo", "icon") or (name == "url" and _name(element.getparent()) == "image"):
        text = element.text
    elif name in ("enclosure", "content", "thumbnail", "image"):
        text = element.get("url") or element.get("src") or element.get("href")
    elif str(element.tag).startswith(_XHTML):  # Atom's items may hold XHTML as it is.
        text = element.get("href") or element.get("src")
        place = place_of("feed item", LinkKind.PAGE if name == "a" else LinkKind.FILE)
    return [(text, place)] if text else []


async def _links_in_item(element: Any, deadline: Deadline) -> list[RawLink]:
    is_html = "html" in element.get("type", _DEFAULT_TYPES[_name(element)])
    if not is_html or "<" not in (element.text or ""):
        return []
    links = (await parse_html(element.text, deadline)).links
    return [(text, variant_of(place, label="feed item")) for text, place in links]


def _with_xml_base(element: Any, links: list[RawLink]) -> Iterator[RawLink]:
    for written, place in links:
        text = as_a_browser_reads(written)
        if not text:
            continue
        if element.base:
            with suppress(ValueError):
                yield urljoin(element.base, text), place
        elif place.is_in_feed and not looks_like_a_link(text):
            # Feed readers disagree on the base of a relative link, so it is speculative.
            yield text, variant_of(place, is_speculative=True)
        else:
            yield text, place


def _discard(element: Any) -> None:
    """Free an element that has been read, so that a large sitemap is never held as a tree."""
    element.clear()
    previous = element.getprevious()
    if previous is not None:
        previous.getparent().remove(previous)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
