"""The seen set, the queue of requests, and the budgets.

A request is a URL and a purpose, and the duplicate filter compares both. So a URL that was found as
an image and is later found as a page gets a second request. That request is for both purposes, and
replaces the first in the seen set. The order of the links thus never makes the crawl do less.
"""

from collections.abc import Callable
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count

from ...site.site import Site
from ..extract.links import Link, Purpose, Suspicion
from .requests import PENDING, READ, Budget, QueuedRequest, Status
from .traps import TrapDetector

_SIMILAR = Status("similar")
_MALFORMED = Status("dead", "no browser can parse it")
_MAX_IN_FLIGHT = 256
# How many URLs the seen set may hold beyond max_pages. Most of them are combinations of a listing's
# filters, and are never requested.
_MAX_OTHER_URLS = 500_000


class Scheduler:
    def __init__(self, site: Site, traps: TrapDetector, max_pages: int) -> None:
        self._site = site
        self._traps = traps
        self._max_pages = max_pages
        self.max_urls = max_pages + _MAX_OTHER_URLS
        self.seen: dict[str, QueuedRequest] = {}
        """The latest request for each URL."""
        self._queue = _RoundRobinQueue()
        self._spent: dict[Budget, dict[str, QueuedRequest]] = {budget: {} for budget in Budget}
        self.documents: dict[str, int] = {}
        """The targets whose documents have been read, each with its position in reading order."""

    @property
    def queue_length(self) -> int:
        return len(self._queue)

    @property
    def is_full(self) -> bool:
        return len(self.seen) >= self.max_urls

    @property
    def requested_pages(self) -> list[QueuedRequest]:
        return list(self._spent[Budget.PAGES].values())

    @property
    def max_in_flight(self) -> int:
        """How many requests may be handed out and not yet recorded.

        It is at most a quarter of the remaining page budget. Otherwise the links that were found
        first could use all of it, and leave nothing for the parts of the site that are found later.
        """
        remaining = self._max_pages - len(self._spent[Budget.PAGES])
        if not remaining:  # Only the other budgets are still in use.
            return _MAX_IN_FLIGHT
        return min(remaining // 4 + 1, _MAX_IN_FLIGHT)

    def read_so_far(self) -> Callable[[str], bool]:
        """Return a function that tells whether a target had been read at the time of this call.

        A fetch skips those targets. It gets a snapshot, since what is read while it runs depends on
        timing.
        """
        documents, total = self.documents, len(self.documents)
        return lambda target: documents.get(target, total) < total

    def wants(self, link: Link) -> bool:
        """The duplicate filter: tell whether a link calls for a new request."""
        known = self.seen.get(link.url)
        if known is None:
            return not self.is_full
        # Reconsider a URL that the trap detector skipped as similar. This link may come from a page
        # outside the URL's series, which resets its idle hops.
        return known.status is _SIMILAR or not _serves(known, link.purpose, link.is_action)

    def add(self, request: QueuedRequest) -> None:
        if known := self.seen.get(request.url):
            request = _request_for_both(known, request)
        self.seen[request.url] = request
        request.status = self._enqueue(request)

    def add_finished(self, request: QueuedRequest) -> None:
        """Add a request that has its status already, because a redirect has led to its URL."""
        known = self.seen.get(request.url)
        if known and _serves(known, request.purpose, is_action=False):
            if known.purpose == request.purpose and known.status in (PENDING, _SIMILAR):
                known.status = request.status
        elif known and not request.purpose.includes(known.purpose):
            self.add(request)
        else:
            self.seen[request.url] = request

    def next_request(self) -> QueuedRequest | None:
        """Hand out the next request. One that is over its budget is dropped, and stays pending."""
        while self._queue:
            request = self._queue.pop()
            if not self._is_waiting(request):
                continue
            spent = self._spent[request.budget]
            if self._is_needless(request):
                request.status = READ
            elif len(spent) < self._max_pages or request.url in spent:
                spent[request.url] = request
                request.wants_words = self._traps.start_watching(request)
                return request
        return None

    def enqueue_deferred(self) -> bool:
        """Queue some requests that the trap detector has deferred, and tell whether it had any."""
        released, skipped = self._traps.release_deferred(self._is_waiting)
        for request in released:
            self._queue.push(request)
        for request in skipped:
            request.status = _SIMILAR
        return bool(released)

    def _enqueue(self, request: QueuedRequest) -> Status:
        """Return ``PENDING``, or else the status that says why the request is not to be sent."""
        target = request.target
        if request.purpose.suspicion is Suspicion.MALFORMED:
            return Status("excluded") if self._site.is_excluded(target) else _MALFORMED
        # Ignore action words in the URL here. request.is_action decides that below, and also knows
        # where the link was found: an image named delete.png is no action.
        if skip_reason := self._site.allowing_actions_of(target).skip_reason(target):
            return Status(skip_reason)
        if request.is_action:
            return Status("action")
        if self._is_needless(request):
            return READ
        when = self._traps.when_to_send(request)
        if when == "now":
            self._queue.push(request)
        return _SIMILAR if when == "never" else PENDING

    def _is_waiting(self, request: QueuedRequest) -> bool:
        """False once a redirect has given the request a status, or another has replaced it."""
        return request.status is PENDING and self.seen[request.url] is request

    def _is_needless(self, request: QueuedRequest) -> bool:
        return request.target in self.documents and not request.is_judged


def _serves(request: QueuedRequest, purpose: Purpose, is_action: bool) -> bool:
    """Tell whether an existing request makes a new one for a link needless.

    A request that is marked as an action is never sent, so it does not cover an ordinary link.
    """
    return request.purpose.includes(purpose) and (is_action or not request.is_action)


def _request_for_both(known: QueuedRequest, new: QueuedRequest) -> QueuedRequest:
    """Merge two requests for one URL.

    The source is taken from a real link before a speculative one, and then from the link with the
    higher ``LinkKind``.
    """
    main = max(new, known, key=lambda each: (not each.purpose.is_speculative, each.purpose.kind))
    is_behind_login_page = known.source.is_behind_login_page and new.source.is_behind_login_page
    return replace(
        main,
        purpose=known.purpose.plus(new.purpose),
        source=main.source._replace(is_behind_login_page=is_behind_login_page),
        is_action=known.is_action and new.is_action,
        is_judged=known.is_judged or new.is_judged,
        starts_with_blank=known.starts_with_blank or new.starts_with_blank,
        idle_hops=min(known.idle_hops, new.idle_hops),
    )


class _RoundRobinQueue:
    """Each round has one request of each series, so that a long series holds up no other page."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int, QueuedRequest]] = []  # By round, and then by arrival.
        self._arrivals = count()
        self._round = 0
        self._last_rounds: dict[str, int] = {}  # For each series that has requests in the queue.

    def __len__(self) -> int:
        return len(self._heap)

    def push(self, request: QueuedRequest) -> None:
        its_round = max(self._round, self._last_rounds.get(request.series, 0)) + 1
        self._last_rounds[request.series] = its_round
        heappush(self._heap, (its_round, next(self._arrivals), request))

    def pop(self) -> QueuedRequest:
        self._round, _, request = heappop(self._heap)
        if self._last_rounds[request.series] == self._round:
            del self._last_rounds[request.series]
        return request
