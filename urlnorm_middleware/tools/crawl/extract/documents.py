"""Choose the parser for a response by its format, and return the document with its links."""

import codecs
import re
import sys
from enum import Enum, auto
from typing import NamedTuple

from tinycss2.bytes import decode_stylesheet_bytes
from w3lib.encoding import html_body_declared_encoding, html_to_unicode
from webencodings import Encoding

from ....core.head import is_html
from ....core.response import Response
from ...site.pages import MAX_PAGE_BYTES, Page, is_json
from ...site.urls import resolve_url
from .css import links_in_css
from .html import parse_html, xhtml_as_html
from .json import parse_json
from .links import Links, Resolver
from .parsing import Deadline, ParsedBody
from .places import SITEMAP_ENTRY, LinkKind
from .xml import parse_xml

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
_WORD = re.compile(r"\b[^\W\d_]++\b")


class Format(Enum):
    HTML = auto()
    CSS = auto()
    JSON = auto()
    XML = auto()  # A sitemap or a feed, if its root element says so.
    FEED = auto()  # Like XML, but its media type allows it the size of a sitemap.
    SITEMAP = auto()  # XML, or one URL a line.


class Document(NamedTuple):
    """What the crawl keeps of a parsed response."""

    target: str
    format: Format
    links: Links = ()
    charset: str = "utf-8"
    needs_scripts: bool = False
    own_hosts: tuple[str, ...] = ()
    """The hosts of its canonical link and ``og:url``."""
    words: frozenset[str] | None = None
    """The words of its visible text, if the caller asked for them."""
    problem: str | None = None
    """Why only a part of it could be parsed."""

    @property
    def is_page(self) -> bool:
        return self.format in (Format.HTML, Format.JSON)


def size_to_read(kind: LinkKind, response: Response) -> int:
    form = _format_of(kind, response)
    if form is None:
        return 0
    return MAX_SITEMAP_BYTES if form in (Format.FEED, Format.SITEMAP) else MAX_PAGE_BYTES


async def extract_document(
    page: Page,
    kind: LinkKind,
    resolver: Resolver,
    deadline: Deadline,
    *,
    wants_words: bool,
    referrer_charset: str,
) -> Document | None:
    """Return ``None`` for a file that has no links."""
    # What was named as a sitemap may turn out to be a page.
    for assumed_kind in (kind, LinkKind.PAGE) if kind is LinkKind.SITEMAP else (kind,):
        form = _format_of(assumed_kind, page.response, page.body)
        if form and (parsed := await _parse(page, form, deadline, wants_words, referrer_charset)):
            break
    else:
        return None
    if page.is_truncated and form is not Format.CSS:
        megabytes = size_to_read(assumed_kind, page.response) // 2**20
        parsed.problem = f"only its first {megabytes} MiB were read"
    named_base = resolve_url(page.url, parsed.base) if parsed.base else None
    base = named_base.origin + named_base.link if named_base else page.url
    own_urls = (resolve_url(base, text) for text in parsed.own_urls)
    return Document(
        target=page.target,
        format=form,
        links=await resolver.resolve_all(parsed.links, base, deadline, parsed.charset),
        charset=parsed.charset,
        needs_scripts=parsed.needs_scripts,
        own_hosts=tuple(resolved.host for resolved in own_urls if resolved),
        words=frozenset(map(sys.intern, _WORD.findall(parsed.text))) if wants_words else None,
        problem=parsed.problem,
    )


def _format_of(kind: LinkKind, response: Response, body: bytes = b"") -> Format | None:
    if kind is LinkKind.FILE:
        return None
    if kind is LinkKind.SITEMAP:  # Sites serve sitemaps with any media type.
        return Format.SITEMAP
    media = response.media_type
    if media == "text/css":
        return Format.CSS
    if kind is LinkKind.STYLESHEET:
        return None
    if _STARTS_LIKE_A_SITEMAP.match(body):  # Frameworks send text/html unless a view names a type.
        return Format.XML
    if is_html(response) or (not media and _STARTS_LIKE_HTML.match(body)):
        return Format.HTML
    if is_json(response):
        return Format.JSON
    if media in _FEED_TYPES:
        return Format.FEED
    if kind is LinkKind.START and media in (*_SITEMAP_TYPES, ""):
        return Format.SITEMAP
    return Format.XML if media in (*_XML_TYPES, "") else None


async def _parse(
    page: Page, form: Format, deadline: Deadline, wants_text: bool, referrer_charset: str
) -> ParsedBody | None:
    if form is Format.HTML:
        return await _parse_page(page, deadline, wants_text)
    if form is Format.CSS:
        return _parse_stylesheet(page, referrer_charset)
    if form is Format.JSON:  # JSON over the size limit is a data file, and not a page of an API.
        return None if page.is_truncated else parse_json(_decode(page, page.body))
    if form is Format.SITEMAP and _decode(page, page.body[:1024]).lstrip().startswith("http"):
        lines = _decode(page, page.body).split("\n")
        return ParsedBody([(line, SITEMAP_ENTRY) for line in lines if line.strip()])
    if _charset_in_header(page) and not html_body_declared_encoding(page.body):
        return await parse_xml(_decode(page, page.body).encode(), deadline, "utf-8")
    return await parse_xml(page.body, deadline, None)


async def _parse_page(page: Page, deadline: Deadline, wants_text: bool) -> ParsedBody:
    charset, text = html_to_unicode(page.content_type, page.body)
    if page.response.media_type == "application/xhtml+xml":
        text = xhtml_as_html(text)
    parsed = await parse_html(text, deadline, wants_text=wants_text)
    parsed.charset = charset
    return parsed


def _parse_stylesheet(page: Page, referrer_charset: str) -> ParsedBody:
    """A sheet that names no charset has that of the page that links to it (CSS Syntax, §3.2)."""
    fallback = Encoding(referrer_charset, codecs.lookup(referrer_charset))
    text, encoding = decode_stylesheet_bytes(page.body, _charset_in_header(page), fallback)
    return ParsedBody(list(links_in_css(text, "stylesheet")), charset=encoding.codec_info.name)


def _charset_in_header(page: Page) -> str | None:
    found = _CHARSET.search(page.content_type or "")
    return found[1] if found else None


def _decode(page: Page, body: bytes) -> str:
    _, text = html_to_unicode(page.content_type, body)
    return text
