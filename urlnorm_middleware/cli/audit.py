"""``urlnorm audit``: what is in my traffic?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from tempfile import TemporaryFile
from urllib.parse import unquote

from ..policy import Policy, rules_of
from .output import Progress, print_csv, print_json, print_table, say
from .rehearsal import Rehearsal, Rehearsed
from .traffic import Suspect, Traffic

_TOP_REFERRERS = 3
_TABLE_ROWS = 50
_MEANINGS = {
    "repairable": "a 404, and a repair of it was served",
    "duplicate": "served, and so was a repair of it",
    "working": 'served, with no twin: when="always" could break it',
    "unconfirmed": "the statuses do not tell",
}


@dataclass(frozen=True)
class Finding:
    path: str
    verdict: str
    canonical: str | None
    hits: int
    referrers: list[str]


def run(names: list[str], policy: Policy, output_format: str | None) -> bool:
    # With an exists, the decision weighs every repair in one go. The rehearsal answers for it.
    rehearsal = Rehearsal(policy, action="redirect", when="missing", exists=bool)
    with TemporaryFile() as spool, Progress() as progress:
        traffic = Traffic(spool)
        for name in names:
            traffic.read(name, progress)
        findings = _judge_all(traffic, rehearsal, progress)
    findings.sort(key=lambda finding: (-finding.hits, finding.path))

    if output_format == "json":
        counts = {"requests": traffic.requests, "skipped": traffic.skipped}
        print_json({**counts, "findings": [asdict(finding) for finding in findings]})
    elif output_format == "csv":
        rows = [
            (f.path, f.verdict, f.canonical or "", f.hits, " ".join(f.referrers)) for f in findings
        ]
        print_csv([[column.name for column in fields(Finding)], *rows])
    else:
        _print(traffic, findings)
        say(f"Suggested: {_as_code(_suggest(findings, policy))}")
    return any(finding.verdict != "working" for finding in findings)


def _judge_all(traffic: Traffic, rehearsal: Rehearsal, progress: Progress) -> list[Finding]:
    repairs = {}
    for number, path in enumerate(traffic.suspects):
        progress.show(f"{number:,} of {len(traffic.suspects):,} suspicious paths")
        target, rehearsed = rehearsal.parse(path), rehearsal.run(path, ())
        # There is no event if the only suspicious part is the mount.
        if rehearsed.event and not rehearsal.is_excluded(target):
            repairs[path] = _repairs(rehearsed, unquote(target.mount))
    served = traffic.served_among({repair for each in repairs.values() for repair in each})

    findings: list[Finding] = []
    for path, candidates in repairs.items():
        progress.show(f"{len(findings):,} of {len(repairs):,} verdicts")
        suspect = traffic.suspects[path]
        twin = next((repair for repair in candidates if repair in served), None)
        verdict = _verdict(suspect, has_twin=twin is not None)
        canonical = None
        if candidates and verdict != "working":
            canonical = _spell(twin or candidates[0], path, rehearsal)
        referrers = [referrer for referrer, _ in suspect.referrers.most_common(_TOP_REFERRERS)]
        findings.append(Finding(path, verdict, canonical, suspect.hits, referrers))
    return findings


def _repairs(rehearsed: Rehearsed, mount: str) -> list[str]:
    """Return the decoded paths that a suspicious one could be repaired to, likeliest first."""
    repairs = [mount + asked for asked in rehearsed.asked[1:]]  # The first is the path itself.
    return [*repairs, unquote(rehearsed.result)] if rehearsed.result else repairs


def _spell(repair: str, path: str, rehearsal: Rehearsal) -> str | None:
    """Return a decoded repair as the middleware would write it."""
    below_mount = repair.removeprefix(unquote(rehearsal.parse(path).mount))
    return rehearsal.run(path, [below_mount]).result


def _verdict(suspect: Suspect, *, has_twin: bool) -> str:
    if suspect.was_served:
        return "duplicate" if has_twin else "working"
    return "repairable" if has_twin and suspect.was_missing else "unconfirmed"


def _print(traffic: Traffic, findings: list[Finding]) -> None:
    if findings:
        rows = [
            (
                f"{f.hits:,}",
                f.verdict,
                [f.path, *([f"-> {f.canonical}"] if f.canonical else [])],
                f.referrers,
            )
            for f in findings[:_TABLE_ROWS]
        ]
        print_table(["hits", "verdict", "path", "top referrers"], rows)
        if len(findings) > _TABLE_ROWS:
            say(f"... and {len(findings) - _TABLE_ROWS:,} more: --csv or --json lists them all.")
        say()
    lines = f"{traffic.requests:,} requests, {traffic.skipped:,} lines skipped"
    say(f"{lines}, {len(findings):,} suspicious paths")
    for verdict, count in Counter(finding.verdict for finding in findings).most_common():
        say(f"{count:7,} {verdict}: {_MEANINGS[verdict]}")
    say()


def _suggest(findings: list[Finding], policy: Policy) -> Policy:
    """Add ``when="always"`` for folders with duplicates, where it breaks nothing that was seen."""
    always = Rehearsal(policy, action="redirect", when="always")
    fragile: set[str] = set()
    duplicates = []
    for finding in findings:
        if finding.verdict == "unconfirmed" or not (result := always.run(finding.path, ()).result):
            continue
        path = always.parse(finding.path).path
        if unquote(result) != unquote(finding.canonical or ""):
            fragile.update(_folders(path))
        elif finding.verdict == "duplicate" and rules_of(policy).at(path).policy.when != "always":
            duplicates.append(path)

    overrides = dict(policy.overrides)
    for path in duplicates[:_TABLE_ROWS]:
        folders = _folders(path)
        # The whole site only for a page at its top.
        if safe := [folder for folder in folders[1:] or folders if folder not in fragile]:
            overrides[safe[0]] = {**overrides.get(safe[0], {}), "when": "always"}
    return replace(policy, overrides=overrides)


def _folders(path: str) -> list[str]:
    decoded = unquote(path)
    return [decoded[: index + 1] for index, character in enumerate(decoded) if character == "/"]


def _as_code(policy: Policy) -> str:
    default = Policy()
    options = {option.name: getattr(policy, option.name) for option in fields(policy)}
    changed = (name for name in options if options[name] != getattr(default, name))
    return f"Policy({', '.join(f'{name}={_literal(options[name])}' for name in changed)})"


def _literal(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_literal(each)}" for key, each in value.items()) + "}"
    return getattr(value, "__name__", "...") if callable(value) else repr(value)
