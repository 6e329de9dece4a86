"""Give one link its verdict, by requesting it, its repairs and their controls.

A link is reported only if the responses show that it is mangled. ``control.py`` explains controls.
"""

import html
import re
from functools import cached_property

from ...core.address import is_copy_with_blanks, link_in_headers, named_address
from ...core.evidence import is_event_stream
from ...core.head import HeadReader, is_html
from ...core.response import Response
from ...links import request_for
from ...spelling.escapes import decode
from ...spelling.legal import escape_path, raw_text
from ..offline.readable import from_raw_text
from ..offline.repairs import (
    guessed_slugs_of,
    is_same_page,
    repairs_of,
    respellings_of,
    split_at_leading_blanks,
    without_prefix,
)
from ..offline.verdicts import Judgement
from .control import Sample, Sampler, UnstableResponse, control_for_route, has_own_page, is_text
from .pages import Page
from .redirects import RedirectChain
from .site import Site
from .urls import path_of, resolve_url

_TAG = re.compile(r"<[^<>]*+>")
_GONE_OR_BAD = (400, 410)


class Judge:
    """Judges the links of one site. No verdict depends on which links were judged before."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._has_soft_404s: dict[str, bool] = {}  # A cache, keyed by control path.

    async def judge(
        self, link: str, chain: RedirectChain, *, may_be_relative: bool = True
    ) -> Judgement:
        """Judge a link, given the redirect chain of a request for it.

        ``may_be_relative`` is false if the link's text is known not to start with a blank.
        """
        name = _as_one_path(link)
        if name is not None and await has_own_page(self._site, name):
            return Judgement("repairable", name, is_broken=True, has_query=False)
        sample = Sample(self._site, chain)
        if await self._is_simply_served(sample):
            return Judgement("working")
        judgement = await _LinkJudge(self._site, sample).judge()
        if may_be_relative and judgement.is_broken and judgement.canonical is None:
            return await self._judge_without_leading_blank(chain.start) or judgement
        return judgement

    async def _is_simply_served(self, link: Sample) -> bool:
        """Tell whether a link is served, is not suspicious, and cannot be a soft 404.

        This is the common case of a correct ``%20``. It costs one control request per route.
        """
        if not link.is_served_in_place or request_for(link.path, self._site.rules).may_be_mangled():
            return False
        if "%20" not in link.path or not is_text(link.end.response):
            return True  # Only HTML or JSON for a path with a space is checked for a soft 404.
        control_path = control_for_route(link.path)
        if control_path not in self._has_soft_404s:
            control = await Sampler(self._site).fetch(control_path)
            self._has_soft_404s[control_path] = control is None or (
                control.is_served_in_place and not control.echoes_made_up_name
            )
        return not self._has_soft_404s[control_path]

    async def _judge_without_leading_blank(self, page: Page) -> Judgement | None:
        """Judge a link whose text may have started with a blank. Return ``None`` without a repair.

        Such a blank makes a link relative: on ``/about/``, a no-break space before ``/contact``
        leads to ``/about/%C2%A0/contact``.
        """
        parts = split_at_leading_blanks(page.path)
        intended = parts and resolve_url(page.origin + parts[0], parts[1])
        if not intended:
            return None
        if intended.host not in self._site.urls.hosts:
            return Judgement("repairable", intended.origin + intended.link, is_broken=True)
        judgement = Judgement("repairable", intended.link, is_broken=True)
        is_served = await has_own_page(self._site, judgement.repaired(page.target) or "")
        return judgement if is_served else None


class _LinkJudge:
    """Judges one link that is not simply served, by trying its repairs."""

    def __init__(self, site: Site, link: Sample) -> None:
        self._site = site
        self._link = link
        self._request = request_for(link.chain.start.target, site.rules)
        self._sampler = Sampler(site, self._request.target.query)

    @cached_property
    def _repairs_and_slugs(self) -> list[str]:
        """The paths to try: the middleware's repairs, and then the usual slugs."""
        return [*self._repairs, *guessed_slugs_of(self._request)]

    @cached_property
    def _repairs(self) -> list[str]:
        """The middleware's repairs. A stray ``%`` is first repaired by encoding it."""
        repairs = list(repairs_of(self._request))
        has_stray_percent = not self._link.chain.start.target.startswith(self._link.path)
        return [self._link.path, *repairs] if has_stray_percent else repairs

    async def judge(self) -> Judgement:
        if self._request.obstacle():
            return self._without_repair()
        try:
            return await self._judge_by_responses()
        except UnstableResponse:
            return self._without_repair()

    async def _judge_by_responses(self) -> Judgement:
        """Check in turn whether the link is missing, redirected, a soft 404, or a duplicate."""
        link = self._link
        if link.is_missing or link.end.response.status in _GONE_OR_BAD:
            return await self._with_repair(await self._repair_of_a_missing_link())
        if repair := await self._repair_in_chain():
            return Judgement("redirected", await self._final_path(repair))
        canonical = await self._path_by_canonical_link(link) if link.is_served_in_place else None
        if canonical is None and (control := await self._control_with_same_outcome()):
            if repair := await self._repair_of_a_soft_404(control):
                return await self._with_repair(repair)
            if link.is_redirected:
                return self._without_repair()._replace(is_like_made_up_name=True)
        if canonical is None and link.is_served_in_place:
            canonical = await self._original_of(link)
        if canonical is None or canonical == link.end.path:
            return self._without_repair()
        return Judgement("duplicate", without_prefix(canonical, link.path))

    def _without_repair(self) -> Judgement:
        """Return the verdict for a link that has no confirmed repair."""
        if self._link.is_served_in_place:
            return Judgement("working")
        return Judgement("unconfirmed", is_broken=not self._link.may_exist)

    async def _with_repair(self, repair: Sample | None) -> Judgement:
        """Return the verdict for a missing link, given its repair if one was found."""
        if repair is None:
            return self._without_repair()
        path, is_guessed = await self._final_path(repair), repair.path not in self._repairs
        return Judgement("repairable", path, is_broken=True, needs_slug=is_guessed)

    async def _repair_of_a_missing_link(self) -> Sample | None:
        """Return the first repair that exists.

        A 2xx at the repair's own path proves that. Any other response, and any guessed slug, has to
        differ from a control.
        """
        repairs = self._repairs
        for path in self._repairs_and_slugs:
            repair = await self._sampler.fetch(path)
            if repair is None:
                continue
            is_proof = path in repairs and repair.is_served and is_same_page(repair.end.path, path)
            if is_proof or await self._sampler.exists(repair, self._link.path):
                return repair
        return None

    async def _control_with_same_outcome(self) -> Sample | None:
        """Return the link's control, if both have the same final status and destination."""
        link, paths = self._link, self._repairs_and_slugs
        control = await self._sampler.control(link.path, paths[0]) if paths else None
        return control if control and control.outcome == link.outcome else None

    async def _repair_of_a_soft_404(self, control: Sample) -> Sample | None:
        """Return a repair that differs from the control, if the link itself does not.

        The link is then a soft 404: it gets the same page as a name that does not exist.
        """
        link, sampler = self._link, self._sampler
        # If the control's page echoes the made-up word, the pages' words cannot be compared. A link
        # that is served in place then has a route that takes any name, as a search does, and needs
        # no repair. A redirected link may have led to a wiki's form for creating the page, so its
        # repairs are still tried, by status and destination only.
        can_compare_words = not control.echoes_made_up_name
        if link.is_served_in_place and not can_compare_words:
            return None
        for path in self._repairs_and_slugs:
            repair = await sampler.fetch(path)
            if repair is None or not repair.may_exist or is_same_page(repair.end.path, link.path):
                continue
            if not can_compare_words:
                if await self._has_own_outcome(repair):
                    return repair
            # Most repairs equal the control, which takes few requests to show. So test that first.
            elif await sampler.differ(repair, control):
                if await sampler.differ(link, control):
                    return None
                if await sampler.exists(repair, link.path):
                    return repair
        return None

    async def _has_own_outcome(self, repair: Sample) -> bool:
        """Tell whether a repair's outcome differs from both the link's and its own control's.

        The control is needed because a redirect may copy any name into its destination.
        """
        if repair.outcome == self._link.outcome:
            return False
        control = await self._sampler.control(repair.path, self._link.path)
        return control is not None and control.outcome != repair.outcome

    async def _repair_in_chain(self) -> Sample | None:
        """Return the first repair in the link's redirect chain, if that repair exists."""
        link, pages = self._link, self._link.chain.pages
        for index, page in enumerate(pages[1:], 1):
            path = without_prefix(page.path, link.path)
            if not (named_address(self._request, path) or _is_among(path, self._repairs)):
                continue
            reached = Sample(self._site, RedirectChain(pages[index:], link.chain.is_loop))
            if path == page.path and reached.is_served_in_place:
                return reached
            # If the redirect added a prefix such as /en, prefer the repair without it.
            repair = reached if path == page.path else await self._sampler.fetch(path)
            for sample in (repair, reached):
                if sample and await self._sampler.exists(sample, link.path):
                    return sample
            break
        return None

    async def _final_path(self, repair: Sample) -> str:
        """Return the path that a link should have, given an existing repair of it.

        The repair may itself redirect to a further repair, or be a duplicate of one.
        """
        steps = [repair.path, *repairs_of(request_for(repair.path, self._site.rules))]
        if not (repair.is_served and _is_among(repair.end.path, steps)):
            return repair.path  # It is refused, or redirects elsewhere, perhaps to a login page.
        end = Sample(self._site, RedirectChain([repair.end]))
        return await self._path_by_canonical_link(end) or await self._original_of(end) or end.path

    async def _path_by_canonical_link(self, sample: Sample) -> str | None:
        """Return the right path for a page according to its canonical link.

        If the canonical link names a repair that is served, return that repair. If it names the
        page itself or a repair that is not served, return the page's own path. Return ``None`` if
        there is no canonical link, or it names an unrelated page.
        """
        page = sample.end
        link = _canonical_link(page)
        if link is None:
            return None
        request = request_for(page.target, self._site.rules)
        if is_copy_with_blanks(request, link):
            return page.path
        if repair := named_address(request, link):
            named = await self._sampler.fetch(request.target.mount + repair.path)
            return named.path if named and named.is_served_in_place else page.path
        own = self._site.urls.resolve_on_site(page.url, from_raw_text(link))
        if own and is_same_page(path_of(own), page.path):
            return page.path
        return None

    async def _original_of(self, sample: Sample) -> str | None:
        """Return the path of a repair that serves the same page, which makes this one a duplicate.

        Return ``None`` if there is none, or if a control gets that page too, as on a catch-all
        route.
        """
        page, sampler = sample.end, self._sampler
        if is_event_stream(page.response):
            return None
        for path in respellings_of(request_for(page.target, self._site.rules)):
            if _text_has_own_spelling(page, path):
                continue
            other = await sampler.fetch(path)
            if other is None or not other.is_served_in_place or await sampler.differ(sample, other):
                continue
            control = await sampler.control(path, page.path)
            if control is None:
                return None
            if not control.echoes_made_up_name:
                for each in (other, sample):
                    if not await sampler.differ(each, control):
                        return None
            return await self._final_path(other)
        return None


def _as_one_path(link: str) -> str | None:
    """Return a link as one encoded path, if its ``#`` or ``?`` may be part of a file name.

    A browser cuts an unencoded name such as ``Model #5.pdf`` at that character.
    """
    path, _, query = link.partition("?")
    if " " in path and ("#" in path or " " in query):
        return escape_path(link)
    return None


def _is_among(path: str, paths: list[str]) -> bool:
    return any(is_same_page(path, each) for each in paths)


def _canonical_link(page: Page) -> str | None:
    """Return a page's canonical link as raw text, from its headers or its HTML head."""
    if (link := link_in_headers(page.response)) is not None:
        return raw_text(from_raw_text(link))
    if not is_html(page.response):
        return None
    types = [("content-type", value) for value in page.response.values("content-type")]
    # Leave out Content-Encoding, since the body is already decompressed.
    head = HeadReader(Response(page.response.status, types))
    head.feed(page.body)
    return head.close()


def _text_has_own_spelling(page: Page, repair: str) -> bool:
    """Tell whether a page's text has the path segments that a repair would change.

    A page that says "Salt+Pepper" has a real plus in its name, so it is not a duplicate.
    """
    if not is_html(page.response):
        return False
    text = html.unescape(_TAG.sub("\n", page.body.decode(errors="replace"))).casefold()
    names = {*decode(page.path).split("/")} - {*decode(repair).split("/")}
    return all(name == name.strip() and name.casefold() in text for name in names)
