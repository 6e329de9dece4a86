"""Tell a file's format by its first lines."""

import re
from collections.abc import Iterator
from itertools import chain

from .fields import Hit
from .heroku import is_heroku_log, once_each
from .input_file import HasNoUrls, InputFile
from .json_documents import is_json_document, read_json_document
from .lines import MAX_LINE, read_pieces, whole_lines
from .logs import OBJECT_START, LogReader
from .search_console import refuse_if_without_urls
from .sitemaps import read_sitemap
from .skimming import is_table, skim_json, skim_table
from .tables import count_urls, has_named_column, has_only_headings, read_export

EXPECTED = (
    "expected an access log (text, JSON, key=value or W3C), a sitemap, a list of URLs, or CSV "
    "with a column of URLs. If the URL has a column or key of its own, name it with --url-field; "
    "or else cut out one URL a line"
)
_SAMPLE_LINES = 200
_XML = re.compile(r"\s*<[?!A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def read_hits(file: InputFile) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line."""
    rest = read_pieces(file)
    first = _first_pieces(rest)
    start = "".join(first)
    pieces: Iterator[str] = chain(first, rest)
    if not start.strip():
        raise HasNoUrls(f"{file.name} is empty")
    if is_json_document(start):
        pieces = skim_json(pieces, file.second_look, has_lines_of_text=False)
        return read_json_document(file, pieces)
    if _XML.match(start):
        return read_sitemap(file, pieces)

    # A log may start with anything, tracebacks and their file paths included.
    sample = [line for line in whole_lines(first) if not line.isspace()]
    refuse_if_without_urls(file.name, sample)
    trial = LogReader(file.blank_copy(), has_statuses=True)
    others = [line for line in sample if not any(trial.read([line]))]
    log_lines, url_lines = len(sample) - len(others), count_urls(others)
    is_text = len(_CONTROL.findall(start)) * 50 < len(start)
    if is_text and (url_lines > 10 * log_lines or has_named_column(file, sample)):
        pieces = skim_table(pieces, sample, file.second_look)
        return read_export(file, sample, whole_lines(pieces))
    if any(map(OBJECT_START.search, sample)):
        pieces = skim_json(pieces, file.second_look, has_lines_of_text=True)
    elif is_table(sample):  # Its cells may hold lines of a log.
        pieces = skim_table(pieces, sample, file.second_look)
    is_whole_file = len(sample) < _SAMPLE_LINES
    if is_text and is_whole_file and not log_lines and has_only_headings(sample):
        raise HasNoUrls(f"{file.name} has headings and no rows")
    hits = LogReader(file, has_statuses=log_lines > 0).read(whole_lines(pieces))
    return once_each(hits) if is_heroku_log(sample) else hits


def _first_pieces(pieces: Iterator[str]) -> list[str]:
    first: list[str] = []
    size = lines = 0
    for piece in pieces:
        first.append(piece)
        size, lines = size + len(piece), lines + (not piece.isspace())
        if lines == _SAMPLE_LINES or size > 4 * MAX_LINE:
            break
    return first
