"""Where a WSGI environ keeps a request. Django's ``META`` keeps it in the same keys."""

import re
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from typing import Any

from ..core.probes import is_probe_header
from ..core.request import Request
from ..core.rules import Rules
from ..core.sender import names_a_login
from ..core.steps import ORIGINAL_KEY, PROBE_KEY, Rewrite
from ..core.target import Codec, parse_target
from ..policy import ProbeAs
from ..spelling.escapes import decode_bytes
from ..spelling.legal import raw_text

Environ = dict[str, Any]

_BARE_KEYS = ("CONTENT_LENGTH", "CONTENT_TYPE")
_RAW_KEYS = ("RAW_URI", "REQUEST_URI")
# Apache and nginx repeat the decoded path at the end of these.
_PATH_ECHO_KEYS = ("SCRIPT_URL", "REDIRECT_URL", "SCRIPT_URI", "DOCUMENT_URI", "PATH_TRANSLATED")
_REWRITTEN_KEYS = frozenset(
    ["SCRIPT_NAME", "PATH_INFO", "QUERY_STRING", ORIGINAL_KEY, *_RAW_KEYS, *_PATH_ECHO_KEYS]
)
_REACH_THE_CLIENT = ("wsgi.file_wrapper", "wsgi.early_hints")  # They bypass start_response.
# Where servers and outer layers keep copies of the query, the cookies or the whole request.
_COPY = re.compile(r"cookie|query|^bottle\.|^werkzeug\.request$|^asgi\.scope$|event$", re.I)


class EnvironSender:
    __slots__ = ("_environ",)

    def __init__(self, environ: Environ) -> None:
        self._environ = environ

    def header(self, name: str) -> str:
        return self._environ.get(_key_of(name)) or ""

    def logins(self) -> Iterator[tuple[str, object]]:
        return ((key, self._environ[key]) for key in filter(names_a_login, self._environ))


@lru_cache
def _key_of(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key in _BARE_KEYS else f"HTTP_{key}"


def raw_target(environ: Environ) -> str:
    return environ.get("RAW_URI") or environ.get("REQUEST_URI") or ""


def read_request(rules: Rules, environ: Environ) -> Request:
    mount, path = environ.get("SCRIPT_NAME") or "", environ.get("PATH_INFO") or ""
    query, method = environ.get("QUERY_STRING") or "", environ.get("REQUEST_METHOD", "GET")
    target = parse_target(mount, path, raw_target(environ), query, _CODECS)
    return Request(rules, method, target, EnvironSender(environ), PROBE_KEY in environ)


def rewrite_environ(environ: Environ, rewrite: Rewrite) -> Environ:
    """Return a copy in which every key agrees with the new target."""
    if (probe_as := rewrite.probe_as) is None:
        new = {ORIGINAL_KEY: rewrite.original, **environ}
    else:
        new = {key: value for key, value in environ.items() if _is_probe_key(key, probe_as)}
        new["REQUEST_METHOD"], new["wsgi.input"] = "GET", BytesIO()
        new[ORIGINAL_KEY], new[PROBE_KEY] = rewrite.original, True
    target = rewrite.target
    old_path, path = environ.get("PATH_INFO", ""), target.server_path
    new["PATH_INFO"], new["QUERY_STRING"] = path, target.query
    for key in _RAW_KEYS:
        if key in new:
            new[key] = target.raw_path + (f"?{target.query}" if target.query else "")
    for key in _PATH_ECHO_KEYS:
        if key in new and new[key].endswith(old_path):
            new[key] = new[key].removesuffix(old_path) + path
    for name, value in rewrite.headers.items():
        new[_key_of(name)] = value
    return new


@lru_cache(512)
def _is_probe_key(key: str, probe_as: ProbeAs) -> bool:
    # Apache repeats headers as REDIRECT_HTTP_..., after a rewrite of its own.
    if "HTTP_" in key or key in _BARE_KEYS:
        return is_probe_header(key.split("HTTP_", 1)[-1].lower().replace("_", "-"), probe_as)
    return key not in _REACH_THE_CLIENT and not (probe_as == "stranger" and _COPY.search(key))


def share_environ(new: Environ, environ: Environ) -> None:
    """Show the layers outside what the app has left in a rewritten copy."""
    environ.update({key: new[key] for key in new.keys() - _REWRITTEN_KEYS})


def _to_raw(native: str) -> str:
    return native if native.isascii() or max(native) <= "\xff" else raw_text(native)


def _decode_like_cheroot(path: str) -> str:
    """Decode a path but for ``%2F``, which the cheroot server leaves encoded."""
    return decode_bytes(path.replace("%2F", "%252F").replace("%2f", "%252F"))


_CODECS = (Codec(decode_bytes, _to_raw), Codec(_decode_like_cheroot, _to_raw))
