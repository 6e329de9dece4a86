"""Follow a link's redirects as a browser would, but only to the hosts that were given."""

from dataclasses import dataclass, field

import httpx

from ..core.conclusion import REDIRECT_BY
from ..core.steps import Answer
from .fetching import REDIRECTS, NoAnswer, TooBusy
from .live import Client, without_login

_MAX_HOPS = 5
_BROWSER_HEADERS = {
    "User-Agent": "urlnorm check",
    "Accept": "text/html,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}
# These come from a rate limit or a gateway, and say nothing about the link.
_FAILURES = {429: TooBusy, 408: NoAnswer, 502: NoAnswer, 503: NoAnswer, 504: NoAnswer}


@dataclass
class Trail:
    """Where a link led."""

    urls: list[httpx.URL]
    answers: list[Answer] = field(default_factory=list)
    is_loop: bool = False
    error: str | None = None

    @property
    def statuses(self) -> list[int]:
        return [answer.status for answer in self.answers]

    @property
    def is_served(self) -> bool:
        return self.error is None and 200 <= self.answers[-1].status < 300


def is_ours(redirect: Answer) -> bool:
    return REDIRECT_BY[1] in redirect.values(REDIRECT_BY[0].lower())


async def follow(client: Client, url: httpx.URL) -> Trail:
    trail, cookies = Trail([url]), httpx.Cookies()
    seen: set[object] = set()
    while not trail.error:
        request = _request(client, trail, cookies)
        state = request.url, request.headers.get("Cookie")  # A new cookie makes it another request.
        if state in seen or len(seen) > _MAX_HOPS:
            trail.is_loop = True
            break
        seen.add(state)
        answer, _ = await client.send(request, lambda answer: 0)
        if failure := _FAILURES.get(answer.status):
            raise failure(f"it answered {answer.status}")
        trail.answers.append(answer)
        if answer.status not in REDIRECTS or not answer.values("location"):
            break
        headers = [(name, value.encode("latin-1")) for name, value in answer.headers]
        response = httpx.Response(answer.status, headers=headers, request=request)  # type: ignore[arg-type]
        cookies.extract_cookies(response)
        try:
            location = without_login(request.url.join(response.headers["location"]))
        except (httpx.InvalidURL, ValueError) as error:
            trail.error = f"the request failed: its Location is no URL: {error}"
            break
        trail.urls.append(location)
        if (location.host, location.port) not in client.secrets:
            trail.error = f"it redirects to {location.netloc.decode()}, which was not given"
    return trail


def _request(client: Client, trail: Trail, cookies: httpx.Cookies) -> httpx.Request:
    url = trail.urls[-1]
    request = httpx.Request("GET", url, headers=_BROWSER_HEADERS, cookies=cookies)
    if url.scheme == "https" or trail.urls[0].scheme == "http":  # No secret leaves https for http.
        secrets = client.secrets[url.host, url.port]
        both = [each["Cookie"] for each in (secrets, request.headers) if "Cookie" in each]
        request.headers.update(secrets)
        request.headers.update({"Cookie": "; ".join(both)} if both else {})
    return request
