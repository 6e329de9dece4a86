"""The report tells the owner what to fix."""

import io
import re
import sys
import unicodedata
from urllib.parse import quote, unquote

import pytest
import werkzeug

from tests.tools.crawl.planted import links, static, status
from tests.tools.crawl.sites.parts import word
from urlnorm_middleware.testing import assert_no_mangled_links
from urlnorm_middleware.tools.offline.readable import readable


def test_the_helper_lists_every_finding():
    bad = [f"/{word(folder)}/{word(n)} x" for folder in range(60) for n in range(4)]
    dead = [f"/{word(n)}%20gone" for n in range(25)]
    with pytest.raises(AssertionError) as failure:
        assert_no_mangled_links(werkzeug.Client(static({"/": links("/2", *bad, *dead), "/2": ""})))
    report = str(failure.value)
    assert [link for link in bad + dead if f" {link}" not in report] == []
    assert "more" not in report


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ("/K%C3%B6ln+Hbf", "/Köln+Hbf"),
        ("/%ec%84%9c%ec%9a%b8%20%F0%9F%98%80", "/서울%20😀"),
        ("/o%CC%88", "/o\u0308"),
        *((link, link) for link in ["/a%C2%A0b", "/a%E3%80%80b", "/a%C3%82%C2%A0b", "/%EF%BF%BC"]),
        *((link, link) for link in ["/%E2%80%AE", "/%C2%9B", "/%E3%85%A4", "/%EF%B8%8F", "/%1B"]),
        *(
            (link, link)
            for link in ["/%F6", "/%C3", "/%ED%A0%BD", "/%C0%AF", "/%25C3%25B6", "/%41"]
        ),
    ],
)
def test_letters_are_shown_and_all_else_stays_escaped(link, shown):
    assert readable(link) == shown


@pytest.mark.slow
def test_no_character_that_is_shown_is_a_blank_or_a_control():
    text = "".join(
        map(chr, [*range(0x80, 0xD800), *range(0xE000, 0x20000), *range(0xE0000, 0xE1000)])
    )
    shown = readable(quote(text))
    assert unquote(shown) == text
    assert {unicodedata.category(each)[0] for each in shown} == set("LMNPS")


KOREAN = {
    "/": links("/글", "/고장"),
    "/글": links("/서울+역"),
    "/서울 역": "",
    "/고장": status(500),
}


def test_the_text_has_letters_and_json_and_csv_have_escapes(crawl):
    run = crawl(KOREAN, form=None)
    assert f"  repairable: /서울+역 -> /서울%20역\n    on {run.url}/글\n" in run.out
    assert "/고장: it answered 500" in run.err
    for form in ("--json", "--csv"):
        assert quote("/서울+역", "/+") in crawl(KOREAN, form=form).out


def test_an_output_that_has_no_such_letters_gets_escapes(crawl, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    crawl({"/": links("/Köln 역")}, form=None)
    assert "/Köln %EC%97%AD" in sys.stdout.buffer.getvalue().decode("cp1252")


def test_a_path_from_the_report_can_be_excluded(crawl):
    site = {"/": links("/2", "/Köln%20Hbf"), "/2": ""}
    assert crawl(site, "--strict", "--exclude", "/Köln%20Hbf").code == 0


ADVICE = {
    "a raw space, gone": (links("/x y"), "the page or file is gone"),
    "a raw space in the query, gone": (links("/x?y z"), "the page or file is gone"),
    "a raw space and a %, gone": (links("/5% off"), "the page or file is gone"),
    "a raw space, served": (links("/a b"), "a space is not encoded"),
    "a raw space that no browser takes": ("<p style='a:url(/a b)'>", "a space is not encoded"),
}


@pytest.mark.parametrize("flags", [[], ["--strict"]], ids=str)
@pytest.mark.parametrize(("html", "advice"), ADVICE.values(), ids=ADVICE)
def test_encoding_is_advised_only_where_it_helps(crawl, html, advice, flags):
    out = crawl({"/": html + links("/2"), "/2": "", "/a b": ""}, *flags, form=None).out
    assert [cause[: len(advice)] for cause in re.findall("usual cause: (.*)", out)] == [advice]
