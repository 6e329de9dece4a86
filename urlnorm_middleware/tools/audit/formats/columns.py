"""Find a table's delimiter, its header, and what each of its columns holds."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus

from ...errors import CannotRun
from . import fields
from .fields import DELIMITER, DELIMITERS, is_url, may_be_log_line, read_status
from .input_file import InputFile
from .logs import request_finder

PADDING = " \t\n"

# The XPath of a link in its page, a price per "/ month", or a route such as "/{proxy+}".
_NOT_A_URL = re.compile(r"//(?![\w-]+\.)|/html/(?:body|head)\b|/[ {]")
_KNOWN_STATUSES = frozenset(HTTPStatus)
# Looser than the pattern for JSON keys, since a column's values are checked too.
_STATUS_NAME = re.compile(f"{fields.STATUS.pattern}|http|response|antwort")


@dataclass
class Table:
    """A sample from the start of a file, split by one delimiter."""

    file: InputFile
    delimiter: str
    width: int
    header: list[str]
    body: list[list[str]]  # The rows that have a URL or a log line.
    is_padded: bool  # True if cells are aligned with trailing spaces.

    @cached_property
    def names(self) -> list[str]:
        return [fields.as_words(cell_of(self.header, column)) for column in range(self.width)]

    @cached_property
    def log_line_counts(self) -> list[int]:
        """For each column, how many of its cells hold a log line."""
        has_request = request_finder(self.file)
        return [sum(map(has_request, self.cells(column))) for column in range(self.width)]

    def cells(self, column: int) -> list[str]:
        return [cell_of(row, column) for row in self.body]

    def label(self, column: int) -> str:
        heading = cell_of(self.header, column)
        return repr(heading[:100]) if heading else f"column {column + 1}"

    def has_column(self, name: str | None) -> bool:
        return bool(name and self.header and self._columns_called(name))

    def has_logs(self, log_lines: int) -> bool:
        """Tell a table with a column of log lines from a plain log that has delimiters in it.

        ``log_lines`` is how many of the sample's lines can be read as a log line without splitting
        them into cells. A plain log has no header: its first line starts with a time, or with a
        service name that later lines repeat.
        """
        first = cell_of(self.header, 0)
        has_headings = first[:1].isalpha() or first[:1] == "@"
        is_table = has_headings and first not in self.cells(0) and len(self.body[0]) == self.width
        return (is_table or not log_lines) and max(self.log_line_counts) >= max(log_lines, 1)

    def find(self, name: str) -> int:
        """Return the column that has this heading or number."""
        if columns := self._columns_called(name):
            return columns[0]
        known = ", ".join(map(self.label, range(min(self.width, 100))))
        raise CannotRun(f"there is no column {name!r}, only {known}")

    def named_like(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(self.names) if pattern.search(name)]

    def _columns_called(self, name: str) -> list[int]:
        names = ((cell_of(self.header, at).lower(), str(at + 1)) for at in range(self.width))
        return [column for column, both in enumerate(names) if name.lower() in both]


def cell_of(row: list[str], column: int | None) -> str:
    return row[column].strip(PADDING) if column is not None and column < len(row) else ""


def count_urls(sample: Iterable[str]) -> int:
    """How many of a file's first lines are a URL, or have a cell that is."""
    return sum(any(is_url(cell.strip(' "')) for cell in DELIMITER.split(line)) for line in sample)


def has_only_headings(lines: list[str]) -> bool:
    """True for a table with no rows: a header, perhaps below titles that have fewer cells."""
    split = ([cell.strip(f'"{PADDING}') for cell in DELIMITER.split(line)] for line in lines)
    *titles, header = [[*filter(None, row)] for row in split if any(row)] or [[""]]
    if any(len(title) >= len(header) for title in titles):
        return False
    is_table = len(header) > 1 or fields.ADDRESS.match(fields.as_words(header[0]))
    return bool(is_table) and _is_header(header) and _count_names(header) > len(header) / 2


def find_table(file: InputFile, sample: list[str]) -> Table | None:
    def score(table: Table) -> tuple[int, int]:
        return len(table.body) * (2 if table.header else 1), table.width

    # A stray quote can join the whole sample into one cell. Then retry without such lines.
    for lines in (sample, [line for line in sample if line.count('"') % 2 == 0]):
        if tables := [*filter(None, (_split_by(each, file, lines) for each in DELIMITERS))]:
            return max(tables, key=score)
    return None


def _split_by(delimiter: str, file: InputFile, sample: list[str]) -> Table | None:
    written: list[list[str]] = []
    with suppress(csv.Error):  # A cell is too long.
        written.extend(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
    all_rows = [[cell.strip(PADDING) for cell in row] for row in written]
    rows = [row for row in all_rows if any(row) and (len(row) > 1 or may_be_log_line(row[0]))]
    body = [row for row in rows if any(is_url(cell) or may_be_log_line(cell) for cell in row)]
    # A plain list may have commas in some URLs. In a table, nearly every row has the delimiter.
    if not body or len(body) < 0.8 * count_urls(map(delimiter.join, all_rows)) - 1:
        return None
    width = Counter(map(len, body)).most_common(1)[0][0]
    # A title above the header may hold a URL too, so look above the middle row, not the first.
    middle = next(number for number, row in enumerate(rows) if row is body[len(body) // 2])
    headers = [row for row in rows[:middle] if len(row) >= width - 1 and _is_header(row)]
    if any(may_be_log_line(cell) for row in body for cell in row):
        # Take the first candidate. In a table of log lines, the later ones are other log messages.
        headers = [row for row in headers if len(row) >= width][:1]
    header = max(reversed(headers), key=_count_names, default=[])
    is_padded = 2 * sum(row[0].endswith(" ") for row in written if row) > len(rows) + 1
    table = Table(file, delimiter, max(width, len(header)), header, body, is_padded)
    # With no header, status or second URL, it is a plain list whose URLs have commas in them.
    is_bare = not header and delimiter != "\t" and guess_status(table) is None
    is_list = is_bare and _url_columns(table) == [0] and not any(table.log_line_counts)
    return None if is_list else table


def _url_columns(table: Table) -> list[int]:
    columns = map(table.cells, range(table.width))
    counts = [sum(is_url(cell) and not _NOT_A_URL.match(cell) for cell in each) for each in columns]
    enough = max(counts) / 2
    return [column for column, count in enumerate(counts) if count >= enough]


def find_url_column(table: Table) -> int:
    def rank(column: int) -> tuple[bool, bool]:
        name = table.names[column]
        is_named_as_url = fields.TARGET.search(name) or fields.ADDRESS.search(name)
        return bool(fields.SECONDARY.search(name)), not is_named_as_url

    if max(table.log_line_counts) and not table.named_like(_STATUS_NAME):
        return table.log_line_counts.index(max(table.log_line_counts))
    columns = _url_columns(table)
    best = [column for column in columns if rank(column) == min(map(rank, columns))]
    # A list of links has few sources and many targets, so take the most varied column.
    url = max(best, key=lambda column: len(set(table.cells(column))))
    if len(best) > 1:
        labels = " and ".join(map(table.label, best[:5]))
        table.file.add_note(f"warning: {labels} hold URLs; if the guess is wrong, use --url-field")
    return url


def _is_header(row: list[str]) -> bool:
    return not any(is_url(cell) or read_status(cell) or may_be_log_line(cell) for cell in row)


def _count_names(row: list[str]) -> int:
    return sum(cell[:1].isalpha() for cell in row)


def find_status_column(table: Table, url: int, referrer: int | None) -> int | None:
    names = table.names

    def is_of_referrer(column: int) -> bool:
        """Tell whether a column holds the status of the linking page, not of the linked URL.

        A column between the referrer's and the URL's does, unless its heading names the target.
        """
        is_between = referrer is not None and referrer < column < url
        is_unnamed = not fields.TARGET.search(names[column])
        return (is_between and is_unnamed) or fields.is_referrers_status(names[column], names)

    counts = {
        column: sum(read_status(cell) is not None for cell in table.cells(column))
        for column, name in enumerate(names)
        if _STATUS_NAME.search(name)
        and not (
            fields.NOT_A_STATUS.search(name)
            or fields.SECONDARY.search(name)
            or is_of_referrer(column)
        )
    }
    return max(
        filter(counts.get, counts),
        key=lambda column: (bool(fields.TARGET.search(names[column])), counts[column]),
        default=None,
    )


def guess_status(table: Table) -> int | None:
    """Return the first column whose values are all known status codes, whatever its heading."""
    rows = [row for row in table.body if len(row) == table.width]
    for column in range(table.width):
        if rows and all(read_status(row[column]) in _KNOWN_STATUSES for row in rows):
            return column
    return None
