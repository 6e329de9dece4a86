"""The report for whoever fixes the site. One template's fault shows on many links, so it groups."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..spelling.candidates import MarkedPath
from ..spelling.legal import escape_unprintable, raw_text

_GROUPS = 50
_EXAMPLES = 3
_PAGES = 2
_PROBLEMS = 10
# Real names hold pluses most often, so any other fault in the same link is named first.
_CAUSES = {
    "literal": "a space is not encoded: pass the name through quote, or a template's urlencode",
    "encoded": "encoded twice: do not quote a URL that url_for or reverse has made",
    "edge": "a blank was pasted at the start or end of a name: strip it where it is saved",
    "invisible": "an invisible character was pasted along: retype the link",
    "unicode": "a no-break or other Unicode space stands for a plain one: retype the link",
    "plus": "encoded as a form: use quote, not quote_plus",
    "slug": "made from the title: build the link from the slug or the stored file name",
}


class Source(NamedTuple):
    url: str
    place: str


class Finding(NamedTuple):
    path: str
    verdict: str
    canonical: str
    places: Counter[str]
    sources: list[Source]

    @property
    def hits(self) -> int:
        return self.places.total()

    @property
    def kind(self) -> str:
        """The key of the cause. A spelling that the repair keeps is part of the name."""
        if self.verdict == "literal":
            return "literal"
        path, canonical = self.path.upper(), self.canonical.upper()
        kinds = {
            "encoded" if mark.kind == "plus" and mark.layers > 1 else mark.kind
            for mark in MarkedPath(path).marks
            if mark.kind == "edge" or path.count(mark.spelling) != canonical.count(mark.spelling)
        }
        return next((kind for kind in _CAUSES if kind in kinds), "slug")

    @property
    def folder(self) -> str:
        first, slash, _ = self.path.partition("?")[0][1:].partition("/")
        return f"/{first}/" if slash and self.canonical.startswith(f"/{first}/") else "/"


@dataclass
class Report:
    pages: int
    findings: list[Finding]
    problems: list[str]
    """Why the crawl is not complete."""
    notes: list[str]

    def lines(self) -> Iterator[str]:
        groups: dict[tuple[str, str, str], list[Finding]] = {}
        for finding in self.findings:
            kind, folder = finding.kind, finding.folder
            for place in finding.places:
                groups.setdefault((kind, place, folder), []).append(finding)
        largest_first = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
        for (kind, place, folder), findings in largest_first[:_GROUPS]:
            yield from map(_as_text, _group_lines(kind, place, folder, findings))
        if len(groups) > _GROUPS:
            yield f"... and {_count(len(groups) - _GROUPS, 'more group')}"
        found = _count(len(self.findings), "mangled link")
        yield f"{found} in {_count(self.pages, 'page')}" + ", not complete" * bool(self.problems)


def problem_lines(problems: list[str]) -> Iterator[str]:
    yield from (_as_text(f"not complete: {problem}") for problem in problems[:_PROBLEMS])
    if len(problems) > _PROBLEMS:
        yield f"not complete: {_count(len(problems) - _PROBLEMS - 1, 'more problem')}, and last:"
        yield _as_text(f"not complete: {problems[-1]}")


def _group_lines(kind: str, place: str, folder: str, findings: list[Finding]) -> Iterator[str]:
    hits = sum(finding.places[place] for finding in findings)
    yield f"{_count(len(findings), 'link')} under {folder} in {place}, seen {_count(hits, 'time')}"
    yield f"  usual cause: {_CAUSES[kind]}"
    for finding in findings[:_EXAMPLES]:
        yield f"  {finding.verdict}: {finding.path} -> {finding.canonical}"
        urls = [source.url for source in finding.sources if source.place == place]
        yield from (f"    on {url}" for url in urls[:_PAGES])
    if len(findings) > _EXAMPLES:
        yield f"  ... and {len(findings) - _EXAMPLES:,} more"
    yield ""


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _as_text(line: str) -> str:
    """What a site says must not be able to steer a terminal."""
    return escape_unprintable(raw_text(line))
