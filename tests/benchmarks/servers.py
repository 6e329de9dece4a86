"""Requests a second under wrk: the median of alternating runs, and their range."""

import re
import shutil
import subprocess
from statistics import median

import urlnorm_middleware
from tests.benchmarks.probes import PAGE, fastapi_app, flask_app
from tests.programs import running

RUNS, SECONDS = 7, 2
SERVERS = {
    "Flask on gunicorn": (
        "gunicorn --no-control-socket --bind 127.0.0.1:{port} tests.benchmarks.servers:flask_{app}"
    ),
    "FastAPI on uvicorn": (
        "uvicorn --no-access-log --port {port} tests.benchmarks.servers:fastapi_{app}"
    ),
}

flask_without, flask_with = flask_app(), flask_app(urlnorm_middleware)
fastapi_without, fastapi_with = fastapi_app(), fastapi_app(urlnorm_middleware)


def rate(port):
    url = f"http://127.0.0.1:{port}{PAGE.replace(' ', '%20')}"
    output = subprocess.check_output(["wrk", "-t1", "-c8", f"-d{SECONDS}s", url], text=True)
    assert "Non-2xx" not in output
    return float(re.search(r"Requests/sec: +(\S+)", output)[1])


def main():
    if not shutil.which("wrk"):
        print("Left out: wrk is not installed.")
        return
    for name, command in SERVERS.items():
        with running(command, app="without") as without, running(command, app="with") as with_it:
            runs = [(rate(without), rate(with_it)) for _ in range(RUNS)]
        bare, ours = zip(*runs, strict=True)
        spans = [f"{median(r):.0f} ({min(r):.0f} to {max(r):.0f})" for r in (bare, ours)]
        print(f"{name:19} without {spans[0]}, with {spans[1]}: {median(ours) / median(bare):.2f}x")
