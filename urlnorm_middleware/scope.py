"""Where an ASGI scope keeps a request. Django's ASGI requests carry a scope too."""

from collections.abc import MutableMapping
from copy import copy
from typing import Any

from .steps import ORIGINAL_KEY, PROBE_DROPS_HEADERS, PROBE_KEY, Request, Rewrite
from .target import parse_target

Scope = MutableMapping[str, Any]

_PROBE_DROPS_NAMES = frozenset(name.encode() for name in PROBE_DROPS_HEADERS)


def raw_path(scope: Scope) -> str:
    raw: bytes = scope.get("raw_path") or b""
    return raw.decode("latin-1")


def read_request(scope: Scope) -> Request:
    query = (scope.get("query_string") or b"").decode("latin-1")
    mount = scope.get("root_path") or ""
    headers = dict(scope.get("headers") or ())
    referrer = headers.get(b"referer")
    is_websocket = scope.get("type", "http") != "http"
    return Request(
        scope.get("method", "GET"),
        parse_target(mount, _path_below_mount(scope), raw_path(scope), query),
        "websocket" if is_websocket else headers.get(b"upgrade", b"").decode("latin-1"),
        headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers,
        None if referrer is None else referrer.decode("latin-1"),
        PROBE_KEY in scope,
    )


def _path_below_mount(scope: Scope) -> str:
    # Some servers put the root path before the path, others leave that to the client.
    path: str = scope.get("path") or ""
    mount = scope.get("root_path")
    if mount and (path == mount or path.startswith(mount + "/")):
        return path[len(mount) :]
    return path


def copy_scope(scope: Scope) -> Scope:
    """Return a copy that is safe from what apps change in place."""
    return {**scope, **{key: copy(scope[key]) for key in ("headers", "state") if key in scope}}


def rewrite_scope(scope: Scope, rewrite: Rewrite, *, is_probe: bool = False) -> Scope:
    """Return a copy in which every key agrees with the new target."""
    target = rewrite.target
    new = {ORIGINAL_KEY: rewrite.original, **scope}
    new["path"] = scope.get("path", "").removesuffix(_path_below_mount(scope)) + target.server_path
    new["query_string"] = target.query.encode("latin-1")
    if scope.get("raw_path") is not None:
        new["raw_path"] = target.raw_path.encode("latin-1")
    if is_probe:
        # What a probe does to a session or to other shared state is not to be kept.
        new.update({key: copy(value) for key, value in scope.items() if isinstance(value, dict)})
        headers = scope.get("headers") or ()
        new["headers"] = [header for header in headers if header[0] not in _PROBE_DROPS_NAMES]
        # Under older versions Starlette listens for the disconnect that drops a probe, takes
        # it for the end of the stream, and runs the background tasks.
        new["asgi"] = {**scope.get("asgi", {}), "spec_version": "2.4"}
        new.update({"method": "GET", PROBE_KEY: True})
    return new
