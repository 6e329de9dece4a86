"""The client of ``assert_no_mangled_links``. It wraps a framework's test client."""

import asyncio
import re
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from copy import copy
from functools import partial
from inspect import iscoroutinefunction
from time import monotonic, sleep
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from ...core.response import Response, response_from_bytes
from .client import Client, Job, RequestHeaders
from .consent import is_login_header, session_headers_in
from .failures import REQUEST_SECONDS, SLOW_BODY, NoResponse, Unreadable, network_failure
from .pages import Limit, Page
from .streams import truncating_streams

_StreamedResponse = tuple[Response, Iterable[bytes]]
_Get = Callable[[str, str, Limit], AbstractContextManager[_StreamedResponse]]

_ASGI_CLIENTS = ("starlette.testclient", "litestar.testing")
_IN_PROCESS_TRANSPORT = re.compile("WSGI|ASGI|Mock|TestClient")  # In the name of its class.


class InProcessClient(Client):
    def __init__(self, client: Any, start: str) -> None:
        super().__init__()
        self._get, self._absolute = _adapt(client)
        parts = urlsplit(self._absolute(start))
        if not parts.hostname:
            raise ValueError("the client has no base_url, so start must be an absolute URL")
        # This keeps any user and password, which httpx sends as basic auth. Never print it.
        self._origin = f"{parts.scheme}://{parts.netloc}"
        self._client = client
        sent = _headers_sent_over_the_network(client, self._origin)
        if sent and "cookie" not in sent:
            # Keep the site's cookies out of the user's client: the next crawl would take them for
            # a login.
            self._get, _ = _adapt(_without(client, ["cookie"]))
        self._session_headers = session_headers_in(sent)
        self.has_network_login = any(map(is_login_header, sent))
        """True for an httpx client that sends a login over the network, maybe to a real site."""

    @property
    def has_login(self) -> bool:
        # Assume a login: a test can log its client in by means that cannot be detected here.
        return True

    def without_session(self) -> "InProcessClient | None":
        """Return a copy that is not logged in, if the client sends a session over the network.

        An in-process client gives ``None``: its test has just logged it in, so there is no need to
        check for an expired login.
        """
        if not self._session_headers:
            return None
        drops_password = "authorization" in self._session_headers
        origin = _without_userinfo(self._origin) if drops_password else self._origin
        return InProcessClient(_without(self._client, self._session_headers), origin)

    def url_of(self, start: str) -> str:
        """Return the absolute URL of a start page, without a user and password."""
        # A bare path gets the first start page's origin, even if the client's base URL differs.
        url = self._absolute(start)
        return _without_userinfo(url if "://" in start else urljoin(self._origin, _path_of(url)))

    async def run_jobs(self, next_job: Callable[[], Job | None]) -> None:
        while job := next_job():
            await job()

    async def pause(self, seconds_worked: float) -> None:
        pass

    async def _acquire_large_body(self) -> None:
        pass

    async def _sleep(self, seconds: float) -> None:
        sleep(seconds)

    async def _send(
        self, origin: str, target: str, limit: Limit, headers: RequestHeaders | None
    ) -> Page:
        try:
            with self._get(self._origin, target, limit) as (response, chunks):
                return Page(origin, target, response, _read(chunks, limit(response)))
        except Unreadable:
            raise
        except Exception as error:
            # An httpx client may use the network. Any other exception comes from the view.
            if any(each.__name__ == "TransportError" for each in type(error).__mro__):
                raise network_failure(error) from error
            raised = f"{type(error).__name__}: {error}"
            return Page(origin, target, Response(500, []), raised=raised)


def _headers_sent_over_the_network(client: Any, origin: str) -> dict[str, str]:
    """Return the headers of an httpx client, or none if it does not use the network.

    For the headers that httpx makes itself, the value is only a placeholder.
    """
    if not hasattr(client, "build_request"):
        return {}
    url = client.build_request("GET", origin).url
    kinds = type(client._transport_for_url(url)).__mro__
    if any(_IN_PROCESS_TRANSPORT.search(kind.__name__) for kind in kinds):
        return {}
    headers = dict(client.headers)
    if client.cookies:
        headers["cookie"] = ""
    if client.auth or url.userinfo:
        is_basic = client.auth is None or type(client.auth).__name__ == "BasicAuth"
        headers["authorization"] = "Basic" if is_basic else ""
    return headers


def _without(client: Any, headers: list[str]) -> Any:
    """Return a copy of an httpx client that shares its connections, and lacks these headers."""
    other = copy(client)
    other.headers = [pair for pair in client.headers.multi_items() if pair[0] not in headers]
    other.cookies = None
    if "authorization" in headers:
        other.auth = None
    return other


def _without_userinfo(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _browser_headers(own_accept: str | None) -> dict[str, str]:
    """Return headers that make the middleware take a request for a browser's.

    The middleware repairs more links for browsers. An image type first in ``Accept`` is enough, and
    changes no page. Accepting HTML would change what an API serves, and another ``User-Agent``
    would end a session that is tied to it, as Flask-Login's is.
    """
    return {"Accept": f"image/apng;q=0.1, {own_accept or '*/*'}"}


def _path_of(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def _adapt(client: Any) -> tuple[_Get, Callable[[str], str]]:
    """Return two functions for a test client: to send a GET, and to make a URL absolute."""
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
    """Read a body until it ends or exceeds the limit. Raise ``NoResponse`` if that is too slow."""
    body, deadline = bytearray(), monotonic() + REQUEST_SECONDS
    for chunk in chunks if limit else ():
        body += chunk
        if len(body) > limit:
            break
        if monotonic() > deadline:
            raise NoResponse(SLOW_BODY)
    return bytes(body)


async def _read_async(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    body, stream = bytearray(), aiter(chunks)
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            while limit and len(body) <= limit and (chunk := await anext(stream, None)) is not None:
                body += chunk
                await asyncio.sleep(0)  # Lets the timeout fire even if the stream never suspends.
    except TimeoutError:
        raise NoResponse(SLOW_BODY) from None
    return bytes(body)


def _werkzeug(client: Any) -> _Get:
    headers = _browser_headers(getattr(client, "environ_base", {}).get("HTTP_ACCEPT"))

    @contextmanager
    def get(origin: str, target: str, limit: Limit) -> Iterator[_StreamedResponse]:
        with closing(client.get(target, base_url=origin, headers=headers)) as raw_response:
            response = Response(raw_response.status_code, [*raw_response.headers])
            yield response, raw_response.iter_encoded()

    return get


def _django(client: Any) -> _Get:
    from asgiref.sync import async_to_sync

    from ...adapters.django_private import close_quietly, stream_of

    headers = _browser_headers(client.defaults.get("HTTP_ACCEPT"))

    @contextmanager
    def get(origin: str, target: str, limit: Limit) -> Iterator[_StreamedResponse]:
        scheme, _, host = origin.partition("://")
        # Otherwise the client would also re-raise a view's exception from the middleware's probes.
        was_raising, client.raise_request_exception = client.raise_request_exception, False
        try:
            raw_response = client.get(
                target, secure=scheme == "https", headers={"host": host, **headers}
            )
        finally:
            client.raise_request_exception = was_raising
        if raw_response.status_code == 500 and raw_response.exc_info:
            raise raw_response.exc_info[1]
        response = Response(raw_response.status_code, [*raw_response.items()])
        try:
            if raw_response.streaming and raw_response.is_async:  # Django would buffer it all.
                yield response, [async_to_sync(_read_async)(raw_response, limit(response))]
            else:
                yield response, raw_response
        finally:
            # A plain close() would also close the database connection of the test.
            if raw_response.streaming and not raw_response.is_async:
                stream_of(raw_response).close()
            if not raw_response.closed:
                close_quietly(raw_response)

    return get


def _httpx(client: Any) -> _Get:
    encode_path = _path_encoder_for(client)
    is_asgi = any(map(_is_asgi_client, type(client).__mro__))

    @contextmanager
    def get(origin: str, target: str, limit: Limit) -> Iterator[_StreamedResponse]:
        path, mark, query = target.partition("?")
        url = origin + encode_path(path) + mark + query
        headers = {"Accept-Encoding": "identity", **_browser_headers(client.headers.get("Accept"))}
        with (
            truncating_streams(client, limit) if is_asgi else nullcontext(),
            client.stream("GET", url, headers=headers, follow_redirects=False) as raw_response,
        ):
            response = response_from_bytes(raw_response.status_code, raw_response.headers.raw)
            yield response, raw_response.iter_bytes()

    return get


def _is_asgi_client(kind: type) -> bool:
    return kind.__name__ == "TestClient" and kind.__module__.startswith(_ASGI_CLIENTS)


def _path_encoder_for(client: Any) -> Callable[[str], str]:
    """Return a function that encodes a path so that the app gets what a real server would pass.

    Some test transports decode a path twice, or pass text where PEP 3333 asks for bytes.
    """
    transport, paths = getattr(client, "_transport", None), []

    def wsgi_app(environ: Any, start_response: Any) -> list[bytes]:
        paths.append(environ["PATH_INFO"])
        start_response("204 No Content", [])
        return []

    async def asgi_app(scope: Any, receive: Any, send: Any) -> None:
        paths.append(scope["path"])
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    # Detect the bugs with a dummy app, since a later version of the transport may fix them.
    for kind in (*type(client).__mro__, type(transport)):
        if _is_asgi_client(kind):
            kind(asgi_app).get("/%2541")
        elif kind.__name__ == "WSGITransport":
            kind(wsgi_app).handle_request(client.build_request("GET", "http://test/%C3%B6")).close()
    if paths == ["/A"]:  # The transport decodes twice.
        return lambda path: path.replace("%25", "%2525")
    if paths == ["/ö"]:  # The transport decodes as UTF-8 instead of Latin-1.
        return lambda path: re.sub("%[89A-Fa-f].", _as_latin_1, path)
    return str


def _as_latin_1(escape: re.Match[str]) -> str:
    return quote(unquote(escape[0], "latin-1"))
