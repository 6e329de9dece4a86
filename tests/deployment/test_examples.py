"""Each example, started with the command that its docstring gives."""

import re

import httpx
import pytest

from tests.programs import ROOT, demo_page, running

REPORT = "/docs/Annual%20Report%202024.txt"


@pytest.mark.parametrize(
    ("name", "lands_on", "text"),
    [
        ("flask", REPORT, "The year went well."),
        ("starlette", REPORT, "The year went well."),
        ("werkzeug", "/docs/Annual+Report+2024.txt", "The year went well."),
        ("fastapi", "/wiki/New%20York", "A city."),
        ("django", "/product/Red%20Shoes", "The page of Red Shoes"),
    ],
)
def test_example(name, lands_on, text):
    source = (ROOT / "examples" / f"{name}_app.py").read_text()
    command, url = re.search("Run: +(.+)\nTry: +(.+)", source.replace("8000", "{port}")).groups()
    with running(command) as port:
        response = httpx.get(url.format(port=port), follow_redirects=True, trust_env=False)
    assert response.url.raw_path.decode() == lands_on
    assert text in response.text


def test_demo():
    with demo_page() as (tables, url):
        page = httpx.get(url, trust_env=False).text
    rows = [line.split() for line in tables.splitlines()]
    assert rows.count(["/docs/Annual+Report+2024.txt", "404", "301", REPORT]) == 2
    assert rows.count(["/tags/c++", "200", "200"]) == 2
    assert rows.count(["/product/Red+Shoes", "200", "301", "/product/Red%20Shoes"]) == 2
    assert rows.count(["/product/Salt+Pepper", "200", "200"]) == 2
    assert ["redirected:", "/docs/Annual+Report+2024.txt", "->", REPORT] in rows
    assert "1 mangled link in 2 pages" in tables
    assert page.count("/tags/c++'>") == 4
