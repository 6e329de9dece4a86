"""Send the crawler's requests through a framework's test client."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from inspect import iscoroutinefunction
from time import monotonic
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from ..core.steps import Answer
from .fetching import REQUEST_SECONDS, Fetch, Limit, NoAnswer, ServerError, Unreadable

_Response = tuple[Answer, Iterable[bytes]]
_Get = Callable[[str, str], AbstractContextManager[_Response]]


def adapt(client: Any, start: str) -> tuple[str, Fetch]:
    """Return the absolute URL of the start page, and a way to request the pages of its site."""
    if iscoroutinefunction(getattr(client, "get", None)):
        raise TypeError(
            f"{type(client).__name__} is async; pass a sync client, such as Django's Client "
            "or Starlette's TestClient"
        )
    get: _Get
    if hasattr(client, "build_request"):
        url, get = str(client.build_request("GET", start).url), _httpx(client)
    elif hasattr(client, "raise_request_exception"):
        headers = client.defaults
        host = headers.get("HTTP_HOST") or headers.get("SERVER_NAME") or "testserver"
        url, get = urljoin(f"http://{host}", start), _django(client)
    elif hasattr(client, "run_wsgi_app"):
        host = getattr(client.application, "config", {}).get("SERVER_NAME") or "localhost"
        url, get = urljoin(f"http://{host}", start), _werkzeug(client)
    else:
        raise TypeError(
            "client must be the test client of Flask, Django or Starlette, or an httpx.Client, "
            f"not a {type(client).__name__}"
        )
    address = urlsplit(url)
    if not address.hostname:
        raise ValueError("the client has no base_url, so start must be an absolute URL")
    # httpx takes a login from the URL. It is to be sent, but not printed.
    origin = f"{address.scheme}://{address.netloc}"

    async def fetch(target: str, limit: Limit) -> tuple[Answer, bytes]:
        try:
            with get(origin, target) as (answer, chunks):
                return answer, _read(chunks, limit(answer))
        except Unreadable:
            raise
        except Exception as error:
            is_network = any(each.__name__ == "TransportError" for each in type(error).__mro__)
            failure = NoAnswer if is_network else ServerError
            raise failure(f"it raised {type(error).__name__}: {error}") from error

    return address._replace(netloc=address.netloc.rpartition("@")[2]).geturl(), fetch


def _read(chunks: Iterable[bytes], limit: int) -> bytes:
    body, deadline = bytearray(), monotonic() + REQUEST_SECONDS
    for chunk in chunks if limit else ():
        body += chunk
        if len(body) > limit:
            break
        if monotonic() > deadline:
            raise NoAnswer(f"its body took over {REQUEST_SECONDS} s")
    return bytes(body)


def _werkzeug(client: Any) -> _Get:
    @contextmanager
    def get(origin: str, target: str) -> Iterator[_Response]:
        with closing(client.get(target, base_url=origin)) as response:
            yield Answer(response.status_code, [*response.headers]), response.iter_encoded()

    return get


def _django(client: Any) -> _Get:
    from ..adapters.django_private import close_quietly, stream_of

    @contextmanager
    def get(origin: str, target: str) -> Iterator[_Response]:
        scheme, _, host = origin.partition("://")
        # The client would also raise what a view raised for one of the middleware's probes.
        was_raising, client.raise_request_exception = client.raise_request_exception, False
        try:
            response = client.get(target, secure=scheme == "https", headers={"host": host})
        finally:
            client.raise_request_exception = was_raising
        if response.status_code == 500 and response.exc_info:
            raise response.exc_info[1]
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "StreamingHttpResponse must consume")
                yield Answer(response.status_code, [*response.items()]), response
        finally:
            # A plain close() would also close the database connection of the test.
            if response.streaming and not response.is_async:
                stream_of(response).close()
            if not response.closed:
                close_quietly(response)

    return get


def _httpx(client: Any) -> _Get:
    respell = _respelling_for(client)

    @contextmanager
    def get(origin: str, target: str) -> Iterator[_Response]:
        path, mark, query = target.partition("?")
        url = origin + respell(path) + mark + query
        headers = {"Accept-Encoding": "identity"}
        with client.stream("GET", url, headers=headers, follow_redirects=False) as response:
            yield (
                Answer(response.status_code, response.headers.multi_items()),
                response.iter_bytes(),
            )

    return get


def _respelling_for(client: Any) -> Callable[[str], str]:
    """Two transports hand the app another path than a server would. Make up for that."""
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
        if kind.__module__ == "starlette.testclient" and kind.__name__ == "TestClient":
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
