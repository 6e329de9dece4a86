import io
import sys

import httpx
import pytest

from examples import flask_app, werkzeug_app
from tests.programs import ROOT, free_port, running
from urlnorm_middleware import Policy, URLNormWSGIMiddleware
from urlnorm_middleware.tools.check import browsing
from urlnorm_middleware.tools.cli import check
from urlnorm_middleware.tools.site.live import LiveClient
from urlnorm_middleware.tools.site.logins import Logins

REPORT = "/docs/Annual%20Report%202024.txt"
ALL_REPAIRED = ["served"] + ["repaired"] * 5


def site(answer, requests=None):
    """An app that asks a function of the path for a status, or for where to redirect to."""

    def app(environ, start_response):
        if requests is not None:
            requests.append(environ["REQUEST_METHOD"])
        result = answer(environ["PATH_INFO"])
        is_status = isinstance(result, int)
        start_response(
            f"{result if is_status else 302} -", [] if is_status else [("Location", result)]
        )
        return []

    return app


def only_page(otherwise):
    return lambda path: 200 if path == "/app/a b" else otherwise(path)


def verdicts(run):
    return [result["verdict"] for result in run.json["results"]]


def test_the_flask_example(urlnorm, serve):
    url = serve(flask_app.app)
    run = urlnorm("check", f"{url}/docs/C++ Primer.txt", f"{url}{REPORT}?a=b#c", "--json")
    assert (run.code, verdicts(run)) == (0, ALL_REPAIRED * 2)
    assert "301 200" in urlnorm("check", url + REPORT).out


def test_the_starlette_example(urlnorm):
    with running("uvicorn examples.starlette_app:app --port {port}") as port:
        run = urlnorm("check", f"http://127.0.0.1:{port}/product/Red%20Shoes", "--json")
    assert (run.code, verdicts(run)) == (0, ALL_REPAIRED)


def test_a_rewrite_is_a_duplicate_unless_the_policy_asks_for_it(urlnorm, serve):
    url = serve(werkzeug_app.app) + REPORT
    assert verdicts(urlnorm("check", url, "--json"))[1:4] == ["duplicate"] * 3
    assert verdicts(urlnorm("check", url, "--json", policy={"action": "rewrite"})) == ALL_REPAIRED


def test_a_page_whose_name_has_a_stray_percent_sign(urlnorm, serve):
    url = serve(URLNormWSGIMiddleware(site(lambda path: 200 if path == "/100% off" else 404)))
    assert verdicts(urlnorm("check", f"{url}/100% off", "--json")) == ALL_REPAIRED


def test_links_that_the_policy_leaves_are_not_tried(urlnorm, serve):
    run = urlnorm("check", serve(flask_app.app) + REPORT, "--json", policy={"exclude": ["/docs"]})
    assert verdicts(run) == ["served"]


@pytest.mark.parametrize(
    ("answer", "line"),
    [
        (only_page(lambda path: 404), "broken: the middleware does not see this path"),
        (lambda path: 200, "duplicate: the route takes any spelling"),
        (
            only_page(lambda path: "/app/a%20b" if path == "/x" else "/x"),
            "chain: a proxy or the app",
        ),
        (only_page(lambda path: 404 if path == "/a b" else "/a%20b"), "set public_prefix='/app'"),
        (
            only_page(lambda path: 200 if path == "/" else "/"),
            "broken: it ends at /, not at the page",
        ),
        (only_page(lambda path: "/x"), "loop: the app or a proxy keeps redirecting"),
        (only_page(lambda path: "http://127.0.0.1:x/"), "broken: the request failed"),
        (lambda path: 404, "broken: the page itself is not served"),
        (lambda path: 404 if path == "/x" else "/x", "redirects to /x, which is not served"),
        (only_page(lambda path: 500), "broken: the site answers 500"),
        (lambda path: 200 if path == "/login" else "/login", "itself redirects to /login"),
    ],
    ids=[
        "no middleware",
        "any spelling",
        "two redirects",
        "lost prefix",
        "sent home",
        "loop",
        "bad Location",
        "dead page",
        "page moved to a 404",
        "link answers 500",
        "login",
    ],
)
def test_faults_and_their_causes(urlnorm, serve, answer, line):
    run = urlnorm("check", serve(site(answer)) + "/app/a%20b")
    assert run.code == 1, run.err
    assert line in run.out


@pytest.mark.parametrize(
    ("caching", "verdict"),
    [
        ("max-age=60", "broken"),
        ("private, max-age=60", "repaired"),
        ("private, no-cache", "repaired"),
        ("private, no-store", "repaired"),
    ],
)
def test_a_redirect_that_no_shared_cache_may_keep_has_asked_the_app(
    urlnorm, serve, caching, verdict
):
    def app(environ, start_response):
        ours = {"Location": "/a%20b", "X-Redirect-By": "urlnorm-middleware"}
        is_page = environ["PATH_INFO"] == "/a b"
        start_response("200 -" if is_page else "301 -", [*ours.items(), ("Cache-Control", caching)])
        return []

    assert verdicts(urlnorm("check", serve(app) + "/a+b", "--json")) == [verdict]


def test_a_proxy_that_respells_the_space(urlnorm, serve):
    app = URLNormWSGIMiddleware(site(only_page(lambda path: 404)), Policy())

    def proxy(environ, start_response):
        return app(environ | {"PATH_INFO": environ["PATH_INFO"].replace(" ", "+")}, start_response)

    assert "loop: a proxy respells %20" in urlnorm("check", serve(proxy) + "/app/a%20b").out


def test_an_endless_chain_is_bounded(urlnorm, serve):
    requests = []
    url = serve(site(lambda path: f"/{len(requests)}", requests))
    assert verdicts(urlnorm("check", f"{url}/a%20b", "--json")) == ["loop"]
    assert requests == ["GET"] * 6


def test_no_request_goes_to_a_host_that_was_not_given(urlnorm, serve, monkeypatch):
    requests = []
    other = serve(site(lambda path: 200, requests))
    monkeypatch.setenv("HTTP_PROXY", other)
    run = urlnorm("check", serve(site(only_page(lambda path: other))) + "/app/a%20b")
    assert run.code == 1, run.err
    assert "which was not given" in run.out
    assert requests == []


@pytest.mark.parametrize(("seconds", "message"), [(10, "no answer within"), (120, "took over")])
def test_time_is_bounded(urlnorm, serve, stall, seconds, message):
    run = urlnorm("check", serve(site(lambda path: stall(seconds) or 200)) + "/a%20b")
    assert run.code == 2, run.err
    assert message in run.err


@pytest.mark.parametrize(
    ("urls", "message"),
    [
        (["/a%20b"], "not an http or https URL"),
        (["http://127.0.0.1:x/a%20b"], "is not a URL"),
        (["http://127.0.0.1:{port}/ab"], "has no space"),
        ([], "check needs an http or https URL"),
        (["http://127.0.0.1:{port}/a%20b"], "the request failed"),
        (["http://127.0.0.1:{port}/a%20b"] * 51, "at most 50 pages"),
    ],
)
def test_cannot_run(urlnorm, urls, message):
    run = urlnorm("check", *(url.format(port=free_port()) for url in urls))
    assert run.code == 2, run.err
    assert message in run.err


def test_a_slash_redirect_is_the_pages_own(urlnorm, serve):
    url = serve(site(lambda path: 200 if path.endswith("/") else "/c++/"))
    assert verdicts(urlnorm("check", f"{url}/c++", "--json")) == ["served"]


@pytest.mark.parametrize(("when", "code"), [("missing", 0), ("always", 1)])
def test_a_page_with_a_plus_must_stay_untouched(urlnorm, serve, when, code):
    url = serve(URLNormWSGIMiddleware(site(lambda path: 200), Policy(when=when)))
    run = urlnorm("check", f"{url}/1+1")
    is_said = "the middleware redirects the page itself, to /1%201" in run.out
    assert (run.code, is_said) == (code, bool(code))


@pytest.mark.parametrize("ending", ["</urlset>", ""], ids=["whole", "cut off"])
def test_pages_from_a_sitemap(urlnorm, serve, monkeypatch, ending):
    monkeypatch.setattr(check, "MAX_PAGES", 3)
    url = serve(site(lambda path: 404))
    paths = ["/plain", "/a%201", "/a%201", "/a%202", "/a%203", "/c++"]
    text = "<urlset>" + "".join(f"<url><loc>{url}{path}</loc></url>" for path in paths) + ending
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode())))
    )
    run = urlnorm("check", f"{url}/1+1", "--from", "-", "--json")
    pages = [result["page"].removeprefix(url) for result in run.json["results"]]
    assert pages == ["/1+1", "/a%201", "/c++"]
    assert "leaving out 4" in run.err
    assert ("its XML is broken" in run.err) == (not ending)


def test_headers_a_login_and_cookies_are_sent_and_never_printed(urlnorm, serve):
    seen = []

    def app(environ, start_response):
        seen.append([environ.get(f"HTTP_{name}") for name in ("AUTHORIZATION", "X_KEY", "COOKIE")])
        assert "text/html" in environ["HTTP_ACCEPT"]
        again = [("Location", "/c++"), ("Set-Cookie", "seen=1")]
        start_response(*(("200 OK", []) if "seen" in environ["HTTP_COOKIE"] else ("302 -", again)))
        return []

    url = serve(app).replace("//", "//u:secret@")
    run = urlnorm("check", f"{url}/c++", "--header", "X-Key: secret", "--header", "Cookie:a=secret")
    assert run.code == 0, run.err
    assert "secret" not in run.out + run.err
    assert seen == [
        ["Basic dTpzZWNyZXQ=", "secret", each] for each in ("a=secret", "a=secret; seen=1")
    ]


def test_no_secret_follows_a_redirect_out_of_https():
    page, logins = httpx.URL("https://u:secret@127.0.0.1/a+b"), Logins()
    logins.add(page, httpx.Headers({"X-Key": "k"}))
    sender = LiveClient(logins, 1)
    request = browsing._Browser(sender, page).request(httpx.URL("http://127.0.0.1/a+b"))
    assert {*request.headers} == {
        "host",
        "user-agent",
        "accept",
        "accept-encoding",
    }


@pytest.mark.parametrize(
    "arguments",
    [
        ["http://u:secret@127.0.0.1:{port}/a%20b"],
        ["http://u:secret/x@127.0.0.1/a%20b"],
        ["http://u:secret@127.0.0.1/plain"],
        ["u:secret@127.0.0.1/a%20b"],
        ["--header", "X-Key secret"],
        ["--header", "X-Key: secret\r\nB: c"],
        ["--header", "X-Key:", "secret"],
    ],
)
def test_no_error_tells_a_secret(urlnorm, arguments):
    run = urlnorm("check", *(each.format(port=free_port()) for each in arguments))
    assert run.code == 2, run.err
    assert bool(run.err)
    assert "secret" not in run.err


def test_at_its_time_limit_it_prints_what_it_has(urlnorm, serve, stall, monkeypatch):
    def status(path):
        if "slow" in path:
            stall(check._TOTAL_SECONDS)
        return 200

    monkeypatch.setattr(check, "_CONCURRENCY", 1)
    url = serve(site(status))
    run = urlnorm("check", f"{url}/c++", f"{url}/slow+page", "--json")
    assert run.code == 2, run.err
    assert verdicts(run) == ["served"]
    assert run.json["complete"] is False


def test_a_page_that_cannot_be_reached_spoils_no_other(urlnorm, serve):
    down = f"http://127.0.0.1:{free_port()}/c++"
    run = urlnorm("check", down, serve(flask_app.app) + REPORT, "--json")
    assert run.code == 2, run.err
    assert verdicts(run) == ALL_REPAIRED
    assert down in run.err


@pytest.mark.parametrize("status", [429, 502, 503])
@pytest.mark.slow
def test_a_busy_site_is_not_the_middlewares_fault(urlnorm, serve, hurried, status):
    run = urlnorm("check", serve(site(only_page(lambda path: status))) + "/app/a%20b", "--json")
    assert run.code == 2, run.err
    assert verdicts(run) == ["served"]
    assert f"it answered {status}" in run.err


def test_it_accepts_what_a_browser_accepts(urlnorm, serve):
    seen = []

    def app(environ, start_response):
        seen.append(environ["HTTP_ACCEPT_ENCODING"])
        return site(lambda path: 200)(environ, start_response)

    urlnorm("check", serve(app) + "/c++")
    assert seen == ["gzip, deflate, br, zstd"]


def test_a_duplicate_that_the_site_redirects_is_repaired(urlnorm, serve):
    run = urlnorm("check", serve(flask_app.app) + "/product/Red+Shoes", "--json")
    assert (run.code, verdicts(run)) == (0, ["repaired"])


def test_a_redirect_that_exists_decided_needs_the_policy(urlnorm, serve):
    policy = Policy(exists="/a b/".__eq__)
    url = serve(URLNormWSGIMiddleware(site(lambda path: 200), policy)) + "/a+b/"
    assert "pass --policy" in urlnorm("check", url).out
    assert verdicts(urlnorm("check", url, "--json", policy=policy)) == ["repaired"]


@pytest.mark.parametrize(
    ("missing", "status", "cause"),
    [
        ([410], 410, "the middleware does not see this path"),
        ([410], 404, "404, which does not count as missing"),
        (lambda path, status, headers: path != "/app/a b", 200, "the middleware does not see"),
    ],
    ids=["410 counts", "404 does not", "a function"],
)
def test_the_policy_says_what_is_missing(urlnorm, serve, missing, status, cause):
    url = serve(site(only_page(lambda path: status))) + "/app/a%20b"
    assert cause in urlnorm("check", url, policy={"missing": missing}).out


@pytest.mark.parametrize("path", ["/old%20barns", "/old+barns", "/old%20barns%20", "/C+++Primer"])
@pytest.mark.parametrize("options", [{}, {"exists": lambda path: "-" in path}], ids=["", "exists"])
def test_a_url_that_is_sent_to_its_slug_is_repaired(urlnorm, serve, path, options):
    policy = Policy(slug="-", **options)
    url = serve(URLNormWSGIMiddleware(site(lambda path: 200 if "-" in path else 404), policy))
    assert verdicts(urlnorm("check", url + path, "--json", policy=policy)) == ["repaired"]


def test_a_slug_needs_the_policy(urlnorm, serve):
    app = site(lambda path: 200 if "-" in path else 404)
    run = urlnorm("check", serve(URLNormWSGIMiddleware(app, Policy(slug="-"))) + "/old%20barns")
    assert "for a slug, pass --policy" in run.out


def test_a_slug_of_a_slug_is_a_repair_too(urlnorm, serve):
    policy = Policy(slug="-")
    url = serve(site({"/C+++a": "/C---a", "/C---a": 200}.get))
    assert verdicts(urlnorm("check", f"{url}/C+++a", "--json", policy=policy)) == ["repaired"]


def test_a_page_that_redirects_to_another_host(urlnorm, serve):
    run = urlnorm("check", serve(site(lambda path: "//other.example/")) + "/a%20b")
    assert "broken: it redirects to other.example, which was not given" in run.out


SECRET = "/d/Xq3vT9bK2mLw7RzP0aYd4g"


@pytest.mark.parametrize(
    ("page", "repaired"),
    [
        (f"{SECRET}/a b", 5),
        ("/a b?token=1", 5),
        (f"{SECRET}/v 2.1 cpu", 5),
        (f"{SECRET}/2.1 cpu", 4),
    ],
)
def test_a_page_with_a_secret_is_tried_with_the_links_that_a_browser_gets_repaired(
    urlnorm, serve, page, repaired
):
    app = site(lambda path: 200 if path == page.partition("?")[0] else 404)
    run = urlnorm("check", serve(URLNormWSGIMiddleware(app)) + page, "--json")
    assert verdicts(run) == ["served"] + ["repaired"] * repaired


def test_a_page_that_is_hidden_from_strangers(urlnorm, serve):
    def app(environ, start_response):
        is_served = environ["PATH_INFO"] == "/a b" and "HTTP_COOKIE" in environ
        return site(lambda path: 200 if is_served else 404)(environ, start_response)

    url = serve(URLNormWSGIMiddleware(app)) + "/a%20b"
    assert "a probe, which has no login" in urlnorm("check", url, "--header", "Cookie: a=b").out


@pytest.mark.parametrize(("given", "with_login"), [([], "first"), (["second"], "second")])
def test_a_login_goes_only_where_the_user_has_sent_it(urlnorm, serve, tmp_path, given, with_login):
    logins = set()

    def app_called(name):
        def app(environ, start_response):
            logins.add((name, "HTTP_COOKIE" in environ))
            return site(lambda path: 200)(environ, start_response)

        return serve(app)

    urls = {name: app_called(name) for name in ("first", "second")}
    (tmp_path / "list").write_text(f"{urls['first']}/\n{urls['second']}/c++\n{urls['first']}/c++\n")
    pages = [f"{urls[name]}/1+1" for name in given]
    run = urlnorm("check", *pages, "--from", tmp_path / "list", "--header", "Cookie: a=b")
    assert logins == {(name, name == with_login) for name in urls}
    assert "--header is not sent" in run.err


def test_it_takes_no_action_from_a_file_and_follows_no_redirect_to_one(urlnorm, serve, tmp_path):
    paths = []
    url = serve(site(lambda path: paths.append(path) or "/7/delete"))
    rows = [f"GET,{url}/a+b/delete", f"POST,{url}/c+d", f"GET,{url}/e+f"]
    (tmp_path / "list").write_text("\n".join(["Method,URL", *rows]))
    assert "looks like an action" in urlnorm("check", "--from", tmp_path / "list").out
    assert paths == ["/e+f"]


def test_pages_from_a_workbook_whose_first_sheet_has_no_urls(urlnorm, serve):
    workbook = ROOT / "tests/tools/audit/exports/search-console.xlsx"
    url = serve(site(lambda path: 200))
    pages = [f"{url}/{number}+1" for number in range(50)]
    run = urlnorm("check", *pages, "--from", workbook)  # There is no room for the workbook's pages.
    assert "so it is skipped" in run.err
    assert "checking 0 of 2 URLs" in run.err
