"""The canonical form of a link."""

import re

from .decision import Decider, Decision
from .policy import Policy
from .steps import Request
from .target import Target, escape_path, raw_text

_ALWAYS = Policy(when="always")

# RFC 3986 appendix B, but "//host/" without a scheme is a path, as it is in a request.
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.\-]*://[^/?#]*|)([^#]*)(.*)", re.DOTALL)


def canonicalize(url: str, policy: Policy | None = None) -> str:
    """Return a path or an absolute URL with its spaces spelled ``%20``.

    With no policy, this acts as ``when="always"``. With one, it makes the repairs that the
    policy makes without asking anyone. Scheme, host and fragment stay as they are.

    >>> canonicalize("/a+b?q=c d")
    '/a%20b?q=c%20d'
    """
    if not isinstance(url, str):
        raise TypeError(f"url must be a str, not {url!r}")
    decider = Decider(_ALWAYS if policy is None else policy)
    origin, target, fragment = split_url(url)
    is_rooted = target.startswith("/")
    if not is_rooted and ":" in re.split("[/?]", target, maxsplit=1)[0]:
        return url  # mailto:, tel: and the like have no path.
    if not is_rooted:
        target = f"/{target}"
    # A repair can move a path under another override, as a second redirect would find.
    while location := Decision(decider, link_request(target, decider)).location_without_asking():
        target = location
    return origin + (target if is_rooted else target[1:]) + fragment


def split_url(url: str) -> tuple[str, str, str]:
    """Split a URL into its scheme and host, its target, and its fragment."""
    return _URL.fullmatch(url).groups()  # type: ignore[union-attr,return-value]


def link_request(target: str, decider: Decider) -> Request:
    """Return the request that a click on a link makes."""
    sent, _, query = raw_text(target).partition("?")
    mount = decider.rules.public_mount or ""
    if not f"{sent}/".startswith(f"{mount}/"):
        mount = ""
    sent = sent.removeprefix(mount)
    return Request("GET", Target(mount, escape_path(sent), query, sent))
