"""Follow a chain of redirects."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from .pages import Page


@dataclass(slots=True)
class RedirectChain:
    """The response to a link, followed by the response to each redirect that was followed."""

    pages: list[Page]
    is_loop: bool = False

    @property
    def start(self) -> Page:
        return self.pages[0]

    @property
    def end(self) -> Page:
        return self.pages[-1]


async def follow(
    url: str,
    get: Callable[[str], Awaitable[Page]],
    next_url: Callable[[Page], str | None],
    max_redirects: int,
) -> RedirectChain:
    """Request a URL with ``get``, and follow its redirects. Too many count as a loop.

    ``next_url`` returns the URL that a page redirects to, or ``None`` to stop at that page.
    """
    pages: list[Page] = []
    seen: set[str] = set()
    while url not in seen and len(pages) <= max_redirects:
        page = await get(url)
        pages.append(page)
        destination = next_url(page)
        if destination is None:
            return RedirectChain(pages)
        seen.add(url)
        if page.response.values("set-cookie"):  # With a new cookie, a repeat is not yet a loop.
            seen.clear()
        url = destination
    return RedirectChain(pages, is_loop=True)
