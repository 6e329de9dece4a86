"""Say why a crawl is not complete, and what else the user should know. Each message has a hint."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....spelling.candidates import MarkedPath
from ...offline.masking import without_secrets
from ...site.failures import problems_from
from ...site.urls import path_of
from ..extract.links import Suspicion
from ..extract.places import LinkKind
from ..options import Hints, Options
from ..report.findings import Finding
from ..walk.hosts import OtherHost
from ..walk.requests import Budget, QueuedRequest, State
from ..walk.summary import Summary
from ..walk.suspects import MAX_SUSPICIOUS, path_of_finding
from .serving import ServingMistake
from .trap_patterns import find_trap

_MAX_OF_A_KIND = 10
_WHY_SKIPPED: dict[State, str] = {
    "robots": "robots.txt forbids it",
    "excluded": "it is excluded",
    "logout": "it would log the crawl out",
    "action": "it looks like an action",
}


@dataclass
class CheckResults:
    """What was learned about the site as a whole, before and after its links were walked."""

    has_login: bool
    is_login_ineffective: bool = False
    robots_warning: str | None = None
    stop_cause: str | None = None
    lock_out: str | None = None
    serving_mistakes: Sequence[ServingMistake] = ()

    def mistake_for(self, host: OtherHost) -> ServingMistake | None:
        return next((each for each in self.serving_mistakes if each.host == host.name), None)


def problems_of(
    summary: Summary, checks: CheckResults, findings: list[Finding], options: Options
) -> list[str]:
    """Return why the crawl is not complete."""
    failures = [f"{request.masked_url}: {request.status.cause}" for request in _failed(summary)]
    problems = problems_from(failures, checks.stop_cause)
    if checks.stop_cause is not None:  # The other checks apply to a crawl that ran to its end.
        return problems
    hints = options.hints
    problems += _limits_reached(summary, options)
    problems += [_described(each) for each in checks.serving_mistakes if each.hides_most_pages]
    start_problems = list(_unread_start_pages(summary, hints))
    problems += start_problems or _too_little_seen(summary, checks, hints)
    problems += _suspicious_actions(summary, checks, findings, hints)
    if checks.is_login_ineffective:
        problems.append(
            "the login had no effect: the pages that were compared have the same statuses and "
            f"links without it. It may have expired; {hints.log_in}. If it is valid, start at a "
            "page that only members see. Some apps tie a session to the User-Agent, so also send "
            "the User-Agent that logged in"
        )
    if checks.lock_out is not None:
        problems.append(f"the crawl was locked out: {checks.lock_out}. {hints.after_lock_out}")
    return list(dict.fromkeys(problems))


def warnings_of(summary: Summary, checks: CheckResults, hints: Hints) -> list[str]:
    """Return what the user should look into, though it does not fail the crawl."""
    warnings = sorted(_skipped_sitemaps(summary))[:_MAX_OF_A_KIND]
    for host in summary.other_hosts.claimed():
        mistake = checks.mistake_for(host)
        if mistake is None and host.samples():
            warnings.append(
                f"the site names {host.name} as its own, but does not serve the paths that "
                "were tried, so those links were left out. If it is this site, "
                f"{hints.add_host.format(host.name)}"
            )
        elif mistake is not None and not mistake.hides_most_pages:
            warnings.append(_described(mistake))
    if checks.robots_warning:
        warnings.append(checks.robots_warning)
    if any(request.status.state == "robots" for request in summary.unread):
        warnings.append(f"robots.txt kept some links unchecked; {hints.ignore_robots}")
    warnings += _untried(summary, Budget.EXTRAS, "stylesheets and speculative links")
    if _failed(summary):
        hint = hints.exclude.format("REGEX")
        warnings.append(f"to leave out a link that is known to fail, {hint}")
    return warnings


def remarks_of(summary: Summary, hints: Hints) -> list[str]:
    """Return what the crawl did or left out by design. The test helper only prints these."""
    remarks = [
        f"{host} is another name of this site, so its links were requested here"
        for host in summary.other_hosts.aliases
    ]
    if actions := [
        request.masked_url for request in summary.unread if request.status.state == "action"
    ]:
        remarks.append(
            f"{len(actions):,} of the links look like actions, such as {actions[0]}, and were not "
            f"requested. To request them, which can change data, {hints.follow_actions}"
        )
    remarks += _untried(summary, Budget.FILES, "files")
    broken = [request for request in summary.optional_unread if request.status.is_broken_document]
    remarks += [
        f"{request.masked_url}: {request.status.cause}" for request in broken[:_MAX_OF_A_KIND]
    ]
    if links := summary.suspects.redirected_like_made_up_names():
        remarks.append(
            f"the site redirects {len(links):,} of its links with a space as it does any made-up "
            f"name, such as {without_secrets(links[0])}, so they may be dead. If that redirect "
            "means that a page is missing, say so with the policy's option missing"
        )
    return remarks


def _skipped_sitemaps(summary: Summary) -> Iterator[str]:
    for request in summary.scheduler.seen.values():
        state, cause, _ = request.status
        if request.purpose.kind is LinkKind.SITEMAP and cause and state != "failed":
            yield f"the sitemap {request.masked_url} was left out: {cause}"


def _untried(summary: Summary, budget: Budget, name: str) -> Iterator[str]:
    untried = (each for each in summary.optional_unread if each.status.state == "pending")
    if links := [request.masked_url for request in untried if request.budget is budget]:
        yield f"{len(links):,} {name} were not tried, such as {links[0]}"


def _failed(summary: Summary) -> list[QueuedRequest]:
    """Return the failed requests, but for the start pages, which have their own message."""
    failed = (request for request in summary.unread if request.status.state == "failed")
    return [request for request in failed if request.purpose.kind is not LinkKind.START]


def _limits_reached(summary: Summary, options: Options) -> Iterator[str]:
    hints, limit = options.hints, f"the limit of {options.max_pages:,}"
    not_reached = [request for request in summary.unread if request.status.state == "pending"]
    if any(each.budget is Budget.PAGES or each.purpose.is_speculative for each in not_reached):
        problem = f"the site has more pages than {limit}"
        if trap := find_trap(summary.scheduler.requested_pages):
            exclude = hints.exclude.format(trap.pattern)
            yield (
                f"{problem}, and links like {trap.example} took over half of the requests. "
                f"If they are endless, {exclude}; if not, {hints.raise_limit}"
            )
        else:
            yield f"{problem}; {hints.raise_limit}"
    elif not_reached:
        yield f"the site has more files with a space than {limit}; {hints.raise_limit}"
    if summary.scheduler.is_full:
        max_urls = summary.scheduler.max_urls
        yield f"the site has over {max_urls:,} different links; {hints.raise_limit}"
    if summary.suspects.has_too_many:
        yield f"the site has over {MAX_SUSPICIOUS:,} suspicious links"
    for host in summary.other_hosts.incomplete_aliases:
        yield f"too many links to {host} had to wait; {hints.add_host.format(host)}"


def _suspicious_actions(
    summary: Summary, checks: CheckResults, findings: list[Finding], hints: Hints
) -> Iterator[str]:
    """Yield a problem if links that may be mangled were skipped as actions, and so not checked."""
    reported = {finding.path for finding in findings}
    unchecked = [
        request.masked_url
        for request in summary.unread
        if request.status.state == "action"
        and request.purpose.suspicion is Suspicion.MANGLED
        # A real link with a raw space is a finding even without a request.
        and not (" " in request.url and not request.purpose.is_speculative)
        and path_of_finding(request.url) not in reported
        and not MarkedPath(path_of(request.url)).has_only_known_pluses()
    ]
    if unchecked:
        exclude = hints.exclude.format("REGEX")
        follow = "" if checks.has_login else f". To check them, {hints.follow_actions}"
        yield (
            f"{len(unchecked):,} of the links may be mangled, but look like actions and were not "
            f"checked, such as {unchecked[0]}. To leave them out, {exclude}{follow}"
        )


def _unread_start_pages(summary: Summary, hints: Hints) -> Iterator[str]:
    for request in summary.unread:
        if request.purpose.kind is LinkKind.START and request.status.state != "pending":
            path = request.masked_url.partition("?")[0]
            yield f"the start page {path} cannot be read: {_cause_and_hint(request, hints)}"


def _too_little_seen(summary: Summary, checks: CheckResults, hints: Hints) -> Iterator[str]:
    counts = summary.counts
    if summary.linked_pages <= max(counts.start_pages, 1):
        seen = (
            "the crawl got no further than one page" if summary.linked_pages else "no page was read"
        )
        problems = []
        for host in summary.other_hosts.claimed():
            if mistake := checks.mistake_for(host):
                problems.append(_described(mistake))
            else:
                problems.append(
                    f"{seen}, and the site names {host.name} as its own. "
                    f"If that is this site, {hints.add_host.format(host.name)}"
                )
        for state in ("refused", "robots", "dead"):
            for request in summary.pages_in(state)[:1]:
                problems.append(f"{seen}: {request.masked_url}: {_cause_and_hint(request, hints)}")
        if not (problems or summary.linked_pages):
            problems.append(f"{seen}; {hints.change_start}")
        yield from problems
    if summary.linked_pages and counts.starts_with_html and not counts.has_links_without_scripts:
        yield (
            "no page has links without JavaScript, which the crawl does not run; "
            f"{hints.start_at_sitemap}"
        )
    elif summary.linked_pages and not counts.has_links:
        yield (
            "the crawl saw no link at all, as on a page that stands in for a site that is down; "
            f"{hints.change_start}, or {hints.start_at_sitemap}"
        )


def _described(mistake: ServingMistake) -> str:
    links = f"links to {mistake.host}" if mistake.host else "most links"
    if mistake.folder is None:
        hint = "use a server that adds .html"
    else:
        hint = f"serve the site under {mistake.folder}"
    example = f"{without_secrets(mistake.url)} is served as {mistake.served_as}"
    return f"{links} are dead here, but {example}; {hint}"


def _cause_and_hint(request: QueuedRequest, hints: Hints) -> str:
    state = request.status.state
    cause = request.status.cause or _WHY_SKIPPED[state]
    hint = {"refused": hints.log_in, "robots": hints.ignore_robots, "action": hints.follow_actions}
    return f"{cause}; {hint[state]}" if state in hint else cause
