"""End endless streams for a test client that waits for the whole body.

Litestar's client does that, and so do older versions of Starlette's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any

from ...adapters.asgi_response import START, ASGIApp, Message, Receive, Send, read_answer
from ...adapters.eventloop import running_event_loop
from ...adapters.scope import Scope
from ...core.exchange import NobodyReads, Sink
from .failures import REQUEST_SECONDS, NoAnswer
from .pages import Limit


@contextmanager
def ending_streams(client: Any, limit: Limit) -> Iterator[None]:
    transport = client._transport
    holder = transport if hasattr(transport, "app") else client
    app = holder.app
    holder.app = partial(_call, app, limit)
    try:
        yield
    finally:
        holder.app = app


async def _call(app: ASGIApp, limit: Limit, scope: Scope, receive: Receive, send: Send) -> None:
    stream = _Stream(send, limit)
    try:
        await app(scope, receive, stream.send)
    except* NobodyReads:
        pass
    if stream.is_late:
        raise NoAnswer(f"its body took over {REQUEST_SECONDS} s")


class _Stream:
    """Tells the client that the body is whole once it has enough. The app then hears it leave."""

    def __init__(self, send: Send, limit: Limit) -> None:
        self._send = send
        self._limit = limit
        self._room = 0
        self._deadline = monotonic() + REQUEST_SECONDS
        self._sink: Sink | None = None
        self.is_late = False

    async def send(self, message: Message) -> None:
        if self._sink is not None:
            self._sink.take()
            await running_event_loop().sleep(0)
            return
        await self._send(message)
        if message["type"] == START:
            self._room = self._limit(read_answer(message))
            has_enough = not self._room
        elif message.get("more_body"):
            self._room -= len(message.get("body", b""))
            self.is_late = monotonic() > self._deadline
            has_enough = self._room < 0 or self.is_late
        else:
            return
        if has_enough:
            self._sink = Sink()
            await self._send({"type": "http.response.body"})
