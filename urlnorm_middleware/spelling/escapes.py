"""Percent-escapes: decode them, and undo repeated encoding."""

import re
from codecs import getdecoder
from functools import cache

from .legal import escape_path, raw_text

SLASHES = ("/", "%2F", "%2f")  # Servers decode "%2F" before routing, so it ends a segment too.
SLASH = "|".join(SLASHES)

_DOT = r"(?:\.|%2[Ee])"  # RFC 3986 §3.3
_ODD_SEGMENT = re.compile(rf"(?:{SLASH})(?:{_DOT}{{0,2}}(?:{SLASH})|{_DOT}{{1,2}}\Z)")
# The bytes from which a layer may be removed: all but letters, digits, "-._~", both slashes, the
# space and control characters. Otherwise "/%2561dmin" could become "/admin" behind a proxy.
_SAFE_BYTES = "2[1-9A-C]|3[A-F]|40|5[BDE]|60|7[B-D]|[89A-F][0-9A-F]"
_MAX_LAYERS = 32
_LAYERS = re.compile("%(?:25)++")
REENCODED_ESCAPE = re.compile(f"%((?:25)+)(?:{_SAFE_BYTES})", re.IGNORECASE)
"""An escape that was encoded again, such as ``%25C3``. The group has a ``25`` for each layer."""

_decode_backslashes = getdecoder("unicode_escape")


def decode_bytes(path: str) -> str:
    """Decode a path as Latin-1. With many escapes, this is twenty times as fast as ``unquote``."""
    if "%" not in path:
        return path
    text, _ = _decode_backslashes(path.replace("%", r"\x").encode())
    return text


def decode(path: str) -> str:
    """Decode a path as UTF-8. Invalid bytes become U+FFFD."""
    text = decode_bytes(path)
    return text if text.isascii() else text.encode("latin-1").decode(errors="replace")


def decode_all_layers(text: str) -> str:
    """Decode text, however often it was encoded. It need not be legal URL text."""
    if "%" not in text:
        return text
    return decode(escape_path(raw_text(_LAYERS.sub("%", text))))


def has_odd_segment(path: str) -> bool:
    """Tell whether a segment is ``.`` or ``..``, or is empty and not the last."""
    return ("%2" in path or "/." in path or "//" in path) and bool(_ODD_SEGMENT.search(path))


def shared_layers(path: str) -> int:
    """Return the fewest layers among the escapes that were encoded again, or 0 if none was."""
    if "%25" not in path:
        return 0
    return min(map(len, REENCODED_ESCAPE.findall(path)), default=0) // 2


def remove_layers(path: str, layers: int) -> str:
    """Remove up to this many layers from each escape: ``%25C3`` becomes ``%C3``."""
    if not layers or "%25" not in path:
        return path
    return _layers_pattern(min(layers, _MAX_LAYERS)).sub("%", path)


@cache
def _layers_pattern(layers: int) -> re.Pattern[str]:
    return re.compile(f"%(?:25){{1,{layers}}}(?={_SAFE_BYTES})", re.IGNORECASE)
