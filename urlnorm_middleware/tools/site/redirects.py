"""Follow a link's redirects. The caller says how to ask, and how far it may go."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from .pages import Page


@dataclass(slots=True)
class Trail:
    """Where a link led: its own answer first, and then each answer on the way."""

    pages: list[Page]
    is_loop: bool = False

    @property
    def start(self) -> Page:
        return self.pages[0]

    @property
    def end(self) -> Page:
        return self.pages[-1]


async def follow(
    address: str,
    get: Callable[[str], Awaitable[Page]],
    onward: Callable[[Page], str | None],
    max_redirects: int,
) -> Trail:
    """``onward`` returns the address that a page redirects to, or ``None`` to end there."""
    pages: list[Page] = []
    seen: set[str] = set()
    while address not in seen and len(pages) <= max_redirects:
        page = await get(address)
        pages.append(page)
        following = onward(page)
        if following is None:
            return Trail(pages)
        seen.add(address)
        if page.answer.values("set-cookie"):  # With a new cookie, an address may answer anew.
            seen.clear()
        address = following
    return Trail(pages, is_loop=True)
