"""Judge one link by what the site answers. Only evidence makes a finding."""

import html
import re
from functools import cached_property

from ...core.address import is_copy_with_blanks, link_in_headers, named_address
from ...core.evidence import is_event_stream
from ...core.head import HeadReader, is_html
from ...core.response import Response
from ...links import request_for
from ...spelling.escapes import decode
from ...spelling.legal import escape_path, from_raw_text, raw_text
from ...spelling.marks import split_at_leading_blanks
from ..offline.repairs import (
    guessed_slugs_of,
    is_same_page,
    repairs_of,
    respellings_of,
    without_prefix,
)
from ..offline.verdicts import Judgement
from .addresses import locate, path_of
from .control import Evidence, Sample, Unsteady, has_own_page, is_text, made_up_beside
from .pages import Page
from .redirects import Trail
from .site import Site

_TAG = re.compile(r"<[^<>]*+>")
_GONE_OR_BAD = (400, 410)


class Judge:
    """A verdict depends only on the site's answers, and not on the links that came before."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._hides_missing_pages: dict[str, bool] = {}  # By a made-up path. It saves requests.

    async def judge(self, link: str, trail: Trail, *, may_be_relative: bool = True) -> Judgement:
        """Judge a link as it is written, given where a request for it has led.

        ``may_be_relative`` is false if the link's text is known not to start with a blank.
        """
        name = _whole_name(link)
        if name is not None and await has_own_page(self._site, name):
            return Judgement("repairable", name, is_broken=True, has_query=False)
        sample = Sample(self._site, trail)
        if await self._is_plainly_served(sample):
            return Judgement("working")
        judgement = await _Case(self._site, sample).judge()
        if may_be_relative and judgement.is_broken and judgement.canonical is None:
            return await self._judge_without_leading_blank(trail.start) or judgement
        return judgement

    async def _is_plainly_served(self, link: Sample) -> bool:
        """A plain ``%20`` costs no further request, unless its route serves any name."""
        if not link.is_served_here or request_for(link.path, self._site.rules).may_be_mangled():
            return False
        if "%20" not in link.path or not is_text(link.end.answer):
            return True  # A file is no page that says "sorry".
        made_up = made_up_beside(link.path)
        if made_up not in self._hides_missing_pages:
            control = await Evidence(self._site).ask(made_up)
            self._hides_missing_pages[made_up] = control is None or (
                control.is_served_here and not control.repeats_made_up_name
            )
        return not self._hides_missing_pages[made_up]

    async def _judge_without_leading_blank(self, page: Page) -> Judgement | None:
        """A blank before a link makes it relative: /contact becomes /about/%C2%A0/contact."""
        parts = split_at_leading_blanks(page.path)
        address = parts and locate(page.origin + parts[0], parts[1])
        if not address:
            return None
        if address.host not in self._site.addresses.hosts:
            return Judgement("repairable", address.origin + address.link, is_broken=True)
        judgement = Judgement("repairable", address.link, is_broken=True)
        is_served = await has_own_page(self._site, judgement.repaired(page.target) or "")
        return judgement if is_served else None


class _Case:
    """One link, and what the site has answered about it."""

    def __init__(self, site: Site, link: Sample) -> None:
        self._site = site
        self._link = link
        self._request = request_for(link.trail.start.target, site.rules)
        self._evidence = Evidence(site, self._request.target.query)

    @cached_property
    def _repairs_and_slugs(self) -> list[str]:
        return [*self._repairs, *guessed_slugs_of(self._request)]

    @cached_property
    def _repairs(self) -> list[str]:
        repairs = list(repairs_of(self._request))
        has_stray_percent = not self._link.trail.start.target.startswith(self._link.path)
        return [self._link.path, *repairs] if has_stray_percent else repairs

    async def judge(self) -> Judgement:
        if self._request.obstacle():
            return self._as_it_stands()
        try:
            return await self._weigh_evidence()
        except Unsteady:
            return self._as_it_stands()

    async def _weigh_evidence(self) -> Judgement:
        link = self._link
        if link.is_missing or link.end.answer.status in _GONE_OR_BAD:
            return await self._repairable(await self._repair_of_a_missing_link())
        if repair := await self._repair_on_the_way():
            return Judgement("redirected", await self._final_address(repair))
        address = await self._named_address(link) if link.is_served_here else None
        if address is None and (control := await self._control_if_alike()):
            if repair := await self._repair_if_missing_in_disguise(control):
                return await self._repairable(repair)
            if link.is_redirected:
                return self._as_it_stands()._replace(is_like_made_up_name=True)
        if address is None and link.is_served_here:
            address = await self._original_of(link)
        if address is None or address == link.end.path:
            return self._as_it_stands()
        return Judgement("duplicate", without_prefix(address, link.path))

    def _as_it_stands(self) -> Judgement:
        if self._link.is_served_here:
            return Judgement("working")
        return Judgement("unconfirmed", is_broken=not self._link.may_exist)

    async def _repairable(self, repair: Sample | None) -> Judgement:
        if repair is None:
            return self._as_it_stands()
        address, is_guessed = await self._final_address(repair), repair.path not in self._repairs
        return Judgement("repairable", address, is_broken=True, needs_slug=is_guessed)

    async def _repair_of_a_missing_link(self) -> Sample | None:
        repairs = self._repairs
        for path in self._repairs_and_slugs:
            repair = await self._evidence.ask(path)
            if repair is None:
                continue
            is_proof = path in repairs and repair.is_served and is_same_page(repair.end.path, path)
            if is_proof or await self._evidence.exists(repair, self._link.path):
                return repair
        return None

    async def _control_if_alike(self) -> Sample | None:
        """Return a made-up name beside the link, if it ends in the same place and status."""
        link, paths = self._link, self._repairs_and_slugs
        control = await self._evidence.control(link.path, paths[0]) if paths else None
        return control if control and control.outcome == link.outcome else None

    async def _repair_if_missing_in_disguise(self, control: Sample) -> Sample | None:
        """A link is missing if it gets what a made-up name gets, while its repair does not."""
        link, evidence = self._link, self._evidence
        # In place, a page that repeats any name is a route for any name. After a redirect, it may
        # be a form that offers to create the page. Its words then tell nothing.
        has_telling_words = not control.repeats_made_up_name
        if link.is_served_here and not has_telling_words:
            return None
        for path in self._repairs_and_slugs:
            repair = await evidence.ask(path)
            if repair is None or not repair.may_exist or is_same_page(repair.end.path, link.path):
                continue
            if not has_telling_words:
                if repair.outcome != link.outcome and await self._ends_unlike_any_name(repair):
                    return repair
            # Showing that two pages are alike takes few requests, so that comes first.
            elif await evidence.differ(repair, control):
                if await evidence.differ(link, control):
                    return None
                if await evidence.exists(repair, link.path):
                    return repair
        return None

    async def _ends_unlike_any_name(self, repair: Sample) -> bool:
        """A redirect may carry any name along in its path, so that each ends in its own place."""
        control = await self._evidence.control(repair.path, self._link.path)
        return control is not None and control.outcome != repair.outcome

    async def _repair_on_the_way(self) -> Sample | None:
        """Return the first repair that the link's redirects went through, if it exists."""
        link, pages = self._link, self._link.trail.pages
        for index, page in enumerate(pages[1:], 1):
            path = without_prefix(page.path, link.path)
            if not (named_address(self._request, path) or _is_among(path, self._repairs)):
                continue
            reached = Sample(self._site, Trail(pages[index:], link.trail.is_loop))
            if path == page.path and reached.is_served_here:
                return reached
            # The link has no prefix, so its repair should have none.
            repair = reached if path == page.path else await self._evidence.ask(path)
            for sample in (repair, reached):
                if sample and await self._evidence.exists(sample, link.path):
                    return sample
            break
        return None

    async def _final_address(self, repair: Sample) -> str:
        """Return where a link should point, given a repair of it that exists."""
        steps = [repair.path, *repairs_of(request_for(repair.path, self._site.rules))]
        if not (repair.is_served and _is_among(repair.end.path, steps)):
            return repair.path  # The site sends it on, perhaps to a login page.
        page = Sample(self._site, Trail([repair.end]))
        return await self._named_address(page) or await self._original_of(page) or page.path

    async def _named_address(self, sample: Sample) -> str | None:
        """Return the page's address if its canonical link tells: a repair, or its own path."""
        page = sample.end
        link = _canonical_link(page)
        if link is None:
            return None
        request = request_for(page.target, self._site.rules)
        if is_copy_with_blanks(request, link):
            return page.path
        if address := named_address(request, link):
            named = await self._evidence.ask(request.target.mount + address.path)
            return named.path if named and named.is_served_here else page.path
        own = self._site.addresses.resolve(page.url, from_raw_text(link))
        if own and is_same_page(path_of(own), page.path):
            return page.path
        return None

    async def _original_of(self, sample: Sample) -> str | None:
        """Return the repair that gives the same page, unless its route does so for any name."""
        page, evidence = sample.end, self._evidence
        if is_event_stream(page.answer):
            return None
        for path in respellings_of(request_for(page.target, self._site.rules)):
            if _shows_its_name(page, path):
                continue
            other = await evidence.ask(path)
            if other is None or not other.is_served_here or await evidence.differ(sample, other):
                continue
            control = await evidence.control(path, page.path)
            if control is None:
                return None
            if not control.repeats_made_up_name:
                for each in (other, sample):
                    if not await evidence.differ(each, control):
                        return None
            return await self._final_address(other)
        return None


def _whole_name(link: str) -> str | None:
    """A name that was not encoded may hold a ``#`` or a ``?``, at which a browser cuts it."""
    path, _, query = link.partition("?")
    if " " in path and ("#" in path or " " in query):
        return escape_path(link)
    return None


def _is_among(path: str, paths: list[str]) -> bool:
    return any(is_same_page(path, each) for each in paths)


def _canonical_link(page: Page) -> str | None:
    """Return it as raw text."""
    if (link := link_in_headers(page.answer)) is not None:
        return raw_text(from_raw_text(link))
    if not is_html(page.answer):
        return None
    types = [("content-type", value) for value in page.answer.values("content-type")]
    head = HeadReader(Response(page.answer.status, types))  # The body is unpacked by now.
    head.feed(page.body)
    return head.close()


def _shows_its_name(page: Page, repair: str) -> bool:
    """A page that says "Salt+Pepper" under both spellings has a real plus in its name."""
    if not is_html(page.answer):
        return False
    text = html.unescape(_TAG.sub("\n", page.body.decode(errors="replace"))).casefold()
    names = {*decode(page.path).split("/")} - {*decode(repair).split("/")}
    return all(name == name.strip() and name.casefold() in text for name in names)
