"""On real servers, asking the app leaks nothing, strands nothing and destroys nothing."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import werkzeug

from tests.programs import eventually, fetch, require, running
from urlnorm_middleware import Policy, URLNormWSGIMiddleware

APPS = "tests.deployment.probed_apps"
UVICORN = "uvicorn --no-access-log --port {port} " + APPS


@pytest.fixture
def port(tmp_path, monkeypatch):
    require("a2wsgi")
    (tmp_path / "big").write_bytes(bytes(5_000_000))
    monkeypatch.setenv("BIG_FILE", str(tmp_path / "big"))
    with running(f"{UVICORN}:upstream") as upstream:
        monkeypatch.setenv("UPSTREAM", f"http://127.0.0.1:{upstream}")
        with running(f"{UVICORN}:asgi") as port:
            yield port


def still_running(port):
    return json.loads(fetch(port, "/running").body)


def test_a_streaming_proxy_holds_no_connection(port):
    links = {"/files/C+++a+b+c": 301, "/files/C+++x+y+z": 404}
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda link: fetch(port, link).status, [*links] * 500))
    assert statuses == [*links.values()] * 500
    assert eventually(lambda: not still_running(port))
    assert len(fetch(port, "/files/clean").body) == 20_000


def test_a2wsgi_keeps_its_two_workers(port):
    for _ in range(10):
        assert fetch(port, "/flask/big+file").location == "/flask/big%20file"
    assert len(fetch(port, "/flask/big%20file").body) == 5_000_000


def test_long_polls_end_with_their_clients_and_uvicorn_shuts_down(port):
    with ExitStack() as clients:
        for _ in range(20):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall(b"GET /long+poll HTTP/1.1\r\nHost: site\r\n\r\n")
        assert eventually(lambda: still_running(port) == ["poll"] * 20)
    assert eventually(lambda: not still_running(port))

    pid = int(fetch(port, "/pid").body)
    os.kill(pid, signal.SIGTERM)
    assert eventually(lambda: "zombie" in Path(f"/proc/{pid}/status").read_text())


def test_a_wsgi_stream_ends_behind_the_redirect():
    require("a2wsgi")
    command = "gunicorn --no-control-socket --threads 2 --bind 127.0.0.1:{port} " + APPS
    with running(f"{command}:wsgi") as port:
        assert fetch(port, "/slow+stream").location == "/slow%20stream"
        assert still_running(port) == ["stream"]
        assert eventually(lambda: not still_running(port))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("action", ["redirect", "rewrite"])
def test_webdav_keeps_the_neighbour_of_a_file_that_is_put_or_deleted(tmp_path, action):
    (tmp_path / "Q1 Q2.txt").write_text("old")
    settings = {"provider_mapping": {"/": str(tmp_path)}, "logging": {"enable": False}}
    settings["simple_dc"] = {"user_mapping": {"*": True}}
    policy = Policy(action=action, exists=lambda path: (tmp_path / path[1:]).exists())
    dav = require("wsgidav.wsgidav_app").WsgiDAVApp(settings)
    client = werkzeug.Client(URLNormWSGIMiddleware(dav, policy))

    def send(method, **options):
        how = {"method": method, "follow_redirects": True, "buffered": True}
        return client.open("/Q1+Q2.txt", **how, **options).status_code

    assert [send("GET"), send("PROPFIND")] == [200, 207]
    assert [send("PUT", data="new"), send("DELETE"), send("DELETE")] == [201, 204, 404]
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"Q1 Q2.txt": "old"}


@pytest.mark.parametrize(
    "command",
    [
        "gunicorn --no-control-socket --threads 4 --bind 127.0.0.1:{port} ",
        "waitress-serve --threads 4 --listen 127.0.0.1:{port} ",
    ],
    ids=["gthread", "waitress"],
)
def test_a_quiet_stream_pins_no_thread(command):
    require("a2wsgi")
    with running(f"{command}{APPS}:wsgi") as port:
        for method, kind in [("GET", "text/event-stream"), ("HEAD", "text/plain")] * 5:
            assert fetch(port, f"/quiet+events/{kind}", method).status == 301
