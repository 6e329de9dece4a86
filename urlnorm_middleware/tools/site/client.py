"""What all clients share: keeping the pace, trying again, and unpacking a body.

The code that uses a client is written with ``await``, so that the command can run several requests
at once. With a test client nothing suspends, and the same code runs without an event loop.
"""

import gzip
import zlib
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from io import BytesIO
from time import monotonic

from .failures import Reset, Unreadable, is_busy, is_worth_a_retry
from .pace import Pace
from .pages import Limit, Page

LARGE_BYTES = 256 * 1024

Job = Callable[[], Awaitable[None]]
RequestHeaders = Mapping[str, str]

_RETRY_SECONDS = 0.5
_MAX_BUSY_ANSWERS = 12  # For one request, while the site serves others.
_GZIP_MAGIC = b"\x1f\x8b"
# A browser ignores any other word in Content-Encoding, such as the "None" that Wagtail sends.
_OTHER_COMPRESSIONS = {"br", "compress", "dcb", "dcz", "deflate", "x-compress", "zstd"}


class Client(ABC):
    def __init__(self, delay: float = 0) -> None:
        self._pace = Pace(delay)

    async def get(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None = None
    ) -> Page:
        """GET a path and query, follow no redirect, and stop reading past the limit."""
        try:
            page = await self._send_when_allowed(origin, target, limit, headers)
        except Reset:
            page = None
        if page is None or (is_worth_a_retry(page.answer) and not is_busy(page.answer)):
            await self._sleep(_RETRY_SECONDS)
            page = await self._send_when_allowed(origin, target, limit, headers)
        if page.body:
            await self._unpack(page, limit(page.answer))
        return page

    @abstractmethod
    async def work(self, next_job: Callable[[], Job | None]) -> None:
        """Run jobs until none is left, and none is running that could add another."""

    @abstractmethod
    async def pause(self, seconds_worked: float) -> None:
        """Let the other requests go on in the middle of long work, and give them that time back."""

    @abstractmethod
    async def _wait_for_room(self) -> None:
        """Return once the current job may hold a large body."""

    @abstractmethod
    async def _send(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None
    ) -> Page:
        """Send one request. The body may be packed, and a little longer than the limit."""

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    async def _send_when_allowed(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None
    ) -> Page:
        for _ in range(_MAX_BUSY_ANSWERS):
            while seconds := self._pace.claim_slot():
                await self._sleep(seconds)
            sent = monotonic()
            page = await self._send(origin, target, limit, headers)
            if not is_busy(page.answer):
                self._pace.note_good_answer(monotonic() - sent)
                break
            self._pace.slow_down(page.answer)
        return page

    async def _unpack(self, page: Page, limit: int) -> None:
        for value in page.answer.values("content-encoding"):
            for coding in value.lower().split(","):
                if coding.strip() in _OTHER_COMPRESSIONS:
                    raise Unreadable(f"it is compressed with {coding}, which was not asked for")
        page.is_cut = len(page.body) > limit
        for _ in range(2):  # A server may compress a sitemap that is a gzip file already.
            if page.body.startswith(_GZIP_MAGIC):
                await self._gunzip(page, limit)
        page.body = page.body[:limit]

    async def _gunzip(self, page: Page, limit: int) -> None:
        file = gzip.GzipFile(fileobj=BytesIO(page.body))
        try:
            body = file.read(min(limit + 1, LARGE_BYTES))
            if len(body) == LARGE_BYTES:
                await self._wait_for_room()
                body += file.read(limit + 1 - len(body))
        except (EOFError, OSError, zlib.error) as error:
            if not page.is_cut:
                raise Unreadable(f"its gzip is broken: {error}") from None
        else:
            page.body = body
            page.is_cut = page.is_cut or len(body) > limit
