"""Find the links in a response: one module for each format, and the choice among them."""

from enum import Enum, auto

from w3lib.encoding import html_to_unicode

from ...core.head import is_html
from ...core.steps import Answer
from ...site.pages import MAX_PAGE_BYTES, Page, is_json
from ..links import LISTED_PAGE, Deadline, Document, LinkKind
from .css import links_in_css
from .html import read_html
from .json import read_json
from .xml import read_xml

MAX_SITEMAP_BYTES = 50 * 1024 * 1024  # As sitemaps.org allows.

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_XML_TYPES = ("application/xml", "text/xml")
_GZIP_TYPES = ("application/gzip", "application/x-gzip", "application/octet-stream")
_SITEMAP_TYPES = (*_XML_TYPES, *_GZIP_TYPES, "text/plain", "")


class _Format(Enum):
    HTML = auto()
    CSS = auto()
    JSON = auto()
    XML = auto()
    FEED = auto()
    SITEMAP = auto()  # XML, or one URL a line.


def size_to_read(kind: LinkKind, answer: Answer) -> int:
    form = _format_of(kind, answer)
    if form is None:
        return 0
    return MAX_SITEMAP_BYTES if form in (_Format.FEED, _Format.SITEMAP) else MAX_PAGE_BYTES


async def read_document(
    page: Page, kind: LinkKind, deadline: Deadline, *, wants_text: bool = False
) -> Document | None:
    """Return what a page holds, or ``None`` if it is a file that has no links."""
    form = _format_of(kind, page.answer)
    if form is None or (form is _Format.JSON and page.is_cut):
        return None
    document: Document | None
    if form is _Format.CSS:
        return Document(
            list(links_in_css(_text(page, page.body), "stylesheet")), is_stylesheet=True
        )
    if form is _Format.JSON:
        document = read_json(_text(page, page.body))
    elif form is _Format.HTML:
        document = await read_html(_text(page, page.body), deadline, wants_text=wants_text)
    elif form is _Format.SITEMAP and _text(page, page.body[:1024]).lstrip().startswith("http"):
        lines = _text(page, page.body).split("\n")
        document = Document([(line, LISTED_PAGE) for line in lines if line.strip()])
    else:
        document = await read_xml(page.body, deadline)
    if document is not None and page.is_cut:
        document.problem = (
            f"only its first {size_to_read(kind, page.answer) // 2**20} MiB were read"
        )
    return document


def _format_of(kind: LinkKind, answer: Answer) -> _Format | None:
    if kind is LinkKind.FILE:
        return None
    if kind is LinkKind.SITEMAP:  # Sites serve those with any type.
        return _Format.SITEMAP
    media = answer.media_type
    if media == "text/css":
        return _Format.CSS
    if kind is LinkKind.STYLESHEET:
        return None
    if is_html(answer):
        return _Format.HTML
    if is_json(answer):
        return _Format.JSON
    if media in _FEED_TYPES:
        return _Format.FEED
    if kind is LinkKind.START and media in _SITEMAP_TYPES:
        return _Format.SITEMAP
    return _Format.XML if media in _XML_TYPES else None


def _text(page: Page, body: bytes) -> str:
    content_type = next(iter(page.answer.values("content-type")), None)
    _, text = html_to_unicode(content_type, body)
    return text
