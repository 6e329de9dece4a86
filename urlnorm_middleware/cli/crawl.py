"""``urlnorm crawl``: where do my site's mangled links stand?"""

from argparse import Namespace
from collections.abc import Iterable

from ..core.rules import Rules
from ..crawl.report import Finding, Report
from ..crawl.walking import Crawl
from ..errors import CannotRun
from ..policy import Policy
from ..site.live import Client, parse_headers, parse_url, without_login
from ..site.site import Site
from .errors import conclude
from .output import Progress, print_csv, print_json, say, warn


def run(arguments: Namespace, policy: Policy) -> bool:
    [start] = arguments.inputs
    client, site = connect(start, arguments, Rules(policy), arguments.host)
    start = str(without_login(parse_url(start)))
    crawl = Crawl(site, start, arguments.max_pages, obeys_robots=not arguments.ignore_robots)
    with Progress() as progress:
        client.run(
            crawl.jobs,
            lambda: progress.show(f"{crawl.pages:,} pages read, {len(crawl.jobs):,} URLs to go"),
        )
    report = crawl.report()
    _print(report, arguments.format)
    for note in report.notes:
        warn(note)
    return conclude(bool(report.findings), report.problems)


def connect(
    address: str, arguments: Namespace, rules: Rules, hosts: Iterable[str] = ()
) -> tuple[Client, Site]:
    url = parse_url(address)
    client = Client([url], parse_headers(arguments.header), arguments.concurrency)
    try:
        return client, Site(str(without_login(url)), client.fetch_from(url), rules, hosts)
    except ValueError as error:
        raise CannotRun(f"--host: {error}") from None


def _print(report: Report, form: str | None) -> None:
    if form == "json":
        findings = [*map(_as_json, report.findings)]
        print_json({"pages": report.pages, "complete": not report.problems, "findings": findings})
    elif form == "csv":
        rows = [
            (*each[:3], each.hits, " ".join(url for url, _ in each.sources), ", ".join(each.places))
            for each in report.findings
        ]
        print_csv([("path", "verdict", "canonical", "hits", "sources", "places"), *rows])
    else:
        for line in report.lines():
            say(line)


def _as_json(finding: Finding) -> dict[str, object]:
    return {
        "path": finding.path,
        "verdict": finding.verdict,
        "canonical": finding.canonical,
        "hits": finding.hits,
        "sources": [source._asdict() for source in finding.sources],
    }
