"""End a verb so that an incomplete result never passes."""

from ..errors import CannotRun, problem_lines
from .output import warn


def conclude(has_findings: bool, problems: list[str]) -> bool:
    """Print the problems, and return ``has_findings``. With only problems, raise ``CannotRun``."""
    for line in problem_lines(problems):
        warn(line)
    if problems and not has_findings:
        raise CannotRun("nothing was found, but not everything could be checked")
    return has_findings
