"""Detect a login that has no effect. With an expired cookie, a crawl sees only the public pages."""

import re
from collections import Counter
from collections.abc import Sequence

from ...offline.masking import MASK, without_tokens
from ...site.site import Site
from ..extract.links import Purpose
from ..extract.places import LinkKind
from ..round_robin import round_robin
from ..walk.fetcher import Fetcher
from ..walk.requests import QueuedRequest
from ..walk.summary import Summary
from ..walk.traps import series_of

_OTHER_PAGES = 20
# Links may also change by time or by chance, as with related posts. So a difference counts only if
# it shows in this many comparisons in a row.
_COMPARISONS = 8
_VALUE_WITH_DIGIT = re.compile(r"=[^&;=\d]*+\d[^&;]*+")


async def is_login_ineffective(site: Site, starts: Sequence[str], summary: Summary) -> bool:
    """Tell whether a sample of pages has the same statuses and links without the login."""
    anonymous_site = site.without_login()
    if anonymous_site is None:
        return False
    logged_in, anonymous = Fetcher(site), Fetcher(anonymous_site)
    read = [url for url in starts if summary.scheduler.seen[url].status.state == "read"]
    for target in [*read, *_sample_of_pages(summary, starts)]:
        if await _differs(target, logged_in, anonymous):
            return False
    return bool(read)


def _sample_of_pages(summary: Summary, starts: Sequence[str]) -> list[str]:
    """Return some pages that were read, from as many folders as possible.

    Pages with a logout link come first, and then those with an action: both are often for members.
    """
    documents = summary.scheduler.documents
    likeliest = [
        request.source.target
        for state in ("logout", "action")
        for request in summary.unread
        if request.status.state == state
    ]
    ranked = dict.fromkeys([*likeliest, *documents])
    pages = [target for target in ranked if target in documents and target not in starts]
    # Vary the subfolders first. The second pass keeps that order within each top folder.
    pages = round_robin(pages, _folders_of)
    pages = round_robin(pages, lambda target: _folders_of(target)[:1])
    return pages[:_OTHER_PAGES]


def _folders_of(target: str) -> tuple[str, ...]:
    """Return ``("blog", "#")`` for ``/blog/2024/my-post/``."""
    *folders, _ = target.partition("?")[0].strip("/").split("/")
    return tuple(map(series_of, folders))


async def _differs(target: str, logged_in: Fetcher, anonymous: Fetcher) -> bool:
    """Tell whether some status or link always comes with the login only, or always without it."""
    lasting = None
    for number in range(_COMPARISONS):
        # Swap the order each time, in case the site alternates between two versions of a page.
        order = (anonymous, logged_in) if number % 2 else (logged_in, anonymous)
        views = {fetcher: await _view_of(target, fetcher) for fetcher in order}
        unshared = views[logged_in] ^ views[anonymous]
        differences = {(item, item in views[logged_in]) for item in unshared}
        lasting = differences if lasting is None else lasting & differences
        if not lasting:
            return False
    return True


async def _view_of(target: str, fetcher: Fetcher) -> set[tuple[str, int]]:
    """Return a page's statuses and links, each with its count."""
    # The kind SITEMAP is parsed in any format, so this works for pages too.
    result = await fetcher.fetch(QueuedRequest(target, Purpose(LinkKind.SITEMAP)))
    items: list[tuple[str, str]] = [(status.state, url) for url, status in result.statuses.items()]
    items += [(link.host, link.url) for link in result.links]
    return set(Counter(f"{label} {_masked(url)}" for label, url in items).items())


def _masked(url: str) -> str:
    """Mask the tokens, and any query value with a digit: it may be a short nonce or a time."""
    return _VALUE_WITH_DIGIT.sub(f"={MASK}", without_tokens(url))
