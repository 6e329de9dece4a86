"""The origins that the command may request, and the user's headers for each of them."""

import httpx

_Origin = tuple[str, bytes, int | None]


class Logins:
    def __init__(self) -> None:
        self._headers: dict[_Origin, httpx.Headers] = {}

    def add(self, url: httpx.URL, headers: httpx.Headers) -> None:
        """Allow a URL's origin, with these headers and basic auth from the URL's user, if any."""
        own = self._headers.setdefault((url.scheme, url.raw_host, url.port), headers.copy())
        if url.userinfo:
            flow = httpx.BasicAuth(url.username, url.password).auth_flow(httpx.Request("", url))
            own["Authorization"] = next(flow).headers["Authorization"]

    def allows(self, url: httpx.URL) -> bool:
        """Tell whether a URL's host and port were added, under either scheme."""
        return any(
            (scheme, url.raw_host, url.port) in self._headers for scheme in ("http", "https")
        )

    def headers_for(self, url: httpx.URL) -> httpx.Headers:
        """Return a URL's headers. Those given for http also go to https, but not the reverse."""
        found = (
            self._headers.get((scheme, url.raw_host, url.port)) for scheme in (url.scheme, "http")
        )
        return next(filter(None, found), httpx.Headers())

    @property
    def has_login(self) -> bool:
        names = (name for headers in self._headers.values() for name in headers)
        return any(
            name not in ("host", "user-agent") and not name.startswith("accept") for name in names
        )
