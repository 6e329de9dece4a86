"""What a site answered to one request."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.evidence import is_success, says_missing
from ...core.response import Response
from ...core.rules import Rules
from ...links import request_for
from ...spelling.legal import escape_non_ascii, escape_path
from ..offline.masking import without_secrets

MAX_PAGE_BYTES = 5 * 1024 * 1024
REDIRECTS = (301, 302, 303, 307, 308)
REFUSALS = (401, 403)

Limit = Callable[[Response], int]
"""Says how many bytes of a body are wanted, given the start of its response."""


@dataclass(slots=True)
class Page:
    origin: str
    target: str
    answer: Response
    body: bytes = b""
    """Unpacked, and no longer than the limit."""
    is_cut: bool = False
    raised: str | None = None
    """What the view raised, if a test client tells. The status is then 500."""

    @property
    def url(self) -> str:
        return self.origin + self.target

    @property
    def path(self) -> str:
        """Legal URL text, also if the target was sent with a stray ``%``."""
        return escape_path(self.target.partition("?")[0])

    @property
    def content_type(self) -> str | None:
        return next(iter(self.answer.values("content-type")), None)

    @property
    def is_served(self) -> bool:
        return is_success(self.answer)

    @property
    def location(self) -> str | None:
        if self.answer.status not in REDIRECTS:
            return None
        locations = self.answer.values("location")
        # A browser keeps its bytes, whether or not they are UTF-8.
        return escape_non_ascii(locations[0]) if locations else None

    @property
    def what_happened(self) -> str:
        if self.raised is not None:
            return f"it raised {' '.join(map(without_secrets, self.raised.split(' ')))}"
        if self.location:  # Its query may hold a token.
            return f"it redirects to {without_secrets(self.location.partition('?')[0])}"
        return f"it answered {self.answer.status}"

    def is_missing(self, rules: Rules) -> bool:
        request = request_for(self.target, rules)
        return says_missing(request.policy, request.target.path, self.answer)

    def is_error(self, rules: Rules) -> bool:
        return self.answer.status >= 500 and not self.is_missing(rules)


def no_body(answer: Response) -> int:
    return 0


def is_json(answer: Response) -> bool:
    return answer.media_type.endswith(("/json", "+json"))
