"""Where links stand, and how they are resolved."""

import gzip
from html import escape
from itertools import cycle

import pytest

from tests.clock import count_steps
from tests.tools.crawl.planted import HTML, XML, as_json, links, status, typed
from urlnorm_middleware.tools.crawl.extract.css import links_in_css
from urlnorm_middleware.tools.crawl.extract.json import parse_json

FILE = typed("image/png")
TURNS = cycle("xy")
SHEET = "<link rel=stylesheet href=/s.css>"
FEED = "<link rel=alternate href=/feed>"


@pytest.mark.parametrize(
    ("css", "found"),
    [
        ("a{b:URL( /1 ) url('/2')url(\"/3\" )}", ["/1", "/2", "/3"]),
        ("@import 'a.css' screen; @IMPORT url(b.css); p{content:'c'}", ["a.css", "b.css"]),
        ("a{b:-webkit-image-set('1' 1x, url(2) 2x, '3' type('image/avif')) 'no'}", ["1", "2", "3"]),
        ("/* url(1) */ a{content:'url(2)'; b:myurl(3)} /* url(4)", []),
        (r"a{b:url(1\ 2\)) url('3\20 4\'') url(\FFFFFF)}", ["1 2)", "3 4'", "\U0010ffff"]),
        ("a{content:'open\n;b:url('1\\\n2')}", ["12"]),
        (r".a\'b{c:url(1)}", ["1"]),
        ("a{b:image-set(; content:'no'}", []),
        ("@namespace url(a b); @NAMESPACE svg url('c d'); a{b:url(1)}", ["1"]),
    ],
    ids="url import image-set comments escapes breaks escaped-quote unclosed namespace".split(),
)
def test_links_in_css(css, found):
    assert [text for text, _ in links_in_css(css, "")] == found


@pytest.mark.no_cover
@pytest.mark.parametrize("unit", ["url(", "/*", '"', "\\", "image-set(", "[", '{"a":', '"\\', " "])
@pytest.mark.slow
def test_broken_css_and_json_take_linear_work(unit):
    def steps(times):
        text = f"url(a) {unit * times}"
        return count_steps(lambda: (list(links_in_css(text, "")), parse_json(text)))

    assert steps(200_000) <= 11 * steps(20_000)


def test_links_in_json():
    text = r'{"/key": "\/a\u0020b", "x": [["http://h/c", "/ d", "e/f", "/\q"]], "y": "/cut'
    assert [link for link, _ in parse_json(text).links] == ["/a b", "http://h/c", "/cut"]


def feed(item, root="rss"):
    return {"/": FEED, "/feed": (200, XML, f"<{root}>{item}</{root.split()[0]}>")}


IMAGE = "<img src='/a+b'>"
PLACES = {
    "style attribute": ({"/": "<p style='background:url(a+b)'>"}, "p[style]"),
    "style after a script": (
        {"/": "<script>url(c+d)</script><style>url(a+b)</style><a href=/>"},
        "style",
    ),
    "sheet from a header": (
        {
            "/": (200, HTML | {"Link": "</s>; rel=stylesheet"}, ""),
            "/s": typed("text/css", "url(a+b)"),
        },
        "stylesheet",
    ),
    "data attribute": ({"/": "<p class=x data-bg='ORIGIN/a+b'>"}, "p[data-bg]"),
    "page behind a speculative link": ({"/": "<p data-href=/2>", "/2": IMAGE}, "img[src]"),
    "linked JSON": ({"/": links("/2"), "/2": as_json({"a": [["/a+b"]]})}, "JSON"),
    "deep JSON": ({"/": typed("application/hal+json", "[" * 10**5 + '"/a+b"')}, "JSON"),
    "Atom logo": (feed("<logo>/a+b</logo>", "feed"), "feed"),
    "content:encoded": (
        feed(f"<c:encoded xmlns:c='c'><![CDATA[{IMAGE}]]></c:encoded>"),
        "feed item",
    ),
    "Atom HTML with a base": (
        feed(f"<content type='html'>{escape('<img src=a+b>')}</content>", "feed xml:base='/'"),
        "feed item",
    ),
    "Atom XHTML": (
        feed("<div xmlns='http://www.w3.org/1999/xhtml'><img src='/a+b'/></div>", "feed"),
        "feed item",
    ),
    "gzip in capitals": (
        {"/": (200, HTML | {"Content-Encoding": "GZIP"}, gzip.compress(IMAGE.encode()))},
        "img[src]",
    ),
    "gzipped twice": (
        {"/": (200, HTML, gzip.compress(gzip.compress(IMAGE.encode())))},
        "img[src]",
    ),
    "object": ({"/": "<object data=/a+b></object><p data=/c+d>"}, "object[data]"),
    "preloaded images": ({"/": "<link rel=preload imagesrcset='/a+b 2x'>"}, "link[imagesrcset]"),
    "SVG with an empty style": (
        {"/": "<svg><style/><g>url(/c d)</g><use xlink:href=/a+b /></svg>"},
        "use[xlink:href]",
    ),
    "SVG": ({"/": "<svg><title/><use xlink:href=/a+b#icon /></svg>"}, "use[xlink:href]"),
    "a page with no type": ({"/": links("/2"), "/2": (200, {}, f"\ufeff {IMAGE}")}, "img[src]"),
    "a start page with no type": ({"/": (200, {}, IMAGE)}, "img[src]"),
    "a feed with no type": (
        {"/": FEED, "/feed": (200, {}, "<?xml version='1.0'?><rss><link>/a+b</link></rss>")},
        "feed",
    ),
    "XHTML with an empty script": (
        {"/": typed("application/xhtml+xml", f"<script src='/s'/>{IMAGE}<a href='/'/>")},
        "img[src]",
    ),
    "behind an arrow in an attribute": ({"/": '<a @click="n => go(n)" href="/a+b">'}, "a[href]"),
    "a style that is never closed": ({"/": "<style>a{b:url(/a+b)}"}, "style"),
    "an encoding that is none": (
        {"/": (200, HTML | {"Content-Encoding": "None"}, IMAGE)},
        "img[src]",
    ),
    "a relative link in an item, as a speculative link": (
        feed(f"<description>{escape('<img src=a+b>')}</description>"),
        "feed item",
    ),
    "a shadow root": (
        {"/": f"<template shadowrootmode=open><template><img src=/c+d></template>{IMAGE}"},
        "img[src]",
    ),
    "nested templates": (
        {"/": "<template><template><td></TEMPLATE><br><img src=/c+d></template>" + IMAGE},
        "img[src]",
    ),
}


@pytest.mark.parametrize(("site", "place"), PLACES.values(), ids=PLACES)
def test_a_link_is_found_in(crawl, site, place):
    run = crawl(site | {"/a b": FILE, "/c d": FILE})
    assert {path: each[0]["place"] for path, each in run.each("sources").items()} == {"/a+b": place}
    assert run.json["complete"], run.err


NO_LINKS = {
    "a price": {"/": "<p data-unit='/ month'>", "/month": ""},
    "a speculative link that is dead": {
        "/": "<p data-a='/no such' data-b=/no+such data-href=/gone>"
    },
    "a speculative link that is guarded": {"/": "<p data-a='/c d'>", "/c d": status(403)},
    "a speculative link with a space in its query": {"/": "<p data-a='/2?q=a b'>", "/2": ""},
    "a speculative link on a page that repeats any path": {
        "/": "<p data-a='/c d'>",
        "*": "No {}".format,
    },
    "a speculative link on a page that alternates": {
        "/": "<p data-a='/c d'>",
        "*": lambda path: next(TURNS),
    },
    "a speculative link that is relative": {"/": "<p data-a='a+b' data-b='x/a+b'>"},
    "a script that is plain JSON": {"/": '<script type=application/json>["/a+b"]</script>'},
    "a style in a template": {"/": "<template><style>url(/a+b)</style></template>"},
    "a sheet that is HTML": {"/": SHEET, "/s.css": "url(/a+b)" + IMAGE},
    "JSON that is too large": {"/": links("/2"), "/2": as_json(["/a+b", "x" * 6 * 2**20])},
    "a dead relative link in a feed": feed("<link>no+such</link><link>no such</link>"),
    "a class": {"/": "<p class=/a+b>"},
    "a src that nothing loads": {"/": "<span src=/a+b></span><a src=/a+b>"},
    "a shadow root in a template": {
        "/": f"<template><template shadowrootmode=open>{IMAGE}</template>{IMAGE}</template>"
    },
    "a malformed speculative link": {"/": "<p data-a='http://a b/'>"},
    "a malformed link with no space": {"/": links("http://[", "//", "http://a:b/")},
    "a malformed link that is not for the web": {"/": links("ftp://a b/", "tel:1 2")},
    "an item that is text": feed(f"<summary type='text'>{escape(IMAGE)}</summary>", "feed"),
    "an Atom item with no type": feed(f"<summary>{escape(IMAGE)}</summary>", "feed"),
    "text with no type": {"/": links("/2"), "/2": (200, {}, f"Write {IMAGE}")},
    "an item's base is no URL": feed("<link>a+b</link><link> </link>", "feed xml:base='http://['"),
}


@pytest.mark.parametrize("site", NO_LINKS.values(), ids=NO_LINKS)
def test_text_that_is_no_link_leaves_no_trace(crawl, site):
    run = crawl(site | {"/": links("/") + site["/"], "/a b": FILE})
    assert (run.code, run.json["unread"], run.err) == (0, {}, "")


def test_a_dead_speculative_link_does_not_stand_for_a_real_link(crawl):
    run = crawl(
        {"/": "<p data-href=/gone>" + links("/2"), "/2": links("/gone")}, "--concurrency", 1
    )
    assert run.json["unread"] == {"dead": 1}


def test_a_speculative_link_that_was_read_is_not_requested_again_as_a_link(crawl):
    run = crawl(
        {"/": "<p data-href=/3>" + links("/1"), "/1": links("/2"), "/2": links("/3"), "/3": ""}
    )
    assert (run.code, run.requests.count("/3")) == (0, 1)


def test_a_repair_that_was_read_is_requested_only_to_judge_the_link(crawl):
    site = {"/": links("/a%20b"), "/a b": links("/a+b")}
    assert crawl(site).requests.count("/a b") == 2


def test_a_sheet_is_read_once_whatever_its_query(crawl):
    site = {f"/{n}": f"<link rel=stylesheet href=/s.css?{n}>" for n in range(5)}
    run = crawl(site | {"/": links(*site), "/s.css": typed("text/css", "url(/a b)")})
    assert len([each for each in run.requests if ".css" in each]) == 1
    assert run.each("sources") == {"/a b": [{"url": f"{run.url}/s.css", "place": "stylesheet"}]}
    assert run.json["pages"] == 6


def test_imports_without_end_are_left(crawl):
    def sheet(path):
        return typed("text/css", f"@import '/{int(path[1:]) + 1}';" if path[1].isdigit() else "")

    run = crawl({"/": "<link rel=stylesheet href=/0>", "*": sheet})
    assert (run.code, run.json["unread"]) == (0, {"similar": 1})


def test_a_relative_link_is_resolved_on_each_page(crawl):
    site = {"/": links("/x/", "/y/"), "/x/": links("2"), "/y/": links("2"), "/x/2": ""}
    assert [*crawl(site | {"/y/2": links("/a b")}, "--concurrency", 1).each("hits")] == ["/a b"]


def test_a_link_that_was_seen_under_another_base_is_still_taken(crawl):
    site = {"/": "<base href=//other.example/>" + links("/3", "ORIGIN/2"), "/2": links("/3")}
    assert [*crawl(site | {"/3": links("/a b")}).each("hits")] == ["/a b"]


@pytest.mark.parametrize(
    "link", ["https://Bücher.example/a b", "//xn--bcher-kva.example/a b", "ORIGIN/x/../%2e/a b"]
)
def test_a_link_is_resolved_as_a_browser_does(crawl, link):
    assert [*crawl({"/": links(link)}, "--host", "bücher.example").each("hits")] == ["/a b"]


@pytest.mark.parametrize("form", [None, "--csv"])
def test_what_css_and_json_hold_stays_text(crawl, form):
    site = {"/": SHEET + "<p data-\x1b[2J='/c\x1b d'>" + links("/2"), "/2": as_json(["/c\x1b d"])}
    site |= {"/s.css": typed("text/css", r"url('/a\1b[2J \d800 b')"), "/c\x1b d": FILE}
    run = crawl(site, form=form)
    assert (run.out + run.err).replace("\n", "").isprintable()
    assert "/c%1B d" in run.out


@pytest.mark.parametrize("tag", ["script", "style", "textarea"])
def test_an_end_tag_may_be_split_between_two_parts_of_a_page(crawl, monkeypatch, tag):
    monkeypatch.setattr("urlnorm_middleware.tools.crawl.extract.html._CHARACTERS_AT_A_TIME", 3)
    site = {"/": f"<{tag}>a</{tag}><style>url(/c+d)</style>{IMAGE}", "/a b": FILE, "/c d": FILE}
    assert [*crawl(site).each("hits")] == ["/a+b", "/c+d"]


LATIN_1 = "text/css; charset=latin1"
NAME = "a{b:url(/ö+b)}"
SHEETS = {
    "header": ("utf-8", typed(LATIN_1, NAME.encode("latin-1"))),
    "@charset": ("utf-8", typed("text/css", f'@charset "latin1";{NAME}'.encode("latin-1"))),
    "the page's charset": ("latin1", typed("text/css", NAME.encode("latin-1"))),
    "@charset, not the page's": ("latin1", typed("text/css", f'@charset "utf-8";{NAME}')),
    "a byte order mark": ("latin1", typed(LATIN_1, NAME.encode("utf-16"))),
    "Macintosh": ("utf-8", typed("text/css; charset=macintosh", NAME.encode("mac-roman"))),
}


@pytest.mark.parametrize(("charset", "sheet"), SHEETS.values(), ids=SHEETS)
def test_a_sheets_encoding(crawl, charset, sheet):
    site = {"/": typed(f"text/html; charset={charset}", SHEET), "/s.css": sheet, "/ö b": FILE}
    assert crawl(site).each("canonical") == {"/%C3%B6+b": "/%C3%B6%20b"}


@pytest.mark.parametrize(
    ("charset", "declaration", "encoding"),
    [
        ("iso-8859-1", "", "latin-1"),
        ("iso-8859-1", '<?xml version="1.0"?>', "latin-1"),
        ("utf-8", '<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1"),
        ("utf-8", '<?xml version="1.0" encoding="UTF-16"?>', "utf-16"),
    ],
)
def test_a_feeds_encoding(crawl, charset, declaration, encoding):
    body = f"{declaration}<rss><link>/ö b</link></rss>".encode(encoding)
    run = crawl({"/": FEED, "/feed": typed(f"application/rss+xml; charset={charset}", body)})
    assert [*run.each("hits")] == ["/%C3%B6 b"]
    assert "broken in line" not in run.err


def test_a_query_is_encoded_in_the_pages_charset(crawl):
    html = '<a href="/ö?q=ö&#1103;#ö">'.encode("latin-1")
    run = crawl({"/": typed("text/html; charset=latin1", html), "/ö": ""})
    assert run.requests[-1] == "/ö?q=%F6%26%231103%3B"


@pytest.mark.parametrize(("raw", "path"), [("/\xf6", "/%F6"), ("/\xc3\xb6", "/%C3%B6")], ids=ascii)
def test_a_location_keeps_its_bytes(crawl, raw, path):
    run = crawl({"/": links("/old"), "/old": (302, {"Location": raw}, b"")})
    assert [each["path"] for each in run.json["unread_links"]] == [path]
