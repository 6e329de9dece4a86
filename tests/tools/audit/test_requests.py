"""Each request counts once, wherever its line stands, unless one of our own tools has sent it."""

import json
import random

import pytest

from tests.tools.audit.test_second_look import BAD, FINE, lines, log_line, table
from tests.tools.crawl.planted import static

PAIR = [(BAD, 404), (FINE, 200)]


def found(run):
    assert "was not read" not in run.err
    return [(each["path"], each["verdict"], each["hits"]) for each in run.json["findings"]]


CELLS = {
    "a combined line": log_line,
    "pairs": lambda path, status: f'at=info method=GET path="{path}" status={status}',
    "JSON": lambda path, status: json.dumps({"request": {"uri": path}, "status": status}),
    "several lines": lambda path, status: f"started\n{log_line(path, status)}",
}


@pytest.mark.parametrize("field", ["Text", "2"])
@pytest.mark.parametrize("other", ["web", "images.example/web"])
@pytest.mark.parametrize("write", CELLS.values(), ids=CELLS)
def test_url_field_may_name_a_column_of_log_lines(audit, write, other, field):
    rows = [[other, "started"], [other, "a=/b"], *([other, write(*each)] for each in PAIR)]
    run = audit(table(["Image", "Text"], *rows), flags=["--url-field", field])
    assert (found(run), run.json["skipped"]) == ([(BAD, "repairable", 1)], 0)


def test_a_line_in_a_cell_takes_what_it_lacks_from_its_row(audit):
    rows = ([f"GET {path} HTTP/1.1", status, "/from"] for path, status in PAIR)
    run = audit(table(["Text", "Status", "Referrer"], *rows), flags=["--url-field", "Text"])
    assert (found(run), run.each("referrers")) == ([(BAD, "repairable", 1)], {BAD: ["/from"]})


@pytest.mark.parametrize("write", list(CELLS.values())[:3], ids=list(CELLS)[:3])
def test_url_field_may_name_a_key_of_log_lines(audit, write):
    text = lines(*({"url": "/", "Log_s": write(*each)} for each in PAIR))
    assert found(audit(text, flags=["--url-field", "Log_s"])) == [(BAD, "repairable", 1)]


def test_url_field_is_not_ignored_in_silence(audit):
    assert "--url-field is not used" in audit("/a\n/b\n", flags=["--url-field", "Link"]).err


@pytest.mark.parametrize(
    "beside",
    [
        {"log": {"file": {"path": "/var/log/a"}}},
        {"path": "/var/log/a"},
        {"filePath": "/a", "status": 0},
    ],
)
def test_a_wrapped_line_wins_over_the_path_of_a_file(audit, beside):
    run = audit(lines(*(beside | {"message": log_line(*each)} for each in PAIR)))
    assert (found(run), "'" in run.err) == ([(BAD, "repairable", 1)], False)


def test_a_message_that_is_no_request_leaves_the_path_to_be_read(audit):
    text = lines(*({"path": path, "status": status, "msg": "done"} for path, status in PAIR))
    assert found(audit(text)) == [(BAD, "repairable", 1)]


def test_the_file_that_a_message_is_from_is_no_request(audit):
    beside = {"log": {"file": {"path": "/var/log/a"}}}
    run = audit(lines(beside | {"message": "started"}, beside | {"message": log_line("/", 200)}))
    assert (run.json["requests"], run.json["skipped"]) == (1, 1)


@pytest.mark.parametrize("seed", range(150))
def test_cells_of_several_lines_with_or_without_a_stray_quote(audit, seed):
    chance = random.Random(seed)
    delimiter, quote = chance.choice(",;\t"), chance.choice(["", '"'])
    texts = chance.choice(
        [["some text", "x", "x\n\ny"], ["https://a.example/b", "https://a.example/c"]]
    )
    requests = [(f"/p/{n}", 200) for n in range(chance.choice([0, 3, 150]))] + PAIR
    chance.shuffle(requests)
    cells = ["\n".join(chance.choices(texts, k=chance.randint(2, 4))) for _ in requests]
    if seed % 3:
        row = chance.choice([0, chance.randrange(len(cells))])
        at = chance.randint(1, len(cells[row]))
        cells[row] = f'{cells[row][:at]}"{cells[row][at:]}'
    column, rows = chance.randrange(3), []
    for (path, status), cell in zip([("URL", "Status"), *requests], ["From", *cells], strict=True):
        rows.append([f"{quote}{path}{quote}", f"{quote}{status}{quote}"])
        rows[-1].insert(column, f'"{cell}"')
    text = "".join(f"{delimiter.join(row)}\n" for row in rows)
    run = audit(text)
    assert (found(run), run.json["requests"]) == ([(BAD, "repairable", 1)], len(requests)), text


def test_a_cell_may_have_more_lines_than_are_used_to_tell_the_format(audit):
    sources = "\n".join(f"https://a.example/{n}" for n in range(150))
    text = table(["URL", "Status", "From"], *([*each, sources] for each in PAIR))
    assert found(audit(text)) == [(BAD, "repairable", 1)]


def test_a_table_of_which_no_row_can_be_read_is_not_skipped_as_empty(audit):
    run = audit(
        [table(["URL", "Title"], ["/a", "Hat"]), "Title\n/b\n"], flags=["--url-field", "Title"]
    )
    assert (run.code, "found no request in" in run.err) == (2, True)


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


@pytest.mark.parametrize(("step", "requests"), [(1, 10), (2, 15)], ids=["in a row", "now and then"])
def test_a_site_that_gives_no_answers_is_given_up(audit, serve, step, requests):
    asked = []

    def answer(path):
        if not path.startswith("/down"):
            return 404, {}, b""
        asked.append(path)
        return 408, {}, b""

    paths = "".join(f"/{'up' if n % step else 'down'}/{n}+a\n" for n in range(30))
    run = audit(paths, flags=["--site", serve(static({"*": answer})), "--concurrency", 1])
    assert (len(asked), "stopped after 10" in run.err) == (requests, step == 1)


RIGHT, GUESSED = "/d/Q1+Q2%20Results", "/d/Q1%20Q2%20Results"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([], [(GUESSED, 404), (RIGHT, 200)], "repairable"),
        ([(RIGHT, 200)], [(GUESSED, 404)], "repairable"),
        ([(RIGHT, 200)], [(RIGHT, 404)], "unconfirmed"),
        ([(GUESSED, 404)], [(RIGHT, 200)], "redirected"),
        ([], [(RIGHT, 200), (RIGHT, 404)], "redirected"),
        ([], [("/other", 404), (RIGHT, 200)], "redirected"),
    ],
)
def test_a_redirect_that_led_to_a_404_has_repaired_nothing(audit, before, after, verdict):
    link = "/d/Q1+Q2+Results"
    run = audit("".join(f"{log_line(*each)}\n" for each in [*before, (link, 301), *after]))
    assert run.each("verdict")[link] == verdict
