"""What counts as a login. The tools use one only with the user's consent.

An anonymous request does no more than any search engine's. A logged-in GET can change data in ways
that no rule foresees: opening a saved query runs it, and opening a message marks it as read.
"""

LOGIN_RISK = "a logged-in GET can change data, so use a copy of the site"
SESSION_HEADERS = ("Cookie", "Authorization")
"""A site shows its members other pages because of these. Other logins may only pass a firewall."""


def is_login_header(name: str) -> bool:
    """Apps and proxies name their login headers freely, so all but a few harmless ones count."""
    name = name.lower()
    return not (name in ("user-agent", "host", "connection") or name.startswith("accept"))
