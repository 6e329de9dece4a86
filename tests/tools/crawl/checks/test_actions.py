"""The rule for actions hides no finding."""

import pytest
import werkzeug

from tests.tools.crawl.planted import failure, links, static, typed

MUG = "/shop/star-wars/Red+Mug"
LOGGED_IN = "--header", "X-Api-Key: k", "--allow-changes"


def problems_in(text):
    return [line for line in text.splitlines() if "not complete: " in line]


@pytest.mark.parametrize(("flags", "offers"), [((), True), (LOGGED_IN, False)], ids=["no", "login"])
def test_following_actions_is_offered_only_without_a_login(crawl, flags, offers):
    [problem] = problems_in(crawl({"/": links("/2", MUG), "/2": ""}, *flags).err)
    assert (MUG in problem, "--exclude" in problem) == (True, True)
    assert ("--follow-actions" in problem) == offers


def test_a_test_client_counts_as_logged_in():
    client = werkzeug.Client(static({"/": links("/2", MUG, "/logout"), "/2": ""}))
    [problem] = problems_in(failure(client))
    assert ("exclude=" in problem, "follow_actions" in problem) == (True, False)
    assert "1 logout" in failure(client)


COMPLETE = {
    "a raw space is a finding": (links("/a b/delete"), [], True),
    "also if that is ignored": (links("/a b/delete"), ["--ignore", "literal"], True),
    "its path is a finding under another query": (links("/a+b", "/a+b?do=delete"), [], True),
    "a speculative link": (f"<tr data-href={MUG}>", [], False),
    "a speculative link with a raw space": ("<tr data-href='/a b/delete'>", [], False),
    "a stray blank": (links("/7/delete%20"), [], False),
}


@pytest.mark.parametrize(("html", "flags", "is_complete"), COMPLETE.values(), ids=COMPLETE)
def test_which_skipped_actions_leave_a_crawl_complete(crawl, html, flags, is_complete):
    run = crawl({"/": links("/2") + html, "/2": "", "/a b": typed("text/plain")}, *flags)
    assert run.json["complete"] is is_complete, run.err


def test_the_json_lists_the_skipped_actions(crawl):
    run = crawl({"/": links("/2", "/7/delete"), "/2": ""})
    action = {"path": "/7/delete", "state": "action", "cause": None, "source": f"{run.url}/"}
    assert (run.code, run.json["unread_links"]) == (0, [action])
