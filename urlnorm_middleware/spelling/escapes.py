"""Percent-escapes: decoding them, and undoing extra layers of them."""

import re
from codecs import getdecoder
from functools import cache

from .legal import escape_path, raw_text

SLASHES = ("/", "%2F", "%2f")  # Servers decode "%2F" before routing, so it ends a segment too.
SLASH = "|".join(SLASHES)

_DOT = r"(?:\.|%2[Ee])"  # RFC 3986 §3.3
_ODD_SEGMENT = re.compile(rf"(?:{SLASH})(?:{_DOT}{{0,2}}(?:{SLASH})|{_DOT}{{1,2}}\Z)")
# Every byte but letters, digits, "-._~", both slashes, the space and control characters.
# Decoding those could turn a path that a guard in front has let pass into one that it would not.
_UNWRAPPABLE = "2[1-9A-C]|3[A-F]|40|5[BDE]|60|7[B-D]|[89A-F][0-9A-F]"
_MAX_LAYERS = 32
_LAYERS = re.compile("%(?:25)++")
WRAPPED = re.compile(f"%((?:25)+)(?:{_UNWRAPPABLE})", re.IGNORECASE)
"""An escape that was escaped again."""

_decode_backslashes = getdecoder("unicode_escape")


def decode_bytes(path: str) -> str:
    """Decode to one character a byte. On many escapes, ``unquote`` is twenty times slower."""
    if "%" not in path:
        return path
    text, _ = _decode_backslashes(path.replace("%", r"\x").encode())
    return text


def decode(path: str) -> str:
    text = decode_bytes(path)
    return text if text.isascii() else text.encode("latin-1").decode(errors="replace")


def decode_all_layers(text: str) -> str:
    """Decode any text, however often it was encoded."""
    if "%" not in text:
        return text
    return decode(escape_path(raw_text(_LAYERS.sub("%", text))))


def has_odd_segment(path: str) -> bool:
    """Tell whether a segment is ``.`` or ``..``, or is empty and not the last."""
    return ("%2" in path or "/." in path or "//" in path) and bool(_ODD_SEGMENT.search(path))


def shared_layers(path: str) -> int:
    """Return how many extra layers of percent-encoding all escapes that have any have in common."""
    if "%25" not in path:
        return 0
    return min(map(len, WRAPPED.findall(path)), default=0) // 2


def unwrap(path: str, layers: int) -> str:
    """Undo extra layers of percent-encoding."""
    if not layers or "%25" not in path:
        return path
    return _wrapping(min(layers, _MAX_LAYERS)).sub("%", path)


@cache
def _wrapping(layers: int) -> re.Pattern[str]:
    return re.compile(f"%(?:25){{1,{layers}}}(?={_UNWRAPPABLE})", re.IGNORECASE)
