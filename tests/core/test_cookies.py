"""No cookie that the app sets for the client is lost on the way to a repair."""

import pytest

from tests.hosts import HOSTS, call_asgi, make_scope, pages
from urlnorm_middleware import Policy, URLNormASGIMiddleware

REWRITE = Policy(action="rewrite")


def test_a_redirect_carries_the_cookies_of_the_request_and_none_of_a_probe(host):
    def view(seen):
        name = {"/a+b+c": "own", "/a+b c": "found"}.get(seen.path, "missed")
        return 200 if name == "found" else 404, {"Set-Cookie": f"{name}=1; Path=/"}, b""

    assert host("/a+b+c", view=view).cookies == ["own=1; Path=/"]


def test_a_trim_carries_the_cookies_of_the_request(host):
    assert host("/a%20", view=lambda seen: (404, {"Set-Cookie": "a=b"}, b"")).cookies == ["a=b"]


@pytest.mark.parametrize("cookie", ["", "other=1"])
def test_a_released_404_has_its_own_cookies_only(host, cookie):
    def view(seen):
        assert seen.headers.get("cookie", "") == ("" if seen.is_probe else cookie)
        return 404, {"Set-Cookie": f"probe={seen.is_probe}"}, b""

    assert host("/a+b", view=view, headers={"Cookie": cookie}).cookies == ["probe=False"]


@pytest.mark.parametrize("action", ["redirect", "rewrite", "report"])
@pytest.mark.parametrize("target", ["/a+b+c", "/x+y+z", "/x+y%20"])
@pytest.mark.parametrize("rotates_on", [(404, 200), (404,), (200,)], ids=str)
def test_a_token_that_rotates_keeps_the_user_logged_in(host, action, target, rotates_on):
    token = 0

    def view(seen):
        nonlocal token
        if seen.headers.get("cookie") != f"theme=dark; token={token}":
            return 401, {"Set-Cookie": "token=void"}, b""
        status = 200 if seen.path == "/a+b c" else 404
        if status not in rotates_on or (action == "report" and rotates_on == (200,)):
            return status
        token += 1
        return status, {"Set-Cookie": f"token={token}; HttpOnly"}, b""

    reply = host(target, Policy(action=action), view, headers={"Cookie": "theme=dark; token=0"})
    assert reply.cookies[-1:] == ([f"token={token}; HttpOnly"] if token else [])
    assert len(set(reply.cookies)) == len(reply.cookies)


def test_only_a_cookie_that_the_requests_own_response_replaced_is_followed():
    def view(seen):
        return 404, {"Set-Cookie": "b=2" if seen.original else "a=2"}, b""

    reply = HOSTS["wsgi"]("/a+b+c", REWRITE, view, headers={"Cookie": "a=1; b=1"})
    assert ({seen.headers["cookie"] for seen in reply.seen[1:]}, reply.cookies) == (
        {"a=2; b=1"},
        ["a=2"],
    )


@pytest.mark.anyio
async def test_a_cookie_header_that_came_in_parts():
    seen = []

    async def app(scope, receive, send):
        seen.append(scope["headers"])
        headers = [(b"set-cookie", b"a=2")]
        await send({"type": "http.response.start", "status": 404, "headers": headers})
        await send({"type": "http.response.body"})

    scope = make_scope("/a+b") | {"headers": [(b"cookie", b"a=1"), (b"Cookie", b"b=1")]}
    await call_asgi(URLNormASGIMiddleware(app, REWRITE), scope)
    assert seen[1] == [(b"cookie", b"a=2; b=1")]


def test_a_cookie_keeps_a_last_byte_that_looks_like_a_no_break_space():
    view = pages({"/a+b": (404, {"Set-Cookie": "n=1"}, b"")})
    reply = HOSTS["wsgi"]("/a+b", REWRITE, view, headers={"Cookie": "name=voil\xc3\xa0; n=0"})
    assert reply.seen[-1].headers["cookie"] == "name=voil\xc3\xa0; n=1"
