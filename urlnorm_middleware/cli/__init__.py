"""The ``urlnorm`` command: its arguments and exit codes."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter

from ..policy import Policy, policy_from_options
from .errors import CannotRun

_EXIT_CODES = "exit codes: 0 nothing found, 1 findings, 2 cannot run"
_VERBS = {
    "explain": ("say what happens to a link", "URL", "a path or an absolute URL"),
    "audit": (
        "find mangled links in your traffic",
        "FILE",
        "an access log, JSON lines, a URL list or a CSV export, gzipped or not; "
        "- is standard input. A line may have up to 1,048,576 characters.",
    ),
    "check": (
        "try mangled links on a live site",
        "URL",
        "a live page whose path contains a space; up to 50",
    ),
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if not (find_spec("httpx") and find_spec("rich")):
        print('urlnorm needs its extra: pip install "urlnorm-middleware[cli]"', file=sys.stderr)
        return 2
    from .output import warn

    try:
        policy = _load_policy(arguments.policy) if arguments.policy else Policy()
        verb = import_module(f"{__name__}.{arguments.verb}")
        has_findings = verb.run(arguments.inputs, policy, arguments.format)
        sys.stdout.flush()
    except CannotRun as error:
        warn(str(error))
        return 2
    except BrokenPipeError:  # As after "| head". Python would complain again when it exits.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
        return 2
    except KeyboardInterrupt:
        return 130
    return int(has_findings)


def _parser() -> argparse.ArgumentParser:
    description = "See what urlnorm-middleware would do, and verify that it does."
    parser = argparse.ArgumentParser("urlnorm", description=description, epilog=_EXIT_CODES)
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, (summary, metavar, inputs) in _VERBS.items():
        # An abbreviation that works today would have to work forever.
        verb = verbs.add_parser(
            name, help=summary, description=summary, epilog=_EXIT_CODES, allow_abbrev=False
        )
        verb.add_argument("inputs", nargs="+", metavar=metavar, help=inputs)
        verb.add_argument("--policy", metavar="MODULE:NAME", help="use the site's own Policy")
        formats = verb.add_mutually_exclusive_group()
        for form in ("json", "csv") if name == "audit" else ("json",):
            formats.add_argument(
                f"--{form}",
                dest="format",
                action="store_const",
                const=form,
                help=f"print {form.upper()} instead of a table",
            )
    return parser


def _load_policy(reference: str) -> Policy:
    module, _, name = reference.partition(":")
    if not (module and name):
        raise CannotRun(f"--policy takes module:name, not {reference!r}")
    sys.path.insert(0, os.getcwd())  # As servers do for the app.
    try:
        policy = attrgetter(name)(import_module(module))
        if isinstance(policy, Mapping):  # Django's URLNORM may be a dict.
            policy = policy_from_options(policy)
    except Exception as error:
        raise CannotRun(f"--policy {reference}: {type(error).__name__}: {error}") from error
    if not isinstance(policy, Policy):
        raise CannotRun(f"--policy {reference} is a {type(policy).__name__}, not a Policy")
    return policy
