"""Load the package as it is at a Git revision, so that one run can measure both."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.programs import ROOT


def load(revision):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    command = ["git", "archive", "--prefix=urlnorm_baseline/", f"{revision}:urlnorm_middleware"]
    archive = subprocess.check_output(command, cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    sys.path.append(str(folder))
    return import_module("urlnorm_baseline")
