"""Walk a site from its start page and its sitemaps, and judge each suspicious link on the way."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urljoin

from ..core.head import is_html
from ..core.steps import Answer
from ..links import click
from ..site.fetching import ServerError, Unreadable
from ..site.jobs import Jobs
from ..site.judging import MAX_PAGE_BYTES, judge
from ..site.repairs import Verdict, may_be_mangled
from ..site.site import MAX_HOPS, Page, Site, escape_spaces
from ..spelling.legal import as_a_browser_reads
from .links import Leads, Link, NoLinks, links_in_headers, links_in_html, links_in_xml
from .report import Finding, Report, Source

_MAX_SITEMAP_BYTES = 50 * 1024 * 1024  # As sitemaps.org allows.
_MAX_SUSPICIOUS = 100_000
_MAX_KNOWN = 300_000
_MAX_SOURCES = 10
_MAX_NOTES = 10
_USUAL_SITEMAP = "/sitemap.xml"
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_DOWNLOAD = re.compile(
    r"\.(?:7z|apk|avi|avif|bmp|bz2|csv|deb|dmg|docx?|epub|exe|flac|gif|gz|ico|iso|jar|jpe?g|m4[av]"
    r"|mkv|mov|mp[34]|msi|od[pst]|ogg|pdf|png|pptx?|rar|rpm|svg|tar|tgz|tiff?|txt|wav|web[mp]|whl"
    r"|xlsx?|xz|zip)\Z",
    re.IGNORECASE,
)

Trail = tuple[str, ...]
"""The targets that redirected to this one."""


@dataclass(slots=True)
class _Uses:
    """Where one suspicious link stands."""

    places: Counter[str] = field(default_factory=Counter)
    sources: list[Source] = field(default_factory=list)

    def add(self, source: Source) -> None:
        self.places[source.place] += 1
        if self.places[source.place] == 1:  # Every place gets an example.
            self.sources[_MAX_SOURCES - 1 :] = []
            self.sources.insert(len(self.places) - 1, source)
        elif len(self.sources) < _MAX_SOURCES and source not in self.sources:
            self.sources.append(source)


class Crawl:
    def __init__(self, site: Site, start: str, max_pages: int, *, obeys_robots: bool) -> None:
        self.jobs = Jobs()
        self.pages = 0
        self._site = site
        self._start = escape_spaces(site.resolve(site.origin, start) or "/")
        self._max_pages = self._pages_left = max_pages
        self._queued: set[str] = set()
        self._known: set[tuple[str, Leads]] = set()  # Links that need no second look.
        self._uses: dict[str, _Uses] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._awaiting_verdict: dict[str, dict[tuple[str, Leads], Trail]] = {}
        self._notes: list[str] = []
        self.jobs.add("/robots.txt", partial(self._begin, obeys_robots))

    def report(self) -> Report:
        """Return what has been found so far."""
        findings = []
        for written, uses in self._uses.items():
            path, mark, query = escape_spaces(written).partition("?")
            word, canonical = self._verdicts.get(path) or (None, None)
            if " " in written:
                word, canonical = "literal", (canonical or path) + mark + query
            if word and canonical:
                findings.append(Finding(written, word, canonical, uses.places, uses.sources))
        findings.sort(key=lambda finding: (-finding.hits, finding.path))
        notes = self._notes[:_MAX_NOTES]
        notes += ["robots.txt kept some links unchecked"] * bool(self._site.blocked)
        return Report(self.pages, findings, [*self.jobs.problems], notes)

    async def _begin(self, obeys_robots: bool) -> None:
        named = await self._site.read_robots(obey=obeys_robots)
        if not self._site.allows(self._start):
            self.jobs.fall_short("robots.txt or the policy's exclude forbids the start page")
        self._queue(self._start, "page", ())
        self._note_links("/robots.txt", "", ((url, "robots.txt", "sitemap") for url in named))
        if not any(self._site.resolve(self._site.origin, url) for url in named):
            self._pages_left += 1  # A guess does not count.
            self._queue(_USUAL_SITEMAP, "guessed sitemap", ())

    def _queue(self, target: str, leads: Leads, trail: Trail) -> None:
        if target in self._queued or not self._site.allows(target):
            return
        if self._pages_left > 0:
            self._pages_left -= 1
            self._queued.add(target)
            self.jobs.add(target, partial(self._visit, target, leads, trail))
        else:
            self.jobs.fall_short(f"the site has more pages than the limit of {self._max_pages:,}")

    async def _visit(self, target: str, leads: Leads, trail: Trail) -> None:
        is_start = (*trail, target)[0] == self._start
        try:
            page = await self._site.get(target, partial(_size_to_read, leads))
        except ServerError:
            if leads == "guessed sitemap":
                return
            raise
        self._note_links(target, "", links_in_headers(page.answer))
        written = self._site.redirected_to(page)
        if written and (not is_start or self._site.allows(written)):
            trail = (*trail, target)
            if escape_spaces(written) in trail or len(trail) > MAX_HOPS:
                raise Unreadable("it keeps redirecting")
            self._note(written, Source(self._site.origin + target, "Location header"), leads, trail)
        # A catch-all route may answer for a sitemap. After a redirect, HTML is a real page.
        elif self._read(page, "page" if trail and is_html(page.answer) else leads):
            self.pages += 1
            if page.is_cut:
                raise Unreadable(f"only its first {len(page.body) // 2**20} MiB were read")
        elif is_start:
            raise Unreadable(f"the start page cannot be read: {_why_unread(page)}")
        elif leads == "sitemap":
            self._notes.append(f"the sitemap {target} was left out: {_why_unread(page)}")

    def _read(self, page: Page, leads: Leads) -> bool:
        """Note the links in a page's body, and tell whether it is of a kind that has links."""
        if not (page.is_served and _size_to_read(leads, page.answer)):
            return False
        if leads == "page" and is_html(page.answer):
            self._note_links(page.target, *links_in_html(page))
        elif leads != "page" and page.body.lstrip().startswith(b"http"):
            lines = page.body.decode(errors="replace").split("\n")
            self._note_links(page.target, "", ((line, "sitemap", "page") for line in lines if line))
        else:
            try:
                self._note_links(page.target, "", links_in_xml(page.body))
            except NoLinks:
                return False
        return True

    def _note_links(self, target: str, base: str, links: Iterable[Link]) -> None:
        url = here = self._site.origin + target
        with suppress(ValueError):
            url = urljoin(here, as_a_browser_reads(base)) if base else here
        stranger, has_own = None, False
        for link, place, leads in links:
            if (link, leads) in self._known and not place.startswith("sitemap"):
                continue
            written = self._site.resolve(url, link)
            has_own = has_own or written is not None
            if written is None and place.startswith(("sitemap", "robots")):
                stranger = link
            is_done = written is None or self._note(written, Source(here, place), leads, ())
            # Only these mean the same on every page.
            is_absolute = link.startswith(("http://", "https://")) or (link[:1] == "/" and not base)
            if is_done and is_absolute and len(self._known) < _MAX_KNOWN:
                self._known.add((link, leads))
        if stranger and not has_own:
            self._notes.append(
                f"{target} lists only URLs such as {stranger.strip()[:200]}, which were left out. "
                "If that host is this site under another name, give it with --host or hosts"
            )

    def _note(self, written: str, source: Source, leads: Leads, trail: Trail) -> bool:
        """Take note of a link. Tell whether it is plain, so that seeing it again adds nothing."""
        target = escape_spaces(written)
        path, _, query = written.partition("?")
        has_escapes = "%" in target or "+" in path
        is_suspicious = has_escapes and may_be_mangled(click(target, self._site.rules))
        if leads == "page" and _DOWNLOAD.search(path):
            leads = "file"
        if not is_suspicious and leads != "file":
            self._queue(target, leads, trail)
        if not (is_suspicious or " " in written) or self._site.is_excluded(target):
            return True
        key = written if " " in query else path
        if key in self._uses or len(self._uses) < _MAX_SUSPICIOUS:
            self._uses.setdefault(key, _Uses()).add(source)
            if is_suspicious:
                self._queue_when_judged(target, leads, trail)
        else:
            self.jobs.fall_short(f"the site has over {_MAX_SUSPICIOUS:,} suspicious links")
        return False

    def _queue_when_judged(self, target: str, leads: Leads, trail: Trail) -> None:
        """Go on at the page that a link is meant for, as the middleware would."""
        path, mark, query = target.partition("?")
        if path not in self._verdicts:
            if path not in self._awaiting_verdict:
                self.jobs.add(target, partial(self._judge, target), first=True)
            waiting = self._awaiting_verdict.setdefault(path, {})
            if len(waiting) <= self._max_pages:
                waiting[target, leads] = trail
        elif leads != "file":
            self._queue((self._verdicts[path].canonical or path) + mark + query, leads, trail)

    async def _judge(self, target: str) -> None:
        path = target.partition("?")[0]
        self._verdicts[path] = await judge(self._site, target)
        for (waiting, leads), trail in self._awaiting_verdict.pop(path).items():
            self._queue_when_judged(waiting, leads, trail)


def _size_to_read(leads: Leads, answer: Answer) -> int:
    if leads == "page" and (is_html(answer) or answer.has_type("application/xml", "text/xml")):
        return MAX_PAGE_BYTES
    return _MAX_SITEMAP_BYTES if leads != "page" or answer.has_type(*_FEED_TYPES) else 0


def _why_unread(page: Page) -> str:
    if page.location:
        return (
            f"it redirects to {page.location.partition('?')[0]}, which is another site or forbidden"
        )
    return "it has no links to read" if page.is_served else f"it answered {page.answer.status}"
