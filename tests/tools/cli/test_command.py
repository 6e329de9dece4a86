import os
import runpy
import subprocess
import sys
import tomllib
from unittest.mock import Mock

import pytest

from tests.programs import ROOT, find
from tests.tools.crawl.planted import static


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


@pytest.mark.parametrize("verb", ["audit", "check"])
def test_without_the_extra_it_says_what_to_install(urlnorm, monkeypatch, verb):
    command = [sys.executable, "-S", "-m", "urlnorm_middleware", verb, "/"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    monkeypatch.setitem(sys.modules, "httpx", None)
    run = urlnorm(verb, "/")
    assert (run.code, run.err) == (result.returncode, result.stderr)
    assert run.code == 2, run.err
    assert "urlnorm-middleware[cli]" in run.err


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
    assert run.code == 2, run.err
    assert run.out == ""
    assert message in run.err


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (KeyboardInterrupt, 130, ""),
        (BrokenPipeError, 2, ""),
        (MemoryError, 2, "urlnorm: cannot go on: MemoryError\n"),
    ],
)
def test_an_interruption_prints_no_traceback(urlnorm, monkeypatch, error, code, message):
    monkeypatch.setattr("urlnorm_middleware.tools.cli.explain.say", Mock(side_effect=error))
    run = urlnorm("explain", "/")
    assert (run.code, run.err) == (code, message)


def test_a_full_output_is_a_message_and_exit_code_2(urlnorm, monkeypatch):
    with open("/dev/full", "w") as full:
        command = [find("urlnorm"), "explain", "/a+b"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
        monkeypatch.setattr(sys, "stdout", full)
        run = urlnorm("explain", "/a+b")
    assert (run.code, run.err) == (result.returncode, result.stderr)
    assert run.code == 2, run.err
    assert run.err.count("\n") == 1
    assert "No space left" in run.err


def test_an_unknown_flag_is_named_without_its_value(urlnorm, capsys):
    with pytest.raises(SystemExit, match="2"):
        urlnorm("check", "/a", "--heder=secret", "secret")
    assert capsys.readouterr().err.endswith("unrecognized arguments: --heder\n")


def test_version(urlnorm, capsys):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with pytest.raises(SystemExit, match="0"):
        urlnorm("--version")
    assert capsys.readouterr().out == f"urlnorm {version}\n"


@pytest.mark.parametrize(
    "output", [">&-", ">/dev/full", ">&- 2>&-", ">/dev/full 2>&1", "# a pipe that is closed"]
)
@pytest.mark.parametrize("verb", ["audit", "check", "crawl", "explain", "--version"])
@pytest.mark.sample("verb")
def test_an_output_that_takes_nothing_gives_no_traceback(serve, tmp_path, verb, output):
    (tmp_path / "log").write_text("/a+b\n")
    target = tmp_path / "log" if verb == "audit" else serve(static({"*": ""})) + "/a%20b"
    script = f'exec "$0" "$1" "$2" {output}'
    command = ["bash", "-c", script, find("urlnorm"), verb, target]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        result = subprocess.run(
            command, stdout=pipe, stderr=subprocess.PIPE, text=True, env=environment
        )
    assert result.returncode == 2, result.stderr
    assert [line for line in result.stderr.splitlines() if line[:9] != "urlnorm: "] == []


@pytest.mark.parametrize(
    ("stream", "code", "err"),
    [
        ("stdin", 2, "urlnorm: standard input is closed\n"),
        ("stdout", 2, "urlnorm: standard output is closed\n"),
        ("stderr", 0, ""),
    ],
)
def test_a_closed_stream(urlnorm, monkeypatch, tmp_path, stream, code, err):
    (tmp_path / "log").write_text("/a\n")
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        run = urlnorm("audit", "-" if stream == "stdin" else tmp_path / "log", "--csv")
    assert (run.code, run.err) == (code, err)
    assert "urlnorm" not in run.out
