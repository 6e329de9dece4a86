"""Detect a file's format from its first lines, and pick its reader."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse

from .columns import count_urls, find_table, has_only_headings
from .fields import Hit
from .google import skip_if_without_urls
from .heroku import is_heroku_log, merge_pairs
from .input_file import MAX_LINE, HasNoUrls, InputFile
from .json_documents import is_json_document, read_json_document
from .logs import LogReader, request_finder
from .tables import read_list, read_table
from .unread import may_be_mangled

EXPECTED = (
    "expected an access log (text, JSON, key=value or W3C), a sitemap, a list of URLs, or a table "
    "with a column of URLs. If the URL has a column or key of its own, name it with --url-field; "
    "or else cut out one URL a line"
)
_SAMPLE_LINES = 200
_LONGEST_URL = 8192
_XML = re.compile(r"\s*<[?!A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def read_hits(file: InputFile, chunks: Iterator[str]) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line."""
    first = _first_chunks(chunks)
    start, chunks = "".join(first), chain(first, chunks)
    if not (start.strip() or file.problems):
        raise HasNoUrls(f"{file.name} is empty")
    if is_json_document(start):
        return read_json_document(file, chunks)
    if _XML.match(start):
        from .sitemaps import read_sitemap  # The crawler's parsers are slow to import.

        return read_sitemap(file, chunks)

    sample = [line for line in whole_lines(file.part(""), first) if not line.isspace()]
    skip_if_without_urls(file.name, sample)
    others = list(filterfalse(request_finder(file), sample))
    log_lines = len(sample) - len(others)
    file.is_binary = len(_CONTROL.findall(start)) * 50 >= len(start)
    if not file.is_binary:
        # A log may have lines that look like URLs too, such as the file paths of a traceback.
        has_urls = count_urls(others) > 10 * log_lines
        table = find_table(file, sample)
        if table and (has_urls or table.has_column(file.url_field) or table.has_logs(log_lines)):
            return read_table(file, table, whole_lines(file, chunks))
        if has_urls:
            return read_list(file, whole_lines(file, chunks))
        may_have_data = len(sample) == _SAMPLE_LINES or log_lines or may_be_mangled(start)
        if not may_have_data and has_only_headings(sample):
            raise HasNoUrls(f"{file.name} has headings and no rows")
    # Decode a log as UTF-8 even if it looked like Windows-1252: clients can send invalid bytes.
    if file.encoding == "cp1252":
        file.encoding, errors = "utf-8", file.error_handler()
        chunks = (chunk.encode("cp1252").decode("utf-8", errors) for chunk in chunks)
    hits = LogReader(file, has_statuses=log_lines > 0).read(whole_lines(file, chunks))
    return merge_pairs(hits) if is_heroku_log(sample) else hits


def whole_lines(file: InputFile, chunks: Iterable[str]) -> Iterator[str]:
    """Yield the lines. One that is too long is skipped, and a placeholder takes its place."""
    rest = iter(chunks)
    for chunk in rest:
        if len(chunk) > MAX_LINE and not chunk.endswith("\n"):
            while not chunk.endswith("\n") and (following := next(rest, "")):
                file.unread.check_skipped(chunk)
                chunk = chunk[-_LONGEST_URL:] + following  # A URL may span two chunks.
            file.unread.check_skipped(chunk)
            chunk = "(too long)\n"
        yield chunk


def _first_chunks(chunks: Iterator[str]) -> list[str]:
    first: list[str] = []
    size = lines = 0
    for chunk in chunks:
        first.append(chunk)
        size, lines = size + len(chunk), lines + (not chunk.isspace())
        if lines == _SAMPLE_LINES or size > 4 * MAX_LINE:
            break
    return first
