"""Split lines into the rows of a CSV file. A quote that is never closed costs no other row."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from .fields import is_url

Row = list[str]


def read_rows(delimiter: str, text: Iterable[str]) -> Iterator[Row | None]:
    """Yield each row, and ``None`` for each line that cannot be split."""
    rest, width = iter(text), 0
    again: list[str] = []
    while True:
        taken: list[str] = []  # The lines of the row that is being read.
        lines = _noting(chain(again, rest), taken)
        with suppress(csv.Error):
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                if len(taken) > 1 and _are_rows(taken, delimiter, width):
                    break
                taken.clear()
                width = len(row) or width
                yield row
        if not taken:
            return
        # The last line's quote may open a cell that does span lines.
        again = [taken.pop()] if len(taken) > 1 else []
        for line in taken:
            yield _read_alone(line, delimiter, width)


def _noting(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Tell whether lines are rows of their own, which two stray quotes have joined."""
    rows = (_read_alone(line, delimiter, width) or [] for line in lines)
    return sum(len(row) == width and any(map(is_url, row)) for row in rows) > 1


def _read_alone(line: str, delimiter: str, width: int) -> Row | None:
    """Read a line as one row. ``width`` is that of the row before it, or 0."""
    line = line.rstrip("\n")
    with suppress(csv.Error):
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if len(row) == width:
            return row
    row = [cell.strip(' "') for cell in line.split(delimiter)]
    return row if width in (0, len(row)) or not any(row) else None
