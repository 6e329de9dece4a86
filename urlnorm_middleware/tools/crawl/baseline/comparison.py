"""Take the known findings out of a report, and tell which lines of the baseline are fixed.

A link that the crawl no longer finds may still be there, on a page that the crawl did not read. So
a line counts as fixed only if the source page that it names no longer has the link.
"""

import os
from collections.abc import Mapping, Set
from dataclasses import replace
from functools import partial

from ...offline.masking import MASK, without_secrets, without_tokens
from ...site.site import Site
from ..options import Options
from ..report.findings import Finding, paths_not_known_to_be_right
from ..report.text import Report
from ..walk.summary import Summary
from .file import BaselineFile, KnownLink, key_of, page_key, path_for_line
from .source_pages import PageCheck, check_by_request, check_crawled_pages


class Baseline:
    def __init__(self, name: str | os.PathLike[str], options: Options) -> None:
        self._file = BaselineFile(name, options)
        self._options = options
        self._pages = {page_key(link.page) for link in self._file.links if link.page}
        self._checks: dict[str, PageCheck] = {}  # By the key of the source page.

    def names_page(self, target: str) -> bool:
        return page_key(target) in self._pages

    async def check_source_pages(self, site: Site, summary: Summary) -> None:
        """Look at the source page of each line whose link the crawl has not found."""

        async def request(page: str) -> None:
            self._checks[page_key(page)] = await check_by_request(site, page)

        faults = _keys_of_faults(summary, site.origin)
        self._checks = check_crawled_pages(summary, self.names_page, faults)
        pages = {page for path, page in self._file.links if page and key_of(path) not in faults}
        unchecked = sorted(page for page in pages if page_key(page) not in self._checks)
        jobs = (partial(request, page) for page in unchecked)
        await site.client.run_jobs(lambda: next(jobs, None))

    def apply(self, report: Report, summary: Summary, origin: str) -> Report:
        """Return the report without the known findings, and update the file if the user asked."""
        if self._options.updates_baseline:
            self._file.read()  # The user may have edited it during the crawl.
        links, faults = self._file.links, _keys_of_faults(summary, origin)
        unseen = [link for link in links if key_of(link.path) not in faults]
        problems = report.problems + self._unreadable_pages(unseen)
        in_doubt = {key_of(link.path) for link in unseen if link.page and not self._is_gone(link)}
        fixed = [] if problems else [link for link in unseen if key_of(link.path) not in in_doubt]
        fixed_paths = list({key_of(path): without_secrets(path) for path, _ in fixed}.values())

        found = {key_of(finding.path): finding for finding in report.findings}
        listed = {key_of(link.path) for link in links}
        remarks = [f"fixed: {path}" for path in fixed_paths]
        if self._options.updates_baseline and problems:
            remarks.append(f"{self._file.path} is not updated, since the crawl is not complete")
        elif self._options.updates_baseline:
            remarks += self._update(found, listed, fixed)
            listed.update(found)
        elif any(link.page for link in fixed):
            hint = self._options.hints.update
            remarks.append(f"to drop what is fixed from {self._file.path}, {hint}")
        if not all(link.page for link in fixed):
            remarks.append(
                "a line that names no page may only be out of sight, so no update drops it. "
                f"If it is fixed, delete it from {self._file.path}"
            )
        return replace(
            report,
            findings=[each for each in report.findings if key_of(each.path) not in listed],
            known=sorted({each.path for each in report.findings if key_of(each.path) in listed}),
            fixed=fixed_paths,
            problems=problems,
            remarks=report.remarks + remarks,
        )

    def _unreadable_pages(self, unseen: list[KnownLink]) -> list[str]:
        links = [link for link in unseen if self._check_of(link).why_unreadable]
        if not links:
            return []
        check = self._check_of(links[0])
        hint = f"; {self._options.hints.log_in}" if check.is_refused else ""
        return [
            f"{len(links):,} of the known links stand on pages that could not be read, such as "
            f"{without_secrets(links[0].page or '')}: {check.why_unreadable}{hint}"
        ]

    def _update(
        self, found: Mapping[str, Finding], listed: Set[str], fixed: list[KnownLink]
    ) -> list[str]:
        """Write the file, and return the remarks that say what has changed."""
        dropped = {link for link in fixed if link.page}

        def change(link: KnownLink) -> KnownLink | None:
            if link in dropped:
                return None
            finding = found.get(key_of(link.path))
            page = link.page if link.page and _can_be_named(link.page) else None
            if finding and (page is None or self._is_gone(link)):
                page = _page_of(finding)
            return KnownLink(path_for_line(link.path), page)

        new = [
            KnownLink(path_for_line(each.path), _page_of(each))
            for key, each in found.items()
            if key not in listed
        ]
        self._file.update(change, new)
        totals = f"{self._file.path} is updated: {len(new):,} added, {len(dropped):,} dropped"
        return [*sorted(f"accepted: {link.path}" for link in new), totals]

    def _check_of(self, link: KnownLink) -> PageCheck:
        return self._checks.get(page_key(link.page or ""), PageCheck())

    def _is_gone(self, link: KnownLink) -> bool:
        """Tell whether a line's source page is known not to have the link any more."""
        links = self._check_of(link).links
        return links is not None and key_of(link.path) not in links


def _keys_of_faults(summary: Summary, origin: str) -> set[str]:
    return set(map(key_of, paths_not_known_to_be_right(summary, origin)))


def _page_of(finding: Finding) -> str | None:
    return next(filter(_can_be_named, finding.pages), None)


def _can_be_named(page: str) -> bool:
    """Tell whether a source page may be written to the baseline: not if its URL has a token.

    The token would have to be masked, and the masked URL could not be requested.
    """
    return MASK not in without_tokens(page)
