import json
from itertools import product

import flask
import pytest

from tests.deployment.servers import PROXIES, ask, nginx, server
from tests.programs import fetch
from urlnorm_middleware import URLNormWSGIMiddleware


@pytest.fixture(scope="module", params=["gunicorn", "uvicorn-httptools"])
def upstream(request):
    with server(request.param) as port:
        yield port


LINKS = {
    "/wiki/New+York?a=b+c": "/wiki/New York?a=b+c",
    "/wiki/New%2520York": "/wiki/New York",
    "/wiki/New+York%20": "/wiki/New York",
    "/docs/C%2B%2B+Primer.pdf": "/docs/C++ Primer.pdf",
    "/K%25C3%25B6ln/Gr%25C3%25BC%25C3%259Fe%2Baus%2BK%25C3%25B6ln.pdf": "/Köln/Grüße aus Köln.pdf",
    "/docs/Price%2BList.pdf": "/docs/Price+List.pdf",
    "/tags/c++": "/tags/c++",
}


def follow(port, target, **options):
    for _ in range(3):
        reply = ask(port, target, **options)
        if reply.location is None:
            return reply.body.decode() if reply.status == 200 else reply.status
        target = reply.location
    return "loop"


@pytest.mark.parametrize(
    ("proxy", "prefix"), [("unchanged", ""), ("normalising", ""), ("stripping", "/app")]
)
def test_links_land_on_their_page(upstream, proxy, prefix):
    with nginx(PROXIES[proxy], upstream) as port:
        for action in ("redirect", "rewrite"):
            options = {"action": action, "public_prefix": prefix or None}
            assert {link: follow(port, prefix + link, **options) for link in LINKS} == LINKS


def test_the_longest_location_passes(upstream):
    with nginx(PROXIES["unchanged"], upstream) as port:
        assert len(ask(port, "/any/a+" + "b" * 3063, when="always").location) == 3072


def test_behind_a_proxy_that_encodes_twice_only_a_rewrite_helps(upstream):
    with nginx(PROXIES["encoding twice"], upstream) as port:
        assert follow(port, "/wiki/New%20York") == "loop"
        assert follow(port, "/wiki/New%20York", action="rewrite") == "/wiki/New York"
        # The limit: a layer with other escapes has to go through the client.
        umlauts = "/K%C3%B6ln/Gr%C3%BC%C3%9Fe%20aus%20K%C3%B6ln.pdf"
        assert follow(port, umlauts, action="rewrite") == "loop"


@pytest.mark.parametrize(
    ("proxy", "page"), [("unchanged", "/any/1+1"), ("normalising", "/any/1 1")]
)
def test_an_escaped_plus_under_always(upstream, proxy, page):
    with nginx(PROXIES[proxy], upstream) as port:
        assert follow(port, "/any/1%2B1", when="always") == page


NOISE = (
    "%20 + %2B %2520 %252B %C2%A0 %E3%80%80 %E2%80%8B %EF%BB%BF %09 %0D%0A %25E2%2580%258B".split()
)
SHAPES = ["/{}admin", "/ad{}min", "/{}/admin", "/x/..{}/admin", "/x/.{}./admin", "/{}%2Fadmin"]
DISGUISES = [
    *(shape.format(noise) for shape in SHAPES for noise in NOISE),
    *("/%2561dmin", "/%252Fadmin", "/x/%252E%252E/admin", "/x%252F..%252Fadmin", "/admin%20"),
]


@pytest.mark.parametrize("proxy", ["unchanged", "normalising"])
def test_no_spelling_gets_past_a_guard(upstream, proxy):
    policies = product(["redirect", "rewrite", "report"], ["missing", "always"], [None, True])
    with nginx("location /admin { deny all; }" + PROXIES[proxy], upstream) as port:
        assert follow(port, "/ad%E2%80%8Bmin") == 403
        for (action, when, exists), link in product(policies, DISGUISES):
            for tail in ("", "/a%2520b"):
                follow(port, link + tail, action=action, when=when, exists=exists)
    assert json.loads(ask(upstream, "/runs").body) == []


def test_a_guarded_view_does_not_run_for_a_path_that_is_encoded_twice(serve):
    app = flask.Flask(__name__)
    app.secret_key = "only for tests"
    app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app)
    runs = []

    @app.get("/@staff/")
    def staff():
        runs.append(flask.request.path)
        flask.session["is_staff"] = True
        return "staff"

    upstream = int(serve(app).rpartition(":")[2])
    with nginx("location /@staff/ { deny all; }" + PROXIES["unchanged"], upstream) as port:
        reply = fetch(port, "/%2540staff/")
        assert (runs, reply.headers.get("set-cookie")) == ([], None)
        assert fetch(port, reply.location).status == 403
