"""One call of a WSGI app, whose response is passed through, buffered or dropped."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication

from ..core.response import Headers, Response
from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import BROKE_OFF, MAX_BUFFERED_BYTES, TOO_LARGE, Call, Serve
from ..events import logger
from .dropped import WriteTimeout, apps_own
from .environ import Environ, share_environ

_Write = Callable[[bytes], object]


class Body:
    def __init__(self, chunks: Iterable[bytes], close: Callable[[], None]) -> None:
        self._chunks = chunks
        self.close = close

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._chunks)


class WSGICall:
    # Defaults are kept on the class, since a working page should not pay for setting them.
    _search: Search
    _server_write: _Write
    _head: tuple[Any, ...] = ()  # The arguments of the app's start_response.
    _is_passing = False  # The server's start_response has been called.
    _iterable: Iterable[bytes] = ()
    _rest: Iterator[bytes] | None = None  # None until reading has begun.
    _has_ended = False
    _size = 0
    _timeout: WriteTimeout | None = None

    def __init__(
        self,
        call: Call | None,
        begin_search: Callable[[], Search],
        rules: Rules,
        environ: Environ,
        start_response: StartResponse,
    ) -> None:
        self.call = call  # A first call has none as long as there is no need for a search.
        self._begin_search = begin_search
        self._rules = rules
        self._server_environ = environ
        self._server_start_response = start_response
        self._chunks: list[bytes] = []
        if call is not None:
            self._search = begin_search()

    def run(self, app: WSGIApplication, environ: Environ) -> None:
        """Call the app, and read as much of its response as the search asks for."""
        self._environ = environ
        try:
            self._iterable = app(environ, self._start_response)
        except Exception as error:
            self._end(error)
        if self._is_passing or (self.call and self._search.serves(self.call)):
            self._share_environ()
            return
        while not (self._head or self._has_ended):  # A generator starts with its first chunk.
            self._read()
        if (call := self.call) is None:
            return
        if call.is_probe and self._head and call.error is None:
            self._report_start(call)  # Only now, since a probe that fails confirms nothing.
        while self._search.buffers(call) and not self._has_ended:
            self._read()
        if self._has_ended:
            self._search.end(call, call.error)

    def body(self) -> Iterable[bytes]:
        """Start the response if it has not been started, and return its body for the server."""
        if self.call is not None and self.call.error is not None:
            if any(self._chunks):
                self._flush()  # The client would have had this much.
            raise self.call.error
        self._pass()
        chunks, self._chunks = self._chunks, []
        if self._has_ended:
            return chunks
        if self._rest is None and not chunks:
            return self._iterable  # So that wsgi.file_wrapper and len() still work.
        return Body(
            chain(chunks, self._iterable if self._rest is None else self._rest), self._close
        )

    def may_be_slow_to_discard(self) -> bool:
        """True if discarding it waits for the first chunk of a stream of unknown length."""
        has_length = any(name.lower() == "content-length" for name, _ in self._headers())
        return self._needs_first_chunk() and not has_length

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

    def _headers(self) -> Headers:
        return self._head[1] if self._head else []

    def _needs_first_chunk(self) -> bool:
        if self.call is None or self._rest is not None or hasattr(self._iterable, "__len__"):
            return False
        return self._search.may_wait_for_a_chunk(self.call)

    def _start_response(self, status: str, headers: Headers, exc_info: Any = None) -> _Write:
        head = (status, headers, exc_info) if exc_info else (status, headers)
        is_working = self.call is None and int(status[:3]) not in self._rules.missing_statuses
        if is_working or self._is_passing:
            self._head, self._is_passing = head, True
            return self._server_start_response(*head)
        if exc_info and any(self._chunks):
            raise exc_info[1]  # As a server would: part of the body is out.
        self._head, call = head, self._joined_call()
        if self._search.buffers(call):  # An error page takes the response's place.
            self._search.give_up(BROKE_OFF)
        elif not call.is_probe:
            self._report_start(call)
        if self._search.serves(call):
            self._pass()
            return self._server_write
        return self._write

    def _joined_call(self) -> Call:
        """Return the search's record of this call, and begin the search if need be."""
        if self.call is None:
            self._search = self._begin_search()
            self.call = self._search.first_call
        return self.call

    def _report_start(self, call: Call) -> None:
        self._search.start(call, Response(int(self._head[0][:3]), self._head[1]))
        for chunk in self._chunks:
            self._search.feed(call, chunk)

    def _read(self) -> None:
        try:
            if self._rest is None:
                self._rest = iter(self._iterable)
            chunk = next(self._rest)
        except Exception as error:
            self._end(None if isinstance(error, StopIteration) else error)
            return
        if self._head:
            self._buffer(chunk)

    def _buffer(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self.call is not None:
            self._search.feed(self.call, chunk)

    def _end(self, error: Exception | None) -> None:
        if error is not None:
            self._joined_call().error = apps_own(error)
        self._has_ended, self._rest = True, iter(())
        self.discard()  # The next call may need what this one holds.

    def _write(self, chunk: bytes) -> None:
        """PEP 3333's ``write``, for a response that is not passed through from its start."""
        search, call = self._search, self._joined_call()
        if not search.may_serve(call):
            self._timeout = self._timeout or WriteTimeout()
            self._timeout.check()
            if self._size > MAX_BUFFERED_BYTES:
                return
        self._buffer(chunk)
        if self._size > MAX_BUFFERED_BYTES and search.may_serve(call) and not search.serves(call):
            search.give_up(TOO_LARGE)  # An app that writes cannot be paused.
        if search.serves(call):
            self._flush()

    def _pass(self) -> None:
        """Call the server's ``start_response``, unless that has been done."""
        if self._head and not self._is_passing:
            self._is_passing = True
            status, headers, *exc_info = self._head
            if isinstance(ending := self._search.step, Serve) and ending.headers:
                headers = ending.amend(headers)
            self._share_environ()
            self._server_write = self._server_start_response(status, headers, *exc_info)

    def _share_environ(self) -> None:
        if self._environ is not self._server_environ:
            share_environ(self._environ, self._server_environ)

    def _flush(self) -> None:
        self._pass()
        chunks, self._chunks = self._chunks, []
        for chunk in chunks:
            self._server_write(chunk)

    def _close(self) -> None:
        iterable, self._iterable = self._iterable, ()
        if hasattr(iterable, "close"):
            iterable.close()
