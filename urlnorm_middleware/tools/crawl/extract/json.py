"""The strings in JSON that may be links.

The strings are picked out and the structure is not parsed, so nesting costs nothing, and a broken
document still gives its strings.
"""

import json
import re
from collections.abc import Iterable, Iterator

from ...site.actions import is_action_in_json
from .parsing import ParsedBody, looks_like_a_link
from .places import LinkKind, RawLink, place_of

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?', re.DOTALL)
_OPENING = re.compile(r"[\s\[]*+\{\s*+")

_Keys = tuple[str, str]
"""The outer and the inner key of a string: "delete" and "href" in {"delete": {"href": "/a"}}."""


def parse_json(text: str) -> ParsedBody:
    strings = list(_strings_in(text))
    words = " ".join(value for value, _ in strings)
    return ParsedBody(list(_links_among(strings, "JSON")), text=words)


def links_in_json_ld(text: str) -> Iterator[RawLink]:
    return _links_among(_strings_in(text), "JSON-LD")


def _links_among(strings: Iterable[tuple[str, _Keys]], label: str) -> Iterator[RawLink]:
    for value, keys in strings:
        if looks_like_a_link(value):
            acts = any(map(is_action_in_json, keys))
            yield value, place_of(label, LinkKind.PAGE, is_speculative=True, marks_action=acts)


def _strings_in(text: str) -> Iterator[tuple[str, _Keys]]:
    keys, end_of_key = ("", ""), 0
    for found in _STRING.finditer(text):
        value, colon = found.groups()
        if colon:
            is_first_member = _OPENING.fullmatch(text, end_of_key, found.start())
            keys, end_of_key = (keys[1] if is_first_member else "", value), found.end()
            continue
        try:
            yield json.loads(f'"{value}"', strict=False) if "\\" in value else value, keys
        except ValueError:
            continue
