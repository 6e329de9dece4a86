"""Tell whether a URL holds a secret, by the name of a value or by its looks."""

import re
from urllib.parse import unquote

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Some names run their words together: apikey, csrftoken, sessionid.
_SECRET_WORD = re.compile(
    r"(?:api|access)?key|sig|[a-z]*(?:token|signature|secret|password)|session(?:id)?"
)
_LAYERS = re.compile("%(?:25)++")
_PARAMETER = re.compile(r"(?<![^&;])([^&;=]*+)=([^&;]++)")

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


def holds_secret(path: str, query: str) -> bool:
    """When in doubt, it does."""
    if looks_random(_decoded(path)):
        return True
    return bool(query) and (
        any(_is_secret(*parameter) for parameter in _PARAMETER.findall(query))
        or looks_random(_decoded(query))
    )


def looks_random(text: str) -> bool:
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


def names_a_secret(name: str) -> bool:
    return any(_SECRET_WORD.fullmatch(word.lower()) for word in _WORD.findall(name))


def _decoded(text: str) -> str:
    """Escapes look random, so those of a link that was encoded twice have to go too."""
    return unquote(_LAYERS.sub("%", text)) if "%" in text else text


def _is_secret(name: str, value: str) -> bool:
    """A value with a space is a name, as in ``?key=Annual Report.pdf``."""
    return " " not in value and "%20" not in value and names_a_secret(unquote(name))
