"""The table of suspicious spellings, and the search for them in a path."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import Literal, NamedTuple
from urllib.parse import quote

from .escapes import REENCODED_ESCAPE, SLASH, SLASHES

Kind = Literal["literal", "plus", "encoded", "unicode", "edge", "invisible", "query"]


class Meaning(Enum):
    """What a spelling means inside a segment. At a segment's start or end, blanks are stray."""

    SPACE = auto()
    """It may stand for a space."""
    STRAY = auto()
    """It was pasted along by accident, and is trimmed."""
    TEXT = auto()
    """It is part of the name."""
    LINE_BREAK = auto()
    """It and the blanks around it may stand for one space. Otherwise they are trimmed."""
    HYPHEN = auto()
    """A soft hyphen. Real names have them too, so it is trimmed only after all stray blanks."""
    JOINER = auto()
    """A zero-width joiner or non-joiner. It is trimmed only along with an adjacent blank."""
    LAYER = auto()
    """An escape that was encoded again. It gets a mark only in a path without other marks."""


class Spelling(NamedTuple):
    kind: Kind
    meaning: Meaning
    pattern: str  # Matches URL text in upper case.
    needs_evidence: bool = True  # If true, when="always" leaves this spelling alone.


def _any_of(characters: str) -> str:
    escapes = sorted(quote(character) for character in characters)
    # Sharing the first bytes makes the pattern faster, since re tries each alternative in turn.
    groups = groupby(escapes, key=lambda escape: escape[:-2])
    return "|".join(f"{head}(?:{'|'.join(each[-2:] for each in group)})" for head, group in groups)


def _character_range(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


_WIDE_SPACES = "\xa0\u202f\u205f\u3000" + _character_range(0x2000, 0x200A)
_OTHER_WHITE_SPACE = "\v\f\x85\u1680\u2028\u2029"
_OTHER_BIDI_CONTROLS = (
    "\u061c" + _character_range(0x202A, 0x202E) + _character_range(0x2066, 0x2069)
)
# Latin-1's no-break space: the byte A0, unless it is part of a UTF-8 character.
_LONE_A0 = "%A0(?<!%[C-F].%A0)(?<!%[EF].%[89AB].%A0)(?<!%F.%[89AB].%[89AB].%A0)"

PLUS = r"\+|%(?:25)*2B"
SPELLINGS = (
    Spelling("edge", Meaning.TEXT, "%20", needs_evidence=False),
    Spelling("encoded", Meaning.SPACE, "%25(?:25)*+(?:20|U0020)", needs_evidence=False),
    Spelling("encoded", Meaning.SPACE, "%25(?:25)*+C2%25(?:25)*+A0"),
    Spelling("unicode", Meaning.SPACE, _any_of(_WIDE_SPACES), needs_evidence=False),
    Spelling("unicode", Meaning.SPACE, _any_of(_OTHER_WHITE_SPACE)),
    Spelling("unicode", Meaning.SPACE, f"%C3%82%C2%A0|{_LONE_A0}"),  # U+00A0, garbled by Latin-1.
    Spelling("invisible", Meaning.LINE_BREAK, _any_of("\t\r\n"), needs_evidence=False),
    Spelling("invisible", Meaning.STRAY, _any_of("\u200b\u2060\ufeff"), needs_evidence=False),
    Spelling("invisible", Meaning.STRAY, _any_of("\ufffc")),
    Spelling("invisible", Meaning.HYPHEN, _any_of("\xad\u180e")),
    Spelling("invisible", Meaning.JOINER, _any_of("\u200c\u200d")),
    Spelling("edge", Meaning.TEXT, _any_of("\u200e\u200f"), needs_evidence=False),
    Spelling("edge", Meaning.TEXT, _any_of(_OTHER_BIDI_CONTROLS)),
)


def pattern_of(spellings: Iterable[Spelling], *meanings: Meaning) -> str:
    """Return a pattern for any one of the spellings, or of those with one of these meanings."""
    patterns = [each.pattern for each in spellings if not meanings or each.meaning in meanings]
    return f"(?:{'|'.join(patterns)})"


def _with_neighbours(spelling: Spelling) -> str:
    """Return the pattern of a mark: a spelling, and the neighbours that are trimmed with it."""
    if spelling.meaning in (Meaning.STRAY, Meaning.HYPHEN):
        return f"{_JOINER}*+(?:{spelling.pattern})(?:{spelling.pattern}|{_JOINER})*+"
    return spelling.pattern if spelling.meaning is Meaning.SPACE else f"(?:{spelling.pattern})++"


_BLANK = pattern_of(SPELLINGS)
_JOINER = pattern_of(SPELLINGS, Meaning.JOINER)
_BLANK_BUT_NO_JOINER = re.compile(
    pattern_of(each for each in SPELLINGS if each.meaning is not Meaning.JOINER)
)
_JOINERS = re.compile(f"{_JOINER}++")
_LINE_BREAK = re.compile(pattern_of(SPELLINGS, Meaning.LINE_BREAK))
_PART_OF_THE_NAME = re.compile(f"{pattern_of(SPELLINGS, Meaning.TEXT, Meaning.JOINER)}++")
_INNER_PLUS = f"(?:{PLUS})(?!{_BLANK}*+(?:{SLASH}|\\Z))"
_BLANKS_OR_PLUS = re.compile(f"(?=[%+])(?:({_BLANK}{_BLANK}*+)|{_INNER_PLUS})")
_SPELLING = re.compile("|".join(f"({_with_neighbours(each)})" for each in SPELLINGS))
_INVISIBLE = (Meaning.STRAY, Meaning.HYPHEN, Meaning.JOINER)
_LAYERS = re.compile("%((?:25)*)")

_NOT_AFTER_A_SLASH = "".join(rf"(?<!{slash}\+)" for slash in SLASHES)
LONE_PLUS = re.compile(rf"\+(?<!\+\+){_NOT_AFTER_A_SLASH}(?!\+|{SLASH}|\Z)")
"""A plus that is not next to another plus, and does not start or end a segment."""


@dataclass(slots=True)
class Mark:
    """One suspicious spelling, in upper case, and its position in the path."""

    kind: Kind
    meaning: Meaning
    spelling: str
    start: int
    end: int

    @property
    def layers(self) -> int:
        """How many extra rounds of encoding it takes to give this spelling."""
        # A space that became "+" and then "%2B" was encoded twice. A bare "+" counts the same,
        # since a server may have decoded it from "%2B".
        layers = extra_layers(self.spelling)
        return layers + 1 if self.kind == "plus" else layers

    @property
    def may_be_space(self) -> bool:
        return self.meaning is Meaning.SPACE or self.meaning is Meaning.LINE_BREAK

    @property
    def is_reencoded_no_break_space(self) -> bool:
        """True for a no-break space with one or more layers, such as ``%25C2%25A0``."""
        return self.spelling.endswith("25A0")

    @property
    def may_be_trimmed(self) -> bool:
        return self.meaning is not Meaning.SPACE and self.meaning is not Meaning.LAYER


def extra_layers(spelling: str) -> int:
    """Return the number of layers of a spelling's first escape."""
    found = _LAYERS.match(spelling)
    if found is None:
        return 0
    layers = len(found[1]) // 2
    # In "%25U0020", the "%25" is no layer: escape_path made it from the "%" of "%u0020".
    return layers - 1 if spelling.endswith("U0020") else layers


def find_marks(path: str) -> Iterator[Mark]:
    """Yield the suspicious spellings of a path, from left to right."""
    path = path.upper()
    end_of_stray_blanks = 0
    for found in _BLANKS_OR_PLUS.finditer(path):
        start, end = found.span()
        if not found.lastindex:  # A plus. It is no space if it starts a segment.
            if start != end_of_stray_blanks and not path.endswith(SLASHES, 0, start):
                yield Mark("plus", Meaning.SPACE, found[0], start, end)
        elif is_at_edge(found):
            end_of_stray_blanks = end
            if not _JOINERS.fullmatch(path, start, end):
                for mark in _marks_among_blanks(path, start, end):
                    kind: Kind = "invisible" if mark.meaning in _INVISIBLE else "edge"
                    yield Mark(kind, Meaning.STRAY, mark.spelling, mark.start, mark.end)
        elif _PART_OF_THE_NAME.fullmatch(path, start, end):
            continue
        elif _LINE_BREAK.search(path, start, end):
            yield Mark("invisible", Meaning.LINE_BREAK, "%0A", start, end)
        else:
            marks = _marks_among_blanks(path, start, end)
            yield from (
                mark for mark in marks if mark.meaning not in (Meaning.TEXT, Meaning.JOINER)
            )


def find_layer(path: str) -> list[Mark]:
    """Return a mark for the first escape that was encoded again, if there is one."""
    found = REENCODED_ESCAPE.search(path)
    return [Mark("encoded", Meaning.LAYER, found[0].upper(), *found.span())] if found else []


def _marks_among_blanks(path: str, start: int, end: int) -> Iterator[Mark]:
    for found in _SPELLING.finditer(path, start, end):
        spelling = SPELLINGS[found.lastindex - 1]  # type: ignore[operator]
        yield Mark(spelling.kind, spelling.meaning, found[0], *found.span())


def strip_blanks(text: str) -> str:
    """Strip blanks from both ends of Unicode text. Zero-width joiners stay."""
    blanks = (
        each
        for each in set(text)
        if each <= " " or _BLANK_BUT_NO_JOINER.fullmatch(quote(each, errors="replace"))
    )
    return text.strip("".join(blanks))


def is_blank(text: str) -> bool:
    return bool(re.fullmatch(f"{_BLANK}++", text, re.IGNORECASE))


def is_at_edge(found: re.Match[str]) -> bool:
    """Tell whether a match in a path starts or ends a segment."""
    path, (start, end) = found.string, found.span()
    return end == len(path) or path.startswith(SLASHES, end) or path.endswith(SLASHES, 0, start)


def respell(path: str, marks: Iterable[Mark], spelling: str) -> str:
    """Replace each of the marks with this spelling."""
    between = []
    position = 0
    for mark in marks:
        between.append(path[position : mark.start])
        position = mark.end
    return spelling.join([*between, path[position:]])
