"""Throttle the requests of a run: keep ``--delay``, and back off while the site is busy."""

from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from time import monotonic, time

from ...core.response import Response
from .failures import Stopped

_FIRST_WAIT_SECONDS = 1.0
_MAX_BUSY_SECONDS = 60  # Many rate limits reset each minute, and send no Retry-After.
_MAX_RETRY_AFTER_SECONDS = 120
_FIRST_GAP_SECONDS = 0.25
_MAX_GAP_SECONDS = 5.0
_SUCCESSES_TO_SPEED_UP = 20


class Throttle:
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._gap = 0.0  # Seconds between requests. It grows each time the site gets busy.
        self._not_before = 0.0
        self._busy_since: float | None = None
        self._successes = 0

    def claim_slot(self) -> float:
        """Return 0 if a request may be sent now, or else the seconds until the next try."""
        now = monotonic()
        if now < self._not_before:
            return self._not_before - now
        self._not_before = now + max(self._delay, self._gap)
        return 0

    def slow_down(self, busy: Response) -> None:
        """Delay all requests after a busy response, about twice as long each time.

        Raise ``Stopped`` if the site asks for too long a wait, or stays busy for too long.
        """
        now, retry_after = monotonic(), _retry_after(busy)
        if retry_after > _MAX_RETRY_AFTER_SECONDS:
            raise Stopped(f"it answered {busy.status}, and asks to wait {retry_after:,} s")
        if self._busy_since is None:
            self._busy_since = now
            self._successes = 0
            self._gap = min(max(2 * self._gap, _FIRST_GAP_SECONDS), _MAX_GAP_SECONDS)
        waited = now - self._busy_since
        if waited > _MAX_BUSY_SECONDS:
            self._busy_since = None
            raise Stopped(f"it answered {busy.status} for over a minute")
        wait = max(retry_after, waited + _FIRST_WAIT_SECONDS)
        self._not_before = max(self._not_before, now + wait)

    def record_success(self, seconds_taken: float) -> None:
        """Record a response that was not busy. After enough of them, halve the gap."""
        if self._busy_since is not None and monotonic() - seconds_taken < self._busy_since:
            return  # This request was sent before the site got busy.
        self._busy_since = None
        self._successes += 1
        if self._successes % _SUCCESSES_TO_SPEED_UP == 0:
            self._gap = self._gap / 2 if self._gap > _FIRST_GAP_SECONDS / 16 else 0


def _retry_after(response: Response) -> int:
    """Return the seconds in Retry-After (RFC 9110 §10.2.3), or 0 if it is absent or invalid."""
    for value in response.values("retry-after"):
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(value)
            return int(mktime_tz(date) - time() + 1) if date else int(value)
    return 0
