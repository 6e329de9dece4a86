"""Serve the Flask and the Starlette example, with and without the middleware, and try links.

Then crawl a page that has a mangled link.
"""

import argparse
import html
import logging
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import httpx
import uvicorn
import waitress
from rich.console import Console
from rich.table import Table
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from examples import flask_app, starlette_app

LINKS = [
    "/docs/Annual+Report+2024.txt",
    "/docs/Annual%2520Report%25202024.txt",
    "/docs/C++%C2%A0Primer.txt",
    "/docs/C+++Primer.txt",
    "/docs/Price+List.txt%20",
    "/docs/Price+List.txt",
    "/docs/No+Such+File.txt",
    "/tags/c++",
    "/product/Red+Shoes",
    "/product/Salt+Pepper",
]


def serve(run, app):
    """Serve an app on a free port until the demo ends, and return its address."""
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=run, args=(app, listener), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def run_waitress(app, listener):
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(app, sockets=[listener], _quiet=True)


def run_uvicorn(app, listener):
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def describe(client, url):
    response = client.get(url, follow_redirects=True)
    if not response.history:
        return str(response.status_code)
    return f"{response.history[0].status_code} {response.url.raw_path.decode()}"


def print_table(title, without, with_it):
    table = Table("sent", "without", "with the middleware", title=title, box=None, pad_edge=False)
    with httpx.Client(trust_env=False) as client:
        for link in LINKS:
            table.add_row(link, describe(client, without + link), describe(client, with_it + link))
    Console(width=100).print(table, "")


def print_crawl(url):
    print(f"The middleware hides a bad link. To find where it stands:\n\n$ urlnorm crawl {url}")
    command = [sys.executable, "-m", "urlnorm_middleware", "crawl", url]
    print(subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout, flush=True)


def links_page(sites):
    page = "<!doctype html><meta charset=utf-8><title>urlnorm-middleware</title>"
    for title, (without, with_it) in sites.items():
        page += f"<h2>{title}</h2><table cellpadding=4>"
        for link in map(html.escape, LINKS):
            page += (
                f"<tr><td><code>{link}</code><td><a href='{without}{link}'>without</a>"
                f"<td><a class=with href='{with_it}{link}'>with the middleware</a>"
            )
        page += "</table>"
    return Starlette(routes=[Route("/", HTMLResponse(page))])


def main():
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--serve", action="store_true", help="stay up, with a page of the links")
    stay_up = parser.parse_args().serve

    sites = {
        "WSGI: Flask on waitress": (
            serve(run_waitress, flask_app.app.wsgi_app.app),
            serve(run_waitress, flask_app.app),
        ),
        "ASGI: Starlette on uvicorn": (
            serve(run_uvicorn, Starlette(routes=starlette_app.routes)),
            serve(run_uvicorn, starlette_app.app),
        ),
    }
    for title, addresses in sites.items():
        print_table(title, *addresses)
    print_crawl(sites["WSGI: Flask on waitress"][1] + "/old-news")
    if stay_up:
        print(f"Open {serve(run_uvicorn, links_page(sites))}/ (Ctrl+C stops)", flush=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
