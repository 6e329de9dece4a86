import logging

import pytest

from tests import site
from tests.hosts import HOSTS, pages
from urlnorm_middleware import Event, Policy


def events_of(host, target, options=None, **request):
    events = []
    host(target, Policy(on_event=events.append, **options or {}), **request)
    return events


def test_a_redirect(host):
    referrer = "https://example.org/"
    assert events_of(host, "/wiki/New+York?a=b", headers={"Referer": referrer}, mount="/app") == [
        Event(
            method="GET",
            original="/app/wiki/New+York?a=b",
            result="/app/wiki/New%20York?a=b",
            kinds=frozenset({"plus"}),
            outcome="redirect",
            confirmed=True,
            applied=True,
            reason="the candidate answered 200",
            probes=2,
            referrer=referrer,
        )
    ]


@pytest.mark.parametrize(
    ("target", "options", "outcome", "result", "probes"),
    [
        ("/tags/c++", {}, "working", None, 0),
        ("/tags/c++", {"exists": site.exists}, "working", None, 0),
        ("/no+such", {}, "missing", None, 1),
        ("/docs%20", {}, "redirect", "/docs", 0),
        (
            "/docs/Q1+Q2+Results.pdf",
            {"action": "rewrite"},
            "rewrite",
            "/docs/Q1+Q2%20Results.pdf",
            2,
        ),
        ("/wiki/New+York", {"action": "report"}, "redirect", "/wiki/New%20York", 1),
        ("/a+b", {"action": "report", "when": "always"}, "redirect", "/a%20b", 0),
        ("/wiki/New+York", {"exclude": ["/wiki"]}, "skipped", None, 0),
        ("/tags/c++", {"when": "always"}, "skipped", None, 0),
    ],
)
def test_outcomes(host, target, options, outcome, result, probes):
    [event] = events_of(host, target, options)
    assert (event.outcome, event.result, event.probes) == (outcome, result, probes)
    assert event.applied == (options.get("action") != "report")


@pytest.mark.parametrize(
    ("target", "kinds"),
    [
        ("/a b", {"literal"}),
        ("/a?b c", {"literal"}),
        ("/a?b+c", {"query"}),
        ("/a%u0020b", {"encoded"}),
        ("/a+b%2520c%C2%A0d%E2%80%8Be%20", {"plus", "encoded", "unicode", "invisible", "edge"}),
    ],
)
def test_kinds(target, kinds):
    [event] = events_of(HOSTS["wsgi"], target, {"query": "percent"})
    assert (event.original, event.kinds) == (target, kinds)


@pytest.mark.parametrize("target", ["/docs?q=a+b", "/wiki/New%20York", "/50%25", "/phone/+49"])
def test_none_without_suspicion(host, target):
    assert events_of(host, target) == []


def test_one_log_line_without_the_query(host, caplog):
    caplog.set_level(logging.INFO, "urlnorm_middleware")
    host("/wiki/New+York?name=secret")
    assert caplog.messages == [
        "redirect: GET /wiki/New+York -> /wiki/New%20York (the candidate answered 200)"
    ]


def test_a_working_page_is_logged_too(host, caplog):
    caplog.set_level(logging.INFO, "urlnorm_middleware")
    host("/a+b", None, pages({"/a+b": 200}))
    assert caplog.messages == ["working: GET /a+b (the app answered 200)"]


def test_control_characters_stay_out_of_the_log(caplog):
    caplog.set_level(logging.INFO, "urlnorm_middleware")
    HOSTS["wsgi"]("/a+b\x1b\n.", Policy(action="report"))
    assert caplog.messages == [
        "redirect (report only): GET /a+b%1B%0A. -> /a+b%1B."
        " (no candidate was found, so the path is trimmed)"
    ]


def test_a_callback_that_raises_is_logged(host, caplog):
    reply = host("/wiki/New+York", Policy(on_event=lambda event: 1 / 0))
    assert reply.location == "/wiki/New%20York"
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]


def test_always_warns_once_where_there_is_no_raw_target(host, caplog):
    get = host.client(Policy(when="always"))
    get("/a+b")
    get("/c+d")
    if host.has_raw:
        assert caplog.messages == []
    else:
        [message] = caplog.messages
        assert "no raw target" in message


@pytest.mark.parametrize(
    ("target", "options", "confirmed"),
    [
        ("/wiki/New+York", {}, True),
        ("/wiki/New+York", {"action": "report"}, True),
        ("/wiki/New+York", {"action": "rewrite"}, True),
        ("/wiki/New+York", {"exists": site.exists}, True),
        ("/docs%20", {"exists": "/docs".__eq__}, True),
        ("/night%20shift", {"exists": "/night-shift".__eq__, "slug": "-"}, True),
        ("/docs%20", {}, False),
        ("/docs%20", {"exists": "/other".__eq__}, False),
        ("/night%20shift", {"slug": "-"}, False),
        ("/K%25C3%25B6ln", {"action": "report"}, False),
        ("/wiki/New+York", {"when": "always"}, False),
        ("/tags/c++", {}, False),
    ],
)
def test_confirmed_tells_evidence_from_a_guess(target, options, confirmed):
    [event] = events_of(HOSTS["wsgi"], target, options)
    assert event.confirmed is confirmed
