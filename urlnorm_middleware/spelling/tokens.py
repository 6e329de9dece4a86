"""Recognize tokens: random text that may be a one-time link or a credential.

Hex, UUIDs and padded Base64 are recognized by their form. Other text gets a score from its pairs
of adjacent characters: ``7q`` and ``kQ`` are typical of random text, ``ta`` and ``20`` of names.
"""

import re
from itertools import pairwise

_CHARACTER_CLASSES = (
    "-_+/",  # The start and the end of a text count as separators too.
    "aeiou",
    "bcdfghlmnprst",
    "jkqvwxyz",
    "AEIOU",
    "BCDFGHLMNPRST",
    "JKQVWXYZ",
    "0123456789",
)
_CLASS_OF = {char: index for index, chars in enumerate(_CHARACTER_CLASSES) for char in chars}
# The score of a pair, by the classes of its first (row) and second (column) character. These are
# the rounded weights of a logistic regression that tells random IDs from real file names. The
# scores after a separator were then lowered, so that a name such as 1-2-3a is no token.
_PAIR_SCORES = (
    # -   a   b   j   A   B   J   0
    (-3, -2, -5, -1, -7, -9, -9,  2),  # -
    (-2, -1, -8, -2,  8,  6,  8, 10),  # a
    (-3, -4,  0,  2,  6,  6,  9,  5),  # b
    ( 0,  1,  5,  6,  4,  6,  7,  2),  # j
    (-1,  9,  2,  5,  0, -3,  2,  7),  # A
    (-1,  0,  6,  6, -2,  1,  3,  4),  # B
    ( 2,  4,  8,  8,  1,  4,  6,  7),  # J
    (-2, 11,  9,  4,  6,  5, 10, -5),  # 0
)  # fmt: skip

_HEX = re.compile("[0-9A-Fa-f]{16,}")
_UUID = re.compile("-(?:[0-9A-Fa-f]{4}-){3}")
_PADDED_BASE64 = re.compile("==(?<=[A-Za-z0-9+/_-]{22}==)")
# 16 bytes in Base64, for URLs or standard: 22 characters, of which the last is one of AQgw.
_BASE64_OF_16_BYTES = (
    re.compile("(?<![A-Za-z0-9])[A-Za-z0-9_-]{21}[AQgw](?![A-Za-z0-9])"),
    re.compile("(?<![A-Za-z0-9+])[A-Za-z0-9+/]{21}[AQgw](?![A-Za-z0-9+])"),
)
_LONG_ID = re.compile("[A-Za-z0-9_-]{20,}")
_WORD = re.compile("[A-Za-z0-9]{8,}")
_CAPITALIZED_WORD = re.compile("[AEIOU][a-z]+|[A-Z][a-z]{0,2}[aeiouy][a-z]*")
_BASE64 = re.compile("([A-Za-z0-9+/]{16,})={0,2}")
_DIGIT_OR_CAPITAL_INSIDE_A_WORD = re.compile("[A-Za-z][A-Z0-9]|[0-9][A-Za-z]")


def has_token(text: str) -> bool:
    """Return whether a decoded path, segment or query value holds a token.

    Words are not joined across a space, and across a plus only if the whole is Base64.
    """
    if _UUID.search(text) or _PADDED_BASE64.search(text):
        return True
    # A number of up to 19 digits may be a timestamp.
    if any(len(found) >= 20 or not found.isdigit() for found in _HEX.findall(text)):
        return True
    if not _DIGIT_OR_CAPITAL_INSIDE_A_WORD.search(text):
        return False  # Most paths need no scoring.
    if any(map(_looks_random, {*_WORD.findall(text), *_LONG_ID.findall(text)})):
        return True
    # Few names have this exact form, so a low score is enough.
    if any(_score(found) >= -20 for form in _BASE64_OF_16_BYTES for found in form.findall(text)):
        return True
    return "+" in text and any(is_base64_token(each) for each in text.split("/") if "+" in each)


def is_base64_token(segment: str) -> bool:
    """Return whether a whole decoded segment is a Base64 token, so its pluses are not spaces."""
    found = _BASE64.fullmatch(segment)
    if found is None or not _DIGIT_OR_CAPITAL_INSIDE_A_WORD.search(segment):
        return False
    return _score(found[1]) >= 0


def _looks_random(text: str) -> bool:
    score = _score(text)
    # A name in CamelCase changes case as often as random text, but consists of syllables.
    if sum(map(len, _CAPITALIZED_WORD.findall(text))) >= max(7, 0.6 * len(text)):
        score -= 35
    if len(text) >= 20:
        return score >= -8  # The score of a name falls with its length.
    # Short names in lower case often have digits between their letters: v1alpha1, rst2html.
    return score >= (12 if text.islower() else 5)


def _score(text: str) -> int:
    classes = map(_CLASS_OF.__getitem__, f"/{text}/")
    return sum([_PAIR_SCORES[first][second] for first, second in pairwise(classes)])
