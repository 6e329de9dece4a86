"""One suspicious ASGI request, and the calls of the app that it takes.

The calls run one after another, in the request's own task. If we drop a response, the app sees the
same as when a client disconnects under uvicorn: further messages are thrown away, ``receive``
reports a disconnect, and nothing is cancelled.
"""

from collections.abc import Callable
from contextvars import copy_context
from inspect import isawaitable

from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import BROKE_OFF, Call, Ending, LookUp, Redirect, Serve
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


class ASGIExchange:
    # Defaults are kept on the class, since a working page should not pay for setting them.
    search: Search
    has_search = False  # A page that works needs none.
    outbox: list[Message]  # The messages that the client has not got yet.
    refusal: Exception | None = None  # What the server raised for a message from the outbox.
    has_client_left = False
    _has_called = _has_ending = _is_first_call_paused = False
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

    async def call_first(self) -> None:
        """Call the app, and search for a repair only if it says "missing"."""
        self._has_called = True
        await _ASGICall(self, Call(), self.scope, is_first=True).run()
        if self.has_search:
            await self.finish(self.search)

    async def finish(self, search: Search) -> None:
        """Make the remaining calls of a search, and send the client's response."""
        if not self.has_search:
            self.search, self.has_search, self.outbox = search, True, []
        try:
            ending = await search.run(self._call, _look_up)
            await self.send_ending()
        finally:
            self.outbox = []  # An error's traceback would keep a buffered body alive.
        if isinstance(ending, Serve) and ending.call.error is not None:
            raise ending.call.error
        if self.refusal is not None:
            raise self.refusal

    def begin_search(self, first_call: Call) -> Search:
        if not self.has_search:
            self.search = Search(read_request(self.rules, self._saved_scope), first_call)
            self.has_search, self.outbox = True, []
        return self.search

    async def _call(self, call: Call) -> None:
        is_first, self._has_called = not self._has_called, True
        if call.rewrite is None:
            if self.search.serves(call):  # It is decided already, so there is nothing to watch.
                await self.app(self.scope, self.receive, self.send)
            else:
                await _ASGICall(self, call, self.scope, is_first).run()
            return
        scope, context = rewrite_scope(self._saved_scope, call.rewrite), self._saved_context.copy()
        if not call.is_probe and "session" in scope:
            scope["session"] = self.scope["session"]  # An outer layer saves this very object.
        # Report ASGI 2.3. Given 2.4, Starlette does not listen for the disconnect with which we end
        # a dropped stream.
        if not is_first and scope.get("asgi", {}).get("spec_version", "2.0") >= "2.4":
            scope["asgi"] = {**scope["asgi"], "spec_version": "2.3"}
        await in_context(context, _ASGICall(self, call, scope, is_first).run)
        if self.search.serves(call):  # Outer layers see what a rewritten call has set.
            share_scope(scope, self.scope)
            for variable, value in context.items():
                variable.set(value)

    async def decide_now(self) -> None:
        """Take the remaining steps while the first call waits in its ``send``."""
        self._is_first_call_paused = True
        try:
            await self.search.run(self._call, _look_up)
        finally:
            self._is_first_call_paused = False

    async def send_ending(self) -> None:
        """Send the redirect or what was buffered, if it is decided which the client gets."""
        ending = self.search.step
        # Send nothing while the first call is paused. It would get a disconnect once the response
        # ends, and might then cancel the probe that runs inside its send().
        if not isinstance(ending, Ending) or self._is_first_call_paused:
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
    _has_received = _has_started = False
    _timeout: WriteTimeout | None = None

    def __init__(self, exchange: ASGIExchange, call: Call, scope: Scope, is_first: bool) -> None:
        self._exchange = exchange
        self._call = call
        self._scope = scope
        self._is_first = is_first

    async def run(self) -> None:
        exchange, call = self._exchange, self._call
        try:
            await exchange.app(self._scope, self._receive, self._send)
        except Exception as error:
            if self._is_passing:
                raise
            exchange.begin_search(call).end(call, apps_own(error))  # It may stand for a 404.
            return
        if exchange.has_search:
            if exchange.search.buffers(call):
                exchange.search.give_up(BROKE_OFF)
            exchange.search.end(call)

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
        elif message["type"] != START and not self._has_started:  # Early hints.
            if not self._call.is_probe:
                await exchange.send(message)
        elif exchange.has_search or message["status"] in exchange.rules.missing_statuses:
            self._has_started = True
            await self._watch(exchange.begin_search(self._call), message)
        else:
            self._is_passing = True
            await exchange.send(message)

    async def _watch(self, search: Search, message: Message) -> None:
        """Report a message to the search, and then buffer it, send it or drop it."""
        exchange, call, kind = self._exchange, self._call, message["type"]
        is_last = kind == PATHSEND or (kind == BODY and not message.get("more_body"))
        self._report(search, message, is_last)
        if search.may_serve(call):
            if kind == START and call.rewrite is not None:
                share_scope(self._scope, exchange.scope)
                exchange.outbox.clear()  # This response takes the place of a buffered one.
            exchange.outbox.append(message)
            # Decide before send() returns if the response cannot wait in the buffer: the app may
            # delete a pathsend file afterwards, and a large body does not fit.
            must_pause = kind == PATHSEND or not (is_last or self._is_over or search.buffers(call))
            if must_pause and not search.serves(call):
                await exchange.decide_now()
        await exchange.send_ending()

        if search.serves(call):
            if exchange.refusal is not None:
                raise exchange.refusal
            self._is_passing = True
        elif is_last or not (search.buffers(call) or search.may_serve(call)):
            self._is_over = True
            exchange.wake_listeners()
            if message.get("more_body"):
                await self._discard_chunk()

    def _report(self, search: Search, message: Message, is_last: bool) -> None:
        call, kind = self._call, message["type"]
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

    async def _discard_chunk(self) -> None:
        # Time out only a body of unknown length, since an error can block a2wsgi's worker for good.
        if not (self._call.response and self._call.response.values("content-length")):
            self._timeout = self._timeout or WriteTimeout()
            self._timeout.check()
        await yield_to_loop()  # A stream that never waits would starve the loop.


async def _look_up(step: LookUp) -> object:
    found = step.exists(step.path)
    return await found if isawaitable(found) else found
