"""Keep mangled links out of a site.

Run:  pytest examples/test_flask_app.py
"""

import pytest

from examples.flask_app import app
from urlnorm_middleware.testing import assert_no_mangled_links


@pytest.fixture
def client():
    return app.test_client()


def test_links(client):
    assert_no_mangled_links(client, strict=True)


def test_a_mangled_link_would_fail(client):
    with pytest.raises(AssertionError, match="use quote, not quote_plus"):
        assert_no_mangled_links(client, start="/old-news", strict=True)
