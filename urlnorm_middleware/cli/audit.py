"""``urlnorm audit``: which mangled links are in my traffic?"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..audit.formats.fields import Source
from ..audit.spool import Spool
from ..audit.statuses import judge_by_statuses
from ..audit.tally import Served, Traffic
from ..core.rules import Rules
from ..errors import CannotRun
from ..links import click
from ..policy import Policy
from ..site.fetching import Unreadable
from ..site.repairs import Verdict
from .errors import conclude
from .output import Progress, print_csv, print_json, print_table, say, shortened, warn

_TOP_REFERRERS = 3
_TABLE_ROWS = 50
_REFERRER_WIDTH = 70
_FINE = ("working", "redirected")
_MEANINGS = {
    "repairable": "missing, and a repair of it was served",
    "duplicate": 'served, and so was a repair of it: see when="canonical" in docs/seo.md',
    "literal": "written with a space that is not encoded",
    "redirected": "redirected, and a repair of it was served",
    "working": 'served, and not listed here; when="always" could break it',
    "unconfirmed": "the statuses do not tell; --site URL asks the site",
}
_UNCONFIRMED_BY_THE_SITE = "the site serves neither it nor a repair, or could not be asked"


class Finding(NamedTuple):
    path: str
    verdict: str
    canonical: str | None
    hits: int
    referrers: list[str]
    host: str | None


def run(arguments: Namespace, policy: Policy) -> bool:
    rules, problems = Rules(policy), list[str]()
    with Spool[Served]() as served, Progress() as progress:
        traffic = Traffic(rules, served, arguments.host, needs_statuses=not arguments.site)
        for name in arguments.inputs:
            traffic.read(Source(name, arguments.url_field, arguments.status_field), progress)
        if not traffic.requests:
            raise CannotRun(f"found no request for the host {arguments.host}")
        if arguments.site:
            verdicts, problems = _ask_site(arguments, traffic, rules, progress)
        else:
            verdicts = [*judge_by_statuses(traffic, rules, progress)]
    findings = _findings(traffic, verdicts, rules)

    if arguments.format == "json":
        counts = {"requests": traffic.requests, "skipped": traffic.skipped}
        counts |= {"complete": not problems} if arguments.site else {}
        print_json({**counts, "findings": [finding._asdict() for finding in findings]})
    elif arguments.format == "csv":
        rows = [
            (*f[:2], f.canonical or "", f.hits, " ".join(f.referrers), f.host or "")
            for f in findings
        ]
        print_csv([Finding._fields, *rows])
    else:
        _print(traffic, findings, was_asked=bool(arguments.site))
    # If the site stopped answering, "unconfirmed" may only mean that it was not asked.
    harmless = (*_FINE, "unconfirmed") if problems else _FINE
    return conclude(any(finding.verdict not in harmless for finding in findings), problems)


def _ask_site(
    arguments: Namespace, traffic: Traffic, rules: Rules, progress: Progress
) -> tuple[list[Verdict], list[str]]:
    """Return a verdict for each suspicious path, and why some may lack evidence."""
    from ..site.jobs import Jobs
    from ..site.judging import judge
    from .crawl import connect  # These need the extra.

    client, site = connect(arguments.site, arguments, rules)
    jobs, verdicts = Jobs(), dict[str, Verdict]()

    async def begin() -> None:
        await site.read_robots(obey=not arguments.ignore_robots)
        with suppress(Unreadable):
            if (home := await site.follow("/", lambda answer: 0)) and home.location:
                moved = home.location.partition("?")[0]
                warn(f"warning: the site redirects to {moved}; give --site that address")
        for path in dict.fromkeys(path for _, path in traffic.suspicious):
            jobs.add(path, partial(ask, path))

    async def ask(path: str) -> None:
        target = click(path, rules).target
        escaped = target.mount + target.path
        verdict = await judge(site, escaped)
        verdicts[path] = (
            Verdict("literal", verdict.canonical or escaped) if " " in path else verdict
        )

    jobs.add("/robots.txt", begin)
    client.run(jobs, lambda: progress.show(f"{len(jobs):,} paths to go"))
    if site.blocked:
        warn("robots.txt kept some paths unconfirmed; --ignore-robots asks all the same")
    unknown = Verdict("unconfirmed")
    return [verdicts.get(path, unknown) for _, path in traffic.suspicious], [*jobs.problems]


def _findings(traffic: Traffic, verdicts: Iterable[Verdict], rules: Rules) -> list[Finding]:
    findings = []
    for ((host, path), tally), verdict in zip(traffic.suspicious.items(), verdicts, strict=True):
        # With the option slug, every path with %20 is judged. Those that work are left out.
        is_plain = rules.slug_prefixes and not (" " in path or click(path, rules).path.marks)
        if not (is_plain and verdict.word == "working"):
            referrers = sorted(tally.referrers, key=tally.referrers.__getitem__, reverse=True)
            top = referrers[:_TOP_REFERRERS]
            findings.append(Finding(path, *verdict, tally.hits, top, host or None))
    return sorted(findings, key=lambda finding: (-finding.hits, finding.path))


def _print(traffic: Traffic, findings: list[Finding], *, was_asked: bool) -> None:
    listed = [finding for finding in findings if finding.verdict != "working"]
    has_hosts = len({finding.host for finding in listed}) > 1
    rows = []
    for each in listed[:_TABLE_ROWS]:
        rows.append((f"{each.hits:,}", each.verdict, (each.host or "") * has_hosts + each.path))
        details = [] if each.verdict == "unconfirmed" else [f"-> {each.canonical}"]
        details += [f"from {shortened(referrer, _REFERRER_WIDTH)}" for referrer in each.referrers]
        rows += [("", "", f"  {detail}") for detail in details]
    if listed:
        print_table(["hits", "verdict", "path"], rows)
        if len(listed) > _TABLE_ROWS:
            say(f"... and {len(listed) - _TABLE_ROWS:,} more: --csv or --json lists them all.")
        say()
    lines = f"{traffic.requests:,} requests, {traffic.skipped:,} lines skipped"
    say(f"{lines}, {len(findings):,} suspicious paths")
    meanings = _MEANINGS | ({"unconfirmed": _UNCONFIRMED_BY_THE_SITE} if was_asked else {})
    for verdict, count in Counter(finding.verdict for finding in findings).most_common():
        say(f"{count:7,} {verdict}: {meanings[verdict]}")
