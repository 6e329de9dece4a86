"""`when="canonical"` and `missing` with real templates, streams and handlers."""

import asyncio
import enum
import uuid
from itertools import chain, repeat

import anyio
import flask
import pytest
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse, StreamingHttpResponse
from django.template import Context, Engine
from django.test import override_settings
from django.urls import path
from fastapi import FastAPI, Request
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from fastapi.templating import Jinja2Templates
from flask_compress import Compress
from jinja2 import Environment
from starlette.testclient import TestClient

from tests.hosts import call_asgi, call_wsgi, exchange, make_environ, make_scope
from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware

CANONICAL = Policy(when="canonical")
PRODUCTS = {"bluewidget": "blue widget", "11": "1+1", "CKöln": "C++ & Köln"}
TEMPLATE = (
    """<!DOCTYPE html>
<html lang=en><head><title>{{ name }}</title>
<!-- <link rel="canonical" href="/old"> -->
<script>document.write('<link rel="canonical" href="/script">')</script>
<LINK href='ADDRESS' REL=canonical>
</head><body>"""
    + "text " * 200
)


def product(name):
    return PRODUCTS["".join(filter(str.isalnum, name.replace("%20", "")))]


def flask_shop(is_streamed):
    app = flask.Flask(__name__)
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, CANONICAL)
    template = TEMPLATE.replace("ADDRESS", "{{ url_for('page', name=name, _external=True) }}")
    render = flask.stream_template_string if is_streamed else flask.render_template_string

    @app.get("/p/<name>")
    def page(name):
        return render(template, name=product(name))

    return lambda target, **how: call_wsgi(app, make_environ(target, **how))


def fastapi_shop(is_streamed):
    app = FastAPI()
    app.add_middleware(GZipMiddleware)
    app.add_middleware(URLNormASGIMiddleware, policy=CANONICAL)
    templates = Jinja2Templates(env=Environment(autoescape=True))
    template = templates.env.from_string(TEMPLATE.replace("ADDRESS", "{{ name }}"))

    @app.api_route("/p/{name}", methods=["GET", "HEAD"])
    def page(request: Request, name: str):
        if is_streamed:
            return StreamingResponse(template.generate(name=product(name)), media_type="text/html")
        return templates.TemplateResponse(request, template, {"name": product(name)})

    return lambda target, **how: asyncio.run(call_asgi(app, make_scope(target, **how)))


def django_page(request, name):
    template = Engine().from_string(TEMPLATE.replace("ADDRESS", "{% url 'page' name %}"))
    html = template.render(Context({"name": product(name)}))

    async def lines():
        for line in html.splitlines(keepends=True):
            yield line

    stream = {"sync": html.splitlines(keepends=True), "async": lines()}.get(request.GET.get("as"))
    return StreamingHttpResponse(stream) if stream else HttpResponse(html)


urlpatterns = [path("p/<name>", django_page, name="page")]


def django_shop(is_streamed, handler=WSGIHandler, stream="sync"):
    ours = "urlnorm_middleware.django.URLNormMiddleware"
    middleware = [ours, "django.middleware.gzip.GZipMiddleware"]

    @override_settings(ROOT_URLCONF=__name__, MIDDLEWARE=middleware, URLNORM=CANONICAL)
    def get(target, **how):
        if is_streamed:
            target += f"?as={stream}"
        if handler is WSGIHandler:
            return call_wsgi(handler(), make_environ(target, **how))
        return asyncio.run(call_asgi(handler(), make_scope(target, **how)))

    return get


SHOPS = {
    "flask": flask_shop,
    "fastapi": fastapi_shop,
    "django": django_shop,
    "django, async stream": lambda streamed: django_shop(streamed, WSGIHandler, "async"),
    "django-asgi": lambda streamed: django_shop(streamed, ASGIHandler),
    "django-asgi, async stream": lambda streamed: django_shop(streamed, ASGIHandler, "async"),
}


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
@pytest.mark.parametrize("shop", SHOPS.values(), ids=SHOPS)
@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    "how",
    [{}, {"method": "HEAD"}, {"mount": "/shop"}, {"headers": {"Accept-Encoding": "gzip"}}],
    ids=str,
)
def test_a_shop_has_one_address_a_page(shop, is_streamed, how):
    get, mount = shop(is_streamed), how.get("mount", "")
    links = {
        "/p/blue+widget": "/p/blue%20widget",
        "/p/blue%2520widget%20": "/p/blue%20widget",
        "/p/C+++&+K%C3%B6ln": "/p/C++%20&%20K%C3%B6ln",
    }
    for link, address in links.items():
        assert get(link, **how).location.partition("?")[0] == mount + address
    own = get("/p/1+1", **how)
    assert own.status == 200
    if not how:
        assert (own.body.count(b"<title>1+1"), own.body.count(b"text ")) == (1, 200)


HEAD = b"<link rel=canonical href='/a b'>"


def wsgi_stream(chunks, is_served=True, writes=False):
    def app(environ, start_response):
        is_missing = "urlnorm.probe" in environ and not is_served
        write = start_response(
            "404 No" if is_missing else "200 OK", [("Content-Type", "text/html")]
        )
        if "urlnorm.probe" in environ:
            return []
        return map(lambda chunk: write(chunk) or b"", chunks) if writes else chunks  # noqa: C417

    return URLNormWSGIMiddleware(app, CANONICAL)


def test_under_wsgi_a_page_is_read_no_further_than_its_head():
    chunks = iter([b"<head>", b"</head>", b"body"])
    body = wsgi_stream(chunks)(make_environ("/a+b"), lambda *_: None)
    assert (list(chunks), list(body)) == ([b"body"], [b"<head>", b"</head>"])


@pytest.mark.parametrize("chunk", [b"", b"x" * 10_000], ids=["slow", "fast"])
def test_under_wsgi_an_endless_duplicate_is_redirected(chunk, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.core.decision._PAGE_SECONDS", 0.01 + len(chunk))
    assert call_wsgi(wsgi_stream(chain([HEAD], repeat(chunk))), make_environ("/a+b")).status == 301


@pytest.mark.parametrize("options", [{"is_served": False}, {"writes": True}], ids=str)
def test_under_wsgi_a_large_page_that_stays_is_whole(options):
    chunks = [HEAD, *(bytes([number]) * 100_000 for number in range(30))]
    assert call_wsgi(wsgi_stream(chunks, **options), make_environ("/a+b")).body == b"".join(chunks)


@pytest.mark.anyio
async def test_under_asgi_a_page_goes_out_once_its_head_is_read():
    sent = []

    async def stream():
        yield b"<head>"
        assert sent == []
        yield b"</head>"
        assert len(sent) == 3

    app = URLNormASGIMiddleware(StreamingResponse(stream(), media_type="text/html"), CANONICAL)
    await exchange(app, make_scope("/a+b"), sent=sent)
    assert len(sent) == 4


@pytest.mark.anyio
@pytest.mark.parametrize(("status", "outcome"), [(200, 301), (404, 200)])
@pytest.mark.parametrize("extensions", [{}, {"http.response.pathsend": {}}], ids=str)
async def test_under_asgi_a_large_file_waits_for_the_probe(tmp_path, status, outcome, extensions):
    file, sent, progress = tmp_path / "big.pdf", [], []
    file.write_bytes(b"%PDF" * 10**6)

    async def app(scope, receive, send):
        async def counting_send(message):
            await send(message)
            progress.append(message["type"])

        if "urlnorm.probe" not in scope:
            response = FileResponse(file, headers={"Link": "</a%20b>; rel=canonical"})
            return await response(scope, receive, counting_send)
        await anyio.sleep(0.05)
        assert len(progress) <= (1 if extensions else 18)
        return await HTMLResponse(status_code=status)(scope, receive, send)

    scope = make_scope("/a+b", extensions=extensions)
    await exchange(URLNormASGIMiddleware(app, CANONICAL), scope, sent=sent)
    assert sent[0]["status"] == outcome
    size = sum(len(message.get("body", b"")) for message in sent)
    assert size == (4 * 10**6 if outcome == 200 and not extensions else 0)


def test_fastapis_422_hides_no_repair():
    app, order = FastAPI(), uuid.UUID(int=1)
    app.add_middleware(URLNormASGIMiddleware)
    City = enum.StrEnum("City", {"NEW_YORK": "New York"})

    @app.get("/orders/{id}")
    def read_order(id: uuid.UUID):
        return id

    @app.get("/city/{city}")
    def read_city(city: City):
        return city

    client = TestClient(app)
    assert client.get(f"/orders/{order}%20").json() == str(order)
    assert client.get("/city/New+York").json() == "New York"
    assert client.get("/city/Old+York").status_code == 422


@pytest.mark.anyio
async def test_an_html_file_that_the_server_sends_by_its_path(tmp_path):
    (tmp_path / "page.html").write_bytes(HEAD)
    app = URLNormASGIMiddleware(FileResponse(tmp_path / "page.html"), CANONICAL)
    scope = make_scope("/a+b", extensions={"http.response.pathsend": {}})
    assert (await call_asgi(app, scope)).location == "/a%20b"


@pytest.mark.parametrize("coding", ["br", "zstd", "gzip"])
def test_behind_flask_compress_and_with_a_304(coding):
    app = flask.Flask(__name__)
    Compress(app)
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, CANONICAL)

    @app.get("/p/<name>")
    def page(name):
        html = TEMPLATE.replace("ADDRESS", flask.url_for("page", name=product(name)))
        response = flask.make_response(html)
        response.last_modified = 0
        return response.make_conditional(flask.request)

    get, accepting = app.test_client().get, {"Accept-Encoding": coding}
    revisiting = accepting | {"If-Modified-Since": "Thu, 01 Jan 2026 00:00:00 GMT"}
    assert get("/p/1+1", headers=accepting).content_encoding == coding
    assert get("/p/1+1", headers=revisiting).status_code == 304
    for headers in (accepting, revisiting):
        assert get("/p/blue+widget", headers=headers).location == "/p/blue%20widget"


def test_under_wsgi_a_slow_page_goes_out_with_the_first_chunk_after_its_time(monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.core.decision._PAGE_SECONDS", -1)
    chunks = iter([b"<head>", b"<meta>", HEAD])
    body = wsgi_stream(chunks)(make_environ("/a+b"), lambda *_: None)
    assert (next(chunks), list(body)) == (b"<meta>", [b"<head>", HEAD])


@pytest.mark.parametrize(("method", "kind"), [("GET", "text/event-stream"), ("HEAD", "text/plain")])
def test_under_wsgi_a_duplicate_that_may_be_quiet_is_not_read(method, kind):
    events = iter([b"first", b"second"])

    def app(environ, start_response):
        start_response("200 OK", [("Content-Type", kind), ("Link", "</a%20b>; rel=canonical")])
        return events

    reply = call_wsgi(URLNormWSGIMiddleware(app, CANONICAL), make_environ("/a+b", method))
    assert (reply.status, next(events)) == (301, b"first")
