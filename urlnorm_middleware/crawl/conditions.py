"""The conditions of a pass, worked out from the ledger. Each message names the way out."""

from collections.abc import Iterator

from ..site.failures import problems_from
from .endless import find_trap
from .intake import Intake
from .ledger import Entry, Ledger, State
from .links import LinkKind
from .names import OtherNames
from .options import Options, WaysOut
from .suspects import MAX_SUSPICIOUS

_MAX_SITEMAP_WARNINGS = 10
_LEFT_OUT: dict[State | None, str] = {
    "robots": "robots.txt forbids it",
    "excluded": "it is excluded",
    "logout": "it would log the crawl out",
}


def problems_of(
    ledger: Ledger, intake: Intake, options: Options, stop_cause: str | None
) -> list[str]:
    """Return why the crawl is not complete."""
    failures = [f"{entry.link}: {entry.cause}" for entry in _failed(ledger)]
    problems = problems_from(failures, stop_cause)
    if stop_cause is not None:  # The other conditions speak of a crawl that ran to its end.
        return problems
    ways_out = options.ways_out
    problems += _limits_reached(ledger, intake, options)
    start_problems = list(_unread_start_pages(ledger, ways_out))
    problems += start_problems or _too_little_seen(ledger, intake.names, ways_out)
    if ledger.locked_out_of is not None:
        problems.append(
            f"the crawl was locked out: {ledger.locked_out_of}. {ways_out.after_lock_out}"
        )
    return problems


def warnings_of(ledger: Ledger, names: OtherNames, ways_out: WaysOut) -> list[str]:
    """Return what the user should know, though it is no reason to fail."""
    warnings = sorted(
        f"the sitemap {entry.link} was left out: {entry.cause}"
        for entry in ledger.entries()
        if entry.kind is LinkKind.SITEMAP and entry.cause and entry.state != "failed"
    )[:_MAX_SITEMAP_WARNINGS]
    for host in filter(names.has_pages, names.strangers):
        warnings.append(
            f"the site names {host} as its own, but does not serve the paths that were tried, so "
            f"those links were left out. If it is this site, {ways_out.add_host.format(host)}"
        )
    if any(entry.state == "robots" for entry in ledger.entries()):
        warnings.append(f"robots.txt kept some links unchecked; {ways_out.ignore_robots}")
    if untried := ledger.untried():
        warnings.append(
            f"{len(untried):,} stylesheets and guessed links were not tried, "
            f"such as {min(entry.link for entry in untried)}"
        )
    if _failed(ledger):
        way_out = ways_out.exclude.format("REGEX")
        warnings.append(f"to leave out a link that is known to fail, {way_out}")
    return warnings


def _failed(ledger: Ledger) -> list[Entry]:
    failed = (entry for entry in ledger.entries() if entry.state == "failed")
    return [entry for entry in failed if entry.kind is not LinkKind.START]


def _limits_reached(ledger: Ledger, intake: Intake, options: Options) -> Iterator[str]:
    ways_out = options.ways_out
    if any(entry.state is None for entry in ledger.entries()):
        problem = f"the site has more pages than the limit of {options.max_pages:,}"
        if trap := find_trap([entry for entry in ledger.entries() if entry.has_had_turn]):
            exclude = ways_out.exclude.format(trap.pattern)
            yield (
                f"{problem}, and links like {trap.example} took over half of the requests. "
                f"If they are endless, {exclude}; if not, {ways_out.raise_limit}"
            )
        else:
            yield f"{problem}; {ways_out.raise_limit}"
    if ledger.is_full:
        yield f"the site has over {ledger.max_links:,} different links; {ways_out.raise_limit}"
    if intake.suspects.has_too_many:
        yield f"the site has over {MAX_SUSPICIOUS:,} suspicious links"
    for host in intake.names.incomplete:
        yield f"too many links to {host} had to wait; {ways_out.add_host.format(host)}"


def _unread_start_pages(ledger: Ledger, ways_out: WaysOut) -> Iterator[str]:
    for entry in ledger.entries():
        if entry.kind is LinkKind.START and entry.state not in ("read", None):
            cause = entry.cause or _LEFT_OUT[entry.state]
            problem = f"the start page {entry.link.partition('?')[0]} cannot be read: {cause}"
            yield _with_way_out(problem, entry, ways_out)


def _too_little_seen(ledger: Ledger, names: OtherNames, ways_out: WaysOut) -> Iterator[str]:
    if ledger.pages <= max(ledger.start_pages, 1):
        seen = "the crawl got no further than one page" if ledger.pages else "no page was read"
        problems = [
            f"{seen}, and the site names {host} as its own. "
            f"If that is this site, {ways_out.add_host.format(host)}"
            for host in names.strangers
        ]
        for state in ("refused", "robots", "dead"):
            if entry := _first_page_in(ledger, state):
                cause = entry.cause or _LEFT_OUT[entry.state]
                problems.append(_with_way_out(f"{seen}: {entry.link}: {cause}", entry, ways_out))
        if not (problems or ledger.pages):
            problems.append(f"{seen}; {ways_out.change_start}")
        yield from problems
    if ledger.pages and ledger.starts_with_html and not ledger.has_links_without_scripts:
        yield (
            "no page has links without JavaScript, which the crawl does not run; "
            f"{ways_out.start_at_sitemap}"
        )


def _first_page_in(ledger: Ledger, state: str) -> Entry | None:
    entries = (e for e in ledger.entries() if e.state == state and e.kind is LinkKind.PAGE)
    return min(entries, key=lambda entry: entry.link, default=None)


def _with_way_out(problem: str, entry: Entry, ways_out: WaysOut) -> str:
    if entry.state == "refused":
        return f"{problem}; {ways_out.log_in}"
    if entry.state == "robots":
        return f"{problem}; {ways_out.ignore_robots}"
    return problem
