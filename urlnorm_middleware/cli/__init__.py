"""The ``urlnorm`` command: its arguments and exit codes."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec
from operator import attrgetter

from ..policy import Policy, policy_from_options
from .errors import CannotRun
from .output import warn

_EXIT_CODES = "exit codes: 0 nothing found, 1 findings, 2 cannot run"
_VERBS = {
    "explain": ("say what happens to a link", "URL", "a link or a path, as it was pasted"),
    "audit": (
        "find mangled links in your traffic",
        "FILE",
        "an access log, a sitemap, a URL list or a CSV export, gzipped or not; "
        "- is standard input. Lines of over 1,048,576 characters are skipped.",
    ),
    "check": (
        "try mangled links on a live site",
        "URL",
        "a live page whose path contains a space or a plus; up to 50",
    ),
}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parse(argv)
        if arguments.verb == "check" and not find_spec("httpx"):
            raise CannotRun('check needs the extra: pip install "urlnorm-middleware[cli]"')
        policy = _load_policy(arguments.policy) if arguments.policy else Policy()
        has_findings = import_module(f"{__name__}.{arguments.verb}").run(arguments, policy)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # A traceback would exit with 1, which means findings.
        _complain(error)
        return 2
    return int(has_findings)


def _complain(error: Exception) -> None:
    with suppress(OSError):
        if isinstance(error, CannotRun):
            warn(str(error))
        elif not isinstance(error, BrokenPipeError):  # As after "| head".
            warn(f"cannot go on: {type(error).__name__}: {error}".removesuffix(": "))
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again when it exits, and change the exit code.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:  # argparse would print them all, and one may be a secret.
        flags = [each.partition("=")[0] for each in unknown if each.startswith("--")]
        parser.error(f"unrecognized arguments: {' '.join(flags) or 'give the inputs in a row'}")
    return arguments


def _parser() -> argparse.ArgumentParser:
    description = "See what urlnorm-middleware would do, and verify that it does."
    parser = argparse.ArgumentParser("urlnorm", description=description, epilog=_EXIT_CODES)
    versions = (each.version for each in distributions(name="urlnorm-middleware"))
    version = f"urlnorm {next(versions, '(not installed)')}"
    parser.add_argument("--version", action="version", version=version)
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, (summary, metavar, inputs) in _VERBS.items():
        # An abbreviation that works today would have to work forever.
        verb = verbs.add_parser(
            name, help=summary, description=summary, epilog=_EXIT_CODES, allow_abbrev=False
        )
        count = "*" if name == "check" else "+"
        verb.add_argument("inputs", nargs=count, metavar=metavar, help=inputs)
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
    audit, check = verbs.choices["audit"].add_argument, verbs.choices["check"].add_argument
    audit("--url-field", metavar="NAME", help="the column, or the dotted key, of the URL")
    audit("--status-field", metavar="NAME", help="the column, or the dotted key, of the status")
    audit("--host", help="leave out the requests for other hosts")
    check("--from", dest="list", metavar="FILE", help="a sitemap or a list; - is standard input")
    check("--header", action="append", default=[], metavar="'NAME: VALUE'", help="repeatable")
    return parser


def _load_policy(reference: str) -> Policy:
    module, _, name = reference.partition(":")
    if not (module and name):
        raise CannotRun(f"--policy takes module:name, not {reference!r}")
    sys.path.insert(0, os.getcwd())  # As servers do for the app.
    try:
        policy = attrgetter(name)(import_module(module))
        if isinstance(policy, Mapping):  # Django's URLNORM may be a dict.
            # Its callbacks are never called here, so those given by name need no import.
            policy = policy_from_options(policy, load=lambda option, name: lambda *_: False)
    except Exception as error:
        raise CannotRun(f"--policy {reference}: {type(error).__name__}: {error}") from error
    if not isinstance(policy, Policy):
        raise CannotRun(f"--policy {reference} is a {type(policy).__name__}, not a Policy")
    return policy
