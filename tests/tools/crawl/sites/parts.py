"""What the small sites are made of. ``@case`` lists one, with what a crawl should say of it."""

import itertools
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

HTML = "text/html; charset=utf-8"
BAD = {"/tags/New+York": "/tags/New%20York"}
LOGIN = '<form><input type="password" name="secret"></form><a href="/reset">Forgot it?</a>'


class Case(NamedTuple):
    make: Callable  # Returns the WSGI app.
    code: int
    found: dict  # Each finding's path and its repair.
    flags: tuple
    says: str  # Somewhere on standard error.
    most_requests: int
    never: str  # A pattern for the targets, decoded, that must not be requested.


SITES = {}


def case(code, found=(), flags=(), says="", most_requests=200, never="(?!)"):
    return lambda make: (
        SITES.setdefault(
            make.__name__, Case(make, code, dict(found), flags, says, most_requests, never)
        ).make
    )


def page(*links, head="", body=""):
    anchors = "".join(f'<a href="{link}">link</a> ' for link in links)
    return (
        200,
        {"Content-Type": HTML},
        f"<!doctype html><html><head><title>t</title>{head}</head><body>{anchors}{body}",
    )


def file(kind, body="data"):
    return 200, {"Content-Type": kind}, body


def status(number, **headers):
    return number, {"Content-Type": HTML, **headers}, "<p>no"


def site(routes, otherwise=lambda path, query: status(404)):
    """A route is an answer, or a function of the query's pairs that returns one."""
    routes = {
        "/tags/New York": page("/", body="New York"),
        "/robots.txt": status(404),
        "/sitemap.xml": status(404),
    } | routes

    def app(environ, start_response):
        path, query = (
            environ["PATH_INFO"].encode("latin-1").decode(),
            parse_qsl(environ.get("QUERY_STRING", "")),
        )
        answer = routes.get(path) or otherwise(path, query)
        number, headers, body = answer(query) if callable(answer) else answer
        body = body if isinstance(body, bytes) else body.encode()
        start_response(f"{number} X", [*headers.items(), ("Content-Length", str(len(body)))])
        return [body]

    return app


def posts(count):
    return {"/": page(*(f"/post-{n}" for n in range(count)))} | {
        f"/post-{n}": page("/", body=f"Post {n}") for n in range(count)
    }


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def turning(app, after, answer):
    """After so many requests, every page but /login gets this answer."""
    asked, other = (
        itertools.count(),
        site({"/login": page(body=LOGIN), "/reset": page()}, lambda path, query: answer),
    )
    return lambda environ, start_response: (app if next(asked) < after else other)(
        environ, start_response
    )


def linking(*links, body="", **routes):
    """Three pages, the last of which has these links."""
    return posts(2) | {"/post-1": page(*links, body=body)} | routes


def feed(*items):
    return file(
        "application/rss+xml",
        f"<rss><channel>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>",
    )


def sitemap(*urls):
    return file(
        "application/xml",
        f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>",
    )


STRICT = ("--strict",)


def wiki(*links, is_logged_in=True):
    """It offers to create any page that is missing."""

    def create(query):
        if is_logged_in:
            return page("/", body=f'<form><input name="title" value="{query[0][1]}"></form>')
        return status(302, Location=f"/login?next={quote('/create?' + urlencode(query))}")

    routes = {
        "/create": create,
        "/login": lambda query: page(body=f'{LOGIN}<input type="hidden" value="{query[0][1]}">'),
    }
    return site(
        linking("/tags/New%20York", *links) | routes,
        lambda path, query: (
            status(302, Location=f"/create?title={quote(path[1:])}") if path != "/reset" else page()
        ),
    )
