"""How the tools say that they cannot run, or could not finish."""

from importlib.util import find_spec

PACKAGES_TO_READ_A_SITE = ("ada_url", "lxml", "protego", "tinycss2", "turbohtml", "w3lib")


class CannotRun(Exception):
    """The message names the cause. The command prints it, and exits with 2."""


def problem_lines(problems: list[str]) -> list[str]:
    return [f"not complete: {problem}" for problem in problems]


def missing_extra(user: str, *packages: str) -> str | None:
    """Return the error message if one of these packages is not installed."""
    if all(map(find_spec, packages)):
        return None
    return f'{user} needs the extra: pip install "urlnorm-middleware[cli]"'
