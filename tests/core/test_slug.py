"""The option `slug`."""

import re

import pytest
from django.utils.text import slugify

from tests.hosts import HOSTS, naming, pages
from urlnorm_middleware import Policy, canonicalize

WSGI = HOSTS["wsgi"]


@pytest.mark.parametrize(
    ("slug", "target", "location"),
    [
        (slugify, "/Tags/Night%20Shift!/", "/Tags/night-shift/"),
        (slugify, "/My%20Tags%2fA%20B", "/my-tags%2fa-b"),
        (str.upper, "/a%20b", None),
        ("-", "/%7ea%20%c3%b6", "/%7ea-%c3%b6"),
        ("?", "/a%20b", "/a%3Fb"),
        ("+", "/a%20b", "/a+b"),
        ("+", "/a%2520b", "/a+b"),
        ("+", "/a+b", None),
        ("-", "/a%2Bb", "/a-b"),
        ("-", "/C+++Primer", "/C++-Primer"),
        ("-", "/a%20b+c", "/a-b+c"),
        ("-", "/a%20b%20", "/a%20b"),
        ("-", "/%20/a%20b", None),
        ("-", "/K%25C3%25B6ln", "/K%C3%B6ln"),
        ("-", "/a%20b%C2%A0c", None),
        ("", "/a/.%20./b", None),
        ("-" * 3072, "/a%20b", None),
        (lambda segment: "ö#%", "/a%20b", "/%C3%B6%23%25"),
        (lambda segment: segment.replace(" ", "+x+"), "/a+b", None),
    ],
)
def test_where_a_missing_path_is_sent(slug, target, location):
    assert WSGI(target, Policy(slug=slug), pages({})).location == location


@pytest.mark.parametrize("made", ["", ".", "..", None, b"a", "a/b", "a\\b", "a\nb", "a\u200bb"])
def test_a_useless_result_leaves_the_404(made):
    assert WSGI("/x/a%20b", Policy(slug=lambda segment: made)).status == 404


def test_a_function_that_raises_is_logged(host, caplog):
    assert host("/a%20b", Policy(slug=lambda segment: 1 / 0)).status == 404
    assert [each.exc_info[0] for each in caplog.records if each.exc_info] == [ZeroDivisionError]


@pytest.mark.parametrize("action", ["redirect", "rewrite"])
def test_a_slug_is_never_probed_or_rewritten(host, action):
    reply = host("/a%20b", Policy(slug="-", action=action), pages({"/a-b": 200}), mount="/app")
    assert (reply.location, reply.paths) == ("/app/a-b", ["/a b"])


@pytest.mark.parametrize(("method", "status"), [("GET", 301), ("POST", 308)])
def test_with_exists_a_slug_must_exist(host, method, status):
    get = host.client(Policy(slug="-", exists="/a-b".__eq__))
    assert [get(path, method=method).status for path in ("/a%20b", "/x%20y")] == [status, 404]


@pytest.mark.parametrize("when", ["missing", "canonical", "always"])
def test_only_a_missing_path_with_a_plain_space_gives_an_event(host, when):
    events = []
    policy = Policy(slug="-", when=when, exclude=["/x-"], on_event=events.append)
    get = host.client(policy, pages({"/day shift": (200, {"Content-Type": "text/html"}, b"")}))
    assert len(get("/day%20shift").seen) == 1
    get("/a%20b", method="POST")
    get("/a%20b")
    get("/x%20y")
    assert [(each.outcome, each.result, each.kinds) for each in events] == [
        ("redirect", "/a-b", set()),
        ("missing", None, set()),
    ]


@pytest.mark.parametrize(
    "options", [{"when": "always"}, {"overrides": {"/a+": {"when": "always"}}}], ids=list
)
def test_no_slug_leads_to_where_it_would_be_sent_back(options):
    assert WSGI("/a%20b", Policy(slug="+", **options)).status == 404


@pytest.mark.parametrize(
    ("slug", "target", "address", "location"),
    [
        ("-", "/tag/old%20barns?a=b", "/tag/old-barns", "/tag/old-barns?a=b"),
        ("-", "/tag/old+barns", "https://site.example/tag/old-barns", "/tag/old-barns"),
        ("-", "/tag/old%20barns%20", "/tag/old-barns", "/tag/old-barns"),
        ("-", "/C++%20Primer", "/C%2B%2B-Primer", "/C++-Primer"),
        (slugify, "/tag/Old%20Barns", "/tag/old-barns", "/tag/old-barns"),
        ("-", "/tag/Old%20Barns", "/tag/old-barns", None),
        ("_", "/tag/old%20barns", "/tag/old-barns", None),
        (None, "/tag/old%20barns", "/tag/old-barns", None),
        (None, "/tag/old+barns", "/tag/old-barns", None),
    ],
)
def test_a_page_may_name_its_slug_which_is_not_probed(host, slug, target, address, location):
    reply = host(target, Policy(when="canonical", slug=slug), naming(address))
    assert (reply.location, len(reply.seen)) == (location, 1)


@pytest.mark.parametrize(("site", "status"), [(["/a b", "/a-b"], 301), (["/a b"], 200)], ids=repr)
def test_exists_is_asked_about_a_slug_that_a_page_names(host, site, status):
    policy = Policy(when="canonical", slug="-", exists=site.__contains__)
    assert host("/a%20b", policy, naming("/a-b")).status == status


@pytest.mark.parametrize(
    ("slug_answer", "way_out", "statuses"),
    [
        (404, {}, [301, 404]),
        (404, {"exists": "/a b".__eq__}, [200]),
        ((302, {"Location": "/a%20b"}, b""), {}, [301, 302, 301, 302]),
        ((302, {"Location": "/a%20b"}, b""), {"exclude": ["/a-b"]}, [200]),
    ],
    ids=["missing", "missing, with exists", "redirects back", "redirects back, excluded"],
)
def test_a_slug_that_a_page_names_is_trusted(slug_answer, way_out, statuses):
    site = pages({"/a b": naming("/a-b")(None), "/a-b": slug_answer})
    get = WSGI.client(Policy(when="canonical", slug="-", **way_out), site)
    replies = [get("/a%20b")]
    while replies[-1].location and len(replies) < 4:
        replies.append(get(replies[-1].location))
    assert [reply.status for reply in replies] == statuses


def test_a_page_is_not_sent_to_a_slug_whose_repair_it_is():
    assert WSGI("/a%20b", Policy(when="canonical", slug="+"), naming("/a+b")).status == 200


def test_where_no_slug_is_set_a_space_stays_on_the_fast_path(host, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.core.search.decide", pytest.fail)
    policy = Policy(overrides={"/tags/": {"slug": "-"}})
    assert host("/wiki/New%20York", policy).status == 200


def test_canonicalize_makes_no_slug():
    assert canonicalize("/a+b c", Policy(slug="-", when="always")) == "/a%20b%20c"
    assert canonicalize("/a b", Policy(slug="-")) == "/a%20b"


@pytest.mark.parametrize(
    ("exclude", "location"),
    [([], "/a-b"), ([re.compile("^/a b$")], None)],
    ids=["free", "excluded"],
)
def test_no_slug_is_reached_through_an_excluded_trim(exclude, location):
    policy = Policy(slug="-", exists="/a-b".__eq__, exclude=exclude)
    assert WSGI("/a%20b%20", policy, pages({})).location == location
