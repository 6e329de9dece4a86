"""Where a link leads, as a browser resolves it, and whether that is on this site."""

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

# A browser escapes a raw space, but we have to report it. This character holds its place.
_SPACE, _ESCAPED_SPACE = "\ufdd0", "%EF%B7%90"
_PLAIN_PATH = re.compile(r"(?:/[\w-][\w.-]{0,99}+){1,20}+/?", re.ASCII)
_WEB_URL = re.compile(r"(https?)://(?:[^/@]*@)?([^/]+)([^?#]*)(?:\?([^#]*))?(?:#(.*))?")
_QUERY = re.compile(r"\A([^?#]*+)([^#]*+)")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,3}\Z")


class Address(NamedTuple):
    scheme: str
    host: str
    """With the port, unless that is the scheme's own."""
    link: str
    """The path and query. They are legal URL text, except that a raw space and a stray % stay."""

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"


class Addresses:
    """The address at which a site is asked, and the host names that mean this site."""

    def __init__(self, url: str, other_names: Iterable[str] = ()) -> None:
        address = locate(url, url)
        if address is None:
            raise ValueError(
                f"{without_secrets(url)} is not an http or https URL that a browser could open"
            )
        self.origin = address.origin
        self.hosts = frozenset([address.host, *map(_parse_host, other_names)])
        self.root = f"{self.origin}/"
        self.home = address

    def add_host(self, host: str) -> None:
        self.hosts |= {host}

    def locate(self, base: str, text: str, charset: str) -> Address | None:
        """Like the function, but faster for the plain paths that most links are."""
        if _PLAIN_PATH.fullmatch(text) and base.startswith(self.root):
            return Address(self.home.scheme, self.home.host, text)
        return locate(base, text, charset)

    def resolve(self, base: str, text: str) -> str | None:
        """Return the path and query that a link's text leads to, if that is on this site."""
        address = locate(base, text)
        return address.link if address and address.host in self.hosts else None

    def resolve_start(self, url: str) -> str:
        address = locate(self.root, url)
        if address is None or address.origin != self.origin:
            raise ValueError(
                f"the start pages must be on one site, but {without_secrets(url)} is "
                f"not on {self.origin}"
            )
        return target_of(address.link)


def locate(base: str, text: str, charset: str = "utf-8") -> Address | None:
    """Resolve a link as the URL Standard says. ``None`` if it is no web address, or too long."""
    text = as_a_browser_reads(text)
    if not (text.isascii() or charset.startswith("utf")):
        text = _QUERY.sub(lambda found: found[1] + _in_charset(found[2], charset), text)
    try:
        url = join_url(base.replace(" ", _SPACE), text.replace(" ", _SPACE))
    except ValueError:
        return None
    parts = _WEB_URL.fullmatch(url)
    if parts is None:
        return None
    scheme, host, path, query, fragment = parts.groups()
    link = _respell(path, escape_path_characters)
    if query:
        link += f"?{_respell(query, escape_query_characters)}"
    elif fragment and " " in link and (link.endswith(" ") or _EXTENSION.search(fragment)):
        # It is part of the name, as in "Model #5.pdf".
        link += f"#{_respell(fragment, escape_path_characters)}"
    return Address(scheme, host, link) if len(link) <= MAX_LENGTH else None


def is_malformed(link: str) -> bool:
    """Tell whether a link is meant for a host on the web, but no browser can parse it."""
    url = f"https:{link}" if link.startswith("//") else link
    return url.lower().startswith(("http:", "https:")) and not check_url(url)


def target_of(link: str) -> str:
    """Return what a browser requests for a link."""
    return link.partition("#")[0].replace(" ", "%20")


def path_of(link: str) -> str:
    """Return the path that a browser requests for a link, as legal URL text."""
    return escape_path(target_of(link).partition("?")[0])


def legal_target_of(link: str) -> str:
    _, mark, query = target_of(link).partition("?")
    return path_of(link) + mark + escape_query(query)


def _in_charset(query: str, charset: str) -> str:
    """A browser encodes a path as UTF-8, but a query in the charset of its page."""
    return _NOT_ASCII.sub(lambda text: quote(text[0], "", charset, "xmlcharrefreplace"), query)


def _respell(text: str, escape: Callable[[str], str]) -> str:
    return escape(text).replace(_ESCAPED_SPACE, " ")


def _parse_host(name: str) -> str:
    url = name if "//" in name else f"https://{name}"
    address = locate("https://invalid/", url)
    if address is None:
        raise ValueError("a host must be a name such as example.org or example.org:8080")
    return address.host
