"""Find the canonical link in the head of an HTML body, as the body comes in."""

import codecs
import re
import zlib
from contextlib import suppress
from email.message import Message
from html.parser import HTMLParser
from urllib.parse import quote, urljoin, urlsplit

from ..spelling.legal import as_a_browser_reads, raw_text
from .response import Response

MAX_HEAD_BYTES = 64 * 1024

# Python's parser takes these for spaces. To a browser they are part of a link.
_UNICODE_SPACE = re.compile(r"[^\S\x00-\x7f]")
_GZIP_BITS = 16 + zlib.MAX_WBITS
_GZIP = (["gzip"], ["x-gzip"])
# The HTML Standard's "in head" insertion mode: any other element, or text, starts the body.
_OPAQUE = frozenset(["title", "script", "style", "noscript", "noframes", "template"])
_IN_HEAD = frozenset(["html", "head", "base", "basefont", "bgsound", "link", "meta"])


def is_html(response: Response) -> bool:
    return response.media_type in ("text/html", "application/xhtml+xml")


def has_readable_head(response: Response) -> bool:
    return is_html(response) and _codings(response) in ([], ["identity"], *_GZIP)


def charset_of(response: Response) -> str | None:
    message = Message()
    message["Content-Type"] = response.values("content-type")[0]
    return message.get_content_charset()


def _codings(response: Response) -> list[str]:
    return [coding.strip().lower() for coding in response.values("content-encoding")]


class HeadReader:
    def __init__(self, response: Response) -> None:
        self._parser = _Parser()
        self._gzip = zlib.decompressobj(_GZIP_BITS) if _codings(response) in _GZIP else None
        self._decoder: codecs.IncrementalDecoder = codecs.getincrementaldecoder("utf-8")("replace")
        with suppress(Exception):  # The charset may be malformed, unknown or not for text.
            self._decoder = codecs.getincrementaldecoder(charset_of(response) or "utf-8")("replace")
        self._received = self._unpacked = 0

    def feed(self, chunk: bytes) -> bool:
        """Read the next part of the body, and tell whether there is any use in more."""
        try:
            text = self._decoder.decode(self._unpack(chunk))
            if not text.isascii():
                text = _UNICODE_SPACE.sub(lambda space: quote(space[0]), text)
            self._parser.feed(text)
        except Exception:  # The parser's EOFError, or a broken page, which goes out as it is.
            self._parser.reset()
            return False
        return max(self._received, self._unpacked) < MAX_HEAD_BYTES

    def close(self) -> str | None:
        """Return the link as raw text, if there is one."""
        with suppress(Exception):
            self._parser.close()  # Newer parsers put text aside until enough has come.
        link = self._parser.link
        return None if link is None else raw_text(link)

    def _unpack(self, chunk: bytes) -> bytes:
        chunk = chunk[: MAX_HEAD_BYTES - self._received]
        self._received += len(chunk)
        if self._gzip is None:
            return chunk
        unpacked = b""
        while chunk and (room := MAX_HEAD_BYTES - self._unpacked - len(unpacked)):
            unpacked += self._gzip.decompress(chunk, room)
            chunk = self._gzip.unused_data
            if self._gzip.eof:  # Django makes a gzip member of each chunk of an async stream.
                self._gzip = zlib.decompressobj(_GZIP_BITS)
        self._unpacked += len(unpacked)
        return unpacked


class _Parser(HTMLParser):
    """Raises ``EOFError`` at the canonical link, or at the end of the head."""

    def __init__(self) -> None:
        super().__init__()
        self.link: str | None = None
        self._base: str | None = None
        # The open elements whose content is skipped, such as <script>.
        self._opaque: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._opaque:
            if tag == "template" and self._opaque[0] == "template":  # Only templates nest.
                self._opaque.append(tag)
        elif tag in _OPAQUE:
            self._opaque.append(tag)
        elif tag not in _IN_HEAD:
            raise EOFError
        else:
            self._read_tag(tag, dict(reversed(attrs)))  # Of two with one name, the first counts.

    def _read_tag(self, tag: str, attributes: dict[str, str | None]) -> None:
        href = attributes.get("href")
        if href is None:
            return
        if tag == "base" and self._base is None:
            self._base = as_a_browser_reads(href)
        elif tag == "link" and "canonical" in (attributes.get("rel") or "").lower().split():
            link = as_a_browser_reads(href)
            # An absolute path needs no <base>. Its blanks are kept for is_copy_with_blanks().
            is_whole = urlsplit(link).path.startswith("/")
            self.link = href if is_whole else urljoin(self._base or "", link)
            raise EOFError

    def handle_endtag(self, tag: str) -> None:
        if self._opaque and tag == self._opaque[-1]:
            self._opaque.pop()
        elif tag == "head" and not self._opaque:
            raise EOFError

    def handle_data(self, data: str) -> None:
        if not self._opaque and data.strip(" \t\n\f\r\ufeff"):
            raise EOFError
