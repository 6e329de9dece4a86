"""Lists and tables: their columns, their quotes and their headings."""

import random
import re

import pytest

from tests.tools.audit.writers import (
    BAD,
    BLOG,
    CELLS,
    FOUND,
    PAIR,
    counts,
    found,
    log_line,
    table,
    verdicts,
)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Mistä,Mihin,Tila\n/x,/a+b,404\n/y,/a%20b,200\n/z,/a+b,404", ["mihin", "3"]),
        (
            '{"a": {"b": "/a+b"}, "url": "/x", "c": 404}\n{"a": {"b": "/a%20b"}, "c": 200}',
            ["a.b", "c"],
        ),
    ],
)
def test_a_guess_is_said_and_the_flags_settle_it(audit, text, flags):
    guessed = audit(text)
    assert guessed.code == 2
    assert "--status-field" in guessed.err
    assert ("if the guess is wrong" in guessed.err) == ("Mihin" in text)
    run = audit(text, flags=["--url-field", flags[0], "--status-field", flags[1]])
    assert verdicts(run) == {"/a+b": "repairable"}
    assert "warning" not in run.err


def test_an_unknown_column_is_an_error(audit):
    run = audit("URL,Status\n/a,200", flags=["--url-field", "Link"])
    assert run.code == 2, run.err
    assert "no column 'Link', only 'URL', 'Status'" in run.err


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Source,Status Code,Destination\nhttp://b.example/,200,http://a.example/a+b", None),
        ("url_from,url_to,http_code\nhttp://b.example/,http://a.example/a+b,200", None),
        ('{"http_code": 200, "url_from": "/x", "url_to": "/a+b"}', None),
        ('{"url": "/a+b", "referrer_status": 200}', None),
        ("Kohde,Status,Link Path\n/a+b,200,/html/body/a[1]\n/c,200,/html/body/a[2]", "working"),
        ('https t lb ip - -1 -1 -1 - - 200 366 "GET /a+b HTTP/1.1"', None),
        ('https t lb ip ip 0.001 -1 -1 200 - 404 366 "GET /a+b HTTP/1.1"', "working"),
        ("URL,Status\nwww.a.example:8080/a+b,200", "working"),
        ("a.example/a+b\nlocalhost/\n192.0.2.1/c", None),
    ],
    ids=[
        "status of the source",
        "Ahrefs as CSV",
        "Ahrefs as JSON",
        "referrer's status",
        "XPath column",
        "ALB without a status",
        "ALB's own status",
        "no scheme",
        "list without schemes",
    ],
)
def test_the_right_column(audit, text, verdict):
    assert verdicts(audit(text)) == {"/a+b": verdict or "unconfirmed"}


@pytest.mark.parametrize(
    ("header", "served"),
    [
        ("cs-uri-stem,sc-status,cs(Referer)", "/a%2520b"),
        ("uri,status,referrer,x_edge_result_type", "/a%2520b"),
    ],
)
def test_cloudfront_as_csv(audit, header, served):
    more = ",Hit" if "edge" in header else ""
    run = audit(f"{header}\n{served},200,-{more}\n/a+b,404,{BLOG}my%2520post{more}\n")
    [finding] = run.json["findings"]
    assert (finding["verdict"], finding["referrers"]) == ("repairable", [f"{BLOG}my%20post"])


@pytest.mark.parametrize("field", ["Text", "2"])
@pytest.mark.parametrize("other", ["web", "images.example/web"])
@pytest.mark.parametrize("write", CELLS.values(), ids=CELLS)
def test_url_field_may_name_a_column_of_log_lines(audit, write, other, field):
    rows = [[other, "started"], [other, "a=/b"], *([other, write(*each)] for each in PAIR)]
    run = audit(table(["Image", "Text"], *rows), flags=["--url-field", field])
    assert (found(run), run.json["skipped"]) == ([(BAD, "repairable", 1)], 2)


def test_a_line_in_a_cell_takes_what_it_lacks_from_its_row(audit):
    rows = ([f"GET {path} HTTP/1.1", status, "/from"] for path, status in PAIR)
    run = audit(table(["Text", "Status", "Referrer"], *rows), flags=["--url-field", "Text"])
    assert (found(run), run.each("referrers")) == ([(BAD, "repairable", 1)], {BAD: ["/from"]})


def test_url_field_is_not_ignored_in_silence(audit):
    assert "--url-field is not used" in audit("/a\n/b\n", flags=["--url-field", "Link"]).err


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
    if seed % 3:  # That may cost rows, but not the mangled URL.
        assert BAD in run.out + run.err, text
        assert run.code != 0, text
    else:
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


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (
            "URL,Last crawled\n/a b,2026-03-01\n/c ,2026-03-01\n/d e+f,2026-03-01",
            ["/c%20", "/d%20e+f"],
        ),
        ("URL , Last crawled\n/a b , 2026-03-01\n/c , 2026-03-01", []),
        ("Zuletzt gecrawlt;URL\n2026-03-01;/a b", []),
        ("Top pages,Last 28 days Clicks,Impressions\n/a b,1,2", []),
        ("网址,上次抓取日期\nhttps://a.example/a b,2026-03-01", []),
        ("URL;Dernière exploration\nhttps://a.example/a b;01/03/2026\n/c;N/A", []),
        ("URL,Último rastreo,Estado\nhttps://a.example/a b,8 may 2026,Pendiente", []),
        ('Páginas principales,Clics,Impresiones,CTR\nhttps://a.example/a b,1,20,"5,5 %"', []),
        ("URL,최종 크롤링\nhttps://a.example/a b,2026. 3. 1.", []),
        ("URL,Сканирование\nhttps://a.example/a b,1 дек. 2026 года", []),
        ("URL,Ostatnie skanowanie\nhttps://a.example/a b,01.03.26", []),
        ("URL,Laatst gecrawld\nhttps://a.example/a b,46082", []),
        ("URL,Último rastreo\nhttps://a.example/a b,N/D\n/c,1970-01-01\n/d,1 ene 1970", []),
        ("Sayfalar,Adet,Gösterimler,TO\nhttps://a.example/a b,1,20,%5", []),
        ("URL,Page title\nhttps://a.example/a b,Hats of 2026", ["/a b"]),
        ("Address,Last crawled\n/a b,2026-03-01", ["/a b"]),
        ("URL,lastmod\nhttps://a.example/a b,2026-03-01", ["/a b"]),
        ("URL,Hits\nhttps://a.example/a b,3", ["/a b"]),
        ("URL,Status,Size\nhttps://a.example/a b,404,3", ["/a b"]),
        ("URL,Title,Words\nhttps://a.example/a b,Hats,3", ["/a b"]),
    ],
    ids=[
        "indexing",
        "padded",
        "German",
        "performance",
        "Chinese",
        "French, saved by Excel",
        "validation",
        "Spanish performance",
        "Korean date",
        "Russian date",
        "a short year",
        "a date as a number",
        "never crawled",
        "Turkish percentage",
        "a title with a year",
        "another tool",
        "a sitemap as CSV",
        "one number",
        "a status",
        "a title",
    ],
)
def test_in_search_console_a_raw_space_is_an_escaped_one(audit, text, found):
    run = audit(text)
    assert sorted(run.each("verdict")) == found
    assert ("a raw space is read as %20" in run.err) == (found != ["/a b"])


@pytest.mark.parametrize(
    "text",
    [
        "Date,Affected pages\n2026-03-01,2\n",
        '\ufeff"Date";"Not indexed";"Indexed"\r\n',
        "Property,Value\nProperty,https://shop.example/\n",
        "Reason,Source,Validation,Pages\n",
        "Top queries,Clicks,Impressions\n/r/hats,1,2\n",
        "Filter,Value\nSearch type,Web\n",
        "Consultas principales,Clics,Impresiones,CTR\n/r/red hat,1,2,50%\nsol,0,2,0%\nmar,0,1,0%\n",
        "Sorgular,Adet,Gösterimler,TO\n/r/red hat,1,2,%50\nsol,0,2,%0\nmar,0,1,%0\n",
    ],
    ids=[
        "Chart",
        "Chart from Excel",
        "Metadata",
        "Critical issues",
        "Queries",
        "Filters",
        "Consultas",
        "Sorgular",
    ],
)
def test_search_consoles_other_files_are_skipped(audit, text):
    run = audit([text, "URL,Last crawled\n/a,2026-03-01"])
    assert (run.code, run.json["requests"]) == (0, 1)
    assert "lists no URLs, so it is skipped" in run.err
    assert audit(text).code == 2


def test_log_lines_with_numbers_like_search_consoles_are_read(audit):
    rows = ([log_line(*each), 1, 20, 0.5] for each in PAIR)
    assert found(audit(table(["Line", "A", "B", "C"], *rows))) == [(BAD, "repairable", 1)]


def test_any_other_file_without_urls_is_an_error(audit):
    assert audit(["Date,Revenue\n2026-03-01,2\n", "URL,Last crawled\n/a,2026-03-01"]).code == 2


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
@pytest.mark.sample("at")
def test_a_stray_quote_costs_no_row_in_silence(audit, odd_rows, at, quote):
    run = audit(long_table(odd_rows, at, quote))
    if "a broken quote joins lines" in run.err:
        assert run.code != 0
    else:
        assert counts(run)[1:] == (2012 + len(odd_rows), 0)
        assert run.each("verdict")["/a+b"] == "repairable"


def test_a_cell_that_is_too_long_costs_only_its_row(audit):
    assert counts(audit(long_table([f"/c+d,{'x' * 200_000}"], 500))) == (FOUND, 2012, 1)


def test_a_row_that_lacks_its_last_cells_is_a_row(audit):
    text = 'URL,Status,Note\n"/a+b",404\n/a%20b,200,x\n/c,200,x\n/d\n'
    assert counts(audit(text)) == (FOUND, 4, 0)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("write", CELLS.values(), ids=CELLS)
def test_a_column_of_log_lines_needs_no_flag(audit, write, delimiter):
    rows = [["1", "started", "web"], *(["2", write(*each), "web"] for each in PAIR)]
    run = audit(table(["@timestamp", "@message", "stream"], *rows, delimiter=delimiter))
    assert found(run) == [(BAD, "repairable", 1)]


def test_a_list_with_a_footer_has_rows(audit):
    assert audit("/a+b\n/c\nExported by,Team\n").json["requests"] == 2


def test_a_list_whose_urls_all_have_a_comma_is_read_whole(audit):
    run = audit("/a+b,c\n/d+e,f\n")
    assert ([*run.each("verdict")], "was not read" in run.err) == (["/a+b,c", "/d+e,f"], False)


def long_table(odd_rows, at, quote=""):
    rows = [f"/page/{n},Page,200" for n in range(2010)] + ["/a+b,Hat,404", "/a%20b,Hat,200"]
    rows = [",".join(quote + cell + quote for cell in row.split(",")) for row in rows]
    rows[at:at] = odd_rows
    return "URL,Title,Status\n" + "\n".join(rows) + "\n"


def test_a_table_with_no_column_but_that_of_log_lines(audit):
    run = audit(table(["@message"], *([log_line(*each)] for each in PAIR)))
    assert found(run) == [(BAD, "repairable", 1)]


@pytest.mark.parametrize(
    ("encoding", "rows", "path"),
    [("utf-8", 20, "/Köln+Hbf"), ("cp1252", 1, "/Köln+Hbf"), ("cp1252", 20, "/K%F6ln+Hbf")],
)
@pytest.mark.slow
def test_the_first_mib_tells_the_encoding(audit, encoding, rows, path):
    text = table(["URL", "Text"], *[["/", "Some words. " * 5000]] * rows, ["/Köln+Hbf", ""])
    assert [*audit(text.encode(encoding)).each("hits")] == [path]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (b"URL,Title\n" + b"/,Some words.\n" * 10 + b"/,K\xf6ln\n", "UTF-8"),
        (("/Köln\n" * 20).encode("utf-16") + b"\x00\xdc\n\x00", "UTF-16"),
        (log_line("/voilà", 200).encode() + b" \xe9\n", "UTF-8"),
    ],
    ids=["after the sample", "UTF-16", "a log"],
)
def test_a_byte_that_does_not_fit_the_encoding_is_no_pass(audit, monkeypatch, content, encoding):
    monkeypatch.setattr("urlnorm_middleware.tools.audit.formats.opening._SAMPLE_BYTES", 128)
    run = audit([content, "/fine\n"])
    assert (run.code, run.json["findings"]) == (2, [])
    assert re.findall(r"(input1?): it has bytes that are not valid ([\w-]+)", run.err) == [
        ("input", encoding)
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("/voilà\n".encode() + b"/caf\xe9\n", "it is read as Windows-1252"),
        ("/voilà\n".encode("utf-16"), "its encoding is UTF-16"),
        ("/voilà\n".encode("utf-8-sig"), None),
    ],
    ids=["a stray byte", "UTF-16", "UTF-8"],
)
def test_any_encoding_but_utf8_is_named(audit, content, said):
    err = audit(content).err
    assert said in err if said else "UTF" not in err


def test_a_raw_space_is_repaired_by_its_escape(audit):
    run = audit(table(["URL", "Status"], ["/a b", 404], ["/a%20b", 200]))
    assert (run.each("verdict"), run.each("canonical")) == (
        {"/a b": "repairable"},
        {"/a b": "/a%20b"},
    )
