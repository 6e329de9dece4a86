"""The strings in JSON that may be links.

The strings are picked out and the structure is not parsed, so nesting costs nothing, and a broken
document gives what it has.
"""

import json
import re
from collections.abc import Iterator

from ..links import Document, Link, LinkKind, looks_like_a_link, place_of

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?', re.DOTALL)


def read_json(text: str) -> Document:
    values = list(_string_values(text))
    return Document(list(_links_among(values, "JSON")), is_page=True, text=" ".join(values))


def links_in_json_ld(text: str) -> Iterator[Link]:
    return _links_among(list(_string_values(text)), "JSON-LD")


def _links_among(values: list[str], label: str) -> Iterator[Link]:
    place = place_of(label, LinkKind.PAGE, is_guess=True)
    return ((value, place) for value in values if looks_like_a_link(value))


def _string_values(text: str) -> Iterator[str]:
    for found in _STRING.finditer(text):
        value, colon = found.groups()
        if colon:  # It is a key.
            continue
        try:
            yield json.loads(f'"{value}"', strict=False) if "\\" in value else value
        except ValueError:
            continue
