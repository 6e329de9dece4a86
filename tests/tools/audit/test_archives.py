"""Workbooks and zips: each sheet or member is a file of its own."""

import gzip
import io
import struct
import sys
import zipfile
from pathlib import Path

import pytest

from tests.tools.audit.writers import FOUND, counts, log
from urlnorm_middleware.tools.audit.formats import opening

WORKBOOK = (Path(__file__).with_name("exports") / "search-console.xlsx").read_bytes()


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
