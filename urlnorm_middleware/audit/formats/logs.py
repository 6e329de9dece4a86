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

# Word by word: a lazy ".*?" would try what follows at every character.
_REQUEST = r'(?P<method>[A-Z]++) (?P<target>[^ "]*+(?:[ "][^ "]*+)*?)'
_REQUEST += r"(?: HTTP/[0-9.]++|(?P<bare_version> 1\.[01]| [23]))?"
_VIRTUAL_HOST = r"(?:(?P<host>[A-Za-z][\w.-]*+:[0-9]++) )?"
_REFERRER = r'(?: ++[0-9-]++ ++"(?P<referrer>(?:[^"\\]++|\\.)*+)")?'
_COMBINED = re.compile(rf'{_VIRTUAL_HOST}[^"]*+"{_REQUEST}" ++(?P<status>[0-9]{{3}})\b{_REFERRER}')
_COMBINED_NOTE = describe("an access log", "the request line", "the number after it")
_OTHER_LINES = {
    # HAProxy, and AWS's load balancers, which write three times first. Both write -1 for "none".
    "the first status code before it": re.compile(
        r'(?>[^"]*? (?:(?:(?:-1|[0-9]++\.[0-9]++) ){3}|(?=(?:[1-5][0-9]{2}|-1) ))(?P<status>\S++) )'
        rf'[^"]*+"{_REQUEST}"'
    ),
    "the brackets after it": re.compile(  # uWSGI
        r"(?>.*?\b(?P<method>[A-Z]++) (?P<target>/\S*+) => generated )"
        r"[^(]*+\(HTTP/[0-9.]++ (?P<status>[0-9]{3})\)"
    ),
}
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

    def read_json(self, entry: dict[str, Any]) -> Hit | None:
        return self._read_record(flatten(entry, {}), "JSON")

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
        if line[:2] != '{"' and (match := _COMBINED.match(line)):
            self._source.notes[_COMBINED_NOTE] = None
            host, method, target, bare_version, status, referrer = match.groups("")
            if bare_version:  # hypercorn writes "1.1" for "HTTP/1.1", and decodes the path.
                self._source.is_decoded = True
            if "\\" in line:
                target, referrer = (_LOG_ESCAPE.sub(_unescape, text) for text in (target, referrer))
            if "%2B" in target and _UVICORN.search(line):
                self._source.note("uvicorn up to 0.54 logs + as %2B, so %2B is read as +")
                target = target.replace("%2B", "+")
            return _hit(method, target, int(status), referrer, host, line)
        return self._read_other_line(line)

    def _read_other_line(self, line: str) -> Hit | None:
        if found := _JSON_START.search(line):
            with suppress(ValueError, RecursionError):  # Not loads(): a comma may follow.
                return self.read_json(JSON.raw_decode(line, found.start())[0])
        for place, pattern in _OTHER_LINES.items():
            if match := pattern.match(line):
                self._source.note(describe("an access log", "the request line", place))
                method, target, status = match.group("method", "target", "status")
                return _hit(method, target, read_status(status), "", "", line)
        pairs = {key: quoted or bare for key, quoted, bare in _PAIR.findall(line)}
        return self._read_record(pairs, "key=value pairs") if pairs else None

    def _read_record(self, record: Record, form: str) -> Hit | None:
        if found := self._records.read(record, form):
            return _hit(found[0], *found[1])
        if form != "JSON":
            return None
        wrapped = (self._read_line(record[key]) for key in record if _WRAPPING_KEY.search(key))
        return next(filter(None, wrapped), None)


def _unescape(match: re.Match[str]) -> str:
    raw = codecs.decode(match[0], "unicode_escape").encode("latin-1")
    return raw.decode("utf-8", "surrogateescape")


def _hit(
    method: str, target: str, status: int | None, referrer: str, host: str, entry: object
) -> Hit:
    if not (target.isascii() and referrer.isascii()):
        target, referrer = (_INVALID_BYTE.sub(_escape_byte, text) for text in (target, referrer))
    # A CORS preflight succeeds whether or not the page exists.
    status = None if method == "OPTIONS" else status
    return target, status, "" if referrer == "-" else referrer, host, entry


def _escape_byte(match: re.Match[str]) -> str:
    return f"%{ord(match[0]) - 0xDC00:02X}"
