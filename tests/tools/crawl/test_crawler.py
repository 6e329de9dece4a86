"""`urlnorm crawl` and `urlnorm audit --site` on sites that behave."""

import csv
import sys
from urllib.parse import unquote

import pytest

from tests.spellings import candidates
from tests.tools.crawl.planted import HTML, PLANTED, TEXT, XML, found, links, planted_site, static
from urlnorm_middleware import Policy, URLNormWSGIMiddleware
from urlnorm_middleware.tools.cli import output

BAD = {"/": links("/a+b"), "/a b": "page"}


@pytest.mark.parametrize(
    ("action", "usual"),
    [(None, "repairable"), ("redirect", "redirected"), ("rewrite", "duplicate")],
)
@pytest.mark.sample("action")
@pytest.mark.sample("usual")
def test_the_same_links_with_and_without_the_middleware(urlnorm, serve, action, usual):
    run = urlnorm("crawl", serve(planted_site(action)), "--json")
    findings = {each["path"]: each for each in run.json["findings"]}
    assert {
        path: (each["sources"][0]["place"], each["canonical"]) for path, each in findings.items()
    } == PLANTED
    assert run.code == 1, run.err
    assert run.json["complete"] is True
    words = [findings[path]["verdict"] for path in ("/wiki/New+York", "/shop/Red+Shoes")]
    assert (words, findings["/wiki/El Paso"]["verdict"]) == ([usual, "duplicate"], "literal")


def test_the_report_groups_by_cause_place_and_folder(urlnorm, serve):
    pages = {f"/p/a {n}": "" for n in range(5)} | {"/x y": "", "/p/b c": ""}
    pages["/"] = links("/more", *(f"/p/a+{n}" for n in range(5))) + "<img src=/x%2520y>"
    pages["/more"] = links("/p/a+3", "/p/b%252Bc")
    url = serve(static(pages))
    assert urlnorm("crawl", url, "--concurrency", 1).out.replace(url, "").splitlines() == [
        "Broken: a visitor who follows these links gets no page.",
        "",
        "5 links under /p/ in a[href], seen 6 times",
        "  usual cause: encoded as a form: use quote, not quote_plus",
        "  repairable: /p/a+3 -> /p/a%203",
        "    on /",
        "    on /more",
        "  repairable: /p/a+0 -> /p/a%200",
        "    on /",
        "  repairable: /p/a+1 -> /p/a%201",
        "    on /",
        "  ... and 2 more; --json lists them all",
        "",
        "1 link under /p/ in a[href], seen 1 time",
        "  usual cause: encoded twice: do not quote a URL that url_for or reverse has made",
        "  repairable: /p/b%252Bc -> /p/b%20c",
        "    on /more",
        "",
        "1 link under / in img[src], seen 1 time",
        "  usual cause: encoded twice: do not quote a URL that url_for or reverse has made",
        "  repairable: /x%2520y -> /x%20y",
        "    on /",
        "",
        "7 mangled links in 8 pages, 7 broken",
        "8 pages read; not read: none",
    ]


def test_a_spelling_that_the_repair_keeps_is_not_the_cause(urlnorm, serve):
    pages = {"/": links("/Shot+9%E2%80%AFAM"), "/Shot 9\u202fAM": ""}
    assert "encoded as a form" in urlnorm("crawl", serve(static(pages))).out


@pytest.mark.slow
def test_a_long_report_is_cut_and_csv_lists_all(urlnorm, serve):
    url = serve(static({"/": links(*(f"/{n}/a b" for n in range(53)))}))
    assert "... and 3 more groups" in urlnorm("crawl", url).out
    header, first, *rest = csv.reader(urlnorm("crawl", url, "--csv").out.splitlines())
    assert header == ["path", "verdict", "canonical", "hits", "sources", "places", "broken"]
    assert first == ["/0/a b", "literal", "/0/a%20b", "1", f"{url}/", "a[href]", "true"]
    assert len(rest) == 52


def test_ten_sources_are_kept_and_each_place_has_one(urlnorm, serve):
    pages = {f"/{n}": links("/a+b", "/a+b") for n in range(15)} | {"/last": "<img src=/a+b>"}
    url = serve(static(pages | {"/": links(*pages), "/a b": ""}))
    [finding] = urlnorm("crawl", url, "--json", "--concurrency", 1).json["findings"]
    assert (finding["hits"], len({each["url"] for each in finding["sources"]})) == (31, 10)
    assert {"url": f"{url}/last", "place": "img[src]"} in finding["sources"]


def test_a_clean_site_passes(urlnorm, serve):
    run = urlnorm("crawl", serve(static({"/": links("/gone", "/c++"), "/c++": ""})))
    assert run.code == 0, run.err
    assert run.out.splitlines() == [
        "0 mangled links in 2 pages",
        "2 pages read; not read: 1 dead",
        "  dead, such as /gone",
    ]


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        ('<base href="/x/"><base href="/y/"><a href="a b">', ["/x/a b"]),
        ('<base href="//other.example/"><a href="/a b">', []),
        ('<base href="http://["><a href="a b">', ["/a b"]),
        ('<A HREF="\\x\\..\\a&#32;b" href="/c d">', ["/a b"]),
        ('<a href="\t /a\n%20b ">', []),
        ('<script>"<a href=\'/a b\'>"</script><textarea><a href="/a b"></textarea>', []),
        ('<template><a href="/{{ a }}"><img src="/a b"></template><a href="/c d">', ["/c d"]),
        ('<noscript><img src="/a b"></noscript></html><iframe src="/c d">', ["/a b", "/c d"]),
        (
            '<source srcset="/a,b.png 1.5x,/c.png, /d e.png, data:image/png;base64,A 9w">',
            ["/d e.png"],
        ),
        ('<meta name=og:url content="/a b"><meta name=x content="/c d">', ["/a b"]),
        (
            '<meta http-equiv=refresh content="5;url=/a b"><meta http-equiv=refresh content=x>',
            ["/a b"],
        ),
        ('<a href="ftp://127.0.0.1/a b"><a href="//127.0.0.1:1/a b">', []),
        (f'<a href="/a {"b" * 4000}">', []),
    ],
    ids=[
        "first base",
        "base on another host",
        "base is no URL",
        "backslash and entity",
        "blanks around",
        "script and textarea",
        "template",
        "noscript and iframe",
        "srcset",
        "og:url",
        "refresh",
        "other sites",
        "too long",
    ],
)
def test_links_as_a_browser_reads_them(urlnorm, serve, html, paths):
    assert [*found(urlnorm("crawl", serve(static({"/": html, "/d e.png": ""})), "--json"))] == paths


@pytest.mark.parametrize(
    ("charset", "meta", "encoding"),
    [
        ("; charset=windows-1251", "<meta charset=utf-8>", "cp1251"),
        ("", "<meta charset=windows-1251>", "cp1251"),
        ("", "", "utf-16"),
        ("", "", "utf-8"),
        ("; charset=hex", "", "utf-8"),
        ("; charset*=a; charset*0=b", "", "utf-8"),
    ],
)
def test_a_pages_encoding(urlnorm, serve, charset, meta, encoding):
    page = 200, {"Content-Type": f"text/html{charset}"}, f'{meta}<a href="/я b">'.encode(encoding)
    assert [*found(urlnorm("crawl", serve(static({"/": page})), "--json"))] == ["/%D1%8F b"]


ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/x/"><entry><id>/no link</id>
<link href="a b"/><link rel="enclosure" href="/c d"/><content>text</content></entry></feed>"""
IMAGES = """<?xml version="1.0" encoding="ISO-8859-1"?>
<s:urlset xmlns:s="s" xmlns:i="i"><s:url><s:loc><![CDATA[/ö b]]></s:loc>
<i:image><i:loc>/c&amp; d</i:loc></i:image></s:url></s:urlset>"""


@pytest.mark.parametrize(
    ("response", "paths"),
    [
        ((200, XML, ATOM), ["/c d", "/x/a b"]),
        ((200, TEXT, b"\n" + IMAGES.encode("latin-1")), ["/%C3%B6 b", "/c& d"]),
        ((200, TEXT, "ORIGIN/a b\r\nORIGIN/c\n"), ["/a b"]),
        ((200, XML, "<svg><link href='/a b'/></svg>"), []),
        ((200, HTML, "<!doctype html><a href='/a b'>"), []),
        (
            (200, {"Refresh": "0; url=/\xc3\xb6 b", "Link": "</\xf6 c>"}, ""),
            ["/%C3%B6 b", "/%C3%B6 c"],
        ),
        ((500, {}, ""), []),
    ],
    ids=["Atom", "Latin-1 with images", "text", "SVG", "HTML", "headers", "500"],
)
def test_what_may_answer_at_the_usual_address_of_a_sitemap(urlnorm, serve, response, paths):
    pages = {"/": links("/2"), "/2": "", "/sitemap.xml": response}
    run = urlnorm("crawl", serve(static(pages)), "--json")
    assert [*found(run)] == paths
    assert run.json["complete"] is True


@pytest.mark.parametrize(
    ("answer", "unread"),
    [
        ((502, {}, ""), {"failed": 1}),
        ((404, {}, ""), {}),
        ((500, {}, ""), {}),
        ((302, {"Location": "/sitemap.xml"}, ""), {}),
        ((302, {"Location": "/"}, ""), {}),
    ],
    ids=["no answer", "a 404", "a 500", "a loop", "a redirect home"],
)
def test_the_default_sitemap_is_unread_only_if_it_may_exist(crawl, answer, unread):
    assert crawl({"/": links("/a"), "/a": "", "/sitemap.xml": answer}).json["unread"] == unread


def test_a_page_that_the_sitemaps_address_redirects_to_is_read(urlnorm, serve):
    pages = {"/": links("/2"), "/2": links("/home"), "/home": links("/a b")}
    url = serve(static(pages | {"/sitemap.xml": (302, {"Location": "/home"}, b"")}))
    assert [*found(urlnorm("crawl", url, "--json", "--concurrency", 1))] == ["/a b"]


def test_another_name_of_the_site_is_requested_at_the_given_address(urlnorm, serve):
    sitemap = "<urlset><url><loc>https://www.shop.example/a+b</loc></url></urlset>"
    robots = "Sitemap: https://www.shop.example/sitemap.xml\nSitemap: ORIGIN/gone.xml"
    pages = {"/": "", "/a b": "", "/sitemap.xml": (200, XML, sitemap)}
    run = urlnorm("crawl", serve(static(pages)))
    assert run.code == 2, run.err
    assert "pass --host www.shop.example" in run.err
    url = serve(static(pages | {"/robots.txt": (200, TEXT, robots)}))
    run = urlnorm("crawl", url, "--json", "--host", "WWW.shop.example")
    assert found(run) == {"/a+b": "/a%20b"}
    assert "/gone.xml was left out" in run.err
    assert "must be a name" in urlnorm("crawl", url, "--host", "a:b").err


def test_files_are_requested_only_if_their_link_is_suspicious(urlnorm, serve):
    requests = []
    home = links("/a.zip", "/a.PDF?x", "/c++.zip", "/log-out/") + "<img src=/i><script src=/s>"
    urlnorm("crawl", serve(static({"/": home}, requests)))
    assert {*requests} == {
        "/",
        "/robots.txt",
        "/sitemap.xml",
        "/c++.zip",
        "/c  .zip",
        "/c +.zip",
        "/c+ .zip",
        "/c--.zip",
        "/c__.zip",
    }


def test_robots_txt_and_exclude(urlnorm, serve):
    requests = []
    robots = 200, TEXT, "User-agent: urlnorm\nDisallow: /a\nDisallow: /secret"
    url = serve(
        static(
            BAD | {"/": links("/a+b", "/secret", "/2"), "/2": "", "/robots.txt": robots}, requests
        )
    )
    run = urlnorm("crawl", url)
    assert run.code == 0, run.err
    assert "robots.txt kept some links" in run.err
    assert urlnorm("crawl", url, "--ignore-robots", policy={"exclude": ["/a", "/sec"]}).code == 0
    assert {*requests} == {"/", "/2", "/robots.txt", "/sitemap.xml"}
    assert urlnorm("crawl", url, "--ignore-robots").code == 1
    run = urlnorm("crawl", f"{url}/secret")
    assert run.code == 2, run.err
    assert "the start page /secret cannot be read: robots.txt forbids it" in run.err


def test_a_robots_txt_that_fails_forbids_everything(urlnorm, serve):
    url = serve(static(BAD | {"/robots.txt": (500, {}, b"")}))
    run = urlnorm("crawl", url)
    assert run.code == 2, run.err
    assert "pass --ignore-robots" in run.err
    assert urlnorm("crawl", url, "--ignore-robots").code == 1


@pytest.mark.parametrize("has_middleware", [False, True])
def test_with_a_slug_a_plain_space_is_judged(urlnorm, serve, has_middleware):
    pages = {
        "/": links("/a%20b", "/c%20d", "/e%20f", "/A+B%20"),
        "/a-b": "",
        "/c d": "",
        "/c-d": "",
    }
    options = {"slug": "django.utils.text.slugify"}
    app = static(pages)
    app = (
        URLNormWSGIMiddleware(app, Policy(slug=lambda name: name.lower().replace(" ", "-")))
        if has_middleware
        else app
    )
    run = urlnorm("crawl", serve(app), "--json", policy=options)
    assert found(run) == {"/a%20b": "/a-b", "/A+B%20": "/a-b"}
    assert "made from the title" in urlnorm("crawl", serve(app), policy=options).out


def is_shell(path, status, headers):
    return headers.get("content-type", "").startswith("text/html")


def test_the_policy_says_what_is_missing(urlnorm, serve):
    url = serve(
        static({"/": links("/f/a+b"), "/f/a b": (200, TEXT, "file"), "*": str})
    )  # It echoes.
    assert urlnorm("crawl", url).code == 0
    assert urlnorm("crawl", url, policy={"missing": f"{__name__}.is_shell"}).code == 1
    run = urlnorm("crawl", url, policy={"missing": "nowhere.is_shell"})
    assert run.code == 2, run.err
    assert "No module named 'nowhere'" in run.err


def file(body, **headers):
    return 200, {"Content-Type": "video/mp4", **headers}, body


@pytest.mark.parametrize(
    ("pages", "canonical"),
    [
        ({"/a+b": file(b"one"), "/a b": file(b"one")}, "/a%20b"),
        ({"/a+b": file(b"one"), "/a b": file(b"two")}, None),
        ({"/a+b": file(bytes(70_000)), "/a b": file(bytes(70_001))}, None),
        ({"/a+b": file(b"one", Link="</a%20b>; rel=canonical"), "/a b": file(b"2")}, "/a%20b"),
        ({"/a+b": file(b"one", Link="</a%20b>; rel=canonical")}, None),
        ({"/a+b": file(b"one", Link="</a%2Bb>; rel=canonical"), "/a b": file(b"one")}, None),
        ({"/a+b": file(b"one", Link="</other>; rel=canonical"), "/a b": file(b"one")}, "/a%20b"),
        (dict.fromkeys(["/a+b", "/a b"], (200, {"Content-Type": "text/event-stream"}, b"")), None),
        ({"/a+b": "same", "/a b": "same", "/azqxjb": (500, {}, b"")}, "/a%20b"),
        ({"/a b": (500, {}, b"")}, None),
        ({"/a b": (302, {"Location": "/login"}, b""), "/login": ""}, "/a%20b"),
        ({"/a+b": (302, {"Location": "/login"}, b""), "/login": "", "/a b": ""}, None),
        ({"/a+b": (403, {}, b""), "/a b": ""}, None),
        ({"/a+b": file(b"one"), "/a b": (301, {"Location": "/a+b"}, b"")}, None),
    ],
    ids=[
        "same file",
        "other file",
        "same start, other length",
        "canonical link",
        "canonical link is dead",
        "canonical link is itself",
        "canonical link is unrelated",
        "event streams",
        "control fails",
        "repair fails",
        "repair is guarded",
        "link is guarded",
        "only the link is refused",
        "repair leads back",
    ],
)
def test_evidence(urlnorm, serve, pages, canonical):
    run = urlnorm("crawl", serve(static({"/": links("/a+b", "/2"), "/2": ""} | pages)), "--json")
    assert found(run).get("/a+b") == canonical
    assert run.json["complete"] is True


@pytest.mark.parametrize("third", ["two words", (500, {}, b"")])
def test_pages_that_keep_changing_are_no_duplicates(urlnorm, serve, third):
    answers = iter(["b", third])
    pages = {"/": "<img src=/a+b>", "/a+b": "a", "/a b": lambda path: next(answers)}
    assert urlnorm("crawl", serve(static(pages))).code == 0


def test_a_link_is_followed_with_each_of_its_queries(urlnorm, serve):
    def app(environ, start_response):
        text = links("/c++?1", "/c++?2", "/c++?3")
        if "3" in environ["QUERY_STRING"]:
            text += links("/a b")
        return static({"/": text, "/c++": text})(environ, start_response)

    url = serve(app)
    assert [*found(urlnorm("crawl", url, "--json"))] == ["/a b"]
    assert not urlnorm("crawl", url, "--json", "--max-pages", 1).json["complete"]


def test_progress_on_a_terminal(urlnorm, serve, monkeypatch):
    monkeypatch.setattr(output, "_FIRST_PROGRESS_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "\r\x1b[K1 pages read, 1 URLs to go" in urlnorm("crawl", serve(static(BAD))).err


@pytest.mark.parametrize(
    ("flag", "message"), [("--max-pages=0", "1 or more"), ("--concurrency=65", "64 at most")]
)
def test_a_count_has_limits(urlnorm, capsys, flag, message):
    with pytest.raises(SystemExit, match="2"):
        urlnorm("crawl", "http://127.0.0.1/", flag)
    assert message in capsys.readouterr().err


def test_each_page_is_requested_once(urlnorm, serve):
    requests, menu = [], links("/", "/1", "ORIGIN/2", "3#top")
    urlnorm("crawl", serve(static(dict.fromkeys(["/", "/1", "/2", "/3"], menu), requests)))
    assert sorted(requests) == ["/", "/1", "/2", "/3", "/robots.txt", "/sitemap.xml"]


def test_it_tries_every_repair_that_the_middleware_would_get_to(urlnorm, serve):
    last = candidates("/a+b+c+d")[-1]
    url = serve(static({"/": links("/a+b+c+d%20"), unquote(last): ""}))
    assert found(urlnorm("crawl", url, "--json")) == {"/a+b+c+d%20": last}


@pytest.mark.parametrize("route", ["/c++/", "/c++/7-"])
def test_a_catch_all_below_a_real_plus_or_behind_an_id_is_not_blamed(urlnorm, serve, route):
    def view(path):
        return "the app" if path.startswith(route) else (404, {}, b"")

    url = serve(static({"/": links(f"{route}any+thing"), "*": view}))
    assert urlnorm("crawl", url).code == 0
