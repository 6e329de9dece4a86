"""Links behind logins: where they end, and whom the app takes a probe for."""

import asyncio
from contextvars import ContextVar
from types import SimpleNamespace

import pytest
from django.http import HttpResponse
from django.test import AsyncRequestFactory, RequestFactory
from starlette.authentication import AuthCredentials, UnauthenticatedUser
from starlette.middleware.sessions import Session

from tests.core.login_cases import CASES, CLIENTS, answer
from tests.hosts import HOSTS, call_asgi, call_wsgi, make_environ, make_scope
from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware
from urlnorm_middleware.django import URLNormMiddleware


def view(seen):
    status, location = answer(seen.path, seen.query, seen.headers)
    return status, {"Location": location} if location else {}, b""


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.why)
def test_case(host, case):
    get, headers = host.client(Policy(probe_as=case.probe_as), view), CLIENTS[case.client]
    replies = [get(case.target, headers=headers)]
    while replies[-1].location and len(replies) < 5:
        replies.append(get(replies[-1].location, headers=headers))

    if case.ends is None:
        assert [reply.status for reply in replies] == [404]
    else:
        assert (replies[-1].status, replies[-1].paths) == (200, [case.ends])
    assert case.may_probe or [seen for reply in replies for seen in reply.seen[1:]] == []


class Untouchable:
    """Like the session of starsessions before it is loaded."""

    def __getattribute__(self, name):
        raise RuntimeError("not loaded")


class LazyDict(dict):
    def __getitem__(self, key):
        raise RuntimeError("not loaded")


def lambda_event(authorizer):
    return {"aws.event": {"requestContext": {"authorizer": authorizer}}}


LOGINS = {
    "REMOTE_USER": ("wsgi", {"REMOTE_USER": "ann"}),
    "REMOTE_USER in Django": ("django-wsgi", {"REMOTE_USER": "ann"}),
    "after Apache's rewrite": ("wsgi", {"REDIRECT_REMOTE_USER": "ann"}),
    "a client certificate": ("wsgi", {"SSL_CLIENT_S_DN": "CN=ann"}),
    "Beaker": ("wsgi", {"beaker.session": Untouchable()}),
    "repoze.who": ("wsgi", {"repoze.who.identity": {"login": "ann"}}),
    "a session": ("asgi", {"session": Session(user=1)}),
    "a session in Django": ("django-asgi", {"session": {"user": 1}}),
    "a session that is not loaded": ("asgi", {"session": Untouchable()}),
    "a dict that loads lazily": ("asgi", {"session": LazyDict()}),
    "a user": ("asgi", {"user": SimpleNamespace(is_authenticated=True)}),
    "a user that raises": ("asgi", {"user": Untouchable()}),
    "scopes": ("asgi", {"auth": AuthCredentials(["read"])}),
    "user_id": ("asgi", {"state": {"user_id": 7}}),
    "currentUser": ("asgi", {"state": {"currentUser": object()}}),
    "a principal": ("asgi", {"state": {"principal": "ann"}}),
    "claims": ("asgi", {"jwt_claims": {"sub": "ann"}}),
    "an authorizer": ("asgi", lambda_event({"claims": {"sub": "ann"}})),
}
NO_LOGINS = {
    "the process's user": ("wsgi", {"USER": "www", "XDG_SESSION_ID": "2", "AUTH_TYPE": "Basic"}),
    "a header": ("wsgi", {"HTTP_REMOTE_USER": "ann"}),
    "no certificate": ("wsgi", {"SSL_CLIENT_VERIFY": "NONE", "REMOTE_USER": ""}),
    "an empty session": ("asgi", {"session": Session()}),
    "anonymous": ("asgi", {"user": UnauthenticatedUser(), "auth": AuthCredentials()}),
    "empty values": ("asgi", {"state": {"user": None, "user_id": "", "is_auth": False}}),
    "other words": ("asgi", {"state": {"db_session": 1, "user_agent": "a", "author": "b", 1: 1}}),
    "no authorizer": ("asgi", lambda_event(None)),
}


@pytest.mark.parametrize(("name", "outside"), LOGINS.values(), ids=LOGINS)
def test_a_user_whom_an_outer_layer_has_logged_in_gets_a_guess_and_no_probe(name, outside):
    reply = HOSTS[name]("/wiki/New+York", headers=CLIENTS["member"], **outside)
    assert (reply.location, len(reply.seen)) == ("/wiki/New%20York", 1)


@pytest.mark.parametrize(("name", "outside"), NO_LOGINS.values(), ids=NO_LOGINS)
def test_other_keys_are_no_login(name, outside):
    reply = HOSTS[name]("/wiki/New+York", headers=CLIENTS["member"], **outside)
    assert (reply.location, len(reply.seen)) == ("/wiki/New%20York", 2)


@pytest.mark.parametrize("options", [{}, {"when": "canonical"}, {"on_event": id}], ids=list)
@pytest.mark.parametrize("name", ["asgi", "django-asgi"])
def test_a_session_that_raises_does_not_break_a_working_page(name, options):
    assert HOSTS[name]("/tags/c++", Policy(**options), session=Untouchable()).status == 200


def probe_scope(scope, policy=None):
    scopes = []

    async def app(scope, receive, send):
        scopes.append(scope)
        await send({"type": "http.response.start", "status": 404})
        await send({"type": "http.response.body"})

    asyncio.run(call_asgi(URLNormASGIMiddleware(app, policy), scope))
    return scopes[1]


def test_with_no_cookie_a_probe_gets_a_session_of_its_own():
    assert probe_scope(make_scope("/a+b", session=Untouchable()))["session"] == {}


def test_a_rewritten_call_gets_the_session_that_an_outer_layer_saves():
    scope = make_scope("/a+b", session={})
    assert probe_scope(scope, Policy(action="rewrite"))["session"] is scope["session"]


def test_a_probes_scope_has_no_copy_of_the_query_or_a_header():
    event = {"headers": {"x-key": "SECRET"}, "requestContext": {"stage": "v1"}}
    scope = make_scope("/a+b?SECRET", headers={"X_Real_IP": "SECRET"}) | {"aws.event": event}
    probe = probe_scope(scope | {"urlnorm.original": "/a+b?SECRET"})
    assert "SECRET" not in repr(probe)
    assert probe["aws.event"] == {"requestContext": {"stage": "v1"}}


def test_a_probes_environ_has_no_copy_of_the_query_or_a_header():
    environs = []

    def app(environ, start_response):
        environs.append(environ)
        start_response("404 Not Found", [])
        return []

    copies = ["REDIRECT_QUERY_STRING", "REDIRECT_HTTP_AUTHORIZATION", "paste.cookies"]
    copies += ["bottle.get", "werkzeug.request", "asgi.scope", "apig_wsgi.full_event"]
    environ = make_environ("/a+b?SECRET", REQUEST_URI="/a+b?SECRET", REMOTE_ADDR="192.0.2.7")
    call_wsgi(URLNormWSGIMiddleware(app), environ | dict.fromkeys(copies, "SECRET"))
    assert "SECRET" not in repr(environs[1])
    assert environs[1]["REMOTE_ADDR"] == "192.0.2.7"


@pytest.mark.parametrize("factory", [RequestFactory, AsyncRequestFactory])
def test_a_probe_does_not_see_what_django_has_parsed(factory):
    seen = []

    def get_response(request):
        seen.append(repr([request.GET, request.COOKIES, request.headers, request.META]))
        return HttpResponse(status=404)

    request = factory().get("/a+b?SECRET=1", headers={"Cookie": "SECRET=1"})
    get_response(request)
    URLNormMiddleware(get_response)(request)
    assert ["SECRET" in each for each in seen] == [True, True, False]


def test_an_attribute_of_djangos_request_is_a_login_too():
    request, paths = RequestFactory().get("/a+b"), []
    request.user_id = 7
    URLNormMiddleware(lambda each: paths.append(each.path) or HttpResponse(status=404))(request)
    assert paths == ["/a+b"]


@pytest.mark.parametrize("adapter", ["asgi", "django"])
def test_a_probe_does_not_find_the_user_in_a_context_variable(adapter):
    user, seen = ContextVar("user", default=None), []

    async def get_response(request):
        seen.append(user.get())
        user.set("ann")
        await asyncio.sleep(0)
        return HttpResponse(status=404)

    async def app(scope, receive, send):
        await get_response(None)
        await send({"type": "http.response.start", "status": 404})
        await send({"type": "http.response.body"})

    async def main():
        if adapter == "asgi":
            await call_asgi(URLNormASGIMiddleware(app), make_scope("/a+b+c"))
        else:
            await URLNormMiddleware(get_response)(AsyncRequestFactory().get("/a+b+c"))

    asyncio.run(main())
    assert seen == [None] * 4
