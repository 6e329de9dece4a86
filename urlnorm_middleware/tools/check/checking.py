"""Try mangled links to a live site's pages, to see whether the middleware repairs them."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Literal
from urllib.parse import unquote

import httpx

from ...core.address import named_address
from ...core.conclusion import REDIRECT_BY
from ...core.response import Response
from ...core.rules import Rules
from ...links import request_for
from ...policy import Policy
from ...spelling.legal import escape_path
from ..offline.masking import without_secrets
from ..offline.repairs import is_same_page, repairs_of
from ..offline.simulation import Simulation
from ..site.client import Job
from ..site.failures import Stopped, Unreadable
from ..site.live import LiveClient
from ..site.pages import Page
from .browsing import Navigation, browse

LinkVerdict = Literal["served", "repaired", "chain", "duplicate", "broken", "loop"]
_Judged = tuple[LinkVerdict, str | None]  # A verdict and its likely cause.

# The mangled spellings that are tried: in place of a space, and at the end of a path.
_SPACES = ("+", "%2520", "%C2%A0")
_STRAY_BLANKS = ("%20", "%E2%80%8B")
_PROXY_RESPELLS = (
    "a proxy respells %20 on its way in, or the server leaves the path encoded; make the proxy "
    'pass the target unchanged, or use action="rewrite"; for the server, see docs/deployment.md'
)
_NOT_REPAIRED = "the middleware does not see this path, excludes it, or only reports"
_NEEDS_LOGIN = (
    "; or a probe, which has no login, cannot find the page: "
    'use probe_as="client" or action="rewrite"'
)


@dataclass(frozen=True)
class CheckedLink:
    page: str
    url: str
    verdict: LinkVerdict
    statuses: list[int]
    cause: str | None


class Check:
    """Requests each page, and then mangled links to each served page that has a space."""

    def __init__(self, client: LiveClient, pages: list[httpx.URL], policy: Policy | None) -> None:
        """``policy`` is ``None`` if the user did not pass ``--policy``."""
        self.failures: list[str] = []
        self._client = client
        self._knows_policy = policy is not None
        self._rules = Rules(policy)
        self._simulation = Simulation(self._rules.policy)
        # Keyed by the page's number and the link's, so that the order does not depend on timing.
        self._results: dict[tuple[int, int], CheckedLink] = {}
        self._jobs: deque[Job] = deque(
            partial(self._try_page, number, page) for number, page in enumerate(pages)
        )

    @property
    def results(self) -> list[CheckedLink]:
        return [self._results[key] for key in sorted(self._results)]

    async def run(self) -> None:
        await self._client.run_jobs(lambda: self._jobs.popleft() if self._jobs else None)

    async def _try_page(self, number: int, page: httpx.URL) -> None:
        original = await self._browse(page)
        if original is None:
            return
        verdict, cause = self._judge_page(original)
        self._results[number, 0] = CheckedLink(
            _shown(page), _shown(page), verdict, original.statuses, cause
        )
        if verdict == "served" and " " in page.path:
            for index, (url, is_rewritten) in enumerate(self._mangle(page).items(), 1):
                job = partial(self._try_link, (number, index), original, url, is_rewritten)
                self._jobs.appendleft(job)

    async def _try_link(
        self, key: tuple[int, int], original: Navigation, url: httpx.URL, is_rewritten: bool
    ) -> None:
        link = await self._browse(url)
        if link is not None:
            verdict, cause = self._judge_link(link, original, is_rewritten)
            self._results[key] = CheckedLink(
                _shown(original.url), _shown(url), verdict, link.statuses, cause
            )

    async def _browse(self, url: httpx.URL) -> Navigation | None:
        """Open a URL. If the request fails, record that and return ``None``."""
        try:
            return await browse(self._client, url)
        except Unreadable as error:
            self.failures.append(f"{_shown(url)}: {error}")
        except Stopped as error:
            raise Stopped(f"{_shown(url)}: {error}") from None
        return None

    def _mangle(self, page: httpx.URL) -> dict[httpx.URL, bool]:
        """Return mangled links to a page, each with whether the policy repairs it by a rewrite."""
        path, separator, query = page.raw_path.decode().partition("?")
        path = escape_path(path)  # httpx leaves a stray "%" as it is.
        # Mangle only the last segment with a space: an earlier one may be in the mount prefix.
        start = path.rfind("/", 0, path.rfind("%20"))
        folders, name = path[:start], path[start:]
        mangled = [folders + name.replace("+", "%2B").replace("%20", space) for space in _SPACES]
        mangled += [path + blank for blank in _STRAY_BLANKS]

        existing_paths = [unquote(request_for(path, self._rules).target.path)]
        links = {}
        for link in mangled:
            target = f"{link}{separator}{query}"
            event = self._simulation.run(target, existing_paths).event
            # A URL with a token is not probed, so the middleware may guess another path.
            if event and event.result and is_same_page(event.result.partition("?")[0], path):
                links[page.copy_with(raw_path=target.encode())] = event.outcome == "rewrite"
        return links

    def _judge_page(self, original: Navigation) -> _Judged:
        """Judge the page's URL as the user gave it."""
        if original.chain.is_loop:
            return _judge_loop(original)
        if original.error is not None:
            return "broken", original.error
        end = original.chain.end
        is_served = self._is_served(end)
        if is_same_page(end.path, original.chain.start.path):
            return ("served", None) if is_served else ("broken", "the page itself is not served")
        if is_served and self._is_repaired(original):
            return "repaired", None
        if any(map(_is_unasked_redirect, original.responses)):
            return "broken", (
                f"the middleware redirects the page itself, to {end.path}, without asking the app. "
                'If the site has when="always" and the plus is real, exclude the path; '
                "if the site has exists, pass --policy"
            )
        if not is_served:
            return "broken", f"the page itself redirects to {end.path}, which is not served"
        if any(map(_is_our_redirect, original.responses)):
            return "broken", f"the middleware redirects it to {end.path}; for a slug, pass --policy"
        has_login = self._client.logins.has_login
        hint = "the login may have expired" if has_login else "for a login, pass --header"
        return "broken", f"the page itself redirects to {end.path}; {hint}"

    def _is_repaired(self, original: Navigation) -> bool:
        """Tell whether the given URL is itself mangled, and the site redirected it to a repair."""
        request = request_for(original.chain.start.path, self._rules)
        # when="always" redirects even a real plus, so its redirect does not show a mangled URL.
        may_be_always = request.policy.when == "always" or not self._knows_policy
        was_unasked = any(map(_is_unasked_redirect, original.responses))
        if may_be_always and was_unasked and request.path.is_suspicious():
            return False
        for page in original.chain.pages[1:]:
            bare = page.path.removesuffix("/")
            if named_address(request, bare) or named_address(request, f"{bare}/"):
                return True
            if any(is_same_page(page.path, repair) for repair in repairs_of(request)):
                return True
        return False

    def _judge_link(self, link: Navigation, original: Navigation, is_rewritten: bool) -> _Judged:
        """Judge a mangled link, given the result of opening the page's own URL."""
        if link.chain.is_loop:
            return _judge_loop(link)
        if link.error is not None:
            return "broken", link.error
        first, end = link.chain.start, link.chain.end
        redirects = len(link.chain.pages) - 1
        is_served = self._is_served(end)
        if is_served and unquote(end.path) == unquote(original.chain.end.path):
            if redirects == 1:
                return "repaired", None
            return "chain", "a proxy or the app adds a redirect of its own"
        if first.is_missing(self._rules) and not _is_our_redirect(first.response):
            return "broken", _NOT_REPAIRED + (_NEEDS_LOGIN if self._client.logins.has_login else "")
        if is_served and unquote(end.path) == unquote(first.path):
            if is_rewritten:
                return "repaired", None
            return "duplicate", (
                'the route takes any spelling (use when="canonical" or exists), '
                'or the site uses action="rewrite" (pass --policy)'
            )
        if not redirects:
            status = first.response.status
            return "broken", f"the site answers {status}, which does not count as missing"
        first_hop, given = unquote(link.chain.pages[1].path), original.url.path
        if first_hop != given and given.endswith(first_hop):
            lost = given.removesuffix(first_hop)
            return "broken", f"the redirect lost the mount prefix; set public_prefix={lost!r}"
        return "broken", f"it ends at {end.path}, not at the page"

    def _is_served(self, page: Page) -> bool:
        return page.is_served and not page.is_missing(self._rules)


def _shown(url: httpx.URL) -> str:
    return without_secrets(str(url))


def _is_our_redirect(response: Response) -> bool:
    name, value = REDIRECT_BY
    return value in response.values(name.lower())


def _is_unasked_redirect(response: Response) -> bool:
    """Tell whether the middleware sent this redirect without calling the app.

    It marks every other redirect ``private``, since the app's response may depend on the client.
    """
    is_private = any("private" in value for value in response.values("cache-control"))
    return _is_our_redirect(response) and not is_private


def _judge_loop(link: Navigation) -> _Judged:
    if all(map(_is_our_redirect, link.responses)):
        return "loop", _PROXY_RESPELLS
    return "loop", "the app or a proxy keeps redirecting"
