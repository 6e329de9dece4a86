"""What the procedure asks an adapter to do: the steps on its way, and its endings."""

from dataclasses import dataclass
from math import inf

from ..policy import Exists
from .response import Headers, Response
from .target import Target

ORIGINAL_KEY = "urlnorm.original"
PROBE_KEY = "urlnorm.probe"
MAX_HELD_BYTES = 1024 * 1024
TOO_LARGE = "the response is over 1 MiB"


@dataclass(slots=True)
class Rewrite:
    """A copy of the request that has another target. As an ending, the app serves this copy.

    A probe is a GET, since FastAPI answers HEAD with 405. It offers no ASGI extension that the
    server did not: many layers lose a response that uses ``pathsend``.
    """

    target: Target
    original: str
    is_probe: bool
    headers: dict[str, str]  # These replace the request's headers of the same names.


@dataclass(slots=True, eq=False)
class Call:
    """A step: call the app, and report the start of its response."""

    rewrite: Rewrite | None
    deadline: float = inf
    answer: Response | None = None
    error: Exception | None = None

    @property
    def is_probe(self) -> bool:
        return self.rewrite is not None and self.rewrite.is_probe


@dataclass(slots=True)
class Read:
    """A step: report the next chunk of a call's body."""

    call: Call
    deadline: float = inf
    is_optional: bool = False  # An adapter that can run two calls at once need not wait for it.


@dataclass(slots=True)
class LookUp:
    """A step: report the result of ``exists(path)``."""

    exists: Exists
    path: str


@dataclass(slots=True)
class Redirect:
    """An ending: send this response, which has no body."""

    status: int
    headers: Headers


@dataclass(slots=True)
class Serve:
    """An ending: send the response of a call that was made, with these cookies added."""

    call: Call
    cookies: Headers


Step = Call | Read | LookUp
Ending = Redirect | Rewrite | Serve | None  # None: the app serves the request as it came.
