"""The SEO guide, step by step, with its commands and examples as it prints them."""

import shlex
import sys
import zipfile
from types import SimpleNamespace
from urllib.parse import quote, quote_plus

import flask
import pytest
from django.http import HttpResponse
from django.test import Client, override_settings
from django.urls import path
from fastapi import FastAPI

from tests.manual import examples_under
from urlnorm_middleware import URLNormWSGIMiddleware

PAGE = "seo.md"
LISTED = ["/wiki/New+York", "/product/Red%2520Shoes"]
urlpatterns = [path("wiki/New York", lambda request: HttpResponse())]


@pytest.fixture
def site(serve):
    """A wiki whose sitemap encodes names as a form. A test changes it as its owner would."""
    site = SimpleNamespace(app=flask.Flask(__name__), name="New York", encode=quote_plus)
    site.app.get("/", endpoint="home")(lambda: '<a href="/product/Red%20Shoes">')

    @site.app.get("/sitemap.xml")
    def sitemap():
        url = f"{flask.request.host_url}wiki/{site.encode('New York')}"
        return f"<urlset><url><loc>{url}</loc></url></urlset>", {"Content-Type": "text/xml"}

    @site.app.get("/wiki/<name>")
    def article(name):
        return "A city." if name == site.name else flask.abort(404)

    @site.app.get("/product/<name>")
    def product(name):
        return '<link rel="canonical" href="/product/Red%20Shoes">'

    site.url = serve(site.app)
    return site


@pytest.fixture
def run(urlnorm, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"https://example.org{link},2026-12-01\n" for link in LISTED)
    download(tmp_path, "URL,Last crawled\n" + "".join(rows))

    def run(command):
        program, *arguments = shlex.split(command.replace("https://example.org", site.url))
        assert program == "urlnorm"
        return urlnorm(*arguments)

    return run


def download(folder, table):
    with zipfile.ZipFile(folder / "download.zip", "w") as archive:
        archive.writestr("Chart.csv", "Date,Affected pages\n2026-12-01,2\n")
        archive.writestr("Table.csv", table)


def example(code, **names):
    exec(code, names)
    return names


def test_finding_and_fixing(run, site, tmp_path):
    [audit] = examples_under("1. See which URLs are mangled", PAGE)
    out = run(audit).out
    assert "1 repairable" in out
    assert "1 duplicate" in out

    crawl, report, audit_log = examples_under("2. Find the pages that hold the links", PAGE)
    assert run(crawl).out.replace(site.url, "https://example.org").startswith(report)
    line = '::1 - - [-] "GET /wiki/New+York HTTP/1.1" 404 1 "https://blog.example/" "-"'
    (tmp_path / "access.log").write_text(line)
    assert "from https://blog.example/" in run(audit_log).out

    [as_csv] = examples_under("3. Fix them", PAGE)
    assert "/wiki/New+York,repairable,/wiki/New%20York" in run(as_csv).out

    [strict_crawl] = examples_under("4. Keep them out", PAGE)
    test, _ = examples_under("In a test suite", "crawl.md")
    test_links = example(test)["test_links"]
    with pytest.raises(AssertionError, match="use quote, not quote_plus"):
        test_links(site.app.test_client())
    site.encode = quote
    test_links(site.app.test_client())
    assert run(strict_crawl).code == 0
    site.name = "Gone"
    assert (run(crawl).code, run(strict_crawl).code) == (0, 1)


def test_reporting(site, capsys):
    code, *_ = examples_under("5. Redirect the links that you cannot fix", PAGE)
    names = example(code, app=site.app, api=FastAPI())
    assert site.app.test_client().get(LISTED[0], buffered=True).status_code == 404
    assert "result='/wiki/New%20York'" in capsys.readouterr().out
    settings = {name: names[name] for name in ("URLNORM", "MIDDLEWARE")}
    with override_settings(ROOT_URLCONF=__name__, **settings):
        assert Client().get(LISTED[0]).status_code == 404
    assert "result='/wiki/New%20York'" in capsys.readouterr().out


def test_redirecting(run, site):
    _, code, check = examples_under("5. Redirect the links that you cannot fix", PAGE)
    site.app.wsgi_app = URLNormWSGIMiddleware(site.app.wsgi_app, example(code)["policy"])
    assert run(check).out.count("repaired") == 5
    assert "2 redirected" in run(*examples_under("1. See which URLs are mangled", PAGE)).out


def test_sending_titles_to_slugs(run, site, tmp_path, monkeypatch):
    site.app.get("/blog/käse-brezel/", endpoint="post")(lambda: "Salty.")
    site.app.view_functions["home"] = lambda: '<a href="/blog/Käse%20Brezel/">'
    download(tmp_path, "URL\nhttps://example.org/blog/K%C3%A4se+Brezel/\n")
    [audit] = examples_under("1. See which URLs are mangled", PAGE)
    assert "needs the option slug" in run(audit).out

    code, commands = examples_under("6. Send titles to slugs", PAGE)
    audit, crawl = commands.splitlines()
    policy = example(code)["policy"]
    monkeypatch.setitem(sys.modules, "mysite.settings", SimpleNamespace(URLNORM=policy))
    site.app.wsgi_app = URLNormWSGIMiddleware(site.app.wsgi_app, policy)
    get, slug = site.app.test_client().get, "/blog/k%C3%A4se-brezel/"
    assert {get(f"/blog/Käse{space}Brezel/").location for space in ("%20", "+")} == {slug}
    assert "1 redirected" in run(audit).out
    assert "redirected: /blog/Käse%20Brezel/ -> /blog/käse-brezel/" in run(crawl).out
