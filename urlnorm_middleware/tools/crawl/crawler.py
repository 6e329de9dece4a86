"""The crawl from start to end, and its main loop.

Requests are fetched concurrently, but their results are recorded in the order of the queue, and new
requests are handed out only right after a result is recorded. So nothing depends on which response
came first, and a site that does not change gets the same report every time.
"""

from collections import deque
from collections.abc import Iterable
from functools import cached_property, partial

from ..site.access import find_lock_out
from ..site.client import Job
from ..site.failures import Stopped
from ..site.site import Site
from .baseline.comparison import Baseline
from .checks.login import is_login_ineffective
from .checks.messages import CheckResults, problems_of, remarks_of, warnings_of
from .checks.serving import find_serving_mistakes
from .extract.links import Purpose, Resolver
from .extract.parsing import Deadline
from .extract.places import LinkKind, Place
from .options import Options
from .report.findings import dead_links_of, findings_of
from .report.text import Report, unread_links_of
from .walk.fetcher import Fetcher, WasRead
from .walk.requests import QueuedRequest, SourcePage
from .walk.results import Result
from .walk.state import CrawlState
from .walk.summary import Summary

_ROBOTS = "/robots.txt"
_DEFAULT_SITEMAP = "/sitemap.xml"
_SITEMAP_IN_ROBOTS = Place("robots.txt", LinkKind.SITEMAP, is_site_listing=True)
_NOT_SENT = Result({})


class Crawler:
    def __init__(self, site: Site, starts: Iterable[str], options: Options) -> None:
        self._site = site
        self._starts = list(dict.fromkeys(map(site.urls.resolve_start, starts)))
        self._options = options
        self._baseline = None if options.baseline is None else Baseline(options.baseline, options)
        self._state = CrawlState(site, options, self._is_baseline_page)
        self._fetcher = Fetcher(site)
        self._checks = CheckResults(has_login=site.client.has_login)
        self._in_flight: deque[QueuedRequest] = deque()  # Handed out, and not yet recorded.
        self._jobs: deque[Job] = deque()  # One for each request in flight that has not started.
        self._results: dict[QueuedRequest, Result] = {}  # Fetched, and not yet recorded.
        self._is_recording = False

    @property
    def progress(self) -> str:
        remaining = self._state.scheduler.queue_length + len(self._in_flight)
        return f"{self._state.counts.documents:,} pages read, {remaining:,} URLs to go"

    async def run(self) -> None:
        """Crawl the site, and run the checks. Raise ``Stopped`` if that cannot be finished."""
        site, state, checks = self._site, self._state, self._checks
        await self._add_seeds()
        await self._drain_queue()
        while state.scheduler.enqueue_deferred() or await self._add_an_alias():
            await self._drain_queue()
        if state.stop_cause is not None:
            raise Stopped(state.stop_cause)
        checks.lock_out = await find_lock_out(site, state.pages_to_recheck())
        if checks.lock_out is not None:
            return
        summary = self._summary
        checks.serving_mistakes = await find_serving_mistakes(summary, state.path_tester)
        checks.is_login_ineffective = await is_login_ineffective(site, self._starts, summary)
        if self._baseline is not None:
            await self._baseline.check_source_pages(site, summary)

    def report(self, stop_cause: str | None) -> Report:
        """Return what has been found, and update the baseline if the user asked for that."""
        summary, options, origin = self._summary, self._options, self._site.origin
        self._checks.stop_cause = stop_cause
        findings = findings_of(summary.suspects, origin, options)
        report = Report(
            pages=summary.counts.documents,
            findings=findings,
            dead=[] if options.is_strict else dead_links_of(summary.suspects, origin, findings),
            unread=unread_links_of(summary, origin, stop_cause),
            problems=problems_of(summary, self._checks, findings, options),
            warnings=warnings_of(summary, self._checks, options.hints),
            remarks=remarks_of(summary, options.hints),
            hints=options.hints,
        )
        return report if self._baseline is None else self._baseline.apply(report, summary, origin)

    @cached_property
    def _summary(self) -> Summary:
        """The crawl's summary. It is cached, so do not use it before all results are recorded."""
        return Summary(self._state)

    def _is_baseline_page(self, target: str) -> bool:
        return self._baseline is not None and self._baseline.names_page(target)

    async def _add_seeds(self) -> None:
        """Queue the start pages, and the sitemaps in robots.txt or else the default one."""
        site, scope = self._site, self._state.scope
        robots = await site.read_robots(obey=self._options.obeys_robots)
        self._checks.robots_warning = robots.warning
        scope.add_start_pages(self._starts)
        raw_links = [(url, _SITEMAP_IN_ROBOTS) for url in robots.sitemaps]
        deadline = Deadline(site.client.pause)
        sitemaps = await Resolver(site).resolve_all(raw_links, site.origin + _ROBOTS, deadline)
        await scope.add_links(sitemaps, SourcePage(_ROBOTS))
        if any(link.host in site.urls.hosts for link, _ in sitemaps):
            return
        if _DEFAULT_SITEMAP not in self._starts and not site.skip_reason(_DEFAULT_SITEMAP):
            await self._read_default_sitemap()

    async def _read_default_sitemap(self) -> None:
        """Try ``/sitemap.xml``. The URL is a guess, so a 404 or a page there is not reported."""
        request = QueuedRequest(_DEFAULT_SITEMAP, Purpose(LinkKind.SITEMAP))
        result = await self._fetcher.fetch(request)
        if result.failure or (result.document and not result.document.is_page):
            await self._state.record(request, result)
        elif result.is_served:
            *_, (target, links) = result.header_links.items()
            await self._state.record(request, Result({}, header_links={target: links}))

    async def _add_an_alias(self) -> bool:
        """Look for another host that is this site too, and tell whether there was one."""
        host = await self._state.other_hosts.find_alias(self._state.path_tester)
        if host is not None:
            self._state.scope.add_alias(host)
        return host is not None

    async def _drain_queue(self) -> None:
        self._hand_out_requests()
        try:
            await self._site.client.run_jobs(lambda: self._jobs.popleft() if self._jobs else None)
        finally:
            # If the crawl is cut short, keep the results that were waiting behind a slow page.
            for request in self._in_flight:
                await self._state.record(request, self._results.get(request, _NOT_SENT))

    def _hand_out_requests(self) -> None:
        scheduler = self._state.scheduler
        while len(self._in_flight) < scheduler.max_in_flight and (
            request := scheduler.next_request()
        ):
            self._in_flight.append(request)
            self._jobs.append(partial(self._process, request, scheduler.read_so_far()))

    async def _process(self, request: QueuedRequest, was_read: WasRead) -> None:
        """Fetch one request, and then record all results that are next in order."""
        self._results[request] = await self._fetch(request, was_read)
        if self._is_recording:  # Another job has paused in the loop below, and will get to this.
            return
        self._is_recording = True
        while self._in_flight and self._in_flight[0] in self._results:
            oldest = self._in_flight.popleft()
            await self._state.record(oldest, self._results.pop(oldest))
            self._hand_out_requests()
        self._is_recording = False

    async def _fetch(self, request: QueuedRequest, was_read: WasRead) -> Result:
        if request.purpose in self._state.breaker.given_up:
            return _NOT_SENT
        try:
            return await self._fetcher.fetch(request, was_read)
        except Stopped as error:  # The site has been busy for too long.
            if request.purpose.kind >= LinkKind.PAGE and self._state.is_required(request):
                raise Stopped(f"{request.masked_url}: {error}") from None
            return Result({}, failure=str(error), is_site_busy=True)
