"""Find what looks like a mangled URL in the text of a table or of JSON, for the second look.

It splits the text by itself, so that no reader's fault can hide a URL. A pattern passes over the
text on its way to the readers, and only the few places at which it stops are looked at closely.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from http import HTTPMethod
from itertools import chain
from urllib.parse import unquote

from .fields import DELIMITERS, is_url, may_be_log_line
from .lines import MAX_LINE, as_typed
from .second_look import Field, SecondLook

_BATCH_SIZE = 32 * 1024
_NEARBY = 2000
_LONGEST_ROW = 20_000

# Visible ASCII, less "/", what may start a mangled space (+ % \) and what ends a path (? # ").
_PLAIN = r"!$&-*,-.0-9:->@-\[\]-~"
_MARK = r'[^?#"/\n\t]'
_VERSION_IN_AN_AGENT = r"[0-9]++\.[0-9.]++ (?:\(|[A-Z][a-z]++/)"  # As in "Mozilla/5.0 (".
# Any mangled URL has this, and so has a date. Looking for a slash is fast.
_MARKED_SEGMENT = re.compile(rf'/(?!{_VERSION_IN_AN_AGENT})[{_PLAIN}]*+{_MARK}[^"\n]*+')
_URL_START = r"(?:/|[\w-]++[.:][\w.:-]*+/)"
_MARKED_URL = re.compile(rf'{_URL_START}[/{_PLAIN}]*+(?!\\"){_MARK}')
_METHOD = re.compile(rf"(?:{'|'.join(HTTPMethod)})\Z")
_TARGET = re.compile(rf' (?=/|https?:)(?=[/{_PLAIN}]*+[^?#"\s])((?:[^\s"\\]|\\[^"])++)', re.ASCII)
_ESCAPED_SLASH = re.compile(r"\\(?:/|u002[Ff])")
# A string in a string ends in an escaped quote.
_JSON_STRING = re.compile(r'((?:[^"\\\n]++|\\[^"\n])*+)(\\?"\s*+:)?')
_END_OF_VALUE = re.compile(r"[]}]\s*+(?:[],}]|\Z)")
_QUOTED = re.compile(r'"([^"]++)')
_Pieces = Iterable[str]


def skim_json(pieces: _Pieces, look: SecondLook, *, has_lines_of_text: bool) -> Iterator[str]:
    """In a log, plain text may stand between the lines of JSON. It is left to its reader."""
    return _skimmed(pieces, _JsonSkimmer(look, has_lines_of_text=has_lines_of_text).skim)


def skim_table(pieces: _Pieces, sample: list[str], look: SecondLook) -> Iterator[str]:
    return _skimmed(pieces, _TableSkimmer(sample, look).skim)


def is_table(sample: list[str]) -> bool:
    """Tell whether a file starts with headings, and most of its rows have as many cells."""
    _, rows = _split(sample)
    if 2 * len(rows) <= len(sample) or not _are_headings(rows[0]):
        return False
    # A log may seem to have cells. Its lines start with a time, or with the name of a service.
    first, *others = (row[0] for row in rows)
    return not first[:1].isdigit() and first not in others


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
        self._key = Field()  # Of the last string that was looked at, or of the list that holds it.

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
        for found in _request_lines(raw):
            self._look.see(_unescaped(found[1]), self._key)
        value = _unescaped(raw)
        if not (" " in value and _is_decoded_copy(value, _object_around(text, start))):
            self._look.see(value, Field() if colon else self._key)

    def _pass_over(self, text: str) -> None:
        before, colon, after = text.rpartition('":')
        if colon:
            self._key = Field(before.rpartition('"')[2].removesuffix("\\"))
        if _END_OF_VALUE.search(after):
            self._key = Field()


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


def _request_lines(text: str) -> Iterator[re.Match[str]]:
    for found in _TARGET.finditer(text):
        if _METHOD.search(text, max(found.start() - 10, 0), found.start()):
            yield found


def _is_decoded_copy(url: str, record: str) -> bool:
    """Many formats have a path twice. A raw space is no fault if ``%20`` stands beside it."""
    path = url.partition("?")[0]
    return "%20" in record and unquote(record).count(path) > record.count(path)


class _TableSkimmer:
    def __init__(self, sample: list[str], look: SecondLook) -> None:
        self._look = look
        self._delimiter, rows = _split([*map(as_typed, sample)])
        headings = rows.pop(0) if rows and _are_headings(rows[0]) else []
        columns = list(zip(*rows, strict=True))
        names = headings or [""] * len(columns)
        self._fields = [Field(name.strip(), number) for number, name in enumerate(names, 1)]
        self._has_no_urls = {
            field for field, cells in zip(self._fields, columns, strict=False) if _is_text(cells)
        }
        end = re.escape(self._delimiter)
        # A URL, or what starts like one, in a cell with quotes or in one without.
        self._url = re.compile(
            rf'" *+({_URL_START}[^?#"]*+)|(?:\A|(?<=[ {end}]))({_URL_START}[^?#"{end}]*+)'
        )

    def skim(self, text: str) -> None:
        position = 0
        while stop := _MARKED_SEGMENT.search(text, position):
            start = text.rfind("\n", 0, stop.start()) + 1
            position = text.find("\n", stop.start()) + 1 or len(text)
            line = as_typed(text[start:position].rstrip("\n"))
            is_comment = line.startswith("#") and not self._fields  # Only a list has comments.
            urls = (quoted or bare for quoted, bare in self._url.findall(line))
            if not is_comment and any(map(self._look.has_news, urls)):
                self._skim_line(line)

    def _skim_line(self, line: str) -> None:
        try:
            cells = next(_reader([line], self._delimiter, strict=True))
        except csv.Error:  # It has a stray quote, or is a part of a row.
            cells = line.split(self._delimiter)
        fields = self._fields if len(cells) == len(self._fields) else [Field()] * len(cells)
        for cell, field in zip(cells, fields, strict=True):
            if "/" in cell:
                self._skim_cell(cell.strip(' \t"'), field, line)

    def _skim_cell(self, cell: str, field: Field, line: str) -> None:
        for found in _request_lines(cell):
            self._look.see(found[1], field)
        # In a column of IDs or of prose, only a whole URL is sure to be one.
        if field in self._has_no_urls and not cell.startswith(("http://", "https://")):
            return
        if may_be_log_line(cell):
            for quoted in _QUOTED.findall(cell):
                self._look.see(quoted, field)
        if not (" " in cell and _is_decoded_copy(cell, line[:_LONGEST_ROW])):
            self._look.see(cell, field)


def _reader(lines: list[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(sample: list[str]) -> tuple[str, list[list[str]]]:
    """Return the delimiter that gives the most rows of one width, and those rows."""
    tables: dict[str, list[list[str]]] = {}
    for delimiter in DELIMITERS:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(_reader(sample, delimiter))
        for width, _ in Counter(map(len, rows)).most_common(1):
            if width > 1:
                tables[delimiter] = [row for row in rows if len(row) == width]
    return max(tables.items(), key=lambda each: _size_of(each[1]), default=("\t", []))


def _size_of(rows: list[list[str]]) -> tuple[int, int]:
    return len(rows), len(rows[0])


def _are_headings(row: list[str]) -> bool:
    return not any(is_url(cell.strip()) or may_be_log_line(cell) for cell in row)


def _is_text(cells: Iterable[str]) -> bool:
    """Tell whether most cells that are not empty hold neither a URL nor a line of a log."""
    filled = [cell.strip() for cell in cells if cell.strip(" -")]
    return 2 * sum(is_url(cell) or may_be_log_line(cell) for cell in filled) < len(filled)
