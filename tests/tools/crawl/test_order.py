"""A report depends neither on which answer comes first, nor on the order of a page's links."""

import asyncio
import random
import threading
import time
import tracemalloc
from collections import Counter
from itertools import permutations

import pytest

from tests.clock import GIVE_UP_SECONDS
from tests.tools.crawl.planted import HTML, links
from tests.tools.crawl.sites.parts import BAD, LOGIN, page, site, status, word
from urlnorm_middleware.tools.crawl.crawler import Crawler
from urlnorm_middleware.tools.crawl.walk.state import CrawlState

TWO_PATIENT_REQUESTS = "--concurrency", 2, "--timeout", GIVE_UP_SECONDS


def shop():
    """Whether the bad link is seen depends on which combinations of filters are read."""
    filters = [f"{name}={value}" for name in "abc" for value in "xyz"]

    def listing(query):
        chosen = ["=".join(pair) for pair in query]
        more = [[*chosen, each] for each in filters if each not in chosen and len(chosen) < 3]
        hat = sum(map(filters.index, chosen)) // 4
        return page(f"/hat-{hat}", *(f"/?{'&'.join(each)}" for each in more))

    hats = {f"/hat-{n}": page(f"/tags/New+York?from={n}", f"/no%20such{n}") for n in range(7)}
    return site({"/": listing} | hats)


def calendar():
    def month(path, query):
        number = int(path[1:])
        others = (f"/{number + step}" for step in (-2, -1, 1, 2) if number + step > 0)
        return page(*others, *["/tags/New+York"] * (number % 50 == 0), body=word(number % 12))

    return site({"/": page("/1")}, month)


def redirects():
    routes = {"/": page(*(f"/old/{n}" for n in range(60)), "/new/1", "/members/1")}
    for n in range(60):
        destination = [f"/new/{n % 4}", f"/old/{n - 1}", f"/login?next=/{n}", "/gone"][n % 7 % 4]
        routes[f"/old/{n}"] = status(302, Location=destination)
    routes |= {f"/new/{n}": page(f"/old/{n}", "/tags/New+York") for n in range(4)}
    return site(routes | {"/login": page("/tags/New+York", body=LOGIN), "/members/1": status(403)})


def a_fifth_fails():
    """Runs of every role get no answer. Whether they are in a row must not depend on timing."""
    chance = random.Random(5)
    roles = ['<a href="/{}">', '<img src="/{}%20x.png">', '<p data-href="/{}">']
    names = [word(n) for n in range(180)]
    failing = {*names[20:31], *names[70:82], *names[130:139], *chance.sample(names, 4)}
    home = "".join(roles[number // 60].format(name) for number, name in enumerate(names))

    def answer(path, query):
        name = path[1:].removesuffix(" x.png")
        if name in failing:
            return status(503)
        return page(f"/tags/New+York?from={name}") if name in names else status(404)

    return site({"/": page(body=home)}, answer)


def with_random_delays(app, seed):
    chance = random.Random(seed)

    def delayed(environ, start_response):
        time.sleep(chance.choice([0, 0, 0.002, 0.006]))
        return app(environ, start_response)

    return delayed


@pytest.mark.parametrize("flags", [[], ["--max-pages", 40]], ids=["whole", "cut by the limit"])
@pytest.mark.parametrize("make", [shop, calendar, redirects, a_fifth_fails])
@pytest.mark.slow
def test_the_same_site_gets_the_same_report(crawl, hurried, make, flags):
    reports = []
    for seed, concurrency in enumerate([1, 4, 64]):
        run = crawl(with_random_delays(make(), seed), "--concurrency", concurrency, *flags)
        reports.append((run.code, (run.out + run.err).replace(run.url, "")))
    assert reports == [reports[0]] * 3
    assert run.json["pages"] > 3


@pytest.mark.slow
def test_where_a_fetch_stops_does_not_depend_on_the_fetches_that_ended_meanwhile(crawl):
    def requests(concurrency):
        run = crawl(with_random_delays(redirects(), 0), "--concurrency", concurrency)
        return Counter(path for path in run.requests if path.startswith("/new/"))

    assert requests(1) == requests(64)


def only_under(*queries):
    return lambda query: page(body="A page") if [*dict(query).values()] in queries else status(404)


SHUFFLED = {
    "served under one query": (
        links("/tags/New+York?page=2") + "|" + links("/tags/New+York"),
        {"/tags/New+York": only_under(["2"])},
        BAD,
    ),
    "repaired under one of four queries": (
        "|".join(links(f"/tags/New+York?page={n}") for n in "1234"),
        {"/tags/New York": only_under(["4"])},
        BAD,
    ),
    "a file that is repaired under one of four queries": (
        "|".join(f"<img src=/tags/New+York?size={n}>" for n in "1234"),
        {"/tags/New York": only_under(["1"])},
        BAD,
    ),
    "a file, a page and a speculative link": (
        "<img src=/tags/New+York>|<a href=/tags/New+York>|<p data-a=/tags/New+York>",
        {},
        BAD,
    ),
    "a redirect and the link that it leads to": (
        "<a href=/old>|<a href=/tags/New+York>|<a href=/tags/New%20York>",
        {"/old": status(301, Location="/tags/New+York")},
        BAD,
    ),
}


@pytest.mark.parametrize(("html", "routes", "found"), SHUFFLED.values(), ids=SHUFFLED)
@pytest.mark.slow
def test_the_order_of_a_pages_links_changes_no_finding(crawl, html, routes, found):
    reports = set()
    for order in permutations(html.split("|")):
        run = crawl(site({"/": page(body="".join(order))} | routes), "--strict")
        assert run.each("canonical") == found, order
        reports.add(str(run.json["findings"]).replace(run.url, ""))
    assert len(reports) == 1


@pytest.mark.slow
def test_a_slow_page_does_not_hold_up_the_requests_behind_it(crawl):
    others, all_were_asked = [], threading.Event()

    def other(path):
        others.append(path)
        if len(others) == 200:
            all_were_asked.set()
        return ""

    pages = {f"/{n}": other for n in range(200)}
    slow = {"/slow": lambda path: "" if all_were_asked.wait(GIVE_UP_SECONDS) else (500, {}, b"")}
    run = crawl({"/": links("/slow", *pages)} | slow | pages, *TWO_PATIENT_REQUESTS)
    assert run.code == 0, run.err


@pytest.mark.no_cover
@pytest.mark.slow
def test_a_result_that_waits_to_be_recorded_holds_no_body(crawl):
    large, served, all_were_served = links("/").encode() * 100_000, [], threading.Event()

    def large_page(path):
        served.append(path)
        if len(served) == 12:
            all_were_served.set()
        return 200, HTML, b"<!--" + large + b"-->" + large[:200_000]

    pages = {f"/{n}": large_page for n in range(12)}
    slow = {"/slow": lambda path: "" if all_were_served.wait(GIVE_UP_SECONDS) else (500, {}, b"")}
    tracemalloc.start()
    run = crawl({"/": links("/slow", *pages)} | slow | pages, *TWO_PATIENT_REQUESTS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.code == 0, run.err
    assert peak < 8 * len(large)


def test_what_was_found_behind_a_page_that_ends_the_crawl_is_reported(crawl):
    was_repaired = threading.Event()

    def busy(path):
        was_repaired.wait(GIVE_UP_SECONDS)
        return 429, {"Retry-After": "3600"}, b""

    pages = {"/": links("/busy", "/a+b", "/last"), "/busy": busy, "/a b": ""}
    run = crawl(pages | {"/last": lambda path: was_repaired.set() or ""}, *TWO_PATIENT_REQUESTS)
    assert (run.each("verdict"), run.json["complete"]) == ({"/a+b": "repairable"}, False)
    assert run.json["unread_links"][0]["cause"] == "the crawl ended first"


def test_a_fetch_that_ends_while_another_is_recorded_waits_for_it(crawl, monkeypatch):
    is_recording, other_has_ended, log = threading.Event(), threading.Event(), []
    record, fetch = CrawlState.record, Crawler._fetch

    async def slow_record(self, request, result):
        log.append(f"start {request.url}")
        if request.url == "/many":  # As it pauses in a long list of links.
            is_recording.set()
            while not other_has_ended.is_set():
                await asyncio.sleep(0.001)
        await record(self, request, result)
        log.append(f"end {request.url}")

    async def noted_fetch(self, request, was_read):
        result = await fetch(self, request, was_read)
        if request.url == "/other":
            other_has_ended.set()
        return result

    monkeypatch.setattr(CrawlState, "record", slow_record)
    monkeypatch.setattr(Crawler, "_fetch", noted_fetch)
    site = {"/": links("/many", "/other"), "/many": ""}
    site["/other"] = lambda path: (is_recording.wait(GIVE_UP_SECONDS) and "") or ""
    assert crawl(site, *TWO_PATIENT_REQUESTS).code == 0
    assert log[-4:] == ["start /many", "end /many", "start /other", "end /other"]
