"""Where an ASGI scope keeps a request. Django's ASGI requests carry a scope too."""

from collections.abc import Callable, Iterable, MutableMapping
from copy import copy
from functools import lru_cache
from typing import Any

from ..core.request import Request
from ..core.rules import Rules
from ..core.sender import is_kept_from_probes
from ..core.steps import ORIGINAL_KEY, PROBE_KEY, Rewrite
from ..core.target import parse_target

Scope = MutableMapping[str, Any]

# Each pass through FastAPI's router adds its mount to the route that this object holds.
_TELEMETRY_KEY = "fastapi.telemetry"
_CHANGED_IN_PLACE = ("headers", "state", _TELEMETRY_KEY)
_REWRITTEN_KEYS = frozenset(["path", "raw_path", "query_string", "asgi", ORIGINAL_KEY])


def raw_path(scope: Scope) -> str:
    raw: bytes = scope.get("raw_path") or b""
    return raw.decode("latin-1")


class ScopeSender:
    __slots__ = ("_scope", "_session")

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._session = scope.get("session")

    def take_copy(self) -> Scope:
        """Go by a copy from now on, since apps change what they are given."""
        self._scope = copy_scope(self._scope)
        self._session = self._session if self._session is None else copy(self._session)
        return self._scope

    def header(self, name: str) -> str:
        if name == "upgrade" and self._scope.get("type", "http") != "http":
            return "websocket"
        wanted, values = name.encode(), []
        for raw_name, value in self._scope.get("headers") or ():
            if raw_name.lower() == wanted and value:
                values.append(value.decode("latin-1"))
        return "; ".join(values)  # HTTP/2 may split the cookies (RFC 9113 §8.2.3).

    def header_names(self) -> Iterable[str]:
        return (_name_of(name) for name, value in self._scope.get("headers") or () if value)

    def logins(self) -> Iterable[object]:
        return self._session, self._scope.get("user"), self._scope.get("state", {}).get("user")


def _name_of(raw_name: bytes) -> str:
    """Some apps read ``X_API_Key`` as they do ``X-API-Key``."""
    return raw_name.decode("latin-1").lower().replace("_", "-")


@lru_cache(256)
def _is_kept_from_probes(raw_name: bytes) -> bool:
    return is_kept_from_probes(_name_of(raw_name))


def read_request(rules: Rules, scope: Scope, raw: str, query: str, sender: ScopeSender) -> Request:
    mount = scope.get("root_path") or ""
    path = _path_below_mount(scope) if mount else scope.get("path", "")
    target = parse_target(mount, path, raw, query)
    return Request(rules, scope.get("method", "GET"), target, sender, PROBE_KEY in scope)


def _path_below_mount(scope: Scope) -> str:
    # Some servers put the root path before the path, others leave that to the client.
    path: str = scope.get("path") or ""
    mount = scope.get("root_path")
    if mount and (path == mount or path.startswith(mount + "/")):
        return path[len(mount) :]
    return path


def copy_scope(scope: Scope) -> Scope:
    """Return a copy that is safe from what apps change in place."""
    new = dict(scope)
    for key in _CHANGED_IN_PLACE:
        if key in new:
            new[key] = copy(new[key])
    return new


def rewrite_scope(scope: Scope, rewrite: Rewrite) -> Scope:
    """Return a copy in which every key agrees with the new target."""
    target = rewrite.target
    new = {ORIGINAL_KEY: rewrite.original, **scope}
    new["path"] = scope.get("path", "").removesuffix(_path_below_mount(scope)) + target.server_path
    new["query_string"] = target.query.encode("latin-1")
    if scope.get("raw_path") is not None:
        new["raw_path"] = target.raw_path.encode("latin-1")
    for name, value in rewrite.headers.items():
        raw_name = name.encode()
        new["headers"] = [*_headers_but(new, raw_name.__eq__), (raw_name, value.encode("latin-1"))]
    if rewrite.is_probe:
        # What a probe does to a session or to other shared state is not to be kept.
        new.update({key: copy(value) for key, value in scope.items() if isinstance(value, dict)})
        new["headers"] = _headers_but(new, _is_kept_from_probes)
        new.update({"method": "GET", PROBE_KEY: True})
        if _TELEMETRY_KEY in new:
            new[_TELEMETRY_KEY] = None  # FastAPI's own way to leave a request out.
    return new


def _headers_but(scope: Scope, is_left_out: Callable[[bytes], bool]) -> list[tuple[bytes, bytes]]:
    return [header for header in scope.get("headers") or () if not is_left_out(header[0].lower())]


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
