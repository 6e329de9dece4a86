"""The secrets in a URL, known by the name of a value or by their looks."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from .escapes import decode_all_layers

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Some names run their words together: apikey, csrftoken, sessionid.
_SECRET_WORD = re.compile(
    r"(?:api|access)?key|sig|[a-z]*(?:token|signature|secret|password)|session"
    r"|[a-z]*sess(?:ion)?id"
)
# A value may hold another URL, whose query is then encoded: ?next=%2Fa%3Ftoken%3D1
_NAME = re.compile(r"(?:[?&;#]|%3F|%26)((?:[\w.\[\]-]|%5[BD])++)(?:(=)|%3D)", re.IGNORECASE)
_VALUE = re.compile("[^&;#]*+")
_ENCODED_VALUE = re.compile("(?:(?!%26)[^&;#])*+")
_LOGIN = re.compile(r"(?<=//)[^/?#@:]*+:[^/?#]*@")
MASK = "***"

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
    if looks_random(decode_all_layers(path)):
        return True
    return bool(query) and (
        any(_secret_values(f"?{query}")) or looks_random(decode_all_layers(query))
    )


def without_secrets(url: str) -> str:
    """Drop a login, and mask each value whose name says that it is a secret."""
    if "@" in url:
        url = _LOGIN.sub("", url)
    kept, position = [], 0
    for start, end in _secret_values(url):
        kept.append(url[position:start])
        position = end
    return MASK.join([*kept, url[position:]])


def _secret_values(url: str) -> Iterator[tuple[int, int]]:
    position = 0
    while name := _NAME.search(url, position):
        position = name.end()
        if names_a_secret(unquote(name[1])):
            pattern = _VALUE if name[2] else _ENCODED_VALUE
            text = pattern.match(url, position)[0]  # type: ignore[index]
            position += len(text)
            # A value with a space is a name, as in "?key=Annual Report.pdf".
            if text and " " not in text and "%20" not in text:
                yield name.end(), position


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
