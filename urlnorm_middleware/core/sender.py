"""Who sent a request, as far as its headers and the layers outside tell."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Protocol

from ..spelling.secrets import names_a_secret

# Some of these are set by a proxy that has checked the login: X-Forwarded-User, X-Amzn-Oidc-Data.
_CREDENTIAL = re.compile(
    r"authorization|authenticat|credential"
    r"|\b(?:auth|cert|email|jwt|oidc|principal|username|(?<!fetch-)user(?!-agent))\b"
)
# A probe has no body, and must not be answered with 206, 304, 412 or 416.
_NOT_FOR_PROBES = frozenset(
    "cookie content-length content-type transfer-encoding expect range if-range if-match "
    "if-none-match if-modified-since if-unmodified-since".split()
)
_ACCEPTED_BY_BROWSERS = ("text/html", "application/xhtml+xml", "image/", "text/css")


class Sender(Protocol):
    """What an adapter knows of a request as it came in. Header names are in lower case."""

    def header(self, name: str) -> str:
        """Return its value, or an empty string."""

    def header_names(self) -> Iterable[str]: ...

    def logins(self) -> Iterable[object]:
        """Yield what a layer outside has left as the user or the session."""


class Browser:
    """A browser that is not logged in. The tools and ``canonicalize`` think of this sender."""

    def header(self, name: str) -> str:
        return "text/html" if name == "accept" else ""

    def header_names(self) -> Iterable[str]:
        return ["accept"]

    def logins(self) -> Iterable[object]:
        return ()


@lru_cache(256)
def is_credential(header: str) -> bool:
    """True for ``Authorization``, and for any header that does its job. A cookie is none."""
    return bool(_CREDENTIAL.search(header)) or names_a_secret(header)


def is_kept_from_probes(header: str) -> bool:
    return header in _NOT_FOR_PROBES or is_credential(header)


def has_credential(sender: Sender) -> bool:
    return any(map(is_credential, sender.header_names()))


def is_browser(sender: Sender) -> bool:
    if sender.header("cookie") or sender.header("sec-fetch-dest") not in ("", "empty"):
        return True
    return sender.header("accept").lower().startswith(_ACCEPTED_BY_BROWSERS)


def is_logged_in_outside(sender: Sender) -> bool:
    """If so, a probe would be the user's even without the headers."""
    try:
        return any(map(_is_somebody, sender.logins()))
    except Exception:  # A user that is loaded on first use may need a database, or a thread.
        return True


def _is_somebody(login: object) -> bool:
    if login is None or isinstance(login, str | dict):
        return bool(login)
    return bool(getattr(login, "is_authenticated", True))
