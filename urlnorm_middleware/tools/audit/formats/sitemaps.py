"""Read the URLs of a sitemap."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from xml.parsers import expat

from ...errors import CannotRun
from .fields import Hit, describe, hit_of
from .input_file import InputFile

_WIDE_ENCODING = re.compile(r"<\?xml[^>]*utf-?(?:16|32)", re.IGNORECASE)


def read_sitemap(file: InputFile, pieces: Iterator[str]) -> Iterator[Hit | None]:
    file.note(describe("a sitemap", "<loc>", None))
    names, text, urls = list[str](), list[str](), list[str]()

    def start(name: str, attributes: object) -> None:
        names.append(name)
        text.clear()
        if name.endswith("sitemapindex"):
            raise CannotRun(f"{file.name} is an index: give the sitemaps that it lists")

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
            yield from map(hit_of, urls)
            urls.clear()
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise CannotRun(f"cannot read {file.name} as XML: {error}") from None
    if names:
        file.notice_loss("the XML is cut off")
