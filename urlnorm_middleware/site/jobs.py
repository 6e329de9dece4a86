"""The requests that are still to be made, and why some of them came to nothing."""

from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from .fetching import NoAnswer, TooBusy, Unreadable

_MAX_FAILURES_IN_A_ROW = 10

Work = Callable[[], Coroutine[Any, Any, None]]


class Jobs:
    """A front takes jobs until none is left. It may run several at once."""

    def __init__(self) -> None:
        self.problems: dict[str, None] = {}
        """Why the result is not complete."""
        self._waiting: deque[tuple[str, Work]] = deque()
        self._failures = 0
        self._is_stopped = False

    def __len__(self) -> int:
        return 0 if self._is_stopped else len(self._waiting)

    def add(self, target: str, work: Work, *, first: bool = False) -> None:
        self._waiting.insert(0 if first else len(self._waiting), (target, work))

    def take(self) -> Coroutine[Any, Any, None]:
        return self._run(*self._waiting.popleft())

    def fall_short(self, cause: str) -> None:
        self.problems[cause] = None

    def stop(self, cause: str) -> None:
        self.fall_short(cause)
        self._is_stopped = True

    async def _run(self, target: str, work: Work) -> None:
        try:
            await work()
        except TooBusy as error:
            self.stop(f"{target}: {error}")
        except Unreadable as error:
            self.fall_short(f"{target}: {error}")
            self._failures += isinstance(error, NoAnswer)
            if self._failures == _MAX_FAILURES_IN_A_ROW:
                self.stop(f"stopped after {self._failures} requests in a row had no answer")
        else:
            self._failures = 0
