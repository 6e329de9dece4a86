"""Cost of asking the app, as multiples of its plain 404, and the share that is our own work."""

import logging
import os

import flask
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse
from django.test import override_settings
from django.urls import path
from fastapi import FastAPI
from fastapi.responses import HTMLResponse

import urlnorm_middleware
from tests.benchmarks import baseline
from tests.benchmarks.timing import asgi, best_times, configure_django, wsgi
from urlnorm_middleware import Policy

PAGE = "/docs/Annual Report 2024.pdf"
TAG = "/tags/Q1+Q2"
HTML = f"""<!doctype html><html lang=en><head><meta charset=utf-8><title>Q1+Q2</title>
<meta name=viewport content="width=device-width"><link rel=stylesheet href=/site.css>
<link rel=canonical href={TAG}></head><body>{"<p>text" * 3000}"""
REPAIR, MISS = "/docs/Annual+Report+2024.pdf", "/docs/No+Such+File+In+Here.pdf"

urlpatterns = [
    path(PAGE[1:], lambda request: HttpResponse("ok")),
    path(TAG[1:], lambda request: HttpResponse(HTML)),
]


def flask_app(package=None, policy=None):
    app = flask.Flask(__name__)
    app.get(PAGE)(lambda: "ok")
    app.get(TAG, endpoint="tag")(lambda: HTML)
    if package:
        app.wsgi_app = package.URLNormWSGIMiddleware(app.wsgi_app, policy)
    return app


def django_app(package=None, policy=None):
    middleware = [f"{package.__name__}.django.URLNormMiddleware"] if package else []
    with override_settings(MIDDLEWARE=middleware, URLNORM=policy):
        return WSGIHandler()


def fastapi_app(package=None, policy=None):
    app = FastAPI()

    @app.get(PAGE)
    async def page():
        return "ok"

    @app.get(TAG)
    async def tag():
        return HTMLResponse(HTML)

    if package:
        app.add_middleware(package.URLNormASGIMiddleware, policy=policy)
    return app


def main():
    configure_django()
    logging.getLogger("django.request").disabled = True  # The printing would be the cost.
    earlier = baseline.load(revision) if (revision := os.environ.get("BASELINE")) else None
    frameworks = {"Flask": (flask_app, wsgi), "Django": (django_app, wsgi)}
    for name, (build, timer) in (frameworks | {"FastAPI": (fastapi_app, asgi)}).items():
        with override_settings(ROOT_URLCONF=__name__):
            bare, ours = build(), build(urlnorm_middleware)
            contenders = {
                "404": timer(bare, MISS),
                "200": timer(bare, PAGE.replace(" ", "%20")),
                "repair": timer(ours, REPAIR),
                "miss": timer(ours, MISS),
                "tag": timer(bare, TAG),
                "default": timer(ours, TAG),
                "canonical": timer(build(urlnorm_middleware, Policy(when="canonical")), TAG),
            }
            if earlier:
                contenders["earlier repair"] = timer(build(earlier), REPAIR)
                contenders["earlier default"] = timer(build(earlier), TAG)
            best = best_times(contenders, times=50)
        app_calls = {"repair": best["404"] + best["200"], "miss": 7 * best["404"]}
        results = [
            f"{kind} {best[kind] / best['404']:.1f}x (ours {best[kind] / calls - 1:+.0%})"
            for kind, calls in app_calls.items()
        ]
        print(f"{name:8} plain 404 {best['404']:4.0f} us;", "; ".join(results))
        ratios = [f"{kind} {best[kind] / best['tag']:.2f}x" for kind in ("default", "canonical")]
        print(f"{'':8} {TAG} {best['tag']:4.0f} us;", "; ".join(ratios))
        if earlier:
            share = best["earlier repair"] / app_calls["repair"] - 1
            working = best["earlier default"] / best["tag"]
            print(f"{'':8} at {revision}: repair (ours {share:+.0%}); {TAG} {working:.2f}x")
