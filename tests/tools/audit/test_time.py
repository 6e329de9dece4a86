"""The order of requests tells whether a fault has ended."""

import json

import pytest

from tests.tools.audit.writers import (
    LINK,
    REPAIR,
    at,
    line,
    log,
    log_line,
    verdicts,
)


def record(**fields):
    return lambda day, path, status: json.dumps(
        {key: value.format(day=day) for key, value in fields.items()}
        | {"uri": path, "status": status}
    )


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


@pytest.mark.parametrize("time", ["25/Dec/2026:06:00:0{}", "2026-12-25T06:00:0{}", "179817840{}"])
@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [
        ((200, 200, 301, 404), "repairable"),
        ((404, 404, 301, 200), "redirected"),
        ((200, 404, 404, 301), "unconfirmed"),
    ],
)
def test_a_redirect_counts_only_if_it_came_last_and_its_repair_next(
    audit, time, order, statuses, verdict
):
    requests = [("/a%20b" if status == 200 else "/a+b", status) for status in statuses]
    assert verdicts(audit("".join(order(timed(*requests, time=time))))) == {"/a+b": verdict}


def test_files_may_be_given_in_any_order(urlnorm, tmp_path):
    lines = timed(("/a+b", 301), ("/a%20b", 200), ("/a+b", 404), ("/", 200))
    (tmp_path / "old").write_text("".join(lines[:2]))
    (tmp_path / "new").write_text("".join(lines[2:]))
    assert urlnorm("audit", tmp_path / "new", tmp_path / "old").code == 1


@pytest.mark.parametrize("elsewhere", ["http://a.example", "https://www.a.example"])
@pytest.mark.parametrize(("status", "verdict"), [("404", "repairable"), ("", "unconfirmed")])
def test_a_redirect_from_another_origin_repairs_nothing(audit, elsewhere, status, verdict):
    rows = [("https://a.example", "/a+b", status), (elsewhere, "/a+b", 301)]
    rows += [("https://a.example", "/a%20b", 200)]
    as_csv = "URL,Status\n" + "".join(f"{at}{path},{code}\n" for at, path, code in rows)
    keys = "scheme", "host", "uri", "status"
    as_json = [dict(zip(keys, [*at.split("://"), *rest], strict=True)) for at, *rest in rows]
    assert verdicts(audit(as_csv)) == verdicts(audit(json.dumps(as_json))) == {"/a+b": verdict}


RIGHT, GUESSED = "/d/Q1+Q2%20Results", "/d/Q1%20Q2%20Results"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([], [(GUESSED, 404), (RIGHT, 200)], "repairable"),
        ([(RIGHT, 200)], [(GUESSED, 404)], "repairable"),
        ([(RIGHT, 200)], [(RIGHT, 404)], "unconfirmed"),
        ([(GUESSED, 404)], [(RIGHT, 200)], "redirected"),
        ([], [("/other", 200), (RIGHT, 200), (GUESSED, 404)], "redirected"),
        ([], [(RIGHT, 200), (RIGHT, 404)], "redirected"),
        ([], [("/other", 404), (RIGHT, 200)], "redirected"),
    ],
)
def test_a_redirect_that_led_to_a_404_has_repaired_nothing(audit, before, after, verdict):
    link = "/d/Q1+Q2+Results"
    run = audit("".join(f"{log_line(*each)}\n" for each in [*before, (link, 301), *after]))
    assert run.each("verdict")[link] == verdict


def timed(*requests, time="25/Dec/2026:06:00:0{}"):
    stamp = "25/Dec/2026:06:00:00"
    return [log(each).replace(stamp, time.format(at // 2)) for at, each in enumerate(requests)]
