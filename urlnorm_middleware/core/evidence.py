"""What a response of the app shows about a path."""

from urllib.parse import urljoin, urlsplit

from ..policy import Policy
from ..spelling.escapes import decode
from ..spelling.legal import escape_path
from .request import Request
from .response import Response


def says_missing(policy: Policy, path: str, response: Response) -> bool:
    if not callable(policy.missing):
        return response.status in policy.missing
    names = (name.lower() for name, _ in response.headers)
    headers = {name: ", ".join(response.values(name)) for name in names}
    return bool(policy.missing(decode(path), response.status, headers))


def is_success(response: Response | None) -> bool:
    return response is not None and 200 <= response.status < 300 and not response.is_raised


def is_event_stream(response: Response | None) -> bool:
    return response is not None and response.media_type == "text/event-stream"


def may_need_the_query(request: Request, original: Response, probed: Response | None) -> bool:
    """Tell whether the app may have refused a probe only because it had no query."""
    if probed is None or not request.probes_lose_the_query:
        return False
    return probed.status in (400, 422) and probed.status != original.status


def doubt(request: Request, path: str, response: Response, *, is_probe: bool) -> str | None:
    """Return why a candidate's response ends the search although it does not say "missing"."""
    status = response.status
    if 200 <= status < 300:
        return None
    if 300 <= status < 400:
        return "redirects back to the request" if _leads_back(request, path, response) else None
    if is_probe:
        return None if status in (401, 403) else f"answered {status}, which proves nothing"
    if status == 403 and (request.target.query or request.sender.header("authorization")):
        return "answered 403, as it would if the repair broke a signature"
    return None  # A rewritten call is the client's own request, so any other status is served.


def _leads_back(request: Request, path: str, response: Response) -> bool:
    locations, target = response.values("location"), request.target
    try:
        destination = urlsplit(urljoin(request.mount + path, locations[0])).path
    except (IndexError, ValueError):
        return False
    # The app may know the public mount, only the server's, or neither.
    requested = {decode(mount + target.path) for mount in (request.mount, target.mount, "")}
    return decode(escape_path(destination)) in requested
