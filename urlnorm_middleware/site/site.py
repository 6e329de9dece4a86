"""One site: which links are its own, which of them may be requested, and what they answer."""

import gzip
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO
from urllib.parse import SplitResult, urljoin, urlsplit

from protego import Protego

from ..core.evidence import is_success, says_missing
from ..core.rules import Rules
from ..core.steps import Answer
from ..core.target import MAX_LENGTH
from ..links import click
from ..spelling.legal import as_a_browser_reads, escape_path, escape_query, raw_text
from .fetching import REDIRECTS, Fetch, Limit, NoAnswer, ServerError, TooBusy, Unreadable

MAX_HOPS = 10

_ROBOT_NAME = "urlnorm"
_MAX_ROBOTS_BYTES = 500 * 1024  # RFC 9309 §2.5
_FAILURES = {429: TooBusy, 503: NoAnswer}
_CODINGS = {"", "gzip", "x-gzip", "identity"}
_PLAIN_PATH = re.compile(r"(?:/[\w-][\w.-]{0,99}+){1,20}+/?", re.ASCII)
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Following one of these would end the session that the crawl was given.
_LOG_OUT = re.compile(r"/(?:log|sign)[-_]?(?:out|off)(?:\.\w+)?/?(?:\?|\Z)", re.IGNORECASE)


@dataclass(slots=True)
class Page:
    target: str
    answer: Answer
    body: bytes  # Unpacked, and no longer than the limit.
    is_cut: bool
    trail: tuple[str, ...] = ()  # The targets that it was redirected to on the way here.

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def is_served(self) -> bool:
        return is_success(self.answer)

    @property
    def location(self) -> str | None:
        is_redirect = self.answer.status in REDIRECTS
        return header_text(next(iter(self.answer.values("location")), "")) if is_redirect else None


class Site:
    def __init__(self, url: str, fetch: Fetch, rules: Rules, hosts: Iterable[str] = ()) -> None:
        address = urlsplit(url)
        self.origin = f"{address.scheme}://{address.netloc}"
        self._root = f"{self.origin}/"
        self.rules = rules
        self.blocked = 0
        """How often robots.txt has forbidden a request."""
        self._fetch = fetch
        self._hosts = {_host_of(address), *map(_parse_host, hosts)}
        self._robots: Protego | None = None

    def resolve(self, base: str, link: str) -> str | None:
        """Return the path and query that a link leads to, if that is on this site.

        They are legal URL text, except that a literal space stays.
        """
        if base.startswith(self._root) and _PLAIN_PATH.fullmatch(link):  # Most links are.
            return link
        before, mark, query = as_a_browser_reads(link).partition("#")[0].partition("?")
        try:
            url = urlsplit(urljoin(base, before.replace("\\", "/") + mark + query))
            if url.scheme not in _DEFAULT_PORTS or _host_of(url) not in self._hosts:
                return None
        except ValueError:
            return None
        target = " ".join(escape_path(raw_text(part)) for part in (url.path or "/").split(" "))
        if url.query:
            target += "?" + " ".join(escape_query(raw_text(part)) for part in url.query.split(" "))
        # To a client, "//name" would be another host.
        return None if len(target) > MAX_LENGTH or target.startswith("//") else target

    def redirected_to(self, page: Page) -> str | None:
        """Return the target that a page redirects to, if we can follow it there."""
        if not (location := page.location):
            return None
        target = self.resolve(self.origin + page.target, location)
        # We would ask again at the same address, where it wants another scheme or name.
        is_elsewhere = "//" in location and not location.startswith((self.origin, "/"))
        return None if target == page.target and is_elsewhere else target

    def is_excluded(self, target: str) -> bool:
        if not self.rules.has_exclusions:
            return False
        request = click(target, self.rules)
        return request.is_excluded(request.target.path)

    def allows(self, target: str) -> bool:
        if _LOG_OUT.search(target) or self.is_excluded(target):
            return False
        if self._robots is None or self._robots.can_fetch(self.origin + target, _ROBOT_NAME):
            return True
        self.blocked += 1
        return False

    async def read_robots(self, *, obey: bool) -> list[str]:
        """Return the URLs of the sitemaps that robots.txt names."""
        try:
            page = await self.follow("/robots.txt", lambda answer: _MAX_ROBOTS_BYTES)
        except ServerError as error:
            if obey:  # RFC 9309 §2.3.1.4: then everything is forbidden.
                raise Unreadable(f"{error}; to go on without it, pass --ignore-robots") from None
            return []
        robots = Protego.parse(page.body.decode("utf-8-sig", "replace") if page else "")
        self._robots = robots if obey and page and page.body else None
        return list(robots.sitemaps)

    async def get(self, target: str, limit: Limit) -> Page:
        """Request a target. Only a page that is served has a body."""

        def size(answer: Answer) -> int:
            return limit(answer) if is_success(answer) else 0

        answer, body = await self._fetch(target, size)
        if body and (codings := {*answer.values("content-encoding")} - _CODINGS):
            raise Unreadable(f"it is compressed with {codings.pop()}, which was not asked for")
        page = Page(target, answer, *_unpacked(body, size(answer)))
        if (answer.status >= 500 or answer.status == 429) and not self.is_missing(page):
            raise _FAILURES.get(answer.status, ServerError)(f"it answered {answer.status}")
        return page

    async def follow(self, target: str, limit: Limit) -> Page | None:
        """Return the page that a target's redirects end at, or ``None`` if it is off limits."""
        trail: tuple[str, ...] = ()
        while len(trail) < MAX_HOPS:
            if not self.allows(target):
                return None
            page = await self.get(target, limit)
            if self.is_missing(page) or (written := self.redirected_to(page)) is None:
                return replace(page, trail=trail)
            target = escape_spaces(written)
            trail += (target,)
        raise Unreadable("it keeps redirecting")

    def is_missing(self, page: Page) -> bool:
        request = click(page.target, self.rules)
        return says_missing(request.policy, request.target.path, page.answer)


def escape_spaces(target: str) -> str:
    return target.replace(" ", "%20")


def header_text(value: str) -> str:
    """Browsers take a URL in a header for UTF-8."""
    with suppress(UnicodeError):
        return value.encode("latin-1").decode()
    return value


def _host_of(url: SplitResult) -> tuple[str | None, int | None]:
    return url.hostname, None if url.port == _DEFAULT_PORTS.get(url.scheme) else url.port


def _parse_host(name: str) -> tuple[str | None, int | None]:
    with suppress(ValueError):
        if (host := _host_of(urlsplit(name if "//" in name else f"https://{name}")))[0]:
            return host
    raise ValueError("a host must be a name such as example.org or example.org:8080")


def _unpacked(body: bytes, limit: int) -> tuple[bytes, bool]:
    """Return the body within its limit, and whether there was more."""
    is_cut = len(body) > limit
    for _ in range(2):  # A server may compress a sitemap that is a gzip file already.
        if body.startswith(b"\x1f\x8b"):
            try:
                body = gzip.GzipFile(fileobj=BytesIO(body)).read(limit + 1)
            except (EOFError, OSError, zlib.error) as error:
                if not is_cut:
                    raise Unreadable(f"its gzip is broken: {error}") from None
            is_cut = is_cut or len(body) > limit
    return body[:limit], is_cut
