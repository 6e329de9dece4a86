"""The hosts that may be other names of the site.

A static site generator writes links to the live host, so a crawl of the built site would see only a
part of it. Links to other hosts are therefore put aside, until it is known whose they are.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..site.addresses import Addresses
from .entries import Entry
from .links import ANCHORS, LISTED_PAGE, LinkKind
from .sightings import Sighting, Sightings, Suspicion

PATHS_TO_TRY = 5

_HOSTS_TO_TRY = 3
_FEED_ENDINGS = (".xml", ".rss", ".atom")
_MAX_CLAIMED_HOSTS = 20
_MAX_LINKS_OF_CLAIMED_HOSTS = 500_000
_MAX_LINKS_OF_OTHER_HOSTS = 100_000


class PutAside(NamedTuple):
    sighting: Sighting
    times: int
    source: str
    parent: Entry


class Trial(NamedTuple):
    """A host is this site if enough of these links to it are served here."""

    host: str
    links: list[str]
    enough: int


class Stranger(NamedTuple):
    """A host that seems to be this site, but that could not be shown to be."""

    host: str
    samples: list[list[str]]
    """The groups of links that were tried."""
    pages: int
    """How many of its pages are linked."""


class Hosts(NamedTuple):
    adopted: list[str]
    incomplete: list[str]
    """Adopted after some of their links had been dropped."""
    strangers: list[Stranger]
    """The site names these as its own."""
    only_ways_on: list[Stranger]
    """The start page links to these, and to no other page here."""


@dataclass(slots=True)
class _Host:
    waiting: dict[tuple[Sighting, str], PutAside] = field(default_factory=dict)
    has_lost_links: bool = False
    pages: Counter[str] = field(default_factory=Counter)
    """How often each path that is worth trying is linked."""
    files: Counter[str] = field(default_factory=Counter)
    in_sitemaps: Counter[str] = field(default_factory=Counter)
    links_by_path: dict[str, str] = field(default_factory=dict)

    def most_linked(self, paths: Counter[str]) -> list[str]:
        ranked = sorted(paths, key=lambda path: (-paths[path], path))
        return [self.links_by_path[path] for path in ranked[:PATHS_TO_TRY]]

    def samples(self) -> list[list[str]]:
        """On a host that is shared, the most linked paths may belong to other projects."""
        linked = (self.most_linked(self.pages) + self.most_linked(self.files))[:PATHS_TO_TRY]
        return [links for links in (self.most_linked(self.in_sitemaps), linked) if links]


class OtherNames:
    def __init__(self, addresses: Addresses) -> None:
        self._addresses = addresses
        self._hosts: dict[str, _Host] = {}
        self._kept = 0
        self._claimed: set[str] = set()  # The site names these as its own.
        self._only_ways_on: set[str] = set()  # Of a start page that links to no other page here.
        self._adopted: list[str] = []
        self._incomplete: list[str] = []

    def see_start_page(self, target: str, claimed: Iterable[str], links: Sightings) -> None:
        for host in claimed:
            self._claim(host)
        anchors = [sighting for sighting, _ in links if sighting.place in ANCHORS]
        own = (each for each in anchors if each.host in self._addresses.hosts)
        if not any(_is_other_page(each, target) for each in own):
            self._only_ways_on.update(each.host for each in anchors)

    def put_aside(self, sighting: Sighting, times: int, source: str, parent: Entry) -> None:
        if sighting.place.names_the_site:
            self._claim(sighting.host)
        if sighting.host not in self._hosts:
            self._hosts[sighting.host] = _Host()
        host = self._hosts[sighting.host]
        # Only a link that may become a finding needs all of its sources.
        key = sighting, "" if sighting.suspicion is Suspicion.NONE else source
        if key not in host.waiting:
            if not self._has_room_for(sighting.host):
                host.has_lost_links = True
                return
            self._kept += 1
            host.waiting[key] = PutAside(sighting, times, source, parent)
        path = sighting.link.partition("?")[0]
        # Every site has a home page, and a mangled link may be dead on its own host too.
        is_telling = path != "/" and sighting.suspicion < Suspicion.MANGLED
        if is_telling and not (sighting.place.is_guess or sighting.is_action):
            paths = host.pages if sighting.kind >= LinkKind.PAGE else host.files
            paths[path] += times
            if sighting.place is LISTED_PAGE:
                host.in_sitemaps[path] += times
            # The first in the alphabet, so that the order of the links does not matter.
            known = host.links_by_path.get(path, sighting.link)
            host.links_by_path[path] = min(known, sighting.link)

    def trials(self) -> list[Trial]:
        """A parent company's site may share a few paths, so most have to be served here."""
        claimed = self._strangers(self._claimed)
        trials = [Trial(each.host, links, 1) for each in claimed for links in each.samples]
        likely = (
            name
            for name, host in self._hosts.items()
            if len(host.pages) >= (1 if name in self._only_ways_on else PATHS_TO_TRY)
        )
        for name in self._most_linked(likely):
            links = self._hosts[name].most_linked(self._hosts[name].pages)
            trials.append(Trial(name, links, len(links) // 2 + 1))
        return trials

    def adopt(self, name: str) -> Iterable[PutAside]:
        host = self._hosts.pop(name)
        self._adopted.append(name)
        if host.has_lost_links:
            self._incomplete.append(name)
        return host.waiting.values()

    def hosts(self) -> Hosts:
        ways_on = self._most_linked((self._only_ways_on - self._claimed) & self._hosts.keys())
        return Hosts(
            adopted=self._adopted,
            incomplete=self._incomplete,
            strangers=self._strangers(self._claimed),
            only_ways_on=self._strangers(set(ways_on)),
        )

    def _most_linked(self, names: Iterable[str]) -> list[str]:
        ranked = sorted(names, key=lambda name: (-self._hosts[name].pages.total(), name))
        return ranked[:_HOSTS_TO_TRY]

    def _strangers(self, names: set[str]) -> list[Stranger]:
        others = sorted(names - self._addresses.hosts)
        hosts = {name: self._hosts.get(name, _Host()) for name in others}
        return [Stranger(name, host.samples(), len(host.pages)) for name, host in hosts.items()]

    def _has_room_for(self, name: str) -> bool:
        is_likely = name in self._claimed or name in self._only_ways_on
        return self._kept < (
            _MAX_LINKS_OF_CLAIMED_HOSTS if is_likely else _MAX_LINKS_OF_OTHER_HOSTS
        )

    def _claim(self, host: str) -> None:
        if len(self._claimed) < _MAX_CLAIMED_HOSTS:
            self._claimed.add(host)


def _is_other_page(sighting: Sighting, start: str) -> bool:
    if sighting.link.removesuffix("index.html") in ("/", start):
        return False
    is_feed = sighting.link.partition("?")[0].endswith(_FEED_ENDINGS)
    return sighting.kind is LinkKind.PAGE and not is_feed
