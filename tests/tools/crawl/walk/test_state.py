"""Finding a URL again, for any purpose and in any order, never makes the crawl do less for it."""

from itertools import permutations, product
from typing import NamedTuple

import pytest
import werkzeug

from urlnorm_middleware.core.rules import Rules
from urlnorm_middleware.coroutines import run_sync
from urlnorm_middleware.tools.crawl.extract.documents import Document, Format
from urlnorm_middleware.tools.crawl.extract.links import Resolver
from urlnorm_middleware.tools.crawl.extract.places import LinkKind, place_of
from urlnorm_middleware.tools.crawl.options import Options
from urlnorm_middleware.tools.crawl.walk.requests import READ, SourcePage, Status
from urlnorm_middleware.tools.crawl.walk.results import Result
from urlnorm_middleware.tools.crawl.walk.state import CrawlState
from urlnorm_middleware.tools.crawl.walk.summary import Summary
from urlnorm_middleware.tools.site.in_process import InProcessClient
from urlnorm_middleware.tools.site.site import Site
from urlnorm_middleware.tools.site.urls import SiteURLs

ORIGIN = "http://localhost"
PLACES = {
    "speculative file": place_of("somewhere", LinkKind.FILE, is_speculative=True),
    "speculative page": place_of("somewhere", LinkKind.PAGE, is_speculative=True),
    "file": place_of("somewhere", LinkKind.FILE),
    "stylesheet": place_of("somewhere", LinkKind.STYLESHEET),
    "page": place_of("somewhere", LinkKind.PAGE),
    "sitemap": place_of("somewhere", LinkKind.SITEMAP),
}
PURPOSES = [*PLACES, *(f"redirect of a {purpose}" for purpose in PLACES), "start"]
URLS = ["/a", "/a%20b", "/a+b", "/a?q=x+y"]
FAILED = Status("failed", "it answered 500")


class Walk:
    """A crawl state that gets made-up results, and the requests that it has handed out."""

    def __init__(self):
        site = Site(InProcessClient(werkzeug.Client(None), "/"), SiteURLs(ORIGIN), Rules(None))
        flags = {"obeys_robots": False, "is_exhaustive": False, "is_strict": True}
        options = Options(max_pages=999, ignore=[], hints=None, **flags)
        self.state = CrawlState(site, options, lambda page: False)
        self.resolver = Resolver(site)
        self.requests = []

    def links(self, url, purpose):
        return ((self.resolver.resolve(ORIGIN, url, PLACES[purpose]), 1),)

    def find(self, url, purpose):
        run_sync(self.state.scope.add_links(self.links(url, purpose), SourcePage("/")))

    def drain(self, result_of=lambda request: Result({request.url: READ})):
        scheduler = self.state.scheduler
        while (request := scheduler.next_request()) or scheduler.enqueue_deferred():
            if request:
                self.requests.append(request)
                run_sync(self.state.record(request, result_of(request)))


class Treatment(NamedTuple):
    """What is done for a URL whose request fails."""

    is_requested: bool
    is_read_as_a_sheet: bool
    is_read_as_a_page: bool
    is_read_as_a_sitemap: bool
    is_judged: bool
    failure_counts: bool
    counts_as_a_start: bool


def treatment_of(url, purposes, is_drained_between):
    def result_of(request):
        return Result({request.url: READ, url: FAILED})

    walk = Walk()
    for number, purpose in enumerate(purposes):
        if purpose == "start":
            walk.state.scope.add_start_pages([url])
        elif purpose in PLACES:
            walk.find(url, purpose)
        else:
            walk.find(f"/old%20{number}", purpose.removeprefix("redirect of a "))
        if is_drained_between:
            walk.drain(result_of)
    walk.drain(result_of)
    kind = max((request.purpose.kind for request in walk.requests), default=-1)
    failed = [request for request in Summary(walk.state).unread if request.url == url]
    return Treatment(
        is_requested=bool(walk.requests),
        is_read_as_a_sheet=kind >= LinkKind.STYLESHEET,
        is_read_as_a_page=kind >= LinkKind.DOWNLOAD,
        is_read_as_a_sitemap=kind >= LinkKind.SITEMAP,
        is_judged=any(request.is_judged and request.url == url for request in walk.requests),
        failure_counts=bool(failed),
        counts_as_a_start=any(request.purpose.kind is LinkKind.START for request in failed),
    )


ALONE = {
    ("/a", "speculative file"): "",
    ("/a", "file"): "",
    ("/a", "speculative page"): "requested sheet page",
    ("/a", "stylesheet"): "requested sheet",
    ("/a", "page"): "requested sheet page counts",
    ("/a", "sitemap"): "requested sheet page sitemap counts",
    ("/a", "start"): "requested sheet page sitemap counts start",
    ("/a%20b", "speculative file"): "requested judged",
    ("/a%20b", "file"): "requested judged counts",
    ("/a%20b", "speculative page"): "requested sheet page judged",
    ("/a%20b", "page"): "requested sheet page judged counts",
    ("/a%20b", "redirect of a page"): "requested sheet page counts",
    ("/a?q=x+y", "speculative page"): "requested sheet page",
    ("/a?q=x+y", "stylesheet"): "requested sheet judged counts",
}


@pytest.mark.parametrize(("url", "purpose"), ALONE)
def test_what_is_done_for_a_link_for_one_purpose(url, purpose):
    names = "requested sheet page sitemap judged counts start".split()
    expected = Treatment(*(name in ALONE[url, purpose].split() for name in names))
    assert treatment_of(url, [purpose], is_drained_between=False) == expected


@pytest.mark.parametrize("first", PURPOSES)
@pytest.mark.parametrize("url", URLS)
def test_all_is_done_that_any_of_several_purposes_asks_for(url, first):
    alone = {
        purpose: treatment_of(url, [purpose], is_drained_between=False) for purpose in PURPOSES
    }
    others = [*permutations(PURPOSES, 1), *permutations(["speculative page", "file", "page"], 2)]
    for later, is_drained_between in product(others, [False, True]):
        purposes = first, *later
        treatment = treatment_of(url, purposes, is_drained_between)
        lost = {
            name
            for purpose in purposes
            for name, is_done in alone[purpose]._asdict().items()
            if is_done and not getattr(treatment, name)
        }
        assert lost == set(), (purposes, is_drained_between)


@pytest.mark.parametrize(("first", "second"), [("page", "page"), ("page", "speculative page")])
def test_a_purpose_that_asks_for_nothing_new_gets_no_request(first, second):
    walk = Walk()
    for purpose in (first, second):
        walk.find("/a%20b", purpose)
        walk.drain()
    assert len(walk.requests) == 1


@pytest.mark.parametrize("first", ["file", "speculative page", "stylesheet"])
def test_a_redirect_is_queued_for_each_purpose_and_counted_once(first):
    def result_of(request):
        if request.url != "/old%20name":
            return Result({request.url: READ})
        purpose = "page" if request.purpose[:2] == (LinkKind.PAGE, False) else first
        return Result(
            {request.url: READ}, header_links={request.url: walk.links("/new%20name", purpose)}
        )

    walk = Walk()
    for purpose in (first, "page"):
        walk.find("/old%20name", purpose)
        walk.drain(result_of)
    last = walk.requests[-1]
    assert (last.url, *last.purpose[:2]) == ("/new%20name", LinkKind.PAGE, False)
    occurrences = walk.state.suspects.by_url["/new%20name"].occurrences
    assert sum(each.count for each in occurrences.values()) == 1


@pytest.mark.parametrize("first", ["speculative page", "stylesheet"])
def test_the_terms_that_one_purpose_has_brought_are_new_for_another(first):
    walk = Walk()
    for purpose, number in product((first, "page"), range(60)):
        walk.find(f"/photo?id={number}&of=x+y", purpose)
    walk.drain()
    assert (len(walk.requests), Summary(walk.state).unread) == (60, [])


def test_speculative_links_do_not_use_up_the_queries_under_which_a_file_is_judged():
    walk = Walk()
    for number, purpose in enumerate(["speculative file"] * 3 + ["file"]):
        walk.find(f"/a+b.png?v={number}", purpose)
    walk.drain()
    assert [request.is_judged for request in walk.requests] == [True] * 4


@pytest.mark.parametrize(("problem", "state"), [(None, []), ("it is cut", ["failed"])])
def test_a_page_that_was_read_speculatively_counts_once_it_is_linked(problem, state):
    status = Status("failed", problem) if problem else READ
    result = Result({"/a": status}, document=Document("/a", Format.HTML, problem=problem))
    walk = Walk()
    for purpose in ("speculative page", "page"):
        walk.find("/a", purpose)
        walk.drain(lambda request: result)
    summary = Summary(walk.state)
    assert ([each.status.state for each in summary.unread], summary.linked_pages > 0) == (
        state,
        True,
    )


def test_a_start_page_counts_as_one_whichever_link_got_there_first():
    walk = Walk()
    walk.find("/old", "page")
    walk.state.scope.add_start_pages(["/a"])
    walk.drain(
        lambda request: Result(
            {request.url: READ, "/a": READ}, document=Document("/a", Format.HTML)
        )
    )
    assert walk.state.counts.start_pages == 1


def test_a_login_page_that_was_passed_over_is_read_once_it_is_linked():
    def result_of(request):
        login = f"/login?next={request.url}"
        if request.url.startswith("/login"):
            return Result({request.url: READ})
        statuses = {request.url: Status("refused"), login: READ}
        return Result(statuses, document=Document(login, Format.HTML), is_login_page=True)

    walk = Walk()
    for url in ("/a", "/b", "/login?next=/a", "/login?next=/b"):
        walk.find(url, "page")
        walk.drain(result_of)
    assert [request.url for request in walk.requests] == ["/a", "/b", "/login?next=/b"]
