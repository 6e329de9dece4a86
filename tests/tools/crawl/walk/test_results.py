"""The result of one request, for each way in which a site can answer it."""

import pytest
import werkzeug

from tests.tools.crawl.planted import PASSWORD, XML, redirect, static, status, typed
from urlnorm_middleware import Policy
from urlnorm_middleware.core.rules import Rules
from urlnorm_middleware.coroutines import run_sync
from urlnorm_middleware.tools.crawl.extract.links import Purpose, suspicion_of
from urlnorm_middleware.tools.crawl.extract.places import LinkKind
from urlnorm_middleware.tools.crawl.options import compile_exclusions
from urlnorm_middleware.tools.crawl.walk.fetcher import Fetcher
from urlnorm_middleware.tools.crawl.walk.requests import QueuedRequest
from urlnorm_middleware.tools.site.in_process import InProcessClient
from urlnorm_middleware.tools.site.site import Site
from urlnorm_middleware.tools.site.urls import SiteURLs

FILE, DOWNLOAD, PAGE, START = LinkKind.FILE, LinkKind.DOWNLOAD, LinkKind.PAGE, LinkKind.START
ELSEWHERE, ON_HTTPS = redirect("https://other.example/b"), redirect("https://localhost/a")
ENTITIES = 200, XML, '<!DOCTYPE r [<!ENTITY a "a">]><rss></rss>'
PAGES = {"/": "Home", "/page": "Page", "/a/": "A", "/login": PASSWORD, "/entities": ENTITIES}
PAGES |= {"/403": status(403), "/500": status(500), "/create": redirect("/login")}


def is_missing(path, status, headers):
    return status == 404 or "x-missing" in headers or headers.get("location") == "/create"


def fetch(url, pages, kind=PAGE, *, is_speculative=False, is_judged=True):
    """The document at / has been read already, and any URL with "secret" is excluded."""
    client = InProcessClient(werkzeug.Client(static(PAGES | pages)), "/")
    rules = Rules(Policy(missing=is_missing))
    site = Site(client, SiteURLs("http://localhost"), rules, compile_exclusions(["secret(%20|$)"]))
    purpose = Purpose(kind, is_speculative, suspicion_of(url, rules))
    request = QueuedRequest(url, purpose, is_judged=is_judged and bool(purpose.suspicion))
    return run_sync(Fetcher(site).fetch(request, "/".__eq__))


def states_of(result):
    return ", ".join(f"{url} {each.state}" for url, each in result.statuses.items())


STATES = {
    "a page": (PAGE, "Page", "/a read"),
    "a file": (PAGE, typed("image/png"), "/a read"),
    "a start page with no links": (START, typed("image/png"), "/a failed"),
    "a feed that is cut": (PAGE, (200, XML, "<rss><channel></rss>"), "/a failed"),
    "a 404": (PAGE, status(404), "/a dead"),
    "a 403": (PAGE, status(403), "/a refused"),
    "a 500": (PAGE, status(500), "/a failed"),
    "no answer": (PAGE, status(502), "/a failed"),
    "a loop": (PAGE, redirect("/a"), "/a failed"),
    "a redirect to a page": (PAGE, redirect("/page"), "/a read, /page read"),
    "a redirect to a page that was read": (PAGE, redirect("/"), "/a read"),
    "a redirect to a 404": (PAGE, redirect("/gone"), "/a read, /gone dead"),
    "a redirect to a 403": (PAGE, redirect("/403"), "/a read, /403 refused"),
    "a redirect to a 500": (PAGE, redirect("/500"), "/a read, /500 failed"),
    "a file's redirect to a 500": (FILE, redirect("/500"), "/a failed, /500 failed"),
    "a redirect to unreadable XML": (PAGE, redirect("/entities"), "/a read, /entities failed"),
    "a redirect to a login": (PAGE, redirect("/login"), "/a refused, /login read"),
    "missing, and then a login": (
        PAGE,
        redirect("/create"),
        "/a dead, /create read, /login read",
    ),
    "a redirect that is queued separately": (PAGE, redirect("/b+c"), "/a read"),
    "a redirect to an excluded login": (PAGE, redirect("/login/secret"), "/a refused"),
    "a page on another site": (PAGE, ELSEWHERE, "/a read"),
    "a login on another site": (PAGE, redirect("https://other.example/login"), "/a refused"),
    "a start page on another site": (START, ELSEWHERE, "/a failed"),
    "a page at another address": (PAGE, ON_HTTPS, "/a failed"),
    "a file at another address": (FILE, ON_HTTPS, "/a read"),
    "a download at another address": (DOWNLOAD, ON_HTTPS, "/a read"),
}


@pytest.mark.parametrize(("kind", "answer", "states"), STATES.values(), ids=STATES)
def test_states(kind, answer, states):
    assert states_of(fetch("/a", {"/a": answer}, kind)) == states


STATES_OF_MANGLED_LINKS = {
    "a raw space": ("/a b", "/a b read"),
    "a repair": ("/a+b", "/a+b read, /a%20b read"),
    "no repair": ("/c+d", "/c+d dead"),
    "a repair that is excluded": ("/secret+b", "/secret+b excluded"),
}


@pytest.mark.parametrize(
    ("url", "states"), STATES_OF_MANGLED_LINKS.values(), ids=STATES_OF_MANGLED_LINKS
)
def test_states_of_mangled_links(url, states):
    assert states_of(fetch(url, {"/a b": "Page"})) == states


VERDICTS = {
    "a 404": ("/a%20b", status(404), {}, "dead"),
    "a file that is not judged": ("/a%20b", status(404), {"is_judged": False}, "dead"),
    "a redirect to a 404": ("/a%20b", redirect("/gone"), {}, "dead"),
    "served, but missing by the policy": ("/a%20b", (200, {"X-Missing": "1"}, ""), {}, "dead"),
    "missing by the policy, and then sent to a login": ("/a%20b", redirect("/create"), {}, "dead"),
    "served": ("/a%20b", "Page", {}, "working"),
    "a 500": ("/a%20b", status(500), {}, "unconfirmed"),
    "a 403": ("/a%20b", status(403), {"is_judged": False}, None),
    "a speculative link": ("/a%20b", status(404), {"is_speculative": True}, None),
    "no space": ("/gone", "Page", {}, None),
    "only a letter encoded twice": ("/K%25C3%25B6ln", "Page", {"is_judged": False}, None),
    "a repair": ("/a+b", "Page", {}, "repairable"),
}


@pytest.mark.parametrize(("url", "answer", "options", "verdict"), VERDICTS.values(), ids=VERDICTS)
def test_verdicts(url, answer, options, verdict):
    judgement = fetch(url, {"/a b": answer}, **options).judgement
    assert (judgement and judgement.verdict) == verdict


def test_a_repair_that_has_gone_since_it_was_judged_keeps_its_verdict():
    answers = iter([typed("image/png")])
    result = fetch("/a+b", {"/a b": lambda path: next(answers, status(404))})
    assert (result.judgement.verdict, states_of(result)) == ("repairable", "/a+b read, /a%20b dead")


REDIRECTS = {
    "followed": ("/a", "/page", []),
    "not followed": ("/a", "/", ["/"]),
    "it adds a raw space": ("/a%20b", "/a b/", ["/a b/"]),
    "it adds a space": ("/a", "/page?c+d", ["/page?c+d"]),
    "it keeps the link's space": ("/a%20b", "/a%20b/", []),
}


@pytest.mark.parametrize(("url", "location", "links"), REDIRECTS.values(), ids=REDIRECTS)
def test_which_redirects_are_links(url, location, links):
    pages = {"/a": redirect(location), "/a b": redirect(location), "/a b/": "Page"}
    result = fetch(url, pages, is_judged=False)
    assert [link.url for link, _ in result.header_links[url]] == links


LOCK_OUTS = {
    "served": ("Page", False),
    "a slash is added": (redirect("/a/"), False),
    "a 500": (status(500), False),
    "a 404": (status(404), True),
    "sent home": (redirect("/"), True),
    "sent to another page": (redirect("/page"), True),
    "sent to another site": (ELSEWHERE, True),
    "sent to https": (ON_HTTPS, False),
}


@pytest.mark.parametrize(("answer", "may_be_lock_out"), LOCK_OUTS.values(), ids=LOCK_OUTS)
def test_what_may_be_a_lock_out(answer, may_be_lock_out):
    assert fetch("/a", {"/a": answer}).may_be_lock_out == may_be_lock_out
