"""Meeting a link again, in any role and order, never weakens what is done for it."""

from itertools import permutations, product
from typing import NamedTuple

import pytest
import werkzeug

from urlnorm_middleware.core.rules import Rules
from urlnorm_middleware.coroutines import run_sync
from urlnorm_middleware.tools.crawl.effect import READ, Effect
from urlnorm_middleware.tools.crawl.entries import Entry, Standing
from urlnorm_middleware.tools.crawl.ledger import Ledger
from urlnorm_middleware.tools.crawl.links import LinkKind, place_of
from urlnorm_middleware.tools.crawl.options import Options
from urlnorm_middleware.tools.crawl.sightings import Resolver
from urlnorm_middleware.tools.crawl.visit import Contents
from urlnorm_middleware.tools.site.addresses import Addresses
from urlnorm_middleware.tools.site.in_process import InProcessClient
from urlnorm_middleware.tools.site.site import Site

ORIGIN = "http://localhost"
PLACES = {
    "guessed file": place_of("somewhere", LinkKind.FILE, is_guess=True),
    "guessed page": place_of("somewhere", LinkKind.PAGE, is_guess=True),
    "file": place_of("somewhere", LinkKind.FILE),
    "stylesheet": place_of("somewhere", LinkKind.STYLESHEET),
    "page": place_of("somewhere", LinkKind.PAGE),
    "sitemap": place_of("somewhere", LinkKind.SITEMAP),
}
ROLES = [*PLACES, *(f"redirect of a {role}" for role in PLACES), "start"]
LINKS = ["/a", "/a%20b", "/a+b", "/a?q=x+y"]
PAGE = Contents(is_page=True, is_html=True)
FAILED = Standing("failed", "it answered 500")


class Bench:
    """A ledger, and the entries of the turns that it has handed out."""

    def __init__(self):
        site = Site(InProcessClient(werkzeug.Client(None), "/"), Addresses(ORIGIN), Rules(None))
        flags = {"obeys_robots": False, "is_exhaustive": False, "is_strict": True}
        self.ledger = Ledger(site, Options(max_pages=999, ignore=[], ways_out=None, **flags))
        self.resolver = Resolver(site)
        self.turns = []

    def sightings(self, link, role):
        return ((self.resolver.sighting(ORIGIN, link, PLACES[role]), 1),)

    def see(self, link, role):
        run_sync(
            self.ledger.admission.admit(self.sightings(link, role), "/", Entry("/", LinkKind.START))
        )

    def play(self, effect_of):
        while (
            turn := self.ledger.schedule.take_turn()
        ) or self.ledger.schedule.release_combinations():
            if turn:
                self.turns.append(turn.entry)
                run_sync(self.ledger.record(turn, effect_of(turn.entry)))


class Care(NamedTuple):
    """What is done for a link whose request fails."""

    is_requested: bool
    is_read_as_a_sheet: bool
    is_read_as_a_page: bool
    is_read_as_a_sitemap: bool
    is_judged: bool
    failure_counts: bool
    counts_as_a_start: bool


def care_for(link, roles, is_played_between):
    def effect_of(entry):
        return Effect({entry.link: READ, link: FAILED}, {})

    bench = Bench()
    for number, role in enumerate(roles):
        if role == "start":
            bench.ledger.admission.admit_start_pages([link])
        elif role in PLACES:
            bench.see(link, role)
        else:
            bench.see(f"/old%20{number}", role.removeprefix("redirect of a "))
        if is_played_between:
            bench.play(effect_of)
    bench.play(effect_of)
    kind = max((entry.kind for entry in bench.turns), default=-1)
    failed = [line.entry for line in bench.ledger.account().unread if line.entry.link == link]
    return Care(
        is_requested=bool(bench.turns),
        is_read_as_a_sheet=kind >= LinkKind.STYLESHEET,
        is_read_as_a_page=kind >= LinkKind.DOWNLOAD,
        is_read_as_a_sitemap=kind >= LinkKind.SITEMAP,
        is_judged=any(entry.is_judged and entry.link == link for entry in bench.turns),
        failure_counts=bool(failed),
        counts_as_a_start=any(entry.kind is LinkKind.START for entry in failed),
    )


ALONE = {
    ("/a", "guessed file"): "",
    ("/a", "file"): "",
    ("/a", "guessed page"): "requested sheet page",
    ("/a", "stylesheet"): "requested sheet",
    ("/a", "page"): "requested sheet page counts",
    ("/a", "sitemap"): "requested sheet page sitemap counts",
    ("/a", "start"): "requested sheet page sitemap counts start",
    ("/a%20b", "guessed file"): "requested judged",
    ("/a%20b", "file"): "requested judged counts",
    ("/a%20b", "guessed page"): "requested sheet page judged",
    ("/a%20b", "page"): "requested sheet page judged counts",
    ("/a%20b", "redirect of a page"): "requested sheet page counts",
    ("/a?q=x+y", "guessed page"): "requested sheet page",
    ("/a?q=x+y", "stylesheet"): "requested sheet judged counts",
}


@pytest.mark.parametrize(("link", "role"), ALONE)
def test_what_is_done_for_a_link_in_one_role(link, role):
    names = "requested sheet page sitemap judged counts start".split()
    expected = Care(*(name in ALONE[link, role].split() for name in names))
    assert care_for(link, [role], is_played_between=False) == expected


@pytest.mark.parametrize("first", ROLES)
@pytest.mark.parametrize("link", LINKS)
def test_in_several_roles_all_is_done_that_any_of_them_asks_for(link, first):
    alone = {role: care_for(link, [role], is_played_between=False) for role in ROLES}
    others = [*permutations(ROLES, 1), *permutations(["guessed page", "file", "page"], 2)]
    for later, is_played_between in product(others, [False, True]):
        roles = first, *later
        care = care_for(link, roles, is_played_between)
        lost = {
            name
            for role in roles
            for name, is_done in alone[role]._asdict().items()
            if is_done and not getattr(care, name)
        }
        assert lost == set(), (roles, is_played_between)


@pytest.mark.parametrize(("first", "second"), [("page", "page"), ("page", "guessed page")])
def test_a_role_that_asks_for_nothing_new_gets_no_turn(first, second):
    bench = Bench()
    for role in (first, second):
        bench.see("/a%20b", role)
        bench.play(lambda entry: Effect({entry.link: READ}, {}))
    assert len(bench.turns) == 1


@pytest.mark.parametrize("first", ["file", "guessed page", "stylesheet"])
def test_a_redirect_is_handed_on_in_each_role_and_counted_once(first):
    def effect_of(entry):
        if entry.link != "/old%20name":
            return Effect({entry.link: READ}, {})
        role = "page" if entry.role[:2] == (LinkKind.PAGE, False) else first
        return Effect({entry.link: READ}, {entry.link: bench.sightings("/new%20name", role)})

    bench = Bench()
    for role in (first, "page"):
        bench.see("/old%20name", role)
        bench.play(effect_of)
    assert bench.turns[-1][:3] == ("/new%20name", LinkKind.PAGE, False)
    uses = bench.ledger.account().suspects["/new%20name"].uses
    assert sum(each.count for each in uses.values()) == 1


@pytest.mark.parametrize("first", ["guessed page", "stylesheet"])
def test_the_terms_that_one_role_has_brought_are_new_for_another(first):
    bench = Bench()
    for role, number in product((first, "page"), range(60)):
        bench.see(f"/photo?id={number}&of=x+y", role)
    bench.play(lambda entry: Effect({entry.link: READ}, {}))
    assert (len(bench.turns), bench.ledger.account().unread) == (60, [])


def test_guesses_do_not_use_up_the_queries_under_which_a_file_is_judged():
    bench = Bench()
    for number, role in enumerate(["guessed file"] * 3 + ["file"]):
        bench.see(f"/a+b.png?v={number}", role)
    bench.play(lambda entry: Effect({entry.link: READ}, {}))
    assert [entry.is_judged for entry in bench.turns] == [True] * 4


@pytest.mark.parametrize(("problem", "state"), [(None, []), ("it is cut", ["failed"])])
def test_a_page_that_was_read_as_a_guess_counts_once_it_is_linked(problem, state):
    standing = Standing("failed", problem) if problem else READ
    effect = Effect({"/a": standing}, {}, ("/a", PAGE._replace(problem=problem)))
    bench = Bench()
    for role in ("guessed page", "page"):
        bench.see("/a", role)
        bench.play(lambda entry: effect)
    account = bench.ledger.account()
    assert ([line.state for line in account.unread], account.pages > 0) == (state, True)


def test_a_start_page_counts_as_one_whichever_link_got_there_first():
    bench = Bench()
    bench.see("/old", "page")
    bench.ledger.admission.admit_start_pages(["/a"])
    bench.play(lambda entry: Effect({entry.link: READ, "/a": READ}, {}, ("/a", PAGE)))
    assert bench.ledger.account().census.start_pages == 1


def test_a_login_page_that_was_passed_over_is_read_once_it_is_linked():
    def effect_of(entry):
        login = f"/login?next={entry.link}"
        if entry.link.startswith("/login"):
            return Effect({entry.link: READ}, {})
        states = {entry.link: Standing("refused"), login: READ}
        return Effect(states, {}, (login, PAGE), is_login_page=True)

    bench = Bench()
    for link in ("/a", "/b", "/login?next=/a", "/login?next=/b"):
        bench.see(link, "page")
        bench.play(effect_of)
    assert [entry.link for entry in bench.turns] == ["/a", "/b", "/login?next=/b"]
