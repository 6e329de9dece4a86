"""Requests to a live site. They go only to the hosts that were given."""

import asyncio
import re
from collections.abc import Callable, Iterable
from contextlib import aclosing, suppress
from email.utils import mktime_tz, parsedate_tz
from time import monotonic, time

import httpx

from ..core.steps import Answer
from ..errors import CannotRun
from .fetching import BUSY_STATUSES, REQUEST_SECONDS, Fetch, Limit, NoAnswer, TooBusy
from .jobs import Jobs

_RETRIES = 2
_MAX_WAIT_SECONDS = 60
_USUAL_WAIT_SECONDS = 1
_SLOWEST_BYTES_A_SECOND = 500_000  # A large sitemap gets more time, as long as it keeps coming.
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~](?:[\t -~]*[!-~])?)[ \t]*", re.ASCII)


def parse_headers(lines: list[str]) -> httpx.Headers:
    matches = [_HEADER.fullmatch(line) for line in lines]
    if None in matches:  # Not quoted in the message: it may hold a secret.
        number = matches.index(None) + 1
        raise CannotRun(f"--header number {number} is not 'Name: value' in quotes, in ASCII")
    return httpx.Headers([(match[1], match[2]) for match in matches if match])


def parse_url(text: str) -> httpx.URL:
    shown = re.sub(r"^(\w+://)?.*:.*@", r"\1", text, flags=re.DOTALL)  # No password.
    try:
        url = httpx.URL(text).copy_with(fragment=None)
    except (httpx.InvalidURL, ValueError):
        raise CannotRun(f"{shown!r} is not a URL") from None
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 65536:
        raise CannotRun(f"{shown!r} is not an http or https URL")
    return url


def without_login(url: httpx.URL) -> httpx.URL:
    return url.copy_with(username="", password="")


class Client:
    def __init__(self, urls: Iterable[httpx.URL], headers: httpx.Headers, concurrency: int) -> None:
        # A bare transport follows no redirect, and takes no proxy from the environment. Each
        # request in flight has its own, since a shared one looks at all its connections each time.
        context = httpx.create_ssl_context()
        self._transports = [httpx.AsyncHTTPTransport(verify=context) for _ in range(concurrency)]
        self.secrets: dict[tuple[str, int | None], httpx.Headers] = {}
        """For each host and port that was given, the headers and the login to send there."""
        self._concurrency = concurrency
        self._not_before = 0.0
        for url in urls:
            secrets = self.secrets.setdefault((url.host, url.port), headers.copy())
            if url.userinfo:
                flow = httpx.BasicAuth(url.username, url.password).auth_flow(httpx.Request("", url))
                secrets["Authorization"] = next(flow).headers["Authorization"]

    async def send(self, request: httpx.Request, limit: Limit) -> tuple[Answer, bytes]:
        """Send a request. If the site is busy, all requests wait as long as it says."""
        for _ in range(_RETRIES):
            answer, body = await self._send_once(request, limit)
            if (seconds := _seconds_to_wait(answer)) is None:
                return answer, body
            if seconds > _MAX_WAIT_SECONDS:
                raise TooBusy(f"it answered {answer.status}, and asks to wait {seconds:,} s")
            self._not_before = max(self._not_before, monotonic() + seconds)
        return await self._send_once(request, limit)

    async def _send_once(self, request: httpx.Request, limit: Limit) -> tuple[Answer, bytes]:
        while (pause := self._not_before - monotonic()) > 0:
            await asyncio.sleep(pause)
        body, deadline = bytearray(), asyncio.get_running_loop().time() + REQUEST_SECONDS
        transport = self._transports.pop()
        try:
            async with (
                asyncio.timeout_at(deadline) as timeout,
                aclosing(await transport.handle_async_request(request)) as response,
            ):
                pairs = response.headers.raw
                headers = [(name.decode("latin-1"), text.decode("latin-1")) for name, text in pairs]
                answer = Answer(response.status_code, headers)
                if size := limit(answer):
                    # Still packed: httpx would unpack a gzip bomb with no limit.
                    async with aclosing(response.aiter_raw()) as chunks:  # type: ignore[type-var]
                        async for chunk in chunks:
                            body += chunk
                            if len(body) > size:
                                break
                            if len(body) > _SLOWEST_BYTES_A_SECOND:
                                timeout.reschedule(deadline + len(body) / _SLOWEST_BYTES_A_SECOND)
        except TimeoutError:
            raise NoAnswer(f"no answer within {REQUEST_SECONDS} s") from None
        except (httpx.HTTPError, OSError) as error:
            raise NoAnswer(f"the request failed: {str(error) or type(error).__name__}") from None
        finally:
            self._transports.append(transport)
        return answer, bytes(body)

    def fetch_from(self, url: httpx.URL) -> Fetch:
        """Return a way for the crawler to request paths at the scheme, host and port of a URL."""
        origin = f"{url.scheme}://{url.netloc.decode()}"
        usual = {"User-Agent": "urlnorm", "Accept": "text/html,*/*;q=0.8"}
        headers = httpx.Headers(usual)
        headers.update(self.secrets[url.host, url.port])
        headers["Accept-Encoding"] = "gzip"
        return lambda target, limit: self.send(
            httpx.Request("GET", origin + target, headers=headers), limit
        )

    def run(
        self, jobs: Jobs, show_progress: Callable[[], None], seconds: float | None = None
    ) -> None:
        """Work until no job is left, time is up, or Ctrl-C is pressed."""
        group, workers = asyncio.TaskGroup(), list[asyncio.Task[None]]()

        async def worker() -> None:
            while jobs:
                await jobs.take()
                show_progress()
                hire()  # That job may have added others.

        def hire() -> None:
            workers[:] = [each for each in workers if not each.done()]
            for _ in range(min(len(jobs), self._concurrency - len(workers))):
                workers.append(group.create_task(worker()))

        async def work() -> None:
            try:
                async with asyncio.timeout(seconds), group:
                    hire()
            finally:
                for transport in self._transports:
                    await transport.aclose()

        try:
            asyncio.run(work())
        except TimeoutError:
            jobs.stop(f"the site took over {seconds} s")
        except KeyboardInterrupt:
            jobs.stop("it was interrupted")
        except ExceptionGroup as errors:  # What was found so far is still worth printing.
            error = errors.exceptions[0]
            jobs.stop(f"cannot go on: {type(error).__name__}: {error}")


def _seconds_to_wait(answer: Answer) -> int | None:
    """RFC 9110 §10.2.3"""
    if answer.status not in BUSY_STATUSES:
        return None
    for value in answer.values("retry-after"):
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(value)
            return int(mktime_tz(date) - time() + 1) if date else int(value)
    return _USUAL_WAIT_SECONDS if answer.status == 429 else None
