"""Read the lines of an access log. Each may have a prefix, or be wrapped in JSON."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from .fields import Hit, Source, describe, read_status
from .records import Record, RecordReader, flatten
from .respelling import refusal_of_iis

JSON = json.JSONDecoder(strict=False)

_VERSION = r" HTTP/[0-9.]++| 1\.[01]| [23]"
# Some logs leave a quote in the path as it is. The one that ends the request line follows the
# version. With no version, it is the first that a number, another quote or the line's end follows.
_END_OF_TARGET = rf'(?:{_VERSION})"|(?<!\\)"(?: ++[0-9"]|\s*+\Z)'
_REQUEST = (
    rf'"(?P<method>[A-Z]++) (?P<target>[^ "]*+(?:(?!{_END_OF_TARGET})[ "][^ "]*+)*+)'
    r'(?: HTTP/[0-9.]++|(?P<bare_version> 1\.[01]| [23]))?"'
)
_VIRTUAL_HOST = r"(?:(?P<host>[A-Za-z][\w.-]*+:[0-9]++) )?"
_REFERRER = r'(?: ++[0-9-]++ ++"(?P<referrer>[^"\\]*+(?:\\.[^"\\]*+)*+)")?'
_COMBINED = re.compile(
    rf'{_VIRTUAL_HOST}(?P<stamp>[^"]*+){_REQUEST} ++(?P<status>[0-9]{{3}})(?![\w./]){_REFERRER}'
)
_COMBINED_NOTE = describe("an access log", "the request line", "the number after it")
_REQUEST_LAST = re.compile(rf'(?P<stamp>[^"]*+){_REQUEST}')
# HAProxy writes five timers before the status, and AWS's load balancers three. -1 means "none".
_TIMERS = r"(?:[+-]?[0-9]++/){4}[+-]?[0-9]++ |(?:(?:-1|[0-9]++\.[0-9]++) ){3}"
_STATUS_AFTER_TIMERS = re.compile(rf"(?<!\S)(?:{_TIMERS})(\S++)")
_ANY_STATUS = re.compile(r"(?<!\S)[1-5][0-9]{2}(?!\S)")
_UWSGI = re.compile(
    r"(?>(?P<stamp>.*?)\b(?P<method>[A-Z]++) (?P<target>/\S*+) => generated )"
    r"[^(]*+\(HTTP/[0-9.]++ (?P<status>[0-9]{3})\)"
)
_JSON_START = re.compile(r'\{ *+"')
_PAIR = re.compile(r'(?<!\S)([\w.-]++)=(?:"((?:[^"\\]++|\\.)*+)"|(\S*+))')
_WRAPPING_KEY = re.compile(r"(?:log|message|msg|payload|line)\Z", re.IGNORECASE)
_UVICORN = re.compile(r':[0-9]++ - "')
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# nginx and Apache escape odd bytes so. Not \t or \n: gunicorn logs a backslash as it came.
_LOG_ESCAPE = re.compile(r'(?:\\x[0-9A-Fa-f]{2}|\\[\\"])+')
_INVALID_BYTE = re.compile("[\udc80-\udcff]")


class LogReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        source.is_log = True
        self._records = RecordReader(source)
        self._field_names: list[str] = []

    def read(self, lines: Iterable[str]) -> Iterator[Hit | None]:
        """Yield each hit, and ``None`` for each unreadable line."""
        for line in lines:
            if line[0] == "#":
                self._read_directive(line)
            elif not line.isspace():
                yield self._read_line(line)

    def read_json(self, entry: dict[str, Any], prefix: str = "") -> Hit | None:
        return self._read_record(flatten(entry, {}), "JSON", prefix)

    def _read_directive(self, line: str) -> None:
        """Of the W3C's extended log format."""
        if line.startswith("#Software: Microsoft"):
            raise refusal_of_iis(self._source)
        if line.startswith("#Fields:"):
            self._field_names = line.split()[1:]

    def _read_line(self, line: str) -> Hit | None:
        if "\x1b" in line:
            line = _COLOUR.sub("", line)
        if self._field_names:
            values = line.rstrip("\n").split("\t") if "\t" in line else line.split()
            if len(values) == len(self._field_names):
                record = dict(zip(self._field_names, values, strict=True))
                return self._read_record(record, "a W3C log")
        match = None if line[:2] == '{"' else _COMBINED.match(line)
        if match is None:
            return self._read_other_line(line)
        host, stamp, method, target, bare_version, status, referrer = match.groups("")
        # HAProxy may be told to log more behind the request line, and that may be a number.
        if stamp[-2:] != "] " and _STATUS_AFTER_TIMERS.search(stamp):
            return self._read_other_line(line)
        self._source.notes[_COMBINED_NOTE] = None
        if bare_version:  # hypercorn writes "1.1" for "HTTP/1.1", and decodes the path.
            self._source.is_decoded = True
        if "\\" in line:
            target, referrer = (_LOG_ESCAPE.sub(_unescape, text) for text in (target, referrer))
        if "%2B" in target and _UVICORN.search(line):
            self._source.note("uvicorn up to 0.54 logs + as %2B, so %2B is read as +")
            target = target.replace("%2B", "+")
        return _hit(method, target, int(status), referrer, host, stamp)

    def _read_other_line(self, line: str) -> Hit | None:
        if found := _JSON_START.search(line):
            with suppress(ValueError, RecursionError):  # Not loads(): a comma may follow.
                entry, _ = JSON.raw_decode(line, found.start())
                return self.read_json(entry, line[: found.start()])
        if hit := self._read_status_first(line):
            return hit
        if match := _UWSGI.match(line):
            self._source.note(
                describe("an access log", "the request line", "the brackets after it")
            )
            stamp, method, target, status = match.groups()
            return _hit(method, target, read_status(status), "", "", stamp)
        pairs = {key: quoted or bare for key, quoted, bare in _PAIR.findall(line)}
        if not pairs:
            return None
        return self._read_record(pairs, "key=value pairs", line.partition("=")[0])

    def _read_status_first(self, line: str) -> Hit | None:
        match = _REQUEST_LAST.match(line)
        if match is None:
            return None
        stamp = match["stamp"]
        if after_timers := _STATUS_AFTER_TIMERS.search(stamp):
            status, place = read_status(after_timers[1]), "the number after the timers"
        elif len(numbers := _ANY_STATUS.findall(stamp)) == 1:
            status, place = read_status(numbers[0]), "the only status code before it"
        elif numbers:  # Any of them may be a size or a process's ID.
            status, place = None, None
        else:
            return None
        self._source.note(describe("an access log", "the request line", place))
        return _hit(match["method"], match["target"], status, "", "", stamp)

    def _read_record(self, record: Record, form: str, prefix: str = "") -> Hit | None:
        """``prefix`` is what stands before the record in its line, such as a syslog's time."""
        if found := self._records.read(record, form):
            method, (target, status, referrer, origin, stamp) = found
            return _hit(method, target, status, referrer, origin, stamp or prefix)
        if form != "JSON":
            return None
        for key in filter(_WRAPPING_KEY.search, record):
            if hit := self._read_line(record[key]):
                target, status, referrer, origin, stamp = hit
                return target, status, referrer, origin, self._records.stamp(record) or stamp
        return None


def _unescape(match: re.Match[str]) -> str:
    raw = codecs.decode(match[0], "unicode_escape").encode("latin-1")
    return raw.decode("utf-8", "surrogateescape")


def _hit(method: str, target: str, status: int | None, referrer: str, host: str, stamp: str) -> Hit:
    if not (target.isascii() and referrer.isascii()):
        target, referrer = (_INVALID_BYTE.sub(_escape_byte, text) for text in (target, referrer))
    # A CORS preflight succeeds whether or not the page exists.
    status = None if method == "OPTIONS" else status
    return target, status, "" if referrer == "-" else referrer, host, stamp


def _escape_byte(match: re.Match[str]) -> str:
    return f"%{ord(match[0]) - 0xDC00:02X}"
