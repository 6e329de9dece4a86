"""Let time pass when a test says so, and keep a busy machine from passing for a slow site.

PYTEST_DONT_REWRITE: other helpers import this before pytest loads it as a plugin.
"""

import asyncio
import sys
import time
from contextlib import suppress
from math import inf

import pytest

PAGE_SECONDS = 30
GIVE_UP_SECONDS = 100
"""How long a test waits for what is sure to happen. It keeps a failing test from hanging."""


@pytest.fixture(autouse=True)
def _no_short_limits(monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.core.decision._PAGE_SECONDS", PAGE_SECONDS)
    monkeypatch.setattr("urlnorm_middleware.tools.cli.output._FIRST_PROGRESS_SECONDS", inf)


@pytest.fixture(autouse=True)
def _retry_at_once(monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.tools.site.client._RETRY_SECONDS", 0)


@pytest.fixture
def skip_time(monkeypatch):
    """Return a function that moves the clocks of the package and of asyncio on, from any thread."""
    skipped, loops = [], set()

    def now():
        return time.monotonic() + sum(skipped)

    def time_of(loop):
        loops.add(loop)
        return now()

    def skip(seconds):
        skipped.append(seconds)
        for loop in list(loops):
            with suppress(RuntimeError):  # It is closed.
                loop.call_soon_threadsafe(lambda: None)  # Then it looks at its timers again.

    monkeypatch.setattr(asyncio.BaseEventLoop, "time", time_of)
    for name, module in list(sys.modules.items()):
        if name.startswith("urlnorm_middleware.") and hasattr(module, "monotonic"):
            monkeypatch.setattr(module, "monotonic", now)
    return skip


def count_steps(function):
    """A measure of work that, unlike time, is the same in every run."""
    steps = 0

    def count(frame, event, argument):
        nonlocal steps
        steps += 1

    sys.setprofile(count)
    try:
        function()
    finally:
        sys.setprofile(None)
    return steps
