"""What the core asks an adapter to do: the steps towards a decision, and the two endings."""

from collections.abc import Callable
from dataclasses import dataclass

from ..policy import Exists, ProbeAs
from .response import Headers, Response
from .target import Target

ORIGINAL_KEY = "urlnorm.original"
PROBE_KEY = "urlnorm.probe"
MAX_BUFFERED_BYTES = 1024 * 1024
TOO_LARGE = "the response is over 1 MiB"
BROKE_OFF = "the response broke off"


@dataclass(slots=True)
class Rewrite:
    """How a copy of the client's request differs from it.

    A probe is always a GET, since FastAPI answers HEAD with 405.
    """

    target: Target
    original: str  # The value for ORIGINAL_KEY.
    headers: dict[str, str]  # These replace the request's headers of the same names.
    probe_as: ProbeAs | None = None  # None if the copy is no probe, so the client may get its page.


@dataclass(slots=True, eq=False)
class Call:
    """A step: call the app, with the request as it came or with a rewritten copy."""

    rewrite: Rewrite | None = None
    response: Response | None = None
    error: Exception | None = None

    @property
    def is_probe(self) -> bool:
        return self.rewrite is not None and self.rewrite.probe_as is not None


@dataclass(slots=True)
class Buffer:
    """A step: read a call's body, and hold it back. The result is true if it ended."""

    call: Call
    wants_more: Callable[[bytes], bool]  # It gets each chunk.


@dataclass(slots=True)
class LookUp:
    """A step: call ``exists(path)``."""

    exists: Exists
    path: str


@dataclass(slots=True)
class Redirect:
    """An ending: send this response, which has no body."""

    status: int
    headers: Headers


@dataclass(slots=True)
class Serve:
    """An ending: send the response of this call. If no call was made yet, make this one."""

    call: Call
    headers: Headers

    def amend(self, headers: Headers) -> Headers:
        """Return a response's headers with ours. A cookie is added, and any other replaces."""
        replaced = {name.lower() for name, _ in self.headers} - {"set-cookie"}
        return [header for header in headers if header[0].lower() not in replaced] + self.headers


Step = Call | Buffer | LookUp
Ending = Redirect | Serve
