"""Keep passwords and secret values out of what the tools print and store."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from ...core.sender import words_in
from ...spelling.escapes import decode_all_layers
from ...spelling.tokens import has_token

# Some names run their words together: apikey, csrftoken, sessionid.
_SECRET_WORD = re.compile(
    r"(?:api|access)?key|sig|[a-z]*(?:token|signature|secret|password)|session"
    r"|[a-z]*sess(?:ion)?id"
)
# A value may hold another URL, whose query is then encoded: ?next=%2Fa%3Ftoken%3D1
_NAME = re.compile(r"(?:[?&;#]|%3F|%26)((?:[\w.\[\]-]|%5[BD])++)(?:(=)|%3D)", re.IGNORECASE)
_VALUE = re.compile("[^&;#]*+")
_ENCODED_VALUE = re.compile("(?:(?!%26)[^&;#])*+")
# A user with no password may be a token. It counts only after a scheme, since a path may hold "//".
_LOGIN = re.compile(r"(?<=://)[^/?#]*@|(?<=//)[^/?#@:]*+:[^/?#]*@")
# The name is optional: "?q3Zk8LwT5bN2xVh7RmC0g==" is a bare token, whose "=" is padding.
_PARAMETER = re.compile(r"([^&;#=]*+=(?=[^&;#=]))?([^&;#]++)")
# Under these names, even a value with spaces is a secret. Under others, such as "key", it is not.
_PASSPHRASE = re.compile("password|secret|token", re.IGNORECASE)
_SPACE = re.compile("( |%20)")
_SPACE_OR_WORD = re.compile("%20|((?:(?!%20)[^ ])++)")
MASK = "***"


def without_secrets(url: str) -> str:
    """Drop a login, and mask each query value that looks random or is named like a secret."""
    if "@" in url:
        url = _LOGIN.sub("", url)
    kept, position = [], 0
    for start, end in _secret_values(url):
        kept.append(url[position:start])
        position = end
    path, mark, query = MASK.join([*kept, url[position:]]).partition("?")
    return path + mark + _PARAMETER.sub(_mask_random_value, query)


def without_tokens(url: str, mask: Callable[[str], str] = lambda token: MASK) -> str:
    """Like ``without_secrets``, but also replace each path segment that has a token."""
    path, mark, query = without_secrets(url).partition("?")
    if _has_token(path):
        segments = [mask(each) if _has_token(each) else each for each in path.split("/")]
        # A Base64 token may hold slashes, so that no single segment looks like one.
        path = f"/{mask(path)}" if "/".join(segments) == path else "/".join(segments)
    return path + mark + query


def _has_token(text: str) -> bool:
    return has_token(decode_all_layers(text))


def _mask_random_value(parameter: re.Match[str]) -> str:
    """Mask word by word, so that a space stays visible: it may be the fault that is reported."""
    name, value = parameter.groups("")
    return name + "".join(MASK if _has_token(word) else word for word in _SPACE.split(value))


def _secret_values(url: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each word of a value whose name says that it is a secret."""
    position = 0
    while name := _NAME.search(url, position):
        position = name.end()
        if not names_a_secret(unquote(name[1])):
            continue
        pattern = _VALUE if name[2] else _ENCODED_VALUE
        position = pattern.match(url, position).end()  # type: ignore[union-attr]
        if _PASSPHRASE.search(name[1]) or not _SPACE.search(url, name.end(), position):
            words = _SPACE_OR_WORD.finditer(url, name.end(), position)
            yield from (word.span() for word in words if word[1])


def names_a_secret(name: str) -> bool:
    return any(map(_SECRET_WORD.fullmatch, words_in(name)))
