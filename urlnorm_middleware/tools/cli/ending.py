"""How a verb ends when it could not do all of its job."""

from ..errors import CannotRun, problem_lines
from .output import warn


def conclude(has_findings: bool, problems: list[str]) -> bool:
    """Say why a result is not complete. Such a result is never a pass."""
    for line in problem_lines(problems):
        warn(line)
    if problems and not has_findings:
        raise CannotRun("nothing was found, but not everything could be checked")
    return has_findings
