import pytest

from urlnorm_middleware import Policy


def test_the_whole_explanation(urlnorm):
    run = urlnorm("explain", "https://example.org/New+York%20", "https://example.org")
    assert run.code == 1
    assert run.out.splitlines() == [
        "most likely ends at /New%20York",
        "",
        "/New+York%20",
        "    ^    ^^^  plus; space (U+0020) at a segment's edge",
        "",
        "if this exists  the policy would",
        "/New+York%20    leave it alone: the app answered 200",
        "/New%20York     redirect (301) there, in 2 hops",
        "/New%20York%20  redirect (301) there",
        "/New+York       redirect (301) there",
        "none of these   redirect (301) to /New+York",
        "",
        "https://example.org: nothing suspicious",
        "",
    ]


def test_a_clean_link_is_no_finding(urlnorm):
    assert urlnorm("explain", "/a%20b?c+d").code == 0


def test_every_spelling_is_named(urlnorm):
    url = "/a%2bb%252Bc%2520d%u0020e\u00a0f\u200bg%A0h%25C2%25A0i%0D%0Aj%0Bk%09"
    [link] = urlnorm("explain", url, "--json").json["links"]
    assert [mark["name"] for mark in link["marks"]] == [
        "plus, encoded",
        "plus, encoded 2 times",
        "space, encoded 2 times",
        "space as a legacy %u escape",
        "no-break space (U+00A0)",
        "zero width space (U+200B)",
        "no-break space, by way of Latin-1",
        "no-break space, encoded 2 times",
        "tab or line break",
        "vertical tab (U+000B)",
        "tab (U+0009) at a segment's edge",
    ]


@pytest.mark.parametrize(
    ("options", "url", "words"),
    [
        ({}, "/a b", "literal space"),
        ({"query": "plus"}, "/?a%20b", "redirect (301) to /?a+b"),
        ({"action": "rewrite"}, "/a+b", "/a%20b          rewrite there"),
        ({"action": "report"}, "/a+b", "only report a redirect there"),
        ({"exclude": ["/a"]}, "/a+b", "leave it alone: the path is excluded"),
        ({"public_prefix": "/x+y"}, "/x+y/a+b", "/x+y/a%20b      redirect (301) there"),
    ],
)
def test_it_follows_the_policy(urlnorm, options, url, words):
    assert words in urlnorm("explain", url, policy=Policy(**options)).out


def test_the_sites_callbacks_are_not_called(urlnorm):
    callbacks = {
        "exists": pytest.fail,
        "missing": lambda *_: pytest.fail("called"),
        "on_event": pytest.fail,
    }
    run = urlnorm("explain", "/a+b", policy=Policy(**callbacks, overrides={"/a": callbacks}))
    assert run.out.startswith("most likely ends at /a%20b\n")


@pytest.mark.parametrize(
    "pasted",
    [
        *(" https://example.org/a+b\n", "< https://example.org/a+b >", "/a b", "a+b"),
        *("example.org/a+b", "www.example.org:8080/a b", "localhost/a+b", "web:80/a+b"),
        *("/a%C2%AD+b%20", "/a%0Ab"),
    ],
)
def test_a_link_as_it_is_pasted(urlnorm, pasted):
    [link] = urlnorm("explain", pasted, "--json").json["links"]
    assert (link["url"], link["likeliest"]) == (pasted, "/a%20b")


@pytest.mark.parametrize("text", ["mailto:a+b@example.org", " "])
def test_what_is_no_link_is_an_error(urlnorm, text):
    run = urlnorm("explain", text)
    assert run.code == 2, run.err
    assert "neither a web address nor a path" in run.err


@pytest.mark.parametrize("link", ["/tags/c++", "/pkg-2.1+cpu.whl", "/1%2B1", "/Ctrl+C"])
def test_a_plus_that_may_well_be_real_stays(urlnorm, link):
    assert urlnorm("explain", link).out.startswith("stays as it is if that page exists")
    assert urlnorm("explain", link, "--json").json["links"][0]["likeliest"] is None


@pytest.mark.parametrize(
    ("link", "likeliest"),
    [
        ("/tags/%20/", "/tags/"),
        ("/tags/c%20%20", "/tags/c%2B%2B"),
        ("/admin%20%20", "/admin"),
        ("/tags/c++%20", "/tags/c++"),
        ("/C%252B%252B", "/C%2B%2B"),
        ("/K%25C3%25B6ln", "/K%C3%B6ln"),
    ],
)
def test_where_a_link_most_likely_ends(urlnorm, link, likeliest):
    assert urlnorm("explain", link).out.startswith(f"most likely ends at {likeliest}\n")


def test_a_slug(urlnorm):
    options = {"slug": "django.utils.text.slugify"}
    run = urlnorm("explain", "/Night%20Shift", policy=options)
    assert run.out.startswith("stays as it is if that page exists, or else ends at /night-shift\n")
    rows = [line.split() for line in urlnorm("explain", "/a+b", policy=options).out.splitlines()]
    assert run.code == 1, run.err
    assert ["/a-b", "redirect", "(301)", "there"] in rows


def test_a_plain_path_is_no_finding_however_long(urlnorm):
    run = urlnorm("explain", "/" + "a" * 4000)
    assert run.code == 0, run.err
    assert "nothing suspicious" in run.out
