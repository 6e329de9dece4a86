"""A strict pass holds on generated sites. GENERATED_SITES=20000 tries more of them."""

import os
import random
import re

import pytest
import werkzeug

from tests.tools.crawl.generated import Site
from urlnorm_middleware.testing import assert_no_mangled_links
from urlnorm_middleware.tools.site.in_process import InProcessClient

SEEDS = range(int(os.environ.get("GENERATED_SITES", 400)))

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def report_on(site):
    """Return the text with which the helper fails, if it does."""
    try:
        assert_no_mangled_links(werkzeug.Client(site.app(), use_cookies=False), **site.keywords)
    except AssertionError as error:
        return str(error)
    return ""


def mistakes_in(report, site):
    found = re.findall(r"^  \w+: (/.*?) (?:->|\(no)", report, re.MULTILINE)
    mistakes = [f"{link} is blamed" for link in found if not site.leads_to_bad_link(link)]
    if site.bad_link and not found:
        mistakes.append(f"{site.bad_link} is missed")
    if site.has_repair and " -> " not in report:
        mistakes.append("its repair is missed")
    if site.is_complete == ("not complete" in report):
        mistakes.append(f"it is wrongly {'incomplete' if site.is_complete else 'complete'}")
    mistakes += [f"{each} is unread" for each in site.witnesses if each not in site.requested]
    return mistakes + [f"{path} has acted" for path in site.acted]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_report_says_what_the_generator_knows(seed):
    site = Site(seed)
    report = report_on(site)
    assert mistakes_in(report, site) == [], f"{site}\n\n{report}"


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 4])
def test_the_report_is_the_same_in_whatever_order_the_answers_come(seed, monkeypatch):
    async def run_jobs_in_any_order(self, next_job):
        chance, started = random.Random(seed), []
        while started := started + list(iter(next_job, None)):
            await started.pop(chance.randrange(len(started)))()

    first, second = Site(seed), Site(seed)
    in_order = report_on(first)
    monkeypatch.setattr(InProcessClient, "run_jobs", run_jobs_in_any_order)
    assert report_on(second) == in_order
    if not first.outage:  # Else some requests were on their way when the crawl gave up.
        assert second.requested == first.requested
