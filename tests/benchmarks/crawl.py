"""`urlnorm crawl` on a local site with pages of 20 KB and 50 links, beside plain fetching."""

import compileall
import json
import os
import shutil
import sys
import tempfile
from statistics import median

from tests.benchmarks import baseline
from tests.benchmarks.timing import measure
from tests.programs import ROOT, running

PAGES, RUNS = 3000, 5
LARGE_PAGES = 200  # On the site of this size, each page has 4.4 MB.
FETCH = """
import httpx, sys
with httpx.Client(trust_env=False) as client:
    for number in range(int(sys.argv[2])):
        client.get(f"{sys.argv[1]}{number}")
"""
TEXT = "<p>" + "Lorem ipsum dolor sit amet, <em>consectetur</em> adipiscing elit, sed do. " * 4
ITEM = f'<div class="item">{TEXT}</p><a class="more" href="/%d/%d">Read more about this</a></div>\n'
PAGE = f"<!doctype html><html><head><title>Page</title></head><body>{ITEM * 50}</body></html>"


async def site(scope, receive, send):
    """Serves /COUNT/NUMBER. Page n links to pages 50n + 1 to 50n + 50, so all can be reached."""
    count, _, number = scope["path"][1:].partition("/")
    status, body = 404, b""
    if number.isdecimal():
        count, first = int(count), 50 * int(number) + 1
        numbers = [each for n in range(first, first + 50) for each in (count, n % count)]
        status, body = 200, (PAGE % tuple(numbers)).encode()
        if count == LARGE_PAGES:
            body *= 230
    headers = [
        (b"content-type", b"text/html; charset=utf-8"),
        (b"content-length", b"%d" % len(body)),
    ]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def crawl(url, count, program=baseline.COMMAND, flags=()):
    arguments = ["crawl", f"{url}/{count}/0", "--json", "--max-pages", str(count), *flags]
    output, seconds, megabytes = measure([*program, *arguments])
    result = json.loads(output)
    assert (result["pages"], result["complete"], result["findings"]) == (count, True, [])
    return seconds, megabytes


def wget(url):
    with tempfile.TemporaryDirectory() as folder:
        return measure(
            ["wget", "-q", "--no-proxy", "--spider", "-r", "-l", "inf", "-P", folder, url]
        )[1]


def main():
    compileall.compile_dir(ROOT / "urlnorm_middleware", quiet=1)  # As an installer does.
    command = f"uvicorn --no-access-log --lifespan off --port {{port}} {__name__}:site"
    with running(command) as port:
        url = f"http://127.0.0.1:{port}"
        contenders = {
            "httpx, reading nothing": lambda: measure(
                [sys.executable, "-c", FETCH, f"{url}/{PAGES}/", str(PAGES)]
            )[1],
            "urlnorm crawl": lambda: crawl(url, PAGES)[0],
        }
        if revision := os.environ.get("BASELINE"):
            old = baseline.command(revision)
            contenders[f"the same at {revision}"] = lambda: crawl(url, PAGES, old)[0]
        if shutil.which("wget"):
            contenders["wget --spider -r"] = lambda: wget(f"{url}/{PAGES}/0")
        rounds = [[run() for run in contenders.values()] for _ in range(RUNS)]
        for index, name in enumerate(contenders):
            seconds = median(each[index] for each in rounds)
            ratio = median(each[index] / each[0] for each in rounds)
            print(f"{name:24}{PAGES:7,} pages {seconds:6.1f} s {ratio:5.2f}x")
        for count in (PAGES, 10 * PAGES, 100_000):
            seconds, megabytes = crawl(url, count)
            print(f"{'urlnorm crawl':24}{count:7,} pages {seconds:6.1f} s, peak {megabytes:.0f} MB")
        seconds, megabytes = crawl(url, LARGE_PAGES, flags=["--concurrency", "64"])
        print(
            f"{LARGE_PAGES} pages of 4.4 MB, 64 at a time: {seconds:.1f} s, peak {megabytes:.0f} MB"
        )
