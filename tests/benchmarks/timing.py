"""Time requests in-process, interleaved, so that a noisy moment hits all contenders alike."""

import asyncio
import subprocess
import sys
from io import BytesIO
from time import perf_counter

import django
from django.conf import settings

from tests.hosts import make_environ, make_scope

# A process inherits its parent's peak memory, so a small one starts the command.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak, file=sys.stderr)
"""
# What Chromium sends when a visitor follows a link.
HEADERS = {
    "Host": "testserver",
    "Connection": "keep-alive",
    "Sec-CH-UA": '"Chromium";v="140", "Not=A?Brand";v="24"',
    "Sec-CH-UA-Mobile": "?0",
    "Sec-CH-UA-Platform": '"Linux"',
    "Upgrade-Insecure-Requests": "1",
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8",
    "Sec-Fetch-Site": "cross-site",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Dest": "document",
    "Referer": "https://blog.example/",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
    "Cookie": "theme=dark; consent=yes",
}


def configure_django():
    if not settings.configured:
        settings.configure(ALLOWED_HOSTS=["testserver"], MIDDLEWARE=[], LOGGING_CONFIG=None)
        django.setup()


def _start_response(status, headers, exc_info=None):
    pass


def wsgi(app, target):
    """Return a function that sends a request some times, and returns the seconds it took."""
    template = make_environ(target, headers=HEADERS)

    def run(times):
        environs = [template | {"wsgi.input": BytesIO()} for _ in range(times)]
        start = perf_counter()
        for environ in environs:
            body = app(environ, _start_response)
            for _ in body:
                pass
            if hasattr(body, "close"):
                body.close()
        return perf_counter() - start

    return run


async def _receive():
    return {"type": "http.request"}


async def _send(message):
    pass


def asgi(app, target):
    template = make_scope(target, headers=HEADERS)

    async def run(times):
        scopes = [dict(template) for _ in range(times)]
        start = perf_counter()
        for scope in scopes:
            await app(scope, _receive, _send)
        return perf_counter() - start

    return lambda times: asyncio.run(run(times))


def best_times(contenders, times, rounds=60):
    """Return each contender's microseconds a request, in its fastest round."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            best[name] = min(best[name], run(times) / times * 1e6)
    return best


def measure(command):
    """Run a command, and return its output, its seconds and its peak megabytes."""
    run = subprocess.run([sys.executable, "-c", MEASURE, *command], capture_output=True)
    seconds, peak = map(float, run.stderr.split()[-2:])
    return run.stdout, seconds, peak / (1024**2 if sys.platform == "darwin" else 1024)
