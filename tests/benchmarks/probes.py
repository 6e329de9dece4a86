"""Cost of asking the app, as multiples of its plain 404, and the share that is our own work."""

import logging

import flask
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse
from django.test import override_settings
from django.urls import path
from fastapi import FastAPI

from tests.benchmarks.timing import asgi, best_times, configure_django, wsgi
from urlnorm_middleware import URLNormASGIMiddleware, URLNormWSGIMiddleware

PAGE = "/docs/Annual Report 2024.pdf"
REPAIR, MISS = "/docs/Annual+Report+2024.pdf", "/docs/No+Such+File+In+Here.pdf"

urlpatterns = [path(PAGE[1:], lambda request: HttpResponse("ok"))]


def flask_app(with_us):
    app = flask.Flask(__name__)
    app.get(PAGE)(lambda: "ok")
    if with_us:
        app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app)
    return app


def django_app(with_us):
    with override_settings(MIDDLEWARE=["urlnorm_middleware.django.URLNormMiddleware"] * with_us):
        return WSGIHandler()


def fastapi_app(with_us):
    app = FastAPI()

    @app.get(PAGE)
    async def page():
        return "ok"

    if with_us:
        app.add_middleware(URLNormASGIMiddleware)
    return app


def main():
    configure_django()
    logging.getLogger("django.request").disabled = True  # The printing would be the cost.
    frameworks = {"Flask": (flask_app, wsgi), "Django": (django_app, wsgi)}
    for name, (build, timer) in (frameworks | {"FastAPI": (fastapi_app, asgi)}).items():
        with override_settings(ROOT_URLCONF=__name__):
            bare, ours = build(False), build(True)
            contenders = {
                "404": timer(bare, MISS),
                "200": timer(bare, PAGE.replace(" ", "%20")),
                "repair": timer(ours, REPAIR),
                "miss": timer(ours, MISS),
            }
            best = best_times(contenders, times=50)
        app_calls = {"repair": best["404"] + best["200"], "miss": 7 * best["404"]}
        results = [
            f"{kind} {best[kind] / best['404']:.1f}x (ours {best[kind] / calls - 1:+.0%})"
            for kind, calls in app_calls.items()
        ]
        print(f"{name:8} plain 404 {best['404']:4.0f} us;", "; ".join(results))
