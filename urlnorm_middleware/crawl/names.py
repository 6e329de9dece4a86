"""Find the site's other names.

A static site generator writes links to the live host, so a crawl of the built site would see only a
page or two. Links to other hosts are therefore put aside, until it is known whose they are.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..links import click
from ..site.addresses import Address, locate, target_of
from ..site.control import has_own_page
from ..site.site import Site
from .ledger import Entry
from .links import ANCHOR, Document, LinkKind, Place, is_download

_PATHS_TO_TRY = 5
_MOST_LINKED = 3
_FEED_ENDINGS = (".xml", ".rss", ".atom")
_MAX_CLAIMED_HOSTS = 20
_MAX_LINKS_OF_CLAIMED_HOSTS = 500_000
_MAX_LINKS_OF_OTHER_HOSTS = 20_000


class PutAside(NamedTuple):
    link: str
    place: Place
    source: str
    parent: Entry


@dataclass(slots=True)
class _Host:
    links: list[PutAside] = field(default_factory=list)
    has_lost_links: bool = False
    trials: list[tuple[bool, str]] = field(default_factory=list)
    """The targets to try, each with whether it is a file. Pages come first."""


class OtherNames:
    def __init__(self, site: Site) -> None:
        self.adopted: list[str] = []
        self.incomplete: list[str] = []
        """Hosts that were adopted after some of their links had been dropped."""
        self._site = site
        self._hosts: dict[str, _Host] = {}
        self._kept = 0
        self._claimed: set[str] = set()  # The site names these as its own.
        self._most_linked: dict[str, list[str]] = {}  # With the targets to try.
        self._is_served: dict[str, bool] = {}

    @property
    def strangers(self) -> list[str]:
        """The hosts that the site names as its own, but that could not be shown to be."""
        return sorted(self._claimed - self._site.addresses.hosts)

    def has_pages(self, host: str) -> bool:
        """Tell whether any link to a host leads further than to its home page."""
        return host in self._hosts and bool(self._hosts[host].trials)

    def see_start_page(self, target: str, base: str, document: Document) -> None:
        own_hosts = self._site.addresses.hosts
        for text in document.own_addresses:
            if (address := locate(base, text)) and address.host not in own_hosts:
                self._claim(address.host)
        found = (locate(base, text) for text, place in document.links if place is ANCHOR)
        anchors = [address for address in found if address is not None]
        if any(each.host in own_hosts and _is_other_page(each.link, target) for each in anchors):
            return
        for host, _ in Counter(address.host for address in anchors).most_common(_MOST_LINKED):
            links = dict.fromkeys(address.link for address in anchors if address.host == host)
            self._most_linked[host] = list(filter(self._is_worth_trying, links))[:_PATHS_TO_TRY]

    def put_aside(self, address: Address, place: Place, source: str, parent: Entry) -> None:
        if place.names_the_site:
            self._claim(address.host)
        is_likely = address.host in self._claimed or address.host in self._most_linked
        host = self._hosts.setdefault(address.host, _Host())
        if self._kept >= (_MAX_LINKS_OF_CLAIMED_HOSTS if is_likely else _MAX_LINKS_OF_OTHER_HOSTS):
            host.has_lost_links = True
            return
        self._kept += 1
        host.links.append(PutAside(address.link, place, source, parent))
        trial = place.kind < LinkKind.PAGE, address.link
        is_better = len(host.trials) < _PATHS_TO_TRY or trial < host.trials[-1]
        is_new = trial not in host.trials and not place.is_guess
        if is_better and is_new and self._is_worth_trying(address.link):
            host.trials = sorted([*host.trials, trial])[:_PATHS_TO_TRY]

    async def adopt(self) -> list[PutAside]:
        """Take the hosts that prove to be this site for its own, and return their links."""
        own_hosts, links = self._site.addresses.hosts, []
        for name in sorted({*self._claimed, *self._most_linked} - own_hosts):
            if await self._is_this_site(name):
                own_hosts.add(name)
                self.adopted.append(name)
                host = self._hosts.pop(name, _Host())
                links += host.links
                if host.has_lost_links:
                    self.incomplete.append(name)
        return links

    async def _is_this_site(self, name: str) -> bool:
        if name in self._claimed and name in self._hosts:
            for _, link in self._hosts[name].trials:
                if await self._serves(link):
                    return True
        # A parent company's site may share a few paths, such as /about.
        answers = [await self._serves(link) for link in self._most_linked.get(name, [])]
        return answers.count(True) > len(answers) / 2

    async def _serves(self, link: str) -> bool:
        if link not in self._is_served:
            self._is_served[link] = await has_own_page(self._site, target_of(link))
        return self._is_served[link]

    def _claim(self, host: str) -> None:
        if len(self._claimed) < _MAX_CLAIMED_HOSTS:
            self._claimed.add(host)

    def _is_worth_trying(self, link: str) -> bool:
        """Every site has a home page, and a suspicious link may be dead on its own host too."""
        path = link.partition("?")[0]
        if path == "/" or " " in link or path.startswith("//"):
            return False
        return not click(path, self._site.rules).path.is_suspicious()


def _is_other_page(link: str, start: str) -> bool:
    path = link.partition("?")[0]
    if link.removesuffix("index.html") in ("/", start):
        return False
    return not (is_download(path) or path.endswith(_FEED_ENDINGS))
