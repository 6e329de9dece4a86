"""Workbooks and zips: each sheet or member is a file of its own."""

import gzip
import io
import string
import struct
import sys
import zipfile
from pathlib import Path

import pytest

from tests.tools.audit.writers import FOUND, counts, log
from urlnorm_middleware.tools.audit.formats import opening, workbooks

EXPORTS = Path(__file__).with_name("exports")
WORKBOOK = (EXPORTS / "search-console.xlsx").read_bytes()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_the_members_are_one_body_of_evidence_and_those_with_no_urls_are_skipped(audit, tmp_path):
    members = {
        "logs/": "",
        "../old.log.gz": gzip.compress(log(("/a+b", 404)).encode()),
        "Tabelle.csv": "Adresse;Status\n/a%20b;200\n".encode("utf-16"),
        "Diagramm.csv": "Datum,Betroffene Seiten\n2026-03-01,2\n",
        "__MACOSX/._Tabelle.csv": bytes(range(30)),
    }
    run = audit(zipped(members))
    assert counts(run) == (FOUND, 2, 0)
    assert "input: Diagramm.csv lists no URLs, so it is skipped" in run.err
    assert [*tmp_path.iterdir(), *tmp_path.parent.glob("*.gz")] == [tmp_path / "input"]


def test_a_member_that_cannot_be_read_does_not_stop_the_others(audit):
    run = audit(zipped({"notes.txt": "404 for /c+d", "log": log(("/a+b", 404), ("/a%20b", 200))}))
    assert (run.each("verdict"), run.json["complete"]) == (FOUND, False)
    assert "notes.txt: the suspicious URL /c+d was not read" in run.err


def test_a_binary_member_raises_no_alarm(audit):
    assert audit(zipped({"a.png": bytes(range(256)) + b" /a+b ", "urls": "/\n"})).code == 0


def with_far_cell(reference):
    """Return a workbook with two requests at its top, and one cell at this reference."""
    with zipfile.ZipFile(EXPORTS / "far-cell.xlsx") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = members["xl/worksheets/sheet1.xml"].decode().replace("XFD5000", reference)
    row = reference.lstrip(string.ascii_uppercase)
    return zipped(members | {"xl/worksheets/sheet1.xml": sheet.replace('"5000"', f'"{row}"')})


@pytest.mark.parametrize("reference", ["XFD5", "XFD5000", "XFD1048576", "L1048576"])
def test_a_cell_too_far_away_is_refused(audit, reference):
    run = audit(with_far_cell(reference))
    assert (run.code, "delete any stray cell far from the data" in run.err) == (2, True), run.err


@pytest.mark.parametrize("reference", ["C100000", "ALL500"])
def test_a_cell_less_far_away_does_no_harm(audit, reference):
    assert audit(with_far_cell(reference)).each("verdict") == {"/p/red+hat": "repairable"}


def test_the_refusal_names_the_end_of_the_sheet():
    with pytest.raises(ValueError, match="row 5, column 16384"):
        list(workbooks.sheets_as_csv(io.BytesIO(with_far_cell("XFD5")), 0))


def test_the_refusal_is_a_plain_message(audit):
    assert "input: 'Sheet' extends to row 5," in audit(with_far_cell("XFD5")).err


def test_a_sheet_keeps_its_empty_first_column():
    with (EXPORTS / "first-column-empty.xlsx").open("rb") as stream:
        [(_, text)] = workbooks.sheets_as_csv(stream, 0)
    assert text.startswith(",URL,Status Code")


def test_an_archive_with_no_url_is_no_pass(audit):
    assert audit(zipped({"notes.txt": "Dear diary"})).code == 2


def test_a_workbook_in_a_zip_from_a_pipe(urlnorm, monkeypatch):
    piped = io.BufferedReader(io.BytesIO(zipped({"a.xlsx": WORKBOOK})))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert urlnorm("audit", "-", "--json").each("hits") == {"/shop/Blue+Kettle": 1}


@pytest.mark.parametrize(
    "content",
    [
        zipped({"a": bytes(3001)}),
        zipped(dict.fromkeys("ab", zipped({"a": "/a\n" * 500}))),
        WORKBOOK,
    ],
    ids=["a zip", "zips in a zip", "a workbook"],
)
def test_what_unpacks_past_the_limit_is_refused(audit, monkeypatch, content):
    monkeypatch.setattr(opening, "MAX_UNPACKED_BYTES", 3000)
    run = audit(content)
    assert (run.code, "unpacks to over" in run.err) == (2, True), run.err


def test_a_member_that_is_larger_than_it_says_is_refused(audit):
    content = zipped({"a": "/a\n" * 500}).replace(struct.pack("<I", 1500), struct.pack("<I", 3))
    assert "a in it is broken" in audit(content).err


def test_an_old_workbook_that_is_broken(audit):
    assert "cannot read" in audit(b"\xd0\xcf\x11\xe0" + bytes(600)).err


def test_a_name_does_not_tell_how_a_file_is_packed(urlnorm, tmp_path):
    (tmp_path / "log.gz").write_text("/a+b\n")  # A browser may unpack a download.
    assert urlnorm("audit", tmp_path / "log.gz").code == 1
