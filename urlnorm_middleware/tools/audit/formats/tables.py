"""Read a list of URLs, or a CSV export whose columns have to be found first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from itertools import chain

from ...errors import CannotRun
from . import fields, search_console
from .fields import DELIMITERS, Hit, hit_of, is_url, read_status
from .input_file import InputFile
from .lines import as_typed
from .logs import LogReader
from .respelling import notice_names
from .rows import read_rows
from .times import time_fields

_MAX_TITLE_ROWS = 10
_BREAKS = "\t\n"
_PADDING = f" {_BREAKS}"
_XPATH = re.compile(r"//(?![\w-]+\.)|/html/(?:body|head)\b")  # Where a link stands in its page.
_KNOWN_STATUSES = frozenset(HTTPStatus)
# In a table, a column must also hold statuses, so its name may be vaguer.
_STATUS_NAME = re.compile(f"{fields.STATUS.pattern}|http|response|antwort")


@dataclass(frozen=True)
class Columns:
    delimiter: str
    url: int
    status: int | None
    referrer: int | None
    agent: int | None
    method: int | None
    time: list[int]
    keeps_last_space: bool


@dataclass(frozen=True)
class _Table:
    """The first lines of a file, as one delimiter splits them."""

    delimiter: str
    width: int
    header: list[str]
    body: list[list[str]]

    def weight(self) -> tuple[int, int]:
        return len(self.body) * (2 if self.header else 1), self.width

    def cells(self, column: int) -> list[str]:
        return [_cell(row, column) for row in self.body]

    def label(self, column: int) -> str:
        return repr(_cell(self.header, column)) if self.header else f"column {column + 1}"

    def find(self, name: str) -> int:
        """Return the column that has this heading or number."""
        for column in range(self.width):
            if name.lower() in (_cell(self.header, column).lower(), str(column + 1)):
                return column
        known = ", ".join(map(self.label, range(min(self.width, 100))))
        raise CannotRun(f"there is no column {name!r}, only {known}")


def count_urls(sample: Iterable[str]) -> int:
    """How many of a file's first lines are a URL, or have a cell that is."""
    rows = (re.split(f"[{DELIMITERS}]", line) for line in sample)
    return sum(any(is_url(cell.strip(' "')) for cell in row) for row in rows)


def has_only_headings(lines: list[str]) -> bool:
    """Tell whether a short file ends in the header of a table. A title above has fewer cells."""
    for delimiter in DELIMITERS:
        rows = [[*filter(None, row)] for row in _rows(delimiter, map(as_typed, lines))]
        if not rows or any(len(title) >= len(rows[-1]) for title in rows[:-1]):
            continue
        header = rows[-1]
        is_table = len(header) > 1 or fields.ADDRESS.match(fields.words(header[0]))
        if is_table and _is_header(header, len(header)) and _count_names(header) > len(header) / 2:
            return True
    return False


def has_named_column(file: InputFile, sample: list[str]) -> bool:
    """Tell whether ``--url-field`` names a heading, whatever the cells below it hold."""
    return any(_find_named_table(delimiter, sample, file.url_field) for delimiter in DELIMITERS)


def read_export(file: InputFile, sample: list[str], lines: Iterable[str]) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line. Titles and headers are neither."""
    typed, lines = [*map(as_typed, sample)], map(as_typed, lines)
    if "".join(typed).count('"') % 2:  # The sample may end inside a cell of several lines.
        typed.append('"')
    tables = (
        _find_table(delimiter, typed) or _find_named_table(delimiter, typed, file.url_field)
        for delimiter in DELIMITERS
    )
    table = max(filter(None, tables), key=_Table.weight, default=None)
    if table is None:
        file.note(fields.describe("a list", "each line", None))
        if file.url_field:
            file.note("warning: a list has no columns, so --url-field is not used")
        hits = _read_list(lines)
    else:
        hits = _read_table(file, _choose_columns(table, file, sample), lines)
    return _without_titles(hits)


def _without_titles(hits: Iterator[Hit | None]) -> Iterator[Hit | None]:
    """A file of which no row can be read still yields something, so it is not taken for empty."""
    return chain([next(filter(None, hits), None)], hits)


def _read_list(lines: Iterable[str]) -> Iterator[Hit | None]:
    for line in lines:
        url = line.strip(_PADDING)
        if url.startswith('"') and url.endswith('"'):  # A CSV file with one column.
            url = url[1:-1].replace('""', '"')
        if url and not url.startswith("#"):
            yield hit_of(url)


def _rows(delimiter: str, lines: Iterable[str]) -> list[list[str]]:
    """Return the rows that are neither broken nor blank."""
    rows = ([cell.strip(_PADDING) for cell in row] for row in read_rows(delimiter, lines) if row)
    return [row for row in rows if any(row)]


def _read_table(file: InputFile, columns: Columns, lines: Iterable[str]) -> Iterator[Hit | None]:
    needed = max(columns.url, columns.status or 0)
    padding = _BREAKS if columns.keeps_last_space else _PADDING
    log: LogReader | None = None
    for row in read_rows(columns.delimiter, lines):
        url = row[columns.url].strip(padding) if row and len(row) > needed else ""
        if row and url:
            status = None if columns.status is None else read_status(row[columns.status])
            referrer = "" if columns.referrer is None else _cell(row, columns.referrer)
            stamp = " ".join([_cell(row, each) for each in columns.time]) if columns.time else ""
            is_own = columns.agent is not None and _cell(row, columns.agent) in fields.OWN_AGENTS
            method = "" if columns.method is None else _cell(row, columns.method)
            if is_url(url):
                yield url, status, referrer, "", stamp, is_own, method
            elif file.url_field and fields.may_be_log_line(url):
                log = log or LogReader(file, is_in_url_field=True)
                beside = url, status, referrer, "", stamp, is_own, method
                hits = [hit for line in url.split("\n") for hit in log.read_field(line, stamp)]
                yield from (fields.merged(hit, beside) for hit in hits) if hits else [None]
            else:
                yield None
        elif row is None or "".join(row).strip(padding):  # A blank row is no loss.
            yield None


def _cell(row: list[str], column: int) -> str:
    return row[column].strip(_PADDING) if column < len(row) else ""


def _find_table(delimiter: str, sample: list[str]) -> _Table | None:
    all_rows = _rows(delimiter, sample)
    rows = [row for row in all_rows if len(row) > 1]
    body = [row for row in rows if any(map(is_url, row))]
    # Some URLs of a list hold commas too, but in a table nearly every row has the delimiter.
    if not body or len(body) < 0.8 * count_urls(map(delimiter.join, all_rows)) - 1:
        return None
    width = Counter(map(len, body)).most_common(1)[0][0]
    # A title above the header may hold a URL too, so look above the middle row, not the first.
    middle = next(number for number, row in enumerate(rows) if row is body[len(body) // 2])
    headers = [row for row in rows[:middle] if _is_header(row, width)]
    table = _Table(delimiter, width, max(reversed(headers), key=_count_names, default=[]), body)
    is_list = not table.header and delimiter != "\t" and _guess_status(table) is None
    return None if is_list and _url_columns(table)[0] == 0 else table


def _find_named_table(delimiter: str, sample: list[str], name: str | None) -> _Table | None:
    """A table of log lines has no URLs to go by, so its header has to have the name or number."""
    rows = _rows(delimiter, sample) if name else []
    for number, row in enumerate(rows[:_MAX_TITLE_ROWS], 1):
        names = [cell.lower() for cell in row] + [str(each + 1) for each in range(len(row))]
        body = [each for each in rows[number:] if any(map(fields.may_be_log_line, each))]
        is_header = _is_header(row, len(row)) and not any(map(fields.may_be_log_line, row))
        if is_header and str(name).lower() in names and body and len(body[0]) == len(row):
            return _Table(delimiter, len(row), row, body)
    return None


def _url_columns(table: _Table) -> list[int]:
    columns = map(table.cells, range(table.width))
    counts = [sum(is_url(cell) and not _XPATH.match(cell) for cell in each) for each in columns]
    enough = max(counts) / 2
    return [column for column, count in enumerate(counts) if count >= enough]


def _choose_columns(table: _Table, file: InputFile, sample: list[str]) -> Columns:
    names = [fields.words(_cell(table.header, column)) for column in range(table.width)]
    notice_names(file, table.header)
    url = table.find(file.url_field) if file.url_field else _find_url(table, names, file)
    referrers = (
        column
        for column, name in enumerate(names)
        if column != url and fields.REFERRER.search(name) and any(map(is_url, table.cells(column)))
    )
    referrer = next(referrers, None)
    if file.status_field:
        status: int | None = table.find(file.status_field)
    else:
        status = _find_status(table, names, url, referrer) if table.header else _guess_status(table)
    if _guess_status(table) is not None:
        file.notice("may have a status")
    status_label = None if status is None else table.label(status)
    file.note(fields.describe("CSV", table.label(url), status_label))
    time = time_fields(names, [_cell(table.body[0], column) for column in range(table.width)])
    agent = next((column for column, name in enumerate(names) if fields.AGENT.search(name)), None)
    method = next((column for column, name in enumerate(names) if fields.METHOD.search(name)), None)
    keeps_last_space = False
    if search_console.lists_urls(table.header):
        file.notice("shows %20 as a space")
        # There, a space at a URL's end is a %20 too, unless someone has padded all cells.
        keeps_last_space = not _is_padded(table, url, sample)
    return Columns(table.delimiter, url, status, referrer, agent, method, time, keeps_last_space)


def _is_padded(table: _Table, column: int, sample: list[str]) -> bool:
    """Tell whether a column's heading and most of its cells end in a space."""
    rows = (row for row in read_rows(table.delimiter, sample) if row and "".join(row).strip())
    cells = [row[column].strip(_BREAKS) for row in rows if column < len(row)]
    padded = [cell.strip() for cell in cells if cell.endswith(" ")]
    return _cell(table.header, column) in padded and len(padded) > len(cells) / 2


def _find_url(table: _Table, names: list[str], file: InputFile) -> int:
    def rank(column: int) -> tuple[bool, bool]:
        is_known = fields.TARGET.search(names[column]) or fields.ADDRESS.search(names[column])
        return bool(fields.ASIDE.search(names[column])), not is_known

    columns = _url_columns(table)
    best = [column for column in columns if rank(column) == min(map(rank, columns))]
    # A list of links has few sources and many targets, so take the most varied column.
    url = max(best, key=lambda column: len(set(table.cells(column))))
    if len(best) > 1:
        labels = " and ".join(map(table.label, best[:5]))
        file.note(f"warning: {labels} hold URLs; if the guess is wrong, use --url-field")
    return url


def _is_header(row: list[str], width: int) -> bool:
    return len(row) >= width - 1 and not any(is_url(cell) or read_status(cell) for cell in row)


def _count_names(row: list[str]) -> int:
    return sum(cell[:1].isalpha() for cell in row)


def _find_status(table: _Table, names: list[str], url: int, referrer: int | None) -> int | None:
    def is_referrers(column: int) -> bool:
        """In a list of links, a status that names no end belongs to the URL on its left."""
        is_near = referrer is not None and referrer < column < url
        is_unnamed = not fields.TARGET.search(names[column])
        return (is_near and is_unnamed) or fields.is_referrers_status(names[column], names)

    counts = {
        column: sum(read_status(cell) is not None for cell in table.cells(column))
        for column, name in enumerate(names)
        if _STATUS_NAME.search(name)
        and not (fields.NO_STATUS.search(name) or fields.ASIDE.search(name) or is_referrers(column))
    }
    return max(
        filter(counts.get, counts),
        key=lambda column: (bool(fields.TARGET.search(names[column])), counts[column]),
        default=None,
    )


def _guess_status(table: _Table) -> int | None:
    """With no header to go by, only a column of nothing but real statuses counts."""
    rows = [row for row in table.body if len(row) == table.width]
    for column in range(table.width):
        if all(read_status(row[column]) in _KNOWN_STATUSES for row in rows):
            return column
    return None
