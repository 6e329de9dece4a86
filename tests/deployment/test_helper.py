"""The test helper with clients and frameworks that only these tests install."""

from itertools import repeat

import pytest

from tests.programs import require
from tests.tools.crawl.planted import links
from urlnorm_middleware import URLNormASGIMiddleware
from urlnorm_middleware.testing import assert_no_mangled_links


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("verdict", ["repairable", "redirected"])
def test_litestar(verdict):
    litestar, testing = require("litestar"), require("litestar.testing")

    @litestar.get("/", media_type="text/html")
    async def home() -> str:
        return links("/wiki/New+York", "/wiki/New%2520York", "/wiki/c++", "/events")

    @litestar.get("/wiki/{name:str}", media_type="text/html")
    async def page(name: str) -> str:
        if name not in ("New York", "c++"):
            raise litestar.exceptions.NotFoundException
        return name

    @litestar.get("/events")
    async def events() -> litestar.response.Stream:
        return litestar.response.Stream(repeat("data: 1\n\n"), media_type="text/event-stream")

    app = litestar.Litestar([home, page, events], logging_config=None)
    client = testing.TestClient(URLNormASGIMiddleware(app) if verdict == "redirected" else app)
    with client, pytest.raises(AssertionError) as raised:
        assert_no_mangled_links(client)
    report = str(raised.value)
    assert f"{verdict}: /wiki/New+York -> /wiki/New%20York" in report
    assert f"{verdict}: /wiki/New%2520York -> /wiki/New%20York" in report
    assert "not complete" not in report
