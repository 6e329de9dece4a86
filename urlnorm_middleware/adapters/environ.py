"""Where a WSGI environ keeps a request. Django's ``META`` keeps it in the same keys."""

from io import BytesIO
from typing import Any

from ..core.request import NEEDED_HEADERS, Request
from ..core.rules import Rules
from ..core.steps import ORIGINAL_KEY, PROBE_DROPS_HEADERS, PROBE_KEY, Rewrite
from ..core.target import Target

Environ = dict[str, Any]


def _key_of(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"


_HEADERS_BY_KEY = {_key_of(name): name for name in NEEDED_HEADERS}
_RAW_KEYS = ("RAW_URI", "REQUEST_URI")
# Apache and nginx repeat the decoded path at the end of these.
_PATH_ECHO_KEYS = ("SCRIPT_URL", "REDIRECT_URL", "SCRIPT_URI", "DOCUMENT_URI", "PATH_TRANSLATED")
_REWRITTEN_KEYS = frozenset(
    ["SCRIPT_NAME", "PATH_INFO", "QUERY_STRING", ORIGINAL_KEY, *_RAW_KEYS, *_PATH_ECHO_KEYS]
)
_PROBE_DROPS_KEYS = frozenset(
    [*map(_key_of, PROBE_DROPS_HEADERS), "HTTP_CONTENT_LENGTH", "HTTP_CONTENT_TYPE"]
) | {"wsgi.file_wrapper", "wsgi.early_hints"}  # These two reach the client past start_response.


def raw_target(environ: Environ) -> str:
    return environ.get("RAW_URI") or environ.get("REQUEST_URI") or ""


def read_request(rules: Rules, environ: Environ, target: Target) -> Request:
    headers = {}
    for key in _HEADERS_BY_KEY:
        if environ.get(key):
            headers[_HEADERS_BY_KEY[key]] = environ[key]
    method = environ.get("REQUEST_METHOD", "GET")
    return Request(rules, method, target, headers, PROBE_KEY in environ)


def rewrite_environ(environ: Environ, rewrite: Rewrite) -> Environ:
    """Return a copy in which every key agrees with the new target."""
    target = rewrite.target
    old_path, path = environ.get("PATH_INFO", ""), target.server_path
    new = environ | {"PATH_INFO": path, "QUERY_STRING": target.query}
    new.setdefault(ORIGINAL_KEY, rewrite.original)
    for key in _RAW_KEYS:
        if key in new:
            new[key] = target.raw_path + (f"?{target.query}" if target.query else "")
    for key in _PATH_ECHO_KEYS:
        if key in new and new[key].endswith(old_path):
            new[key] = new[key].removesuffix(old_path) + path
    for name, value in rewrite.headers.items():
        new[_key_of(name)] = value
    if rewrite.is_probe:
        for key in _PROBE_DROPS_KEYS.intersection(new):
            del new[key]
        new |= {"REQUEST_METHOD": "GET", "wsgi.input": BytesIO(), PROBE_KEY: True}
    return new


def share_environ(new: Environ, environ: Environ) -> None:
    """Show the layers outside what the app has left in a rewritten copy."""
    environ.update({key: new[key] for key in new.keys() - _REWRITTEN_KEYS})
