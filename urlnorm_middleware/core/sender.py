"""Who sent a request: a browser or a program, and whether an outer layer has logged them in."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Protocol

_ACCEPTED_BY_BROWSERS = ("text/html", "application/xhtml+xml", "image/", "text/css")

# The upper-case environ keys that show a login. USER does not: wsgiref copies it from the process.
_SERVER_LOGIN = re.compile(r"(?!HTTP_)(?:\w+_)?REMOTE_USER|SSL_CLIENT_\w+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LOGIN_WORDS = frozenset(["user", "session", "auth", "identity", "principal", "claims"])
# These make a name mean something else: db_session, user_agent.
_OTHER_WORDS = frozenset(["db", "database", "agent"])


class Sender(Protocol):
    """What an adapter knows of a request as it came in."""

    def header(self, name: str) -> str:
        """Return the value of a header whose name is given in lower case, or an empty string."""

    def logins(self) -> Iterable[tuple[str, object]]:
        """Yield each key that ``names_a_login``, with the value that an outer layer gave it."""


class Browser:
    """A browser that is not logged in. The tools and ``canonicalize`` assume this sender."""

    def header(self, name: str) -> str:
        return "text/html" if name == "accept" else ""

    def logins(self) -> Iterable[tuple[str, object]]:
        return ()


def is_browser(sender: Sender) -> bool:
    """Guess from the headers. Search engines and the image proxies of mail services count too."""
    if sender.header("user-agent").startswith("Mozilla/") or sender.header("cookie"):
        return True
    return sender.header("accept").lower().startswith(_ACCEPTED_BY_BROWSERS)


@lru_cache(512)
def names_a_login(key: object) -> bool:
    """Tell whether a key of an environ, a scope or a state is one for a user or a session."""
    if not isinstance(key, str):
        return False
    if key.isupper():
        return bool(_SERVER_LOGIN.fullmatch(key))
    words = words_in(key)
    return bool(words & _LOGIN_WORDS) and not words & _OTHER_WORDS


def words_in(name: str) -> set[str]:
    """Return the words of a name such as ``user_id`` or ``APIKey``, in lower case."""
    return {word.lower() for word in _WORD.findall(name)}


def is_logged_in_outside(sender: Sender) -> bool:
    """Tell whether the app would take a probe for the user's request, even without its headers."""
    for key, value in sender.logins():
        if value is None or type(value) in (bool, int, list) or is_plain_dict(value):
            is_login = bool(value)
        elif type(value) is str:
            is_login = value not in ("", "NONE")  # Apache's SSL_CLIENT_VERIFY with no certificate.
        elif "session" in key.lower():
            is_login = bool(sender.header("cookie"))  # To look inside could load it, or raise.
        else:
            is_login = _is_authenticated(value)
        if is_login:
            return True
    return False


def is_plain_dict(value: object) -> bool:
    """Tell whether reading a value runs no code of its own. Even ``isinstance`` could run some."""
    kind: Any = type(value)
    return issubclass(kind, dict) and kind.__getitem__ is dict.__getitem__


def _is_authenticated(user: object) -> bool:
    try:
        # Starlette gives an anonymous request an "auth" whose scopes are empty.
        return bool(getattr(user, "is_authenticated", getattr(user, "scopes", True)))
    except Exception:  # A user that is loaded on first use may need a database, or a thread.
        return True
