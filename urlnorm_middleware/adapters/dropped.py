"""Stop an app that keeps writing a response that was dropped."""

from math import inf
from time import monotonic

_MAX_SECONDS = 5.0


class ResponseDropped(BrokenPipeError):
    """Raised in the app, as a server does whose client has left."""


class WriteTimeout:
    """Raises once an app has written a dropped response for so long that it must be endless."""

    _deadline = inf

    def check(self) -> None:
        self._deadline = min(self._deadline, monotonic() + _MAX_SECONDS)
        if monotonic() > self._deadline:
            raise ResponseDropped("nobody reads this response")


def apps_own(error: Exception) -> Exception | None:
    """Return an error, unless it is only ``ResponseDropped``, which a task group may wrap."""
    if isinstance(error, ExceptionGroup):
        return error.split(ResponseDropped)[1]
    return None if isinstance(error, ResponseDropped) else error
