"""The test helper: run the crawl through a test client, and fail with its report."""

import os
import re
import sys
import warnings
from collections.abc import Iterable
from typing import TypeVar

from ..core.rules import Rules
from ..coroutines import run_sync
from ..policy import Policy
from .crawl.options import MAX_PAGES, Hints, Options, compile_exclusions
from .errors import missing_extra, problem_lines
from .site.consent import LOGIN_RISK
from .site.failures import Stopped
from .site.in_process import InProcessClient

_T = TypeVar("_T")
_HINTS = Hints(
    log_in="log the client in first",
    after_lock_out="If a link ends the session, leave it out with exclude",
    add_host='pass hosts=["{}"]',
    ignore_robots="",  # It is never obeyed here.
    exclude="pass exclude=[r'{}']",
    raise_limit="raise max_pages",
    change_start="pass another start",
    start_at_sitemap='pass the sitemap as the start page, such as start="/sitemap.xml"',
    be_strict="pass strict=True",
    follow_actions="pass follow_actions=True",
    update="pass update_baseline=True",
    name_baseline='with update_baseline, pass a file as in baseline="known-links.txt"',
    list_all=None,
)


def assert_no_mangled_links(
    client: object,
    *,
    start: str | Iterable[str] = "/",
    hosts: Iterable[str] = (),
    policy: Policy | None = None,
    max_pages: int = MAX_PAGES,
    exclude: Iterable[str | re.Pattern[str]] = (),
    ignore: Iterable[str] = (),
    exhaustive: bool = False,
    strict: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    update_baseline: bool = False,
    allow_changes: bool = False,
    follow_actions: bool = False,
) -> None:
    """Crawl a site, and fail if it links to a mangled URL or cannot be crawled whole.

    ``client`` is the test client of Flask, Django, Starlette or Litestar, or an ``httpx.Client``.
    The keywords are the flags of ``urlnorm crawl``:

    - ``start``: the pages or sitemaps to start at.
    - ``hosts``: other names of the same site.
    - ``policy``: the site's own, for its ``exclude``, ``missing``, ``slug`` and ``public_prefix``.
    - ``max_pages``: how many pages may be requested.
    - ``exclude``: regular expressions for links that are neither requested nor reported.
    - ``ignore``: verdicts that do not fail the test, unless their link is broken.
    - ``exhaustive``: also read pages that seem only to repeat others.
    - ``strict``: also fail on a dead link that has a space.
    - ``baseline``: a file of known findings, which do not fail the test.
    - ``update_baseline``: write today's findings to that file.
    - ``allow_changes``: needed for an ``httpx.Client`` that sends a login over the network, since
      a logged-in GET can change data.
    - ``follow_actions``: also request links that look like actions, such as ``/post/7/delete``.
      It implies ``allow_changes``.
    """
    __tracebackhide__ = True  # pytest then shows the report, and not this function.
    if message := missing_extra("assert_no_mangled_links", "testing"):
        raise ImportError(message)
    from .crawl.crawler import Crawler
    from .crawl.report.text import as_text
    from .site.site import Site
    from .site.urls import SiteURLs

    if isinstance(hosts, str):
        raise TypeError(f"hosts must be a list of names, such as [{hosts!r}]")
    starts = _as_list(start)
    if not starts:
        raise ValueError("start must name at least one page")
    options = Options(
        max_pages=max_pages,
        obeys_robots=False,
        is_exhaustive=exhaustive,
        is_strict=strict,
        ignore=_as_list(ignore),
        hints=_HINTS,
        baseline=baseline,
        updates_baseline=update_baseline,
    )
    in_process = InProcessClient(client, starts[0])
    if in_process.has_network_login and not (allow_changes or follow_actions):
        raise ValueError(f"a login over the network needs allow_changes=True: {LOGIN_RISK}")
    site_urls = SiteURLs(in_process.url_of(starts[0]), hosts)
    excluded = compile_exclusions(_as_list(exclude))
    site = Site(in_process, site_urls, Rules(policy), excluded, follows_actions=follow_actions)
    crawler = Crawler(site, map(in_process.url_of, starts), options)
    try:
        run_sync(crawler.run())
        report = crawler.report(None)
    except Stopped as error:
        report = crawler.report(str(error))

    for remark in report.remarks:
        print(f"urlnorm: {as_text(remark)}", file=sys.stderr)
    notes = [as_text(warning) for warning in report.warnings]
    if report.findings or report.problems:
        problems = map(as_text, problem_lines(report.problems))
        raise AssertionError("\n".join([*report.lines(), *problems, *notes]))
    for note in notes:
        warnings.warn(note, stacklevel=2)


def _as_list(values: Iterable[_T]) -> list[_T]:
    """One value may be given without a list around it."""
    return [values] if isinstance(values, str | re.Pattern) else list(values)  # type: ignore[list-item]
