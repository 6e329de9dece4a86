"""How the tools say that they cannot run, or could not finish."""

from importlib.util import find_spec

_EXTRA = "ada_url chardet httpx lxml protego python_calamine tinycss2 turbohtml w3lib xopen"


class CannotRun(Exception):
    """The message names the cause. The command prints it, and exits with 2."""


def problem_lines(problems: list[str]) -> list[str]:
    return [f"not complete: {problem}" for problem in problems]


def missing_extra(user: str) -> str | None:
    """Return the error message if a package of the extra is not installed."""
    if all(map(find_spec, _EXTRA.split())):
        return None
    return f'{user} needs the extra: pip install "urlnorm-middleware[cli]"'
