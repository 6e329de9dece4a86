"""JSON: documents, wrappers, and the lines that a record may hold."""

import json
import tracemalloc
from urllib.parse import unquote

import pytest

from tests.tools.audit.writers import (
    BAD,
    BLOG,
    CELLS,
    FOUND,
    PAIR,
    combined,
    counts,
    found,
    lines,
    log_line,
    records,
    verdicts,
)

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
@pytest.mark.sample("layout")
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
@pytest.mark.slow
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
    # All rows at once would take over four times as much.
    assert peak({"results": rows}) < 1.5 * bare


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


@pytest.mark.parametrize("write", list(CELLS.values())[:3], ids=list(CELLS)[:3])
def test_url_field_may_name_a_key_of_log_lines(audit, write):
    text = lines(*({"url": "/", "Log_s": write(*each)} for each in PAIR))
    assert found(audit(text, flags=["--url-field", "Log_s"])) == [(BAD, "repairable", 1)]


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


def test_an_array_that_breaks_off_is_said(audit):
    run = audit('[{"uri": "/a+b"}, ' + '{"a":' * 600 + "1" + "}" * 600 + ', {"uri": "/c')
    assert run.json["requests"] == 1
    assert "the rest was not read" in run.err


@pytest.mark.parametrize("raw", ["raw_path", "url.original", "RAW_URI", "request"])
def test_a_raw_key_comes_before_a_decoded_one(audit, raw):
    prefix = "GET " if raw == "request" else ""
    records = [
        {"request_path": unquote(path), raw: f"{prefix}{path}?a=b", "status": status}
        for path, status in {"/a%2520b": 404, "/a%20b": 200, "/50%25+off": 200}.items()
    ]
    run = audit("\n".join(map(json.dumps, records)))
    assert verdicts(run) == {"/a%2520b": "repairable", "/50%25+off": "working"}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.sample("layout")
def test_a_string_of_3_mb(audit, layout):
    rows = records()
    rows[0]["body"] = "x" * 3_000_000
    run = audit(layout(rows))
    assert (counts(run), "complete" in run.json) == ((FOUND, 3, 0), False)


def test_url_field_may_name_a_list_of_urls(audit):
    run = audit(lines({"urls": ["/", BAD, ["/a+b"]]}), flags=["--url-field", "urls"])
    assert (run.json["requests"], sorted(run.each("hits"))) == (3, ["/a+b", BAD])


def test_a_number_that_only_python_writes(audit):
    rows = [row | {"seconds": float("nan")} for row in records()]
    assert counts(audit(json.dumps(rows, indent=1))) == (FOUND, 3, 0)
