"""The report and its text. Findings are grouped, since one template can mangle many links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, TypeVar

from ....spelling.legal import escape_unprintable, raw_text
from ...offline.masking import without_secrets
from ...offline.readable import readable
from ..options import Hints
from ..walk.requests import State
from ..walk.summary import Summary
from .findings import Cause, Finding

_T = TypeVar("_T")
_GROUPS = 50
_EXAMPLES = 3
_PAGES = 2
_DEAD_LINKS = 20
_LANGUAGE = re.compile(r"/[a-z]{2}(?:[-_][a-z]{2,4})?(?=/)", re.IGNORECASE)
_HEADINGS = {
    True: "Broken: a visitor who follows these links gets no page.",
    False: "Untidy: these links are misspelled, but a visitor gets there.",
}
_ADVICE: dict[Cause, str] = {
    "template": "a template's tag was printed as text: have it rendered",
    "malformed": "no browser can parse this address, which may be two that were pasted: retype it",
    "percent": "a % is not encoded: pass the name through quote, or a template's urlencode",
    "dead": "the page or file is gone, has another name, or is not served at this address",
    "slug": (
        "made from the title: build the link from the slug or the stored file name. "
        "The option slug redirects such links"
    ),
    "literal": "a space is not encoded: pass the name through quote, or a template's urlencode",
    "encoded": "encoded twice: do not quote a URL that url_for or reverse has made",
    "edge": "a blank was pasted at the start or end of a name: strip it where it is saved",
    "invisible": "an invisible character was pasted along: retype the link",
    "unicode": "a no-break or other Unicode space stands for a plain one: retype the link",
    "plus": "encoded as a form: use quote, not quote_plus",
}
_STATE_NAMES: dict[State, str] = {
    "failed": "failed",
    "pending": "not reached",
    "similar": "similar",
    "robots": "forbidden by robots.txt",
    "excluded": "excluded",
    "logout": "logout",
    "action": "action",
    "refused": "refused",
    "dead": "dead",
}


class _Group(NamedTuple):
    is_broken: bool
    cause: Cause
    place: str
    folder: str


class UnreadLink(NamedTuple):
    path: str
    state: State
    cause: str | None
    source: str | None
    """The URL of one page that has the link. A start page has none."""


@dataclass(kw_only=True)
class Report:
    pages: int
    findings: list[Finding]
    dead: list[Finding]
    """The dead links with a space, unless they are among the findings."""
    unread: list[UnreadLink]
    problems: list[str]
    """Why the crawl is not complete."""
    warnings: list[str]
    remarks: list[str]
    hints: Hints
    known: list[str] = field(default_factory=list)
    """The paths of the findings that the baseline lists. They are taken out of ``findings``."""
    fixed: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        for lines in (self._findings(), self._dead_links(), self._totals()):
            yield from map(as_text, lines)

    def _findings(self) -> Iterator[str]:
        groups: dict[_Group, list[Finding]] = {}
        for finding in self.findings:
            cause, (_, folder) = finding.cause, _language_and_folder(finding)
            for place in finding.places:
                group = _Group(finding.is_broken, cause, place, folder)
                groups.setdefault(group, []).append(finding)
        worst_first = sorted(
            groups, key=lambda each: (not each.is_broken, -len(groups[each]), each)
        )
        shown, rest = self._shorten(worst_first, _GROUPS)
        for is_broken, section in groupby(shown, lambda each: each.is_broken):
            yield _HEADINGS[is_broken]
            yield ""
            for group in section:
                yield from self._group(group, groups[group])
        if rest:
            yield f"... and {_count(rest, 'more group')}{self.hints.list_all}"
            yield ""

    def _group(self, group: _Group, findings: list[Finding]) -> Iterator[str]:
        links = _count(len(findings), "link")
        hits = _count(sum(finding.places[group.place] for finding in findings), "time")
        languages = {_language_and_folder(finding)[0] for finding in findings}
        language = languages.pop() if len(languages) == 1 else "/*"
        yield f"{links} under {language}{group.folder} in {group.place}, seen {hits}"
        yield f"  usual cause: {_ADVICE[group.cause]}"
        shown, rest = self._shorten(findings, _EXAMPLES)
        for finding in shown:
            yield f"  {finding.verdict}: {finding.path} {_advice_for(finding)}"
            urls = [source.url for source in finding.sources if source.place == group.place]
            yield from (f"    on {url}" for url in urls[:_PAGES])
        if rest:
            yield f"  ... and {rest:,} more{self.hints.list_all}"
        yield ""

    def _shorten(self, items: list[_T], most: int) -> tuple[list[_T], int]:
        """Return the items to show, and how many are left out."""
        shown = items if self.hints.list_all is None else items[:most]
        return shown, len(items) - len(shown)

    def _dead_links(self) -> Iterator[str]:
        if not self.dead:
            return
        yield "Dead: these links have a space and lead to no page, and no repair was found."
        yield f"To fail on them, {self.hints.be_strict}."
        yield ""
        shown, rest = self._shorten(self.dead, _DEAD_LINKS)
        for finding in shown:
            yield f"  {finding.path}"
            yield f"    on {finding.sources[0].url}"
        if rest:
            yield f"  ... and {rest:,} more{self.hints.list_all}"
        yield ""

    def _totals(self) -> Iterator[str]:
        pages = _count(self.pages, "page")
        dead = sum(finding.verdict == "dead" for finding in self.findings)
        summary = _count(len(self.findings) - dead, "mangled link")
        if dead:
            summary += f" and {_count(dead, 'dead link')} with a space"
        summary += f" in {pages}"
        if self.findings:
            summary += f", {sum(finding.is_broken for finding in self.findings):,} broken"
        if self.known:
            summary += f", and {_count(len(self.known), 'known link')}"
        if self.problems:
            summary += ", not complete"
        yield summary
        unread = {
            state: links
            for state in _STATE_NAMES
            if (links := [link.path for link in self.unread if link.state == state])
        }
        counts = ", ".join(
            f"{len(links):,} {_STATE_NAMES[state]}" for state, links in unread.items()
        )
        yield f"{pages} read; not read: {counts or 'none'}"
        for state, links in unread.items():
            hint = f"; to request it, {self.hints.follow_actions}" if state == "action" else ""
            yield f"  {_STATE_NAMES[state]}, such as {links[0]}{hint}"


def unread_links_of(summary: Summary, origin: str, stop_cause: str | None) -> list[UnreadLink]:
    why_pending = "the crawl ended first" if stop_cause else "a limit was reached first"
    return [
        UnreadLink(
            path=request.masked_url,
            state=request.status.state,
            cause=why_pending if request.status.state == "pending" else request.status.cause,
            source=request.source.target and without_secrets(origin + request.source.target),
        )
        for request in summary.unread
    ]


def as_text(line: str) -> str:
    """Decode the escapes of letters, and escape what is invisible or could control a terminal."""
    return readable(escape_unprintable(raw_text(line)))


def _advice_for(finding: Finding) -> str:
    if finding.is_canonical_known:
        return f"-> {finding.canonical}"
    return "(no repair was found)" if finding.is_broken else "(not checked)"


def _language_and_folder(finding: Finding) -> tuple[str, str]:
    """Return ``/de`` and ``/wiki/`` for ``/de/wiki/a+b``. A mangled folder is given as ``/``."""
    path = finding.path.partition("?")[0]
    found = _LANGUAGE.match(path)
    language = found[0] if found else ""
    first, slash, _ = path.removeprefix(language)[1:].partition("/")
    if slash and (finding.canonical or path).startswith(f"{language}/{first}/"):
        return language, f"/{first}/"
    return language, "/"


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
