"""The WSGI adapter (PEP 3333)."""

from collections.abc import Iterable
from functools import partial
from http import HTTPStatus
from inspect import iscoroutine
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication

from ..core.exchange import Exchange
from ..core.fastpath import is_clean
from ..core.rules import Rules
from ..core.steps import Call, Ending, LookUp, Read, Redirect, Serve, Step
from ..core.target import Codec, parse_target
from ..policy import Policy, is_async
from ..spelling.escapes import decode_bytes
from ..spelling.legal import raw_text
from .environ import (
    Environ,
    EnvironSender,
    raw_target,
    read_request,
    rewrite_environ,
    share_environ,
)
from .wsgi_response import Body, WSGIResponse

_STATUS_LINES = {each.value: f"{each.value} {each.phrase}" for each in HTTPStatus}
_ASYNC_EXISTS = "exists must be a plain callable under WSGI, not an async one"


class URLNormWSGIMiddleware:
    """Repair mangled spaces in the URLs that reach a WSGI app.

    ``app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app)``
    """

    def __init__(self, app: WSGIApplication, policy: Policy | None = None) -> None:
        self.app = app
        self._rules = Rules(policy)
        self._respells_queries = self._rules.respells_queries
        if any(is_async(policy.exists) for policy in self._rules.policies):
            raise TypeError(_ASYNC_EXISTS)

    def __call__(self, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
        app = self.app
        try:
            path, query = environ["PATH_INFO"], environ["QUERY_STRING"]
        except KeyError:  # An empty one may be left out.
            path, query = environ.get("PATH_INFO", ""), environ.get("QUERY_STRING", "")
        if not path.isascii():
            try:  # noqa: SIM105
                path = path.encode("latin-1").decode("utf-8", "replace")
            except UnicodeEncodeError:  # httpx's WSGITransport hands over text.
                pass
        elif not (
            " " in path or "+" in path or "%" in path
            or "\t" in path or "\r" in path or "\n" in path or "\v" in path or "\f" in path
            or (query and (self._respells_queries or " " in query))
        ):  # fmt: skip
            return app(environ, start_response)
        raw = raw_target(environ)
        if is_clean(path, raw, query, self._rules):
            return app(environ, start_response)
        mount, path = environ.get("SCRIPT_NAME") or "", environ.get("PATH_INFO") or ""
        target = parse_target(mount, path, raw, query or "", _CODECS)
        sender = EnvironSender(environ)
        exchange = Exchange(read_request(self._rules, environ, target, sender))
        if isinstance(exchange.step, Redirect):
            return _send_redirect(exchange.step, start_response)
        return _WSGICalls(app, exchange, environ, sender.take_copy(), start_response).answer()


class _WSGICalls:
    """The calls of the app for one request. They run one after another."""

    def __init__(
        self,
        app: WSGIApplication,
        exchange: Exchange,
        environ: Environ,
        pristine: Environ,
        start: StartResponse,
    ) -> None:
        self._app = app
        self._exchange = exchange
        self._environ = environ
        self._pristine = pristine
        self._start_response = start
        self._responses: dict[Call, WSGIResponse] = {}

    def answer(self) -> Iterable[bytes]:
        exchange = self._exchange
        try:
            while isinstance(step := exchange.step, Step):
                if isinstance(step, Call):
                    self._call(step)
                elif isinstance(step, Read):
                    self._responses[step.call].read()
                else:
                    exchange.resume(_look_up(step))
            return self._respond(step)
        except BaseException as error:
            exchange.abort(error)
            self._discard(self._responses)
            raise

    def _call(self, call: Call) -> None:
        fate = self._exchange.fate
        if self._responses:
            self._discard([each for each in self._responses if fate(each) == "drop"])
        environ, start_response = self._environ, self._start_response
        if call.rewrite is not None:
            environ = rewrite_environ(self._pristine, call.rewrite)
            start_response = partial(_share_and_start, environ, self._environ, start_response)
        self._responses[call] = WSGIResponse(self._exchange, call, start_response)
        self._responses[call].run(self._app, environ)
        if call.rewrite and fate(call) == "send":
            share_environ(environ, self._environ)

    def _respond(self, ending: Ending) -> Iterable[bytes]:
        if isinstance(ending, Redirect):
            if not any(response.may_be_slow for response in self._responses.values()):
                self._discard(self._responses)
            body = _send_redirect(ending, self._start_response)
            return Body(body, partial(self._discard, self._responses)) if self._responses else body
        if isinstance(ending, Serve):
            if len(self._responses) > 1:
                self._discard([other for other in self._responses if other is not ending.call])
            return self._responses[ending.call].body()
        if ending is None:
            return self._app(self._environ, self._start_response)
        environ = rewrite_environ(self._environ, ending)
        start_response = partial(_share_and_start, environ, self._environ, self._start_response)
        try:
            return self._app(environ, start_response)
        finally:
            share_environ(environ, self._environ)

    def _discard(self, calls: Iterable[Call]) -> None:
        for call in reversed([*calls]):  # Newest first, like nested "with" blocks.
            self._responses.pop(call).discard()


def _share_and_start(new: Environ, old: Environ, start: Any, /, *head: Any, **more: Any) -> Any:
    share_environ(new, old)
    return start(*head, **more)


def _look_up(step: LookUp) -> object:
    try:
        if iscoroutine(found := step.exists(step.path)):
            found.close()
            raise TypeError(_ASYNC_EXISTS)
    except Exception as error:
        return error
    return found


def _send_redirect(redirect: Redirect, start_response: StartResponse) -> list[bytes]:
    redirect.headers.append(("Content-Type", "text/plain"))  # wsgiref.validate insists on one.
    start_response(_STATUS_LINES[redirect.status], redirect.headers)
    return []


def _to_raw(native: str) -> str:
    return native if native.isascii() or max(native) <= "\xff" else raw_text(native)


def _decode_like_cheroot(path: str) -> str:
    """It leaves an encoded slash encoded."""
    return decode_bytes(path.replace("%2F", "%252F").replace("%2f", "%252F"))


_CODECS = (Codec(decode_bytes, _to_raw), Codec(_decode_like_cheroot, _to_raw))
