"""Judge one link by what the site answers. Only evidence makes a finding."""

import html
import re
from contextlib import suppress

from ..core.address import link_in_headers, named_address
from ..core.evidence import is_event_stream
from ..core.head import MAX_HEAD_BYTES, HeadReader, is_html
from ..core.request import Request
from ..core.steps import Answer
from ..links import click
from ..spelling.candidates import MarkedPath
from ..spelling.escapes import decode
from ..spelling.legal import raw_text
from ..spelling.marks import respell
from .fetching import ServerError
from .repairs import Verdict, is_same_page, repairs_of, respellings_of
from .site import Page, Site, header_text

MAX_PAGE_BYTES = 5 * 1024 * 1024

_MADE_UP = "zqxj"
_WORD_BREAKS = bytes.maketrans(b"<>\"'", b"    ")
_TAG = re.compile(r"<[^<>]*+>")


async def judge(site: Site, target: str) -> Verdict:
    request = click(target, site.rules)
    page = None if request.obstacle() else await site.follow(target, _enough_to_compare)
    if page is None:
        return Verdict("unconfirmed")
    if site.is_missing(page):
        for repair in repairs_of(request):
            if found := await _served(site, repair, request):
                return Verdict("repairable", await _address(site, found, repair))
    elif page.is_served and is_same_page(page.path, target.partition("?")[0]):
        original = await _original_of(site, page)
        return Verdict("duplicate", original) if original else Verdict("working")
    elif page.is_served and (repair_taken := _first_repair(request, page)):
        return Verdict("redirected", await _address(site, page, repair_taken))
    return Verdict("unconfirmed")


def _enough_to_compare(answer: Answer) -> int:
    return MAX_PAGE_BYTES if is_html(answer) else 0 if is_event_stream(answer) else MAX_HEAD_BYTES


async def _served(site: Site, path: str, request: Request) -> Page | None:
    """Return the page that a path of our own making leads to, with the request's query."""
    query = request.target.query
    with suppress(ServerError):
        page = await site.follow(f"{path}?{query}" if query else path, _enough_to_compare)
        if page and page.is_served and not site.is_missing(page):
            return page
    return None


def _first_repair(request: Request, page: Page) -> str | None:
    """Return the first repair of the request that the redirects to this page went through."""
    repairs = [*repairs_of(request)]
    for path in (target.partition("?")[0] for target in page.trail):
        if named_address(request, path) or any(is_same_page(path, each) for each in repairs):
            return path
    return None


async def _address(site: Site, page: Page, repair: str) -> str:
    """Return where a link should point whose repair led to this page."""
    steps = [repair, *repairs_of(click(repair, site.rules))]
    if not any(is_same_page(page.path, step) for step in steps):
        return repair  # The site sends it on, perhaps to a login page.
    return await _original_of(site, page) or page.path


async def _original_of(site: Site, page: Page) -> str | None:
    """Return the repair that a page is a duplicate of, if there is one."""
    request = click(page.target, site.rules)
    if not request.path.is_suspicious() or is_event_stream(page.answer):
        return None
    if link := _canonical_link(page):
        if address := named_address(request, link):
            path = request.target.mount + address.path
            found = await _served(site, path, request)
            return path if found and is_same_page(found.path, path) else None
        named = site.resolve(site.origin + page.target, link.encode("latin-1").decode())
        if named and is_same_page(named.partition("?")[0], page.path):
            return None
    for path in respellings_of(request):
        other = await _served(site, path, request)
        if other and is_same_page(other.path, path) and await _is_copy(site, page, other):
            if _shows_its_name(page, path) or await _takes_any_name(site, request, other):
                return None
            return await _original_of(site, other) or path
    return None


def _canonical_link(page: Page) -> str | None:
    """Return it as raw text."""
    if (link := link_in_headers(page.answer)) is not None:
        return raw_text(header_text(link))
    if not is_html(page.answer):
        return None
    types = [("content-type", value) for value in page.answer.values("content-type")]
    head = HeadReader(Answer(page.answer.status, types))  # The body is unpacked by now.
    head.feed(page.body)
    return head.close()


async def _is_copy(site: Site, page: Page, other: Page) -> bool:
    """Tell whether two pages are the same, but for what changes with each request."""
    if page.body == other.body:
        # Of a large file we have only the start.
        lengths = {tuple(each.answer.values("content-length")) for each in (page, other)}
        return not page.is_cut or len(lengths) == 1
    if not is_html(page.answer) or len(_words(page)) != len(_words(other)):
        return False
    # A word that differs between two requests for the other page is a token or a time.
    with suppress(ServerError):
        again = [await site.get(each.target, _enough_to_compare) for each in (page, other)]
        before, between, after = map(_words, [other, *again])
        if len(before) == len(between) == len(after):
            return all(a == b or a != c for a, b, c in zip(before, between, after, strict=True))
    return False


def _words(page: Page) -> list[bytes]:
    return page.body.translate(_WORD_BREAKS).split()


def _shows_its_name(page: Page, repair: str) -> bool:
    """A page that says "Salt+Pepper" under both spellings has a real plus in its name."""
    if not is_html(page.answer):
        return False
    text = html.unescape(_TAG.sub("\n", page.body.decode(errors="replace"))).casefold()
    names = {*decode(page.path).split("/")} - {*decode(repair).split("/")}
    return all(name == name.strip() and name.casefold() in text for name in names)


async def _takes_any_name(site: Site, request: Request, repaired: Page) -> bool:
    """A catch-all route gives the same page for a name that is made up."""
    kept = decode(repaired.path).split("/")  # Such as a folder with a real plus.
    segments = [
        each if decode(each) in kept else _made_up(each) for each in request.path.text.split("/")
    ]
    page = await _served(site, request.target.mount + "/".join(segments), request)
    return page is not None and await _is_copy(site, page, repaired)


def _made_up(segment: str) -> str:
    """Only the suspicious spellings change, since a route may go by an ID at the start."""
    path = MarkedPath(f"/{segment}")
    return respell(path.text, path.marks, _MADE_UP)[1:]
