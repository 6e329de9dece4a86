"""The built wheel works on its own, with no framework and outside the checkout."""

import re
import subprocess
import sys
import zipfile

from tests.programs import ROOT

USE = """
import sys
sys.path.insert(0, "installed")
import urlnorm_middleware
print(urlnorm_middleware.canonicalize("/a b"), "asyncio" in sys.modules)
"""


def requirements_of(extra, metadata):
    lines = (line for line in metadata if line.endswith(f"extra == '{extra}'"))
    return {re.match(r"Requires-Dist: ([\w-]+)", line)[1] for line in lines}


def test_the_wheel(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")

    metadata = next(tmp_path.glob("installed/*.dist-info/METADATA")).read_text().splitlines()
    assert all("extra ==" in line for line in metadata if line.startswith("Requires-Dist"))
    testing, cli = (requirements_of(extra, metadata) for extra in ("testing", "cli"))
    assert {"lxml"} < testing < cli
    assert {"chardet", "httpx"} <= cli - testing
    assert (tmp_path / "installed/urlnorm_middleware/py.typed").exists()
    # -I -S: only the standard library can be imported.
    output = subprocess.check_output([sys.executable, "-I", "-S", "-c", USE], cwd=tmp_path)
    assert output.split() == [b"/a%20b", b"False"]
