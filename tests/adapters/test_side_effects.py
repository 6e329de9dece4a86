"""In real frameworks, a repair spends no link and does nothing in the user's name."""

import pickle

import flask
import pytest
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.cache import cache
from django.db import connection
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.test import Client, override_settings
from django.urls import path
from fastapi import FastAPI, Request
from starlette.middleware.sessions import SessionMiddleware
from starlette.testclient import TestClient

from urlnorm_middleware import URLNormASGIMiddleware, URLNormWSGIMiddleware

BROWSER = {"Accept": "text/html"}
TOKEN = "Xq3vT9bK2mLw7RzP0aYd4g"
OURS = "urlnorm_middleware.django.URLNormMiddleware"
LOGIN = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]


@pytest.fixture
def shop():
    app = flask.Flask(__name__)
    app.secret_key = "only for tests"
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app)
    unspent = {TOKEN}

    @app.get("/d/<token>/Annual Report.pdf")
    def download(token):
        if token not in unspent:
            flask.abort(410)
        unspent.remove(token)
        return "the report"

    @app.get("/cart/red hat")
    def add_to_cart():
        flask.session["cart"] = [*flask.session.get("cart", []), "red hat"]
        return flask.session["cart"]

    @app.post("/save")
    def save():
        flask.flash("Saved")
        return flask.redirect("/wiki/New+York")

    @app.get("/wiki/New York")
    def page():
        return flask.get_flashed_messages()

    return app.test_client()


def test_a_one_time_download_arrives(shop):
    response = shop.get(f"/d/{TOKEN}/Annual+Report.pdf", headers=BROWSER, follow_redirects=True)
    assert response.text == "the report"


def test_a_cart_gets_one_item(shop):
    assert shop.get("/cart/red+hat", follow_redirects=True).json == ["red hat"]


def test_a_flash_message_is_shown(shop):
    assert shop.post("/save", follow_redirects=True).json == ["Saved"]


@pytest.mark.parametrize("is_outside", [True, False], ids=["session outside", "session inside"])
def test_a_cart_in_a_session_of_starlette_gets_one_item_for_each_click(is_outside):
    app, buyers = FastAPI(), []
    layers = [(URLNormASGIMiddleware, {}), (SessionMiddleware, {"secret_key": "only for tests"})]
    for layer, options in layers if is_outside else layers[::-1]:
        app.add_middleware(layer, **options)

    @app.get("/cart/red hat")
    def add_to_cart(request: Request):
        buyers.append(request.session.get("items"))
        request.session["items"] = request.session.get("items", 0) + 1
        return request.session["items"]

    client = TestClient(app)
    assert [client.get("/cart/red+hat").json() for _ in range(2)] == [1, 2]
    assert buyers.count(1) == 1


def welcome(request):
    from sesame.utils import get_user

    user = get_user(request)
    return HttpResponse(user.username) if user else HttpResponse(status=403)


def count(request):
    request.session["visits"] = request.session.get("visits", 0) + 1
    messages.info(request, "Counted")
    visits.append(request.session["visits"])
    return HttpResponse(f"{request.session['visits']} {len(messages.get_messages(request))}")


def stream(request, name):
    if name != "a b":
        raise Http404
    return StreamingHttpResponse(chunk for chunk in [b"a"])


visits = []
urlpatterns = [
    path("welcome/New York", welcome),
    path("count/New York", count),
    path("wiki/New York", lambda request: HttpResponse("the city")),
    path("stream/<name>", stream),
]


@pytest.fixture
def django_site():
    visits.clear()
    engine = "django.contrib.sessions.backends.cache"
    with override_settings(ROOT_URLCONF=__name__, SESSION_ENGINE=engine):
        yield
    cache.clear()


def test_a_token_of_django_sesame_logs_its_user_in(django_site):
    with connection.schema_editor() as editor:
        editor.create_model(User)
    backends = ["sesame.backends.ModelBackend"]
    try:
        with override_settings(AUTHENTICATION_BACKENDS=backends, SESAME_ONE_TIME=True):
            from sesame.utils import get_query_string

            link = "/welcome/New+York" + get_query_string(User.objects.create(username="ann"))
            assert Client().get(link, headers=BROWSER, follow=True).content == b"ann"
            assert Client().get(link, headers=BROWSER, follow=True).status_code == 403
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(User)


@pytest.mark.filterwarnings("ignore:In MIDDLEWARE")
@pytest.mark.parametrize("middleware", [[OURS, *LOGIN], [*LOGIN, OURS]], ids=["above", "below"])
def test_no_probe_gets_a_session_or_the_messages_of_django(django_site, middleware):
    with override_settings(MIDDLEWARE=middleware):
        client = Client()
        pages = [client.get("/count/New+York", follow=True).content for _ in range(2)]
    assert pages == [b"1 1", b"2 2"]
    assert visits.count(2) == 1


def test_a_rewritten_page_goes_into_the_cache_of_django(django_site):
    update, fetch = (
        f"django.middleware.cache.{name}CacheMiddleware" for name in ("Update", "FetchFrom")
    )
    with override_settings(MIDDLEWARE=[update, OURS, fetch], URLNORM={"action": "rewrite"}):
        assert [Client().get("/wiki/New+York").content for _ in range(2)] == [b"the city"] * 2


def pickling(get_response):
    return lambda request: pickle.loads(pickle.dumps(get_response(request)))


def test_a_redirect_that_closes_a_stream_can_be_pickled(django_site):
    with override_settings(MIDDLEWARE=[f"{__name__}.pickling", OURS]):
        assert Client().get("/stream/a+b").url == "/stream/a%20b"
