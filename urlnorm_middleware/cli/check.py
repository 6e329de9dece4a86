"""``urlnorm check``: does my deployment work?"""

import asyncio
import re
from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain, zip_longest
from urllib.parse import unquote

import httpx

from ..policy import Policy
from .errors import CannotRun
from .output import Progress, print_json, print_table, say, warn
from .rehearsal import Rehearsal
from .site import Site, Trail, parse_headers, without_login
from .traffic.fields import Source
from .traffic.formats import read_hits

MAX_PAGES = 50
_TOTAL_SECONDS = 120

# Spellings that every policy repairs: of the spaces in a name, and after its end.
_SPACES = ("+", "%2520", "%C2%A0")
_STRAY_BLANKS = ("%20", "%E2%80%8B")
_FINE = ("served", "repaired")

_RESPELLED = (
    'a proxy respells %20 on its way in; make it pass the target unchanged, or use action="rewrite"'
)


@dataclass(frozen=True)
class Result:
    page: str
    url: str
    verdict: str
    statuses: list[int]
    cause: str | None


def run(arguments: Namespace, policy: Policy) -> bool:
    headers = parse_headers(arguments.header)
    if len(arguments.inputs) > MAX_PAGES:
        raise CannotRun(f"check takes at most {MAX_PAGES} pages, not {len(arguments.inputs)}")
    pages = [_parse_page(url) for url in arguments.inputs]
    if arguments.list:
        pages += _pick_pages(arguments.list, MAX_PAGES - len(pages))
    if not pages:
        raise CannotRun("check needs an http or https URL whose path has a space or a plus")
    try:
        with Progress() as progress:
            results = asyncio.run(_check_all(pages, headers, Rehearsal(policy), progress))
    except TimeoutError:
        raise CannotRun(f"the site took over {_TOTAL_SECONDS} s; try fewer pages") from None

    if arguments.format == "json":
        print_json({"results": [asdict(result) for result in results]})
    else:
        _print(results)
    return any(result.verdict not in _FINE for result in results)


def _parse_page(url: str) -> httpx.URL:
    shown = re.sub(r"^(\w+://)?.*:.*@", r"\1", url, flags=re.DOTALL)  # No password.
    try:
        page = httpx.URL(url).copy_with(fragment=None)
    except (httpx.InvalidURL, ValueError):
        raise CannotRun(f"{shown!r} is not a URL") from None
    if page.scheme not in ("http", "https") or not page.host or not 0 <= (page.port or 0) < 65536:
        raise CannotRun(f"{shown!r} is not an http or https URL")
    if " " not in page.path and "+" not in page.path:
        raise CannotRun(f"the path of {shown} has no space (%20) to mangle, and no plus")
    return page


def _pick_pages(name: str, room: int) -> list[httpx.URL]:
    """Take turns between pages with a space, and pages that must keep their plus."""
    kinds: tuple[dict[httpx.URL, None], ...] = ({}, {})
    listed = 0
    for url, status, *_ in filter(None, read_hits(Source(name))):
        listed += 1
        with suppress(CannotRun):
            page = _parse_page(url)
            kind = kinds[" " not in page.path]
            if len(kind) < room and status in (None, 200):
                kind[page] = None
    pages = [page for page in chain(*zip_longest(*kinds)) if page is not None][:room]
    warn(
        f"{name}: checking {len(pages)} of {listed:,} URLs and leaving out {listed - len(pages):,}"
        f" (a page needs a host, and a space or a plus; the limit is {MAX_PAGES})"
    )
    return pages


async def _check_all(
    pages: list[httpx.URL], headers: httpx.Headers, rehearsal: Rehearsal, progress: Progress
) -> list[Result]:
    site, results = Site(pages, headers), []
    async with site.client, asyncio.timeout(_TOTAL_SECONDS):
        for number, page in enumerate(pages, 1):
            progress.show(f"page {number} of {len(pages)}")
            results += await _check_page(without_login(page), site, rehearsal)
    return results


async def _check_page(page: httpx.URL, site: Site, rehearsal: Rehearsal) -> list[Result]:
    own = await site.follow(page)
    if not own.statuses:
        raise CannotRun(f"{page}: {own.error}")
    judged = [(own, _judge_page(own))]
    if judged[0][1][0] == "served" and " " in page.path:
        links = _mangle(page, rehearsal)
        trails = await asyncio.gather(*map(site.follow, links))
        judged += [(trail, _judge(trail, own, links[trail.urls[0]])) for trail in trails]
    return [
        Result(str(page), str(trail.urls[0]), verdict, trail.statuses, cause)
        for trail, (verdict, cause) in judged
    ]


def _mangle(page: httpx.URL, rehearsal: Rehearsal) -> dict[httpx.URL, bool]:
    """Return the mangled links that the policy repairs, and for each whether by a rewrite."""
    path, separator, query = page.raw_path.decode().partition("?")
    # Only the last segment that has a space, since an earlier one may be part of the mount.
    start = path.rfind("/", 0, path.rfind("%20"))
    folders, name = path[:start], path[start:]
    mangled = [folders + name.replace("+", "%2B").replace("%20", space) for space in _SPACES]
    mangled += [path + blank for blank in _STRAY_BLANKS]

    site = [unquote(rehearsal.click(path).target.path)]
    links = {}
    for link in mangled:
        event = rehearsal.run(link, site).event
        if event and event.result:
            url = page.copy_with(raw_path=f"{link}{separator}{query}".encode())
            links[url] = event.outcome == "rewrite"
    return links


def _judge_page(own: Trail) -> tuple[str, str | None]:
    if own.is_loop:
        return _judge_loop(own)
    paths = [url.path.rstrip("/") for url in own.urls]
    if own.is_served and paths[-1] == paths[0]:
        return "served", None
    if any(
        is_ours and path != paths[0] for is_ours, path in zip(own.are_ours, paths[1:], strict=True)
    ):
        return "broken", (
            f"the middleware redirects the page itself, to {_end(own)}: if its name has a plus, "
            'exclude it or use when="canonical" in place of "always"'
        )
    if own.error or paths[-1] == paths[0]:
        return "broken", own.error or "the page itself is not served"
    return "broken", f"the page itself redirects to {_end(own)}; for a login, pass --header"


def _end(trail: Trail) -> str:
    return trail.urls[-1].raw_path.decode().partition("?")[0]  # A query may hold a token.


def _judge(trail: Trail, own: Trail, is_rewritten: bool) -> tuple[str, str | None]:
    """Return the verdict on a mangled link and its likely cause, given the page's own trail."""
    page, end = own.urls[-1].path, trail.urls[-1].path
    if trail.is_loop:
        return _judge_loop(trail)
    if trail.error:
        return "broken", trail.error
    if trail.is_served and end == page:
        if len(trail.urls) == 2:
            return "repaired", None
        return "chain", "a proxy or the app adds a redirect of its own"
    if trail.is_served and end == trail.urls[0].path:
        if is_rewritten:
            return "repaired", None
        return "duplicate", (
            'the route takes any spelling (use when="canonical" or exists), '
            'or the site uses action="rewrite" (pass --policy)'
        )
    if len(trail.urls) == 1:
        return "broken", "the middleware does not see this path, excludes it, or only reports"
    first_hop, given = trail.urls[1].path, own.urls[0].path
    if first_hop != given and given.endswith(first_hop):
        lost = given.removesuffix(first_hop)
        return "broken", f"the redirect lost the mount prefix; set public_prefix={lost!r}"
    return "broken", f"it ends at {_end(trail)}, not at the page"


def _judge_loop(trail: Trail) -> tuple[str, str]:
    return "loop", _RESPELLED if all(trail.are_ours) else "the app or a proxy keeps redirecting"


def _print(results: list[Result]) -> None:
    rows = [(each.verdict, " ".join(map(str, each.statuses)), each.url) for each in results]
    print_table(["verdict", "statuses", "link"], rows)
    causes = dict.fromkeys((each.verdict, each.cause) for each in results if each.cause)
    if causes:
        say()
    for verdict, cause in causes:
        say(f"{verdict}: {cause}")
