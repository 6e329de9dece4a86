"""``urlnorm audit``: which mangled links are in my traffic?"""

from argparse import Namespace
from collections import Counter
from contextlib import closing

from ...core.rules import Rules
from ...policy import Policy
from ..audit.findings import SuspiciousPath, findings_of
from ..audit.formats.input_file import InputFile
from ..audit.statuses import judge_by_statuses
from ..audit.traffic import Traffic
from ..errors import CannotRun
from ..offline.masking import without_secrets
from ..offline.verdicts import Judgement, Verdict
from ..site.failures import problems_from
from .incomplete import conclude
from .output import Progress, print_csv, print_json, print_table, say, shortened, warn

_TABLE_ROWS = 50
_REFERRER_WIDTH = 70
_PASSING = ("working", "redirected")
_MEANINGS: dict[Verdict, str] = {
    "repairable": "missing, and a repair of it was served",
    "duplicate": 'served, and so was a repair of it: see when="canonical" in docs/duplicates.md',
    "literal": "written with a space that is not encoded",
    "redirected": "redirected, and a repair of it was served",
    "working": 'served, and not listed here; when="always" could break it',
    "unconfirmed": "the statuses do not tell; --site URL asks the site",
}
_UNCONFIRMED_WITH_SITE = "the site serves neither it nor a repair, or could not be asked"


def run(arguments: Namespace, policy: Policy) -> bool:
    rules = Rules(policy)
    site_problems: list[str] = []
    traffic = Traffic(rules, arguments.host, needs_statuses=not arguments.site)
    with closing(traffic), Progress() as progress:
        for name in arguments.inputs:
            traffic.read(InputFile(name, arguments.url_field, arguments.status_field), progress)
        if not traffic.requests:
            where = f"for the host {arguments.host}" if arguments.host else "in these files"
            raise CannotRun("; ".join([f"found no request {where}", *traffic.problems]))
        paths = [path for _, path in traffic.suspicious]
        if arguments.site:
            judgements, site_problems = _judge_by_site(arguments, traffic, rules, progress)
        else:
            judgements = judge_by_statuses(traffic, rules, progress)
    findings = findings_of(traffic, judgements, rules)
    problems = traffic.problems + site_problems
    need_slug = {
        without_secrets(path)
        for path, each in zip(paths, judgements, strict=True)
        if each.needs_slug
    }

    if arguments.format == "json":
        document: dict[str, object] = {"requests": traffic.requests, "skipped": traffic.skipped}
        if arguments.site or problems:
            document["complete"] = not problems
        print_json({**document, "findings": [finding._asdict() for finding in findings]})
    elif arguments.format == "csv":
        print_csv([SuspiciousPath._fields, *map(_as_row, findings)])
    else:
        _print_report(traffic, findings, need_slug, used_site=bool(arguments.site))
    if need_slug:
        warn(
            f"only with the option slug can the middleware repair {len(need_slug):,} of the "
            f"paths, such as {min(need_slug)}: see docs/options.md"
        )
    # If the site stopped answering, "unconfirmed" may only mean that it was not asked.
    harmless = (*_PASSING, "unconfirmed") if site_problems else _PASSING
    return conclude(any(finding.verdict not in harmless for finding in findings), problems)


def _judge_by_site(
    arguments: Namespace, traffic: Traffic, rules: Rules, progress: Progress
) -> tuple[list[Judgement], list[str]]:
    """Return a judgement for each suspicious path, and the problems that left some unchecked."""
    from ..audit.site_check import SiteChecker  # Imported late, since httpx is slow to import.
    from .connecting import connect

    client, site, _ = connect([arguments.site], arguments, rules)
    paths = [path for _, path in traffic.suspicious]
    with_get = [path for (_, path), stats in traffic.suspicious.items() if stats.had_get]
    if unsafe := {*paths} - {*with_get}:
        progress.warn(f"{len(unsafe):,} of the paths never got a GET, so the site is not asked")
    checker = SiteChecker(site, with_get, progress)
    stop_cause = client.run(
        lambda: checker.run(obeys_robots=not arguments.ignore_robots),
        lambda: progress.show(f"{len(checker.waiting):,} paths to go"),
    )
    judgements = [checker.judgements.get(path, Judgement("unconfirmed")) for path in paths]
    return judgements, problems_from(checker.failures, stop_cause)


def _as_row(finding: SuspiciousPath) -> tuple[object, ...]:
    path, verdict, canonical, hits, referrers, host = finding
    return path, verdict, canonical or "", hits, " ".join(referrers), host or ""


def _print_report(
    traffic: Traffic, findings: list[SuspiciousPath], need_slug: set[str], *, used_site: bool
) -> None:
    listed = [finding for finding in findings if finding.verdict != "working"]
    has_hosts = len({finding.host for finding in listed}) > 1
    rows: list[tuple[str, str, str]] = []
    for each in listed[:_TABLE_ROWS]:
        host = each.host if has_hosts and each.host else ""
        rows.append((f"{each.hits:,}", each.verdict, host + each.path))
        details = [] if each.verdict == "unconfirmed" else [f"-> {each.canonical}"]
        if each.path in need_slug:
            details.append("needs the option slug")
        details += [f"from {shortened(referrer, _REFERRER_WIDTH)}" for referrer in each.referrers]
        rows += [("", "", f"  {detail}") for detail in details]
    if listed:
        print_table(["hits", "verdict", "path"], rows)
        if len(listed) > _TABLE_ROWS:
            say(f"... and {len(listed) - _TABLE_ROWS:,} more: --csv or --json lists them all.")
        say()
    lines = f"{traffic.requests:,} requests, {traffic.skipped:,} lines skipped"
    say(f"{lines}, {len(findings):,} suspicious paths")
    meanings = dict(_MEANINGS)
    if used_site:
        meanings["unconfirmed"] = _UNCONFIRMED_WITH_SITE
    for verdict, count in Counter(finding.verdict for finding in findings).most_common():
        say(f"{count:7,} {verdict}: {meanings[verdict]}")
