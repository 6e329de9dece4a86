"""The response of one call of a WSGI app: sent, held or dropped, as the exchange says."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication

from ..core.exchange import Exchange, NobodyReads, Sink
from ..core.response import Headers, Response
from ..core.steps import MAX_HELD_BYTES, TOO_LARGE, Call, Serve
from ..events import logger
from .environ import Environ


class Body:
    def __init__(self, chunks: Iterable[bytes], close: Callable[[], None]) -> None:
        self._chunks = chunks
        self.close = close

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._chunks)


class WSGIResponse:
    def __init__(self, exchange: Exchange, call: Call, start_response: StartResponse) -> None:
        self._exchange = exchange
        self._call = call
        self._server_start_response = start_response
        self._server_write: Callable[[bytes], object]
        self._is_started = self._is_whole = False
        self._head: tuple[Any, ...] = ()  # The arguments of start_response.
        self._held: list[bytes] = []
        self._size = 0
        self._iterable: Iterable[bytes] = ()
        self._rest: Iterator[bytes] | None = None  # Until iteration has begun.
        self._sink = Sink()

    def run(self, app: WSGIApplication, environ: Environ) -> None:
        """Call the app, and report the start of its response."""
        try:
            self._iterable = app(environ, self._start_response)
        except Exception as error:
            self._fail(error)
        while not (self._head or self._is_whole):  # A generator starts with its first chunk.
            self.read()
        if self._exchange.step is self._call:
            self._report_start()

    def read(self) -> None:
        """Report the next chunk."""
        try:
            if self._rest is None:
                self._rest = iter(self._iterable)
            chunk = None if self._is_whole else next(self._rest, None)
            if chunk is not None:
                self._keep(chunk)
                return
        except Exception as error:
            self._fail(error)
        self._is_whole = True
        self.discard()  # The next call may need what this one holds.
        self._exchange.feed(self._call, None)

    def body(self) -> Iterable[bytes]:
        """Let the response go out: start it, and return the iterable for the server."""
        if self._call.error is not None:
            if any(self._held):
                self._flush()  # The client would have had this much.
            raise self._call.error
        self._start()
        held, self._held = self._held, []
        if self._is_whole:
            return held
        if self._rest is None and not held:
            return self._iterable  # So that wsgi.file_wrapper and len() still work.
        rest = self._iterable if self._rest is None else self._rest
        return Body(chain(held, rest), self._close)

    @property
    def may_be_slow(self) -> bool:
        """True if discarding it waits for the first chunk of a stream of unknown length."""
        answer = self._call.answer
        return not (answer and answer.values("content-length")) and self._needs_advancing()

    def discard(self) -> None:
        """End the response as a server does whose client has left."""
        try:
            try:
                if self._needs_advancing():
                    next(iter(self._iterable), None)
            finally:
                self._close()
        except Exception:
            logger.warning("The app raised while a response was closed", exc_info=True)

    def _needs_advancing(self) -> bool:
        is_unread_stream = self._rest is None and not hasattr(self._iterable, "__len__")
        return is_unread_stream and self._exchange.may_advance(self._call)

    def _fail(self, error: Exception) -> None:
        self._is_whole = True
        if not isinstance(error, NobodyReads):
            self._exchange.stop(self._call, error)

    def _start_response(
        self, status: str, headers: Headers, exc_info: Any = None
    ) -> Callable[[bytes], object]:
        head = (status, headers, exc_info) if exc_info else (status, headers)
        if self._is_started:
            return self._server_start_response(*head)
        if exc_info and any(self._held):
            raise exc_info[1]  # As a server would: part of the body is out.
        self._head = head
        if self._exchange.is_reading(self._call):  # An error page takes the response's place.
            self._exchange.give_up("the response broke off")
        elif not self._call.is_probe:  # A probe counts only once the app has not failed.
            self._report_start()
        if self._exchange.fate(self._call) == "send":
            self._start()
        return self._write

    def _report_start(self) -> None:
        if not self._head:
            self._exchange.stop(self._call)
            return
        self._exchange.start(self._call, Response(int(self._head[0][:3]), self._head[1]))
        for chunk in self._held:
            self._exchange.feed(self._call, chunk)

    def _keep(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._head:
            self._held.append(chunk)
            self._exchange.feed(self._call, chunk)

    def _write(self, chunk: bytes) -> None:
        exchange, call = self._exchange, self._call
        if call.is_probe or exchange.fate(call) == "drop":
            self._sink.take()
            if self._size > MAX_HELD_BYTES:
                return
        self._keep(chunk)
        if self._size > MAX_HELD_BYTES and exchange.fate(call) == "hold":
            exchange.give_up(TOO_LARGE)  # A writer cannot be paused.
        if exchange.fate(call) == "send":
            self._flush()

    def _start(self) -> None:
        if self._head and not self._is_started:
            self._is_started = True
            status, headers, *exc_info = self._head
            if isinstance(ending := self._exchange.step, Serve) and ending.cookies:
                headers = [*headers, *ending.cookies]
            self._server_write = self._server_start_response(status, headers, *exc_info)

    def _flush(self) -> None:
        self._start()
        held, self._held = self._held, []
        for chunk in held:
            self._server_write(chunk)

    def _close(self) -> None:
        iterable = self._iterable
        self._iterable = ()
        self._rest = iter(())
        if hasattr(iterable, "close"):
            iterable.close()
