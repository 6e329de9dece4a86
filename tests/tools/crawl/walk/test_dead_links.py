"""Every link with a space is requested, and a strict crawl passes only if each leads to a page."""

import csv

import pytest
import werkzeug

from tests.tools.crawl.planted import failure, links, redirect, static, status, typed
from tests.tools.crawl.sites.parts import page, site, wiki
from urlnorm_middleware import URLNormWSGIMiddleware

FILE = typed("image/png")


def home(html):
    return {"/": html + links("/2"), "/2": ""}


DEAD = {
    "a page": (home(links("/a%20b")), "/a%20b"),
    "an image": (home("<img src=/a%20b.png?v=1>"), "/a%20b.png"),
    "a download": (home(links("/a%20b.pdf")), "/a%20b.pdf"),
    "a stylesheet": (home("<link rel=stylesheet href=/a%20b.css>"), "/a%20b.css"),
    "a plus": (home(links("/a+b")), "/a+b"),
    "a no-break space": (home(links("/a%C2%A0b")), "/a%C2%A0b"),
    "a plus in the query": (home(links("/s?q=a+b")), "/s?q=a+b"),
    "an image's query": (home("<img src=/thumb?name=a%20b>"), "/thumb?name=a%20b"),
    "a sheet's second query": (
        home("<link rel=stylesheet href=/s?a><link rel=stylesheet href=/s?a+b>"),
        "/s?a+b",
    ),
    "a 410": (home(links("/a%20b")) | {"/a b": status(410)}, "/a%20b"),
    "a slash is added first": (home(links("/a%20b")) | {"/a b": redirect("/a%20b/")}, "/a%20b"),
    "a redirect's path": (home(links("/old")) | {"/old": redirect("/a%20b")}, "/a%20b"),
    "a redirect's query": (home(links("/old")) | {"/old": redirect("/s?q=a+b")}, "/s?q=a+b"),
    "two slashes": (home(links("ORIGIN//a%20b")), "/a%20b"),
}


@pytest.mark.parametrize(("site", "path"), DEAD.values(), ids=DEAD)
def test_a_dead_link_with_a_space_fails_only_a_strict_crawl(crawl, site, path):
    run = crawl(site, "--strict")
    [finding] = run.json["findings"]
    assert (run.code, run.json["complete"]) == (1, True)
    assert [finding[key] for key in ("path", "verdict", "canonical", "broken")] == [
        *(path, "dead", None, True)
    ]
    lenient = crawl(site, form=None)
    assert lenient.code == 0
    assert f"To fail on them, pass --strict.\n\n  {path}\n" in lenient.out


NOT_DEAD = {
    "no space": home(links("/gone", "/s?q=c%2B%2B", "/K%25C3%25B6ln")),
    "refused": home(links("/a%20b") + "<img src=/c%20d>") | {"*": status(403)},
    "sent to a login": home(links("/a%20b")) | {"/a b": redirect("/login"), "/login": ""},
    "on another site": home(links("/a%20b")) | {"/a b": redirect("https://cdn.example/1")},
    "forbidden": home(links("/a%20b"))
    | {"/robots.txt": typed("text/plain", "User-agent: *\nDisallow: /a")},
    "a speculative link": home("<p data-a=/a%20b data-b=/s?q=a+b><img data-src=/c%20d.png>"),
    "a file with no space that fails": home("<link rel=stylesheet href=/s>") | {"/s": status(500)},
}


@pytest.mark.parametrize("site", NOT_DEAD.values(), ids=NOT_DEAD)
def test_a_strict_crawl_passes(crawl, site):
    run = crawl(site, "--strict")
    assert run.code == 0, run.out + run.err


def test_a_path_that_works_is_not_blamed_for_one_dead_query(crawl):
    routes = {"/": page("/a%20b", "/a%20b?page=9")}
    routes["/a b"] = lambda query: status(404) if query else page()
    assert crawl(site(routes), "--strict").each("verdict") == {"/a%20b?page=9": "dead"}


def test_a_dead_link_is_reported_once(crawl):
    run = crawl(home(links("/a b", "/c+d?1", "/c+d?2")), "--strict")
    assert run.each("verdict") == {"/a b": "literal", "/c+d": "dead"}
    assert run.each("hits") == {"/a b": 1, "/c+d": 2}


def test_every_query_of_a_file_is_requested(crawl):
    routes = {
        "/": page("/tags/New%20York", body="".join(f"<img src=/a%20b?w={n}>" for n in "12345"))
    }
    routes["/a b"] = lambda query: status(404) if query == [("w", "5")] else FILE
    assert crawl(site(routes), "--strict").each("verdict") == {"/a%20b?w=5": "dead"}


def test_a_dead_link_as_text_and_as_csv(crawl):
    dead = home("<img src=/media/a%20b.png>")
    assert crawl(dead, "--strict", form=None).out.splitlines()[2:5] == [
        "1 link under /media/ in img[src], seen 1 time",
        "  usual cause: the page or file is gone, has another name, or is not served at this "
        "address",
        "  dead: /media/a%20b.png (no repair was found)",
    ]
    summary = "0 mangled links and 1 dead link with a space in 2 pages, 1 broken\n"
    assert summary in crawl(dead, "--strict", form=None).out
    run = crawl(dead, "--strict", form="--csv")
    row = ["/media/a%20b.png", "dead", "", "1", f"{run.url}/", "img[src]", "true"]
    assert list(csv.reader(run.out.splitlines()))[1:] == [row]


UNSEEN_FILES = {
    "it fails": ({"/a 0": status(500)}, [], "/a%200: it answered 500"),
    "its redirect fails": ({"/a 0": redirect("/b"), "/b": status(500)}, [], "/b: it answered 500"),
    "the limit": ({}, ["--max-pages", 3], "more files with a space than the limit of 3"),
    "no answers": ({f"/a {n}": status(504) for n in range(20)}, [], "stopped after 10 requests"),
}


@pytest.mark.parametrize(("files", "flags", "cause"), UNSEEN_FILES.values(), ids=UNSEEN_FILES)
def test_a_file_that_was_not_seen_makes_only_a_strict_crawl_incomplete(
    crawl, hurried, files, flags, cause
):
    images = {f"/a {n}": FILE for n in range(20)}
    site = home("".join(f"<img src=/a%20{n}>" for n in range(20))) | images | files
    assert crawl(site, *flags).code == 0
    run = crawl(site, "--strict", *flags)
    assert run.code == 2
    assert cause in run.err


def test_files_past_the_limit_are_named_and_leave_the_stylesheets_budget_alone(crawl):
    html = "".join(f"<img src=/a%20{n}>" for n in range(9)) + links("/2")
    sheet = {"/2": "<link rel=stylesheet href=/s>", "/s": typed("text/css", "url('/c d')")}
    run = crawl({"/": html} | sheet, "--max-pages", 3)
    assert [*run.each("verdict")] == ["/c d"]
    assert "6 files were not tried, such as /a%203" in run.err


def test_the_helper_names_its_keyword():
    client = werkzeug.Client(static(home(links("/a b", "/c%20d"))))
    assert "To fail on them, pass strict=True." in failure(client)


def test_a_file_at_another_address_of_the_site_is_no_failure(crawl):
    moved = {"/a+b.png": redirect("https://shop.example/a+b.png")}
    run = crawl(home("<img src=/a+b.png>") | moved, "--host", "shop.example", "--strict")
    assert (run.code, run.json["unread"]) == (0, {})


def test_links_that_the_limit_cut_off_are_not_reached(crawl):
    three = {"*": links("/1", "/2")}
    assert "not read: 1 not reached" in crawl(three, "--max-pages", 2, form=None).out
    run = crawl(three, "--max-pages", 2)
    assert run.json["unread"] == {"failed": 1}
    assert run.json["unread_links"] == [
        {
            "path": "/2",
            "state": "failed",
            "cause": "a limit was reached first",
            "source": f"{run.url}/",
        }
    ]


def test_the_source_of_a_start_page_and_of_a_redirect(crawl):
    run = crawl({"/1": links("/old"), "/old": redirect("/gone")}, start="/0 /1")
    sources = {each["path"]: each["source"] for each in run.json["unread_links"]}
    assert sources == {"/0": None, "/gone": f"{run.url}/old"}


BLANK_FIRST = {
    "a path": ("&nbsp;/contact", "/contact"),
    "with a query": ("%20/contact?a=b", "/contact"),
    "up a folder": ("&#8203;../contact", "/contact"),
    "this site's URL": ("&nbsp;ORIGIN/contact", "/contact"),
    "another site": ("&nbsp;https://maps.example/a", "https://maps.example/a"),
    "the path is dead too": ("&nbsp;/gone", None),
    "a mail address": ("&nbsp;mailto:a@example.org", None),
    "the blank is not first": ("/about/%20/contact", None),
}


@pytest.mark.parametrize(("text", "repair"), BLANK_FIRST.values(), ids=BLANK_FIRST)
def test_a_blank_before_a_link(crawl, text, repair):
    site = {"/": links("/about/"), "/about/": f'<a href="{text}">', "/contact": "Write to us"}
    assert [*crawl(site).each("canonical").values()] == ([repair] if repair else [])


def refusing_a_stray_percent(pages):
    def app(environ, start_response):
        is_stray = "%%" in environ["test.target"] or environ["test.target"].endswith("%")
        return static({"*": status(400)} if is_stray else pages)(environ, start_response)

    return app


@pytest.mark.parametrize(
    ("link", "finding"),
    [
        ("/50% off", ("literal", "/50%25%20off", True)),
        ("/50%%20off", ("repairable", "/50%25%20off", True)),
        ("/50%+off%20", ("repairable", "/50%25%20off", True)),
        ("/2?q=50% off", ("literal", "/2?q=50%25%20off", True)),
        ("/a+b?q=50%z", ("repairable", "/a%20b", True)),
        ("/100%", None),
    ],
)
def test_a_stray_percent_is_sent_and_shown_as_written(crawl, link, finding):
    site = home(links(link)) | {"/50% off": "Sale", "/100%": "", "/a b": ""}
    run = crawl(refusing_a_stray_percent(site), "--exclude", "nothing")
    found = [(each["verdict"], each["canonical"], each["broken"]) for each in run.json["findings"]]
    assert found == ([finding] if finding else [])
    assert all(link.startswith(path) for path in run.each("hits"))
    assert run.json["complete"], run.err


def test_a_stray_percent_has_its_own_advice(crawl):
    site = refusing_a_stray_percent(home(links("/50% off")) | {"/50% off": ""})
    assert "usual cause: a % is not encoded" in crawl(site, form=None).out


def test_audit_knows_these_repairs_too(urlnorm, serve, tmp_path):
    (tmp_path / "list").write_text("/about/%C2%A0/contact\n/a+b\n/50%%20off%20\n")
    site = {"/": "", "/contact": "Write", "/a+b": status(410), "/a b": "", "/50% off": "Sale"}
    run = urlnorm("audit", tmp_path / "list", "--site", serve(static(site)), "--json")
    assert run.each("canonical") == {
        "/about/%C2%A0/contact": "/contact",
        "/a+b": "/a%20b",
        "/50%%20off%20": "/50%25%20off",
    }


@pytest.mark.parametrize("verb", ["crawl", "check", "audit"])
def test_timeout(urlnorm, serve, stall, tmp_path, verb):
    url = serve(static({"/c++": lambda path: stall(70) or ""}))
    (tmp_path / "list").write_text("/c++\n")
    inputs = [tmp_path / "list", "--site", url] if verb == "audit" else [f"{url}/c++"]
    run = urlnorm(verb, *inputs, "--timeout", 70)
    assert run.code == 2
    assert "no answer within 70 s; to wait longer, raise --timeout" in run.err


MALFORMED = ["http://a.example https://b.example/?c=d", "//a%20b.example/", "HTTPS://a\u00a0b/"]


@pytest.mark.parametrize("html", ['<a href="{}">', '<img src="{}">'])
@pytest.mark.parametrize("text", MALFORMED)
def test_a_link_with_a_space_that_no_browser_can_parse_is_dead(crawl, html, text):
    site, path = {"/": html.format(text)}, text.replace("\u00a0", "%C2%A0")
    run = crawl(site, "--strict")
    assert (run.each("verdict"), run.json["unread"]) == ({path: "dead"}, {"dead": 1})
    assert run.requests == ["/robots.txt", "/sitemap.xml", "/"]
    assert "no browser can parse this address" in crawl(site, "--strict", form=None).out
    assert crawl(site).code == crawl(site, "--strict", "--exclude", "//a").code == 0


def test_a_start_page_with_a_space_that_is_refused_counts_also_if_it_is_linked(crawl):
    site = home(links("/members%20area")) | {"/members area": status(403)}
    run = crawl(site, start="/ /members%20area")
    assert run.code == 2
    assert "the start page /members%20area cannot be read" in run.err


@pytest.mark.parametrize("is_logged_in", [True, False])
def test_a_page_that_is_missing_by_the_policy_is_dead_wherever_it_leads(crawl, is_logged_in):
    def missing(path, status, headers):
        return status == 404 or headers.get("location", "").startswith("/create")

    site = wiki("/tags/Old%20Roadmap", is_logged_in=is_logged_in)
    run = crawl(site, "--strict", policy={"missing": missing})
    assert run.each("verdict") == {"/tags/Old%20Roadmap": "dead"}
    assert "made-up" not in run.err


def test_one_remark_counts_the_links_that_are_redirected_as_any_name_is(crawl):
    run = crawl(wiki("/tags/Old%20Roadmap", "/tags/New+Roadmap", "/plain"), "--strict")
    assert (run.code, len(run.err.splitlines())) == (0, 1)
    assert "redirects 2 of its links with a space" in run.err
    assert "such as /tags/New+Roadmap" in run.err


def test_a_dead_link_that_the_middleware_trims_is_reported_where_it_stands(crawl):
    run = crawl(URLNormWSGIMiddleware(static(home(links("/Hats%20/Wool%20caps")))), "--strict")
    assert run.each("sources") == {
        "/Hats%20/Wool%20caps": [{"url": f"{run.url}/", "place": "a[href]"}]
    }
