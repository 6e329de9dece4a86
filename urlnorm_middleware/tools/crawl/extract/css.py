"""The links in CSS: ``url()``, ``@import`` and the strings of ``image-set()``.

It makes one pass over the tokens of CSS Syntax Level 3, §4. The patterns also match a string or
comment that is never closed, so they never backtrack, and broken CSS takes linear time too.
"""

import re
import sys
from collections.abc import Iterator

from .places import LinkKind, RawLink, place_of

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_TOKEN = re.compile(
    r"(?=[/\"'@ui();}\\])(?:/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|\\."
    rf"|(?P<string>{_STRING})"
    rf"|(?<![\w-])url\(\s*+(?:(?P<quoted>{_STRING})\s*+\)?|(?P<bare>(?:[^)\\]++|\\.)*+)\)?)"
    r"|(?P<import>@import)|(?P<namespace>@namespace)|(?P<image_set>image-set\()"
    r"|(?P<open>\()|(?P<close>\))|(?P<end>[;}]))",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)
_HINT = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:([0-9A-Fa-f]{1,6})\s?|\n|(.))", re.ASCII)
_BLANKS = " \t\n\f\r"


def links_in_css(css: str, label: str) -> Iterator[RawLink]:
    if not _HINT.search(css):
        return
    rule = None  # The at-rule whose URL is still to come.
    depth = 0  # How many parentheses are open, counting from that of an image-set.
    for token in _TOKEN.finditer(css):
        name = token.lastgroup
        if name in ("import", "namespace"):
            rule = name
        elif name == "image_set" or (name == "open" and depth):
            depth += 1
        elif name == "close" and depth:
            depth -= 1
        elif name == "end":
            rule, depth = None, 0
        elif rule == "namespace":  # A namespace's URL is only a name, and is never fetched.
            continue
        elif name in ("quoted", "bare") or (name == "string" and (rule or depth == 1)):
            kind = LinkKind.STYLESHEET if rule == "import" else LinkKind.FILE
            rule = None
            if name == "bare":
                text = token[name].rstrip(_BLANKS)
                has_raw_space = " " in _ESCAPE.sub("", text)
                yield _unescape(text), place_of(label, kind, forbids_spaces=has_raw_space)
            else:
                quote, text = token[name][0], token[name][1:]
                yield _unescape(text.removesuffix(quote)), place_of(label, kind)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[2] or ""
    return chr(min(int(escape[1], 16), sys.maxunicode))
