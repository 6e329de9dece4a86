"""The options of a crawl, checked before any request. This module needs no optional dependency."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from ..offline.verdicts import Fault

MAX_PAGES = 10_000
FAULTS: tuple[Fault, ...] = get_args(Fault)


class Hints(NamedTuple):
    """The advice at the end of messages. It names the command's flags or the helper's keywords."""

    log_in: str
    after_lock_out: str
    add_host: str  # With {} for the host.
    ignore_robots: str
    exclude: str  # With {} for the pattern.
    raise_limit: str
    change_start: str
    start_at_sitemap: str
    be_strict: str
    follow_actions: str
    update: str
    name_baseline: str
    list_all: str | None
    """Follows "and 5 more" in a shortened list. If it is ``None``, no list is shortened."""


@dataclass(frozen=True, kw_only=True)
class Options:
    max_pages: int
    obeys_robots: bool
    is_exhaustive: bool
    is_strict: bool
    ignore: Collection[str]
    hints: Hints
    baseline: str | os.PathLike[str] | None = None
    updates_baseline: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.max_pages, int) or self.max_pages < 1:
            raise ValueError(f"max_pages must be 1 or more, not {self.max_pages!r}")
        for verdict in self.ignore:
            if verdict not in FAULTS:
                raise ValueError(f"ignore takes {', '.join(FAULTS)}, not {verdict!r}")
        if not isinstance(self.baseline, str | os.PathLike | None):
            raise TypeError(f"baseline takes the path of a file, not {self.baseline!r}")
        if self.updates_baseline and self.baseline is None:
            raise ValueError(f"there is no baseline to update; {self.hints.name_baseline}")


def compile_exclusions(patterns: Sequence[str | re.Pattern[str]]) -> list[re.Pattern[str]]:
    compiled = []
    for pattern in patterns:
        if not isinstance(getattr(pattern, "pattern", pattern), str):
            raise TypeError(f"exclude takes regular expressions, not {pattern!r}")
        try:
            compiled.append(re.compile(pattern))
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"exclude: {pattern!r} is no regular expression: {error}") from None
    return compiled
