"""Each small site gives the same result by the command and by the test helper."""

import re

import pytest
import werkzeug

from tests.tools.crawl.sites.parts import SITES
from urlnorm_middleware.testing import assert_no_mangled_links

KEYWORDS = {"--max-pages": int, "--exclude": str, "--ignore": str}
NOT_FOR_THE_HELPER = [
    "robots_hides_all_but_the_start_page",
    "with_no_login_a_page_may_be_called_logout",
]

pytestmark = pytest.mark.usefixtures("hurried")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if case.most_requests > 200 else [])
        for name, case in SITES.items()
    ],
)
def test_by_the_command(crawl, name):
    case = SITES[name]
    run = crawl(case.make(), *case.flags)
    assert run.code == case.code, run.err
    assert run.each("canonical") == case.found
    assert case.says in run.err
    assert len(run.requests) <= case.most_requests
    assert [target for target in run.requests if re.search(case.never, target)] == []


@pytest.mark.parametrize("name", [name for name in SITES if name not in NOT_FOR_THE_HELPER])
@pytest.mark.slow
def test_by_the_helper(name):
    case, report = SITES[name], ""
    flags, keywords = iter(case.flags), {}
    for flag in flags:
        if flag == "--host":
            keywords["hosts"] = [next(flags)]
            continue
        if flag == "--header":  # A test client always counts as logged in.
            next(flags)
            continue
        value = KEYWORDS[flag](next(flags)) if flag in KEYWORDS else True
        keywords[flag[2:].replace("-", "_")] = value
    app, requested = case.make(), []

    def recording(environ, start_response):
        requested.append(environ["RAW_URI"])
        return app(environ, start_response)

    try:
        assert_no_mangled_links(werkzeug.Client(recording), **keywords)
    except AssertionError as error:
        report = str(error)
    dead = dict.fromkeys(re.findall(r"  dead: (.*) \(no repair", report))
    assert (
        dict(re.findall(r"\w: (/.*) -> (.*)", report.replace("ö", "%C3%B6"))) | dead == case.found
    )
    assert bool(report) == bool(case.code), report
    assert [target for target in requested if re.search(case.never, target)] == []
    assert "--" not in report  # The hints are keywords here.
