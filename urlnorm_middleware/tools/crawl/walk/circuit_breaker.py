"""Stop sending the requests of one purpose once too many of them in a row get no response.

Each purpose is counted separately, so that a thumbnail service that is down hides no stylesheet
and no page. Results are counted in the order of the queue, which concurrency does not change.
"""

from collections import Counter

from ...site.failures import MAX_FAILURES_IN_A_ROW, too_many_failures
from ..extract.links import Purpose
from .results import Result


class CircuitBreaker:
    def __init__(self) -> None:
        self._failures: Counter[Purpose] = Counter()  # Since the last request that got a response.
        self.given_up: dict[Purpose, str] = {}
        """The purposes for which no more requests are sent, each with the cause."""

    def count(self, purpose: Purpose, result: Result) -> None:
        if result.failure and result.is_site_busy:
            self.given_up[purpose] = result.failure
        elif result.failure and result.has_no_response:
            self._failures[purpose] += 1
            if self._failures[purpose] == MAX_FAILURES_IN_A_ROW:
                self.given_up[purpose] = too_many_failures(result.failure)
        elif result.statuses:
            self._failures.clear()
