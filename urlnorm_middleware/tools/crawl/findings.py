"""The findings among the suspects, each with its usual cause."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, islice, zip_longest
from typing import Literal, NamedTuple, get_args

from ...spelling.candidates import MarkedPath
from ..offline.masking import without_secrets
from ..offline.verdicts import Fault, Judgement
from ..site.addresses import is_malformed, legal_target_of, path_of, target_of
from .account import Account
from .options import Options
from .sightings import has_space, has_space_in_query
from .suspects import MAX_SOURCES, Suspect, path_of_finding

_SpellingCause = Literal["encoded", "edge", "invisible", "unicode", "plus"]
Cause = Literal["template", "malformed", "percent", "dead", "slug", "literal", _SpellingCause]

# Real names hold pluses most often, so any other fault in the same link is named first.
_SPELLING_CAUSES: tuple[Cause, ...] = get_args(_SpellingCause)
_TEMPLATE_TAG = re.compile("%7B%7B|%7B%25|%3C%25|%3C\\?|\\$%7B")
# A path may get another verdict under each query. The first of these that it has is reported.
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
    """False if the site serves no repair, or was not asked."""
    is_gone: bool
    """True if neither the link nor any repair of it leads to a page."""
    places: Counter[str]
    sources: list[Source]

    @property
    def pages(self) -> list[str]:
        """The targets of its sources."""
        return ["/" + source.url.split("/", 3)[3] for source in self.sources]

    @property
    def hits(self) -> int:
        return self.places.total()

    @property
    def cause(self) -> Cause:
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
            # A spelling that the repair keeps is part of the name.
            if mark.kind == "edge" or path.count(mark.spelling) != canonical.count(mark.spelling):
                kinds.add("encoded" if mark.kind == "plus" and mark.layers > 1 else mark.kind)
        return next((cause for cause in _SPELLING_CAUSES if cause in kinds), "slug")


def findings_of(account: Account, origin: str, options: Options) -> list[Finding]:
    """Broken links come first, and then those that were seen most often."""
    mangled = _mangled_links_of(account, origin)
    findings = [each for each in mangled if each.is_broken or each.verdict not in options.ignore]
    if options.is_strict:
        findings += dead_links_of(account, origin, findings)
    return sorted(findings, key=lambda each: (not each.is_broken, -each.hits, each.path))


def paths_not_known_to_be_right(account: Account, origin: str) -> set[str]:
    """Return the path of each fault, whatever the options, and of each link that is unchecked."""
    faults = _mangled_links_of(account, origin) + dead_links_of(account, origin, [])
    unchecked = links_like_made_up_names(account)
    for entry, state, *_ in chain(account.unread, account.left_out):
        if entry.suspicion and state != "dead":
            unchecked.append(entry.link)
    return {finding.path for finding in faults}.union(
        map(without_secrets, unchecked), map(path_of_finding, unchecked)
    )


def links_like_made_up_names(account: Account) -> list[str]:
    """Return the links with a space of which the crawl cannot tell whether they are dead."""
    return sorted(
        link
        for link, suspect in account.suspects.items()
        if suspect.judgement and suspect.judgement.is_like_made_up_name and has_space(link)
    )


def _mangled_links_of(account: Account, origin: str) -> list[Finding]:
    suspects = (each for each in account.suspects.items() if not is_malformed(each[0]))
    by_path = _grouped(suspects, path_of_finding)
    return [finding for each in by_path.items() if (finding := _mangled(*each, origin))]


def dead_links_of(account: Account, origin: str, findings: list[Finding]) -> list[Finding]:
    """Return the links with a space that are dead, unless a finding says that they are broken."""
    reported = {finding.path for finding in findings if finding.is_broken}
    dead = {
        link: suspect
        for link, suspect in account.suspects.items()
        if suspect.judgement and suspect.judgement.verdict == "dead"
    }
    others = chain(account.working, account.suspects.keys() - dead.keys())
    not_always_dead = {link.partition("?")[0] for link in others}

    def name(link: str) -> str:
        """The query is shown if the fault may lie there."""
        path, _, query = link.partition("?")
        may_matter = has_space_in_query(query) or path in not_always_dead or is_malformed(link)
        return without_secrets(link if may_matter else path)

    unreported = (each for each in dead.items() if path_of_finding(each[0]) not in reported)
    return [
        Finding(
            path=path,
            verdict="dead",
            canonical=None,
            is_broken=True,
            is_canonical_known=False,
            is_gone=True,
            places=_places(suspects),
            sources=_sources(suspects, origin),
        )
        for path, suspects in sorted(_grouped(unreported, name).items())
    ]


def _mangled(path: str, suspects: list[Suspect], origin: str) -> Finding | None:
    judgements = [each.judgement for each in suspects if each.judgement is not None]
    uses = [place for each in suspects for place in each.uses]
    if not judgements and all(place.is_guess for place in uses):
        return None
    judgement = min(judgements, key=_rank, default=Judgement("unconfirmed"))
    verdict = "literal" if " " in path else judgement.verdict
    if verdict == "working" or verdict == "unconfirmed" or verdict == "dead":
        return None
    repair = judgement.repaired(path)
    is_unusable = verdict == "literal" and any(place.forbids_spaces for place in uses)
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
    for link, suspect in suspects:
        groups.setdefault(name(link), []).append(suspect)
    return groups


def _places(suspects: list[Suspect]) -> Counter[str]:
    places: Counter[str] = Counter()
    for suspect in suspects:
        for place, uses in suspect.uses.items():
            places[place.label] += uses.count
    return Counter(dict(sorted(places.items())))


def _sources(suspects: list[Suspect], origin: str) -> list[Source]:
    """Return some in the order of reading, so that a page stands before its old revisions.

    Each place gets an example. A feed only repeats a page, so it comes last.
    """
    ranked = sorted(
        (place.is_in_feed, number, Source(without_secrets(origin + page), place.label))
        for suspect in suspects
        for place, uses in suspect.uses.items()
        for page, number in uses.pages.items()
    )
    in_order = list(dict.fromkeys(source for _, _, source in ranked))
    by_place: dict[str, list[Source]] = {}
    for source in in_order:
        by_place.setdefault(source.place, []).append(source)
    in_turns = filter(None, chain.from_iterable(zip_longest(*by_place.values())))
    chosen = set(islice(in_turns, MAX_SOURCES))
    return [source for source in in_order if source in chosen]


def _separators(path: str) -> int:
    return path.count("-") + path.count("_")
