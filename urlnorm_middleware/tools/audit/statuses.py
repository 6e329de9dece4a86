"""Judge the paths in a log or an export by the statuses that it holds."""

from collections import Counter
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from ...core.request import Request
from ...core.rules import Rules
from ...links import request_for
from ...policy import MISSING_STATUSES
from ...spelling.escapes import decode
from ..offline.repairs import likeliest_repair, repairs_of, respellings_of, slugs_of
from ..offline.verdicts import Judgement, Verdict
from ..site.pages import REDIRECTS
from .formats.fields import SERVED
from .progress import ProgressReporter
from .timeline import RequestTime
from .traffic import ANY_HOST, NO_TIME, HostAndPath, LogEntry, Traffic, letters_of

_PERMANENT_REDIRECTS = (301, 308)


def judge_by_statuses(
    traffic: Traffic, rules: Rules, progress: ProgressReporter
) -> list[Judgement]:
    """Return a judgement for each path of ``traffic.suspicious``, in the same order."""
    judge = _StatusJudge(traffic, rules)
    judgements = {}
    for number, key in enumerate(traffic.suspicious):
        if number % 1000 == 0:
            progress.show(f"{number:,} of {len(traffic.suspicious):,} suspicious paths")
        judgements[key] = judge.judge(key)
    redirected = [key for key, each in judgements.items() if each.verdict == "redirected"]
    for key, name in _redirects_to_missing_pages(traffic, rules, redirected).items():
        # If the missing page is the repair itself, no spelling is known to work.
        has_other_repair = name != decode(judgements[key].canonical or "")
        verdict: Verdict = "repairable" if has_other_repair else "unconfirmed"
        judgements[key] = judgements[key]._replace(verdict=verdict)
    if paths := judge.decided_by_file_order:
        progress.warn(
            f"warning: not all files have times, so the order in which they were given decides "
            f"{len(paths):,} of the verdicts, such as that of {paths[0]}. Give older files first"
        )
    return list(judgements.values())


def _redirects_to_missing_pages(
    traffic: Traffic, rules: Rules, redirected: list[HostAndPath]
) -> dict[HostAndPath, str]:
    """Return the paths whose last redirect was followed by a 404, each with the missing path.

    A middleware that may not probe redirects to the likeliest repair, which may not exist.
    """
    paths_by_repair: dict[str, list[HostAndPath]] = {}
    for key in redirected:
        for repair in repairs_of(request_for(key[1], rules)):
            paths_by_repair.setdefault(decode(repair), []).append(key)
    last_redirects = {}
    for key, history in traffic.histories(set(redirected)).items():
        repairing = _repairing_statuses(request_for(key[1], rules))
        redirects = (entry for entry in history if entry.status in repairing)
        last_redirects[key] = max(redirects, key=lambda entry: entry.time)
    next_entries: dict[HostAndPath, tuple[RequestTime, int, str]] = {}
    for name, entry in traffic.entries_for(paths_by_repair.keys()) if redirected else ():
        for key in paths_by_repair[name]:
            redirect, following = last_redirects[key], (entry.time, entry.status, name)
            if entry.time > redirect.time and _is_same_origin(entry.origin, redirect.origin):
                next_entries[key] = min(following, next_entries.get(key, following))
    return {key: name for key, (_, status, name) in next_entries.items() if status not in SERVED}


def _repairing_statuses(request: Request) -> Collection[int]:
    """Return the redirects that count as a repair. A temporary one often leads to a login page."""
    return _PERMANENT_REDIRECTS if request.policy.status in _PERMANENT_REDIRECTS else REDIRECTS


def _is_same_origin(one: str, other: str) -> bool:
    return one == other or not one or not other


class _StatusJudge:
    def __init__(self, traffic: Traffic, rules: Rules) -> None:
        self.decided_by_file_order: list[str] = []
        self._traffic = traffic
        self._rules = rules
        paths = {path for _, path in traffic.suspicious}
        self._slugs: dict[str, list[str]] = {}
        if rules.slug_prefixes:
            self._slugs = {path: list(slugs_of(request_for(path, rules))) for path in paths}
        # The order of requests matters only for a path that got a redirect and another response.
        mixed = {key for key, stats in traffic.suspicious.items() if stats.has_mixed_statuses}
        self._histories = traffic.histories(mixed)
        self._served = traffic.served_similar_to(
            self._with_slugs(paths), timed=self._with_slugs({path for _, path in mixed})
        )
        self._served_names = {name for _, name in self._served}
        self._names_by_letters = Counter(map(letters_of, self._served_names))

    def judge(self, key: HostAndPath) -> Judgement:
        host, path = key
        request, stats = request_for(path, self._rules), self._traffic.suspicious[key]
        was_served = any(status in SERVED for _, status in stats.statuses)
        for repair in self._repairs(request, path, was_served=was_served):
            if served := self._when_served(host, repair):
                untimed = [LogEntry(origin, status, NO_TIME) for origin, status in stats.statuses]
                history = self._histories.get(key, untimed)
                return Judgement(self._verdict(path, request, history, served), repair)
        if was_served:
            return Judgement("working")
        return Judgement("unconfirmed", likeliest_repair(request))

    def _with_slugs(self, paths: set[str]) -> set[str]:
        return paths.union(*(self._slugs.get(path, ()) for path in paths if self._slugs))

    def _repairs(self, request: Request, path: str, *, was_served: bool) -> Iterator[str]:
        # Ranking a path's repairs is slow, and of use only if a similar path was served.
        if self._was_similar_path_served(path):
            yield from respellings_of(request)
            if " " in path and not request.obstacle():
                yield request.target.mount + request.target.path
        if not was_served:  # A slug is only for a path that is missing.
            yield from self._slugs.get(path, ())

    def _was_similar_path_served(self, path: str) -> bool:
        name = unquote(path)
        similar = self._names_by_letters[letters_of(name)]
        # The path itself does not count. But for a raw space, the same name with %20 is a repair.
        includes_itself = name in self._served_names and " " not in path
        return similar > 1 if includes_itself else similar > 0

    def _when_served(self, host: str, repair: str) -> list[LogEntry]:
        """Return when a repair was served on this host. An unknown host matches any."""
        hosts = (host, "") if host else (ANY_HOST,)
        name = decode(repair)
        return [entry for each in hosts for entry in self._served.get((each, name), ())]

    def _verdict(
        self, path: str, request: Request, history: list[LogEntry], served: list[LogEntry]
    ) -> Verdict:
        missing = request.policy.missing
        if callable(missing):  # The function takes response headers, which a log does not have.
            missing = MISSING_STATUSES
        if " " in path:  # Nearly every server refuses a raw space with 400.
            missing = {*missing, 400}
        telling = {*missing, *SERVED, *_repairing_statuses(request)}
        history = [entry for entry in history if entry.status in telling]
        verdict = _verdict_from(history, served, missing)
        if not all(entry.time.is_known for entry in history + served) and len(history) > 1:
            backwards = _verdict_from(_files_reversed(history), _files_reversed(served), missing)
            if backwards != verdict:
                self.decided_by_file_order.append(path)
        return verdict


def _verdict_from(
    history: list[LogEntry], served: list[LogEntry], missing: Collection[int]
) -> Verdict:
    """Judge a path by its own log entries, and by those in which its repair was served."""
    # A failure is a response that the middleware should have replaced with a redirect.
    failures = [each for each in history if each.status in missing or each.status in SERVED]
    last_redirects: dict[str, RequestTime] = {}
    for origin, status, time in history:
        if status in REDIRECTS and status not in missing:
            last_redirects[origin] = max(time, last_redirects.get(origin, time))
    # A failure is fixed only if the same origin redirected the path later. A redirect at another
    # origin may only lead to https, or away from www.
    unfixed = [each for each in failures if last_redirects.get(each.origin, each.time) <= each.time]
    if unfixed:
        return "duplicate" if any(each.status in SERVED for each in unfixed) else "repairable"
    # A log does not say where a redirect led. Assume that it led to the repair if the same origin
    # served that, and did so after the redirect if the path had failed before.
    for origin, time in last_redirects.items():
        for repair in served:
            if _is_same_origin(repair.origin, origin) and (not failures or repair.time > time):
                return "redirected"
    return "unconfirmed"


def _files_reversed(entries: list[LogEntry]) -> list[LogEntry]:
    """Return the entries as if they had no times, and their files were given in reverse order."""
    return [
        entry._replace(time=entry.time._replace(seconds=0, file=-entry.time.file))
        for entry in entries
    ]
