"""Tally the requests in files. Memory grows only with the suspicious paths."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

from ..core.fastpath import is_clean
from ..core.rules import Rules
from ..core.target import MAX_LENGTH
from ..errors import CannotRun
from ..links import click
from .formats.detection import EXPECTED, read_hits
from .formats.fields import Source, is_served, split_origin
from .formats.respelling import as_sent, settle
from .progress import Progress
from .spool import Spool
from .timeline import Moment, Timeline

ANY_HOST = "*"
Served = tuple[str, str, int]  # The origin, the path and the request's number.
_Odd = tuple[str, str, int | None, str, int]  # With the status and the referrer before the number.

_MAX_REFERRERS = 100
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?:www\.)?(\[.*\]|[^:/\s]*)")
_LAYERS = re.compile("%(?:25)*(?:u00)?", re.IGNORECASE)
_NO_LETTER = re.compile(r"[\W_Â]+")


@dataclass(slots=True)
class Tally:
    """What is known of one suspicious path."""

    hits: int = 0
    latest: dict[tuple[str, int], Moment] = field(default_factory=dict)
    """When each origin last gave each status."""
    referrers: dict[str, int] = field(default_factory=dict)

    def count(self, origin: str, status: int | None, moment: Moment, referrer: str) -> None:
        self.hits += 1
        if status is not None:
            self.latest[origin, status] = max(moment, self.latest.get((origin, status), moment))
        if referrer:
            self.referrers[referrer] = self.referrers.get(referrer, 0) + 1
            if len(self.referrers) > _MAX_REFERRERS:  # There could be as many as there are lines.
                self.referrers = dict(Counter(self.referrers).most_common(_MAX_REFERRERS // 2))


@lru_cache(256)
def site_of(host: str) -> str:
    """Return a host, or an origin, without scheme, ``www.`` and port."""
    return _HOST.match(host[:300].lower())[1].rstrip(".")  # type: ignore[index]


@lru_cache(1024)
def letters_of(path: str) -> str:
    """Return a path's letters and digits. No repair but a slug changes them."""
    return _NO_LETTER.sub("", unquote(_LAYERS.sub("%", path)) if "%" in path else path)


class Traffic:
    def __init__(
        self, rules: Rules, served: Spool[Served], only_host: str | None, *, needs_statuses: bool
    ) -> None:
        self.requests = 0
        self.skipped = 0
        self.suspicious: dict[tuple[str, str], Tally] = {}
        """By host and path. The host is empty where the input does not tell."""
        self._rules = rules
        self._only_host = only_host and site_of(only_host)
        self._timeline = Timeline()
        self._served = served  # Any path that was served may turn out to be a repair.
        self._needs_statuses = needs_statuses

    def read(self, source: Source, progress: Progress) -> None:
        # Only the whole file shows how its writer spells a path, and which way its time runs.
        with Spool[_Odd]() as odd:
            self._sort(source, odd, progress)
            settle(source, ((path, status) for _, path, status, _, _ in odd))
            for origin, logged, status, referrer, number in odd:
                self._add(origin, *as_sent(source, logged, referrer), status, number)
        for note in source.notes:
            progress.warn(f"{source.name}: {note}")

    def served_like(self, paths: Iterable[str]) -> dict[tuple[str, str], dict[str, Moment]]:
        """Find what was served that has the letters of one of these paths.

        The keys are a host or ``ANY_HOST``, and a decoded path. The values say when each origin
        last served it.
        """
        wanted = {*map(letters_of, paths)}
        found: dict[tuple[str, str], dict[str, Moment]] = {}
        for origin, path, number in self._served if wanted else ():
            if letters_of(path) in wanted:
                moment = self._timeline.moment(number)
                for host, at in ((site_of(origin), origin), (ANY_HOST, "")):
                    moments = found.setdefault((host, unquote(path)), {})
                    moments[at] = max(moment, moments.get(at, moment))
        return found

    def _sort(self, source: Source, odd: Spool[_Odd], progress: Progress) -> None:
        """Count the requests, and put aside those whose path may be respelled or suspicious."""
        lines = skipped = 0
        has_status = has_host = False
        first = last = None
        for lines, hit in enumerate(read_hits(source), 1):
            if lines % 10_000 == 0:
                progress.show(f"{source.name}: {lines:,} lines")
            if hit is None:
                skipped += 1
                continue
            target, status, referrer, origin, last = hit
            first = first or last
            if target[:1] != "/":
                origin, target = split_origin(target)
            if origin:
                has_host = True
                if self._only_host and site_of(origin) != self._only_host:
                    continue
            has_status = has_status or status is not None
            self.requests += 1
            path = (target if source.is_decoded else target.partition("?")[0]) or "/"
            if "%" in path or " " in path or "#" in path or not is_clean(path, "", "", self._rules):
                odd.add((origin, path, status, referrer, self.requests))
            elif is_served(status):
                self._served.add((origin, path, self.requests))

        if lines == skipped:
            raise CannotRun(f"found no request in {source.name}: {EXPECTED}")
        self._timeline.add_file(self.requests, first, last)
        if self._needs_statuses and not has_status:
            way_out = "--status-field" if source.may_have_status else "--site"
            source.note(f"warning: with no status, nothing is confirmed; try {way_out}")
        if self._only_host and not has_host:
            source.note("warning: it names no host, so --host keeps all of it")
        if skipped:
            source.note(f"skipped {skipped:,} of {lines:,} lines as unreadable")
        self.skipped += skipped

    def _add(self, origin: str, path: str, referrer: str, status: int | None, number: int) -> None:
        # A path that is too long, or holds a literal space, cannot be a repair.
        if is_served(status) and len(path) <= MAX_LENGTH and " " not in path:
            self._served.add((origin, path, number))
        key = site_of(origin), path
        if key in self.suspicious or self._is_suspicious(path):
            tally = self.suspicious.get(key) or self.suspicious.setdefault(key, Tally())
            tally.count(origin, status, self._timeline.moment(number), referrer)

    def _is_suspicious(self, path: str) -> bool:
        if not path.startswith("/") or is_clean(unquote(path), path, "", self._rules):
            return False
        request = click(path[:MAX_LENGTH], self._rules)
        is_odd = " " in path or request.may_be_mangled()
        return is_odd and not request.is_excluded(request.target.path)
