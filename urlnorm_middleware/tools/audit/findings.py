"""The suspicious paths of an audit, each with its verdict."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...core.rules import Rules
from ...links import request_for
from ..offline.masking import MASK, without_secrets, without_tokens
from ..offline.verdicts import Judgement, Verdict
from .formats.fields import split_origin
from .traffic import Traffic

_TOP_REFERRERS = 3
# A parameter that holds a one-time code. It is found by its name, since the value is too short to
# be recognized as a token. It may be in a nested URL: ?next=%2F%3Fcode%3D1
_ONE_TIME_CODE = re.compile(
    r"((?:[?&;#_-]|%3F|%26)(?:otp|code|pin)(?:=|%3D))[^&;#]++", re.IGNORECASE
)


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
    """Pair each path of ``traffic.suspicious`` with its judgement, most requested first."""
    findings = []
    paths = traffic.suspicious.items()
    for ((host, path), stats), judgement in zip(paths, judgements, strict=True):
        # With Policy(slug=...), even a correct %20 makes a path suspicious. Omit it if it works.
        is_plain = rules.slug_prefixes and not (" " in path or request_for(path, rules).path.marks)
        if is_plain and judgement.verdict == "working":
            continue
        canonical = judgement.canonical and without_secrets(judgement.canonical)
        shown, top = without_secrets(path), _top_referrers(stats.referrers)
        finding = SuspiciousPath(shown, judgement.verdict, canonical, stats.hits, top, host or None)
        findings.append(finding)
    return sorted(findings, key=lambda finding: (-finding.hits, finding.path))


def _top_referrers(counts: dict[str, int]) -> list[str]:
    top: list[str] = []
    for referrer in map(_masked, sorted(counts, key=counts.__getitem__, reverse=True)):
        if referrer not in top:
            top.append(referrer)
        if len(top) == _TOP_REFERRERS:
            break
    return top


def _masked(referrer: str) -> str:
    """Mask tokens and one-time codes. A referrer may be a private page, such as a reset link."""
    origin, target = split_origin(_ONE_TIME_CODE.sub(rf"\1{MASK}", referrer))
    return origin + without_tokens(target)
