import pytest

from tests.spellings import candidates, trim
from urlnorm_middleware.spelling.always import repair_all
from urlnorm_middleware.spelling.candidates import MarkedPath


@pytest.mark.parametrize(
    ("path", "likeliest"),
    [
        ("/C+++Primer", "/C++%20Primer"),
        ("/A+++B", "/A%20+%20B"),
        ("/K%25C3%25B6ln%2B%2BHbf", "/K%C3%B6ln%20%20Hbf"),
        ("/K%25C3%25B6ln%2BC%2B%2B%2BBuch", "/K%C3%B6ln%20C%2B%2B%20Buch"),
        ("/Spectrum++3", "/Spectrum%20+3"),
        ("/Disney++Hotstar", "/Disney+%20Hotstar"),
        ("/C++/Two+Sum.cpp", "/C++/Two%20Sum.cpp"),
        ("/Learn+C++.pdf", "/Learn%20C++.pdf"),
        ("/Games+(18+).txt", "/Games%20(18+).txt"),
        ("/Ctrl+Alt+Del+Guide", "/Ctrl+Alt+Del%20Guide"),
        ("/notepad++x+y", "/notepad++x%20y"),
        ("/A++.pdf+x", "/A++.pdf%20x"),
        ("/Games+%2818+%29", "/Games%20%2818+%29"),
        ("/a%25u0020%25C3", "/a%20%25C3"),
        ("/a++++++b", "/a%20%20%20%20%20%20b"),
        ("/1%2B1++2", "/1%2B1%20%202"),
        ("/1%252B1%2B%2B2", "/1%2B1%20%202"),
        ("/Q1+Q2%C2%A0Results", "/Q1+Q2%20Results"),
        ("/C%252B%252B%2520Primer", "/C%2B%2B%20Primer"),
        ("/K%2525C3%2525B6ln%252520Hbf", "/K%C3%B6ln%20Hbf"),
        ("/50%252520off%2520sale", "/50%2520off%20sale"),
        ("/a%2520%2541%252E%252F%255C%250A%257E%253F", "/a%20%2541%252E%252F%255C%250A%257E%3F"),
        ("/K%25C3%25B6ln%25C2%25A0Hbf", "/K%C3%B6ln%20Hbf"),
        ("/C++%0D%0A%20Primer%09x", "/C++%20Primer%20x"),
        ("/%20a+b%2520", "/%20a%20b%2520"),
        ("/a%2520b%25C2%25A0%20", "/a%20b%C2%A0"),
    ],
)
def test_likeliest_candidate(path, likeliest):
    assert candidates(path)[0] == likeliest


@pytest.mark.parametrize(
    ("path", "candidate"),
    [
        ("/Q1+Q2+Results", "/Q1+Q2%20Results"),
        ("/a++b++c++d++e", "/a%20%20b%20%20c%20%20d%20%20e"),
        ("/Tom+Jerry/Tom+Jerry+1", "/Tom+Jerry/Tom+Jerry%201"),
        ("/one+two+three/Long+Title", "/one+two+three/Long%20Title"),
        ("/50%2520off+sale", "/50%2520off%20sale"),
        ("/a%2520b%C2%A0c", "/a%20b%20c"),
        ("/100%25AB+x", "/100%25AB%20x"),
        ("/C%2B%2B+Primer%25202024", "/C%2B%2B%20Primer%202024"),
        ("/a+b%2Bc%2520d%C2%A0e%E3%80%80f", "/a%20b%20c%20d%20e%20f"),
    ],
)
def test_is_among_the_candidates(path, candidate):
    assert candidate in candidates(path)


@pytest.mark.parametrize("path", ["/admin%20/a%2520b%25C2%25A0%20", "/a%2520b%25C2%25A0/admin%20"])
def test_no_candidate_trims_a_segment_that_a_guard_may_watch(path):
    assert {"admin%20" in candidate for candidate in candidates(path)} == {True}


def test_too_many_pluses_to_guess_are_all_spaces():
    assert candidates("/x" + "+y" * 100) == ["/x" + "%20y" * 100]


def test_at_most_six_candidates():
    assert len(set(candidates("/a+b+c+d+e+f+g+h"))) == 6


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/K%25C3%25B6ln", ["/K%C3%B6ln"]),
        ("/K%2525C3%2525B6ln", ["/K%C3%B6ln", "/K%25C3%25B6ln"]),
        ("/C%252B%252B", ["/C%2B%2B", "/C%20%2B", "/C%20%252B"]),
        ("/9.41%25E2%2580%25AFAM", ["/9.41%E2%80%AFAM"]),
        ("/Q1+Q2%25C3%25B6", ["/Q1%20Q2%C3%B6", "/Q1+Q2%C3%B6", "/Q1%20Q2%25C3%25B6"]),
        ("/50%252520off", ["/50%20off", "/50%2520off"]),
        ("/a%2520b%2540", ["/a%20b%40", "/a%20b%2540"]),
        ("/a%2540%20", []),
        ("/a%25C2%25A0%20", []),
        ("/%2561%252F%252E%255C%250A", []),
        ("/c%20%20", ["/c%2B%2B"]),
        ("/c%20%20%2Fa+b", ["/c%2B%2B%2Fa+b", "/c%2B%2B%2Fa%20b", "/c%20%20%2Fa%20b"]),
        *((path, []) for path in ["/c%20%20%20", "/%20%20", "/%20%20c", "/c%20%20d"]),
    ],
)
def test_candidates_that_need_no_space(path, expected):
    assert candidates(path) == expected


def test_each_of_three_trims_may_uncover_another_blank():
    path = MarkedPath("/a%25C2%25ADb%25E2%2580%258B%2520")
    assert [each.text for each in path.trims] == ["/a%C2%ADb%E2%80%8B", "/a%C2%ADb", "/ab"]
    assert "/ab" in [repair.path for repair in path.repairs()]


@pytest.mark.parametrize(
    ("path", "trimmed"),
    [("/a/%20/", "/a/"), ("/%E2%80%8B%20/", "/"), ("/a%20/%20/", "/a/"), ("/a/%20/%20/", None)],
)
def test_a_blank_last_segment_goes_with_its_slash(path, trimmed):
    assert MarkedPath(path).trim() == trimmed


def test_a_plus_behind_a_stray_blank_is_at_the_edge():
    assert candidates("/%E2%80%8B+a+%20") == []


@pytest.mark.parametrize("path", ["/%20/a", "/.%20", "/a/%2e%E2%80%8B./b", "/a%2F%20/b"])
def test_no_repair_makes_an_odd_segment(path):
    assert trim(path) == repair_all(path) == path


def test_a_crowded_path_with_a_blank_at_its_edge_has_no_repair():
    assert list(MarkedPath("/x" + "%2520y" * 200 + "%20").repairs()) == []


@pytest.mark.parametrize(
    "path",
    [
        *("/u/ann+news@example.org", "/u/ann%2Bnews%40example.org", "/pkg-2.1+cpu.whl"),
        *("/v/1.0.0-rc.1+build.5", "/at/2024-01-31T09:30:00+02:00", "/tz/UTC+2", "/Etc/GMT+10"),
        *("/tags/c++", "/C++/Discussion", "/notepad%2B%2B", "/c++17"),
    ],
)
def test_a_plus_of_a_known_notation(path):
    assert MarkedPath(path).has_only_known_pluses()


@pytest.mark.parametrize(
    "path",
    [
        *("/New+York", "/C+++Primer", "/Release+2.1+notes", "/2024+Report", "/vitamin++c"),
        *("/c++/Two+Sum", "/c++%20", "/c%252B%252B", "/K%25C3%25B6ln-2.1+cpu", "/plain"),
    ],
)
def test_any_other_path(path):
    assert not MarkedPath(path).has_only_known_pluses()


def test_candidates_are_the_same_after_a_search_that_stopped_early_and_after_a_whole_one():
    path = MarkedPath("/C+++Primer+Plus")
    next(path.candidates())
    expected = list(MarkedPath(path.text).candidates())
    assert list(path.candidates()) == expected
    assert list(path.candidates()) == expected
