import re
from urllib.parse import quote

import pytest

from tests.spellings import (
    CHARACTERS,
    SPELLINGS,
    candidates,
    trim,
)
from urlnorm_middleware import Policy
from urlnorm_middleware.spelling import marks
from urlnorm_middleware.spelling.always import repair_all
from urlnorm_middleware.tools.audit.traffic import letters_of

LINE_BREAKS = ["%09", "%0D", "%0A"]
WITHOUT_EVIDENCE = {
    *("%20", "%2520", "%252520", "%25252520", "%25u0020", *LINE_BREAKS),
    *map(quote, "\xa0\u202f\u205f\u3000\u200b\u2060\ufeff\u200e\u200f"),
    *(quote(chr(code)) for code in range(0x2000, 0x200B)),
}


def kinds(path):
    return [mark.kind for mark in marks.find_marks(path)]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_inside_a_segment(spelling):
    kind, path = SPELLINGS[spelling][0], f"/x{spelling}y"
    is_space = kind not in (None, "invisible") or spelling in LINE_BREAKS
    assert kinds(path) == ([kind] if kind else [])
    assert [each for each in candidates(path) if "%20" in each] == (["/x%20y"] if is_space else [])
    assert trim(path) == ("/xy" if kind == "invisible" else path)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_at_an_edge(spelling):
    for shape in ["/{}x/y", "/x{}/y", "/x/y{}", "/x{}%2Fy", "/x%2f{}y"]:
        kind, path = SPELLINGS[spelling][1], shape.format(spelling)
        assert kinds(path) == ([kind] if kind else [])
        assert [each for each in candidates(path) if "%20" in each] == []
        assert trim(path) == (shape.format("") if kind else path)


@pytest.mark.parametrize("spelling", sorted({*SPELLINGS} - {"+", "%C3%82%C2%A0"}))
def test_always_keeps_to_its_own_set(spelling):
    inside, at_edge = f"/x{spelling}y", f"/x{spelling}"
    if spelling in WITHOUT_EVIDENCE:
        assert repair_all(at_edge) == "/x"
    else:
        assert (repair_all(inside), repair_all(at_edge)) == (inside, at_edge)


@pytest.mark.parametrize(
    ("path", "trimmed"),
    [
        ("/a%E2%80%8C%E2%80%8B%E2%80%8Db%E2%80%8Dc", "/ab%E2%80%8Dc"),
        ("/a%E2%80%8D%C2%ADb", "/ab"),
        ("/a%E2%80%8D%20", "/a"),
        ("/a%20%0D%0A%C2%A0b%20c", "/ab%20c"),
        ("/a%C2%ADb%0Ac%20", "/a%C2%ADb%0Ac"),
        ("/a%E2%80%8B%E2%80%8E%20b", "/a%E2%80%8E%20b"),
        ("/K%25C3%25B6ln%25C2%25A0", "/K%C3%B6ln"),
        ("/K%25C3%25B6ln%2520Hbf%2520", "/K%25C3%25B6ln%2520Hbf"),
    ],
)
def test_what_one_trim_takes(path, trimmed):
    assert trim(path) == trimmed


def test_the_fast_check_knows_every_character_of_the_table(host):
    blank, events = re.compile(marks.pattern_of(marks.SPELLINGS)), []
    singles = [*map(quote, CHARACTERS), *(f"%{byte:X}" for byte in range(0x80, 0x100))]
    paths = [f"/x{each}%20y" for each in [*singles, *SPELLINGS] if blank.fullmatch(each)]
    paths = [path for each in paths for path in (each, each[:-4]) if kinds(path)]
    get = host.client(Policy(on_event=events.append, exists=bool))
    for path in paths:
        if host.has_raw or "x%A0" not in path:
            get(path)
            assert events.pop().kinds == {*kinds(path)}


def test_audit_knows_every_character_of_the_table():
    blank = re.compile(marks.pattern_of(marks.SPELLINGS), re.IGNORECASE)
    spellings = [each for each in [*map(quote, CHARACTERS), *SPELLINGS] if blank.fullmatch(each)]
    assert [each for each in spellings if letters_of(f"/x{each}y") != "xy"] == []
