"""How a verb ends when it could not do all of its job."""

from ..errors import CannotRun
from .output import warn


def conclude(has_findings: bool, problems: list[str]) -> bool:
    """Say why a result is not complete. Such a result is never a pass."""
    for problem in problems:
        warn(f"not complete: {problem}")
    if problems and not has_findings:
        raise CannotRun("nothing was found, but not everything could be checked")
    return has_findings
