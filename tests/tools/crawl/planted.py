"""A site with a fault planted wherever a link can stand, and with names that only look bad."""

import gzip
import json
import secrets
from html import escape
from urllib.parse import quote, unquote

import pytest

from urlnorm_middleware import Policy, URLNormWSGIMiddleware
from urlnorm_middleware.testing import assert_no_mangled_links

HTML = {"Content-Type": "text/html; charset=utf-8"}
XML = {"Content-Type": "application/xml"}

# Each link as it is written: its place, and the page that it is meant for.
PLANTED = {
    "/wiki/New+York": ("a[href]", "/wiki/New%20York"),
    "/wiki/San%2520Jose": ("a[href]", "/wiki/San%20Jose"),
    "/wiki/Los%C2%A0Angeles": ("a[href]", "/wiki/Los%20Angeles"),
    "/wiki/Las+Vegas%20": ("a[href]", "/wiki/Las%20Vegas"),
    "/wiki/K%25C3%25B6ln": ("a[href]", "/wiki/K%C3%B6ln"),
    "/about%E2%80%8B": ("a[href]", "/about"),
    "/wiki/El Paso": ("a[href]", "/wiki/El%20Paso"),
    "/search?q=a b": ("a[href]", "/search?q=a%20b"),
    "/topics/Old+Maps": ("a[href]", "/topics/Old%20Maps/"),
    "/wiki/Only+From+New+York": ("a[href]", "/wiki/Only%20From%20New%20York"),
    "/shop/Red+Shoes": ("a[href]", "/shop/Red%20Shoes"),
    "/plain/Blue+Hat": ("a[href]", "/plain/Blue%20Hat"),
    "/media/old+barn.jpg": ("img[src]", "/media/old%20barn.jpg"),
    "/media/big barn.jpg": ("img[srcset]", "/media/big%20barn.jpg"),
    "/media/a+poster.jpg": ("video[poster]", "/media/a%20poster.jpg"),
    "/media/a+card.jpg": ("og:image", "/media/a%20card.jpg"),
    "/media/a+style.css": ("Link header", "/media/a%20style.css"),
    "/media/a+show.mp3": ("feed", "/media/a%20show.mp3"),
    "/wiki/In+Feed": ("feed", "/wiki/In%20Feed"),
    "/wiki/In+Sitemap": ("sitemap", "/wiki/In%20Sitemap"),
    "/wiki/Stored+Redirect": ("Location header", "/wiki/Stored%20Redirect"),
    "/wiki/By+Refresh": ("meta refresh", "/wiki/By%20Refresh"),
}
REAL = [
    *("/wiki/c++", "/wiki/C++ Primer", "/wiki/1+1", "/media/pkg-2.1+cpu.whl", "/wiki/50%20off"),
    *("/media/Shot 9.41\u202fAM.png", "/wiki/A+B", "/wiki/A B", "/wiki/raw%C3%B6"),
]
INNOCENT = [
    *(quote(name, "/+") for name in REAL),
    *("/shop/Salt+Pepper", "/plain/Tom+Jerry", "/app/any+thing", "/echo/a+b", "/tags/new+york"),
    *("/wiki/Gone+Page", "/wiki/Gone%20", "/old+name", "/search?q=a+b", "/wiki/c++#a b"),
    *("https://other.example/wiki/New+York x", "mailto:a+b@example.org", "http://[", "/logout"),
]
NAMES = {*REAL, "/about", "/search", "/topics/Old Maps/", "/tags/new+york"}


def links(*hrefs):
    return "".join(f'<a href="{escape(href)}">link</a>' for href in hrefs)


HOME = f"""<!doctype html><meta property=og:image content="ORIGIN/media/a+card.jpg">
<link rel=alternate href=/feed><!-- {links("/wiki/A+Comment x")} -->
{links(*INNOCENT, "/moved", "/refresh", "/wiki/New+York", "/wiki/San%2520Jose", "/search?q=a b")}
{links("/wiki/Las+Vegas%20", "wiki/K%25C3%25B6ln", "/topics/Old+Maps", "/wiki/El Paso")}
{links("/shop/Red+Shoes", "/plain/Blue+Hat")}
<a href=" /wiki/Los&nbsp;Angeles
">link</a><a href="/about&#8203;">link</a>
<img src=/media/old+barn.jpg srcset="/media/old%20barn.jpg 1x, /media/big barn.jpg 2x">
<video poster="/media/a+poster.jpg"></video>"""
FEED = """<?xml version="1.0"?><rss><channel><item><link>ORIGIN/wiki/In+Feed</link>
<enclosure url="ORIGIN/media/a+show.mp3"/></item></channel></rss>"""
SITEMAP = """<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>
  ORIGIN/wiki/In+Sitemap
</loc></url><!-- <url><loc>ORIGIN/a b</loc></url> --></urlset>"""
INDEX = "<sitemapindex><sitemap><loc>ORIGIN/pages.xml.gz</loc></sitemap></sitemapindex>"


def view(path, origin):
    """Return the status, the headers and the body for a decoded path."""
    fixed = {
        "/": (200, HTML | {"Link": "</media/a+style.css>; rel=preload"}, HOME),
        "/robots.txt": (200, {"Content-Type": "text/plain"}, "Sitemap: ORIGIN/index.xml"),
        "/index.xml": (200, XML, INDEX),
        "/feed": (200, {"Content-Type": "application/rss+xml"}, FEED),
        "/refresh": (
            200,
            HTML,
            """<meta http-equiv=Refresh content="0; URL='/wiki/By+Refresh'">""",
        ),
        "/moved": (301, {"Location": "/wiki/Stored+Redirect"}, ""),
        "/old+name": (301, {"Location": "/about"}, ""),
        "/tags/new york": (301, {"Location": "/tags/new+york"}, ""),
        "/logout": (500, {}, ""),
    }
    folder, _, name = path[1:].partition("/")
    letters = "".join(filter(str.isalpha, name))
    products = {"RedShoes": "Red Shoes", "SaltPepper": "Salt+Pepper"}
    plain = {"BlueHat": "Blue Hat", "TomJerry": "Tom+Jerry"}
    if path in fixed:
        status, headers, text = fixed[path]
        return status, headers, text.replace("ORIGIN", origin).encode()
    if path == "/pages.xml.gz":
        body = gzip.compress(SITEMAP.replace("ORIGIN", origin).encode())
        return 200, {"Content-Type": "application/gzip"}, body
    if folder == "topics" and not path.endswith("/"):
        return 301, {"Location": quote(path, "/+") + "/"}, b""
    if folder == "shop" and letters in products:
        text = f'<link rel=canonical href="/shop/{quote(products[letters], "+")}">'
    elif folder == "plain" and letters in plain:
        text = f"<h1>{plain[letters]}</h1>"
    elif folder in ("app", "echo"):
        text = f"<h1>{escape(name) if folder == 'echo' else 'The app'}</h1>"
    elif path in NAMES or path in {unquote(page) for _, page in PLANTED.values()}:
        if folder == "media":
            return 200, {"Content-Type": "application/octet-stream"}, path.encode()
        text = f"<h1>{escape(path)}</h1><input value={secrets.token_hex()}>"
        if name == "New York":
            text += links("Only+From+New+York")
    else:
        return 404, HTML, b"gone"
    return 200, HTML, text.encode()


def wsgi(view):
    def app(environ, start_response):
        path = environ["PATH_INFO"].encode("latin-1").decode(errors="replace")
        status, headers, body = view(path, f"http://{environ['HTTP_HOST']}")
        start_response(f"{status} Whatever", [*headers.items()])
        return [body] if isinstance(body, bytes) else body

    return app


def planted_site(action):
    return URLNormWSGIMiddleware(wsgi(view), Policy(action=action)) if action else wsgi(view)


def static(pages, requests=None):
    """A WSGI app for a dict of paths. A string is an HTML page, and a function makes a response."""

    def view(path, origin):
        if requests is not None:
            requests.append(path)
        page = pages.get(path, pages.get("*", (404, {}, b"")))
        page = page(path) if callable(page) else page
        status, headers, body = (200, HTML, page) if isinstance(page, str) else page
        return (
            status,
            headers,
            body.replace("ORIGIN", origin).encode() if isinstance(body, str) else body,
        )

    return wsgi(view)


def redirect(location):
    return 302, {"Location": location}, b""


def status(number):
    return number, HTML, "no"


def typed(media, body="data"):
    return 200, {"Content-Type": media}, body


def sitemap(*urls):
    listed = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return 200, XML, f"<urlset>{listed}</urlset>"


def as_json(value):
    return typed("application/json", json.dumps(value))


def failure(client, **options):
    with pytest.raises(AssertionError) as raised:
        assert_no_mangled_links(client, **options)
    return str(raised.value)


PASSWORD = "<input type=PASSWORD>"


def robots(text):
    return {"/robots.txt": typed("text/plain", f"User-agent: *\n{text}")}


TEXT = {"Content-Type": "text/plain"}


def found(run):
    return {each["path"]: each["canonical"] for each in run.json["findings"]}
