"""Which text holds a token."""

import random
from base64 import b64encode, urlsafe_b64encode
from string import ascii_letters, ascii_lowercase, digits
from uuid import UUID

import pytest

from urlnorm_middleware.spelling.tokens import has_token, is_base64_token

FORMS = {
    "hex": bytes.hex,
    "upper-case hex": lambda token: token.hex().upper(),
    "Base64": lambda token: b64encode(token).decode(),
    "Base64 without padding": lambda token: b64encode(token).decode().rstrip("="),
    "Base64 for URLs": lambda token: urlsafe_b64encode(token).decode().rstrip("="),
    "UUID": lambda token: str(UUID(bytes=token)),
}
NAMES = [
    *("Sony WH-1000XM5 review", "Annual Report 2024", "Canon EOS 5D Mark IV vs Nikon D850"),
    *("Deutschsprachige Selbstschutz Tipps", "Rechtsschutzversicherungsgesellschaft.pdf"),
    *("AnnualReport2024.pdf", "AbstractSingletonProxyFactoryBean.java", "XMLHttpRequest"),
    *("IMG_20240131_093000.jpg", "DSC01234.JPG", "PXL_20240131_093000123.MP.jpg"),
    *("VID 20240131093000123.mp4", "2024-01-31T09:30:00", "Q1 Q2 Q3 Q4 Results"),
    *("how-to-write-a-slug-in-10-steps", "Annual-Report-Building", "Annual Report Q4 Filing"),
    *("pkg-2.1.0+cpu-cp312-cp312-manylinux2014_x86_64.whl", "v1alpha1", "rst2html"),
    *("Star Miner 3D II (Euro, Rev B) [Disk 1 of 2].dsk", "Köln Hbf", "東京 2024 報告書.pdf"),
    *("1 2 3 4 5 6 7 8 9 10", "a b c d e f g h i j", "steps-1-2-3-4-5-6-7-8-9a"),
    *("x86 i18n k8s a11y in-depth", "k7Qx 2Mf9", "HowToFixAnOldBike.pdf", "MyTripToRio"),
    *("Budget-Q4-Final-Filing", "Budget Q4 Final Filing", "1 j 2 3 4 5 6 7 8 9"),
]


def random_ids(alphabet, length):
    rng = random.Random(length)
    return ["".join(rng.choices(alphabet, k=length)) for _ in range(2000)]


def random_tokens(form, size=16):
    rng = random.Random(size)
    return [form(rng.randbytes(size)) for _ in range(3000)]


@pytest.mark.parametrize("path", ["/d/{}/Annual+Report.pdf", "/d/signed-invoice_{}.pdf"])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_at_most_one_in_a_thousand_tokens_of_16_bytes_is_missed(form, path):
    missed = [token for token in random_tokens(form) if not has_token(path.format(token))]
    assert len(missed) <= 3, missed


@pytest.mark.parametrize(
    ("alphabet", "length", "rate"),
    [
        pytest.param(ascii_letters + digits, 8, 0.9, id="8 letters and digits"),
        pytest.param(ascii_letters + digits + "-_", 21, 0.995, id="Nano ID"),
        pytest.param(ascii_letters + digits + "+/", 43, 0.999, id="32 bytes in Base64"),
        pytest.param(ascii_lowercase + digits, 32, 0.99, id="Django's session key"),
    ],
)
def test_random_ids_are_recognized(alphabet, length, rate):
    ids = random_ids(alphabet, length)
    assert sum(map(has_token, ids)) / len(ids) >= rate


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("/s/k7Qx2Mf9/Annual Report.pdf", id="a short ID"),
        pytest.param("/s/k7qx2mf9", id="a short ID in lower case"),
        pytest.param("/password-reset-sggy9tomq2q8flso437wbutrk", id="a long ID in lower case"),
        pytest.param("/reset/MQ/c3k5zq-41b0e6a7d2c95f38e1047ab6c3d29f50/", id="Django's reset"),
        pytest.param("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl", id="a JWT"),
        pytest.param("1234567890123abc", id="8 bytes in hex"),
        pytest.param("48291305718264093751", id="20 digits"),
        pytest.param("12345678-1234-4123-8123-123456789012", id="a UUID without letters"),
        pytest.param("elgoopasetim/orenatolg==", id="padded Base64 that reads like words"),
        pytest.param("/d/q3Zk+8LwT+bN2x/h7+mC0g.png", id="Base64 in short pieces"),
        pytest.param("/d/q3Zk+8LwT+bN2x+h7RmC0+x1", id="18 bytes in short pieces"),
    ],
)
def test_a_token(text):
    assert has_token(text)


@pytest.mark.parametrize("space", [" ", "+"], ids=["spaces", "pluses"])
@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_no_token(name, space):
    segment = name.replace(" ", space)
    assert not has_token(f"/files/{segment}")
    assert not is_base64_token(segment)


def test_words_are_not_joined_across_a_space():
    assert not has_token("q3Zk 8LwT bN2x h7RmC0g")


@pytest.mark.parametrize("form", ["Base64", "Base64 without padding"])
def test_a_plus_inside_base64_is_part_of_the_token(form):
    tokens = [token for token in random_tokens(FORMS[form]) if "+" in token]
    missed = [token for token in tokens if not is_base64_token(token)]
    assert len(missed) <= len(tokens) / 100, missed


@pytest.mark.parametrize(
    "segment",
    ["jkqvwxyz+zyxwvqkj", "Annual+Report+k7Qx2Mf9", "q3Zk+8LwT5bN2xVh7RmC0g+copy.pdf", "q3Zk+8LwT"],
)
def test_a_segment_that_is_not_one_base64_token(segment):
    assert not is_base64_token(segment)
