"""What an answer of the app proves."""

from urllib.parse import urljoin, urlsplit

from ..policy import Policy
from ..spelling.escapes import decode
from ..spelling.legal import escape_path
from .request import Request
from .response import Response
from .sender import has_credential


def says_missing(policy: Policy, path: str, answer: Response) -> bool:
    if not callable(policy.missing):
        return answer.status in policy.missing
    headers = {name.lower(): ", ".join(answer.values(name.lower())) for name, _ in answer.headers}
    return bool(policy.missing(decode(path), answer.status, headers))


def is_success(answer: Response | None) -> bool:
    return answer is not None and 200 <= answer.status < 300 and not answer.is_raised


def is_event_stream(answer: Response | None) -> bool:
    return answer is not None and answer.media_type == "text/event-stream"


def doubt(request: Request, path: str, answer: Response | None, *, is_probe: bool) -> str | None:
    """Return why an answer that does not say "missing" still does not confirm a candidate."""
    if answer is None or answer.is_raised:
        return "got no answer"
    if is_success(answer):
        return None
    status = answer.status
    if 300 <= status < 400 and _leads_back(request, path, answer):
        return "redirects back to the request"
    if is_probe and has_credential(request.sender):
        return f"answered {status} without the credentials, and an API's client keeps its 404"
    if status == 403 and (request.target.query or has_credential(request.sender)):
        return "answered 403, as it would if the repair broke a signature"
    # A rewritten call is the client's own request, so any other status goes out as it is.
    if is_probe and not (200 <= status < 400 or status in (401, 403)):
        return f"answered {status}, which proves nothing"
    return None


def _leads_back(request: Request, path: str, answer: Response) -> bool:
    locations, target = answer.values("location"), request.target
    try:
        destination = urlsplit(urljoin(request.mount + path, locations[0])).path
    except (IndexError, ValueError):
        return False
    # The app may know the public mount, only the server's, or neither.
    requested = {decode(mount + target.path) for mount in (request.mount, target.mount, "")}
    return decode(escape_path(destination)) in requested
