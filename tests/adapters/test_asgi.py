import gc
from contextvars import ContextVar

import anyio
import pytest

from tests.clock import GIVE_UP_SECONDS, PAGE_SECONDS
from tests.hosts import call_asgi, exchange, make_scope
from urlnorm_middleware import Policy, URLNormASGIMiddleware

pytestmark = pytest.mark.anyio

REWRITE = Policy(action="rewrite")
DISCONNECT = {"type": "http.disconnect"}


def start(status, **more):
    return {"type": "http.response.start", "status": status, "headers": [], **more}


def body(content=b"", more=False):
    return {"type": "http.response.body", "body": content, "more_body": more}


def sending(*messages):
    async def app(scope, receive, send):
        for message in messages:
            await send(message)

    return app


OK = sending(start(200), body(b"ok"))
NOT_FOUND = sending(start(404), body(b"gone"))


def middleware(first=NOT_FOUND, candidate=OK, policy=None):
    """One app answers for /a+b and another for /a%20b."""

    async def app(scope, receive, send):
        await (candidate if scope["path"] == "/a b" else first)(scope, receive, send)

    return URLNormASGIMiddleware(app, policy)


def get(app):
    return call_asgi(app, make_scope("/a+b"))


@pytest.mark.parametrize(
    "scope",
    [
        {"type": "lifespan"},
        make_scope("/K%C3%B6ln%20Hbf?a+b"),
        make_scope("/a+b", type="websocket"),
        make_scope("/a+b", "POST"),
    ],
    ids=["lifespan", "clean", "websocket", "post"],
)
async def test_passes_through_untouched(scope):
    calls = []

    async def app(given, *channels):
        calls.append((given is scope, *channels))

    await URLNormASGIMiddleware(app)(scope, "receive", "send")
    assert calls == [(True, "receive", "send")]


@pytest.mark.parametrize("policy", [None, REWRITE])
async def test_a_stream_is_unbuffered_and_sees_the_client_leave(policy):
    sent, has_left = [], anyio.Event()
    incoming = [{"type": "http.request"}]

    async def receive():
        if incoming:
            return incoming.pop()
        await has_left.wait()
        return DISCONNECT

    async def send(message):
        sent.append(message)
        if len(sent) == 3:
            has_left.set()

    async def stream(scope, receive, send):
        assert (await receive())["type"] == "http.request"
        await sending(start(200), body(b"1", True), body(b"2", True))(scope, receive, send)
        assert await receive() == DISCONNECT

    async def candidate_404(scope, receive, send):
        await receive()
        await NOT_FOUND(scope, receive, send)

    app = middleware(candidate_404 if policy else stream, stream, policy)
    with anyio.fail_after(GIVE_UP_SECONDS):
        await app(make_scope("/a+b"), receive, send)
    assert sent == [start(200), body(b"1", True), body(b"2", True)]


HINT = {"type": "http.response.early_hint", "links": []}
TRAILERS = {"type": "http.response.trailers", "headers": []}
PATHSEND = {"type": "http.response.pathsend", "path": "/404.html"}
PUSH = {"type": "http.response.push", "path": "/style.css", "headers": []}
HOLDABLE = {
    "push": [start(404), PUSH, body(b"a")],
    "chunks": [start(404), body(b"a", True), body(b"b")],
    "trailers": [start(404, trailers=True), body(), TRAILERS | {"more_trailers": True}, TRAILERS],
    "trailers that never come": [start(404, trailers=True), body()],
    "pathsend": [start(404), PATHSEND],
    "pathsend and trailers": [start(404, trailers=True), PATHSEND, TRAILERS],
}
UNHOLDABLE = {
    "big": [start(404), *[body(b"x" * 600_000, True)] * 3, body()],
    "zero-copy": [start(404), {"type": "http.response.zerocopysend", "file": 3}],
    "cut short": [start(404), body(b"a", True)],
    "silence": [],
    "working": [HINT, start(200, trailers=True), PATHSEND, TRAILERS],
}


@pytest.mark.parametrize("messages", HOLDABLE.values(), ids=HOLDABLE)
async def test_a_held_404_is_replaced_or_goes_out_as_it_was(messages):
    assert (await get(middleware(sending(*messages)))).status == 301
    assert await exchange(middleware(sending(*messages), NOT_FOUND), make_scope("/a+b")) == messages


@pytest.mark.parametrize("messages", UNHOLDABLE.values(), ids=UNHOLDABLE)
async def test_what_cannot_be_held_goes_out_as_it_was(messages):
    assert await exchange(middleware(sending(*messages)), make_scope("/a+b")) == messages


@pytest.mark.parametrize("head", ["", '<link rel=canonical href="/a%20b">'], ids=["none", "a link"])
async def test_a_page_with_pathsend_and_trailers_does_not_wait(tmp_path, monkeypatch, head):
    monkeypatch.setattr("urlnorm_middleware.core.decision._PAGE_SECONDS", 2 * GIVE_UP_SECONDS)
    (tmp_path / "page").write_text(head)
    html = start(200, trailers=True, headers=[(b"content-type", b"text/html")])
    messages = [html, PATHSEND | {"path": str(tmp_path / "page")}, TRAILERS]
    app = middleware(sending(*messages), NOT_FOUND, Policy(when="canonical"))
    assert await exchange(app, make_scope("/a+b")) == messages


@pytest.mark.parametrize(
    ("name", "reason"),
    [("big", "is over 1 MiB"), ("zero-copy", "from a file"), ("cut short", "broke off")],
)
async def test_the_event_says_why_a_response_cannot_be_held(name, reason):
    events = []
    app = URLNormASGIMiddleware(sending(*UNHOLDABLE[name]), Policy(on_event=events.append))
    await exchange(app, make_scope("/a+b"))
    assert reason in events[0].reason


async def test_only_the_first_start_of_a_response_counts():
    events = []
    app = sending(start(200), start(404), body())
    await exchange(URLNormASGIMiddleware(app, Policy(on_event=events.append)), make_scope("/a+b"))
    assert [event.outcome for event in events] == ["working"]


@pytest.mark.parametrize("status", [200, 404])
async def test_headers_may_be_an_iterator(status):
    app = sending(start(status, headers=iter([(b"a", b"b")])), body())
    assert (await get(middleware(app, NOT_FOUND))).headers == {"a": "b"}


async def test_the_event_says_that_an_app_sent_nothing():
    events = []
    sent = await exchange(
        middleware(sending(), OK, Policy(on_event=events.append)), make_scope("/a+b")
    )
    assert (sent, [event.reason for event in events]) == ([], ["the request got no answer"])


async def test_nothing_of_a_probe_reaches_the_client():
    app = middleware(candidate=sending(HINT, start(200), body(b"secret")))
    sent = await exchange(app, make_scope("/a+b"))
    assert [message.get("status") or message["body"] for message in sent] == [301, b""]


@pytest.mark.parametrize("listens_early", [True, False])
async def test_an_app_may_wait_for_the_disconnect_after_its_404(listens_early):
    async def app(scope, receive, send):
        await receive()
        async with anyio.create_task_group() as tasks:
            if listens_early:
                tasks.start_soon(receive)
                await anyio.wait_all_tasks_blocked()
            await NOT_FOUND(scope, receive, send)
            assert await receive() == DISCONNECT

    assert (await get(middleware(app))).status == 301


@pytest.mark.parametrize("policy", [None, REWRITE])
@pytest.mark.parametrize("style", ["plain", "child task", "listens"])
async def test_a_dropped_stream_ends_and_cleans_up(style, policy, caplog, monkeypatch):
    monkeypatch.setattr(
        "urlnorm_middleware.adapters.dropped._MAX_SECONDS", 60 if style == "listens" else 0.01
    )
    done = []

    async def stream(send):
        await send(start(404))
        try:
            while True:
                await send(body(b"more", True))
        except OSError:
            done.append("cut")
            raise

    async def app(scope, receive, send):
        await receive()
        try:
            if style == "plain":
                await stream(send)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stream, send)
                if style == "listens":
                    done.append(await receive())
                    tasks.cancel_scope.cancel()
        finally:
            await anyio.sleep(0.001)
            done.append("closed")

    assert (await get(middleware(candidate=app, policy=policy))).body == b"gone"
    assert done == [DISCONNECT if style == "listens" else "cut", "closed"]
    assert caplog.records == []


async def test_a_dropped_body_of_known_length_is_never_cut(monkeypatch, caplog):
    monkeypatch.setattr("urlnorm_middleware.adapters.dropped._MAX_SECONDS", -1)
    done = []

    async def app(scope, receive, send):
        head = start(200, headers=[(b"Content-Length", b"2")])
        await sending(head, body(b"1", True), body(b"2", True), body())(scope, receive, send)
        done.append(True)

    assert ((await get(middleware(candidate=app))).status, done) == (301, [True])


@pytest.mark.parametrize("policy", [None, REWRITE])
async def test_a_call_that_may_be_dropped_declares_the_version_that_listens(policy):
    versions = []

    async def app(scope, receive, send):
        versions.append(scope["asgi"]["spec_version"])
        await NOT_FOUND(scope, receive, send)

    scope = make_scope("/a+b", asgi={"spec_version": "2.4"})
    await exchange(URLNormASGIMiddleware(app, policy), scope)
    assert (versions, scope["asgi"]) == (["2.4", "2.3"], {"spec_version": "2.4"})


@pytest.mark.parametrize("policy", [None, REWRITE])
async def test_every_listener_hears_a_disconnect_that_is_said_once(policy):
    heard = []
    incoming, messages = anyio.create_memory_object_stream(2)

    async def app(scope, receive, send):
        async def listen():
            heard.append((await receive())["type"])

        await listen()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listen)
            tasks.start_soon(listen)
            await anyio.wait_all_tasks_blocked()
            incoming.send_nowait(DISCONNECT)

    async def send(message):
        pass

    with incoming, messages, anyio.fail_after(GIVE_UP_SECONDS):
        incoming.send_nowait({"type": "http.request"})
        await middleware(candidate=app, policy=policy)(make_scope("/a+b"), messages.receive, send)
    assert heard == ["http.request", "http.disconnect", "http.disconnect"]


async def test_a_probe_drops_headers_in_any_letter_case():
    seen = []

    async def app(scope, receive, send):
        seen.extend(scope["headers"])
        await OK(scope, receive, send)

    headers = [(name, b"x") for name in (b"Range", b"IF-MATCH", b"If-None-Match", b"Accept")]
    await exchange(middleware(candidate=app), make_scope("/a+b") | {"headers": headers})
    assert seen == [(b"Accept", b"x")]


@pytest.mark.parametrize(("first", "policy"), [(True, None), (False, REWRITE)])
async def test_a_layer_outside_sees_the_context_of_the_call_that_is_served(first, policy):
    route, tasks = ContextVar("route", default=None), []

    async def app(scope, receive, send):
        assert route.get() is None
        route.set(scope["path"])
        tasks.append(anyio.get_current_task())
        await (OK if first or scope["path"] == "/a b" else NOT_FOUND)(scope, receive, send)

    await get(URLNormASGIMiddleware(app, policy))
    assert (route.get(), tasks[0]) == ("/a+b" if first else "/a b", anyio.get_current_task())


async def test_a_server_that_refuses_the_redirect_lets_the_probe_finish():
    done = []

    async def app(scope, receive, send):
        await OK(scope, receive, send)
        await anyio.sleep(0.01)
        done.append(True)

    async def send(message):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        await middleware(candidate=app)(make_scope("/a+b"), None, send)
    assert done == [True]


@pytest.mark.parametrize("failing", ["first", "candidate"])
async def test_an_error_after_a_dropped_response_is_logged(failing, caplog):
    async def app(scope, receive, send):
        await (NOT_FOUND if failing == "first" else OK)(scope, receive, send)
        raise KeyError

    assert (await get(middleware(**{failing: app}))).status == 301
    assert [(each.levelname, each.exc_info[0]) for each in caplog.records] == [
        ("WARNING", KeyError)
    ]


async def test_an_error_of_a_rewritten_call_that_is_served_reaches_the_server():
    async def app(scope, receive, send):
        await send(start(200))
        raise KeyError

    with pytest.raises(KeyError):
        await get(middleware(candidate=app, policy=REWRITE))


async def test_a_probe_may_be_dropped_inside_a_task_group(caplog):
    async def app(scope, receive, send):
        async with anyio.create_task_group():
            await OK(scope, receive, send)

    assert ((await get(middleware(candidate=app))).status, caplog.records) == (301, [])


@pytest.mark.parametrize("policy", [None, REWRITE])
@pytest.mark.parametrize("error", [KeyError, TimeoutError])
async def test_a_candidate_that_raises_leaves_the_404(policy, error):
    async def app(scope, receive, send):
        raise error

    assert (await get(middleware(candidate=app, policy=policy))).body == b"gone"


@pytest.mark.parametrize("messages", [[], [start(200)], [start(404), body(b"a", True)]], ids=len)
async def test_the_apps_own_error_goes_on_after_what_it_had_sent(messages):
    async def app(scope, receive, send):
        await sending(*messages)(scope, receive, send)
        raise KeyError

    sent = []
    with pytest.raises(KeyError):
        await exchange(middleware(app), make_scope("/a+b"), sent=sent)
    assert sent == messages


@pytest.mark.parametrize("during", ["first call", "hold", "probe", "exists"])
async def test_cancellation_goes_through_and_sends_nothing(during):
    events, sent = [], []

    async def hang(*_):
        scope.cancel()
        await anyio.sleep_forever()

    async def hang_after_start(scope, receive, send):
        await send(start(404))
        await hang()

    options = {
        "first call": {"first": hang},
        "hold": {"first": hang_after_start},
        "probe": {"candidate": hang},
        "exists": {},
    }[during]
    policy = Policy(on_event=events.append, exists=hang if during == "exists" else None)
    with anyio.CancelScope() as scope:
        await exchange(middleware(policy=policy, **options), make_scope("/a+b"), sent=sent)
    assert scope.cancelled_caught is True
    assert sent == []
    assert len(events) == 1


async def test_a_probe_shares_no_state():
    seen = []

    async def app(scope, receive, send):
        seen.append((dict(scope["state"]), list(scope["headers"]), scope["root_path"]))
        scope["state"]["path"] = scope["root_path"] = scope["path"]
        scope["headers"].append((b"a", b"b"))
        scope["session"][scope["path"]] = True
        await NOT_FOUND(scope, receive, send)

    scope = make_scope("/a+b", state={}, session={})
    await exchange(URLNormASGIMiddleware(app), scope)
    assert seen == [({}, [], "")] * 2
    assert (scope["state"], scope["session"]) == ({"path": "/a+b"}, {"/a+b": True})


@pytest.mark.parametrize("kind", ["http", "websocket"])
async def test_a_rewrite_leaves_every_path_key_consistent(kind):
    given = []

    async def app(scope, receive, send):
        given.append(scope)

    scope = make_scope("/%7ea+b?c", mount="/app", type=kind)
    await URLNormASGIMiddleware(app, Policy(action="rewrite", when="always"))(scope, None, None)
    new = {"path": "/app/~a b", "raw_path": b"/app/%7ea%20b", "urlnorm.original": "/app/%7ea+b?c"}
    assert (given, scope["path"]) == ([scope | new], "/app/~a+b")


@pytest.mark.anyio
async def test_a_servers_own_timeout_reaches_the_app():
    async def receive():
        raise TimeoutError

    async def app(scope, receive, send):
        await receive()

    with pytest.raises(TimeoutError):
        await URLNormASGIMiddleware(app)(make_scope("/a+b"), receive, None)


@pytest.mark.anyio
async def test_a_response_that_is_cancelled_on_its_way_out_has_one_event():
    events = []

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        cancelling.cancel()
        await anyio.sleep_forever()

    with anyio.CancelScope() as cancelling:
        await exchange(
            URLNormASGIMiddleware(app, Policy(on_event=events.append)), make_scope("/a+b")
        )
    assert [event.outcome for event in events] == ["working"]


async def test_an_error_after_a_stream_was_cut_is_logged(monkeypatch, caplog):
    monkeypatch.setattr("urlnorm_middleware.adapters.dropped._MAX_SECONDS", -1)

    async def app(scope, receive, send):
        try:
            await sending(start(200), body(b"1", True))(scope, receive, send)
        finally:
            raise KeyError

    assert (await get(middleware(candidate=app))).status == 301
    assert [record.exc_info[0] for record in caplog.records] == [KeyError]


CANONICAL = Policy(when="canonical")
PAGE = start(200, headers=[(b"content-type", b"text/html")])


async def test_a_send_that_is_cancelled_loses_no_start():
    """Starlette cancels its stream when the client leaves, and trio's sends can be cancelled."""
    sent = []

    async def app(scope, receive, send):
        await send(PAGE)
        with anyio.CancelScope() as client_leaves:
            client_leaves.cancel()
            await send(body(b"<body>", True))

    async def send(message):
        await anyio.lowlevel.checkpoint()
        sent.append(message)

    await URLNormASGIMiddleware(app, CANONICAL)(make_scope("/a+b"), None, send)
    assert sent == [PAGE, body(b"<body>", True)]


async def test_an_app_hears_that_the_server_refused_what_was_held():
    sent, heard = [], []

    async def app(scope, receive, send):
        await send(PAGE)
        for _ in range(2):
            try:
                await send(body(b"<body>", True))
            except BrokenPipeError:
                heard.append(True)

    async def send(message):
        sent.append(message)
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        await URLNormASGIMiddleware(app, CANONICAL)(make_scope("/a+b"), None, send)
    assert (sent, heard) == ([PAGE], [True, True])


@pytest.mark.parametrize("coding", [b"identity", b"br"])
async def test_a_slow_page_goes_out_with_the_first_chunk_after_its_time(coding, skip_time):
    sent = []
    head = start(200, headers=[*PAGE["headers"], (b"content-encoding", coding)])
    messages = [head, body(b"<meta>", True), body(b"<meta>", True), body(b"rest")]

    async def app(scope, receive, send):
        await sending(*messages[:2])(scope, receive, send)
        assert sent == []
        skip_time(PAGE_SECONDS + 1)
        await send(messages[2])
        assert sent == messages[:3]
        await send(messages[3])

    await exchange(URLNormASGIMiddleware(app, CANONICAL), make_scope("/a+b"), sent=sent)
    assert sent == messages


async def test_a_large_duplicate_is_redirected_before_its_body_ends():
    async def app(scope, receive, send):
        await receive()
        chunks = body(b"<link rel=canonical href=/a%20b>", True), body(bytes(2**20 + 1), True)
        await sending(PAGE, *chunks)(scope, receive, send)
        assert await receive() == DISCONNECT

    assert (await get(middleware(app, policy=CANONICAL))).location == "/a%20b"


async def test_a_large_duplicate_that_hears_a_disconnect_cancels_no_probe():
    log = []

    async def page(scope, receive, send):
        """It stops its stream when the client leaves, as Starlette does."""
        chunks = body(b"<link rel=canonical href=/a%20b>", True), body(bytes(2**20 + 1), True)
        await receive()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(sending(PAGE, *chunks), scope, receive, send)
            await receive()
            tasks.cancel_scope.cancel()

    async def probe(scope, receive, send):
        await OK(scope, receive, send)
        await anyio.wait_all_tasks_blocked()
        log.append("cleaned up")

    reply = await get(middleware(page, probe, CANONICAL))
    assert (reply.location, log) == ("/a%20b", ["cleaned up"])


@pytest.mark.parametrize("policy", [None, REWRITE, CANONICAL])
async def test_each_call_ends_before_the_next_begins_and_all_share_one_task(policy):
    log, tasks = [], {anyio.get_current_task().id}

    async def app(scope, receive, send):
        log.append("begin")
        tasks.add(anyio.get_current_task().id)
        is_served = policy is CANONICAL or scope["path"] == "/a+b c"
        chunks = body(b"<link rel=canonical href=/a+b%20c>", True), body()
        await sending(PAGE if is_served else start(404), *chunks)(scope, receive, send)
        await anyio.sleep(0.001)
        log.append("end")

    await exchange(URLNormASGIMiddleware(app, policy), make_scope("/a+b+c"))
    assert (log, len(tasks)) == (["begin", "end"] * (2 if policy is CANONICAL else 3), 1)


async def test_a_push_hides_no_canonical_link():
    app = sending(PAGE, PUSH, body(b"<link rel=canonical href=/a%20b>"))
    assert (await get(middleware(app, policy=CANONICAL))).location == "/a%20b"


async def test_the_path_of_a_push_is_no_file_to_read(tmp_path):
    (tmp_path / "other").write_text("<link rel=canonical href=/a%20b>")
    messages = [PAGE, PUSH | {"path": str(tmp_path / "other")}, body(b"<body>")]
    app = middleware(sending(*messages), policy=CANONICAL)
    assert await exchange(app, make_scope("/a+b")) == messages


@pytest.mark.parametrize("ending", ["redirect", "rewrite", "error", "cancellation"])
async def test_a_held_body_is_freed_when_the_request_ends(ending):
    freed = []

    class Body(bytes):
        def __del__(self):
            freed.append(True)

    async def not_found(scope, receive, send):
        await send(start(404))
        await send(body(Body(b"gone")))
        if ending == "error":
            raise KeyError

    async def candidate(scope, receive, send):
        if ending == "cancellation":
            cancelling.cancel()
            await anyio.sleep_forever()
        await OK(scope, receive, send)

    gc.disable()
    try:
        with anyio.CancelScope() as cancelling:
            await get(middleware(not_found, candidate, REWRITE if ending == "rewrite" else None))
        assert freed == [True]
    finally:
        gc.enable()
