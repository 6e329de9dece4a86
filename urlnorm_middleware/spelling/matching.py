"""Tell whether one path is a repair of another, without guessing."""

from collections.abc import Iterator
from typing import NamedTuple

from .candidates import MarkedPath
from .escapes import decode_bytes, has_odd_segment, shared_layers, unwrap

_MAX_DEPTHS = 4


class Match(NamedTuple):
    path: str
    may_be_probed: bool
    """False for a trimmed path or a slug, which a guard in front has to see first."""


def match_repair(path: MarkedPath, other: str) -> Match | None:
    """Return the other path, if marks and an extra layer are all that differs."""
    goal = decode_bytes(other)
    if goal == decode_bytes(path.text) or has_odd_segment(other):
        return None
    depths = sorted({0, shared_layers(path.text), *(mark.layers for mark in path.marks)})
    for is_trim in (False, True):
        for layers in depths[:_MAX_DEPTHS]:
            if _spells(goal, _choices(path, layers, is_trim)):
                return Match(other, may_be_probed=not is_trim)
    trimmed = path.trim()  # It may have lost a blank last segment.
    if trimmed and decode_bytes(trimmed) == goal:
        return Match(other, may_be_probed=False)
    return None


def _choices(path: MarkedPath, layers: int, may_trim: bool) -> Iterator[set[str]]:
    """Yield what each piece of the path may become, decoded."""
    text, position = path.text, 0
    for mark in path.marks:
        yield {decode_bytes(unwrap(text[position : mark.start], layers))}
        choices = {decode_bytes(unwrap(text[mark.start : mark.end], layers))}
        if mark.may_be_space:
            choices.add(" ")
        if mark.spelling == "%20%20":
            choices.add("++")
        if may_trim and mark.may_be_trimmed:
            choices.add("")
        yield choices
        position = mark.end
    yield {decode_bytes(unwrap(text[position:], layers))}


def _spells(goal: str, pieces: Iterator[set[str]]) -> bool:
    ends = {0}
    for choices in pieces:
        ends = {end + len(each) for end in ends for each in choices if goal.startswith(each, end)}
        if not ends:
            return False
    return len(goal) in ends
