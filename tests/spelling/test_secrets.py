"""Which URLs hold a secret."""

import pytest

from urlnorm_middleware.spelling.secrets import holds_secret


@pytest.mark.parametrize(
    "name",
    "token api_key apiKey apikey X-Amz-Signature sig client_secret password session sessionid "
    "csrftoken user%5Btoken%5D".split(),
)
def test_a_name_says_so(name):
    assert holds_secret("/", f"a=1&{name}=x")


@pytest.mark.parametrize(
    "query",
    ["keywords=x", "monkey=x", "design=x", "key=", "key=Annual%20Report", "key=a b", "q=key"],
)
def test_other_values_are_none(query):
    assert not holds_secret("/", query)
