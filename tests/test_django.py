import asyncio
import threading
from contextlib import ExitStack

import httpx
import pytest
from asgiref.sync import iscoroutinefunction
from django.core.exceptions import ImproperlyConfigured
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished
from django.db import connection
from django.http import FileResponse, HttpResponse, JsonResponse
from django.test import AsyncClient, AsyncRequestFactory, Client, RequestFactory, override_settings
from django.urls import path

from tests.hosts import call_asgi, call_wsgi, make_environ, make_scope
from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware
from urlnorm_middleware.django import URLNormMiddleware

OURS = "urlnorm_middleware.django.URLNormMiddleware"
opened = []


def echo(request):
    opened.extend(request.FILES.values())
    return JsonResponse([request.get_full_path(), request.headers.get("Range")], safe=False)


def download(request):
    opened.append(open(__file__, "rb"))  # noqa: SIM115
    return FileResponse(opened[-1])


async def async_download(request):
    return download(request)


urlpatterns = [path("a b", echo), path("a file", download), path("async file", async_download)]


@pytest.fixture(autouse=True)
def configure():
    opened.clear()
    with ExitStack() as stack:
        stack.enter_context(override_settings(ROOT_URLCONF=__name__))
        yield lambda **settings: stack.enter_context(override_settings(**settings))


def on_wsgi(target, wrap=lambda app: app):
    return call_wsgi(wrap(WSGIHandler()), make_environ(target))


def on_asgi(target, wrap=lambda app: app):
    return asyncio.run(call_asgi(wrap(ASGIHandler()), make_scope(target)))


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


def test_a_subclass_under_another_name_starts(configure):
    configure(MIDDLEWARE=["site.Subclass"])
    assert URLNormMiddleware(echo)(RequestFactory().get("/")).status_code == 200
