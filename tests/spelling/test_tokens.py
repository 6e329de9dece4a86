"""Which text holds a token."""

from urlnorm_middleware.spelling.tokens import is_base64_token


def test_base64_token():
    assert is_base64_token("q3Zk+8LwT5bN2xVh7RmC0g==")
    assert not is_base64_token("Sony+WH-1000XM5+review")
    assert not is_base64_token("Annual+Report+2024")
