"""Order requests by time, across files that may be given in any order or be newest first."""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from .formats.times import parse_time

TIMESTAMPS_TO_SAMPLE = 100


class RequestTime(NamedTuple):
    """A sort key. A later request compares greater."""

    seconds: float
    file: int
    position: int
    """The order within the file, oldest first."""
    is_known: bool
    """False if the request has no timestamp.

    ``seconds`` is then the latest time of its file or, if that has no times, of the earlier files.
    """


class _File(NamedTuple):
    latest_time: float
    has_times: bool
    is_newest_first: bool


class Timeline:
    """Turns a request's number and timestamp into a ``RequestTime``, when a verdict needs it.

    Requests are numbered across all files as they are read, so the number identifies the file.
    """

    def __init__(self) -> None:
        self._last_numbers: list[int] = []
        self._files: list[_File] = []

    def add_file(self, last_number: int, first_timestamps: list[str], last_timestamp: str) -> None:
        times = [time for time in map(parse_time, first_timestamps) if time is not None]
        last = parse_time(last_timestamp)
        if times and last is not None:
            # A file is newest first if it ends earlier than it starts, and its first times never
            # rise. The second test rules out joined logs, as from "cat access.log access.log.1".
            never_rises = all(one >= following for one, following in pairwise(times))
            file = _File(max(times[0], last), True, never_rises and times[0] > last)
        else:
            latest_so_far = max((each.latest_time for each in self._files), default=0)
            file = _File(latest_so_far, has_times=False, is_newest_first=False)
        self._last_numbers.append(last_number)
        self._files.append(file)

    def time_of(self, number: int, timestamp: str) -> RequestTime:
        index = bisect_left(self._last_numbers, number)
        file = self._files[index]
        position = -number if file.is_newest_first else number
        seconds = parse_time(timestamp) if file.has_times else None
        if seconds is None:
            return RequestTime(file.latest_time, index, position, is_known=False)
        return RequestTime(seconds, index, position, is_known=True)
