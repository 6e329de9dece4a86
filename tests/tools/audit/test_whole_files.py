"""No record is lost in silence, and no ordinary file is refused."""

import gzip
import json
import tracemalloc

import pytest

from tests.tools.audit.test_audit import BLOG, TRAFFIC, combined, log

FOUND = {"/a+b": "repairable"}


def records(padding=0):
    """The finding rests on the last two."""
    plain = [{"url": f"/page/{n}", "status": 200} for n in range(padding + 1)]
    return [*plain, {"url": "/a+b", "status": 404}, {"url": "/a%20b", "status": 200}]


def counts(run):
    return run.each("verdict"), run.json["requests"], run.json["skipped"]


WRAPPERS = {
    "none": lambda rows: rows,
    "one key": lambda rows: {"results": rows},
    "keys around it": lambda rows: {"query": '{a="]"}', "results": rows, "next": None},
    "nested": lambda rows: {"data": {"page": {"rows": rows}}},
    "beside another list": lambda rows: {"streams": [{"name": "web"}], "events": rows},
    "in two lists": lambda rows: {"old": rows[:-1], "new": rows[-1:]},
    "with a status of its own": lambda rows: {"status": 200, "resources": rows},
    "pages in an array": lambda rows: [{"results": rows[:-2]}, {"results": rows[-2:]}],
    "keyed by ID": lambda rows: {f"id-{number}": row for number, row in enumerate(rows)},
    "keyed by ID, and wrapped": lambda rows: {"count": 3, "pages": dict(enumerate(rows))},
    "lines of a log": lambda rows: {"events": [{"message": combined(*r.values())} for r in rows]},
}
LAYOUTS = {
    "one line": json.dumps,
    "indented": lambda value: json.dumps(value, indent=2),
    "a record a line": lambda value: json.dumps(value).replace("}, {", "},\n{"),
    "the list on a line": lambda value: json.dumps(value).replace("[{", "[\n{"),
}


@pytest.mark.parametrize("padding", [0, 1000], ids=["short", "long"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_list_is_read_whole(audit, wrap, layout, padding):
    assert counts(audit(layout(wrap(records(padding))))) == (FOUND, padding + 3, 0)


@pytest.mark.parametrize(
    "text",
    [
        "".join(json.dumps({"records": [row, row]}) + "\n" for row in records()),
        "".join(json.dumps(row) * 2 + "\n" for row in records()),
        "".join(json.dumps(row) * 2 for row in records()),
        "".join(json.dumps(row, indent=1) * 2 for row in records()),
        "".join(json.dumps(row).replace(", ", ",\n") * 2 for row in records()),
    ],
    ids=["a wrapper a line", "two a line", "no line breaks", "indented", "broken at commas"],
)
def test_values_that_follow_each_other(audit, text):
    assert counts(audit(text)) == (FOUND, 6, 0)


@pytest.mark.parametrize(
    "first", ['{"url": "/cu', '{"a":' * 5000], ids=["cut short", "nested too deep"]
)
def test_a_log_whose_first_line_is_broken_is_no_document(audit, first):
    run = audit("\n".join([first, *map(json.dumps, records())]))
    assert (*counts(run), "complete" in run.json) == (FOUND, 3, 1, False)


def test_a_broken_object_behind_a_good_one_is_counted(audit):
    lines = [*map(json.dumps, records())]
    assert counts(audit("\n".join(lines) + '{"url": "/cu')) == (FOUND, 3, 1)


@pytest.mark.parametrize("status", [{"status": 200}, {}], ids=["with a status", "with none"])
def test_a_wrapper_that_has_a_url_of_its_own(audit, status):
    run = audit(json.dumps({"url": "/api/logs", **status, "results": records()}))
    assert counts(run) == (FOUND, 4, 0)


@pytest.mark.parametrize(
    "details",
    [
        {"headers": [{"name": "Accept", "value": "*/*"}]},
        {"links": [{"url": "/c+d"}]},
        {"redirects": [{"url": "/c+d", "status": 301}]},
        {"body": "x" * 100_000},
    ],
    ids=["headers", "links", "redirects", "a long text"],
)
def test_the_details_of_a_record_are_no_records(audit, details):
    assert counts(audit(json.dumps([row | details for row in records()]))) == (FOUND, 3, 0)


def test_an_item_that_is_no_request_is_counted(audit):
    assert counts(audit(json.dumps({"rows": [*records(), {"a": 1}, 2]}))) == (FOUND, 3, 2)


def test_lists_under_very_many_keys(audit):
    by_page = {f"/{n}": [row] for n, row in enumerate(records(2500))}
    assert counts(audit(json.dumps(by_page))) == (FOUND, 2503, 0)


@pytest.mark.parametrize("field", ["to", "results.to"])
def test_a_key_is_named_with_or_without_its_list(audit, field):
    text = json.dumps({"results": records()}).replace('"url"', '"to"')
    assert counts(audit(text, flags=["--url-field", field])) == (FOUND, 3, 0)


@pytest.mark.no_cover
@pytest.mark.parametrize("indent", [None, 1], ids=["one line", "indented"])
def test_a_wrapped_list_takes_no_more_memory_than_a_bare_one(urlnorm, tmp_path, indent):
    def peak(value):
        (tmp_path / "file").write_text(json.dumps(value, indent=indent))
        tracemalloc.start()
        try:
            assert urlnorm("audit", tmp_path / "file").code == 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    rows = [row | {"tags": [[]] * 20} for row in records(5000)]
    bare = peak(rows)  # First, since a first run also fills caches.
    assert (
        peak({"results": rows}) < 1.5 * bare
    )  # All rows at once would take over four times as much.


CLEAN = records(5)[:-2]
URLS = "".join(f"<url><loc>{row['url']}</loc></url>" for row in CLEAN)
IN_PART = {
    "an array cut in a record": json.dumps(CLEAN)[:-9],
    "an array cut between records": json.dumps(CLEAN)[:-1],
    "a wrapper that is cut": json.dumps({"results": CLEAN}, indent=1)[:-30],
    "a broken record": json.dumps(CLEAN).replace('"/page/3"', "/page/3"),
    "nested too deep": json.dumps(CLEAN)[:-1] + ", " + "[" * 100,
    "a sitemap": f"<urlset>{URLS}",
    "gzip": gzip.compress(log(*[("/", 200)] * 5).encode())[:-6],
}


@pytest.mark.parametrize("content", IN_PART.values(), ids=IN_PART)
def test_a_file_that_is_read_only_in_part_is_no_pass(audit, content):
    run = audit(content)
    assert (run.code, run.json["complete"]) == (2, False), run.err
    assert run.json["requests"] >= 3
    assert "not complete: " in run.err
    assert audit([content, "/a+b"]).code == 1


def test_a_file_that_breaks_before_its_first_record_says_so(audit):
    assert "input: the JSON is broken" in audit('{"results": [{"url": "/').err


def table(odd_rows, at, quote=""):
    rows = [f"/page/{n},Page,200" for n in range(2010)] + ["/a+b,Hat,404", "/a%20b,Hat,200"]
    rows = [",".join(quote + cell + quote for cell in row.split(",")) for row in rows]
    rows[at:at] = odd_rows
    return "URL,Title,Status\n" + "\n".join(rows) + "\n"


@pytest.mark.parametrize("quote", ["", '"'], ids=["bare cells", "quoted cells"])
@pytest.mark.parametrize("at", [0, 2000, 2012], ids=["row 1", "row 2001", "last row"])
@pytest.mark.parametrize(
    "odd_rows",
    [
        ['/c+d,"Nails,200'],
        ['"/c+d,Nails,200'],
        ['/c+d,Nails,"200'],
        ['/c+d,"Nails,200', '/e,Nails of 5",404'],
        ['/c+d,"Nails,200', '/e,"Two\nlines",404'],
        ['/c+d,"Two\n\nlines, /e",200'],
    ],
    ids=["title", "URL", "status", "closed by another row", "before a long cell", "no fault"],
)
def test_a_stray_quote_costs_no_row(audit, odd_rows, at, quote):
    found = FOUND | {"/c+d": "working"}
    assert counts(audit(table(odd_rows, at, quote))) == (found, 2012 + len(odd_rows), 0)


def test_a_stray_quote_before_more_text_than_a_cell_may_hold(audit):
    rows = ['/c,"Nails,200', *["/d,Page,200"] * 20_000]
    assert counts(audit(table(rows, 500))) == (FOUND, 22_013, 0)


@pytest.mark.parametrize(
    "row", ['/c+d,"Nails, long,200', f"/c+d,{'x' * 200_000}"], ids=["unclear", "too long"]
)
def test_a_row_whose_cells_cannot_be_told_is_counted(audit, row):
    assert counts(audit(table([row], 500))) == (FOUND, 2012, 1)


@pytest.mark.parametrize(
    "line",
    [
        '"192.0.2.1, ::1" "GET {} HTTP/1.1" {} 9',
        '"AWS ELB" - "-" [t] "GET {} HTTP/1.1" {} 9',
        'xff="::1" "GET {}" {}',
        '"Agent 200 x" {1} "GET {0} HTTP/1.1"',
        'msg="took 200 ms" request="GET {} HTTP/1.1" status={}',
        "HTTP GET {} {} [0.01, 127.0.0.1:57720]",
        "::1 - GET {} HTTP/1.1 {} 12 - 0.5 ms",
        "[pid: 1] PROPFIND {} => generated 9 bytes in 1 msecs (HTTP/1.1 {}) 2 headers",
    ],
    ids=[
        "X-Forwarded-For first",
        "a field like a request",
        "a named field",
        "a number in a quoted field",
        "key=value",
        "Daphne's runserver",
        "no quotes",
        "uWSGI with another method",
    ],
)
def test_a_request_line_in_any_surroundings(audit, line):
    text = "\n".join(line.format(*row.values()) for row in records())
    assert counts(audit(f"INFO /srv/a+b.py 120 started\n{text}")) == (FOUND, 3, 1)


@pytest.mark.parametrize(
    "line",
    ['::1 "GET {} HTTP/1.1"', '::1 "GET {}" "curl"', "INFO GET {} HTTP/1.1"],
    ids=["quoted", "no version", "no quotes"],
)
def test_a_log_with_no_statuses_is_read_with_a_warning(audit, line):
    run = audit(f"{line.format('/')}\n{line.format('/a+b')}\nGET /c+d failed\n")
    assert counts(run) == ({"/a+b": "unconfirmed"}, 2, 1)
    assert "with no status, nothing is confirmed; try --site" in run.err


def test_an_error_message_among_requests_is_not_counted_as_one(audit):
    error = '[error] 7#7: open() "/srv/a+b" failed, request: "GET /a+b HTTP/1.1", host: "x"\n'
    assert counts(audit(error + log(("/a+b", 404), ("/a%20b", 200)))) == (FOUND, 2, 1)


def test_the_referrer_of_s3(audit):
    run = audit((TRAFFIC / "s3.log").read_text())
    assert run.each("referrers") == {"/p/red+hat": ["https://blog.example/post"]}


def test_a_later_quoted_field_is_a_referrer_only_if_it_is_a_url(audit):
    run = audit(f'[t] "GET /a+b HTTP/1.1" 404 - 0 9 1 1 "192.0.2.1" "{BLOG}"')
    assert run.each("referrers") == {"/a+b": []}


WITHOUT_ROWS = {
    "CSV": '"Address","Content Type","Status Code"\r\n',
    "one column": "URL\n",
    "with a title and empty rows": "Interne Links;;\n\nAdresse;Statuscode;2026\n;;\n",
    "W3C": "#Version: 1.0\n#Fields: cs-uri-stem sc-status\n",
    "an array": "[]\n",
    "a wrapper": '{"count": 0, "results": []}',
    "a sitemap": "<urlset></urlset>",
    "nothing": "",
}


@pytest.mark.parametrize("text", WITHOUT_ROWS.values(), ids=WITHOUT_ROWS)
def test_a_file_with_no_rows_is_skipped_unless_all_are_so(audit, text):
    run = audit([text, json.dumps(records())])
    assert (*counts(run), run.code) == (FOUND, 3, 0, 1)
    assert ", so it is skipped" in run.err
    assert audit([text, text]).code == 2


def test_a_list_with_a_footer_has_rows(audit):
    assert audit("/a+b\n/c\nExported by,Team\n").json["requests"] == 2


def test_a_comment_above_json_is_no_path(audit):
    run = audit(f"// exported today\n{json.dumps(records(), indent=2)}", form=None)
    assert (run.code, run.out) == (2, "")
    assert "found no request" in run.err


def test_a_wrapped_directive_does_not_apply_to_the_lines_around_it(audit):
    entries = [{"message": "#Fields: a b c d"}, *records()]
    assert counts(audit("\n".join(map(json.dumps, entries)))) == (FOUND, 3, 1)


@pytest.mark.parametrize("count", [500, 1000, 1001, 1002])
def test_the_last_records_of_a_long_object_are_read(audit, count):
    run = audit(json.dumps(dict(enumerate(records(count - 3))), indent=2))
    assert counts(run) == (FOUND, count, 0)


@pytest.mark.parametrize(
    "record",
    [
        {"source": {"url": BLOG}, "target": {"url": "/a+b"}},
        {"request": {"url": "/a+b"}, "response": {"status": 404}, "client": {"port": 1}},
    ],
    ids=["two that are alike", "three that differ"],
)
def test_the_parts_of_a_record_are_no_records(audit, record):
    run = audit(json.dumps([record], indent=2))
    assert (run.json["requests"], run.json["skipped"], run.each("hits")) == (1, 0, {"/a+b": 1})
