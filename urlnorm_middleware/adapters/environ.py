"""Where a WSGI environ keeps a request. Django's ``META`` keeps it in the same keys."""

from collections.abc import Iterable
from functools import lru_cache
from io import BytesIO
from typing import Any

from ..core.request import Request
from ..core.rules import Rules
from ..core.sender import Sender, is_kept_from_probes
from ..core.steps import ORIGINAL_KEY, PROBE_KEY, Rewrite
from ..core.target import Target

Environ = dict[str, Any]

_BARE_KEYS = ("CONTENT_LENGTH", "CONTENT_TYPE")
_RAW_KEYS = ("RAW_URI", "REQUEST_URI")
# Apache and nginx repeat the decoded path at the end of these.
_PATH_ECHO_KEYS = ("SCRIPT_URL", "REDIRECT_URL", "SCRIPT_URI", "DOCUMENT_URI", "PATH_TRANSLATED")
_REWRITTEN_KEYS = frozenset(
    ["SCRIPT_NAME", "PATH_INFO", "QUERY_STRING", ORIGINAL_KEY, *_RAW_KEYS, *_PATH_ECHO_KEYS]
)
_PAST_START_RESPONSE = ("wsgi.file_wrapper", "wsgi.early_hints")  # These reach the client.


class EnvironSender:
    __slots__ = ("environ",)

    def __init__(self, environ: Environ) -> None:
        self.environ = environ

    def take_copy(self) -> Environ:
        """Go by a copy from now on, since apps change what they are given."""
        self.environ = dict(self.environ)
        return self.environ

    def header(self, name: str) -> str:
        return self.environ.get(_key_of(name)) or ""

    def header_names(self) -> Iterable[str]:
        keys = (key for key, value in self.environ.items() if key.startswith("HTTP_") and value)
        return map(_header_of, keys)

    def logins(self) -> Iterable[object]:
        return [self.environ.get("REMOTE_USER")]


@lru_cache
def _key_of(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key in _BARE_KEYS else f"HTTP_{key}"


def _header_of(key: str) -> str:
    return key.split("HTTP_", 1)[-1].lower().replace("_", "-")


@lru_cache(256)
def _is_kept_from_probes(key: str) -> bool:
    # Apache repeats headers as REDIRECT_HTTP_..., after a rewrite of its own.
    is_header = "HTTP_" in key or key in _BARE_KEYS
    return is_kept_from_probes(_header_of(key)) if is_header else key in _PAST_START_RESPONSE


def raw_target(environ: Environ) -> str:
    return environ.get("RAW_URI") or environ.get("REQUEST_URI") or ""


def read_request(rules: Rules, environ: Environ, target: Target, sender: Sender) -> Request:
    return Request(
        rules, environ.get("REQUEST_METHOD", "GET"), target, sender, PROBE_KEY in environ
    )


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
        for key in [*filter(_is_kept_from_probes, new)]:
            del new[key]
        new |= {"REQUEST_METHOD": "GET", "wsgi.input": BytesIO(), PROBE_KEY: True}
    return new


def share_environ(new: Environ, environ: Environ) -> None:
    """Show the layers outside what the app has left in a rewritten copy."""
    environ.update({key: new[key] for key in new.keys() - _REWRITTEN_KEYS})
