"""Tell a file's format by its first lines."""

import re
from collections.abc import Iterator
from itertools import chain

from ...errors import CannotRun
from .documents import read_json_array, read_sitemap
from .fields import Hit, Source
from .lines import MAX_LINE, read_pieces, whole_lines
from .logs import LogReader
from .search_console import refuse_if_without_urls
from .tables import count_urls, read_export

EXPECTED = (
    "expected an access log (text, JSON, key=value or W3C), a sitemap, a list of URLs, or CSV "
    "with a column of URLs. If the URL has a column or key of its own, name it with --url-field; "
    "or else cut out one URL a line"
)
_SAMPLE_LINES = 200
_JSON_DOCUMENT = re.compile(r"\s*(?:\[\s*\{|\{ *\n)")
_XML = re.compile(r"\s*<[?!A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def read_hits(source: Source) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line."""
    rest = read_pieces(source.name)
    first = _first_pieces(rest)
    start, pieces = "".join(first), chain(first, rest)
    if not start.strip():
        raise CannotRun(f"{source.name} is empty")
    if _JSON_DOCUMENT.match(start):
        return read_json_array(source, pieces)
    if _XML.match(start):
        return read_sitemap(source, pieces)

    # A log may start with anything, tracebacks and their file paths included.
    sample = [line for line in whole_lines(first) if not line.isspace()]
    refuse_if_without_urls(source.name, sample)
    log = LogReader(source)
    others = [line for line in sample if not any(log.read([line]))]
    is_text = len(_CONTROL.findall(start)) * 50 < len(start)
    if is_text and count_urls(others) > 10 * (len(sample) - len(others)):
        source.notes.clear()
        source.is_log = source.is_decoded = source.may_have_status = False
        return read_export(source, sample, whole_lines(pieces))
    return log.read(whole_lines(pieces))


def _first_pieces(pieces: Iterator[str]) -> list[str]:
    first: list[str] = []
    size = lines = 0
    for piece in pieces:
        first.append(piece)
        size, lines = size + len(piece), lines + (not piece.isspace())
        if lines == _SAMPLE_LINES or size > 4 * MAX_LINE:
            break
    return first
