"""Make all the requests for one link, and have it judged. A visit changes no state of the crawl."""

from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from ...core.response import Response
from ...links import request_for
from ..offline.repairs import is_same_page, likeliest_repair, repairs_of, stays_on_page
from ..offline.verdicts import Judgement
from ..site.access import may_be_login_page, refusal_of
from ..site.addresses import locate, path_of, target_of
from ..site.control import enough_to_compare, has_own_page
from ..site.failures import NoAnswer, Unreadable
from ..site.judging import Judge
from ..site.pages import Page
from ..site.redirects import Trail
from ..site.site import Obstacle, Site
from .endless import words_in
from .entries import Entry, Turn
from .links import Deadline, LinkKind, links_in_headers, place_of
from .readers import read_document, size_to_read
from .sightings import Resolver, Sighting, Sightings, Suspicion, suspicion_of


class ReplyKind(Enum):
    SERVED = auto()
    NO_PAGE = auto()
    """Missing, or any other 4xx."""
    ERROR = auto()
    REDIRECT = auto()
    """To another target of this site."""
    OTHER_ADDRESS = auto()
    """A redirect to the same target, under another scheme or name of this site."""
    OTHER_SITE = auto()


class Reply(NamedTuple):
    """The answer to one request, without its body."""

    target: str
    kind: ReplyKind
    what_happened: str = ""
    destination: Sighting | None = None
    header_links: Sightings = ()
    is_permanent: bool = False
    """True for a redirect that says that the page has moved for good."""


class Contents(NamedTuple):
    """What is kept of a document."""

    links: Sightings = ()
    is_page: bool = False
    is_html: bool = False
    is_stylesheet: bool = False
    needs_scripts: bool = False
    own_hosts: tuple[str, ...] = ()
    """Those of its canonical link and ``og:url``."""
    charset: str = "utf-8"
    words: frozenset[str] = frozenset()
    problem: str | None = None


class Visit(NamedTuple):
    replies: tuple[Reply, ...] = ()
    """To the link, or else to its repair, and to each redirect that was followed from there."""
    contents: Contents | None = None
    """Those of the last reply."""
    judgement: Judgement | None = None
    is_link: bool = True
    """False for a guess that the site has not confirmed."""
    is_loop: bool = False
    is_missing: bool = False
    """True if the policy calls one of the replies missing, wherever that redirects."""
    refusal: str | None = None
    obstacle: Obstacle | None = None
    """Why the link's repair must not be requested."""
    failure: str | None = None
    """Why a request got no usable answer, or why the last reply could not be parsed."""
    is_unanswered: bool = False


class Visitor:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._judge = Judge(site)
        self._resolver = Resolver(site)

    async def visit(self, turn: Turn) -> Visit:
        entry = turn.entry
        site = self._site.trusting(entry.target)  # An action gets no turn.
        if site is not self._site:
            return await Visitor(site).visit(turn)
        if not entry.is_judged:
            return await self._request(turn, entry.target)
        try:
            trail = await self._site.follow(entry.target, partial(_size_to_judge, entry.kind))
            judgement = await self._judge.judge(
                entry.link, trail, may_be_relative=entry.starts_with_blank
            )
            if entry.is_guess and not await self._is_link(entry, judgement):
                return Visit(is_link=False)
        except Unreadable as error:
            return _failed(error)
        repair = judgement.repaired(entry.link)
        if repair is None:
            visit = await self._describe(turn, trail)
            visit = visit._replace(obstacle=self._obstacle_to_likeliest_repair(entry))
        else:
            visit = await self._go_on_at(turn, repair)
        return visit._replace(judgement=judgement)

    async def _is_link(self, guess: Entry, judgement: Judgement) -> bool:
        """Text with a space may well be prose, which a catch-all route would serve too."""
        if judgement.verdict == "unconfirmed":
            return False
        if " " not in guess.link:
            return True
        return await has_own_page(self._site, judgement.repaired(guess.link) or guess.target)

    def _obstacle_to_likeliest_repair(self, entry: Entry) -> Obstacle | None:
        if entry.suspicion is not Suspicion.MANGLED:
            return None
        _, mark, query = entry.target.partition("?")
        path = likeliest_repair(request_for(entry.target, self._site.rules))
        return None if path is None else self._site.obstacle(path + mark + query)

    async def _go_on_at(self, turn: Turn, repair: str) -> Visit:
        """Read the page that a link is meant for, as the middleware would send a client there."""
        is_on_this_site = repair.startswith("/")
        if turn.entry.kind is LinkKind.FILE or not is_on_this_site:
            return Visit()
        if obstacle := self._site.obstacle(repair):
            return Visit(obstacle=obstacle)
        return await self._request(turn, repair)

    async def _request(self, turn: Turn, target: str) -> Visit:
        def goes_on(page: Page, destination: str) -> bool:
            if self._needs_own_turn(page, destination):
                return False
            return not turn.was_read(target_of(destination)) or may_be_login_page(destination)

        if turn.was_read(target):
            return Visit()
        try:
            trail = await self._site.follow(target, partial(size_to_read, turn.entry.kind), goes_on)
        except Unreadable as error:
            return _failed(error)
        return await self._describe(turn, trail)

    def _needs_own_turn(self, page: Page, destination: str) -> bool:
        """A redirect to a path with a space is judged, unless it is the same link respelled."""
        path, rules = path_of(destination), self._site.rules
        if stays_on_page(page.path, path):
            return False
        if " " in destination:
            return True
        if suspicion_of(path, rules) is Suspicion.NONE:
            return False
        return not any(
            is_same_page(path, each) for each in repairs_of(request_for(page.target, rules))
        )

    async def _describe(self, turn: Turn, trail: Trail) -> Visit:
        if trail.is_loop:
            return Visit(is_loop=True)
        deadline, pages, replies = Deadline(self._site.client.pause), [], []
        try:
            for page in trail.pages:
                destination = self._site.destination(page)
                pages.append(page)
                replies.append(await self._reply(turn.entry, page, destination, deadline))
                if destination is not None and self._needs_own_turn(page, destination):
                    break
            trail = Trail(pages)
            contents = await self._read(turn, trail.end, deadline) if trail.end.is_served else None
        except Unreadable as error:
            return Visit(tuple(replies), failure=str(error))
        may_matter = len(pages) > 1 or bool(turn.entry.suspicion)  # Asking the policy takes time.
        is_missing = may_matter and any(page.is_missing(self._site.rules) for page in pages)
        refusal = refusal_of(self._site, trail)
        return Visit(tuple(replies), contents, is_missing=is_missing, refusal=refusal)

    async def _reply(
        self, entry: Entry, page: Page, destination: str | None, deadline: Deadline
    ) -> Reply:
        links = await self._resolver.sightings(links_in_headers(page.answer), page.url, deadline)
        sighting = None
        if destination is not None:
            place = place_of("Location header", entry.kind, entry.is_guess)
            sighting = self._resolver.sighting(page.url, page.location or "", place)
        kind = self._kind_of(page) if destination is None else ReplyKind.REDIRECT
        is_permanent = page.answer.status in (301, 308)
        return Reply(page.target, kind, page.what_happened, sighting, links, is_permanent)

    def _kind_of(self, page: Page) -> ReplyKind:
        if page.is_served:
            return ReplyKind.SERVED
        if not page.location:
            return ReplyKind.ERROR if page.is_error(self._site.rules) else ReplyKind.NO_PAGE
        return (
            ReplyKind.OTHER_ADDRESS
            if self._site.wants_another_address(page)
            else ReplyKind.OTHER_SITE
        )

    async def _read(self, turn: Turn, page: Page, deadline: Deadline) -> Contents | None:
        try:
            contents = await self._contents_of(turn, page, deadline)
        except Unreadable:
            raise
        except Exception as error:  # No document may end the crawl, whatever a parser makes of it.
            raise Unreadable(f"it cannot be parsed: {type(error).__name__}: {error}") from None
        await deadline.check()  # Not every reader pauses.
        return contents

    async def _contents_of(self, turn: Turn, page: Page, deadline: Deadline) -> Contents | None:
        entry = turn.entry
        document = await read_document(
            page, entry.kind, deadline, wants_text=turn.wants_words, referrer_charset=entry.charset
        )
        if document is None:
            return None
        named_base = locate(page.url, document.base) if document.base else None
        base = named_base.origin + named_base.link if named_base else page.url
        own_addresses = (locate(base, text) for text in document.own_addresses)
        return Contents(
            links=await self._resolver.sightings(document.links, base, deadline, document.charset),
            is_page=document.is_page,
            is_html=document.is_html,
            is_stylesheet=document.is_stylesheet,
            needs_scripts=document.needs_scripts,
            own_hosts=tuple(address.host for address in own_addresses if address),
            charset=document.charset,
            words=words_in(document.text) if turn.wants_words else frozenset(),
            problem=document.problem,
        )


def _failed(error: Unreadable) -> Visit:
    return Visit(failure=str(error), is_unanswered=isinstance(error, NoAnswer))


def _size_to_judge(kind: LinkKind, answer: Response) -> int:
    return max(size_to_read(kind, answer), enough_to_compare(answer))
