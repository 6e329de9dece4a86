"""Split lines into the rows of a CSV file. A stray quote costs no other row."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from .fields import is_url

Row = list[str]

_ROWS_THAT_TELL_THE_WIDTH = 200
_MAX_LINES_TO_JOIN = 100


def read_rows(delimiter: str, text: Iterable[str]) -> Iterator[Row | None]:
    """Yield each row, and ``None`` for each line that cannot be split."""
    lines, widths = _Lines(text), Counter[int]()
    taken, width, rows_left = lines.taken, 0, _ROWS_THAT_TELL_THE_WIDTH
    while True:
        with suppress(csv.Error):
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                # A stray quote may have ended a quoted cell, and so the row, too early.
                if len(row) < width and f'{delimiter}"' in delimiter + taken[0]:
                    break
                if len(taken) > 1 and _are_rows(taken, delimiter, width):
                    break
                taken.clear()
                if rows_left and len(row) > 1:
                    rows_left -= 1
                    widths[len(row)] += 1
                    width = max(widths, key=lambda each: (widths[each], each))
                yield row
        if not taken:
            return
        yield _read_leniently(lines, delimiter, width)


class _Lines:
    """Remembers the lines of the row that is being read, so that some can be read again."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.taken: list[str] = []
        self._again: deque[str] = deque()
        self._rest = iter(lines)

    def __iter__(self) -> Iterator[str]:
        taken, again = self.taken, self._again
        while again:
            taken.append(again.popleft())
            yield taken[-1]
        for line in self._rest:
            taken.append(line)
            yield line

    def put_back_all_but(self, count: int) -> None:
        self._again.extendleft(reversed(self.taken[count:]))
        self.taken.clear()


def _read_leniently(lines: _Lines, delimiter: str, width: int) -> Row | None:
    """Read a row that has a stray quote: with the lines that make it whole, or else alone."""
    first, text = lines.taken[0], ""
    alone = _read_alone(first, delimiter, width)
    lines.put_back_all_but(0)
    for count, line in enumerate(islice(lines, _MAX_LINES_TO_JOIN), 1):
        cells = line.split(delimiter)
        starts_a_row = _is_whole(alone, width) and len(cells) > 1 and _has_url(cells)
        if count > 1 and (starts_a_row or _is_sound_row(line, delimiter, width)):
            break
        text += line
        row = _split_leniently(text.rstrip("\n"), delimiter)
        if row is not None and len(row) == width:
            lines.put_back_all_but(count)
            return row
        if row is not None and len(row) > width:
            break
    lines.put_back_all_but(1)
    return alone


def _split_leniently(text: str, delimiter: str) -> Row | None:
    """A quote ends a cell only before a delimiter or at the end. ``None`` if one is left open."""
    row = []
    while True:
        if text.lstrip(" ").startswith('"'):
            cell, end, text = text.lstrip(" ")[1:].partition(f'"{delimiter}')
            if not (end or cell.endswith('"')):
                return None
            row.append((cell if end else cell[:-1]).replace('""', '"'))
        else:
            cell, end, text = text.partition(delimiter)
            row.append(cell)
        if not end:
            return row


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Tell whether lines are rows of their own, which two stray quotes have joined."""
    return sum(_is_whole(_read_alone(line, delimiter, width), width) for line in lines) > 1


def _is_sound_row(line: str, delimiter: str, width: int) -> bool:
    row = _split_leniently(line.rstrip("\n"), delimiter) or []
    return _is_whole(row, width) and not any(cell.endswith('"') for cell in row)


def _is_whole(row: Row | None, width: int) -> bool:
    return row is not None and len(row) == width and _has_url(row)


def _has_url(cells: Row) -> bool:
    return any(is_url(cell.lstrip('"')) for cell in cells)


def _read_alone(line: str, delimiter: str, width: int) -> Row | None:
    """Read a line as one row. ``width`` is that of most rows so far, or 0."""
    line = line.rstrip("\n")
    with suppress(csv.Error):
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if len(row) == width:
            return row
    row = [cell.strip(' "') for cell in line.split(delimiter)]
    return row if width in (0, len(row)) or not any(row) else None
