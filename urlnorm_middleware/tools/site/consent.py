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
    """Return the names of the headers that should make a site show its members' pages.

    Any other login header may only get the client through a firewall. So does Basic auth beside a
    cookie: it is the password of a staging site, whose refusal would say nothing about the cookie.
    """
    if "cookie" in headers and headers.get("authorization", "").lower().startswith("basic"):
        return ["cookie"]
    return [name for name in ("cookie", "authorization") if name in headers]
