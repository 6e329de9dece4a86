"""Tally the requests in files. Memory grows only with the suspicious paths."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO
from urllib.parse import unquote

from ...core.fastpath import is_clean
from ...core.rules import Rules
from ...core.target import MAX_LENGTH
from ...links import split_url
from ...spelling.candidates import MarkedPath
from ...spelling.legal import escape_path, raw_text, utf8_bytes
from ..errors import CannotRun
from ..output import Progress, warn
from .fields import Source
from .formats import EXPECTED, read_hits

_RULES = Rules(None)
_MAX_REFERRERS = 100
_MAX_UNSPOOLED = 10_000

_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?:www\.)?(\[.*\]|[^:/\s]*)")
_PERCENT = ord("%")
_LAYERS = re.compile(b"%(?:25)*(?:u00)?", re.IGNORECASE)
_NO_LETTER = re.compile(r"[\W_Â]+")
_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())


@dataclass(slots=True)
class Tally:
    """What is known of one suspicious path."""

    hits: int = 0
    statuses: dict[int, None] = field(default_factory=dict)
    """The latest comes last."""
    referrers: dict[str, int] = field(default_factory=dict)

    def count(self, status: int | None, referrer: str) -> None:
        self.hits += 1
        if status is not None:
            self.statuses[status] = self.statuses.pop(status, None)
        if referrer:
            self.referrers[referrer] = self.referrers.get(referrer, 0) + 1
            if len(self.referrers) > _MAX_REFERRERS:  # There could be as many as there are lines.
                self.referrers = dict(Counter(self.referrers).most_common(_MAX_REFERRERS // 2))


def is_served(status: int) -> bool:
    return 200 <= status < 300 or status == 304


@lru_cache(256)
def site_of(host: str) -> str:
    """Return a host, or an origin, without scheme, ``www.`` and port."""
    return _HOST.match(host[:300].lower())[1].rstrip(".")  # type: ignore[index]


def letters_of(path: bytes) -> bytes:
    """Return what no repair changes in a path: its letters and digits."""
    if _PERCENT in path or not path.isascii():
        path = _NO_LETTER.sub("", unquote(_LAYERS.sub(b"%", path))).encode()
    return path.translate(None, _PUNCTUATION)


class Traffic:
    """Any served path may turn out to be a repair, so all go to the spool, a temporary file."""

    def __init__(self, spool: IO[bytes], only_host: str | None) -> None:
        self.requests = 0
        self.skipped = 0
        self.suspicious: dict[tuple[str, str], Tally] = {}
        """By host and path. The host is empty where the input does not tell."""
        self._only_host = only_host and site_of(only_host)
        self._spool = spool
        self._unspooled: set[str] = set()

    def read(self, source: Source, progress: Progress) -> None:
        lines = skipped = 0
        has_status = has_host = False
        for lines, hit in enumerate(read_hits(source), 1):
            if lines % 10_000 == 0:
                progress.show(f"{source.name}: {lines:,} lines")
            if hit is None:
                skipped += 1
                continue
            target, status, referrer, host = hit
            if target[:1] != "/":
                host, target, _ = split_url(target)
            if host:
                has_host, host = True, site_of(host)
                if self._only_host and host != self._only_host:
                    continue
            has_status = has_status or status is not None
            path = target.partition("?")[0]
            self._add(
                host, (path.partition("#")[0] if "#" in path else path) or "/", status, referrer
            )

        if lines == skipped:
            raise CannotRun(f"found no request in {source.name}: {EXPECTED}")
        if not has_status:
            source.note("warning: with no status, nothing is confirmed; try --status-field")
        if self._only_host and not has_host:
            source.note("warning: it names no host, so --host keeps all of it")
        if skipped:
            source.note(f"skipped {skipped:,} of {lines:,} lines as unreadable")
        self.skipped += skipped
        progress.clear()
        for note in source.notes:
            warn(f"{source.name}: {note}")

    def served_like(self, wanted: Iterable[bytes]) -> dict[bytes, set[tuple[str, str]]]:
        """Map the letters of paths to the hosts and decoded paths with them that were served."""
        alike: dict[bytes, set[tuple[str, str]]] = {letters: set() for letters in wanted}
        self._flush()
        self._spool.seek(0)
        for line in self._spool:
            host, _, path = line.partition(b" ")
            if (served := alike.get(letters_of(path))) is not None:
                served.add((host.decode(errors="replace"), unquote(path[:-1])))
        return alike

    def _add(self, host: str, path: str, status: int | None, referrer: str) -> None:
        self.requests += 1
        # No repair is longer than that, or holds a literal space.
        if status and is_served(status) and len(path) <= MAX_LENGTH and " " not in path:
            self._unspooled.add(f"{host} {path}")
            if len(self._unspooled) > _MAX_UNSPOOLED:
                self._flush()
        if "%" not in path and is_clean(path, path, "", _RULES):
            return
        tally = self.suspicious.get((host, path))
        if tally is None:
            if not _is_suspicious(path):
                return
            tally = self.suspicious[host, path] = Tally()
        tally.count(status, referrer)

    def _flush(self) -> None:
        lines = (line.replace("\n", "%0A") + "\n" for line in self._unspooled)
        self._spool.write(utf8_bytes("".join(lines)))
        self._unspooled.clear()


def _is_suspicious(path: str) -> bool:
    if not path.startswith("/") or is_clean(unquote(path), path, "", _RULES):
        return False
    return " " in path or MarkedPath(escape_path(raw_text(path[:MAX_LENGTH]))).is_suspicious()
