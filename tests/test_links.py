import logging
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from urlnorm_middleware import Policy, canonicalize

ALWAYS = Policy(when="always")


@pytest.mark.parametrize(
    ("url", "canonical"),
    [
        ("/a+b?q=c d", "/a%20b?q=c%20d"),
        ("/a b\u00a0c\u200b ", "/a%20b%20c"),
        ("/Köln+Hbf", "/K%C3%B6ln%20Hbf"),
        ("HTTPS://a+b@Example.org:8/a+b?c+d#e+f g", "HTTPS://a+b@Example.org:8/a%20b?c+d#e+f g"),
        ("https://example.org?q=a b:c", "https://example.org?q=a%20b:c"),
        ("docs/a+b", "docs/a%20b"),
        ("/1+1", "/1%201"),
    ],
)
def test_always_repairs(url, canonical):
    assert canonicalize(url, ALWAYS) == canonical


@pytest.mark.parametrize(
    ("url", "canonical"),
    [
        ("/1+1 game?q=c d", "/1+1%20game?q=c%20d"),
        ("/BB / B", "/BB%20/%20B"),
        ("./a b", "./a%20b"),
        ("../d/a b?c d#e f", "../d/a%20b?c%20d#e f"),
        ("//cdn.example/a b", "//cdn.example/a%20b"),
        (
            "https://a.example/2020/https://b.example/a b",
            "https://a.example/2020/https://b.example/a%20b",
        ),
        ("\ufeff\u00a0 https://example.org/a\u200b\n\u3000", "https://example.org/a"),
        ("/Shot 9.41\u202fAM.png", "/Shot%209.41%E2%80%AFAM.png"),
    ],
    ids=ascii,
)
def test_by_default_it_only_encodes_spaces_and_drops_what_was_pasted_along(url, canonical):
    assert canonicalize(url) == canonical


@given(st.lists(st.sampled_from([*"ab/+ ö\u00a0\u3000", "%20", "%2520", "%2B", "%C2%A0"])))
def test_by_default_the_app_gets_the_same_path(pieces):
    url = f"/a{''.join(pieces)}z"
    assert unquote(canonicalize(url)) == unquote(url)


@pytest.mark.parametrize(
    "url",
    [
        *("", "/", "/a?", "/Köln", "/tags/c++", "/1%2B1", "/50%", "https://example.org"),
        *("/a b\\c", "/\u0646\u200c"),
        *("mailto:a+b@example.org", "//example.org/a+b", "/a/../b+c", "/a+" + "b" * 4000),
    ],
)
def test_leaves(url):
    assert canonicalize(url) == canonicalize(url, ALWAYS) == url


@pytest.mark.parametrize(
    ("options", "url", "canonical"),
    [
        ({}, "/a+b c%20?q=d+e f", "/a+b%20c%20?q=d+e%20f"),
        ({"exists": lambda path: path == "/a b"}, "/a+b", "/a+b"),
        ({"exclude": ["/d/"]}, "/d/../a b", "/d/../a b"),
        ({"query": "plus"}, "/a?b%20c d", "/a?b+c+d"),
        ({"when": "always", "action": "rewrite"}, "/a+b", "/a%20b"),
        ({"when": "always", "exclude": ["/a b"]}, "/a+b", "/a+b"),
        ({"overrides": {"/p/": {"when": "always"}}}, "/p/a+b", "/p/a%20b"),
        ({"when": "always", "overrides": {"/a b": {"query": "plus"}}}, "/a+b?c%20d", "/a%20b?c+d"),
        ({"when": "always", "public_prefix": "/x+y"}, "/x+y/a+b", "/x+y/a%20b"),
        ({"when": "always", "public_prefix": "/app"}, "/a+b", "/a%20b"),
    ],
)
def test_with_a_policy(options, url, canonical):
    assert canonicalize(url, Policy(**options)) == canonical


@pytest.mark.parametrize("policy", [None, Policy(), Policy(exclude=["/"])])
@pytest.mark.parametrize(
    ("url", "canonical"),
    [
        (" /docs/a", "/docs/a"),
        ("/a?x=1 ", "/a?x=1"),
        ("\0\tht\ntp://exam\rple.org/do\tcs#x\r\n\x1f", "http://example.org/docs#x"),
        (" mailto:a@example.org\n", "mailto:a@example.org"),
    ],
)
def test_reads_a_link_as_a_browser_does(url, canonical, policy):
    assert canonicalize(url, policy) == canonical


def test_is_no_request(caplog):
    events = []
    caplog.set_level(logging.INFO)
    assert canonicalize("/a+b", Policy(when="always", on_event=events.append)) == "/a%20b"
    assert events == caplog.records == []


def test_takes_only_text():
    with pytest.raises(TypeError, match="url must be a str"):
        canonicalize(b"/a+b")


def test_always_has_the_spaces_beside_a_slash_trimmed():
    assert canonicalize("/BB / B", ALWAYS) == "/BB/B"
