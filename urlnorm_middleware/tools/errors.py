"""Errors for a tool that cannot run, or cannot finish."""

from importlib.util import find_spec

_CRAWL_MODULES = "ada_url lxml protego tinycss2 turbohtml w3lib webencodings".split()
_MODULES_BY_EXTRA = {
    "testing": _CRAWL_MODULES,
    "cli": [*_CRAWL_MODULES, "chardet", "httpcore", "httpx", "python_calamine", "xopen"],
}


class CannotRun(Exception):
    """The command prints this error's message, and exits with 2."""


def problem_lines(problems: list[str]) -> list[str]:
    return [f"not complete: {problem}" for problem in problems]


def missing_extra(feature: str, extra: str) -> str | None:
    """Return an error message that names ``feature``, if the extra is not installed."""
    if all(map(find_spec, _MODULES_BY_EXTRA[extra])):
        return None
    return f'{feature} needs the extra: pip install "urlnorm-middleware[{extra}]"'
