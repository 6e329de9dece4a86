"""A crawl ends on a site that has no end, and loses nothing on one that has."""

import re
from itertools import combinations
from urllib.parse import quote

import pytest
import werkzeug

from tests.tools.crawl.planted import links, redirect, static
from tests.tools.crawl.sites.parts import word
from urlnorm_middleware.testing import assert_no_mangled_links
from urlnorm_middleware.tools.crawl.walk.traps import series_of


def by_target(view, requests):
    def app(environ, start_response):
        query = environ["QUERY_STRING"]
        requests.append(target := environ["PATH_INFO"] + (query and f"?{query}"))
        is_special = target in ("/robots.txt", "/sitemap.xml")
        return static({} if is_special else {"*": view(target)})(environ, start_response)

    return app


def outcome(view, **keywords):
    """Return the helper's report, which is empty for a pass, and the targets that it requested."""
    requests = []
    try:
        assert_no_mangled_links(werkzeug.Client(by_target(view, requests)), **keywords)
    except AssertionError as error:
        return str(error), requests
    return "", requests


def chain(length, extra=lambda n, target: ""):
    """Pages /n/0 to /n/LENGTH, each linked from the one before. The last has a bad link."""

    def view(target):
        if not target.startswith("/n/"):
            return links("/n/0")
        n = int(target[3:])
        return links(f"/n/{n + 1}" if n < length else "/a b") + extra(n, target)

    return view


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("/events/2026/12", "/events/2026-12-24/", True),
        ("/cal?month=1", "/cal?month=12", True),
        ("/a%20b/1", "/a%20b/2", True),
        ("/K%C3%B6ln", "/K%C3%B7ln", False),
        ("/a-b", "/a/b", False),
    ],
)
def test_what_a_series_is(one, other, is_same):
    assert (series_of(one) == series_of(other)) == is_same


@pytest.mark.parametrize(
    ("extra", "is_read"),
    [
        (lambda n, target: word(n), True),
        (lambda n, target: word(n // 90), True),
        (lambda n, target: f"<img src=/photo/{n}.jpg>", True),
        (lambda n, target: f"Page {n} x{n}y", False),
        (lambda n, target: f"<script>{word(n)}</script><p title={word(n)}>", False),
        (lambda n, target: links(f"/enter?next={quote(target, '')}"), False),
    ],
    ids=["words", "rare words", "images", "numbers", "unseen words", "a return URL"],
)
def test_a_series_goes_on_while_it_shows_something_new(extra, is_read):
    report, _ = outcome(chain(300, extra))
    assert ("/a b" in report) == is_read


def test_a_series_gets_a_hundred_idle_hops():
    assert "/a b" in outcome(chain(100))[0]


def test_a_link_that_was_left_out_is_read_if_it_is_reached_another_way():
    left_out = f"/n/{len(outcome(chain(300))[1]) - 3}"
    book = {f"/{word(n)}": links(f"/{word(n + 1)}") for n in range(150)}
    book |= {"/": links("/n/0", "/a"), f"/{word(150)}": links(left_out)}
    assert left_out in outcome(lambda target: book.get(target) or chain(300)(target))[1]


PAIRS = [f"{name}=on" for name in "abcdefgh"]
QUERIES = ["&".join(each) for size in (1, 2, 3) for each in combinations(PAIRS, size)]


def filters(extra=lambda n: ""):
    def view(target):
        query = target.partition("?")[2]
        if query not in QUERIES:
            return links(*(f"/?{each}" for each in QUERIES))
        return links("/a b") if query == QUERIES[-1] else extra(QUERIES.index(query))

    return view


@pytest.mark.parametrize(
    ("extra", "is_read"),
    [
        (lambda n: word(n // 15), True),
        (lambda n: f"<img src=/{n}.jpg>", True),
        (lambda n: f"<img src=/thumb?id={n}>", True),
        (lambda n: f"{n} hats", False),
        (lambda n: links(f"/enter?next=/{n}"), False),
        (lambda n: redirect(f"/?{QUERIES[n + 1]}") if n == 10 else "", False),
    ],
    ids=["words", "paths", "pairs", "numbers", "a return URL", "a redirect"],
)
def test_combinations_go_on_while_they_show_something_new(extra, is_read):
    report, requests = outcome(filters(extra))
    assert ("/a b" in report) == is_read
    assert {f"/?{pair}" for pair in PAIRS} <= {*requests}


def test_twenty_idle_combinations_end_a_path():
    _, requests = outcome(filters())
    assert len([each for each in requests if "&" in each]) == 20


def test_links_that_differ_only_in_the_return_url_end_sooner():
    rows = links(*(f"/row?filters=o%3D{n}" for n in range(50)))
    _, requests = outcome(lambda target: rows if target == "/" else "A row")
    assert len([each for each in requests if each.startswith("/row")]) == 1 + 5


@pytest.mark.parametrize("view", [chain(300), filters()], ids=["series", "filters"])
@pytest.mark.slow
def test_exhaustive_turns_both_rules_off(crawl, view):
    assert "/a b" in outcome(view, exhaustive=True)[0]
    assert crawl(by_target(view, []), "--exhaustive").code == 1


@pytest.mark.parametrize(
    ("known", "link", "waits"),
    [
        ("o=1.2", "o=-2.1", True),
        ("o=1.2", "o=1.3", False),
        ("o=1", "p=1", False),
        ("o=1", "o=1&p", False),
        ("t=red+hat", "t=hat%20red", True),
        ("a=1;b=2", "b=2&a=1", True),
        ("id=a1", "id=1a", False),
        ("back=o%3D1", "back=p%3D2", True),
        ("next=/a", "next=https%3A%2F%2Fb", True),
    ],
)
def test_which_links_only_combine_known_filters(known, link, waits):
    _, requests = outcome(lambda target: links(f"/?{known}", f"/?{link}", "/1", "/2"))
    assert (requests[-1] == f"/?{link}") == waits


def test_the_advice_at_the_limit_names_a_parameter():
    def view(target):
        number = len(target) + sum(target.encode())
        return links(*(f"/{word(number + n)}?page=1&sid={word(number)}" for n in range(3)))

    report, _ = outcome(view, max_pages=30)
    assert "exclude=[r'[?&;]page=']" in report


def test_no_series_starves_the_others():
    pages = {"/": links(*(f"/n/{n}" for n in range(500)), "/x"), "/x": links("/y")}
    report, _ = outcome(lambda target: (pages | {"/y": links("/a b")}).get(target, ""), max_pages=9)
    assert "/a b" in report


@pytest.mark.parametrize(
    "shape", ["/cal/{n}", "/cal-{n}.html", "/it's%20on?day={n}", "/find?q={word}"]
)
def test_the_advice_at_the_limit_ends_the_trap(shape):
    def view(target, state={"n": 0}):  # noqa: B006
        state["n"] += 1
        trap = links(shape.format(n=state["n"], word=word(state["n"])))
        return trap + links("/about")

    report, _ = outcome(view, max_pages=30)
    [pattern] = re.findall(r"exclude=\[r'(.*)'\]", report)
    report, requests = outcome(view, max_pages=30, exclude=[pattern])
    assert (report, requests[2:]) == ("", ["/", "/about"])


def test_a_link_and_its_repair_count_as_one(crawl):
    site = {f"/a {name}": "" for name in "bcd"}
    run = crawl(site | {"/": links("/a+b", "/a+c", "/a+d")}, "--max-pages", 4)
    assert (run.json["pages"], run.json["complete"]) == (4, True)
