"""Judge the paths in a log or an export by requesting them from the site, for ``--site``."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from ...links import request_for
from ..offline.masking import without_secrets
from ..offline.verdicts import Judgement
from ..site.access import find_lock_out, refusal_of
from ..site.client import Job
from ..site.control import enough_to_compare
from ..site.failures import (
    MAX_FAILURES_IN_A_ROW,
    NoResponse,
    Stopped,
    Unreadable,
    too_many_failures,
)
from ..site.judging import Judge
from ..site.redirects import RedirectChain
from ..site.site import Site, SkipReason
from .progress import ProgressReporter

_SKIP_WARNINGS: dict[SkipReason, str] = {
    "robots": "robots.txt kept some paths unconfirmed; --ignore-robots asks all the same",
    "action": "paths that look like actions stay unconfirmed; --follow-actions asks about them",
}


class SiteChecker:
    def __init__(self, site: Site, paths: Iterable[str], progress: ProgressReporter) -> None:
        self.waiting = deque(dict.fromkeys(paths))
        self.judgements: dict[str, Judgement] = {}
        self.failures: list[str] = []
        self._site = site
        self._progress = progress
        self._judge = Judge(site)
        self._first_served: str | None = None
        self._has_unconfirmed = False
        self._skip_reasons: set[SkipReason | None] = set()
        self._refusal: str | None = None
        self._failures_in_a_row = 0

    async def run(self, *, obeys_robots: bool) -> None:
        """Raise ``Stopped`` if the site stops answering, or refuses our requests."""
        robots = await self._site.read_robots(obey=obeys_robots)
        if robots.warning:
            self._progress.warn(robots.warning)
        with suppress(Unreadable):
            await self._check_home_page()
        await self._site.client.run_jobs(self._next_job)
        for reason, warning in _SKIP_WARNINGS.items():
            if reason in self._skip_reasons:
                self._progress.warn(warning)
        await self._check_access()

    async def _check_home_page(self) -> None:
        if self._site.skip_reason("/"):
            return
        chain = await self._site.follow("/", enough_to_compare)
        self._record_access(chain)
        if chain.end.location:
            moved = chain.end.location.partition("?")[0]
            self._progress.warn(
                f"warning: the site redirects to {without_secrets(moved)}; give --site that address"
            )

    def _next_job(self) -> Job | None:
        return partial(self._check_path, self.waiting.popleft()) if self.waiting else None

    async def _check_path(self, path: str) -> None:
        target = request_for(path, self._site.rules).target
        escaped = target.mount + target.path
        try:
            judgement = await self._judge_path(escaped)
        except NoResponse as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise Stopped(f"{without_secrets(path)}: {too_many_failures(str(error))}") from None
            self.failures.append(f"{without_secrets(path)}: {error}")
        except Unreadable as error:
            self.failures.append(f"{without_secrets(path)}: {error}")
        except Stopped as error:
            raise Stopped(f"{without_secrets(path)}: {error}") from None
        else:
            if " " in path:
                canonical = judgement.canonical or escaped
                judgement = judgement._replace(verdict="literal", canonical=canonical)
            self.judgements[path] = judgement

    async def _judge_path(self, path: str) -> Judgement:
        reason = self._site.skip_reason(path)
        self._skip_reasons.add(reason)
        if reason or request_for(path, self._site.rules).obstacle():
            return Judgement("unconfirmed")
        chain = await self._site.follow(path, enough_to_compare)
        self._failures_in_a_row = 0
        judgement = await self._judge.judge(path, chain)
        self._record_access(chain)
        if judgement.verdict == "unconfirmed":
            self._has_unconfirmed = True
            self._site.raise_if_failed(chain)
        return judgement

    def _record_access(self, chain: RedirectChain) -> None:
        if refusal := refusal_of(self._site, chain):
            self._refusal = f"{chain.start.path}: {refusal}"
        elif chain.end.is_served and self._first_served is None:
            self._first_served = chain.end.target

    async def _check_access(self) -> None:
        """Stop if paths are unconfirmed only because the site refuses us, as without a login."""
        if not self._has_unconfirmed:
            return
        hint = "pass a fresh session with --header"
        if self._first_served is not None:
            if lock_out := await find_lock_out(self._site, [self._first_served]):
                raise Stopped(f"{lock_out}; {hint}")
        elif self._refusal and not any(each.canonical for each in self.judgements.values()):
            raise Stopped(f"the site served nothing: {self._refusal}; {hint}")
