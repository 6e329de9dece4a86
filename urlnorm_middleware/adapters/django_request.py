"""Where Django's ``HttpRequest`` keeps a request, under WSGI and under ASGI."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, parse_cookie
from django.utils.encoding import repercent_broken_unicode

from ..core.request import Request
from ..core.rules import Rules
from ..core.sender import names_a_login
from ..core.steps import PROBE_KEY, Rewrite
from ..core.target import Codec, parse_target
from ..spelling.escapes import decode_bytes
from ..spelling.legal import raw_text
from . import environ, scope
from .django_private import remove_body, renew_messages

_WSGI_CODEC = Codec(
    lambda path: repercent_broken_unicode(decode_bytes(path).encode("latin-1")).decode(), raw_text
)
_PARSED_ON_FIRST_USE = ("headers", "GET")
_REWRITTEN = {"META", "environ", "scope", "path", "path_info", "COOKIES", *_PARSED_ON_FIRST_USE}


class _RequestSender(environ.EnvironSender):
    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.META)
        self._request = request

    def logins(self) -> Iterator[tuple[str, object]]:
        attributes = vars(self._request)
        # The session's key comes first, since to load its user would take a query.
        yield "session", getattr(attributes.get("session"), "session_key", None)
        for name in filter(names_a_login, attributes.keys() - {"session"}):
            yield name, attributes[name]
        yield from super().logins()
        if "scope" in attributes:
            yield from scope.ScopeSender(attributes["scope"]).logins()


def raw_target(request: HttpRequest) -> str:
    asgi = getattr(request, "scope", None)
    return environ.raw_target(request.META) if asgi is None else scope.raw_path(asgi)


def read_request(rules: Rules, request: HttpRequest) -> Request:
    # Not META's path: middleware further out may have moved a prefix out of path_info.
    path, query = request.path_info, request.META.get("QUERY_STRING") or ""
    mount = _path_prefix(request) or request.META.get("SCRIPT_NAME") or ""
    if hasattr(request, "scope"):
        target = parse_target(mount, path, raw_target(request), raw_text(query))
    else:
        target = parse_target(mount, path, raw_target(request), query, [_WSGI_CODEC])
    method = request.META.get("REQUEST_METHOD", "GET")
    return Request(rules, method, target, _RequestSender(request), PROBE_KEY in request.META)


def _path_prefix(request: HttpRequest) -> str:
    prefix = request.path.removesuffix(request.path_info)
    return "" if prefix == request.path else prefix


def copy_request(request: HttpRequest) -> HttpRequest:
    """Return a copy that is safe from what views change."""
    new = object.__new__(type(request))  # Several times faster than copy().
    new.__dict__ = {**vars(request), "META": dict(request.META)}
    return new


def rewrite_request(request: HttpRequest, rewrite: Rewrite, *, has_body: bool) -> HttpRequest:
    """Return a copy that has another target."""
    new: Any = copy_request(request)
    new.META = environ.rewrite_environ(request.META, rewrite)
    new.path_info = new.META["PATH_INFO"]
    new.path = _path_prefix(request) + new.path_info
    if hasattr(request, "scope"):
        new.scope = scope.rewrite_scope(request.scope, rewrite)
        new.scope["path"] = new.path  # Django may know of a mount that the scope does not.
        new.META["QUERY_STRING"] = new.scope["query_string"].decode()
    else:
        new.environ = new.META
    for name in _PARSED_ON_FIRST_USE:
        vars(new).pop(name, None)
    if not has_body:
        remove_body(new)
    if rewrite.probe_as == "stranger":
        new.COOKIES = {}
    elif "cookie" in rewrite.headers:
        new.COOKIES = parse_cookie(rewrite.headers["cookie"])
    if rewrite.probe_as is not None:
        _make_probe(new, keeps_session=rewrite.probe_as == "client")
    return new  # type: ignore[no-any-return]


def _make_probe(request: Any, *, keeps_session: bool) -> None:
    request.method = "GET"
    # Give the probe its own session and messages, or outer middleware would save its changes.
    if hasattr(request, "session"):
        session = request.session
        request.session = type(session)(session.session_key) if keeps_session else type(session)()
    renew_messages(request)


def share_request(new: HttpRequest, request: HttpRequest) -> None:
    """Show the layers outside what the app has left in a rewritten copy."""
    vars(request).update({name: vars(new)[name] for name in vars(new).keys() - _REWRITTEN})
    environ.share_environ(new.META, request.META)
