"""Tally the requests in files. Memory grows only with the suspicious paths."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import unquote

from ...core.fastpath import is_clean
from ...core.rules import Rules
from ...core.target import MAX_LENGTH
from ...links import request_for
from ...policy import MISSING_STATUSES
from ..errors import CannotRun
from ..offline.masking import without_secrets
from ..offline.verdicts import MADE_UP
from ..site.pages import REDIRECTS
from .formats.detection import EXPECTED, read_hits
from .formats.fields import SERVED, may_be_get, split_origin
from .formats.input_file import HasNoUrls, InputFile
from .formats.opening import open_input
from .formats.respelling import as_sent, habits_of
from .progress import Narrator
from .spool import Spool
from .timeline import STAMPS_TO_SAMPLE, Moment, Timeline

ANY_HOST = "*"
Key = tuple[str, str]
"""A host and a path. The host is empty where the input does not tell."""

# Plain tuples, since there is one for most lines. A number tells a request's place in the input.
_Served = tuple[str, str, int, str]  # Origin, path, number and stamp.
_Answered = tuple[str, str, int, int, str]  # Origin, path, status, number and stamp.
_AsLogged = tuple[str, str, int | None, str, int, str, bool, str]
"""Origin, path, status, referrer, number, stamp, whether the request is our own, and the method.

The writer's changes to the path are not yet undone.
"""

_MAX_REFERRERS = 100
_NO_MOMENT = Moment(0, 0, 0, has_time=False)
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?:www\.)?(\[.*\]|[^:/\s]*)")
_LAYERS = re.compile("%(?:25)*(?:u00)?", re.IGNORECASE)
_NO_LETTER = re.compile(r"[\W_Â]+")
_NO_ASCII_LETTER = bytes(code for code in range(128) if not chr(code).isalnum())


class Seen(NamedTuple):
    """When an origin last gave a status, in one file."""

    origin: str
    status: int
    moment: Moment


@dataclass(slots=True)
class Tally:
    """What is known of one suspicious path."""

    hits: int = 0
    may_be_asked: bool = False
    """False if it only got methods such as POST, since a GET of such a path may act too."""
    answers: set[tuple[str, int]] = field(default_factory=set)
    """Which origin gave which status."""
    referrers: dict[str, int] = field(default_factory=dict)

    @property
    def has_changed(self) -> bool:
        return len(self.answers) > 1 and any(status in REDIRECTS for _, status in self.answers)

    def untimed(self) -> list[Seen]:
        return [Seen(origin, status, _NO_MOMENT) for origin, status in self.answers]

    def count(self, origin: str, status: int | None, referrer: str, method: str) -> None:
        self.hits += 1
        self.may_be_asked = self.may_be_asked or may_be_get(method)
        if status is not None:
            self.answers.add((origin, status))
        for each in map(
            without_secrets, filter(None, referrer.split("\n"))
        ):  # It may list several.
            self.referrers[each] = self.referrers.get(each, 0) + 1
            if len(self.referrers) > _MAX_REFERRERS:  # There could be as many as there are lines.
                self.referrers = dict(Counter(self.referrers).most_common(_MAX_REFERRERS // 2))


@lru_cache(256)
def site_of(host: str) -> str:
    """Return a host, or an origin, without scheme, ``www.`` and port."""
    return _HOST.match(host[:300].lower())[1].rstrip(".")  # type: ignore[index]


@lru_cache(1024)
def letters_of(path: str) -> str:
    """Return a path's letters and digits. No repair but a slug changes them."""
    if "%" in path:
        path = unquote(_LAYERS.sub("%", path))
    if path.isascii():  # Most are, and this is several times faster.
        return path.encode().translate(None, _NO_ASCII_LETTER).decode()
    return _NO_LETTER.sub("", path)


class Traffic:
    def __init__(self, rules: Rules, only_host: str | None, *, needs_statuses: bool) -> None:
        self.requests = 0
        self.skipped = 0
        self.losses: list[str] = []  # For each file that was read only in part, why.
        self.suspicious: dict[Key, Tally] = {}
        self._rules = rules
        self._only_host = only_host and site_of(only_host)
        self._needs_statuses = needs_statuses
        self._timeline = Timeline()
        self._served = Spool[_Served]()  # Any path that was served may turn out to be a repair.
        self._missing = Spool[_Served]()  # Any that was missing may be where a redirect led.
        self._answered = Spool[_Answered]()  # The requests for suspicious paths.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._served.close()
        self._missing.close()
        self._answered.close()

    def read(self, given: InputFile, progress: Narrator) -> None:
        for file, pieces in open_input(given):
            self._read_file(file, pieces, progress)

    def _read_file(self, file: InputFile, pieces: Iterator[str], progress: Narrator) -> None:
        # Only the whole file shows how its writer spells a path.
        with closing(Spool[_AsLogged]()) as put_aside:
            try:
                self._sort(file, pieces, put_aside, progress)
            except HasNoUrls as error:
                progress.warn(f"{error}, so it is skipped")
                return
            evidence = ((path, status, stamp) for _, path, status, _, _, stamp, _, _ in put_aside)
            habits = habits_of(file, evidence)
            for origin, logged, status, logged_referrer, number, stamp, is_own, method in put_aside:
                path, referrer = as_sent(file, habits, logged, logged_referrer)
                # A path that is too long, or holds a literal space, cannot be a repair.
                if status in SERVED and len(path) <= MAX_LENGTH and " " not in path:
                    self._served.add((origin, path, number, stamp))
                if not is_own:
                    if status in MISSING_STATUSES:
                        self._missing.add((origin, path, number, stamp))
                    self._add(origin, path, status, referrer, number, stamp, method)
        for note in file.notes:
            progress.warn(f"{file.name}: {note}")
        self.losses += [f"{file.name}: {loss}" for loss in file.losses]

    def histories(self, keys: Collection[Key]) -> dict[Key, list[Seen]]:
        """Return when these suspicious paths got each of their answers."""
        latest = _Latest()
        for origin, path, status, number, stamp in self._answered if keys else ():
            key = site_of(origin), path
            if key in keys:
                latest.add(key, Seen(origin, status, self._timeline.moment(number, stamp)))
        return latest.by_key()

    def served_like(self, paths: Iterable[str], timed: Iterable[str]) -> dict[Key, list[Seen]]:
        """Find what was served that has the letters of one of these paths, and for some, when.

        The keys are a host or ``ANY_HOST``, and a decoded path.
        """
        wanted, wanted_with_time = set(map(letters_of, paths)), set(map(letters_of, timed))
        found: set[tuple[str, str]] = set()
        latest = _Latest()
        for origin, path, number, stamp in self._served if wanted else ():
            letters = letters_of(path)
            if letters not in wanted or (origin, path) in found:
                continue
            if letters in wanted_with_time:
                moment = self._timeline.moment(number, stamp)
            else:
                moment = _NO_MOMENT
                found.add((origin, path))
            name = unquote(path)
            latest.add((site_of(origin), name), Seen(origin, 200, moment))
            latest.add((ANY_HOST, name), Seen("", 200, moment))
        return latest.by_key()

    def answers_to(self, names: Collection[str]) -> Iterator[tuple[str, Seen]]:
        """Yield each time that one of these decoded paths was served or missing."""
        if not any(unquote(path) in names for _, path, _, _ in self._missing):
            return  # Then nothing turns on the times, which are slow to parse.
        for status, requests in ((200, self._served), (404, self._missing)):
            for origin, path, number, stamp in requests:
                if (name := unquote(path)) in names:
                    yield name, Seen(origin, status, self._timeline.moment(number, stamp))

    def _sort(
        self,
        file: InputFile,
        pieces: Iterator[str],
        put_aside: Spool[_AsLogged],
        progress: Narrator,
    ) -> None:
        """Count the requests, and put aside those whose path may be respelled or suspicious."""
        lines = skipped = 0
        has_status = has_host = False
        first_stamps: list[str] = []
        stamp, clues = "", file.clues
        file.unread.is_suspicious = self._is_suspicious_url
        for lines, hit in enumerate(read_hits(file, pieces), 1):
            if lines % 10_000 == 0:
                progress.show(f"{file.name}: {lines:,} lines")
            if hit is None:
                skipped += 1
                continue
            target, status, referrer, origin, stamp, is_own, method = hit
            if len(first_stamps) < STAMPS_TO_SAMPLE:
                first_stamps.append(stamp)
            if target[:1] != "/":
                origin, target = split_origin(target)
            if origin:
                has_host = True
                if self._only_host and site_of(origin) != self._only_host:
                    file.unread.mark_as_read(target)
                    continue
            has_status = has_status or status is not None
            self.requests += 1
            # In a decoded path, a ? is part of the name.
            path = (target if "decodes paths" in clues else target.partition("?")[0]) or "/"
            # Where a writer may have respelled a path, it is looked at once the file is read.
            may_be_respelled = " " in path or "#" in path or not path.isascii()
            if may_be_respelled or "%" in path or "+" in path or not path.isprintable():
                put_aside.add(
                    (origin, path, status, referrer, self.requests, stamp, is_own, method)
                )
            elif status in SERVED:
                self._served.add((origin, path, self.requests, stamp))
            elif status in MISSING_STATUSES and not is_own:
                self._missing.add((origin, path, self.requests, stamp))

        if lines > skipped:
            file.report_encoding()
        if lines > skipped or not file.is_binary:  # Random bytes can look like a URL.
            _report_unread_urls(file, put_aside)
        if not (lines or file.losses):
            raise HasNoUrls(f"{file.name} has no records")
        if lines == skipped and file.is_part and not file.losses:
            raise HasNoUrls(f"{file.name} lists no URLs")
        if lines == skipped and file.is_part:  # The other sheets or members are still read.
            return
        if lines == skipped:
            cause = "; ".join(file.losses) or EXPECTED
            raise CannotRun(f"found no request in {file.name}: {cause}")
        self._timeline.add_file(self.requests, first_stamps, stamp)
        if self._needs_statuses and not has_status:
            way_out = "--status-field" if "may have a status" in clues else "--site"
            file.note(f"warning: with no status, nothing is confirmed; try {way_out}")
        if self._only_host and not has_host:
            file.note("warning: it names no host, so --host keeps all of it")
        if skipped:
            file.note(f"skipped {skipped:,} of {lines:,} lines as unreadable")
        self.skipped += skipped

    def _add(
        self,
        origin: str,
        path: str,
        status: int | None,
        referrer: str,
        number: int,
        stamp: str,
        method: str,
    ) -> None:
        key = site_of(origin), path
        if key not in self.suspicious:
            if not self._is_suspicious(path):
                return
            self.suspicious[key] = Tally()
        self.suspicious[key].count(origin, status, referrer, method)
        if status is not None:
            self._answered.add((origin, path, status, number, stamp))

    def _is_suspicious_url(self, origin: str, path: str) -> bool:
        is_elsewhere = self._only_host and origin and site_of(origin) != self._only_host
        return not is_elsewhere and self._is_suspicious(path)

    def _is_suspicious(self, path: str) -> bool:
        if not path.startswith("/") or is_clean(unquote(path), path, "", self._rules):
            return False
        if MADE_UP in path:  # A tool of ours has asked for it.
            return False
        request = request_for(path[:MAX_LENGTH], self._rules)
        may_be_mangled = " " in path or request.may_be_mangled()
        return may_be_mangled and not request.is_excluded(request.target.path)


def _report_unread_urls(file: InputFile, requests: Iterable[_AsLogged]) -> None:
    for _, path, *_ in requests if file.unread.urls else ():
        file.unread.mark_as_read(path)
    message, prevents_pass = file.unread.describe(is_field_named=bool(file.url_field))
    if prevents_pass:
        file.notice_loss(message)
    elif message:
        file.note(message)


class _Latest:
    """Of the requests that are alike but for their time, it keeps the last in each file."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Key, str, int, int], Seen] = {}

    def add(self, key: Key, seen: Seen) -> None:
        kind = key, seen.origin, seen.status, seen.moment.file
        self._seen[kind] = max(seen, self._seen.get(kind, seen))

    def by_key(self) -> dict[Key, list[Seen]]:
        found: dict[Key, list[Seen]] = {}
        for (key, *_), seen in self._seen.items():
            found.setdefault(key, []).append(seen)
        return found
