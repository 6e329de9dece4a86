"""``Page``: the result of one request, be it an HTML page, a file, a redirect or an error."""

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
"""Returns how many bytes of a body to read, given the response's status and headers."""


@dataclass(slots=True)
class Page:
    origin: str
    target: str
    response: Response
    body: bytes = b""
    """Decompressed, and truncated to the limit."""
    is_truncated: bool = False
    raised: str | None = None
    """The view's exception, if a test client passed it on. The status is then 500."""

    @property
    def url(self) -> str:
        return self.origin + self.target

    @property
    def path(self) -> str:
        """The target's path, with any stray ``%`` encoded."""
        return escape_path(self.target.partition("?")[0])

    @property
    def content_type(self) -> str | None:
        return next(iter(self.response.values("content-type")), None)

    @property
    def is_served(self) -> bool:
        return is_success(self.response)

    @property
    def location(self) -> str | None:
        if self.response.status not in REDIRECTS:
            return None
        locations = self.response.values("location")
        # Percent-encode the header's bytes as they are, UTF-8 or not, as browsers do.
        return escape_non_ascii(locations[0]) if locations else None

    @property
    def what_happened(self) -> str:
        """A clause for messages, such as "it answered 404", with secrets masked."""
        if self.raised is not None:
            return f"it raised {' '.join(map(without_secrets, self.raised.split(' ')))}"
        if self.location:  # Leave out its query, which may hold a token.
            return f"it redirects to {without_secrets(self.location.partition('?')[0])}"
        return f"it answered {self.response.status}"

    def is_missing(self, rules: Rules) -> bool:
        """Tell whether the policy's option ``missing`` counts this response as "not found"."""
        request = request_for(self.target, rules)
        return says_missing(request.policy, request.target.path, self.response)

    def is_error(self, rules: Rules) -> bool:
        return self.response.status >= 500 and not self.is_missing(rules)


def no_body(response: Response) -> int:
    """The body limit for a request that needs only the status and headers."""
    return 0


def is_json(response: Response) -> bool:
    return response.media_type.endswith(("/json", "+json"))
