"""``urlnorm crawl``: find the mangled links in a site's pages."""

from argparse import Namespace
from collections import Counter

from ...core.rules import Rules
from ...policy import Policy
from ..crawl.crawler import Crawler
from ..crawl.options import Hints, Options, compile_exclusions
from ..crawl.report.findings import Finding
from ..crawl.report.text import Report, as_text
from ..errors import CannotRun
from .connecting import connect
from .incomplete import conclude
from .output import Progress, print_csv, print_json, say, warn

_HINTS = Hints(
    log_in="to log in, pass a fresh session with --header",
    after_lock_out="Pass a fresh session with --header, or slow down for a firewall with --delay",
    add_host="pass --host {}",
    ignore_robots="to go on all the same, pass --ignore-robots",
    exclude="pass --exclude '{}'",
    raise_limit="raise --max-pages",
    change_start="start at another URL",
    start_at_sitemap="give the URL of the site's sitemap as the start page",
    be_strict="pass --strict",
    follow_actions="pass --follow-actions",
    update="pass --update-baseline",
    name_baseline="with --update-baseline, pass --baseline FILE",
    list_all="; --json lists them all",
)
_LISTED_STATES = ("failed", "dead", "refused", "action")
_COLUMNS = ("path", "verdict", "canonical", "hits", "sources", "places", "broken")


def run(arguments: Namespace, policy: Policy) -> bool:
    try:
        report = _crawl(arguments, policy)
    except ValueError as error:
        raise CannotRun(str(error)) from None
    _print(report, arguments.format)
    for line in [*report.remarks, *report.warnings]:
        warn(as_text(line))
    return conclude(bool(report.findings), list(map(as_text, report.problems)))


def _crawl(arguments: Namespace, policy: Policy) -> Report:
    options = Options(
        max_pages=arguments.max_pages,
        obeys_robots=not arguments.ignore_robots,
        is_exhaustive=arguments.exhaustive,
        is_strict=arguments.strict,
        ignore=arguments.ignore,
        hints=_HINTS,
        baseline=arguments.baseline,
        updates_baseline=arguments.update_baseline,
    )
    excluded = compile_exclusions(arguments.exclude)
    client, site, starts = connect(
        arguments.inputs, arguments, Rules(policy), arguments.host, excluded, arguments.delay
    )
    crawler = Crawler(site, starts, options)
    with Progress() as progress:
        stop_cause = client.run(crawler.run, lambda: progress.show(crawler.progress))
    return crawler.report(stop_cause)


def _print(report: Report, form: str | None) -> None:
    if form == "json":
        print_json(_report_as_json(report))
    elif form == "csv":
        print_csv([_COLUMNS, *map(_as_row, report.findings)])
    else:
        for line in report.lines():
            say(line)


def _report_as_json(report: Report) -> dict[str, object]:
    unread = [
        link._replace(state="failed") if link.state == "pending" else link for link in report.unread
    ]
    return {
        "pages": report.pages,
        "complete": not report.problems,
        "unread": dict(sorted(Counter(link.state for link in unread).items())),
        "findings": [_as_json(finding) for finding in report.findings],
        "unread_links": [link._asdict() for link in unread if link.state in _LISTED_STATES],
        "known": report.known,
        "fixed": report.fixed,
    }


def _as_json(finding: Finding) -> dict[str, object]:
    return {
        "path": finding.path,
        "verdict": finding.verdict,
        "canonical": finding.canonical,
        "hits": finding.hits,
        "sources": [source._asdict() for source in finding.sources],
        "broken": finding.is_broken,
    }


def _as_row(finding: Finding) -> tuple[object, ...]:
    sources = " ".join(source.url for source in finding.sources)
    places = ", ".join(finding.places)
    broken = "true" if finding.is_broken else "false"
    canonical = finding.canonical or ""
    return finding.path, finding.verdict, canonical, finding.hits, sources, places, broken
