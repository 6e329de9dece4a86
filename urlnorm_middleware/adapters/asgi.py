"""The ASGI adapter, for asyncio and trio."""

from ..core.fastpath import is_clean, may_call_first
from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import Redirect
from ..policy import Policy
from .asgi_exchange import ASGIExchange
from .asgi_messages import ASGIApp, Receive, Send, redirect_messages
from .scope import Scope, copy_scope, raw_path, read_request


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
        rules, raw = self._rules, raw_path(scope)
        query = query.decode("latin-1") if query else ""
        if is_clean(path, raw, query, rules):
            await app(scope, receive, send)
            return
        method = scope.get("method", "") if scope.get("type") == "http" else ""
        if may_call_first(method, path, raw, query, rules):
            await ASGIExchange(app, rules, scope, receive, send).call_first()
            return
        search = Search(read_request(rules, copy_scope(scope)))
        if isinstance(search.step, Redirect):
            for message in redirect_messages(search.step):
                await send(message)
        else:
            await ASGIExchange(app, rules, scope, receive, send).finish(search)
