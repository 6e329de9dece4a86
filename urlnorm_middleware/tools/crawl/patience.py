"""When to give up on links that get no answer.

Each role is given up by itself, so that a service for thumbnails that is down hides no stylesheet
and no page. Effects are counted in the order of recording, which no concurrency changes.
"""

from collections import Counter

from ..site.failures import MAX_FAILURES_IN_A_ROW, too_many_failures
from .effect import Effect
from .entries import Entry, Role


class Patience:
    def __init__(self) -> None:
        self._failures: Counter[Role] = Counter()  # Since the last link that got an answer.
        self._causes: dict[Role, str] = {}

    def why_given_up(self, entry: Entry) -> str | None:
        return self._causes.get(entry.role) if self._causes else None

    def note(self, entry: Entry, effect: Effect) -> None:
        if effect.why_busy is not None:
            self._causes[entry.role] = effect.why_busy
        elif effect.why_unanswered is not None:
            self._failures[entry.role] += 1
            if self._failures[entry.role] == MAX_FAILURES_IN_A_ROW:
                self._causes[entry.role] = too_many_failures(effect.why_unanswered)
        elif effect.states:
            self._failures.clear()
