"""Records what each visit has shown, and gives the account of the crawl.

Each link in the register ends in one state, unless a limit is reached first.

A link may be met many times, in any role and order, and that never weakens what is done for it:
its entry grows to cover each role, and gets another turn whenever it has grown. So whatever else
is remembered about a link must hold for every role, or be kept by role.
"""

from collections.abc import Callable, Set

from ..site.addresses import path_of
from ..site.site import Site
from .account import Account, Census, Line
from .admission import Admission
from .baseline_file import key_of
from .effect import READ, Effect
from .endless import Endless
from .entries import Budget, Entry, Standing, Turn
from .holders import Holder, holder_by_state, keys_of
from .links import LinkKind
from .options import Options
from .patience import Patience
from .register import Register
from .schedule import Schedule
from .sightings import Sightings, Suspicion
from .suspects import Suspects
from .visit import Contents


class Ledger:
    def __init__(
        self, site: Site, options: Options, is_watched: Callable[[str], bool] = lambda page: False
    ) -> None:
        """``is_watched`` tells the pages for which ``holders`` is to answer."""
        self._site = site
        self._options = options
        self._is_watched = is_watched
        self._register = Register(options.max_pages)
        self._endless = Endless(is_exhaustive=options.is_exhaustive)
        self.schedule = Schedule(site, self._register, self._endless, options.max_pages)
        self._suspects = Suspects(is_watched)
        self.admission = Admission(
            site, self._register, self.schedule, self._suspects, is_exhaustive=options.is_exhaustive
        )
        self._patience = Patience()
        self._census = Census()
        # Several links may lead to one target, whose own links must be counted only once.
        self._counted_in_headers: set[tuple[str, str, str]] = set()  # Target, place and link.
        self._login_paths: set[str] = set()
        self._last_refused: Entry | None = None
        self._last_turned_away: Entry | None = None
        self.stop_cause: str | None = None
        """Set once the crawl has given up on links that it cannot do without."""

    def has_given_up_on(self, entry: Entry) -> bool:
        return self._patience.why_given_up(entry) is not None

    async def record(self, turn: Turn, effect: Effect) -> None:
        entry = turn.entry
        # Whether such a link was still visited depends on timing, so its effect must not count.
        if not self.has_given_up_on(entry):
            self._patience.note(entry, effect)
            await self._record_effect(turn, effect)
        cause = self._patience.why_given_up(entry)
        if cause and self.stop_cause is None and self.is_required(entry):
            self.stop_cause = f"{entry.shown}: {cause}"

    async def _record_effect(self, turn: Turn, effect: Effect) -> None:
        entry = turn.entry
        # Ask first: to record the states makes an entry for the page that a redirect led to.
        is_linked = effect.document and self._register.entry_of(effect.document[0])
        source = entry.target
        for link, standing in effect.states.items():
            self._record_state(entry, link, standing, source)
            source = link
        if effect.judgement is not None:
            self._suspects.note_judgement(entry.link, effect.judgement)
        if any(standing.state == "refused" for standing in effect.states.values()):
            if self._counts(Line(entry, "refused")):
                self._last_refused = entry
        elif effect.is_turned_away and entry.kind is LinkKind.PAGE and not entry.is_guess:
            self._last_turned_away = entry
        for target, sightings in effect.header_links.items():
            if sightings:
                await self.admission.admit(self._counted_once(target, sightings), target, entry)
        if effect.document is not None:
            is_detour = effect.is_login_page and not is_linked
            await self._record_document(turn, *effect.document, is_detour=is_detour)

    def _record_state(self, visited: Entry, link: str, standing: Standing, source: str) -> None:
        """Give a state to the link that was visited, or to one that it has led to."""
        known = self._register.entry_of(link)
        if known is visited:
            self._register.settle(link, standing)
            return
        reached = visited._replace(
            link=link, source=source, suspicion=Suspicion.NONE, is_judged=False
        )
        has_grown = known is None or not known.covers(*reached.role)
        if known is not None and not reached.covers(*known.role):  # It needs a visit of its own.
            if has_grown:
                self.schedule.enter(reached)
        elif has_grown:
            self._register.put(reached, standing)
        elif self._register.state_of(link) in (None, "similar"):
            self._register.settle(link, standing)

    def _counted_once(self, target: str, sightings: Sightings) -> Sightings:
        """A target may be visited in several roles. Each admits the links in its headers."""
        counted = []
        for sighting, count in sightings:
            key = target, sighting.place.label, sighting.link
            counted.append((sighting, 0 if key in self._counted_in_headers else count))
            if sighting.suspicion:  # No other link's count is reported.
                self._counted_in_headers.add(key)
        return tuple(counted)

    async def _record_document(
        self, turn: Turn, target: str, contents: Contents, *, is_detour: bool
    ) -> None:
        """``is_detour`` is true for a login page that only refused links lead to."""
        entry, path = turn.entry, path_of(target)
        if self._register.has_document(target):
            return
        if is_detour:  # Each refused link leads there, often with a query of its own.
            if path in self._login_paths:
                # It is not read under this query, so a real link to it must still get a turn.
                self._register.forget(target)
                return
            self._login_paths.add(path)
            entry = entry._replace(is_behind_login_page=True)
        # A broken document fails the crawl only as a page. If this link is a mere guess, a later
        # link to it as a page has to read it again.
        if contents.problem is None:
            self._register.note_document(target)
        self._census.count(target, entry, contents)
        if self._register.entry_of(target, entry).kind is LinkKind.START:
            self._census.count_start(contents)
            self.admission.other_names.see_start_page(target, contents.own_hosts, contents.links)
        idle_hops = entry.idle_hops
        if turn.wants_words:
            own_hosts = self._site.addresses.hosts
            links = [each.link for each, _ in contents.links if each.host in own_hosts]
            idle_hops = self._endless.look_at(entry, contents.words, links)
        # A sheet or a login page is read under one query for all, so that query is not shown.
        source = path if contents.is_stylesheet or is_detour else target
        parent = entry._replace(holder=target, charset=contents.charset, idle_hops=idle_hops)
        await self.admission.admit(contents.links, source, parent)

    @property
    def progress(self) -> tuple[int, int]:
        """How many documents were read, and how many links are queued."""
        return self._census.documents, len(self.schedule)

    def holders(self, faults: Set[str]) -> dict[str, Holder]:
        """Return what the crawl has learned of the watched pages, by their keys."""
        links: dict[str, list[str]] = {}
        for link, suspect in self._suspects.by_link.items():
            for page in suspect.watched_pages:
                links.setdefault(page, []).append(link)
        holders, keys = {}, set(map(key_of, faults))
        for entry in self._register.entries:
            if not self._is_watched(entry.link):
                continue
            if self._register.has_document(entry.link):
                holders[key_of(entry.link)] = Holder(keys_of(links.get(entry.link, ())) & keys)
            elif holder := holder_by_state(self._register.standing_of(entry.link)):
                holders.setdefault(key_of(entry.link), holder)
        return holders

    def pages_to_ask_again(self) -> list[str]:
        """If the crawl was locked out, these pages are no longer served."""
        last_ones = (self._last_refused, self._last_turned_away)
        return list(dict.fromkeys(entry.holder for entry in last_ones if entry and entry.holder))

    def is_required(self, entry: Entry) -> bool:
        """Tell whether the crawl is incomplete if it does not get to this link."""
        if entry.budget is Budget.PAGES:
            return True
        if entry.is_guess:
            return self._census.is_api and entry.budget is Budget.EXTRAS
        return self._options.is_strict and entry.suspicion is not Suspicion.NONE

    def account(self) -> Account:
        register = self._register
        lines = [
            Line(entry, *register.standing_of(entry.link, (None, None)))
            for entry in register.entries
            if register.standing_of(entry.link) != READ
        ]
        lines.sort(key=lambda line: line.entry.link)
        unread = [line for line in lines if line.state != "read" and self._counts(line)]
        return Account(
            census=self._census,
            pages=self._census.pages_given(register.entry_of),
            unread=unread,
            left_out=[line for line in lines if line.state != "read" and not self._counts(line)],
            sitemaps=[line for line in lines if line.entry.kind is LinkKind.SITEMAP],
            requested=self.schedule.requested_pages,
            max_links=register.max_links,
            is_full=register.is_full,
            suspects=self._suspects.by_link,
            working=self._suspects.working,
            has_too_many_suspects=self._suspects.has_too_many,
            hosts=self.admission.other_names.hosts(),
        )

    def _counts(self, line: Line) -> bool:
        """Tell whether the report counts a link that was not read."""
        if line.state == "action":
            return True
        if line.entry.is_guess and line.state in ("dead", "failed"):
            return False  # It was no link.
        if line.entry.is_guess or line.state in ("failed", None):
            return self.is_required(line.entry)
        return True
