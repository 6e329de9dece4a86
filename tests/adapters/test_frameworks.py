"""Werkzeug, Flask, Starlette and FastAPI apps, through httpx and their own clients."""

from contextlib import ExitStack
from urllib.parse import quote

import anyio
import flask
import httpx
import pytest
import werkzeug
from asgiref.wsgi import WsgiToAsgi
from fastapi import FastAPI, Request
from flask_cors import cross_origin
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.testclient import TestClient
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.middleware.shared_data import SharedDataMiddleware

from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware

LINKS = {
    "/docs/Annual+Report.txt": "Annual Report.txt",
    "/docs/Annual%252520Report.txt": "Annual Report.txt",
    "/docs/Annual%20Report.txt%20": "Annual Report.txt",
    "/docs/C+++Primer.txt": "C++ Primer.txt",
    "/docs/Price+List.txt": "Price+List.txt",
    "/docs/No+File.txt": None,
}


@pytest.fixture
def files(tmp_path):
    for name in ("Annual Report.txt", "C++ Primer.txt", "Price+List.txt", "Price List.txt"):
        (tmp_path / name).write_text(name)
    return tmp_path


@pytest.fixture(params=["redirect", "rewrite"])
def policy(request):
    return Policy(action=request.param)


@pytest.fixture
def backend(anyio_backend):
    return {"backend": anyio_backend[0], "backend_options": anyio_backend[1]}


def assert_links_work(get):
    responses = {link: get(link, follow_redirects=True) for link in LINKS}
    assert {
        link: r.text if r.status_code != 404 else None for link, r in responses.items()
    } == LINKS


def werkzeug_app(files, policy):
    return URLNormWSGIMiddleware(SharedDataMiddleware(NotFound(), {"/docs": str(files)}), policy)


def flask_app(files, policy):
    app = flask.Flask(__name__, static_folder=files, static_url_path="/docs")
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, policy)
    return app


@pytest.mark.parametrize("build", [werkzeug_app, flask_app])
def test_wsgi_static_files(build, files, policy):
    app = build(files, policy)
    with httpx.Client(transport=httpx.WSGITransport(app), base_url="http://site") as client:
        assert_links_work(client.get)
    client = app.test_client() if build is flask_app else werkzeug.Client(app)
    with ExitStack() as stack:
        assert_links_work(lambda link, **how: stack.enter_context(client.get(link, **how)))


def test_a_literal_space_from_flasks_client(files):
    response = flask_app(files, None).test_client().get("/docs/a b", base_url="http://site/app")
    assert response.location == "/app/docs/a%20b"


@pytest.mark.parametrize("framework", [Starlette, FastAPI])
def test_asgi_static_files(framework, files, policy, backend):
    app = framework()
    app.mount("/docs", StaticFiles(directory=files))
    app.add_middleware(URLNormASGIMiddleware, policy=policy)

    async def fetch(link, how):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.get(f"http://site{link}", **how)

    assert_links_work(lambda link, **how: anyio.run(fetch, link, how, **backend))
    with TestClient(app, **backend) as client:
        assert_links_work(client.get)


def test_flask_inside_an_asgi_app():
    app = flask.Flask(__name__)
    app.get("/a b")(lambda: "text")
    client = TestClient(URLNormASGIMiddleware(WsgiToAsgi(app)))
    assert client.get("/a+b").text == "text"


def mounted_wsgi(prefix, how):
    app = werkzeug_app_serving("/a b")
    if how == "DispatcherMiddleware":
        client = werkzeug.Client(DispatcherMiddleware(NotFound(), {prefix: app}))
        return client.get(quote(prefix, "/+") + "/a+b").location
    client = werkzeug.Client(ProxyFix(app, x_prefix=1))
    return client.get("/a+b", headers={"X-Forwarded-Prefix": prefix}).location


def werkzeug_app_serving(path):
    view = werkzeug.Request.application(
        lambda request: werkzeug.Response() if request.path == path else NotFound()
    )
    return URLNormWSGIMiddleware(view)


def mounted_asgi(prefix, how):
    app = FastAPI(root_path="" if how == "Mount" else prefix)
    app.get("/a b")(lambda: "text")
    app.add_middleware(URLNormASGIMiddleware)
    client = TestClient(Starlette(routes=[Mount(prefix, app)]) if how == "Mount" else app)
    sent_prefix = "" if how == "root_path, stripped" else quote(prefix, "/+")
    return client.get(sent_prefix + "/a+b", follow_redirects=False).headers["location"]


@pytest.mark.filterwarnings("ignore:The `root_path` parameter is deprecated")
@pytest.mark.parametrize("prefix", ["/app", "/my app", "/c+d"])
@pytest.mark.parametrize(
    ("mounted", "how"),
    [
        *((mounted_wsgi, how) for how in ("DispatcherMiddleware", "ProxyFix")),
        *((mounted_asgi, how) for how in ("Mount", "root_path", "root_path, stripped")),
    ],
)
def test_a_frameworks_mount_is_in_the_location_once(mounted, how, prefix):
    assert mounted(prefix, how) == quote(prefix, "/+") + "/a%20b"


def test_a_websocket_is_rewritten():
    async def endpoint(socket):
        await socket.accept()
        await socket.send_text(socket.scope["path"])
        await socket.close()

    app = Starlette(routes=[WebSocketRoute("/a b", endpoint)])
    app.add_middleware(URLNormASGIMiddleware, policy=Policy(action="rewrite", when="always"))
    with TestClient(app).websocket_connect("/a+b") as socket:
        assert socket.receive_text() == "/a b"


@pytest.mark.parametrize("framework", [Starlette, FastAPI])
def test_a_404_that_is_raised_counts(framework, files, policy, backend, caplog):
    app = framework()
    app.mount("/docs", URLNormASGIMiddleware(StaticFiles(directory=files), policy))
    with TestClient(app, **backend) as client:
        assert_links_work(client.get)
    assert caplog.records == []


@pytest.mark.parametrize("options", [{}, {"when": "always"}], ids=list)
def test_a_layer_outside_finds_the_route_and_the_state_of_a_rewrite(options, backend):
    app = FastAPI()
    app.add_middleware(URLNormASGIMiddleware, policy=Policy(action="rewrite", **options))

    @app.middleware("http")
    async def observe(request: Request, call_next):
        request.state.before = True
        response = await call_next(request)
        response.headers["X-Seen"] = f"{request.scope['route'].path} {request.state.user}"
        return response

    @app.get("/a b")
    async def view(request: Request):
        request.state.user = "ann" if request.state.before else None

    with TestClient(app, **backend) as client:
        assert client.get("/a+b").headers["X-Seen"] == "/a b ann"


@pytest.mark.parametrize(("action", "status"), [("redirect", 301), ("rewrite", 200)])
def test_fastapis_telemetry_gets_one_span_with_the_route_once(files, action, status):
    """FastAPI keeps this in a private part of the scope."""
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    app, inner = FastAPI(telemetry={"tracer_provider": provider}), FastAPI()
    inner.get("/a b")(lambda: "text")
    app.mount("/docs", inner)
    app.add_middleware(URLNormASGIMiddleware, policy=Policy(action=action))

    assert TestClient(app).get("/docs/a+b", follow_redirects=False).status_code == status
    [span] = [each for each in spans.get_finished_spans() if each.parent is None]
    route = "/docs/a b" if action == "rewrite" else "/docs/{path}"
    assert span.attributes["http.route"] == route


def test_a_redirect_has_the_cors_headers_of_a_route():
    app = flask.Flask(__name__)
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app)
    app.get("/a b")(cross_origin()(lambda: "text"))
    response = app.test_client().get("/a+b", headers={"Origin": "https://app.example"})
    assert response.status_code == 301
    assert response.headers["Access-Control-Allow-Origin"] == "https://app.example"
