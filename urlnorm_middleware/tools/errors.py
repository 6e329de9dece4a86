"""Errors for a tool that cannot run, or cannot finish."""

from importlib.util import find_spec

_EXTRA = "ada_url chardet httpx lxml protego python_calamine tinycss2 turbohtml w3lib xopen"


class CannotRun(Exception):
    """The command prints this error's message, and exits with 2."""


def problem_lines(problems: list[str]) -> list[str]:
    return [f"not complete: {problem}" for problem in problems]


def missing_extra(feature: str) -> str | None:
    """Return an error message that names ``feature``, if the extra ``cli`` is not installed."""
    if all(map(find_spec, _EXTRA.split())):
        return None
    return f'{feature} needs the extra: pip install "urlnorm-middleware[cli]"'
