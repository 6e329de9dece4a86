"""Fixtures that run the `urlnorm` command in-process, against sites on loopback."""

import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from socketserver import ThreadingMixIn
from types import SimpleNamespace
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import pytest

from tests.tools.crawl.planted import static
from urlnorm_middleware.tools.cli import main
from urlnorm_middleware.tools.site import throttle


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def each(self, key):
        """Map the path of each finding to one of its values."""
        return {finding["path"]: finding[key] for finding in self.json["findings"]}


@pytest.fixture
def urlnorm(capsys, monkeypatch):
    """Run the command. A policy is passed the way a site would pass it."""
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(*arguments, policy=None):
        if policy is not None:
            monkeypatch.setitem(sys.modules, "settings", SimpleNamespace(URLNORM=policy))
            arguments += ("--policy", "settings:URLNORM")
        code = main([str(argument) for argument in arguments])
        return Run(code, *capsys.readouterr())

    # On Python 3.11, a cancelled task makes coverage lose track of its thread's callers.
    with ThreadPoolExecutor(1) as pool:
        run_loop = asyncio.run
        monkeypatch.setattr(asyncio, "run", lambda main: pool.submit(run_loop, main).result())
        yield run


@pytest.fixture
def hurried(monkeypatch):
    """Make each wait for a busy or failing site a fiftieth of what it is."""
    for name in ("_FIRST_WAIT_SECONDS", "_MAX_BUSY_SECONDS", "_FIRST_GAP_SECONDS"):
        monkeypatch.setattr(throttle, name, getattr(throttle, name) / 50)


@pytest.fixture
def stall(skip_time, serve):
    """Return a function for a view: it lets so many seconds pass, and then hangs to the end."""
    is_over = threading.Event()

    def hang(seconds):
        skip_time(seconds)
        is_over.wait()

    yield hang
    is_over.set()  # Before the server of ``serve`` waits for its threads.


class QuietHandler(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass

    def get_environ(self):
        return super().get_environ() | {"test.target": self.path}


class Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 128


@pytest.fixture
def serve():
    """Serve a WSGI app until the test ends, and return its address."""

    def start(app):
        server = stack.enter_context(make_server("127.0.0.1", 0, app, Server, QuietHandler))
        threading.Thread(target=server.serve_forever, args=[0.002]).start()
        stack.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield start


@pytest.fixture
def crawl(urlnorm, serve):
    """Crawl a dict of pages, or a WSGI app. The run also has the site's URL and its requests."""

    def run(site, *flags, start="/", form="--json", policy=None):
        app, requests = static(site) if isinstance(site, dict) else site, []

        def recording(environ, start_response):
            query = environ["QUERY_STRING"]
            path = environ["PATH_INFO"].encode("latin-1").decode(errors="replace")
            requests.append(f"{path}?{query}" if query else path)
            return app(environ, start_response)

        url = serve(recording)
        starts = [url + path for path in start.split()]
        result = urlnorm("crawl", *starts, *filter(None, [form]), *flags, policy=policy)
        result.url, result.requests = url, requests
        return result

    return run
