"""When a crawl reaches its page limit, suggest a pattern that excludes the crawler trap."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ...offline.masking import MASK, without_secrets
from ..walk.requests import QueuedRequest
from ..walk.traps import ESCAPE_OR_NUMBER, parameters_of


class Trap(NamedTuple):
    example: str
    pattern: str


def find_trap(requests: list[QueuedRequest]) -> Trap | None:
    """Return the series, the path or else the parameter that took over half of the requests."""
    if found := _majority(requests, lambda request: [request.series]):
        _, example = found
        pattern = _pattern_of_series(example).replace(re.escape(MASK), "[^&;]*")
        return Trap(example, f"^{pattern}$")
    if found := _majority(requests, lambda request: [request.target.partition("?")[0]]):
        path, example = found
        return Trap(example, f"^{_escape(path)}\\?")
    if found := _majority(requests, _parameter_names):
        name, example = found
        return Trap(example, f"[?&;]{_escape(name)}=")
    return None


def _majority(
    requests: list[QueuedRequest], keys_of: Callable[[QueuedRequest], list[str]]
) -> tuple[str, str] | None:
    """Return the key that over half of the requests have, and the target of one of them."""
    counts = Counter(key for request in requests for key in keys_of(request))
    for key, count in counts.most_common(1):
        if count > max(len(requests) / 2, 1):
            example = next(request for request in requests if key in keys_of(request))
            return key, without_secrets(example.target)
    return None


def _parameter_names(request: QueuedRequest) -> list[str]:
    parameters = parameters_of(request.target.partition("?")[2])
    return list(dict.fromkeys(name for name, _ in parameters if name))


def _pattern_of_series(url: str) -> str:
    pattern, position = "", 0
    for found in ESCAPE_OR_NUMBER.finditer(url):
        if found[1] is None:
            # A slash before the number stays, so that the pattern is easy to read.
            start = found.start() + 1 if found[0].startswith("/") else found.start()
            pattern += f"{_escape(url[position:start])}[0-9/-]+"
            position = found.end()
    return pattern + _escape(url[position:])


def _escape(text: str) -> str:
    """Return a pattern for the text that can be pasted between single quotes in a shell."""
    return re.escape(text).replace("'", ".")
