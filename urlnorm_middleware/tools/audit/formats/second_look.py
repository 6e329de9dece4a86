"""The suspicious URLs in a file's text that were read neither as a request nor as a referrer.

Readers have to guess where a file keeps its URLs. This is the check on that guess: ``skimming``
reports the URLs that it sees before the readers get the text, and each hit then takes its own away.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from .fields import AGENT, DELIMITERS, is_url, split_origin, words

# One URL whose path is visible ASCII with no "%" and no "+", as most are.
_HAS_NO_MARK = re.compile(r"[^%+?\x00-\x20\x7f-\U0010ffff]*+(?:\?[^\s,;|>]*+)?\Z")
_BETWEEN_URLS = re.compile(r"(?<![ ,;|>])[ ,;|>]++(?=https?://|/)")
_QUERY_OR_FRAGMENT = re.compile("[?#]")
_DELIMITER = re.compile(f"[{DELIMITERS}]")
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

    def __str__(self) -> str:
        return repr(self.name[:100]) if self.name else f"column {self.number}"

    def is_named(self, url_field: str) -> bool:
        return url_field.lower() in (self.name.lower(), str(self.number))


class Unread(NamedTuple):
    url: str
    field: Field


class SecondLook:
    def __init__(self) -> None:
        self.unread: dict[_Key, tuple[str, Counter[Field]]] = {}
        """Each with its URL as it was first seen, and how often it stands in each field."""
        self._read: set[_Key] = set()
        self.names: set[str] = set()
        """Of the fields that have had such a URL."""
        self._settled: set[str] = set()  # Texts with no news. It only saves time.
        self._ids: Counter[Field] = Counter()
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

    def _news_in(self, text: str) -> Iterator[tuple[str, _Key]]:
        for url in _urls_in(text):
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
        for url, key in self._news_in(text):
            if _share_of_jumble(url) > _JUMBLE_OF_AN_ID:
                self._ids[field] += 1
                continue
            _, fields = self.unread.setdefault(key, (url, Counter()))
            fields[field] += 1
            self.names.add(field.name)

    def mark_as_read(self, target: str, referrer: str) -> None:
        paths = []
        if not _HAS_NO_MARK.match(target):
            paths.append(_split(target)[1])
        if referrer and not _HAS_NO_MARK.match(referrer):
            paths += (_split(url)[1] for url in _urls_in(referrer))
        for path in paths:
            # In a list, the skimming may have cut a URL at what it took for a delimiter.
            for key in map(_key_of, {path, _DELIMITER.split(path, 1)[0]}):
                if self.unread.pop(key, None):
                    self._read.add(key)

    def excuse(self, name: str, text: str) -> None:
        """Stop counting this text as unread under this key of JSON. Elsewhere it still counts."""
        if _HAS_NO_MARK.match(text):
            return
        for url in _urls_in(text):
            key = _key_of(_split(url)[1])
            if key in self.unread:
                _, fields = self.unread[key]
                fields -= Counter([Field(name)])
                if not fields:
                    del self.unread[key]

    def result(self) -> list[Unread]:
        counts: Counter[Field] = Counter()
        for _, fields in self.unread.values():
            counts.update(fields)
        unread = []
        for url, fields in self.unread.values():
            # In a field of IDs, a few look like words by chance.
            may_be_id = _share_of_jumble(url) > 0
            telling = [each for each in fields if not may_be_id or counts[each] >= self._ids[each]]
            if telling:
                unread.append(Unread(url, telling[0]))
        return unread


def _urls_in(text: str) -> Iterator[str]:
    """A cell may list several."""
    for line in filter(is_url, text.split("\n")):
        yield from _BETWEEN_URLS.split(line)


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
