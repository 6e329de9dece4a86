"""Check whether a given path, such as a page's canonical link, is a repair of another."""

from collections.abc import Iterator

from .candidates import MarkedPath, Repair
from .escapes import decode_bytes, has_odd_segment, remove_layers, shared_layers

_MAX_LAYER_COUNTS = 4  # Each number of layers that is tried costs a pass over the path.


def match_repair(path: MarkedPath, other: str) -> Repair | None:
    """Return ``other`` as a repair, if it differs from ``path`` only in marks and layers."""
    wanted = decode_bytes(other)
    if wanted == decode_bytes(path.text) or has_odd_segment(other):
        return None
    if _can_build(wanted, _choices(path, 0, may_trim=False)):
        return Repair(other, only_makes_spaces=True)
    layer_counts = sorted({0, shared_layers(path.text), *(mark.layers for mark in path.marks)})
    for layers in layer_counts[:_MAX_LAYER_COUNTS]:
        if _can_build(wanted, _choices(path, layers, may_trim=True)):
            return Repair(other, only_makes_spaces=False)
    trimmed = path.trim()  # Unlike the choices above, a trim can drop a blank last segment.
    if trimmed and decode_bytes(trimmed) == wanted:
        return Repair(other, only_makes_spaces=False)
    return None


def _choices(path: MarkedPath, layers: int, may_trim: bool) -> Iterator[set[str]]:
    """Split the path at its marks, and yield the decoded texts that each piece may become."""
    text, position = path.text, 0
    for mark in path.marks:
        yield {decode_bytes(remove_layers(text[position : mark.start], layers))}
        choices = {decode_bytes(remove_layers(text[mark.start : mark.end], layers))}
        if mark.may_be_space:
            choices.add(" ")
        if may_trim and mark.spelling == "%20%20":
            choices.add("++")
        if may_trim and mark.may_be_trimmed:
            choices.add("")
        yield choices
        position = mark.end
    yield {decode_bytes(remove_layers(text[position:], layers))}


def _can_build(wanted: str, pieces: Iterator[set[str]]) -> bool:
    """Tell whether one choice for each piece, joined in order, gives the wanted text."""
    ends = {0}
    for choices in pieces:
        ends = {end + len(each) for end in ends for each in choices if wanted.startswith(each, end)}
        if not ends:
            return False
    return len(wanted) in ends
