"""How hard a crawl presses a site, and what it leaves alone."""

import asyncio
import socket
import struct
import threading
import time
import tracemalloc
from itertools import count, pairwise
from types import SimpleNamespace

import httpx
import pytest
import werkzeug

from tests.clock import GIVE_UP_SECONDS
from tests.tools.crawl.planted import links, static, status, typed
from urlnorm_middleware.core.response import Response
from urlnorm_middleware.testing import assert_no_mangled_links
from urlnorm_middleware.tools.site import client, in_process, live, semaphore, throttle


def many(number):
    return {"/": links(*(f"/{n}" for n in range(number))), "/robots.txt": "", "/sitemap.xml": ""}


@pytest.fixture
def clock(monkeypatch):
    """For the test helper: time passes only when it sleeps."""
    clock = SimpleNamespace(now=0.0)
    for module in (throttle, client):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    monkeypatch.setattr(in_process, "sleep", lambda s: setattr(clock, "now", clock.now + s))
    return clock


@pytest.mark.parametrize(
    ("allowed", "seconds", "headers"),
    [(3, 1, {"Retry-After": "1"}), (30, 60, {}), (30, 60, {"Retry-After": "60"})],
    ids=["by the second", "by the minute with no time", "by the minute"],
)
@pytest.mark.parametrize("counts_refusals", [False, True])
def test_it_finishes_behind_a_rate_limit(clock, allowed, seconds, headers, counts_refusals):
    counted, served = [], set()

    def limited(path):
        is_busy = sum(clock.now - then < seconds for then in counted) >= allowed
        if counts_refusals or not is_busy:
            counted.append(clock.now)
        return (429, headers, b"") if is_busy else served.add(path) or ""

    assert_no_mangled_links(werkzeug.Client(static(many(200) | {"*": limited})))
    assert len(served) == 200
    assert clock.now < 3 * 200 * seconds / allowed


def test_it_waits_longer_each_time_and_then_stops(clock):
    times = []
    app = static(many(5) | {"*": lambda path: times.append(clock.now) or status(429)})
    with pytest.raises(AssertionError, match="/0: it answered 429 for over a minute"):
        assert_no_mangled_links(werkzeug.Client(app))
    assert times == [0, 1, 3, 7, 15, 31, 63]


def test_it_goes_on_more_slowly_and_then_speeds_up(clock):
    times = []

    def busy_once(path):
        times.append(clock.now)
        return (503, {"Retry-After": "2"}, b"") if len(times) == 1 else ""

    assert_no_mangled_links(werkzeug.Client(static(many(150) | {"*": busy_once})))
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert (gaps[0], gaps[1], gaps[30], gaps[-1]) == (2, 0.25, 0.125, 0)


def test_an_answer_that_was_on_its_way_does_not_end_the_wait(clock):
    waiting = throttle.Throttle(0)
    waiting.slow_down(Response(429, []))
    clock.now = 1
    waiting.record_success(seconds_taken=2)
    waiting.slow_down(Response(429, []))
    assert waiting.claim_slot() == 2


def test_a_page_that_is_always_busy_fails_alone(crawl, hurried, monkeypatch):
    monkeypatch.setattr(client, "_MAX_BUSY_RESPONSES", 2)
    run = crawl(many(3) | {"/0": status(429), "*": ""})
    assert (run.json["unread"], run.requests.count("/0")) == ({"failed": 1}, 2)


def test_speculative_links_that_get_no_answer_are_given_up(crawl, hurried):
    home = "".join(f"<p data-href=/{n}>" for n in range(30))
    run = crawl(many(0) | {"/": home, "*": status(504)}, "--concurrency", 1)
    assert run.code == 0
    assert "20 stylesheets and speculative links were not tried" in run.err


@pytest.mark.parametrize(("number", "requests"), [(502, 2), (503, 2), (504, 2), (500, 1), (408, 1)])
def test_a_gateways_error_is_tried_once_more(crawl, hurried, number, requests):
    assert crawl(many(1) | {"/0": status(number)}).requests.count("/0") == requests


def crawl_a_socket(urlnorm, answer):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(GIVE_UP_SECONDS)
        server = threading.Thread(target=answer, args=[listener])
        server.start()
        run = urlnorm("crawl", f"http://127.0.0.1:{listener.getsockname()[1]}")
        server.join()
    return run


def test_a_reset_is_tried_once_more(urlnorm, hurried):
    def answer(listener):
        for number in range(6):
            with listener.accept()[0] as connection:
                connection.recv(9999)
                if number % 2:
                    connection.sendall(
                        b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<img src=a>"
                    )
                else:
                    linger = struct.pack("ii", 1, 0)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)

    run = crawl_a_socket(urlnorm, answer)
    assert run.code == 0, run.err


def test_a_connection_is_kept_for_the_next_request(urlnorm):
    def answer(listener):
        with listener.accept()[0] as connection:
            while connection.recv(9999):
                head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 11\r\n\r\n"
                connection.sendall(head + b"<img src=a>")

    run = crawl_a_socket(urlnorm, answer)
    assert run.code == 0, run.err


def test_a_good_answer_ends_a_run_of_failures(crawl, hurried):
    site = many(30) | {"*": lambda path: status(408) if int(path[1:]) % 2 else ""}
    run = crawl(site, "--concurrency", 1)
    assert (run.json["pages"], run.json["unread"]) == (16, {"failed": 15})


def test_delay_is_the_least_time_between_two_requests(crawl):
    start = time.monotonic()
    run = crawl(many(6) | {"*": ""}, "--delay", 0.05)
    assert time.monotonic() - start >= 0.05 * (len(run.requests) - 1)


@pytest.mark.parametrize("concurrency", [1, 7])
def test_concurrency_is_the_number_of_requests_at_a_time(crawl, concurrency):
    together, now, seen = threading.Barrier(concurrency, timeout=GIVE_UP_SECONDS), [], set()

    def page(path):
        now.append(path)
        together.wait()
        time.sleep(0.01)
        seen.add(len(now))
        now.remove(path)
        return ""

    assert crawl(many(14) | {"*": page}, "--concurrency", concurrency).code == 0
    assert max(seen) == concurrency


@pytest.mark.no_cover
@pytest.mark.slow
def test_few_large_pages_are_held_at_a_time(crawl):
    page = 200, {"Content-Type": "text/html"}, b"<!--" + b"x" * 3 * 2**20
    tracemalloc.start()
    run = crawl(many(64) | {"*": page}, "--concurrency", 64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.json["pages"] == 65, run.err
    assert peak < 100 * 2**20


@pytest.mark.parametrize("path", ["/robots.txt", "/sitemap.xml"])
def test_a_large_file_that_is_read_first_takes_no_room_from_the_pages(crawl, monkeypatch, path):
    holders, acquire = set(), semaphore.TaskSemaphore.acquire

    async def counted_acquire(self):
        await acquire(self)
        holders.add(len(self._holders))

    monkeypatch.setattr(semaphore.TaskSemaphore, "acquire", counted_acquire)
    padding = " " * (client.LARGE_BYTES + 1)
    run = crawl({"/": links("/") + padding, path: typed("text/xml", f"<urlset>{padding}</urlset>")})
    assert (run.code, holders) == (0, {1}), run.err


def test_a_request_goes_on_while_a_large_page_is_parsed(crawl, monkeypatch):
    monkeypatch.setattr(
        "urlnorm_middleware.tools.crawl.extract.parsing._SECONDS_BETWEEN_PAUSES", -1
    )
    next_was_asked, pause, gave_way = threading.Event(), live.LiveClient.pause, []
    is_parsing, pauses = threading.Event(), count()

    async def long_pause(self, *arguments):
        if next(pauses) == 100:  # Only the large page has so many.
            is_parsing.set()
            deadline = time.monotonic() + GIVE_UP_SECONDS
            while not next_was_asked.is_set() and time.monotonic() < deadline:
                await pause(self, *arguments)
            gave_way.append(next_was_asked.is_set())

    monkeypatch.setattr(live.LiveClient, "pause", long_pause)
    site = {"/": links("/large", "/slow", "/next"), "/large": f"<!--{'x' * 2**22}-->"}
    site["/slow"] = lambda path: (is_parsing.wait(GIVE_UP_SECONDS) and "") or ""
    site["/next"] = lambda path: next_was_asked.set() or ""
    assert crawl(site, "--concurrency", 2, "--timeout", GIVE_UP_SECONDS).code == 0
    assert gave_way == [True]


@pytest.mark.parametrize(
    "link",
    [
        "/?do=logout",
        "/user_log-out",
        "/?title=Special:UserLogout&x=1",
        "/userSignOut.php",
        "/?logout=1",
    ],
)
@pytest.mark.parametrize(
    ("flags", "state"),
    [([], "action"), (["--header", "X-Api-Key: k", "--follow-actions"], "logout")],
    ids=["anonymous", "logged in"],
)
def test_a_logout_link_is_left_alone(crawl, link, flags, state):
    run = crawl({"*": links(link, "/logout-help")}, *flags)
    assert (run.json["unread"], run.json["pages"]) == ({state: 1}, 2)


def test_exclude_sees_the_query_and_hides_findings(crawl):
    site = {"*": links("/cal?month=1", "/cal", "/my files/a")}
    run = crawl(site, "--exclude", "month=", "--exclude", "^/my files/", "--exclude", "sitemap")
    assert (run.code, run.requests) == (0, ["/robots.txt", "/", "/cal"])


def test_several_start_pages(crawl):
    run = crawl({"/1": links("/a b"), "/2": links("/c d")}, start="/1 /2 /1")
    assert run.each("hits") == {"/a b": 1, "/c d": 1}
    assert "the start page /3 cannot be read" in crawl({"/1": ""}, start="/1 /3").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--exclude", "("], "'(' is no regular expression"),
        (["--ignore", "working"], "invalid choice"),
        (["--delay", "-1"], "0 or more"),
        (["--delay", "nan"], "0 or more"),
        (["--delay", "soon"], "0 or more"),
        (["--timeout", "0"], "more than 0"),
        (["--timeout", "soon"], "more than 0"),
        (["http://127.0.0.1:1/"], "the start pages must be on one site"),
    ],
)
def test_a_bad_argument_is_named_before_any_request(urlnorm, serve, capsys, flags, message):
    requests = []
    try:
        run = urlnorm("crawl", serve(static({}, requests)), *flags)
        code, err = run.code, run.err
    except SystemExit as error:
        code, err = error.code, capsys.readouterr().err
    assert (code, requests) == (2, [])
    assert message in err


@pytest.mark.parametrize("verb", ["crawl", "check", "audit"])
@pytest.mark.parametrize("header", ["Cookie: s=secret", "Authorization:Bearer secret"])
def test_a_header_whose_quotes_are_forgotten_is_not_printed(urlnorm, verb, header):
    last = __file__ if verb == "audit" else "http://127.0.0.1:1/a%20b"
    run = urlnorm(verb, "--header", *header.split(), last)
    assert run.code == 2
    assert "put that in quotes" in run.err
    assert "secret" not in run.err


@pytest.mark.parametrize("host", ["127.1", "0x7f.0.0.1", "[0:0:0:0:0:ffff:7f00:1]"])
def test_an_address_in_another_spelling(urlnorm, serve, host):
    def app(environ, start_response):
        is_member = environ.get("HTTP_AUTHORIZATION") == "Basic dTpw"
        return static({"/": links("/") if is_member else status(401)})(environ, start_response)

    run = urlnorm("crawl", serve(app).replace("127.0.0.1", f"u:p@{host}"), "--allow-changes")
    if ":" in host and "the request failed" in run.err:
        pytest.skip("this machine has no IPv6")
    assert run.code == 0, run.err


@pytest.mark.parametrize("flags", [[], ["--strict"]], ids=str)
@pytest.mark.parametrize(
    "answer", [status(502), (429, {"Retry-After": "3600"}, b"")], ids=["502", "busy"]
)
@pytest.mark.parametrize("html", ["<img src=/down/{}%20x.png>", "<p data-href=/down/{}>"])
def test_files_and_speculative_links_that_fail_hide_no_stylesheet_and_no_page(
    crawl, hurried, html, answer, flags
):
    site = many(0) | {"/": "".join(map(html.format, range(30))) + links("/2"), "/2": links("/3")}
    site["/3"] = "<link rel=stylesheet href=/s.css>" + links("/a b")
    site |= {"/s.css": typed("text/css", "a{b:url('/c d')}"), "/a b": "", "/c d": ""}
    run = crawl(site | {"*": lambda path: answer if "down" in path else status(404)}, *flags)
    assert [*run.each("verdict")] == ["/a b", "/c d"]
    assert run.json["complete"] == (not flags or "img" not in html)


def test_a_pause_gives_no_deadline_to_a_request_that_waits_for_room():
    async def deadline_after_a_pause():
        sender = live.LiveClient([], httpx.Headers(), 1)
        async with asyncio.timeout(None) as timeout:
            sender._timeouts.add(timeout)
            await sender.pause(1)
            return timeout.when()

    assert asyncio.run(deadline_after_a_pause()) is None


def test_an_action_is_counted_and_its_raw_space_is_a_finding(crawl):
    site = {"/": links("/Old Barn/delete", "/7/delete")}
    run = crawl(site, "--strict")
    assert (run.each("verdict"), run.json["unread"]) == (
        {"/Old Barn/delete": "literal"},
        {"action": 2},
    )
    assert (
        "  action, such as /7/delete; to request it, pass --follow-actions"
        in crawl(site, form=None).out
    )
