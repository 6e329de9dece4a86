"""Where an ASGI scope keeps a request. Django's ASGI requests carry a scope too."""

from collections.abc import Iterator, MutableMapping
from copy import copy
from functools import lru_cache
from typing import Any

from ..core.probes import is_probe_header
from ..core.request import Request
from ..core.rules import Rules
from ..core.sender import is_plain_dict, names_a_login
from ..core.steps import ORIGINAL_KEY, PROBE_KEY, Rewrite
from ..core.target import parse_target
from ..policy import ProbeAs

Scope = MutableMapping[str, Any]

# FastAPI's telemetry object. Each call needs a copy, since the router changes the object's route.
_TELEMETRY_KEY = "fastapi.telemetry"
_LAMBDA_KEY = "aws.event"  # Mangum's copy of the whole request.
_REWRITTEN_KEYS = frozenset(["path", "raw_path", "query_string", "asgi", ORIGINAL_KEY])


class ScopeSender:
    __slots__ = ("_scope",)

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def header(self, name: str) -> str:
        if name == "upgrade" and self._scope.get("type", "http") != "http":
            return "websocket"
        wanted, values = name.encode(), []
        for raw_name, value in self._scope.get("headers") or ():
            if raw_name.lower() == wanted and value:
                values.append(value.decode("latin-1"))
        return "; ".join(values)  # HTTP/2 may split the cookies (RFC 9113 §8.2.3).

    def logins(self) -> Iterator[tuple[str, object]]:
        scope = self._scope
        for keys in (scope, scope.get("state") or {}):
            for key in filter(names_a_login, keys):
                yield key, keys[key]
        if _LAMBDA_KEY in scope:
            yield "claims", scope[_LAMBDA_KEY].get("requestContext", {}).get("authorizer")


def raw_path(scope: Scope) -> str:
    raw: bytes = scope.get("raw_path") or b""
    return raw.decode("latin-1")


def read_request(rules: Rules, scope: Scope) -> Request:
    mount, query = scope.get("root_path") or "", scope.get("query_string") or b""
    target = parse_target(mount, _path_below_mount(scope), raw_path(scope), query.decode("latin-1"))
    method = scope.get("method", "GET")
    return Request(rules, method, target, ScopeSender(scope), PROBE_KEY in scope)


def _path_below_mount(scope: Scope) -> str:
    # Some servers prepend root_path to "path". Others pass on what the client sent.
    path: str = scope.get("path") or ""
    mount = scope.get("root_path")
    if mount and (path == mount or path.startswith(mount + "/")):
        return path[len(mount) :]
    return path


def copy_scope(scope: Scope) -> Scope:
    """Return a copy that is safe from what apps change in place."""
    new = {**scope, "headers": [*(scope.get("headers") or ())]}
    if "state" in new:
        new["state"] = {**new["state"]}
    if "session" in new and is_plain_dict(new["session"]):
        new["session"] = copy(new["session"])
    if _TELEMETRY_KEY in new:
        new[_TELEMETRY_KEY] = copy(new[_TELEMETRY_KEY])
    return new


def rewrite_scope(scope: Scope, rewrite: Rewrite) -> Scope:
    """Return a copy in which every key agrees with the new target."""
    target, new = rewrite.target, copy_scope(scope)
    new.setdefault(ORIGINAL_KEY, rewrite.original)
    new["path"] = scope.get("path", "").removesuffix(_path_below_mount(scope)) + target.server_path
    new["query_string"] = target.query.encode("latin-1")
    if scope.get("raw_path") is not None:
        new["raw_path"] = target.raw_path.encode("latin-1")
    for name, value in rewrite.headers.items():
        others = [header for header in new["headers"] if header[0].lower() != name.encode()]
        new["headers"] = [*others, (name.encode(), value.encode("latin-1"))]
    if rewrite.probe_as is not None:
        _make_probe(new, rewrite.original, rewrite.probe_as)
    return new


def _make_probe(scope: Scope, original: str, probe_as: ProbeAs) -> None:
    scope["method"], scope[ORIGINAL_KEY], scope[PROBE_KEY] = "GET", original, True
    scope["headers"] = [each for each in scope["headers"] if _is_probe_header(each[0], probe_as)]
    if _TELEMETRY_KEY in scope:
        scope[_TELEMETRY_KEY] = None  # This tells FastAPI to record nothing for the request.
    if probe_as == "stranger":
        if "session" in scope and not is_plain_dict(scope["session"]):
            scope["session"] = {}  # Or an outer layer would save what the probe leaves there.
        if _LAMBDA_KEY in scope:
            scope[_LAMBDA_KEY] = {"requestContext": scope[_LAMBDA_KEY].get("requestContext", {})}


@lru_cache(256)
def _is_probe_header(raw_name: bytes, probe_as: ProbeAs) -> bool:
    return is_probe_header(raw_name.decode("latin-1").lower(), probe_as)


def share_scope(new: Scope, scope: Scope) -> None:
    """Show the layers outside what the app has left in a rewritten copy."""
    for key in new.keys() - _REWRITTEN_KEYS:
        value, outer = new[key], scope.get(key)
        # The layers outside may hold on to these two objects.
        if key == "state" and isinstance(outer, dict):
            outer.update(value)
        elif key == _TELEMETRY_KEY and outer is not None and value is not None:
            outer.route = value.route
        else:
            scope[key] = value
