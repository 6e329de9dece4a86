"""Run one view behind each adapter, in-process, the way a server would.

A view takes a `Seen` and returns a status, or a status, headers and a body.
"""

import asyncio
from dataclasses import dataclass, field
from io import BytesIO
from urllib.parse import quote, unquote, unquote_to_bytes

import anyio
import trio
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse
from django.test import override_settings
from django.urls import re_path

from tests import site
from tests.clock import GIVE_UP_SECONDS
from urlnorm_middleware import URLNormASGIMiddleware, URLNormWSGIMiddleware


@dataclass
class Seen:
    """A request as the app saw it."""

    method: str
    path: str
    query: str
    headers: dict
    body: bytes
    is_probe: bool
    original: str | None

    @property
    def target(self):
        return self.path + (f"?{self.query}" if self.query else "")


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes
    cookies: list = field(default_factory=list)
    seen: list = field(default_factory=list)

    @property
    def location(self):
        return self.headers.get("location")

    @property
    def paths(self):
        return [seen.path for seen in self.seen]


def make_reply(status, pairs, body):
    cookies = [value.strip() for name, value in pairs if name.lower() == "set-cookie"]
    return Reply(status, {name.lower(): value for name, value in pairs}, body, cookies)


def site_view(seen):
    return 200 if site.exists(seen.path) else 404


def pages(statuses):
    """A view that answers as a dict of paths says, and otherwise with 404."""
    return lambda seen: statuses.get(seen.path, 404)


def make_environ(target, method="GET", headers=None, body=b"", mount="", raw=True, **extra):
    target = target.encode().decode("latin-1")
    path, _, query = target.partition("?")
    environ = {
        "REQUEST_METHOD": method,
        "SCRIPT_NAME": mount,
        "PATH_INFO": unquote_to_bytes(path.encode("latin-1")).decode("latin-1"),
        "QUERY_STRING": query,
        "SERVER_NAME": "testserver",
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": BytesIO(body),
        "wsgi.errors": BytesIO(),
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    if raw:
        environ["RAW_URI"] = quote(mount, "/+") + target
    if body:
        environ["CONTENT_LENGTH"] = str(len(body))
    for name, value in (headers or {}).items():
        environ["HTTP_" + name.upper().replace("-", "_")] = value
    return environ | extra


def make_scope(target, method="GET", headers=None, body=b"", mount="", **extra):
    path, _, query = target.partition("?")
    headers = (headers or {}) | ({"content-length": str(len(body))} if body else {})
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "method": method,
        "scheme": "http",
        "server": ("testserver", 80),
        "root_path": mount,
        "path": mount + unquote(path),
        "raw_path": (quote(mount, "/+") + path).encode(),
        "query_string": query.encode(),
        "headers": [(name.lower().encode(), value.encode()) for name, value in headers.items()],
    } | extra


def call_wsgi(app, environ):
    head, chunks = [], []

    def start_response(status, headers, exc_info=None):
        if exc_info and any(chunks):
            raise exc_info[1]
        assert exc_info or not head, "start_response was called twice"
        head[:] = int(status[:3]), headers
        return chunks.append

    iterable = app(environ, start_response)
    try:
        chunks.extend(iterable)
    finally:
        if hasattr(iterable, "close"):
            iterable.close()
    return make_reply(*head, b"".join(chunks))


async def exchange(app, scope, body=b"", sent=None):
    """Call an ASGI app, and return the messages that it sent."""
    sent = [] if sent is None else sent
    requests = [{"type": "http.request", "body": body}]
    done = anyio.Event()

    async def receive():
        if requests:
            return requests.pop()
        await done.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)
        if message["type"] == "http.response.body" and not message.get("more_body"):
            done.set()

    with anyio.fail_after(GIVE_UP_SECONDS):
        await app(scope, receive, send)
    return sent


async def call_asgi(app, scope, body=b""):
    start, *rest = await exchange(app, scope, body)
    headers = [(name.decode(), value.decode()) for name, value in start.get("headers", ())]
    return make_reply(
        start["status"], headers, b"".join(message.get("body", b"") for message in rest)
    )


def _seen_in_environ(environ, path, body):
    headers = {
        key.removeprefix("HTTP_").lower().replace("_", "-"): value
        for key, value in environ.items()
        if key.startswith(("HTTP_", "CONTENT_"))
    }
    marks = "urlnorm.probe" in environ, environ.get("urlnorm.original")
    return Seen(environ["REQUEST_METHOD"], path, environ["QUERY_STRING"], headers, body, *marks)


def _wsgi_app(environ, start_response):
    path = environ["PATH_INFO"].encode("latin-1").decode(errors="replace")
    seen = _seen_in_environ(environ, path, environ["wsgi.input"].read())
    status, headers, body = environ["test.view"](seen)
    start_response(f"{status} Whatever", list(headers.items()))
    return [body]


async def _asgi_app(scope, receive, send):
    seen = Seen(
        scope["method"],
        scope["path"].removeprefix(scope["root_path"]),
        scope["query_string"].decode("latin-1"),
        {name.decode(): value.decode() for name, value in scope["headers"]},
        (await receive())["body"],
        "urlnorm.probe" in scope,
        scope.get("urlnorm.original"),
    )
    status, headers, body = scope["test.view"](seen)
    headers = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _django_view(request):
    seen = _seen_in_environ(request.META, request.path_info, request.body)
    status, headers, body = getattr(request, "scope", request.META)["test.view"](seen)
    response = HttpResponse(body, status=status, headers=headers)
    response.cookies.load(headers.get("Set-Cookie", ""))
    del response["Set-Cookie"]
    return response


urlpatterns = [re_path("", _django_view)]


def _django(handler):
    def build(policy):
        with override_settings(URLNORM=policy):
            return handler()

    return build


@dataclass
class Host:
    build: object
    run: object = None  # How to run a coroutine function; None for WSGI.
    has_raw: bool = True

    def __call__(self, target, policy=None, view=site_view, **request):
        return self.client(policy, view)(target, **request)

    def client(self, policy=None, view=site_view):
        """Return a function that sends requests to one instance of the middleware."""
        app = self.build(policy)

        def send(target, **request):
            calls = []

            def recording_view(seen):
                calls.append(seen)
                answer = view(seen)
                return (answer, {}, seen.target.encode()) if isinstance(answer, int) else answer

            request["test.view"] = recording_view
            if self.run is None:
                reply = call_wsgi(app, make_environ(target, raw=self.has_raw, **request))
            else:
                scope = make_scope(target, **request)
                reply = self.run(lambda: call_asgi(app, scope, request.get("body", b"")))
            reply.seen = calls
            return reply

        return send


def _on_asyncio(main):
    return asyncio.run(main())


def _with_eager_tasks(main):
    async def eagerly():
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        return await main()

    return asyncio.run(eagerly())


HOSTS = {
    "wsgi": Host(lambda policy: URLNormWSGIMiddleware(_wsgi_app, policy)),
    "wsgi-no-raw": Host(lambda policy: URLNormWSGIMiddleware(_wsgi_app, policy), has_raw=False),
    "asgi": Host(lambda policy: URLNormASGIMiddleware(_asgi_app, policy), _on_asyncio),
    "asgi-trio": Host(lambda policy: URLNormASGIMiddleware(_asgi_app, policy), trio.run),
    "django-wsgi": Host(_django(WSGIHandler)),
    "django-no-raw": Host(_django(WSGIHandler), has_raw=False),
    "django-asgi": Host(_django(ASGIHandler), _on_asyncio),
}
if hasattr(asyncio, "eager_task_factory"):  # Python 3.12
    for name in ("asgi", "django-asgi"):
        HOSTS[f"{name}-eager"] = Host(HOSTS[name].build, _with_eager_tasks)


def naming(address):
    page = 200, {"Content-Type": "text/html"}, f'<link rel=canonical href="{address}">'.encode()
    return lambda seen: page
