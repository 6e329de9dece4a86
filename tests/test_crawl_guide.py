"""The report, the commands and the limits that the page on the crawl shows are real."""

import re
import shlex

import pytest

from tests.crawl.planted import links, static, status, typed
from tests.test_docs import examples_under
from urlnorm_middleware import Policy, URLNormWSGIMiddleware

SHOP = {
    "/": "<img src=/media/red+shoe.jpg>"
    + links("/tags/street food", "/wiki/New York", "/docs/Old+Prices.pdf", "/account", "/search"),
    "/wiki/New York": "<img src=/media/blue+hat.jpg><img src=/media/red+shoe.jpg>",
    "/tags/street-food": "",
    "/media/red shoe.jpg": typed("image/jpeg"),
    "/media/blue hat.jpg": typed("image/jpeg"),
    "/account": status(403),
    "/robots.txt": typed("text/plain", "User-agent: *\nDisallow: /search"),
}


def test_the_report(crawl):
    [report] = examples_under("Read the report", "crawl.md")
    run = crawl(SHOP, form=None)
    assert run.out.replace(run.url, "https://example.org") == report


@pytest.mark.parametrize(
    ("page", "code"),
    [("", 1), ('<link rel=canonical href="/a+b">', 0), ("<h1>a+b</h1>", 0)],
    ids=["plain page", "its canonical link has the plus", "its text has the plus"],
)
def test_what_a_rewrite_hides(crawl, page, code):
    app = static({"/": links("/a+b"), "/a b": page})
    assert crawl(URLNormWSGIMiddleware(app, Policy(action="rewrite"))).code == code


def test_the_commands_for_a_shop_and_a_login(urlnorm, serve):
    url = serve(static({"*": links("/events/1", "/hats?sort=new", "/hats")}))
    excluding, logging_in = examples_under("A shop, or a site behind a login", "crawl.md")
    for command, words in {excluding: "2 excluded", logging_in: "acts on GET"}.items():
        run = urlnorm(*shlex.split(re.sub(r"https://\S+", url, command))[1:])
        assert run.code == 0, run.err
        assert words in run.out + run.err
