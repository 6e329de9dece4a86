"""Read a list of URLs, or the rows of a table."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat

from . import fields, google
from .columns import PADDING, Table, cell_of, find_status, find_url, guess_status
from .fields import Hit, hit_of, is_url, read_status, urls_in
from .input_file import InputFile
from .logs import LogReader
from .respelling import notice_names
from .second_look import NO_FIELD
from .skimming import fields_of
from .times import time_fields

_MAX_TITLE_ROWS = 20


def read_list(file: InputFile, lines: Iterable[str]) -> Iterator[Hit | None]:
    file.note(fields.describe("a list", "each line", None))
    if file.url_field:
        file.note("warning: a list has no columns, so --url-field is not used")
    hits = _read_urls(file, lines)
    return chain([next(filter(None, hits), None)], hits)  # What comes first is a title.


def read_table(file: InputFile, table: Table, lines: Iterable[str]) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line. Titles and headers are neither."""
    notice_names(file, table.header)
    url = table.find(file.url_field) if file.url_field else find_url(table)
    referrers = (
        at for at in table.named_like(fields.REFERRER) if any(map(is_url, table.cells(at)))
    )
    referrer = next((column for column in referrers if column != url), None)
    if file.status_field:
        status: int | None = table.find(file.status_field)
    else:
        status = find_status(table, url, referrer) if table.header else guess_status(table)
    if guess_status(table) is not None:
        file.notice("may have a status")
    status_label = None if status is None else table.label(status)
    file.note(fields.describe("a table", table.label(url), status_label))
    rows = _rows_of(table, url, lines)
    first = list(islice(rows, _MAX_TITLE_ROWS))
    stripped = [[cell.strip(PADDING) for cell in row or ()] for row in first]
    if table.header and table.header in stripped:
        del first[: stripped.index(table.header) + 1]
    return _read_rows(table, chain(first, rows), url, status, referrer)


def _read_urls(file: InputFile, lines: Iterable[str]) -> Iterator[Hit | None]:
    for line in lines:
        url = line.strip(PADDING)
        if url.startswith('"') and url.endswith('"'):  # A CSV file with one column.
            url = url[1:-1].replace('""', '"')
        if url and not url.startswith("#"):
            if not is_url(url):
                file.second_look.see_skipped(url)
            yield hit_of(url)


def _rows_of(table: Table, url: int, lines: Iterable[str]) -> Iterator[list[str] | None]:
    """Yield each row, and ``None`` for each line that a broken quote has cost."""
    reader = csv.reader(lines, delimiter=table.delimiter, skipinitialspace=True)
    done = 0
    while True:
        try:
            for row in reader:
                if reader.line_num > done + 1 and _has_swallowed_rows(table, url, row):
                    break
                done = reader.line_num
                yield row
            else:
                return
        except csv.Error:
            pass
        if reader.line_num > done + 1:
            table.file.notice_loss(f"a broken quote joins lines {done + 1} to {reader.line_num}")
        yield from repeat(None, reader.line_num - done)
        done = reader.line_num


def _has_swallowed_rows(table: Table, url: int, row: list[str]) -> bool:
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
    file, look, padding = table.file, table.file.second_look, PADDING
    time = time_fields(table.names, [cell_of(table.body[0], at) for at in range(table.width)])
    agent_at = next(iter(table.named_like(fields.AGENT)), None)
    method_at = next(iter(table.named_like(fields.METHOD)), None)
    if google.lists_urls(table.names):
        file.notice("shows %20 as a space")
        # There, a space at a URL's end is a %20 too, unless someone has padded all cells.
        padding = PADDING if table.is_padded else "\t\n"
    columns = fields_of(table)
    log = LogReader(file, has_statuses=table.requests[url_at] > 0, is_in_field=True)
    for row in rows:
        if row is None or not (url_at < len(row) and (url := row[url_at].strip(padding))):
            if row is None or "".join(row).strip(padding):  # A blank row is no loss.
                yield None
            continue
        if look.is_field_missing:
            for cell, column in zip(row, columns, strict=False):
                look.move(cell, NO_FIELD, column)
        status = (
            read_status(row[status_at]) if status_at is not None and status_at < len(row) else None
        )
        referrer = "" if referrer_at is None else cell_of(row, referrer_at)
        stamp = " ".join([cell_of(row, each) for each in time]) if time else ""
        is_own = agent_at is not None and cell_of(row, agent_at) in fields.OWN_AGENTS
        method = "" if method_at is None else cell_of(row, method_at)
        hit = url, status, referrer, "", stamp, is_own, method
        if is_url(url) and "\n" not in url:
            yield hit
        else:
            yield from _hits_in_cell(hit, log)


def _hits_in_cell(row: Hit, log: LogReader) -> Sequence[Hit | None]:
    """Its lines may be URLs or lines of a log. What they lack comes from their row."""
    cell, status, _, _, stamp, *_ = row
    hits = [(url, *row[1:]) for url in urls_in(cell)]
    for line in filter(fields.may_be_log_line, cell.split("\n")):
        hits += [fields.merged(hit, row) for hit in log.read_field(line, stamp)]
    if hits:
        return hits
    log.file.second_look.see_skipped(cell, has_status=status is not None)
    return [None]
