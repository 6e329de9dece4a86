"""The ASGI adapter, for asyncio and trio."""

from contextvars import Context, copy_context
from inspect import isawaitable
from math import inf
from time import monotonic
from typing import Any

from ..core.exchange import Exchange
from ..core.fastpath import is_clean
from ..core.rules import Rules
from ..core.steps import Call, LookUp, Read, Redirect, Rewrite, Serve, Step
from ..policy import Policy
from .asgi_response import (
    START,
    ASGIApp,
    ASGIResponse,
    Message,
    Receive,
    Receiver,
    Send,
    encode_headers,
)
from .eventloop import Flag, Tasks
from .scope import (
    Scope,
    ScopeSender,
    copy_scope,
    raw_path,
    read_request,
    rewrite_scope,
    share_scope,
)

_SPECS_BEFORE_2_4 = ("2.0", "2.1", "2.2", "2.3")


class URLNormASGIMiddleware:
    """Repair mangled spaces in the URLs that reach an ASGI app.

    ``app.add_middleware(URLNormASGIMiddleware, policy=policy)``
    """

    def __init__(self, app: ASGIApp, policy: Policy | None = None) -> None:
        self.app = app
        self._rules = Rules(policy)
        self._respells_queries = self._rules.respells_queries

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        try:
            path, query = scope["path"], scope["query_string"]
        except KeyError:  # Lifespan has neither, which makes it clean.
            path, query = scope.get("path", ""), scope.get("query_string")
        if path.isascii() and not (
            " " in path or "+" in path or "%" in path
            or "\t" in path or "\r" in path or "\n" in path or "\v" in path or "\f" in path
            or (query and (self._respells_queries or 32 in query))  # Faster than b" ".
        ):  # fmt: skip
            await app(scope, receive, send)
            return
        raw = raw_path(scope)
        query = query.decode("latin-1") if query else ""
        if is_clean(path, raw, query, self._rules):
            await app(scope, receive, send)
            return
        sender = ScopeSender(scope)
        exchange = Exchange(read_request(self._rules, scope, raw, query, sender))
        while isinstance(step := exchange.step, LookUp):
            await _look_up(exchange, step)
        if isinstance(step, Redirect):
            await _send_redirect(step, send)
        elif isinstance(step, Call):
            await _ASGICalls(
                app, exchange, scope, sender.take_copy(), Receiver(receive), send
            ).answer(step)
        elif isinstance(step, Rewrite):
            new = rewrite_scope(scope, step)
            try:
                await app(new, receive, _sharing(new, scope, send))
            finally:
                share_scope(new, scope)
        else:
            await app(scope, receive, send)


class _ASGICalls:
    """The calls of the app for one request.

    The original call runs in the request's task, as it would without us. Every other call gets a
    task, so that the procedure waits for its answer, but not for its body or its clean-up.
    """

    def __init__(
        self,
        app: ASGIApp,
        exchange: Exchange,
        scope: Scope,
        pristine: Scope,
        receiver: Receiver,
        send: Send,
    ) -> None:
        self._app = app
        self._exchange = exchange
        self._scope = scope
        self._receiver = receiver
        self._send = send
        self._pristine, self._context = pristine, copy_context()  # Each call is to start afresh.
        self._responses: list[ASGIResponse] = []
        self._tasks: Tasks
        self._noticed = exchange.step
        self._moved_on: Flag | None = None  # Once a task follows the steps, it waits for this.
        self._error: Exception | None = None
        self._served_in: Context | None = None

    async def answer(self, original: Call) -> None:
        try:
            async with self._receiver.loop.tasks() as self._tasks:
                try:
                    await self._run(original)
                    if not self._goes_out_by_itself():
                        await self._follow_steps()
                except BaseException as error:
                    self._exchange.abort(error)
                    raise
        finally:
            # A response is part of reference cycles, so its body would wait for the collector.
            for response in self._responses:
                response.held.clear()
        for variable, value in (self._served_in or {}).items():
            variable.set(value)
        # Only now: the task group would wrap an error, and cancel the other calls.
        if self._error is not None:
            raise self._error
        ending = self._exchange.step
        if isinstance(ending, Serve) and ending.call.error is not None:
            raise ending.call.error

    async def _run(self, call: Call) -> None:
        scope, send = self._scope, self._send
        if call.rewrite is not None:
            scope = rewrite_scope(copy_scope(self._pristine), call.rewrite)
            # From 2.4 on, Starlette does not listen for the disconnect that ends a dropped stream.
            if scope.get("asgi", {}).get("spec_version", "2.0") not in _SPECS_BEFORE_2_4:
                scope["asgi"] = {**scope["asgi"], "spec_version": "2.3"}
            send = _sharing(scope, self._scope, send)
        response = ASGIResponse(self._exchange, call, self._receiver, send, self._notice)
        self._responses.append(response)
        await response.run(self._app, scope)
        self._notice()
        if call.rewrite is not None and self._exchange.fate(call) == "send":
            share_scope(scope, self._scope)
            self._served_in = copy_context()

    def _notice(self) -> None:
        """If the procedure has moved on, see to it that its new step is taken."""
        if (step := self._exchange.step) is self._noticed:
            return
        self._noticed = step
        if self._moved_on is not None:
            self._moved_on.set()
        elif self._goes_out_by_itself():
            return
        elif not isinstance(step, (Call, Read)) or step.deadline != inf:
            self._start(self._follow_steps)  # The request's own task is still busy with the app.
        self._receiver.wake_listeners()  # A call that was just dropped has to hear of it.
        if isinstance(step, Call):
            self._start(self._run, step)

    def _goes_out_by_itself(self) -> bool:
        """Tell whether the original response is served, and none of it was held back."""
        is_served = isinstance(self._exchange.step, Serve)
        return is_served and len(self._responses) == 1 and not self._responses[0].held

    def _start(self, *function_and_arguments: Any) -> None:
        self._context.copy().run(self._tasks.start_soon, *function_and_arguments)

    async def _follow_steps(self) -> None:
        """Keep the deadlines, ask ``exists`` and send the ending. The first task here does it."""
        if self._moved_on is not None:
            return
        exchange, loop = self._exchange, self._receiver.loop
        self._moved_on = loop.flag()
        while isinstance(step := exchange.step, Step):
            if isinstance(step, LookUp):
                await _look_up(exchange, step)
            elif step.deadline == inf:
                await self._moved_on.wait()
            elif not (isinstance(step, Read) and step.is_optional):
                async with loop.interruptible(max(step.deadline - monotonic(), 0)):
                    await self._moved_on.wait()
            if exchange.step is step:
                exchange.resume(None)
            self._notice()
            self._moved_on = loop.flag()
        try:
            for response in self._responses:
                await response.release()
            if isinstance(step, Redirect):
                await _send_redirect(step, self._send)
        except Exception as error:
            self._error = error


async def _look_up(exchange: Exchange, step: LookUp) -> None:
    try:
        found = step.exists(step.path)
        result: object = await found if isawaitable(found) else found
    except Exception as error:
        result = error
    except BaseException as error:
        exchange.abort(error)
        raise
    exchange.resume(result)


async def _send_redirect(redirect: Redirect, send: Send) -> None:
    headers = encode_headers(redirect.headers)
    await send({"type": START, "status": redirect.status, "headers": headers})
    await send({"type": "http.response.body", "body": b""})


def _sharing(new: Scope, scope: Scope, send: Send) -> Send:
    async def share_and_send(message: Message) -> None:
        if message["type"] == START:
            share_scope(new, scope)
        await send(message)

    return share_and_send
