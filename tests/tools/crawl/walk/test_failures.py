"""Whatever a site does, a crawl ends with what it has found and the cause."""

import gzip
import random
import signal
import socket
import struct
import subprocess
import threading
import time
import tracemalloc
from email.utils import formatdate
from itertools import repeat

import pytest
import werkzeug

from tests.clock import GIVE_UP_SECONDS
from tests.programs import find, free_port
from tests.tools.crawl.planted import HTML, XML, links, static
from tests.tools.crawl.sites.parts import word
from urlnorm_middleware.testing import assert_no_mangled_links
from urlnorm_middleware.tools.crawl.extract import parsing

HOME = links("/a b", "/bad")
LAUGHS = '<!DOCTYPE r [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><rss><link>/&b; c</link></rss>'


def bomb(path):
    return 200, HTML | {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 2**20) * 500


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ({"/bad": (302, {"Location": "/bad"}, b"")}, "keeps redirecting"),
        (
            {
                "*": lambda path: (302, {"Location": f"{path}x"}, b""),
                "/robots.txt": "",
                "/sitemap.xml": "",
            },
            "keeps redirecting",
        ),
        ({"/bad": links("/c+d"), "/c+d": (302, {"Location": "/c+d"}, b"")}, "keeps redirecting"),
        ({"/bad": (429, {"Retry-After": "0"}, b"")}, "it answered 429"),
        ({"/bad": (429, {"Retry-After": "3600"}, b"")}, "asks to wait 3,600 s"),
        ({"/bad": (503, {"Retry-After": "soon"}, b"")}, "it answered 503"),
        ({"/bad": (500, {}, b"")}, "it answered 500"),
        ({"/bad": lambda path: (200, HTML, repeat(b"x" * 2**16, 10**4))}, "only its first 5 MiB"),
        ({"/bad": bomb}, "only its first 5 MiB"),
        ({"/bad": (200, HTML, gzip.compress(b"text")[:-9])}, "its gzip is broken"),
        ({"/bad": (200, HTML, b"\x1f\x8b" + bytes(6 * 2**20))}, "only its first 5 MiB"),
        ({"/bad": (200, HTML | {"Content-Encoding": "br"}, b"x")}, "compressed with br"),
        ({"/bad": (200, XML, "<rss><link>/a b</link><a></b>")}, "its XML is broken"),
        ({"/bad": (200, XML, LAUGHS)}, "entities, which are not expanded"),
        ({"*": lambda path: links(f"{path}x")}, "more pages than the limit of 30"),
    ],
    ids=[
        "redirects to itself",
        "endless redirects",
        "suspicious loop",
        "always 429",
        "429 for an hour",
        "503",
        "500",
        "endless body",
        "gzip bomb",
        "broken gzip",
        "large and no gzip",
        "brotli",
        "broken XML",
        "entities",
        "endless site",
    ],
)
def test_a_bad_page(urlnorm, serve, hurried, pages, cause):
    run = urlnorm("crawl", serve(static({"/": HOME} | pages)), "--json", "--max-pages", 30)
    assert run.code == 1, run.err
    assert run.json["complete"] is False
    assert cause in run.err
    assert run.json["findings"][0]["path"] == "/a b"


@pytest.mark.parametrize("chunks", [0, 9], ids=["silent", "dripping"])
def test_a_page_that_takes_too_long(crawl, skip_time, stall, chunks):
    def body():
        for _ in range(chunks):
            yield b"x"
            skip_time(1)
        stall(10 - chunks)

    run = crawl({"/": HOME, "/bad": lambda path: (200, HTML, body())}, "--concurrency", 1)
    assert (run.code, run.json["complete"], run.each("verdict")) == (1, False, {"/a b": "literal"})
    assert "/bad: no answer within 10 s" in run.err


@pytest.mark.no_cover
@pytest.mark.slow
def test_a_gzip_bomb_is_not_unpacked(urlnorm, serve):
    url = serve(static({"/": bomb}))
    tracemalloc.start()
    code, peak = urlnorm("crawl", url).code, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == 2
    assert peak < 50 * 2**20


@pytest.mark.parametrize(
    "html", ["<div>" * 200_000, "<p>" + "<b a=1>" * 9000 + "<p>x" * 9000, "<<\0</>"], ids=len
)
def test_broken_html_is_read_to_its_end(urlnorm, serve, html):
    assert urlnorm("crawl", serve(static({"/": html + links("/a b")}))).code == 1


def test_parsing_has_a_time_limit(urlnorm, serve, monkeypatch):
    monkeypatch.setattr(parsing, "_PARSE_SECONDS", 0)
    monkeypatch.setattr(
        "urlnorm_middleware.tools.crawl.extract.parsing._SECONDS_BETWEEN_PAUSES", -1
    )
    assert "too long to parse" in urlnorm("crawl", serve(static({"/": HOME}))).err


def test_suspicious_links_have_a_limit(urlnorm, serve, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.crawl.walk.suspects.MAX_SUSPICIOUS", 1)
    run = urlnorm("crawl", serve(static({"/": links("/a b", "/c d")})), "--json")
    assert len(run.json["findings"]) == 1
    assert run.json["complete"] is False


@pytest.mark.parametrize(
    ("home", "cause"),
    [
        ((401, {}, b""), "it answered 401"),
        ((200, {"Content-Type": "image/png"}, b""), "it has no links to read"),
        ((301, {"Location": "https://www.shop.example/?secret"}, b""), "www.shop.example/, which"),
        ((301, {"Location": "/logout"}, b""), "looks like an action; pass --follow-actions"),
    ],
)
def test_a_start_page_that_cannot_be_read_is_no_pass(urlnorm, serve, home, cause):
    run = urlnorm("crawl", serve(static({"/": home})), "--json")
    assert run.code == 2, run.err
    assert run.json["complete"] is False
    assert cause in run.err


def test_a_site_that_wants_another_scheme_is_named(urlnorm, serve):
    def app(environ, start_response):
        start_response(
            "301 -", [("Location", f"https://{environ['HTTP_HOST']}{environ['PATH_INFO']}")]
        )
        return []

    assert "it redirects to https://127.0.0.1" in urlnorm("crawl", serve(app)).err


def test_a_site_that_is_down(urlnorm):
    run = urlnorm("crawl", f"http://u:secret@127.0.0.1:{free_port()}/", "--allow-changes")
    assert run.code == 2, run.err
    assert "the request failed" in run.err
    assert "secret" not in run.err


def test_a_site_that_keeps_resetting_is_given_up(urlnorm, hurried):
    home, requests = links(*(f"/{n}" for n in range(100))).encode(), []

    def answer(listener):
        for _ in range(3 + 2 * 10):
            with listener.accept()[0] as connection:
                requests.append(path := connection.recv(9999).split()[1])
                if path in (b"/", b"/robots.txt", b"/sitemap.xml"):
                    connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + home)
                else:
                    connection.setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                    )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(GIVE_UP_SECONDS)
        (server := threading.Thread(target=answer, args=[listener])).start()
        run = urlnorm("crawl", f"http://127.0.0.1:{listener.getsockname()[1]}", "--concurrency", 1)
        server.join()
    assert run.code == 2, run.err
    assert "stopped after 10 requests" in run.err.splitlines()[-2]


@pytest.mark.parametrize("retry_after", [None, "1", "date"])
@pytest.mark.slow
def test_it_waits_as_retry_after_says(urlnorm, serve, retry_after):
    times = []

    def busy(path):
        times.append(time.monotonic())
        value = formatdate(time.time() + 1, usegmt=True) if retry_after == "date" else retry_after
        return (
            (429, {"Retry-After": value} if value else {}, b"") if len(times) == 1 else links("/")
        )

    assert urlnorm("crawl", serve(static({"/": busy}))).code == 0
    assert times[1] - times[0] >= 0.99


def test_secrets_go_only_to_the_site_and_are_never_printed(urlnorm, serve, monkeypatch):
    seen, elsewhere = set(), []
    other = serve(static({}, elsewhere))
    pages = {"/": links("/a b", "/away", other), "/away": (302, {"Location": other}, b"")}
    pages["/robots.txt"] = 200, {}, f"Sitemap: {other}/sitemap.xml"

    def app(environ, start_response):
        seen.add(tuple(map(environ.get, ["HTTP_AUTHORIZATION", "HTTP_X_KEY", "REQUEST_METHOD"])))
        return static(pages)(environ, start_response)

    monkeypatch.setenv("HTTP_PROXY", other)
    url = serve(app).replace("//", "//u:secret@")
    run = urlnorm("crawl", url, "--header", "X-Key: secret", "--allow-changes")
    assert run.code == 1, run.err
    assert "secret" not in run.out + run.err
    assert seen == {("Basic dTpzZWNyZXQ=", "secret", "GET"), (None, "secret", "GET")}
    assert elsewhere == []


@pytest.mark.parametrize("form", [[], ["--csv"]])
def test_what_a_site_says_stays_text(urlnorm, serve, form):
    sitemap = 200, XML, "<urlset><url><loc>http://\u202e.example/</loc></url></urlset>"
    home = '<a\x1b[2J href="/a\x1b[2J b"><x=cmd() src="/c d">'
    run = urlnorm("crawl", serve(static({"/": home, "/sitemap.xml": sitemap})), *form)
    assert (run.out + run.err).replace("\n", "").isprintable()
    assert "/a%1B%5B2J b" in run.out


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
@pytest.mark.sample("name")
def test_ctrl_c_or_a_time_limit_prints_what_was_found(serve, name):
    is_waiting, is_over = threading.Event(), threading.Event()

    def hang(path):
        is_waiting.set()
        is_over.wait(GIVE_UP_SECONDS)
        return ""

    url = serve(static({"/": HOME, "/bad": hang}))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A job in the background starts with Ctrl-C switched off.
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    command = [find("urlnorm"), "crawl", url, "--timeout", str(GIVE_UP_SECONDS)]
    with subprocess.Popen(command, **pipes, **listening) as process:
        assert is_waiting.wait(GIVE_UP_SECONDS)
        process.send_signal(signal.Signals[name])
        out, err = process.communicate(timeout=GIVE_UP_SECONDS)
    is_over.set()
    assert process.returncode == 1
    assert "/a b" in out
    assert "it was interrupted" in err


def test_ctrl_c_before_anything_is_found_is_no_pass(urlnorm, monkeypatch):
    def interrupted(main):
        main.close()
        raise KeyboardInterrupt

    monkeypatch.setattr("asyncio.run", interrupted)
    assert urlnorm("crawl", f"http://127.0.0.1:{free_port()}/").code == 2


@pytest.mark.parametrize(
    ("html", "is_complete"),
    [
        (links("/bad"), False),
        ("<link rel=stylesheet href=/bad>", True),
        ("<p data-href=/bad>", True),
    ],
    ids=["a page", "a stylesheet", "a speculative link"],
)
def test_a_reader_that_raises_fails_only_its_own_link(crawl, monkeypatch, html, is_complete):
    monkeypatch.setattr(
        "urlnorm_middleware.tools.crawl.extract.documents.links_in_css", lambda *_: 1 / 0
    )
    site = {"/": html + links("/2"), "/bad": (200, {"Content-Type": "text/css"}, b"a")}
    run = crawl(site | {"/2": links("/3"), "/3": links("/a b")})
    assert (run.each("verdict"), run.json["complete"]) == ({"/a b": "literal"}, is_complete)
    assert "/bad: it cannot be parsed: ZeroDivisionError" in run.err


@pytest.mark.slow
def test_no_generated_document_ends_a_crawl():
    pieces = [
        *("<rss>", "<feed xml:base='http://[", "<urlset><url><loc>", "<description>", "<link>"),
        *("<a href='", "<base href=", "<img srcset='", "<style>", "url(", "@import '", '["/'),
        *("&#55357;", "&amp;#55357;", "\\d83d ", "\\ud83d", "&#0;", "&#x110000;", "\0", "\ufffe"),
        *("<meta charset=utf-16>", "<?xml version='1.0' encoding='x'?>", '@charset "hex";'),
        *("http://", "//", "/a b", "%", "?", "#", "[", "'>", '"', ")", "</description>", "ö"),
    ]
    types = ["text/html", "text/css", "text/xml", "application/json", "application/atom+xml"]
    charsets = ["", *(f"; charset={name}" for name in ("utf-16", "idna", "rot13", "x", "sjis"))]
    chance, site = random.Random(7), {}
    for number in range(600):
        body = "".join(chance.choices(pieces, k=chance.randint(1, 12)))
        headers = {"Content-Type": chance.choice(types) + chance.choice(charsets)}
        site[f"/{word(number)}{chance.choice(['', '+x'])}"] = 200, headers, body.encode()
    site |= {"/": links(*site, "/last"), "/last": links("/the last")}
    with pytest.raises(AssertionError, match="literal: /the last"):
        assert_no_mangled_links(werkzeug.Client(static(site)))


def test_the_time_spent_on_a_document_does_not_count_against_other_requests(
    crawl, skip_time, monkeypatch
):
    is_on_its_way, is_parsed = threading.Event(), threading.Event()

    def slow_reader(*arguments):
        skip_time(25)
        return []

    def other(path):
        is_on_its_way.set()
        is_parsed.wait(GIVE_UP_SECONDS)
        return ""

    def sheet(path):
        is_on_its_way.wait(GIVE_UP_SECONDS)
        return 200, {"Content-Type": "text/css"}, b"a"

    monkeypatch.setattr(
        "urlnorm_middleware.tools.crawl.extract.documents.links_in_css", slow_reader
    )
    site = {"/": links("/other", "/sheet", "/last"), "/other": other, "/sheet": sheet}
    run = crawl(
        site | {"/last": lambda path: is_parsed.set() or ""}, "--concurrency", 2, "--timeout", 20
    )
    assert (run.code, run.json["unread"]) == (0, {}), run.err


def test_an_https_site_that_is_down(urlnorm):
    run = urlnorm("crawl", f"https://127.0.0.1:{free_port()}/")
    assert (run.code, "the request failed" in run.err) == (2, True)
