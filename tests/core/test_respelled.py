"""A server that respells the target: no redirect leads to what the client has just sent."""

from urllib.parse import quote, unquote

import pytest

from tests.hosts import HOSTS, pages
from urlnorm_middleware import Policy

PAGES = {"/north depot": 200, "/Köln Hbf": 200, "/Köln": 200}
POLICIES = [
    Policy(),
    Policy(action="rewrite"),
    Policy(when="canonical"),
    Policy(exists=PAGES.__contains__),
    Policy(when="always"),
]
with_raw_target = pytest.mark.parametrize("name", [name for name in HOSTS if HOSTS[name].has_raw])


def left_encoded(name, target, policy=None, view=None, raw=None, **request):
    """Send a target through a server that does not decode it."""
    path, mark, query = target.partition("?")
    raw = raw or path
    keys = {"RAW_URI": raw} if HOSTS[name].run is None else {"raw_path": raw.encode()}
    encoded = quote(path, "/+") + mark + query
    return HOSTS[name](encoded, policy, view or pages(PAGES), **keys, **request)


@with_raw_target
@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("target", ["/north%20depot", "/K%C3%B6ln%20Hbf?a=b"])
def test_a_correct_link_is_served(name, policy, target):
    reply = left_encoded(name, target, policy)
    assert (reply.status, reply.body.decode()) == (200, unquote(target))
    assert not any(seen.is_probe for seen in reply.seen)


def test_a_link_with_no_space_is_served():
    assert left_encoded("wsgi", "/K%C3%B6ln").body.decode() == "/Köln"


@pytest.mark.parametrize("target", ["/north+depot", "/north%2520depot"])
def test_a_mangled_link_is_still_redirected(target):
    assert left_encoded("wsgi", target).location == "/north%20depot"


@pytest.mark.parametrize(
    ("raw", "mount", "prefix"),
    [
        ("/app/north%20depot", "/app", None),
        ("/north%20depot", "/app", None),
        ("/app/north%20depot", "", "/app"),
        ("http://site/north%20depot", "", None),
    ],
    ids=["mount", "mount not sent", "public prefix", "whole URL"],
)
def test_the_raw_target_may_have_a_prefix(raw, mount, prefix):
    policy = Policy(public_prefix=prefix)
    assert left_encoded("wsgi", "/north%20depot", policy, raw=raw, mount=mount).status == 200


def test_a_raw_target_that_only_ends_alike_is_redirected():
    assert left_encoded("wsgi", "/K%C3%B6ln", raw="/public/K%C3%B6ln").status == 301


def test_a_query_that_is_respelled_ends_at_the_page():
    target, policy = "/north%20depot?a+b", Policy(query="percent")
    for _ in range(2):
        target = left_encoded("wsgi", target, policy).location
    assert left_encoded("wsgi", target, policy).body == b"/north depot?a%20b"


def test_a_post_is_served_with_its_body():
    policy = Policy(exists=PAGES.__contains__)
    [seen] = left_encoded("wsgi", "/north%20depot", policy, method="POST", body=b"x").seen
    assert (seen.path, seen.body) == ("/north depot", b"x")


@pytest.mark.parametrize("options", [{}, {"when": "always"}], ids=repr)
def test_a_report_changes_nothing(options):
    events = []
    policy = Policy(action="report", on_event=events.append, **options)
    assert left_encoded("wsgi", "/north%20depot", policy).status == 404
    assert [(event.outcome, event.applied) for event in events] == [("rewrite", False)]


def test_a_get_whose_body_is_used_up_keeps_its_404():
    assert left_encoded("wsgi", "/north%20depot", body=b"x").status == 404


def test_a_page_that_decodes_by_itself_is_not_sent_to_its_canonical_link():
    page = 200, {"Link": "</north%20depot>; rel=canonical"}, b""
    reply = left_encoded("wsgi", "/north%20depot", Policy(when="canonical"), lambda seen: page)
    assert reply.status == 200
