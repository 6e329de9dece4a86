"""Find what looks like a mangled URL in the text of a table or of JSON, for the second look.

It must use no reader, so that no reader's fault can hide a URL. A pattern passes over the text on
its way to the readers, and only the few places at which it stops are looked at closely.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, repeat
from urllib.parse import unquote

from .columns import Table, cell_of
from .fields import DELIMITER, DELIMITERS, is_url, may_be_log_line
from .input_file import MAX_LINE
from .second_look import NO_FIELD, PLAIN_NAME, Field, SecondLook

_BATCH_SIZE = 32 * 1024
_NEARBY = 2000
_LONGEST_ROW = 20_000

_MARK = r'[^?#"/\n\t]'
_VERSION_IN_AN_AGENT = r"[0-9]++\.[0-9.]++ (?:\(|[A-Z][a-z]++/)"  # As in "Mozilla/5.0 (".
# Any mangled URL has this, and so has a date. Looking for a slash is fast.
_MARKED_SEGMENT = re.compile(rf'/(?!{_VERSION_IN_AN_AGENT}){PLAIN_NAME}{_MARK}[^"\n]*+')
_URL_START = r"(?:/|[\w-]++[.:][\w.:-]*+/)"
_MARKED_URL = re.compile(rf'{_URL_START}(?:{PLAIN_NAME}/)*+{PLAIN_NAME}(?!\\"){_MARK}')
_ESCAPED_SLASH = re.compile(r"\\(?:/|u002[Ff])")
# A string in a string ends in an escaped quote.
_JSON_STRING = re.compile(r'((?:[^"\\\n]++|\\[^"\n])*+)(\\?"\s*+:)?')
_END_OF_VALUE = re.compile(r"[]}]\s*+(?:[],}]|\Z)")
_QUOTED = re.compile(r'"([^"]++)')
_Pieces = Iterable[str]


def skim_json(pieces: _Pieces, look: SecondLook, *, has_lines_of_text: bool) -> Iterator[str]:
    """In a log, plain text may stand between the lines of JSON. It is left to its reader."""
    return _skimmed(pieces, _JsonSkimmer(look, has_lines_of_text=has_lines_of_text).skim)


def skim_table(pieces: _Pieces, table: Table | None, look: SecondLook) -> Iterator[str]:
    """With no table, it is a list."""
    return _skimmed(pieces, _TableSkimmer(table, look).skim)


def fields_of(table: Table) -> list[Field]:
    fields = []
    for at in range(table.width):
        name = cell_of(table.header, at)
        name_to_pass = name if name and table.find(name) == at else str(at + 1)
        fields.append(Field(name, at + 1, name_to_pass, _is_text(table.cells(at))))
    return fields


def _skimmed(pieces: _Pieces, skim: Callable[[str], None]) -> Iterator[str]:
    """Yield the pieces, each only after it has been skimmed."""
    return chain.from_iterable(_batches(pieces, skim))


def _batches(pieces: _Pieces, skim: Callable[[str], None]) -> Iterator[list[str]]:
    batch: list[str] = []
    size, rest = 0, ""
    for piece in pieces:
        batch.append(piece)
        size += len(piece)
        if size > _BATCH_SIZE:
            text = rest + "".join(batch)
            # A line that is too long comes in pieces, which may cut a string in two.
            end = len(text) if text.endswith("\n") else text.rfind('",') + 1
            skim(text[:end])
            rest = text[end:][-MAX_LINE:]
            yield batch
            batch, size = [], 0
    skim(rest + "".join(batch))
    yield batch


class _JsonSkimmer:
    def __init__(self, look: SecondLook, *, has_lines_of_text: bool) -> None:
        self._look = look
        self._has_lines_of_text = has_lines_of_text
        self._key = NO_FIELD  # Of the last string that was looked at, or of the list that holds it.

    def skim(self, text: str) -> None:
        if "\\" in text:
            text = _ESCAPED_SLASH.sub("/", text)
        position = 0
        for stop in _MARKED_SEGMENT.finditer(text):
            slash, end = stop.span()
            start = text.rfind('"', 0, slash) + 1
            string = text[start:end]
            if " /" in string or " http" in string or _MARKED_URL.match(string):
                self._pass_over(text[position:start])
                position = start
                if not (self._has_lines_of_text and _is_in_plain_line(text, slash)):
                    self._skim_string(text, start)
        self._pass_over(text[position:])

    def _skim_string(self, text: str, start: int) -> None:
        raw, colon = _JSON_STRING.match(text, start).groups()  # type: ignore[union-attr]
        value = _unescaped(raw)
        if not (" " in value and _is_decoded_copy(value, _object_around(text, start))):
            self._look.see(value, NO_FIELD if colon else self._key)

    def _pass_over(self, text: str) -> None:
        before, colon, after = text.rpartition('":')
        if colon:
            self._key = Field(before.rpartition('"')[2].removesuffix("\\"))
        if _END_OF_VALUE.search(after):
            self._key = NO_FIELD


def _is_in_plain_line(text: str, position: int) -> bool:
    before, after = _around(text, position)
    line = before.rpartition("\n")[2] + after.partition("\n")[0]
    return '":' not in line and len(line) < _NEARBY


def _around(text: str, position: int) -> tuple[str, str]:
    return text[max(position - _NEARBY, 0) : position], text[position : position + _NEARBY]


def _unescaped(string: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{string}"', strict=False)) if "\\" in string else string
    return string


def _object_around(text: str, position: int) -> str:
    before, after = _around(text, position)
    return before.rpartition("{")[2] + after.partition("}")[0]


def _is_decoded_copy(url: str, record: str) -> bool:
    """Many formats have a path twice. A raw space is no fault if ``%20`` stands beside it."""
    path = url.partition("?")[0]
    return "%20" in record and unquote(record).count(path) > record.count(path)


class _TableSkimmer:
    def __init__(self, table: Table | None, look: SecondLook) -> None:
        self._look = look
        self._delimiter = table.delimiter if table else "\t"
        self._fields = fields_of(table) if table else []
        end = re.escape(self._delimiter if table else DELIMITERS)
        # A URL, or what starts like one, in a cell with quotes or in one without.
        self._url = re.compile(
            rf'" *+({_URL_START}[^?#"]*+)|(?:\A|(?<=[ {end}]))({_URL_START}[^?#"{end}]*+)'
        )

    def skim(self, text: str) -> None:
        position = 0
        while stop := _MARKED_SEGMENT.search(text, position):
            start = text.rfind("\n", 0, stop.start()) + 1
            position = text.find("\n", stop.start()) + 1 or len(text)
            line = text[start:position].rstrip("\n")
            is_comment = line.startswith("#") and not self._fields  # Only a list has comments.
            urls = (quoted or bare for quoted, bare in self._url.findall(line))
            if not is_comment and any(map(self._look.has_news, urls)):
                self._skim_line(line)

    def _skim_line(self, line: str) -> None:
        # It may be only a part of a row. In a list, any delimiter may hide another URL.
        cells = line.split(self._delimiter) if self._fields else DELIMITER.split(line)
        fields: list[Field] = []
        with suppress(csv.Error):
            [row] = csv.reader([f"{line}\n"], delimiter=self._delimiter, skipinitialspace=True)
            if row[-1].endswith("\n"):  # A cell goes on in the next line, or a quote is stray.
                cells, fields = (
                    [*row[:-1], *row[-1].split(self._delimiter)],
                    self._fields[: len(row)],
                )
            elif len(row) == len(self._fields):
                cells, fields = row, self._fields
        for cell, field in zip(cells, chain(fields, repeat(NO_FIELD)), strict=False):
            if "/" in cell:
                self._skim_cell(cell.strip(' \t\n"'), field, line)

    def _skim_cell(self, cell: str, field: Field, line: str) -> None:
        if may_be_log_line(cell):
            for quoted in _QUOTED.findall(cell):
                self._look.see(quoted, field)
        if not (" " in cell and _is_decoded_copy(cell, line[:_LONGEST_ROW])):
            self._look.see(cell, field)


def _is_text(cells: Iterable[str]) -> bool:
    """Tell whether most cells that are not empty hold neither a URL nor a line of a log."""
    filled = [cell.strip() for cell in cells if cell.strip(" -")]
    return 2 * sum(is_url(cell) or may_be_log_line(cell) for cell in filled) < len(filled)
