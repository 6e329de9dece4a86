"""The origins that the command may request, and the user's headers for each of them."""

import httpx

from .consent import is_login_header, session_headers_in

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
        return any(is_login_header(name) for headers in self._headers.values() for name in headers)

    def without_session(self) -> "Logins | None":
        """Return a copy without the session headers, or ``None`` if there are none."""
        anonymous = Logins()
        for origin, headers in self._headers.items():
            kept = anonymous._headers[origin] = headers.copy()
            for name in session_headers_in(headers):
                del kept[name]
        return None if anonymous._headers == self._headers else anonymous
