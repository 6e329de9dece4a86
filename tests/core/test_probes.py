"""A probe is a request that any stranger could send. Where none is safe, there is none."""

import json
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from tests.hosts import HOSTS, pages
from urlnorm_middleware import Policy

TABLE = json.loads(Path(__file__).with_name("probe_cases.json").read_text())
CLIENTS = {
    "browser": {"Accept": "text/html"},
    "member": {"Accept": "text/html", "Cookie": "session=1"},
    "program": {"Accept": "*/*"},
    "api": {"Accept": "*/*", "Authorization": "Bearer 1"},
}
SECRET = "/d/Xq3vT9bK2mLw7RzP0aYd4g"
CREDENTIALS = "authorization proxy-authorization x-api-key x-auth-token x-csrftoken".split()
CREDENTIALS += ["x-forwarded-user", "cf-access-jwt-assertion", "x-amz-security-token", "apikey"]


def members_site(seen):
    if not seen.path.startswith("/my/"):
        return 200 if seen.path in TABLE["site"] else 404
    if seen.headers.keys().isdisjoint(["cookie", "authorization"]):
        return 401
    return 200 if seen.path in TABLE["members"] else 404


@pytest.mark.parametrize("case", TABLE["cases"], ids=lambda case: case["why"])
def test_case(host, case):
    get, headers = host.client(view=members_site), CLIENTS[case["client"]]
    replies = [get(case["target"], headers=headers)]
    while replies[-1].location and len(replies) < 5:
        replies.append(get(replies[-1].location, headers=headers))

    if case["ends"] is None:
        assert [reply.status for reply in replies] == [404]
    else:
        assert (replies[-1].status, replies[-1].paths) == (200, [case["ends"]])
    probes = [seen for reply in replies for seen in reply.seen[1:]]
    assert case["probes"] or probes == []
    assert {name for seen in probes for name in seen.headers} <= {"accept"}


@pytest.mark.parametrize("name", CREDENTIALS)
def test_a_credential_is_kept_from_a_probe_and_then_only_a_success_confirms(host, name):
    get = host.client(view=pages({"/a b": 200, "/c d": 401, "/e f": 302}))
    replies = [get(target, headers={name: "1"}) for target in ("/a+b", "/c+d", "/e+f")]
    assert [reply.status for reply in replies] == [301, 404, 404]
    assert [seen.headers for seen in replies[0].seen] == [{name: "1"}, {}]


@pytest.mark.parametrize("name", ["user-agent", "sec-fetch-user", "x-author", "keep-alive"])
def test_other_headers_are_no_credentials(host, name):
    reply = host("/a+b", view=pages({"/a b": 401}), headers={name: "1"})
    assert (reply.status, reply.seen[1].headers) == (301, {name: "1"})


def test_a_rewritten_call_keeps_the_credentials_and_may_have_a_secret(host):
    headers = {"cookie": "a=b", "authorization": "c"}
    reply = host(
        f"{SECRET}/a+b", Policy(action="rewrite"), pages({f"{SECRET}/a b": 200}), headers=headers
    )
    assert (reply.status, [seen.headers for seen in reply.seen]) == (200, [headers] * 2)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        *(({"Accept": each}, 301) for each in ("text/html,*/*", "image/avif", "text/css")),
        ({"Cookie": "a=b"}, 301),
        ({"Sec-Fetch-Dest": "video"}, 301),
        ({"Sec-Fetch-Dest": "empty"}, 404),
        ({"Accept": "application/json, text/html"}, 404),
        ({"Accept": "text/html", "X-API-Key": "1"}, 404),
        ({}, 404),
    ],
)
def test_only_a_browser_is_redirected_for_a_plus_without_a_probe(host, headers, status):
    reply = host(f"{SECRET}/a+b", headers=headers)
    assert (reply.status, len(reply.seen)) == (status, 1)


@pytest.mark.parametrize(
    ("target", "location"),
    [
        (f"{SECRET}/a+b%20", f"{SECRET}/a+b"),
        (f"{SECRET}/a%0Ab", f"{SECRET}/ab"),
        ("/C%20%20/Primer", "/C%2B%2B/Primer"),
        ("/vitamin-c%20%20", "/vitamin-c"),
        ("/%2540staff", None),
    ],
)
def test_with_authorization_only_a_blank_is_repaired_without_a_probe(host, target, location):
    reply = host(target, headers=CLIENTS["api"])
    assert (unquote(reply.location or ""), len(reply.seen)) == (unquote(location or ""), 1)


def test_lost_pluses_are_not_restored_into_an_excluded_path(host):
    assert host("/c%20%20", Policy(exclude=["/c+"])).location == "/c"


class Lazy:
    @property
    def is_authenticated(self):
        raise RuntimeError("this takes a query")


@pytest.mark.parametrize(
    ("name", "outside", "probes"),
    [
        ("wsgi", {"REMOTE_USER": "ann"}, 0),
        ("django-wsgi", {"REMOTE_USER": "ann"}, 0),
        ("asgi", {"session": {"user": 1}}, 0),
        ("django-asgi", {"session": {"user": 1}}, 0),
        ("asgi", {"user": SimpleNamespace(is_authenticated=True)}, 0),
        ("asgi", {"user": Lazy()}, 0),
        ("asgi", {"state": {"user": "ann"}}, 0),
        ("asgi", {"session": {}, "user": SimpleNamespace(is_authenticated=False)}, 1),
    ],
)
def test_a_user_whom_a_layer_outside_has_logged_in_is_not_probed_for(name, outside, probes):
    reply = HOSTS[name]("/wiki/New+York", headers=CLIENTS["member"], **outside)
    assert (reply.location, len(reply.seen) - 1) == ("/wiki/New%20York", probes)


@pytest.mark.parametrize(
    ("query", "headers"),
    [("q=a b", {"Cookie": "a=b"}), ("q=a b", {"X-Key": "1"}), ("q=a b&sig=1", {})],
)
def test_a_literal_space_is_redirected_first_if_no_probe_can_stand_in(host, query, headers):
    reply = host(f"/a+b?{query}", headers=headers)
    assert (reply.location, reply.seen) == (f"/a+b?{query.replace(' ', '%20')}", [])


def test_the_cookie_of_a_probe_that_stands_in_for_the_request_reaches_nobody(host):
    reply = host("/a+b?c d", view=lambda seen: (200, {"Set-Cookie": "a=b"}, b""))
    assert (reply.status, reply.cookies) == (301, [])


def test_a_query_that_is_too_long_to_search_for_secrets_is_not_probed(host):
    page = 200, {"Content-Type": "text/html"}, b""
    reply = host("/a+b?" + "a" * 4000, Policy(when="canonical"), lambda seen: page, method="HEAD")
    assert len(reply.seen) == 1


NAMES_ITS_TRIM = 200, {"Link": "</a>; rel=canonical"}, b""


@pytest.mark.parametrize(
    ("target", "options", "statuses"),
    [
        ("/a%20", {}, {}),
        ("/a%20", {"exists": "/b".__eq__}, {}),
        ("/a%20b", {"slug": "-"}, {}),
        ("/%2540a", {}, {}),
        (f"{SECRET}/a%2520b", {}, {}),
        ("/a+b", {}, {"/a b": 401}),
        ("/a+b", {}, {"/a b": 302}),
        ("/a%C2%A0", {"when": "canonical"}, {"/a\xa0": NAMES_ITS_TRIM}),
    ],
)
def test_a_redirect_that_nothing_has_confirmed_is_not_stored(host, target, options, statuses):
    reply = host(target, Policy(**options), pages(statuses))
    assert (reply.status, reply.headers["cache-control"]) == (301, "private, no-store")


@pytest.mark.parametrize("target", [f"{SECRET}/a+b", f"{SECRET}/a%20b", "/my/a+b"])
def test_a_guess_and_a_slug_do_not_lead_to_each_other(target):
    get = HOSTS["wsgi"].client(Policy(slug="+"), members_site)
    location = get(target, headers=CLIENTS["member"]).location or target
    assert get(location, headers=CLIENTS["member"]).status == 404
