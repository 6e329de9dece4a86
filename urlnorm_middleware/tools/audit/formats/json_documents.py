"""Read JSON in which line breaks mean nothing. Only a small part of it is in memory at a time."""

import re
from collections.abc import Iterator
from itertools import chain
from json import JSONDecodeError
from typing import Any

import ijson

from .fields import Hit
from .input_file import MAX_LINE, InputFile
from .logs import JSON, OBJECT_START, LogReader

_MAX_DEPTH = 100
_MAX_ITEMS = 200  # No record has more in one list or object, so these are records themselves.
_FEWEST_ALIKE = 3  # Two objects that are alike prove nothing: they may be the ends of one link.
_PLAIN_START = re.compile(r"\[\s*+(?:\{|\]\s*+\Z)|\{(?: *+\n|.*\[ *+\n)")


def is_json_document(start: str) -> bool:
    """Tell it from a log, whose first line holds one object, or one that was cut short."""
    start = start.lstrip()[:MAX_LINE]
    if _PLAIN_START.match(start):
        return True
    if not OBJECT_START.match(start):
        return False
    if "\n" not in start.rstrip():
        return True
    try:
        _, end = JSON.raw_decode(start)
    except JSONDecodeError as error:
        return error.lineno > 2
    except (ValueError, RecursionError):
        return False
    return "\n" in start[:end]


def read_json_document(file: InputFile, pieces: Iterator[str]) -> Iterator[Hit | None]:
    file.notice("is a log")
    log = LogReader(file)
    try:
        for entry, is_whole in _entries_in(pieces):
            hits = log.read_json(entry)
            is_empty_wrapper = [] in entry.values()
            yield from hits if any(hits) or (is_whole and not is_empty_wrapper) else ()
    except (ijson.JSONError, ValueError, RecursionError):
        file.notice_loss("the JSON is broken or cut off, and the rest was not read")
        yield None


def _entries_in(pieces: Iterator[str]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield each of a file's values, but a long list in parts, and tell which of the two it is."""
    outer: list[tuple[Any, str]] = []  # What holds the open container, and under which key.
    container: Any = []
    key = ""
    try:
        for event, value in chain.from_iterable(_events_in(pieces)):
            if event == "map_key":
                key = value
                continue
            if event == "start_map" or event == "start_array":
                outer.append((container, key))
                container = {} if event == "start_map" else []
                if len(outer) > _MAX_DEPTH:
                    raise RecursionError
                continue
            if event == "end_map" or event == "end_array":
                value = _with_records_in_a_list(container) if event == "end_map" else container
                container, key = outer.pop()
            if not outer:
                yield value if type(value) is dict else {"": value}, True
            elif type(container) is list:
                container.append(value)
            else:
                container[key] = value
            if len(container) > _MAX_ITEMS:
                yield _take_most(container, outer[-1][1]), False
    except (ijson.JSONError, RecursionError):
        lists = (each for each, _ in [*outer, (container, key)] if type(each) is list)
        yield from (({"": items}, False) for items in lists)
        raise


def _events_in(pieces: Iterator[str]) -> Iterator[list[tuple[str, Any]]]:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    try:
        for piece in pieces:
            parser.send(piece.encode())
            yield events
            events.clear()
        parser.close()
    except ijson.JSONError:
        yield events
        raise


def _take_most(container: Any, key: str) -> dict[str, Any]:
    """A few items stay, by which the rest of the container is still known for what it is."""
    if type(container) is list:
        return {key: [container.pop(0) for _ in range(_MAX_ITEMS - _FEWEST_ALIKE)]}
    names = list(container)[:-_FEWEST_ALIKE]
    return _with_records_in_a_list({name: container.pop(name) for name in names})


def _with_records_in_a_list(members: dict[str, Any]) -> dict[str, Any]:
    """An object may map IDs to records."""
    for each in members.values():
        if type(each) is not dict:
            return members
    are_alike = len(members) >= _FEWEST_ALIKE and set.intersection(*map(set, members.values()))
    return {"": list(members.values())} if are_alike else members
