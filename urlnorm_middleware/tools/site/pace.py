"""How fast a site may be asked. All requests of a run share one pace."""

from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from time import monotonic, time

from ...core.response import Response
from .failures import Stopped

_FIRST_WAIT_SECONDS = 1.0
_PATIENCE_SECONDS = 60  # Many limiters count by the minute, and name no time.
_LONGEST_NAMED_WAIT_SECONDS = 120
_FIRST_GAP_SECONDS = 0.25
_LONGEST_GAP_SECONDS = 5.0
_GOOD_ANSWERS_TO_SPEED_UP = 20


class Pace:
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._gap = 0.0  # Between two requests, because the site was busy.
        self._not_before = 0.0
        self._busy_since: float | None = None
        self._good_answers = 0

    def claim_slot(self) -> float:
        """Return the seconds to wait before asking again, or 0 if a request is to go now."""
        now = monotonic()
        if now < self._not_before:
            return self._not_before - now
        self._not_before = now + max(self._delay, self._gap)
        return 0

    def slow_down(self, busy: Response) -> None:
        """Make all requests wait, about twice as long each time until one gets through."""
        now, named = monotonic(), _retry_after(busy)
        if named > _LONGEST_NAMED_WAIT_SECONDS:
            raise Stopped(f"it answered {busy.status}, and asks to wait {named:,} s")
        if self._busy_since is None:
            self._busy_since = now
            self._good_answers = 0
            self._gap = min(max(2 * self._gap, _FIRST_GAP_SECONDS), _LONGEST_GAP_SECONDS)
        waited = now - self._busy_since
        if waited > _PATIENCE_SECONDS:
            self._busy_since = None
            raise Stopped(f"it answered {busy.status} for over a minute")
        wait = max(named, waited + _FIRST_WAIT_SECONDS)
        self._not_before = max(self._not_before, now + wait)

    def note_good_answer(self, seconds_taken: float) -> None:
        if self._busy_since is not None and monotonic() - seconds_taken < self._busy_since:
            return  # It was on its way before the site got busy.
        self._busy_since = None
        self._good_answers += 1
        if self._good_answers % _GOOD_ANSWERS_TO_SPEED_UP == 0:
            self._gap = self._gap / 2 if self._gap > _FIRST_GAP_SECONDS / 16 else 0


def _retry_after(answer: Response) -> int:
    """RFC 9110 §10.2.3"""
    for value in answer.values("retry-after"):
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(value)
            return int(mktime_tz(date) - time() + 1) if date else int(value)
    return 0
