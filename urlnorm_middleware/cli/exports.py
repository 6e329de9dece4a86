"""Read a list of URLs, or a CSV export whose columns have to be found first."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from itertools import dropwhile

from .logs import Hit

_DELIMITERS = ",;\t|"
_PADDING = " \t\n"
_URL = re.compile(r"/|https?://", re.IGNORECASE)
_STATUS = re.compile(r"([1-5][0-9]{2})(?:[.,]0+)?(?: [^0-9]*)?")
_KNOWN_STATUSES = frozenset(HTTPStatus)

# Column names in English and German. A column must also hold the right kind of value.
_REFERRER_NAME = re.compile(r"source|refer|\bfrom\b|found|parent|quell|verweis|\bvon\b")
_SIDE_NAME = re.compile(r"redirect|canonical|final|weiterleit|umleit|kanonisch")
_TARGET_NAME = re.compile(
    r"^(?:url|address|adresse)$|destination|target|broken|link|\bto\b|ziel|\bnach\b"
)
_STATUS_NAME = re.compile(r"^(?!.*(?:time|zeit|size))(?:.*(?:status|http|response|antwort)|code$)")


@dataclass(frozen=True)
class Columns:
    delimiter: str
    url: int
    status: int | None
    referrer: int | None


def count_urls(sample: list[str]) -> int:
    """How many of a file's first lines are a URL, or have a cell that is."""
    rows = (re.split(f"[{_DELIMITERS}]", line) for line in sample)
    return sum(any(_is_url(cell.strip(' "')) for cell in row) for row in rows)


def read_export(sample: list[str], lines: Iterable[str]) -> Iterator[Hit | None]:
    """Yield each hit, and ``None`` for each unreadable line. Titles and headers are neither."""
    layouts = [_find_columns(delimiter, sample) for delimiter in _DELIMITERS]
    _, columns = max(layouts, key=lambda layout: layout[0])
    lines = map(_as_typed, lines)
    hits = _read_table(columns, lines) if columns else _read_list(lines)
    return dropwhile(lambda hit: hit is None, hits)


def _as_typed(line: str) -> str:
    """What is not UTF-8 here was most likely saved by a Windows program."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return line.encode("utf-8", "surrogateescape").decode("cp1252", "replace")
    return line


def _is_url(cell: str) -> bool:
    return bool(_URL.match(cell))


def _read_list(lines: Iterable[str]) -> Iterator[Hit | None]:
    for line in lines:
        url = line.strip(_PADDING)
        if url.startswith('"') and url.endswith('"'):  # A CSV file with one column.
            url = url[1:-1].replace('""', '"')
        if url and not url.startswith("#"):
            yield (url, None, "") if _is_url(url) else None


def _rows(delimiter: str, lines: Iterable[str]) -> Iterator[list[str] | None]:
    """Yield the rows that are not blank, and ``None`` for each line of a broken one."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        first_line = reader.line_num
        try:
            row = [cell.strip(_PADDING) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            yield from [None] * (reader.line_num - first_line)
        else:
            if any(row):
                yield row


def _read_table(columns: Columns, lines: Iterable[str]) -> Iterator[Hit | None]:
    needed = max(columns.url, columns.status or 0)
    for row in _rows(columns.delimiter, lines):
        if row is None or len(row) <= needed or not _is_url(row[columns.url]):
            yield None
        else:
            yield (
                row[columns.url],
                _status(_cell(row, columns.status)),
                _cell(row, columns.referrer),
            )


def _cell(row: list[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _status(cell: str) -> int | None:
    match = _STATUS.fullmatch(cell)
    return int(match[1]) if match else None


def _find_columns(delimiter: str, sample: list[str]) -> tuple[int, Columns | None]:
    """Return how well the sample reads as a table with this delimiter, and its columns."""
    rows = [row for row in _rows(delimiter, sample) if row and len(row) > 1]
    body = [row for row in rows if any(map(_is_url, row))]
    # Some URLs of a list hold commas too, but in a table nearly every line has the delimiter.
    if not body or len(body) < 0.8 * count_urls(sample) - 1:
        return 0, None
    width = Counter(map(len, body)).most_common(1)[0][0]
    # A title may hold a URL as well, so the header is sought before most URLs, not the first.
    middle = next(number for number, row in enumerate(rows) if row is body[len(body) // 2])
    headers = [row for row in rows[:middle] if _is_header(row, width)]
    header = max(reversed(headers), key=_count_names, default=[])
    names = [_cell(header, column).lower() for column in range(width)]

    counts = [sum(_is_url(_cell(row, column)) for row in body) for column in range(width)]
    enough = max(counts) / 2
    urls = [column for column in range(width) if counts[column] >= enough]
    referrers = [
        column for column in range(width) if counts[column] and _REFERRER_NAME.search(names[column])
    ]
    url = min(
        urls, key=lambda column: (_is_aside(names[column]), not _TARGET_NAME.search(names[column]))
    )
    status = _find_status(names, body) if header else _guess_status(width, body)
    if not header and status is None and url == 0 and delimiter != "\t":
        return 0, None
    referrer = next((column for column in referrers if column != url), None)
    return len(body) * (2 if header else 1), Columns(delimiter, url, status, referrer)


def _is_header(row: list[str], width: int) -> bool:
    return len(row) >= width - 1 and not any(_is_url(cell) or _status(cell) for cell in row)


def _count_names(row: list[str]) -> int:
    return sum(cell[:1].isalpha() for cell in row)


def _is_aside(name: str) -> bool:
    """Tell whether a column is about another page than the one that was requested."""
    return bool(_REFERRER_NAME.search(name) or _SIDE_NAME.search(name))


def _find_status(names: list[str], body: list[list[str]]) -> int | None:
    named = [
        column
        for column, name in enumerate(names)
        if _STATUS_NAME.search(name) and not _is_aside(name)
    ]
    return max(
        named,
        key=lambda column: sum(_status(_cell(row, column)) is not None for row in body),
        default=None,
    )


def _guess_status(width: int, body: list[list[str]]) -> int | None:
    """With no header to go by, only a column of nothing but real statuses counts."""
    for column in range(width):
        if all(_status(row[column]) in _KNOWN_STATUSES for row in body if len(row) == width):
            return column
    return None
