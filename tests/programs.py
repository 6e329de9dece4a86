"""Start real programs on free loopback ports, and stop them again."""

import http.client
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.hosts import Reply

ROOT = Path(__file__).parent.parent
SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


def _missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed; see docs/development.md")


def find(program):
    return shutil.which(program, path=SEARCH_PATH) or _missing(program)


def require(module):
    """Import a package that only the deployment tests need."""
    return import_module(module) if find_spec(module.partition(".")[0]) else _missing(module)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, port=None, cwd=ROOT, **fields):
    """Run a command, with its {port} and other fields filled in, and yield the port."""
    port = port or free_port()
    program, *arguments = (word.format(port=port, **fields) for word in shlex.split(command))
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [find(program), *arguments],
            cwd=cwd,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            if not _comes_up(process, port):
                log.seek(0)
                pytest.fail(f"{command} did not start:\n{log.read()}")
            yield port
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _comes_up(process, port):
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        time.sleep(0.03)
    return False


def eventually(function):
    for _ in range(600):
        if result := function():
            return result
        time.sleep(0.03)
    raise TimeoutError


def fetch(port, target, method="GET", headers=None):
    """Send a target exactly as it is written."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request(method, target, headers=headers or {})
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        return Reply(response.status, headers, response.read())


@contextmanager
def demo_page():
    """Run the demo with --serve, and yield its tables and the address of its page."""
    command = [sys.executable, "-m", "examples.demo", "--serve"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            tables = ""
            for line in process.stdout:
                if line.startswith("Open "):
                    yield tables, line.split()[1]
                    return
                tables += line
            pytest.fail("the demo ended early")
        finally:
            process.kill()
