"""What counts as a login. The tools use one only with the user's consent.

An anonymous request does no more than any search engine's. A logged-in GET can change data in ways
that no rule foresees: opening a saved query runs it, and opening a message marks it as read.
"""

from collections.abc import Mapping

LOGIN_RISK = "a logged-in GET can change data, so use a copy of the site"


def is_login_header(name: str) -> bool:
    """Apps and proxies name their login headers freely, so all but a few harmless ones count."""
    name = name.lower()
    return not (name in ("user-agent", "host", "connection") or name.startswith("accept"))


def session_headers_in(headers: Mapping[str, str]) -> list[str]:
    """Return the names of the headers that hold a user's session: Cookie and Authorization.

    Other login headers may only get the client through a firewall. Basic auth that comes with a
    cookie is left out too: it is taken for a staging site's password. Without it every page would
    be refused, which would not show whether the cookie works.
    """
    if "cookie" in headers and headers.get("authorization", "").lower().startswith("basic"):
        return ["cookie"]
    return [name for name in ("cookie", "authorization") if name in headers]
