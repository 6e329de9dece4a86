"""The base class of the HTTP clients: throttling, retries and decompression.

The interface is async so that the command can send several requests at once. With a test client
nothing ever suspends, so the same code runs without an event loop.
"""

import gzip
import zlib
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from io import BytesIO
from time import monotonic

from .failures import ConnectionReset, Unreadable, is_busy, is_worth_a_retry
from .pages import Limit, Page
from .throttle import Throttle

LARGE_BYTES = 256 * 1024  # Only a few jobs at a time may hold a body that is larger than this.

Job = Callable[[], Awaitable[None]]
RequestHeaders = Mapping[str, str]

_RETRY_SECONDS = 0.5
_MAX_BUSY_RESPONSES = 12  # Per request, in case the site throttles only this one URL.
_GZIP_MAGIC = b"\x1f\x8b"
# Any other Content-Encoding is ignored, as browsers do. Wagtail sends "None", for example.
_UNSUPPORTED_ENCODINGS = {"br", "compress", "dcb", "dcz", "deflate", "x-compress", "zstd"}


class Client(ABC):
    def __init__(self, delay: float = 0) -> None:
        self._throttle = Throttle(delay)

    async def get(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None = None
    ) -> Page:
        """GET a target without following redirects, and read its body up to the limit."""
        try:
            page = await self._send_throttled(origin, target, limit, headers)
        except ConnectionReset:
            page = None
        if page is None or is_worth_a_retry(page.response):
            await self._sleep(_RETRY_SECONDS)
            page = await self._send_throttled(origin, target, limit, headers)
        if page.body:
            await self._decompress(page, limit(page.response))
        return page

    @property
    @abstractmethod
    def has_login(self) -> bool:
        """Whether the requests may be those of a logged-in user."""

    @abstractmethod
    def without_session(self) -> "Client | None":
        """Return a client that is not logged in, or ``None`` if there is no session to drop."""

    @abstractmethod
    async def run_jobs(self, next_job: Callable[[], Job | None]) -> None:
        """Run the jobs that ``next_job`` returns, until it has none and all jobs have ended."""

    @abstractmethod
    async def pause(self, seconds_worked: float) -> None:
        """Let other jobs run during a long computation, and add its time to their timeouts."""

    @abstractmethod
    async def _acquire_large_body(self) -> None:
        """Wait until the current job may hold a body of more than ``LARGE_BYTES``."""

    @abstractmethod
    async def _send(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None
    ) -> Page:
        """Send one request. The body may be compressed, and a little longer than the limit."""

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    async def _send_throttled(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None
    ) -> Page:
        """Send a request when the throttle allows it, and repeat it while the site is busy."""
        for _ in range(_MAX_BUSY_RESPONSES):
            while seconds := self._throttle.claim_slot():
                await self._sleep(seconds)
            sent = monotonic()
            page = await self._send(origin, target, limit, headers)
            if not is_busy(page.response):
                self._throttle.record_success(monotonic() - sent)
                break
            self._throttle.slow_down(page.response)
        return page

    async def _decompress(self, page: Page, limit: int) -> None:
        """Decompress a page's body in place, and truncate it to the limit."""
        for value in page.response.values("content-encoding"):
            for coding in value.lower().split(","):
                if coding.strip() in _UNSUPPORTED_ENCODINGS:
                    raise Unreadable(f"it is compressed with {coding}, which was not asked for")
        page.is_truncated = len(page.body) > limit
        for _ in range(2):  # A server may compress a sitemap that is a gzip file already.
            if page.body.startswith(_GZIP_MAGIC):
                await self._gunzip(page, limit)
        page.body = page.body[:limit]

    async def _gunzip(self, page: Page, limit: int) -> None:
        file = gzip.GzipFile(fileobj=BytesIO(page.body))
        try:
            body = file.read(min(limit + 1, LARGE_BYTES))
            if len(body) == LARGE_BYTES:
                await self._acquire_large_body()
                body += file.read(limit + 1 - len(body))
        except (EOFError, OSError, zlib.error) as error:
            if not page.is_truncated:  # A gzip stream that we truncated ourselves ends too early.
                raise Unreadable(f"its gzip is broken: {error}") from None
        else:
            page.body = body
            page.is_truncated = page.is_truncated or len(body) > limit
