"""Real clients land on the right page, with no loop."""

import asyncio
import json
import os
import subprocess

import httpx
import pytest

from examples.demo import LINKS as DEMO_LINKS
from tests.deployment.servers import server
from tests.programs import demo_page, eventually, find, require, running

# Clients respell hex case, %7E and brackets, and requests encodes again after a stray percent.
LINKS = {
    "/wiki/New+York": "/wiki/New York",
    "/wiki/New%c2%a0York%20": "/wiki/New York",
    "/docs/Q%26A+%28final%29%2c+v2.pdf": "/docs/Q&A (final), v2.pdf",
    "/docs/50%25+off.pdf": "/docs/50% off.pdf",
    "/any/K%25C3%25B6ln%2520Hbf": "/any/Köln Hbf",
    "/wiki/New+York?q=50%off": "/wiki/New York?q=50%25off",
    "/any/j%c3%a4ger+%7E[1]": "/any/jäger ~[1]",
    "/tags/c++": "/tags/c++",
}
HEADERS = {"X-Policy": '{"overrides": {"/any/": {"when": "always"}}}'}


def with_curl(url):
    options = ["-sgfL", "--noproxy", "*", "-H", f"X-Policy: {HEADERS['X-Policy']}"]
    return subprocess.check_output([find("curl"), *options, url], timeout=20).decode()


def with_httpx(url):
    return httpx.get(url, headers=HEADERS, follow_redirects=True, trust_env=False).text


def with_requests(url):
    with require("requests").Session() as session:
        session.trust_env = False
        return session.get(url, headers=HEADERS, timeout=20).content.decode()


def with_aiohttp(url):
    aiohttp = require("aiohttp")

    async def get():
        async with aiohttp.request("GET", url, headers=HEADERS) as response:
            return await response.text()

    return asyncio.run(get())


@pytest.mark.parametrize("name", ["waitress", "uvicorn-h11"])
@pytest.mark.parametrize("get", [with_curl, with_httpx, with_requests, with_aiohttp])
def test_client(name, get):
    with server(name) as port:
        assert {link: get(f"http://127.0.0.1:{port}{link}") for link in LINKS} == LINKS


CHROMIUM = (
    "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --no-proxy-server "
    "'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "
    "--remote-debugging-port={port} --user-data-dir={profile} about:blank"
)
if os.geteuid() == 0:  # As root, Chromium does not start otherwise.
    CHROMIUM += " --no-sandbox"
REPORT = ["/docs/Annual%20Report%202024.txt", "The year went well."]
PRIMER = ["/docs/C++%20Primer.txt", "Start with main()."]
PRICES = ["/docs/Price+List.txt", "Everything is free."]
DEMO_PAGES = [
    *(REPORT, REPORT, PRIMER, PRIMER, PRICES, PRICES),
    ["/docs/No+Such+File.txt", "Not Found"],
    ["/tags/c++", "The page of c++"],
    ["/product/Red%20Shoes", "The page of Red Shoes"],
    ["/product/Salt+Pepper", "The page of Salt+Pepper"],
]


def test_chromium_clicks_the_links_of_the_demo(tmp_path):
    connect = require("websockets.sync.client").connect

    def evaluate(expression):
        """Run JavaScript in the tab. While it navigates, the result is None."""
        options = {"expression": expression, "returnByValue": True}
        tab.send(json.dumps({"id": 1, "method": "Runtime.evaluate", "params": options}))
        return json.loads(tab.recv(timeout=20)).get("result", {}).get("result", {}).get("value")

    def find_tabs():
        targets = httpx.get(f"http://127.0.0.1:{port}/json", trust_env=False, timeout=20).json()
        return [target["webSocketDebuggerUrl"] for target in targets if target["type"] == "page"]

    loaded, links = "document.readyState == 'complete'", "document.querySelectorAll('a.with')"
    page = f"{loaded} && !{links}.length && [location.pathname, document.body.innerText]"
    assert len(DEMO_PAGES) == len(DEMO_LINKS)
    with (
        demo_page() as (_, url),
        running(CHROMIUM, profile=tmp_path) as port,
        connect(eventually(find_tabs)[0], proxy=None) as tab,
    ):
        for number, (path, text) in enumerate(DEMO_PAGES * 2):
            evaluate(f"location = '{url}'")
            eventually(lambda: evaluate(f"{loaded} && {links}.length"))
            evaluate(f"{links}[{number}].click()")
            landed_on, shown = eventually(lambda: evaluate(page))
            assert landed_on == path
            assert text in shown
