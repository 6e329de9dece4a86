"""Which of a document's links the crawl takes on, and in which role."""

from collections.abc import Iterable
from time import monotonic

from ..site.site import Site
from .endless import series_of
from .entries import Entry
from .links import LinkKind
from .names import OtherNames
from .register import Register
from .schedule import SIMILAR, Schedule
from .sightings import Sighting, Sightings, Suspicion, has_space_in_query
from .suspects import Suspects


class Admission:
    def __init__(
        self,
        site: Site,
        register: Register,
        schedule: Schedule,
        suspects: Suspects,
        *,
        is_exhaustive: bool,
    ) -> None:
        self._site = site
        self._register = register
        self._schedule = schedule
        self._is_exhaustive = is_exhaustive
        self._stylesheets: dict[str, str] = {}  # For each path, the link that stands for it.
        self._suspects = suspects
        self.other_names = OtherNames(site.addresses)

    def admit_start_pages(self, links: Iterable[str]) -> None:
        for link in links:
            self._schedule.enter(Entry(link, LinkKind.START, series=series_of(link)))

    async def admit(self, sightings: Sightings, source: str, parent: Entry) -> None:
        """``source`` is the target that has the links, and ``parent`` the link that led to it."""
        own_hosts, resumed = self._site.addresses.hosts, monotonic()
        for number, (sighting, count) in enumerate(_with_files_last(sightings), 1):
            if sighting.host not in own_hosts:
                self.other_names.put_aside(sighting, count, source, parent)
            elif sighting.suspicion or self._needs_turn(sighting):  # Most links are known by now.
                self._admit(sighting, count, source, parent)
            if number % 1000 == 0:  # A sitemap may have 50,000.
                await self._site.client.pause(monotonic() - resumed)
                resumed = monotonic()

    def adopt(self, host: str) -> None:
        """Take a host for another name of the site, and admit its links."""
        self._site.addresses.add_host(host)
        for waiting in self.other_names.adopt(host):
            self._admit(*waiting)

    def _admit(self, sighting: Sighting, count: int, source: str, parent: Entry) -> None:
        is_suspect = sighting.suspicion is not Suspicion.NONE
        if not (is_suspect or self._is_always_requested(sighting.kind)):
            return
        if sighting.kind is LinkKind.STYLESHEET:
            sighting = self._first_link_to_stylesheet(sighting)
        link = sighting.link
        if self._needs_turn(sighting):
            self._schedule.enter(self._entry_for(sighting, source, parent))
        if (
            is_suspect
            and self._register.entry_of(link)
            and self._register.state_of(link) != "excluded"
        ):
            self._suspects.note_sighting(sighting, source, count)

    def _is_always_requested(self, kind: LinkKind) -> bool:
        if kind is LinkKind.DOWNLOAD:
            return self._is_exhaustive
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
        known = self._register.entry_of(link)
        if known is None:
            return not self._register.is_full
        if not known.covers(
            sighting.kind, sighting.place.is_guess, sighting.suspicion, sighting.is_action
        ):
            return True
        # It may have been reached in another way now.
        return self._register.standing_of(link) is SIMILAR

    def _entry_for(self, sighting: Sighting, source: str, parent: Entry) -> Entry:
        series = series_of(sighting.link)
        is_suspect = sighting.suspicion is not Suspicion.NONE
        return Entry(
            link=sighting.link,
            kind=sighting.kind,
            is_guess=sighting.place.is_guess,
            suspicion=sighting.suspicion,
            is_action=sighting.is_action,
            is_judged=is_suspect and self._suspects.admit_to_judging(sighting),
            starts_with_blank=sighting.starts_with_blank,
            source=source,
            holder=parent.holder,
            charset=parent.charset,
            is_behind_login_page=parent.is_behind_login_page,
            series=series,
            idle_hops=parent.idle_hops + 1 if series == parent.series else 0,
        )


def _with_files_last(sightings: Sightings) -> Sightings:
    """Put the files with a space last, by name.

    Only a file's first queries are judged, and which those are must not depend on a page's order.
    """
    files = [each for each in sightings if each[0].suspicion and each[0].kind < LinkKind.PAGE]
    if not files:
        return sightings
    last = set(files)
    others = (counted for counted in sightings if counted not in last)
    return (*others, *sorted(files, key=lambda counted: counted[0].link))
