"""No record is lost in silence, and no ordinary file is refused."""

import gzip
import json

import pytest

from tests.tools.audit.writers import FOUND, counts, log, records

CLEAN = records(5)[:-2]
URLS = "".join(f"<url><loc>{row['url']}</loc></url>" for row in CLEAN)
IN_PART = {
    "an array cut in a record": json.dumps(CLEAN)[:-9],
    "an array cut between records": json.dumps(CLEAN)[:-1],
    "a wrapper that is cut": json.dumps({"results": CLEAN}, indent=1)[:-30],
    "a broken record": json.dumps(CLEAN).replace('"/page/3"', "/page/3"),
    "nested too deep": json.dumps(CLEAN)[:-1] + ", " + "[" * 100,
    "a sitemap": f"<urlset>{URLS}",
    "gzip": gzip.compress(log(*[("/", 200)] * 500).encode())[:-6],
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
