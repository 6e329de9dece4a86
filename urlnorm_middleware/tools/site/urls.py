"""Resolve links as a browser does, and tell whether they are on the site.

A *link* here is a resolved path and query in which raw spaces are kept, so that they can be
reported. A *target* is what a browser requests for that link.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import quote

from ada_url import check_url, join_url

from ...core.target import MAX_LENGTH
from ...spelling.legal import (
    as_a_browser_reads,
    escape_path,
    escape_path_characters,
    escape_query,
    escape_query_characters,
)
from ..offline.masking import without_secrets

# The URL parser would escape a raw space, so this noncharacter replaces it during parsing.
_PLACEHOLDER, _ESCAPED_PLACEHOLDER = "\ufdd0", "%EF%B7%90"
_PLAIN_PATH = re.compile(r"(?:/[\w-][\w.-]{0,99}+){1,20}+/?", re.ASCII)
_WEB_URL = re.compile(r"(https?)://(?:[^/@]*@)?([^/]+)([^?#]*)(?:\?([^#]*))?(?:#(.*))?")
_QUERY = re.compile(r"\A([^?#]*+)([^#]*+)")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,3}\Z")


class ResolvedURL(NamedTuple):
    scheme: str
    host: str
    """Includes the port, unless that is the scheme's default."""
    link: str
    """The path and query, percent-encoded except for raw spaces and stray percent signs."""

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"


class SiteURLs:
    """The origin that requests are sent to, and all host names that count as the same site."""

    def __init__(self, url: str, other_names: Iterable[str] = ()) -> None:
        resolved = resolve_url(url, url)
        if resolved is None:
            raise ValueError(
                f"{without_secrets(url)} is not an http or https URL that a browser could open"
            )
        self.origin = resolved.origin
        self.hosts = frozenset([resolved.host, *map(_parse_host, other_names)])
        self.root = f"{self.origin}/"
        self.home = resolved

    def add_host(self, host: str) -> None:
        self.hosts |= {host}

    def resolve_url(self, base: str, text: str, charset: str) -> ResolvedURL | None:
        """Resolve a link, with a shortcut for plain absolute paths, which most links are."""
        if _PLAIN_PATH.fullmatch(text) and base.startswith(self.root):
            return ResolvedURL(self.home.scheme, self.home.host, text)
        return resolve_url(base, text, charset)

    def resolve_on_site(self, base: str, text: str) -> str | None:
        """Return the path and query that a link's text leads to, if that is on this site."""
        resolved = resolve_url(base, text)
        return resolved.link if resolved and resolved.host in self.hosts else None

    def resolve_start(self, url: str) -> str:
        """Return the target of a start page. Raise ``ValueError`` if it has another origin."""
        resolved = resolve_url(self.root, url)
        if resolved is None or resolved.origin != self.origin:
            raise ValueError(
                f"the start pages must be on one site, but {without_secrets(url)} is "
                f"not on {self.origin}"
            )
        return target_of(resolved.link)


def resolve_url(base: str, text: str, charset: str = "utf-8") -> ResolvedURL | None:
    """Resolve a link by the URL Standard. Return ``None`` if it is not http(s), or too long."""
    text = as_a_browser_reads(text)
    if not (text.isascii() or charset.startswith("utf")):
        text = _QUERY.sub(lambda found: found[1] + _encode_query(found[2], charset), text)
    try:
        url = join_url(base.replace(" ", _PLACEHOLDER), text.replace(" ", _PLACEHOLDER))
    except ValueError:
        return None
    parts = _WEB_URL.fullmatch(url)
    if parts is None:
        return None
    scheme, host, path, query, fragment = parts.groups()
    link = _escape_except_spaces(path, escape_path_characters)
    if query:
        link += f"?{_escape_except_spaces(query, escape_query_characters)}"
    elif fragment and " " in link and (link.endswith(" ") or _EXTENSION.search(fragment)):
        # The "#" is probably part of an unencoded file name, as in "Model #5.pdf".
        link += f"#{_escape_except_spaces(fragment, escape_path_characters)}"
    return ResolvedURL(scheme, host, link) if len(link) <= MAX_LENGTH else None


def is_malformed(link: str) -> bool:
    """Tell whether a link starts like an http(s) URL, but no browser can parse it."""
    url = f"https:{link}" if link.startswith("//") else link
    return url.lower().startswith(("http:", "https:")) and not check_url(url)


def target_of(link: str) -> str:
    """Return what a browser requests for a link."""
    return link.partition("#")[0].replace(" ", "%20")


def path_of(link: str) -> str:
    """Return the path that a browser requests for a link, with any stray ``%`` encoded."""
    return escape_path(target_of(link).partition("?")[0])


def legal_target_of(link: str) -> str:
    """Return the path and query that a browser requests, with any stray ``%`` encoded."""
    _, mark, query = target_of(link).partition("?")
    return path_of(link) + mark + escape_query(query)


def _encode_query(query: str, charset: str) -> str:
    """Percent-encode a query in its page's charset, as browsers do. Paths always use UTF-8."""
    return _NOT_ASCII.sub(lambda text: quote(text[0], "", charset, "xmlcharrefreplace"), query)


def _escape_except_spaces(text: str, escape: Callable[[str], str]) -> str:
    """Percent-encode part of a parsed URL, and put its raw spaces back."""
    return escape(text).replace(_ESCAPED_PLACEHOLDER, " ")


def _parse_host(name: str) -> str:
    url = name if "//" in name else f"https://{name}"
    resolved = resolve_url("https://invalid/", url)
    if resolved is None:
        raise ValueError("a host must be a name such as example.org or example.org:8080")
    return resolved.host
