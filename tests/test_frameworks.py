"""Werkzeug, Flask, Starlette and FastAPI apps, through httpx and their own clients."""

import asyncio
import gc
import os
from contextlib import ExitStack
from itertools import repeat
from urllib.parse import quote

import anyio
import flask
import httpx
import pytest
import werkzeug
from asgiref.wsgi import WsgiToAsgi
from fastapi import BackgroundTasks, Depends, FastAPI
from starlette.applications import Starlette
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.testclient import TestClient
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.middleware.shared_data import SharedDataMiddleware

from tests.hosts import call_asgi, make_scope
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
def test_asgi_static_files(framework, files, policy, anyio_backend):
    app = framework()
    app.mount("/docs", StaticFiles(directory=files))
    app.add_middleware(URLNormASGIMiddleware, policy=policy)

    async def fetch(link, how):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.get(f"http://site{link}", **how)

    assert_links_work(lambda link, **how: anyio.run(fetch, link, how, backend=anyio_backend))
    with TestClient(app, backend=anyio_backend) as client:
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


async def call_next(request, call):
    return await call(request)


def arrange(app, arrangement, policy=None):
    if arrangement == "BaseHTTPMiddleware inside":
        app.add_middleware(BaseHTTPMiddleware, dispatch=call_next)
    if arrangement == "wrapped":
        return URLNormASGIMiddleware(app, policy)
    app.add_middleware(URLNormASGIMiddleware, policy=policy)
    if arrangement == "BaseHTTPMiddleware outside":
        app.add_middleware(BaseHTTPMiddleware, dispatch=call_next)
    return app


arrangements = pytest.mark.parametrize(
    "arrangement", ["added", "wrapped", "BaseHTTPMiddleware inside", "BaseHTTPMiddleware outside"]
)


# Starlette never closes a stream's iterator, also when a real client leaves. Only trio minds.
@pytest.mark.filterwarnings("ignore:Async generator 'starlette.concurrency:ResourceWarning")
@pytest.mark.anyio
@arrangements
@pytest.mark.parametrize("framework", [Starlette, FastAPI])
@pytest.mark.parametrize("kind", ["plain", "endless", "gigabyte"])
async def test_a_probe_leaves_nothing_behind(framework, arrangement, kind, tmp_path, caplog):
    ran = []
    big = tmp_path / "big"
    big.touch()
    os.truncate(big, 1024**3)

    def respond():
        tasks = BackgroundTasks()
        tasks.add_task(ran.append, "background task")
        if kind == "endless":
            return StreamingResponse(repeat(b"more"), background=tasks)
        return (
            Response(background=tasks) if kind == "plain" else FileResponse(big, background=tasks)
        )

    async def session():
        try:
            yield
        finally:
            ran.append("clean-up")

    app = framework(exception_handlers={500: lambda *_: ran.append("error handler")})
    if framework is FastAPI:
        app.get("/a b", dependencies=[Depends(session)])(respond)
    else:
        app.routes.append(Route("/a b", lambda request: respond()))
    tasks_before = len(anyio.get_running_tasks())

    reply = await call_asgi(arrange(app, arrangement), make_scope("/a+b"))

    assert reply.status == 301
    assert (ran, caplog.records) == (["clean-up"] * (framework is FastAPI), [])
    assert len(anyio.get_running_tasks()) == tasks_before
    assert str(big) not in open_files()
    gc.collect()  # Whatever is still open warns now, which fails the test.


def open_files():
    return {os.path.realpath(f"/dev/fd/{number}") for number in os.listdir("/dev/fd")}


@arrangements
def test_a_rewritten_view_and_its_background_task_run_once(arrangement):
    ran, app = [], FastAPI()

    @app.get("/a b")
    def view(tasks: BackgroundTasks):
        ran.append("view")
        tasks.add_task(ran.append, "background task")
        return StreamingResponse([b"one ", b"two"])

    app = arrange(app, arrangement, Policy(action="rewrite"))
    assert asyncio.run(call_asgi(app, make_scope("/a+b"))).body == b"one two"
    assert ran == ["view", "background task"]


def test_a_probe_closes_a_sync_dependency_of_fastapi():
    ran, app = [], FastAPI()

    def session():
        try:
            yield
        finally:
            ran.append("clean-up")

    app.get("/a b", dependencies=[Depends(session)])(lambda: "text")
    gc.disable()  # It must not take a collection.
    try:
        assert asyncio.run(call_asgi(arrange(app, "added"), make_scope("/a+b"))).status == 301
        assert ran == ["clean-up"]
    finally:
        gc.enable()
