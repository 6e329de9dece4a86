"""Truncate response bodies for ASGI test clients that would wait forever on an endless stream.

Litestar's client waits for the whole body, and so do older versions of Starlette's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any

from ...adapters.asgi_messages import START, ASGIApp, Message, Receive, Send, read_response
from ...adapters.dropped import ResponseDropped, WriteTimeout
from ...adapters.eventloop import yield_to_loop
from ...adapters.scope import Scope
from .failures import REQUEST_SECONDS, SLOW_BODY, NoResponse
from .pages import Limit


@contextmanager
def truncating_streams(client: Any, limit: Limit) -> Iterator[None]:
    """Temporarily wrap a test client's app, so that response bodies end at the limit."""
    transport = client._transport
    owner = transport if hasattr(transport, "app") else client
    app = owner.app
    owner.app = partial(_call, app, limit)
    try:
        yield
    finally:
        owner.app = app


async def _call(app: ASGIApp, limit: Limit, scope: Scope, receive: Receive, send: Send) -> None:
    stream = _TruncatingSender(send, limit)
    try:
        await app(scope, receive, stream.send)
    except* ResponseDropped:
        pass
    if stream.timed_out:
        raise NoResponse(SLOW_BODY)


class _TruncatingSender:
    """Wraps ASGI's ``send``, and ends the body once the limit or the deadline is passed.

    The test client then reports a disconnect to the app. What the app still sends is discarded.
    """

    def __init__(self, send: Send, limit: Limit) -> None:
        self._send = send
        self._limit = limit
        self._bytes_left = 0
        self._deadline = monotonic() + REQUEST_SECONDS
        self._write_timeout: WriteTimeout | None = None
        self.timed_out = False

    async def send(self, message: Message) -> None:
        if self._write_timeout is not None:
            self._write_timeout.check()
            await yield_to_loop()
            return
        await self._send(message)
        if message["type"] == START:
            self._bytes_left = self._limit(read_response(message))
            has_enough = not self._bytes_left
        elif message.get("more_body"):
            self._bytes_left -= len(message.get("body", b""))
            self.timed_out = monotonic() > self._deadline
            has_enough = self._bytes_left < 0 or self.timed_out
        else:
            return
        if has_enough:
            self._write_timeout = WriteTimeout()
            await self._send({"type": "http.response.body"})
