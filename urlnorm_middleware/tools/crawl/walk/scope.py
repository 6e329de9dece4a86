"""Decide which links are in the scope of the crawl, and make a request for each that is new."""

from collections.abc import Iterable
from time import monotonic

from ...site.site import Site
from ..extract.links import Link, Links, Purpose, has_space_in_query
from ..extract.places import LinkKind
from .hosts import OtherHosts
from .requests import QueuedRequest, SourcePage
from .scheduler import Scheduler
from .suspects import Suspects
from .traps import series_of


class CrawlScope:
    def __init__(
        self,
        site: Site,
        scheduler: Scheduler,
        suspects: Suspects,
        other_hosts: OtherHosts,
        *,
        is_exhaustive: bool,
    ) -> None:
        self._site = site
        self._scheduler = scheduler
        self._suspects = suspects
        self._other_hosts = other_hosts
        # Links of these kinds are requested only if they have a space.
        self._file_kinds = {LinkKind.FILE} if is_exhaustive else {LinkKind.FILE, LinkKind.DOWNLOAD}
        self._stylesheets: dict[str, str] = {}  # For each path, the first URL that had it.

    def add_start_pages(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._scheduler.add(QueuedRequest(url, Purpose(LinkKind.START), series=series_of(url)))

    async def add_links(self, links: Links, source: SourcePage) -> None:
        own_hosts, resumed = self._site.urls.hosts, monotonic()
        for number, (link, count) in enumerate(_with_suspect_files_last(links), 1):
            if link.host not in own_hosts:
                self._other_hosts.hold(link, count, source)
            elif link.purpose.suspicion or self._scheduler.wants(link):  # Most links are known.
                self._add_link(link, count, source)
            if number % 1000 == 0:  # Let other requests run: a sitemap may have 50,000 links.
                await self._site.client.pause(monotonic() - resumed)
                resumed = monotonic()

    def add_alias(self, host: str) -> None:
        """Treat a host as another name of the site, and add the links to it that were held."""
        self._site.urls.add_host(host)
        for link, count, source in self._other_hosts.accept_as_alias(host):
            self._add_link(link, count, source)

    def _add_link(self, link: Link, count: int, source: SourcePage) -> None:
        kind, _, suspicion = link.purpose
        if kind in self._file_kinds and not suspicion:
            return
        # Read a stylesheet once per path, with the first query seen. A query that has a space is
        # kept, so that it is checked.
        if kind is LinkKind.STYLESHEET:
            path, _, query = link.url.partition("?")
            if not has_space_in_query(query):
                link = link._replace(url=self._stylesheets.setdefault(path, link.url))
        if self._scheduler.wants(link):
            self._scheduler.add(self._request_for(link, source))
        request = self._scheduler.seen.get(link.url)
        if suspicion and request and request.status.state != "excluded":
            self._suspects.add_occurrences(link, source.target or "", count)

    def _request_for(self, link: Link, source: SourcePage) -> QueuedRequest:
        series = series_of(link.url)
        return QueuedRequest(
            link.url,
            link.purpose,
            source,
            is_action=link.is_action,
            is_judged=bool(link.purpose.suspicion) and self._suspects.select_for_judging(link),
            starts_with_blank=link.starts_with_blank,
            series=series,
            idle_hops=source.idle_hops + 1 if series == source.series else 0,
        )


def _with_suspect_files_last(links: Links) -> Links:
    """Move the files with a space to the end, sorted by URL.

    Only the first few URLs of a file, which differ in their queries, are judged. Sorting makes that
    choice independent of the order of the links in the page.
    """
    files = {
        (link, count): link.url
        for link, count in links
        if link.purpose.suspicion and link.purpose.kind < LinkKind.PAGE
    }
    if not files:
        return links
    others = (each for each in links if each not in files)
    return (*others, *sorted((each for each in links if each in files), key=files.__getitem__))
