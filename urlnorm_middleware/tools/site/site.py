"""One site: which of its targets may be requested, and what they answer."""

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
from .addresses import Addresses, locate, target_of
from .client import Client
from .failures import NoAnswer, Stopped, Unreadable, is_no_answer
from .pages import Limit, Page
from .redirects import Trail, follow

Obstacle = Literal["robots", "excluded", "logout", "action"]

KEEPS_REDIRECTING = "it keeps redirecting"

_MAX_REDIRECTS = 10
_ROBOT_NAME = "urlnorm"
_MAX_ROBOTS_BYTES = 500 * 1024  # RFC 9309 §2.5


class Robots(NamedTuple):
    sitemaps: list[str]
    """The URLs of those that robots.txt names."""
    warning: str | None = None


class Site:
    def __init__(
        self,
        client: Client,
        addresses: Addresses,
        rules: Rules,
        excluded: Sequence[re.Pattern[str]] = (),
        *,
        follows_actions: bool = False,
    ) -> None:
        self.client = client
        self.addresses = addresses
        self.origin = addresses.origin
        self.rules = rules
        self.follows_actions = follows_actions
        self._harmless_actions: frozenset[str] = frozenset()
        self._excluded = excluded
        self._robots: Protego | None = None

    def obstacle(self, target: str) -> Obstacle | None:
        """Return why a target must not be requested, if that is so."""
        if self.is_excluded(target):
            return "excluded"
        if logs_out(target):
            return "logout"
        if not self.follows_actions and actions_in(target) - self._harmless_actions:
            return "action"
        if self._robots is None or self._robots.can_fetch(self.origin + target, _ROBOT_NAME):
            return None
        return "robots"

    def trusting(self, target: str) -> "Site":
        """Return the site for a target that is known to be no action, whatever its words.

        Its other spellings, and its redirects, may have the same words.
        """
        actions = actions_in(target)
        if actions <= self._harmless_actions:
            return self
        site = copy(self)
        site._harmless_actions = actions
        return site

    def raise_if_failed(self, trail: Trail) -> None:
        if trail.is_loop:
            raise Unreadable(KEEPS_REDIRECTING)
        if trail.end.is_error(self.rules):
            raise Unreadable(trail.end.what_happened)

    def destination(self, page: Page) -> str | None:
        """Return the link that a page redirects to, if we can follow it there."""
        if not page.location or self.wants_another_address(page):
            return None
        return self.addresses.resolve(page.url, page.location)

    def wants_another_address(self, page: Page) -> bool:
        """Tell whether a page redirects to itself under another scheme or name of this site."""
        address = locate(page.url, page.location or "")
        if address is None or address.origin == self.origin:
            return False
        return address.host in self.addresses.hosts and target_of(address.link) == page.target

    async def read_robots(self, *, obey: bool) -> Robots:
        """Raise ``Stopped`` if robots.txt is to be obeyed, and fails."""
        try:
            trail = await self.follow("/robots.txt", lambda answer: _MAX_ROBOTS_BYTES)
            self.raise_if_failed(trail)
        except (Unreadable, Stopped) as error:
            if obey:  # RFC 9309 §2.3.1.4: then everything is forbidden.
                way_out = "if the rest of the site works, pass --ignore-robots"
                raise Stopped(f"/robots.txt: {error}; {way_out}") from None
            return Robots([])
        if obey and trail.end.location:
            moved = trail.end.what_happened
            return Robots([], f"the rules of robots.txt are unknown, and none is obeyed: {moved}")
        robots = Protego.parse(trail.end.body.decode("utf-8-sig", "replace"))
        if obey and trail.end.body:
            self._robots = robots
        return Robots(list(robots.sitemaps))

    async def get(self, target: str, limit: Limit) -> Page:
        """Request a target. Only a page that is served has a body."""

        def size(answer: Response) -> int:
            return limit(answer) if is_success(answer) else 0

        page = await self.client.get(self.origin, target, size)
        if is_no_answer(page.answer) and not page.is_missing(self.rules):
            raise NoAnswer(page.what_happened)
        return page

    async def follow(
        self, target: str, limit: Limit, goes_on: Callable[[Page, str], bool] | None = None
    ) -> Trail:
        """Follow redirects as far as they are allowed, and ``goes_on(page, destination)`` says."""

        def onward(page: Page) -> str | None:
            link = self.destination(page)
            # To a client, "//name" would be another host.
            if link is None or link.startswith("//") or self.obstacle(target_of(link)):
                return None
            return target_of(link) if goes_on is None or goes_on(page, link) else None

        return await follow(target, partial(self.get, limit=limit), onward, _MAX_REDIRECTS)

    def is_excluded(self, target: str) -> bool:
        if self._excluded:
            spellings = target, unquote(target), readable(target)  # The last is the report's.
            if any(pattern.search(each) for pattern in self._excluded for each in spellings):
                return True
        if not self.rules.has_exclusions:
            return False
        request = request_for(target, self.rules)
        return request.is_excluded(request.target.path)
