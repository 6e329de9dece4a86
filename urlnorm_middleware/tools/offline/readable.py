"""Decode non-ASCII letters for display. Blanks and invisible characters stay encoded."""

import re
from urllib.parse import unquote

from ...spelling.marks import SPELLINGS, pattern_of

_UTF8 = "%[CD]X%[89AB]X|%EX(?:%[89AB]X){2}|%F[0-4](?:%[89AB]X){3}".replace("X", "[0-9A-F]")
_SPACE_OR_CHARACTER = re.compile(f"(?=%)(?:{pattern_of(SPELLINGS)}|({_UTF8}))", re.I | re.A)
# Python calls these printable, but they are invisible: fillers, variation selectors and the like.
# U+FFFD is here because invalid UTF-8 decodes to it.
_INVISIBLE = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U0001d159\U000e0100-\U000e01ef\ufffd]"
)


def readable(text: str) -> str:
    """Turn ``/K%C3%B6ln%20Hbf`` into ``/Köln%20Hbf``."""
    return _SPACE_OR_CHARACTER.sub(_decode_if_visible, text)


def _decode_if_visible(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    character = unquote(found[1])
    is_visible = character.isprintable() and not _INVISIBLE.search(character)
    return character if is_visible else found[0]


def from_raw_text(raw: str) -> str:
    """Decode raw text as UTF-8, as browsers do in a header. If that fails, return it unchanged."""
    try:
        return raw.encode("latin-1").decode()
    except UnicodeError:
        return raw
