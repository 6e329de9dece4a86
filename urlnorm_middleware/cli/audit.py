"""``urlnorm audit``: what is in my traffic?"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import NamedTuple

from ..core.request import Request
from ..core.rules import Rules
from ..links import click
from ..policy import MISSING_STATUSES, Policy
from ..spelling.escapes import decode
from ..spelling.legal import utf8_bytes
from .errors import CannotRun
from .output import Progress, print_csv, print_json, print_table, say, shortened
from .traffic.fields import Source
from .traffic.tally import Tally, Traffic, is_served, letters_of

_TOP_REFERRERS = 3
_TABLE_ROWS = 50
_REFERRER_WIDTH = 70
_REDIRECTS = (301, 302, 303, 307, 308)
_FINE = ("working", "redirected")
_MEANINGS = {
    "repairable": "missing, and a repair of it was served",
    "duplicate": 'served, and so was a repair of it: see when="canonical" in docs/seo.md',
    "redirected": "redirected, and a repair of it was served",
    "working": 'served, with no twin: when="always" could break it',
    "unconfirmed": "the statuses do not tell",
}


class Finding(NamedTuple):
    path: str
    verdict: str
    canonical: str | None
    hits: int
    referrers: list[str]
    host: str | None


def run(arguments: Namespace, policy: Policy) -> bool:
    with TemporaryFile() as spool, Progress() as progress:
        traffic = Traffic(spool, arguments.host)
        for name in arguments.inputs:
            traffic.read(Source(name, arguments.url_field, arguments.status_field), progress)
        if not traffic.requests:
            raise CannotRun(f"found no request for the host {arguments.host}")
        findings = list(_judge_all(traffic, Rules(policy), progress))
    findings.sort(key=lambda finding: (-finding.hits, finding.path))

    if arguments.format == "json":
        counts = {"requests": traffic.requests, "skipped": traffic.skipped}
        print_json({**counts, "findings": [finding._asdict() for finding in findings]})
    elif arguments.format == "csv":
        rows = [
            (*f[:2], f.canonical or "", f.hits, " ".join(f.referrers), f.host or "")
            for f in findings
        ]
        print_csv([Finding._fields, *rows])
    else:
        _print(traffic, findings)
    return any(finding.verdict not in _FINE for finding in findings)


def _judge_all(traffic: Traffic, rules: Rules, progress: Progress) -> Iterator[Finding]:
    # Ranking a path's repairs is dear, and needed only if something like it was served.
    letters = {path: letters_of(utf8_bytes(path)) for _, path in traffic.suspicious}
    alike = traffic.served_like(letters.values())

    for number, ((host, path), tally) in enumerate(traffic.suspicious.items()):
        if number % 1000 == 0:
            progress.show(f"{number:,} of {len(traffic.suspicious):,} suspicious paths")
        request = click(path, rules)
        # Perhaps only the mount is suspicious.
        is_suspicious = " " in path or request.path.is_suspicious()
        if is_suspicious and not request.is_excluded(request.target.path):
            here = {each for at, each in alike[letters[path]] if at == host or not (at and host)}
            verdict, canonical = _judge(request, tally, here)
            referrers = sorted(tally.referrers, key=tally.referrers.__getitem__, reverse=True)
            yield Finding(
                path, verdict, canonical, tally.hits, referrers[:_TOP_REFERRERS], host or None
            )


def _judge(request: Request, tally: Tally, served: set[str]) -> tuple[str, str | None]:
    """Return the verdict and the repair, given the decoded paths like it that were served."""
    statuses, target = list(tally.statuses), request.target
    was_served = any(map(is_served, statuses))
    if " " not in (target.sent or ""):
        served.discard(decode(target.mount + target.path))
    twins = (each for each in _repairs(request) if decode(each) in served)
    if not served or (twin := next(twins, None)) is None:
        return ("working", None) if was_served else ("unconfirmed", next(_repairs(request), None))

    missing = MISSING_STATUSES if callable(request.policy.missing) else request.policy.missing
    # The latest status counts, so that a log may span the rollout.
    if statuses and statuses[-1] in _REDIRECTS and statuses[-1] not in missing:
        return "redirected", twin
    if was_served:
        return "duplicate", twin
    return "repairable" if any(status in missing for status in statuses) else "unconfirmed", twin


def _repairs(request: Request) -> Iterator[str]:
    target = request.target
    escaped = [target.path] if " " in (target.sent or "") and not request.obstacle() else []
    paths = chain((repair.path for repair in request.possible_repairs()), escaped)
    return (target.mount + path for path in paths)


def _print(traffic: Traffic, findings: list[Finding]) -> None:
    has_hosts = len({finding.host for finding in findings}) > 1
    rows = []
    for each in findings[:_TABLE_ROWS]:
        rows.append((f"{each.hits:,}", each.verdict, (each.host or "") * has_hosts + each.path))
        details = [f"-> {each.canonical}"] if each.canonical else []
        details += [f"from {shortened(referrer, _REFERRER_WIDTH)}" for referrer in each.referrers]
        rows += [("", "", f"  {detail}") for detail in details]
    if findings:
        print_table(["hits", "verdict", "path"], rows)
        if len(findings) > _TABLE_ROWS:
            say(f"... and {len(findings) - _TABLE_ROWS:,} more: --csv or --json lists them all.")
        say()
    lines = f"{traffic.requests:,} requests, {traffic.skipped:,} lines skipped"
    say(f"{lines}, {len(findings):,} suspicious paths")
    for verdict, count in Counter(finding.verdict for finding in findings).most_common():
        say(f"{count:7,} {verdict}: {_MEANINGS[verdict]}")
