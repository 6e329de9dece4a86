"""A login is used only with consent, and one that has no effect is no pass."""

import random
import secrets
from itertools import count, cycle

import httpx
import pytest
import werkzeug
from starlette.responses import HTMLResponse
from starlette.testclient import TestClient

from tests.tools.crawl.planted import HTML, PASSWORD, failure, links, redirect, static, status
from tests.tools.crawl.sites.parts import word
from urlnorm_middleware.testing import assert_no_mangled_links

PUBLIC = {
    "/": links("/post-1", "/post-2"),
    "/post-1": links("/"),
    "/post-2": "",
    "/login": PASSWORD,
}
INBOX = {"/": links("/post-1", "/inbox"), "/inbox": links("/a+b", "/7/delete"), "/a b": ""}
LIVE_LOGINS = "session=live", "Bearer live", "Basic dTpsaXZl"  # The last is u:live.
NO_EFFECT = "the login had no effect"


def by_login(for_members, for_others):
    def app(environ, start_response):
        sent = environ.get("HTTP_COOKIE") or environ.get("HTTP_AUTHORIZATION")
        pages = for_members if sent in LIVE_LOGINS else for_others
        return static(PUBLIC | pages)(environ, start_response)

    return app


def club():
    """Only members see the link to /inbox, and the mangled link on that page."""
    return by_login(INBOX, {})


def logged_in(header="Cookie: session=live"):
    return "--header", header, "--allow-changes"


@pytest.fixture(params=["crawl", "audit"])
def ask(request, urlnorm, serve, tmp_path):
    """Run a verb that asks a site. Return the run, and the paths that the site was asked for."""

    def run(*flags, userinfo=""):
        requests = []
        url = serve(static(PUBLIC, requests)).replace("//", f"//{userinfo}")
        (tmp_path / "urls.txt").write_text("/a+b\n")
        verb = ["crawl"] if request.param == "crawl" else ["audit", tmp_path / "urls.txt", "--site"]
        return urlnorm(*verb, url, *flags), requests

    return run


@pytest.mark.parametrize(
    ("flags", "userinfo"),
    [
        (["--header", "Cookie: session=hunter2"], ""),
        (["--header", "authorization: Bearer hunter2"], ""),
        (["--header", "Accept: */*", "--header", "X-Anything: hunter2"], ""),
        ([], "ann:hunter2@"),
    ],
)
def test_a_login_needs_consent_before_any_request(ask, flags, userinfo):
    run, requests = ask(*flags, userinfo=userinfo)
    assert (run.code, requests, run.out) == (2, [], "")
    assert "--allow-changes" in run.err
    assert "hunter2" not in run.err


@pytest.mark.parametrize(
    "flags",
    [
        ["--header", "User-Agent: Mozilla/5.0"],
        ["--header", "accept-language: de", "--header", "Host: example.org"],
        ["--header", "Cookie: a=b", "--allow-changes"],
        ["--header", "Cookie: a=b", "--follow-actions"],
    ],
)
def test_a_harmless_header_or_consent_lets_it_run(ask, flags):
    run, requests = ask(*flags)
    assert "/" in requests, run.err


def test_consent_still_skips_actions(crawl):
    run = crawl(club(), *logged_in())
    assert (run.each("canonical"), run.json["complete"]) == ({"/a+b": "/a%20b"}, True)
    assert "/7/delete" not in run.requests


@pytest.mark.parametrize("header", ["Cookie: session=expired", "Authorization: Bearer expired"])
def test_an_expired_login_is_no_pass(crawl, header):
    run = crawl(club(), *logged_in(header))
    assert (run.code, run.json["complete"]) == (2, False)
    for words in (NO_EFFECT, "only members see", "User-Agent"):
        assert words in run.err


def test_another_header_is_not_expected_to_change_the_pages(crawl):
    assert crawl(club(), *logged_in("X-Firewall-Pass: 1")).code == 0


def test_a_start_page_that_is_refused_has_its_own_message(crawl):
    run = crawl(by_login({}, {"/": status(403)}), *logged_in("Cookie: session=expired"))
    assert (run.code, "start page" in run.err, NO_EFFECT in run.err) == (2, True, False)


def gated(environ, start_response):
    has_password = environ.pop("HTTP_AUTHORIZATION", None)
    return (club() if has_password else static({"*": status(401)}))(environ, start_response)


@pytest.mark.parametrize(("session", "is_complete"), [("live", True), ("expired", False)])
def test_the_gate_of_a_staging_site_does_not_vouch_for_a_cookie(crawl, session, is_complete):
    flags = "--header", "Authorization: Basic Zzpn", *logged_in(f"Cookie: session={session}")
    assert crawl(gated, *flags).json["complete"] is is_complete


BLOG = {f"/blog/{word(n)}": "" for n in range(60)}
ARTICLES = {f"/{word(n)}": "" for n in range(60)}
REVISIONS = {f"/wiki/{word(n)}/history": "" for n in range(60)}
ISSUES = {f"/issue-{n}": "" for n in range(60)}
# The home page is the same for everyone. Each case has the pages of members, and those of others.
DIFFERENCES = {
    "a page is refused": ({}, {"/post-2": status(403)}),
    "a page asks for a login": ({}, {"/post-2": redirect("/login")}),
    "a page is missing": ({}, {"/post-2": status(404)}),
    "a page has one more link": ({"/post-2": links("/post-1")}, {}),
    "a page lacks a link": ({}, {"/post-2": links("https://sso.example/")}),
    "a list has one more row": (
        {"/post-2": links("/?id=1", "/?id=2")},
        {"/post-2": links("/?id=1")},
    ),
    "one folder beside a large one": (
        BLOG | {"/": links(*BLOG, "/my/orders"), "/my/orders": ""},
        BLOG | {"/": links(*BLOG, "/my/orders"), "/my/orders": status(403)},
    ),
    "one folder beside many pages": (
        ARTICLES | {"/": links(*ARTICLES, "/my/orders"), "/my/orders": ""},
        ARTICLES | {"/": links(*ARTICLES, "/my/orders"), "/my/orders": status(403)},
    ),
    "a subfolder of a large folder": (
        BLOG | {"/": links(*BLOG, "/blog/club/news/"), "/blog/club/news/": ""},
        BLOG | {"/": links(*BLOG, "/blog/club/news/"), "/blog/club/news/": status(403)},
    ),
    "one folder beside many subfolders": (
        REVISIONS | {"/": links(*REVISIONS, "/my/orders"), "/my/orders": ""},
        REVISIONS | {"/": links(*REVISIONS, "/my/orders"), "/my/orders": status(403)},
    ),
    "one page beside a numbered series": (
        ISSUES | {"/": links(*ISSUES, "/account"), "/account": ""},
        ISSUES | {"/": links(*ISSUES, "/account"), "/account": status(403)},
    ),
    "the page with an action, among many": (
        ARTICLES | {"/": links(*ARTICLES, "/me"), "/me": links("/7/delete")},
        ARTICLES | {"/": links(*ARTICLES, "/me"), "/me": status(403)},
    ),
    "the page with the logout link, among many": (
        ARTICLES | {"/": links(*ARTICLES, "/me"), "/me": links("/logout")},
        ARTICLES | {"/": links(*ARTICLES, "/me"), "/me": status(403)},
    ),
}


@pytest.mark.parametrize(("members", "others"), DIFFERENCES.values(), ids=DIFFERENCES)
def test_a_live_login_raises_no_alarm(crawl, members, others):
    run = crawl(by_login(members, others), *logged_in())
    assert run.code == 0, run.err


def changing(make_html):
    return lambda: {"/post-2": lambda path: make_html()}


def in_turns():
    versions = cycle([links("/post-1"), links("/post-2")])
    return {"/post-2": lambda path: next(versions)}


def related_posts():
    chance, posts = random.Random(1), [f"https://other.example/{word(n)}" for n in range(10)]
    return {"/post-2": lambda path: links(*chance.sample(posts, 5))}


def clock():
    ticks = count()
    return {"/post-2": lambda path: f"<img src=/clock/{next(ticks) // 3}.png>"}


NOISE = {
    "a token in a form": changing(lambda: f"<input value={secrets.token_hex()}>"),
    "a token in a link": changing(lambda: f"<img src=/{secrets.token_hex()}/a.png>"),
    "a time in a link": clock,
    "related posts": related_posts,
    "two versions in turns": in_turns,
}


@pytest.mark.parametrize("make_pages", NOISE.values(), ids=NOISE)
def test_a_page_that_changes_by_itself_proves_no_login(crawl, make_pages):
    assert NO_EFFECT in crawl(PUBLIC | make_pages(), *logged_in()).err


@pytest.mark.parametrize(
    ("with_cookie", "without"),
    [("/a.png?nonce=1f", "/a.png?nonce=2e"), (f"/{'0a' * 16}/a.png", f"/{'1b' * 16}/a.png")],
    ids=["a short nonce", "a token"],
)
def test_a_value_that_is_derived_from_the_cookie_proves_no_login(crawl, with_cookie, without):
    app = by_login({"/post-2": f"<img src={with_cookie}>"}, {"/post-2": f"<img src={without}>"})
    assert NO_EFFECT in crawl(app, *logged_in()).err


def test_at_most_twenty_other_pages_are_compared(crawl):
    site = ARTICLES | {"/": links(*ARTICLES)}
    assert len(crawl(site, *logged_in()).requests) - len(crawl(site).requests) == 2 * 21


CLIENT_LOGINS = {
    "cookies": lambda url, secret: httpx.Client(base_url=url, cookies={"session": secret}),
    "auth": lambda url, secret: httpx.Client(base_url=url, auth=("u", secret)),
    "a header": lambda url, secret: httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {secret}"}
    ),
    "the URL": lambda url, secret: httpx.Client(base_url=url.replace("//", f"//u:{secret}@")),
}


@pytest.fixture
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.mark.parametrize("make_client", CLIENT_LOGINS.values(), ids=CLIENT_LOGINS)
@pytest.mark.usefixtures("_no_proxy")
def test_the_helper_with_a_login_over_the_network(serve, make_client):
    requests = []
    with make_client(serve(static(PUBLIC, requests)), "live") as client:
        with pytest.raises(ValueError, match="allow_changes=True"):
            assert_no_mangled_links(client)
        assert requests == []
    with make_client(serve(club()), "live") as client:
        for consent in ("allow_changes", "follow_actions"):  # The client stays logged in.
            report = failure(client, **{consent: True})
            assert ("/a+b -> /a%20b" in report, NO_EFFECT in report) == (True, False)
    with make_client(serve(club()), "expired") as client:
        assert NO_EFFECT in failure(client, allow_changes=True)


@pytest.mark.parametrize(
    ("userinfo", "auth"), [("", ("g", "g")), ("g:g@", None)], ids=["auth", "URL"]
)
@pytest.mark.usefixtures("_no_proxy")
def test_the_helper_notices_an_expired_cookie_behind_a_gate(serve, userinfo, auth):
    url = serve(gated).replace("//", f"//{userinfo}")
    with httpx.Client(base_url=url, auth=auth, cookies={"session": "expired"}) as client:
        assert NO_EFFECT in failure(client, allow_changes=True)


def add_token(request):
    request.headers["Authorization"] = "Bearer live"
    return request


@pytest.mark.parametrize(
    "login",
    [{"headers": {"Authorization": "Bearer live"}}, {"auth": add_token}],
    ids=["header", "auth"],
)
@pytest.mark.usefixtures("_no_proxy")
def test_a_bearer_token_beside_a_cookie_is_no_gate(serve, login):
    def app(environ, start_response):
        environ.pop("HTTP_COOKIE", None)
        return club()(environ, start_response)

    with httpx.Client(base_url=serve(app), cookies={"theme": "dark"}, **login) as client:
        assert NO_EFFECT not in failure(client, allow_changes=True)


@pytest.mark.usefixtures("_no_proxy")
def test_the_helper_needs_no_consent_without_a_login(serve):
    home = 200, HTML | {"Set-Cookie": "csrftoken=1"}, PUBLIC["/"]
    url = serve(static(PUBLIC | {"/": home}))
    with httpx.Client(base_url=url, headers={"Accept-Language": "de"}) as client:
        for _ in range(2):  # The cookie that the first crawl gets is no login for the second.
            assert_no_mangled_links(client)


def test_the_helper_needs_no_consent_in_process():
    def respond(request):
        return httpx.Response(200, html=links("/2"))

    cookies = {"session": "expired"}
    for transport in (httpx.WSGITransport(club()), httpx.MockTransport(respond)):
        client = httpx.Client(base_url="http://a", transport=transport, cookies=cookies)
        assert_no_mangled_links(client)
    assert_no_mangled_links(TestClient(HTMLResponse(links("/2")), cookies=cookies))
    client = werkzeug.Client(club())
    client.set_cookie("session", "expired")
    assert_no_mangled_links(client)
