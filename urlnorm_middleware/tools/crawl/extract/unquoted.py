"""The attributes with no quotes that a space may have cut, as in ``<a href=/user/Mira Holt>``."""

import html
import re
from functools import cached_property

CUT_ATTRIBUTES = frozenset(["href", "src", "poster", "style"])

# Real attributes that have no value. Minified HTML puts them right after an unquoted URL.
_FLAGS = frozenset(
    "allowfullscreen alt async autoplay class controls crossorigin defer disabled download hidden "
    "ismap itemscope loop muted nomodule playsinline target title".split()
)
_CUT = re.compile(
    rf"""\s(?:{"|".join(sorted(CUT_ATTRIBUTES))})=([^\s"'<>][^\s<>]*+)"""
    r"((?: ++[^\s=<>]++(?!\s*+=))++)",
    re.ASCII | re.IGNORECASE,
)
_END_OF_TAG = re.compile(r"(\.\w{2,4})/\Z")
_FIRST_NAME = re.compile("[ /]*+([^ /]*+)")


class UnquotedValues:
    """Searches the source of a page, since the tokenizer drops quotes and lowercases names."""

    def __init__(self, text: str) -> None:
        self._text = text

    def joined(self, value: str, next_name: str) -> list[str]:
        """Return ``["/user/Mira Holt"]`` for the value ``/user/Mira`` and the name ``holt``."""
        if next_name in _FLAGS or next_name.startswith("data-"):
            return []
        return list(self._joined.get((value, next_name), ()))

    @cached_property
    def _joined(self) -> dict[tuple[str, str], dict[str, None]]:
        found: dict[tuple[str, str], dict[str, None]] = {}
        for start, rest in _CUT.findall(self._text):
            words = rest.split(" ")
            while words and words[-1].lower() in (*_FLAGS, "", "/"):
                words.pop()
            whole = html.unescape(start + " ".join(words))
            key = html.unescape(start), _FIRST_NAME.match(rest)[1].lower()  # type: ignore[index]
            # In <img src=/a b.png/>, the last slash belongs to the tag and not to the URL.
            found.setdefault(key, {})[_END_OF_TAG.sub(r"\1", whole)] = None
        return found
