"""The WSGI adapter (PEP 3333)."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication

from ..core.fastpath import is_clean, may_call_first
from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import Redirect
from ..policy import Policy, is_async
from .environ import Environ, raw_target, read_request
from .wsgi_exchange import ASYNC_EXISTS, WSGIExchange, start_redirect


class URLNormWSGIMiddleware:
    """Repair mangled spaces in the URLs that reach a WSGI app.

    ``app.wsgi_app = URLNormWSGIMiddleware(app.wsgi_app)``
    """

    def __init__(self, app: WSGIApplication, policy: Policy | None = None) -> None:
        self.app = app
        self._rules = Rules(policy)
        self._respells_queries = self._rules.respells_queries
        if any(is_async(policy.exists) for policy in self._rules.policies):
            raise TypeError(ASYNC_EXISTS)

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
        if may_call_first(environ.get("REQUEST_METHOD", ""), path, raw, query, rules):
            return WSGIExchange(app, rules, environ, start_response).call_first()
        search = Search(read_request(rules, dict(environ)))
        if isinstance(search.step, Redirect):
            start_redirect(search.step, start_response)
            return []
        return WSGIExchange(app, rules, environ, start_response).finish(search)
