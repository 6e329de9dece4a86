"""The suspicious paths of an audit, each with its verdict."""

from collections.abc import Iterable
from typing import NamedTuple

from ...core.rules import Rules
from ...links import request_for
from ..offline.masking import without_secrets
from ..offline.verdicts import Judgement, Verdict
from .tally import Traffic

_TOP_REFERRERS = 3


class SuspiciousPath(NamedTuple):
    path: str
    verdict: Verdict
    canonical: str | None
    hits: int
    referrers: list[str]
    host: str | None


def findings_of(
    traffic: Traffic, judgements: Iterable[Judgement], rules: Rules
) -> list[SuspiciousPath]:
    """The judgements are in the order of the traffic's paths. The most requested come first."""
    findings = []
    for ((host, path), tally), judgement in zip(
        traffic.suspicious.items(), judgements, strict=True
    ):
        # With the option slug, every path with %20 is judged. Those that work are left out.
        is_plain = rules.slug_prefixes and not (" " in path or request_for(path, rules).path.marks)
        if is_plain and judgement.verdict == "working":
            continue
        referrers = sorted(tally.referrers, key=tally.referrers.__getitem__, reverse=True)
        top = referrers[:_TOP_REFERRERS]
        canonical = judgement.canonical and without_secrets(judgement.canonical)
        findings.append(
            SuspiciousPath(
                without_secrets(path), judgement.verdict, canonical, tally.hits, top, host or None
            )
        )
    return sorted(findings, key=lambda finding: (-finding.hits, finding.path))
