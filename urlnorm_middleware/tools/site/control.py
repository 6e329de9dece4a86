"""What an answer proves.

Sites say "missing" in many ways, and some serve any name. So an answer means something only if it
differs from that of a control: a made-up name beside the one in question.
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
from .addresses import path_of
from .pages import MAX_PAGE_BYTES, REFUSALS, Page, is_json
from .redirects import Trail
from .site import Site

_MADE_UP_BYTES = MADE_UP.encode()
# With three, one page in twenty that shows a random tip seemed to differ from itself.
_ANSWERS_TO_DIFFER = 8
_WORD_BREAKS = bytes.maketrans(b"<>\"'", b"    ")
_DIGIT = re.compile(r"(%..)|\d")
_EXTENSION = re.compile(r"(?:\.\w{1,4})?\Z")
_SEPARATORS = re.compile(r"(?:%..|[+_-])++")


class Unsteady(Exception):
    """A path gave another kind of answer when it was asked again, so nothing can be compared."""


def enough_to_compare(answer: Response) -> int:
    if is_text(answer):
        return MAX_PAGE_BYTES
    return 0 if is_event_stream(answer) else MAX_HEAD_BYTES


class Sample:
    """What one path answers: how it first did, and the words of all its answers so far."""

    def __init__(self, site: Site, trail: Trail) -> None:
        self.trail = trail
        self.path = trail.start.path
        self.end = trail.end
        self.is_missing = any(page.is_missing(site.rules) for page in trail.pages)
        self.answers = 0
        self.words_in_all: set[Hashable] = set()
        self.words_in_any: set[Hashable] = set()

    @property
    def is_served(self) -> bool:
        return self.end.is_served and not self.is_missing

    @property
    def is_served_here(self) -> bool:
        """True unless it is redirected to another page."""
        return self.is_served and stays_on_page(self.path, self.end.path)

    @property
    def is_redirected(self) -> bool:
        """True if it is sent to another page, whether or not we could follow."""
        return bool(self.end.location) or not stays_on_page(self.path, self.end.path)

    @property
    def may_exist(self) -> bool:
        """True if it is served, guarded, or sent on to where we cannot follow."""
        if self.is_missing or self.trail.is_loop:
            return False
        return self.end.is_served or self.end.answer.status in REFUSALS or bool(self.end.location)

    @property
    def outcome(self) -> Hashable:
        """Its last status and where it ends, as a made-up name beside it would share them."""
        if self.is_missing:
            return "missing"
        if self.trail.is_loop:
            return "loop"
        if self.end.location:
            place = self.end.location.partition("?")[0]
        else:
            place = "" if stays_on_page(self.path, self.end.path) else self.end.path
        return self.end.answer.status, place.lower().replace(MADE_UP, "")

    @property
    def repeats_made_up_name(self) -> bool:
        return _MADE_UP_BYTES in self.end.body.lower()

    def add(self, page: Page) -> None:
        words = _words(page)
        self.words_in_all = self.words_in_all & words if self.answers else words
        self.words_in_any |= words
        self.answers += 1


class Evidence:
    """The answers to some paths, all asked with one query."""

    def __init__(self, site: Site, query: str = "") -> None:
        self._site = site
        self._query = f"?{query}" if query else ""
        self._samples: dict[str, Sample] = {}

    async def ask(self, path: str) -> Sample | None:
        """Return what a path answers, or ``None`` if it must not be requested."""
        if path not in self._samples:
            if self._site.obstacle(path + self._query):
                return None
            self._samples[path] = await self._ask_afresh(path)
        return self._samples[path]

    async def control(self, path: str, other: str) -> Sample | None:
        """Ask for a name that is made up wherever a path differs from the other one."""
        return await self.ask(_made_up(path, other))

    async def exists(self, sample: Sample, other: str) -> bool:
        """Tell whether a path gets something that a made-up name beside it does not."""
        if not sample.may_exist:
            return False
        control = await self.control(sample.path, other)
        return control is not None and await self.differ(sample, control)

    async def differ(self, one: Sample, other: Sample) -> bool:
        """Two pages differ if a word is in all answers of one, and in none of the other's."""
        if one.outcome != other.outcome:
            return True
        if not one.is_served:
            return False
        for sample in (one, other):
            if not sample.answers:
                sample.add(sample.end)
        while one.words_in_all - other.words_in_any or other.words_in_all - one.words_in_any:
            behind = min(one, other, key=lambda sample: sample.answers)
            if behind.answers >= _ANSWERS_TO_DIFFER or not is_text(behind.end.answer):
                return True
            await self._ask_again(behind)
            # A page may take turns between two texts. If both paths were always asked in turn,
            # each would get just one of them, and they would seem to differ.
            if behind.answers == 2:
                await self._ask_again(behind)
        return False

    async def _ask_again(self, sample: Sample) -> None:
        again = await self._ask_afresh(sample.path)
        if again.outcome != sample.outcome:
            raise Unsteady
        sample.add(again.end)

    async def _ask_afresh(self, path: str) -> Sample:
        return Sample(self._site, await self._site.follow(path + self._query, enough_to_compare))


async def has_own_page(site: Site, target: str) -> bool:
    """Tell whether a target is served, and not just by a catch-all route."""
    path, evidence = path_of(target), Evidence(site, target.partition("?")[2])
    sample = await evidence.ask(path)
    if sample is None or not sample.is_served:
        return False
    # Only the segments with a space are made up, or else the last one.
    try:
        return await evidence.exists(sample, path.replace("%20", ""))
    except Unsteady:
        return False


def made_up_beside(path: str) -> str:
    """Return a made-up path that is the same for all paths that one route is likely to serve."""
    segments = [
        f"{MADE_UP}%20{MADE_UP}{_EXTENSION.search(segment)[0]}"  # type: ignore[index]
        if "%20" in segment
        else _DIGIT.sub(lambda found: found[1] or "1", segment)
        for segment in path.split("/")
    ]
    return "/".join(segments)


def is_text(answer: Response) -> bool:
    return is_html(answer) or is_json(answer)


def _words(page: Page) -> set[Hashable]:
    """The whole body counts as one more word, so that the order of the others matters too."""
    size = enough_to_compare(page.answer)
    if not is_text(page.answer):
        is_cut = page.is_cut or len(page.body) > size  # Of a large file we have only the start.
        lengths = page.answer.values("content-length") if is_cut else []
        return {(hash(page.body[:size].replace(_MADE_UP_BYTES, b"")), *lengths)}
    # A page that only repeats the name that it was asked for is the same page for any name.
    text = page.body.lower().replace(_MADE_UP_BYTES, b"")
    return {hash(text), *text.translate(_WORD_BREAKS).split()}


def _made_up(path: str, other: str) -> str:
    """Change as little as possible, since a route may go by a folder, an ID or an extension."""
    segments, others = path.split("/"), other.split("/")
    kept = set(map(decode, others))  # Such as a folder with a real plus.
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
    """Put the word behind the first separator that differs, or else before the extension."""
    for separator in _SEPARATORS.finditer(segment):
        if not counterpart.startswith(segment[: separator.end()]):
            return segment[: separator.end()] + MADE_UP + segment[separator.end() :]
    name, dot, extension = segment.rpartition(".")
    return name + MADE_UP + dot + extension if name else segment + MADE_UP
