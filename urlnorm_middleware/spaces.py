"""Spellings of a space in a path, and the readings and removals that they allow.

Every function is pure and takes linear time. A path here is legal URL text: ASCII, with
each ``%`` the start of an escape. Whatever is not repaired keeps the spelling it came with.
Servers decode ``%2F`` before routing, so it ends a segment as a slash does.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal
from urllib.parse import quote

from .pluses import guess_spaces, has_plain_words

Kind = Literal["literal", "plus", "encoded", "unicode", "edge", "invisible", "query"]

MAX_READINGS = 6

_SPACE = "%20"
_UNICODE_SPACES = "\u00a0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_CHARACTERS: dict[Kind, str] = {
    "unicode": _UNICODE_SPACES,
    "edge": " \t\r\n\u200e\u200f",  # These are suspicious only at a segment's edge.
    # ZWJ, ZWNJ and the soft hyphen are invisible too, but they are parts of words.
    "invisible": "\u200b\u2060\ufeff",
}
_KINDS = {quote(each): kind for kind, characters in _CHARACTERS.items() for each in characters}
# For a path in upper case: the others are pluses, and spaces with extra layers of encoding.
_SPELLING = re.compile("|".join([*_KINDS, r"\+", "%(?:25)*2B", "%25(?:25)*(?:20|U0020)"]))
# When a path holds several spellings, the earliest of these is likeliest to be its space.
# Real names hold pluses and wide spaces far more often than the first three.
_LIKELIEST_FIRST = ("%2520", "%25U0020", "%C2%A0", "+")

_DOT_OR_EMPTY_SEGMENT = re.compile(r"/(?:\.{0,2}/|\.\.?\Z)")  # RFC 3986 §3.3
_LONE_PLUS = re.compile(r"\+(?<![+/]\+)(?<!%2[Ff]\+)(?![+/]|%2[Ff]|\Z)")
_ESCAPED_PERCENT = re.compile(r"%((?:25)++)([0-9A-Fa-f]{2})?")
# A guard in front has judged the path with these still hidden, so they stay hidden.
_NEVER_UNWRAPPED = re.compile(r"[A-Za-z0-9\-._~/\\\x00-\x20\x7f]")
_MAX_ROUNDS = 4


@dataclass(slots=True)
class Mark:
    """One suspicious spelling, and where it stands in the path."""

    kind: Kind
    spelling: str
    start: int
    end: int

    @property
    def is_litter(self) -> bool:
        return self.kind in ("edge", "invisible")

    @property
    def layers(self) -> int:
        """How often a link must have been encoded again to spell a space like this."""
        wraps = self.spelling.count("25")
        if self.kind == "plus":
            return wraps + 1  # Also for "+": servers and proxies decode a "%2B".
        return wraps - self.spelling.endswith("U0020")


def has_marks(path: str) -> bool:
    """Like ``find_marks``, but quicker for the commonest link."""
    return ("%" not in path and bool(_LONE_PLUS.search(path))) or bool(find_marks(path))


def find_marks(path: str) -> list[Mark]:
    """Return the suspicious spellings of a path, from left to right."""
    path = path.upper()
    marks: list[Mark] = []
    start = 0
    for segment in path.replace("%2F", "///").split("/"):  # The offsets stay the same.
        end = start + len(segment)
        if "+" in segment or "%" in segment:
            marks += _segment_marks(path, start, end)
        start = end + 1
    return marks


def _segment_marks(path: str, start: int, end: int) -> list[Mark]:
    found = [
        Mark(_kind(match[0]), match[0], *match.span())
        for match in _SPELLING.finditer(path, start, end)
    ]
    # Narrow the segment to what lies between the litter at its edges.
    for mark in found:
        if mark.start != start or mark.kind == "plus":
            break
        start = mark.end
    for mark in reversed(found):
        if mark.end != end or mark.kind == "plus":
            break
        end = mark.start

    marks = []
    for mark in found:
        if mark.start < start or mark.end > end:
            mark.kind = "invisible" if mark.kind == "invisible" else "edge"
        elif mark.kind == "edge" or (
            mark.kind == "plus" and (mark.start == start or mark.end == end)
        ):
            continue
        marks.append(mark)
    return marks


def _kind(spelling: str) -> Kind:
    return _KINDS.get(spelling) or ("encoded" if spelling.endswith("20") else "plus")


def has_odd_segment(path: str) -> bool:
    """Tell whether a segment is ``.`` or ``..``, or is empty and not the last."""
    if "%2" in path:
        path = path.upper().replace("%2F", "/").replace("%2E", ".")
    return ("/." in path or "//" in path) and bool(_DOT_OR_EMPTY_SEGMENT.search(path))


def removal(path: str) -> str:
    """Return the path without its litter, or unchanged if that would leave an odd segment."""
    trimmed = _respell(path, (mark for mark in find_marks(path) if mark.is_litter))
    return path if has_odd_segment(trimmed) else trimmed


def repair_all(path: str) -> str:
    """Make the removal and the one reading of ``when="always"``. Idempotent."""
    if "%" not in path:
        return _LONE_PLUS.sub(_SPACE, path)
    repaired = path
    # A repair can uncover another spelling. Only a crafted path keeps doing so.
    for _ in range(_MAX_ROUNDS):
        marks = [mark for mark in find_marks(repaired) if mark.kind != "plus"]
        if not marks:
            return path if has_odd_segment(repaired) else _LONE_PLUS.sub(_SPACE, repaired)
        repaired = _unwrap(_respell(repaired, marks), _common_layers(marks))
    return path


def readings(path: str) -> Iterator[str]:
    """Yield the paths that this one may stand for, likeliest first."""
    return islice(_distinct_readings(path), MAX_READINGS)


def _distinct_readings(path: str) -> Iterator[str]:
    seen = {path}
    # The commonest link needs no weighing for its first reading, which is nearly always right.
    if has_plain_words(path) and (reading := _LONE_PLUS.sub(_SPACE, path)) != path:
        seen.add(reading)
        yield reading
    for marks, layers in _hypotheses(path):
        if marks:
            spaced = _respell(path, marks)
            for reading in (_unwrap(spaced, layers), spaced):
                if reading not in seen:
                    seen.add(reading)
                    yield reading


def _hypotheses(path: str) -> Iterator[tuple[list[Mark], int]]:
    """Yield which marks may be the spaces, each time with the layers to undo."""
    marks = [mark for mark in find_marks(path) if not mark.is_litter]
    by_spelling: dict[str, list[Mark]] = {}
    for mark in marks:
        by_spelling.setdefault(mark.spelling, []).append(mark)
    # Three at most, to leave readings for a mix.
    groups = sorted(by_spelling.values(), key=lambda group: _rank(group[0]))[:3]
    pluses = next((group for group in groups if group[0].kind == "plus"), [])
    guesses = _guesses(path, pluses)
    best_guess = next(guesses, [])

    # Whatever mangled the link spelled all its spaces alike. The rest belongs to the name.
    for group in groups:
        if group is pluses:
            yield best_guess, group[0].layers
        elif group[0].kind != "plus":
            yield group, group[0].layers
    # Or it went through several hands.
    if len(groups) > 1:
        others = [mark for mark in marks if mark.kind != "plus"]
        yield sorted(others + best_guess, key=lambda mark: mark.start), _common_layers(marks)
        yield marks, _common_layers(marks)
    for guess in guesses:
        yield guess, pluses[0].layers


def _rank(mark: Mark) -> tuple[int, int, bool]:
    if mark.spelling in _LIKELIEST_FIRST:
        return _LIKELIEST_FIRST.index(mark.spelling), 0, False
    return len(_LIKELIEST_FIRST), mark.layers, mark.kind == "plus"


def _guesses(path: str, pluses: list[Mark]) -> Iterator[list[Mark]]:
    """Yield which of these pluses, all spelled alike, may be the spaces."""
    if not pluses:
        return
    # An encoder that escaped one plus once more than these has escaped every real one.
    escaped = ("%2B", "%252B") if pluses[0].spelling == "+" else ("%25" + pluses[0].spelling[1:],)
    if "%" in path and any(spelling in path.upper() for spelling in escaped):
        yield pluses
    for indexes in guess_spaces(path, [(mark.start, mark.end) for mark in pluses]):
        yield [pluses[index] for index in indexes]


def respell_query(query: str, style: str) -> str:
    """Escape a query's literal spaces, and spell the others in the given style."""
    if style == "plus":
        return query.replace(" ", "+").replace(_SPACE, "+")
    if style == "percent":
        query = query.replace("+", _SPACE)
    return query.replace(" ", _SPACE)


def only_spaces_differ(path: str, repaired: str) -> bool:
    """Tell whether a repair did nothing but turn spellings into spaces."""
    path, repaired = path.upper(), repaired.upper()
    if _SPELLING.sub(" ", path) != _SPELLING.sub(" ", repaired):
        return False
    pairs = zip(_SPELLING.finditer(path), _SPELLING.finditer(repaired), strict=True)
    return all(new[0] in (old[0], _SPACE) for old, new in pairs)


def _respell(path: str, marks: Iterable[Mark]) -> str:
    """Drop the marks that are litter, and make spaces of the others."""
    parts = []
    position = 0
    for mark in marks:
        parts += [path[position : mark.start], "" if mark.is_litter else _SPACE]
        position = mark.end
    return "".join(parts) + path[position:]


def _common_layers(marks: list[Mark]) -> int:
    return min((mark.layers for mark in marks if mark.kind == "encoded"), default=0)


def _unwrap(path: str, layers: int) -> str:
    """Undo extra layers of percent-encoding."""

    def unwrap_escape(match: re.Match[str]) -> str:
        wraps, code = len(match[1]) // 2, match[2] or ""
        stays_wrapped = not code or _NEVER_UNWRAPPED.match(chr(int(code, 16)))
        return "%" + "25" * max(wraps - layers, 1 if stays_wrapped else 0) + code

    return _ESCAPED_PERCENT.sub(unwrap_escape, path) if layers and "%25" in path else path
