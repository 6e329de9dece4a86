"""Take the known findings out of a report, and tell which of them are fixed.

A link that the crawl no longer sees may only be out of its sight. So a line is fixed only on the
evidence of the page that it names.
"""

import os
from collections.abc import Mapping, Set
from dataclasses import replace

from ..offline.masking import MASK, without_secrets
from .baseline_file import BaselineFile, KnownLink, key_of
from .findings import Finding
from .holders import Holder
from .options import Options
from .report import Report

_NO_EVIDENCE = Holder()


class Baseline:
    def __init__(self, name: str | os.PathLike[str], options: Options) -> None:
        self._file = BaselineFile(name, options)
        self._options = options
        self._pages = {key_of(link.page) for link in self._file.links if link.page}

    def names_page(self, target: str) -> bool:
        return key_of(target) in self._pages

    def pages_to_ask(self, not_known_to_be_right: Set[str]) -> set[str]:
        """Return the pages of the lines whose fault the crawl has not seen."""
        seen = set(map(key_of, not_known_to_be_right))
        return {page for path, page in self._file.links if page and key_of(path) not in seen}

    def apply(
        self, report: Report, not_known_to_be_right: Set[str], holders: Mapping[str, Holder]
    ) -> Report:
        """Return the report without the known findings, and update the file if that was asked."""
        if self._options.updates_baseline:
            self._file.read()  # Its user may have edited it during the crawl.
        links, seen = self._file.links, set(map(key_of, not_known_to_be_right))
        unseen = [link for link in links if key_of(link.path) not in seen]
        problems = report.problems + self._hidden(unseen, holders)
        in_doubt = {
            key_of(each.path) for each in unseen if each.page and not _is_lost(each, holders)
        }
        fixed = [] if problems else [each for each in unseen if key_of(each.path) not in in_doubt]
        fixed_paths = list({key_of(path): without_secrets(path) for path, _ in fixed}.values())

        found = {key_of(finding.path): finding for finding in report.findings}
        listed = {key_of(link.path) for link in links}
        remarks = [f"fixed: {path}" for path in fixed_paths]
        if self._options.updates_baseline and problems:
            remarks.append(f"{self._file.path} is not updated, since the crawl is not complete")
        elif self._options.updates_baseline:
            remarks += self._update(found, listed, fixed, holders)
            listed.update(found)
        elif any(link.page for link in fixed):
            way_out = self._options.ways_out.update
            remarks.append(f"to drop what is fixed from {self._file.path}, {way_out}")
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

    def _hidden(self, unseen: list[KnownLink], holders: Mapping[str, Holder]) -> list[str]:
        hidden = [link for link in unseen if _holder_of(link, holders).why_hidden]
        if not hidden:
            return []
        holder = _holder_of(hidden[0], holders)
        way_out = f"; {self._options.ways_out.log_in}" if holder.is_refused else ""
        return [
            f"{len(hidden):,} of the known links stand on pages that could not be read, such as "
            f"{without_secrets(hidden[0].page or '')}: {holder.why_hidden}{way_out}"
        ]

    def _update(
        self,
        found: Mapping[str, Finding],
        listed: Set[str],
        fixed: list[KnownLink],
        holders: Mapping[str, Holder],
    ) -> list[str]:
        dropped = {link for link in fixed if link.page}

        def change(link: KnownLink) -> KnownLink | None:
            if link in dropped:
                return None
            finding, page = found.get(key_of(link.path)), link.page
            if finding and (page is None or _is_lost(link, holders)):
                page = _page_of(finding)
            return KnownLink(without_secrets(link.path), page)

        new = [
            KnownLink(each.path, _page_of(each)) for key, each in found.items() if key not in listed
        ]
        self._file.update(change, new)
        summary = f"{self._file.path} is updated: {len(new):,} added, {len(dropped):,} dropped"
        return [*sorted(f"accepted: {link.path}" for link in new), summary]


def _holder_of(link: KnownLink, holders: Mapping[str, Holder]) -> Holder:
    return holders.get(key_of(link.page), _NO_EVIDENCE) if link.page else _NO_EVIDENCE


def _is_lost(link: KnownLink, holders: Mapping[str, Holder]) -> bool:
    """Tell whether a line's page was read or is gone, and does not have the fault."""
    faults = _holder_of(link, holders).faults
    return faults is not None and key_of(link.path) not in faults


def _page_of(finding: Finding) -> str | None:
    """A page with a masked value could not be requested."""
    return next((page for page in finding.pages if MASK not in page), None)
