"""The crawl state. It owns all that changes during a crawl, and records each request's result."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ...site.site import Site
from ...site.urls import path_of
from ..extract.documents import Document, Format
from ..extract.links import Links, Suspicion, purpose_of
from ..extract.places import LinkKind
from ..options import Options
from .circuit_breaker import CircuitBreaker
from .hosts import OtherHosts, PathTester
from .requests import Budget, QueuedRequest, SourcePage
from .results import Result
from .scheduler import Scheduler
from .scope import CrawlScope
from .suspects import Suspects
from .traps import TrapDetector


@dataclass(slots=True)
class Counts:
    """What kinds of documents were read. The completeness checks go by these."""

    documents: int = 0
    """How many pages, sitemaps and feeds."""
    linked_pages: int = 0
    """How many HTML and JSON pages were reached by a real link, and not through a login page."""
    speculative_pages: list[str] = field(default_factory=list)
    start_pages: int = 0
    starts_with_html: bool = True
    is_api: bool = False
    """True if a start page is JSON. Speculative links then count as real: JSON has no others."""
    has_links: bool = False
    has_links_without_scripts: bool = False

    def count(self, document: Document, source: SourcePage, *, is_speculative: bool) -> None:
        if document.links:
            self.has_links = True
        if document.format is not Format.CSS:
            self.documents += 1
        if document.format is Format.HTML and not document.needs_scripts:
            self.has_links_without_scripts = True
        if not document.is_page or source.is_behind_login_page:
            return
        if is_speculative and not self.is_api:
            self.speculative_pages.append(document.target)
        else:
            self.linked_pages += 1

    def count_start(self, document: Document) -> None:
        if document.is_page:
            self.start_pages += 1
        if document.format is not Format.HTML:
            self.starts_with_html = False
        if document.format is Format.JSON:
            self.is_api = True


class CrawlState:
    def __init__(
        self, site: Site, options: Options, is_baseline_page: Callable[[str], bool]
    ) -> None:
        self._site = site
        self._is_strict = options.is_strict
        self._traps = TrapDetector(is_exhaustive=options.is_exhaustive)
        self.scheduler = Scheduler(site, self._traps, options.max_pages)
        self.suspects = Suspects(is_baseline_page)
        self.other_hosts = OtherHosts(site.urls)
        self.path_tester = PathTester(site)
        self.scope = CrawlScope(
            site,
            self.scheduler,
            self.suspects,
            self.other_hosts,
            is_exhaustive=options.is_exhaustive,
        )
        self.breaker = CircuitBreaker()
        self.counts = Counts()
        self._counted_header_links: set[tuple[str, str, str]] = set()  # Target, place and URL.
        self._login_paths: set[str] = set()
        self._last_refused: QueuedRequest | None = None
        self._last_dead_or_moved: QueuedRequest | None = None
        self.stop_cause: str | None = None
        """Set once the circuit breaker has given up on a request that is required."""

    def is_required(self, request: QueuedRequest) -> bool:
        """Tell whether the crawl is incomplete if this request fails or is never sent."""
        if request.budget is Budget.PAGES:
            return True
        if request.purpose.is_speculative:
            return self.counts.is_api and request.budget is Budget.EXTRAS
        return self._is_strict and request.purpose.suspicion is not Suspicion.NONE

    def pages_to_recheck(self) -> list[str]:
        """Return the pages to request again, to see whether the site has locked the crawl out.

        They are the source pages of the last refused link, and of the last dead or redirected one.
        Both were served before, so a lockout shows as a change.
        """
        last = filter(None, (self._last_refused, self._last_dead_or_moved))
        return list(dict.fromkeys(filter(None, (each.source.last_document for each in last))))

    async def record(self, request: QueuedRequest, result: Result) -> None:
        # Ignore the result if the circuit breaker has given up on this purpose. Whether such a
        # request was still sent depends on timing, and the report must not.
        if request.purpose not in self.breaker.given_up:
            self.breaker.count(request.purpose, result)
            await self._apply(request, result)
        cause = self.breaker.given_up.get(request.purpose)
        if cause and self.stop_cause is None and self.is_required(request):
            self.stop_cause = f"{request.masked_url}: {cause}"

    async def _apply(self, request: QueuedRequest, result: Result) -> None:
        document = result.document
        # This comes first, since recording the statuses adds the document's URL to the seen set.
        is_linked = document and document.target in self.scheduler.seen
        self._record_statuses(request, result)
        if result.judgement is not None:
            self.suspects.set_judgement(request.url, result.judgement)
        kind, is_speculative, _ = request.purpose
        if any(status.state == "refused" for status in result.statuses.values()):
            if not is_speculative or self.is_required(request):
                self._last_refused = request
        elif result.may_be_lock_out and kind is LinkKind.PAGE and not is_speculative:
            self._last_dead_or_moved = request
        for target, links in result.header_links.items():
            if links:
                source = request.as_source(target)
                await self.scope.add_links(self._count_once(target, links), source)
        if document is not None and document.target not in self.scheduler.documents:
            is_unlinked_login = result.is_login_page and not is_linked
            await self._record_document(request, document, is_unlinked_login=is_unlinked_login)

    def _record_statuses(self, request: QueuedRequest, result: Result) -> None:
        """Give the request its status, and add each URL that its repair or its redirects led to."""
        previous = request.target
        purpose = purpose_of(request.purpose.kind, request.purpose.is_speculative)
        for url, status in result.statuses.items():
            if self.scheduler.seen.get(url) is request:
                request.status = status
            else:
                source = request.as_source(previous)
                reached = replace(request, url=url, purpose=purpose, source=source, is_judged=False)
                reached.status = status
                self.scheduler.add_finished(reached)
            previous = url

    def _count_once(self, target: str, links: Links) -> Links:
        """Several requests may lead to one target. Count its header links for the first only."""
        counted = []
        for link, count in links:
            key = target, link.place.label, link.url
            counted.append((link, 0 if key in self._counted_header_links else count))
            if link.purpose.suspicion:  # The report has counts only for suspects.
                self._counted_header_links.add(key)
        return tuple(counted)

    async def _record_document(
        self, request: QueuedRequest, document: Document, *, is_unlinked_login: bool
    ) -> None:
        """``is_unlinked_login`` is true for a login page that only a redirect has led to."""
        target, scheduler = document.target, self.scheduler
        source = request.as_source(target)._replace(last_document=target, charset=document.charset)
        # Drop the query from the source: a stylesheet or login page is read once per path, with
        # whichever query came first.
        if is_unlinked_login or document.format is Format.CSS:
            source = source._replace(target=path_of(target))
        # Record a login page once per path. Every refused link redirects to it, often with a
        # different query, such as ?next=/page/7.
        if is_unlinked_login:
            if path_of(target) in self._login_paths:
                del scheduler.seen[target]  # If a page links to this very URL, it is still read.
                return
            self._login_paths.add(path_of(target))
            source = source._replace(is_behind_login_page=True)
        # Do not mark a broken document as read, so that it is fetched again if a page link to it is
        # found later. Its failure may be harmless now, but would then leave the crawl incomplete.
        if document.problem is None:
            scheduler.documents[target] = len(scheduler.documents)
        self.counts.count(document, source, is_speculative=request.purpose.is_speculative)
        if scheduler.seen.get(target, request).purpose.kind is LinkKind.START:
            self.counts.count_start(document)
            self.other_hosts.see_start_page(document)
        if document.words is not None:
            own_hosts = self._site.urls.hosts
            urls = [link.url for link, _ in document.links if link.host in own_hosts]
            source = source._replace(idle_hops=self._traps.see_page(request, document.words, urls))
        await self.scope.add_links(document.links, source)
