"""Load the package as it is at a Git revision, so that one run can measure both."""

import atexit
import compileall
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.programs import ROOT

COMMAND = (sys.executable, "-m", "urlnorm_middleware")


def unpack(revision):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    command = ["git", "archive", "--prefix=urlnorm_baseline/", f"{revision}:urlnorm_middleware"]
    archive = subprocess.check_output(command, cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    compileall.compile_dir(folder, quiet=1)
    return folder


def load(revision):
    sys.path.append(str(unpack(revision)))
    return import_module("urlnorm_baseline")


def command(revision):
    return "env", f"PYTHONPATH={unpack(revision)}", sys.executable, "-m", "urlnorm_baseline"
