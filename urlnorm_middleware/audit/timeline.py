"""Put requests in the order of time, whichever way their files run and were given."""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import UTC, datetime

Moment = tuple[float, int]
"""A later request has a greater one."""

_TIME = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)\D{1,20}(?P<time>\d\d:\d\d:\d\d(?:\.\d+)?)"
    r"|(?P<common>\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d)"
    r"|(?<![\w./])(?P<seconds>1\d{9})(?:\d{3}){0,3}\b"
)


class Timeline:
    """Requests are numbered as they are read. Only a file's first and last time are looked at."""

    def __init__(self) -> None:
        self._last_numbers: list[int] = []
        self._files: list[tuple[float, int]] = []  # Each one's latest time, and its direction.

    def add_file(self, last_number: int, first_entry: object, last_entry: object) -> None:
        start, end = _time_in(first_entry), _time_in(last_entry)
        self._last_numbers.append(last_number)
        self._files.append((max(start, end), -1 if start > end > 0 else 1))

    def moment(self, number: int) -> Moment:
        time, direction = self._files[bisect_left(self._last_numbers, number)]
        return time, number * direction


def _time_in(entry: object) -> float:
    """Return the first time that a line, a row or a record holds, or else 0. Zones are ignored."""
    if found := _TIME.search(str(entry)):
        with suppress(ValueError):
            if found["seconds"]:
                return float(found["seconds"])
            if found["common"]:
                time = datetime.strptime(found["common"], "%d/%b/%Y:%H:%M:%S")
            else:
                time = datetime.fromisoformat(f"{found['day']}T{found['time']}")
            return time.replace(tzinfo=UTC).timestamp()
    return 0
