import bz2
import csv
import gzip
import io
import json
import lzma
import random
import re
import sys
import tracemalloc
from importlib import import_module
from itertools import count

import pytest

from tests.tools.audit.writers import BLOG, TRAFFIC, combined, common, log, summary, verdicts
from urlnorm_middleware.tools.cli import output

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

REQUESTS = [
    ("/docs/Annual%20Report.pdf", 304, ""),
    ("/docs/Annual+Report.pdf", 404, BLOG),
    ("/docs/Annual+Report.pdf?a=b", 404, BLOG),
    ("/docs/Annual+Report.pdf", 404, "https://example.org/"),
    ("/about%20", 404, ""),
    ("/about%20", 404, ""),
    ("/about", 200, ""),
    ("/product/Red+Shoes", 200, ""),
    ("/product/Red%20Shoes", 200, ""),
    ("/wiki/Ctrl+Alt", 200, ""),
    ("/wiki/Köln,+Hbf", 404, ""),
    ("/50%25?a+b", 200, ""),
]
FINDINGS = [
    ("/docs/Annual+Report.pdf", "repairable", "/docs/Annual%20Report.pdf", 3),
    ("/about%20", "repairable", "/about", 2),
    ("/product/Red+Shoes", "duplicate", "/product/Red%20Shoes", 1),
    ("/wiki/Ctrl+Alt", "working", None, 1),
    ("/wiki/Köln,+Hbf", "unconfirmed", "/wiki/K%C3%B6ln,%20Hbf", 1),
]


def caddy(target, status, referrer):
    headers = {"Referer": [referrer]} if referrer else {}
    return json.dumps({"request": {"uri": target, "headers": headers}, "status": status})


# Each format: what comes before the requests, and how it writes target, status and referrer.
WITH_REFERRERS = {
    "combined": ("", combined),
    "nginx escapes": ("", lambda t, s, r: combined(t.replace("ö", r"\xC3\xB6"), s, r)),
    "caddy": ("", caddy),
    "traefik": (
        "",
        lambda t, s, r: json.dumps({"RequestPath": t, "DownstreamStatus": s, "request_Referer": r}),
    ),
    "nginx json": (
        "",
        lambda t, s, r: json.dumps(
            {"request": f"GET {t} HTTP/2.0", "status": str(s), "referer": r}
        ),
    ),
    "crawler": (
        "Type,Source,Destination,Size,Status,Status Code\n",
        lambda t, s, r: f'Link,{r},"https://example.org{t}",200,Text,{s}',
    ),
    "backlinks": (
        "Referring page URL\tReferring page HTTP code\tTarget URL\tTarget page HTTP code\n",
        lambda t, s, r: f"{r}\t200\thttps://example.org{t}\t{s}.0",
    ),
    "german, with a title": (
        "sep=;\nBericht für;https://example.org/\n;;;\nAntwortzeit;Quelle;Adresse;Status-Code\n",
        lambda t, s, r: f"200;{r};https://example.org{t};{s}",
    ),
}
FORMATS = WITH_REFERRERS | {
    "common": ("", common),
    "uvicorn": ("", lambda t, s, r: f'INFO:     127.0.0.1:5 - "GET {t} HTTP/1.1" {s} Words'),
    "colours": ("", lambda t, s, r: f'INFO: - "\x1b[1mGET {t} HTTP/1.1\x1b[0m" \x1b[31m{s}\x1b[0m'),
    "no header": ("", lambda t, s, r: f"https://example.org{t};{s}"),
}
SAVED_AS = {
    "utf-8": str.encode,
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "blank lines": lambda text: text.replace("\n", "\n\n").encode(),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "zstd": lambda text: zstd.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    **{
        name: lambda text, name=name: text.encode(name)
        for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
}


def written(name):
    head, write = FORMATS[name]
    return head + "".join(write(*request) + "\n" for request in REQUESTS)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.sample("save")
def test_every_format_however_it_is_saved(audit, name, save):
    run = audit(save(written(name)))
    assert (run.code, run.json["requests"], run.json["skipped"]) == (1, 12, 0)
    notes = "urlnorm: .*input: read as .*: URL from .*, status from .*\n"
    assert re.fullmatch(f"{notes}(.*its encoding is UTF-(16|32).*\n)?", run.err)
    assert summary(run) == FINDINGS
    referrers = [BLOG, "https://example.org/"] if name in WITH_REFERRERS else []
    assert run.json["findings"][0]["referrers"] == referrers


@pytest.mark.parametrize(
    "name", [name for name in FORMATS if "https://example.org/50" not in written(name)]
)
def test_a_cut_off_last_line_of_a_log_is_counted(audit, name):
    text = written(name)
    last = text.splitlines()[-1]
    run = audit(text + last[: last.rindex("/50")])
    assert (summary(run), run.json["skipped"]) == (FINDINGS, 1)
    assert "skipped 1 of 13 lines" in run.err


def test_a_cut_off_gzip_is_counted(audit):
    text = written("combined") + log(*[("/", 200)] * 500)
    run = audit(gzip.compress(text.encode())[:-6])
    assert (summary(run), run.json["complete"]) == (FINDINGS, False)


def test_bytes_that_are_not_utf8(audit):
    assert summary(audit(written("german, with a title").encode("cp1252"))) == FINDINGS
    run = audit(log(("/K\xf6ln+Hbf", 404), ("/K%f6ln%20Hbf", 200)).encode("latin-1"))
    assert summary(run) == [("/K%F6ln+Hbf", "repairable", "/K%F6ln%20Hbf", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "/a,b+c\n/d,e\n/f,g\n",
        '# Links\nURL\n"https://example.org/a,b+c#top"\n/d \n\nhttps://example.org',
        'Top pages,Clicks\n"/a,b+c",200\n/d,404\n/e,200\n',
    ],
)
def test_without_statuses_nothing_is_confirmed(audit, text):
    run = audit(text)
    assert (run.json["requests"], run.json["skipped"]) == (3, 0)
    assert summary(run) == [("/a,b+c", "unconfirmed", "/a,b%20c", 1)]


def test_other_lines_in_a_log_are_skipped(audit):
    noise = ["/srv/my app/main.py:1: Warning", '{"msg": "up"}', '{"a":' * 100_000, '::1 "-" 400 0']
    run = audit("\n".join([*noise, written("combined")]))
    assert (summary(run), run.json["skipped"]) == (FINDINGS, 4)


@pytest.mark.parametrize("target", ["/plain", "/tags/c++"])
def test_working_paths_are_no_reason_to_fail(audit, target):
    assert audit(log((target, 200)), form=None).code == 0


def test_the_policy_gives_the_mount_and_the_exclusions(audit):
    text = log(("/x+y/a+b", 404), ("/x+y/a%20b", 200), ("/x+y/dl/a+b", 404))
    run = audit(text, public_prefix="/x+y", exclude=["/dl/"])
    assert summary(run) == [("/x+y/a+b", "repairable", "/x+y/a%20b", 1)]


def test_standard_input_and_files_are_one_body_of_evidence(urlnorm, tmp_path, monkeypatch):
    (tmp_path / "log").write_text(log(("/a+b", 404)))
    piped = io.BufferedReader(io.BytesIO(gzip.compress(log(("/a%20b", 200)).encode())))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    run = urlnorm("audit", tmp_path / "log", "-", "--json")
    assert summary(run) == [("/a+b", "repairable", "/a%20b", 1)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "is empty"),
        (b"Dear diary,\n", "found no request"),
        (b"Address,Status Code\n", "found no request"),
        (bytes(range(256)), "found no request"),
        (b"PK\x03\x04", "is not a zip file"),
        (b"\x1f\x8b" + b"\xff" * 20, "cannot read"),
        (b"/" * (1024 * 1024 + 1), "found no request"),
        (random.Random(1).randbytes(2**20), "expected an access log"),
        (b"level=info path=/etc/a\n", "name it with --url-field"),
        (b"#Software: Microsoft Internet Information Services 10.0\n", "writes a space as +"),
        (b"#Fields: cs-uri-stem sc-win32-status\n/a+b 0\n", "writes a space as +"),
        (b"<sitemapindex><sitemap><loc>/a.xml</loc>", "give the sitemaps that it lists"),
    ],
    ids=[
        "blank",
        "prose",
        "only headings",
        "binary",
        "zip",
        "broken gzip",
        "overlong line",
        "random bytes",
        "a log of no requests",
        "IIS by name",
        "IIS by field",
        "sitemap index",
    ],
)
def test_an_unreadable_file_is_never_a_clean_bill(audit, content, cause):
    run = audit(content)
    assert run.code == 2, run.err
    assert run.out == ""
    assert cause in run.err


def test_the_longest_line(audit):
    assert audit("/" + "a" * (1024 * 1024 - 1) + "\n/b\n").json["requests"] == 2


@pytest.mark.parametrize("unit", [" ", "+", '" ', ",", "%25"])
@pytest.mark.no_cover
@pytest.mark.slow
def test_a_long_line_of_one_pattern_ends_in_a_short_report(audit, unit):
    run = audit(f"/a+b{unit * 200_000}c\n", form=None)
    assert run.code == 1, run.err
    assert len(run.out) < 4000


def test_a_missing_file(urlnorm, tmp_path):
    assert "No such file" in urlnorm("audit", tmp_path / "none").err


@pytest.mark.parametrize("form", [None, "--csv", "--json"])
def test_text_from_a_log_stays_text(audit, form):
    run = audit(log((r"/[bold]a+b\x1B[2J", 404, r"=cmd()[/x]:smile:\xE2\x80\xAE\x07")), form)
    assert run.out.replace("\n", "").isprintable()
    assert "/[bold]a+b" in run.out
    assert "=cmd()[/x]:smile:" in run.out


def test_csv(audit):
    run = audit(log(("/a,+b", 404, "=cmd()"), ("/c++", 200)), "--csv")
    assert list(csv.reader(run.out.splitlines())) == [
        ["path", "verdict", "canonical", "hits", "referrers", "host"],
        ["/a,+b", "unconfirmed", "/a,%20b", "1", "'=cmd()", ""],
        ["/c++", "working", "", "1", "", ""],
    ]


def test_a_long_table_is_cut(audit):
    out = audit(log(*((f"/a+{number}", 404) for number in range(53))), form=None).out
    assert out.count("unconfirmed  /a+") == 50
    assert "and 3 more" in out


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress(audit, monkeypatch, is_terminal):
    monkeypatch.setattr(output, "_FIRST_PROGRESS_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    err = audit("/a\n" * 10_000).err
    assert "10,000 lines" in err
    assert ("\x1b" in err) == is_terminal


@pytest.mark.no_cover
@pytest.mark.slow
def test_memory_does_not_follow_the_lines(urlnorm, tmp_path):
    def peak(count):
        file = tmp_path / "log"
        lines = (log((f"/{n}", 200), ("/7%20", 404, f"{BLOG}{n % 2 * n}")) for n in range(count))
        file.write_text("".join(lines))
        tracemalloc.start()
        try:
            [finding] = urlnorm("audit", file, "--json").json["findings"]
            assert (finding["verdict"], finding["referrers"][0]) == ("repairable", f"{BLOG}0")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(11_000) * 1.3 > peak(33_000)


SPECIAL = {"two-hosts.csv": {"/music/Big+Band": "working"}}
SPECIAL["after-deploy.log"] = {"/p/blue+widget": "redirected"}
SPECIAL |= json.loads(TRAFFIC.with_name("verdicts.json").read_text())
USUAL = {"/p/blue+widget": "repairable", "/p/red+hat": "duplicate", "/p/1+1": "working"}


FINE = {"working", "redirected"}


@pytest.mark.parametrize("save", ["utf-8", "bom and crlf", "gzip"])
@pytest.mark.parametrize("name", sorted(file.name for file in TRAFFIC.iterdir()))
@pytest.mark.sample("save")
def test_the_logs_of_platforms(audit, name, save):
    run = audit(SAVED_AS[save]((TRAFFIC / name).read_text("utf-8")))
    words = {*SPECIAL.get(name, USUAL).values()}
    assert (verdicts(run), run.code) == (SPECIAL.get(name, USUAL), words > words & FINE)
    assert run.json["skipped"] == 0
    assert ("warning" in run.err) == (words == {"unconfirmed"})


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (
            '{"OriginStatus": 500, "DownstreamStatus": S, "ServiceURL": "/x", "RequestPath": "T"}',
            "",
        ),
        ('{"EdgeResponseBytes": 200, "req": {"url": "T"}, "res": {"statusCode": S}, "a": []}', ""),
        ('{"path": "/decoded", "request_uri": "T", "status": "S", "user": null}', "'request_uri'"),
        ('{"status": "info", "http": {"url": "T", "status_code": S}}', "'http.status_code'"),
        ('{"host": "192.0.2.S", "uri": "", "path": "T", "code": S}', "'path'"),
        ('{"textPayload": "{\\"uri\\": \\"T\\", \\"status\\": S}", "msg": "x"}', "JSON"),
        ('Mar 1 web[1]: {"x" is no JSON} uri=T status=S', "key=value"),
        ("#Fields: sc-status cs-uri\nS T\nbroken", "W3C"),
        ('a/b 0/0/0/1/1 S 200 - - ---- {x|y} "GET T HTTP/1.1"', "after the timers"),
    ],
    ids=[
        "Traefik",
        "nested keys",
        "raw before decoded",
        "status is a level",
        "host is a client",
        "JSON in JSON",
        "key=value",
        "W3C",
        "HAProxy with headers",
    ],
)
def test_other_members_of_those_families(audit, line, said):
    lines = [
        re.sub(r"\bT\b", target, re.sub(r"\bS\b", status, line))
        for target, status in {"/a+b": "404", "/a%20b": "200"}.items()
    ]
    run = audit("\n".join(lines))
    assert verdicts(run) == {"/a+b": "repairable"}
    assert said in run.err


HOSTS = "Address,Status\nhttps://WWW.a.example:443/a+b,404\nhttp://a.example/a%20b,200\n"
HOSTS += "https://b.example/a+b,404\n"


def test_hosts(audit):
    def found(text, *flags):
        return [
            (each["host"], each["verdict"]) for each in audit(text, flags=flags).json["findings"]
        ]

    assert found(HOSTS) == [("a.example", "repairable"), ("b.example", "unconfirmed")]
    assert found(HOSTS, "--host", "https://www.b.example/") == [("b.example", "unconfirmed")]
    assert found(HOSTS + "/a%20b,200")[1] == ("b.example", "repairable")
    virtual = f"a.example:80 {combined('/a+b', 200)}\nb.example:80 {combined('/a%20b', 200)}"
    assert found(virtual) == [("a.example", "working")]
    assert "b.example/a+b" in audit(HOSTS, form=None).out
    assert audit(HOSTS, flags=["--host", "c.example"]).code == 2
    assert "--host keeps all" in audit("/a", flags=["--host", "c.example"]).err


def test_the_policy_says_what_is_missing(audit):
    text = log(("/a+b", 302), ("/a%20b", 200))
    assert verdicts(audit(text, missing=[302])) == {"/a+b": "repairable"}
    assert verdicts(audit(text, missing="site.is_missing")) == {"/a+b": "unconfirmed"}


@pytest.mark.parametrize("status", [302, 303, 307])
def test_a_redirect_to_a_login_page_is_no_repair(audit, status):
    text = log(("/a+b", 404), ("/a+b", status), ("/login", 200), ("/a%20b", 200))
    assert verdicts(audit(text)) == {"/a+b": "repairable"}


def test_a_redirect_to_a_login_page_hides_no_wrong_guess(audit):
    guess = ("/1+2+c", 301), ("/1%202%20c", 404)
    text = log(*guess, ("/1+2+c", 302), ("/1+2%20c", 200))
    assert verdicts(audit(text))["/1+2+c"] == "repairable"


def test_a_temporary_redirect_is_a_repair_if_the_policy_sends_those(audit):
    text = log(("/a+b", 404), ("/a+b", 302), ("/a%20b", 200))
    assert verdicts(audit(text, status=302)) == {"/a+b": "redirected"}


def test_a_table_is_read_like_a_log(audit):
    rows = ["OPTIONS,/a+b,204,-", "GET,/a+b,404,https://x.example/", "GET,/a%20b,200,-"]
    [finding] = audit("\n".join(["method,url,status,referrer", *rows])).json["findings"]
    assert (finding["verdict"], finding["referrers"]) == ("repairable", ["https://x.example/"])


@pytest.mark.slow
def test_a_sitemap_and_an_array_may_be_one_long_line(audit):
    padding = "x" * 2000
    urls = "".join(f"<url><loc>\n/{n}</loc><!--{padding}--></url>" for n in range(1500))
    last = "<url><loc>/a&amp;+b</loc><loc><![CDATA[/c+d]]></loc><loc></loc></url>"
    run = audit(f'<?xml version="1.0"?><urlset>{urls.replace(chr(10), " ")}{last}')
    assert (run.json["requests"], [*verdicts(run)]) == (1502, ["/a&+b", "/c+d"])
    entries = [{"uri": f"/{n}", "status": 200, padding[: n + 1]: padding} for n in range(1500)]
    assert audit(json.dumps(entries)).json["requests"] == 1500


def test_an_overlong_line_is_skipped_and_counted(audit):
    run = audit(log(("/a+b", 404), ("/" + "+" * 3 * 2**20, 404), ("/a%20b", 200)))
    assert (verdicts(run), run.json["skipped"]) == ({"/a+b": "repairable"}, 1)


def test_a_table_fits_a_page_and_cuts_no_path(audit):
    path = "/a+" + "b" * 1000
    out = audit(log((path, 404), ("/c+d", 200, BLOG * 40), ("/c%20d", 200)), form=None).out
    assert [line.split()[-1] for line in out.splitlines() if len(line) > 100] == [path]
    assert 'when="canonical" in docs/duplicates.md' in out


def test_a_repair_is_found_among_many_paths_and_referrers(audit, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.audit.spool._BATCH", 10)
    requests = [((f"/{n}", 200), ("/7%20", 404, f"{BLOG}{n % 2 * n}")) for n in range(300)]
    [finding] = audit("".join(log(*each) for each in requests)).json["findings"]
    assert (finding["verdict"], finding["referrers"][0]) == ("repairable", f"{BLOG}0")


def test_the_table_counts_working_paths_and_shows_no_guess(audit):
    text = log(("/tags/c++", 200), ("/pkg-2.1+cpu.pdf", 404), ("/a+b", 404))
    out = audit(text, form=None).out
    assert "/tags/c++" not in out
    assert "1 working" in out
    assert "->" not in out
    assert "--site" in out
    assert summary(audit(text))[1:] == [
        ("/pkg-2.1+cpu.pdf", "unconfirmed", None, 1),
        ("/tags/c++", "working", None, 1),
    ]


@pytest.mark.parametrize("text", ["/a+b\n", "URL,Clicks\n/a+b,120\n/c,3\n", '{"uri": "/a+b"}\n'])
def test_a_file_with_no_status_points_to_the_site(audit, text):
    err = audit(text).err
    assert "--site" in err
    assert "--status-field" not in err


@pytest.mark.parametrize("encoding", ["utf-8", "ISO-8859-15", "windows-1250", "UTF-16"])
def test_a_sitemap_is_read_as_it_declares(audit, encoding):
    urls = "<url><loc>/š+b</loc><image:image><image:loc>/c+d</image:loc></image:image></url>"
    urlset = f'<urlset xmlns:image="urn:images">{urls}</urlset>'
    text = f'\n<?xml version="1.0" encoding="{encoding}"?>\n{urlset}'
    assert [*verdicts(audit(text.encode(encoding)))] == ["/š+b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<urlset>\n<url><loc>/a?b&c</loc></url></urlset>", "line 2"),
        ('<!DOCTYPE x [<!ENTITY a "b">]><urlset/>', "entities, which are not expanded"),
    ],
)
def test_a_sitemap_that_is_no_xml_is_an_error(audit, text, cause):
    run = audit(text)
    assert run.code == 2, run.err
    assert cause in run.err


def test_a_sitemap_has_a_limit(audit, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.audit.formats.sitemaps.MAX_SITEMAP_BYTES", 9)
    assert "which no sitemap may" in audit("<urlset></urlset>").err


def test_the_new_spellings_and_a_slug(audit):
    missing = ["/t/%20/", "/t/c%20%20", "/K%25C3%25B6ln", "/t/Caf%C3%A9%20Bar", "/t/No%20Such"]
    served = ["/t/", "/t/c", "/t/c++", "/K%C3%B6ln", "/t/cafe-bar", "/t/a%20b", "/t/a-b"]
    text = log(
        *((path, 404) for path in missing), *((path, 200) for path in served), ("/x%20y", 404)
    )
    run = audit(text, overrides={"/t/": {"slug": "django.utils.text.slugify"}})
    assert {each[0]: each[1:3] for each in summary(run)} == {
        "/t/%20/": ("repairable", "/t/"),
        "/t/c%20%20": ("repairable", "/t/c%2B%2B"),
        "/K%25C3%25B6ln": ("repairable", "/K%C3%B6ln"),
        "/t/Caf%C3%A9%20Bar": ("repairable", "/t/cafe-bar"),
        "/t/No%20Such": ("unconfirmed", "/t/no-such"),
        "/t/c++": ("working", None),
    }


@pytest.mark.no_cover
@pytest.mark.slow
def test_work_is_linear_in_the_hosts_that_share_a_path(audit):
    def steps(hosts):
        rows = (
            f"http://h{n}.example/a+b,404\nhttp://h{n}.example/a%20b,200\n" for n in range(hosts)
        )
        lines, text = count(), "URL,Status\n" + "".join(rows)

        def trace(*_):
            next(lines)
            return trace

        sys.settrace(trace)
        try:
            audit(text)
        finally:
            sys.settrace(None)
        return next(lines)

    assert steps(1500) < 5 * steps(300)


@pytest.mark.parametrize("target", ["*", "junk", "a.example:443"])
def test_a_target_that_is_no_url_names_no_host(audit, target):
    run = audit(log((target, 400), ("/a", 200)), flags=["--host", "b.example"])
    assert run.json["requests"] == 2
    assert "--host keeps all" in run.err
