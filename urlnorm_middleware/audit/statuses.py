"""Judge the paths in a log or an export by the statuses that it holds."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from urllib.parse import unquote

from ..core.request import Request
from ..core.rules import Rules
from ..links import click
from ..policy import MISSING_STATUSES
from ..site.pages import REDIRECTS
from ..site.repairs import likeliest_repair, respellings_of, slugs_of
from ..site.verdicts import Judgement
from ..spelling.escapes import decode
from .formats.fields import is_served
from .progress import Progress
from .tally import ANY_HOST, Tally, Traffic, letters_of
from .timeline import Moment


def judge_by_statuses(traffic: Traffic, rules: Rules, progress: Progress) -> Iterator[Judgement]:
    """Yield a verdict for each suspicious path, in their order."""
    paths = {path for _, path in traffic.suspicious}
    slugs = {
        path: next(slugs_of(click(path, rules)), None) for path in paths if rules.slug_prefixes
    }
    served = traffic.served_like([*paths, *filter(None, slugs.values())])
    names = {decoded for _, decoded in served}
    alike = Counter(map(letters_of, names))

    for number, ((host, path), tally) in enumerate(traffic.suspicious.items()):
        if number % 1000 == 0:
            progress.show(f"{number:,} of {len(traffic.suspicious):,} suspicious paths")
        request, name = click(path, rules), unquote(path)
        # Ranking a path's repairs is slow, and of use only if a similar path was served.
        is_alone = alike[letters_of(name)] <= (name in names and " " not in path)
        hosts = (host, "") if host else (ANY_HOST, ANY_HOST)
        was_served = any(is_served(status) for _, status in tally.latest)
        slug = None if was_served else slugs.get(path)  # A slug is only for a path that is missing.
        for repair in filter(None, chain(() if is_alone else _repairs(request), [slug])):
            here, anywhere = (served.get((each, decode(repair)), {}) for each in hosts)
            if here or anywhere:
                yield _judge(request, tally, repair, here | anywhere)
                break
        else:
            guess = None if was_served else likeliest_repair(request)
            yield Judgement("working" if was_served else "unconfirmed", guess)


def _repairs(request: Request) -> Iterator[str]:
    target = request.target
    yield from respellings_of(request)
    if " " in (target.sent or "") and not request.obstacle():
        yield target.mount + target.path


def _judge(request: Request, tally: Tally, repair: str, served: dict[str, Moment]) -> Judgement:
    """Judge a path whose repair was served, given when each origin last served that."""
    missing = MISSING_STATUSES if callable(request.policy.missing) else request.policy.missing
    redirects: dict[str, Moment] = {}
    faults: dict[tuple[str, str], Moment] = {}
    for (origin, status), moment in sorted(tally.latest.items(), key=lambda item: item[1]):
        if status in missing or is_served(status):
            faults["duplicate" if is_served(status) else "repairable", origin] = moment
        elif status in REDIRECTS:
            redirects[origin] = moment
    # Only a later redirect at the same origin ends a fault. One from http or from www. does not.
    live = [word for (word, at), moment in faults.items() if redirects.get(at, moment) <= moment]
    if live:
        return Judgement("duplicate" if "duplicate" in live else "repairable", repair)
    # A log does not say where a redirect led. After ours, the same origin serves the repair.
    is_repaired = any(
        (at == origin or not (at and origin)) and (not faults or then > moment)
        for origin, moment in redirects.items()
        for at, then in served.items()
    )
    return Judgement("redirected" if is_repaired else "unconfirmed", repair)
