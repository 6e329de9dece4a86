"""Read files in which line breaks mean nothing: a JSON array, or a sitemap."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from xml.parsers import expat

from ...errors import CannotRun
from .fields import Hit, Source, describe, is_url
from .lines import MAX_LINE
from .logs import JSON, LogReader

_OBJECT = re.compile(r"\{")
_WIDE_ENCODING = re.compile(r"<\?xml[^>]*utf-?(?:16|32)", re.IGNORECASE)


class _Window:
    """A stretch of the file that reaches a line's length past the position, or to the end."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._is_last = False
        self.text, self.position = "", 0

    def find(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        while True:
            match = pattern.search(self.text, self.position)
            safe = len(self.text) - MAX_LINE
            if self._is_last or (match and match.start() < safe):
                self.position = match.end() if match else len(self.text)
                return match
            self._slide(max(self.position, safe))

    def _slide(self, start: int) -> None:
        pieces, size = [self.text[start:]], 0
        while size < MAX_LINE and not self._is_last:
            pieces.append(next(self._pieces, ""))
            size += len(pieces[-1])
            self._is_last = not pieces[-1]
        self.text, self.position = "".join(pieces), 0


def read_json_array(source: Source, pieces: Iterator[str]) -> Iterator[Hit | None]:
    window, reader = _Window(pieces), LogReader(source)
    while start := window.find(_OBJECT):
        try:
            entry, window.position = JSON.raw_decode(window.text, start.start())
        except (ValueError, RecursionError):
            source.note("warning: the JSON is broken or cut off, and the rest was not read")
            yield None
            return
        yield reader.read_json(entry)


def read_sitemap(source: Source, pieces: Iterator[str]) -> Iterator[Hit | None]:
    source.note(describe("a sitemap", "<loc>", None))
    names, text, urls = list[str](), list[str](), list[str]()

    def start(name: str, attributes: object) -> None:
        names.append(name)
        text.clear()
        if name.endswith("sitemapindex"):
            raise CannotRun(f"{source.name} is an index: give the sitemaps that it lists")

    def end(name: str) -> None:
        if name == names[0].removesuffix("urlset") + "loc":  # With another prefix, it is an image.
            urls.append("".join(text).strip(" \t\n"))
        names.pop()

    def refuse(*entity: object) -> None:
        raise ValueError("it declares entities, which are not expanded")

    first = next(piece for piece in pieces if not piece.isspace()).lstrip()
    # It gets the file's own bytes and reads them as declared, unless they were decoded already.
    parser = expat.ParserCreate("utf-8" if _WIDE_ENCODING.match(first) else None)
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = text.append, refuse
    try:
        for piece in chain([first], pieces, [""]):
            if piece:
                parser.Parse(piece.encode("utf-8", "surrogateescape"))
            else:
                with suppress(expat.ExpatError):  # The file may be cut off.
                    parser.Parse(b"", True)
            yield from ((url, None, "", "", "") if is_url(url) else None for url in urls)
            urls.clear()
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise CannotRun(f"cannot read {source.name} as XML: {error}") from None
    if names:
        source.note("warning: the XML is cut off")
