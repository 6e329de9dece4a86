"""Each request counts once, wherever its line stands, unless one of our own tools has sent it."""

import random

import pytest

from tests.tools.audit.writers import BAD, FINE, PAIR, found


def router(path, status, prefix="heroku[router]:"):
    return f'{prefix} at=info method=GET path="{path}" host=shop.example status={status}\n'


def app(path, status, agent="curl", prefix="app[web.1]:"):
    return f'{prefix} ::1 - - [-] "GET {path} HTTP/1.1" {status} 9 "https://a.example/" "{agent}"\n'


def test_herokus_two_lines_are_one_request_in_any_order(audit):
    both = [write(*each) for each in [*PAIR, *PAIR, (BAD, 404)] for write in (router, app)]
    both += [router("/own+one", 404), app("/own+one", 404, "urlnorm"), "app[web.1]: started\n"]
    for seed in range(5):
        random.Random(seed).shuffle(both)
        run = audit("".join(both))
        assert (found(run), run.json["requests"]) == ([(BAD, "repairable", 3)], 6)
        assert (run.each("host"), run.each("referrers")) == (
            {BAD: "shop.example"},
            {BAD: ["https://a.example/"]},
        )


@pytest.mark.parametrize("paths", ["/same", "/page/{}"])
def test_a_line_of_heroku_with_no_counterpart_counts(audit, paths):
    others = "".join(app(paths.format(n), 200) for n in range(1100))
    run = audit(app(BAD, 404) + others + router(FINE, 200))
    assert (found(run), run.json["requests"]) == ([(BAD, "repairable", 1)], 1102)


WITH_AGENT = {
    "combined": ("", '::1 - - [-] "GET {} HTTP/1.1" {} 9 "-" "{}"'),
    "a load balancer": ("", 't lb ip ip 0.1 0.1 0.1 {1} - 1 2 "GET {0} HTTP/1.1" "{2}"'),
    "HAProxy": ("", 'web a/b 0/0/0/1/1 {1} 9 - - ---- {{host|{2}}} "GET {0} HTTP/1.1"'),
    "JSON": ("", '{{"uri": "{}", "status": {}, "headers": {{"User-Agent": ["{}"]}}}}'),
    "wrapped": ("", '{{"log": "\\"GET {} HTTP/1.1\\" {} 9 \\"-\\" \\"{}\\""}}'),
    "pairs": ("", 'method=GET path={} status={} user_agent="{}"'),
    "W3C": ("#Fields: cs-uri sc-status cs(User-Agent)\n", "{}\t{}\t{}"),
    "CSV": ("URL,Status,User Agent\n", "{},{},{}"),
}


@pytest.mark.parametrize("own", ["urlnorm", "urlnorm check"])
@pytest.mark.parametrize(("header", "line"), WITH_AGENT.values(), ids=WITH_AGENT)
def test_our_own_requests_show_what_is_served_and_list_no_path(audit, header, line, own):
    requests = [(BAD, 404, "not urlnorm"), (BAD, 404, own), (FINE, 200, own), ("/a+b", 404, own)]
    text = header + "".join(f"{line.format(*each)}\n" for each in requests)
    assert found(audit(text)) == [(BAD, "repairable", 1)]


def test_a_made_up_name_is_never_listed(audit):
    assert found(audit('"GET /p/red+zqxjhat HTTP/1.1" 404 9\n')) == []
