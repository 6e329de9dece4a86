"""Real servers that leave the path encoded and pass on no raw target."""

import flask
import pytest

from tests.manual import run_example
from tests.programs import fetch, require, running

app = flask.Flask(__name__)
app.get("/<any('north depot', 'Köln Hbf'):name>")(lambda name: name)
recipe = run_example("A server that leaves the path encoded", "deployment.md", app=app)

LINKS = {
    "/north%20depot": "north depot",
    "/K%C3%B6ln%20Hbf": "Köln Hbf",
    "/north+depot": "/north%20depot",
}


def fastwsgi(name):
    require("fastwsgi")
    code = (
        f"import fastwsgi, {__name__} as site; fastwsgi.run(site.recipe[{name!r}], '127.0.0.1', "
        "{port})"
    )
    return running(f'python -c "{code}"')


def test_the_way_out_on_fastwsgi():
    with fastwsgi("application") as port:
        replies = {link: fetch(port, link) for link in LINKS}
    assert {link: each.location or each.body.decode() for link, each in replies.items()} == LINKS


def test_without_it_check_names_the_server(urlnorm):
    with fastwsgi("repairing") as port:
        run = urlnorm("check", f"http://127.0.0.1:{port}/north%20depot")
    assert "loop: " in run.out
    assert "the server leaves the path encoded" in run.out


@pytest.mark.parametrize(
    ("name", "results"),
    [("application", LINKS), ("repairing", {"/north%20depot": "/north%20depot"})],
    ids=["the way out", "the loop"],
)
def test_apig_wsgi(name, results):
    handler = require("apig_wsgi").make_lambda_handler(recipe[name])

    def get(link):
        response = handler({"httpMethod": "GET", "path": link, "headers": {"Host": "site"}}, None)
        return response["headers"].get("Location") or response["body"]

    assert {link: get(link) for link in results} == results
