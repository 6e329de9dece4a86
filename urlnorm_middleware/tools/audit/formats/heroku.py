"""Merge Heroku's two lines for a request. The router's has the host, the app's the referrer."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from .fields import Hit, merged, split_origin

# The prefixes of "heroku logs", Papertrail and syslog drains.
_ROUTER = re.compile(r"\bheroku[\[/ ]router\b")
_APP = re.compile(r"\b(?:app|heroku)[\[/ ]web\.[0-9]")
_MAX_WAITING = 1000

_Line = tuple[bool, str, int | None]
"""Whether the router wrote the line, its decoded path, and its status."""


def is_heroku_log(sample: list[str]) -> bool:
    return any(map(_APP.search, sample))


def merge_pairs(hits: Iterable[Hit | None]) -> Iterator[Hit | None]:
    """Yield one hit for each pair of lines. A line with no counterpart is yielded alone."""
    waiting: dict[_Line, deque[Hit]] = {}
    for hit in hits:
        if hit is None:
            yield None
            continue
        target, status, _, _, timestamp, *_ = hit
        path = unquote(split_origin(target)[1].partition("?")[0])
        is_from_router = bool(_ROUTER.search(timestamp))
        counterpart = not is_from_router, path, status
        if counterpart in waiting:
            other = waiting[counterpart].popleft()
            if not waiting[counterpart]:
                del waiting[counterpart]
            yield merged(hit, other) if is_from_router else merged(other, hit)
            continue
        queue = waiting.setdefault((is_from_router, path, status), deque())
        queue.append(hit)
        if len(queue) > _MAX_WAITING:
            yield queue.popleft()
        if len(waiting) > _MAX_WAITING:
            yield from waiting.pop(next(iter(waiting)))
    for queue in waiting.values():
        yield from queue
