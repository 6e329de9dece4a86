"""The repair for ``when="always"``. The app is not asked, so a path has only one result."""

import re

from .escapes import SLASH, has_odd_segment, remove_layers
from .marks import LONE_PLUS, SPELLINGS, Meaning, extra_layers, is_at_edge, pattern_of

_SPELLINGS = [spelling for spelling in SPELLINGS if not spelling.needs_evidence]
_BLANK = pattern_of(_SPELLINGS)
_BLANKS = re.compile(f"{_BLANK}{_BLANK}*+", re.IGNORECASE)
_STRAY = re.compile(pattern_of(_SPELLINGS, Meaning.STRAY), re.IGNORECASE)
_SPACE = re.compile(pattern_of(_SPELLINGS, Meaning.SPACE), re.IGNORECASE)
BLANK_AT_EDGE = re.compile(f"(?:{SLASH}){_BLANK}|(?>{_BLANK})(?:{SLASH}|\\Z)", re.IGNORECASE)

_MAX_ROUNDS = 4


def repair_all(path: str) -> str:
    """Remove stray blanks, and turn lone pluses and mangled spaces into ``%20``. Idempotent."""
    if not ("%" in path or "++" in path or "/+" in path or "+/" in path or path[-1:] == "+"):
        return path.replace("+", "%20")  # A shortcut: most links have only lone pluses.
    repaired = path
    # Removing a blank can join the bytes around it into another. A path in which that keeps
    # happening is crafted, and is left as it is.
    for _ in range(_MAX_ROUNDS):
        before, repaired = repaired, _repair_blanks(repaired)
        if repaired == before:
            return path if has_odd_segment(repaired) else LONE_PLUS.sub("%20", repaired)
    return path


def make_spaces(path: str) -> str:
    """Turn lone pluses and mangled spaces into ``%20``, but remove no blanks and no layers."""
    return LONE_PLUS.sub("%20", _SPACE.sub("%20", path))


def _repair_blanks(path: str) -> str:
    if BLANK_AT_EDGE.search(path):
        path = _BLANKS.sub(lambda blanks: "" if is_at_edge(blanks) else blanks[0], path)
    encoded = {each.upper() for each in set(_SPACE.findall(path)) if each.startswith("%25")}
    layers = min(map(extra_layers, encoded), default=0)
    return remove_layers(_STRAY.sub("", _SPACE.sub("%20", path)), layers)
