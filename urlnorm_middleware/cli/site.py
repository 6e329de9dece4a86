"""Follow links on a live site as a browser would, but only to the hosts that were given."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field

import httpx

from ..core.conclusion import REDIRECT_BY
from .errors import CannotRun

_MAX_HOPS = 5
_CONCURRENCY = 4
_REQUEST_SECONDS = 10

_USUAL_HEADERS = {"User-Agent": "urlnorm check", "Accept": "text/html,*/*;q=0.8"}
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~](?:[\t -~]*[!-~])?)[ \t]*", re.ASCII)


@dataclass
class Trail:
    """Where a link led."""

    urls: list[httpx.URL]
    statuses: list[int] = field(default_factory=list)
    are_ours: list[bool] = field(default_factory=list)
    """For each redirect, whether the middleware sent it."""
    is_loop: bool = False
    error: str | None = None

    @property
    def is_served(self) -> bool:
        return self.error is None and 200 <= self.statuses[-1] < 300


def parse_headers(lines: list[str]) -> httpx.Headers:
    matches = [_HEADER.fullmatch(line) for line in lines]
    if None in matches:  # Not quoted in the message: it may hold a secret.
        number = matches.index(None) + 1
        raise CannotRun(f"--header number {number} is not 'Name: value' in quotes, in ASCII")
    return httpx.Headers([(match[1], match[2]) for match in matches if match])


def without_login(url: httpx.URL) -> httpx.URL:
    return url.copy_with(username="", password="")


class Site:
    def __init__(self, pages: Iterable[httpx.URL], headers: httpx.Headers) -> None:
        # No proxy from the environment: that would be a host that nobody named.
        context = httpx.create_ssl_context()
        self.client = httpx.AsyncClient(verify=context, trust_env=False, timeout=None)
        self._slots = asyncio.Semaphore(_CONCURRENCY)
        self._secrets: dict[tuple[str, int | None], httpx.Headers] = {}
        for page in pages:
            secrets = self._secrets.setdefault((page.host, page.port), headers.copy())
            if page.userinfo:
                login = b64encode(f"{page.username}:{page.password}".encode()).decode()
                secrets["Authorization"] = f"Basic {login}"

    async def follow(self, url: httpx.URL) -> Trail:
        trail, cookies = Trail([url]), httpx.Cookies()
        seen: set[object] = set()
        try:
            while not (trail.error or trail.is_loop):
                request = self._request(trail, cookies)
                # With a new cookie, the same address is another request.
                state = request.url, request.headers.get("Cookie")
                trail.is_loop = state in seen or len(seen) > _MAX_HOPS
                seen.add(state)
                if not trail.is_loop and not await self._get(request, trail, cookies):
                    break
        except TimeoutError:
            trail.error = f"no answer within {_REQUEST_SECONDS} s"
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            trail.error = f"the request failed: {str(error) or type(error).__name__}"
        return trail

    def _request(self, trail: Trail, cookies: httpx.Cookies) -> httpx.Request:
        url = trail.urls[-1]
        request = httpx.Request("GET", url, headers=_USUAL_HEADERS, cookies=cookies)
        if url.scheme == "https" or trail.urls[0].scheme == "http":  # Never newly in the clear.
            secrets = self._secrets[url.host, url.port]
            both = [each["Cookie"] for each in (secrets, request.headers) if "Cookie" in each]
            request.headers.update(secrets)
            request.headers.update({"Cookie": "; ".join(both)} if both else {})
        return request

    async def _get(self, request: httpx.Request, trail: Trail, cookies: httpx.Cookies) -> bool:
        """Send a request without candidate the body, and tell whether it was redirected."""
        async with self._slots, asyncio.timeout(_REQUEST_SECONDS):
            response = await self.client.send(request, stream=True)
            await response.aclose()
        trail.statuses.append(response.status_code)
        if response.next_request is None:
            return False
        cookies.extract_cookies(response)
        trail.are_ours.append(response.headers.get(REDIRECT_BY[0]) == REDIRECT_BY[1])
        trail.urls.append(location := without_login(response.next_request.url))
        if (location.host, location.port) not in self._secrets:
            trail.error = f"it redirects to {location.netloc.decode()}, which was not given"
        return True
