"""The WSGI adapter (PEP 3333)."""

from collections.abc import Iterable
from http import HTTPStatus
from inspect import iscoroutine
from wsgiref.types import StartResponse, WSGIApplication

from ..core.fastpath import is_clean, may_call_first
from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import Call, LookUp, Redirect, Serve
from ..policy import Policy, is_async
from .environ import Environ, raw_target, read_request, rewrite_environ
from .wsgi_call import Body, WSGICall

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
        rules, raw = self._rules, raw_target(environ)
        if is_clean(path, raw, query, rules):
            return app(environ, start_response)
        calls_first = may_call_first(environ.get("REQUEST_METHOD", ""), path, raw, query, rules)
        return _WSGIExchange(app, rules, environ, start_response).answer(calls_first)


class _WSGIExchange:
    """One suspicious request, and the calls of the app that it takes, one after another."""

    _search: Search | None = None

    def __init__(
        self, app: WSGIApplication, rules: Rules, environ: Environ, start_response: StartResponse
    ) -> None:
        self._app = app
        self._rules = rules
        self._environ = environ
        self._saved_environ = dict(environ)  # For later calls, since apps change their environ.
        self._start_response = start_response
        self._calls: list[WSGICall] = []

    def answer(self, calls_first: bool) -> Iterable[bytes]:
        try:
            if calls_first:
                first = self._call(None)
                if first.call is None:
                    return self._hand_over(first)
            return self._take_steps(self._begin_search())
        except BaseException as error:
            if self._search is not None:
                self._search.abort(error)
            self._discard_all()
            raise

    def _begin_search(self) -> Search:
        if self._search is None:
            self._search = Search(read_request(self._rules, self._saved_environ))
        return self._search

    def _call(self, call: Call | None) -> WSGICall:
        environ = self._environ
        if call is not None and call.rewrite is not None:
            environ = rewrite_environ(self._saved_environ, call.rewrite)
        running = WSGICall(
            call, self._begin_search, self._rules, self._environ, self._start_response
        )
        self._calls.append(running)
        running.run(self._app, environ)
        return running

    def _take_steps(self, search: Search) -> Iterable[bytes]:
        while isinstance(step := search.step, Call | LookUp):
            if isinstance(step, LookUp):
                search.resume(_look_up(step))
                continue
            if len(self._calls) > 1:  # The first call is buffered, or else has to stay open.
                self._calls.pop().discard()
            self._call(step)
        search.log_errors()
        if isinstance(step, Redirect):
            return self._redirect(step)
        assert isinstance(step, Serve)
        if not self._calls:
            self._call(step.call)
        return self._hand_over(next(each for each in self._calls if each.call is step.call))

    def _hand_over(self, served: WSGICall) -> Iterable[bytes]:
        """Return the response of a call to the server, which will close it."""
        if served is not self._calls[-1]:
            self._calls.pop().discard()
        body = served.body()
        self._calls.pop()
        self._discard_all()
        return body

    def _redirect(self, redirect: Redirect) -> Iterable[bytes]:
        if not any(call.may_be_slow_to_discard() for call in self._calls):
            self._discard_all()
        redirect.headers.append(("Content-Type", "text/plain"))  # wsgiref.validate insists on one.
        self._start_response(_STATUS_LINES[redirect.status], redirect.headers)
        return Body([], self._discard_all) if self._calls else []

    def _discard_all(self) -> None:
        while self._calls:  # Newest first, like nested "with" blocks.
            self._calls.pop().discard()


def _look_up(step: LookUp) -> object:
    try:
        if iscoroutine(found := step.exists(step.path)):
            found.close()
            raise TypeError(_ASYNC_EXISTS)
    except Exception as error:
        return error
    return found
