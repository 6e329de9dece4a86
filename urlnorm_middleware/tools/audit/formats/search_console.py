"""The files of a download from Google's Search Console, known by their headings."""

import re

from .fields import DELIMITERS, words
from .input_file import HasNoUrls

_LINES_ABOVE_HEADINGS = 5
_DELIMITER = re.compile(f"[{DELIMITERS}]")
# For the column of URLs, another that stands with it. A report may put words before "clicks".
_COMPANIONS = {
    "url": ("last crawled", "zuletzt gecrawlt"),
    "top pages": ("clicks",),
    "target page": ("incoming links",),
}
# The first two headings.
_WITHOUT_URLS = re.compile(
    r"date,(?:affected pages|not indexed|indexed)|(?:property|filter),value|reason,source"
    r"|(?:date|top queries|country|device|search appearance),.*clicks"
)


def lists_urls(headings: list[str]) -> bool:
    names = list(map(words, headings))
    return any(other.endswith(_COMPANIONS.get(name, ())) for name in names for other in names)


def refuse_if_without_urls(name: str, first_lines: list[str]) -> None:
    for line in first_lines[:_LINES_ABOVE_HEADINGS]:
        headings = _DELIMITER.split(line[:200])[:2]
        if _WITHOUT_URLS.fullmatch(",".join(map(words, headings))):
            raise HasNoUrls(f"{name} is a file of Search Console's that lists no URLs")
