"""The recipes and set-ups that need further packages or programs, as the docs print them."""

import asyncio
import re
import subprocess
import threading
from wsgiref.simple_server import make_server

import flask
import pytest
from fastapi import FastAPI

from tests.deployment.servers import nginx
from tests.hosts import call_asgi, call_wsgi, make_environ, make_scope
from tests.manual import examples_under, run_example
from tests.programs import ROOT, fetch, find, require, running
from urlnorm_middleware import URLNormASGIMiddleware, URLNormWSGIMiddleware

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Of those packages.


def test_files_that_nginx_serves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "a b.txt").write_text("file")
    app = URLNormWSGIMiddleware(flask.Flask(__name__), run_example("Files in a folder")["policy"])
    [locations] = examples_under("Files that nginx serves")
    locations = locations.replace("/srv/site", str(tmp_path)).replace("127.0.0.1:8000", "UP")
    with make_server("127.0.0.1", 0, app) as server, nginx(locations, server.server_port) as port:
        threading.Thread(target=server.handle_request).start()  # Only the miss comes to the app.
        location = fetch(port, "/files/a+b.txt").location
        assert (location, fetch(port, location).body) == ("/files/a%20b.txt", b"file")


def test_rows_in_flask_sqlalchemy():
    require("flask_sqlalchemy")
    app = flask.Flask(__name__)
    app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite://"
    app.get("/wiki/<title>")(lambda title: title)
    recipe = run_example("Rows in Flask-SQLAlchemy", app=app, __name__=__name__)
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, recipe["policy"])
    with app.app_context():
        db = recipe["db"]
        db.create_all()
        db.session.add_all(recipe["Article"](title=title) for title in ("New York", "1+1", "1 1"))
        db.session.commit()
        engine = db.engine
    locations = [app.test_client().get(link).location for link in ("/wiki/New+York", "/wiki/1+1")]
    engine.dispose()
    assert locations == ["/wiki/New%20York", None]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A fresh Django project, set up as the docs say."""
    folder = tmp_path_factory.mktemp("project")
    subprocess.run([find("django-admin"), "startproject", "mysite", folder], check=True)
    links, setting = examples_under("Rows in Django")
    (folder / "mysite/links.py").write_text(links)
    (folder / "assets").mkdir()
    (folder / "assets/a b.txt").write_text("file")
    with (folder / "mysite/settings.py").open("a") as settings:
        settings.write(f"""\n{setting}
STATICFILES_DIRS = [BASE_DIR / "assets"]
MIDDLEWARE[1:1] = [
    "urlnorm_middleware.django.URLNormMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
]""")
    add_row = "from django.contrib.auth.models import Group; Group.objects.create(name='Red Team')"
    for arguments in (["migrate"], ["shell", "-c", add_row]):
        subprocess.run([find("python"), folder / "manage.py", *arguments], check=True)
    return folder


RUNSERVER = "python {project}/manage.py runserver {port} --noreload"
UVICORN = "uvicorn --app-dir {project} --port {port} mysite.asgi:application"


@pytest.mark.parametrize("command", [RUNSERVER, UVICORN], ids=["wsgi", "asgi"])
def test_rows_in_django(project, command):
    with running(command, project=project) as port:
        assert fetch(port, "/teams/Red+Team").location == "/teams/Red%20Team"
        assert fetch(port, "/teams/Blue+Team").status == 404


@pytest.mark.parametrize(("flag", "status"), [("", 404), ("--nostatic", 301)])
def test_runservers_static_files(project, flag, status):
    with running(f"{RUNSERVER} {flag}", project=project) as port:
        assert fetch(port, "/static/a+b.txt").status == status
        assert fetch(port, "/static/a%20b.txt").body == b"file"


def litestar(**options):
    module = require("litestar")

    @module.get(["/a b", "/c++"])
    async def page() -> str:
        return "page"

    return {"app": module.Litestar([page], logging_config=None, **options)}


def quart():
    app = require("quart").Quart(__name__)

    @app.get("/a b")
    @app.get("/c++")
    async def page():
        return "page"

    return {"app": app}


def falcon(module="falcon"):
    def page(request, response):
        if request.path not in ("/a b", "/c++"):
            raise require("falcon").HTTPNotFound
        response.text = "page"

    async def async_page(request, response):
        page(request, response)

    app = require(module).App()
    app.add_sink(page if module == "falcon" else async_page)  # Its routes take no spaces.
    return {"app": app}


def bottle():
    app = require("bottle").Bottle()
    app.get(["/a b", "/c++"])(lambda: "page")
    return {"app": app}


def pyramid():
    config = require("pyramid.config").Configurator()
    for path in ("/a b", "/c++"):
        config.add_route(path, path)
        config.add_view(lambda request: "page", route_name=path, renderer="string")
    return {"config": config}


FRAMEWORKS = {"Litestar": litestar, "Quart": quart, "Falcon": falcon, "Bottle": bottle}
FRAMEWORKS |= {"Falcon's ASGI app": lambda: falcon("falcon.asgi"), "Pyramid": pyramid}
LINES = re.findall(
    r"^\| (.+) \| `(app.* = .*)` \|$", (ROOT / "docs/frameworks.md").read_text(), re.M
)


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_other_frameworks(name, caplog):
    line, names = dict(LINES)[name], FRAMEWORKS[name]()
    names |= {each.__name__: each for each in (URLNormASGIMiddleware, URLNormWSGIMiddleware)}
    exec(line, names)

    def get(link):
        if "WSGI" in line:
            return call_wsgi(names["app"], make_environ(link))
        return asyncio.run(call_asgi(names["app"], make_scope(link, headers={"Host": "site"})))

    assert (get("/a+b").location, get("/c++").body, get("/x+y").status) == ("/a%20b", b"page", 404)
    assert caplog.records == []


def test_litestars_own_list_comes_too_late():
    app = litestar(middleware=[URLNormASGIMiddleware])["app"]
    assert asyncio.run(call_asgi(app, make_scope("/a+b"))).status == 404


def test_lambda():
    require("mangum")
    api = FastAPI()
    api.get("/a b")(lambda: "page")
    context = {"http": {"method": "GET", "path": "/v1/a+b", "sourceIp": "192.0.2.1"}}
    event = {"version": "2.0", "rawPath": "/v1/a+b", "rawQueryString": "c=d", "headers": {}}
    with asyncio.Runner() as runner:
        runner.get_loop()  # Mangum takes the current one.
        handler = run_example("AWS Lambda", "frameworks.md", api=api)["handler"]
        response = handler(event | {"requestContext": context}, None)
    assert (response["statusCode"], response["headers"]["location"]) == (301, "/v1/a%20b?c=d")
