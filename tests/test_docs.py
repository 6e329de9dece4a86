"""The examples in the docs run, and their links lead somewhere."""

import logging
import re

import pytest
from fastapi import FastAPI
from flask import Flask

from tests.programs import ROOT

pages = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=page.name)
        for page in pages.args[1]
        for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
        # See deployment/test_recipes.py and test_crawl_guide.py. Gradio is too large to install.
        if not re.search("from (mangum|flask_sqlalchemy|mysite)|import gradio", code)
    ],
)
def test_example_runs(code, caplog):
    caplog.set_level(logging.NOTSET, "urlnorm_middleware")  # Restores the level afterwards.
    exec(code, {"__name__": "example", "app": Flask(__name__), "api": FastAPI()})


@pages
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"\W+", "-", heading.lower()) for heading in headings]
