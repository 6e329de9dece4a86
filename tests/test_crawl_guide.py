"""The report, the commands and the limits that the page on the crawl shows are real."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.manual import examples_under
from tests.programs import free_port, running
from tests.tools.crawl.planted import links, static, status, typed
from urlnorm_middleware import Policy, URLNormWSGIMiddleware

SHOP = {
    "/": "<img src=/media/red+shoe.jpg>"
    + links("/tags/street food", "/wiki/New York", "/docs/Old+Prices.pdf", "/account", "/search"),
    "/wiki/New York": "<img src=/media/blue+hat.jpg><img src=/media/red+shoe.jpg>",
    "/tags/street-food": "",
    "/media/red shoe.jpg": typed("image/jpeg"),
    "/media/blue hat.jpg": typed("image/jpeg"),
    "/account": status(403),
    "/robots.txt": typed("text/plain", "User-agent: *\nDisallow: /search"),
}


def test_the_report(crawl):
    [report] = examples_under("Read the report", "crawl.md")
    run = crawl(SHOP, form=None)
    assert run.out.replace(run.url, "https://example.org") == report
    with_middleware = crawl(URLNormWSGIMiddleware(static(SHOP)), form=None).out
    assert with_middleware.partition("Untidy")[2].count("redirected: /media/") == 2


@pytest.mark.parametrize(
    ("page", "code"),
    [("", 1), ('<link rel=canonical href="/a+b">', 0), ("<h1>a+b</h1>", 0)],
    ids=["plain page", "its canonical link has the plus", "its text has the plus"],
)
def test_what_a_rewrite_hides(crawl, page, code):
    app = static({"/": links("/a+b"), "/a b": page})
    assert crawl(URLNormWSGIMiddleware(app, Policy(action="rewrite"))).code == code


def run_command_under(heading, urlnorm, url):
    [command] = examples_under(heading, "crawl.md")
    return urlnorm(*shlex.split(re.sub(r"https://\S+", url, command))[1:])


def test_the_command_for_a_shop(urlnorm, serve):
    url = serve(static({"*": links("/events/1", "/hats?sort=new", "/hats")}))
    run = run_command_under("A shop or a calendar", urlnorm, url)
    assert (run.code, "2 excluded" in run.out) == (0, True), run.err


def test_the_command_for_a_login(urlnorm, serve):
    def app(environ, start_response):
        home = links("/inbox") if "HTTP_COOKIE" in environ else status(403)
        return static({"/": home, "/inbox": ""})(environ, start_response)

    run = run_command_under("A site behind a login", urlnorm, serve(app))
    assert (run.code, "2 pages read" in run.out) == (0, True), run.err


def test_adopting_the_gate(urlnorm, serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands, sample, _ = examples_under("A site that has bad links today", "crawl.md")
    site = {"/": links("/wiki/Köln+Hbf", "/wiki/New York"), "/wiki/Köln Hbf": ""}
    commands = commands.replace("https://example.org", serve(static(site)))
    update, gate = (shlex.split(command)[1:] for command in commands.splitlines())
    assert (urlnorm(*update).code, urlnorm(*gate).code) == (0, 0)
    assert (tmp_path / "known-links.txt").read_text("utf-8") == sample.partition("\n")[2]


def test_a_wikis_old_revisions_are_left_out(urlnorm, serve):
    _, _, commands = examples_under("A site that has bad links today", "crawl.md")
    for command, revision in zip(
        commands.splitlines(), ["/+show/+1/Home", "/old?oldid=1"], strict=True
    ):
        url = serve(static({"/": links("/2", revision), "/2": "", "*": links("/a b")}))
        arguments = shlex.split(command.replace("https://example.org", url), comments=True)[1:]
        assert (urlnorm(*arguments[:2]).code, urlnorm(*arguments).code) == (1, 0)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def build(folder, prefix="", ending=".html"):
    """A built site with one mangled link, on a page that the home page links to."""
    pages = {f"public/{name}.html": "" for name in ("hats", "shoes", "red hat")}
    pages["public/index.html"] = links(*(f"{prefix}/{n}{ending}" for n in ("hats", "shoes", "new")))
    pages["public/new.html"] = links(f"{prefix}/red+hat{ending}")
    write(folder, pages)


@pytest.fixture
def follow_recipe(urlnorm, tmp_path):
    """Run the lines of a recipe in a folder. Another server may take the place of its own."""

    def follow(recipe, other_server=None):
        port = free_port()
        *preparations, server, _, command = recipe.replace("8000", str(port)).splitlines()
        for line in preparations:
            subprocess.run(line, shell=True, cwd=tmp_path, check=True)
        if other_server:
            write(tmp_path, {"serve.py": other_server.replace("8000", str(port))})
            server = "python serve.py"
        with running(server.removesuffix(" &"), port, cwd=tmp_path):
            return urlnorm(*shlex.split(command)[1:])

    return follow


PLAIN, IN_A_FOLDER, ADDING_HTML = examples_under("A built static site in CI", "crawl.md")


def test_a_built_site(follow_recipe, tmp_path):
    build(tmp_path)
    assert "repairable: /red+hat.html -> /red%20hat.html" in follow_recipe(PLAIN).out


def test_a_site_that_was_built_for_a_folder(follow_recipe, tmp_path):
    build(tmp_path, prefix="/blog")
    assert "serve the site under /blog/" in follow_recipe(PLAIN).err
    assert "repairable: /blog/red+hat.html" in follow_recipe(IN_A_FOLDER).out


def test_a_site_whose_links_omit_html(follow_recipe, tmp_path):
    build(tmp_path, ending="")
    assert "use a server that adds .html" in follow_recipe(PLAIN).err
    assert "repairable: /red+hat -> /red%20hat" in follow_recipe(PLAIN, ADDING_HTML).out


DJANGO_URLS = """
from django.http import HttpResponse
from django.urls import path

HOME = "<img src=/media/red{0}hat.jpg><img src=/static/old{0}logo.png>"
urlpatterns = [path("", lambda request: HttpResponse(HOME))]
"""


@pytest.mark.parametrize(("space", "repairable"), [("%20", 0), ("+", 2)], ids=["right", "mangled"])
@pytest.mark.slow
def test_django_serves_its_files_in_a_test(tmp_path, space, repairable):
    def django(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    django("-m", "django", "startproject", "mysite", ".")
    settings = (tmp_path / "mysite/settings.py").read_text()
    settings += "MEDIA_ROOT = BASE_DIR / 'uploads'\nSTATICFILES_DIRS = [BASE_DIR / 'assets']\n"
    _, test = examples_under("In a test suite", "crawl.md")
    write(tmp_path, {"uploads/red hat.jpg": "", "assets/old logo.png": "", "test_links.py": test})
    write(tmp_path, {"mysite/settings.py": settings, "mysite/urls.py": DJANGO_URLS.format(space)})
    run = django("manage.py", "test")
    assert "Ran 1 test" in run.stderr
    assert (run.stderr.count("repairable:"), run.returncode) == (repairable, min(repairable, 1))
