"""``Site``: requests to one site, but not for actions, excluded URLs or what robots.txt forbids."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Literal, NamedTuple
from urllib.parse import unquote

from protego import Protego

from ...core.evidence import is_success
from ...core.response import Response
from ...core.rules import Rules
from ...links import request_for
from ..offline.readable import readable
from .actions import actions_in, logs_out
from .client import Client
from .failures import CertificateRefused, NoResponse, Stopped, Unreadable, is_from_gateway
from .pages import Limit, Page
from .redirects import RedirectChain, follow
from .urls import SiteURLs, resolve_url, target_of

SkipReason = Literal["robots", "excluded", "logout", "action"]

REDIRECT_LOOP = "it keeps redirecting"

_MAX_REDIRECTS = 10
_USER_AGENT = "urlnorm"
_MAX_ROBOTS_BYTES = 500 * 1024  # RFC 9309 §2.5


class Robots(NamedTuple):
    sitemaps: list[str]
    """The sitemap URLs that robots.txt names."""
    warning: str | None = None


class Site:
    def __init__(
        self,
        client: Client,
        urls: SiteURLs,
        rules: Rules,
        excluded: Sequence[re.Pattern[str]] = (),
        *,
        follows_actions: bool = False,
    ) -> None:
        self.client = client
        self.urls = urls
        self.origin = urls.origin
        self.rules = rules
        self.follows_actions = follows_actions
        self._allowed_actions: frozenset[str] = frozenset()
        self._excluded = excluded
        self._robots: Protego | None = None

    def skip_reason(self, target: str) -> SkipReason | None:
        """Return why a target must not be requested, or ``None`` if it may be."""
        if self.is_excluded(target):
            return "excluded"
        if logs_out(target) and self.client.has_login:  # With no login, it is an ordinary action.
            return "logout"
        if not self.follows_actions and actions_in(target) - self._allowed_actions:
            return "action"
        if self._robots is None or self._robots.can_fetch(self.origin + target, _USER_AGENT):
            return None
        return "robots"

    def allowing_actions_of(self, target: str) -> "Site":
        """Return a site that allows the action words in this target, which is known to be safe.

        The target's repairs and redirects have the same words, and have to be requested too.
        """
        actions = actions_in(target)
        if actions <= self._allowed_actions:
            return self
        site = copy(self)
        site._allowed_actions = actions
        return site

    def without_login(self) -> "Site | None":
        """Return the site as an anonymous visitor sees it, or ``None`` if there is no session."""
        client = self.client.without_session()
        if client is None:
            return None
        site = copy(self)
        site.client = client
        return site

    def raise_if_failed(self, chain: RedirectChain) -> None:
        """Raise ``Unreadable`` if a redirect chain loops, or ends in a server error."""
        if chain.is_loop:
            raise Unreadable(REDIRECT_LOOP)
        if chain.end.is_error(self.rules):
            raise Unreadable(chain.end.what_happened)

    def destination(self, page: Page) -> str | None:
        """Return the link that a page redirects to, or ``None`` if it cannot be followed there.

        Requests go only to ``origin``, so a redirect to another site cannot be followed, nor one
        that changes only the scheme or the host name.
        """
        if not page.location or self.changes_only_origin(page):
            return None
        return self.urls.resolve_on_site(page.url, page.location)

    def changes_only_origin(self, page: Page) -> bool:
        """Tell whether a page redirects to its own target at another scheme or host of the site."""
        resolved = resolve_url(page.url, page.location or "")
        if resolved is None or resolved.origin == self.origin:
            return False
        return resolved.host in self.urls.hosts and target_of(resolved.link) == page.target

    async def read_robots(self, *, obey: bool) -> Robots:
        """Fetch robots.txt. With ``obey``, apply its rules, and raise ``Stopped`` if it fails."""
        try:
            chain = await self.follow("/robots.txt", lambda response: _MAX_ROBOTS_BYTES)
            self.raise_if_failed(chain)
        except (Unreadable, Stopped) as error:
            if obey and isinstance(error, CertificateRefused):
                raise Stopped(f"/robots.txt: {error}") from None
            if obey:  # RFC 9309 §2.3.1.4: an unreachable robots.txt forbids everything.
                hint = "if the rest of the site works, pass --ignore-robots"
                raise Stopped(f"/robots.txt: {error}; {hint}") from None
            return Robots([])
        # Allow actions if the server calls itself Python's http.server, which normally serves only
        # files. This is checked here because robots.txt is the first response of a run.
        if any(name.startswith("SimpleHTTP/") for name in chain.start.response.values("server")):
            self.follows_actions = True
        if obey and chain.end.location:
            moved = chain.end.what_happened
            return Robots([], f"the rules of robots.txt are unknown, and none is obeyed: {moved}")
        robots = Protego.parse(chain.end.body.decode("utf-8-sig", "replace"))
        if obey and chain.end.body:
            self._robots = robots
        return Robots(list(robots.sitemaps))

    async def get(self, target: str, limit: Limit) -> Page:
        """Request a target without following redirects. The body is read only for a 2xx."""

        def size(response: Response) -> int:
            return limit(response) if is_success(response) else 0

        page = await self.client.get(self.origin, target, size)
        if is_from_gateway(page.response) and not page.is_missing(self.rules):
            raise NoResponse(page.what_happened)
        return page

    async def follow(
        self, target: str, limit: Limit, should_follow: Callable[[Page, str], bool] | None = None
    ) -> RedirectChain:
        """Request a target, and follow its redirects to allowed targets on this site.

        ``should_follow(page, destination)`` can stop the chain earlier.
        """

        def next_target(page: Page) -> str | None:
            link = self.destination(page)
            # To a client, "//name" would be another host.
            if link is None or link.startswith("//") or self.skip_reason(target_of(link)):
                return None
            return target_of(link) if should_follow is None or should_follow(page, link) else None

        return await follow(target, partial(self.get, limit=limit), next_target, _MAX_REDIRECTS)

    def is_excluded(self, target: str) -> bool:
        """Tell whether ``--exclude`` or the policy's ``exclude`` matches a target."""
        if self._excluded:
            # A user may copy a pattern from a link, a decoded name or the report.
            spellings = target, unquote(target), readable(target)
            if any(pattern.search(each) for pattern in self._excluded for each in spellings):
                return True
        if not self.rules.has_exclusions:
            return False
        request = request_for(target, self.rules)
        return request.is_excluded(request.target.path)
