"""The test helper's client. It sends each request through a framework's test client."""

import asyncio
import re
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from inspect import iscoroutinefunction
from time import monotonic, sleep
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from ...core.response import Response, response_from_bytes
from .client import Client, Job, RequestHeaders
from .failures import REQUEST_SECONDS, NoAnswer, Unreadable, network_failure
from .pages import Limit, Page
from .streams import ending_streams

_Response = tuple[Response, Iterable[bytes]]
_Get = Callable[[str, str, Limit], AbstractContextManager[_Response]]

_ASGI_CLIENTS = ("starlette.testclient", "litestar.testing")
# The middleware treats a program otherwise. An Accept header would also change what an API serves.
_AS_A_BROWSER = {"Sec-Fetch-Dest": "document"}


class InProcessClient(Client):
    def __init__(self, client: Any, start: str) -> None:
        super().__init__()
        self._get, self._absolute = _adapt(client)
        address = urlsplit(self._absolute(start))
        if not address.hostname:
            raise ValueError("the client has no base_url, so start must be an absolute URL")
        # httpx takes a login from the URL. It is to be sent, but not printed.
        self._origin = f"{address.scheme}://{address.netloc}"

    def url_of(self, start: str) -> str:
        """Return the absolute URL of a start page, without a login."""
        # A path is on the first start page's site, also if the client has another in mind.
        url = self._absolute(start)
        address = urlsplit(url if "://" in start else urljoin(self._origin, _path_of(url)))
        return address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()

    async def work(self, next_job: Callable[[], Job | None]) -> None:
        while job := next_job():
            await job()

    async def pause(self, seconds_worked: float) -> None:
        pass

    async def _wait_for_room(self) -> None:
        pass

    async def _sleep(self, seconds: float) -> None:
        sleep(seconds)

    async def _send(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None
    ) -> Page:
        try:
            with self._get(self._origin, target, limit) as (answer, chunks):
                return Page(origin, target, answer, _read(chunks, limit(answer)))
        except Unreadable:
            raise
        except Exception as error:
            if any(each.__name__ == "TransportError" for each in type(error).__mro__):
                raise network_failure(error) from error
            return Page(
                origin, target, Response(500, []), raised=f"{type(error).__name__}: {error}"
            )


def _path_of(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def _adapt(client: Any) -> tuple[_Get, Callable[[str], str]]:
    """Return a way to send requests through a client, and one to make a start page absolute."""
    if iscoroutinefunction(getattr(client, "get", None)):
        raise TypeError(
            f"{type(client).__name__} is async; pass a sync client, such as Django's Client "
            "or Starlette's TestClient"
        )
    if hasattr(client, "build_request"):
        return _httpx(client), lambda start: str(client.build_request("GET", start).url)
    if hasattr(client, "raise_request_exception"):
        headers = client.defaults
        host = headers.get("HTTP_HOST") or headers.get("SERVER_NAME") or "testserver"
        return _django(client), partial(urljoin, f"http://{host}")
    if hasattr(client, "run_wsgi_app"):
        config = getattr(client.application, "config", {})
        scheme = config.get("PREFERRED_URL_SCHEME") or "http"
        host = config.get("SERVER_NAME") or "localhost"
        return _werkzeug(client), partial(urljoin, f"{scheme}://{host}")
    raise TypeError(
        "client must be the test client of Flask, Django, Starlette or Litestar, or an "
        f"httpx.Client, not a {type(client).__name__}"
    )


def _read(chunks: Iterable[bytes], limit: int) -> bytes:
    body, deadline = bytearray(), monotonic() + REQUEST_SECONDS
    for chunk in chunks if limit else ():
        body += chunk
        if len(body) > limit:
            break
        if monotonic() > deadline:
            raise NoAnswer(f"its body took over {REQUEST_SECONDS} s")
    return bytes(body)


async def _read_async(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    body, stream = bytearray(), aiter(chunks)
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            while limit and len(body) <= limit and (chunk := await anext(stream, None)) is not None:
                body += chunk
                await asyncio.sleep(0)  # A stream that never waits would outlast the timeout.
    except TimeoutError:
        raise NoAnswer(f"its body took over {REQUEST_SECONDS} s") from None
    return bytes(body)


def _werkzeug(client: Any) -> _Get:
    @contextmanager
    def get(origin: str, target: str, limit: Limit) -> Iterator[_Response]:
        with closing(client.get(target, base_url=origin, headers=_AS_A_BROWSER)) as response:
            yield Response(response.status_code, [*response.headers]), response.iter_encoded()

    return get


def _django(client: Any) -> _Get:
    from asgiref.sync import async_to_sync

    from ...adapters.django_private import close_quietly, stream_of

    @contextmanager
    def get(origin: str, target: str, limit: Limit) -> Iterator[_Response]:
        scheme, _, host = origin.partition("://")
        # The client would also raise what a view raised for one of the middleware's probes.
        was_raising, client.raise_request_exception = client.raise_request_exception, False
        try:
            response = client.get(
                target, secure=scheme == "https", headers={"host": host, **_AS_A_BROWSER}
            )
        finally:
            client.raise_request_exception = was_raising
        if response.status_code == 500 and response.exc_info:
            raise response.exc_info[1]
        answer = Response(response.status_code, [*response.items()])
        try:
            if response.streaming and response.is_async:  # Django would read it to its end.
                yield answer, [async_to_sync(_read_async)(response, limit(answer))]
            else:
                yield answer, response
        finally:
            # A plain close() would also close the database connection of the test.
            if response.streaming and not response.is_async:
                stream_of(response).close()
            if not response.closed:
                close_quietly(response)

    return get


def _httpx(client: Any) -> _Get:
    respell = _respelling_for(client)
    is_asgi = any(map(_is_asgi_client, type(client).__mro__))

    @contextmanager
    def get(origin: str, target: str, limit: Limit) -> Iterator[_Response]:
        path, mark, query = target.partition("?")
        url = origin + respell(path) + mark + query
        headers = {"Accept-Encoding": "identity", **_AS_A_BROWSER}
        with (
            ending_streams(client, limit) if is_asgi else nullcontext(),
            client.stream("GET", url, headers=headers, follow_redirects=False) as response,
        ):
            answer = response_from_bytes(response.status_code, response.headers.raw)
            yield answer, response.iter_bytes()

    return get


def _is_asgi_client(kind: type) -> bool:
    return kind.__name__ == "TestClient" and kind.__module__.startswith(_ASGI_CLIENTS)


def _respelling_for(client: Any) -> Callable[[str], str]:
    """Some transports hand the app another path than a server would. Make up for that."""
    transport, paths = getattr(client, "_transport", None), []

    def wsgi_app(environ: Any, start_response: Any) -> list[bytes]:
        paths.append(environ["PATH_INFO"])
        start_response("204 No Content", [])
        return []

    async def asgi_app(scope: Any, receive: Any, send: Any) -> None:
        paths.append(scope["path"])
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    # Try them, since a later version may be right.
    for kind in (*type(client).__mro__, type(transport)):
        if _is_asgi_client(kind):
            kind(asgi_app).get("/%2541")
        elif kind.__name__ == "WSGITransport":
            kind(wsgi_app).handle_request(client.build_request("GET", "http://test/%C3%B6")).close()
    if paths == ["/A"]:  # Decoded twice.
        return lambda path: path.replace("%25", "%2525")
    if paths == ["/ö"]:  # Text where PEP 3333 asks for bytes.
        return lambda path: re.sub("%[89A-Fa-f].", _as_latin_1, path)
    return str


def _as_latin_1(escape: re.Match[str]) -> str:
    return quote(unquote(escape[0], "latin-1"))
