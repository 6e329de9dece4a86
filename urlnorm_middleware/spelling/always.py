"""The one repair of ``when="always"``, which has no evidence to choose by."""

import re

from .escapes import SLASH, has_odd_segment, unwrap
from .marks import LONE_PLUS, SPELLINGS, Meaning, extra_layers, is_at_edge, pattern_of

_SPELLINGS = [spelling for spelling in SPELLINGS if not spelling.needs_evidence]
_BLANK = pattern_of(_SPELLINGS)
_BLANKS = re.compile(f"{_BLANK}{_BLANK}*+", re.IGNORECASE)
_STRAY = re.compile(pattern_of(_SPELLINGS, Meaning.STRAY), re.IGNORECASE)
_SPACE = re.compile(pattern_of(_SPELLINGS, Meaning.SPACE), re.IGNORECASE)
BLANK_AT_EDGE = re.compile(f"(?:{SLASH}){_BLANK}|(?>{_BLANK})(?:{SLASH}|\\Z)", re.IGNORECASE)

_MAX_ROUNDS = 4


def repair_all(path: str) -> str:
    """Trim the path, and read its lone pluses and its other spaces as spaces. Idempotent."""
    if not ("%" in path or "++" in path or "/+" in path or "+/" in path or path[-1:] == "+"):
        return path.replace("+", "%20")  # The commonest link has lone pluses and nothing else.
    repaired = path
    # A repair can uncover another spelling. Only a crafted path keeps doing so.
    for _ in range(_MAX_ROUNDS):
        before, repaired = repaired, _repair_blanks(repaired)
        if repaired == before:
            return path if has_odd_segment(repaired) else LONE_PLUS.sub("%20", repaired)
    return path


def make_spaces(path: str) -> str:
    """Return what ``repair_all`` gives if it does nothing but turn spellings into spaces."""
    return LONE_PLUS.sub("%20", _SPACE.sub("%20", path))


def _repair_blanks(path: str) -> str:
    if BLANK_AT_EDGE.search(path):
        path = _BLANKS.sub(lambda blanks: "" if is_at_edge(blanks) else blanks[0], path)
    encoded = {each.upper() for each in set(_SPACE.findall(path)) if each.startswith("%25")}
    layers = min(map(extra_layers, encoded), default=0)
    return unwrap(_STRAY.sub("", _SPACE.sub("%20", path)), layers)
