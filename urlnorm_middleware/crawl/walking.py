"""Walk a site from its start pages and its sitemaps, until every link has a state."""

from collections.abc import Iterable
from functools import partial

from ..site.client import Job
from ..site.failures import Stopped, Unreadable
from ..site.pages import no_body
from ..site.site import Site
from .conditions import problems_of, warnings_of
from .findings import dead_suspects, findings_of
from .intake import Intake
from .ledger import Entry, Ledger
from .links import Deadline, LinkKind, Place
from .options import Options
from .report import Report
from .visiting import Visitor

_ROBOTS = "/robots.txt"
_USUAL_SITEMAP = "/sitemap.xml"
_NAMED_SITEMAP = Place("robots.txt", LinkKind.SITEMAP, names_the_site=True)


class Crawl:
    def __init__(self, site: Site, starts: Iterable[str], options: Options) -> None:
        self._site = site
        self._starts = list(dict.fromkeys(map(site.addresses.resolve_start, starts)))
        self._options = options
        self._ledger = Ledger(options.max_pages)
        self._intake = Intake(site, self._ledger, is_exhaustive=options.is_exhaustive)
        self._visitor = Visitor(site, self._ledger, self._intake, options.max_pages)

    @property
    def progress(self) -> str:
        return f"{self._ledger.documents:,} pages read, {len(self._intake.frontier):,} URLs to go"

    async def run(self) -> None:
        """Raise ``Stopped`` if the site cannot be asked to the end."""
        await self._begin()
        frontier = self._intake.frontier
        while True:
            await self._site.client.work(self._next_job)
            await self._adopt_other_names()
            if not frontier:
                for entry in self._intake.endless.next_combinations():
                    frontier.add(entry)
            if not frontier:
                break
        await self._look_for_a_lock_out()

    def report(self, stop_cause: str | None) -> Report:
        """Return what has been found so far."""
        ledger, intake, ways_out = self._ledger, self._intake, self._options.ways_out
        findings = findings_of(intake.suspects, self._site.origin)
        return Report(
            pages=ledger.documents,
            findings=[f for f in findings if f.is_broken or f.verdict not in self._options.ignore],
            dead=dead_suspects(intake.suspects, self._site.origin),
            unread=ledger.unread(),
            problems=problems_of(ledger, intake, self._options, stop_cause),
            warnings=warnings_of(ledger, intake.names, ways_out),
            other_names=intake.names.adopted,
        )

    async def _begin(self) -> None:
        named = await self._site.read_robots(obey=self._options.obeys_robots)
        for start in self._starts:
            self._intake.queue(Entry(start, LinkKind.START))
        base = self._site.origin + _ROBOTS
        links = [(url, _NAMED_SITEMAP) for url in named]
        robots, deadline = Entry(_ROBOTS, LinkKind.FILE), Deadline(self._site.client.pause)
        await self._intake.take_links(links, base, _ROBOTS, robots, deadline)
        if any(self._site.addresses.resolve(base, url) for url in named):
            return
        if _USUAL_SITEMAP not in self._starts and not self._site.obstacle(_USUAL_SITEMAP):
            await self._visitor.try_sitemap(_USUAL_SITEMAP)

    def _next_job(self) -> Job | None:
        frontier = self._intake.frontier
        return partial(self._visitor.visit, frontier.take()) if frontier else None

    async def _adopt_other_names(self) -> None:
        try:
            links = await self._intake.names.adopt()
        except Unreadable as error:
            raise Stopped(f"cannot tell whether another host is this site: {error}") from None
        for link in links:
            self._intake.take(*link)

    async def _look_for_a_lock_out(self) -> None:
        """A members' area refuses some links. A firewall or an ended session refuses them all."""
        ledger = self._ledger
        last_ones = (ledger.last_refused, ledger.last_turned_away)
        for holder in dict.fromkeys(entry.holder for entry in last_ones if entry and entry.holder):
            try:
                page = await self._site.get(holder, no_body)
            except Unreadable as error:
                raise Stopped(f"{holder} could not be requested again: {error}") from None
            if not page.is_served:
                ledger.locked_out_of = f"{holder} was served at first, but now {page.what_happened}"
                return
