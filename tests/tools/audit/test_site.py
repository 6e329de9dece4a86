"""`urlnorm audit --site` takes the paths from a file, and the verdicts from the site."""

from itertools import count

import pytest

from tests.tools.crawl.planted import (
    INNOCENT,
    PASSWORD,
    PLANTED,
    TEXT,
    found,
    links,
    planted_site,
    redirect,
    static,
    status,
)


@pytest.fixture
def audit_site(urlnorm, serve, tmp_path):
    def run(pages, *paths, form="--json", policy=None):
        (tmp_path / "list").write_text("\n".join(paths))
        flags = "--site", serve(static(pages)), "--concurrency", 1, *filter(None, [form])
        return urlnorm("audit", tmp_path / "list", *flags, policy=policy)

    return run


@pytest.mark.parametrize(
    ("userinfo", "flags"),
    [("", ["--header", "Cookie: session=a"]), ("ann:hunter2@", [])],
    ids=["a header", "in the URL"],
)
def test_a_login_needs_consent_before_any_request(urlnorm, serve, tmp_path, userinfo, flags):
    requests, app = [], static({"/": "Home", "/a b": "Page"})

    def recording_app(environ, start_response):
        requests.append(environ["PATH_INFO"])
        return app(environ, start_response)

    (tmp_path / "list").write_text("/a+b")
    site = serve(recording_app).replace("//", f"//{userinfo}")
    command = "audit", tmp_path / "list", "--json", "--site", site, *flags
    run = urlnorm(*command)
    assert (run.code, "--allow-changes" in run.err, requests) == (2, True, [])
    assert urlnorm(*command, "--allow-changes").each("verdict") == {"/a+b": "repairable"}


@pytest.mark.parametrize(
    ("link", "page", "policy", "needs_slug"),
    [
        ("/Rye+Bread/", "/rye-bread/", None, True),
        ("/Rye Bread/", "/Rye_Bread/", None, True),
        ("/Rye+Bread/", "/Rye-Bread/", {"slug": "-"}, False),
        ("/Rye+Bread/", "/Rye Bread/", None, False),
    ],
    ids=["a slug", "a literal space", "the policy has it", "a plain repair"],
)
@pytest.mark.parametrize("form", [None, "--json"])
def test_audit_says_when_a_repair_needs_slug(audit_site, link, page, policy, needs_slug, form):
    run = audit_site({"/": "Home", page: "Bread"}, link, form=form, policy=policy)
    assert page.replace(" ", "%20") in run.out
    assert ("only with the option slug" in run.err) == needs_slug, run.err
    assert ("needs the option slug" in run.out) == (needs_slug and form is None), run.out


@pytest.mark.parametrize(
    "answer", [status(403), status(410), redirect("/"), "Sorry"], ids=["403", "410", "home", "200"]
)
def test_audit_knows_how_a_site_says_missing(audit_site, answer):
    run = audit_site({"/": "Home", "/a b": "Page", "*": answer}, "/a+b")
    assert (run.each("verdict"), run.json["complete"]) == ({"/a+b": "repairable"}, True)


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        ({"*": status(401)}, "the site served nothing"),
        ({"*": redirect("/login"), "/login": PASSWORD}, "the site served nothing"),
        ({"/": "", "/a+b": status(500)}, "/a+b: it answered 500"),
        ({"/": "", "/a+b": redirect("/a+b")}, "/a+b: it keeps redirecting"),
        ({"/": "", "/a+b": status(429)}, "/a+b: it answered 429 for over a minute"),
    ],
    ids=["401", "login", "500", "loop", "429"],
)
def test_audit_of_a_site_that_does_not_tell_is_not_complete(audit_site, hurried, site, cause):
    run = audit_site(site, "/a+b")
    assert run.code == 2
    assert cause in run.err


@pytest.mark.parametrize(("page", "is_login"), [("Talks", False), (PASSWORD, True)])
def test_audit_and_crawl_agree_on_what_a_login_page_is(audit_site, crawl, page, is_login):
    site = {"/": redirect("/sessions/"), "/sessions/": page + links("/")}
    assert crawl(site).json["complete"] != is_login
    assert audit_site(site, "/a+b").json["complete"] != is_login


def test_audit_warns_of_a_robots_txt_on_another_host(audit_site):
    run = audit_site({"/": "", "/robots.txt": redirect("https://cdn.example/robots.txt")}, "/a+b")
    assert "the rules of robots.txt are unknown" in run.err


def test_audit_notices_a_lock_out(audit_site):
    asked = count()
    run = audit_site({"*": lambda path: "" if next(asked) < 2 else status(403)}, "/a+b")
    assert "/ was served at first, but now it answered 403" in run.err


def test_audit_follows_a_site_that_adds_a_language(audit_site):
    site = {"/en/x+y": redirect("/en/x%20y"), "/en/x y": "Page"}
    for path, location in {"/x+y": "/en/x+y", "/x y": "/en/x%20y"}.items():
        site[path] = redirect(location)
    run = audit_site(site, "/x+y")
    assert (run.each("verdict"), run.each("canonical")) == (
        {"/x+y": "redirected"},
        {"/x+y": "/x%20y"},
    )
    del site["/x y"]
    assert audit_site(site, "/x+y").each("canonical") == {"/x+y": "/en/x%20y"}


@pytest.mark.parametrize("action", [None, "redirect", "rewrite"])
@pytest.mark.sample("action")
def test_audit_takes_the_paths_from_the_file_and_the_verdicts_from_the_site(
    urlnorm, serve, tmp_path, action
):
    requests = []
    other = serve(static({}, requests))
    mangled = {link: page for link, (_, page) in PLANTED.items() if " " not in link}
    paths = [*mangled, *INNOCENT[:15], f"/{other[6:]}/a+b"]
    (tmp_path / "export.csv").write_text(
        "URL,Status\n" + "".join(f"{other}{path},404\n" for path in paths)
    )
    run = urlnorm("audit", tmp_path / "export.csv", "--site", serve(planted_site(action)), "--json")
    assert {path: page for path, page in found(run).items() if page} == mangled
    words = {each["path"]: each["verdict"] for each in run.json["findings"]}
    assert (words["/wiki/c++"], words["/wiki/Gone+Page"]) == ("working", "unconfirmed")
    assert run.code == 1, run.err
    assert run.json["complete"] is True
    assert requests == []


def test_audit_with_a_site_that_cannot_be_asked(urlnorm, serve, tmp_path):
    (tmp_path / "list").write_text("/a+b\n")
    url = serve(
        static(
            {
                "/": links("/a+b"),
                "/a b": "page",
                "/robots.txt": (200, TEXT, "User-agent: *\nDisallow: /"),
            }
        )
    )
    run = urlnorm("audit", tmp_path / "list", "--site", url)
    assert run.code == 1, run.err
    assert "--ignore-robots" in run.err
    assert "warning" not in run.err
    assert "1 unconfirmed: the site serves neither" in run.out
    run = urlnorm("audit", tmp_path / "list", "--site", serve(static({"*": (503, {}, b"")})))
    assert run.code == 2, run.err
    assert "it answered 503" in run.err


def test_audit_knows_a_literal_space_and_warns_of_a_site_that_has_moved(urlnorm, serve, tmp_path):
    (tmp_path / "list").write_text("/a b\n")
    url = serve(static({"*": (301, {"Location": "https://www.shop.example/"}, b"")}))
    run = urlnorm("audit", tmp_path / "list", "--site", url)
    assert "1 literal" in run.out
    assert "to https://www.shop.example/;" in run.err


@pytest.mark.parametrize(("step", "requests"), [(1, 10), (2, 15)], ids=["in a row", "now and then"])
def test_a_site_that_gives_no_answers_is_given_up(audit, serve, step, requests):
    asked = []

    def answer(path):
        if not path.startswith("/down"):
            return 404, {}, b""
        asked.append(path)
        return 408, {}, b""

    paths = "".join(f"/{'up' if n % step else 'down'}/{n}+a\n" for n in range(30))
    run = audit(paths, flags=["--site", serve(static({"*": answer})), "--concurrency", 1])
    assert (len(asked), "stopped after 10" in run.err) == (requests, step == 1)


@pytest.mark.parametrize(
    ("flags", "asked"),
    [([], {"/get", "/head"}), (["--follow-actions"], {"/get", "/head", "/delete"})],
)
@pytest.mark.parametrize(
    "line",
    ['"{} {} HTTP/1.1" 404 1', '{{"method": "{}", "url": "{}", "status": 404}}', "{},{},404"],
)
def test_it_asks_about_no_path_that_may_act(audit, serve, line, flags, asked):
    paths = []
    requests = [(method, f"/{method.lower()}/a+b") for method in ("GET", "HEAD", "POST", "PUT")]
    requests += [("POST", "/get/a+b"), ("GET", "/delete/a+b")]
    text = "\n".join(["Method,URL,Status", *(line.format(*each) for each in requests)])
    run = audit(text, flags=["--site", serve(static({"/": ""}, paths)), *flags])
    assert {path.rpartition("/")[0] for path in paths} - {""} == asked
    assert "2 of the paths never got a GET" in run.err
    assert ("--follow-actions asks" in run.err) == (not flags)
