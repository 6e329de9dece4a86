"""The summary of a crawl that has ended. The checks, the report and the baseline read it."""

from ..extract.places import LinkKind
from .requests import QueuedRequest, State
from .state import CrawlState


class Summary:
    def __init__(self, state: CrawlState) -> None:
        self.counts = state.counts
        self.suspects = state.suspects
        self.other_hosts = state.other_hosts
        self.scheduler = state.scheduler
        seen = state.scheduler.seen
        # A page that was read for a speculative link counts too, if a real link was found later.
        speculative = (seen[page] for page in state.counts.speculative_pages if page in seen)
        confirmed = sum(not request.purpose.is_speculative for request in speculative)
        self.linked_pages = state.counts.linked_pages + confirmed
        not_read = [request for request in seen.values() if request.status.state != "read"]
        not_read.sort(key=lambda request: request.url)
        self.unread = [request for request in not_read if _is_reported(request, state)]
        """The requests that the report lists as not read, sorted by URL."""
        self.optional_unread = [request for request in not_read if not _is_reported(request, state)]
        """The files, stylesheets and speculative links that were not read, and need not be."""

    def pages_in(self, state: State) -> list[QueuedRequest]:
        requests = (each for each in self.unread if each.status.state == state)
        return [request for request in requests if request.purpose.kind is LinkKind.PAGE]


def _is_reported(request: QueuedRequest, crawl_state: CrawlState) -> bool:
    state, is_speculative = request.status.state, request.purpose.is_speculative
    if state == "action":
        return True
    if is_speculative and state in ("dead", "failed"):
        return False  # The text was no link after all.
    if is_speculative or state in ("failed", "pending"):
        return crawl_state.is_required(request)
    return True
