"""Open a URL as a browser would, with cookies along its redirects, but only at given hosts."""

from dataclasses import dataclass

import httpx

from ...core.response import Response
from ..site.actions import actions_in, logs_out
from ..site.failures import NoAnswer, is_no_answer
from ..site.live import LiveClient, without_login
from ..site.pages import Page, no_body
from ..site.redirects import Trail, follow

_MAX_REDIRECTS = 5
_BROWSER_HEADERS = {
    "User-Agent": "urlnorm check",
    "Accept": "text/html,*/*;q=0.8",
    "Sec-Fetch-Dest": "document",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}


@dataclass
class Journey:
    url: httpx.URL
    trail: Trail
    error: str | None
    """Why the last redirect could not be followed."""

    @property
    def answers(self) -> list[Response]:
        return [page.answer for page in self.trail.pages]

    @property
    def statuses(self) -> list[int]:
        return [answer.status for answer in self.answers]


async def browse(client: LiveClient, url: httpx.URL) -> Journey:
    tab = _Tab(client, url)
    trail = await follow(str(url), tab.get, tab.onward, _MAX_REDIRECTS)
    return Journey(url, trail, tab.error)


class _Tab:
    def __init__(self, client: LiveClient, first: httpx.URL) -> None:
        self._client = client
        self._first = first
        self._cookies = httpx.Cookies()
        self.error: str | None = None

    async def get(self, address: str) -> Page:
        request = self.request(httpx.URL(address))
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        target = request.url.raw_path.decode()
        page = await self._client.get(origin, target, no_body, request.headers)
        if is_no_answer(page.answer):
            raise NoAnswer(page.what_happened)
        cookies = page.answer.values("set-cookie")
        headers = [(b"set-cookie", cookie.encode("latin-1")) for cookie in cookies]
        self._cookies.extract_cookies(httpx.Response(200, headers=headers, request=request))
        return page

    def onward(self, page: Page) -> str | None:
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
            self.error = f"it redirects to {url.path}, which may act and is not requested"
            return None
        return str(url)

    def request(self, url: httpx.URL) -> httpx.Request:
        request = httpx.Request("GET", url, headers=_BROWSER_HEADERS, cookies=self._cookies)
        secrets = self._client.logins.headers_for(url)
        cookies = [each["Cookie"] for each in (secrets, request.headers) if "Cookie" in each]
        request.headers.update(secrets)
        if cookies:
            request.headers["Cookie"] = "; ".join(cookies)
        return request
