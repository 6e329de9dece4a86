import runpy
import subprocess
import sys
from unittest.mock import Mock

import pytest

from tests.programs import ROOT, find


def test_the_installed_command_finds_a_policy_in_the_working_directory(tmp_path):
    (tmp_path / "site_settings.py").write_text('URLNORM = {"when": "always", "status": 308}')
    command = [find("urlnorm"), "explain", "/a+b", "--policy", "site_settings:URLNORM"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "")
    assert "redirect (308) to /a%20b" in result.stdout


def test_python_dash_m(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["urlnorm", "explain", "/a+b"])
    with pytest.raises(SystemExit, match="1"):
        runpy.run_module("urlnorm_middleware", run_name="__main__")


def test_without_the_extra_it_says_what_to_install(urlnorm, monkeypatch):
    command = [sys.executable, "-S", "-m", "urlnorm_middleware", "explain", "/"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    monkeypatch.setitem(sys.modules, "rich", None)
    run = urlnorm("explain", "/")
    assert (run.code, run.err) == (result.returncode, result.stderr)
    assert (run.code, "urlnorm-middleware[cli]" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("settings", "takes module:name"),
        ("no_such_module:policy", "No module named 'no_such_module'"),
        ("json:policy", "has no attribute 'policy'"),
        ("json:dumps", "is a function, not a Policy"),
    ],
)
def test_a_bad_policy_is_named(urlnorm, reference, message):
    run = urlnorm("explain", "/", "--policy", reference)
    assert (run.code, run.out, message in run.err) == (2, "", True)


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt, 130), (BrokenPipeError, 2)])
def test_an_interruption_prints_no_traceback(urlnorm, monkeypatch, error, code):
    monkeypatch.setattr(sys, "stdout", Mock(encoding="utf-8", write=Mock(side_effect=error)))
    run = urlnorm("explain", "/")
    sys.stdout.close()
    assert (run.code, run.err) == (code, "")
