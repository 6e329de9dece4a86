"""Read JSON in which line breaks mean nothing. Only a small part of it is in memory at a time.

ijson is no help here. It refuses the NaN that Python and pandas write, and its events are slower
than decoding each record in one call.
"""

import re
from collections.abc import Generator, Iterator
from json import JSONDecodeError, JSONDecoder
from typing import Any

from .fields import Hit
from .input_file import MAX_LINE, InputFile
from .logs import JSON, OBJECT_START, LogReader
from .unread import may_be_mangled

_MAX_DECODED_AT_ONCE = 16 * 1024
_MAX_DEPTH = 20
_MAX_MEMBERS = 1000
_PLAIN_START = re.compile(r"\[\s*+(?:\{|\]\s*+\Z)|\{(?: *+\n|.*\[ *+\n)")
_OTHER_TEXT = re.compile(r"[^{\[\n]*+")
_OPEN_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+\\?\Z', re.DOTALL)
_NO_SEPARATOR = re.compile(r"[^\s,:]")

_Reading = Generator[Hit | None, None, Any]
"""It yields the hits in the long lists that it meets, and returns the rest of the value."""


def is_json_document(start: str) -> bool:
    """Tell it from a log, whose first line holds one object, or one that was cut short."""
    start = start.lstrip()[:MAX_LINE]
    if _PLAIN_START.match(start):
        return True
    if not OBJECT_START.match(start):
        return False
    if "\n" not in start.rstrip():
        return True
    try:
        _, end = JSON.raw_decode(start[:_MAX_DECODED_AT_ONCE])
    except JSONDecodeError as error:
        return error.lineno > 2
    except (ValueError, RecursionError):
        return False
    return "\n" in start[:end]


def read_json_document(file: InputFile, pieces: Iterator[str]) -> Iterator[Hit | None]:
    file.notice("is a log")
    try:
        yield from _Document(file, pieces).read()
    except (ValueError, RecursionError):
        file.notice_loss("the JSON is broken or cut off, and the rest was not read")
        yield None


def _records_in_a_list(members: dict[str, Any]) -> dict[str, Any]:
    """An object may map IDs to records. Two prove nothing: they may be the ends of one link."""
    for each in members.values():
        if type(each) is not dict:
            return members
    are_alike = len(members) > 2 and set.intersection(*map(set, members.values()))
    return _objects_in_a_list(members) if are_alike else members


def _objects_in_a_list(members: dict[str, Any]) -> dict[str, Any]:
    others = {key: each for key, each in members.items() if type(each) is not dict}
    objects = [each for each in members.values() if type(each) is dict]
    return others | {"": [*objects, *filter(may_be_mangled, members)]}


_DECODER = JSONDecoder(strict=False, object_hook=_records_in_a_list)


class _Window:
    """A stretch of the file that reaches a line's length past the position, or to the end."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._is_last = False
        self._text, self._position = "", 0

    def peek(self) -> str:
        """Move past separators, and return the next character. At the end, return ``""``."""
        while True:
            match = _NO_SEPARATOR.search(self._text, self._position)
            safe = len(self._text) - MAX_LINE
            if self._is_last or (match and match.start() < safe):
                self._position = match.start() if match else len(self._text)
                return match[0] if match else ""
            self._slide(max(self._position, safe))

    def skip(self, character: str) -> bool:
        """Move past this character, if it comes next."""
        is_next = self.peek() == character
        if is_next:
            self._position += 1
        return is_next

    def read_other_text(self) -> str:
        """Return the text from here to the next object, list or line break."""
        text = _OTHER_TEXT.match(self._text, self._position)[0]  # type: ignore[index]
        self._position += len(text)
        return text

    def decode_if_short(self) -> Any:
        """Return the object or list that starts here, or ``None`` if it is long or broken."""
        text = self._text[self._position : self._position + _MAX_DECODED_AT_ONCE]
        try:
            value, length = _DECODER.raw_decode(text)
        except ValueError:
            return None
        self._position += length
        return value

    def decode_scalar(self) -> Any:
        while not self._is_last and _OPEN_STRING.match(self._text, self._position):
            self._slide(self._position, len(self._text))  # The string is longer than the window.
        value, self._position = JSON.raw_decode(self._text, self._position)
        return value

    def _slide(self, start: int, more: int = MAX_LINE) -> None:
        pieces, size = [self._text[start:]], 0
        while size < more and not self._is_last:
            pieces.append(next(self._pieces, ""))
            size += len(pieces[-1])
            self._is_last = not pieces[-1]
        self._text, self._position = "".join(pieces), 0


class _Document:
    def __init__(self, file: InputFile, pieces: Iterator[str]) -> None:
        self._window = _Window(pieces)
        self._log = LogReader(file)
        self._entries = 0

    def read(self) -> Iterator[Hit | None]:
        while start := self._window.peek():
            if start in "{[":
                yield from self._read_entry(depth=0, key="")
            else:
                self._log.file.unread.check_skipped(self._window.read_other_text())

    def _read_entry(self, depth: int, key: str) -> Iterator[Hit | None]:
        """Read one of the file's top-level values, or one item of the long list at ``key``."""
        self._entries += 1
        number = self._entries
        value = yield from self._read_value(depth, key)
        if self._entries > number or self._is_empty_wrapper(value, number):
            # This is what stood around a list of records. It does not count as a skipped record.
            yield from filter(None, self._log.read_json(value or {}))
            return
        for item in value if type(value) is list else [value]:
            if type(item) is dict:
                yield from self._read_record(item)
            else:
                yield from filter(None, self._log.read_json({key: [item]}))

    def _read_record(self, record: dict[str, Any]) -> list[Hit | None]:
        hits = self._log.read_json(record)
        if not any(hits):
            self._log.file.unread.check_json(record, "", is_skipped=True)
        return hits

    def _is_empty_wrapper(self, value: Any, number: int) -> bool:
        is_only_value = number == 1 and not self._window.peek()
        return is_only_value and type(value) is dict and [] in value.values()

    def _read_value(self, depth: int, key: str = "") -> _Reading:
        window = self._window
        if window.peek() not in ("{", "["):
            return window.decode_scalar()
        if (value := window.decode_if_short()) is not None:
            return value
        if depth > _MAX_DEPTH:
            raise RecursionError
        if window.skip("{"):
            return (yield from self._read_members(depth + 1))
        yield from self._read_items(depth + 1, key)
        return []

    def _read_items(self, depth: int, key: str) -> Iterator[Hit | None]:
        window = self._window
        window.skip("[")
        while (start := window.peek()) != "]":
            entry = window.decode_if_short() if start == "{" else None
            if entry is not None:  # A shortcut for most items.
                self._entries += 1
                yield from self._read_record(entry)
            else:
                yield from self._read_entry(depth, key)
        window.skip("]")

    def _read_members(self, depth: int) -> _Reading:
        members: dict[str, Any] = {}
        is_too_long = False
        while not self._window.skip("}"):
            key = str((yield from self._read_value(depth)))
            members[key] = yield from self._read_value(depth, key)
            if len(members) == _MAX_MEMBERS:  # No record has so many, and there may be more.
                yield from self._read_record(_objects_in_a_list(members))
                members, is_too_long = {}, True
        return _objects_in_a_list(members) if is_too_long else _records_in_a_list(members)
