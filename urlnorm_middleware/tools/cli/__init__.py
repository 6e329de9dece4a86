"""The entry point of the ``urlnorm`` command: load the policy, run a verb, set the exit code."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from io import StringIO
from operator import attrgetter
from pkgutil import resolve_name

from ...policy import Policy, policy_from_options
from ..errors import CannotRun, missing_extra
from .arguments import parse
from .output import warn


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stderr is None:  # It is closed, and print() would fall back on standard output.
        sys.stderr = StringIO()
    try:
        if sys.stdout is None:
            raise CannotRun("standard output is closed")
        try:
            arguments = parse(argv)
        finally:
            sys.stdout.flush()  # For --help and --version, which exit.
        if arguments.verb != "explain" and (message := missing_extra(arguments.verb, "cli")):
            raise CannotRun(message)
        policy = _load_policy(arguments.policy) if arguments.policy else Policy()
        has_findings = import_module(f"{__name__}.{arguments.verb}").run(arguments, policy)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # A traceback would exit with 1, which means findings.
        _print_error(error)
        return 2
    return int(has_findings)


def _print_error(error: Exception) -> None:
    """Print an error, and make sure that a closed pipe cannot change the exit code."""
    with suppress(OSError):
        if isinstance(error, CannotRun):
            warn(str(error))
        elif not isinstance(error, BrokenPipeError):  # That is normal after "| head".
            warn(f"cannot go on: {type(error).__name__}: {error}".removesuffix(": "))
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would flush again at exit, fail, and exit with 120.
            with open(os.devnull, "wb") as devnull:
                os.dup2(devnull.fileno(), stream.fileno())


def _load_policy(reference: str) -> Policy:
    module, _, name = reference.partition(":")
    if not (module and name):
        raise CannotRun(f"--policy takes module:name, not {reference!r}")
    sys.path.insert(0, os.getcwd())  # As gunicorn and uvicorn do to find the app.
    try:
        policy = attrgetter(name)(import_module(module))
        if isinstance(policy, Mapping):  # Django's URLNORM may be a dict.
            policy = policy_from_options(policy, _load_callback)
    except Exception as error:
        raise CannotRun(f"--policy {reference}: {type(error).__name__}: {error}") from error
    if not isinstance(policy, Policy):
        raise CannotRun(f"--policy {reference} is a {type(policy).__name__}, not a Policy")
    return policy


def _load_callback(option: str, path: str) -> Callable[..., object]:
    """Import a callback that is given as a dotted path: ``slug`` now, the others on first call.

    The others may never be called, and their modules may need a running site to import.
    """
    if option == "slug":
        return resolve_name(path)  # type: ignore[no-any-return]
    return lambda *arguments: resolve_name(path)(*arguments)
