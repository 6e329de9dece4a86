"""Where Django's ``HttpRequest`` keeps a request, under WSGI and under ASGI."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, parse_cookie
from django.utils.encoding import repercent_broken_unicode

from ..core.request import Request
from ..core.rules import Rules
from ..core.steps import Rewrite
from ..core.target import Codec, parse_target
from ..spelling.escapes import decode_bytes
from ..spelling.legal import raw_text
from . import environ, scope
from .django_private import remove_body, renew_messages

_WSGI_CODEC = Codec(
    lambda path: repercent_broken_unicode(decode_bytes(path).encode("latin-1")).decode(), raw_text
)
_REWRITTEN = frozenset(["META", "environ", "scope", "path", "path_info", "headers", "COOKIES"])


class RequestSender(environ.EnvironSender):
    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.META)
        self._request = request

    def take_copy_of_request(self) -> HttpRequest:
        """Go by a copy with no body from now on, since views change what they are given."""
        self._request = _shallow_copy(self._request)
        self._request.META = self.take_copy()
        remove_body(self._request)
        return self._request

    def logins(self) -> Iterable[object]:
        # The key comes first: to load its user would take a query.
        yield getattr(getattr(self._request, "session", None), "session_key", None)
        yield getattr(self._request, "user", None)
        yield from super().logins()
        yield from scope.ScopeSender(getattr(self._request, "scope", {})).logins()


def raw_target(request: HttpRequest) -> str:
    asgi = getattr(request, "scope", None)
    return environ.raw_target(request.META) if asgi is None else scope.raw_path(asgi)


def read_request(rules: Rules, request: HttpRequest, sender: RequestSender) -> Request:
    # Not META's path: middleware further out may have moved a prefix out of path_info.
    path, query = request.path_info, request.META.get("QUERY_STRING") or ""
    mount = _path_prefix(request) or request.META.get("SCRIPT_NAME") or ""
    if hasattr(request, "scope"):
        target = parse_target(mount, path, raw_target(request), raw_text(query))
    else:
        target = parse_target(mount, path, raw_target(request), query, [_WSGI_CODEC])
    return environ.read_request(rules, request.META, target, sender)


def _path_prefix(request: HttpRequest) -> str:
    prefix = request.path.removesuffix(request.path_info)
    return "" if prefix == request.path else prefix


def rewrite_request(request: HttpRequest, rewrite: Rewrite) -> HttpRequest:
    """Return a copy that has another target."""
    new: Any = _shallow_copy(request)
    new.META = environ.rewrite_environ(request.META, rewrite)
    new.path_info = new.META["PATH_INFO"]
    new.path = _path_prefix(request) + new.path_info
    if hasattr(request, "scope"):
        new.scope = scope.rewrite_scope(request.scope, rewrite)
        new.scope["path"] = new.path  # Django may know of a mount that the scope does not.
        new.META["QUERY_STRING"] = new.scope["query_string"].decode()
    else:
        new.environ = new.META
    vars(new).pop("headers", None)  # Cached from META.
    if "cookie" in rewrite.headers:
        new.COOKIES = parse_cookie(rewrite.headers["cookie"])
    if rewrite.is_probe:
        _make_probe(new)
    return new  # type: ignore[no-any-return]


def _make_probe(request: Any) -> None:
    request.method, request.COOKIES = "GET", {}
    # Middleware further out would save what a probe leaves in these, and send its cookie.
    if hasattr(request, "session"):
        request.session = type(request.session)()
    renew_messages(request)


def share_request(new: HttpRequest, request: HttpRequest) -> None:
    """Show the layers outside what the app has left in a rewritten copy."""
    vars(request).update({name: vars(new)[name] for name in vars(new).keys() - _REWRITTEN})
    environ.share_environ(new.META, request.META)


def _shallow_copy(request: HttpRequest) -> HttpRequest:
    new = object.__new__(type(request))  # Several times faster than copy().
    vars(new).update(vars(request))
    return new
