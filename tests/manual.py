"""Take the examples out of the docs."""

import re

from tests.programs import ROOT


def examples_under(heading, page="recipes.md"):
    text = (ROOT / "docs" / page).read_text()
    section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def run_example(heading, page="recipes.md", **names):
    exec(examples_under(heading, page)[0], names)
    return names
