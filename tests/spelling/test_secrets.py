"""Which URLs hold a secret, and which pluses are of a known notation."""

import random
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote
from uuid import UUID

import pytest

from urlnorm_middleware.spelling.candidates import MarkedPath
from urlnorm_middleware.spelling.secrets import holds_secret

FORMS = {
    "hex": bytes.hex,
    "upper-case hex": lambda token: token.hex().upper(),
    "Base64": lambda token: quote(b64encode(token), safe=""),
    "Base64 as it is": lambda token: b64encode(token).decode(),
    "Base64 for URLs": lambda token: urlsafe_b64encode(token).decode().rstrip("="),
    "UUID": lambda token: str(UUID(bytes=token)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_token_of_16_bytes_is_a_secret(form):
    rng = random.Random(16)
    tokens = [form(rng.randbytes(16)) for _ in range(3000)]
    assert [each for each in tokens if not holds_secret(f"/d/{each}/a+b", "")] == []
    assert [each for each in tokens if not holds_secret("/a+b", f"page=2&t={each}")] == []


@pytest.mark.parametrize("token", ["elgoopTUJJYHQPM-uZyivg", "BH-w8-Zdq_rwh_1WFOWYpw", "aB3xK9mQ"])
def test_a_short_token_and_one_that_looks_a_little_like_words(token):
    assert holds_secret(f"/d/{token}", "")


@pytest.mark.parametrize(
    "path",
    [
        *("/blog/2024/01/31/how-to-write-a-slug-in-10-steps", "/2024-01-31T09:30:00"),
        *("/IMG_20240131_093000.jpg", "/Annual-Report-Building", "/AnnualReport2024.pdf"),
        *(
            "/docs/Q1+Q2+Results.pdf",
            "/K%C3%B6ln+Hbf",
            "/Gr%25C3%25BC%25C3%259Fe%2520A",
            "/api/v2/pkg-2.1.0+cpu.whl",
        ),
    ],
)
def test_slugs_dates_and_file_names_are_none(path):
    assert not holds_secret(path, "")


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
