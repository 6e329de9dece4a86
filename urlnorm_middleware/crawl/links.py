"""Find the links in a response, wherever they stand."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from time import monotonic
from typing import Any, Literal
from urllib.parse import urljoin

from lxml import etree

from ..core.address import header_links
from ..core.head import charset_of
from ..core.steps import Answer
from ..site.fetching import REQUEST_SECONDS, Unreadable
from ..site.site import Page, header_text
from ..spelling.legal import as_a_browser_reads

Leads = Literal["page", "file", "sitemap", "guessed sitemap"]
"""What a link leads to. A file is requested only if its link is suspicious."""
Link = tuple[str, str, Leads]
"""The link as it is written, its place, and what it leads to."""

_ATTRIBUTES = frozenset(["href", "src", "srcset", "poster", "content"])
_TAGS_OF_PAGES = frozenset(["a", "area", "frame", "iframe"])
_RELATIONS_OF_PAGES = frozenset(["alternate", "amphtml", "canonical", "next", "prev"])
_OPEN_GRAPH: dict[str, Leads] = {"og:url": "page", "og:image": "file"}
# The HTML Standard: "shared declarative refresh steps" and "parse a srcset attribute".
_REFRESH = re.compile(
    r"""\s*+[\d.]++\s*+[;,]?\s*+(?:url\s*+=\s*+)?(['"]?)(.*)""", re.A | re.I | re.S
)
_IMAGE_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|([^,]*+))", re.ASCII)
_DESCRIPTOR = re.compile(r"\s[\d.]++[wxh]\Z", re.ASCII)
_DECLARES_ENCODING = re.compile(rb"\A(?:\xff\xfe|\xfe\xff)|charset\s*=", re.IGNORECASE)
_LEADS_BY_PARENT: dict[str, Leads] = {"url": "page", "sitemap": "sitemap"}
_XML_PLACES = {"urlset": "sitemap", "sitemapindex": "sitemap index"}
_XML_PLACES |= dict.fromkeys(["rss", "RDF", "feed"], "feed")


def links_in_headers(answer: Answer) -> Iterator[Link]:
    for link, parameters in header_links(answer):
        yield header_text(link), "Link header", _leads_by(parameters.get("rel", ""))
    for value in answer.values("refresh"):
        yield from _refresh(header_text(value), "Refresh header")


def links_in_html(page: Page) -> tuple[str, list[Link]]:
    """Return the page's ``<base>``, or an empty string, and its links."""
    body, encoding = page.body, None
    with suppress(
        LookupError, TypeError, ValueError
    ):  # For a charset that is unknown or malformed.
        if charset := charset_of(page.answer):
            body, encoding = body.decode(charset, "replace").encode(), "utf-8"
    if not (encoding or _DECLARES_ENCODING.search(body, 0, 1024)):
        encoding = "utf-8"
    # With a target, no tree is built. Building one takes quadratic time on some broken pages.
    collector: Any = _CollectorOutsideTemplates() if b"<template" in body.lower() else _Collector()
    parser = etree.HTMLParser(target=collector, encoding=encoding, huge_tree=True)
    with suppress(etree.LxmlError, OSError):  # For an empty page, or bytes outside its encoding.
        etree.parse(_Hurried(body), parser)
    return collector.base or "", collector.links


class NoLinks(Exception):
    """The XML is neither a sitemap nor a feed."""


def links_in_xml(body: bytes) -> Iterator[Link]:
    """Yield the links of a sitemap or a feed. If it is broken, yield what can be made out first."""
    options: Any = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
    events = etree.iterparse(_Hurried(body.lstrip()), ("start", "end"), recover=True, **options)
    place = None
    with suppress(etree.XMLSyntaxError):  # The error log has it too.
        for event, element in events:
            if place is None:
                place = _place_of(element)
            elif event == "end":
                yield from _links_of(element, place)
                element.clear()
                if (done := element.getprevious()) is not None:
                    done.getparent().remove(done)
    if place is None:
        raise NoLinks
    for error in events.error_log.filter_from_fatals():
        raise Unreadable(f"its XML is broken in line {error.line}: {error.message}")


def _place_of(root: Any) -> str:
    if _name(root) not in _XML_PLACES:
        raise NoLinks
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
        raise Unreadable("it declares XML entities, which are not expanded")
    return _XML_PLACES[_name(root)]


def _links_of(element: Any, place: str) -> Iterator[Link]:
    name, link = _name(element), None
    leads: Leads = "file"
    if name == "loc" or name.endswith("_loc"):  # Images and videos have those too.
        link = element.text
        leads = _LEADS_BY_PARENT.get(_name(element.getparent()), leads)
    elif name == "link":
        link, leads = element.get("href", element.text), _leads_by(element.get("rel", "alternate"))
    elif name in ("enclosure", "content", "thumbnail", "image"):
        link = element.get("url") or element.get("src") or element.get("href")
    if link and (link := as_a_browser_reads(link)):
        with suppress(ValueError):
            yield urljoin(element.base or "", link), place, leads


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


class _Hurried:
    """A document that ends its parser's work once that has taken too long."""

    def __init__(self, body: bytes) -> None:
        self._deadline = monotonic() + 3 * REQUEST_SECONDS
        self._file = BytesIO(body)

    def read(self, size: int = -1, /) -> bytes:
        if monotonic() > self._deadline:
            raise Unreadable("it takes too long to parse")
        return self._file.read(size)


class _Collector:
    """lxml calls these methods as it reads HTML."""

    def __init__(self) -> None:
        self.base: str | None = None
        self.links: list[Link] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "a" and "href" in attributes:  # By far the commonest.
            self.links.append((attributes["href"], "a[href]", "page"))
        elif tag == "base":
            self.base = attributes.get("href") if self.base is None else self.base
        elif attributes and not _ATTRIBUTES.isdisjoint(attributes):
            self.links += _links_of_tag(tag, attributes)

    def close(self) -> None:
        pass


class _CollectorOutsideTemplates(_Collector):
    """What a ``<template>`` holds is not part of the page. Hearing of end tags takes time."""

    _depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += tag == "template"
        if not self._depth:
            super().start(tag, attributes)

    def end(self, tag: str) -> None:
        self._depth -= tag == "template"


def _links_of_tag(tag: str, attributes: Mapping[str, str]) -> Iterator[Link]:
    leads: Leads = "page" if tag in _TAGS_OF_PAGES else _leads_by(attributes.get("rel", ""))
    for name in ("href", "src", "poster"):
        if name in attributes:
            yield attributes[name], f"{tag[:20]}[{name}]", leads
    for url, rest in _IMAGE_CANDIDATE.findall(attributes.get("srcset", "")):
        # Text between a URL and its size shows that the URL was written with a space.
        link = _DESCRIPTOR.sub("", url.rstrip(",") + rest.rstrip(" \t\n\f\r"))
        yield link, f"{tag[:20]}[srcset]", "file"
    if tag == "meta" and (content := attributes.get("content")):
        if (name := attributes.get("property") or attributes.get("name", "")) in _OPEN_GRAPH:
            yield content, name, _OPEN_GRAPH[name]
        elif attributes.get("http-equiv", "").lower() == "refresh":
            yield from _refresh(content, "meta refresh")


def _refresh(content: str, place: str) -> Iterator[Link]:
    if found := _REFRESH.match(content):
        quote, link = found.groups()
        yield link.partition(quote)[0] if quote else link, place, "page"


def _leads_by(relations: str) -> Leads:
    return "file" if _RELATIONS_OF_PAGES.isdisjoint(relations.lower().split()) else "page"
