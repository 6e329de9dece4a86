"""One suspicious WSGI request, and the calls of the app that it takes, one after another."""

from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from inspect import iscoroutine
from itertools import chain
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication

from ..core.response import Headers, Response
from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import BROKE_OFF, MAX_BUFFERED_BYTES, TOO_LARGE, Call, LookUp, Redirect, Serve
from ..coroutines import run_sync
from ..events import logger
from .dropped import WriteTimeout, apps_own
from .environ import Environ, read_request, rewrite_environ, share_environ

ASYNC_EXISTS = "exists must be a plain callable under WSGI, not an async one"
_STATUS_LINES = {each.value: f"{each.value} {each.phrase}" for each in HTTPStatus}

_Write = Callable[[bytes], object]


class WSGIExchange:
    search: Search
    has_search = False  # A page that works needs none.

    def __init__(self, app: WSGIApplication, rules: Rules, environ: Environ, start: StartResponse):
        self.app = app
        self.rules = rules
        self.environ = environ
        self.start_response = start
        self._saved_environ = dict(environ)  # For later calls, since apps change their environ.
        self._open: list[_WSGICall] = []  # The first call and the latest, until they are closed.

    def call_first(self) -> Iterable[bytes]:
        """Call the app, and search for a repair only if it says "missing"."""
        first = _WSGICall(self, Call(), self.environ)
        try:
            first.run()
            if not self.has_search:
                return first.body()
        except BaseException:
            first.discard()
            raise
        self._open.append(first)
        return self.finish(self.search)

    def finish(self, search: Search) -> Iterable[bytes]:
        """Make the remaining calls of a search, and return the body for the client."""
        self.search, self.has_search = search, True
        try:
            ending = run_sync(search.run(self._call, _look_up))
            return self._serve(ending.call) if isinstance(ending, Serve) else self._redirect(ending)
        except BaseException:
            self._discard_all()
            raise

    def begin_search(self, first_call: Call) -> Search:
        if not self.has_search:
            self.search = Search(read_request(self.rules, self._saved_environ), first_call)
            self.has_search = True
        return self.search

    async def _call(self, call: Call) -> None:
        if len(self._open) > 1:
            self._open.pop().discard()
        environ = (
            rewrite_environ(self._saved_environ, call.rewrite) if call.rewrite else self.environ
        )
        self._open.append(_WSGICall(self, call, environ))
        self._open[-1].run()

    def _serve(self, call: Call) -> Iterable[bytes]:
        if self._open[-1].call is not call:
            self._open.pop().discard()
        body = self._open[-1].body()
        self._open.pop()  # The server closes this one.
        self._discard_all()
        return body

    def _redirect(self, redirect: Redirect) -> Iterable[bytes]:
        if not any(call.may_be_slow_to_discard() for call in self._open):
            self._discard_all()
        start_redirect(redirect, self.start_response)
        return _Body([], self._discard_all) if self._open else []

    def _discard_all(self) -> None:
        while self._open:  # Newest first, like nested "with" blocks.
            self._open.pop().discard()


class _WSGICall:
    """One call of the app, whose response is passed through, buffered or dropped."""

    # Defaults are kept on the class, since a working page should not pay for setting them.
    _head: tuple[Any, ...] = ()  # The arguments of the app's start_response.
    _is_passing = False  # The server's start_response has been called.
    _iterable: Iterable[bytes] = ()
    _rest: Iterator[bytes] | None = None  # None until reading has begun.
    _has_ended = False
    _written = 0
    _timeout: WriteTimeout | None = None

    def __init__(self, exchange: WSGIExchange, call: Call, environ: Environ) -> None:
        self.call = call
        self._exchange = exchange
        self._environ = environ
        self._chunks: list[bytes] = []

    def run(self) -> None:
        """Call the app, and read as much of its response as the search asks for."""
        exchange, call = self._exchange, self.call
        try:
            self._iterable = exchange.app(self._environ, self._start_response)
        except Exception as error:
            self._end(error)
        if self._is_passing or (exchange.has_search and exchange.search.serves(call)):
            self._share_environ()
            return
        # An app that is a generator calls start_response only when its first chunk is read.
        while not (self._head or self._has_ended):
            self._read()
        if not exchange.has_search:
            return
        if call.is_probe and self._head and call.error is None:
            self._report_start()  # Only now, since a probe that fails confirms nothing.
        while exchange.search.buffers(call) and not self._has_ended:
            self._read()
        if self._has_ended:
            exchange.search.end(call, call.error)

    def body(self) -> Iterable[bytes]:
        """Start the response if it has not been started, and return its body for the server."""
        if self.call.error is not None:
            if any(self._chunks):
                self._flush()  # The client would have had this much.
            raise self.call.error
        self._pass()
        if self._has_ended:
            return self._chunks
        if self._rest is None and not self._chunks:
            return self._iterable  # So that wsgi.file_wrapper and len() still work.
        rest = self._iterable if self._rest is None else self._rest
        return _Body(chain(self._chunks, rest), self._close)

    def may_be_slow_to_discard(self) -> bool:
        """True if discarding it waits for the first chunk of a stream of unknown length."""
        response = self.call.response
        return self._needs_first_chunk() and not (response and response.values("content-length"))

    def discard(self) -> None:
        """End the response as a server does whose client has left."""
        try:
            try:
                if self._needs_first_chunk():
                    next(iter(self._iterable), None)
            finally:
                self._close()
        except Exception:
            logger.warning("The app raised while a response was closed", exc_info=True)

    def _needs_first_chunk(self) -> bool:
        is_unread_stream = self._rest is None and not hasattr(self._iterable, "__len__")
        is_dropped = self._exchange.has_search and not self._is_passing
        return (
            is_unread_stream
            and is_dropped
            and self._exchange.search.may_wait_for_a_chunk(self.call)
        )

    def _start_response(self, status: str, headers: Headers, exc_info: Any = None) -> _Write:
        exchange, call = self._exchange, self.call
        head = (status, headers, exc_info) if exc_info else (status, headers)
        is_working = not (exchange.has_search or int(status[:3]) in exchange.rules.missing_statuses)
        if is_working or self._is_passing:
            self._head, self._is_passing = head, True
            return exchange.start_response(*head)
        if exc_info and any(self._chunks):
            raise exc_info[1]  # As a server would: part of the body is out.
        self._head, search = head, exchange.begin_search(call)
        if search.buffers(call):  # The app replaces its buffered response with an error page.
            search.give_up(BROKE_OFF)
        elif not call.is_probe:
            self._report_start()
        if search.serves(call):
            self._pass()
        return self._write

    def _report_start(self) -> None:
        self._exchange.search.start(self.call, Response(int(self._head[0][:3]), self._head[1]))
        for chunk in self._chunks:
            self._exchange.search.feed(self.call, chunk)

    def _read(self) -> None:
        try:
            if self._rest is None:
                self._rest = iter(self._iterable)
            chunk = next(self._rest)
        except Exception as error:
            self._end(None if isinstance(error, StopIteration) else error)
            return
        if self._head:
            self._chunks.append(chunk)
        if self._exchange.has_search:
            self._exchange.search.feed(self.call, chunk)

    def _end(self, error: Exception | None) -> None:
        if error is not None:
            self.call.error = apps_own(error)
            if not self._is_passing:  # The error may stand for a 404.
                self._exchange.begin_search(self.call)
        self._has_ended, self._rest = True, iter(())
        self.discard()  # This frees what the next call may need, such as a database connection.

    def _write(self, chunk: bytes) -> None:
        """The ``write`` that ``start_response`` returns, which some old apps use for their body."""
        search, call = self._exchange.search, self.call
        self._written += len(chunk)
        is_too_large = self._written > MAX_BUFFERED_BYTES
        if not search.may_serve(call):
            self._timeout = self._timeout or WriteTimeout()
            self._timeout.check()
            if is_too_large:
                return
        self._chunks.append(chunk)
        search.feed(call, chunk)
        if is_too_large and search.may_serve(call) and not search.serves(call):
            search.give_up(TOO_LARGE)  # An app that writes cannot be paused.
        if search.serves(call):
            self._flush()

    def _pass(self) -> None:
        """Call the server's ``start_response``, unless that has been done."""
        if self._head and not self._is_passing:
            self._is_passing = True
            status, headers, *exc_info = self._head
            if isinstance(ending := self._exchange.search.step, Serve) and ending.headers:
                headers = ending.amend(headers)
            self._share_environ()
            self._server_write = self._exchange.start_response(status, headers, *exc_info)

    def _flush(self) -> None:
        self._pass()
        chunks, self._chunks = self._chunks, []
        for chunk in chunks:
            self._server_write(chunk)

    def _share_environ(self) -> None:
        if self.call.rewrite is not None:
            share_environ(self._environ, self._exchange.environ)

    def _close(self) -> None:
        iterable, self._iterable = self._iterable, ()
        if hasattr(iterable, "close"):
            iterable.close()


class _Body:
    def __init__(self, chunks: Iterable[bytes], close: Callable[[], None]) -> None:
        self._chunks = chunks
        self.close = close

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._chunks)


def start_redirect(redirect: Redirect, start_response: StartResponse) -> None:
    redirect.headers.append(("Content-Type", "text/plain"))  # wsgiref.validate insists on one.
    start_response(_STATUS_LINES[redirect.status], redirect.headers)


async def _look_up(step: LookUp) -> object:
    if iscoroutine(found := step.exists(step.path)):
        found.close()
        raise TypeError(ASYNC_EXISTS)
    return found
