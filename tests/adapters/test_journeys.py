"""Whole journeys through Flask, Django and FastAPI, with their own redirects and uploads."""

from io import BytesIO

import fastapi
import flask
import pytest
from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse
from django.test import Client, override_settings
from django.urls import path
from django.utils.text import get_valid_filename, slugify
from django.views.static import serve
from fastapi.staticfiles import StaticFiles
from starlette.testclient import TestClient
from werkzeug.utils import secure_filename

from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware

TAGS = {"c", "c++", "night-shift"}
UPLOAD = "old barn (2).jpg"


def policy(safe_name):
    return Policy(overrides={"/tags/": {"slug": slugify}, "/media/": {"slug": safe_name}})


@pytest.fixture
def flask_site(tmp_path):
    app = flask.Flask(__name__, static_folder=tmp_path, static_url_path="/media")
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, policy(secure_filename))
    app.get("/tags/", endpoint="tags")(lambda: "all tags")
    app.get("/tags/<name>/")(lambda name: name if name in TAGS else flask.abort(404))

    @app.post("/upload")
    def upload():
        file = flask.request.files["file"]
        file.save(tmp_path / secure_filename(file.filename))
        return ""

    client = app.test_client()
    client.post("/upload", data={"file": (BytesIO(b"photo"), UPLOAD)})
    return lambda link: client.get(link, follow_redirects=True, buffered=True).data


@pytest.fixture
def fastapi_site(tmp_path):
    app = fastapi.FastAPI()
    app.add_middleware(URLNormASGIMiddleware, policy=policy(secure_filename))
    app.mount("/media", StaticFiles(directory=tmp_path))
    app.get("/tags/")(lambda: fastapi.Response("all tags"))

    @app.get("/tags/{name}/")
    def tag(name: str):
        return fastapi.Response(name, 200 if name in TAGS else 404)

    @app.post("/upload")
    def upload(file: fastapi.UploadFile):
        (tmp_path / secure_filename(file.filename)).write_bytes(file.file.read())

    client = TestClient(app)
    client.post("/upload", files={"file": (UPLOAD, b"photo")})
    return lambda link: client.get(link).content


def django_tag(request, name):
    if name not in TAGS:
        raise Http404
    return HttpResponse(name)


def django_upload(request):
    file = request.FILES["file"]
    return HttpResponse(default_storage.save(default_storage.generate_filename(file.name), file))


urlpatterns = [
    path("tags/", lambda request: HttpResponse("all tags")),
    path("tags/<name>/", django_tag),
    path("upload", django_upload),
    path("media/<path:path>", lambda request, path: serve(request, path, default_storage.location)),
]


@pytest.fixture(params=["functions", "dotted paths"])
def django_site(tmp_path, request):
    overrides = {
        "/tags/": {"slug": "django.utils.text.slugify"},
        "/media/": {"slug": "django.utils.text.get_valid_filename"},
    }
    with override_settings(
        ROOT_URLCONF=__name__,
        MEDIA_ROOT=tmp_path,
        MIDDLEWARE=[
            "urlnorm_middleware.django.URLNormMiddleware",
            "django.middleware.common.CommonMiddleware",
        ],
        URLNORM=policy(get_valid_filename)
        if request.param == "functions"
        else {"overrides": overrides},
    ):
        client, file = Client(), BytesIO(b"photo")
        file.name = UPLOAD
        client.post("/upload", {"file": file})
        yield lambda link: client.get(link, follow=True).getvalue()


LINKS = {
    "/tags/%20": b"all tags",
    "/tags/%C2%A0": b"all tags",
    "/tags/c%20%20": b"c++",
    "/tags/c%20": b"c",
    "/tags/Night%20Shift": b"night-shift",
    "/tags/Night+Shift/": b"night-shift",
    "/media/old%20barn%20(2).jpg": b"photo",
    "/media/old+barn+%282%29.jpg": b"photo",
}


def test_flask(flask_site):
    assert {link: flask_site(link) for link in LINKS} == LINKS


def test_fastapi(fastapi_site):
    assert {link: fastapi_site(link) for link in LINKS} == LINKS


def test_django(django_site):
    assert {link: django_site(link) for link in LINKS} == LINKS
