"""Take in the links of a document: enter each in the ledger, and queue it if it is to be read."""

import re

from ..links import click
from ..site.addresses import locate, target_of
from ..site.site import Site
from .endless import Endless
from .frontier import Frontier
from .ledger import Entry, Ledger
from .links import Deadline, Link, LinkKind, Place, is_download
from .names import OtherNames
from .suspects import Suspect, Suspects, Uses

_MAX_KNOWN = 300_000
# A link to another host that may turn out to be mangled, so that each sighting has to be kept.
_ODD_PATH = re.compile(r"[^?#]*?[ %+\x00-\x1f\x7f-\U0010ffff]|.* ", re.DOTALL)


class Intake:
    def __init__(self, site: Site, ledger: Ledger, *, is_exhaustive: bool) -> None:
        self.frontier = Frontier()
        self.endless = Endless(is_exhaustive=is_exhaustive)
        self.suspects = Suspects()
        self.names = OtherNames(site)
        self._site = site
        self._ledger = ledger
        self._known: set[Link] = set()  # Seeing one of these again adds nothing.
        self._stylesheets: dict[str, str] = {}  # For each path, the link that stands for it.

    async def take_links(
        self, links: list[Link], base: str, source: str, parent: Entry, deadline: Deadline
    ) -> None:
        """``source`` is the target that has the links, and ``parent`` the link that led to it."""
        is_at_home = base.startswith(f"{self._site.origin}/")
        for link in links:
            if is_at_home and link in self._known:
                continue
            text, place = link
            if (resolved := self._site.addresses.resolve(base, text)) is not None:
                is_done = self.take(resolved, place, source, parent)
            else:
                is_done = not _ODD_PATH.match(text)
                if address := locate(base, text):
                    self.names.put_aside(address, place, source, parent)
            # Only these mean the same on every page.
            is_absolute = text.startswith(("/", "http://", "https://"))
            if is_done and is_absolute and is_at_home and len(self._known) < _MAX_KNOWN:
                self._known.add(link)
            await deadline.check()

    def take(self, link: str, place: Place, source: str, parent: Entry) -> bool:
        """Take one link to this site. Tell whether seeing it again would add nothing."""
        path, _, query = link.partition("?")
        if place.is_guess and " " in query:
            return True
        if link.startswith("//"):
            # A client would read that as a host, and the middleware never repairs such a path.
            link = f"/{link.lstrip('/')}"
            if self.is_suspect(link, place.kind):
                return True
            return self.take(link, place, source, parent)
        kind = place.kind
        if kind is LinkKind.PAGE and is_download(path):
            kind = LinkKind.FILE
        suspect = self.suspects.get(link)
        is_new_suspect = suspect is None and self.is_suspect(link, kind)
        if is_new_suspect:
            suspect = self._add_suspect(link, place)
        if suspect is not None:
            suspect.uses.setdefault(place, Uses()).add(source)
            suspect.is_link = suspect.is_link or not place.is_guess
        elif kind is LinkKind.FILE:
            return True
        if kind is LinkKind.STYLESHEET and " " not in query:
            link = self._stylesheets.setdefault(path, link)
        if self._ledger.wants(link, kind, place.is_guess):
            entry = Entry(link, kind, parent.holder, place.is_guess, parent.is_behind_login_page)
            self.queue(entry, parent)
            return suspect is None and entry.state != "similar"
        if is_new_suspect and suspect is not None:
            self._queue_again(link, suspect)
        return suspect is None

    def queue(self, entry: Entry, parent: Entry | None = None) -> None:
        self._ledger.add(entry)
        if obstacle := self._site.obstacle(entry.target):
            entry.settle(obstacle)
            return
        when = self.endless.admit(entry, parent)
        if when == "now":
            self.frontier.add(entry)
        elif when == "never":
            entry.settle("similar")

    def is_suspect(self, link: str, kind: LinkKind) -> bool:
        path = link.partition("?")[0]
        if not (" " in link or "%" in path or "+" in path) or self.suspects.works(link):
            return False
        if " " in link or ("%20" in path and kind is not LinkKind.FILE):
            return True
        return click(path, self._site.rules).may_be_mangled()

    def _queue_again(self, link: str, suspect: Suspect) -> None:
        """A start page, or a target that a redirect has led to, was not judged on its turn."""
        entry = self._ledger.get(link)
        if entry is None or self._site.obstacle(entry.target):
            return
        if suspect.is_suspicious or entry.state != "read":
            self.frontier.add(entry)

    def _add_suspect(self, link: str, place: Place) -> Suspect | None:
        target = target_of(link)
        if self._site.obstacle(target) == "excluded":
            return None
        is_suspicious = " " in link or click(target, self._site.rules).path.is_suspicious()
        return self.suspects.add(link, is_suspicious=is_suspicious, is_guess=place.is_guess)
