"""Mangled links to generated file names reach their own file, in one hop and about one probe."""

from urllib.parse import unquote

import pytest

from tests.hard_names import MANGLINGS, NAMES
from tests.hosts import HOSTS

pytestmark = pytest.mark.no_cover  # Slow under coverage, to which it adds nothing.


@pytest.mark.parametrize("mangle", MANGLINGS.values(), ids=MANGLINGS)
@pytest.mark.parametrize("host", ["wsgi", "wsgi-no-raw"])
def test_mangled_links_reach_their_own_file(host, mangle):
    get = HOSTS[host].client(view=lambda seen: 200 if seen.path in NAMES else 404)
    replies = {name: get(mangle(name), headers={"Accept": "text/html"}) for name in NAMES}

    reached = {name: unquote(reply.location) for name, reply in replies.items() if reply.location}
    assert {name: found for name, found in reached.items() if found in NAMES - {name}} == {}
    missed = [name for name in NAMES if reached.get(name) != name]
    assert len(missed) <= 0.005 * len(NAMES), missed
    assert sum(len(reply.seen) - 1 for reply in replies.values()) <= 1.15 * len(NAMES)
