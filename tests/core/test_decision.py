"""The procedure, step by step, behind every adapter."""

import asyncio
import re
from contextlib import closing
from urllib.parse import unquote

import pytest
from starlette.exceptions import HTTPException

from tests import site
from tests.hosts import HOSTS, pages
from urlnorm_middleware import Policy
from urlnorm_middleware.coroutines import run_sync

ALWAYS = Policy(when="always")
REWRITE = Policy(action="rewrite")
MIB = 1024 * 1024


def test_a_working_url_runs_the_app_once(host):
    reply = host("/docs/Price+List.pdf")
    assert [(seen.is_probe, seen.original) for seen in reply.seen] == [(False, None)]


def test_a_probe_is_a_bare_get(host):
    kept = {"origin": "https://example.org", "accept": "text/html"}
    conditions = "if-match if-none-match if-modified-since if-unmodified-since if-range".split()
    dropped = dict.fromkeys(
        ["cookie", "referer", "range", "expect", "transfer-encoding", *conditions], "x"
    )
    reply = host("/wiki/New+York?a=b", method="HEAD", headers=kept | dropped, body=b"body")
    first, probe, control = reply.seen

    assert first.method == "HEAD"
    assert first.body == b"body"
    assert first.is_probe is False
    assert probe.method == "GET"
    assert probe.body == b""
    assert probe.is_probe is True
    assert (probe.target, probe.headers) == ("/wiki/New York", kept)
    assert (control.target, control.headers, control.is_probe) == ("/wiki/New+York", kept, True)


@pytest.mark.parametrize("status", [200, 204, 302, 401, 403])
def test_statuses_that_confirm(host, status):
    assert host("/a+b", view=pages({"/a b": status})).location == "/a%20b"


@pytest.mark.parametrize("status", [400, 405, 410, 429, 500])
def test_other_statuses_end_the_search(host, status):
    reply = host("/a+b+c%20", view=pages({"/a b c ": status}))
    assert (reply.status, len(reply.seen)) == (404, 2)


def test_a_miss_takes_six_probes_and_releases_the_404(host):
    reply = host("/a+b+c+d+e", view=lambda seen: (404, {"X-Path": seen.path}, b"gone"))
    assert (reply.status, reply.headers["x-path"], reply.body) == (404, "/a+b+c+d+e", b"gone")
    assert len(set(reply.paths)) == len(reply.paths) == 7


@pytest.mark.parametrize("policy", [None, REWRITE], ids=["redirect", "rewrite"])
@pytest.mark.parametrize("back", ["/app/a+b", "http://testserver/app/a%2Bb?x", "a+b", "/a+b"])
def test_a_candidate_that_redirects_back_confirms_nothing(host, policy, back):
    view = pages({"/a b": (301, {"Location": back}, b"")})
    reply = host("/a+b", policy, view, mount="/app")
    assert (reply.status, reply.body) == (404, b"/a+b")


@pytest.mark.parametrize("elsewhere", ["/a%20b/", "/login?next=/a+b", "http://[broken"])
def test_a_candidate_that_redirects_elsewhere_confirms(host, elsewhere):
    view = pages({"/a b": (302, {"Location": elsewhere}, b"")})
    assert host("/a+b", view=view).location == "/a%20b"


def test_a_probe_that_raises_leaves_the_404(host):
    reply = host("/a+b", view=lambda seen: 1 / 0 if seen.is_probe else 404)
    assert (reply.status, reply.body) == (404, b"/a+b")


@pytest.mark.parametrize("request_", [{"method": "PUT"}, {"headers": {"Upgrade": "h2c"}}], ids=str)
def test_requests_that_are_never_replayed(host, request_):
    reply = host("/wiki/New+York%20", **request_)
    assert (reply.status, len(reply.seen)) == (404, 1)


def test_a_websocket_handshake_is_never_redirected(host):
    assert host("/any/a+b", ALWAYS, headers={"Upgrade": "WebSocket"}).body == b"/any/a+b"


def test_the_redirect_of_a_confirmed_candidate(host):
    carried = {
        "access-control-allow-origin": "*",
        "vary": "Origin",
        "strict-transport-security": "max-age=1",
    }
    view = pages({"/a+b": (404, carried | {"ETag": "x"}, b"gone"), "/a b": 200})
    reply = host("/a+b", Policy(max_age=60), view)

    assert (reply.status, reply.body) == (301, b"")
    reply.headers.pop("content-type", None)
    assert reply.headers == carried | {
        "location": "/a%20b",
        "cache-control": "private, max-age=60",
        "content-length": "0",
        "x-redirect-by": "urlnorm-middleware",
    }


def test_a_redirect_takes_no_strict_transport_security_from_a_probe(host):
    reply = host("/a+b", view=pages({"/a b": (200, {"Strict-Transport-Security": "x"}, b"")}))
    assert (reply.status, reply.headers.get("strict-transport-security")) == (301, None)


class Errors(Exception):
    """It is falsy, like an empty list."""

    def __len__(self):
        return 0


def raise_errors(*_):
    raise Errors


@pytest.mark.parametrize("name", [name for name in HOSTS if "django" not in name])
@pytest.mark.parametrize("action", ["redirect", "rewrite"])
def test_a_falsy_exception_reaches_the_server(name, action):
    events = []
    with pytest.raises(Errors):
        HOSTS[name]("/a+b", Policy(action=action, on_event=events.append), raise_errors)
    assert [event.reason for event in events] == ["the request ended with Errors"]


@pytest.mark.parametrize("name", ["wsgi", "asgi"])
def test_a_falsy_exception_of_a_probe_is_logged(name, caplog):
    HOSTS[name]("/a+b", view=lambda seen: raise_errors() if seen.is_probe else 404)
    assert [record.exc_info[0] for record in caplog.records] == [Errors]


def test_a_falsy_exception_of_exists_is_no_answer(host):
    assert host("/a%20", Policy(exists=raise_errors)).status == 404


def test_a_redirect_that_nobody_was_asked_for_is_not_private(host):
    reply = host("/a+b", ALWAYS)
    assert (reply.headers["cache-control"], reply.seen) == ("max-age=3600", [])


@pytest.mark.parametrize(("status", "keeping"), [(301, 308), (302, 307), (307, 307), (308, 308)])
def test_other_methods_get_the_status_that_keeps_the_method(host, status, keeping):
    get = host.client(Policy(when="always", status=status))
    assert [get("/a+b", method=method).status for method in ("HEAD", "PUT")] == [status, keeping]


@pytest.mark.parametrize(
    ("target", "location"),
    [
        ("/wiki/New+York?q=a b", "/wiki/New+York?q=a%20b"),
        ("/tags/c++?q=a b", "/tags/c++?q=a%20b"),
        ("/no+such?q=a b", "/no+such?q=a%20b"),
        ("/docs%20?q=a b", "/docs%20?q=a%20b"),
        ("/wiki/New+York?a[]={ü}", "/wiki/New%20York?a[]=%7B%C3%BC%7D"),
    ],
)
def test_a_respelling_takes_a_redirect_of_its_own(host, target, location):
    assert host(target).location == location


@pytest.mark.parametrize(
    ("target", "status", "served"),
    [
        ("/wiki/New+York?a+b%", 200, ["/wiki/New+York?a%20b%", "/wiki/New York?a%20b%"]),
        ("/tags/c++?a+b", 200, ["/tags/c++?a%20b"]),
        ("/no+such?a+b", 404, ["/no+such?a%20b", "/no such?a%20b"]),
    ],
)
def test_a_respelling_joins_a_rewrite(host, target, status, served):
    reply = host(target, Policy(action="rewrite", query="percent"))
    assert (reply.status, [seen.target for seen in reply.seen]) == (status, served)


def test_a_rewritten_call_keeps_the_request_and_is_the_response(host):
    headers = {"range": "bytes=0-1"}
    reply = host("/a+b?c", REWRITE, pages({"/a b": 416}), method="HEAD", headers=headers)
    _, rewritten = reply.seen

    assert reply.status == 416
    assert rewritten.method == "HEAD"
    assert rewritten.headers == headers
    assert rewritten.is_probe is False
    assert rewritten.original == "/a+b?c"


def test_a_rewrite_keeps_the_body(host):
    policy = Policy(action="rewrite", when="always")
    [seen] = host("/a+b", policy, method="POST", body=b"form", mount="/app").seen
    assert (seen.path, seen.body, seen.original) == ("/a b", b"form", "/app/a+b")


def test_a_get_with_a_body_is_redirected_as_it_cannot_be_replayed(host):
    assert host("/wiki/New+York", REWRITE, body=b"query").location == "/wiki/New%20York"


def test_a_layer_that_held_a_plus_is_not_rewritten(host):
    reply = host("/docs/C%252B%252B%2520Primer.pdf", REWRITE)
    assert reply.location == "/docs/C%2B%2B%20Primer.pdf"


@pytest.mark.parametrize("options", [{}, {"when": "always"}, {"exists": site.exists}], ids=list)
def test_report_sends_the_apps_own_response(host, options):
    reply = host("/wiki/New+York?a b", Policy(action="report", **options))
    assert (reply.status, reply.body) == (404, b"/wiki/New+York?a b")


@pytest.mark.parametrize(
    ("target", "location"),
    [
        ("/docs/Q1+Q2+Results.pdf", "/app/docs/Q1+Q2%20Results.pdf"),
        ("/wiki/New+York%20", "/app/wiki/New%20York"),
        ("/tags/c++%20", "/app/tags/c++"),
        ("/nothing%20", "/app/nothing"),
    ],
)
def test_exists_repairs_a_post_in_one_hop_without_the_app(host, target, location):
    reply = host(target, Policy(exists=site.exists), method="POST", mount="/app")
    assert (reply.status, reply.location, reply.seen) == (308, location, [])


@pytest.mark.parametrize("target", ["/docs/Price+List.pdf", "/no+such"])
def test_exists_leaves_the_rest_to_the_app(host, target):
    assert host(target, Policy(exists=site.exists), lambda seen: 200).paths == [target]


def test_an_exists_that_raises_changes_nothing(host, caplog):
    reply = host("/any/a+b?c d", Policy(exists=lambda path: 1 / 0))
    assert (reply.status, reply.body) == (200, b"/any/a+b?c d")
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]


@pytest.mark.parametrize("name", ["asgi", "asgi-trio", "django-wsgi", "django-asgi"])
def test_exists_may_be_async(name):
    async def exists(path):
        return site.exists(path)

    assert HOSTS[name]("/wiki/New+York", Policy(exists=exists)).location == "/wiki/New%20York"


@pytest.mark.parametrize("options", [{}, {"when": "always"}, {"exists": site.exists}], ids=list)
@pytest.mark.parametrize(
    ("target", "excluding"),
    [
        ("/wiki/New+York", {"exclude": [re.compile(r"\+York$")]}),
        ("/wiki/New+York", {"exclude": [re.compile("w Y")]}),
        ("/wiki/New+York", {"overrides": {"/wiki/New York": {"exclude": ["/"]}}}),
        ("/%20admin", {"exclude": ["/admin"]}),
    ],
)
def test_excluded_paths_are_never_repaired_nor_probed(host, options, target, excluding):
    reply = host(target, Policy(**options, **excluding), mount="/app")
    assert (reply.status, len(reply.seen)) == (404, 1)


def test_an_override_takes_the_rest_from_the_top_level(host):
    overrides = {"/a": {"max_age": 1}, "/a/ü": {"when": "always"}}
    reply = host("/a/%C3%BC+b", Policy(status=302, overrides=overrides), mount="/app")
    assert (reply.status, reply.headers["cache-control"]) == (302, "max-age=3600")


@pytest.mark.parametrize(
    ("mount", "public_prefix", "location"),
    [
        ("/my+app", None, "/my+app/wiki/New%20York"),
        ("/my app", None, "/my%20app/wiki/New%20York"),
        ("", "/my app/", "/my%20app/wiki/New%20York"),
        ("/app", "/app", "/app/wiki/New%20York"),
        ("/app", "", "/wiki/New%20York"),
        ("//example.org", None, None),
    ],
)
def test_the_mount_is_there_once_and_never_repaired(host, mount, public_prefix, location):
    policy = Policy(public_prefix=public_prefix)
    assert host("/wiki/New+York", policy, mount=mount).location == location


def test_the_longest_location(host):
    assert len(host("/a+" + "b" * 3067, ALWAYS).location) == 3072


@pytest.mark.parametrize("when", ["missing", "always"])
@pytest.mark.parametrize(
    ("target", "why"),
    [
        ("/a" + "%20" * 1100, "the path is longer"),
        ("/a+" + "b" * 3068, "the Location would be longer"),
        ("/wiki/New+York?" + "q" * 3072, "the Location would be longer"),
    ],
    ids=["path", "repaired path", "query"],
)
def test_too_long_to_repair(host, when, target, why):
    events = []
    reply = host(target, Policy(when=when, on_event=events.append))
    assert (reply.status, len(reply.seen)) == (404, 1)
    assert [(event.outcome, why in event.reason) for event in events] == [("skipped", True)]


def test_a_404_is_held_up_to_one_mib(host):
    events = []

    def get(size):
        view = pages({"/a+b": (404, {}, b"x" * size), "/a b": 200})
        return host("/a+b", Policy(on_event=events.append), view)

    assert get(MIB).status == 301
    assert get(MIB + 1).body == b"x" * (MIB + 1)
    assert "1 MiB" in events[1].reason


@pytest.mark.parametrize("action", ["redirect", "rewrite"])
@pytest.mark.parametrize("method", ["PUT", "DELETE", "MKCOL", "MOVE", "COPY", "LOCK"])
def test_exists_leaves_the_methods_that_create_or_remove(host, method, action):
    events = []
    policy = Policy(exists=site.exists, action=action, on_event=events.append)
    assert host("/wiki/New+York", policy, method=method).paths == ["/wiki/New+York"]
    assert [(each.outcome, method in each.reason) for each in events] == [("skipped", True)]


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS", "POST", "PATCH", "PROPFIND"])
def test_exists_repairs_the_methods_that_need_their_path(host, method):
    policy = Policy(exists=site.exists, action="rewrite")
    assert host("/wiki/New+York", policy, method=method).paths == ["/wiki/New York"]


@pytest.mark.parametrize(
    ("target", "asked"),
    [
        ("/a+b+c+d", "a+b+c+d|a b c d|a+b c d|a b+c d|a b c+d|a+b+c d|a+b c+d"),
        ("/a+b+c%20", "a+b+c |a b c |a+b c |a b+c |a+b+c|a b c|a+b c|a b+c"),
        ("/a+b%20", "a+b |a b |a+b|a b"),
    ],
)
def test_what_exists_is_asked(target, asked):
    paths = []
    HOSTS["wsgi"](target, Policy(exists=paths.append))
    assert paths == [f"/{name}" for name in asked.split("|")]


@pytest.mark.parametrize(
    ("query", "headers"), [("?expires=1&hmac=x", {}), ("", {"Authorization": "AWS4-HMAC-SHA256 x"})]
)
def test_a_signed_link_to_a_missing_object_is_not_rewritten(host, query, headers):
    def view(seen):
        return 404 if seen.path == "/a+b+c" else 403

    reply = host(f"/a+b+c{query}", REWRITE, view, headers=headers)
    assert (reply.status, len(reply.seen)) == (404, 2)


def test_a_401_confirms_whatever_is_signed(host):
    assert host("/a+b?c", view=pages({"/a b": 401})).location == "/a%20b?c"


@pytest.mark.parametrize("status", [200, 201, 401])
def test_only_a_redirect_leads_back(host, status):
    view = pages({"/a b": (status, {"Location": "/a+b"}, b"")})
    assert host("/a+b", view=view).location == "/a%20b"


@pytest.mark.parametrize("status", [300, 308, 399])
@pytest.mark.parametrize("back", ["/public/a+b", "/app/a+b", "/a+b"])
def test_leading_back_under_any_mount(host, status, back):
    view = pages({"/a b": (status, {"Location": back}, b"")})
    assert host("/a+b", Policy(public_prefix="/public"), view, mount="/app").status == 404


def test_the_search_ends_when_a_probe_raises(host):
    def view(seen):
        return 1 / 0 if seen.path == "/a b c" else 404 if seen.path == "/a+b+c" else 200

    reply = host("/a+b+c", view=view)
    assert (reply.status, len(reply.seen)) == (404, 2)


def test_a_redirect_is_private_even_with_no_header_to_carry():
    for name in ("wsgi", "asgi"):
        assert HOSTS[name]("/wiki/New+York").headers["cache-control"] == "private, max-age=3600"


@pytest.mark.parametrize("path", ["/a+b", "/a b"])
def test_a_redirect_is_not_stored_if_an_answer_was_not(host, path):
    statuses = {"/a+b": 404, "/a b": 200}
    view = pages(statuses | {path: (statuses[path], {"Cache-Control": "private, No-Store"}, b"")})
    assert host("/a+b", view=view).headers["cache-control"] == "private, no-store"


def test_a_redirect_varies_as_both_answers_do(host):
    view = pages(
        {
            "/a+b": (404, {"Vary": "Origin, Cookie"}, b""),
            "/a b": (200, {"Vary": "Cookie,DNT,"}, b""),
        }
    )
    assert host("/a+b", view=view).headers["vary"] == "Origin, Cookie, DNT"


@pytest.mark.parametrize("options", [{}, {"when": "always"}, {"exists": site.exists}], ids=list)
def test_an_overrides_exclusions_hold_for_a_result_outside_it(host, options):
    overrides = {"/wiki/New+": {"exclude": ["/wiki/New York"]}}
    assert host("/wiki/New+York", Policy(**options, overrides=overrides)).status == 404


def test_the_original_target_has_the_public_prefix(host):
    reply = host("/wiki/New+York", Policy(action="rewrite", public_prefix="/public"), mount="/app")
    assert reply.seen[-1].original == "/public/wiki/New+York"


def test_a_respelling_is_made_when_the_candidate_would_be_too_long(host):
    assert host("/a+" + "b" * 3063 + "?c d").location == "/a+" + "b" * 3063 + "?c%20d"


def test_a_request_that_no_repair_fits_is_served_once(host):
    assert host("/a+b?c d" + "e" * 3072).paths == ["/a+b"]


@pytest.mark.parametrize("when", ["missing", "always"])
@pytest.mark.parametrize("space", ["+", "%2520", "%C2%A0"])
def test_hundreds_of_marks_are_read_without_ranking(host, when, space):
    view = pages({"/a" + " a" * 300: 200})
    reply = host("/a" + f"{space}a" * 300, Policy(when=when), view)
    assert reply.location == "/a" + "%20a" * 300


@pytest.mark.parametrize("where", [0, 30_000, 60_000])
def test_the_event_of_an_overlong_path_has_its_ends(host, where):
    events, path = [], "/a" + "b" * where + "+" + "b" * (60_000 - where) + "c"
    assert host(path, Policy(on_event=events.append)).paths == [path]
    assert [event.original for event in events] == [f"{path[:1536]}...{path[-1536:]}"]


def test_a_prefix_with_a_space_does_not_match_the_mangled_request(host):
    view, found = pages({"/my files/a": 200}), {"status": 308}
    assert host("/my+files/a", Policy(overrides={"/my files/": found}), view).status == 301
    assert host("/my+files/a", Policy(overrides={"/my": found}), view).status == 308
    assert host("/my+files/a", Policy(exclude=["/my files/"]), view).paths == ["/my+files/a"]


class Stop(BaseException):
    pass


@pytest.mark.parametrize("name", ["wsgi", "django-wsgi"])
@pytest.mark.parametrize("path", ["/a+b", "/a b"])
def test_a_request_that_is_torn_down_has_its_event(name, path):
    def view(seen):
        if seen.path == path:
            raise Stop
        return 404

    events = []
    with pytest.raises(Stop):
        HOSTS[name]("/a+b", Policy(on_event=events.append), view)
    assert [(e.outcome, e.reason) for e in events] == [("skipped", "the request ended with Stop")]


def test_an_empty_body_is_none(host):
    assert host("/wiki/New+York", REWRITE, headers={"Content-Length": "0"}).status == 200


def test_a_sync_adapter_must_not_suspend():
    with closing(asyncio.sleep(0)) as coroutine, pytest.raises(RuntimeError, match="suspended"):
        run_sync(coroutine)


@pytest.mark.parametrize(
    "page",
    ["/Tom Jerry big+show\xa0", "/Tom Jerry+big show\xa0", "/Tom Jerry big+show"],
    ids=ascii,
)
def test_with_exists_a_stray_blank_takes_no_candidates_place(page):
    reply = HOSTS["wsgi"]("/Tom+Jerry+big+show%C2%A0", Policy(exists=page.__eq__))
    assert unquote(reply.location) == page


@pytest.mark.parametrize("pasted", ["%20", "%c2%a0", "%2520", "%0D%0A"])
@pytest.mark.parametrize(
    ("link", "page"),
    [
        ("/a%2520b%25C2%25A0", "/a b\xa0"),
        ("/a%2b%2bb%25c2%25a0", "/a  b\xa0"),
        ("/a%2Bb%252Bc%25C2%25A0d%25C2%25A0", "/a b+c\xa0d\xa0"),
        ("/a+b%2520c%25C2%25A0", "/a+b c\xa0"),
        ("/a%2520b%25C2%25A0", "/a b"),
    ],
    ids=ascii,
)
def test_a_name_may_end_in_a_no_break_space_that_a_blank_was_pasted_behind(link, page, pasted):
    reply = HOSTS["wsgi"](link + pasted, Policy(exists=page.__eq__))
    assert unquote(reply.location) == page


@pytest.mark.parametrize("target", ["/a%20b%20", "/a+b%20"])
def test_a_trim_that_exists_knows_is_never_rewritten(target):
    policy = Policy(action="rewrite", exists="/a b".__eq__)
    reply = HOSTS["wsgi"](target, policy)
    assert (reply.location, reply.seen) == ("/a%20b", [])


def test_a_candidate_that_lacks_a_pasted_blank_is_never_rewritten():
    policy = Policy(action="rewrite", exists="/a b\xa0".__eq__)
    reply = HOSTS["wsgi"]("/a%2520b%25C2%25A0%20", policy)
    assert (reply.location, reply.seen) == ("/a%20b%C2%A0", [])


def test_the_longest_prefix_that_matches_wins():
    statuses = {"/a": 302, "/a/b": 307, "/other/folder": 308}
    overrides = {prefix: {"status": status} for prefix, status in statuses.items()}
    get = HOSTS["wsgi"].client(Policy(when="always", overrides=overrides))
    assert [get(path).status for path in ("/a/b+c", "/a/x+y", "/x+y")] == [307, 302, 301]


def test_no_store_outlasts_a_later_cache_control():
    answers = {"/a+b": (404, "no-store"), "/a b": (200, "max-age=5")}
    view = pages({path: (s, {"Cache-Control": how}, b"") for path, (s, how) in answers.items()})
    assert HOSTS["wsgi"]("/a+b", view=view).headers["cache-control"] == "private, no-store"


@pytest.mark.parametrize("target", ["/a/%20b", "/a%20/b"])
def test_a_space_next_to_a_slash_is_trimmed(host, target):
    assert host(target).location == "/a/b"


def test_always_warns_once_of_a_server_with_no_raw_target(caplog):
    get = HOSTS["wsgi-no-raw"].client(ALWAYS)
    get("/a%2520b")
    assert caplog.messages == []
    get("/a+b")
    get("/a+b")
    assert ["no raw target" in message for message in caplog.messages] == [True]


def test_a_raised_answer_is_judged_with_its_headers(caplog):
    def view(seen):
        if seen.path != "/a+b c":
            raise HTTPException(302, headers={"Location": "/"})
        return 200

    policy = Policy(missing=lambda path, status, headers: headers == {"location": "/"})
    assert (HOSTS["wsgi"]("/a+b+c", policy, view).location, caplog.records) == ("/a+b%20c", [])


NAMING = 200, {"Link": "</a%20b>; rel=canonical"}, b""
CANONICAL = {"when": "canonical"}


@pytest.mark.parametrize(
    ("options", "target", "statuses", "outcome", "reason"),
    [
        ({}, "/a+b", {"/a b": 500}, "missing", "answered 500, which proves nothing"),
        ({}, "/a+b", {}, "missing", "no candidate exists"),
        ({}, "/a+b", {"/a+b": (404, {}, bytes(MIB + 1))}, "skipped", "over 1 MiB"),
        ({}, "/a%20b?c d", {}, "redirect", "needs no evidence"),
        ({"exists": bool}, "/a+b", {}, "working", "the path exists"),
        ({"exists": "/a b".__eq__}, "/a+b", {}, "redirect", "the repaired path exists"),
        ({"exists": lambda path: 1 / 0}, "/a+b", {}, "skipped", "exists raised"),
        ({"when": "always"}, "/a++b", {}, "skipped", "allows no repair"),
        ({"when": "always"}, "/a+b", {}, "redirect", 'when="always"'),
        ({"when": "always", "action": "rewrite"}, "/a+b", {}, "rewrite", 'when="always"'),
        (CANONICAL, "/a+b", {"/a+b": NAMING, "/a b": 200}, "redirect", "names this address"),
        (CANONICAL, "/a+b", {"/a+b": NAMING, "/a b": 300}, "working", "is not served"),
        (CANONICAL, "/a+b?" + "o" * 3070, {"/a+b": NAMING}, "skipped", "would be longer"),
        (
            CANONICAL | {"exists": {"/a+b": 1}.__getitem__},
            "/a+b",
            {"/a+b": NAMING},
            "skipped",
            "raised",
        ),
        (
            CANONICAL | {"exists": {"/a+b", "/a b"}.__contains__},
            "/a+b",
            {"/a+b": NAMING},
            "redirect",
            "names",
        ),
    ],
    ids=range(15),
)
def test_each_ending_has_its_outcome_and_reason(options, target, statuses, outcome, reason):
    events = []
    HOSTS["wsgi"](target, Policy(**options, on_event=events.append), pages(statuses))
    assert [(event.outcome, reason in event.reason) for event in events] == [(outcome, True)]


@pytest.mark.parametrize(
    ("original", "probed", "caching"),
    [
        ("No-Cache", "max-age=5", "private, no-cache"),
        ("public, max-age=0, must-revalidate", "", "private, no-cache"),
        ("no-cache", "no-store", "private, no-store"),
        ("no-store, no-cache", "", "private, no-store"),
        ("max-age=5", "no-cache", "private, max-age=3600"),
    ],
)
def test_a_redirect_is_not_cached_if_the_404_was_not(host, original, probed, caching):
    answers = {"/a+b": (404, original), "/a b": (200, probed)}
    view = pages({path: (s, {"Cache-Control": how}, b"") for path, (s, how) in answers.items()})
    assert host("/a+b", view=view).headers["cache-control"] == caching


@pytest.mark.parametrize("original", [{}, {"access-control-allow-origin": "https://a.example"}])
def test_cors_headers_come_from_the_probe_only_if_the_404_has_none(host, original):
    probed = {"access-control-allow-origin": "*", "access-control-expose-headers": "ETag"}
    view = pages({"/a+b": (404, original, b""), "/a b": (200, probed, b"")})
    headers = host("/a+b", view=view).headers
    assert {name: headers[name] for name in headers if name in probed} == (original or probed)


def test_a_get_with_a_chunked_body_is_redirected_too(host):
    reply = host("/wiki/New+York", REWRITE, headers={"Transfer-Encoding": "chunked"})
    assert reply.location == "/wiki/New%20York"
