"""Read a list of URLs, or the rows of a table."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, filterfalse, islice

from ...site.pages import REDIRECTS
from . import fields, google
from .columns import PADDING, Table, cell_of, find_status_column, find_url_column, guess_status
from .fields import Hit, is_url, may_be_log_line, read_status, split_chain, urls_in
from .input_file import InputFile
from .logs import LogReader
from .path_encoding import detect_writer
from .request_lines import make_hit
from .times import time_fields
from .unread import NO_FIELD, Field

_MAX_TITLE_ROWS = 20
# Headings that occur in a list of links, but not in a list of redirects.
_LINK_HEADING = re.compile(r"refer|found|parent|verweis|\ban(?:chor|ker|cla|cre)|follow|link text")


def read_list(file: InputFile, lines: Iterable[str]) -> Iterator[Hit | None]:
    file.add_note(fields.format_note("a list", "each line", None))
    if file.url_field:
        file.add_note("warning: a list has no columns, so --url-field is not used")
    hits = _read_urls(file, lines)
    return chain([next(filter(None, hits), None)], hits)  # Lines above the first URL are titles.


def read_url(file: InputFile, url: str) -> Hit | None:
    """Read one entry of a format that has nothing but URLs."""
    if is_url(url):
        return url, None, "", "", "", False, ""
    file.unread.check_skipped(url)
    file.unread.check_relative(url)
    return None


def read_table(file: InputFile, table: Table, lines: Iterable[str]) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line. Skip titles and the header."""
    detect_writer(file, table.header)
    url = table.find(file.url_field) if file.url_field else find_url_column(table)
    referrers = (
        at for at in table.named_like(fields.REFERRER) if any(map(is_url, table.cells(at)))
    )
    referrer = next((column for column in referrers if column != url), None)
    if file.status_field:
        status: int | None = table.find(file.status_field)
    else:
        status = find_status_column(table, url, referrer) if table.header else guess_status(table)
    if guess_status(table) is not None:
        file.traits.add("may have a status")
    if google.is_google_report(table, url, has_status=status is not None):
        file.traits.add("shows %20 as a space")
    status_label = None if status is None else table.label(status)
    file.add_note(fields.format_note("a table", table.label(url), status_label))
    rows = _rows_of(table, url, lines)
    first = list(islice(rows, _MAX_TITLE_ROWS))
    stripped = [[cell.strip(PADDING) for cell in row or ()] for row in first]
    if table.header and table.header in stripped:
        titles = stripped[: stripped.index(table.header) + 1]
        file.unread.check_skipped("\n".join(chain.from_iterable(titles)))
        del first[: len(titles)]
    return _read_rows(table, chain(first, rows), url, status, referrer)


def _read_urls(file: InputFile, lines: Iterable[str]) -> Iterator[Hit | None]:
    for line in lines:
        url = line.strip(PADDING)
        if url.startswith('"') and url.endswith('"'):  # A CSV file with one column.
            url = url[1:-1].replace('""', '"')
        if url and not url.startswith("#"):
            for each in split_chain(url) if " " in url else [url]:
                yield read_url(file, each)


def _rows_of(table: Table, url: int, lines: Iterable[str]) -> Iterator[list[str] | None]:
    """Yield each row, and ``None`` for each line that is lost to a broken quote or a long cell."""
    row_lines: list[str] = []

    def remembered_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    reader = csv.reader(remembered_lines(), delimiter=table.delimiter, skipinitialspace=True)
    while True:
        with suppress(csv.Error):
            for row in reader:
                if len(row_lines) > 1 and _has_joined_rows(table, url, row):
                    break
                row_lines.clear()
                yield row
            else:
                return
        if len(row_lines) > 1:
            first = reader.line_num - len(row_lines) + 1
            table.file.add_problem(f"a broken quote joins lines {first} to {reader.line_num}")
        for line in row_lines:
            table.file.unread.check_skipped(line.replace(table.delimiter, "\n"))
            yield None
        row_lines.clear()


def _has_joined_rows(table: Table, url: int, row: list[str]) -> bool:
    """Tell whether a stray quote has pulled later rows into one of this row's cells."""
    inner = (line.split(table.delimiter) for cell in row for line in cell.split("\n")[1:])
    has_row = any(len(cells) > 1 and is_url(cell_of(cells, url).strip('"')) for cells in inner)
    return has_row or len(row) > table.width


def _read_rows(
    table: Table,
    rows: Iterable[list[str] | None],
    url_at: int,
    status_at: int | None,
    referrer_at: int | None,
) -> Iterator[Hit | None]:
    file, unread, padding = table.file, table.file.unread, PADDING
    time = time_fields(table.names, [cell_of(table.body[0], at) for at in range(table.width)])
    agent_at = next(iter(table.named_like(fields.AGENT)), None)
    method_at = next(iter(table.named_like(fields.METHOD)), None)
    if "shows %20 as a space" in file.traits:
        # A trailing space then stands for %20 too, unless all cells are padded with spaces.
        padding = PADDING if table.is_padded else "\t\n"
    columns = {at: _field_of(table, at) for at in range(table.width)}
    ignored = {url_at, *(at for at in columns if fields.is_referrer_or_agent(table.names[at]))}
    if referrer_at is not None and _is_list_of_links(table, status_at):
        ignored.add(referrer_at)
    # Some lists of redirects write their sources with no leading slash.
    sources = table.named_like(fields.REFERRER) if fields.TARGET.search(table.names[url_at]) else []
    relative_sources = [at for at in sources if columns[at].is_text]
    log = LogReader(file, has_statuses=table.log_line_counts[url_at] > 0, is_in_field=True)
    for row in rows:
        if row is None:
            yield None
            continue
        for at, cell in enumerate(row):
            if "/" in cell and at not in ignored:
                unread.check_field(cell.strip(PADDING), columns.get(at, NO_FIELD), row)
        for at in relative_sources:
            unread.check_relative(cell_of(row, at))
        if not (url_at < len(row) and (url := row[url_at].strip(padding))):
            if "".join(row).strip(padding):  # A blank row does not count as skipped.
                unread.check_skipped("\n".join(row))
                yield None
            continue
        status = (
            read_status(row[status_at]) if status_at is not None and status_at < len(row) else None
        )
        referrer = "" if referrer_at is None else cell_of(row, referrer_at)
        timestamp = " ".join([cell_of(row, each) for each in time]) if time else ""
        is_own = agent_at is not None and cell_of(row, agent_at) in fields.OWN_AGENTS
        method = "" if method_at is None else cell_of(row, method_at)
        hit = make_hit(method, url, status, referrer, "", timestamp, is_own)
        if is_url(url) and "\n" not in url and (" " not in url or split_chain(url) == [url]):
            yield hit
        elif hits := _hits_in_cell(hit, log):
            yield from hits
        else:
            unread.check_relative(url, has_status=status is not None)
            unread.check_skipped("\n".join(row))
            yield None


def _hits_in_cell(row: Hit, log: LogReader) -> list[Hit]:
    """Read a cell of several URLs, or of log lines. What they lack comes from their row."""
    cell, _, _, _, timestamp, *_ = row
    hits = [(url, *row[1:]) for url in urls_in(cell)]
    for line in filterfalse(is_url, cell.split("\n")):
        logged = log.read_field(line, timestamp) if may_be_log_line(line) else []
        hits += [fields.merged(hit, row) for hit in logged]
        if not logged:
            log.file.unread.check_skipped(line)
    return hits


def _is_list_of_links(table: Table, status_at: int | None) -> bool:
    """False for a list of redirects, whose "source" is a requested URL and not a referrer."""
    statuses = [] if status_at is None else list(map(read_status, table.cells(status_at)))
    has_few_redirects = 4 * sum(status in REDIRECTS for status in statuses) < len(statuses)
    return has_few_redirects or bool(table.named_like(_LINK_HEADING))


def _field_of(table: Table, column: int) -> Field:
    heading = cell_of(table.header, column)
    is_unique = heading and table.find(heading) == column
    cells = [cell for cell in table.cells(column) if cell.strip("-")]
    is_text = 2 * sum(is_url(cell) or may_be_log_line(cell) for cell in cells) < len(cells)
    return Field(table.label(column), heading if is_unique else str(column + 1), is_text)
