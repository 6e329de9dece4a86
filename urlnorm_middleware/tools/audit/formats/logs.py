"""Read the lines of an access log. Each may have a prefix, or be wrapped in JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from .fields import ASIDE, Hit, words
from .input_file import InputFile
from .records import Keys, Lists, Record, RecordReader, flatten, stamp_of
from .request_lines import read_loosely, read_status_first, read_status_last
from .respelling import refusal_of_iis

JSON = json.JSONDecoder(strict=False)
OBJECT_START = re.compile(r'\{ *+"')

_PAIR = re.compile(r'(?<!\S)([\w.-]++)=(?:"((?:[^"\\]++|\\.)*+)"|(\S*+))')
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class LogReader:
    def __init__(
        self, file: InputFile, *, has_statuses: bool = False, is_in_url_field: bool = False
    ) -> None:
        """Where other lines have a status, one without is cut short or is an error message.

        ``is_in_url_field`` is true for the lines in the column or key that the user has named.
        """
        self._file = file
        file.notice("is a log")
        self._has_statuses = has_statuses
        self._url_field = None if is_in_url_field else file.url_field
        self._records = RecordReader(file, self._url_field)
        self._field_names: list[str] = []

    def read(self, lines: Iterable[str]) -> Iterator[Hit | None]:
        """Yield each hit, and ``None`` for each unreadable line."""
        for line in lines:
            if "\x1b" in line:
                line = _COLOUR.sub("", line)
            if line[:1] == "#":
                self._read_directive(line)
            elif self._field_names and (record := self._name_fields(line)):
                yield self._read_record(record, "a W3C log")
            elif hit := read_status_last(self._file, line):
                yield hit
            elif not line.isspace():
                yield from self._read_json_in(line) or [self._read_other_line(line)]

    def read_json(self, entry: dict[str, Any], prefix: str = "") -> list[Hit | None]:
        """An object may be a request, and may wrap lists of requests."""
        lists: Lists = {}
        record = flatten(entry, {}, lists)
        keys = self._records.keys_by_role(record)
        hits, url_key = self._read_request(record, keys, prefix)
        is_request = _has_status(hits)
        if is_request and self._file.second_look.unread:
            self._excuse_other_fields(entry, record, url_key)
        for key, items in lists.items():
            if not (is_request and self._are_details(key, items)):
                listed = [each for item in items for each in self._read_item(item, prefix)]
                hits += listed if any(listed) else []
        return hits or [None]

    def _read_item(self, item: Any, prefix: str) -> list[Hit | None]:
        return self.read_json(item, prefix) if type(item) is dict else [None]

    def _are_details(self, key: str, items: list[Any]) -> bool:
        """Tell whether a list only says more of a request, such as its headers or its redirects."""
        first = flatten(items[0], {}, {})
        return not self._records.keys_by_role(first)["status"] or bool(ASIDE.search(words(key)))

    def _read_request(
        self, record: Record, keys: Keys, prefix: str
    ) -> tuple[list[Hit | None], str]:
        """Return the hits of a record or of the line that it wraps, and the key that has them."""
        # A key that ends in "path" may name a file, and a line with a status is better evidence.
        may_be_file = keys["line"] and keys["url"] and keys["url"][0].lower().endswith("path")
        if may_be_file and not (keys["status"] and keys["method"]) and not self._url_field:
            hits, key = self._read_wrapped_line(record, keys)
            if _has_status(hits):
                return hits, key
        hit, key = self._records.read(record, keys, "JSON", prefix)
        return ([hit], key) if hit else self._read_wrapped_line(record, keys)

    def _read_wrapped_line(self, record: Record, keys: Keys) -> tuple[list[Hit | None], str]:
        named = keys["url"] if self._url_field else []
        for key in [*named, *keys["line"]]:
            reader = self._reader_of_url_field if key in named else self
            if hits := reader.read_field(record[key], stamp_of(record, keys)):
                return [*hits], key
        return [], ""

    @cached_property
    def _reader_of_url_field(self) -> "LogReader":
        return LogReader(self._file, is_in_url_field=True)

    def read_field(self, text: str, time: str) -> list[Hit]:
        """Read the line in a key or a cell. ``time`` is what stands beside it, if anything."""
        line = text.lstrip("#")  # It is no directive for the lines around it.
        return [(*hit[:4], time or hit[4], *hit[5:]) for hit in filter(None, self.read([line]))]

    def _excuse_other_fields(self, entry: dict[str, Any], record: Record, url_key: str) -> None:
        """Beside a request that was read with its status stand its ID, its route and the like."""
        look = self._file.second_look
        beside = list(_strings_beside(entry, url_key, look.names))
        if beside and not _may_be_several(record, url_key):
            for name, value in beside:
                look.excuse(name, value)

    def _read_directive(self, line: str) -> None:
        """Of the W3C's extended log format."""
        if line.startswith("#Software: Microsoft"):
            raise refusal_of_iis(self._file)
        if line.startswith("#Fields:"):
            self._field_names = line.split()[1:]

    def _name_fields(self, line: str) -> Record | None:
        values = line.rstrip("\n").split("\t") if "\t" in line else line.split()
        if len(values) != len(self._field_names):
            return None
        return dict(zip(self._field_names, values, strict=True))

    def _read_other_line(self, line: str) -> Hit | None:
        return (
            read_status_first(self._file, line)
            or self._read_pairs(line)
            or read_loosely(self._file, line, needs_status=self._has_statuses)
        )

    def _read_json_in(self, line: str) -> list[Hit | None]:
        hits: list[Hit | None] = []
        found = OBJECT_START.search(line)
        prefix = line[: found.start()] if found else ""
        while found:
            try:
                entry, end = JSON.raw_decode(line, found.start())
                hits += self.read_json(entry, prefix)
            except (ValueError, RecursionError):
                return [*hits, None] if hits else []
            found = OBJECT_START.search(line, end)
        return hits

    def _read_pairs(self, line: str) -> Hit | None:
        pairs = {key: quoted or bare for key, quoted, bare in _PAIR.findall(line)}
        if not pairs:
            return None
        return self._read_record(pairs, "key=value pairs", line.partition("=")[0])

    def _read_record(self, record: Record, form: str, prefix: str = "") -> Hit | None:
        hit, _ = self._records.read(record, self._records.keys_by_role(record), form, prefix)
        return hit


def _has_status(hits: list[Hit | None]) -> bool:
    return bool(hits and hits[0] and hits[0][1] is not None)


def _strings_beside(
    entry: dict[str, Any], url_key: str, names: set[str]
) -> Iterator[tuple[str, str]]:
    """Lists, and objects that are not on the way to the URL, may hold other requests."""
    for name, value in entry.items():
        if name in names and name != url_key and type(value) is str:
            yield name, value
        elif type(value) is dict and url_key.startswith(f"{name}."):
            yield from _strings_beside(value, url_key.removeprefix(f"{name}."), names)


def _may_be_several(record: Record, url_key: str) -> bool:
    """With "url" and "next.url", the status that was read may be that of the other."""
    ending = "." + url_key.rpartition(".")[2]
    return any(key.endswith(ending) and key != url_key for key in record)
