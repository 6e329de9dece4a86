"""The conditions of a pass, worked out from the account. Each message names the way out."""

from collections.abc import Iterator
from typing import NamedTuple

from ..offline.masking import without_secrets
from ..site.failures import problems_from
from .account import Account, Line
from .endless import find_trap
from .entries import Budget, State
from .findings import links_like_made_up_names
from .links import LinkKind
from .names import Stranger
from .options import Options, WaysOut
from .suspects import MAX_SUSPICIOUS
from .trials import Mismatch

_MAX_OF_A_KIND = 10
_LEFT_OUT: dict[State | None, str] = {
    "robots": "robots.txt forbids it",
    "excluded": "it is excluded",
    "logout": "it would log the crawl out",
}


class Aftermath(NamedTuple):
    """What the crawl has learned of the site as a whole."""

    stop_cause: str | None
    robots_warning: str | None
    mismatches: list[Mismatch]
    lock_out: str | None


def problems_of(account: Account, aftermath: Aftermath, options: Options) -> list[str]:
    """Return why the crawl is not complete."""
    failures = [f"{line.entry.shown}: {line.cause}" for line in _failed(account)]
    problems = problems_from(failures, aftermath.stop_cause)
    if (
        aftermath.stop_cause is not None
    ):  # The other conditions speak of a crawl that ran to its end.
        return problems
    ways_out = options.ways_out
    problems += _limits_reached(account, options)
    problems += [_described(each) for each in aftermath.mismatches if each.hides_most_pages]
    start_problems = list(_unread_start_pages(account, ways_out))
    problems += start_problems or _too_little_seen(account, aftermath, ways_out)
    if aftermath.lock_out is not None:
        problems.append(
            f"the crawl was locked out: {aftermath.lock_out}. {ways_out.after_lock_out}"
        )
    return list(dict.fromkeys(problems))


def warnings_of(account: Account, aftermath: Aftermath, ways_out: WaysOut) -> list[str]:
    """Return what the user should know, though it is no reason to fail."""
    warnings = [
        f"the sitemap {line.entry.shown} was left out: {line.cause}"
        for line in account.sitemaps
        if line.cause and line.state != "failed"
    ][:_MAX_OF_A_KIND]
    for stranger in account.hosts.strangers:
        mismatch = _mismatch_of(stranger, aftermath)
        if mismatch is None and stranger.samples:
            warnings.append(
                f"the site names {stranger.host} as its own, but does not serve the paths that "
                "were tried, so those links were left out. If it is this site, "
                f"{ways_out.add_host.format(stranger.host)}"
            )
        elif mismatch is not None and not mismatch.hides_most_pages:
            warnings.append(_described(mismatch))
    if aftermath.robots_warning:
        warnings.append(aftermath.robots_warning)
    if any(line.state == "robots" for line in account.unread):
        warnings.append(f"robots.txt kept some links unchecked; {ways_out.ignore_robots}")
    warnings += _untried(account, Budget.EXTRAS, "stylesheets and guessed links")
    if _failed(account):
        way_out = ways_out.exclude.format("REGEX")
        warnings.append(f"to leave out a link that is known to fail, {way_out}")
    return warnings


def remarks_of(account: Account, ways_out: WaysOut) -> list[str]:
    """Return what is worth saying, but asks nothing of the user."""
    remarks = [
        f"{host} is another name of this site, so its links were requested here"
        for host in account.hosts.adopted
    ]
    if actions := [line.entry.shown for line in account.unread if line.state == "action"]:
        remarks.append(
            f"{len(actions):,} of the links may act, such as {actions[0]}, and were not requested. "
            f"If the site's data may change, {ways_out.follow_actions}"
        )
    remarks += _untried(account, Budget.FILES, "files")
    broken = [line for line in account.left_out if line.is_broken_document]
    remarks += [f"{line.entry.shown}: {line.cause}" for line in broken[:_MAX_OF_A_KIND]]
    if links := links_like_made_up_names(account):
        remarks.append(
            f"the site redirects {len(links):,} of its links with a space as it does any made-up "
            f"name, such as {without_secrets(links[0])}, so they may be dead. If that redirect "
            "means that a page is missing, say so with the policy's option missing"
        )
    return remarks


def _untried(account: Account, budget: Budget, name: str) -> Iterator[str]:
    untried = (line.entry for line in account.left_out if line.state is None)
    if links := [entry.shown for entry in untried if entry.budget is budget]:
        yield f"{len(links):,} {name} were not tried, such as {links[0]}"


def _failed(account: Account) -> list[Line]:
    failed = (line for line in account.unread if line.state == "failed")
    return [line for line in failed if line.entry.kind is not LinkKind.START]


def _limits_reached(account: Account, options: Options) -> Iterator[str]:
    ways_out, limit = options.ways_out, f"the limit of {options.max_pages:,}"
    not_reached = [line.entry for line in account.unread if line.state is None]
    if any(entry.budget is Budget.PAGES or entry.is_guess for entry in not_reached):
        problem = f"the site has more pages than {limit}"
        if trap := find_trap(account.requested):
            exclude = ways_out.exclude.format(trap.pattern)
            yield (
                f"{problem}, and links like {trap.example} took over half of the requests. "
                f"If they are endless, {exclude}; if not, {ways_out.raise_limit}"
            )
        else:
            yield f"{problem}; {ways_out.raise_limit}"
    elif not_reached:
        yield f"the site has more files with a space than {limit}; {ways_out.raise_limit}"
    if account.is_full:
        yield f"the site has over {account.max_links:,} different links; {ways_out.raise_limit}"
    if account.has_too_many_suspects:
        yield f"the site has over {MAX_SUSPICIOUS:,} suspicious links"
    for host in account.hosts.incomplete:
        yield f"too many links to {host} had to wait; {ways_out.add_host.format(host)}"


def _unread_start_pages(account: Account, ways_out: WaysOut) -> Iterator[str]:
    for line in account.unread:
        if line.entry.kind is LinkKind.START and line.state is not None:
            path = line.entry.shown.partition("?")[0]
            yield f"the start page {path} cannot be read: {_cause_and_way_out(line, ways_out)}"


def _too_little_seen(account: Account, aftermath: Aftermath, ways_out: WaysOut) -> Iterator[str]:
    census = account.census
    if account.pages <= max(census.start_pages, 1):
        seen = "the crawl got no further than one page" if account.pages else "no page was read"
        problems = []
        for stranger in account.hosts.strangers:
            if mismatch := _mismatch_of(stranger, aftermath):
                problems.append(_described(mismatch))
            else:
                problems.append(
                    f"{seen}, and the site names {stranger.host} as its own. "
                    f"If that is this site, {ways_out.add_host.format(stranger.host)}"
                )
        for state in ("refused", "robots", "dead"):
            for line in account.pages_in(state)[:1]:
                problems.append(f"{seen}: {line.entry.shown}: {_cause_and_way_out(line, ways_out)}")
        if not (problems or account.pages):
            problems.append(f"{seen}; {ways_out.change_start}")
        yield from problems
    if account.pages and census.starts_with_html and not census.has_links_without_scripts:
        yield (
            "no page has links without JavaScript, which the crawl does not run; "
            f"{ways_out.start_at_sitemap}"
        )
    elif account.pages and not census.has_links:
        yield (
            "the crawl saw no link at all, as on a page that stands in for a site that is down; "
            f"{ways_out.change_start}, or {ways_out.start_at_sitemap}"
        )


def _mismatch_of(stranger: Stranger, aftermath: Aftermath) -> Mismatch | None:
    return next((each for each in aftermath.mismatches if each.host == stranger.host), None)


def _described(mismatch: Mismatch) -> str:
    links = f"links to {mismatch.host}" if mismatch.host else "most links"
    if mismatch.folder is None:
        way_out = "use a server that adds .html"
    else:
        way_out = f"serve the site under {mismatch.folder}"
    example = f"{without_secrets(mismatch.link)} is served as {mismatch.served_as}"
    return f"{links} are dead here, but {example}; {way_out}"


def _cause_and_way_out(line: Line, ways_out: WaysOut) -> str:
    cause = line.cause or _LEFT_OUT[line.state]
    if line.state == "refused":
        return f"{cause}; {ways_out.log_in}"
    if line.state == "robots":
        return f"{cause}; {ways_out.ignore_robots}"
    return cause
