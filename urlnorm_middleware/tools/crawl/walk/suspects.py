"""The suspects are the URLs that have a space or may be mangled. Findings are made from them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...offline.masking import without_secrets
from ...offline.verdicts import DEAD, Judgement
from ..extract.links import Link, Suspicion, has_space
from ..extract.places import LinkKind, Place

MAX_SOURCES = 10
MAX_SUSPICIOUS = 100_000

# How many URLs of one file are judged. Each page may link to it with another cache-busting query.
_QUERIES_OF_A_FILE = 3


@dataclass(slots=True)
class Occurrences:
    """How often a URL was found in one kind of place, and on which pages."""

    count: int = 0
    pages: dict[str, int] = field(default_factory=dict)
    """The first few of these pages, each with its number in the order of reading."""


@dataclass(slots=True)
class Suspect:
    occurrences: dict[Place, Occurrences] = field(default_factory=dict)
    judgement: Judgement | None = None
    baseline_pages: list[str] = field(default_factory=list)
    """All pages that link to the URL and that the baseline names."""


class Suspects:
    """The suspects, keyed by path and query: a path may work with one query and not another."""

    def __init__(self, is_baseline_page: Callable[[str], bool]) -> None:
        self._is_baseline_page = is_baseline_page
        self._last_page, self._page_number = "", 0
        self._mangled_count = 0
        self._judged_files: dict[tuple[str, bool], set[str]] = {}  # By path and is_speculative.
        self.by_url: dict[str, Suspect] = {}
        self.working: set[str] = set()
        """The URLs that proved to be right. They are dropped from ``by_url``, to save memory."""
        self.has_too_many = False

    def select_for_judging(self, link: Link) -> bool:
        """Tell whether to try a link's repairs: always for a page, for a file only a few times."""
        if link.purpose.kind >= LinkKind.PAGE:
            return True
        key = path_of_finding(link.url), link.purpose.is_speculative
        judged = self._judged_files.setdefault(key, set())
        if len(judged) < _QUERIES_OF_A_FILE:
            judged.add(link.url)
        return link.url in judged

    def add_occurrences(self, link: Link, page: str, count: int) -> None:
        if link.url not in self.by_url and link.url not in self.working:
            self._add(link)
        if page != self._last_page:
            self._last_page = page
            self._page_number += 1
        if suspect := self.by_url.get(link.url):
            occurrences = suspect.occurrences.setdefault(link.place, Occurrences())
            occurrences.count += count
            if len(occurrences.pages) < MAX_SOURCES:
                occurrences.pages.setdefault(page, self._page_number)
            if self._is_baseline_page(page):
                suspect.baseline_pages.append(page)

    def set_judgement(self, url: str, judgement: Judgement) -> None:
        if judgement.verdict == "working" and " " not in url:
            self.by_url.pop(url, None)
            self.working.add(url)
        elif url in self.by_url:
            self.by_url[url].judgement = judgement

    def redirected_like_made_up_names(self) -> list[str]:
        """Return the URLs with a space that redirect as a nonexistent path does, so may be dead."""
        return sorted(
            url
            for url, suspect in self.by_url.items()
            if suspect.judgement and suspect.judgement.is_like_made_up_name and has_space(url)
        )

    def _add(self, link: Link) -> None:
        _, is_speculative, suspicion = link.purpose
        if suspicion >= Suspicion.MANGLED:
            if self._mangled_count >= MAX_SUSPICIOUS:
                self.has_too_many = self.has_too_many or not is_speculative
                return
            self._mangled_count += 1
        judgement = DEAD if suspicion is Suspicion.MALFORMED else None
        self.by_url[link.url] = Suspect(judgement=judgement)


def path_of_finding(url: str) -> str:
    """Return the name of a URL's finding: its path, and its query only if that has a raw space."""
    path, _, query = url.partition("?")
    return without_secrets(url if " " in query else path)
