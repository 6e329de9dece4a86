"""What a site's answers prove, and what the report makes of it."""

import csv
import random
from itertools import cycle
from urllib.parse import unquote

import pytest
from django.utils.text import slugify
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts import HOSTS, pages
from tests.spellings import NAMES, SPACES, text
from tests.tools.crawl.planted import HTML, links, redirect, static, status, typed
from urlnorm_middleware import Policy, URLNormWSGIMiddleware
from urlnorm_middleware.core.rules import Rules
from urlnorm_middleware.links import request_for
from urlnorm_middleware.tools.offline.repairs import repairs_of

GONE = status(404)
TURNS = cycle("xy")


def with_tip(words):
    chance = random.Random(2)
    return lambda path: f"{words} {chance.choice(['sleep', 'walk well', 'read'])}"


def under(folder, view):
    return {"*": lambda path: view(path) if path.startswith(folder) else GONE}


# Each case: a link, the site, and the finding if there is one.
CASES = {
    "410 for any name": ("/a+b", {"/a b": "", "*": status(410)}, ("repairable", "/a%20b")),
    "410 for this name only": ("/a+b", {"/a b": "", "/a+b": status(410)}, ("repairable", "/a%20b")),
    "400 for this name only": ("/a+b", {"/a b": "", "/a+b": status(400)}, ("repairable", "/a%20b")),
    "405 for this name only": ("/a+b", {"/a b": "", "/a+b": status(405)}, None),
    "500 for any name": (
        "/t/1%20",
        {"/t/1": ""} | under("/t/", lambda path: status(500)),
        ("repairable", "/t/1"),
    ),
    "a sorry page that varies": (
        "/a+b",
        {"/a b": with_tip("Page"), "*": with_tip("Sorry")},
        ("repairable", "/a%20b"),
    ),
    "a sorry page that repeats the path": ("/a+b", {"/a b": "Page", "*": "No {}".format}, None),
    "a sorry page and two real names": ("/a+b", {"/a b": "1", "/a+b": "2", "*": "Sorry"}, None),
    "a sorry page and a slug": (
        "/Old%20Barns",
        {"/old-barns": "Barns", "*": "Sorry"},
        ("repairable", "/old-barns"),
    ),
    "a sorry page, and a route for any space": (
        "/a+b",
        {"*": lambda path: "Search" if " " in path else "Sorry"},
        None,
    ),
    "a firewall refuses any space": (
        "/a+b",
        {"*": lambda path: status(403) if " " in path else GONE},
        None,
    ),
    "any space is sent to another host": (
        "/a+b",
        {"*": lambda path: redirect(f"//old.example{path}") if " " in path else GONE},
        None,
    ),
    "a route repeats any slug": (
        "/t/no%20such",
        under("/t/", lambda path: GONE if " " in path else f"No {path.title()}"),
        None,
    ),
    "the repair loops": ("/a+b", {"/a b": redirect("/a%20b")}, None),
    "any name loops": ("/a%20b", {"/a b": "", "/a zqxjb": redirect("/a%20zqxjb")}, None),
    "the redirect to the repair ends at another host": (
        "/a+b",
        {"/a+b": redirect("/a%20b"), "/a b": redirect("//cdn.example/1")},
        ("redirected", "/a%20b"),
    ),
    "any link is redirected, and then refused": (
        "/t/a+b",
        under("/t/", lambda path: redirect("/t/a%20b") if "+" in path else status(401)),
        None,
    ),
    "a duplicate that varies": (
        "/a+b",
        dict.fromkeys(["/a+b", "/a b"], with_tip("Page")),
        ("duplicate", "/a%20b"),
    ),
    "the same words in another order": ("/a+b", {"/a+b": "Tom Ann", "/a b": "Ann Tom"}, None),
    "a duplicate whose original is one too": (
        "/a%252Bb",
        {"/a%2Bb": "Page", "/a+b": "Page", "/a b": "Page", "/a+zqxjb": GONE},
        ("duplicate", "/a%20b"),
    ),
    "the repair is a duplicate": (
        "/a+b%20",
        {"/a+b": "Page", "/a b": "Page"},
        ("repairable", "/a%20b"),
    ),
    "a route that reads any plus as a space": (
        "/s/a+b",
        under("/s/", lambda path: f"Results for {path.replace('+', ' ')}"),
        ("duplicate", "/s/a%20b"),
    ),
    "a page that alternates": ("/t/a+b", under("/t/", lambda path: next(TURNS)), None),
    "a raw # in a name": (
        "/Model #5 manual.pdf",
        {"/Model #5 manual.pdf": typed("application/pdf"), "/Model": ""},
        ("literal", "/Model%20%235%20manual.pdf"),
    ),
    "a raw ? in a name": (
        "/Why not? A guide",
        {"/Why not? A guide": ""},
        ("literal", "/Why%20not%3F%20A%20guide"),
    ),
    "a raw space before a real fragment": ("/about #team", {"/about": ""}, ("literal", "/about")),
    "a raw space with a query": ("/a b?q=c d", {"/a b": ""}, ("literal", "/a%20b?q=c%20d")),
    "a path with an empty segment": ("/a//b+c", {"/a//b c": ""}, None),
    "a redirect to a mangled link": ("/x+y", {"/x+y": redirect("/2")}, None),
}


@pytest.mark.parametrize(("link", "site", "finding"), CASES.values(), ids=CASES)
def test_what_a_link_turns_out_to_be(crawl, link, site, finding):
    run = crawl(site | {"/": links(link, "/2"), "/2": "Two"}, "--concurrency", 1)
    found = [(each["verdict"], each["canonical"]) for each in run.json["findings"]]
    assert found == ([finding] if finding else [])
    assert run.json["complete"], run.err


@pytest.mark.parametrize(
    "site",
    [{"/a+b": "Page", "/a b": "Page"}, {"/a b": status(403)}, {"/a b": "Page", "*": "Sorry"}],
    ids=["duplicate", "guarded repair", "sorry page"],
)
def test_weak_evidence_counts_only_if_its_control_may_be_requested(crawl, site):
    assert crawl(site | {"/": links("/a+b")}, "--exclude", "zqxj").json["findings"] == []


def test_an_excluded_repair_is_not_requested(crawl):
    run = crawl({"/": links("/a+b", "/2"), "/2": "", "/a b": ""}, "--exclude", "a b")
    assert run.code == 0
    assert "/a b" not in run.requests


def test_a_repair_that_is_excluded_under_one_query_is_left_out(crawl):
    run = crawl({"/": links("/a+b", "/a+b?x"), "/a b": ""}, "--exclude", r"a b\?x")
    assert run.json["unread"] == {"excluded": 1}


def test_a_host_whose_answers_keep_changing_is_not_taken(crawl):
    answers = iter(["one", "two", "three"])
    home = links("https://blog.example/a")
    assert (
        "another name"
        not in crawl(
            {
                "/": home,
                "/robots.txt": GONE,
                "/sitemap.xml": GONE,
                "*": lambda path: next(answers, GONE),
            }
        ).err
    )


def test_a_repair_is_requested_with_the_links_query(crawl):
    run = crawl({"/": "<img src=/a+b?size=2>", "/a b": ""})
    assert "/a b?size=2" in run.requests


def test_a_path_is_tried_under_three_queries_at_most(crawl):
    run = crawl({"/": "".join(f"<img src=/a+b?{n}>" for n in range(9))})
    assert len([each for each in run.requests if "/a b" in each]) == 3
    assert run.json["unread"] == {"dead": 9}


def test_the_links_of_a_duplicates_original_are_followed(crawl):
    copy = '<link rel=canonical href="/a%20b">'
    run = crawl({"/": links("/a+b"), "/a+b": copy, "/a b": copy + links("/c d")})
    assert run.each("verdict") == {"/a+b": "duplicate", "/c d": "literal"}


def test_a_page_that_names_the_policys_slug_is_a_duplicate(crawl):
    page = '<link rel=canonical href="/a-b">'
    site = {"/": links("/a%20b"), "/a b": page, "/a-b": page}
    assert crawl(site, policy={"slug": "-"}).each("canonical") == {"/a%20b": "/a-b"}
    assert crawl(site).code == 0


def test_no_slug_is_guessed_where_the_policy_has_one(crawl):
    run = crawl({"/": links("/a%20b"), "/a-b": ""}, policy={"slug": "_"})
    assert run.json["findings"] == []


def test_pages_with_a_plain_space_cost_one_control_for_their_folder(crawl):
    site = {f"/wiki/a {name}": "" for name in "bcdefgh"}
    run = crawl(site | {"/": links(*(p.replace(" ", "%20") for p in site))}, "--concurrency", 1)
    assert len(run.requests) == len(site) + len(["/", "robots", "sitemap", "control"])


@pytest.mark.parametrize("first", ["/t/c++", "/t/1/Real%20Page"])
def test_a_link_on_an_honest_route_hides_no_sorry_page_on_another(crawl, first):
    site = {"/t/c++": "A language", "/t/1/Real Page": "Real", "/t/old-barns": "Barns"}
    site["*"] = lambda path: "Sorry" if " " in path and path.count("/") == 2 else GONE
    run = crawl(site | {"/": links(first, "/t/Old%20Barns")}, "--concurrency", 1)
    assert run.each("canonical") == {"/t/Old%20Barns": "/t/old-barns"}


def test_a_redirects_repair_that_is_excluded_under_the_links_query_is_not_requested(crawl):
    site = {"/": links("/a+b?x", "/2"), "/2": "", "/a+b": redirect("/a%20b"), "/a b": ""}
    run = crawl(site, "--exclude", r"a b\?x")
    assert (run.each("verdict"), run.json["unread"]) == ({"/a+b": "redirected"}, {"excluded": 1})


def test_a_start_page_that_is_linked_is_judged(crawl):
    site = dict.fromkeys(["/a+b", "/a b"], links("/a+b"))
    assert crawl(site, start="/a+b").each("verdict") == {"/a+b": "duplicate"}


def test_a_link_to_a_redirects_target_is_judged_once_it_is_seen(crawl):
    site = {"/": links("/a+b", "/2"), "/2": links("/3"), "/3": links("/a%20b"), "/a b": ""}
    assert crawl(site, "--concurrency", 1).requests.count("/a b") == 3  # The link adds one.


@pytest.mark.parametrize(
    ("html", "site", "is_broken"),
    [
        (links("/a+b"), {"/a b": ""}, True),
        (links("/a+b"), {"/a b": "Page", "/a+b": "Page"}, False),
        (links("/a+b"), {"/a b": "", "/a+b": redirect("/a%20b")}, False),
        (links("/a b"), {"/a b": ""}, False),
        (links("/a b"), {"/a b": status(403)}, False),
        (links("/a b"), {}, True),
        (links("/a b"), {"/a b": status(500)}, True),
        (links("/s?q=a b"), {"/s": redirect("/gone")}, True),
        ("<p style='background: url(/a b)'>", {"/a b": ""}, True),
        ("<p style='background: url(\"/a b\")'>", {"/a b": ""}, False),
        ("<img srcset='/a b 2x'>", {"/a b": ""}, True),
    ],
    ids=[
        *("repairable", "duplicate", "redirected", "served", "guarded", "dead", "500"),
        *("redirected to a 404", "unquoted url", "quoted url", "srcset"),
    ],
)
def test_which_findings_are_broken(crawl, html, site, is_broken):
    assert [*crawl(site | {"/": html}).each("broken").values()] == [is_broken]


HARM = {
    "/": links(
        "/x y", "/x y", "/t/street food", "{{ post.url }}", "/no+such", "/no%20such", "/p q"
    ),
    "/x y": "",
    "/t/street-food": "",
    "/robots.txt": typed("text/plain", "User-agent: *\nDisallow: /p"),
}


def test_broken_links_come_first_and_no_advice_is_a_404(crawl):
    run = crawl(HARM, form=None)
    assert [line for line in run.out.splitlines() if line and run.url not in line] == [
        "Broken: a visitor who follows these links gets no page.",
        "1 link under /t/ in a[href], seen 1 time",
        "  usual cause: made from the title: build the link from the slug or the stored file name. "
        "The option slug redirects such links",
        "  literal: /t/street food -> /t/street-food",
        "1 link under / in a[href], seen 1 time",
        "  usual cause: a template's tag was printed as text: have it rendered",
        "  literal: /%7B%7B post.url %7D%7D (no repair was found)",
        "Untidy: these links are misspelled, but a visitor gets there.",
        "2 links under / in a[href], seen 3 times",
        "  usual cause: a space is not encoded: pass the name through quote, or a template's "
        "urlencode",
        "  literal: /x y -> /x%20y",
        "  literal: /p q (not checked)",
        "Dead: these links have a space and lead to no page, and no repair was found.",
        "To fail on them, pass --strict.",
        "  /no%20such",
        "  /no+such",
        "4 mangled links in 3 pages, 2 broken",
        "3 pages read; not read: 1 forbidden by robots.txt, 3 dead",
        "  forbidden by robots.txt, such as /p q",
        "  dead, such as /%7B%7B post.url %7D%7D",
    ]
    assert [*crawl(HARM).each("broken").values()] == [True, True, False, False]
    rows = csv.reader(crawl(HARM, form="--csv").out.splitlines())
    assert [row[-1] for row in rows] == ["broken", "true", "true", "false", "false"]


def test_dead_suspicious_links_are_listed_and_do_not_fail(crawl):
    run = crawl({"/": links("/2", *(f"/no+{n}" for n in range(22))), "/2": ""}, form=None)
    assert run.code == 0
    assert "  /no+0\n" in run.out
    assert "... and 2 more; --json lists them all" in run.out


def test_a_folder_for_each_language_makes_one_group(crawl):
    site = {f"{language}/tags/a b": "" for language in ("/en-gb", "/de", "")} | {"/js/c d": ""}
    out = crawl(site | {"/": links(*(path.replace(" ", "+") for path in site))}, form=None).out
    assert "3 links under /*/tags/ in a[href]" in out
    assert "1 link under /js/ in a[href]" in out


@pytest.mark.parametrize("order", ["abcdefghijklmno", "onmlkjihgfedcba"])
def test_the_sources_come_in_the_order_of_reading(crawl, order):
    site = {f"/{name}": links("/a b") for name in order}
    run = crawl(site | {"/": links(*site)})
    [sources] = run.each("sources").values()
    assert [each["url"].removeprefix(run.url) for each in sources] == [*site][:10]


def test_the_page_to_edit_stands_before_its_feed_and_its_old_revisions(crawl):
    revisions = {f"/+show/{number}": links("/a b") for number in range(12)}
    feed = typed("application/rss+xml", "<rss><item><link>/a b</link></item></rss>")
    site = {"/": links("/+feed", "/page"), "/+feed": feed, "/page": links("/a b", *revisions)}
    run = crawl(site | revisions)
    [sources] = run.each("sources").values()
    assert [sources[at]["url"] for at in (0, -1)] == [f"{run.url}/page", f"{run.url}/+feed"]


@pytest.mark.parametrize("action", ["redirect", "rewrite"])
def test_a_slug_that_the_site_redirects_to_is_found_with_its_policy(crawl, action):
    policy = Policy(slug="-", action=action)
    app = URLNormWSGIMiddleware(static({"/": links("/a+b"), "/a-b": ""}), policy)
    assert crawl(app, policy=policy).each("verdict") == {"/a+b": "redirected"}


@pytest.mark.no_cover
@given(text(SPACES, NAMES).map("/".__add__), st.sampled_from([None, "-", "+", "", slugify]))
def test_the_tools_list_the_repairs_that_the_middleware_gets_to(link, slug):
    policy = Policy(slug=slug)
    get, reached, target = HOSTS["wsgi"].client(policy, pages({})), [], link
    while True:
        reply = get(target)
        reached += reply.paths
        if not (target := reply.location):
            break
    request = request_for(link, Rules(policy))
    listed = [unquote(path) for path in repairs_of(request)]
    if all(each.only_makes_spaces for hop in request.hops() for each in hop.path.candidates()):
        assert listed == reached[1:]
    else:  # The middleware stops at a candidate that it may not probe. The tools try the rest too.
        assert set(reached[1:2]) <= set(listed)


@pytest.mark.parametrize("place", ["head", "header"])
def test_a_canonical_link_that_is_copied_from_the_request_makes_no_duplicate(crawl, place):
    def row(path):
        if place == "header":
            return 200, HTML | {"Link": f"<{path}>; rel=canonical"}, "A draft"
        return f'<link rel=canonical href="{path}">A draft'

    run = crawl({"/": links("/doc/Draft%20"), "/doc/Draft ": row, "/doc/Draft": row})
    assert (run.code, run.each("verdict")) == (0, {})
