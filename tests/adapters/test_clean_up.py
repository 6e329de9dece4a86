"""Whatever Starlette and FastAPI do after a real request, they do after a call that is dropped."""

import gc
import os
from itertools import repeat

import anyio
import pytest
from fastapi import BackgroundTasks, Depends, FastAPI, Request
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response, StreamingResponse

from tests.clock import GIVE_UP_SECONDS
from tests.hosts import call_asgi, exchange, make_scope
from urlnorm_middleware import Policy, URLNormASGIMiddleware

pytestmark = [
    pytest.mark.anyio,
    # Starlette never closes a stream's iterator, also when a real client leaves. Only trio minds.
    pytest.mark.filterwarnings("ignore:Async generator 'starlette.concurrency:ResourceWarning"),
]

arrangements = pytest.mark.parametrize(
    "arrangement", ["added", "wrapped", "middleware inside", "middleware outside"]
)


async def call_next(request, call):
    return await call(request)


def arrange(app, arrangement, policy=None):
    if arrangement == "middleware inside":
        app.middleware("http")(call_next)
    if arrangement == "wrapped":
        return URLNormASGIMiddleware(app, policy)
    app.add_middleware(URLNormASGIMiddleware, policy=policy)
    if arrangement == "middleware outside":
        app.middleware("http")(call_next)
    return app


@pytest.fixture(scope="module")
def gigabyte(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "big"
    path.touch()
    os.truncate(path, 1024**3)
    return path


def site(kind, gigabyte, ran, pause):
    """An app with every style of clean-up, in which only "a+b c" exists."""

    def without_try(name: str):
        yield
        ran.append((name, "no try"))

    async def with_else(name: str):
        try:
            yield
        except BaseException:
            ran.append((name, "rolled back"))
            raise
        else:
            ran.append((name, "else"))

    async def with_finally(name: str):
        try:
            yield
        finally:
            await pause(name)
            ran.append((name, "finally"))

    async def task(name):
        await pause(name)
        ran.append((name, "task"))

    app = FastAPI(exception_handlers={500: lambda *_: ran.append("error handler")})

    @app.get("/{name}", dependencies=[*map(Depends, [with_finally, with_else, without_try])])
    async def view(name: str):
        how = {"status_code": 200 if name == "a+b c" else 404}
        how["background"] = BackgroundTask(task, name)
        if kind == "plain" or name == "a+b+c":
            return Response(b"page", **how)
        if kind == "endless":
            return StreamingResponse(repeat(b"more"), **how)
        return FileResponse(gigabyte, **how)

    return app


def running_tasks():
    # trio closes the iterator that Starlette leaves behind in a task of its own.
    return {task.id for task in anyio.get_running_tasks() if "asyncgen" not in task.name}


def all_styles(*names):
    return sorted(
        (name, style) for name in names for style in ("task", "no try", "else", "finally")
    )


@arrangements
@pytest.mark.parametrize("kind", ["plain", "endless", "gigabyte"])
async def test_every_clean_up_runs_and_the_redirect_does_not_wait_for_the_last(
    arrangement, kind, gigabyte, caplog
):
    ran, sent = [], []

    async def until_redirected(name):
        await anyio.sleep(0.001)
        while name == "a+b c" and not sent:
            await anyio.sleep(0.001)

    app = arrange(site(kind, gigabyte, ran, until_redirected), arrangement)
    tasks_before = running_tasks()

    await exchange(app, make_scope("/a+b+c"), sent=sent)

    assert sent[0]["status"] == 301
    assert (sorted(ran), caplog.records) == (all_styles("a+b+c", "a b c", "a+b c"), [])
    assert running_tasks() == tasks_before
    assert str(gigabyte) not in {os.path.realpath(f"/dev/fd/{fd}") for fd in os.listdir("/dev/fd")}
    gc.collect(1)  # Whatever is still open warns now, which fails the test.


@arrangements
@pytest.mark.parametrize("kind", ["plain", "endless", "gigabyte"])
async def test_a_dropped_rewritten_call_cleans_up(arrangement, kind, gigabyte, caplog):
    ran = []
    app = site(kind, gigabyte, ran, lambda name: anyio.sleep(0.001))
    policy = Policy(action="rewrite", exclude=["/a+b c", "/a b+c"])
    reply = await call_asgi(arrange(app, arrangement, policy), make_scope("/a+b+c"))
    assert (reply.status, sorted(ran), caplog.records) == (404, all_styles("a+b+c", "a b c"), [])
    gc.collect(1)


@pytest.mark.slow
async def test_clean_up_has_no_time_limit(gigabyte, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.adapters.dropped._MAX_SECONDS", 0.1)
    ran = []

    async def request(arrangement):
        app = arrange(site("gigabyte", gigabyte, ran, lambda name: anyio.sleep(1)), arrangement)
        await exchange(app, make_scope("/a+b+c"))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(request, "added")
        tasks.start_soon(request, "middleware inside")
    assert sorted(ran) == all_styles(*["a+b+c", "a b c", "a+b c"] * 2)


@arrangements
async def test_a_rewritten_view_and_its_background_task_run_once(arrangement):
    ran, app = [], FastAPI()

    @app.get("/a b")
    def view(tasks: BackgroundTasks):
        ran.append("view")
        tasks.add_task(ran.append, "background task")
        return StreamingResponse([b"one ", b"two"])

    app = arrange(app, arrangement, Policy(action="rewrite"))
    assert (await call_asgi(app, make_scope("/a+b"))).body == b"one two"
    assert ran == ["view", "background task"]


@pytest.mark.parametrize("action", ["redirect", "rewrite"])
async def test_a_long_poll_hears_the_client_leave(action):
    polls, app = [], FastAPI()

    @app.get("/a b")
    async def view(request: Request):
        while not await request.is_disconnected():
            polls.append(True)
            await anyio.sleep(0.001)

    async def receive():
        if len(polls) < 5:
            await anyio.sleep_forever()
        return {"type": "http.disconnect"}

    async def send(message):
        pass

    with anyio.fail_after(GIVE_UP_SECONDS):
        await arrange(app, "added", Policy(action=action))(make_scope("/a+b"), receive, send)
    assert len(polls) == 5


@pytest.mark.parametrize(
    ("offered", "spec", "probes_spec"),
    [({}, "2.1", "2.1"), ({}, "2.3", "2.3"), ({"http.response.pathsend": {}}, "2.5", "2.3")],
    ids=["as hypercorn", "as uvicorn", "a server with pathsend"],
)
async def test_a_probe_offers_nothing_that_its_request_did_not(offered, spec, probes_spec):
    offers = []

    async def app(scope, receive, send):
        offers.append((scope["extensions"], scope["asgi"]["spec_version"]))
        await Response(status_code=404)(scope, receive, send)

    scope = make_scope("/a+b", extensions=offered, asgi={"spec_version": spec})
    await exchange(URLNormASGIMiddleware(app), scope)
    assert offers == [(offered, spec), (offered, probes_spec)]
