"""Heroku logs a request twice: its router names the host, and the app the referrer and agent."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from .fields import Hit, merged, split_origin

# As "heroku logs", Papertrail and a syslog drain write them.
_ROUTER = re.compile(r"\bheroku[\[/ ]router\b")
_APP = re.compile(r"\b(?:app|heroku)[\[/ ]web\.[0-9]")
_MAX_WAITING = 1000

_Line = tuple[bool, str, int | None]
"""Whether it is the router's, its decoded path, and its status."""


def is_heroku_log(sample: list[str]) -> bool:
    return any(map(_APP.search, sample))


def once_each(hits: Iterable[Hit | None]) -> Iterator[Hit | None]:
    """Join the two lines of each request. One that has no counterpart counts by itself."""
    waiting: dict[_Line, deque[Hit]] = {}
    for hit in hits:
        if hit is None:
            yield None
            continue
        target, status, _, _, stamp, *_ = hit
        path = unquote(split_origin(target)[1].partition("?")[0])
        is_routers = bool(_ROUTER.search(stamp))
        counterpart = not is_routers, path, status
        if counterpart in waiting:
            other = waiting[counterpart].popleft()
            if not waiting[counterpart]:
                del waiting[counterpart]
            yield merged(hit, other) if is_routers else merged(other, hit)
            continue
        alike = waiting.setdefault((is_routers, path, status), deque())
        alike.append(hit)
        if len(alike) > _MAX_WAITING:
            yield alike.popleft()
        if len(waiting) > _MAX_WAITING:
            yield from waiting.pop(next(iter(waiting)))
    for alike in waiting.values():
        yield from alike
