"""What the parsers of all formats share: their output, and their time limit."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic

from ...site.failures import Unreadable
from .places import ANCHORS, RawLink

_PARSE_SECONDS = 30
_SECONDS_BETWEEN_PAUSES = 0.01
_LEADS_NOWHERE = re.compile(r"#|javascript:|\Z")
_LOOKS_LIKE_A_LINK = re.compile(r"/(?!\s)|https?://", re.IGNORECASE)


@dataclass(slots=True)
class ParsedBody:
    links: list[RawLink] = field(default_factory=list)
    base: str = ""
    """The value of ``<base href>``."""
    charset: str = "utf-8"
    own_urls: list[str] = field(default_factory=list)
    """The page's canonical link and ``og:url``."""
    has_script: bool = False
    text: str = ""
    """The visible text. HTML has it only if the caller asked for it."""
    problem: str | None = None
    """Why only a part of the body could be parsed."""

    @property
    def needs_scripts(self) -> bool:
        """True for a page that has a script, and no ``<a>`` that leads anywhere without one."""
        anchors = (text.strip().lower() for text, place in self.links if place in ANCHORS)
        return self.has_script and all(_LEADS_NOWHERE.match(text) for text in anchors)


class Deadline:
    """The time limit for parsing one response. It also lets other requests run in between."""

    def __init__(self, pause: Callable[[float], Awaitable[None]]) -> None:
        self._pause = pause
        self._seconds_left = float(_PARSE_SECONDS)
        self._resumed = monotonic()

    async def check(self) -> None:
        seconds = monotonic() - self._resumed
        if seconds > _SECONDS_BETWEEN_PAUSES:
            await self._pause(seconds)
            self._resumed = monotonic()
            self._seconds_left -= seconds
            if self._seconds_left < 0:
                raise Unreadable("it takes too long to parse")


def looks_like_a_link(text: str) -> bool:
    """True for a path or a web URL. Not for "/ month" from a price: a site may have "/month"."""
    return bool(_LOOKS_LIKE_A_LINK.match(text))
