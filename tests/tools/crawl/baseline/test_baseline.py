"""A baseline lets a site that has bad links fail only on new ones."""

import errno
import os
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest
import werkzeug

from tests.tools.crawl.planted import PASSWORD, links, redirect, robots, static, status, typed
from tests.tools.crawl.sites.parts import word
from urlnorm_middleware.testing import assert_no_mangled_links

SAMPLES = Path(__file__).parent.parent  # The files are as users have them, and must never change.


def site(*hrefs, **pages):
    named = dict.fromkeys(["/a b", "/c d", "/e f", "/Köln Hbf"], "A page")
    return {"/": links("/2", *hrefs), "/2": ""} | named | pages


@pytest.fixture
def file(tmp_path):
    return tmp_path / "known-links.txt"


@pytest.fixture
def gate(crawl, file):
    return lambda site, *flags, **more: crawl(site, "--strict", "--baseline", file, *flags, **more)


def test_one_command_makes_the_gate_green(gate, file):
    bad = site("/c+d", "/a+b", "/gone%20page", "/K%C3%B6ln+Hbf")
    run = gate(bad, "--update-baseline")
    paths = ["/Köln+Hbf", "/a+b", "/c+d", "/gone%20page"]
    assert file.read_text("utf-8") == "".join(f"{path} <- /\n" for path in paths)
    remarks = [*(f"accepted: {path}" for path in paths), f"{file} is updated: 4 added, 0 dropped"]
    assert (run.code, run.err) == (0, "".join(f"urlnorm: {each}\n" for each in remarks))
    run = gate(bad)
    assert (run.code, run.err, run.json["findings"], run.json["fixed"]) == (0, "", [], [])
    assert run.json["known"] == ["/K%C3%B6ln+Hbf", "/a+b", "/c+d", "/gone%20page"]
    assert "0 mangled links in 5 pages, and 4 known links\n" in gate(bad, form=None).out


def test_a_new_link_behind_a_known_one_fails(gate, file):
    file.write_text("/a+b\n")
    bad = site("/a+b") | {"/a b": links("/c+d")}
    run = gate(bad)
    assert (run.code, [*run.each("verdict")], run.json["known"]) == (1, ["/c+d"], ["/a+b"])
    assert [row[:4] for row in gate(bad, form="--csv").out.splitlines()] == ["path", "/c+d"]


def test_a_link_that_is_mended_is_reported_and_is_no_failure(gate, file):
    file.write_text("/a+b <- /\n/Köln+Hbf <- /2\n/gone%20page <- /\n", "utf-8")
    run = gate(site("/a+b", "/gone%20page") | {"/gone page": ""})
    assert (run.code, run.json["fixed"]) == (0, ["/Köln+Hbf", "/gone%20page"])
    assert run.err.splitlines() == [
        "urlnorm: fixed: /Köln+Hbf",
        "urlnorm: fixed: /gone%20page",
        f"urlnorm: to drop what is fixed from {file}, pass --update-baseline",
    ]


NOT_FIXED = {
    "dead, without --strict": ("/gone%20page", {}, []),
    "its verdict is ignored": ("/a b", {}, ["--ignore", "literal"]),
    "excluded": ("/a+b", {}, ["--exclude", "a.b"]),
    "forbidden": ("/a+b", {"/robots.txt": (200, {}, "User-agent: *\nDisallow: /a")}, []),
    "refused": ("/x%20y", {"/x y": status(403)}, []),
    "a download that fails": ("/x%20y.pdf", {"/x y.pdf": status(500)}, []),
    "redirected as any name is": ("/x%20y", {"*": (302, {"Location": "/2"}, b"")}, []),
}


@pytest.mark.parametrize(("link", "pages", "flags"), NOT_FIXED.values(), ids=NOT_FIXED)
def test_a_link_is_not_fixed_because_the_crawl_looked_away(crawl, file, link, pages, flags):
    file.write_text(f"{link} <- /\n")
    run = crawl(site(link) | pages, "--baseline", file, "--update-baseline", *flags)
    assert (run.code, run.json["fixed"], file.read_text()) == (0, [], f"{link} <- /\n")


@pytest.mark.parametrize(
    ("line", "link", "is_known"),
    [
        ("/Köln+Hbf", "/K%C3%B6ln+Hbf", True),
        ("/K%c3%b6ln+Hbf", "/Köln+Hbf", True),
        ("/%61+b", "/a+b", True),
        ("/a%2bb", "/a%2Bb", True),
        ("/a\u00a0b", "/a%C2%A0b", True),
        ("/a+b", "/a+b?from=home", True),
        ("/a+b", "/a%2Bb", False),
        ("/a+b", "/a b", False),
        ("/a%20b", "/a b", False),
        ("/a%20b", "/a%2520b", False),
        ("/a b", "/a%C2%A0b", False),
        ("/a b", "/a b ?from=home", False),
        ("/A+b", "/a+b", False),
        ("#/a+b", "/a+b", False),
    ],
)
def test_which_line_stands_for_which_link(gate, file, line, link, is_known):
    file.write_text(line, "utf-8")
    assert gate(site(link)).code == (0 if is_known else 1)


@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_the_sample_of_each_release_is_read_whole(crawl, version):
    hrefs = (
        "/wiki/New+York",
        "/wiki/Köln Hbf",
        "/wiki/서울%20plan",
        "/find?q=red+shoes",
        "/Draft ?x",
    )
    bad = site(*hrefs, "http://a.example https://b.example/")
    run = crawl(bad, "--strict", "--baseline", SAMPLES / f"baseline-{version}.txt")
    assert (run.code, len(run.json["known"]), run.json["fixed"]) == (0, 6, [])


# In these, @ stands for " <- /".
UPDATES = {
    "comments and order": (
        "# Ours\n/e+f\n\n/old+one@\n  # Theirs \n\t/c+d \n",
        "# Ours\n/e+f@\n\n  # Theirs \n\t/c+d@\n/a+b@\n",
    ),
    "Windows": (
        "\ufeff# Ours\r\n/old+one@\r\n/e+f\r\n",
        "\ufeff# Ours\r\n/e+f@\r\n/a+b@\r\n/c+d@\r\n",
    ),
    "a mark before a line that goes": ("\ufeff/old+one@\n", "\ufeff/a+b@\n/c+d@\n/e+f@\n"),
    "no last line break": ("/e+f@\n# End", "/e+f@\n# End\n/a+b@\n/c+d@\n"),
    "a line that stands twice": ("/old+one@\n/e+f@\n/%6Fld+one@\n", "/e+f@\n/a+b@\n/c+d@\n"),
    "a comment with a separator": ("# A\u2028B\f\n", "# A\u2028B\f\n/a+b@\n/c+d@\n/e+f@\n"),
    "nothing to change": ("/e+f<-/\n/c+d  <-\t/ \n/a+b@", "/e+f<-/\n/c+d  <-\t/ \n/a+b@"),
    "a line that names no page": ("/old+one\n", "/old+one\n/a+b@\n/c+d@\n/e+f@\n"),
    "a page that has lost the link": ("/a+b@2\n/c+d@2\n/e+f@\n", "/a+b@\n/c+d@\n/e+f@\n"),
}


@pytest.mark.parametrize(("before", "after"), UPDATES.values(), ids=UPDATES)
def test_an_update_keeps_what_the_user_wrote(gate, file, before, after):
    file.write_bytes(before.replace("@", " <- /").encode())
    assert gate(site("/e+f", "/c+d", "/a+b"), "--update-baseline").code == 0
    assert file.read_bytes().decode() == after.replace("@", " <- /")


def test_an_update_keeps_an_edit_that_was_made_during_the_crawl(gate, file):
    def edit(path):
        file.write_text("# Meanwhile\n")
        return ""

    gate(site("/a+b") | {"/2": edit}, "--update-baseline")
    assert file.read_text() == "# Meanwhile\n/a+b <- /\n"


def test_an_update_keeps_a_symbolic_link_and_the_permissions(gate, file):
    real = file.with_name("real.txt")
    real.touch(0o640)
    file.symlink_to(real)
    gate(site("/a+b"), "--update-baseline")
    assert (file.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "/a+b <- /\n",
        0o640,
    )


def test_a_site_with_no_finding_gets_an_empty_file(gate, file):
    assert (gate(site(), "--update-baseline").code, file.read_text()) == (0, "")


@pytest.mark.parametrize("flags", [[], ["--update-baseline"]], ids=str)
@pytest.mark.parametrize(("link", "code"), [("/a+b", 2), ("/c+d", 1)], ids=["known", "new"])
def test_a_crawl_that_is_not_complete_never_passes_and_writes_nothing(
    gate, file, flags, link, code
):
    file.write_text("/a+b\n/old+one\n")
    run = gate(site(link, "/fails") | {"/fails": status(500)}, *flags)
    assert (run.code, run.json["fixed"], file.read_text()) == (code, [], "/a+b\n/old+one\n")
    assert ("is not updated" in run.err) == bool(flags)


def test_ctrl_c_during_the_crawl_makes_no_file(gate, file, monkeypatch):
    def interrupted(main):
        main.close()
        raise KeyboardInterrupt

    monkeypatch.setattr("asyncio.run", interrupted)
    assert (gate(site("/a+b"), "--update-baseline").code, file.exists()) == (2, False)


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (
            OSError(errno.ENOSPC, "No space left"),
            2,
            "cannot be written, and is unchanged: No space",
        ),
        (KeyboardInterrupt(), 130, ""),
    ],
    ids=["a full disk", "Ctrl-C"],
)
def test_a_write_that_fails_leaves_the_file_whole(gate, file, monkeypatch, error, code, message):
    def fail(descriptor):
        raise error

    file.write_text("/old+one\n")
    monkeypatch.setattr(os, "fsync", fail)
    run = gate(site("/a+b"), "--update-baseline")
    assert (run.code, file.read_text(), [*file.parent.iterdir()]) == (code, "/old+one\n", [file])
    assert message in run.err


STANDS = links("/a+b")
LOGIN = {"/login": PASSWORD}
# What became of the line's page, and what follows for the line.
FATES = {
    "read": ({"/p": ""}, "fixed"),
    "gone": ({}, "fixed"),
    "moved for good": ({"/p": (301, {"Location": "/2"}, "")}, "fixed"),
    "given a slash": ({"/p": redirect("/p/"), "/p/": ""}, "fixed"),
    "sends anonymous visitors home": ({"/p": redirect("/")}, "stays"),
    "sends anonymous visitors to another site": (
        {"/p": redirect("https://other.example/")},
        "stays",
    ),
    "forbidden": ({"/p": STANDS, **robots("Disallow: /p")}, "stays"),
    "refused": ({"/p": status(403)}, "not complete"),
    "asks for a login": ({"/p": redirect("/login"), **LOGIN}, "not complete"),
    "fails": ({"/p": status(500)}, "not complete"),
    "gets no answer": ({"/p": status(408)}, "not complete"),
}


@pytest.mark.parametrize("is_linked", [True, False], ids=["linked", "not linked"])
@pytest.mark.parametrize(("pages", "fate"), FATES.values(), ids=FATES)
@pytest.mark.sample("is_linked")
def test_a_line_is_fixed_only_on_the_evidence_of_its_page(gate, file, pages, fate, is_linked):
    file.write_text("/a+b <- /p\n")
    run = gate(site("/p" if is_linked else "/2") | pages, "--update-baseline")
    assert run.code == (2 if fate == "not complete" else 0), run.err
    expected = (["/a+b"], "") if fate == "fixed" else ([], "/a+b <- /p\n")
    assert (run.json["fixed"], file.read_text()) == expected
    assert is_linked or run.requests.count("/p") <= 1


@pytest.mark.parametrize(
    ("page", "link", "flags"),
    [
        ("/p", links("/p"), ["--exclude", "^/p"]),
        ("/p/delete", links("/p/delete"), []),
        ("/p/delete", "", []),
        ("//other.example/p", "", []),
        ("/p", "<a href=/p data-method=post>", []),
    ],
)
def test_the_page_of_a_line_is_not_requested_if_it_is_left_out(gate, file, page, link, flags):
    file.write_text(f"/a+b <- {page}\n")
    run = gate(site() | {"/2": link, page: ""}, *flags)
    assert (run.code, run.json["fixed"], page in run.requests) == (0, [], False)


@pytest.mark.parametrize(
    "page",
    [STANDS, typed("text/css", "p {background: url(/a+b?v=1)}"), (301, {"Location": "/a+b"}, "")],
    ids=["a page", "a stylesheet", "a redirect"],
)
def test_a_link_that_stands_on_a_page_that_nothing_links_to_is_not_fixed(gate, file, page):
    file.write_text("/a+b <- /p\n")
    run = gate(site() | {"/p": page})
    assert (run.code, run.json["fixed"], run.requests.count("/p")) == (0, [], 1)


def test_a_page_that_the_policy_calls_missing_is_gone(gate, file):
    file.write_text("/a+b <- /p\n")
    run = gate(site() | {"/p": redirect("/")}, policy={"missing": [302, 404]})
    assert run.json["fixed"] == ["/a+b"]


def test_an_ended_session_names_the_page_and_a_hint(gate, file):
    file.write_text("/a+b <- /members/\n/c+d <- /members/\n")
    run = gate(site() | {"/members/": redirect("/login"), **LOGIN})
    assert (
        "2 of the known links stand on pages that could not be read, such as /members/" in run.err
    )
    assert "pass a fresh session with --header" in run.err
    assert "update" not in run.err


def test_an_update_keeps_a_page_that_is_not_among_the_first_ten(gate, file):
    pages = {f"/p{number}": STANDS for number in range(20)}
    file.write_text("/a+b <- /p19\n")
    gate(site(*pages) | pages, "--update-baseline")
    assert file.read_text() == "/a+b <- /p19\n"


def test_a_link_that_now_leads_to_another_page_is_fixed(gate, file):
    file.write_text("/old%20name <- /\n")
    run = gate(site("/old%20name") | {"/old name": redirect("/2")})
    assert run.json["fixed"] == ["/old%20name"]


def test_a_page_with_a_secret_is_not_named(gate, file):
    gate(
        site("/p?token=1", "/q") | {"/p": links("/a+b", "/c+d"), "/q": STANDS}, "--update-baseline"
    )
    assert file.read_text() == "/a+b <- /q\n/c+d\n"


TOKEN, OTHER_TOKEN = "q3ZkX8LwT5bN2xVh7RmC0g", "Hf7Kp2WzR9cYt4LmB6vQxA"


@pytest.mark.parametrize("page", [f"/invite/{TOKEN}", f"/invite?id={TOKEN}", f"/invite?{TOKEN}"])
def test_a_page_with_a_token_is_not_named(gate, file, page):
    pages = site(page, "/q") | {page.partition("?")[0]: links("/a+b", "/c+d"), "/q": STANDS}
    gate(pages, "--update-baseline")
    assert file.read_text() == "/a+b <- /q\n/c+d\n"
    file.write_text(f"/a+b <- {page}\n/c+d <- {page}\n")  # As 0.7 wrote it.
    assert gate(pages).json["known"] == ["/a+b", "/c+d"]
    gate(pages, "--update-baseline")
    assert file.read_text() == "/a+b <- /q\n/c+d\n"


def test_a_page_does_not_speak_for_another_that_differs_only_in_its_token(gate, file):
    file.write_text(f"/a+b <- /p?id={TOKEN}\n")

    def app(environ, start_response):
        page = STANDS if TOKEN in environ["QUERY_STRING"] else ""
        return static(site(f"/p?id={OTHER_TOKEN}") | {"/p": page})(environ, start_response)

    assert gate(app).json["fixed"] == []


def test_a_link_with_a_token_is_known_without_storing_it(gate, file):
    file.write_text(f"/invite/{TOKEN}%20 <- /\n")  # As 0.7 wrote it.
    known, new = f"/invite/{TOKEN}%20", f"/invite/{OTHER_TOKEN}%20"
    assert gate(site(known)).code == 0
    for _ in range(2):
        assert gate(site(known), "--update-baseline").code == 0
        assert re.fullmatch(r"/invite/\*\*\*\w{4} <- /\n", file.read_text())
    assert [*gate(site(known, new)).each("verdict")] == [new]


def test_a_line_that_names_no_page_is_reported_as_fixed_and_stays(gate, file):
    file.write_text("/a+b\n")
    run = gate(site(), "--update-baseline")
    assert (run.code, run.json["fixed"], file.read_text()) == (0, ["/a+b"], "/a+b\n")
    assert "If it is fixed, delete it" in run.err


def test_an_update_leaves_a_file_alone_that_is_no_baseline(gate, file):
    file.write_text("# Built\n/dist/\n/.venv*/\n")
    run = gate(site("/a+b"), "--update-baseline")
    assert (run.code, file.read_text()) == (2, "# Built\n/dist/\n/.venv*/\n")
    assert "it may be another file" in run.err


def test_an_empty_start_page_empties_no_baseline(gate, file):
    file.write_text("/a+b <- /\n")
    run = gate({"/": ""}, "--update-baseline")
    assert (run.code, file.read_text()) == (2, "/a+b <- /\n")
    assert "saw no link at all" in run.err


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(200))
def test_no_line_is_fixed_while_its_link_still_stands(file, capsys, seed):
    chance = random.Random(seed)
    children = {"/": ["/open"], "/open": []}
    for number in range(chance.randint(2, 9)):
        children[chance.choice(list(children))].append(page := f"/{word(number)}")
        children[page] = []
    bad = {page: f"{page}{chance.choice(['x+y', 'x y', 'x%2520y'])}" for page in children}

    def update(bad, changes=(), **keywords):
        pages = {page: links(*children[page], bad.get(page, "/")) for page in children}
        client = werkzeug.Client(static(pages | LOGIN | dict(changes)))
        with suppress(AssertionError):
            assert_no_mangled_links(
                client, strict=True, baseline=file, update_baseline=True, **keywords
            )
        return {line.partition(" <- ")[0] for line in file.read_text().splitlines()}

    assert update(bad) == {*bad.values()}
    standing = {page: link for page, link in bad.items() if chance.random() < 0.6}
    hidden = chance.sample(list(children)[2:], chance.randint(0, 2))
    answer = chance.choice(
        [status(401), status(403), redirect("/login"), redirect("/"), status(500), None]
    )
    if chance.random() < 0.5:  # Once the session has ended, the links to its pages are gone too.
        children = {page: [c for c in each if c not in hidden] for page, each in children.items()}
    if answer is None:
        lines = update(standing, exclude=[f"^{page}$" for page in hidden])
    else:
        lines = update(standing, dict.fromkeys(hidden, answer))
    assert lines >= {*standing.values()}
    remarks = capsys.readouterr().err
    assert [link for link in standing.values() if f"fixed: {link}\n" in remarks] == []
    assert hidden or lines == {*standing.values()}


UNUSABLE = {
    "a folder": (Path.mkdir, "cannot be read: Is a directory"),
    "Latin-1": (lambda file: file.write_text("/Köln+Hbf", "latin-1"), "is not UTF-8"),
    "UTF-16": (lambda file: file.write_text("/a+b", "utf-16"), "is not UTF-8"),
    "UTF-16 with no mark": (lambda file: file.write_text("/a+b", "utf-16-le"), "is not UTF-8"),
    "a whole URL": (lambda file: file.write_text("https://a.example/a+b"), "has no path in line 1"),
    "a merge conflict": (lambda file: file.write_text("/a+b\n=======\n"), "has no path in line 2"),
}


@pytest.mark.parametrize("flags", [[], ["--update-baseline"]], ids=str)
@pytest.mark.parametrize(("make", "message"), UNUSABLE.values(), ids=UNUSABLE)
def test_a_file_that_cannot_be_used_is_named_before_any_request(gate, file, make, message, flags):
    make(file)
    run = gate(site(), *flags)
    assert (run.code, run.requests) == (2, [])
    assert f"the baseline {file} {message}" in run.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--baseline no.txt", "no.txt does not exist; to make it, pass --update-baseline"),
        ("--baseline no/a.txt --update-baseline", "no/a.txt cannot be written: its folder"),
        ("--update-baseline", "with --update-baseline, pass --baseline FILE"),
    ],
)
def test_flags_that_cannot_work_are_named_before_any_request(crawl, flags, message):
    run = crawl(site(), *flags.split())
    assert (run.code, run.requests) == (2, [])
    assert message in run.err


@pytest.mark.slow
def test_whatever_a_site_links_to_gets_one_line_that_is_then_known(file):
    pieces = [
        *"ab +#?/ö한\n\r\t\v\f\0\x1b\x85\u2028\u00a0\u3164\ufeff%",
        "%0A",
        "%0D",
        "%23",
        ".pdf",
    ]
    chance = random.Random(2)
    hrefs = [
        chance.choice(["/", "/x ", "http://x y"]) + "".join(chance.choices(pieces, k=4))
        for _ in range(300)
    ]
    client = werkzeug.Client(static(site(*hrefs)))
    assert_no_mangled_links(client, strict=True, baseline=file, update_baseline=True)
    lines = file.read_text("utf-8").splitlines()
    assert [line for line in lines if not line.isprintable() or line[0] not in "/h"] == []
    assert_no_mangled_links(client, strict=True, baseline=file)
    for line in chance.sample(lines, 3):  # No line stands for another.
        file.write_text("".join(f"{each}\n" for each in lines if each != line), "utf-8")
        with pytest.raises(AssertionError, match=f"and {len(lines) - 1} known links"):
            assert_no_mangled_links(client, strict=True, baseline=file)


def test_the_helper(file, capsys):
    def check(*hrefs, **keywords):
        assert_no_mangled_links(werkzeug.Client(static(site(*hrefs))), **keywords)

    with pytest.raises(ValueError, match="does not exist; to make it, pass update_baseline=True"):
        check(baseline=file)
    with pytest.raises(ValueError, match="there is no baseline to update"):
        check(update_baseline=True)
    with pytest.raises(TypeError, match="baseline takes the path of a file, not True"):
        check(baseline=True)
    check("/a+b", "/c+d", baseline=str(file), update_baseline=True)
    check("/a+b", baseline=file)
    assert "urlnorm: fixed: /c+d\n" in capsys.readouterr().err
    with pytest.raises(AssertionError, match=r"1 mangled link in 4 pages, 1 broken, and 1 known"):
        check("/a+b", "/e+f", baseline=file)
