"""The trial site: hard names, and the table of what requests for them must give."""

import json
from pathlib import Path

TABLE = json.loads((Path(__file__).parent / "cases.json").read_text())
CASES = TABLE["cases"]
PAGES = frozenset(TABLE["site"])


def exists(path):
    return path in PAGES or path.startswith("/any/")


def case_id(case):
    return f"{case['why']}: {case['target']}"
