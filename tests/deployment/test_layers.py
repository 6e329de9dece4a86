"""Links to static files are repaired, whichever layers stand between us and the files."""

import pytest
from fastapi import FastAPI, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles
from fastapi.testclient import TestClient

from tests.programs import require
from urlnorm_middleware import Policy, URLNormASGIMiddleware

TEXT = "The year went well. " * 100


def reading_the_body(app):
    @app.middleware("http")
    async def read(request, call_next):
        response = await call_next(request)
        body = b"".join([chunk async for chunk in response.body_iterator])
        return Response(body, response.status_code, response.headers)


def limiting(name):
    def add(app):
        app.state.limiter = require("slowapi").Limiter(lambda: "all", default_limits=["99/minute"])
        app.add_middleware(getattr(require("slowapi.middleware"), name))

    return add


def compressing(module, name):
    return lambda app: app.add_middleware(getattr(require(module), name))


LAYERS = {
    "reads the body": reading_the_body,
    "gzip": lambda app: app.add_middleware(GZipMiddleware),
    "SlowAPI": limiting("SlowAPIMiddleware"),
    "SlowAPI as pure ASGI": limiting("SlowAPIASGIMiddleware"),
    "starlette-compress": compressing("starlette_compress", "CompressMiddleware"),
    "brotli-asgi": compressing("brotli_asgi", "BrotliMiddleware"),
    "zstd-asgi": compressing("zstd_asgi", "ZstdMiddleware"),
}


@pytest.mark.parametrize("action", ["redirect", "rewrite"])
@pytest.mark.parametrize("add_layer", LAYERS.values(), ids=LAYERS)
def test_a_file_is_found_behind_a_layer(add_layer, action, tmp_path):
    (tmp_path / "Annual Report 2024.txt").write_text(TEXT)
    app = FastAPI()
    app.mount("/files", StaticFiles(directory=tmp_path))
    add_layer(app)
    app.add_middleware(URLNormASGIMiddleware, policy=Policy(action=action))
    client = TestClient(app, headers={"Accept-Encoding": "gzip, br, zstd"})
    response = client.get("/files/Annual+Report+2024.txt")
    assert (response.status_code, response.text) == (200, TEXT)
