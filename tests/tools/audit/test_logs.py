"""Access logs: their request lines, and what their writers do to a path."""

from urllib.parse import quote

import pytest
from django.test import Client, override_settings

from tests.tools.audit.writers import (
    BLOG,
    FOUND,
    GRANIAN,
    LINK,
    TRAFFIC,
    at,
    counts,
    log,
    records,
    summary,
    verdicts,
)


@pytest.mark.parametrize(
    "line",
    [
        '"192.0.2.1, ::1" "GET {} HTTP/1.1" {} 9',
        '"AWS ELB" - "-" [t] "GET {} HTTP/1.1" {} 9',
        'xff="::1" "GET {}" {}',
        '"Agent 200 x" {1} "GET {0} HTTP/1.1"',
        'msg="took 200 ms" request="GET {} HTTP/1.1" status={}',
        "HTTP GET {} {} [0.01, 127.0.0.1:57720]",
        "::1 - GET {} HTTP/1.1 {} 12 - 0.5 ms",
        "[pid: 1] PROPFIND {} => generated 9 bytes in 1 msecs (HTTP/1.1 {}) 2 headers",
    ],
    ids=[
        "X-Forwarded-For first",
        "a field like a request",
        "a named field",
        "a number in a quoted field",
        "key=value",
        "Daphne's runserver",
        "no quotes",
        "uWSGI with another method",
    ],
)
def test_a_request_line_in_any_surroundings(audit, line):
    text = "\n".join(line.format(*row.values()) for row in records())
    assert counts(audit(f"INFO /srv/a+b.py 120 started\n{text}")) == (FOUND, 3, 1)


@pytest.mark.parametrize(
    "line",
    ['::1 "GET {} HTTP/1.1"', '::1 "GET {}" "curl"', "INFO GET {} HTTP/1.1"],
    ids=["quoted", "no version", "no quotes"],
)
def test_a_log_with_no_statuses_is_read_with_a_warning(audit, line):
    run = audit(f"{line.format('/')}\n{line.format('/a+b')}\nGET /c+d failed\n")
    assert counts(run) == ({"/a+b": "unconfirmed"}, 2, 1)
    assert "with no status, nothing is confirmed; try --site" in run.err


def test_an_error_message_among_requests_is_not_counted_as_one(audit):
    error = '[error] 7#7: open() "/srv/a+b" failed, request: "GET /a+b HTTP/1.1", host: "x"\n'
    assert counts(audit(error + log(("/a+b", 404), ("/a%20b", 200)))) == (FOUND, 2, 1)


@pytest.mark.parametrize(
    ("line", "referrers"),
    [
        ("{1} GET {0} (::1) 0.84ms", []),
        ("WARNING:tornado.access:{1} GET {0} (192.0.2.1) 12.00ms", []),
        ("[W 2026-03-01 10:00:00.123 ServerApp] {1} GET {0} (ann@::1) 1.20ms referer=None", []),
        (f"[W 10:00:00.123 NotebookApp] {{1}} GET {{0}} (::1) 1.200000ms referer={BLOG}", [BLOG]),
        ("[I 2026-03-01 10:00:00.123 JupyterHub log:192] {1} GET {0} -> /hub (@::1) 1.20ms", []),
    ],
    ids=["bare", "basicConfig", "Jupyter Server", "Notebook", "JupyterHub"],
)
def test_tornado(audit, line, referrers):
    run = audit("\n".join(line.format(*row.values()) for row in records()))
    assert (*counts(run), run.each("referrers")) == (FOUND, 3, 0, {LINK: referrers})


@pytest.mark.parametrize(
    "line",
    [
        "{1} GET {0} (::1) 0.84ms",
        "GET {0} {1} 3ms",
        "method=GET path={0} status={1}",
        "#Fields: sc-status cs-uri\n{1} {0}",
    ],
    ids=["Tornado", "no quotes", "key=value", "W3C"],
)
def test_a_raw_no_break_space_does_not_end_a_path(audit, line):
    run = audit("\n".join([line.format("/a\xa0b", 404), line.format("/a%20b", 200)]))
    assert ([*run.each("verdict").values()], run.json["skipped"]) == (["repairable"], 0)


@pytest.mark.parametrize(("path", "verdict"), [("/a b", "repairable"), ("/a+b", "unconfirmed")])
def test_a_400_counts_as_missing_only_for_a_raw_space(audit, path, verdict):
    assert verdicts(audit(log((path, 400), ("/a%20b", 200)))) == {path: verdict}


TOKEN = "q3Zk8LwT5bN2xVh7RmC0gA"


@pytest.mark.parametrize(
    ("referrer", "shown"),
    [
        (f"invite/{TOKEN}/accept", "invite/***/accept"),
        ("r/6f1c2d9e-41b7-4c0a-9d53-7be0a1f4c882?a=b", "r/***?a=b"),
        ("r/q3Z/k8L/wT5/bN2/xVh/7Rm/C0g==", "***"),
        (f"in?state={TOKEN}&page=2", "in?state=***&page=2"),
        ("in?code=482913&page=2&OTP=1;pin=0000", "in?code=***&page=2&OTP=***;pin=***"),
        ("in?auth_code=1&next=%2F%3Fpin%3D1", "in?auth_code=***&next=%2F%3Fpin%3D***"),
        ("2026/Annual+Report?zipcode=10115", "2026/Annual+Report?zipcode=10115"),
    ],
    ids=[
        "token",
        "UUID",
        "Base64 with slashes",
        "random value",
        "codes",
        "nested code",
        "no secret",
    ],
)
def test_secrets_in_a_referrer_are_masked(audit, referrer, shown):
    assert audit(log((LINK, 404, BLOG + referrer))).each("referrers") == {LINK: [BLOG + shown]}


@pytest.mark.parametrize("form", ["", "--csv", "--json"], ids=["table", "CSV", "JSON"])
def test_no_output_format_shows_a_secret_of_a_referrer(audit, form):
    host = "https://d1x7kq9zv3b2mw.example"  # It looks random, but is no secret.
    run = audit(log((LINK, 404, f"{host}/{TOKEN}?pin=4829&s={TOKEN}")), form)
    assert f"{host}/***?pin=***&s=***" in run.out
    assert TOKEN not in run.out + run.err


def test_referrers_that_differ_only_in_a_secret_are_listed_once(audit):
    pages = ["?pin=1", "?pin=2", "a", "b", "c"]
    run = audit(log(*((LINK, 404, BLOG + page) for page in pages)))
    assert run.each("referrers") == {LINK: [f"{BLOG}?pin=***", f"{BLOG}a", f"{BLOG}b"]}


def test_the_referrer_of_s3(audit):
    run = audit((TRAFFIC / "s3.log").read_text())
    assert run.each("referrers") == {"/p/red+hat": ["https://blog.example/post"]}


def test_a_later_quoted_field_is_a_referrer_only_if_it_is_a_url(audit):
    run = audit(f'[t] "GET /a+b HTTP/1.1" 404 - 0 9 1 1 "192.0.2.1" "{BLOG}"')
    assert run.each("referrers") == {"/a+b": []}


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (
            '<134>1 lb haproxy 204 - - web a/b 0/0/0/1/+1 404 +9 - - ---- "GET /a+b HTTP/1.1"',
            "repairable",
        ),
        ('web a/b 0/0/0/1/1 404 9 - - ---- 0/0 "GET /a+b HTTP/1.1" 200', "repairable"),
        ('web a/b 0/0/0/1/1 404 9 - - ---- 0/0 "GET /a+b HTTP/1.1" 200/0/0/0/0', "repairable"),
        ('t lb ip ip 0.1 0.1 0.1 404 - 1 2 "GET /a+b" "curl 2" 200 t', "repairable"),
        ('::1 - - [-] "GET /a+b" 404 9 "x HTTP/1.1" 200', "repairable"),
        ('::1 - - [-] "GET /a+b?q=\\" 200 HTTP/1.1" 404 9', "repairable"),
        ('::1 - - [-] "GET /a+b?q="x" y HTTP/1.1" 404 9', "repairable"),
        ('::1 404 9 "GET /a+b HTTP/1.1"', "repairable"),
        ('::1 200 404 "GET /a+b HTTP/1.1"', "unconfirmed"),
        ('[t] "GET /a+b HTTP/1.1" 0 DC 0 0 5 - "-" "curl" 200', None),
    ],
    ids=[
        "a process ID before HAProxy's status",
        "a number behind HAProxy's request",
        "HAProxy's httpslog",
        "a load balancer with no version",
        "a version in the referrer",
        "an escaped quote",
        "quotes in the query",
        "one number before",
        "two numbers before",
        "Envoy with no response",
    ],
)
def test_the_status_is_taken_from_its_place(audit, line, verdict):
    run = audit(f'{line}\n::1 - - [-] "GET /a%20b HTTP/1.1" 200 9\n')
    assert run.each("verdict") == ({LINK: verdict} if verdict else {})


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"], ids=["WSGI", "ASGI"])
def test_granian(audit, encoding):
    requests = {"/Köln\u200b": 404, "/Köln": 200, "/Åre+by": 200, "/Â\xa0x": 200}
    lines = (GRANIAN.format(path.encode().decode(encoding), s) for path, s in requests.items())
    assert audit("".join(lines)).each("verdict") == {
        "/K%C3%B6ln%E2%80%8B": "repairable",
        "/%C3%85re+by": "working",
        "/%C3%82%C2%A0x": "working",
    }


def test_raw_bytes_that_were_logged_as_latin_1(audit):
    lines = [at("10:00:00", "/KÃ¶ln+Hbf", 404), at("10:00:00", "/K%C3%B6ln%20Hbf", 200)]
    assert audit("".join(lines)).each("verdict") == {"/Köln+Hbf": "repairable"}


@pytest.mark.parametrize(
    ("text", "found", "said"),
    [
        (
            '{"uri": "/a%20b", "status": 404}\n{"uri": "/a b", "status": 200}',
            {"/a%2520b": "repairable"},
            "is decoded",
        ),
        ('INFO: ::1:5 - "GET /a%2Bb HTTP/1.1" 200 OK', {"/a+b": "working"}, "uvicorn up to 0.54"),
        (log(("/a%2Bb", 200)), {"/a%2Bb": "working"}, ""),
        (log((r"/dir\new", 404), (r"/a\new+b", 200)), {r"/a\new+b": "working"}, ""),
        ('a/b 0/0/-1/-1/1 -1 200 - - CC-- "GET /a+b HTTP/1.1"', {"/a+b": "unconfirmed"}, ""),
    ],
    ids=["decoded JSON", "uvicorn", "not uvicorn", "backslash", "HAProxy without a status"],
)
def test_logs_that_respell(audit, text, found, said):
    run = audit(text)
    assert verdicts(run) == found
    assert said in run.err


@pytest.mark.parametrize(
    ("line", "served"),
    [
        (GRANIAN, "/C# b"),
        (GRANIAN.replace("HTTP/1.1", "2"), "/C# b"),
        ('{{"request_path": "{}", "status": {}}}\n', "/C# b"),
    ],
)
def test_a_log_that_turns_out_to_be_decoded(audit, line, served):
    lines = [line.format("/C#%20b", 404), *[line.format("/", 200)] * 300, line.format(served, 200)]
    assert summary(audit("".join(lines))) == [("/C%23%2520b", "repairable", "/C%23%20b", 1)]


def test_a_w3c_log_that_holds_the_path_as_sent(audit):
    run = audit("#Fields: cs-uri-stem sc-status\n/a%20b 200\n/a%2520b 404\n")
    assert verdicts(run) == {"/a%2520b": "repairable"}


@pytest.mark.parametrize(
    "path", ["/a+b", "/Köln\xa0Hbf", "/a%20b", "/a b ", "/a\nb", "/a+b?\\x41", "/😀+a"], ids=ascii
)
@override_settings(MIDDLEWARE=[])
def test_djangos_own_warnings(audit, caplog, path):
    Client().get(quote(path, "/+"), **{"test.view": lambda seen: (404, {}, b"")})
    run = audit(f"Started\nWARNING 2026-03-01 10:00:00,100 log {caplog.messages[-1]}\n")
    assert run.each("hits") == {quote(path, "/+"): 1}


def test_djangos_warning_beside_its_request_line_is_not_counted_again(audit):
    run = audit('Not Found: /a+b\n[01/Mar/2026 10:00:00] "GET /a+b HTTP/1.1" 404 12\n')
    assert run.each("hits") == {"/a+b": 1}
