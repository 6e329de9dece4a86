"""Find the links in a response: one module for each format, and the choice among them."""

import codecs
import re
from enum import Enum, auto

from tinycss2.bytes import decode_stylesheet_bytes
from w3lib.encoding import html_body_declared_encoding, html_to_unicode
from webencodings import Encoding

from ....core.head import is_html
from ....core.response import Response
from ...site.pages import MAX_PAGE_BYTES, Page, is_json
from ..links import LISTED_PAGE, Deadline, Document, LinkKind
from .css import links_in_css
from .html import read_html, xhtml_as_html
from .json import read_json
from .xml import read_xml

MAX_SITEMAP_BYTES = 50 * 1024 * 1024  # As sitemaps.org allows.

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_XML_TYPES = ("application/xml", "text/xml")
_GZIP_TYPES = ("application/gzip", "application/x-gzip", "application/octet-stream")
_SITEMAP_TYPES = (*_XML_TYPES, *_GZIP_TYPES, "text/plain")
# With no Content-Type, a browser goes by the first tag (the MIME Sniffing Standard, §7.1).
_STARTS_LIKE_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<(?!\?xml|urlset|sitemapindex|rss|feed)")
_STARTS_LIKE_A_SITEMAP = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<(?:\?|!--)[^<>]*+>\s*+)*+<(?:urlset|sitemapindex)\b"
)
_CHARSET = re.compile(r"""charset=["']?([\w.:-]+)""", re.IGNORECASE)


class _Format(Enum):
    HTML = auto()
    CSS = auto()
    JSON = auto()
    XML = auto()
    FEED = auto()
    SITEMAP = auto()  # XML, or one URL a line.


def size_to_read(kind: LinkKind, answer: Response) -> int:
    form = _format_of(kind, answer)
    if form is None:
        return 0
    return MAX_SITEMAP_BYTES if form in (_Format.FEED, _Format.SITEMAP) else MAX_PAGE_BYTES


async def read_document(
    page: Page, kind: LinkKind, deadline: Deadline, *, wants_text: bool, referrer_charset: str
) -> Document | None:
    """Return what a page holds, or ``None`` if it is a file that has no links."""
    form = _format_of(kind, page.answer, page.body)
    if form is None or (form is _Format.JSON and page.is_cut):
        return None
    if form is _Format.CSS:
        return _read_stylesheet(page, referrer_charset)
    document: Document | None
    if form is _Format.JSON:
        document = read_json(_text(page, page.body))
    elif form is _Format.HTML:
        document = await _read_page(page, deadline, wants_text=wants_text)
    elif form is _Format.SITEMAP and _text(page, page.body[:1024]).lstrip().startswith("http"):
        lines = _text(page, page.body).split("\n")
        document = Document([(line, LISTED_PAGE) for line in lines if line.strip()])
    elif _charset_in_header(page) and not html_body_declared_encoding(page.body):
        document = await read_xml(_text(page, page.body).encode(), deadline, "utf-8")
    else:
        document = await read_xml(page.body, deadline, None)
    if document is None and kind is LinkKind.SITEMAP:  # Links may lead to it as to a page, too.
        return await read_document(
            page, LinkKind.PAGE, deadline, wants_text=wants_text, referrer_charset=referrer_charset
        )
    if document is not None and page.is_cut:
        document.problem = (
            f"only its first {size_to_read(kind, page.answer) // 2**20} MiB were read"
        )
    return document


def _format_of(kind: LinkKind, answer: Response, body: bytes = b"") -> _Format | None:
    if kind is LinkKind.FILE:
        return None
    if kind is LinkKind.SITEMAP:  # Sites serve those with any type.
        return _Format.SITEMAP
    media = answer.media_type
    if media == "text/css":
        return _Format.CSS
    if kind is LinkKind.STYLESHEET:
        return None
    if _STARTS_LIKE_A_SITEMAP.match(body):  # A view that names no type calls it HTML.
        return _Format.XML
    if is_html(answer) or (not media and _STARTS_LIKE_HTML.match(body)):
        return _Format.HTML
    if is_json(answer):
        return _Format.JSON
    if media in _FEED_TYPES:
        return _Format.FEED
    if kind is LinkKind.START and media in (*_SITEMAP_TYPES, ""):
        return _Format.SITEMAP
    return _Format.XML if media in (*_XML_TYPES, "") else None


async def _read_page(page: Page, deadline: Deadline, *, wants_text: bool) -> Document:
    charset, text = html_to_unicode(page.content_type, page.body)
    if page.answer.media_type == "application/xhtml+xml":
        text = xhtml_as_html(text)
    document = await read_html(text, deadline, wants_text=wants_text)
    document.charset = charset
    return document


def _read_stylesheet(page: Page, referrer_charset: str) -> Document:
    """A sheet that names no charset has that of the page that links to it (CSS Syntax, §3.2)."""
    usual = Encoding(referrer_charset, codecs.lookup(referrer_charset))
    text, encoding = decode_stylesheet_bytes(page.body, _charset_in_header(page), usual)
    links = list(links_in_css(text, "stylesheet"))
    return Document(links, charset=encoding.codec_info.name, is_stylesheet=True)


def _charset_in_header(page: Page) -> str | None:
    found = _CHARSET.search(page.content_type or "")
    return found[1] if found else None


def _text(page: Page, body: bytes) -> str:
    _, text = html_to_unicode(page.content_type, body)
    return text
