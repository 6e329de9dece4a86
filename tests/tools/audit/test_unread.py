"""`audit` passes only a file whose suspicious URLs it has read."""

import json
import os
import re
import shlex
import tracemalloc
from pathlib import Path

import pytest

from tests.tools.audit.generated import Maker
from tests.tools.audit.writers import BAD, FINE, lines, log_line, table

FILES = Path(__file__).with_name("exports")
SEEDS = range(int(os.environ.get("GENERATED_FILES", 250)))
RIGHT = json.loads((FILES / "right.json").read_text())


@pytest.mark.parametrize("command", RIGHT)
def test_a_small_export(urlnorm, command):
    name, *flags = command.split()
    run = urlnorm("audit", FILES / name, *flags, "--json")
    if RIGHT[command] == "no pass":
        assert (run.code, run.json["complete"]) == (2, False)
        assert re.search(r"/p/red[+ ]hat in '", run.err), run.err
        assert "--url-field" in run.err
    else:
        found = {each["path"]: [each["verdict"], each["hits"]] for each in run.json["findings"]}
        assert (found, len(run.json["findings"])) == (RIGHT[command], len(found))
        assert "was not read" not in run.err


@pytest.mark.parametrize("form", ["table", "json"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_mangled_url_anywhere_is_listed_or_named(audit, seed, form):
    text = getattr(Maker(seed), form)(is_mangled=True)
    run = audit(text)
    assert "/p/mangled" in run.out + run.err, text
    # A path that was served, and whose repair was not, works.
    assert run.code != 0 or {*run.each("verdict").values()} == {"working"}, text


@pytest.mark.parametrize("form", ["table", "json"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_file_with_nothing_suspicious_raises_no_alarm(audit, seed, form):
    text = getattr(Maker(seed), form)(is_mangled=False)
    assert "was not read" not in audit(text).err, text


OK = {"url": "/", "status": 200}
ALARMS = {
    "a list of redirects": (table(["source", "destination"], [BAD, "/"]), "--url-field source"),
    "redirects with statuses": (
        table(["From", "To", "Status"], [BAD, "/", 301], ["/a", "/a", 200], ["/b", "/", 410]),
        "--url-field From",
    ),
    "sources with no slash": (table(["From", "To"], [BAD[1:], "/"]), "starting with a slash"),
    "redirects in JSON": (lines({"old": BAD, "target": "/", "status": 301}), "--url-field old"),
    "one URL of a chain": (table(["URL", "Chain"], ["/", f"/a → {BAD} → /"]), "in 'Chain'"),
    "a line around another request": (lines({"url": log_line(BAD), "data": OK}), "in 'url'"),
    "the ID of a record": (json.dumps({BAD: OK, "/a": OK, "/b": OK}), f"{BAD} was"),
    "a key nested very deep": (lines(OK | {"a" * 300: {"b": {"c": BAD}}}), f"{BAD} in 'c'"),
    "a second line of a message": (lines({"log": f"{log_line('/', 200)}\n{log_line(BAD)}"}), "log"),
    "a cell beyond the headings": (table(["URL", "N"], *[["/", 1]] * 3, ["/", 1, BAD]), "was"),
    "a list beside a status": (lines(OK | {"links": ["/", BAD]}), "in 'links'"),
    "a key": (lines(OK | {"counts": {BAD: 1}}), f"{BAD} was"),
    "a string among records": (lines(OK, {"rows": [OK, BAD]}), "in 'rows'"),
    "a string behind an object": (json.dumps([OK, BAD]), f"{BAD} was"),
    "JSON in a string": (lines({"url": "/", "text": json.dumps({"uri": BAD})}), "in 'text'"),
    "no row but this": (json.dumps({"rows": [], "first": BAD}), "in 'first'"),
    "no request at all": (lines({"where": BAD}), "in 'where'"),
    "a line that is too long": (lines(OK, {"x": "x" * 2**21, "url": BAD}, OK), f"{BAD} was"),
    "no headings": (
        "/a\t/\t200\n" * 2 + f"/b\t{BAD}\t200\n/c\t/\t200\n/d\t/\t200\n",
        "in column 2",
    ),
    "a sparse column": (table(["URL", "Final"], *[["/", ""]] * 300, ["/", BAD]), "in 'Final'"),
    "a few lines among others": (
        table(["URL", "Status", "Text"], *[["/", 200, "started"]] * 20, ["/", 200, log_line(BAD)]),
        "in 'Text'",
    ),
    "pairs in a cell": (
        table(["URL", "Status", "Text"], ["/", 200, f'at=info path="{BAD}" status=404']),
        "'Text'",
    ),
    "a table that is read as a log": (f"Line\tFinal\n{log_line('/', 200)}\t{BAD}\n", "in 'Final'"),
    "a row that starts like a comment": (
        table(["Number", "URL", "Final"], ["#1", "/", BAD]),
        "in 'Final'",
    ),
    "a row that lacks its last cell": (
        table(["URL", "Final", "Note"], ["/", "/", "a"], ["/", "/", "a"], ["/", BAD]),
        "pass --url-field Final",
    ),
    "a nested key": (lines({"url": "/", "a b": {"to": BAD}}), "pass --url-field 'a b.to'"),
    "a path with no slash in a table": (
        table(["URL", "Status"], ["/", 200], [f"x{BAD}", 404]),
        "skipped",
    ),
    "a path with no slash in a list": (f"/\nx{BAD}\n", "skipped"),
    "a path with no slash in JSON": (lines(OK, OK | {"url": f"x{BAD}"}), "skipped"),
    "a mangled URL in prose": (
        table(["URL", "Title"], *[["/", "Hat"]] * 3, ["/", f"https://a.example{BAD} is it"]),
        f"{BAD} in 'Title'",
    ),
    "a second one": (table(["URL", "Final"], ["/", BAD], ["/", "/a+b"]), "not read, and 1 more"),
    "Windows-1252": (b"URL,Final\n/,/K\xf6ln\xa0Hbf\n", "/Köln%C2%A0Hbf in 'Final'"),
}


@pytest.mark.parametrize(("text", "message"), ALARMS.values(), ids=ALARMS)
def test_a_url_that_was_not_read_is_named(audit, text, message):
    run = audit(text)
    assert (run.code, BAD in run.err or "Köln" in run.err) == (2, True)
    assert message in run.err


# Each has a suspicious URL in text that no reader understands.
SKIPPED = {
    "prose": f"served status=404 in 3ms for {BAD}.",
    "brackets": f"missing [{BAD}]",
    "a whole URL": f"fetch of <https://a.example{BAD}?a=b> failed",
    "no scheme": f"404 a.example{BAD} 3ms",
    "no status": f'error: "GET {BAD} HTTP/1.1"',
    "a raw space in a request line": "bad request: GET /p/red hat HTTP/1.1",
    "a raw space in a value": 'level=warn missing="/p/red hat"',
    "a no-break space": "missing /p/red\xa0hat",
    "two layers": "missing /p/red%2520hat",
    "a stray blank": "missing /p/red%20",
    "a comment": f"#7 404 for {BAD}",
    "JSON that is cut off": '{"url": "\\/p\\/red\\u002Bhat", "sta',
    "text before JSON": f'404 for {BAD} {{"id": 1}}',
    "a wrapped line": json.dumps({"log": f"404 for {BAD}"}),
    "a wrapped line with its line break": json.dumps({"log": f"404 for {BAD}\n"}),
    "a wrapped line with an emoji": json.dumps({"log": f"404 for {BAD}🎩"}),
    "half of a surrogate pair": json.dumps({"log": f"404 for {BAD}\ud83c"}),
    "a wrapped line in colour": json.dumps({"log": f"404 \x1b[33m{BAD}\x1b[0m"}),
    "escaped bytes": "missing /p/red\\xC2\\xA0hat",
    "a plus after a dot": "missing /p/red.+hat",
    "a scheme in upper case": f"missing HTTP://A.EXAMPLE{BAD}",
    "after a referrer": f"404,referer=-,{BAD}",
    "after a harmless request line": f"POST /log HTTP/1.1 reports {BAD}",
    "next to an ID": "missing /p/red+hat/q3Zk8LwT5bN2xVh7RmC0gA",
    "a line that is too long": f"{'x' * (2**20 - 5)} {BAD} {'x' * 2**20}",
}
READABLE = {
    "a combined log": f"{log_line('/', 200)}\n",
    "a log with bars": f"web-1 | Started\nweb-1 | {log_line('/', 200)}\n",
    "JSON lines": lines(OK, OK),
    "key=value": "method=GET path=/ status=200\n",
    "W3C": "#Fields: cs-method cs-uri sc-status a b c d e f g\nGET / 200 - - - - - - -\n",
}


@pytest.mark.parametrize("line", SKIPPED.values(), ids=SKIPPED)
@pytest.mark.parametrize("start", READABLE.values(), ids=READABLE)
@pytest.mark.sample("start")
def test_a_skipped_line_with_a_suspicious_url_is_no_pass(audit, start, line):
    run = audit(f"{start}{line}\n")
    assert (run.code, run.json["complete"]) == (2, False), run.err
    assert re.search(r"URL \S*/p/red.* was not read", run.err), run.err


PROSE = f"404 for {BAD}"
SKIPPED_IN_OTHER_FORMATS = {
    "a list": f"/a\n{PROSE}\n/b\n",
    "a row": table(["URL", "Status", "Note"], ["/", 200, ""], ["-", "", PROSE]),
    "a row with no URL": table(["URL", "Status", "Note"], ["/", 200, ""], ["", "", PROSE]),
    "a line in a cell": table(["URL", "Status"], ["/", 200], [f"/a\n{PROSE}", 200]),
    "a title": table([PROSE, ""], ["URL", "Status"], ["/", 200]),
    "a row with a long cell": table(["URL", "Note"], *[["/", "a"]] * 300, [BAD, "x" * 200_000]),
    "a record in an array": json.dumps([OK, {"text": PROSE}]),
    "a record in a wrapper": json.dumps({"rows": [OK, {"text": PROSE}]}),
    "an item of a wrapper in a line": lines(OK, {"rows": [OK, {"text": PROSE}]}),
    "a record in a long array": json.dumps([*[OK] * 1000, {"text": PROSE}]),
    "text between JSON documents": f"{json.dumps(OK, indent=1)}\n{PROSE}\n",
    "a sitemap": f"<urlset><url><loc>/</loc></url><url><loc>x{BAD}</loc></url></urlset>",
    "a file like a header": ["/\n", f"Note,{PROSE.replace('404', 'None')}\n"],
    "other XML": ["/\n", f"<log><line>{PROSE}</line></log>"],
}


@pytest.mark.parametrize("text", SKIPPED_IN_OTHER_FORMATS.values(), ids=SKIPPED_IN_OTHER_FORMATS)
@pytest.mark.parametrize("flags", [[], ["--url-field", "url"]], ids=["guessed", "named"])
def test_skipped_text_is_checked_in_every_format(audit, text, flags):
    run = audit(text, flags=flags)
    assert (run.code, f"{BAD} " in run.err) == (2, True), run.err


def test_one_readable_line_does_not_pass_a_log(urlnorm):
    assert urlnorm("audit", FILES / "unknown-lines.log").code == 2


def test_the_message_shows_no_query_and_no_password(audit):
    run = audit(f"{log_line('/', 200)}\nmissing https://ann:hunter2@a.example{BAD}?x=hunter2\n")
    assert (run.code, "hunter2" in run.err) == (2, False)


HARMLESS_LINES = {
    "a path that was also read": "rendering /tags/c++x",
    "an error of nginx": 'open() "/srv/tags/c++x" failed, request: "GET /tags/c++x HTTP/1.1"',
    "a referrer": f"denied, referer: https://a.example{BAD}",
    "a query": "searching /find?q=red+hat&in=/a+b",
    "a media type": "sent image/svg+xml",
    "a traceback": '  File "/srv/my app/main.py", line 1',
    "a database": "connecting to postgres://db/a+b",
    "a message that starts with a path": 'level=info msg="/health is fine"',
    "a message under its full name": 'level=info message="/health is fine"',
    "a system library": "loaded /usr/lib/libstdc++.so.6",
    "a shell command": 'cmd="/bin/sh -c run"',
    "a stack trace of Node": "    at run (/app/node_modules/.pnpm/@a+b@1.0.0/index.js:1:1)",
    "a user agent": 'denied user_agent="com.example.shop/12 Darwin/25"',
    "Base64 that starts like words": "etag /red+hat/T5bN2xVh7RmC0g==",
    "Base64 with no padding": "trace /q3Zk+8LwT5bN2xVh7RmC0gAb",
    "a correct space": f"cached {FINE}",
    "Base64": "etag /q3Zk+8LwT5bN2xVh7RmC0g==",
}

CALM = {
    **{name: f"{line}\n{log_line('/tags/c++x', 200)}\n" for name, line in HARMLESS_LINES.items()},
    **{
        f"a chain with {arrow!r}": table(["URL", "Chain"], ["/", arrow.join(["/a", "/b", "/c"])])
        for arrow in [" → ", "→", " -> ", " => ", " » ", " ➡️ ", " (301) --> ", " → 301 → "]
    },
    "a chain with bare statuses": table(["URL", "Chain"], ["/", "/a 301 ▶ /b 200"]),
    "a chain with statuses in its arrows": table(["URL", "Chain"], ["/", "/a -[301]-> /b"]),
    "a chain with reasons": table(["URL", "Chain"], ["/", "/a (302 Found) → /b (200 OK)"]),
    "the source of a visit": table(["Source", "Page"], ["spring+sale", "/"]),
    "a list of chains": "/a → /b\n/c -> /d\n",
    "the source of a link": table(["Source", "Target", "Anchor"], [BAD, "/", "Home"]),
    "the location of a logged redirect": lines(OK | {"status": 301, "method": "GET", "to": BAD}),
    "a field beside a status": lines(OK | {"location": BAD}),
    "a field beside a nested URL": lines({"req": {"url": "/", "next": BAD}, "status": 200}),
    "a field beside a wrapped line": lines({"message": log_line("/", 200), "file": "/my logs/a"}),
    "a referrer in a list": lines(OK | {"headers": {"Referer": [f"https://a.example{BAD}"]}}),
    "a referrer in a wrapped line": lines({"log": log_line("/", 200).replace('"-"', f'"{BAD}"')}),
    "one of several referrers": table(["URL", "Status", "From"], ["/", 200, f"/a\n{BAD}\n/b"]),
    "a request that also stands elsewhere": table(
        ["URL", "Status", "Final"], ["/c++x", 200, "/c++x"]
    ),
    "a decoded copy in a table": table(["URL", "Status", "Final"], [FINE, 200, "/p/red hat"]),
    "a decoded copy in JSON": lines(OK | {"url": FINE, "more": {"a": "/p/red hat", "b": FINE}}),
    "a chain of URLs": table(["URL", "Status", "Redirects"], ["/", 200, "/a > /b, /c"]),
    "a column of prose": table(
        ["URL", "Status", "Title"], *[["/", 200, "Hat"]] * 2, ["/", 200, "/a b"]
    ),
    "an ID that looks like words": lines(
        *(OK | {"t": [i]} for i in ["/Ab3+xQ9z="] * 2 + ["/abcdefgh+ijklmn/oP1q"])
    ),
    "prose that starts with a URL": table(
        ["URL", "Title"], *[["/", "Hat"]] * 3, ["/", "https://a.example/b is it"]
    ),
    "a footer": table(["URL", "Status"], ["/", 200], ["Q1+Q2 in total", ""]),
    "a pattern": lines(OK | {"routes": ["/p/[0-9]+/x", "/(.+)/x", "/\\d+/x"]}),
    "a comment in a list": f"/a\n#\t{BAD}\n/b\n",
    "a path in a message": lines(OK | {"more": {"text": f"Not Found: {BAD}"}}),
    "an app's agent": lines(OK | {"headers": {"User-Agent": ["com.example.shop/12 Darwin/25"]}}),
    "an XPath": table(["URL", "Status", "Link Path"], ["/", 200, "//body/div[@class='a b']/a"]),
    "a made-up name": lines(OK | {"links": ["/p/red+zqxjhat"]}),
    "a broken escape": lines(OK, OK) + '{"a": "/\\u12"}\n',
}


@pytest.mark.parametrize("text", CALM.values(), ids=CALM)
def test_what_raises_no_alarm(audit, text):
    run = audit(text)
    assert (run.code, "was not read" in run.err) == (0, False), run.err


def test_an_arrow_in_a_file_name_is_no_chain(audit):
    assert [*audit("/docs/old -> new.pdf\n").each("verdict")] == ["/docs/old -> new.pdf"]


def test_a_second_column_with_the_path_of_another_host_is_left_out(audit):
    rows = ["https://a.example/", 200, ""], [f"https://b.example{BAD}", 404, BAD]
    text = table(["URL", "Status", "Final"], *rows)
    assert audit(text, flags=["--host", "a.example"]).code == 0


def test_the_policy_and_the_host_apply_to_unread_urls(audit):
    text = table(["URL", "Status", "Final"], ["https://a.example/", 200, f"https://b.example{BAD}"])
    assert audit(text).code == 2
    assert audit(text, exclude=["/p/"]).code == audit(text, flags=["--host", "a.example"]).code == 0


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (table(["URL", "Status", "Final"], ["/", 200, BAD]), "url"),
        (table(["URL", "Status", "Final"], ["/", 200, BAD]), "1"),
        (lines({"from": {"url": BAD}, "to": OK}), "to.url"),
    ],
)
def test_with_url_field_a_url_elsewhere_is_only_a_note(audit, text, field):
    run = audit(text, flags=["--url-field", field])
    assert (run.code, f"{BAD} in '" in run.err) == (0, True)


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (lines({"a": {"urls": {BAD: 1}}, "b": {"urls": "/"}}), "b.urls"),
        (lines(OK, {"x": "x" * 2**21, "a": {"url": BAD}}, OK), "a.url"),
        (table(["N", "URL"], [1, "/"], [2, "/"]) + f'3,"/a\n4,{BAD}\n5,/\n', "URL"),
    ],
    ids=["a key", "a line that is too long", "behind a broken quote"],
)
def test_with_url_field_a_url_that_may_be_in_that_field_is_no_mere_note(audit, text, field):
    run = audit(text, flags=["--url-field", field])
    assert (run.code, "was not read; cut out one URL a line" in run.err) == (2, True), run.err


@pytest.mark.parametrize("form", ["table", "json"])
@pytest.mark.parametrize("seed", SEEDS)
def test_following_the_advice_leads_to_the_finding(audit, seed, form):
    text = getattr(Maker(seed), form)(is_mangled=True)
    if advice := re.search("pass (--url-field .*)", audit(text).err):
        run = audit(text, flags=shlex.split(advice[1]))
        is_decoded = " one" in text and "each path is decoded" in run.err  # Then it was a %20.
        assert "/p/mangled" in run.out or is_decoded, text + run.err


def test_the_advice_names_a_nested_key_in_a_file_with_no_other_url(urlnorm):
    assert "--url-field protoPayload.resource" in urlnorm("audit", FILES / "app-engine.jsonl").err


@pytest.mark.slow
def test_a_long_list_keeps_its_key(audit):
    text = json.dumps(OK | {"urls": [f"/page/{n}" for n in range(200_000)] + [BAD]})
    assert f"{BAD} in 'urls'" in audit(text).err


@pytest.mark.no_cover
@pytest.mark.slow
def test_ids_and_fields_that_are_excused_take_no_memory(audit, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.audit.formats.opening._SAMPLE_BYTES", 2**16)
    maker = Maker(0)
    text = lines(*(OK | {"id": maker.id(), "next": f"/a+b/{n}"} for n in range(12_000))).encode()
    tracemalloc.start()
    code, peak = audit(text).code, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == 0
    assert peak < 3 * 2**20  # To keep each would take about twice as much.
