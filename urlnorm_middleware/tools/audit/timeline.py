"""Put requests in the order of time, whichever way their files run and were given."""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from .formats.times import time_in

STAMPS_TO_SAMPLE = 100


class Moment(NamedTuple):
    """A later request has a greater one."""

    time: float
    file: int
    position: int
    """In its file, counted from the oldest request."""
    has_time: bool
    """If not, ``time`` only puts it after the files that were given before."""


class _File(NamedTuple):
    latest_time: float
    has_times: bool
    is_newest_first: bool


class Timeline:
    """Requests are numbered as they are read. A time is parsed only if a verdict turns on it."""

    def __init__(self) -> None:
        self._last_numbers: list[int] = []
        self._files: list[_File] = []

    def add_file(self, last_number: int, first_stamps: list[str], last_stamp: str) -> None:
        times = [time for time in map(time_in, first_stamps) if time is not None]
        last = time_in(last_stamp)
        if times and last is not None:
            # Logs that were joined newest first also end earlier than they start.
            never_rises = all(one >= following for one, following in pairwise(times))
            file = _File(max(times[0], last), True, never_rises and times[0] > last)
        else:
            latest_so_far = max((each.latest_time for each in self._files), default=0)
            file = _File(latest_so_far, has_times=False, is_newest_first=False)
        self._last_numbers.append(last_number)
        self._files.append(file)

    def moment(self, number: int, stamp: str) -> Moment:
        index = bisect_left(self._last_numbers, number)
        file = self._files[index]
        position = -number if file.is_newest_first else number
        time = time_in(stamp) if file.has_times else None
        if time is None:
            return Moment(file.latest_time, index, position, has_time=False)
        return Moment(time, index, position, has_time=True)
