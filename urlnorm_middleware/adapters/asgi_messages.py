"""ASGI's messages, and how they translate to the core's types."""

from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from typing import Any

from ..core.head import MAX_HEAD_BYTES
from ..core.response import Headers, Response, response_from_bytes
from ..core.steps import Redirect
from .scope import Scope

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
ASGIApp = Callable[[Scope, Receive, Send], Awaitable[None]]

START = "http.response.start"
BODY = "http.response.body"
DISCONNECT = "http.disconnect"
# With these two extensions, the server reads the body from a file.
PATHSEND = "http.response.pathsend"
ZEROCOPYSEND = "http.response.zerocopysend"


def read_response(start: Message) -> Response:
    pairs = start.get("headers", ())
    if not isinstance(pairs, list) and isinstance(pairs, Iterator):  # It can be read only once.
        pairs = start["headers"] = list(pairs)
    return response_from_bytes(start["status"], pairs)


def start_of_file(pathsend: Message) -> bytes:
    """Return as much of the file as the core reads of a page."""
    try:
        with open(pathsend["path"], "rb") as file:
            return file.read(MAX_HEAD_BYTES)
    except OSError:
        return b""


def redirect_messages(redirect: Redirect) -> list[Message]:
    start = {"type": START, "status": redirect.status, "headers": encode(redirect.headers)}
    return [start, {"type": BODY, "body": b""}]


def encode(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]
