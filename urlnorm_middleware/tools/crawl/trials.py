"""Requests that tell whether the crawl sees the site as its visitors do."""

from collections.abc import Sequence
from typing import NamedTuple

from ..site.addresses import path_of, target_of
from ..site.control import has_own_page
from ..site.failures import Stopped, Unreadable
from ..site.site import Site
from .account import Account
from .names import PATHS_TO_TRY, Stranger, Trial
from .sightings import Suspicion


class Mismatch(NamedTuple):
    """Links are dead because the site is not served in the way that it was built for."""

    host: str | None
    """That of the links, unless they are to this address."""
    link: str
    served_as: str
    folder: str | None
    """The folder that it was built for. ``None`` if it needs a server that adds ``.html``."""
    hides_most_pages: bool


class Trials:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._is_served: dict[str, bool] = {}

    async def is_this_site(self, trial: Trial) -> bool:
        try:
            return len(await self._served(trial.links, trial.enough)) >= trial.enough
        except Unreadable as error:
            raise Stopped(f"cannot tell whether another host is this site: {error}") from None

    async def find_mismatches(self, account: Account) -> list[Mismatch]:
        """Many dead links prove nothing alone: a part of the site may be deployed elsewhere."""
        pages_read = account.pages
        dead = [line.entry for line in account.pages_in("dead")]
        plain = [entry.link for entry in dead if entry.suspicion < Suspicion.MANGLED]
        found = []
        try:
            if len(dead) > pages_read:
                found.append(await self._mismatch(None, _spread(plain), hides_most_pages=True))
            for stranger in account.hosts.strangers:
                hides_most_pages = stranger.pages > pages_read
                found.append(await self._mismatch_of(stranger, hides_most_pages=hides_most_pages))
            if pages_read <= account.census.start_pages:
                for stranger in account.hosts.only_ways_on:
                    found.append(await self._mismatch_of(stranger, hides_most_pages=True))
        except Unreadable as error:
            raise Stopped(f"cannot tell why so many links are dead: {error}") from None
        return [mismatch for mismatch in found if mismatch is not None]

    async def _mismatch_of(self, stranger: Stranger, *, hides_most_pages: bool) -> Mismatch | None:
        for links in stranger.samples:
            if found := await self._mismatch(
                stranger.host, links, hides_most_pages=hides_most_pages
            ):
                return found
        return None

    async def _mismatch(
        self, host: str | None, links: Sequence[str], *, hides_most_pages: bool
    ) -> Mismatch | None:
        # By the folder that is cut off, each path to try with its link.
        ways: dict[str | None, dict[str, str]] = {None: {}}
        for link in links:
            path = path_of(link)
            folder, _, rest = path[1:].partition("/")
            ways[None][f"{path.removesuffix('/') or '/index'}.html"] = link
            if rest:
                ways.setdefault(f"/{folder}/", {})[f"/{rest.lstrip('/')}"] = link
        most = len(links) // 2 + 1
        for cut, paths in ways.items():
            served = await self._served(list(paths), most)
            if len(served) >= most:
                return Mismatch(host, paths[served[0]], served[0], cut, hides_most_pages)
        return None

    async def _served(self, links: Sequence[str], enough: int) -> list[str]:
        """Return those that are served. It stops once it is clear whether they are enough."""
        served: list[str] = []
        for index, link in enumerate(links):
            untried = len(links) - index
            if len(served) >= enough or len(served) + untried < enough:
                break
            if link not in self._is_served:
                self._is_served[link] = await has_own_page(self._site, target_of(link))
            if self._is_served[link]:
                served.append(link)
        return served


def _spread(links: list[str]) -> list[str]:
    """Pick a few from all over a list, so that one part of the site cannot speak for the rest."""
    count = min(len(links), PATHS_TO_TRY)
    return [links[len(links) * (2 * number + 1) // (2 * count)] for number in range(count)]
