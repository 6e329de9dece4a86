"""The words in which adapters and the decision talk to each other.

An adapter describes a ``Request``. The decision replies with a step, the adapter carries it
out and says what came of it, and so on until a step is final.
"""

from dataclasses import dataclass
from enum import Enum, auto

from .policy import Exists
from .target import Target

ORIGINAL_KEY = "urlnorm.original"
PROBE_KEY = "urlnorm.probe"

MAX_HELD_BYTES = 1024 * 1024

# A probe has no body, and must not be answered with 206, 304, 412 or 416.
PROBE_DROPS_HEADERS = (
    *("content-length", "content-type", "transfer-encoding", "expect"),
    *("range", "if-range", "if-match", "if-none-match", "if-modified-since", "if-unmodified-since"),
)

Headers = list[tuple[str, str]]


@dataclass(slots=True)
class Request:
    method: str
    target: Target
    upgrade: str = ""
    has_body: bool = False
    referrer: str | None = None
    is_probe: bool = False


@dataclass(slots=True)
class Answer:
    """The start of a response."""

    status: int
    headers: Headers


@dataclass(slots=True)
class Lookup:
    """Call ``exists(path)``. Reply with its result."""

    exists: Exists
    path: str


@dataclass(slots=True)
class Call:
    """Call the app, and send nothing yet. Reply with its ``Answer``, or ``None`` if it has none.

    Unless the next step is ``DELIVER`` or ``HOLD``, drop the response.
    """

    rewrite: "Rewrite | None" = None
    is_probe: bool = False


@dataclass(slots=True)
class Rewrite:
    """Final: let the app serve a copy of the request that has another target."""

    target: Target
    original: str


@dataclass(slots=True)
class Redirect:
    """Final: send this response, which has no body."""

    status: int
    headers: Headers


class Order(Enum):
    PASS = auto()
    """Final: let the app serve the request as it came."""
    DELIVER = auto()
    """Final: send the response of the current call, from its start."""
    HOLD = auto()
    """Keep the response of the current call. Reply whether it ended within ``MAX_HELD_BYTES``."""
    RELEASE = auto()
    """Final: send the held response."""


Step = Lookup | Call | Rewrite | Redirect | Order
