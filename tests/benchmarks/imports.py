"""Import time in a fresh interpreter: the median of 21."""

import compileall
import subprocess
import sys
from statistics import median

from tests.programs import ROOT

MEASURE = """
import sys, time
before, start = set(sys.modules), time.perf_counter()
import urlnorm_middleware
print(time.perf_counter() - start)
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""


def main():
    compileall.compile_dir(ROOT / "urlnorm_middleware", quiet=1)  # As an installer does.
    for name, before in {"alone": "", "after Flask": "import flask"}.items():
        command = [sys.executable, "-c", before + MEASURE]
        runs = [subprocess.check_output(command, text=True).split() for _ in range(21)]
        milliseconds = median(float(run[0]) for run in runs) * 1000
        print(f"{name:12}{milliseconds:3.0f} ms; beyond the standard library:", *runs[0][1:])
