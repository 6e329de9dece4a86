"""The downloads of Google's Search Console and Analytics, known by their headings."""

import re

from .fields import DELIMITER, words
from .input_file import HasNoUrls

_LINES_ABOVE_HEADINGS = 5
# For the start of the heading of the URLs, the end of another that stands with it.
_COMPANIONS = {
    "url": ("last crawled", "zuletzt gecrawlt"),
    "top pages": ("clicks",),
    "target page": ("incoming links",),
    **dict.fromkeys(["page path", "page location", "landing page"], ("views", "users", "sessions")),
}
# The first two headings.
_WITHOUT_URLS = re.compile(
    r"date,(?:affected pages|not indexed|indexed)|(?:property|filter),value|reason,source"
    r"|(?:date|top queries|country|device|search appearance),.*clicks"
)


def lists_urls(names: list[str]) -> bool:
    ends = (end for start, end in _COMPANIONS.items() for name in names if name.startswith(start))
    return any(other.endswith(end) for end in ends for other in names)


def refuse_if_without_urls(name: str, first_lines: list[str]) -> None:
    for line in first_lines[:_LINES_ABOVE_HEADINGS]:
        headings = DELIMITER.split(line[:200])[:2]
        if _WITHOUT_URLS.fullmatch(",".join(map(words, headings))):
            raise HasNoUrls(f"{name} is a file of Search Console's that lists no URLs")
