"""Send the HTTP requests for one queued request, and return its result.

The fetcher changes no state of the crawl, so many fetches can run at once, in any order.
"""

from collections.abc import Callable
from functools import partial

from ....core.response import Response
from ....links import request_for
from ...offline.repairs import is_same_page, repairs_of, stays_on_page
from ...offline.verdicts import Judgement
from ...site.access import may_be_login_page
from ...site.control import enough_to_compare, has_own_page
from ...site.failures import NoResponse, Unreadable
from ...site.judging import Judge
from ...site.pages import Page
from ...site.redirects import RedirectChain
from ...site.site import REDIRECT_LOOP, Site
from ...site.urls import path_of, target_of
from ..extract.documents import Document, extract_document, size_to_read
from ..extract.headers import links_in_headers
from ..extract.links import Links, Resolver, Suspicion, suspicion_of
from ..extract.parsing import Deadline
from ..extract.places import LinkKind, place_of
from .requests import READ, QueuedRequest, Status
from .results import Result, interpret

WasRead = Callable[[str], bool]
"""Tells whether the document at a target has been read already, and need not be fetched again."""


def nothing_was_read(target: str) -> bool:
    return False


class Fetcher:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._judge = Judge(site)
        self._resolver = Resolver(site)

    async def fetch(self, request: QueuedRequest, was_read: WasRead = nothing_was_read) -> Result:
        # Allow this URL's action words, such as "delete", in its repairs and redirects too. The
        # scheduler has already decided that the URL is safe to request.
        site = self._site.allowing_actions_of(request.target)
        if site is not self._site:
            return await Fetcher(site).fetch(request, was_read)
        judgement = None
        try:
            if not request.is_judged:
                return await self._fetch_target(request, request.target, was_read)
            chain = await site.follow(request.target, partial(_size_to_judge, request.purpose.kind))
            judgement = await self._judge_link(request, chain)
            if judgement is None:
                return Result({request.url: Status("dead")})
            if repair := judgement.repaired(request.url):
                return await self._fetch_repair(request, repair, was_read, judgement)
            return await self.read(request, chain, judgement)
        except Unreadable as error:
            statuses = {request.url: Status("failed", str(error))}
            has_no_response = isinstance(error, NoResponse)
            return Result(statuses, judgement, failure=str(error), has_no_response=has_no_response)

    async def _judge_link(self, request: QueuedRequest, chain: RedirectChain) -> Judgement | None:
        """Return ``None`` for a speculative link that turns out to be no link."""
        url = request.url
        judgement = await self._judge.judge(url, chain, may_be_relative=request.starts_with_blank)
        if not request.purpose.is_speculative:
            return judgement
        if judgement.verdict == "unconfirmed":
            return None
        # Text with a raw space may be a sentence, which a catch-all route would serve too.
        target = judgement.repaired(url) or request.target
        return judgement if " " not in url or await has_own_page(self._site, target) else None

    async def _fetch_repair(
        self, request: QueuedRequest, repair: str, was_read: WasRead, judgement: Judgement
    ) -> Result:
        """Read the page that a mangled link is meant for, so that the crawl goes on from there."""
        is_on_this_site = repair.startswith("/")
        if request.purpose.kind is LinkKind.FILE or not is_on_this_site:
            return Result({request.url: READ}, judgement)
        if skip_reason := self._site.skip_reason(repair):
            return Result({request.url: Status(skip_reason)}, judgement)
        return await self._fetch_target(request, repair, was_read, judgement)

    async def _fetch_target(
        self,
        request: QueuedRequest,
        target: str,
        was_read: WasRead,
        judgement: Judgement | None = None,
    ) -> Result:
        if was_read(target):
            return Result({request.url: READ}, judgement)
        chain = await self.follow(target, request.purpose.kind, was_read)
        return await self.read(request, chain, judgement)

    async def follow(self, target: str, kind: LinkKind, was_read: WasRead) -> RedirectChain:
        """Request a target and follow its redirects, but not to a URL that is fetched otherwise.

        That is a URL that has been read already, or one that gets a queued request of its own.
        """

        def is_followed(page: Page, destination: str) -> bool:
            if self._is_queued_separately(page, destination):
                return False
            # A login page is fetched again, since only its body shows that the link was refused.
            return not was_read(target_of(destination)) or may_be_login_page(destination)

        return await self._site.follow(target, partial(size_to_read, kind), is_followed)

    def _is_queued_separately(self, page: Page, destination: str) -> bool:
        """True for a redirect to another URL with a space, which needs a verdict of its own."""
        path, rules = path_of(destination), self._site.rules
        if stays_on_page(page.path, path):
            return False
        if " " in destination:
            return True
        if suspicion_of(path, rules) is Suspicion.NONE:
            return False
        repairs = repairs_of(request_for(page.target, rules))
        return not any(is_same_page(path, repair) for repair in repairs)

    async def read(
        self, request: QueuedRequest, chain: RedirectChain, judgement: Judgement | None = None
    ) -> Result:
        """Extract the links from the responses that a request has got."""
        if chain.is_loop:
            return Result({request.url: Status("failed", REDIRECT_LOOP)}, judgement)
        # The chain of a judged link has all its redirects. Cut it before a URL that gets a queued
        # request of its own.
        for count, page in enumerate(chain.pages[:-1], 1):
            if self._is_queued_separately(page, self._site.destination(page) or ""):
                chain = RedirectChain(chain.pages[:count])
                break
        deadline = Deadline(self._site.client.pause)
        header_links: dict[str, Links] = {}
        document = failure = None
        try:
            for page in chain.pages:
                links = links_in_headers(page.response)
                resolved = await self._resolver.resolve_all(links, page.url, deadline)
                header_links[page.target] = resolved + self._location_link(request, chain, page)
            if chain.end.is_served:
                document = await self._extract(request, chain.end, deadline)
        except Unreadable as error:
            failure = str(error)
        result = Result({}, judgement, header_links, document, failure=failure)
        return interpret(self._site, request, chain, result)

    def _location_link(self, request: QueuedRequest, chain: RedirectChain, page: Page) -> Links:
        """A redirect counts as a link if it was not followed, or if it adds a space to the URL."""
        if self._site.destination(page) is None:
            return ()
        kind, is_speculative, suspicion = request.purpose
        place = place_of("Location header", kind, is_speculative)
        link = self._resolver.resolve(page.url, page.location or "", place)
        adds_space = link and link.purpose.suspicion is Suspicion.SPACE and not suspicion
        return ((link, 1),) if link and (page is chain.end or adds_space or " " in link.url) else ()

    async def _extract(
        self, request: QueuedRequest, page: Page, deadline: Deadline
    ) -> Document | None:
        try:
            document = await extract_document(
                page,
                request.purpose.kind,
                self._resolver,
                deadline,
                wants_words=request.wants_words,
                referrer_charset=request.source.charset,
            )
        except Unreadable:
            raise
        except Exception as error:  # A parser that crashes fails one document, and not the crawl.
            raise Unreadable(f"it cannot be parsed: {type(error).__name__}: {error}") from None
        await deadline.check()  # The parsers of CSS and JSON do not check it themselves.
        return document


def _size_to_judge(kind: LinkKind, response: Response) -> int:
    return max(size_to_read(kind, response), enough_to_compare(response))
