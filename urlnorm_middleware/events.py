"""What the middleware tells about each suspicious request."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .spelling.marks import Kind

logger = logging.getLogger("urlnorm_middleware")

Outcome = Literal["redirect", "rewrite", "working", "missing", "skipped"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """What became of one suspicious request."""

    method: str
    original: str
    """The target as it was sent: mount prefix, path and query."""
    result: str | None
    """The repaired target, or ``None`` without a repair."""
    kinds: frozenset[Kind]
    """The kinds of spelling that made the request suspicious."""
    outcome: Outcome
    confirmed: bool = False
    """True if a probe, a rewritten call or ``exists`` showed that the repaired path exists."""
    applied: bool
    """False under ``action="report"``."""
    reason: str
    """For people. The wording may change."""
    probes: int
    """How many calls of the app the decision took after the first."""
    referrer: str | None


def emit(event: Event, on_event: Callable[[Event], object] | None) -> None:
    # Queries carry tokens, so the log gets none.
    paths = [target.partition("?")[0] for target in (event.original, event.result) if target]
    logger.info(
        "%s%s: %s %s (%s)",
        event.outcome,
        "" if event.applied else " (report only)",
        event.method,
        " -> ".join(paths),
        event.reason,
    )
    if on_event is not None:
        try:
            on_event(event)
        except Exception:
            logger.exception("on_event raised; the request goes on")
