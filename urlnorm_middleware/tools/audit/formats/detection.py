"""Tell a file's format by its first lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse

from .columns import count_urls, find_table, has_only_headings
from .fields import Hit
from .google import refuse_if_without_urls
from .heroku import is_heroku_log, once_each
from .input_file import AS_SENT, MAX_LINE, HasNoUrls, InputFile
from .json_documents import is_json_document, read_json_document
from .logs import OBJECT_START, LogReader, request_finder
from .skimming import skim_json, skim_table
from .tables import read_list, read_table

EXPECTED = (
    "expected an access log (text, JSON, key=value or W3C), a sitemap, a list of URLs, or a table "
    "with a column of URLs. If the URL has a column or key of its own, name it with --url-field; "
    "or else cut out one URL a line"
)
_SAMPLE_LINES = 200
_XML = re.compile(r"\s*<[?!A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def read_hits(file: InputFile, pieces: Iterator[str]) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line."""
    first = _first_pieces(pieces)
    start, pieces, look = "".join(first), chain(first, pieces), file.second_look
    if not (start.strip() or file.losses):
        raise HasNoUrls(f"{file.name} is empty")
    if is_json_document(start):
        return read_json_document(file, skim_json(pieces, look, has_lines_of_text=False))
    if _XML.match(start):
        from .sitemaps import read_sitemap  # The crawl's readers take long to import.

        return read_sitemap(file, pieces)

    # A log may start with anything, tracebacks and their file paths included.
    sample = [line for line in whole_lines(first) if not line.isspace()]
    refuse_if_without_urls(file.name, sample)
    others = list(filterfalse(request_finder(file), sample))
    log_lines = len(sample) - len(others)
    if len(_CONTROL.findall(start)) * 50 < len(start):
        has_urls, table = count_urls(others) > 10 * log_lines, find_table(file, sample)
        if table and (has_urls or table.is_named(file.url_field) or table.has_log(log_lines)):
            return read_table(file, table, whole_lines(skim_table(pieces, table, look)))
        if has_urls:
            return read_list(file, whole_lines(skim_table(pieces, None, look)))
        if len(sample) < _SAMPLE_LINES and not log_lines and has_only_headings(sample):
            raise HasNoUrls(f"{file.name} has headings and no rows")
    if file.encoding == "cp1252":  # A log holds the bytes that were sent, which are no such text.
        pieces = (piece.encode("cp1252").decode("utf-8", AS_SENT) for piece in pieces)
    if any(map(OBJECT_START.search, sample)):
        pieces = skim_json(pieces, look, has_lines_of_text=True)
    hits = LogReader(file, has_statuses=log_lines > 0).read(whole_lines(pieces))
    return once_each(hits) if is_heroku_log(sample) else hits


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """Put an unreadable line in the place of each that is too long."""
    rest = iter(pieces)
    for piece in rest:
        if len(piece) > MAX_LINE and not piece.endswith("\n"):
            next((each for each in rest if each.endswith("\n")), None)
            piece = "(too long)\n"
        yield piece


def _first_pieces(pieces: Iterator[str]) -> list[str]:
    first: list[str] = []
    size = lines = 0
    for piece in pieces:
        first.append(piece)
        size, lines = size + len(piece), lines + (not piece.isspace())
        if lines == _SAMPLE_LINES or size > 4 * MAX_LINE:
            break
    return first
