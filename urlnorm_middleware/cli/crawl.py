"""``urlnorm crawl``: where do my site's mangled links stand?"""

from argparse import Namespace

from ..core.rules import Rules
from ..crawl.findings import Finding
from ..crawl.options import Options, WaysOut, compile_exclusions
from ..crawl.report import Report
from ..crawl.walking import Crawl
from ..errors import CannotRun
from ..policy import Policy
from ..site.addresses import Addresses
from ..site.live import LiveClient, parse_headers, parse_url, without_login
from ..site.site import Site
from .ending import conclude
from .output import Progress, print_csv, print_json, say, warn

_WAYS_OUT = WaysOut(
    log_in="to log in, pass a fresh session with --header",
    after_lock_out="Pass a fresh session with --header, or slow down for a firewall with --delay",
    add_host="pass --host {}",
    ignore_robots="to go on all the same, pass --ignore-robots",
    exclude="pass --exclude '{}'",
    raise_limit="raise --max-pages",
    change_start="start at another URL",
    start_at_sitemap="give the URL of the site's sitemap as the start page",
)
_LOGIN_WARNING = (
    "warning: this crawl is logged in, so a link that acts on GET, such as one that deletes, "
    "will act. Use a staging site, or --exclude"
)
_COLUMNS = ("path", "verdict", "canonical", "hits", "sources", "places", "broken")


def run(arguments: Namespace, policy: Policy) -> bool:
    urls = [parse_url(text) for text in arguments.inputs]
    starts = [str(without_login(url)) for url in urls]
    headers = parse_headers(arguments.header)
    client = LiveClient(urls, headers, arguments.concurrency, arguments.delay)
    options = Options(
        max_pages=arguments.max_pages,
        obeys_robots=not arguments.ignore_robots,
        is_exhaustive=arguments.exhaustive,
        ignore=arguments.ignore,
        ways_out=_WAYS_OUT,
    )
    try:
        addresses = Addresses(starts[0], arguments.host)
        site = Site(client, addresses, Rules(policy), compile_exclusions(arguments.exclude))
        crawl = Crawl(site, starts, options)
    except ValueError as error:
        raise CannotRun(str(error)) from None
    if client.has_login:
        warn(_LOGIN_WARNING)
    with Progress() as progress:
        stop_cause = client.run(crawl.run, lambda: progress.show(crawl.progress))
    report = crawl.report(stop_cause)
    _print(report, arguments.format)
    for line in [*report.remarks(), *report.warnings]:
        warn(line)
    return conclude(bool(report.findings), report.problems)


def _print(report: Report, form: str | None) -> None:
    if form == "json":
        print_json(
            {
                "pages": report.pages,
                "complete": not report.problems,
                "unread": {state: len(links) for state, links in sorted(report.unread.items())},
                "findings": [_as_json(finding) for finding in report.findings],
            }
        )
    elif form == "csv":
        print_csv([_COLUMNS, *map(_as_row, report.findings)])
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
        "broken": finding.is_broken,
    }


def _as_row(finding: Finding) -> tuple[object, ...]:
    sources = " ".join(source.url for source in finding.sources)
    places = ", ".join(finding.places)
    broken = "true" if finding.is_broken else "false"
    return finding.path, finding.verdict, finding.canonical, finding.hits, sources, places, broken
