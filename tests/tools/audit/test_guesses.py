"""No verdict rests on a number, an order or a spelling that was guessed."""

import json

import pytest

from tests.tools.audit.test_audit import GRANIAN

LINK, REPAIR = "/a+b", "/a%20b"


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


def record(**fields):
    return lambda day, path, status: json.dumps(
        {key: value.format(day=day) for key, value in fields.items()}
        | {"uri": path, "status": status}
    )


def line(prefix):
    return lambda day, path, status: f'{prefix.format(day=day)} "GET {path} HTTP/1.1" {status} 9'


def uwsgi(day, path, status):
    request = f"GET {path} => generated 9 bytes in 1 msecs (HTTP/1.1 {status})"
    return f"[pid: 7|app: 0|req: 1/1] ::1 () {{34 vars}} [Mon Mar  {day} 10:00:00 2026] {request}"


TIMED = {
    "uWSGI": uwsgi,
    "Werkzeug": line("127.0.0.1 - - [0{day}/Mar/2026 10:00:00]"),
    "Django": line("[0{day}/Mar/2026 10:00:00]"),
    "Python's logging": line("2026-03-0{day} 10:00:00,123 INFO ::1:5 -"),
    "nginx's $msec": line("177{day}000000.123 ::1"),
    "Traefik": record(Duration="19{day}0000000", StartUTC="2026-03-0{day}T10:00:00.123456789Z"),
    "Caddy": record(ts="177{day}000000.5"),
    "Cloudflare": record(EdgeStartTimestamp="177{day}000000000000000"),
    "CloudFront": record(date="2026-03-0{day}", time="10:00:00"),
    "a date, and a time that is none": record(date="2026-03-0{day}", time="0.5"),
    "Heroku": lambda d, path, s: f"2026-03-0{d}T10:00:00+01:00 router: path={path} status={s}",
    "Docker": lambda day, path, status: json.dumps(
        {"log": line("INFO:")(day, path, status), "time": f"2026-03-0{day}T10:00:00Z"}
    ),
    "CSV": lambda d, path, s: f"Time,URL,Status\n2026-03-0{d} 10:00:00,{path},{s}",
}
UNTIMED = {
    "uvicorn": line("INFO: ::1:5 -"),
    "a version in the query": lambda d, path, s: line("::1")(d, f"{path}?ver=17{d}0000000", s),
    "a date in the path's query": lambda d, path, s: line("::1")(
        d, f"{path}?2026-03-0{d}T10:00:00", s
    ),
    "a duration": record(Duration="17{day}0000000", request_time="17{day}0000000"),
    "a time in the far future": record(time="199{day}000000"),
    "a header's date": record(**{"headers.date": "2026-03-0{day}T10:00:00Z"}),
    "no such day": line("[3{day}/Feb/2026:10:00:00]"),
}


def rotated(write):
    """Last week the link was redirected. Today it is a 404."""
    today = [write(9, LINK, 404), write(9, REPAIR, 200)]
    return ["\n".join(today) + "\n", f"{write(2, LINK, 301)}\n{write(2, REPAIR, 200)}\n"]


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("write", TIMED.values(), ids=TIMED)
def test_files_with_times_count_in_the_order_of_time(audit, write, order):
    run = audit(list(order(rotated(write))))
    assert run.each("verdict") == {LINK: "repairable"}
    assert "warning" not in run.err


@pytest.mark.parametrize(("order", "verdict"), [(list, "redirected"), (reversed, "repairable")])
@pytest.mark.parametrize("write", UNTIMED.values(), ids=UNTIMED)
def test_files_without_times_count_as_given_and_that_is_said(audit, write, order, verdict):
    run = audit(list(order(rotated(write))))
    assert run.each("verdict") == {LINK: verdict}
    assert "the order in which they were given decides 1 of the verdicts" in run.err


def test_an_order_that_decides_nothing_is_not_mentioned(audit):
    today, last_week = rotated(UNTIMED["uvicorn"])
    assert "warning" not in audit([last_week + today, today]).err


def test_a_file_without_times_counts_after_one_that_was_given_before_it(audit):
    files = [rotated(uwsgi)[1], rotated(UNTIMED["uvicorn"])[0]]
    assert audit(files).each("verdict") == {LINK: "repairable"}


def at(clock, path, status):
    return line(f"::1 - - [01/Mar/2026:{clock}]")(0, path, status) + "\n"


def test_the_logs_of_two_servers_overlap(audit):
    one = at("10:00:00", LINK, 301) + at("10:00:00", REPAIR, 200) + at("23:00:00", "/c+d", 200)
    verdicts = audit([one, at("12:00:00", LINK, 404)]).each("verdict")
    assert verdicts == {LINK: "repairable", "/c+d": "working"}


def test_a_zone_counts(audit):
    files = [at("10:00:00 -0500", LINK, 404), at("12:00:00 +0000", LINK, 301)]
    assert audit([*files, at("23:00:00", REPAIR, 200)]).each("verdict") == {LINK: "repairable"}


def test_logs_that_were_joined_newest_first(audit):
    new = at("12:00:00", "/", 200) + at("13:00:00", LINK, 301) + at("13:00:00", REPAIR, 200)
    assert audit(new + at("10:00:00", LINK, 404)).each("verdict") == {LINK: "redirected"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (
            "URL,Last crawled\n/a b,2026-03-01\n/c ,2026-03-01\n/d e+f,2026-03-01",
            ["/c%20", "/d%20e+f"],
        ),
        ("URL , Last crawled\n/a b , 2026-03-01\n/c , 2026-03-01", []),
        ("Zuletzt gecrawlt;URL\n2026-03-01;/a b", []),
        ("Top pages,Last 28 days Clicks,Impressions\n/a b,1,2", []),
        ("Address,Last crawled\n/a b,2026-03-01", ["/a b"]),
    ],
    ids=["indexing", "padded", "German", "performance", "another tool"],
)
def test_in_search_console_a_raw_space_is_an_escaped_one(audit, text, found):
    run = audit(text)
    assert sorted(run.each("verdict")) == found
    assert ("a raw space is read as %20" in run.err) == (found != ["/a b"])


@pytest.mark.parametrize(
    "text",
    [
        "Date,Affected pages\n2026-03-01,2\n",
        '\ufeff"Date";"Not indexed";"Indexed"\r\n',
        "Property,Value\nProperty,https://shop.example/\n",
        "Reason,Source,Validation,Pages\n",
        "Top queries,Clicks,Impressions\n/r/hats,1,2\n",
        "Filter,Value\nSearch type,Web\n",
    ],
    ids=["Chart", "Chart from Excel", "Metadata", "Critical issues", "Queries", "Filters"],
)
def test_search_consoles_other_files_are_skipped(audit, text):
    run = audit([text, "URL,Last crawled\n/a,2026-03-01"])
    assert (run.code, run.json["requests"]) == (0, 1)
    assert "lists no URLs, so it is skipped" in run.err
    assert audit(text).code == 2


def test_any_other_file_without_urls_is_an_error(audit):
    assert audit(["Date,Revenue\n2026-03-01,2\n", "URL,Last crawled\n/a,2026-03-01"]).code == 2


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
