"""A probe is a request that any stranger could send. Where none is safe, there is none."""

import json
from pathlib import Path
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
WITH_TOKEN = "/d/Xq3vT9bK2mLw7RzP0aYd4g"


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


def test_a_rewritten_call_keeps_the_credentials_and_may_have_a_token(host):
    headers = {"cookie": "a=b", "authorization": "c"}
    reply = host(
        f"{WITH_TOKEN}/a+b",
        Policy(action="rewrite"),
        pages({f"{WITH_TOKEN}/a b": 200}),
        headers=headers,
    )
    assert (reply.status, [seen.headers for seen in reply.seen]) == (200, [headers] * 2)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        *(({"Accept": each}, 301) for each in ("text/html,*/*", "image/avif", "text/css")),
        ({"Cookie": "a=b"}, 301),
        ({"User-Agent": "Mozilla/5.0 (compatible; bingbot/2.0)"}, 301),
        ({"User-Agent": "curl/8 Mozilla/5.0"}, 404),
        ({"Accept": "application/json, text/html"}, 404),
        ({"Accept": "text/html", "Authorization": "Basic 1"}, 301),
        ({}, 404),
    ],
)
def test_only_a_browser_is_redirected_for_a_plus_without_a_probe(host, headers, status):
    reply = host(f"{WITH_TOKEN}/a+b", headers=headers)
    assert (reply.status, len(reply.seen)) == (status, 1)


@pytest.mark.parametrize(
    ("target", "location"),
    [
        (f"{WITH_TOKEN}/a+b%20", f"{WITH_TOKEN}/a+b"),
        (f"{WITH_TOKEN}/a%0Ab", f"{WITH_TOKEN}/ab"),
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


NAMES_ITS_TRIM = 200, {"Link": "</a>; rel=canonical"}, b""


@pytest.mark.parametrize(
    ("target", "options", "statuses"),
    [
        ("/a%20", {}, {}),
        ("/a%20", {"exists": "/b".__eq__}, {}),
        ("/a%20b", {"slug": "-"}, {}),
        ("/%2540a", {}, {}),
        (f"{WITH_TOKEN}/a%2520b", {}, {}),
        ("/a+b", {}, {"/a b": 401}),
        ("/a+b", {}, {"/a b": 302}),
        ("/a%C2%A0", {"when": "canonical"}, {"/a\xa0": NAMES_ITS_TRIM}),
    ],
)
def test_a_redirect_that_nothing_has_confirmed_is_not_stored(host, target, options, statuses):
    reply = host(target, Policy(**options), pages(statuses))
    assert (reply.status, reply.headers["cache-control"]) == (301, "private, no-store")


@pytest.mark.parametrize("target", [f"{WITH_TOKEN}/a+b", f"{WITH_TOKEN}/a%20b", "/my/a+b"])
def test_a_guess_and_a_slug_do_not_lead_to_each_other(target):
    get = HOSTS["wsgi"].client(Policy(slug="+"), members_site)
    location = get(target, headers=CLIENTS["member"]).location or target
    assert get(location, headers=CLIENTS["member"]).status == 404


def test_a_guess_does_not_keep_a_token_into_an_excluded_path():
    token = "/q3Zk+8LwT5bN2xVh7RmC0g=="
    policy = Policy(exclude=[f"{token}/a b"])
    assert HOSTS["wsgi"](f"{token}/a+b", policy, headers=CLIENTS["browser"]).status == 404


@pytest.mark.parametrize(
    ("caching", "private"),
    [
        ({}, "private"),
        ({"Cache-Control": "Public, max-age=60, s-maxage=600"}, "private, max-age=60"),
        ({"cache-control": "private, no-store"}, "private, no-store"),
    ],
)
def test_a_404_that_only_a_program_keeps_is_private(host, caching, private):
    reply = host(f"{WITH_TOKEN}/a+b", view=lambda seen: (404, caching | {"ETag": "x"}, b"gone"))
    assert (reply.status, reply.body, reply.headers["etag"]) == (404, b"gone", "x")
    assert reply.headers["cache-control"] == private


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("/no+such", {}),
        (f"{WITH_TOKEN}/pkg-2.1+cpu", {}),
        (f"{WITH_TOKEN}/a+b", {"action": "report"}),
    ],
)
def test_any_other_404_stays_as_it_is(host, target, options):
    assert "cache-control" not in host(target, Policy(**options)).headers


@pytest.mark.parametrize(
    ("target", "candidate", "control", "location", "confirmed"),
    [
        ("/a+b", 200, None, "/a%20b", True),
        ("/a+b?q", 200, 404, "/a%20b?q", True),
        ("/a+b", 401, 404, "/a%20b", True),
        ("/a+b", 403, 422, "/a%20b", True),
        ("/a+b?q", 200, 200, None, False),
        ("/a+b%20", 302, 200, None, False),
        ("/a+b", 401, 401, "/a%20b", False),
        ("/a+b?q", 200, 500, "/a%20b?q", False),
        ("/a+b?q", 400, None, "/a%20b?q", False),
        ("/a+b?q", 422, None, "/a%20b?q", False),
        ("/a+b", 422, None, None, False),
        ("/a+b?q", 500, None, None, False),
    ],
)
def test_what_a_probe_and_its_control_mean(host, target, candidate, control, location, confirmed):
    def view(seen):
        return (control if "+" in seen.path else candidate) if seen.is_probe else 404

    events = []
    reply = host(target, Policy(on_event=events.append), view, headers=CLIENTS["browser"])
    assert (reply.location, events[0].confirmed) == (location, confirmed)
    assert len(reply.seen) == (2 if control is None else 3)


def test_a_control_comes_after_at_most_six_probes():
    def view(seen):
        calls.append(seen)
        return 401 if len(calls) > 6 else 404

    calls = []
    assert len(HOSTS["wsgi"]("/a+b+c+d+e", view=view).seen) == 8


def test_behind_a_login_a_line_break_that_splits_a_token_is_trimmed():
    view = pages({"/r/k7Qx 2Mf9": 401, "/r/k7Qx2Mf9": 401})
    reply = HOSTS["wsgi"]("/r/k7Qx%0A2Mf9", view=view, headers=CLIENTS["member"], REMOTE_USER="ann")
    assert reply.location == "/r/k7Qx2Mf9"


def test_a_probe_as_the_client_has_all_but_its_conditions_and_sets_no_cookie(host):
    def view(seen):
        return 200 if " " in seen.path else 404, {"Set-Cookie": f"probe={seen.is_probe}"}, b""

    kept = {"cookie": "a=b", "authorization": "c", "x-tenant": "d"}
    policy = Policy(overrides={"/d/": {"probe_as": "client"}})
    headers = kept | {"range": "bytes=0-1", "if-none-match": "e"}
    reply = host(f"{WITH_TOKEN}/a+b?code=1", policy, view, headers=headers, REMOTE_USER="ann")
    _, probe = reply.seen
    assert (probe.is_probe, probe.query, probe.headers) == (True, "code=1", kept)
    assert (reply.location, reply.cookies) == (f"{WITH_TOKEN}/a%20b?code=1", ["probe=False"])


def test_a_probe_as_the_client_gets_a_cookie_that_the_404_replaced(host):
    view = pages({"/a+b": (404, {"Set-Cookie": "token=2"}, b"")})
    reply = host("/a+b", Policy(probe_as="client"), view, headers={"Cookie": "token=1"})
    assert reply.seen[-1].headers["cookie"] == "token=2"


def test_a_probe_as_the_client_needs_no_control(host):
    reply = host("/a+b?c", Policy(probe_as="client"), pages({"/a b": 403}))
    assert (reply.location, len(reply.seen)) == ("/a%20b?c", 2)
