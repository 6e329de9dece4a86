"""The WSGI adapter (PEP 3333)."""

from collections.abc import Callable, Iterable, Iterator
from inspect import iscoroutine
from itertools import chain
from typing import Any
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication

from .decision import Decider, Decision
from .environ import Environ, raw_target, read_request, rewrite_environ
from .events import logger
from .policy import Policy, is_async
from .screen import is_clean
from .steps import MAX_HELD_BYTES, Answer, Call, Headers, Lookup, Order, Redirect, Rewrite, Step
from .target import SLASH, Codec, Target, parse_target, utf8_bytes

_STATUS_LINES = {
    301: "301 Moved Permanently",
    302: "302 Found",
    307: "307 Temporary Redirect",
    308: "308 Permanent Redirect",
}
_ASYNC_EXISTS = "exists must be a plain callable under WSGI, not an async one"


class URLNormWSGIMiddleware:
    """Repair mangled spaces in the URLs that reach a WSGI app.

    ``app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app)``
    """

    def __init__(self, app: WSGIApplication, policy: Policy | None = None) -> None:
        self.app = app
        self._decider = Decider(policy)
        self._respells_queries = self._decider.rules.respells_queries
        if any(is_async(policy.exists) for policy in self._decider.rules.policies):
            raise TypeError(_ASYNC_EXISTS)

    def __call__(self, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
        path, query = environ.get("PATH_INFO") or "", environ.get("QUERY_STRING") or ""
        if not path.isascii():
            path = _to_bytes(path).decode("utf-8", "replace")
        elif not (
            " " in path or "+" in path or "%" in path
            or "\t" in path or "\r" in path or "\n" in path
            or (query and (self._respells_queries or " " in query))
        ):  # fmt: skip
            return self.app(environ, start_response)
        if is_clean(path, raw_target(environ), query, self._respells_queries):
            return self.app(environ, start_response)
        return self._carry_out(environ, start_response)

    def _carry_out(self, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
        decision = Decision(self._decider, read_request(environ, _read_target(environ)))
        step = decision.start()
        while isinstance(step, Lookup):
            step = _look_up(step, decision)

        if isinstance(step, Call):
            pristine = dict(environ)  # Apps change what they are given.
            first = response = _Response(decision, start_response)
            step = first.run(self.app, _environ_for(step, environ))
            while isinstance(step, Call):
                response = _Response(decision, start_response)
                step = response.run(self.app, _environ_for(step, pristine))
            if step is Order.DELIVER:
                return response.body()
            if step is Order.RELEASE:
                return first.body()

        if isinstance(step, Redirect):
            # wsgiref.validate insists on a type, even with no body.
            start_response(
                _STATUS_LINES[step.status], [*step.headers, ("Content-Type", "text/plain")]
            )
            return []
        if isinstance(step, Rewrite):
            environ = rewrite_environ(environ, step)
        return self.app(environ, start_response)


def _to_bytes(native: str) -> bytes:
    try:
        return native.encode("latin-1")
    except UnicodeEncodeError:  # httpx's WSGITransport hands over text.
        return utf8_bytes(native)


def _decode(path: str) -> str:
    return unquote(path, "latin-1")


def _decode_like_cheroot(path: str) -> str:
    return _decode(SLASH.sub(lambda slash: "/" if slash[0] == "/" else "%252F", path))


_CODECS = (Codec(_decode, _to_bytes), Codec(_decode_like_cheroot, _to_bytes))


def _read_target(environ: Environ) -> Target:
    mount, path = environ.get("SCRIPT_NAME") or "", environ.get("PATH_INFO") or ""
    query = environ.get("QUERY_STRING") or ""
    return parse_target(mount, path, raw_target(environ), query, _CODECS)


def _environ_for(call: Call, environ: Environ) -> Environ:
    if call.rewrite is None:
        return environ
    return rewrite_environ(environ, call.rewrite, is_probe=call.is_probe)


def _look_up(step: Lookup, decision: Decision) -> Step:
    try:
        found = step.exists(step.path)
        if iscoroutine(found):
            found.close()
            raise TypeError(_ASYNC_EXISTS)
    except BaseException as error:
        return decision.fail(error)
    return decision.reply(found)


class _Dropped(BaseException):
    """Stops an app that writes a dropped response. No error handler should catch it."""


class _Response:
    """One call of the app. Its response waits until the decision says what becomes of it."""

    def __init__(self, decision: Decision, start_response: StartResponse) -> None:
        self._decision = decision
        self._server_start_response = start_response
        self._server_write: Callable[[bytes], object]
        self._is_started = False
        self._step: Step | None = None  # Until the status is known.
        self._head: tuple[Any, ...] = ()  # The arguments of start_response.
        self._chunks: list[bytes] = []
        self._size = 0
        self._iterable: Iterable[bytes] = ()
        self._rest: Iterator[bytes] | None = None  # Until iteration has begun.

    def run(self, app: WSGIApplication, environ: Environ) -> Step:
        """Call the app, and return the step that follows."""
        try:
            self._iterable = app(environ, self._start_response)
            if not self._head:  # A generator sets the status along with its first chunk.
                self._read_first_chunk()
            step = self._settle()
            if step is Order.HOLD:
                step = self._hold()
        except BaseException as error:
            try:
                return self._recover(error)
            finally:
                self._discard()
        if step is not Order.DELIVER:
            self._discard()
        return step

    def body(self) -> Iterable[bytes]:
        """Start the response, and return the iterable for the server."""
        body = self._iterable  # If at all possible, so that wsgi.file_wrapper still works.
        if self._chunks or self._rest is not None:
            chunks, self._chunks = self._chunks, []
            body = _Body(chain(chunks, body if self._rest is None else self._rest), self._close)
        try:
            self._start()
        except BaseException:
            self._discard()
            raise
        return body

    def _start_response(
        self, status: str, headers: Headers, exc_info: Any = None
    ) -> Callable[[bytes], object]:
        head = (status, headers, exc_info) if exc_info else (status, headers)
        if self._is_started:
            return self._server_start_response(*head)
        if exc_info and self._size:
            raise exc_info[1]  # As a server would: part of the body is out.
        self._head = head
        if self._step is Order.HOLD:  # An error page has taken the 404's place.
            self._step = self._decision.reply(False)
        return self._write

    def _write(self, chunk: bytes) -> None:
        self._keep(chunk)
        step = self._settle()
        if step is Order.DELIVER:
            self._flush()
        elif step is not Order.HOLD:
            raise _Dropped

    def _keep(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._size += len(chunk)

    def _settle(self) -> Step:
        """Tell the decision what it does not know yet, and return the step in force."""
        if self._step is None:
            answer = Answer(int(self._head[0][:3]), self._head[1]) if self._head else None
            self._step = self._decision.reply(answer)
        if self._step is Order.HOLD and self._size > MAX_HELD_BYTES:
            self._step = self._decision.reply(False)
        return self._step

    def _read_first_chunk(self) -> None:
        self._rest = iter(self._iterable)
        for chunk in self._rest:
            if chunk or self._head:
                self._keep(chunk)
                break

    def _hold(self) -> Step:
        if self._rest is None:
            self._rest = iter(self._iterable)
        for chunk in self._rest:
            self._keep(chunk)
            if (step := self._settle()) is not Order.HOLD:
                return step
        return self._decision.reply(True) if self._step is Order.HOLD else self._settle()

    def _recover(self, error: BaseException) -> Step:
        if self._step is Order.HOLD and self._size:
            self._flush()  # The client would have had this much.
        if self._step is None or self._step in (Order.HOLD, Order.DELIVER):
            return self._decision.fail(error)
        if isinstance(error, _Dropped | Exception):
            return self._step  # The app is only reacting to being dropped.
        raise error

    def _start(self) -> None:
        if self._head and not self._is_started:
            self._is_started = True
            self._server_write = self._server_start_response(*self._head)

    def _flush(self) -> None:
        self._start()
        chunks, self._chunks = self._chunks, []
        for chunk in chunks:
            self._server_write(chunk)

    def _close(self) -> None:
        iterable, self._iterable, self._rest = self._iterable, (), None
        if hasattr(iterable, "close"):
            iterable.close()

    def _discard(self) -> None:
        try:
            self._close()
        except Exception:
            logger.warning("The app raised while a response was closed", exc_info=True)


class _Body:
    def __init__(self, chunks: Iterator[bytes], close: Callable[[], None]) -> None:
        self._chunks = chunks
        self.close = close

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks
