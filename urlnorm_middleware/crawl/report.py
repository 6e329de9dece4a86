"""The report for whoever fixes the site. One template's fault shows on many links, so it groups."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ..spelling.legal import escape_unprintable, raw_text
from .findings import Cause, Finding, Source
from .ledger import State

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
    "similar": "similar",
    "robots": "forbidden by robots.txt",
    "excluded": "excluded",
    "logout": "logout",
    "refused": "refused",
    "dead": "dead",
}


class _Group(NamedTuple):
    is_broken: bool
    cause: Cause
    place: str
    folder: str


@dataclass(kw_only=True)
class Report:
    pages: int
    findings: list[Finding]
    dead: dict[str, Source]
    """Suspicious links that have no repair."""
    unread: dict[State, list[str]]
    problems: list[str]
    """Why the crawl is not complete."""
    warnings: list[str]
    other_names: list[str]

    def lines(self) -> Iterator[str]:
        for lines in (self._findings(), self._dead_links(), self._account()):
            yield from map(as_text, lines)

    def remarks(self) -> Iterator[str]:
        for host in self.other_names:
            yield f"{host} is another name of this site, so its links were requested here"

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
        for is_broken, section in groupby(worst_first[:_GROUPS], lambda each: each.is_broken):
            yield _HEADINGS[is_broken]
            yield ""
            for group in section:
                yield from _group_lines(group, groups[group])
        if len(groups) > _GROUPS:
            yield f"... and {_count(len(groups) - _GROUPS, 'more group')}"
            yield ""

    def _dead_links(self) -> Iterator[str]:
        if not self.dead:
            return
        yield "Dead: these links look mangled, but no spelling of them has a page."
        yield ""
        for link, source in list(self.dead.items())[:_DEAD_LINKS]:
            yield f"  {link}"
            yield f"    on {source.url}"
        if len(self.dead) > _DEAD_LINKS:
            yield f"  ... and {len(self.dead) - _DEAD_LINKS:,} more"
        yield ""

    def _account(self) -> Iterator[str]:
        pages = _count(self.pages, "page")
        summary = f"{_count(len(self.findings), 'mangled link')} in {pages}"
        if self.findings:
            summary += f", {sum(finding.is_broken for finding in self.findings):,} broken"
        if self.problems:
            summary += ", not complete"
        yield summary
        unread = {
            name: self.unread[state] for state, name in _STATE_NAMES.items() if state in self.unread
        }
        counts = ", ".join(f"{len(links):,} {name}" for name, links in unread.items())
        yield f"{pages} read; not read: {counts or 'none'}"
        for name, links in unread.items():
            yield f"  {name}, such as {links[0]}"


def as_text(line: str) -> str:
    """What a site says must not be able to steer a terminal."""
    return escape_unprintable(raw_text(line))


def _group_lines(group: _Group, findings: list[Finding]) -> Iterator[str]:
    links = _count(len(findings), "link")
    hits = _count(sum(finding.places[group.place] for finding in findings), "time")
    languages = {_language_and_folder(finding)[0] for finding in findings}
    language = languages.pop() if len(languages) == 1 else "/*"
    yield f"{links} under {language}{group.folder} in {group.place}, seen {hits}"
    yield f"  usual cause: {_ADVICE[group.cause]}"
    for finding in findings[:_EXAMPLES]:
        yield f"  {finding.verdict}: {finding.path} {_advice_for(finding)}"
        urls = [source.url for source in finding.sources if source.place == group.place]
        yield from (f"    on {url}" for url in urls[:_PAGES])
    if len(findings) > _EXAMPLES:
        yield f"  ... and {len(findings) - _EXAMPLES:,} more"
    yield ""


def _advice_for(finding: Finding) -> str:
    if finding.is_canonical_known:
        return f"-> {finding.canonical}"
    return "(no page under any spelling)" if finding.is_broken else "(not checked)"


def _language_and_folder(finding: Finding) -> tuple[str, str]:
    """Split off a folder such as /de, and then take the first one, unless it is itself mangled."""
    path = finding.path.partition("?")[0]
    found = _LANGUAGE.match(path)
    language = found[0] if found else ""
    first, slash, _ = path.removeprefix(language)[1:].partition("/")
    if slash and finding.canonical.startswith(f"{language}/{first}/"):
        return language, f"/{first}/"
    return language, "/"


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
