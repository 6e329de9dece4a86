"""``urlnorm check``: does my deployment work?"""

from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, zip_longest
from urllib.parse import unquote

import httpx

from ..audit.formats.detection import read_hits
from ..audit.formats.fields import Source
from ..core.address import named_address
from ..core.steps import Answer
from ..errors import CannotRun
from ..policy import MISSING_STATUSES, Policy
from ..site.jobs import Jobs
from ..site.live import Client, parse_headers, parse_url, without_login
from ..site.rehearsal import Rehearsal
from ..site.trail import Trail, follow, is_ours
from .errors import conclude
from .output import Progress, print_json, print_table, say, warn

MAX_PAGES = 50
_TOTAL_SECONDS = 120
_CONCURRENCY = 4

# Every policy repairs these: the first in place of a space, the second at the end of a path.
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
    client = Client(pages, headers, _CONCURRENCY)
    check = _Check(client, Rehearsal(policy), knows_policy=bool(arguments.policy))
    for number, page in enumerate(map(without_login, pages)):
        check.jobs.add(str(page), partial(check.page, number, page))
    with Progress() as progress:
        client.run(
            check.jobs, lambda: progress.show(f"{len(check.results)} links tried"), _TOTAL_SECONDS
        )

    results, problems = [check.results[key] for key in sorted(check.results)], check.jobs.problems
    if results and arguments.format == "json":
        print_json({"complete": not problems, "results": [asdict(result) for result in results]})
    elif results:
        _print(results)
    return conclude(any(result.verdict not in _FINE for result in results), [*problems])


def _parse_page(url: str) -> httpx.URL:
    page = parse_url(url)
    if " " not in page.path and "+" not in page.path:
        raise CannotRun(f"{without_login(page)} has no space (%20) to mangle, and no plus")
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


class _Check:
    def __init__(self, client: Client, rehearsal: Rehearsal, *, knows_policy: bool) -> None:
        self.jobs = Jobs()
        self.results: dict[tuple[int, int], Result] = {}  # By the page's number and the link's.
        self._client = client
        self._rehearsal = rehearsal
        self._knows_policy = knows_policy

    async def page(self, number: int, page: httpx.URL) -> None:
        own = await follow(self._client, page)
        verdict, cause = ("repaired", None) if self._is_repaired(own) else _judge_page(own)
        self.results[number, 0] = Result(str(page), str(page), verdict, own.statuses, cause)
        if verdict == "served" and " " in page.path:
            for index, link in enumerate(_mangle(page, self._rehearsal).items(), 1):
                self.jobs.add(
                    str(link[0]), partial(self._link, (number, index), own, *link), first=True
                )

    async def _link(self, key: tuple[int, int], own: Trail, url: httpx.URL, rewrite: bool) -> None:
        trail = await follow(self._client, url)
        verdict, cause = _judge(trail, own, rewrite)
        self.results[key] = Result(str(own.urls[0]), str(url), verdict, trail.statuses, cause)

    def _is_repaired(self, trail: Trail) -> bool:
        """Tell whether the URL that was given is itself mangled, as the site sees it."""
        request = self._rehearsal.click(_path(trail.urls[0]))
        paths = (_path(url).removesuffix("/") for url in trail.urls[1:])
        is_repair = any(named_address(request, path + end) for path in paths for end in ("", "/"))
        was_unasked = any(map(_was_sent_unasked, trail.answers))  # when="always" moves real pluses.
        may_be_wrong = was_unasked and (request.policy.when == "always" or not self._knows_policy)
        return trail.is_served and is_repair and not may_be_wrong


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
    if own.error or paths[-1] == paths[0]:
        return "broken", own.error or "the page itself is not served"
    if any(map(_was_sent_unasked, own.answers)):
        return "broken", (
            f"the middleware redirects the page itself, to {_end(own)}, without asking the app. "
            'If the site has when="always" and the plus is real, exclude the path; '
            "if the site has exists, pass --policy"
        )
    if not own.is_served:
        return "broken", f"the page itself redirects to {_end(own)}, which is not served"
    return "broken", f"the page itself redirects to {_end(own)}; for a login, pass --header"


def _was_sent_unasked(redirect: Answer) -> bool:
    """The middleware makes a redirect private once it has asked the app."""
    return is_ours(redirect) and "".join(redirect.values("cache-control")).startswith("max-age")


def _end(trail: Trail) -> str:
    return _path(trail.urls[-1])


def _path(url: httpx.URL) -> str:
    return url.raw_path.decode().partition("?")[0]  # A query may hold a token.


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
    if len(trail.urls) == 1 and trail.statuses[0] not in MISSING_STATUSES:
        return "broken", f"the site answers {trail.statuses[0]}, which does not count as missing"
    if len(trail.urls) == 1:
        return "broken", "the middleware does not see this path, excludes it, or only reports"
    first_hop, given = trail.urls[1].path, own.urls[0].path
    if first_hop != given and given.endswith(first_hop):
        lost = given.removesuffix(first_hop)
        return "broken", f"the redirect lost the mount prefix; set public_prefix={lost!r}"
    return "broken", f"it ends at {_end(trail)}, not at the page"


def _judge_loop(trail: Trail) -> tuple[str, str]:
    return "loop", _RESPELLED if all(
        map(is_ours, trail.answers)
    ) else "the app or a proxy keeps redirecting"


def _print(results: list[Result]) -> None:
    rows = [(each.verdict, " ".join(map(str, each.statuses)), each.url) for each in results]
    print_table(["verdict", "statuses", "link"], rows)
    causes = dict.fromkeys((each.verdict, each.cause) for each in results if each.cause)
    if causes:
        say()
    for verdict, cause in causes:
        say(f"{verdict}: {cause}")
