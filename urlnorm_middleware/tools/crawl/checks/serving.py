"""Detect a static site that is not served as it was built: in another folder, or without .html."""

from collections.abc import Sequence
from typing import NamedTuple

from ...site.failures import Stopped, Unreadable
from ...site.urls import path_of
from ..extract.links import Suspicion
from ..walk.hosts import SAMPLE_SIZE, PathTester
from ..walk.summary import Summary


class ServingMistake(NamedTuple):
    """Links are dead here, but their pages are served under other paths."""

    host: str | None
    """The host that the links name. ``None`` if they lead to the address that is crawled."""
    url: str
    served_as: str
    folder: str | None
    """The folder that the site was built for. ``None`` if it needs a server that adds ``.html``."""
    hides_most_pages: bool


async def find_serving_mistakes(summary: Summary, path_tester: PathTester) -> list[ServingMistake]:
    """Look for dead links whose pages are served without their first folder, or with ``.html``.

    Those paths are requested, since many dead links alone prove nothing: a part of the site may be
    deployed elsewhere.
    """
    dead, pages = summary.pages_in("dead"), summary.linked_pages
    # Each case is a host, samples of its links, and whether those are most of the site.
    cases: list[tuple[str | None, list[list[str]], bool]] = []
    if len(dead) > pages:
        urls = [each.url for each in dead if each.purpose.suspicion < Suspicion.MANGLED]
        cases.append((None, [_spread_sample(urls)], True))
    for host in summary.other_hosts.claimed():
        cases.append((host.name, host.samples(), len(host.pages) > pages))
    if pages <= summary.counts.start_pages:
        cases += [(host.name, host.samples(), True) for host in summary.other_hosts.start_exits()]
    try:
        mistakes = [await _find_mistake(path_tester, *case) for case in cases]
    except Unreadable as error:
        raise Stopped(f"cannot tell why so many links are dead: {error}") from None
    return list(filter(None, mistakes))


async def _find_mistake(
    path_tester: PathTester, host: str | None, samples: list[list[str]], hides_most_pages: bool
) -> ServingMistake | None:
    for urls in samples:
        for folder, urls_by_path in _other_paths(urls).items():
            if served := await path_tester.served(list(urls_by_path), len(urls) // 2 + 1):
                url = urls_by_path[served[0]]
                return ServingMistake(host, url, served[0], folder, hides_most_pages)
    return None


def _other_paths(urls: Sequence[str]) -> dict[str | None, dict[str, str]]:
    """Return the other paths at which the URLs may be served, as ``{folder: {path: url}}``.

    ``/docs/a`` gives ``/a`` under the key ``/docs/``, and ``/docs/a.html`` under the key ``None``.
    """
    paths: dict[str | None, dict[str, str]] = {None: {}}
    for url in urls:
        path = path_of(url)
        folder, _, rest = path[1:].partition("/")
        paths[None][f"{path.removesuffix('/') or '/index'}.html"] = url
        if rest:
            paths.setdefault(f"/{folder}/", {})[f"/{rest.lstrip('/')}"] = url
    return paths


def _spread_sample(urls: list[str]) -> list[str]:
    """Pick a few URLs from all over the list, so that they do not all come from one folder."""
    size = min(len(urls), SAMPLE_SIZE)
    return [urls[len(urls) * (2 * number + 1) // (2 * size)] for number in range(size)]
