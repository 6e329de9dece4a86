"""Count the requests in the input files. Memory grows only with the suspicious paths."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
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
from .formats.path_encoding import as_sent, detect_path_encoding
from .progress import ProgressReporter
from .spool import Spool
from .timeline import TIMESTAMPS_TO_SAMPLE, RequestTime, Timeline

ANY_HOST = "*"
HostAndPath = tuple[str, str]
"""The host is empty if the file names none."""

# Plain tuples, for speed. Requests are numbered in the order in which they are read.
_Request = tuple[str, str, int, str]  # Origin, path, number and timestamp.
_WithStatus = tuple[str, str, int, int, str]  # Origin, path, status, number and timestamp.
_Deferred = tuple[str, str, int | None, str, int, str, bool, str]
"""A request that is set aside until its whole file has been read.

It holds origin, path as logged, status, referrer, number, timestamp, ``is_own`` (true if one of our
tools sent the request) and method.
"""

_MAX_REFERRERS = 100
NO_TIME = RequestTime(0, 0, 0, is_known=False)
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?:www\.)?(\[.*\]|[^:/\s]*)")
_LAYERS = re.compile("%(?:25)*(?:u00)?", re.IGNORECASE)
_NON_LETTERS = re.compile(r"[\W_Â]+")  # A no-break space that is misread as Latin-1 starts with Â.
_ASCII_NON_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())


class LogEntry(NamedTuple):
    """A status that an origin gave for some path, and when."""

    origin: str
    status: int
    time: RequestTime


@dataclass(slots=True)
class PathStats:
    """What is known of one suspicious path."""

    hits: int = 0
    had_get: bool = False
    """False if it only got methods such as POST. Then ``--site`` does not request it."""
    statuses: set[tuple[str, int]] = field(default_factory=set)  # Each with its origin.
    referrers: dict[str, int] = field(default_factory=dict)

    @property
    def has_mixed_statuses(self) -> bool:
        """True if the path was redirected, and also got another response."""
        return len(self.statuses) > 1 and any(status in REDIRECTS for _, status in self.statuses)

    def count(self, origin: str, status: int | None, referrer: str, method: str) -> None:
        self.hits += 1
        self.had_get = self.had_get or may_be_get(method)
        if status is not None:
            self.statuses.add((origin, status))
        for each in map(without_secrets, filter(None, referrer.split("\n"))):
            self.referrers[each] = self.referrers.get(each, 0) + 1
            if len(self.referrers) > _MAX_REFERRERS:  # Keep the most frequent, to bound memory.
                self.referrers = dict(Counter(self.referrers).most_common(_MAX_REFERRERS // 2))


@lru_cache(256)
def bare_host(host: str) -> str:
    """Return a host, or an origin, without scheme, ``www.`` and port."""
    return _HOST.match(host[:300].lower())[1].rstrip(".")  # type: ignore[index]


@lru_cache(1024)
def letters_of(path: str) -> str:
    """Return a path's letters and digits, as a key by which to look up its repairs.

    A repair has the same letters and digits as the mangled path. Only a slug may differ.
    """
    if "%" in path:
        path = unquote(_LAYERS.sub("%", path))
    if path.isascii():  # Several times faster than the pattern.
        return path.encode().translate(None, _ASCII_NON_LETTERS).decode()
    return _NON_LETTERS.sub("", path)


class Traffic:
    """The requests of all files. Only the suspicious paths are kept in memory."""

    def __init__(self, rules: Rules, only_host: str | None, *, needs_statuses: bool) -> None:
        self.requests = 0
        self.skipped = 0
        self.problems: list[str] = []  # Why the result is not complete.
        self.suspicious: dict[HostAndPath, PathStats] = {}
        self._rules = rules
        self._only_host = only_host and bare_host(only_host)
        self._needs_statuses = needs_statuses
        self._timeline = Timeline()
        # Requests that were served. Any of their paths may be the repair of a suspicious one.
        self._served = Spool[_Request]()
        # Requests for missing pages, to find the redirects that lead to a 404.
        self._missing = Spool[_Request]()
        self._suspicious_requests = Spool[_WithStatus]()

    def close(self) -> None:
        self._served.close()
        self._missing.close()
        self._suspicious_requests.close()

    def read(self, given: InputFile, progress: ProgressReporter) -> None:
        for file, chunks in open_input(given):
            with closing(Spool[_Deferred]()) as deferred:
                try:
                    self._read_lines(file, chunks, deferred, progress)
                except HasNoUrls as error:
                    progress.warn(f"{error}, so it is skipped")
                    continue
                self._add_deferred(file, deferred)
            for note in file.notes:
                progress.warn(f"{file.name}: {note}")
            self.problems += [f"{file.name}: {problem}" for problem in file.problems]

    def histories(self, keys: Collection[HostAndPath]) -> dict[HostAndPath, list[LogEntry]]:
        """Return when each of these suspicious paths last got each of its statuses."""
        requests = self._suspicious_requests if keys else ()
        return _latest_entries(
            (key, LogEntry(origin, status, self._timeline.time_of(number, timestamp)))
            for origin, path, status, number, timestamp in requests
            if (key := (bare_host(origin), path)) in keys
        )

    def served_similar_to(
        self, paths: Iterable[str], timed: Iterable[str]
    ) -> dict[HostAndPath, list[LogEntry]]:
        """Find the served paths that have the same letters as one of ``paths``.

        An entry gets its time only if its path also has the same letters as one of ``timed``. The
        other entries get ``NO_TIME``. Each path is decoded, and is listed twice: under its host
        and under ``ANY_HOST``.
        """
        wanted, wanted_with_time = set(map(letters_of, paths)), set(map(letters_of, timed))
        found: set[tuple[str, str]] = set()

        def entries() -> Iterator[tuple[HostAndPath, LogEntry]]:
            for origin, path, number, timestamp in self._served if wanted else ():
                letters = letters_of(path)
                if letters not in wanted or (origin, path) in found:
                    continue
                if letters in wanted_with_time:
                    time = self._timeline.time_of(number, timestamp)
                else:
                    time = NO_TIME
                    found.add((origin, path))
                yield (bare_host(origin), unquote(path)), LogEntry(origin, 200, time)
                yield (ANY_HOST, unquote(path)), LogEntry("", 200, time)

        return _latest_entries(entries())

    def entries_for(self, names: Collection[str]) -> Iterator[tuple[str, LogEntry]]:
        """Yield a log entry for each served or missing request whose decoded path is in ``names``.

        Yield nothing if none of these paths was ever missing.
        """
        if not any(unquote(path) in names for _, path, _, _ in self._missing):
            return  # No verdict needs the times then, and they are slow to parse.
        for status, requests in ((200, self._served), (404, self._missing)):
            for origin, path, number, timestamp in requests:
                if (name := unquote(path)) in names:
                    yield name, LogEntry(origin, status, self._timeline.time_of(number, timestamp))

    def _read_lines(
        self,
        file: InputFile,
        chunks: Iterator[str],
        deferred: Spool[_Deferred],
        progress: ProgressReporter,
    ) -> None:
        """Count a file's requests. Add those with unusual characters in the path to ``deferred``.

        Such a path may be suspicious, or the log may have decoded it. Whether a log decodes its
        paths is known only once all of it has been read.
        """
        lines = skipped = 0
        has_status = has_host = False
        first_timestamps: list[str] = []
        timestamp, traits = "", file.traits
        file.unread.is_suspicious = self._is_suspicious_url
        for lines, hit in enumerate(read_hits(file, chunks), 1):
            if lines % 10_000 == 0:
                progress.show(f"{file.name}: {lines:,} lines")
            if hit is None:
                skipped += 1
                continue
            target, status, referrer, origin, timestamp, is_own, method = hit
            if len(first_timestamps) < TIMESTAMPS_TO_SAMPLE:
                first_timestamps.append(timestamp)
            if target[:1] != "/":
                origin, target = split_origin(target)
            if origin:
                has_host = True
                if self._only_host and bare_host(origin) != self._only_host:
                    file.unread.mark_as_read(target)
                    continue
            has_status = has_status or status is not None
            self.requests += 1
            # In a decoded path, a ? is part of the name.
            path = (target if "decodes paths" in traits else target.partition("?")[0]) or "/"
            may_be_decoded = " " in path or "#" in path or not path.isascii()
            if may_be_decoded or "%" in path or "+" in path or not path.isprintable():
                number = self.requests
                deferred.add((origin, path, status, referrer, number, timestamp, is_own, method))
            elif status in SERVED:
                self._served.add((origin, path, self.requests, timestamp))
            elif status in MISSING_STATUSES and not is_own:
                self._missing.add((origin, path, self.requests, timestamp))

        if lines > skipped:
            file.report_encoding()
        if lines > skipped or not file.is_binary:  # Random bytes can look like a URL.
            file.report_unread_urls(path for _, path, *_ in deferred)
        if lines == skipped:
            _reject(file, has_lines=lines > 0)
            return
        self._timeline.add_file(self.requests, first_timestamps, timestamp)
        if self._needs_statuses and not has_status:
            hint = "--status-field" if "may have a status" in traits else "--site"
            file.add_note(f"warning: with no status, nothing is confirmed; try {hint}")
        if self._only_host and not has_host:
            file.add_note("warning: it names no host, so --host keeps all of it")
        if skipped:
            file.add_note(f"skipped {skipped:,} of {lines:,} lines as unreadable")
        self.skipped += skipped

    def _add_deferred(self, file: InputFile, deferred: Spool[_Deferred]) -> None:
        hits = ((path, status, timestamp) for _, path, status, _, _, timestamp, _, _ in deferred)
        detect_path_encoding(file, hits)
        for origin, path, status, referrer, number, timestamp, is_own, method in deferred:
            path, referrer = as_sent(file, path, referrer)
            # A path that is too long, or has a raw space, cannot be a repair.
            if status in SERVED and len(path) <= MAX_LENGTH and " " not in path:
                self._served.add((origin, path, number, timestamp))
            if is_own:
                continue
            if status in MISSING_STATUSES:
                self._missing.add((origin, path, number, timestamp))
            key = bare_host(origin), path
            if key not in self.suspicious and self._is_suspicious(path):
                self.suspicious[key] = PathStats()
            if stats := self.suspicious.get(key):
                stats.count(origin, status, referrer, method)
                if status is not None:
                    self._suspicious_requests.add((origin, path, status, number, timestamp))

    def _is_suspicious_url(self, origin: str, path: str) -> bool:
        is_elsewhere = self._only_host and origin and bare_host(origin) != self._only_host
        return not is_elsewhere and self._is_suspicious(path)

    def _is_suspicious(self, path: str) -> bool:
        if not path.startswith("/") or is_clean(unquote(path), path, "", self._rules):
            return False
        if MADE_UP in path:  # The crawl makes up such paths, to see a site's 404 page.
            return False
        request = request_for(path[:MAX_LENGTH], self._rules)
        may_be_mangled = " " in path or request.may_be_mangled()
        return may_be_mangled and not request.is_excluded(request.target.path)


def _reject(file: InputFile, *, has_lines: bool) -> None:
    """Raise an error for a file that has no request.

    A sheet or zip member that has a problem raises none: the problem makes the result incomplete.
    """
    if not file.problems and (file.is_part or not has_lines):
        raise HasNoUrls(f"{file.name} lists no URLs")
    if not file.is_part:
        raise CannotRun(f"found no request in {file.name}: {'; '.join(file.problems) or EXPECTED}")


def _latest_entries(
    entries: Iterable[tuple[HostAndPath, LogEntry]],
) -> dict[HostAndPath, list[LogEntry]]:
    """Group entries by path, and keep only the latest for each origin, status and file."""
    latest: dict[HostAndPath, dict[tuple[str, int, int], LogEntry]] = {}
    for key, entry in entries:
        of_path, kind = latest.setdefault(key, {}), (entry.origin, entry.status, entry.time.file)
        of_path[kind] = max(entry, of_path.get(kind, entry))
    return {key: list(of_path.values()) for key, of_path in latest.items()}
