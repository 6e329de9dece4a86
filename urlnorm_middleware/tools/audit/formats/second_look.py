"""The suspicious URLs in a file's text that were read neither as a request nor as a referrer.

Readers have to guess where a file keeps its URLs. This is the check on that guess: ``skimming``
reports the URLs that it sees before the readers get the text, and each hit then takes its own away.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from http import HTTPMethod
from string import ascii_letters, digits
from typing import NamedTuple
from urllib.parse import unquote

from .fields import AGENT, DELIMITER, split_origin, urls_in, words

# Visible ASCII, less the slash, what may start a mangled space, and what ends a path.
_PLAIN = "[" + re.escape(ascii_letters + digits + "!$&'()*,-.:;<=>@[]^_`{|}~") + "]"
PLAIN_NAME = rf"(?:{_PLAIN}++(?:(?:%20)++{_PLAIN}++)*+)?+"
"""A ``%20`` inside a name is no fault."""

_HAS_NO_MARK = re.compile(rf"(?:{PLAIN_NAME}/)*+{PLAIN_NAME}(?:\?[^\s,;|>]*+)?\Z")
_REQUEST_TARGET = re.compile(
    rf'\b(?:{"|".join(HTTPMethod)}) ((?:/|https?:)(?:[^\s"\\]|\\[^"])*+)', re.ASCII
)
_QUERY_OR_FRAGMENT = re.compile("[?#]")
# A price per "/ month", a route such as "/{proxy+}", a regular expression, or an XPath.
_NO_PATH = re.compile(r"\A/ |[{}\\]|[].]\+|\[@")
_BASE64 = re.compile("[A-Za-z0-9+/]++={0,2}")
_WORDS = re.compile("[a-z]*+(?:[A-Z][a-z]++)*+[0-9]*+|[A-Z0-9]*+|[a-z0-9]*+")
_JUMBLE_OF_AN_ID = 1 / 4
_MAX_SETTLED = 4096
_LONGEST_SETTLED = 500

_Key = tuple[str, bool]
"""A decoded path, and whether it has a raw space."""


class Field(NamedTuple):
    """A key or a column, as far as that is known."""

    name: str = ""
    number: int = 0
    name_to_pass: str = ""
    """For ``--url-field``. Without one, the name may be only the last part of a key."""
    is_text: bool = False
    """True for a column that mostly holds no URLs."""

    def __str__(self) -> str:
        return repr(self.name[:100]) if self.name else f"column {self.number}"

    @property
    def last_part(self) -> str:
        return self.name.rpartition(".")[2] or str(self.number)

    def may_be(self, url_field: str) -> bool:
        is_named = f".{url_field}".lower().endswith(f".{self.name}".lower())
        return is_named or url_field == str(self.number) or self == NO_FIELD


NO_FIELD = Field()


class Unread(NamedTuple):
    url: str
    field: Field


class SecondLook:
    def __init__(self) -> None:
        self.unread: dict[_Key, tuple[str, Counter[Field]]] = {}
        """Each with its URL as it was first seen, and how often it stands in each field."""
        self.skipped_url = ""
        """The first that a reader has passed over, and that has a suspicious spelling."""
        self._read: set[_Key] = set()
        self.names: set[str] = set()
        """Of the fields that have had such a URL."""
        self.is_field_missing = False
        """True once a URL was seen of which the text around it does not tell the field."""
        self._settled: set[str] = set()  # Texts with no news. It only saves time.
        self._ids: Counter[str] = Counter()
        self._is_suspicious: Callable[[str, str], bool] = lambda origin, path: False

    def look_for(self, is_suspicious: Callable[[str, str], bool]) -> None:
        """The function gets a URL's origin and its path."""
        self._is_suspicious = is_suspicious

    def has_news(self, text: str) -> bool:
        """Tell whether a text has a suspicious URL that has not been read so far."""
        if text in self._settled:
            return False
        if any(self._news_in(text)):
            return True
        if len(self._settled) == _MAX_SETTLED:
            self._settled.clear()
        if len(text) < _LONGEST_SETTLED:
            self._settled.add(text)
        return False

    def _news_in(self, text: str, field: Field = NO_FIELD) -> Iterator[tuple[str, _Key]]:
        for url in _urls_of(text, field):
            origin, path = _split(url)
            key = _key_of(path)
            is_path = origin or not _NO_PATH.search(path)
            if is_path and key not in self._read and self._is_suspicious(origin, path):
                yield url, key

    def see(self, text: str, field: Field) -> None:
        """Take note of the URLs in a cell or a string."""
        # An app's agent, such as "com.example.shop/12 Darwin/25", looks like a host and a path.
        if not self.has_news(text) or AGENT.search(words(field.name)):
            return
        for url, key in self._news_in(text, field):
            if _share_of_jumble(url) > _JUMBLE_OF_AN_ID:
                self._ids[field.last_part] += 1
                continue
            _, fields = self.unread.setdefault(key, (url, Counter()))
            fields[field] += 1
            self.names.add(field.name)
            self.is_field_missing = self.is_field_missing or field == NO_FIELD

    def see_skipped(self, text: str, *, has_status: bool = False) -> None:
        """Take note of what stands in place of a URL, such as ``docs/red+hat.pdf``."""
        is_prose = " " in text and not (has_status and "/" in text)
        is_id = _share_of_jumble(text) > _JUMBLE_OF_AN_ID
        if not (is_prose or is_id or self.skipped_url) and self._is_suspicious(
            "", _split(f"/{text}")[1]
        ):
            self.skipped_url = text

    def mark_as_read(self, target: str, referrer: str) -> None:
        paths = []
        if not _HAS_NO_MARK.match(target):
            paths.append(_split(target)[1])
        if referrer and not _HAS_NO_MARK.match(referrer):
            paths += (_split(url)[1] for url in urls_in(referrer))
        for path in paths:
            # In a list, the skimming may have cut a URL at what it took for a delimiter.
            for key in map(_key_of, {path, DELIMITER.split(path, 1)[0]}):
                if self.unread.pop(key, None):
                    self._read.add(key)

    def move(self, text: str, old: Field, new: Field | None) -> None:
        """Count the URLs of a text, which were seen in one field, for another or for none."""
        if _HAS_NO_MARK.match(text):
            return
        was_seen = False
        for url in _urls_of(text, old):
            key = _key_of(_split(url)[1])
            if key in self.unread and old in (fields := self.unread[key][1]):
                was_seen = True
                fields -= Counter([old])
                if not fields:
                    del self.unread[key]
        if was_seen and new is not None:
            self.see(text, new)

    def result(self) -> list[Unread]:
        counts: Counter[Field] = Counter()
        for _, fields in self.unread.values():
            counts.update(fields)
        unread = []
        for url, fields in self.unread.values():
            # In a field of IDs, a few look like words by chance.
            may_be_id = _share_of_jumble(url) > 0
            telling = [
                each
                for each in fields
                if not may_be_id or counts[each] >= self._ids[each.last_part]
            ]
            if telling:
                unread.append(Unread(url, max(telling, key=lambda each: bool(each.name_to_pass))))
        return unread


def _urls_of(text: str, field: Field) -> Iterator[str]:
    yield from _REQUEST_TARGET.findall(text)
    for url in urls_in(text):
        if not field.is_text:
            yield url
        elif url.startswith(("http://", "https://")):  # Only that is sure to be no ID.
            yield url.partition(" ")[0]  # The rest is prose.


def _split(url: str) -> tuple[str, str]:
    """Return the origin and the path."""
    origin, target = split_origin(url)
    return origin, _QUERY_OR_FRAGMENT.split(target, 1)[0]


def _key_of(path: str) -> _Key:
    """Some writers decode a path, or pad it."""
    path = path.strip(" \t")
    return unquote(path, errors="surrogateescape"), " " in path


def _share_of_jumble(path: str) -> float:
    """Base64 may start with a slash and have a plus. Unlike a path, much of it is no words."""
    if not _BASE64.fullmatch(path):
        return 0
    if path.endswith("="):
        return 1
    jumbled = (part for part in re.split("[+/]", path) if not _WORDS.fullmatch(part))
    return sum(map(len, jumbled)) / len(path)
