"""The benchmarks. They are no tests: `scripts/bench` runs them."""

import platform
import sys
from importlib import import_module

PARTS = ["overhead", "probes", "hostile", "servers", "imports", "audit", "crawl"]

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"No such benchmark: {', '.join(unknown)}. There are: {', '.join(PARTS)}.")
print(f"Python {platform.python_version()} on {platform.machine()}")
for part in sys.argv[1:] or PARTS:
    module = import_module(f"tests.benchmarks.{part}")
    print(f"\n{module.__doc__}\n")
    module.main()
