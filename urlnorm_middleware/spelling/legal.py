"""Turn what a client or a page wrote into legal URL text, and change nothing else.

*Raw text* is a ``str`` in which each character stands for one byte, as in WSGI (PEP 3333).
"""

import re
from urllib.parse import quote

# RFC 3986 §3.3 and §3.4. Brackets are illegal in a query too, but clients send them bare.
_LEGAL = "-A-Za-z0-9._~/!$&'()*+,;=:@"
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_C0_AND_SPACE = "".join(map(chr, range(0x21)))
_TABS_AND_LINE_BREAKS = str.maketrans("", "", "\t\r\n")


class _EscapeTable(dict[int, str]):
    """A table for ``str.translate`` that percent-encodes all but the allowed characters.

    It is faster than ``re.sub``, which would call a function for each character.
    """

    def __init__(self, allowed: str) -> None:
        self._illegal = re.compile(f"[^{allowed}]")
        for code in range(256):
            self[code] = f"%{code:02X}" if self._illegal.match(chr(code)) else chr(code)

    def __missing__(self, code: int) -> str:
        return quote(utf8_bytes(chr(code)))  # Some test clients pass Unicode, not raw text.

    def escape(self, raw: str) -> str:
        return raw.translate(self) if self._illegal.search(raw) else raw


escape_decoded = _EscapeTable(_LEGAL).escape
# These two leave a stray "%" as it is, as a browser does.
escape_path_characters = _EscapeTable(f"{_LEGAL}%").escape
escape_query_characters = _EscapeTable(rf"{_LEGAL}%?\[\]").escape
escape_non_ascii = _EscapeTable(r"\x00-\x7f").escape
escape_unprintable = _EscapeTable(" -~").escape


def utf8_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def raw_text(text: str) -> str:
    """Return the UTF-8 bytes of Unicode text as raw text, which is how a client sends it."""
    return text if text.isascii() else utf8_bytes(text).decode("latin-1")


def as_a_browser_reads(url: str) -> str:
    """Strip spaces and control characters, and remove tabs and line breaks (WHATWG URL §4.4)."""
    return without_line_breaks(url.strip(_C0_AND_SPACE))


def without_line_breaks(text: str) -> str:
    """Remove line breaks and tabs, as browsers do."""
    return text.translate(_TABS_AND_LINE_BREAKS)


def escape_path(raw: str) -> str:
    """Escape what is illegal in a path, and leave every other spelling alone."""
    return escape_path_characters(_STRAY_PERCENT.sub("%25", raw) if "%" in raw else raw)


def escape_query(raw: str) -> str:
    return escape_query_characters(_STRAY_PERCENT.sub("%25", raw))


def respell_query(query: str, style: str) -> str:
    """Escape a query's literal spaces, and spell its encoded spaces in the given style."""
    if style == "plus":
        return query.replace(" ", "+").replace("%20", "+")
    if style == "percent":
        query = query.replace("+", "%20")
    return query.replace(" ", "%20")
