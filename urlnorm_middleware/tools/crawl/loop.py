"""Visit links at the same time, and record their effects in the order in which they were taken.

More links are handed out only right after one was recorded. So what is handed out never
depends on which answer came first, and a site that does not change gets the same report every time.
"""

from collections import deque
from collections.abc import Iterable
from functools import partial

from ..site.access import find_lock_out
from ..site.client import Job
from ..site.failures import Stopped
from ..site.site import Site
from .baseline import Baseline
from .baseline_file import key_of
from .conditions import Aftermath, problems_of, remarks_of, warnings_of
from .effect import Effect, effect_of, effect_of_unnamed_sitemap
from .entries import Entry, Turn
from .findings import dead_links_of, findings_of, paths_not_known_to_be_right
from .holders import Holder, ask_holder
from .ledger import Ledger
from .links import Deadline, LinkKind, Place
from .options import Options
from .report import Report, unread_links_of
from .sightings import Resolver
from .trials import Mismatch, Trials
from .visit import Visitor

_ROBOTS = Entry("/robots.txt", LinkKind.FILE)
_USUAL_SITEMAP = Entry("/sitemap.xml", LinkKind.SITEMAP)
_NAMED_SITEMAP = Place("robots.txt", LinkKind.SITEMAP, names_the_site=True)
_NOT_TRIED = Effect({}, {})


class Crawl:
    def __init__(self, site: Site, starts: Iterable[str], options: Options) -> None:
        self._site = site
        self._starts = list(dict.fromkeys(map(site.addresses.resolve_start, starts)))
        self._options = options
        self._baseline = None if options.baseline is None else Baseline(options.baseline, options)
        self._ledger = Ledger(site, options, self._is_named_in_baseline)
        self._holders: dict[str, Holder] = {}
        self._visitor = Visitor(site)
        self._trials = Trials(site)
        self._unrecorded: deque[Turn] = deque()  # All turns that are out, in their order.
        self._unstarted: deque[Turn] = deque()  # Those whose visit has not begun.
        self._effects: dict[Turn, Effect] = {}  # They wait here for the turns before them.
        self._is_recording = False
        self._robots_warning: str | None = None
        self._mismatches: list[Mismatch] = []
        self._lock_out: str | None = None

    @property
    def progress(self) -> str:
        documents, queued = self._ledger.progress
        return f"{documents:,} pages read, {queued + len(self._unrecorded):,} URLs to go"

    async def run(self) -> None:
        """Raise ``Stopped`` if the site cannot be asked to the end."""
        await self._begin()
        await self._visit_queued_links()
        while self._ledger.schedule.release_combinations() or await self._adopt_other_names():
            await self._visit_queued_links()
        if self._ledger.stop_cause is not None:
            raise Stopped(self._ledger.stop_cause)
        self._lock_out = await find_lock_out(self._site, self._ledger.pages_to_ask_again())
        if self._lock_out is None:
            self._mismatches = await self._trials.find_mismatches(self._ledger.account())
            await self._ask_holders()

    def report(self, stop_cause: str | None) -> Report:
        """Return what has been found so far, and update the baseline if that was asked for."""
        account, options, origin = self._ledger.account(), self._options, self._site.origin
        aftermath = Aftermath(stop_cause, self._robots_warning, self._mismatches, self._lock_out)
        findings = findings_of(account, origin, options)
        report = Report(
            pages=account.census.documents,
            findings=findings,
            dead=[] if options.is_strict else dead_links_of(account, origin, findings),
            unread=unread_links_of(account, origin, stop_cause),
            problems=problems_of(account, aftermath, options),
            warnings=warnings_of(account, aftermath, options.ways_out),
            remarks=remarks_of(account, options.ways_out),
            ways_out=options.ways_out,
        )
        if self._baseline is None:
            return report
        return self._baseline.apply(
            report, paths_not_known_to_be_right(account, origin), self._holders
        )

    def _is_named_in_baseline(self, target: str) -> bool:
        return self._baseline is not None and self._baseline.names_page(target)

    async def _ask_holders(self) -> None:
        """Find out whether the baseline's links that were not seen are fixed, or out of sight."""
        if self._baseline is None:
            return
        paths = paths_not_known_to_be_right(self._ledger.account(), self._site.origin)
        self._holders = self._ledger.holders(paths)
        unknown = (
            page for page in self._baseline.pages_to_ask(paths) if key_of(page) not in self._holders
        )
        jobs = (partial(self._ask_holder, page) for page in sorted(unknown))
        await self._site.client.work(lambda: next(jobs, None))

    async def _ask_holder(self, page: str) -> None:
        self._holders[key_of(page)] = await ask_holder(self._site, page)

    async def _begin(self) -> None:
        site, ledger = self._site, self._ledger
        robots = await site.read_robots(obey=self._options.obeys_robots)
        self._robots_warning = robots.warning
        ledger.admission.admit_start_pages(self._starts)
        links = [(url, _NAMED_SITEMAP) for url in robots.sitemaps]
        deadline = Deadline(site.client.pause)
        named = await Resolver(site).sightings(links, site.origin + _ROBOTS.link, deadline)
        await ledger.admission.admit(named, _ROBOTS.link, _ROBOTS)
        if any(sighting.host in site.addresses.hosts for sighting, _ in named):
            return
        if _USUAL_SITEMAP.link not in self._starts and not site.obstacle(_USUAL_SITEMAP.link):
            turn = Turn(_USUAL_SITEMAP, wants_words=False, was_read=lambda target: False)
            visit = await self._visitor.visit(turn)
            await ledger.record(turn, effect_of_unnamed_sitemap(turn.entry, visit))

    async def _visit_queued_links(self) -> None:
        self._take_turns()
        try:
            await self._site.client.work(self._next_job)
        finally:
            # If the crawl is cut short, what was found behind a slow page is still worth having.
            for turn in self._unrecorded:
                await self._ledger.record(turn, self._effects.get(turn, _NOT_TRIED))

    def _take_turns(self) -> None:
        ledger = self._ledger
        while len(self._unrecorded) < ledger.schedule.turns_at_once and (
            turn := ledger.schedule.take_turn()
        ):
            self._unrecorded.append(turn)
            self._unstarted.append(turn)

    def _next_job(self) -> Job | None:
        return partial(self._play, self._unstarted.popleft()) if self._unstarted else None

    async def _play(self, turn: Turn) -> None:
        self._effects[turn] = await self._effect_of(turn)
        if self._is_recording:  # Another job has paused in a long list of links. It will go on.
            return
        self._is_recording = True
        while self._unrecorded and self._unrecorded[0] in self._effects:
            first = self._unrecorded.popleft()
            await self._ledger.record(first, self._effects.pop(first))
            self._take_turns()
        self._is_recording = False

    async def _effect_of(self, turn: Turn) -> Effect:
        entry = turn.entry
        if self._ledger.has_given_up_on(entry):
            return _NOT_TRIED
        try:
            return effect_of(entry, await self._visitor.visit(turn))
        except Stopped as error:
            if entry.kind >= LinkKind.PAGE and self._ledger.is_required(entry):
                raise Stopped(f"{entry.shown}: {error}") from None
            return _NOT_TRIED._replace(why_busy=str(error))

    async def _adopt_other_names(self) -> bool:
        """Tell whether a host has proved to be this site."""
        for trial in self._ledger.admission.other_names.trials():
            if await self._trials.is_this_site(trial):
                self._ledger.admission.adopt(trial.host)
                return True
        return False
