"""Imports run one way."""

import ast
from importlib.util import resolve_name

import pytest

from tests.programs import ROOT

# Each may import those before it.
LAYERS = "spelling coroutines errors events policy core links adapters django".split()
LAYERS += ["offline", "site", "check", "crawl", "audit", "testing", "__init__", "cli"]
MODULES = [
    path.relative_to(ROOT).with_suffix("").parts
    for path in sorted(ROOT.glob("urlnorm_middleware/**/*.py"))
    if path.name != "__main__.py"
]


@pytest.mark.parametrize("module", MODULES, ids=".".join)
def test_a_module_imports_no_layer_above_its_own(module):
    tree = ast.parse(ROOT.joinpath(*module).with_suffix(".py").read_text())
    imported = {
        resolve_name("." * node.level + (node.module or "__init__"), ".".join(module[:-1]))
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.level
    }
    assert {name.split(".")[1] for name in imported} <= {*LAYERS[: LAYERS.index(module[1]) + 1]}
