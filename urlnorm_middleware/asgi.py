"""The ASGI adapter, for asyncio and trio."""

from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from inspect import isawaitable
from typing import Any

from .decision import Decider, Decision
from .eventloop import CancelAfter, running_event_loop
from .policy import Policy
from .scope import Scope, copy_scope, raw_path, read_request, rewrite_scope
from .screen import is_clean
from .steps import MAX_HELD_BYTES, Answer, Call, Lookup, Order, Redirect, Rewrite, Step

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
ASGIApp = Callable[[Scope, Receive, Send], Awaitable[None]]

_SPACE = ord(" ")  # In bytes, a number is found much faster than b" ".

# The seconds that a dropped app gets to act on http.disconnect. Django needs them to close
# its files, and returns as soon as it has.
_GRACE = 0.2


class URLNormASGIMiddleware:
    """Repair mangled spaces in the URLs that reach an ASGI app.

    ``app.add_middleware(URLNormASGIMiddleware, policy=policy)``
    """

    def __init__(self, app: ASGIApp, policy: Policy | None = None) -> None:
        self.app = app
        self._decider = Decider(policy)
        self._respells_queries = self._decider.rules.respells_queries

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            path, query = scope["path"], scope["query_string"]
        except KeyError:  # Lifespan has neither, which makes it clean.
            path, query = scope.get("path", ""), scope.get("query_string")
        if path.isascii() and not (
            " " in path or "+" in path or "%" in path
            or "\t" in path or "\r" in path or "\n" in path
            or (query and (self._respells_queries or _SPACE in query))
        ):  # fmt: skip
            await self.app(scope, receive, send)
            return
        query = query.decode("latin-1") if query else ""
        if is_clean(path, raw_path(scope), query, self._respells_queries):
            await self.app(scope, receive, send)
        else:
            await self._carry_out(scope, receive, send)

    async def _carry_out(self, scope: Scope, receive: Receive, send: Send) -> None:
        decision = Decision(self._decider, read_request(scope))
        step = decision.start()
        while isinstance(step, Lookup):
            step = await _look_up(step, decision)

        if isinstance(step, Call):
            pristine = copy_scope(scope)  # Apps change what they are given.
            client = _Client(receive, send)
            first = _Response(decision, client, step)
            step = await first.run(self.app, scope)
            while isinstance(step, Call):
                step = await _Response(decision, client, step).run(self.app, copy_scope(pristine))
            if step is Order.RELEASE:
                await first.flush()

        if isinstance(step, Redirect):
            headers = [(k.lower().encode(), v.encode("latin-1")) for k, v in step.headers]
            await send({"type": "http.response.start", "status": step.status, "headers": headers})
            await send({"type": "http.response.body", "body": b""})
        elif isinstance(step, Rewrite):
            await self.app(rewrite_scope(scope, step), receive, send)
        elif step is Order.PASS:
            await self.app(scope, receive, send)


async def _look_up(step: Lookup, decision: Decision) -> Step:
    try:
        found = step.exists(step.path)
        if isawaitable(found):
            found = await found
    except BaseException as error:
        return decision.fail(error)
    return decision.reply(found)


class _Dropped(BaseException):
    """Stops an app whose response is dropped. No error handler should catch it."""


class _Client:
    """The server's channels, which all calls for one request share."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self.send = send
        self.has_sent_body = False

    async def receive(self) -> Message:
        message = await self._receive()
        self.has_sent_body = not message.get("more_body")
        return message


class _Response:
    """One call of the app. Its response waits until the decision says what becomes of it."""

    def __init__(self, decision: Decision, client: _Client, call: Call) -> None:
        self._decision = decision
        self._client = client
        self._call = call
        self._step: Step | None = None  # Until the status is known.
        self._held: list[Message] = []
        self._size = 0
        self._owes_body = call.is_probe or client.has_sent_body
        self._has_received = False
        self._is_over = False  # For the app: from then on, it receives http.disconnect.
        self._listeners: set[CancelAfter] = set()
        self._loop = running_event_loop()
        self._task = self._loop.current_task()
        self._cancel_app: CancelAfter

    async def run(self, app: ASGIApp, scope: Scope) -> Step:
        """Call the app, and return the step that follows."""
        if self._call.rewrite is not None:
            scope = rewrite_scope(scope, self._call.rewrite, is_probe=self._call.is_probe)
        try:
            async with self._loop.cancel_scope() as self._cancel_app:
                await app(scope, self._receive, self._send)
        except BaseException as error:
            return await self._recover(error)
        if self._step is None:
            self._step = self._decision.reply(None)
        elif self._step is Order.HOLD:
            await self._end_hold(is_whole=self._is_over)
        return self._step

    async def flush(self) -> None:
        held, self._held = self._held, []
        for message in held:
            await self._client.send(message)

    async def _recover(self, error: BaseException) -> Step:
        if self._step is Order.HOLD and isinstance(error, Exception):
            await self.flush()  # The client would have had this much.
        if self._step is None or self._step in (Order.HOLD, Order.DELIVER):
            return self._decision.fail(error)
        if _is_expected(error):
            return self._step  # The app is only reacting to being dropped.
        raise error

    async def _receive(self) -> Message:
        self._has_received = True
        if self._owes_body:
            self._owes_body = False
            return {"type": "http.request", "body": b"", "more_body": False}
        if self._step is Order.DELIVER:
            return await self._client.receive()
        if not self._is_over:
            async with self._loop.cancel_scope() as cancel:
                self._listeners.add(cancel)
                try:
                    while self._call.is_probe:  # It has no client of its own.
                        await self._loop.sleep(3600)
                    return await self._client.receive()
                finally:
                    self._listeners.discard(cancel)
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        if self._step is None and message["type"] == "http.response.start":
            pairs = message.get("headers", ())
            if isinstance(pairs, Iterator):  # It can be read only once.
                pairs = message["headers"] = list(pairs)
            headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in pairs]
            self._step = self._decision.reply(Answer(message["status"], headers))

        if self._step is Order.DELIVER:
            await self._client.send(message)
        elif self._step is Order.HOLD:
            await self._hold(message)
        elif self._step is not None:
            await self._drop()
        elif not self._call.is_probe:  # Early hints and the like.
            await self._client.send(message)

    async def _hold(self, message: Message) -> None:
        self._held.append(message)
        self._size += len(message.get("body", b""))
        # The app closes the file of a zero-copy send as soon as this call returns.
        if self._size > MAX_HELD_BYTES or message["type"] == "http.response.zerocopysend":
            await self._end_hold(is_whole=False)
        elif _is_last(message, start=self._held[0]):
            self._disconnect()  # As a server does after a response. The app may wait for it.

    async def _end_hold(self, *, is_whole: bool) -> None:
        self._step = self._decision.reply(is_whole)
        if self._step is Order.DELIVER:
            await self.flush()

    def _disconnect(self) -> None:
        self._is_over = True
        while self._listeners:
            self._listeners.pop()(0)

    async def _drop(self) -> None:
        """Stop the app at the start of its response, in the way that lets it clean up."""
        if not self._is_over:
            if self._has_received:
                # A task that listens for the disconnect may be about to start.
                await self._loop.sleep(0)
            is_listening = bool(self._listeners)
            self._disconnect()
            # Raised in another task, _Dropped might not reach the one that runs the app.
            if is_listening or self._loop.current_task() is not self._task:
                self._cancel_app(_GRACE if is_listening else 0)
                await self._loop.sleep(2 * _GRACE)
        raise _Dropped


def _is_expected(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_expected, error.exceptions))
    return isinstance(error, _Dropped | Exception)


def _is_last(message: Message, start: Message) -> bool:
    if start.get("trailers"):
        return message["type"] == "http.response.trailers" and not message.get("more_trailers")
    is_body = message["type"] in ("http.response.body", "http.response.pathsend")
    return is_body and not message.get("more_body")
