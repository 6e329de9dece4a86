"""The strings in JSON that may be links.

The strings are picked out and the structure is not parsed, so nesting costs nothing, and a broken
document gives what it has.
"""

import json
import re
from collections.abc import Iterable, Iterator

from ...site.actions import is_action_in_json
from ..links import Document, Link, LinkKind, looks_like_a_link, place_of

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?', re.DOTALL)
_OPENING = re.compile(r"[\s\[]*+\{\s*+")

_Keys = tuple[str, str]
"""Those of a string's object and of itself, as in {"delete": {"href": "/a"}}."""


def read_json(text: str) -> Document:
    strings = list(_strings_in(text))
    words = " ".join(value for value, _ in strings)
    return Document(list(_links_among(strings, "JSON")), is_page=True, text=words)


def links_in_json_ld(text: str) -> Iterator[Link]:
    return _links_among(_strings_in(text), "JSON-LD")


def _links_among(strings: Iterable[tuple[str, _Keys]], label: str) -> Iterator[Link]:
    for value, keys in strings:
        if looks_like_a_link(value):
            acts = any(map(is_action_in_json, keys))
            yield value, place_of(label, LinkKind.PAGE, is_guess=True, marks_action=acts)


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
