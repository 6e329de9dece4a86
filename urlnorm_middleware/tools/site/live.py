"""The command's client, which sends requests over the network."""

import asyncio
import os
import re
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from copy import copy
from functools import cached_property
from ssl import SSLContext

import httpcore
import httpx

from ...core.response import response_from_bytes
from ..errors import CannotRun
from ..offline.masking import without_secrets
from .client import LARGE_BYTES, Client, Job, RequestHeaders
from .failures import REQUEST_SECONDS, NoResponse, Stopped, network_failure
from .logins import Logins
from .pages import Limit, Page
from .semaphore import TaskSemaphore

_MIN_BYTES_PER_SECOND = 500_000  # A large sitemap gets more time, as long as it keeps coming.
_KEEP_ALIVE_SECONDS = 5
_NETWORK_ERRORS = httpcore.NetworkError, httpcore.ProtocolError, httpcore.UnsupportedProtocol
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~](?:[\t -~]*[!-~])?)[ \t]*", re.ASCII)
_DEFAULT_HEADERS = {"User-Agent": "urlnorm", "Accept": "text/html,*/*;q=0.8"}


def parse_headers(lines: list[str]) -> httpx.Headers:
    """Parse the values of ``--header``."""
    matches = [_HEADER.fullmatch(line) for line in lines]
    if None in matches:  # The message does not quote the header, which may be a secret.
        number = matches.index(None) + 1
        raise CannotRun(f"--header number {number} is not 'Name: value' in quotes, in ASCII")
    return httpx.Headers([(match[1], match[2]) for match in matches if match])


def parse_url(text: str) -> httpx.URL:
    # Strip the login by pattern for the messages: a slash in a password makes the URL unparsable.
    shown = without_secrets(re.sub(r"^(\w+://)?.*:.*@", r"\1", text, flags=re.DOTALL))
    try:
        url = httpx.URL(text).copy_with(fragment=None)
    except (httpx.InvalidURL, ValueError):
        raise CannotRun(f"{shown!r} is not a URL") from None
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 65536:
        raise CannotRun(f"{shown!r} is not an http or https URL")
    return url


def without_login(url: httpx.URL) -> httpx.URL:
    return url.copy_with(username="", password="")


@contextmanager
def _cancelled_by_sigterm() -> Iterator[None]:
    """Cancel the current task on SIGTERM, so that a CI job's time limit acts like Ctrl-C."""
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    if task is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class LiveClient(Client):
    def __init__(
        self, logins: Logins, concurrency: int, delay: float = 0, timeout: float | None = None
    ) -> None:
        super().__init__(delay)
        self.logins = logins
        # Each request in flight has a bare connection, which follows no redirect and takes no
        # proxy from the environment. That is a fifth faster than httpx's client and its pool.
        self._idle_connections: list[httpcore.AsyncHTTPConnection] = []
        self._concurrency = concurrency
        self._templates: dict[str, httpx.Request] = {}
        self._seconds = timeout or REQUEST_SECONDS
        self._timeouts: set[asyncio.Timeout] = set()  # One for each request in flight.
        self._large_bodies = TaskSemaphore()
        self._show_progress: Callable[[], None]

    @property
    def has_login(self) -> bool:
        return self.logins.has_login

    def without_session(self) -> "LiveClient | None":
        logins = self.logins.without_session()
        if logins is None:
            return None
        anonymous = copy(self)  # It shares the throttle and the connections.
        anonymous.logins, anonymous._templates = logins, {}
        return anonymous

    def run(
        self,
        main: Callable[[], Awaitable[None]],
        show_progress: Callable[[], None],
        seconds: float | None = None,
    ) -> str | None:
        """Run ``main`` in an event loop, and return why it stopped early, or ``None``.

        Errors are returned and not raised, so that the caller can print what was found until then.
        """

        async def run_and_close() -> None:
            try:
                with _cancelled_by_sigterm():
                    async with asyncio.timeout(seconds):
                        await main()
            finally:
                for connection in self._idle_connections:
                    await connection.aclose()

        self._show_progress = show_progress
        try:
            asyncio.run(run_and_close())
        except TimeoutError:
            return f"the site took over {seconds:g} s"
        except (KeyboardInterrupt, asyncio.CancelledError):
            return "it was interrupted"
        except (CannotRun, Stopped) as error:
            return str(error)
        except Exception as error:
            return f"cannot go on: {type(error).__name__}: {error}"
        return None

    async def run_jobs(self, next_job: Callable[[], Job | None]) -> None:
        idle_workers = self._concurrency

        def start_workers() -> None:
            nonlocal idle_workers
            while idle_workers and (job := next_job()):
                idle_workers -= 1
                group.create_task(worker(job))

        async def worker(job: Job | None) -> None:
            nonlocal idle_workers
            while job is not None:
                await job()
                self._large_bodies.release()
                self._show_progress()
                job = next_job()
                start_workers()  # The finished job may have queued several new ones.
            idle_workers += 1

        self._large_bodies.release()  # The caller may still hold it, after reading a large sitemap.
        try:
            async with asyncio.TaskGroup() as group:
                start_workers()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def pause(self, seconds_worked: float) -> None:
        for timeout in self._timeouts:
            if (when := timeout.when()) is not None and not timeout.expired():
                timeout.reschedule(when + seconds_worked)
        await asyncio.sleep(0)

    async def _acquire_large_body(self) -> None:
        await self._large_bodies.acquire()

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _send(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None
    ) -> Page:
        request = self._request(origin, target, headers)
        connection = await self._connection_to(request.url.origin)
        timeout = asyncio.timeout(self._seconds)
        self._timeouts.add(timeout)
        try:
            async with (
                timeout,
                aclosing(await connection.handle_async_request(request)) as raw_response,
            ):
                response = response_from_bytes(raw_response.status, raw_response.headers)
                size = limit(response)
                body = await self._read(raw_response, size, timeout) if size else b""
        except TimeoutError:
            hint = "to wait longer, raise --timeout"
            raise NoResponse(f"no answer within {self._seconds:g} s; {hint}") from None
        except (*_NETWORK_ERRORS, OSError) as error:
            raise network_failure(error) from None
        finally:
            self._timeouts.remove(timeout)
            self._idle_connections.append(connection)
        return Page(origin, target, response, body)

    async def _connection_to(self, origin: httpcore.Origin) -> httpcore.AsyncHTTPConnection:
        """Reuse the last idle connection if it is open and has this origin, or make a new one."""
        if self._idle_connections:
            connection = self._idle_connections.pop()
            is_stale = connection.is_closed() or connection.has_expired()
            if connection.is_idle() and not is_stale and connection.can_handle_request(origin):
                return connection
            await connection.aclose()
        ssl_context = self._ssl_context if origin.scheme == b"https" else None
        return httpcore.AsyncHTTPConnection(origin, ssl_context, _KEEP_ALIVE_SECONDS)

    @cached_property
    def _ssl_context(self) -> SSLContext:
        """Made on first use, since loading the certificates takes as long as dozens of requests."""
        try:
            return httpx.create_ssl_context()
        except OSError as error:
            file = os.environ.get("SSL_CERT_FILE")
            raise CannotRun(
                f"cannot load the certificates in SSL_CERT_FILE={file}: {error}"
            ) from None

    async def _read(
        self, raw_response: httpcore.Response, limit: int, timeout: asyncio.Timeout
    ) -> bytes:
        body = bytearray()
        async with aclosing(aiter(raw_response.stream)) as chunks:  # type: ignore[arg-type,type-var]
            async for chunk in chunks:
                body += chunk
                if len(body) > limit:
                    break
                if len(body) > LARGE_BYTES:
                    await self._allow_large_body(timeout, len(chunk) / _MIN_BYTES_PER_SECOND)
        return bytes(body)

    async def _allow_large_body(self, timeout: asyncio.Timeout, more_seconds: float) -> None:
        """Acquire the semaphore and extend the timeout. Waiting does not count against it."""
        clock = asyncio.get_running_loop().time
        seconds_left = (timeout.when() or 0) - clock()
        timeout.reschedule(None)
        await self._acquire_large_body()
        timeout.reschedule(clock() + seconds_left + more_seconds)

    def _request(
        self, origin: str, target: str, headers: RequestHeaders | None
    ) -> httpcore.Request:
        """Build a request with exactly these headers, or with the default ones if ``None``."""
        if headers is None:
            template = self._default_request(origin)
        else:
            template = httpx.Request("GET", origin, headers=headers)
        host = template.url
        url = httpcore.URL(
            scheme=host.raw_scheme, host=host.raw_host, port=host.port, target=target
        )
        return httpcore.Request("GET", url, headers=template.headers.raw)

    def _default_request(self, origin: str) -> httpx.Request:
        """Return the cached request template for an origin, with the user's headers."""
        if origin not in self._templates:
            request = httpx.Request("GET", origin, headers=_DEFAULT_HEADERS)
            request.headers.update(self.logins.headers_for(request.url))
            request.headers["Accept-Encoding"] = "gzip"
            self._templates[origin] = request
        return self._templates[origin]
