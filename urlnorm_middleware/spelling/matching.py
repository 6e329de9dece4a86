"""Tell whether one path is a repair of another, without guessing."""

from collections.abc import Iterator

from .candidates import MarkedPath, Repair
from .escapes import decode_bytes, has_odd_segment, shared_layers, unwrap

_MAX_DEPTHS = 4


def match_repair(path: MarkedPath, other: str) -> Repair | None:
    """Return the other path, if marks and an extra layer are all that differs."""
    goal = decode_bytes(other)
    if goal == decode_bytes(path.text) or has_odd_segment(other):
        return None
    depths = sorted({0, shared_layers(path.text), *(mark.layers for mark in path.marks)})
    if _spells(goal, _choices(path, 0, may_trim=False)):
        return Repair(other, only_makes_spaces=True)
    if any(_spells(goal, _choices(path, layers, may_trim=True)) for layers in depths[:_MAX_DEPTHS]):
        return Repair(other, only_makes_spaces=False)
    trimmed = path.trim()  # It may have lost a blank last segment.
    if trimmed and decode_bytes(trimmed) == goal:
        return Repair(other, only_makes_spaces=False)
    return None


def _choices(path: MarkedPath, layers: int, may_trim: bool) -> Iterator[set[str]]:
    """Yield what each piece of the path may become, decoded."""
    text, position = path.text, 0
    for mark in path.marks:
        yield {decode_bytes(unwrap(text[position : mark.start], layers))}
        choices = {decode_bytes(unwrap(text[mark.start : mark.end], layers))}
        if mark.may_be_space:
            choices.add(" ")
        if may_trim and mark.spelling == "%20%20":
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
