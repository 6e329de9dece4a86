"""Apps that a probe could harm, for real servers."""

import asyncio
import os
import time

import flask
import httpx
from a2wsgi import WSGIMiddleware
from fastapi import FastAPI, Request
from fastapi.responses import Response, StreamingResponse
from starlette.background import BackgroundTask

from urlnorm_middleware import URLNormASGIMiddleware, URLNormWSGIMiddleware

running = []

upstream = FastAPI()


@upstream.get("/{name}")
async def stored_file(name: str):
    return Response(b"x" * 20_000, 200 if name in ("clean", "C++ a b c") else 404)


flask_app = flask.Flask(__name__)


@flask_app.get("/big file")
def big_file():
    return flask.send_file(os.environ["BIG_FILE"])


@flask_app.get("/slow stream")
def slow_stream():
    def stream():
        try:
            time.sleep(2)
            while True:
                yield b"more"
        finally:
            running.remove("stream")

    running.append("stream")
    return stream()


@flask_app.get("/quiet events/<path:media_type>")
def quiet_events(media_type):
    def stream():
        time.sleep(60)
        yield "data: late\n\n"

    return flask.Response(stream(), mimetype=media_type)


flask_app.get("/running")(lambda: running)
wsgi = URLNormWSGIMiddleware(flask_app)

asgi = FastAPI()
asgi.add_middleware(URLNormASGIMiddleware)
asgi.mount("/flask", WSGIMiddleware(flask_app, workers=2))
client = httpx.AsyncClient(limits=httpx.Limits(max_connections=5), trust_env=False)


@asgi.get("/files/{name}")
async def proxy(name: str):
    """As the docs of httpx teach it."""
    request = client.build_request("GET", f"{os.environ['UPSTREAM']}/{name}")
    response = await client.send(request, stream=True)
    return StreamingResponse(
        response.aiter_raw(), response.status_code, background=BackgroundTask(response.aclose)
    )


@asgi.get("/long poll")
async def long_poll(request: Request):
    running.append("poll")
    while not await request.is_disconnected():
        await asyncio.sleep(0.01)
    running.remove("poll")


@asgi.get("/running")
async def still_running():
    connections = client._transport._pool.connections
    return running + ["connection" for each in connections if not each.is_idle()]


@asgi.get("/pid")
async def pid():
    return os.getpid()
