from urllib.parse import quote

import pytest

from urlnorm_middleware import spaces

WIDE_SPACES = "\u00a0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

# Each spelling: its kind inside a segment, and its kind at a segment's edge.
SPELLINGS = {
    "%20": (None, "edge"),
    **dict.fromkeys(["+", "%2B", "%2b", "%252B", "%25252B"], ("plus", None)),
    **dict.fromkeys(["%2520", "%252520", "%25252520", "%25u0020"], ("encoded", "edge")),
    **dict.fromkeys(map(quote, WIDE_SPACES), ("unicode", "edge")),
    **dict.fromkeys(map(quote, "\t\r\n\u200e\u200f"), (None, "edge")),
    **dict.fromkeys(map(quote, "\u200b\u2060\ufeff"), ("invisible", "invisible")),
    **dict.fromkeys(map(quote, "\u200c\u200d\u00ad%\u00e0"), (None, None)),
}


def kinds(path):
    return [mark.kind for mark in spaces.find_marks(path)]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_inside_a_segment(spelling):
    kind, path = SPELLINGS[spelling][0], f"/x{spelling}y"
    assert kinds(path) == ([kind] if kind else [])
    assert list(spaces.readings(path)) == ([] if kind in (None, "invisible") else ["/x%20y"])
    assert spaces.removal(path) == ("/xy" if kind == "invisible" else path)


@pytest.mark.parametrize("shape", ["/{}x/y", "/x{}/y", "/x/y{}", "/x{}%2Fy", "/x%2f{}y"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_at_an_edge(spelling, shape):
    kind, path = SPELLINGS[spelling][1], shape.format(spelling)
    assert kinds(path) == ([kind] if kind else [])
    assert list(spaces.readings(path)) == []
    assert spaces.removal(path) == spaces.repair_all(path) == (shape.format("") if kind else path)


@pytest.mark.parametrize(
    ("path", "likeliest"),
    [
        ("/C+++Primer", "/C++%20Primer"),
        ("/A+++B", "/A%20+%20B"),
        ("/Spectrum++3", "/Spectrum%20+3"),
        ("/Disney++Hotstar", "/Disney+%20Hotstar"),
        ("/C++/Two+Sum.cpp", "/C++/Two%20Sum.cpp"),
        ("/Learn+C++.pdf", "/Learn%20C++.pdf"),
        ("/Games+(18+).txt", "/Games%20(18+).txt"),
        ("/Ctrl+Alt+Del+Guide", "/Ctrl+Alt+Del%20Guide"),
        ("/a++++++b", "/a%20%20%20%20%20%20b"),
        ("/1%2B1++2", "/1%2B1%20%202"),
        ("/1%252B1%2B%2B2", "/1%2B1%20%202"),
        ("/Q1+Q2%C2%A0Results", "/Q1+Q2%20Results"),
        ("/C%252B%252B%2520Primer", "/C%2B%2B%20Primer"),
        ("/K%2525C3%2525B6ln%252520Hbf", "/K%C3%B6ln%20Hbf"),
        ("/50%252520off%2520sale", "/50%2520off%20sale"),
        ("/a%2520%2541%252E%252F%255C%250A%257E%253F", "/a%20%2541%252E%252F%255C%250A%257E%3F"),
        ("/%20a+b%2520", "/%20a%20b%2520"),
    ],
)
def test_likeliest_reading(path, likeliest):
    assert next(spaces.readings(path)) == likeliest


@pytest.mark.parametrize(
    ("path", "reading"),
    [
        ("/Q1+Q2+Results", "/Q1+Q2%20Results"),
        ("/a++b++c++d++e", "/a%20%20b%20%20c%20%20d%20%20e"),
        ("/Tom+Jerry/Tom+Jerry+1", "/Tom+Jerry/Tom+Jerry%201"),
        ("/one+two+three/Long+Title", "/one+two+three/Long%20Title"),
        ("/50%2520off+sale", "/50%2520off%20sale"),
        ("/100%25AB+x", "/100%25AB%20x"),
        ("/C%2B%2B+Primer%25202024", "/C%2B%2B%20Primer%202024"),
        ("/a+b%2Bc%2520d%C2%A0e%E3%80%80f", "/a%20b%20c%20d%20e%20f"),
    ],
)
def test_is_among_the_readings(path, reading):
    assert reading in spaces.readings(path)


def test_too_many_pluses_to_guess_are_all_spaces():
    assert list(spaces.readings("/x" + "+y" * 100)) == ["/x" + "%20y" * 100]


def test_at_most_six_readings():
    assert len(set(spaces.readings("/a+b+c+d+e+f+g+h"))) == 6


def test_a_doubled_layer_without_a_space_has_no_reading():
    assert list(spaces.readings("/K%25C3%25B6ln")) == []


def test_a_plus_behind_litter_is_at_the_edge():
    assert list(spaces.readings("/%E2%80%8B+a+%20")) == []


@pytest.mark.parametrize("path", ["/%20/a", "/.%20", "/a/%2e%E2%80%8B./b", "/a%2F%20/b"])
def test_no_repair_makes_an_odd_segment(path):
    assert spaces.removal(path) == spaces.repair_all(path) == path


@pytest.mark.parametrize(
    ("path", "repaired"),
    [
        ("/a+b++c%2Bd%252Be", "/a%20b++c%2Bd%252Be"),
        ("/C%2B%2B+Primer", "/C%2B%2B%20Primer"),
        ("/a+%E2%80%8B+b", "/a++b"),
        ("/a+%20", "/a+"),
        ("/K%25C3%25B6ln%2520Hbf%25C2%25A0Ost", "/K%C3%B6ln%20Hbf%20Ost"),
        ("/K%25C3%25B6ln+Hbf", "/K%25C3%25B6ln%20Hbf"),
        ("/a%25%E2%80%8B20b", "/a%20b"),
    ],
)
def test_repair_all(path, repaired):
    assert spaces.repair_all(path) == repaired


def test_repair_all_gives_up_on_spellings_nested_in_each_other():
    path = "/a" + "%E2%80" * 10 + "%8B" * 10
    assert spaces.repair_all(path) == path
