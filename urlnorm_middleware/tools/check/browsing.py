"""Open a URL as a browser would: follow redirects and keep cookies. Stay on the given hosts."""

from dataclasses import dataclass

import httpx

from ...core.response import Response
from ..site.actions import actions_in, logs_out
from ..site.failures import NoResponse, is_from_gateway
from ..site.live import LiveClient, without_login
from ..site.pages import Page, no_body
from ..site.redirects import RedirectChain, follow

_MAX_REDIRECTS = 5
_BROWSER_HEADERS = {
    "User-Agent": "urlnorm check",
    "Accept": "text/html,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}


@dataclass
class Navigation:
    """The result of opening one URL."""

    url: httpx.URL
    chain: RedirectChain
    error: str | None
    """Why the last redirect could not be followed."""

    @property
    def responses(self) -> list[Response]:
        return [page.response for page in self.chain.pages]

    @property
    def statuses(self) -> list[int]:
        return [response.status for response in self.responses]


async def browse(client: LiveClient, url: httpx.URL) -> Navigation:
    browser = _Browser(client, url)
    chain = await follow(str(url), browser.get, browser.next_url, _MAX_REDIRECTS)
    return Navigation(url, chain, browser.error)


class _Browser:
    """The state of one navigation: its cookies, and why it stopped."""

    def __init__(self, client: LiveClient, first: httpx.URL) -> None:
        self._client = client
        self._first = first
        self._cookies = httpx.Cookies()
        self.error: str | None = None

    async def get(self, url: str) -> Page:
        request = self.request(httpx.URL(url))
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        target = request.url.raw_path.decode()
        page = await self._client.get(origin, target, no_body, request.headers)
        if is_from_gateway(page.response):
            raise NoResponse(page.what_happened)
        cookies = page.response.values("set-cookie")
        headers = [(b"set-cookie", cookie.encode("latin-1")) for cookie in cookies]
        self._cookies.extract_cookies(httpx.Response(200, headers=headers, request=request))
        return page

    def next_url(self, page: Page) -> str | None:
        """Return the URL that a page redirects to. If it must not be followed, set ``error``."""
        if page.location is None:
            return None
        try:
            url = without_login(httpx.URL(page.url).join(page.location))
        except (httpx.InvalidURL, ValueError) as error:
            self.error = f"the request failed: its Location is no URL: {error}"
            return None
        if not self._client.logins.allows(url):
            self.error = f"it redirects to {url.netloc.decode()}, which was not given"
            return None
        target, given = (each.raw_path.decode() for each in (url, self._first))
        if logs_out(target) or actions_in(target) - actions_in(given):
            self.error = f"it redirects to {url.path}, which looks like an action"
            return None
        return str(url)

    def request(self, url: httpx.URL) -> httpx.Request:
        """Build a request with the user's headers, and the user's and the site's cookies."""
        request = httpx.Request("GET", url, headers=_BROWSER_HEADERS, cookies=self._cookies)
        user_headers = self._client.logins.headers_for(url)
        cookies = [each["Cookie"] for each in (user_headers, request.headers) if "Cookie" in each]
        request.headers.update(user_headers)
        if cookies:
            request.headers["Cookie"] = "; ".join(cookies)
        return request
