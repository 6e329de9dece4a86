"""The option `missing`: what counts as "no such page"."""

import pytest

from tests.hosts import pages
from urlnorm_middleware import Policy


@pytest.mark.parametrize(
    ("options", "status", "is_missing"),
    [
        ({}, 422, True),
        ({}, 410, False),
        ({"missing": [410]}, 410, True),
        ({"missing": [410]}, 404, False),
        ({"overrides": {"/a+": {"missing": {410}}}}, 410, True),
    ],
)
def test_it_judges_the_request_and_its_candidates_alike(host, options, status, is_missing):
    reply = host("/a+b+c", Policy(**options), lambda seen: 200 if seen.path == "/a+b c" else status)
    assert reply.location == ("/a+b%20c" if is_missing else None)


def test_a_callable_gets_the_decoded_path_below_the_mount(host):
    asked = []

    def missing(path, status, headers):
        asked.append((path, status, headers["x-page"]))
        return headers["x-page"] == "none"

    view = pages({"/ö+b": (200, {"X-Page": "none"}, b""), "/ö b": (404, {"X-Page": "odd"}, b"")})
    host("/%C3%B6+b", Policy(missing=missing), view, mount="/app")
    assert asked == [("/ö+b", 200, "none"), ("/ö b", 404, "odd")]


@pytest.mark.parametrize("action", ["redirect", "rewrite"])
@pytest.mark.parametrize("failing", ["/a+b ", "/a b "])
def test_if_it_raises_the_request_goes_on_unchanged(host, caplog, failing, action):
    events = []
    policy = Policy(
        action=action, missing=lambda path, *_: path != failing or 1 / 0, on_event=events.append
    )
    reply = host("/a+b%20", policy, pages({"/a b ": 200}))
    assert (reply.status, reply.body) == (404, b"/a+b ")
    assert [(event.outcome, event.reason) for event in events] == [("skipped", "missing raised")]
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [
        ZeroDivisionError
    ]
