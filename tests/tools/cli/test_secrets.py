"""No tool prints or stores a secret, and no cell of its CSV becomes a formula."""

import csv

import pytest
import werkzeug

from tests.tools.crawl.planted import failure, links, redirect, static, status
from urlnorm_middleware.tools.offline.masking import without_secrets, without_tokens

SECRET = "hunter2"
TOKEN = "q3ZkX8LwT5bN2xVh7RmC0g"
KEY = f"api_key={SECRET}"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("/a?name=A B&api_key=1&b=2", "/a?name=A B&api_key=***&b=2"),
        ("/a?sig=1+2;Token=3#session=4", "/a?sig=***;Token=***#session=***"),
        ("/a;jsessionid=1", "/a;jsessionid=***"),
        ("/in?next=/a?token=1", "/in?next=/a?token=***"),
        ("/in?next=%2Fa%3Ftoken%3D1%26b%3D2", "/in?next=%2Fa%3Ftoken%3D***%26b%3D2"),
        (f"/a?id={TOKEN}&b=2#at={TOKEN}", "/a?id=***&b=2#at=***"),
        (f"/a?{TOKEN}==", "/a?***"),
        ("/a?id=q3Zk%2B8LwT5bN2xVh7RmC0g%3D%3D", "/a?id=***"),
        (f"/in?next=%2Finvite%2F{TOKEN}", "/in?next=***"),
        (f"/a?say=Code {TOKEN}%20now", "/a?say=Code ***%20now"),
        *((url, url) for url in [f"/{TOKEN}/a", "/a?q=Sony+WH-1000XM5&day=2024-01-31&page=1234"]),
        ("/in?password=correct%20horse staple&b=2", "/in?password=***%20*** ***&b=2"),
        ("https://ghp_1@example.org//a@b", "https://example.org//a@b"),
        ("https://ann:p@ss@example.org/a@b", "https://example.org/a@b"),
        *((url, url) for url in ["/a?keywords=x", "/a?key=A B.pdf", "/a?key=A%20B", "/a?key="]),
    ],
)
def test_what_is_masked(url, shown):
    assert without_secrets(url) == shown


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (f"/invite/{TOKEN}/a+b?id={TOKEN}", "/invite/***/a+b?id=***"),
        ("/in/q3Zk/8LwT/bN2x/h7Rm/0g==", "/***"),
        ("/wiki/New+York", "/wiki/New+York"),
    ],
)
def test_tokens_in_a_path(url, shown):
    assert without_tokens(url) == shown


def fail(path):
    raise KeyError(f"no /x?{KEY} here")


LEAKY = {
    "/": links(f"/2?{KEY}", f"/fails?{KEY}", f"/7/delete?{KEY}", f"/members?{KEY}", "/out")
    + f'<link rel=stylesheet href="/sheet?{KEY}"><img src="/to%20error">',
    "/2": links(f"/export?name=A B&{KEY}", f"/a+b?{KEY}", f"/gone?q=a+b&{KEY}")
    + links(f"http://ann:{SECRET}@a b/"),
    "/a b": "",
    "/export": "",
    "/fails": status(500),
    "/members": status(403),
    "/out": redirect(f"https://ann:{SECRET}@other.example/login?{KEY}"),
    "/to error": redirect(f"/fails?again&{KEY}"),
}


@pytest.mark.parametrize("form", [None, "--json", "--csv"])
def test_a_crawl(crawl, form):
    run = crawl(LEAKY, "--strict", form=form)
    assert SECRET not in run.out + run.err
    assert "/export?name=A B&api_key=***" in run.out


def test_a_crawl_that_is_trapped_gives_an_exclusion_that_works(crawl):
    def app(environ, start_response):
        number = int(environ["PATH_INFO"].strip("/") or 0) if "." not in environ["PATH_INFO"] else 0
        return static({"*": links(f"/{number + 1}?{KEY}")})(environ, start_response)

    run = crawl(app, "--max-pages", 9, "--exhaustive")
    assert SECRET not in run.out + run.err
    assert crawl(app, "--max-pages", 9, "--exclude", run.err.split("'")[1]).code == 0


def test_the_helper(capsys):
    report = failure(werkzeug.Client(static(LEAKY | {"/fails": fail})), strict=True)
    assert SECRET not in report + capsys.readouterr().err
    assert "it raised KeyError" in report


def test_a_baseline_gets_none_and_a_line_that_has_one_still_matches(crawl, tmp_path):
    file, site = tmp_path / "known.txt", LEAKY | {"/fails": ""}
    file.write_text("/export?name=A B&api_key=older\n")
    assert crawl(site, "--baseline", file).json["known"] == ["/export?name=A B&api_key=***"]
    run = crawl(site, "--strict", "--baseline", file, "--update-baseline")
    assert SECRET not in file.read_text() + run.err
    assert "older" not in file.read_text()
    assert crawl(site, "--strict", "--baseline", file).code == 0


@pytest.mark.parametrize("form", [[], ["--json"]], ids=str)
@pytest.mark.parametrize(
    "url", [f"https://ann:{SECRET}@example.org/a+b", f"/a+b?{KEY}", f"ann:{SECRET}@example.org/a+b"]
)
def test_explain(urlnorm, url, form):
    run = urlnorm("explain", url, *form)
    assert SECRET not in run.out + run.err
    assert "/a+b" in run.out + run.err


@pytest.mark.parametrize("page", ["/a%20b", "/down%20now", "/plain"])
def test_check(urlnorm, serve, page):
    url = serve(static({"/a b": "", "/down now": status(502)}))
    run = urlnorm("check", f"{url}{page}?{KEY}", "--json")
    assert SECRET not in run.out + run.err
    assert "api_key=***" in run.out + run.err


@pytest.mark.parametrize("form", [[], ["--json"], ["--csv"]], ids=str)
def test_audit(urlnorm, tmp_path, form):
    row = f"/a+b?{KEY},404,https://ann:{SECRET}@a.example/?{KEY},/c+d?{KEY}"
    (tmp_path / "log").write_text(f"URL,Status,Referrer,Final\n{row}\n")
    run = urlnorm("audit", tmp_path / "log", *form)
    assert SECRET not in run.out + run.err
    assert "https://a.example/?api_key=***" in run.out


@pytest.mark.parametrize("referrer", ["x;=1+1", "x; @A1", 'x;"=1+1"', "x;-1;+1", "=1;=2"])
def test_no_cell_is_a_formula_where_semicolons_split_too(urlnorm, tmp_path, referrer):
    escaped = referrer.replace('"', '\\"')
    (tmp_path / "log").write_text(f'"GET /a+b HTTP/1.1" 404 1 "{escaped}"\n')
    lines = urlnorm("audit", tmp_path / "log", "--csv").out.splitlines()
    cells = [cell for each in ",;" for row in csv.reader(lines, delimiter=each) for cell in row]
    assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))] == []
    assert next(csv.DictReader(lines))["referrers"].replace("'", "") == referrer
