"""`assert_no_mangled_links` with the frameworks' own test clients."""

import asyncio
import gzip
import re
import subprocess
import sys
from itertools import repeat
from urllib.parse import quote_plus

import flask
import httpx
import httpx2
import pytest
import werkzeug
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse, StreamingHttpResponse
from django.test import AsyncClient, Client, override_settings
from django.urls import re_path
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.testclient import TestClient

from tests.hosts import call_asgi, make_scope
from tests.programs import ROOT, free_port
from tests.tools.crawl.planted import HTML, PLANTED, failure, links, planted_site, static, view
from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware
from urlnorm_middleware.testing import assert_no_mangled_links


def flask_client(action, view=view):
    app = flask.Flask(__name__, static_folder=None)
    app.testing = True

    @app.get("/")
    @app.get("/<path:_>")
    def page(_=""):
        status, headers, body = view(flask.request.path, flask.request.host_url[:-1])
        return body, status, headers

    if action:
        app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, Policy(action=action))
    return app.test_client()


def fastapi_client(action, view=view):
    app = FastAPI()

    @app.get("/{_:path}")
    async def page(request: Request):
        status, headers, body = view(request.scope["path"], "http://testserver")
        return Response(body, status, headers)

    if action:
        app.add_middleware(URLNormASGIMiddleware, policy=Policy(action=action))
    return TestClient(app)


def django_page(request):
    status, headers, body = request.META["test.view"](request.path, f"http://{request.get_host()}")
    kind = HttpResponse if isinstance(body, bytes) else StreamingHttpResponse
    return kind(body, status=status, headers=headers)


urlpatterns = [re_path("", django_page)]


def django_client(action, view=view):
    client = Client(**{"test.view": view})
    with override_settings(URLNORM={"action": action or "report"}):
        client.handler.load_middleware()
    return client


def httpx_client(action, view=view):
    transport = httpx.WSGITransport(flask_client(action, view).application)
    return httpx.Client(transport=transport, base_url="http://u:secret@site", follow_redirects=True)


clients = pytest.mark.parametrize(
    "client_for", [flask_client, fastapi_client, django_client, httpx_client]
)


@pytest.fixture(autouse=True)
def _urls():
    with override_settings(ROOT_URLCONF=__name__):
        yield


def pages(statuses):
    """A view that raises for every path but these."""
    return lambda path, origin: (
        (200, HTML, page.encode()) if isinstance(page := statuses[path], str) else page
    )


@clients
@pytest.mark.parametrize("action", [None, "redirect", "rewrite"])
@pytest.mark.sample("action")
def test_the_planted_links_and_no_others(client_for, action):
    report = failure(client_for(action))
    assert dict(re.findall(r"\w: (/.*) -> (.*)", report.replace("ö", "%C3%B6"))) == {
        link: page for link, (_, page) in PLANTED.items()
    }
    assert ("repairable: /wiki/San%2520Jose" in report) == (action is None)
    assert "not complete" not in report
    assert "secret" not in report


@clients
@pytest.mark.parametrize("action", [None, "redirect"])
def test_a_view_may_raise_for_an_address_that_we_made_up(client_for, action):
    site = {"/": links("/c++", "/x+y"), "/c++": "", "/x+y": (404, {}, b"")}
    assert_no_mangled_links(client_for(action, pages(site)))


@clients
def test_a_page_that_raises_fails_the_test(client_for):
    report = failure(client_for(None, pages({"/": links("/gone")})))
    assert re.search("not complete: /gone: it (raised KeyError: '/gone'|answered 500)", report)


@clients
def test_a_view_that_raises_for_a_file_fails_only_a_strict_test(client_for):
    client = client_for(None, pages({"/": "<img src=/a%20b.png>"}))
    assert_no_mangled_links(client)
    assert "not complete: /a%20b.png: it " in failure(client, strict=True)


def test_a_large_gzipped_page():
    body = gzip.compress((" " * 2**20 + links("/a b")).encode())
    assert "/a b" in failure(werkzeug.Client(static({"/": (200, HTML, body)})))


def test_werkzeugs_own_client():
    assert "/a b" in failure(werkzeug.Client(static({"/": links("/a b")})))


def test_an_endless_stream_in_fastapi():
    app = FastAPI()
    app.get("/")(lambda: HTMLResponse(links("/events")))
    app.get("/events")(lambda: StreamingResponse(repeat("1\n\n"), media_type="text/event-stream"))
    assert_no_mangled_links(TestClient(app))


@pytest.mark.parametrize("client_for", [flask_client, django_client, httpx_client])
def test_endless_bodies(client_for):
    site = {"/": links("/events", "/page"), "/page": (200, HTML, repeat(b"x" * 2**16))}
    site["/events"] = 200, {"Content-Type": "text/event-stream"}, repeat(b"data: 1\n\n")
    assert "/page: only its first 5 MiB" in failure(client_for(None, pages(site)))


class WaitingTransport(httpx2.BaseTransport):
    """Returns only once the app has, as the transport of Starlette 0.50 does."""

    def __init__(self, app):
        self.app = app

    def handle_request(self, request):
        reply = asyncio.run(call_asgi(self.app, make_scope(request.url.raw_path.decode())))
        return httpx2.Response(reply.status, headers=reply.headers, content=reply.body)


def waiting_client(app):
    client = TestClient(app)
    client._transport = WaitingTransport(app)
    return client


@pytest.mark.parametrize(
    ("media", "pause", "cause"),
    [
        ("text/event-stream", 0, "1 mangled link in 2 pages, 0 broken\n"),
        ("text/html", 0, "/stream: only its first 5 MiB"),
        ("text/html", 1, "/stream: its body took over"),
    ],
    ids=["events", "endless page", "dripping page"],
)
def test_an_endless_stream_with_a_client_that_waits(monkeypatch, skip_time, media, pause, cause):
    monkeypatch.setattr("urlnorm_middleware.adapters.dropped._MAX_SECONDS", 0.05)

    async def app(scope, receive, send):
        if scope["path"] != "/stream":
            return await HTMLResponse(links("/stream", "/a b"))(scope, receive, send)
        headers = [(b"content-type", media.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        while True:  # It does not listen for the client to leave.
            await send({"type": "http.response.body", "body": b"x" * 2**16, "more_body": True})
            skip_time(pause)

    assert cause in failure(waiting_client(app))


def test_flask_that_prefers_https():
    app = flask.Flask(__name__)
    app.config["PREFERRED_URL_SCHEME"] = "https"
    app.get("/")(
        lambda: links("/a b") if flask.request.is_secure else flask.redirect("https://localhost/")
    )
    assert "on https://localhost/" in failure(app.test_client())


def test_an_api_in_fastapi():
    app = FastAPI()

    @app.get("/")
    def index(request: Request):
        return {"cities": [str(request.url_for("city", name=quote_plus("New York")))]}

    @app.get("/cities/{name}")
    def city(name: str):
        return {"name": name} if name == "New York" else Response(status_code=404)

    assert "repairable: /cities/New+York -> /cities/New%20York" in failure(TestClient(app))


def test_an_async_stream_in_django():
    async def stream():
        yield links("/a b").encode()

    assert "/a b" in failure(django_client(None, pages({"/": (200, HTML, stream())})))


@pytest.mark.parametrize(
    ("media", "pause", "cause"),
    [
        ("text/event-stream", 0, "1 mangled link in 2 pages, 0 broken\n"),
        ("text/html", 0, "/stream: only its first 5 MiB"),
        ("text/html", 60, "/stream: its body took over"),
    ],
    ids=["events", "endless page", "silent page"],
)
def test_an_endless_async_stream_in_django(skip_time, media, pause, cause):
    ended = []

    async def stream():
        try:
            while True:
                ended.append(False)
                yield b"x" * 2**16
                skip_time(pause)
                await asyncio.sleep(pause)
        finally:
            ended.append(True)

    site = {"/": links("/stream", "/a b"), "/stream": (200, {"Content-Type": media}, stream())}
    assert cause in failure(django_client(None, pages(site | {"/a b": ""})))
    assert ended == [] if "event" in media else ended[-1]


def test_a_body_that_drips(skip_time):
    site = {"/": (200, HTML, (skip_time(1) or b"x" for _ in range(99)))}
    assert "its body took over" in failure(flask_client(None, pages(site)))


def test_it_uses_the_clients_login():
    app = flask.Flask(__name__)
    app.secret_key = "only for tests"
    app.get("/", endpoint="home")(lambda: links("/logout", "/account"))
    app.get("/logout", endpoint="out")(lambda: flask.session.clear() or "")
    app.get("/account")(lambda: links("/a b") if "user" in flask.session else ("", 403))
    client = app.test_client()
    assert "/account: it answered 403; log the client in first" in failure(client)
    with client.session_transaction() as session:
        session["user"] = "ann"
    assert "/a b" in failure(client)


def test_its_keywords():
    urls = "".join(f"<url><loc>https://shop.example/{name}</loc></url>" for name in ("c d", "e"))
    sitemap = 200, {}, f"<urlset>{urls}</urlset>".encode()
    site = {"/": links("/2"), "/2": "", "/other": links("/a b"), "/sitemap.xml": sitemap}
    client = flask_client(None, pages(site))
    with pytest.warns(UserWarning, match=r'pass hosts=\["shop.example"\]'):
        assert_no_mangled_links(client)
    assert "/c d" in failure(client, hosts=["shop.example"])
    assert "on https://site/other" in failure(client, start="https://site/other")
    assert "on https://site/other" in failure(client, start=["https://site/2", "/other"])
    assert "limit of 1" in failure(client, max_pages=1)
    assert_no_mangled_links(client, start="/other", policy=Policy(exclude=["/a ", "/sitemap"]))


def test_httpx_on_a_live_site(serve):
    with httpx.Client(base_url=serve(planted_site("redirect")), trust_env=False) as client:
        assert f"{len(PLANTED)} mangled links" in failure(client)
        assert "ConnectError" in failure(client, start=f"http://127.0.0.1:{free_port()}/")


@pytest.mark.parametrize(
    ("client", "options", "message"),
    [
        (AsyncClient, {}, "AsyncClient is async; pass a sync client"),
        (httpx.AsyncClient, {}, "AsyncClient is async; pass a sync client"),
        (WSGIHandler, {}, "client must be the test client of Flask"),
        (httpx.Client, {}, "the client has no base_url"),
        (Client, {"hosts": "shop.example"}, "hosts must be a list"),
        (Client, {"max_pages": 0}, "max_pages must be 1 or more"),
        (Client, {"exclude": ["("]}, "is no regular expression"),
        (Client, {"exclude": [1]}, "exclude takes regular expressions"),
        (Client, {"ignore": ["working"]}, "ignore takes literal, repairable"),
        (Client, {"start": []}, "start must name at least one page"),
        (Client, {"start": ["/", "http://other/"]}, "must be on one site"),
        (Client, {"start": "ftp://site/"}, "not an http or https URL"),
        (Client, {"policy": {}}, "policy must be a Policy"),
    ],
)
def test_a_bad_argument_is_named(client, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        assert_no_mangled_links(client(), **options)


@pytest.mark.parametrize("own", [None, "application/vnd.api+json"])
def test_the_clients_own_accept_and_user_agent_are_kept(own):
    app, seen = flask.Flask(__name__), set()

    @app.route("/")
    def home():
        chosen = flask.request.accept_mimetypes.best_match(["text/html", own or "text/csv"])
        seen.add((chosen, flask.request.headers["User-Agent"]))
        return links("/")

    client = app.test_client()
    client.environ_base |= {"HTTP_USER_AGENT": "mine"} | ({"HTTP_ACCEPT": own} if own else {})
    assert_no_mangled_links(client)
    assert seen == {(own or "text/html", "mine")}


def test_it_runs_without_the_libraries_of_the_command():
    code = """if True:
        import sys, werkzeug
        sys.modules |= dict.fromkeys(["chardet", "httpcore", "httpx", "python_calamine", "xopen"])
        from urlnorm_middleware.testing import assert_no_mangled_links
        page = werkzeug.Response("<a href=/2>", mimetype="text/html")
        assert_no_mangled_links(werkzeug.Client(page))
    """
    run = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    code = "from urlnorm_middleware.testing import *; assert_no_mangled_links(None)"
    run = subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT, capture_output=True)
    assert b'needs the extra: pip install "urlnorm-middleware[testing]"' in run.stderr
    monkeypatch.setitem(sys.modules, "lxml", None)
    with pytest.raises(ImportError, match="needs the extra"):
        assert_no_mangled_links(None)


@pytest.mark.slow
def test_djangos_database_sitemaps_and_feeds():
    """The project has its own settings and a database in a file, so it needs its own process."""
    command = [sys.executable, "-W", "error", "-m", "tests.tools.crawl.django_project"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "Ran 2 tests" in run.stderr, run.stderr
