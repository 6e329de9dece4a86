"""Cost around a bare app, as a ratio to the floor: a middleware that only calls the app."""

import os
from time import perf_counter

from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpResponse
from django.middleware.common import CommonMiddleware
from django.test import override_settings
from starlette.middleware.httpsredirect import HTTPSRedirectMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.utils import redirect

from tests.benchmarks import baseline
from tests.benchmarks.timing import HEADERS, asgi, best_times, configure_django, wsgi
from tests.hosts import call_wsgi, make_environ
from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware
from urlnorm_middleware.django import URLNormMiddleware

PLAIN, MANGLED = "/docs/annual-report-2024.pdf", "/docs/Annual+Report+2024.pdf"
CANONICAL = "/docs/Annual%20Report%202024.pdf"
OVERRIDES = Policy(overrides={f"/section-{number}/": {"when": "always"} for number in range(100)})
SLUG_ELSEWHERE = Policy(overrides={"/tags/": {"slug": "-"}})

# Each request: its target, the policy, and the budgets for WSGI and ASGI.
REQUESTS = {
    "plain path": (PLAIN, None, 1.8, 1.4),
    "plain path, + in the query": (f"{PLAIN}?q=red+shoes&page=2", None, 1.8, 1.4),
    "the same, 100 overrides": (f"{PLAIN}?q=red+shoes&page=2", OVERRIDES, 1.8, 1.4),
    'the same, when="canonical"': (f"{PLAIN}?q=red+shoes", Policy(when="canonical"), 1.8, 1.4),
    "path with %20": (CANONICAL, None, 4.0, 2.2),
    "path with non-ASCII letters": ("/K%C3%B6ln/Gr%C3%BC%C3%9Fe.pdf", None, 4.0, 2.2),
    "path with both": ("/K%C3%B6ln/Gr%C3%BC%C3%9Fe%20aus%20K%C3%B6ln.pdf", None, 4.0, 2.2),
    "path with %20, slug elsewhere": (CANONICAL, SLUG_ELSEWHERE, None, None),
    "served path with %20, slug": (CANONICAL, Policy(slug="-"), None, None),
    'redirect, when="always"': (MANGLED, Policy(when="always"), 24, 15),
}


def wsgi_app(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/plain"), ("Content-Length", "2")])
    return [b"ok"]


async def asgi_app(scope, receive, send):
    headers = [(b"content-type", b"text/plain"), (b"content-length", b"2")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"ok"})


class WSGIFloor:
    def __init__(self, app):
        self.app = app

    def __call__(self, environ, start_response):
        return self.app(environ, start_response)


class ASGIFloor(WSGIFloor):
    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)


class DjangoFloor(WSGIFloor):
    def __call__(self, request):
        return self.app(request)


def werkzeug_redirect(environ, start_response):
    return redirect(CANONICAL, 301)(environ, start_response)


def django(middleware_class, target, **settings):
    response = HttpResponse(b"ok")

    def run(times):
        requests = [WSGIRequest(make_environ(target, headers=HEADERS)) for _ in range(times)]
        with override_settings(ROOT_URLCONF="tests.hosts", **settings):
            middleware = middleware_class(lambda request: response)
            start = perf_counter()
            for request in requests:
                middleware(request)
            return perf_counter() - start

    return run


def main():
    configure_django()
    always = URLNormWSGIMiddleware(wsgi_app, Policy(when="always"))
    assert call_wsgi(always, make_environ(MANGLED)).location == CANONICAL

    contenders = {
        ("WSGI", "floor"): wsgi(WSGIFloor(wsgi_app), PLAIN),
        ("ASGI", "floor"): asgi(ASGIFloor(asgi_app), PLAIN),
        ("Django", "floor"): django(DjangoFloor, PLAIN),
    }
    budgets = {}
    for name, (target, policy, *budget) in REQUESTS.items():
        contenders["WSGI", name] = wsgi(URLNormWSGIMiddleware(wsgi_app, policy), target)
        contenders["ASGI", name] = asgi(URLNormASGIMiddleware(asgi_app, policy), target)
        contenders["Django", name] = django(URLNormMiddleware, target, URLNORM=policy)
        budgets["WSGI", name], budgets["ASGI", name] = budget
    if revision := os.environ.get("BASELINE"):
        earlier = baseline.load(revision)
        for name, target, options in (
            ("plain", PLAIN, {}),
            ("always", MANGLED, {"when": "always"}),
        ):
            policy, label = earlier.Policy(**options), f"at {revision}: {name}"
            contenders["WSGI", label] = wsgi(
                earlier.URLNormWSGIMiddleware(wsgi_app, policy), target
            )
            contenders["ASGI", label] = asgi(
                earlier.URLNormASGIMiddleware(asgi_app, policy), target
            )
    trusted_host = TrustedHostMiddleware(asgi_app, ["testserver"])
    contenders |= {
        ("WSGI", "peer: ProxyFix, passing"): wsgi(ProxyFix(wsgi_app), PLAIN),
        ("WSGI", "peer: redirect()"): wsgi(werkzeug_redirect, MANGLED),
        ("ASGI", "peer: TrustedHost, passing"): asgi(trusted_host, PLAIN),
        ("ASGI", "peer: HTTPSRedirect"): asgi(HTTPSRedirectMiddleware(asgi_app), MANGLED),
        ("Django", "peer: Common, passing"): django(CommonMiddleware, PLAIN),
        ("Django", "peer: Common, redirect"): django(CommonMiddleware, MANGLED, PREPEND_WWW=True),
    }

    best = best_times(contenders, times=300, rounds=150)
    for key in sorted(best, key=lambda key: key[0]):
        ratio = best[key] / best[key[0], "floor"]
        verdict = ""
        if budgets.get(key):
            verdict = f"budget {budgets[key]}"
            if ratio > budgets[key]:
                verdict += "  OVER"
        print(f"{key[0]:7}{key[1]:30}{best[key]:7.2f} us {ratio:7.2f}x  {verdict}")
