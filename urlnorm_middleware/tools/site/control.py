"""Compare the response for a path with that for a control: a similar path that cannot exist.

A status alone proves little. Some sites answer a missing page with 403, a redirect or 200 (a soft
404), and a catch-all route serves any name. The control, such as ``/tags/New%20zqxjYork``, shows
what the site does with a name that it does not have. The ``zqxj`` in it is the *made-up word*.
"""

import re
from collections.abc import Hashable
from itertools import zip_longest

from ...core.evidence import is_event_stream
from ...core.head import MAX_HEAD_BYTES, is_html
from ...core.response import Response
from ...spelling.escapes import decode
from ..offline.repairs import stays_on_page
from ..offline.verdicts import MADE_UP
from .pages import MAX_PAGE_BYTES, REFUSALS, Page, is_json
from .redirects import RedirectChain
from .site import Site
from .urls import path_of

_MADE_UP_BYTES = MADE_UP.encode()
# Responses per path before two pages count as different. With only three, a page that shows a
# random tip seemed to differ from itself one time in twenty.
_RESPONSES_TO_DIFFER = 8
_WORD_BREAKS = bytes.maketrans(b"<>\"'", b"    ")
_DIGIT = re.compile(r"(%..)|\d")
_EXTENSION = re.compile(r"(?:\.\w{1,4})?\Z")
_SEPARATORS = re.compile(r"(?:%..|[+_-])++")


class UnstableResponse(Exception):
    """A path's status or destination changed between two requests, so it cannot be compared."""


def enough_to_compare(response: Response) -> int:
    """Return how many bytes of a body to read in order to compare it with another."""
    if is_text(response):
        return MAX_PAGE_BYTES
    return 0 if is_event_stream(response) else MAX_HEAD_BYTES


class Sample:
    """The first redirect chain for one path, and the words of all its responses so far."""

    def __init__(self, site: Site, chain: RedirectChain) -> None:
        self.chain = chain
        self.path = chain.start.path
        self.end = chain.end
        self.is_missing = any(page.is_missing(site.rules) for page in chain.pages)
        self.response_count = 0
        self.words_in_all: set[Hashable] = set()
        self.words_in_any: set[Hashable] = set()

    @property
    def is_served(self) -> bool:
        return self.end.is_served and not self.is_missing

    @property
    def is_served_in_place(self) -> bool:
        """True if it is served without a redirect to another page."""
        return self.is_served and stays_on_page(self.path, self.end.path)

    @property
    def is_redirected(self) -> bool:
        """True if it redirects to another page, whether or not that redirect was followed."""
        return bool(self.end.location) or not stays_on_page(self.path, self.end.path)

    @property
    def may_exist(self) -> bool:
        """True if it is served, gets 401 or 403, or ends in a redirect that was not followed."""
        if self.is_missing or self.chain.is_loop:
            return False
        return self.end.is_served or self.end.response.status in REFUSALS or bool(self.end.location)

    @property
    def outcome(self) -> Hashable:
        """Its final status and destination, without the made-up word, for comparing samples."""
        if self.is_missing:
            return "missing"
        if self.chain.is_loop:
            return "loop"
        if self.end.location:
            destination = self.end.location.partition("?")[0]
        else:
            destination = "" if stays_on_page(self.path, self.end.path) else self.end.path
        return self.end.response.status, destination.lower().replace(MADE_UP, "")

    @property
    def echoes_made_up_name(self) -> bool:
        """True if the body echoes the made-up word from a control's path."""
        return _MADE_UP_BYTES in self.end.body.lower()

    def add(self, page: Page) -> None:
        """Record the words of one more response."""
        words = _words(page)
        self.words_in_all = self.words_in_all & words if self.response_count else words
        self.words_in_any |= words
        self.response_count += 1


class Sampler:
    """Requests paths, all with the same query, and caches and compares their samples."""

    def __init__(self, site: Site, query: str = "") -> None:
        self._site = site
        self._query = f"?{query}" if query else ""
        self._samples: dict[str, Sample] = {}

    async def fetch(self, path: str) -> Sample | None:
        """Return the sample for a path, or ``None`` if the path must not be requested."""
        if path not in self._samples:
            if self._site.skip_reason(path + self._query):
                return None
            self._samples[path] = await self._fetch_uncached(path)
        return self._samples[path]

    async def control(self, path: str, other: str) -> Sample | None:
        """Fetch a path's control. The made-up word goes where the path differs from ``other``."""
        return await self.fetch(_control_path(path, other))

    async def exists(self, sample: Sample, other: str) -> bool:
        """Tell whether a sample may exist, and differs from its control (see ``control``)."""
        if not sample.may_exist:
            return False
        control = await self.control(sample.path, other)
        return control is not None and await self.differ(sample, control)

    async def differ(self, one: Sample, other: Sample) -> bool:
        """Tell whether two paths get different outcomes or different pages.

        Pages can have changing parts, so they are requested repeatedly. They differ if some word is
        in every response for one path, and in no response for the other.
        """
        if one.outcome != other.outcome:
            return True
        if not one.is_served:
            return False
        for sample in (one, other):
            if not sample.response_count:
                sample.add(sample.end)
        while one.words_in_all - other.words_in_any or other.words_in_all - one.words_in_any:
            sample = min(one, other, key=lambda each: each.response_count)
            if sample.response_count >= _RESPONSES_TO_DIFFER or not is_text(sample.end.response):
                return True
            await self._fetch_again(sample)
            # A page may alternate between two texts. If the two paths were requested strictly in
            # turn, each would always get the same text. One extra request prevents that.
            if sample.response_count == 2:
                await self._fetch_again(sample)
        return False

    async def _fetch_again(self, sample: Sample) -> None:
        again = await self._fetch_uncached(sample.path)
        if again.outcome != sample.outcome:
            raise UnstableResponse
        sample.add(again.end)

    async def _fetch_uncached(self, path: str) -> Sample:
        return Sample(self._site, await self._site.follow(path + self._query, enough_to_compare))


async def has_own_page(site: Site, target: str) -> bool:
    """Tell whether a target is served, and not just by a catch-all route."""
    path, sampler = path_of(target), Sampler(site, target.partition("?")[2])
    sample = await sampler.fetch(path)
    if sample is None or not sample.is_served:
        return False
    # The control changes the segments that have a space, or the last segment if none has.
    try:
        return await sampler.exists(sample, path.replace("%20", ""))
    except UnstableResponse:
        return False


def control_for_route(path: str) -> str:
    """Return a control path that is shared by all paths that the same route probably serves.

    Each segment with a space becomes a made-up name, and each digit in the others becomes 1.
    """
    segments = [
        f"{MADE_UP}%20{MADE_UP}{_EXTENSION.search(segment)[0]}"  # type: ignore[index]
        if "%20" in segment
        else _DIGIT.sub(lambda found: found[1] or "1", segment)
        for segment in path.split("/")
    ]
    return "/".join(segments)


def is_text(response: Response) -> bool:
    """Tell whether a response is HTML or JSON, which are compared word by word."""
    return is_html(response) or is_json(response)


def _words(page: Page) -> set[Hashable]:
    """Return the set by which a page is compared: its words, and a hash of the whole body.

    The hash makes the order of the words count. A file has only a hash, and its length if it was
    truncated.
    """
    size = enough_to_compare(page.response)
    if not is_text(page.response):
        is_truncated = page.is_truncated or len(page.body) > size
        lengths = page.response.values("content-length") if is_truncated else []
        return {(hash(page.body[:size].replace(_MADE_UP_BYTES, b"")), *lengths)}
    # Drop the made-up word, so that a page which only echoes its path equals its control.
    text = page.body.lower().replace(_MADE_UP_BYTES, b"")
    return {hash(text), *text.translate(_WORD_BREAKS).split()}


def _control_path(path: str, other: str) -> str:
    """Put the made-up word in each segment that ``other`` lacks, or else in the last one.

    The rest is kept, since the route may depend on a folder, an ID or an extension.
    """
    segments, others = path.split("/"), other.split("/")
    kept = set(map(decode, others))  # Shared segments, such as a folder with a real plus.
    changed = [
        _with_made_up_word(segment, counterpart)
        if segment and decode(segment) not in kept
        else segment
        for segment, counterpart in zip_longest(segments, others[: len(segments)], fillvalue="")
    ]
    if changed == segments:
        last = -2 if path.endswith("/") and path != "/" else -1
        changed[last] = _with_made_up_word(segments[last], segments[last])
    return "/".join(changed)


def _with_made_up_word(segment: str, counterpart: str) -> str:
    """Insert the made-up word after the first separator that differs, or before the extension."""
    for separator in _SEPARATORS.finditer(segment):
        if not counterpart.startswith(segment[: separator.end()]):
            return segment[: separator.end()] + MADE_UP + segment[separator.end() :]
    name, dot, extension = segment.rpartition(".")
    return name + MADE_UP + dot + extension if name else segment + MADE_UP
