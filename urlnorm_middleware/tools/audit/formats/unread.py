"""Find suspicious URLs in the text that was not read as a request.

Such a URL prevents a pass: the audit's result is incomplete, and its exit code is not 0.

The readers have to guess a file's format and which field holds its URLs, and a guess can be wrong.
So they report every line that they skip, and every field that they do not use. A URL that the file
also has as a request is removed again, since it gets a verdict.
"""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from http import HTTPMethod
from itertools import filterfalse, islice
from string import ascii_letters, digits
from typing import Any, NamedTuple
from urllib.parse import unquote

from ....core.target import MAX_LENGTH
from ...offline.masking import without_secrets
from .fields import BARE_HOST, COLOUR, is_referrer_or_agent, is_url, split_origin, urls_in

# Visible ASCII, except for the slash, the characters that may start a mangled space (% + \), and
# those that end a path (? # ").
_PLAIN = "[" + re.escape(ascii_letters + digits + "!$&'()*,-.:;<=>@[]^_`{|}~") + "]"
# A path segment with any other character. A %20 between two plain characters is correct.
_ODD_SEGMENT = re.compile(rf'/(?:{_PLAIN}++(?:(?:%20)++{_PLAIN}++)*+)?+[^?#"/\n\t]')

_METHOD_AND_URL = rf"\b(?:{'|'.join(HTTPMethod)}) (?=/|https?:)"
_REQUEST_LINE = re.compile(rf'{_METHOD_AND_URL}((?:[^"\n ]++| (?!HTTP/)){{1,60}}+) HTTP/')
_REQUEST_TARGET = re.compile(rf'{_METHOD_AND_URL}([^ \t\n"]++)')
# A value in JSON or in key="value". The keys "msg" and "message" are excluded, since their values
# are prose even if they start with a path.
_QUOTED_VALUE = re.compile(r'(?<!msg)(?<!message)(?:=|": ?\[?)"([^"\n]++)')
# In free text, a space ends a URL. Its query is matched only to pass over it.
_URL_IN_TEXT = re.compile(
    rf'(?<![\w/+%.-])((?:(?i:https?)://|{BARE_HOST}/|(?<!<)/(?!/)|(?<!:)//)[^ \t\n"<>?]*+)'
    r'(?:\?[^\s",;|]*+)?'
)
_REFERRER_OR_AGENT = re.compile(r'(?:referr?er|agent)"?[=:] ?\[?"?[^\s",;|]*+', re.IGNORECASE)
# How JSON and logs escape a character or a byte, such as \/, \n, \u002B and \xA0.
_ESCAPE = re.compile(r'\\["/\\nrt]|(?:\\u[0-9a-fA-F]{4})++|\\x([0-9a-fA-F]{2})')

# A price per "/ month", a route such as "/{proxy+}", a regular expression, or an XPath.
_NOT_A_PATH = re.compile(r"\A/ |[{}\\]|[].]\+(?!\w)|\[@")
# A program or a library on the server, as in a stack trace: /usr/lib/libstdc++.so.6.
_SYSTEM_FILE = re.compile(r"\A/usr/(?:s?bin|lib|local|share)/|\A/bin/\w*sh |/node_modules/")
_BASE64 = re.compile("[A-Za-z0-9+/]++={0,2}")
_WORDS = re.compile("[a-z]*+(?:[A-Z][a-z]++)*+[0-9]*+|[A-Z0-9]*+|[a-z0-9]*+")
# A segment of words with pluses between them. Text that has one, such as /s/x7Kq3ZbT/red+hat,
# counts as a path even if the rest looks like a random Base64 ID.
_MANGLED_NAME = re.compile(r"/(?:[A-Za-z][a-z]{2,}+\+)++(?:[A-Za-z][a-z]++|[0-9]++)(?:/|\Z)")
_MAX_RANDOM_SHARE = 1 / 4


class Field(NamedTuple):
    """A column of a table, or a key in JSON."""

    label: str
    """How a message names it."""
    argument: str = ""
    """The value of ``--url-field`` that selects it."""
    is_text: bool = False
    """True for a column that mostly holds no URLs."""


NO_FIELD = Field("")


class UnreadUrls:
    """The suspicious URLs of one file that were not read as requests."""

    def __init__(self) -> None:
        self.is_suspicious: Callable[[str, str], bool] = lambda origin, path: False
        """Takes an origin and a path. The caller sets it, since it depends on the policy."""
        self.urls: dict[tuple[str, bool], tuple[str, list[Field]]] = {}
        """Maps ``_key_of(path)`` to the URL as it was first found, and some fields that have it."""
        self._id_counts: Counter[Field] = Counter()

    def check_skipped(self, text: str) -> None:
        """Look for URLs anywhere in a line, cell or string that was skipped."""
        if text.isascii() and not any(map(text.__contains__, ("+", "%", "\\", '"', " HTTP/"))):
            return  # A shortcut for most lines.
        text = COLOUR.sub("", _without_escapes(text))
        urls = _REQUEST_LINE.findall(text)
        # Look for other URLs only if no request line is suspicious. Beside one that is, they are
        # paths of the requested file on disk, as in nginx's error log.
        if not any(map(may_be_mangled, urls)):
            text = _REFERRER_OR_AGENT.sub("", text)
            urls = _QUOTED_VALUE.findall(text)
            urls += (url.rstrip(".,:;')]") for url in _URL_IN_TEXT.findall(text))
        for url in filterfalse(_SYSTEM_FILE.search, filter(is_url, urls)):
            self._add(url, NO_FIELD)

    def check_relative(self, value: str, *, has_status: bool = False) -> None:
        """Check a value that stands where a URL belongs, such as ``docs/red+hat.pdf``."""
        is_prose = " " in value and not (has_status and "/" in value)
        if not is_prose:
            self._add(f"/{value}", NO_FIELD)

    def check_field(self, value: str, field: Field, record: Iterable[str] = ()) -> None:
        """Check a value that was not used. ``record`` is all values of its row or object."""
        if not may_be_mangled(value) or (" " in value and _is_decoded_copy(value, record)):
            return
        for url in _urls_in_field(value, field):
            self._add(url, field)

    def check_json(self, value: Any, key: str, record: Iterable[str] = ()) -> None:
        """Check all strings and keys in a JSON value. ``key`` is the value's dotted key."""
        if type(value) is list:
            for item in value:
                self.check_json(item, key, record)
        elif type(value) is dict:
            for name, item in value.items():
                self.check_field(name, NO_FIELD)
                self.check_json(item, f"{key}.{name}".removeprefix("."), record)
        elif type(value) is str and may_be_mangled(value) and not is_referrer_or_agent(key):
            has_name = key.rpartition(".")[2]
            self.check_field(value, Field(repr(key[:100]), key) if has_name else NO_FIELD, record)

    def mark_as_read(self, url: str) -> None:
        self.urls.pop(_key_of(_origin_and_path(url)[1]), None)

    def describe(self, *, is_field_named: bool) -> tuple[str, bool]:
        """Return a message about the URLs, if there are any, and whether they prevent a pass.

        A user who has passed ``--url-field`` has chosen to leave the other fields out.
        """
        counts = Counter(fields[0] for _, fields in self.urls.values())
        # In a field that mostly holds random IDs, a few of them look like paths by chance.
        unread = [
            (url, fields)
            for url, fields in self.urls.values()
            if not _random_share(url) or counts[fields[0]] >= self._id_counts[fields[0]]
        ]
        if not unread:
            return "", False
        blocking = [each for each in unread if NO_FIELD in each[1] or not is_field_named]
        (url, fields), *others = blocking or unread
        field = next((each for each in fields if each.argument), NO_FIELD)
        url = without_secrets(url.partition("?")[0])[:MAX_LENGTH]
        place = f" in {field.label}" if field.label else ""
        more = f", and {len(others):,} more" if others else ""
        message = f"the suspicious URL {url}{place} was not read{more}"
        if field.argument and not is_field_named:
            message += f"; to audit it, pass --url-field {shlex.quote(field.argument)}"
        elif blocking:
            message += "; cut out one URL a line, starting with a slash or a host"
        return message, bool(blocking)

    def _add(self, url: str, field: Field) -> None:
        origin, path = _origin_and_path(url)
        if not may_be_mangled(path) or (not origin and _NOT_A_PATH.search(path)):
            return
        key = _key_of(path)
        if key not in self.urls and not self.is_suspicious(origin, path):
            return
        has_mangled_name = _MANGLED_NAME.search(url) and not url.endswith("=")
        if _random_share(url) > _MAX_RANDOM_SHARE and not has_mangled_name:
            self._id_counts[field] += 1
            return
        _, fields = self.urls.setdefault(key, (url, []))
        # The message needs only one named field, and whether the URL is also outside any field.
        if field not in fields and (len(fields) < 2 or field == NO_FIELD):
            fields.append(field)


def may_be_mangled(text: str) -> bool:
    """A fast first test. If it is false, the text has no mangled URL."""
    return "/" in text and _ODD_SEGMENT.search(text) is not None


def _urls_in_field(value: str, field: Field) -> Iterator[str]:
    yield from _REQUEST_TARGET.findall(value)
    if '"' in value:
        quoted = _QUOTED_VALUE.findall(_REFERRER_OR_AGENT.sub("", _without_escapes(value)))
        yield from filter(is_url, quoted)
    for url in urls_in(value):
        if not field.is_text:
            yield url
        # In a column of text, a value with no scheme may be an ID or a file name.
        elif url.startswith(("http://", "https://")):
            yield url.partition(" ")[0]  # The rest is prose.


def _without_escapes(text: str) -> str:
    """Undo the escapes that may hide a URL. A byte is percent-encoded."""
    return _ESCAPE.sub(lambda each: f"%{each[1]}" if each[1] else json.loads(f'"{each[0]}"'), text)


def _is_decoded_copy(url: str, record: Iterable[str]) -> bool:
    """Tell whether a record also has the URL with ``%20``. Many formats log a path both ways."""
    path = url.partition("?")[0]
    # The limits keep the work linear for a huge record.
    others = (other for other in islice(record, 200) if len(other) < MAX_LENGTH and "%20" in other)
    return any(path in unquote(other) and path not in other for other in others)


def _origin_and_path(url: str) -> tuple[str, str]:
    origin, target = split_origin(url)
    return origin, target.partition("?")[0].partition("#")[0]


def _key_of(path: str) -> tuple[str, bool]:
    """Return the decoded path, since some logs decode it, and whether it has a raw space."""
    path = path.strip(" \t")
    return unquote(path, errors="surrogateescape"), " " in path


def _random_share(path: str) -> float:
    """Return how much of a path is random Base64, which may start with a slash and have a plus."""
    if not _BASE64.fullmatch(path):
        return 0
    if path.endswith("="):
        return 1
    random_parts = (part for part in re.split("[+/]", path) if not _WORDS.fullmatch(part))
    return sum(map(len, random_parts)) / len(path)
