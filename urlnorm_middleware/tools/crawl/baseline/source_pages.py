"""Find out what has become of the source pages that the lines of a baseline name."""

from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from ...offline.repairs import stays_on_page
from ...site.failures import Unreadable
from ...site.redirects import RedirectChain
from ...site.site import Site
from ...site.urls import target_of
from ..extract.links import Purpose
from ..extract.places import LinkKind
from ..walk.fetcher import Fetcher, nothing_was_read
from ..walk.requests import QueuedRequest, Status
from ..walk.summary import Summary
from ..walk.suspects import path_of_finding
from .file import key_of, page_key


class PageCheck(NamedTuple):
    """What is known of one source page. The defaults say that nothing is."""

    links: Set[str] | None = None
    """The keys of its links that may be faults. It is empty if the page is gone."""
    why_unreadable: str | None = None
    """Set if the page failed or was refused."""
    is_refused: bool = False


_GONE = PageCheck(links=frozenset())


def check_crawled_pages(
    summary: Summary, is_baseline_page: Callable[[str], bool], faults: Set[str]
) -> dict[str, PageCheck]:
    """Return what the crawl itself has learned of the source pages, by their keys."""
    links: dict[str, list[str]] = {}
    for url, suspect in summary.suspects.by_url.items():
        for page in suspect.baseline_pages:
            links.setdefault(page, []).append(url)
    checks, scheduler = {}, summary.scheduler
    for page in filter(is_baseline_page, scheduler.seen):
        if page in scheduler.documents:
            checks[page_key(page)] = PageCheck(_keys_of(links.get(page, ())) & faults)
        elif check := _check_by_status(scheduler.seen[page].status):
            checks.setdefault(page_key(page), check)
    return checks


async def check_by_request(site: Site, page: str) -> PageCheck:
    """Request a source page that the crawl did not get to, and return what is known of it.

    Its links are not judged, so a known link that is still on the page counts as not fixed.
    """
    target = target_of(site.urls.resolve_on_site(site.origin, page) or "//")
    if target.startswith("//") or site.skip_reason(target):
        return PageCheck()
    fetcher, kind = Fetcher(site), LinkKind.SITEMAP  # This kind is parsed in any format.
    try:
        chain = await fetcher.follow(target, kind, nothing_was_read)
    except Unreadable as error:
        return PageCheck(why_unreadable=str(error))
    result = await fetcher.read(QueuedRequest(target, Purpose(kind)), chain)
    if result.is_missing:
        return _GONE
    for status in result.statuses.values():
        if check := _check_by_status(status):
            return check
    if _is_redirected_temporarily(chain):  # It may still be there for those who are logged in.
        return PageCheck()
    destinations = filter(None, map(site.destination, chain.pages))
    return PageCheck(_keys_of([*destinations, *(link.url for link in result.links)]))


def _check_by_status(status: Status) -> PageCheck | None:
    """Return what a source page's status says about it, or ``None`` if that does not tell."""
    if status.state in ("read", "similar", "pending"):  # "read" may be a redirect.
        return None
    if status.state in ("failed", "refused"):
        return PageCheck(why_unreadable=status.cause, is_refused=status.state == "refused")
    return _GONE if status.state == "dead" else PageCheck()


def _is_redirected_temporarily(chain: RedirectChain) -> bool:
    if chain.end.is_served and stays_on_page(chain.start.path, chain.end.path):
        return False
    return any(not (page.is_served or page.response.status in (301, 308)) for page in chain.pages)


def _keys_of(urls: Iterable[str]) -> set[str]:
    """Return each URL's key with and without its query, since a finding may have either form."""
    return {key_of(each) for url in urls for each in (url, path_of_finding(url))}
