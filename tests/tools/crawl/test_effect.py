"""What a visit means, as a table. No site is asked."""

from itertools import pairwise

import pytest

from urlnorm_middleware.tools.crawl.effect import effect_of, effect_of_unnamed_sitemap
from urlnorm_middleware.tools.crawl.entries import Entry
from urlnorm_middleware.tools.crawl.links import ANCHOR, LinkKind
from urlnorm_middleware.tools.crawl.sightings import Sighting, Suspicion
from urlnorm_middleware.tools.crawl.visit import Contents, Reply, ReplyKind, Visit
from urlnorm_middleware.tools.offline.verdicts import Judgement

PAGE = Entry("/a", LinkKind.PAGE)
START = Entry("/a", LinkKind.START)
FILE = Entry("/a", LinkKind.FILE)
DOWNLOAD = Entry("/a", LinkKind.DOWNLOAD)
SPACED = Entry("/a%20b", LinkKind.PAGE, suspicion=Suspicion.SPACE)
MANGLED = Entry("/a+b", LinkKind.PAGE, suspicion=Suspicion.MANGLED)
HTML = Contents(is_page=True, is_html=True)
BROKEN = Judgement("unconfirmed", is_broken=True)
REPAIRABLE = Judgement("repairable", "/a%20b", is_broken=True)


def to(link, suspicion=Suspicion.NONE):
    return Sighting("site", link, ANCHOR, LinkKind.PAGE, suspicion)


def visit(*targets, result=ReplyKind.SERVED, destination=None, **facts):
    """Each target redirects to the next, and the last has the result."""
    hops = [
        Reply(target, ReplyKind.REDIRECT, destination=to(following))
        for target, following in pairwise(targets)
    ]
    if destination is not None:
        result = ReplyKind.REDIRECT
    return Visit((*hops, Reply(targets[-1], result, "cause", destination)), **facts)


STATES = {
    "a page": (PAGE, visit("/a", contents=HTML), "/a read"),
    "a file": (PAGE, visit("/a"), "/a read"),
    "a start page with no links": (START, visit("/a"), "/a failed"),
    "a page that is cut": (PAGE, visit("/a", contents=Contents(problem="cut")), "/a failed"),
    "a 404": (PAGE, visit("/a", result=ReplyKind.NO_PAGE), "/a dead"),
    "a 403": (PAGE, visit("/a", result=ReplyKind.NO_PAGE, refusal="403"), "/a refused"),
    "a 500": (PAGE, visit("/a", result=ReplyKind.ERROR), "/a failed"),
    "no answer": (PAGE, Visit(failure="timeout"), "/a failed"),
    "a loop": (PAGE, Visit(is_loop=True), "/a failed"),
    "a guess that is no link": (PAGE, Visit(is_link=False), "/a dead"),
    "a page that was read before": (PAGE, Visit(), "/a read"),
    "a redirect to a page": (PAGE, visit("/a", "/b", contents=HTML), "/a read, /b read"),
    "a redirect to a 404": (PAGE, visit("/a", "/b", result=ReplyKind.NO_PAGE), "/a read, /b dead"),
    "a redirect to a 403": (
        PAGE,
        visit("/a", "/b", result=ReplyKind.NO_PAGE, refusal="403"),
        "/a read, /b refused",
    ),
    "a redirect to broken XML": (PAGE, visit("/a", "/b", failure="XML"), "/a read, /b failed"),
    "a redirect to a login": (
        PAGE,
        visit("/a", "/login", contents=HTML, refusal="login"),
        "/a refused, /login read",
    ),
    "a missing page that is sent to a login": (
        PAGE,
        visit("/a", "/login", contents=HTML, refusal="login", is_missing=True),
        "/a dead, /login read",
    ),
    "a file's redirect to a 500": (
        FILE,
        visit("/a", "/b", result=ReplyKind.ERROR),
        "/a failed, /b failed",
    ),
    "a redirect that is handed on": (PAGE, visit("/a", destination=to("/b")), "/a read"),
    "a redirect to a forbidden login": (
        PAGE,
        visit("/a", destination=to("/login"), refusal="login"),
        "/a refused",
    ),
    "a page on another site": (PAGE, visit("/a", result=ReplyKind.OTHER_SITE), "/a read"),
    "a login on another site": (
        PAGE,
        visit("/a", result=ReplyKind.OTHER_SITE, refusal="login"),
        "/a refused",
    ),
    "a start page on another site": (START, visit("/a", result=ReplyKind.OTHER_SITE), "/a failed"),
    "a page at another address": (PAGE, visit("/a", result=ReplyKind.OTHER_ADDRESS), "/a failed"),
    "a file at another address": (FILE, visit("/a", result=ReplyKind.OTHER_ADDRESS), "/a read"),
    "a download at another address": (
        DOWNLOAD,
        visit("/a", result=ReplyKind.OTHER_ADDRESS),
        "/a read",
    ),
    "a raw space": (PAGE._replace(link="/a b"), visit("/a%20b", contents=HTML), "/a b read"),
    "a repair": (MANGLED, visit("/a%20b", contents=HTML), "/a+b read, /a%20b read"),
    "a repair that is forbidden": (MANGLED, Visit(obstacle="robots"), "/a+b robots"),
    "a 404 whose repair is forbidden": (
        MANGLED,
        visit("/a+b", result=ReplyKind.NO_PAGE, obstacle="robots"),
        "/a+b robots",
    ),
}


@pytest.mark.parametrize(("entry", "visit", "states"), STATES.values(), ids=STATES)
def test_states(entry, visit, states):
    found = effect_of(entry, visit).states
    assert ", ".join(f"{link} {state}" for link, (state, *_) in found.items()) == states


VERDICTS = {
    "a 404": (SPACED, visit("/a%20b", result=ReplyKind.NO_PAGE, judgement=BROKEN), "dead"),
    "a file that is not judged": (SPACED, visit("/a%20b", result=ReplyKind.NO_PAGE), "dead"),
    "a redirect to a 404": (
        SPACED,
        visit("/a%20b", "/b", result=ReplyKind.NO_PAGE, judgement=BROKEN),
        "dead",
    ),
    "served, but missing by the policy": (SPACED, visit("/a%20b", is_missing=True), "dead"),
    "missing by the policy, and then sent to a login": (
        SPACED,
        visit("/a%20b", "/create", "/login", is_missing=True, refusal="login"),
        "dead",
    ),
    "served": (SPACED, visit("/a%20b", judgement=Judgement("working")), "working"),
    "a 500": (SPACED, visit("/a%20b", result=ReplyKind.ERROR, judgement=BROKEN), "unconfirmed"),
    "a 403": (SPACED, visit("/a%20b", result=ReplyKind.NO_PAGE, refusal="403"), None),
    "a guess": (SPACED._replace(is_guess=True), visit("/a%20b", result=ReplyKind.NO_PAGE), None),
    "no space": (PAGE, visit("/a", result=ReplyKind.NO_PAGE), None),
    "only a letter encoded twice": (
        PAGE._replace(link="/K%25C3%25B6ln"),
        visit("/K%25C3%25B6ln", result=ReplyKind.NO_PAGE),
        None,
    ),
    "a repair that has gone since": (
        MANGLED,
        visit("/a%20b", result=ReplyKind.NO_PAGE, judgement=REPAIRABLE),
        "repairable",
    ),
}


@pytest.mark.parametrize(("entry", "visit", "verdict"), VERDICTS.values(), ids=VERDICTS)
def test_verdicts(entry, visit, verdict):
    judgement = effect_of(entry, visit).judgement
    assert (judgement and judgement.verdict) == verdict


def followed(link, suspicion):
    first = Reply("/a", ReplyKind.REDIRECT, destination=to(link, suspicion))
    return Visit((first, Reply(link, ReplyKind.SERVED)))


REDIRECTS = {
    "followed": (PAGE, followed("/b", Suspicion.NONE), []),
    "handed on": (PAGE, visit("/a", destination=to("/b")), ["/b"]),
    "it brings a raw space": (SPACED, followed("/a b/", Suspicion.MANGLED), ["/a b/"]),
    "it brings a space": (PAGE, followed("/b?c+d", Suspicion.SPACE), ["/b?c+d"]),
    "it keeps the link's space": (SPACED, followed("/a%20b/", Suspicion.SPACE), []),
}


@pytest.mark.parametrize(("entry", "visit", "links"), REDIRECTS.values(), ids=REDIRECTS)
def test_which_redirects_are_links(entry, visit, links):
    assert [each.link for each, _ in effect_of(entry, visit).header_links["/a"]] == links


TURNED_AWAY = {
    "served": (visit("/a", contents=HTML), False),
    "a slash is added": (visit("/a", "/a/", contents=HTML), False),
    "a 500": (visit("/a", result=ReplyKind.ERROR), False),
    "a 404": (visit("/a", result=ReplyKind.NO_PAGE), True),
    "sent home": (visit("/a", destination=to("/")), True),
    "sent to another page": (visit("/a", "/b", contents=HTML), True),
    "sent to another site": (visit("/a", result=ReplyKind.OTHER_SITE), True),
}


@pytest.mark.parametrize(("visit", "is_turned_away"), TURNED_AWAY.values(), ids=TURNED_AWAY)
def test_what_may_be_a_lock_out(visit, is_turned_away):
    assert effect_of(PAGE, visit).is_turned_away == is_turned_away


UNNAMED = {
    "a sitemap": (visit("/a", contents=Contents()), ["read"]),
    "no answer": (Visit(failure="timeout"), ["failed"]),
    "a 404": (visit("/a", result=ReplyKind.NO_PAGE), []),
    "a 500": (visit("/a", result=ReplyKind.ERROR), []),
    "a loop": (Visit(is_loop=True), []),
    "a redirect home": (visit("/a", "/", contents=HTML), []),
}


@pytest.mark.parametrize(("visit", "states"), UNNAMED.values(), ids=UNNAMED)
def test_a_sitemap_that_nothing_names(visit, states):
    effect = effect_of_unnamed_sitemap(Entry("/a", LinkKind.SITEMAP), visit)
    assert [state for state, *_ in effect.states.values()] == states
