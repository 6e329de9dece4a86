"""Read a JSON document, as opposed to JSON lines, as a stream with bounded memory.

ijson does not fit: it rejects the NaN that Python and pandas write, and its events are slower
than decoding each record in one call.
"""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any

from .fields import Hit
from .input_file import MAX_LINE, InputFile
from .logs import JSON, OBJECT_START, LogReader
from .unread import may_be_mangled

_MAX_DECODED_AT_ONCE = 16 * 1024
_MAX_DEPTH = 20
_MAX_MEMBERS = 1000
_DOCUMENT_START = re.compile(r"\[\s*+(?:\{|\]\s*+\Z)|\{(?: *+\n|.*\[ *+\n)")
_OTHER_TEXT = re.compile(r"[^{\[\n]*+")
_OPEN_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+\\?\Z', re.DOTALL)
_NOT_A_SEPARATOR = re.compile(r"[^\s,:]")

_Reading = Generator[Hit | None, None, Any]
"""A generator that yields the hits in a value's long lists, and returns the value without them."""


def is_json_document(start: str) -> bool:
    """Tell whether a file that starts with this text is a JSON document, and not JSON lines.

    In JSON lines, the first object ends on the first line, or is cut off there.
    """
    start = start.lstrip()[:MAX_LINE]
    if _DOCUMENT_START.match(start):
        return True
    if not OBJECT_START.match(start):
        return False
    if "\n" not in start.rstrip():
        return True
    try:
        _, end = JSON.raw_decode(start[:_MAX_DECODED_AT_ONCE])
    except json.JSONDecodeError as error:
        return error.lineno > 2
    except (ValueError, RecursionError):
        return False
    return "\n" in start[:end]


def read_json_document(file: InputFile, chunks: Iterator[str]) -> Iterator[Hit | None]:
    file.traits.add("is a log")
    try:
        yield from _Document(file, chunks).read()
    except (ValueError, RecursionError):
        file.add_problem("the JSON is broken or cut off, and the rest was not read")
        yield None


def _unpack_if_keyed_by_id(members: dict[str, Any]) -> dict[str, Any]:
    """If an object maps IDs to records, move the records into a list.

    It must have at least three records that share a key. Two may be a link's source and target.
    """
    for each in members.values():
        if type(each) is not dict:
            return members
    share_a_key = len(members) > 2 and set.intersection(*map(set, members.values()))
    return _unpack_objects(members) if share_a_key else members


def _unpack_objects(members: dict[str, Any]) -> dict[str, Any]:
    """Move an object's child objects into a list, along with any keys that may be bad URLs."""
    others = {key: each for key, each in members.items() if type(each) is not dict}
    objects = [each for each in members.values() if type(each) is dict]
    return others | {"": [*objects, *filter(may_be_mangled, members)]}


_DECODER = json.JSONDecoder(strict=False, object_hook=_unpack_if_keyed_by_id)


class _TextBuffer:
    """A sliding part of the file, with at least ``MAX_LINE`` characters after the position."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._is_at_end_of_file = False
        self._text, self._position = "", 0

    def peek(self) -> str:
        """Move past separators, and return the next character. At the end, return ``""``."""
        while True:
            match = _NOT_A_SEPARATOR.search(self._text, self._position)
            safe = len(self._text) - MAX_LINE
            if self._is_at_end_of_file or (match and match.start() < safe):
                self._position = match.start() if match else len(self._text)
                return match[0] if match else ""
            self._refill(max(self._position, safe))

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
        while not self._is_at_end_of_file and _OPEN_STRING.match(self._text, self._position):
            self._refill(self._position, len(self._text))  # The string is longer than the buffer.
        value, self._position = JSON.raw_decode(self._text, self._position)
        return value

    def _refill(self, start: int, more: int = MAX_LINE) -> None:
        chunks, size = [self._text[start:]], 0
        while size < more and not self._is_at_end_of_file:
            chunks.append(next(self._chunks, ""))
            size += len(chunks[-1])
            self._is_at_end_of_file = not chunks[-1]
        self._text, self._position = "".join(chunks), 0


class _Document:
    def __init__(self, file: InputFile, chunks: Iterator[str]) -> None:
        self._buffer = _TextBuffer(chunks)
        self._log = LogReader(file)
        self._entries = 0

    def read(self) -> Iterator[Hit | None]:
        while start := self._buffer.peek():
            if start in "{[":
                yield from self._read_entry(depth=0, key="")
            else:
                self._log.file.unread.check_skipped(self._buffer.read_other_text())

    def _read_entry(self, depth: int, key: str) -> Iterator[Hit | None]:
        """Read one of the file's top-level values, or one item of the long list at ``key``."""
        self._entries += 1
        number = self._entries
        value = yield from self._read_value(depth, key)
        if self._entries > number or self._is_empty_wrapper(value, number):
            # The value only wrapped a list of records, so it does not count as a skipped record.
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
            self._log.file.unread.check_skipped(json.dumps(record))
        return hits

    def _is_empty_wrapper(self, value: Any, number: int) -> bool:
        """True for a file such as ``{"count": 0, "results": []}``."""
        is_only_value = number == 1 and not self._buffer.peek()
        return is_only_value and type(value) is dict and [] in value.values()

    def _read_value(self, depth: int, key: str = "") -> _Reading:
        buffer = self._buffer
        if buffer.peek() not in ("{", "["):
            return buffer.decode_scalar()
        if (value := buffer.decode_if_short()) is not None:
            return value
        if depth > _MAX_DEPTH:
            raise RecursionError
        if buffer.skip("{"):
            return (yield from self._read_members(depth + 1))
        yield from self._read_items(depth + 1, key)
        return []

    def _read_items(self, depth: int, key: str) -> Iterator[Hit | None]:
        buffer = self._buffer
        buffer.skip("[")
        while (start := buffer.peek()) != "]":
            entry = buffer.decode_if_short() if start == "{" else None
            if entry is not None:  # A shortcut for most items.
                self._entries += 1
                yield from self._read_record(entry)
            else:
                yield from self._read_entry(depth, key)
        buffer.skip("]")

    def _read_members(self, depth: int) -> _Reading:
        members: dict[str, Any] = {}
        is_too_long = False
        while not self._buffer.skip("}"):
            key = str((yield from self._read_value(depth)))
            members[key] = yield from self._read_value(depth, key)
            if len(members) == _MAX_MEMBERS:  # Too many for a record, so it is a map of records.
                yield from self._read_record(_unpack_objects(members))
                members, is_too_long = {}, True
        return _unpack_objects(members) if is_too_long else _unpack_if_keyed_by_id(members)
