"""The mangled links among the suspects, each with its usual cause."""

import re
from collections import Counter
from itertools import chain, zip_longest
from typing import Literal, NamedTuple

from ..offline.verdicts import Fault, Judgement
from ..site.addresses import target_of
from ..spelling.candidates import MarkedPath
from .suspects import MAX_SOURCES, Suspect, Suspects

Cause = Literal["template", "slug", "literal", "encoded", "edge", "invisible", "unicode", "plus"]

# Real names hold pluses most often, so any other fault in the same link is named first.
_SPELLING_CAUSES: tuple[Cause, ...] = ("encoded", "edge", "invisible", "unicode", "plus")
_TEMPLATE_TAG = re.compile("%7B%7B|%7B%25|%3C%25|%3C\\?|\\$%7B")


class Source(NamedTuple):
    url: str
    place: str


class Finding(NamedTuple):
    path: str
    verdict: Fault
    canonical: str
    is_broken: bool
    is_canonical_known: bool
    """False if the site serves no repair, or was not asked. Only a raw space is found so."""
    places: Counter[str]
    sources: list[Source]

    @property
    def hits(self) -> int:
        return self.places.total()

    @property
    def cause(self) -> Cause:
        if _TEMPLATE_TAG.search(self.path):
            return "template"
        if _separators(self.canonical) > _separators(self.path):
            return "slug"
        if self.verdict == "literal":
            return "literal"
        path, canonical = self.path.upper(), self.canonical.upper()
        kinds = set()
        for mark in MarkedPath(path).marks:
            # A spelling that the repair keeps is part of the name.
            if mark.kind == "edge" or path.count(mark.spelling) != canonical.count(mark.spelling):
                kinds.add("encoded" if mark.kind == "plus" and mark.layers > 1 else mark.kind)
        return next((cause for cause in _SPELLING_CAUSES if cause in kinds), "slug")


def findings_of(suspects: Suspects, origin: str) -> list[Finding]:
    """Broken links come first, and then those that were seen most often."""
    findings = []
    for link, suspect in suspects:
        judgement = suspect.judgement or Judgement("unconfirmed")
        repair = judgement.repaired(link)
        verdict = "literal" if " " in link else judgement.verdict
        if not suspect.is_link or verdict in ("working", "unconfirmed"):
            continue
        places: Counter[str] = Counter()
        for place, uses in sorted(suspect.uses.items(), key=lambda item: item[0].label):
            places[place.label] += uses.count
        is_unusable = verdict == "literal" and any(place.forbids_spaces for place in suspect.uses)
        is_served = suspect.judgement is not None and not judgement.is_broken
        finding = Finding(
            path=link,
            verdict=verdict,
            canonical=repair or target_of(link),
            is_broken=judgement.is_broken or is_unusable,
            is_canonical_known=repair is not None or is_served,
            places=places,
            sources=_sources(suspect, origin),
        )
        findings.append(finding)
    return sorted(findings, key=lambda each: (not each.is_broken, -each.hits, each.path))


def dead_suspects(suspects: Suspects, origin: str) -> dict[str, Source]:
    """Return the suspicious links that are dead and have no repair, each with one source."""
    dead = {}
    for link, suspect in suspects:
        judgement = suspect.judgement
        is_dead = judgement is not None and judgement.is_broken and judgement.canonical is None
        if is_dead and suspect.is_link and suspect.is_suspicious and " " not in link:
            dead[link] = _sources(suspect, origin)[0]
    return dict(sorted(dead.items()))


def _sources(suspect: Suspect, origin: str) -> list[Source]:
    """The places take turns, so that each gets an example."""
    by_place: dict[str, set[str]] = {}
    for place, uses in suspect.uses.items():
        by_place.setdefault(place.label, set()).update(uses.pages)
    columns = [
        [Source(origin + page, label) for page in sorted(pages)]
        for label, pages in sorted(by_place.items())
    ]
    return list(filter(None, chain.from_iterable(zip_longest(*columns))))[:MAX_SOURCES]


def _separators(path: str) -> int:
    return path.count("-") + path.count("_")
