"""The recipes that need no further package, as the docs print them."""

import uuid

import flask
import pytest
from fastapi import FastAPI
from fastapi.responses import FileResponse, HTMLResponse
from starlette.testclient import TestClient

from tests.hosts import HOSTS, pages
from tests.manual import examples_under, run_example
from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "a b.txt").write_text("file")
    (tmp_path / "top secret").touch()
    (tmp_path / "files" / "out").symlink_to(tmp_path)
    return tmp_path / "files"


def test_files_in_a_folder(files, caplog):
    app = flask.Flask(__name__, static_folder=files, static_url_path="/files")
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, run_example("Files in a folder")["policy"])
    get = app.test_client().get
    assert get("/files/a+b.txt%20").location == "/files/a%20b.txt"
    outside = ["out/top+secret", "%2e%2e/top+secret"]
    for name in [*outside, "a+%00b", "a+" + "b" * 300, "..%5Ctop+secret"]:
        assert get(f"/files/{name}").location is None
    assert caplog.records == []


def test_what_a_path_given_to_exists_can_hold(host):
    asked = []
    get = host.client(Policy(exists=asked.append))
    for name in ["%5C", "%00", "../", "%2E%2e%2F", "/", ".%E2%80%8B./", "%252E%252E%252F"]:
        get(f"/{name}a%2520b")
    assert {"/\\a b", "/\0a b"} <= {*asked}
    assert not [path for path in asked if "/../" in path or "//" in path]


def test_a_single_page_app(files):
    app = FastAPI()
    app.add_middleware(URLNormASGIMiddleware, policy=run_example("A single-page app")["policy"])

    @app.get("/{name:path}")
    def catch_all(name: str):
        file = files.parent / name
        return FileResponse(file) if file.is_file() else HTMLResponse("shell")

    links = {"/files/a+b.txt": "file", "/files/x+y.txt": "shell", "/route/a+b": "shell"}
    assert {link: TestClient(app).get(link).text for link in links} == links


def test_a_handler_that_redirects_home():
    app = flask.Flask(__name__)
    app.get("/a b")(lambda: "page")
    app.errorhandler(404)(lambda error: flask.redirect("/"))
    policy = run_example("A 404 handler that redirects home")["policy"]
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, policy)
    assert [app.test_client().get(link).location for link in ("/a+b", "/x+y")] == ["/a%20b", "/"]


def test_counting(caplog):
    recipe = run_example("Counting repairs and finding bad referrers", "events.md")
    get = HOSTS["wsgi"].client(recipe["policy"], pages({"/a b": 200, "/c++": 200}))
    for link in ("/a+b?token", "/c++", "/plain"):
        get(link, headers={"Referer": "https://blog.example/"})
    assert recipe["outcomes"] == {"redirect": 1, "working": 1}
    assert caplog.messages == ["'https://blog.example/' links to '/a+b'"]


def test_a_listing_with_no_rows():
    app, jobs = flask.Flask(__name__), {"New York": ["cook"]}
    heading = "A listing that answers 200 with no rows"
    recipe = run_example(heading, app=app, find_jobs=lambda city: jobs.get(city, []))
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, recipe["policy"])
    get = app.test_client().get
    assert get("/jobs/New+York").location == "/jobs/New%20York"
    assert (get("/jobs/Old+York").status_code, get("/jobs/Old+York").json) == (200, [])


def test_uploads_under_a_safe_name():
    for_flask, for_django = examples_under("Uploads that are stored under a safe name")
    exec(for_flask + for_django, names := {})
    for host, policy in {"wsgi": names["policy"], "django-wsgi": names["URLNORM"]}.items():
        assert (
            HOSTS[host]("/media/old%20barn%20(2).jpg", policy).location == "/media/old_barn_2.jpg"
        )


def test_names_with_a_literal_escape(host):
    policy = run_example("Names that are stored with a literal `%20`")["policy"]
    get = host.client(policy, pages({"/media/old%20barn.jpg": 200}))
    assert get("/media/old%20barn.jpg").location == "/media/old%2520barn.jpg"
    assert get("/media/old%2520barn.jpg").status == 200
    assert get("/media/no%2520such.jpg").status == 404


def test_a_dry_run(capsys):
    policy = run_example("A dry run", "events.md")["policy"]
    get = HOSTS["wsgi"].client(policy, pages({"/a b": 200, "/c++": 200}))
    assert [get(link).status for link in ("/a+b?token", "/c++", "/x%20")] == [404, 200, 404]
    assert capsys.readouterr().out == "confirmed /a+b /a%20b\nguess /x%20 /x\n"


def test_a_view_that_fails_on_a_stray_space():
    app, order = FastAPI(), uuid.UUID(int=1)
    app.get("/orders/{id}")(lambda id: uuid.UUID(id))
    policy = run_example("A view that answers 500 to a stray space")["policy"]
    link = f"/orders/{order}%20"
    assert TestClient(app, raise_server_exceptions=False).get(link).status_code == 500
    assert TestClient(URLNormASGIMiddleware(app, policy)).get(link).json() == str(order)
