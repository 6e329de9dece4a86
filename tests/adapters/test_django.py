import asyncio
import gc
import threading
from contextlib import ExitStack, closing
from contextvars import ContextVar
from io import BytesIO

import httpx
import pytest
from asgiref.sync import iscoroutinefunction, sync_to_async
from django.core.exceptions import ImproperlyConfigured
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished
from django.db import connection
from django.http import FileResponse, HttpResponse, JsonResponse, StreamingHttpResponse
from django.middleware.csrf import get_token
from django.test import AsyncClient, AsyncRequestFactory, Client, RequestFactory, override_settings
from django.urls import path, re_path

from tests.clock import PAGE_SECONDS
from tests.hosts import call_asgi, call_wsgi, make_environ, make_scope
from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware
from urlnorm_middleware.django import URLNormMiddleware

OURS = "urlnorm_middleware.django.URLNormMiddleware"
SESSIONS = "django.contrib.sessions.middleware.SessionMiddleware"
opened = []


def echo(request):
    opened.extend(request.FILES.values())
    return JsonResponse([request.get_full_path(), request.headers.get("Range")], safe=False)


def download(request):
    opened.append(open(__file__, "rb"))  # noqa: SIM115
    return FileResponse(opened[-1])


async def async_download(request):
    return download(request)


def rotate(request, name):
    """Renew the session's key, as after a login, whether or not there is such a page."""
    request.session.setdefault("user", name)
    if name == "a b c" or request.GET:
        request.session.cycle_key()
    return HttpResponse(request.session["user"], status=404 if "+" in name else 200)


def form(request):
    return HttpResponse(request.body + get_token(request).encode())


def pooled(request, kind, name):
    """Take a connection in the view, and give it back in the stream."""

    def stream():
        try:
            yield b"one "
            if request.GET:
                raise KeyError
            yield b"two"
        finally:
            opened.append("give")

    async def async_stream():
        with closing(stream()) as chunks:
            for chunk in chunks:
                yield chunk
                await asyncio.sleep(60 if name == "a+b c" else 0)

    opened.append("take")
    content = async_stream() if kind == "async" else stream()
    return StreamingHttpResponse(content, status=200 if name == "a+b c" else 404)


def outer(get_response):
    def middleware(request):
        response = get_response(request)
        seen = request.resolver_match.route, request.user.is_anonymous, dict(request.session)
        opened.append((*seen, request.body, request.path))
        return response

    return middleware


class TemporaryFileResponse(FileResponse):
    def close(self):
        super().close()
        opened.append("deleted")


class LoggedResponse(HttpResponse):
    def close(self):
        connection.cursor().close()  # Not allowed in the event loop's thread.
        connection._close()
        connection.connection = None
        super().close()
        opened.append("deleted")


def patched_response():
    response = HttpResponse()
    close = response.close
    response.close = lambda: (close(), opened.append("deleted"))
    return response


def quiet(request, kind, media_type):
    def stream():
        opened.append("read")
        yield b"event"

    async def async_stream():
        yield next(stream())

    content = async_stream() if kind == "async" else stream()
    return StreamingHttpResponse(content, content_type=media_type)


def slow_page(request):
    """Its stream sets a context variable, and uses a thread on both sides of a long wait."""

    async def stream():
        token = STEP.set("head")
        try:
            yield await sync_to_async(bytes)(request.GET["head"], "ascii")
            await request.scope["test.wait"]()
            opened.append("waited")
            yield await sync_to_async(bytes)(b"<body>")
        finally:
            if "reset" in request.GET:
                STEP.reset(token)
            opened.append("closed")

    return HttpResponse() if " " in request.path else StreamingHttpResponse(stream())


STEP = ContextVar("step")

urlpatterns = [
    path("own close/file", lambda request: TemporaryFileResponse(BytesIO(b"text"))),
    path("own close/plain", lambda request: LoggedResponse()),
    path("own close/patched", lambda request: patched_response()),
    path("quiet stream/<kind>/<path:media_type>", quiet),
    re_path("^slow.page$", slow_page),
    path("a b", echo),
    path("members only", lambda request: HttpResponse(status=200 if request.COOKIES else 404)),
    path("a file", download),
    path("async file", async_download),
    path("rotate/<name>", rotate),
    path("a form", form),
    path("pooled/<kind>/<name>", pooled),
]


@pytest.fixture(autouse=True)
def configure():
    opened.clear()
    with ExitStack() as stack:
        stack.enter_context(
            override_settings(
                ROOT_URLCONF=__name__, SESSION_ENGINE="django.contrib.sessions.backends.cache"
            )
        )
        yield lambda **settings: stack.enter_context(override_settings(**settings))


def on_wsgi(target, wrap=lambda app: app, **how):
    return call_wsgi(wrap(WSGIHandler()), make_environ(target, **how))


def on_asgi(target, wrap=lambda app: app, **how):
    return asyncio.run(call_asgi(wrap(ASGIHandler()), make_scope(target, **how)))


def test_djangos_own_clients_follow_the_redirect():
    assert Client().get("/a+b?c=d", follow=True).json() == ["/a%20b?c=d", None]
    assert asyncio.run(AsyncClient().get("/a+b?c=d", follow=True)).json() == ["/a%20b?c=d", None]


def test_through_httpx():
    with httpx.Client(transport=httpx.WSGITransport(WSGIHandler())) as client:
        assert client.get("http://site/a%2520b", follow_redirects=True).json() == ["/a%20b", None]


@pytest.mark.parametrize("get", [on_wsgi, on_asgi])
@pytest.mark.parametrize(("action", "status"), [("redirect", 301), ("rewrite", 200)])
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")  # Any FileResponse.
def test_a_repair_logs_no_404_finishes_once_and_closes(configure, caplog, get, action, status):
    configure(URLNORM={"action": action})
    finished = []

    def on_finished(**_):
        finished.append(True)

    request_finished.connect(on_finished)  # Weakly, so it goes with the test.
    assert get("/a+file").status == status
    assert (finished, caplog.records, [file.closed for file in opened]) == ([True], [], [True])


def test_a_miss_logs_one_404(caplog):
    on_wsgi("/x+y+z")
    assert caplog.messages == ["Not Found: /x+y+z"]


@pytest.mark.parametrize("target", ["/a+file", "/async+file"])
@pytest.mark.parametrize(
    ("get", "wrap"), [(on_wsgi, URLNormWSGIMiddleware), (on_asgi, URLNormASGIMiddleware)]
)
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_a_wrapper_around_django_closes_its_probe(configure, caplog, target, get, wrap):
    configure(MIDDLEWARE=[])
    assert get(target, wrap).status == 301
    assert [file.closed for file in opened] == [True]
    assert caplog.messages == [f"Not Found: {target}"]


def test_async_takes_no_thread_hop():
    threads = set()

    async def get_response(request):
        threads.add(threading.current_thread())
        return HttpResponse(status=200 if request.path == "/a b" else 404)

    middleware = URLNormMiddleware(get_response)
    assert iscoroutinefunction(middleware)
    assert asyncio.run(middleware(RequestFactory().get("/a+b"))).status_code == 301
    assert threads == {threading.current_thread()}


def test_exists_may_use_the_orm_under_asgi(configure):
    def exists(path):
        with connection.cursor() as cursor:
            found = cursor.execute("select %s = '/a b'", [path]).fetchone()[0]
        connection._close()  # Django keeps an in-memory database open, and its thread ends.
        connection.connection = None
        return found

    configure(URLNORM=Policy(exists=exists))
    assert on_asgi("/a+b").location == "/a%20b"


def test_a_probe_that_raises_past_django_leaves_the_404():
    def get_response(request):
        return 1 / 0 if request.path == "/a b" else HttpResponse(status=404)

    assert URLNormMiddleware(get_response)(RequestFactory().get("/a+b")).status_code == 404


def test_a_probe_does_not_see_cached_headers():
    ranges = []

    def get_response(request):
        ranges.append(request.headers.get("Range"))
        return HttpResponse(status=404)

    request = RequestFactory().get("/a+b", headers={"Range": "bytes=0-1"})
    assert "Range" in request.headers
    URLNormMiddleware(get_response)(request)
    assert ranges == ["bytes=0-1", None]


def test_uploads_of_a_rewritten_request_are_closed(configure):
    configure(URLNORM={"action": "rewrite", "when": "always"})
    Client().post("/a+b", {"file": SimpleUploadedFile("a.txt", b"text")})
    assert [file.closed for file in opened] == [True]


@pytest.mark.parametrize("get", [on_wsgi, on_asgi])
@pytest.mark.parametrize("prefix", ["/app", "/my app", "/c+d"])
def test_force_script_name(configure, get, prefix):
    configure(FORCE_SCRIPT_NAME=prefix)
    assert get("/a+b").location == prefix.replace(" ", "%20") + "/a%20b"


@pytest.mark.parametrize("factory", [RequestFactory, AsyncRequestFactory])
def test_a_prefix_that_other_middleware_took_off_the_path_is_the_mount(configure, factory):
    def get_response(request):
        paths = request.path, getattr(request, "scope", {}).get("path", request.path)
        return JsonResponse(paths, safe=False, status=200 if request.path_info == "/a b" else 404)

    def get(action):
        configure(URLNORM={"action": action})
        request = factory().get("/x+y/a+b")
        request.path_info = "/a+b"
        return URLNormMiddleware(get_response)(request)

    assert get("redirect").url == "/x+y/a%20b"
    assert get("rewrite").content == b'["/x+y/a b", "/x+y/a b"]'


def test_whitenoise_files_are_repaired(configure, tmp_path):
    (tmp_path / "Köln Hbf.txt").write_text("text")
    whitenoise = "whitenoise.middleware.WhiteNoiseMiddleware"
    configure(MIDDLEWARE=[OURS, whitenoise], STATIC_ROOT=tmp_path, STATIC_URL="/static/")
    assert Client().get("/static/K%C3%B6ln+Hbf.txt", follow=True).getvalue() == b"text"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("always", "URLNORM must be a Policy or a dict"),
        ({"when": "never"}, "URLNORM: when must be one of"),
        ({"exists": "mysite.nothing"}, "cannot import exists from 'mysite.nothing': No module"),
        ({"overrides": {"/a": {"missing": "os.nothing"}}}, "cannot import missing from 'os.noth"),
        ({"slug": "mysite.slugify"}, "cannot import slug from 'mysite.slugify'"),
        ({"on_event": "print"}, "cannot import on_event from 'print'"),
        ({"on_event": "os.sep"}, "on_event must be a callable"),
        ({"overrides": {"/a": "always"}}, "must be a mapping"),
        ({"WHEN": "always"}, "URLNORM: 'WHEN' is not one of the options action, when"),
    ],
)
def test_a_bad_setting_fails_at_start_up(configure, setting, message):
    configure(URLNORM=setting)
    with pytest.raises(ImproperlyConfigured, match=message):
        WSGIHandler()


@pytest.mark.parametrize(
    "hurtful",
    [
        ["whitenoise.middleware.WhiteNoiseMiddleware", OURS],
        ["django.contrib.auth.middleware.AuthenticationMiddleware", OURS],
        [OURS, "django.middleware.common.BrokenLinkEmailsMiddleware"],
        [OURS, "corsheaders.middleware.CorsMiddleware"],
    ],
    ids=str,
)
def test_a_hurtful_order_gets_a_warning(configure, hurtful):
    configure(MIDDLEWARE=hurtful[::-1])
    URLNormMiddleware(echo)
    configure(MIDDLEWARE=hurtful)
    with pytest.warns(RuntimeWarning, match=f"In MIDDLEWARE, put {OURS} (before|after) "):
        URLNormMiddleware(echo)


def has_a_space(path):
    return " " in path


def test_callables_may_be_dotted_paths(configure):
    exists, record = f"{__name__}.has_a_space", f"{__name__}.record"
    configure(URLNORM={"on_event": record, "overrides": {"/x/": {"exists": exists}}})
    assert (on_wsgi("/x/y+z").location, opened) == ("/x/y%20z", ["redirect"])


@pytest.mark.parametrize("slug", ["-", ".", "_", "_._", "", "x"])
def test_a_plain_slug_is_no_dotted_path(configure, slug):
    configure(URLNORM={"slug": slug})
    assert on_wsgi("/x%20y").location == f"/x{slug}y"


def record(event):
    opened.append(event.outcome)


@pytest.mark.parametrize("get", [on_wsgi, on_asgi])
def test_probe_as_client_finds_a_page_that_needs_the_cookie(configure, get):
    member = {"headers": {"Cookie": "member=1"}}
    assert get("/members+only", **member).status == 404
    configure(URLNORM={"probe_as": "client"})
    assert get("/members+only", **member).location == "/members%20only"


def test_a_subclass_under_another_name_starts(configure):
    configure(MIDDLEWARE=["site.Subclass"])
    assert URLNormMiddleware(echo)(RequestFactory().get("/")).status_code == 200


def sender(client):
    """Django's sync or async test client, as a plain function."""

    def send(method, *arguments, **options):
        response = getattr(client, method)(*arguments, **options)
        return asyncio.run(response) if isinstance(client, AsyncClient) else response

    return send


@pytest.mark.parametrize("client", [Client, AsyncClient])
@pytest.mark.parametrize("action", ["redirect", "rewrite"])
@pytest.mark.parametrize("link", ["/rotate/a+b+c", "/rotate/a+b+c?always", "/rotate/+a+b?always"])
def test_a_view_that_cycles_the_key_costs_no_session(configure, client, action, link):
    configure(MIDDLEWARE=[OURS, SESSIONS], URLNORM={"action": action})
    send = sender(client())
    send("get", "/rotate/ann")
    assert send("get", link, follow=True).content == b"ann"
    assert send("get", "/rotate/bob").content == b"ann"


@pytest.mark.parametrize("client", [Client, AsyncClient])
@pytest.mark.parametrize(("method", "when"), [("post", "always"), ("get", "missing")])
def test_a_layer_outside_finds_what_a_rewrite_left(configure, client, method, when):
    csrf = "django.middleware.csrf.CsrfViewMiddleware"
    auth = "django.contrib.auth.middleware.AuthenticationMiddleware"
    configure(
        MIDDLEWARE=[f"{__name__}.outer", csrf, OURS, SESSIONS, auth],
        URLNORM={"action": "rewrite", "when": when},
    )
    body = b"text" if method == "post" else b""
    response = sender(client())("generic", method.upper(), "/a+form", body)
    assert opened == [("a form", True, {}, body, "/a+form")]
    assert "csrftoken" in response.cookies


def with_a_sync_layer(get_response):
    return lambda request: get_response(request)


streams = pytest.mark.parametrize(
    ("get", "kind", "inside"),
    [
        (on_wsgi, "sync", []),
        (on_asgi, "sync", []),
        (on_asgi, "async", []),
        (on_asgi, "async", [f"{__name__}.with_a_sync_layer"]),
    ],
)


@streams
@pytest.mark.parametrize(("name", "status", "calls"), [("a+b+c", 301, 3), ("x+y", 404, 2)])
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_each_stream_cleans_up_before_the_next_call(
    configure, get, kind, inside, name, status, calls
):
    configure(MIDDLEWARE=[OURS, *inside])
    reply = get(f"/pooled/{kind}/{name}")
    assert (reply.status, reply.body) == (status, b"one two" if status == 404 else b"")
    assert opened == ["take", "give"] * calls


@streams
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
@pytest.mark.filterwarnings("ignore:Unclosed file <tempfile")  # Django's, after any such error.
def test_a_404_stream_that_fails_goes_out_and_fails(configure, get, kind, inside):
    configure(MIDDLEWARE=[OURS, *inside])
    with pytest.raises(KeyError):
        get(f"/pooled/{kind}/a+b+c?fail")
    gc.collect()
    assert opened == ["take", "give"]


@pytest.mark.parametrize("options", [{}, {"on_event": id}], ids=["unwatched", "watched"])
def test_an_error_past_django_goes_on(configure, options):
    configure(URLNORM=options)
    with pytest.raises(ZeroDivisionError):
        URLNormMiddleware(lambda request: 1 / 0)(RequestFactory().get("/a+b"))


def test_a_cookie_that_a_view_wrote_as_a_header_is_carried():
    def get_response(request):
        return HttpResponse(
            status=404 if "+" in request.path else 200, headers={"Set-Cookie": "a=b"}
        )

    assert URLNormMiddleware(get_response)(RequestFactory().get("/a+b"))["Set-Cookie"] == "a=b"


@pytest.mark.parametrize("get", [on_wsgi, on_asgi])
@pytest.mark.parametrize("kind", ["file", "plain", "patched"])
def test_a_dropped_responses_own_close_runs_and_finishes_no_request(get, kind, caplog):
    finished = []

    def on_finished(**_):
        finished.append(True)

    request_finished.connect(on_finished)
    assert get(f"/own+close/{kind}").status == 301
    assert (opened, finished, caplog.records) == (["deleted"], [True], [])


def test_an_error_in_a_dropped_stream_is_logged(caplog):
    def get_response(request):
        if "+" in request.path:
            return HttpResponse(status=404)
        return StreamingHttpResponse(1 / 0 for _ in "x")

    URLNormMiddleware(get_response)(RequestFactory().get("/a+b")).close()
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]


@streams
@pytest.mark.parametrize(
    ("method", "media_type", "reads"),
    [("GET", "text/plain", ["read"]), ("HEAD", "text/plain", []), ("GET", "text/event-stream", [])],
)
def test_a_dropped_stream_that_may_be_quiet_is_closed_unread(
    configure, get, kind, inside, method, media_type, reads
):
    configure(MIDDLEWARE=[OURS, *inside])
    assert get(f"/quiet+stream/{kind}/{media_type}", method=method).status == 301
    assert opened == reads


SYNC_LAYER = f"{__name__}.with_a_sync_layer"


@pytest.mark.parametrize(
    "middleware",
    [[OURS], [OURS, SYNC_LAYER], [SYNC_LAYER, OURS]],
    ids=["async", "sync inside", "sync outside"],
)
def test_a_slow_page_goes_out_whole(configure, skip_time, middleware):
    async def wait():
        skip_time(PAGE_SECONDS + 1)

    configure(MIDDLEWARE=middleware, URLNORM={"when": "canonical"})
    query = "head=<head>&reset" if middleware == [OURS] else "head=<head>"
    scope = make_scope(f"/slow+page?{query}") | {"test.wait": wait}
    reply = asyncio.run(call_asgi(ASGIHandler(), scope))
    assert (reply.body, opened) == (b"<head><body>", ["waited", "closed"])


def test_a_slow_duplicate_is_redirected_and_its_stream_ends(configure, skip_time):
    async def wait():
        skip_time(PAGE_SECONDS + 1)

    configure(URLNORM={"when": "canonical"})
    scope = make_scope("/slow+page?head=<link+rel=canonical+href=slow%2520page>")
    reply = asyncio.run(call_asgi(ASGIHandler(), scope | {"test.wait": wait}))
    assert (reply.status, opened) == (301, ["waited", "closed"])


def test_a_dropped_async_stream_need_not_be_a_generator(caplog):
    class Endless:
        def __aiter__(self):
            return self

        async def __anext__(self):
            return b"more"

    def get_response(request):
        return HttpResponse(status=404) if "+" in request.path else StreamingHttpResponse(Endless())

    redirect = URLNormMiddleware(get_response)(RequestFactory().get("/a+b"))
    redirect.close()
    assert (redirect.status_code, caplog.records) == (301, [])
