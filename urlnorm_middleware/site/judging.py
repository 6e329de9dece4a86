"""Judge one link by what the site answers. Only evidence makes a finding."""

import html
import re
from functools import cached_property

from ..core.address import link_in_headers, named_address
from ..core.evidence import is_event_stream
from ..core.head import HeadReader, is_html
from ..core.steps import Answer
from ..links import click
from ..offline.repairs import (
    guessed_slugs_of,
    is_same_page,
    repairs_of,
    respellings_of,
    without_prefix,
)
from ..offline.verdicts import Judgement
from ..spelling.escapes import decode
from ..spelling.legal import escape_path, from_raw_text, raw_text
from .control import Evidence, Sample, Unsteady, has_own_page
from .pages import Page
from .redirects import Trail
from .site import Site

_TAG = re.compile(r"<[^<>]*+>")
_DIGITS = re.compile(r"\d+")


class Judge:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._honest_folders: set[str] = set()

    async def judge(self, link: str, trail: Trail) -> Judgement:
        """Judge a link as it is written, given where a request for it has led."""
        name = _whole_name(link)
        if name is not None and await has_own_page(self._site, name):
            return Judgement("repairable", name, is_broken=True, has_query=False)
        case = _Case(self._site, trail, self._honest_folders)
        try:
            return await case.judge()
        except Unsteady:
            return case.as_it_stands()


class _Case:
    """One link, and what the site has answered about it."""

    def __init__(self, site: Site, trail: Trail, honest_folders: set[str]) -> None:
        self._site = site
        self._link = Sample(site, trail)
        self._request = click(trail.start.target, site.rules)
        self._evidence = Evidence(site, self._request.target.query)
        self._honest_folders = honest_folders  # There, a page that is served is not missing.

    @cached_property
    def _repairs(self) -> list[str]:
        return list(repairs_of(self._request))

    async def judge(self) -> Judgement:
        link = self._link
        if self._request.obstacle() or self._is_plainly_served():
            return self.as_it_stands()
        if link.is_missing:
            return await self._repairable(await self._repair_of_a_missing_link())
        if repair := await self._repair_on_the_way():
            return Judgement("redirected", await self._final_address(repair))
        address = await self._named_address(link) if link.is_served_here else None
        if address is None and (repair := await self._repair_of_a_link_like_any_other()):
            return await self._repairable(repair)
        if address is None and link.is_served_here:
            address = await self._original_of(link)
        if address is None or address == link.end.path:
            return self.as_it_stands()
        return Judgement("duplicate", without_prefix(address, link.path))

    def as_it_stands(self) -> Judgement:
        if self._link.is_served_here:
            return Judgement("working")
        return Judgement("unconfirmed", is_broken=not self._link.may_exist)

    def _is_plainly_served(self) -> bool:
        """A link with a plain ``%20`` costs no further request, once its folder is known."""
        if not self._link.is_served_here or self._request.may_be_mangled():
            return False
        return "%20" not in self._link.path or _folder(self._link.path) in self._honest_folders

    async def _repairable(self, repair: Sample | None) -> Judgement:
        if repair is None:
            return self.as_it_stands()
        return Judgement("repairable", await self._final_address(repair), is_broken=True)

    async def _repair_of_a_missing_link(self) -> Sample | None:
        repairs = self._repairs
        for path in [*repairs, *guessed_slugs_of(self._request)]:
            repair = await self._evidence.ask(path)
            if repair is None:
                continue
            is_proof = path in repairs and repair.is_served and is_same_page(repair.end.path, path)
            if is_proof or await self._evidence.exists(repair, self._link.path):
                return repair
        return None

    async def _repair_of_a_link_like_any_other(self) -> Sample | None:
        """A link is missing if it gets what a made-up name gets, while its repair does not."""
        link, evidence = self._link, self._evidence
        paths = [*self._repairs, *guessed_slugs_of(self._request)]
        control = await evidence.control(link.path, paths[0]) if paths else None
        if control is None:
            return None
        if control.outcome != link.outcome or control.repeats_made_up_name:
            if link.is_served_here and not self._request.path.is_suspicious():
                self._honest_folders.add(_folder(link.path))
            return None
        for path in paths:
            repair = await evidence.ask(path)
            if repair is None or not repair.may_exist or is_same_page(repair.end.path, link.path):
                continue
            # Showing that two pages are alike takes few requests, so that comes first.
            if await evidence.differ(repair, control):
                if await evidence.differ(link, control):
                    return None
                if await evidence.exists(repair, link.path):
                    return repair
        return None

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
        steps = [repair.path, *repairs_of(click(repair.path, self._site.rules))]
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
        request = click(page.target, self._site.rules)
        if address := named_address(request, link):
            named = await self._evidence.ask(request.target.mount + address.path)
            return named.path if named and named.is_served_here else page.path
        own = self._site.addresses.resolve(page.url, from_raw_text(link))
        if own and is_same_page(own.partition("?")[0], page.path):
            return page.path
        return None

    async def _original_of(self, sample: Sample) -> str | None:
        """Return the repair that gives the same page, unless its route does so for any name."""
        page, evidence = sample.end, self._evidence
        if is_event_stream(page.answer):
            return None
        for path in respellings_of(click(page.target, self._site.rules)):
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


def _folder(path: str) -> str:
    """Return what paths have in common that one route is likely to serve."""
    folder = path[: path.rfind("/", 0, path.rfind("%20"))]
    extension = path.rpartition(".")[2] if "." in path[-5:] else ""
    return f"{_DIGITS.sub('0', folder)} {extension}"


def _is_among(path: str, paths: list[str]) -> bool:
    return any(is_same_page(path, each) for each in paths)


def _canonical_link(page: Page) -> str | None:
    """Return it as raw text."""
    if (link := link_in_headers(page.answer)) is not None:
        return raw_text(from_raw_text(link))
    if not is_html(page.answer):
        return None
    types = [("content-type", value) for value in page.answer.values("content-type")]
    head = HeadReader(Answer(page.answer.status, types))  # The body is unpacked by now.
    head.feed(page.body)
    return head.close()


def _shows_its_name(page: Page, repair: str) -> bool:
    """A page that says "Salt+Pepper" under both spellings has a real plus in its name."""
    if not is_html(page.answer):
        return False
    text = html.unescape(_TAG.sub("\n", page.body.decode(errors="replace"))).casefold()
    names = {*decode(page.path).split("/")} - {*decode(repair).split("/")}
    return all(name == name.strip() and name.casefold() in text for name in names)
