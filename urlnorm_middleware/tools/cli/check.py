"""``urlnorm check``: choose the pages, run the check, and print its results."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import chain, zip_longest

import httpx

from ...policy import Policy
from ..audit.formats.detection import read_hits
from ..audit.formats.fields import Hit, may_be_get
from ..audit.formats.input_file import HasNoUrls, InputFile
from ..audit.formats.opening import open_input
from ..check.checking import Check, CheckedLink
from ..errors import CannotRun
from ..offline.masking import without_secrets
from ..site.actions import actions_in
from ..site.failures import problems_from
from ..site.live import LiveClient, parse_headers, parse_url, without_login
from ..site.logins import Logins
from .incomplete import conclude
from .output import Progress, print_json, print_table, say, warn

MAX_PAGES = 50
_TOTAL_SECONDS = 120
_SLOW_REQUESTS_IN_A_ROW = 12
_CONCURRENCY = 4
_PASSING_VERDICTS = ("served", "repaired")


def run(arguments: Namespace, policy: Policy) -> bool:
    headers = parse_headers(arguments.header)
    if len(arguments.inputs) > MAX_PAGES:
        raise CannotRun(f"check takes at most {MAX_PAGES} pages, not {len(arguments.inputs)}")
    pages = [_parse_page(url) for url in arguments.inputs]
    logins, given = Logins(), pages.copy()
    if arguments.list:
        listed, first = _pick_pages(arguments.list, MAX_PAGES - len(pages))
        pages += listed
        if first and not given:
            given = [first]
    for url in given:
        logins.add(url, headers)
    # Other hosts in the --from file may be requested, but must not get the user's headers.
    for url in pages:
        logins.add(url, httpx.Headers())
    if headers and (others := [url for url in pages if not logins.headers_for(url)]):
        origin = f"{others[0].scheme}://{others[0].netloc.decode()}"
        warn(f"--header is not sent to other origins in {arguments.list}, such as {origin}")
    if not pages:
        raise CannotRun("check needs an http or https URL whose path has a space or a plus")
    client = LiveClient(logins, _CONCURRENCY, timeout=arguments.timeout)
    seconds = max(_TOTAL_SECONDS, _SLOW_REQUESTS_IN_A_ROW * (arguments.timeout or 0))
    check = Check(client, list(map(without_login, pages)), policy if arguments.policy else None)
    with Progress() as progress:
        stop_cause = client.run(
            check.run, lambda: progress.show(f"{len(check.results)} links tried"), seconds
        )

    results, problems = check.results, problems_from(check.failures, stop_cause)
    if results and arguments.format == "json":
        print_json({"complete": not problems, "results": [asdict(result) for result in results]})
    elif results:
        _print(results)
    return conclude(any(result.verdict not in _PASSING_VERDICTS for result in results), problems)


def _parse_page(url: str) -> httpx.URL:
    page = parse_url(url)
    if " " not in page.path and "+" not in page.path:
        raise CannotRun(
            f"{without_secrets(str(without_login(page)))} has no space (%20) to mangle, and no plus"
        )
    return page


def _pick_pages(name: str, limit: int) -> tuple[list[httpx.URL], httpx.URL | None]:
    """Return up to ``limit`` pages from a file, and the file's first URL.

    Pages with a space alternate with pages with a plus, so that both kinds are checked.
    """
    first: httpx.URL | None = None
    with_space: dict[httpx.URL, None] = {}
    with_plus: dict[httpx.URL, None] = {}
    listed = 0
    for url, status, *_, method in _hits_in(name):
        listed += 1
        with suppress(CannotRun):
            first = first or parse_url(url)
            page = _parse_page(url)
            same_kind = with_space if " " in page.path else with_plus
            if (
                len(same_kind) < limit
                and status in (None, 200)
                and _is_safe_to_request(method, page)
            ):
                same_kind[page] = None
    alternating = chain.from_iterable(zip_longest(with_space, with_plus))
    pages = [page for page in alternating if page is not None][:limit]
    warn(
        f"{name}: checking {len(pages)} of {listed:,} URLs and leaving out {listed - len(pages):,}"
        f" (a page needs a host and a space or a plus, and is no action; the limit is {MAX_PAGES})"
    )
    return pages, first


def _hits_in(name: str) -> Iterator[Hit]:
    for file, pieces in open_input(InputFile(name)):
        try:
            yield from filter(None, read_hits(file, pieces))
        except HasNoUrls as error:
            warn(f"{error}, so it is skipped")
        for loss in file.problems:
            warn(f"{file.name}: {loss}")


def _is_safe_to_request(method: str, page: httpx.URL) -> bool:
    """Tell whether a listed request is safe to repeat: a GET that is no action and no logout."""
    target = page.raw_path.decode()
    return may_be_get(method) and not actions_in(target)


def _print(results: list[CheckedLink]) -> None:
    rows = [(each.verdict, " ".join(map(str, each.statuses)), each.url) for each in results]
    print_table(["verdict", "statuses", "link"], rows)
    causes = dict.fromkeys((each.verdict, each.cause) for each in results if each.cause)
    if causes:
        say()
    for verdict, cause in causes:
        say(f"{verdict}: {cause}")
