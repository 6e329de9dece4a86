"""One suspicious ASGI request, and the calls of the app that it takes.

The calls run one after another, in the request's own task. To the app, a response that is dropped
has a client that left once it had the headers. As under uvicorn, further messages are thrown away,
``receive`` reports a disconnect, and nothing is cancelled.
"""

from collections.abc import Callable
from contextvars import copy_context
from inspect import isawaitable

from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import BROKE_OFF, Call, Ending, LookUp, Redirect, Rewrite, Serve
from .asgi_messages import (
    BODY,
    DISCONNECT,
    PATHSEND,
    START,
    ZEROCOPYSEND,
    ASGIApp,
    Message,
    Receive,
    Send,
    encode,
    read_response,
    redirect_messages,
    start_of_file,
)
from .dropped import WriteTimeout, apps_own
from .eventloop import in_context, interruptible, yield_to_loop
from .scope import Scope, copy_scope, read_request, rewrite_scope, share_scope

_SPECS_BEFORE_2_4 = ("2.0", "2.1", "2.2", "2.3")


class ASGIExchange:
    # Defaults are kept on the class, since a working page should not pay for setting them.
    search: Search
    outbox: list[Message]  # The messages that the client has not got yet.
    has_client_left = is_first_call_paused = _has_ending = False
    refusal: Exception | None = None  # What the server raised for a message from the outbox.
    _interrupts: tuple[Callable[[], None], ...] = ()

    def __init__(self, app: ASGIApp, rules: Rules, scope: Scope, receive: Receive, send: Send):
        self.app = app
        self.rules = rules
        self.scope = scope
        self.receive = receive
        self.send = send
        # Later calls start from these, since the first may change the scope and the context.
        self._saved_scope = copy_scope(scope)
        self._saved_context = copy_context()

    async def answer(self, calls_first: bool) -> None:
        first = _ASGICall(self)
        try:
            if calls_first:
                await first.run(self.scope)
                if first.call is None:
                    return
            else:
                self.begin_search()
                await self._make_first_call(first)
            await self.take_steps()
            await self.send_ending()
        except BaseException as error:
            if hasattr(self, "search"):
                self.search.abort(error)
                self.outbox.clear()  # The traceback would keep a buffered body alive.
            raise
        self.search.log_errors()
        if isinstance(ending := self.search.step, Serve) and ending.call.error is not None:
            raise ending.call.error
        if self.refusal is not None:
            raise self.refusal

    def begin_search(self) -> None:
        self.search = Search(read_request(self.rules, self._saved_scope))
        self.outbox = []

    async def _make_first_call(self, first: "_ASGICall") -> None:
        while isinstance(step := self.search.step, LookUp):
            await self._look_up(step)
        if isinstance(step, Redirect):
            return
        call = first.call = self.search.first_call
        if call.rewrite is not None:
            await first.run(self._scope_for(call.rewrite))
        elif isinstance(step, Serve):  # The app gets the request untouched.
            await self.app(self.scope, self.receive, self.send)
        else:
            await first.run(self.scope)

    async def take_steps(self) -> None:
        """Make the later calls and look-ups, until the search has its ending."""
        while isinstance(step := self.search.step, Call | LookUp):
            if isinstance(step, LookUp):
                await self._look_up(step)
                continue
            assert step.rewrite is not None
            scope, context = self._scope_for(step.rewrite), self._saved_context.copy()
            # From 2.4 on, Starlette does not listen for the disconnect that ends a dropped stream.
            if scope.get("asgi", {}).get("spec_version", "2.0") not in _SPECS_BEFORE_2_4:
                scope["asgi"] = {**scope["asgi"], "spec_version": "2.3"}
            await in_context(context, _ASGICall(self, step).run, scope)
            if self.search.serves(step):  # Outer layers see what a rewritten call has set.
                for variable, value in context.items():
                    variable.set(value)

    def _scope_for(self, rewrite: Rewrite) -> Scope:
        scope = rewrite_scope(self._saved_scope, rewrite)
        if rewrite.probe_as is None and "session" in self.scope:
            scope["session"] = self.scope["session"]  # An outer layer saves this very object.
        return scope

    async def _look_up(self, step: LookUp) -> None:
        try:
            found = step.exists(step.path)
            result: object = await found if isawaitable(found) else found
        except Exception as error:
            result = error
        self.search.resume(result)

    async def send_ending(self) -> None:
        """Send the redirect or what was buffered, if it is decided which the client gets."""
        if not isinstance(ending := self.search.step, Ending):
            return
        if not self._has_ending:
            self._has_ending = True
            if isinstance(ending, Redirect):
                self.outbox = redirect_messages(ending)
            elif ending.headers and self.outbox:
                headers = ending.amend(read_response(self.outbox[0]).headers)
                self.outbox[0] = {**self.outbox[0], "headers": encode(headers)}
        try:
            while self.outbox and self.refusal is None:
                await self.send(self.outbox[0])
                del self.outbox[0]  # Only now: if the app cancels this, the message is sent later.
        except Exception as error:
            self.refusal = error  # It is raised once the app has cleaned up.
            self.outbox.clear()

    async def listen(self) -> Message | None:
        """Return the server's next message, or ``None`` if ``wake_listeners`` comes first."""
        message = None
        async with interruptible() as interrupt:
            self._interrupts += (interrupt,)
            try:
                message = await self.receive()
            finally:
                self._interrupts = tuple(each for each in self._interrupts if each != interrupt)
        if message and message["type"] == DISCONNECT:
            self.has_client_left = True
            self.wake_listeners()  # Some servers say it only once.
        return message

    def wake_listeners(self) -> None:
        interrupts, self._interrupts = self._interrupts, ()
        for interrupt in interrupts:
            interrupt()


class _ASGICall:
    """One call of the app, with the ``receive`` and ``send`` that it gets."""

    _is_passing = False  # Its messages go straight to the server.
    _is_over = False  # Its response is dropped or buffered whole, so its client counts as gone.
    _has_received = False
    _timeout: WriteTimeout | None = None

    def __init__(self, exchange: ASGIExchange, call: Call | None = None) -> None:
        self._exchange = exchange
        self._is_first = call is None
        self.call = call  # A first call has none as long as there is no need for a search.

    async def run(self, scope: Scope) -> None:
        exchange, self._scope, error = self._exchange, scope, None
        try:
            await exchange.app(scope, self._receive, self._send)
        except Exception as raised:
            if self.call is None and self._is_passing:
                raise
            error = apps_own(raised)
        if self.call is None and error is None:
            return
        call = self.call or self._begin_search()
        if error is None and exchange.search.buffers(call):
            exchange.search.give_up(BROKE_OFF)
        exchange.search.end(call, error)
        if call.rewrite is not None and exchange.search.serves(call):
            share_scope(scope, exchange.scope)

    def _begin_search(self) -> Call:
        self._exchange.begin_search()
        self.call = self._exchange.search.first_call
        return self.call

    async def _receive(self) -> Message:
        exchange = self._exchange
        if not (self._is_first or self._has_received):  # Only the first call gets the body.
            self._has_received = True
            return {"type": "http.request", "body": b"", "more_body": False}
        if self._is_first and self._is_passing and not exchange.has_client_left:
            return await exchange.receive()
        while not (self._is_over or exchange.has_client_left):
            if (message := await exchange.listen()) and self._is_first:
                return message
        return {"type": DISCONNECT}

    async def _send(self, message: Message) -> None:
        exchange = self._exchange
        if self._is_passing:
            await exchange.send(message)
        elif self.call is not None:
            await self._watch(self.call, message)
        elif message["type"] == START and message["status"] in exchange.rules.missing_statuses:
            await self._watch(self._begin_search(), message)
        else:
            self._is_passing = message["type"] == START
            await exchange.send(message)

    async def _watch(self, call: Call, message: Message) -> None:
        """Report a message to the search, and then buffer it, send it or drop it."""
        exchange, kind = self._exchange, message["type"]
        search = exchange.search
        if kind != START and search.step is call:  # Early hints come before the start.
            if not call.is_probe:
                await exchange.send(message)
            return
        is_last = kind == PATHSEND or (kind == BODY and not message.get("more_body"))
        self._report(call, message, is_last)

        if search.may_serve(call):
            if call.rewrite is not None:
                share_scope(self._scope, exchange.scope)
            if not self._is_first and kind == START:
                exchange.outbox.clear()  # This response takes the place of the buffered one.
            exchange.outbox.append(message)
            # A large page cannot be buffered, and a file may be deleted once this returns.
            if kind == PATHSEND or not (is_last or self._is_over or search.buffers(call)):
                exchange.is_first_call_paused = True
                await exchange.take_steps()
                exchange.is_first_call_paused = False
        if not exchange.is_first_call_paused:  # Or its end could cancel the call that is running.
            await exchange.send_ending()

        if search.serves(call):
            if exchange.refusal is not None:
                raise exchange.refusal
            self._is_passing = True
        elif is_last or not (search.buffers(call) or search.may_serve(call)):
            self._is_over = True
            exchange.wake_listeners()
            if message.get("more_body"):
                await self._discard_chunk(call)

    def _report(self, call: Call, message: Message, is_last: bool) -> None:
        search, kind = self._exchange.search, message["type"]
        if kind == START:
            search.start(call, read_response(message))
        elif not search.buffers(call):
            return
        elif kind == ZEROCOPYSEND:
            search.give_up("the response is sent from a file, and cannot be buffered")
        elif kind in (BODY, PATHSEND):
            search.feed(call, message.get("body", b"") if kind == BODY else start_of_file(message))
            if is_last:  # Trailers are not waited for: some apps announce them, and send none.
                search.end(call)

    async def _discard_chunk(self, call: Call) -> None:
        # A body of known length ends by itself, and an error can strand a2wsgi's worker.
        if not (call.response and call.response.values("content-length")):
            self._timeout = self._timeout or WriteTimeout()
            self._timeout.check()
        await yield_to_loop()  # A stream that never waits would starve the loop.
