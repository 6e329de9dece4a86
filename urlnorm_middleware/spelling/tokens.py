"""Recognize tokens: random text that may be a one-time link or a credential."""

import re

_HASH_OR_UUID = re.compile(r"[0-9a-f]{20}|(?:-[0-9a-f]{4}){3}-", re.IGNORECASE)
# 16 bytes fill only a part of their last character, so that is one of four.
_16_BYTES_IN_BASE64 = re.compile(r"(?<![\w+-])[\w+/-]{21}[AQgw](?![\w+-])", re.ASCII)
# A seam is where letters meet digits, the case changes, or four consonants stand in a row. Names
# have few. In a random text, about every second character is at one.
_SEAM = re.compile(
    r"[a-z](?=[A-Z0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[0-9]|[A-Z][a-z])"
    r"|(?i:[b-df-hj-np-tv-xz](?=[b-df-hj-np-tv-xz]{3}))"
)
_SEAMS_OF_A_TOKEN = 5
_LENGTH_OF_A_TOKEN = 22


def has_token(text: str) -> bool:
    """True for a token, a hash or a UUID anywhere in decoded text, but not for words or dates."""
    if _HASH_OR_UUID.search(text):
        return True
    seams = [seam.start() for seam in _SEAM.finditer(text)]
    if not seams:
        return False
    groups = zip(seams, seams[_SEAMS_OF_A_TOKEN - 1 :], strict=False)
    if any(last - first < _LENGTH_OF_A_TOKEN for first, last in groups):
        return True
    return any(map(_SEAM.search, _16_BYTES_IN_BASE64.findall(text)))


def is_base64_token(segment: str) -> bool:
    """Return whether a decoded segment is one Base64 token, so that its pluses are not spaces."""
    if not re.fullmatch(r"[A-Za-z0-9+]{16,}={0,2}", segment):
        return False
    return len(_SEAM.findall(segment)) * 3 >= len(segment)
