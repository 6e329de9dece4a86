"""The promises, as properties of generated requests."""

import os
import re
from dataclasses import replace
from unittest.mock import patch
from urllib.parse import quote, unquote, urljoin, urlsplit

import pytest
from django.utils.text import slugify
from hypothesis import example, given
from hypothesis import strategies as st

from tests.clock import count_steps
from tests.hosts import HOSTS, make_scope, naming, pages
from tests.spellings import NAMES, SPACES, SPELLINGS, candidates, text
from urlnorm_middleware import Policy, canonicalize
from urlnorm_middleware.adapters.scope import read_request
from urlnorm_middleware.core.conclusion import kinds_of
from urlnorm_middleware.core.rules import Rules
from urlnorm_middleware.links import request_for
from urlnorm_middleware.spelling.always import repair_all
from urlnorm_middleware.spelling.candidates import MarkedPath
from urlnorm_middleware.spelling.escapes import has_odd_segment
from urlnorm_middleware.spelling.marks import LONE_PLUS
from urlnorm_middleware.tools.offline.repairs import likeliest_path, repairs_of

pytestmark = pytest.mark.no_cover  # Slow under coverage, to which it adds nothing.

WSGI = HOSTS["wsgi"]

LAYERS = "%25 25 20 %25C3%25B6 %2561 %252F %252E %2540 %E2%80 %8B".split()
CLEAN = ["a", "/", "%2F", "%C3%B6", "a%20b"]
ILLEGAL = [" ", "%", "%u0020", "\\", "ö", "\u00a0", "[", "\r\n", "#"]


legal_paths = text(SPACES, NAMES, LAYERS).map("/".__add__)
paths = text(SPACES, NAMES, LAYERS, ILLEGAL).map("/".__add__)
queries = text(["a", "=", "&", "+", "%20", "%2B", " ", "%", "\n", "/"])
targets = st.builds(lambda path, query: path + (query and f"?{query}"), paths, queries)
options = st.fixed_dictionaries(
    {
        "when": st.sampled_from(["missing", "canonical", "always"]),
        "query": st.sampled_from(["keep", "percent", "plus"]),
    }
)
SLUGS = [None, "", "-", "+", ".", "%", slugify, lambda name: name.replace(" ", "+a+")]


def policies_with(options):
    return st.builds(
        lambda top, action, exists, prefix, under: Policy(
            **top, action=action, exists=exists, overrides={prefix: under}
        ),
        options,
        st.sampled_from(["redirect", "rewrite"]),
        st.sampled_from([None, None, lambda path: is_page(path)]),
        st.sampled_from(["/a", "/a ", "/a+", "/b"]),
        options,
    )


without_slugs = policies_with(options)
policies = policies_with(
    st.builds(lambda each, slug: each | {"slug": slug}, options, st.sampled_from(SLUGS))
)


TOKEN = "Xq3vT9bK2mLw7RzP0aYd4g"
CREDENTIALS = {"cookie": "session=1", "authorization": "Bearer 1", "x-api-key": "1"}
folders = st.sampled_from(["", "", f"/{TOKEN}"])
senders = st.fixed_dictionaries(
    {},
    optional={
        name: st.just(value) for name, value in (CREDENTIALS | {"accept": "text/html"}).items()
    },
)


def walled(seen):
    """It refuses every stranger, and has no page for a member."""
    return 404 if "cookie" in seen.headers else 401


def is_page(path):
    return " " in path and "+" not in path[:4] and "%" not in path


def view(seen):
    """Some pages name an address: a repair, the reverse of one, or one on another host."""
    if "a" not in seen.path:
        return 200 if is_page(seen.path) else 404
    return echoing(seen, ["{}", "//{}", "{}"][len(seen.path) % 3])


def echoing(seen, shape="{}"):
    path = seen.path.replace(" ", "+") if "b" in seen.path else seen.path.replace("+", " ")
    path = re.sub(r"[\u200b\ufeff\xad\t\r\n]|(?<=/) +| +(?=/|$)", "", path)
    return 200, {"Link": f"<{shape.format(quote(unquote(path)))}>; rel=canonical"}, b""


@given(legal_paths, st.sampled_from(list(HOSTS)))
def test_a_page_that_names_its_own_address_keeps_its_response(path, host):
    page = 200, {"Content-Type": "text/html"}, f'<link rel=canonical href="{path}">'.encode()
    if HOSTS[host].has_raw:
        reply = HOSTS[host](path, Policy(when="canonical"), lambda seen: page)
        assert (reply.status, reply.body, len(reply.seen)) == (200, page[2], 1)


@given(legal_paths, st.sampled_from([200, 302, 403, 500]), st.sampled_from(list(HOSTS)))
def test_a_working_url_keeps_its_response(path, status, host):
    reply = HOSTS[host](f"{path}?a+b", view=lambda seen: (status, {"ETag": "x"}, b"page"))
    assert (reply.status, reply.headers["etag"], reply.body) == (status, "x", b"page")
    assert [(seen.query, seen.original) for seen in reply.seen] == [("a+b", None)]


@given(text(SPACES, NAMES).map("/".__add__), queries, without_slugs)
def test_only_spaces_change(path, query, policy):
    def without_spaces(target):
        return re.sub("|".join(map(re.escape, [*SPACES, " ", "%0D", "%0A"])), "", target)

    query = query.replace("%", "%25").replace("\n", "")
    target = path + (query and f"?{query}")
    location = WSGI(target, policy, view).location or target
    # A blank last segment is trimmed with its slash.
    expected = re.sub(r"(/|%2F)/(?=\?|$)", r"\1", without_spaces(target), count=1)
    assert without_spaces(location) in (without_spaces(target), expected)


@given(folders, targets, policies, st.sampled_from([view, pages({}), walled]), senders)
def test_redirects_stay_on_the_host_inject_nothing_and_end(folder, target, policy, app, headers):
    get, visited = WSGI.client(policy, app), [folder + target]
    while location := get(visited[-1], headers=headers).location:
        assert re.fullmatch(r"/(?!/)(?:[\w\-.~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*", location, re.A)
        assert urlsplit(urljoin("http://site/", location)).netloc == "site"
        assert location not in visited
        assert len(visited) < 30
        visited.append(location)


@given(text(SPACES, LAYERS, ["/", "."]), st.integers(0, 5), paths, policies)
def test_nothing_gets_past_a_guard_on_a_plain_path(noise, position, tail, policy):
    def is_guarded(path):
        return "/admin/" in os.path.normpath(path) + "/"

    for name in ("admin", "%2561dmin", "x/%252E%252E/admin"):
        target = f"/{name[:position]}{noise}{name[position:]}{tail}"
        if not is_guarded(unquote(target)):
            for app in (pages({}), echoing):
                assert not any(map(is_guarded, WSGI(target, policy, app).paths))


@given(targets, policies, st.sampled_from([view, pages({})]))
def test_no_probe_and_no_rewrite_has_a_plain_path(target, policy, app):
    paths = [seen.path for seen in WSGI(target, policy, app).seen]
    others = {*paths} - {unquote(target.partition("?")[0])}
    assert not [path for path in others if re.fullmatch(r"[\w.~/-]*", path, re.ASCII)]


@pytest.mark.parametrize("host", ["wsgi", "asgi", "django-wsgi", "django-asgi"])
@pytest.mark.parametrize("action", ["redirect", "report"])
@given(folders, targets, policies, st.sampled_from([view, pages({}), walled]), senders)
def test_a_probe_does_no_harm(host, action, folder, target, policy, app, headers):
    def with_cookie(seen):
        answer = app(seen)
        status, more, body = (answer, {}, b"") if isinstance(answer, int) else answer
        return status, more | {"Set-Cookie": f"probe={seen.is_probe}"}, body

    target = folder + target
    reply = HOSTS[host](target, replace(policy, action=action), with_cookie, headers=headers)
    [sent] = HOSTS[host](target, Policy(exclude=["/"])).paths

    as_the_user = [seen.path for seen in reply.seen if seen.headers.keys() & CREDENTIALS.keys()]
    assert as_the_user in ([], [sent])
    assert "probe=True" not in reply.cookies
    probed = [seen.path for seen in reply.seen if seen.is_probe]
    assert not (folder and probed)
    # Spaces take the place of other spellings, and nothing else is decoded.
    assert not [
        path
        for path in probed
        if path.count("@") + path.count("ö") > sent.count("@") + sent.count("ö")
    ]


def nested_hyphens(times):
    """Trimming the soft hyphen in the middle makes another."""
    return "%C2" * times + "%AD" * times


@given(targets, policies)
@example(f"/a+b+c+d{nested_hyphens(9)}e", Policy(slug="-"))
def test_exists_is_asked_at_most_29_times(target, policy):
    asked = []
    WSGI(target, replace(policy, exists=asked.append))
    assert len(asked) <= 29


def reachable(target, options):
    """The paths that a client gets to without `exists`, on a site that has none of them."""
    get, found = WSGI.client(Policy(**options), pages({})), []
    while target:
        reply = get(target)
        found += reply.paths
        target = reply.location
        if "-" in (target or ""):  # A slug's own repairs are no repairs of the link.
            return [*found[1:], unquote(target)]
        if target and len(unquote(unquote(target))) == len(unquote(unquote(reply.paths[0]))):
            return [*found[1:], unquote(target)]  # Nor are those of a candidate.
    return found[1:]


@given(
    st.lists(st.sampled_from(SPACES), min_size=1, max_size=3),
    st.sampled_from(["", "%20", "%E2%80%8B", "%C2%A0"]),
    st.sampled_from([{}, {"slug": "-"}]),
)
@example(["%252B", "%C2%A0"], "%20", {})
@example(["%20"], "%20", {"slug": "-"})
def test_with_exists_a_repair_takes_one_redirect(spaces, blank, options):
    target = "/Annual" + "".join(f"{space}Report" for space in spaces) + blank
    for page in reachable(target, options):
        location = WSGI(target, Policy(exists=page.__eq__, **options)).location
        assert unquote(location or "") == page


@given(targets, policies, st.lists(st.sampled_from([404] * 9 + [200, 401]), min_size=9))
def test_the_app_is_called_at_most_eight_times(target, policy, statuses):
    assert len(WSGI(target, policy, lambda seen: statuses.pop()).seen) <= 8


LISTED = """host forwarded x-real-ip x-script-name accept accept-language accept-encoding user-agent
origin traceparent tracestate""".split()
LISTED += [f"x-forwarded-{name}" for name in "for host proto scheme ssl port prefix".split()]
WORDS = "x forwarded for user accept host cookie authorization http api key origin".split()
header_names = st.sampled_from(LISTED) | st.lists(
    st.sampled_from(WORDS), min_size=1, max_size=3
).map("-".join)


@pytest.mark.parametrize("host", ["wsgi", "asgi", "django-wsgi", "django-asgi"])
@given(
    st.sets(header_names),
    text(["a", "=", "&", "code", "?", "%20", "+"]),
    st.sampled_from([("missing", 404), ("missing", 401), ("canonical", 304)]),
)
def test_a_probe_has_no_query_and_only_the_listed_headers(host, names, query, case):
    when, status = case

    def app(seen):
        return status if seen.is_probe or when == "canonical" else 404

    headers = dict.fromkeys(names, "identity")
    _, *probes = HOSTS[host](f"/a+b?{query}", Policy(when=when), app, headers=headers).seen
    kept = {name: headers[name] for name in names if name in LISTED}
    if when == "canonical":
        kept["accept-encoding"] = "identity"
    assert probes
    for probe in probes:
        assert (probe.query, probe.original, probe.headers) == ("", "/a+b", kept)


@given(targets, st.none() | policies)
def test_canonicalize_is_idempotent(target, policy):
    canonical = canonicalize(target, policy)
    assert canonicalize(canonical, policy) == canonical


@given(legal_paths)
def test_always_changes_nothing_in_its_own_result(path):
    assert repair_all(repair_all(path)) == repair_all(path)


@given(targets, policies, st.sampled_from(["GET", "POST"]))
def test_the_adapters_agree(target, policy, method):
    def outcome(host):
        reply = HOSTS[host](target, policy, view, method=method)
        return reply.status, reply.location, [seen.is_probe for seen in reply.seen]

    if "\ufffd" not in unquote(target):  # Each protocol shows invalid UTF-8 in its own way.
        assert (
            outcome("wsgi") == outcome("asgi") == outcome("django-wsgi") == outcome("django-asgi")
        )


@given(
    st.builds("/{}{}{}".format, text(CLEAN), st.sampled_from(["", *SPELLINGS, " "]), text(CLEAN)),
    st.just("") | queries,
    without_slugs,
)
def test_the_fast_check_lets_nothing_through_that_could_be_repaired(path, query, policy):
    target = f"{path}?{query}"
    events = []
    request = read_request(Rules(policy), make_scope(target))
    is_suspicious = bool(kinds_of(request))
    for name in ("wsgi", "asgi", "django-wsgi"):
        events.clear()
        HOSTS[name](target, replace(policy, on_event=events.append), view)
        assert len(events) == is_suspicious


@given(text(["+", "+", "/", ".", "-", "a", "C", "3", "Ctrl", "(", ")"]).map("/".__add__))
def test_the_shortcuts_for_plain_words_change_no_result(path):
    quick = candidates(path)
    with patch("urlnorm_middleware.spelling.candidates.has_plain_words", return_value=False):
        assert candidates(path) == quick
    assert MarkedPath(path).is_suspicious() == bool(MarkedPath(path).marks)
    if not has_odd_segment(path):
        assert repair_all(path) == LONE_PLUS.sub("%20", path)


@pytest.mark.parametrize("when", ["missing", "always"])
@pytest.mark.parametrize(
    "unit", [*sorted({*SPACES, *LAYERS}), "a+", "a+++", "/a+b", "%", "%20/", "a%20%20/"]
)
@pytest.mark.slow
def test_work_is_linear_in_the_length(when, unit):
    get = WSGI.client(Policy(when=when, on_event=id, slug="-"))
    short, long = (
        count_steps(lambda times=times: get(f"/a+b{unit * times}c"))
        for times in (300 // len(unit), 300 // len(unit) * 10)
    )
    assert long <= 11 * short


@pytest.mark.parametrize(
    "work",
    [
        lambda path: WSGI(path, Policy(slug="-", exists=lambda path: False)),
        lambda path: WSGI(path, Policy(slug="-", when="canonical"), naming("/other")),
        lambda path: list(repairs_of(request_for(path, Rules(Policy(slug="-"))))),
        lambda path: likeliest_path(MarkedPath(path)),
    ],
    ids=["exists", "canonical", "the tools' repairs", "the likeliest page"],
)
def test_a_trim_that_uncovers_another_adds_no_pass_over_the_path(work):
    def passes(times):
        with patch.object(MarkedPath, "trim", autospec=True, side_effect=MarkedPath.trim) as trim:
            work(f"/a{nested_hyphens(times)}c")
        return trim.call_count

    assert 0 < passes(500) == passes(10)
