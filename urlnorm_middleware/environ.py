"""Where a WSGI environ keeps a request. Django's ``META`` keeps it in the same keys."""

from io import BytesIO
from typing import Any

from .steps import ORIGINAL_KEY, PROBE_DROPS_HEADERS, PROBE_KEY, Request, Rewrite
from .target import Target

Environ = dict[str, Any]

_RAW_KEYS = ("RAW_URI", "REQUEST_URI")
# Apache and nginx repeat the decoded path at the end of these.
_PATH_ECHO_KEYS = ("SCRIPT_URL", "REDIRECT_URL", "SCRIPT_URI", "DOCUMENT_URI", "PATH_TRANSLATED")
_PROBE_DROPS_KEYS = frozenset(
    [f"HTTP_{name.upper().replace('-', '_')}" for name in PROBE_DROPS_HEADERS]
    + ["CONTENT_LENGTH", "CONTENT_TYPE"]
    # These two reach the client's connection past start_response.
    + ["wsgi.file_wrapper", "wsgi.early_hints"]
)


def raw_target(environ: Environ) -> str:
    return environ.get("RAW_URI") or environ.get("REQUEST_URI") or ""


def read_request(environ: Environ, target: Target) -> Request:
    return Request(
        environ.get("REQUEST_METHOD", "GET"),
        target,
        environ.get("HTTP_UPGRADE", ""),
        (environ.get("CONTENT_LENGTH") or "0") != "0" or "HTTP_TRANSFER_ENCODING" in environ,
        environ.get("HTTP_REFERER"),
        PROBE_KEY in environ,
    )


def rewrite_environ(environ: Environ, rewrite: Rewrite, *, is_probe: bool = False) -> Environ:
    """Return a copy in which every key agrees with the new target."""
    target = rewrite.target
    old_path, path = environ.get("PATH_INFO", ""), target.server_path
    copy = {ORIGINAL_KEY: rewrite.original, **environ}
    copy.update(PATH_INFO=path, QUERY_STRING=target.query)
    for key in _RAW_KEYS:
        if key in copy:
            copy[key] = target.raw_path + (f"?{target.query}" if target.query else "")
    for key in _PATH_ECHO_KEYS:
        if key in copy and copy[key].endswith(old_path):
            copy[key] = copy[key].removesuffix(old_path) + path
    if is_probe:
        for key in _PROBE_DROPS_KEYS.intersection(copy):
            del copy[key]
        copy.update({"REQUEST_METHOD": "GET", "wsgi.input": BytesIO(), PROBE_KEY: True})
    return copy
