"""Turn what a link was answered into states in the ledger, and into further links."""

from dataclasses import replace

from ..core.head import is_html
from ..offline.repairs import stays_on_page
from ..site.addresses import locate, target_of
from ..site.failures import Unreadable
from ..site.logins import is_login_page, may_be_login_page, speaks_of_login
from ..site.pages import REFUSALS, Page
from ..site.redirects import Trail
from ..site.site import KEEPS_REDIRECTING, Site
from .intake import Intake
from .ledger import Entry, Ledger, State
from .links import Deadline, Document, LinkKind, links_in_headers, place_of
from .readers import read_document


class Settler:
    def __init__(self, site: Site, ledger: Ledger, intake: Intake) -> None:
        self._site = site
        self._ledger = ledger
        self._intake = intake
        # Several links may lead to one target, whose own links must be counted only once.
        self._headers_taken: set[str] = set()
        self._documents_taken: set[str] = set()
        self._login_paths: set[str] = set()

    def has_read(self, target: str) -> bool:
        return target in self._documents_taken

    def is_worth_following(self, page: Page, destination: str) -> bool:
        if self._needs_own_turn(page, destination):
            return False
        return not self.has_read(target_of(destination)) or may_be_login_page(destination)

    async def settle(self, entry: Entry, trail: Trail) -> None:
        """Give a state to a link, and to each target that its repair or its redirects lead to."""
        if trail.is_loop:
            raise Unreadable(KEEPS_REDIRECTING)
        pages = iter(trail.pages)
        page = next(pages)
        while (destination := self._site.destination(page)) is not None:
            self._entry_of(page, entry).settle("read")
            is_last = page is trail.end or self._needs_own_turn(page, destination)
            if await self._take_headers(page, entry) and (is_last or " " in destination):
                place = place_of("Location header", entry.kind, entry.is_guess)
                self._intake.take(destination, place, page.target, entry)
            if is_last:
                self._settle_handed_on(entry, trail.start, destination)
                return
            page = next(pages)
        has_moved = not stays_on_page(trail.start.path, page.path)
        if has_moved:
            self._ledger.note_turned_away(entry)
        if page.target != entry.target:
            entry.settle("read")
        if page.is_served:
            await self._settle_served(entry, page, has_moved=has_moved)
        else:
            await self._take_headers(page, entry)
            self._settle_unserved(self._entry_of(page, entry), page)

    async def settle_if_sitemap(self, entry: Entry, page: Page) -> None:
        if not page.is_served:
            return
        await self._take_headers(page, entry)
        deadline = Deadline(self._site.client.pause)
        if document := await read_document(page, entry.kind, deadline):
            self._ledger.add(entry).settle_read(document.problem)
            await self._take_document(page, document, entry, deadline)

    def _needs_own_turn(self, page: Page, destination: str) -> bool:
        """A redirect to a suspect link is judged, unless it only adds a slash or a prefix."""
        if stays_on_page(page.path, _path_of(destination)):
            return False
        return self._intake.is_suspect(destination, LinkKind.PAGE)

    def _entry_of(self, page: Page, link: Entry) -> Entry:
        """Return the entry of a target that a link has led to."""
        if page.target == link.target:
            return link
        known = self._ledger.get(page.target)
        if known is not None and not self._ledger.wants(page.target, link.kind, link.is_guess):
            return known
        return self._ledger.add(replace(link, link=page.target, has_had_turn=False, state=None))

    def _settle_handed_on(self, entry: Entry, first: Page, destination: str) -> None:
        """The link redirects to one that has its own state."""
        entry.settle("read")
        if stays_on_page(first.path, _path_of(destination)):
            return
        # We must not request that page, so we cannot look for its form.
        if speaks_of_login(destination) and self._site.obstacle(target_of(destination)):
            self._ledger.refuse(entry, f"it redirects to {_path_of(destination)}")
        else:
            self._ledger.note_turned_away(entry)

    def _settle_unserved(self, entry: Entry, page: Page) -> None:
        status, cause = page.answer.status, page.what_happened
        is_missing = page.is_missing(self._site.rules)
        if page.location:
            self._settle_sent_away(entry, page)
        elif status >= 500 and not is_missing:
            entry.settle("failed", cause)
        elif status in REFUSALS and not is_missing:
            self._ledger.refuse(entry, cause)
        else:
            entry.settle("dead", cause)
            self._ledger.note_turned_away(entry)

    def _settle_sent_away(self, entry: Entry, page: Page) -> None:
        cause = page.what_happened
        if self._site.wants_another_address(page) and entry.kind is not LinkKind.FILE:
            entry.settle("failed", f"{cause}; start the crawl at that address")
        elif speaks_of_login((page.location or "").partition("?")[0]):
            self._ledger.refuse(entry, cause)
        elif entry.kind is LinkKind.START:
            entry.settle("failed", f"{cause}, which is another site; start the crawl there")
        else:
            entry.settle("read", cause)
            self._ledger.note_turned_away(entry)

    async def _settle_served(self, entry: Entry, page: Page, *, has_moved: bool) -> None:
        is_linked = self._ledger.get(page.target) is not None
        end, kind = self._entry_of(page, entry), entry.kind
        if self.has_read(page.target) and not (has_moved and may_be_login_page(page.target)):
            if end.state is None:
                end.settle("read")
            return
        # A catch-all route may answer for a sitemap. After a redirect, HTML is a real page.
        if kind is LinkKind.SITEMAP and has_moved and is_html(page.answer):
            kind = LinkKind.PAGE
        await self._take_headers(page, entry)
        deadline = Deadline(self._site.client.pause)
        try:
            wants_text = self._intake.endless.watches(entry)
            document = await read_document(page, kind, deadline, wants_text=wants_text)
        except Unreadable as error:
            end.settle("failed", str(error))
            return
        if document is None:
            if end.kind is kind:  # Or else that link will get a turn of its own.
                state: State = "failed" if kind is LinkKind.START else "read"
                end.settle(state, "it has no links to read")
            return
        end.settle_read(document.problem)
        has_field = document.has_password_field
        if has_moved and is_login_page(page.target, has_password_field=has_field):
            self._ledger.refuse(entry, f"it redirects to the login page {page.path}")
            if not is_linked:  # Each refused link leads there, often with a query of its own.
                if page.path in self._login_paths:
                    return
                self._login_paths.add(page.path)
                entry = replace(entry, is_behind_login_page=True)
        await self._take_document(page, document, entry, deadline)

    async def _take_headers(self, page: Page, entry: Entry) -> bool:
        """Tell whether this is the first answer for the page's target."""
        if page.target in self._headers_taken:
            return False
        self._headers_taken.add(page.target)
        if links := list(links_in_headers(page.answer)):
            deadline = Deadline(self._site.client.pause)
            await self._intake.take_links(links, page.url, page.target, entry, deadline)
        return True

    async def _take_document(
        self, page: Page, document: Document, entry: Entry, deadline: Deadline
    ) -> None:
        if self.has_read(page.target):
            return
        self._documents_taken.add(page.target)
        self._ledger.count_document(document, entry)
        intake, base = self._intake, _base_of(page, document)
        if entry.kind is LinkKind.START:
            intake.names.see_start_page(page.target, base, document)
        if intake.endless.watches(entry):
            resolved = (self._site.addresses.resolve(base, text) for text, _ in document.links)
            intake.endless.look_at(entry, document.text, list(filter(None, resolved)))
        # The query of these two depends on which link came first.
        has_any_query = document.is_stylesheet or page.path in self._login_paths
        source = page.path if has_any_query else page.target
        parent = replace(entry, holder=page.target)
        await intake.take_links(document.links, base, source, parent, deadline)


def _base_of(page: Page, document: Document) -> str:
    address = locate(page.url, document.base) if document.base else None
    return address.origin + address.link if address else page.url


def _path_of(link: str) -> str:
    return target_of(link).partition("?")[0]
