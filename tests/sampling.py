"""By default every table runs, but with a sample of the hosts and seeds. ``--all`` runs all."""

import gc
from collections import defaultdict

from hypothesis import HealthCheck, settings

SEEDS_IN_THE_SAMPLE = 10


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="all hosts and seeds, and the slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: only with --all, as for memory and linear time")
    config.addinivalue_line("markers", "sample(name): its rows take turns with this parameter")
    # After gc.freeze(), Hypothesis cannot see what refers to its own generator on Python 3.14.
    config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random` was passed")
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=400 if config.getoption("all") else 20,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Else the collector goes through all the cases again and again.


def pytest_collection_modifyitems(config, items):
    if config.getoption("all"):
        return
    rows = defaultdict(list)
    for item in items:
        seed = item.callspec.params.get("seed", 0) if hasattr(item, "callspec") else 0
        if seed < SEEDS_IN_THE_SAMPLE and not item.get_closest_marker("slow"):
            rows[row_of(item)].append(item)
    # The rows of a table take turns, so each host still gets a part of each table.
    kept = {alike[number % len(alike)] for number, alike in enumerate(rows.values())}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def row_of(item):
    """Return the same for the cases that differ only in where they run."""
    if not hasattr(item, "callspec"):
        return item
    sampled = {"host", *(mark.args[0] for mark in item.iter_markers("sample"))}
    values = item.callspec.params.items()
    return item.function, *(id(value) for name, value in values if name not in sampled)
