"""The canonical form of a link."""

import re

from .core.decision import decide_without_evidence
from .core.request import Request
from .core.rules import Rules
from .core.sender import Browser
from .core.target import Target
from .policy import Policy
from .spelling.escapes import has_odd_segment
from .spelling.legal import as_a_browser_reads, escape_path, raw_text
from .spelling.marks import strip_blanks

_DEFAULT = Policy()
_BROWSER = Browser()

# RFC 3986 appendix B, but "//host/" without a scheme is a path, as it is in a request.
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.\-]*://[^/?#]*|)([^#]*)(.*)", re.DOTALL)


def canonicalize(url: str, policy: Policy | None = None) -> str:
    """Return a path or an absolute URL with its spaces spelled ``%20``.

    It makes only repairs that need no answer from the app, so by default it changes no URL that may
    work. It drops blanks that were pasted around the link, and any tab or line break. Scheme, host
    and fragment stay as they are.

    >>> canonicalize("/1+1 game?q=c d")
    '/1+1%20game?q=c%20d'
    """
    if not isinstance(url, str):
        raise TypeError(f"url must be a str, not {url!r}")
    rules = _rules_of(_DEFAULT if policy is None else policy)
    url = as_a_browser_reads(url if url.isascii() else strip_blanks(url))
    origin, target, fragment = split_url(url)
    is_rooted = target.startswith("/")
    if not is_rooted and ":" in re.split("[/?]", target, maxsplit=1)[0]:
        return url  # mailto:, tel: and the like have no path.
    if "\\" in origin + target.partition("?")[0]:
        return url  # A browser reads that as a slash, and other clients do not.
    if not is_rooted:
        target = f"/{target}"
    request = request_for(target, rules)
    # Escape the literal spaces of a path such as "../a b" here, since the loop skips such paths.
    if has_odd_segment(request.target.path) and not request.is_excluded(request.target.path):
        target = target.replace(" ", "%20")
    # The repaired path may fall under another override, which may repair it further.
    while location := _location_without_evidence(request):
        target, request = location, request_for(location, rules)
    return origin + (target if is_rooted else target[1:]) + fragment


def _rules_of(policy: Policy) -> Rules:
    """Make the rules once for each policy, as a template calls this for every link."""
    rules: Rules | None = getattr(policy, "_rules", None)
    if rules is None:
        rules = vars(policy)["_rules"] = Rules(policy)
    return rules


def _location_without_evidence(request: Request) -> str | None:
    if decision := decide_without_evidence(request):
        path = decision.path
    else:
        path = request.target.path if request.needs_respelling else None
    if path is None or request.redirect_obstacle(path):
        return None
    return request.target.mount + request.location(path).removeprefix(request.mount)


def split_url(url: str) -> tuple[str, str, str]:
    """Split a URL into its scheme and host, its target, and its fragment."""
    return _URL.fullmatch(url).groups()  # type: ignore[union-attr,return-value]


def request_for(target: str, rules: Rules) -> Request:
    """Return the request that a click on a link makes."""
    sent, _, query = raw_text(target).partition("?")
    mount = rules.public_mount or ""
    if not f"{sent}/".startswith(f"{mount}/"):
        mount = ""
    sent = sent.removeprefix(mount)
    return Request(
        rules, "GET", Target(mount, escape_path(sent), query, sent), _BROWSER, is_probe=False
    )
