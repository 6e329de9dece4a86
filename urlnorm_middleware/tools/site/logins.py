"""The hosts that the command may ask, and which of the user's secrets go to each."""

import httpx

from ...core.sender import is_credential

_Origin = tuple[str, bytes, int | None]


class Logins:
    def __init__(self) -> None:
        self._headers: dict[_Origin, httpx.Headers] = {}

    def add(self, url: httpx.URL, headers: httpx.Headers) -> None:
        """Allow a URL's origin. It gets these headers, and the login that the URL holds."""
        own = self._headers.setdefault((url.scheme, url.raw_host, url.port), headers.copy())
        if url.userinfo:
            flow = httpx.BasicAuth(url.username, url.password).auth_flow(httpx.Request("", url))
            own["Authorization"] = next(flow).headers["Authorization"]

    def allows(self, url: httpx.URL) -> bool:
        return any(
            (scheme, url.raw_host, url.port) in self._headers for scheme in ("http", "https")
        )

    def headers_for(self, url: httpx.URL) -> httpx.Headers:
        """What was given for http may go to https, but not the other way."""
        found = (
            self._headers.get((scheme, url.raw_host, url.port)) for scheme in (url.scheme, "http")
        )
        return next(filter(None, found), httpx.Headers())

    @property
    def has_login(self) -> bool:
        names = (name for headers in self._headers.values() for name in headers)
        return any(name == "cookie" or is_credential(name) for name in names)
