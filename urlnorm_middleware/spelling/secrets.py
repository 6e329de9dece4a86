"""The secrets in a URL, known by the name of a value or by their looks."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from .escapes import decode_all_layers
from .tokens import has_token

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


def holds_secret(path: str, query: str) -> bool:
    """When in doubt, it does."""
    if has_token(decode_all_layers(path)):
        return True
    return bool(query) and (any(_secret_values(f"?{query}")) or has_token(decode_all_layers(query)))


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


def names_a_secret(name: str) -> bool:
    return any(_SECRET_WORD.fullmatch(word.lower()) for word in _WORD.findall(name))
