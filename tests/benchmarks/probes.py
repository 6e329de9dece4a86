"""Cost of a suspicious request, as a ratio to the calls of the app that it takes."""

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


def ratios(build, timer, packages):
    """Time each kind of request with each package. Return the app's 404, and the ratios."""
    bare = build()
    contenders = {
        "404": timer(bare, MISS),
        "200": timer(bare, PAGE.replace(" ", "%20")),
        "tag": timer(bare, TAG),
    }
    for label, package in packages.items():
        default, canonical = build(package), build(package, package.Policy(when="canonical"))
        contenders[label, "working"] = timer(default, TAG)
        contenders[label, "repair"] = timer(default, REPAIR)
        contenders[label, "miss"] = timer(default, MISS)
        contenders[label, "canonical"] = timer(canonical, TAG)
    best = best_times(contenders, times=50)
    app_alone = {
        "working": best["tag"],
        "repair": best["404"] + best["200"],
        "miss": 7 * best["404"],
        "canonical": best["tag"],
    }
    return best["404"], {
        label: {kind: best[label, kind] / time for kind, time in app_alone.items()}
        for label in packages
    }


def main():
    configure_django()
    logging.getLogger("django.request").disabled = True  # The printing would be the cost.
    packages = {"": urlnorm_middleware}
    if revision := os.environ.get("BASELINE"):
        packages[f"at {revision}"] = baseline.load(revision)
    frameworks = {"Flask": (flask_app, wsgi), "Django": (django_app, wsgi)}
    for name, (build, timer) in (frameworks | {"FastAPI": (fastapi_app, asgi)}).items():
        with override_settings(ROOT_URLCONF=__name__):
            plain_404, by_package = ratios(build, timer, packages)
        for label, by_kind in by_package.items():
            results = "; ".join(f"{kind} {ratio:.2f}x" for kind, ratio in by_kind.items())
            print(f"{name:8} plain 404 {plain_404:4.0f} us; {results} {label}")
