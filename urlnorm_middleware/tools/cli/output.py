"""Print text, tables, JSON and CSV, escaping what a terminal or a spreadsheet would interpret."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Sequence
from time import monotonic
from typing import TextIO
from urllib.parse import quote

from ...core.target import MAX_LENGTH
from ...spelling.legal import utf8_bytes

_FIRST_PROGRESS_SECONDS = 1.0
# Also matches after a semicolon, where spreadsheets in many locales start a new cell.
_START_OF_A_FORMULA = re.compile(r'(?<![^;])(?=[ "]*+[=+@-])')


def printable(text: str, stream: TextIO | None = None) -> str:
    """Percent-encode control characters, invisible ones, and those the stream cannot encode."""
    if text.isascii() and text.isprintable():
        return text
    encoding = (stream or sys.stdout).encoding or "utf-8"
    return "".join(c if _can_show(c, encoding) else quote(utf8_bytes(c)) for c in text)


def _can_show(character: str, encoding: str) -> bool:
    return character.isprintable() and bool(character.encode(encoding, "ignore"))


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(f"urlnorm: {printable(text, sys.stderr)}", file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print aligned columns. The last is not padded, so put long values there.

    A cell is truncated only if it is longer than any path that the middleware repairs.
    """
    table = [[printable(shortened(cell, MAX_LENGTH)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


def print_json(document: object) -> None:
    # Indenting is five times slower, and of use only to people.
    print(json.dumps(document, indent=2 if sys.stdout.isatty() else None))


def print_csv(rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([_escape_formula(printable(str(cell))) for cell in row] for row in rows)


def _escape_formula(cell: str) -> str:
    return _START_OF_A_FORMULA.sub("'", cell)


class Progress:
    """A progress line on standard error that appears only if the work takes over a second."""

    def __init__(self) -> None:
        self._due = monotonic() + _FIRST_PROGRESS_SECONDS
        self._is_terminal = sys.stderr.isatty()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._is_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        self.clear()
        warn(text)

    def show(self, text: str) -> None:
        if monotonic() < self._due:
            return
        if self._is_terminal:
            print(f"\r\x1b[K{printable(text, sys.stderr)}", end="", file=sys.stderr, flush=True)
        else:
            warn(text)
        self._due = monotonic() + (0.1 if self._is_terminal else 5)
