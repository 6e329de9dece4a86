"""The paths that a suspicious one may stand for: its candidates, and its trimmed form."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from .always import BLANK_AT_EDGE
from .escapes import SLASH, SLASHES, decode, has_odd_segment, remove_layers, shared_layers
from .marks import (
    LONE_PLUS,
    PLUS,
    SPELLINGS,
    Mark,
    Meaning,
    find_layer,
    find_marks,
    is_blank,
    pattern_of,
    respell,
)
from .pluses import ENDS_IN_TWO_PLUSES, guess_spaces, has_plain_words, without_known_notations

MAX_CANDIDATES = 6
# No real name has more marks. To save time, such a path gets one candidate and is not trimmed.
_MAX_MARKS = 128
# A trimmed path can have blanks to trim again. Only a crafted one needs more trims than this.
_MAX_TRIMS = 3

# If a path holds several of these spellings, the one listed first most likely stands for a space.
# Pluses and wide spaces come last, since real names often hold them.
_LIKELIEST_FIRST = ("%0A", "%2520", "%25U0020", "%25C2%25A0", "%C3%82%C2%A0", "%A0", "%C2%A0", "+")
# Two spaces at the end of a segment: form decoding turns "c++" into "c%20%20".
_LOST_PLUSES = re.compile(
    "".join(f"(?<!{each})" for each in (*SLASHES, "%20")) + rf"%20%20(?={SLASH}|\Z)"
)
_KNOWN_LOST_PLUSES = re.compile(
    rf"((?:{SLASH})(?:{'|'.join(sorted(ENDS_IN_TWO_PLUSES))}))%20%20(?={SLASH}|\Z)", re.IGNORECASE
)
_ANY_SPACE = re.compile(f"{PLUS}|{pattern_of(SPELLINGS, Meaning.SPACE)}", re.IGNORECASE)


class Repair(NamedTuple):
    path: str
    only_makes_spaces: bool
    """True if the repair only turns marks into spaces, and removes no blanks and no layers."""


class MarkedPath:
    """A path with its marks, trims and candidates, which are worked out on first use."""

    __slots__ = ("_candidates", "_marks", "_trims", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._marks: list[Mark] | None = None
        self._trims: list[MarkedPath] | None = None
        self._candidates: list[Repair] | None = None

    @property
    def marks(self) -> list[Mark]:
        if self._marks is None:
            marks = list(islice(find_marks(self.text), _MAX_MARKS + 1))
            self._marks = marks or find_layer(self.text)
        return self._marks

    @property
    def has_too_many_marks(self) -> bool:
        return len(self.marks) > _MAX_MARKS

    def is_suspicious(self) -> bool:
        # A shortcut for the commonest link, which has a lone plus.
        if "%" not in self.text and LONE_PLUS.search(self.text):
            return True
        return bool(self.marks)

    def trim(self) -> str | None:
        """Return the path without its stray blanks, unless that leaves an empty or dot segment."""
        stray = [mark for mark in self.marks if mark.meaning is Meaning.STRAY]
        if not stray:
            stray = [mark for mark in self.marks if mark.may_be_trimmed]
        if not stray or self.has_too_many_marks:
            return None
        trimmed = respell(self.text, stray, "")
        # If the blanks were the only marks, the rest of the link has as many layers as they had.
        if len(stray) == len(self.marks):
            trimmed = remove_layers(trimmed, min(mark.layers for mark in stray))
        if self.text.endswith("/") and trimmed[:-1].endswith(SLASHES):
            trimmed = trimmed[:-1]  # The last segment was blank: a framework added that slash.
        return None if has_odd_segment(trimmed) else trimmed

    @property
    def trims(self) -> list["MarkedPath"]:
        """The trimmed path, the trimmed form of that, and so on. Each takes one redirect."""
        if self._trims is None:
            self._trims, path = [], self
            while len(self._trims) < _MAX_TRIMS and (trimmed := path.trim()):
                path = MarkedPath(trimmed)
                self._trims.append(path)
        return self._trims

    def candidates(self) -> Iterator[Repair]:
        """Yield the other paths that may be meant, likeliest first. Trims are not among them."""
        if self._candidates is not None:
            yield from self._candidates
            return
        found: dict[str, Repair] = {}
        for candidate in self._all_candidates():
            if candidate.path != self.text and candidate.path not in found:
                found[candidate.path] = candidate
                yield candidate
                if len(found) == MAX_CANDIDATES:
                    break
        self._candidates = list(found.values())

    def repairs(self) -> Iterator[Repair]:
        """Yield the candidates, and then each trimmed path followed by its own candidates."""
        yield from self.candidates()
        for trimmed in self.trims:
            yield Repair(trimmed.text, False)
            yield from (Repair(candidate.path, False) for candidate in trimmed.candidates())

    def has_blank_to_trim(self) -> bool:
        return any(mark.may_be_trimmed for mark in self.marks)

    def with_lost_pluses(self) -> str | None:
        """Return ``/c%2B%2B`` for ``/c%20%20``, if the segment is a name known to end in ``++``."""
        restored = _KNOWN_LOST_PLUSES.sub(r"\1%2B%2B", self.text)
        return None if restored == self.text else restored

    def has_only_pluses(self) -> bool:
        """Tell whether all marks are ``+`` or ``%2B``, and no escape was encoded again."""
        are_pluses = all(mark.spelling in ("+", "%2B") for mark in self.marks)
        return bool(self.marks) and are_pluses and not shared_layers(self.text)

    def has_only_known_pluses(self) -> bool:
        """Tell whether all marks are pluses in a mail address, version, time zone or ``c++``."""
        if not self.has_only_pluses():
            return False
        rest = without_known_notations(decode(self.text))
        return not any("+" in segment[1:-1] for segment in rest.split("/"))

    def _all_candidates(self) -> Iterator[Repair]:
        path, spaced = self.text, self._with_spaces()
        if "%20%20" in path and _LOST_PLUSES.search(path) and not self.has_too_many_marks:
            yield Repair(_LOST_PLUSES.sub("%2B%2B", path), False)
            for first in islice(self._with_spaces(), 1):
                yield Repair(_LOST_PLUSES.sub("%2B%2B", first.path), False)
        if "%25" in path and not self.has_too_many_marks:
            yield from self._with_final_no_break_space()
        if (layers := shared_layers(path)) and self._may_be_only_reencoded():
            # If the only marks are pluses that were encoded again (%252B), they are probably real,
            # so removing the layer comes first. Otherwise a candidate with spaces does.
            if not all(mark.kind == "plus" and mark.layers > 1 for mark in self.marks):
                yield from islice(spaced, 1)
            yield Repair(remove_layers(path, layers), False)
            yield Repair(remove_layers(path, 1), False)  # The name itself may hold an escape.
        yield from spaced

    def _with_final_no_break_space(self) -> Iterator[Repair]:
        """Yield a candidate for a name that really ends in a no-break space, with blanks after it.

        A trim of ``/a%2520b%25C2%25A0%20`` would remove both blanks at the end. But the no-break
        space was encoded twice like the rest of the name, so only the ``%20`` was pasted along.
        """
        reencoded = [mark for mark in self.marks if mark.is_reencoded_no_break_space]
        # Only blanks at the very end may go. To remove others could get past a proxy's access
        # rules.
        if not (reencoded and is_blank(self.text[reencoded[-1].end :])):
            return
        others = [mark for mark in self.marks if not mark.is_reencoded_no_break_space]
        if marks := [mark for mark in others if mark.may_be_space]:
            likeliest = min(marks, key=_rank)
            spaces = [mark for mark in marks if mark.spelling == likeliest.spelling]
            spaced = respell(self.text[: reencoded[-1].end], spaces, "%20")
            yield Repair(remove_layers(spaced, likeliest.layers), False)

    def _may_be_only_reencoded(self) -> bool:
        """Tell whether extra layers may be all that is wrong with the path."""
        has_blanks = any(mark.may_be_trimmed or mark.spelling == "%2520" for mark in self.marks)
        return not (has_blanks or self.has_too_many_marks)

    def _with_spaces(self) -> Iterator[Repair]:
        for spaced, layers in self._replace_marks():
            if (decoded := remove_layers(spaced, layers)) != spaced:
                yield Repair(decoded, False)
            yield Repair(spaced, True)

    def _replace_marks(self) -> Iterator[tuple[str, int]]:
        """Yield the path with some marks turned into spaces, and the layers that those imply."""
        path = self.text
        # The commonest link needs no ranking for its first candidate, which is usually right.
        if has_plain_words(path):
            yield LONE_PLUS.sub("%20", path), 0
        marks = [mark for mark in self.marks if mark.may_be_space]
        if not self.has_too_many_marks:
            for spaces, layers in _likely_spaces(path, marks):
                if spaces:
                    yield respell(path, spaces, "%20"), layers
        elif not BLANK_AT_EDGE.search(spaced := _ANY_SPACE.sub("%20", path)):
            yield spaced, _common_layers(marks)


def _likely_spaces(path: str, marks: list[Mark]) -> Iterator[tuple[list[Mark], int]]:
    """Yield groups of marks that may be the spaces, likeliest first, each with its layers."""
    by_spelling: dict[str, list[Mark]] = {}
    for mark in marks:
        by_spelling.setdefault(mark.spelling, []).append(mark)
    # Try at most three spellings on their own, so that MAX_CANDIDATES leaves room for mixes.
    groups = sorted(by_spelling.values(), key=lambda group: _rank(group[0]))[:3]
    pluses = next((group for group in groups if group[0].kind == "plus"), [])
    guesses = pluses_as_spaces(path, pluses)
    best_guess = next(guesses, [])

    # Whatever mangled the link spelled all its spaces alike. The rest belongs to the name.
    for group in groups:
        if group is pluses:
            yield best_guess, group[0].layers
        elif group[0].kind != "plus":
            yield group, group[0].layers
    # Or several programs mangled it, each in its own way.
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


def pluses_as_spaces(path: str, pluses: list[Mark]) -> Iterator[list[Mark]]:
    """Yield the subsets of these pluses that may be spaces. All have the same spelling."""
    if not pluses:
        return
    # If other pluses are encoded more often than these, as in "C%2B%2B+Primer", those are the real
    # ones and all of these are spaces.
    escaped = ("%2B", "%252B") if pluses[0].spelling == "+" else ("%25" + pluses[0].spelling[1:],)
    if "%" in path and any(spelling in path.upper() for spelling in escaped):
        yield pluses
    elif shared_layers(path) == pluses[0].layers:
        # "K%25C3%25B6ln%2B%2BHbf" was encoded twice, so a real plus would be "%252B".
        decoded = decode(path)
        if without_known_notations(decoded) == decoded:
            yield pluses
    for indexes in guess_spaces(path, [(mark.start, mark.end) for mark in pluses]):
        yield [pluses[index] for index in indexes]


def _common_layers(marks: list[Mark]) -> int:
    return min((mark.layers for mark in marks if mark.kind == "encoded"), default=0)
