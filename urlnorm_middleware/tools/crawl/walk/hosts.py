"""Find the aliases of the site: other hosts whose links really lead to this site.

A static site generator writes links to the live host, so a crawl of the built site would see only a
part of it. Links to other hosts are therefore held until the queue is empty. Then a sample of their
paths is requested here, and a host whose paths are served is an alias.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...site.control import has_own_page
from ...site.failures import Stopped, Unreadable
from ...site.site import Site
from ...site.urls import SiteURLs, target_of
from ..extract.documents import Document
from ..extract.links import Link, Suspicion
from ..extract.places import ANCHORS, SITEMAP_ENTRY, LinkKind
from .requests import SourcePage

SAMPLE_SIZE = 5

_HOSTS_TO_TRY = 3
_FEED_ENDINGS = (".xml", ".rss", ".atom")
_MAX_CLAIMED_HOSTS = 20
_MAX_LINKS_OF_LIKELY_HOSTS = 500_000
_MAX_LINKS_OF_OTHER_HOSTS = 100_000

_HeldLink = tuple[Link, int, SourcePage]


@dataclass(slots=True)
class OtherHost:
    name: str
    held: dict[tuple[Link, str | None], _HeldLink] = field(default_factory=dict)
    has_dropped_links: bool = False
    # How often each path is linked, for the paths that are fit for a sample.
    pages: Counter[str] = field(default_factory=Counter)
    files: Counter[str] = field(default_factory=Counter)
    in_sitemaps: Counter[str] = field(default_factory=Counter)
    urls_by_path: dict[str, str] = field(default_factory=dict)

    def most_linked(self, paths: Counter[str]) -> list[str]:
        ranked = sorted(paths, key=lambda path: (-paths[path], path))
        return [self.urls_by_path[path] for path in ranked[:SAMPLE_SIZE]]

    def samples(self) -> list[list[str]]:
        """Return a sample from the sitemaps, and one of the most linked URLs.

        On a shared host such as GitHub Pages, the most linked URLs may belong to other projects.
        """
        linked = (self.most_linked(self.pages) + self.most_linked(self.files))[:SAMPLE_SIZE]
        return [urls for urls in (self.most_linked(self.in_sitemaps), linked) if urls]


class PathTester:
    """Requests samples of URLs, to see whether the site serves them. No URL is requested twice."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._is_served: dict[str, bool] = {}

    async def served(self, urls: Sequence[str], enough: int) -> list[str]:
        """Return ``enough`` of the URLs that are served, or none if there are not that many."""
        served: list[str] = []
        for tried, url in enumerate(urls):
            if len(served) + len(urls) - tried < enough:
                break
            if url not in self._is_served:
                self._is_served[url] = await has_own_page(self._site, target_of(url))
            if self._is_served[url]:
                served.append(url)
            if len(served) == enough:
                return served
        return []


class OtherHosts:
    def __init__(self, site_urls: SiteURLs) -> None:
        self._site_urls = site_urls
        self._hosts: dict[str, OtherHost] = {}
        self._held_count = 0
        self._claimed: set[str] = set()
        self._start_exits: set[str] = set()
        self.aliases: list[str] = []
        self.incomplete_aliases: list[str] = []
        """The aliases that had more links than could be held."""

    def claimed(self) -> list[OtherHost]:
        """Return the hosts that a sitemap or a start page's canonical link calls the site's own."""
        names = sorted(self._claimed - self._site_urls.hosts)
        return [self._hosts.get(name) or OtherHost(name) for name in names]

    def start_exits(self) -> list[OtherHost]:
        """Return the hosts that a start page links to, if it links to no other page of this site.

        Such a host may be the site's public name. Those that ``claimed`` returns are left out.
        """
        names = (self._start_exits - self._claimed) & self._hosts.keys()
        hosts = _most_linked(self._hosts[name] for name in names)
        return sorted(hosts, key=lambda host: host.name)

    def see_start_page(self, document: Document) -> None:
        for host in document.own_hosts:
            self._claim(host)
        anchors = [link for link, _ in document.links if link.place in ANCHORS]
        own = (link for link in anchors if link.host in self._site_urls.hosts)
        if not any(_is_other_page(link, document.target) for link in own):
            self._start_exits.update(link.host for link in anchors)

    def hold(self, link: Link, count: int, source: SourcePage) -> None:
        kind, is_speculative, suspicion = link.purpose
        if link.place.is_site_listing:
            self._claim(link.host)
        if link.host not in self._hosts:
            self._hosts[link.host] = OtherHost(link.host)
        host = self._hosts[link.host]
        # Only a link that may become a finding is held once for each of its source pages.
        key = link, source.target if suspicion else None
        if key not in host.held:
            is_likely = link.host in self._claimed or link.host in self._start_exits
            limit = _MAX_LINKS_OF_LIKELY_HOSTS if is_likely else _MAX_LINKS_OF_OTHER_HOSTS
            if self._held_count >= limit:
                host.has_dropped_links = True
                return
            self._held_count += 1
            host.held[key] = link, count, source
        path = link.url.partition("?")[0]
        # Unfit for a sample: every site has a home page, and a mangled link may be dead anywhere.
        if path == "/" or suspicion >= Suspicion.MANGLED or is_speculative or link.is_action:
            return
        paths = host.pages if kind >= LinkKind.PAGE else host.files
        paths[path] += count
        if link.place is SITEMAP_ENTRY:
            host.in_sitemaps[path] += count
        # Keep the first query in the alphabet, so that the order of the links does not matter.
        host.urls_by_path[path] = min(host.urls_by_path.get(path, link.url), link.url)

    async def find_alias(self, path_tester: PathTester) -> str | None:
        try:
            for host, urls, enough in self._samples():
                if await path_tester.served(urls, enough):
                    return host.name
        except Unreadable as error:
            raise Stopped(f"cannot tell whether another host is this site: {error}") from None
        return None

    def accept_as_alias(self, name: str) -> Iterable[_HeldLink]:
        host = self._hosts.pop(name)
        self.aliases.append(name)
        if host.has_dropped_links:
            self.incomplete_aliases.append(name)
        return host.held.values()

    def _samples(self) -> Iterator[tuple[OtherHost, list[str], int]]:
        """Yield a host, a sample of its URLs, and how many of them have to be served here.

        One is enough for a claimed host. Any other needs a majority, since it may be a related
        site that shares a few paths with this one.
        """
        for host in self.claimed():
            yield from ((host, urls, 1) for urls in host.samples())
        for host in _most_linked(
            host
            for host in self._hosts.values()
            if len(host.pages) >= (1 if host.name in self._start_exits else SAMPLE_SIZE)
        ):
            urls = host.most_linked(host.pages)
            yield host, urls, len(urls) // 2 + 1

    def _claim(self, host: str) -> None:
        if len(self._claimed) < _MAX_CLAIMED_HOSTS:
            self._claimed.add(host)


def _most_linked(hosts: Iterable[OtherHost]) -> list[OtherHost]:
    return sorted(hosts, key=lambda host: (-host.pages.total(), host.name))[:_HOSTS_TO_TRY]


def _is_other_page(link: Link, start: str) -> bool:
    if link.url.removesuffix("index.html") in ("/", start):
        return False
    is_feed = link.url.partition("?")[0].endswith(_FEED_ENDINGS)
    return link.purpose.kind is LinkKind.PAGE and not is_feed
