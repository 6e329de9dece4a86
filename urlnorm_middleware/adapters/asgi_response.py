"""The response of one call of an ASGI app: sent, held or dropped, as the exchange says.

To the app, a response that is dropped has a client that left once it had the headers. As under
uvicorn, further messages are thrown away, ``receive`` says so, and nothing is cancelled.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from typing import Any

from ..core.exchange import Exchange, Sink
from ..core.head import MAX_HEAD_BYTES
from ..core.response import Headers, Response, response_from_bytes
from ..core.steps import MAX_HELD_BYTES, Call, Serve
from .eventloop import Flag, running_event_loop
from .scope import Scope

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
ASGIApp = Callable[[Scope, Receive, Send], Awaitable[None]]

START = "http.response.start"

_BODY = "http.response.body"
# With these two extensions, the server reads the body from a file.
_PATHSEND = "http.response.pathsend"
_ZEROCOPYSEND = "http.response.zerocopysend"


class Receiver:
    """The server's ``receive``, which all calls for one request share."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._listeners: set[Callable[[], None]] = set()
        self.loop = running_event_loop()
        self.has_sent_body = self.has_left = False

    async def receive(self) -> Message | None:
        """Return the next message, or ``None`` if woken before it comes."""
        message = None
        async with self.loop.interruptible(None) as interrupt:
            self._listeners.add(interrupt)
            try:
                message = await self._receive()
            finally:
                self._listeners.discard(interrupt)
        if message and message["type"] == "http.disconnect":
            self.has_left = True
            self.wake_listeners()  # Some servers say it only once.
        elif message:
            self.has_sent_body = not message.get("more_body")
        return message

    def wake_listeners(self) -> None:
        while self._listeners:
            self._listeners.pop()()


class ASGIResponse:
    def __init__(
        self,
        exchange: Exchange,
        call: Call,
        receiver: Receiver,
        send: Send,
        notify: Callable[[], None],
    ) -> None:
        self._exchange = exchange
        self._call = call
        self._receiver = receiver
        self._server_send = send
        self._notify = notify
        self.held: deque[Message] = deque()
        self._size = 0
        self._has_received = self._has_trailers = self._is_whole = False
        self._released: Flag | None = None
        self._refusal: Exception | None = None
        self._sink = Sink()

    async def run(self, app: ASGIApp, scope: Scope) -> None:
        exchange, call = self._exchange, self._call
        try:
            await app(scope, self._receive, self._send)
        except Exception as error:
            exchange.stop(call, error)
        else:
            if exchange.is_reading(call):
                exchange.give_up("the response broke off")
            exchange.stop(call)

    async def release(self) -> None:
        """Send what was held, if it is to go out, and let the app go on.

        This never runs inside the app's ``send``, which may be cancelled between two messages.
        """
        try:
            while self.held and self._exchange.fate(self._call) == "send":
                await self._pass_on(self.held[0])
                self.held.popleft()  # Only now, so that what the app sends meanwhile queues up.
        except Exception as error:
            self._refusal = error
            raise
        finally:
            if self._released is not None:
                self._released.set()

    async def _receive(self) -> Message:
        call, receiver = self._call, self._receiver
        gets_body = call.rewrite is None or not (call.is_probe or receiver.has_sent_body)
        if not self._has_received and (receiver.has_sent_body or not gets_body):
            self._has_received = True
            return {"type": "http.request", "body": b"", "more_body": False}
        self._has_received = True
        # A server also reports a disconnect after a whole response. The app may wait for that.
        while not (receiver.has_left or self._is_whole or self._exchange.fate(call) == "drop"):
            if (message := await receiver.receive()) and not call.is_probe:
                return message
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        exchange, call = self._exchange, self._call
        if message["type"] == START:
            self._has_trailers = message.get("trailers", False)
            exchange.start(call, read_answer(message))
        elif exchange.fate(call) == "hold":
            self._report_body(message)

        fate = exchange.fate(call)
        if fate == "hold" or (fate == "send" and self.held):
            await self._hold(message)
            return
        self._notify()
        if fate == "drop":
            await self._throw_away(message)
        elif not call.is_probe:  # It goes out. That includes early hints, before the start.
            await self._pass_on(message)

    def _report_body(self, message: Message) -> None:
        exchange, call, kind = self._exchange, self._call, message["type"]
        if exchange.is_reading(call):
            if kind == _BODY:
                exchange.feed(call, message.get("body", b""))
            elif kind == _PATHSEND:
                exchange.feed(call, _start_of_file(message["path"]))
            elif kind == _ZEROCOPYSEND:
                exchange.give_up("the response is sent from a file, and cannot be held")
        if exchange.fate(call) != "hold":
            return
        if _is_last(message, self._has_trailers):
            self._is_whole = True
        # Trailers are not waited for: some apps announce them, and send none.
        if _is_last(message, has_trailers=False):
            exchange.feed(call, None)

    async def _hold(self, message: Message) -> None:
        if self._refusal is None:
            self.held.append(message)
            self._size += len(message.get("body", b""))
            # The app may close or delete a file as soon as its send returns.
            must_wait = self._size > MAX_HELD_BYTES or message["type"] in (_PATHSEND, _ZEROCOPYSEND)
            is_queued = self._exchange.fate(self._call) == "send"
            if self._released is None and (must_wait or is_queued):
                self._released = self._receiver.loop.flag()
            self._notify()
            if self._released is not None:
                await self._released.wait()
        if self._refusal is not None:
            raise self._refusal

    async def _pass_on(self, message: Message) -> None:
        ending = self._exchange.step
        if message["type"] == START and isinstance(ending, Serve) and ending.cookies:
            headers = [*message.get("headers", ()), *encode_headers(ending.cookies)]
            message = {**message, "headers": headers}
        await self._server_send(message)

    async def _throw_away(self, message: Message) -> None:
        if message.get("more_body"):
            # A body of known length ends by itself, and an error can strand a2wsgi's worker.
            if not (self._call.answer and self._call.answer.values("content-length")):
                self._sink.take()
            await self._receiver.loop.sleep(0)  # A stream that never waits would starve the loop.


def encode_headers(headers: Headers) -> list[tuple[bytes, bytes]]:
    encoded = []
    for name, value in headers:  # Before Python 3.12, a comprehension costs a call.
        encoded.append((name.lower().encode(), value.encode("latin-1")))
    return encoded


def read_answer(start: Message) -> Response:
    pairs = start.get("headers", ())
    if isinstance(pairs, Iterator):  # It can be read only once.
        pairs = start["headers"] = list(pairs)
    return response_from_bytes(start["status"], pairs)


def _start_of_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_HEAD_BYTES)
    except OSError:
        return b""


def _is_last(message: Message, has_trailers: bool) -> bool:
    if has_trailers:
        return message["type"] == "http.response.trailers" and not message.get("more_trailers")
    is_body = message["type"] in (_BODY, _PATHSEND)
    return is_body and not message.get("more_body")
