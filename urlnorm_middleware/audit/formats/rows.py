"""Split lines into the rows of a CSV file. A quote that is never closed costs no other row."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .fields import is_url

Row = list[str]


class _Lines(Iterator[str]):
    """It remembers the lines that it has given, and can give one again."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rest = iter(lines)
        self.given: list[str] = []
        self.again: list[str] = []

    def __next__(self) -> str:
        self.given.append(self.again.pop() if self.again else next(self._rest))
        return self.given[-1]


def read_rows(delimiter: str, text: Iterable[str]) -> Iterator[Row | None]:
    """Yield each row, and ``None`` for each line that cannot be split."""
    lines, width = _Lines(text), 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        taken = lines.given = []
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = None
        if row is not None and (len(taken) == 1 or not _are_rows(taken, delimiter, width)):
            width = len(row) or width
            yield row
            continue
        if len(taken) > 1:  # The last line's quote may open a cell that does span lines.
            lines.again.append(taken.pop())
        for line in taken:
            yield _read_alone(line, delimiter, width)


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
