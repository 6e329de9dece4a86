import json
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from urlnorm_middleware.cli import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def urlnorm(capsys, monkeypatch):
    """Run the command in-process. A policy is passed the way a site would pass it."""
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(*arguments, policy=None):
        if policy is not None:
            monkeypatch.setitem(sys.modules, "settings", SimpleNamespace(URLNORM=policy))
            arguments += ("--policy", "settings:URLNORM")
        code = main([str(argument) for argument in arguments])
        return Run(code, *capsys.readouterr())

    return run
