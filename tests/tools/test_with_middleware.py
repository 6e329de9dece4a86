"""The tools stay right about a site that has both a login and the middleware."""

import flask
import pytest

from urlnorm_middleware import Policy, URLNormWSGIMiddleware

FILES = ["a b", "Q1+Q2 results", "Köln Hbf", "1+1", "twin+a", "twin a"]
REPAIRS = {
    "/files/a+b": "/files/a%20b",
    "/files/Q1+Q2+results": "/files/Q1+Q2%20results",  # The likeliest guess is wrong.
    "/files/K%25C3%25B6ln%2520Hbf": "/files/K%C3%B6ln%20Hbf",
    "/files/twin+a%20": "/files/twin+a",
}
NO_FINDINGS = ["/files/1+1", "/files/twin+a", "/files/no+such+file"]
LOGIN = ["--header", "Cookie: member=1"]

policies = pytest.mark.parametrize(
    "options", [{}, {"probe_as": "client"}], ids=["default", "probe_as client"]
)
refusals = pytest.mark.parametrize("refusal", [302, 401, 404])


def members_site(options, refusal):
    app = flask.Flask(__name__)

    @app.before_request
    def check_login():
        if "member" not in flask.request.cookies and flask.request.path != "/login":
            return "", refusal, {"Location": "/login"}
        return None

    @app.get("/")
    @app.get("/help")
    @app.get("/login")
    def home():
        return "".join(f'<a href="{link}">link</a>' for link in [*REPAIRS, *NO_FINDINGS, "/help"])

    @app.get("/files/<name>")
    def file(name):
        return (f"The file {name}.", {"Content-Type": "text/plain"}) if name in FILES else ("", 404)

    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, Policy(**options))
    return app


@policies
@refusals
def test_crawl_finds_each_repair(urlnorm, serve, options, refusal):
    url = serve(members_site(options, refusal))
    run = urlnorm("crawl", url, *LOGIN, "--allow-changes", "--json")
    assert {each["path"]: each["canonical"] for each in run.json["findings"]} == REPAIRS
    assert run.json["complete"], run.err


@policies
@refusals
def test_audit_finds_each_repair(urlnorm, serve, tmp_path, options, refusal):
    (listed := tmp_path / "urls.txt").write_text("\n".join([*REPAIRS, *NO_FINDINGS]))
    url = serve(members_site(options, refusal))
    run = urlnorm("audit", str(listed), "--site", url, *LOGIN, "--allow-changes", "--json")
    repaired = [each for each in run.json["findings"] if each["verdict"] != "unconfirmed"]
    assert {each["path"]: each["canonical"] for each in repaired if each["canonical"]} == REPAIRS


@pytest.mark.parametrize(
    ("login", "hint"),
    [([], "for a login, pass --header"), (["--header", "Cookie: old=1"], "may have expired")],
    ids=["no login", "expired"],
)
def test_check_says_why_it_gets_a_login_page(urlnorm, serve, login, hint):
    assert hint in urlnorm("check", f"{serve(members_site({}, 302))}/files/a%20b", *login).out


@pytest.mark.parametrize(
    ("options", "refusal", "code"),
    [({}, 302, 0), ({}, 401, 0), ({}, 404, 1), ({"probe_as": "client"}, 404, 0)],
    ids=["login page", "refusal", "hidden page", "hidden page, probe_as client"],
)
def test_check_says_when_a_probe_needs_the_login(urlnorm, serve, options, refusal, code):
    url = serve(members_site(options, refusal))
    run = urlnorm("check", f"{url}/files/a%20b", *LOGIN)
    assert (run.code, 'probe_as="client"' in run.out) == (code, bool(code))
