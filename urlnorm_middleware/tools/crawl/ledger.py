"""The only writer of a crawl's state. It admits links, hands them out, and records outcomes.

Each link that it has entered ends in one state, unless a limit is reached first.

A link may be met many times, in any role and order, and that never weakens what is done for it:
its entry grows to cover each role, and gets another turn whenever it has grown. So whatever else
is remembered about a link must hold for every role, or be kept by role.
"""

from collections.abc import Iterable
from functools import partial
from time import monotonic

from ..site.addresses import path_of
from ..site.site import Site
from .account import Account, Census, Line
from .endless import Endless, series_of
from .entries import Budget, Entry, Standing, State, Turn
from .frontier import Frontier
from .links import LinkKind
from .names import OtherNames, Trial
from .options import Options
from .outcome import READ, Outcome
from .patience import Patience
from .sightings import Sighting, Sightings, Suspicion, has_space_in_query
from .suspects import Suspects
from .visit import Contents

# Beyond the limit on pages. Most of them are combinations of filters that are never requested.
_MAX_OTHER_LINKS = 500_000
_MAX_TURNS_AT_ONCE = 256
_SIMILAR = Standing("similar")
_MALFORMED = Standing("dead", "no browser can parse it")


class Ledger:
    def __init__(self, site: Site, options: Options) -> None:
        self._site = site
        self._options = options
        self._max_links = options.max_pages + _MAX_OTHER_LINKS
        self._entries: dict[str, Entry] = {}
        self._standings: dict[str, Standing] = {}
        self._frontier = Frontier()
        self._endless = Endless(is_exhaustive=options.is_exhaustive)
        self._suspects = Suspects()
        self._names = OtherNames(site.addresses)
        self._patience = Patience()
        self._census = Census()
        self._turns_taken: dict[Budget, dict[str, Entry]] = {budget: {} for budget in Budget}
        # Several links may lead to one target, whose own links must be counted only once.
        self._counted_in_headers: set[tuple[str, str, str]] = set()  # Target, place and link.
        self._documents_taken: dict[str, int] = {}  # Numbered in the order of recording.
        self._login_paths: set[str] = set()
        self._stylesheets: dict[str, str] = {}  # For each path, the link that stands for it.
        self._last_refused: Entry | None = None
        self._last_turned_away: Entry | None = None
        self.stop_cause: str | None = None
        """Set once the crawl has given up on links that it cannot do without."""

    # Admitting links

    def admit_start_pages(self, links: Iterable[str]) -> None:
        for link in links:
            self._enter(Entry(link, LinkKind.START, series=series_of(link)))

    async def admit(self, sightings: Sightings, source: str, parent: Entry) -> None:
        """``source`` is the target that has the links, and ``parent`` the link that led to it."""
        own_hosts, resumed = self._site.addresses.hosts, monotonic()
        for number, (sighting, count) in enumerate(_with_files_last(sightings), 1):
            if sighting.host not in own_hosts:
                self._names.put_aside(sighting, count, source, parent)
            elif sighting.suspicion or self._needs_turn(sighting):  # Most links are known by now.
                self._admit(sighting, count, source, parent)
            if number % 1000 == 0:  # A sitemap may have 50,000.
                await self._site.client.pause(monotonic() - resumed)
                resumed = monotonic()

    def adopt(self, host: str) -> None:
        """Take a host for another name of the site, and admit its links."""
        self._site.addresses.add_host(host)
        for waiting in self._names.adopt(host):
            self._admit(*waiting)

    def _admit(self, sighting: Sighting, count: int, source: str, parent: Entry) -> None:
        is_suspect = sighting.suspicion is not Suspicion.NONE
        if not (is_suspect or self._is_always_requested(sighting.kind)):
            return
        if sighting.kind is LinkKind.STYLESHEET:
            sighting = self._first_link_to_stylesheet(sighting)
        link = sighting.link
        if self._needs_turn(sighting):
            self._enter(self._entry_for(sighting, source, parent))
        if is_suspect and link in self._entries and self._state_of(link) != "excluded":
            self._suspects.note_sighting(sighting, source, count)

    def _is_always_requested(self, kind: LinkKind) -> bool:
        if kind is LinkKind.DOWNLOAD:
            return self._options.is_exhaustive
        return kind is not LinkKind.FILE

    def _first_link_to_stylesheet(self, sighting: Sighting) -> Sighting:
        """A sheet is read once whatever its query, unless that has a space."""
        path, _, query = sighting.link.partition("?")
        if has_space_in_query(query):
            return sighting
        return sighting._replace(link=self._stylesheets.setdefault(path, sighting.link))

    def _needs_turn(self, sighting: Sighting) -> bool:
        """Tell whether a link is new, or is now known to be more than it seemed."""
        link = sighting.link
        known = self._entries.get(link)
        if known is None:
            return len(self._entries) < self._max_links
        if not known.covers(sighting.kind, sighting.place.is_guess, sighting.suspicion):
            return True
        return self._standings.get(link) is _SIMILAR  # It may have been reached in another way now.

    def _entry_for(self, sighting: Sighting, source: str, parent: Entry) -> Entry:
        series = series_of(sighting.link)
        is_suspect = sighting.suspicion is not Suspicion.NONE
        return Entry(
            link=sighting.link,
            kind=sighting.kind,
            is_guess=sighting.place.is_guess,
            suspicion=sighting.suspicion,
            is_judged=is_suspect and self._suspects.admit_to_judging(sighting),
            starts_with_blank=sighting.starts_with_blank,
            source=source,
            holder=parent.holder,
            charset=parent.charset,
            is_behind_login_page=parent.is_behind_login_page,
            series=series,
            idle_hops=parent.idle_hops + 1 if series == parent.series else 0,
        )

    def _enter(self, entry: Entry) -> None:
        if known := self._entries.get(entry.link):
            entry = known.joined_with(entry)
        self._entries[entry.link] = entry
        self._set_state(entry.link, self._queue(entry))

    def _queue(self, entry: Entry) -> Standing | None:
        """Let a link wait for its turn. If it is to get none, return why."""
        if entry.suspicion is Suspicion.MALFORMED:
            return Standing("excluded") if self._site.is_excluded(entry.target) else _MALFORMED
        if obstacle := self._site.obstacle(entry.target):
            return Standing(obstacle)
        if self._has_nothing_more_to_tell(entry):
            return READ
        when = self._endless.admit(entry)
        if when == "now":
            self._frontier.add(entry)
        return _SIMILAR if when == "never" else None

    # Handing them out

    @property
    def turns_at_once(self) -> int:
        """How many turns may be out.

        At most a quarter of those that are left for pages: if the first series took them all, the
        links that are yet to be found would get none.
        """
        left = self._options.max_pages - len(self._turns_taken[Budget.PAGES])
        if not left:  # Only files and guesses still get turns.
            return _MAX_TURNS_AT_ONCE
        return min(left // 4 + 1, _MAX_TURNS_AT_ONCE)

    def take_turn(self) -> Turn | None:
        """Return the next link to visit. One that is past its limit is left without a state."""
        while self._frontier:
            entry = self._frontier.take()
            if not self._is_waiting(entry):
                continue
            if self._has_nothing_more_to_tell(entry):
                self._set_state(entry.link, READ)
            elif self._has_room_for(entry):
                self._turns_taken[entry.budget][entry.link] = entry
                was_read = partial(self._was_read_before, len(self._documents_taken))
                return Turn(entry, self._endless.start_watching(entry), was_read)
        return None

    def release_combinations(self) -> bool:
        """Queue some links that only combine known filters, and tell whether there were any."""
        released, left_out = self._endless.next_combinations(self._is_waiting)
        for entry in released:
            self._frontier.add(entry)
        for entry in left_out:
            self._set_state(entry.link, _SIMILAR)
        return bool(released)

    def _is_waiting(self, entry: Entry) -> bool:
        """False once a redirect has led there, or a greater link has taken its place."""
        return self._entries[entry.link] is entry and entry.link not in self._standings

    def _has_room_for(self, entry: Entry) -> bool:
        taken = self._turns_taken[entry.budget]
        return len(taken) < self._options.max_pages or entry.link in taken

    def _has_nothing_more_to_tell(self, entry: Entry) -> bool:
        return entry.target in self._documents_taken and not entry.is_judged

    def _was_read_before(self, document_number: int, target: str) -> bool:
        """A visit must not see what was recorded after its turn: that depends on timing."""
        return target in self._documents_taken and self._documents_taken[target] < document_number

    def has_given_up_on(self, entry: Entry) -> bool:
        return self._patience.why_given_up(entry) is not None

    # Recording outcomes

    async def record(self, turn: Turn, outcome: Outcome) -> None:
        entry = turn.entry
        # Whether such a link was still visited depends on timing, so its outcome must not count.
        if not self.has_given_up_on(entry):
            self._patience.note(entry, outcome)
            await self._record_outcome(turn, outcome)
        cause = self._patience.why_given_up(entry)
        if cause and self.stop_cause is None and self.is_required(entry):
            self.stop_cause = f"{entry.link}: {cause}"

    async def _record_outcome(self, turn: Turn, outcome: Outcome) -> None:
        entry = turn.entry
        is_linked = outcome.document is not None and outcome.document[0] in self._entries
        source = entry.target
        for link, standing in outcome.states.items():
            self._record_state(entry, link, standing, source)
            source = link
        if outcome.judgement is not None:
            self._suspects.note_judgement(entry.link, outcome.judgement)
        if any(standing.state == "refused" for standing in outcome.states.values()):
            if self._counts(Line(entry, "refused")):
                self._last_refused = entry
        elif outcome.is_turned_away and entry.kind is LinkKind.PAGE and not entry.is_guess:
            self._last_turned_away = entry
        for target, sightings in outcome.header_links.items():
            if sightings:
                await self.admit(self._counted_once(target, sightings), target, entry)
        if outcome.document is not None:
            is_detour = outcome.is_login_page and not is_linked
            await self._record_document(turn, *outcome.document, is_detour=is_detour)

    def _record_state(self, visited: Entry, link: str, standing: Standing, source: str) -> None:
        """Give a state to the link that was visited, or to one that it has led to."""
        known = self._entries.get(link)
        if known is visited:
            self._set_state(link, standing)
            return
        reached = visited._replace(
            link=link, source=source, suspicion=Suspicion.NONE, is_judged=False
        )
        has_grown = known is None or not known.covers(*reached.role)
        if known is not None and not reached.covers(*known.role):  # It needs a visit of its own.
            if has_grown:
                self._enter(reached)
        elif has_grown:
            self._entries[link] = reached
            self._set_state(link, standing)
        elif self._state_of(link) in (None, "similar"):
            self._set_state(link, standing)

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
        if target in self._documents_taken:
            return
        if is_detour:  # Each refused link leads there, often with a query of its own.
            if path in self._login_paths:
                del self._entries[target], self._standings[target]  # A link to it would be new.
                return
            self._login_paths.add(path)
            entry = entry._replace(is_behind_login_page=True)
        if contents.problem is None:  # Else it is read again in a role in which that counts.
            self._documents_taken[target] = len(self._documents_taken)
        self._census.count(target, entry, contents)
        if self._entries.get(target, entry).kind is LinkKind.START:
            self._census.count_start(contents)
            self._names.see_start_page(target, contents.own_hosts, contents.links)
        idle_hops = entry.idle_hops
        if turn.wants_words:
            own_hosts = self._site.addresses.hosts
            links = [each.link for each, _ in contents.links if each.host in own_hosts]
            idle_hops = self._endless.look_at(entry, contents.words, links)
        # A sheet or a login page is read under one query for all, so that query is not shown.
        source = path if contents.is_stylesheet or is_detour else target
        parent = entry._replace(holder=target, charset=contents.charset, idle_hops=idle_hops)
        await self.admit(contents.links, source, parent)

    def _set_state(self, link: str, standing: Standing | None) -> None:
        if standing is None:
            self._standings.pop(link, None)
        else:
            self._standings[link] = standing

    # Reading

    @property
    def progress(self) -> tuple[int, int]:
        """How many documents were read, and how many links are queued."""
        return self._census.documents, len(self._frontier)

    def hosts_to_try(self) -> list[Trial]:
        return self._names.trials()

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
        standings = self._standings
        lines = [
            Line(entry, *standings.get(link, (None, None)))
            for link, entry in self._entries.items()
            if standings.get(link) != READ
        ]
        lines.sort(key=lambda line: line.entry.link)
        unread = [line for line in lines if line.state != "read" and self._counts(line)]
        return Account(
            census=self._census,
            pages=self._census.pages_given(self._entries),
            unread=unread,
            left_out=[line for line in lines if line.state != "read" and not self._counts(line)],
            sitemaps=[line for line in lines if line.entry.kind is LinkKind.SITEMAP],
            requested=list(self._turns_taken[Budget.PAGES].values()),
            max_links=self._max_links,
            is_full=len(self._entries) >= self._max_links,
            suspects=self._suspects.by_link,
            working=self._suspects.working,
            has_too_many_suspects=self._suspects.has_too_many,
            hosts=self._names.hosts(),
        )

    def _counts(self, line: Line) -> bool:
        """Tell whether the report counts a link that was not read."""
        if line.entry.is_guess and line.state in ("dead", "failed"):
            return False  # It was no link.
        if line.entry.is_guess or line.state in ("failed", None):
            return self.is_required(line.entry)
        return True

    def _state_of(self, link: str) -> State | None:
        standing = self._standings.get(link)
        return standing.state if standing else None


def _with_files_last(sightings: Sightings) -> Sightings:
    """Put the files with a space last, by name.

    Only a file's first queries are judged, and which those are must not depend on a page's order.
    """
    files, others = [], []
    for counted in sightings:
        sighting = counted[0]
        if sighting.suspicion and sighting.kind < LinkKind.PAGE:
            files.append(counted)
        else:
            others.append(counted)
    return (*others, *sorted(files, key=lambda counted: counted[0].link))
