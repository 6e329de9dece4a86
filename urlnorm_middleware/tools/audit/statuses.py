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
from .progress import Narrator
from .tally import ANY_HOST, Key, Seen, Traffic, letters_of
from .timeline import Moment


def judge_by_statuses(traffic: Traffic, rules: Rules, progress: Narrator) -> list[Judgement]:
    """Return a judgement for each suspicious path, in their order."""
    statuses = _Statuses(traffic, rules)
    judgements = {}
    for number, key in enumerate(traffic.suspicious):
        if number % 1000 == 0:
            progress.show(f"{number:,} of {len(traffic.suspicious):,} suspicious paths")
        judgements[key] = statuses.judge(key)
    redirected = [key for key, each in judgements.items() if each.verdict == "redirected"]
    for key, name in _dead_ends(traffic, rules, redirected).items():
        # If the very repair was missing then, nothing is known to work.
        has_other_repair = name != decode(judgements[key].canonical or "")
        verdict: Verdict = "repairable" if has_other_repair else "unconfirmed"
        judgements[key] = judgements[key]._replace(verdict=verdict)
    if paths := statuses.decided_by_order:
        progress.warn(
            f"warning: not all files have times, so the order in which they were given decides "
            f"{len(paths):,} of the verdicts, such as that of {paths[0]}. Give older files first"
        )
    return list(judgements.values())


def _dead_ends(traffic: Traffic, rules: Rules, redirected: list[Key]) -> dict[Key, str]:
    """Return the links whose last redirect was followed by a 404, each with the missing path.

    The middleware sends a client to the likeliest path if it may not probe, and that can be wrong.
    """
    links_by_repair: dict[str, list[Key]] = {}
    for key in redirected:
        for repair in repairs_of(request_for(key[1], rules)):
            links_by_repair.setdefault(decode(repair), []).append(key)
    last_redirects = {
        key: max((seen for seen in history if seen.status in REDIRECTS), key=lambda s: s.moment)
        for key, history in traffic.histories(set(redirected)).items()
    }
    next_answers: dict[Key, tuple[Moment, int, str]] = {}
    for name, seen in traffic.answers_to(links_by_repair.keys()) if redirected else ():
        for key in links_by_repair[name]:
            redirect, answer = last_redirects[key], (seen.moment, seen.status, name)
            if seen.moment > redirect.moment and _is_same_origin(seen.origin, redirect.origin):
                next_answers[key] = min(answer, next_answers.get(key, answer))
    return {key: name for key, (_, status, name) in next_answers.items() if status not in SERVED}


def _is_same_origin(one: str, other: str) -> bool:
    return one == other or not one or not other


class _Statuses:
    def __init__(self, traffic: Traffic, rules: Rules) -> None:
        self.decided_by_order: list[str] = []
        self._traffic = traffic
        self._rules = rules
        paths = {path for _, path in traffic.suspicious}
        self._slugs: dict[str, list[str]] = {}
        if rules.slug_prefixes:
            self._slugs = {path: list(slugs_of(request_for(path, rules))) for path in paths}
        # Time matters only for a path that was redirected and also got another answer.
        changed = {key for key, tally in traffic.suspicious.items() if tally.has_changed}
        self._histories = traffic.histories(changed)
        self._served = traffic.served_like(
            self._with_slugs(paths), timed=self._with_slugs({path for _, path in changed})
        )
        self._served_names = {name for _, name in self._served}
        self._names_by_letters = Counter(map(letters_of, self._served_names))

    def judge(self, key: Key) -> Judgement:
        host, path = key
        request, tally = request_for(path, self._rules), self._traffic.suspicious[key]
        was_served = any(status in SERVED for _, status in tally.answers)
        for repair in self._repairs(request, path, was_served=was_served):
            if served := self._when_served(host, repair):
                history = self._histories.get(key) or tally.untimed()
                return Judgement(self._verdict(path, request, history, served), repair)
        if was_served:
            return Judgement("working")
        return Judgement("unconfirmed", likeliest_repair(request))

    def _with_slugs(self, paths: set[str]) -> set[str]:
        return paths.union(*(self._slugs.get(path, ()) for path in paths if self._slugs))

    def _repairs(self, request: Request, path: str, *, was_served: bool) -> Iterator[str]:
        # Ranking a path's repairs is slow, and of use only if a similar path was served.
        if self._has_similar(path):
            yield from respellings_of(request)
            if " " in path and not request.obstacle():
                yield request.target.mount + request.target.path
        if not was_served:  # A slug is only for a path that is missing.
            yield from self._slugs.get(path, ())

    def _has_similar(self, path: str) -> bool:
        name = unquote(path)
        similar = self._names_by_letters[letters_of(name)]
        # With a raw space, the path's own name was served under another spelling.
        is_one_of_them = name in self._served_names and " " not in path
        return similar > 1 if is_one_of_them else similar > 0

    def _when_served(self, host: str, repair: str) -> list[Seen]:
        """A request whose host is not known is compared with those of every host."""
        hosts = (host, "") if host else (ANY_HOST,)
        name = decode(repair)
        return [seen for each in hosts for seen in self._served.get((each, name), ())]

    def _verdict(
        self, path: str, request: Request, history: list[Seen], served: list[Seen]
    ) -> Verdict:
        missing = request.policy.missing
        if callable(missing):  # It needs headers, which a log does not have.
            missing = MISSING_STATUSES
        if " " in path:  # Nearly every server refuses a raw space with 400.
            missing = {*missing, 400}
        verdict = _verdict_from(history, served, missing)
        if not all(seen.moment.has_time for seen in history + served) and len(history) > 1:
            backwards = _verdict_from(_files_reversed(history), _files_reversed(served), missing)
            if backwards != verdict:
                self.decided_by_order.append(path)
        return verdict


def _verdict_from(history: list[Seen], served: list[Seen], missing: Collection[int]) -> Verdict:
    """Judge a path by its own answers, and by those with which its repair was served."""
    faults = [seen for seen in history if seen.status in missing or seen.status in SERVED]
    redirects = [
        seen for seen in history if seen.status in REDIRECTS and seen.status not in missing
    ]
    # Only a later redirect at the same origin ends a fault. One from http or from www. does not.
    last_redirects: dict[str, Moment] = {}
    for origin, _, moment in redirects:
        last_redirects[origin] = max(moment, last_redirects.get(origin, moment))
    lasting = [
        seen for seen in faults if last_redirects.get(seen.origin, seen.moment) <= seen.moment
    ]
    if lasting:
        return "duplicate" if any(seen.status in SERVED for seen in lasting) else "repairable"
    # A log does not say where a redirect led. After ours, the same origin serves the repair.
    for origin, moment in last_redirects.items():
        for repair in served:
            if _is_same_origin(repair.origin, origin) and (not faults or repair.moment > moment):
                return "redirected"
    return "unconfirmed"


def _files_reversed(requests: list[Seen]) -> list[Seen]:
    """Return the requests as if they had no times, and their files were given the other way."""
    return [
        seen._replace(moment=seen.moment._replace(time=0, file=-seen.moment.file))
        for seen in requests
    ]
