"""Show the letters of a URL as letters, and keep escaped what a reader could not see."""

import re
from urllib.parse import unquote

from ...spelling.marks import SPELLINGS, pattern_of

_UTF8 = "%[CD]X%[89AB]X|%EX(?:%[89AB]X){2}|%F[0-4](?:%[89AB]X){3}".replace("X", "[0-9A-F]")
_SPACE_OR_CHARACTER = re.compile(f"(?=%)(?:{pattern_of(SPELLINGS)}|({_UTF8}))", re.I | re.A)
# Python calls these printable, but they show nothing: fillers, variation selectors and the like.
# The last stands for bytes that are no UTF-8.
_SHOWS_NOTHING = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U0001d159\U000e0100-\U000e01ef\ufffd]"
)


def readable(text: str) -> str:
    """Turn ``/K%C3%B6ln%20Hbf`` into ``/Köln%20Hbf``."""
    return _SPACE_OR_CHARACTER.sub(_shown, text)


def _shown(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    character = unquote(found[1])
    is_visible = character.isprintable() and not _SHOWS_NOTHING.search(character)
    return character if is_visible else found[0]
