"""Read the lines of an access log. Each may have a prefix, or be wrapped in JSON."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from ...site.pages import REDIRECTS
from . import request_lines
from .fields import COLOUR, SECONDARY, Hit, as_words
from .input_file import InputFile
from .path_encoding import iis_error
from .records import KeysByRole, Lists, Record, RecordReader, flatten, keys_named, timestamp_of
from .unread import may_be_mangled

JSON = json.JSONDecoder(strict=False)
OBJECT_START = re.compile(r'\{ *+"')

_PAIR = re.compile(r'(?<!\S)([\w.-]++)=(?:"((?:[^"\\]++|\\.)*+)"|(\S*+))', re.ASCII)
_WORD = re.compile(r"\S++", re.ASCII)  # Unlike str.split(), this keeps a no-break space.


def request_finder(file: InputFile) -> Callable[[str], bool]:
    """Return a function that tells whether a line has a request. It does not change ``file``."""
    reader = LogReader(file.part(""), has_statuses=True)
    return lambda line: any(reader.read([line], checks_skipped=False))


class LogReader:
    def __init__(
        self, file: InputFile, *, has_statuses: bool = False, is_in_field: bool = False
    ) -> None:
        """``has_statuses`` is true if the log is known to give a status for its requests.

        A request line with no status is then skipped, since it is part of an error message.

        ``is_in_field`` is true if the lines come from a column, or from the ``--url-field`` key.
        """
        self.file = file
        self._has_statuses = has_statuses
        self._url_field = None if is_in_field else file.url_field
        self._records = RecordReader(file, self._url_field)
        self._w3c_fields: list[str] = []

    def read(self, lines: Iterable[str], *, checks_skipped: bool = True) -> Iterator[Hit | None]:
        """Yield each hit, and ``None`` for each unreadable line."""
        self.file.traits.add("is a log")
        for line in lines:
            if "\x1b" in line:
                line = COLOUR.sub("", line)
            if line[:1] == "#":
                self._read_directive(line)
                hits: list[Hit | None] = []
            elif self._w3c_fields and (record := self._w3c_record(line)):
                hits = [self._read_record(record, "a W3C log")]
            elif hit := request_lines.read_status_last(self.file, line):
                yield hit
                continue
            elif line.isspace():
                continue
            else:
                hits = self._read_json_in(line) or [self._read_other_line(line)]
            if checks_skipped and (not hits or None in hits):
                self.file.unread.check_skipped(line)
            yield from hits

    def read_json(self, entry: dict[str, Any], prefix: str = "") -> list[Hit | None]:
        """Return the hits of an object. It may be a request, and may wrap lists of requests."""
        lists: Lists = {}
        record = flatten(entry, {}, lists)
        keys = self._records.keys_by_role(record)
        hits, url_key = self._read_request(record, keys, prefix)
        unread = self.file.unread
        explained: set[str] | None = None  # Computed only if needed, and only once.
        for key in keys["other"]:
            value = record[key]
            # For speed, first rule out values with no slash, and the URL that was read.
            is_unread = "/" in value and (not hits or key != url_key or "\n" in value)
            if is_unread and may_be_mangled(value):
                if explained is None:
                    explained = _explained_keys(record, keys, url_key, hits[0] if hits else None)
                if key in lists or key not in explained:
                    unread.check_json(value, key, record.values())
        is_request = _has_status(hits)
        for key, items in lists.items():
            if self._url_field and keys_named(self._url_field, [key]):
                rest = items[1:] if key in record else items
                items = [{key: item} if type(item) is str else item for item in rest]
            elif key in record and len(items) == 1:  # A shortcut for most headers.
                continue
            results = [self._read_item(item, key, prefix) for item in items]
            listed = [hit for result in results for hit in result]
            if any(listed) and not (is_request and self._are_details(key, listed)):
                hits += listed
                skipped = [item for item, own in zip(items, results, strict=True) if not any(own)]
                unread.check_json(skipped, key)
                unread.check_skipped(json.dumps(skipped))
            else:
                unread.check_json(items, key, record.values())
        return hits or [None]

    def _read_item(self, item: Any, key: str, prefix: str) -> list[Hit | None]:
        if type(item) is list:
            return self.read_json({key: item}, prefix)
        return self.read_json(item, prefix) if type(item) is dict else [None]

    def _are_details(self, key: str, listed: list[Hit | None]) -> bool:
        """Tell whether the list at ``key`` only describes the request whose record contains it.

        A list of the page's links does, for example. Its items do not count as requests.
        """
        is_secondary = bool(SECONDARY.search(as_words(key)))
        return not self._url_field and (is_secondary or not _has_status(listed))

    def _read_request(
        self, record: Record, keys: KeysByRole, prefix: str
    ) -> tuple[list[Hit | None], str]:
        """Return the hits of a record, or of a log line inside it, and the key they came from."""
        # A key that ends in "path" may name the log file, so prefer a log line with a status.
        may_be_file = keys["line"] and keys["url"] and keys["url"][0].lower().endswith("path")
        if may_be_file and not (keys["status"] and keys["method"]) and not self._url_field:
            hits, key = self._read_wrapped_line(record, keys)
            if _has_status(hits):
                return hits, key
        hit, key = self._records.read(record, keys, "JSON", prefix)
        return ([hit], key) if hit else self._read_wrapped_line(record, keys)

    def _read_wrapped_line(self, record: Record, keys: KeysByRole) -> tuple[list[Hit | None], str]:
        named = keys["url"] if self._url_field else []
        for key in [*named, *keys["line"]]:
            reader = self._reader_of_url_field if key in named else self
            if hits := reader.read_field(record[key], timestamp_of(record, keys)):
                return [*hits], key
        return [], ""

    @cached_property
    def _reader_of_url_field(self) -> "LogReader":
        return LogReader(self.file, is_in_field=True)

    def read_field(self, text: str, time: str) -> list[Hit]:
        """Read the log line in a value or a cell. ``time`` is its record's timestamp, if any."""
        line = text.lstrip("#")  # So that it is not taken for a W3C directive.
        hits = filter(None, self.read([line], checks_skipped=False))
        return [(*hit[:4], time or hit[4], *hit[5:]) for hit in hits]

    def _read_directive(self, line: str) -> None:
        """Read a header line of the W3C extended log format."""
        if line.startswith("#Software: Microsoft"):
            raise iis_error(self.file)
        if line.startswith("#Fields:"):
            self._w3c_fields = line.split()[1:]

    def _w3c_record(self, line: str) -> Record | None:
        values = line.rstrip("\n").split("\t") if "\t" in line else _WORD.findall(line)
        if len(values) != len(self._w3c_fields):
            return None
        return dict(zip(self._w3c_fields, values, strict=True))

    def _read_other_line(self, line: str) -> Hit | None:
        return (
            request_lines.read_tornado(self.file, line)
            or request_lines.read_status_first(self.file, line)
            or self._read_pairs(line)
            or request_lines.read_loosely(self.file, line, needs_status=self._has_statuses)
            or (None if self._has_statuses else request_lines.read_not_found(self.file, line))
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


def _explained_keys(record: Record, keys: KeysByRole, url_key: str, hit: Hit | None) -> set[str]:
    """Return the keys whose values need not be searched for unread URLs.

    These are the URL's key, and the keys that describe the same request, such as an ID or a route,
    which can look like paths. A key describes the request if it is in the same object as the URL,
    or in an enclosing object. Any other object may be another request.
    """
    if hit is None:
        return set()
    # A value of several lines is still searched, since only one of its lines was read.
    explained = set() if "\n" in record[url_key].rstrip() else {url_key}
    status = hit[1]
    is_redirect_rule = status in REDIRECTS and not (keys["method"] or keys["line"])
    # If two keys end alike, as "url" and "next.url" do, the status may belong to either URL.
    ending = "." + url_key.rpartition(".")[2]
    if status is None or is_redirect_rule or sum(f".{key}".endswith(ending) for key in record) > 1:
        return explained
    around = {key for key in record if url_key.startswith(key[: key.rfind(".") + 1])}
    return explained | (around - {url_key})
