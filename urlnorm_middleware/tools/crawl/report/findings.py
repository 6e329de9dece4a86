"""Make the findings: group the suspects by path, and keep those that were judged to be faults."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Literal, NamedTuple, get_args

from ....spelling.candidates import MarkedPath
from ...offline.masking import without_secrets
from ...offline.verdicts import Fault, Judgement
from ...site.urls import is_malformed, legal_target_of, path_of, target_of
from ..extract.links import has_space_in_query
from ..options import Options
from ..round_robin import round_robin
from ..walk.summary import Summary
from ..walk.suspects import MAX_SOURCES, Suspect, Suspects, path_of_finding

_SpellingCause = Literal["encoded", "edge", "invisible", "unicode", "plus"]
Cause = Literal["template", "malformed", "percent", "dead", "slug", "literal", _SpellingCause]

# The plus comes last: if a link also has another fault, its plus may well be a real one.
_SPELLING_CAUSES: tuple[Cause, ...] = get_args(_SpellingCause)
_TEMPLATE_TAG = re.compile("%7B%7B|%7B%25|%3C%25|%3C\\?|\\$%7B")
# A path may get another verdict under each query. The earliest in this list is reported.
_MOST_TELLING_FIRST = ("repairable", "duplicate", "redirected", "working", "unconfirmed", "dead")


class Source(NamedTuple):
    url: str
    place: str


class Finding(NamedTuple):
    path: str
    verdict: Literal[Fault, "dead"]
    canonical: str | None
    is_broken: bool
    is_canonical_known: bool
    """False if the site serves no repair, or if the link could not be requested."""
    is_gone: bool
    """True if neither the link nor any repair of it leads to a page."""
    places: Counter[str]
    sources: list[Source]

    @property
    def pages(self) -> list[str]:
        """The path and query of each source page."""
        return ["/" + source.url.split("/", 3)[3] for source in self.sources]

    @property
    def hits(self) -> int:
        return self.places.total()

    @property
    def cause(self) -> Cause:
        """What usually makes such a link, to choose the advice in the report."""
        legal = legal_target_of(self.path)
        if _TEMPLATE_TAG.search(legal):
            return "template"
        if is_malformed(self.path):
            return "malformed"
        if self.is_gone or self.canonical is None:  # No other spelling would help.
            return "dead"
        if self.is_broken and legal != target_of(self.path):
            return "percent"
        if _separators(self.canonical) > _separators(self.path):
            return "slug"
        if self.verdict == "literal":
            return "literal"
        path, canonical = path_of(self.path).upper(), self.canonical.upper()
        kinds = set()
        for mark in MarkedPath(path).marks:
            # A spelling that the repair keeps is part of the name, and so is no cause.
            if mark.kind == "edge" or path.count(mark.spelling) != canonical.count(mark.spelling):
                kinds.add("encoded" if mark.kind == "plus" and mark.layers > 1 else mark.kind)
        return next((cause for cause in _SPELLING_CAUSES if cause in kinds), "slug")


def findings_of(suspects: Suspects, origin: str, options: Options) -> list[Finding]:
    """Return the findings, with the broken links first, and then the most frequent."""
    mangled = _mangled_links_of(suspects, origin)
    findings = [each for each in mangled if each.is_broken or each.verdict not in options.ignore]
    if options.is_strict:
        findings += dead_links_of(suspects, origin, findings)
    return sorted(findings, key=lambda each: (not each.is_broken, -each.hits, each.path))


def paths_not_known_to_be_right(summary: Summary, origin: str) -> set[str]:
    """Return the path of each fault, whatever the options, and of each suspect left unchecked."""
    suspects = summary.suspects
    faults = _mangled_links_of(suspects, origin) + dead_links_of(suspects, origin, [])
    unchecked = suspects.redirected_like_made_up_names()
    for request in summary.scheduler.seen.values():
        if request.purpose.suspicion and request.status.state not in ("read", "dead"):
            unchecked.append(request.url)
    return {finding.path for finding in faults}.union(
        map(without_secrets, unchecked), map(path_of_finding, unchecked)
    )


def _mangled_links_of(suspects: Suspects, origin: str) -> list[Finding]:
    well_formed = (each for each in suspects.by_url.items() if not is_malformed(each[0]))
    by_path = _grouped(well_formed, path_of_finding)
    return [finding for each in by_path.items() if (finding := _mangled(*each, origin))]


def dead_links_of(suspects: Suspects, origin: str, findings: list[Finding]) -> list[Finding]:
    """Return the dead links with a space, but for those that ``findings`` reports as broken."""
    reported = {finding.path for finding in findings if finding.is_broken}
    dead = {
        url: suspect
        for url, suspect in suspects.by_url.items()
        if suspect.judgement and suspect.judgement.verdict == "dead"
    }
    others = chain(suspects.working, suspects.by_url.keys() - dead.keys())
    not_always_dead = {url.partition("?")[0] for url in others}

    def name(url: str) -> str:
        """Return the path, with the query if that may be why the link is dead."""
        path, _, query = url.partition("?")
        may_matter = has_space_in_query(query) or path in not_always_dead or is_malformed(url)
        return without_secrets(url if may_matter else path)

    unreported = (each for each in dead.items() if path_of_finding(each[0]) not in reported)
    return [
        Finding(
            path=path,
            verdict="dead",
            canonical=None,
            is_broken=True,
            is_canonical_known=False,
            is_gone=True,
            places=_places(group),
            sources=_sources(group, origin),
        )
        for path, group in sorted(_grouped(unreported, name).items())
    ]


def _mangled(path: str, suspects: list[Suspect], origin: str) -> Finding | None:
    judgements = [each.judgement for each in suspects if each.judgement is not None]
    places = [place for each in suspects for place in each.occurrences]
    if not judgements and all(place.is_speculative for place in places):
        return None
    judgement = min(judgements, key=_rank, default=Judgement("unconfirmed"))
    verdict = "literal" if " " in path else judgement.verdict
    if verdict == "working" or verdict == "unconfirmed" or verdict == "dead":
        return None
    repair = judgement.repaired(path)
    is_unusable = verdict == "literal" and any(place.forbids_spaces for place in places)
    is_served = bool(judgements) and not judgement.is_broken
    return Finding(
        path=path,
        verdict=verdict,
        canonical=without_secrets(repair) if repair else legal_target_of(path),
        is_broken=judgement.is_broken or is_unusable,
        is_canonical_known=repair is not None or is_served,
        is_gone=judgement.is_broken and repair is None,
        places=_places(suspects),
        sources=_sources(suspects, origin),
    )


def _rank(judgement: Judgement) -> tuple[int, bool, str]:
    order = _MOST_TELLING_FIRST.index(judgement.verdict)
    return order, judgement.is_broken, judgement.canonical or ""


def _grouped(
    suspects: Iterable[tuple[str, Suspect]], name: Callable[[str], str]
) -> dict[str, list[Suspect]]:
    groups: dict[str, list[Suspect]] = {}
    for url, suspect in suspects:
        groups.setdefault(name(url), []).append(suspect)
    return groups


def _places(suspects: list[Suspect]) -> Counter[str]:
    places: Counter[str] = Counter()
    for suspect in suspects:
        for place, occurrences in suspect.occurrences.items():
            places[place.label] += occurrences.count
    return Counter(dict(sorted(places.items())))


def _sources(suspects: list[Suspect], origin: str) -> list[Source]:
    """Return up to ten source pages, with an example for each place.

    They are in the order of reading, so that a wiki page comes before its old revisions. Feeds come
    last, since they only repeat pages.
    """
    ranked = sorted(
        (place.is_in_feed, number, Source(without_secrets(origin + page), place.label))
        for suspect in suspects
        for place, occurrences in suspect.occurrences.items()
        for page, number in occurrences.pages.items()
    )
    in_order = list(dict.fromkeys(source for _, _, source in ranked))
    chosen = round_robin(in_order, lambda source: source.place)[:MAX_SOURCES]
    return [source for source in in_order if source in chosen]


def _separators(path: str) -> int:
    return path.count("-") + path.count("_")
