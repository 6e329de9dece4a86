"""Redirect broken links and duplicates in Flask.

Run:  flask --app examples.flask_app run --port 8000
Try:  http://127.0.0.1:8000/docs/Annual+Report+2024.txt
"""

from urllib.parse import quote_plus

from flask import Flask, url_for

from examples.common import FILES, policy, product_page
from urlnorm_middleware import URLNormWSGIMiddleware

app = Flask(__name__, static_folder=FILES, static_url_path="/docs")
app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app, policy)


@app.get("/")
def home():
    report = url_for("static", filename="Annual Report 2024.txt")
    return f'<a href="{report}">The report</a> <a href="{url_for("tag", name="c++")}">C++</a>'


@app.get("/old-news")
def old_news():
    """No page links here. It has a mangled link, for `urlnorm crawl` to find."""
    return (
        f'<a href="/docs/{quote_plus("Annual Report 2024.txt")}">The report</a> <a href=/>Home</a>'
    )


@app.get("/tags/<name>")
def tag(name):
    return f"The page of {name}", {"Content-Type": "text/plain; charset=utf-8"}


@app.get("/product/<name>")
def product(name):
    return product_page(name)
