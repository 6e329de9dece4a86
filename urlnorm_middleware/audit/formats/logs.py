"""Read the lines of an access log. Each may have a prefix, or be wrapped in JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .fields import ASIDE, Hit, words
from .records import Lists, Record, RecordReader, flatten
from .request_lines import make_hit, read_loosely, read_status_first, read_status_last
from .respelling import refusal_of_iis
from .source import Source

JSON = json.JSONDecoder(strict=False)
OBJECT_START = re.compile(r'\{ *+"')

_PAIR = re.compile(r'(?<!\S)([\w.-]++)=(?:"((?:[^"\\]++|\\.)*+)"|(\S*+))')
_WRAPPING_KEY = re.compile(r"(?:log|message|msg|payload|line)\Z", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class LogReader:
    def __init__(self, source: Source, *, has_statuses: bool = False) -> None:
        """Where other lines have a status, one without is cut short or is an error message."""
        self._source = source
        source.notice("is a log")
        self._has_statuses = has_statuses
        self._records = RecordReader(source)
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
            elif hit := read_status_last(self._source, line):
                yield hit
            elif not line.isspace():
                yield from self._read_json_in(line) or [self._read_other_line(line)]

    def read_json(self, entry: dict[str, Any], prefix: str = "") -> list[Hit | None]:
        """An object may be a request, and may wrap lists of requests."""
        lists: Lists = {}
        record = flatten(entry, {}, lists)
        hit = self._read_record(record, "JSON", prefix)
        hits: list[Hit | None] = [hit] if hit else self._read_wrapped_line(record)
        for key, items in lists.items():
            if hit is None or not self._are_details(hit, key, items):
                listed = [each for item in items for each in self._read_item(item, prefix)]
                hits += listed if any(listed) else []
        return hits or [None]

    def _read_item(self, item: Any, prefix: str) -> list[Hit | None]:
        return self.read_json(item, prefix) if type(item) is dict else [None]

    def _are_details(self, hit: Hit, key: str, items: list[Any]) -> bool:
        """Tell whether a list only says more of a request, such as its headers or its redirects."""
        _, status, *_ = hit
        if status is None:
            return False
        first = flatten(items[0], {}, {})
        return not self._records.names_a_status(first) or bool(ASIDE.search(words(key)))

    def _read_wrapped_line(self, record: Record) -> list[Hit | None]:
        for key in filter(_WRAPPING_KEY.search, record):
            line = record[key].lstrip("#")  # It is no directive for the lines around it.
            if hits := [*filter(None, self.read([line]))]:
                time = self._records.stamp(record)
                return [(*hit[:-1], time or hit[-1]) for hit in hits]
        return []

    def _read_directive(self, line: str) -> None:
        """Of the W3C's extended log format."""
        if line.startswith("#Software: Microsoft"):
            raise refusal_of_iis(self._source)
        if line.startswith("#Fields:"):
            self._field_names = line.split()[1:]

    def _name_fields(self, line: str) -> Record | None:
        values = line.rstrip("\n").split("\t") if "\t" in line else line.split()
        if len(values) != len(self._field_names):
            return None
        return dict(zip(self._field_names, values, strict=True))

    def _read_other_line(self, line: str) -> Hit | None:
        return (
            read_status_first(self._source, line)
            or self._read_pairs(line)
            or read_loosely(self._source, line, needs_status=self._has_statuses)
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
        """``prefix`` is what stands before the record in its line, such as a syslog's time."""
        found = self._records.read(record, form)
        if found is None:
            return None
        method, (target, status, referrer, origin, stamp) = found
        return make_hit(method, target, status, referrer, origin, stamp or prefix)
