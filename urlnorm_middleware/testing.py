"""Keep mangled links out of a site, from its own tests."""

import warnings
from collections.abc import Iterable

from .core.rules import Rules
from .coroutines import run_sync
from .crawl.report import problem_lines
from .policy import Policy
from .site.fetching import MAX_PAGES, missing_extra
from .site.in_process import adapt

__all__ = ["assert_no_mangled_links"]


def assert_no_mangled_links(
    client: object,
    *,
    start: str = "/",
    hosts: Iterable[str] = (),
    policy: Policy | None = None,
    max_pages: int = MAX_PAGES,
) -> None:
    """Crawl a site, and fail if it links to a mangled URL or cannot be crawled whole.

    ``client`` is the test client of Flask, Django or Starlette, or an ``httpx.Client``.
    ``hosts`` are other names of the same site, such as the one in its sitemap.
    """
    __tracebackhide__ = True  # pytest then shows the report, and not this function.
    if message := missing_extra("assert_no_mangled_links", "lxml", "protego"):
        raise ImportError(message)
    from .crawl.walking import Crawl
    from .site.site import Site

    if isinstance(hosts, str):
        raise TypeError(f"hosts must be a list of names, such as [{hosts!r}]")
    if not isinstance(max_pages, int) or max_pages < 1:
        raise ValueError(f"max_pages must be 1 or more, not {max_pages!r}")
    url, fetch = adapt(client, start)
    crawl = Crawl(Site(url, fetch, Rules(policy), hosts), url, max_pages, obeys_robots=False)
    while crawl.jobs:
        run_sync(crawl.jobs.take())

    report = crawl.report()
    if report.findings or report.problems:
        lines = [*report.lines(), *problem_lines(report.problems), *report.notes]
        raise AssertionError("\n".join(lines))
    for note in report.notes:
        warnings.warn(note, stacklevel=2)
