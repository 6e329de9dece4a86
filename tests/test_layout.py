"""Imports run one way, and a name means one thing."""

import ast
from collections import Counter
from importlib.util import resolve_name

from tests.programs import ROOT

# Each may import those before it.
LAYERS = "spelling coroutines events policy core links adapters django __init__".split()
LAYERS += [f"tools.{name}" for name in "__init__ errors offline site check crawl audit cli".split()]
LAYERS += ["tools.testing", "testing", "__main__"]


def modules_in(folder):
    for path in sorted(ROOT.glob(f"{folder}/**/*.py")):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        yield name, ast.parse(path.read_text())


def imports_of(name, tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            package = name.rpartition(".")[0]
            yield resolve_name("." * node.level + (node.module or "__init__"), package)


def layer_of(name):
    parts = name.split(".")[1:]
    return LAYERS.index(".".join(parts[:2]) if parts[0] == "tools" else parts[0])


def test_no_module_imports_a_layer_above_its_own():
    upwards = [
        (name, imported)
        for name, tree in modules_in("urlnorm_middleware")
        for imported in imports_of(name, tree)
        if imported.startswith("urlnorm_middleware.") and layer_of(imported) > layer_of(name)
    ]
    assert upwards == []


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for _, tree in modules_in("urlnorm_middleware")
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_test_module_is_imported():
    imports = [
        (name, each) for name, tree in modules_in("tests") for each in imports_of(name, tree)
    ]
    assert [pair for pair in imports if pair[1].startswith("tests.") and ".test_" in pair[1]] == []
