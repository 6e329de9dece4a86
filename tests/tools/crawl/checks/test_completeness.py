"""A crawl passes only a site that it has seen, and it does pass an ordinary one."""

from itertools import count

import pytest

from tests.tools.crawl.planted import (
    HTML,
    PASSWORD,
    as_json,
    links,
    redirect,
    robots,
    sitemap,
    status,
    typed,
)
from tests.tools.crawl.sites.parts import word

SCRIPT = "<script src=/app.js></script>"
LIVE = "https://blog.example"
CANONICAL = f'<link rel=canonical href="{LIVE}/">'
TWO_PAGES = {"/": links("/2"), "/2": ""}


def test_each_link_ends_in_one_state(crawl):
    hrefs = "/2 /gone /went /members /admin /private /skip /logout /bad /moved /away /a.pdf".split()
    site = {"/": links(*hrefs), "/2": links("/gone"), "/went": status(410), "/bad": status(500)}
    site |= {"/members": status(401), "/admin": redirect("/auth/?next=/admin"), "/auth/": PASSWORD}
    site |= {"/moved": redirect("/2"), "/away": redirect("https://other.example/")}
    site |= robots("Disallow: /private")
    flags = "--exclude", "skip", "--header", "X-Api-Key: k", "--allow-changes"
    run = crawl(site, *flags)
    unread = {"dead": 2, "refused": 2, "robots": 1, "excluded": 1, "logout": 1, "failed": 1}
    causes = [
        ("/admin", "refused", "it redirects to the login page /auth/"),
        ("/bad", "failed", "it answered 500"),
        ("/gone", "dead", "it answered 404"),
        ("/members", "refused", "it answered 401"),
        ("/went", "dead", "it answered 410"),
    ]
    assert run.json == {
        "known": [],
        "fixed": [],
        "pages": 3,
        "complete": False,
        "unread": unread,
        "findings": [],
        "unread_links": [
            {"path": path, "state": state, "cause": cause, "source": f"{run.url}/"}
            for path, state, cause in causes
        ],
    }
    assert crawl(site, *flags, form=None).out.splitlines()[1:] == [
        "3 pages read; not read: 1 failed, 1 forbidden by robots.txt, 1 excluded, 1 logout, "
        "2 refused, 2 dead",
        "  failed, such as /bad",
        "  forbidden by robots.txt, such as /private",
        "  excluded, such as /skip",
        "  logout, such as /logout",
        "  refused, such as /admin",
        "  dead, such as /gone",
    ]


HOME = links("/")
ORDINARY = {
    "one page that links to itself": {"/": HOME},
    "one page with a script and a mail link": {"/": SCRIPT + links("mailto:a@example.org")},
    "one page whose only script is data": {
        "/": "<script type=application/ld+json>{}</script><img src=/a>"
    },
    "one page with a dead sheet and image": {"/": "<link rel=stylesheet href=/s><img src=/a+b>"},
    "one page with a download": {"/": links("/cv.pdf", "/cv")} | {"/cv": typed("application/pdf")},
    "one page that names itself": {"/": '<link rel=canonical href="ORIGIN/">'},
    "one page that a redirect leads to": {"/": redirect("/en/"), "/en/": links("/", "/en/")},
    "a password field on every page": {"/": redirect("/authors/"), "/authors/": PASSWORD + HOME},
    "a page about sessions": {"/": redirect("/sessions/2026"), "/sessions/2026": HOME},
    "an API for sessions": {
        "/": redirect("/sessions"),
        "/sessions": as_json({"type": "password", "up": "/"}),
    },
    "a page that only takes POST": TWO_PAGES | {"/2": links("/form"), "/form": status(405)},
    "a home page, a login and a members' area": {"/": links("/account", "/login")}
    | {"/account": redirect("/login"), "/login": PASSWORD},
    "an app beside a plain page": {"/": links("/app"), "/app": SCRIPT},
    "a sitemap that redirects home": TWO_PAGES | {"/sitemap.xml": redirect("/")},
    "a page that is linked as a file first": {"/": "<img src=/a+b>" + links("/a+b"), "/a+b": ""},
    "a 404 page with a Link header": TWO_PAGES
    | {"/2": links("/gone"), "/gone": (404, {"Link": "</lost>; rel=next"}, b"")},
    "a speculative link and a sheet that fail": {
        "/": "<link rel=stylesheet href=/s><p data-href=/b><p data-href=/d>",
        "*": lambda path: status(500 if "." not in path else 404),
    },
    "a speculative link that is refused": {
        "/": "<p data-href=/b><img srcset=' ,' src=/a>",
        "/b": status(403),
    },
    "a redirect to a slash that is read already": {"/": links("/a/", "/2"), "/a/": ""}
    | {"/2": links("/3"), "/3": links("/a"), "/a": redirect("/a/")},
    "an API with Swagger": {"/": as_json({"docs": "/docs", "tmp": "/tmp"}), "/docs": SCRIPT},
}


@pytest.mark.parametrize("site", ORDINARY.values(), ids=ORDINARY)
def test_an_ordinary_site_passes(crawl, site):
    run = crawl(site)
    assert (run.code, run.err) == (0, "")


UNSEEN = {
    "every link is dead": ({"/": links("/a", "/b")}, "no further than one page: /a: it answered"),
    "only a speculative link leads further": (
        {"/": links("/a") + "<p data-href=/c>", "/a": status(403), "/c": as_json({})},
        "--header",
    ),
    "every link is refused": ({"/": links("/a"), "/a": status(403)}, "--header"),
    "only the login page has more": (
        {"/": links("/a", "/b"), "/login": PASSWORD + links("/reset"), "/reset": ""}
        | {"/a": redirect("/login?next=/a"), "/b": redirect("/login?next=/b")},
        "/a: it redirects to the login page /login",
    ),
    "the login is known by its query": (
        {"/": redirect("/enter?back=%2F"), "/enter": PASSWORD + links("/2"), "/2": ""},
        "--header",
    ),
    "the login asks for a mail address first": (
        {"/": redirect("/sign-in/"), "/sign-in/": links("/2"), "/2": ""},
        "--header",
    ),
    "the login is on another host": ({"/": redirect("https://auth.example/go")}, "--header"),
    "robots.txt forbids the login": (
        {"/": links("/a"), "/a": redirect("/login")} | robots("Disallow: /login"),
        "--header",
    ),
    "the site has moved": ({"/": redirect(f"{LIVE}/")}, "start the crawl there"),
    "the start page is dead, but not the sitemap": (
        {"/sitemap.xml": sitemap("/2", "/3"), "/2": "", "/3": ""},
        "the start page / cannot be read: it answered 404",
    ),
    "it was built for a subfolder": (
        {"/": CANONICAL + links(f"{LIVE}/blog/post"), "/post": ""},
        "serve the site under /blog/",
    ),
    "a catch-all serves the other host's paths": (
        {"*": CANONICAL + links(f"{LIVE}/post")},
        "--host blog.example",
    ),
    "an app has a sitemap": (
        {"*": SCRIPT + links("#top", "javascript:go()", ""), "/sitemap.xml": sitemap("/2")},
        "sitemap as the start page",
    ),
    "an API refuses all but its index": (
        {"/": as_json({"users": "/users"}), "/users": status(401)},
        "--header",
    ),
    "a part insists on https": (
        TWO_PAGES
        | {"/2": links("/pay"), "/pay": lambda path: redirect("https://shop.example/pay")},
        "start the crawl at that address",
    ),
}


@pytest.mark.parametrize(("site", "hint"), UNSEEN.values(), ids=UNSEEN)
def test_a_site_that_was_not_seen_is_no_pass(crawl, site, hint):
    run = crawl(site, "--host", "shop.example")
    assert run.code == 2, run.err
    assert run.json["complete"] is False
    assert hint in run.err


@pytest.mark.parametrize(
    "listing",
    [sitemap("ORIGIN/1", "ORIGIN/2"), typed("text/plain", "\ufeffORIGIN/1\r\nORIGIN/2\r\n")],
    ids=["XML", "text with a byte order mark"],
)
def test_a_sitemap_as_the_start_page_needs_no_links_in_pages(crawl, listing):
    run = crawl({"*": SCRIPT, "/sitemap.xml": listing}, start="/sitemap.xml")
    assert (run.code, run.json["pages"]) == (0, 3)


def test_an_empty_sitemap_is_no_page(crawl):
    assert "no page was read" in crawl({"/map": sitemap()}, start="/map").err


@pytest.mark.parametrize(
    "answer",
    [status(406), status(404), redirect("https://sso.example/"), redirect("/"), status(503)],
    ids=["406", "404", "another host", "home", "503"],
)
def test_any_way_of_turning_the_crawl_away_is_a_lock_out(crawl, hurried, answer):
    asked = count()
    inner = {"/list": links(*(f"/{n}" for n in range(9))), "*": ""}

    def view(path):
        if next(asked) < 5:
            return inner.get(path, "")
        return status(404) if answer[0] == 503 and path != "/list" else answer

    run = crawl({"/": links("/list"), "*": view}, "--concurrency", 1)
    assert run.code == 2, run.err
    assert "/list was served at first" in run.err or "/list could not be requested again" in run.err


def test_a_later_dead_link_does_not_hide_an_ended_session(crawl):
    answers = iter([links("/a"), status(403)])
    site = {"/": links("/account", "/2"), "/account": lambda path: next(answers)}
    site |= {"/a": status(403), "/2": links("/3"), "/3": links("/gone")}
    assert "locked out: /account" in crawl(site, "--concurrency", 1).err


CLAIMS = {
    "og:url": {"/": f'<meta property=og:url content="{LIVE}/">' + links("/2")},
    "a Sitemap line": robots(f"Sitemap: {LIVE}/map") | {"/map": sitemap()},
    "a sitemap's URLs": {"/sitemap.xml": sitemap(f"{LIVE}/gone", f"{LIVE}/3")},
}


@pytest.mark.parametrize("claim", CLAIMS.values(), ids=CLAIMS)
def test_a_host_that_the_site_names_is_taken_also_for_links_seen_before(crawl, claim):
    site = {"/": links("/2"), "/2": links(f"{LIVE}/a+b", f"{LIVE}/3"), "/a b": ""}
    run = crawl(site | {"/3": links(f"{LIVE}/a+b")} | claim)
    assert run.each("hits") == {"/a+b": 2}
    assert "blog.example is another name of this site" in run.err


@pytest.mark.parametrize(("served", "code"), [("ab", 0), ("abc", 1)], ids=["two", "three"])
def test_a_host_that_is_only_linked_needs_most_of_five_paths(crawl, served, code):
    home = links(*(f"{LIVE}/{name}" for name in ["", "a+b", *"abcde", "f"]))
    site = {f"/{name}": name for name in [*served, "f"]} | {"/": home, "/a b": ""}
    assert crawl(site).code == code


def test_a_link_to_a_feed_or_a_file_is_no_link_to_another_page(crawl):
    home = links("#top", "/feed.xml", "/cv.pdf", "/index.html", f"{LIVE}/about")
    assert crawl({"/": home, "/about": links("/a b")}).code == 1


def test_only_the_three_most_linked_hosts_are_tried(crawl):
    others = [f"https://{host}.example/{n}" for host in "xyz" for n in range(2)]
    run = crawl({"/": links(*others, f"{LIVE}/about"), "/about": links("/a b")})
    assert "/about" not in run.requests


def mixed(*hosts, paths="abcde"):
    return links("/2", *(f"https://{host}.example/{path}" for host in hosts for path in paths))


@pytest.mark.parametrize(
    ("home", "served", "is_taken"),
    [
        (mixed("blog"), "ace", True),
        (mixed("blog"), "ab", False),
        (mixed("blog") + links("/3"), "ace", True),
        (mixed("blog", paths="abcd"), "abcd", False),
        (mixed("blog", paths="abcdefffgghh"), "fgh", True),
        (mixed("blog", paths="abcdefffgghh"), "cde", False),
        (mixed("blog") + mixed(*"xyz", paths="uvwxyz"), "abcde", False),
        (mixed("blog") + mixed(*"xyz", paths="uuuuuuvwx"), "abcde", True),
    ],
    ids=[
        *(
            "three of five",
            "two of five",
            "linked on two pages",
            "four paths",
            "the most linked",
            "the least linked",
        ),
        *("the fourth host", "other hosts with few paths"),
    ],
)
def test_the_live_host_on_a_site_with_relative_links(crawl, home, served, is_taken):
    run = crawl({"/": home, "/2": "", "/3": home} | {f"/{name}": name for name in served})
    assert ("blog.example is another name" in run.err) == is_taken


def built(link, count=6, head=""):
    """Two pages are read. The others are on the server, but not where their links say."""
    names = [f"/page-{n}" for n in range(count)]
    return {"/": head + links("/2", *map(link.format, names)), "/2": ""}, names


@pytest.mark.parametrize(
    ("link", "file", "count", "code", "advice"),
    [
        ("{}", "{}.html", 6, 2, "use a server that adds .html"),
        ("{}/", "{}.html", 6, 2, "use a server that adds .html"),
        ("/blog{}", "{}", 6, 2, "serve the site under /blog/"),
        ("{}", "{}.html", 2, 0, None),
        ("{}/", "{}.txt", 6, 0, None),
        (LIVE + "{}", "{}.html", 6, 2, "use a server that adds .html"),
        (LIVE + "/blog{}", "{}", 6, 2, "serve the site under /blog/"),
        (LIVE + "/blog{}", "{}", 2, 0, "serve the site under /blog/"),
        (LIVE + "{}", "{}.txt", 6, 0, "pass --host blog.example"),
    ],
)
def test_a_site_that_is_not_served_as_it_was_built(crawl, link, file, count, code, advice):
    site, names = built(link, count, head=CANONICAL if LIVE in link else "")
    run = crawl(site | {file.format(name): name for name in names})
    assert run.code == code, run.err
    assert [line.rpartition("; ")[2].rpartition(", ")[2] for line in run.err.splitlines()][:1] == (
        [advice] if advice else []
    )


@pytest.mark.parametrize(
    ("link", "file", "advice"),
    [
        ("/blog/a", "/a", "serve the site under /blog/"),
        ("/a", "/a.html", "use a server that adds .html"),
        ("/a", "/b", None),
    ],
    ids=["folder", "html", "another site"],
)
def test_a_start_page_that_links_only_to_a_host_that_it_does_not_name(crawl, link, file, advice):
    run = crawl({"/": links(LIVE + link), file: "A page"})
    assert (run.code, advice and advice in run.err) == ((2, True) if advice else (0, None)), run.err


def test_translations_that_are_deployed_apart_are_no_folder_that_was_built_for(crawl):
    names = ["/a", "/b"]
    others = [f"/{language}{name}" for language in ("de", "es", "fr") for name in names]
    assert crawl({"/": links(*names, *others), "/a": "A", "/b": "B"}).code == 0


def test_a_failure_while_trying_dead_links_is_no_pass(crawl, hurried):
    site, names = built("{}")
    run = crawl(site | {f"{name}.html": status(504) for name in names})
    assert "cannot tell why so many links are dead" in run.err


def test_a_host_that_is_only_linked_may_lose_links_too(crawl, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.crawl.walk.hosts._MAX_LINKS_OF_OTHER_HOSTS", 5)
    run = crawl({"/": mixed("blog", paths="abcdef"), "/2": "", "/a": "A", "/b": "B", "/c": "C"})
    assert "too many links to blog.example had to wait" in run.err


def test_a_failure_while_trying_a_host_is_no_pass(crawl, hurried):
    run = crawl({"/": links(f"{LIVE}/a"), "/a": status(504)})
    assert "cannot tell whether another host is this site" in run.err


def test_links_that_could_not_be_held_are_no_pass(crawl, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.crawl.walk.hosts._MAX_LINKS_OF_LIKELY_HOSTS", 1)
    monkeypatch.setattr("urlnorm_middleware.tools.crawl.walk.hosts._MAX_CLAIMED_HOSTS", 1)
    home = CANONICAL + '<meta name=og:url content="//x.example">' + links(f"{LIVE}/a")
    run = crawl({"/": links(f"{LIVE}/a", f"{LIVE}/b") + home, "/a": "", "/b": ""})
    assert "too many links to blog.example had to wait; pass --host" in run.err


def test_the_seen_set_has_a_limit(crawl, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.crawl.walk.scheduler._MAX_OTHER_URLS", 0)
    run = crawl({"*": links("/1", "/2", "/3 a")}, "--max-pages", 3)
    assert "over 3 different links" in run.err


def test_an_api_that_is_larger_than_the_limit_is_no_pass(crawl):
    run = crawl({"*": as_json([f"/{n}" for n in range(9)])}, "--max-pages", 3)
    assert "more pages than the limit of 3" in run.err


def test_speculative_links_past_the_limit_give_a_warning(crawl):
    run = crawl({"/": "".join(f"<p data-href=/{n}>" for n in range(9))}, "--max-pages", 3)
    assert run.code == 0
    assert "6 stylesheets and speculative links were not tried, such as /3" in run.err


def test_a_link_with_two_slashes_is_requested_with_one(crawl):
    run = crawl({"/": links("ORIGIN//2", "ORIGIN//c+d"), "/2": links("/a b"), "/c d": ""})
    assert [*run.each("verdict")] == ["/a b", "/c+d"]


@pytest.mark.parametrize(
    "answer", [status(503), status(429), redirect("/robots.txt")], ids=["503", "429", "loop"]
)
@pytest.mark.sample("answer")
def test_a_robots_txt_that_fails_ends_only_a_crawl_that_obeys_it(crawl, hurried, answer):
    site = TWO_PAGES | {"/robots.txt": answer}
    assert "--ignore-robots" in crawl(site).err
    assert crawl(site, "--ignore-robots").code == 0


@pytest.mark.parametrize(("failing", "last"), [(11, "/9: it answered 500"), (12, "2 more links")])
def test_many_failures_are_cut(crawl, failing, last):
    site = {f"/{n}": status(500) for n in range(failing)}
    lines = crawl(site | {"/": links(*site)}).err.splitlines()
    assert last in lines[-2]
    assert len(lines) == 13


@pytest.mark.slow
def test_a_sitemap_over_the_limit_is_called_that(crawl, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.crawl.extract.documents.MAX_SITEMAP_BYTES", 2**20)
    run = crawl({"/": "", "/sitemap.xml": sitemap(*["/a b"] * 50_000)})
    assert "/sitemap.xml: only its first 1 MiB were read" in run.err
    assert "broken" not in run.err


@pytest.mark.parametrize(
    "answer",
    [typed("text/xml", '<!DOCTYPE r [<!ENTITY a "b">]><urlset/>'), status(504)],
    ids=["entities", "504"],
)
def test_an_unnamed_sitemap_that_cannot_be_read_is_no_pass(crawl, hurried, answer):
    assert "not complete: /sitemap.xml: " in crawl({"/": "", "/sitemap.xml": answer}).err


def test_a_link_to_a_page_that_cannot_be_parsed_fails_at_that_page(crawl):
    feed = typed("text/xml", '<!DOCTYPE r [<!ENTITY a "b">]><rss/>')
    run = crawl({"/": links("/a"), "/a": redirect("/feed"), "/feed": feed})
    assert "/feed: it declares XML entities" in run.err


def test_a_named_sitemap_that_leads_to_a_page_reads_it(crawl):
    site = robots("Sitemap: ORIGIN/map") | {"/": "", "/map": redirect("/2"), "/2": links("/a b")}
    assert [*crawl(site).each("verdict")] == ["/a b"]


def test_a_file_link_that_redirects_to_a_page_leaves_it_its_own_request(crawl):
    site = {"/": "<img src=/a+b>" + links("/2"), "/a+b": redirect("/2"), "/2": links("/c d")}
    assert [*crawl(site, "--concurrency", 1).each("verdict")] == ["/c d"]


def test_a_page_is_read_once_under_all_its_spellings(crawl):
    site = {"/c+d": links("/c+d", "/a%20b", "/a b"), "/a b": links("/e f"), "/e f": ""}
    run = crawl(site, "--concurrency", 1, start="/c+d")
    assert run.each("hits") == {"/a b": 1, "/e f": 1}
    assert (run.json["pages"], run.json["unread"]) == (3, {})


def test_a_page_that_many_links_lead_to_counts_once(crawl):
    site = {"/": links("/1", "/2", "/login", "/3"), "/3": redirect("/1")}
    site |= {"/1": redirect("/login"), "/2": redirect("/login")}
    site["/login"] = 200, HTML | {"Link": "</c d>"}, PASSWORD + links("/a b")
    assert crawl(site).each("hits") == {"/a b": 1, "/c d": 1}


@pytest.mark.parametrize(("first", "others"), [(3, 12), (12, 3)])
def test_dead_links_from_all_over_the_site_tell_how_it_is_served(crawl, first, others):
    """The first few in the alphabet need .html, and the others are simply gone."""
    need_html = [f"/a{word(n)}" for n in range(first)]
    site = {"/": links("/2", *need_html, *(f"/z{word(n)}" for n in range(others))), "/2": ""}
    run = crawl(site | {f"{link}.html": link for link in need_html})
    assert ("use a server that adds .html" in run.err) == (first > others)


def test_a_shared_host_is_tried_for_its_folder_with_the_paths_of_the_sitemap(crawl):
    others = links(*(f"{LIVE}/project-{word(n)}/" for n in range(5)))
    papers = {f"/paper-{word(n)}": "A paper" for n in range(3)}
    listed = sitemap(*(f"{LIVE}/ours{path}" for path in papers))
    run = crawl({"/": others + links("/2"), "/2": others, "/sitemap.xml": listed} | papers)
    assert "serve the site under /ours/" in run.err


def test_a_page_that_answers_for_a_named_sitemap_is_called_that(crawl):
    run = crawl(TWO_PAGES | robots("Sitemap: ORIGIN/map") | {"/map": "Home"})
    assert "the sitemap /map was left out: it is a page" in run.err
