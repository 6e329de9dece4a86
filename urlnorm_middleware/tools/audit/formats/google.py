"""Recognize the downloads of Google's Search Console and Analytics."""

import re

from .columns import Table, count_urls
from .fields import DELIMITER, as_words, is_url, may_be_log_line
from .input_file import HasNoUrls

_MAX_TITLE_LINES = 5
_NUMBER = re.compile(r"[-+%]?[0-9][0-9.,\s]*+%?\Z")
# The year comes first, comes last, or has two digits. A spreadsheet may save a date as its number
# of days since 1900. A page that was never crawled has a date in 1970, or "N/A".
_DATE = re.compile(
    r"20\d\d\D{1,2}\d\d?\D{1,2}\d|.*\d\D{1,15}20\d\d\b|\d\d?([-./])\d\d?\1\d\d\b|4[4-9]\d{3}\Z"
    r"|.*\D1970\Z|1970\D|\w/\w\Z"
)
_NOT_A_CRAWL_DATE = re.compile(r"^[a-z]*$|modif|updat|publish|creat")
# Clicks, impressions and the click-through rate, which a workbook has as a fraction.
_PERFORMANCE = re.compile(r'(?:[,;\t]"?[0-9]++(?:\.0)?"?){2}[,;\t]"?(?:[0-9.,\s]*+%|[01]\.[0-9])')

# English reports that are recognized by two headings, since users can add columns to them. The key
# is how the heading of the URLs starts, and the value is how another heading ends.
_HEADING_PAIRS = {
    "url": ("last crawled",),
    "top pages": ("clicks",),
    **dict.fromkeys(["page path", "page location", "landing page"], ("views", "users", "sessions")),
}
# The first two headings of Search Console's English charts, filters and summaries.
_HEADINGS_WITHOUT_URLS = re.compile(
    r"date,(?:affected pages|not indexed|indexed)|(?:property|filter),value|reason,source"
    r"|(?:date|top queries|country|device|search appearance),.*clicks"
)


def is_google_report(table: Table, url_column: int, *, has_status: bool) -> bool:
    """Tell whether a table is from Google, whose reports show ``%20`` as a raw space."""
    for start, ends in _HEADING_PAIRS.items():
        has_url_heading = any(name.startswith(start) for name in table.names)
        if has_url_heading and any(name.endswith(ends) for name in table.names):
            return True
    return bool(table.header) and not has_status and _has_search_console_shape(table, url_column)


def _has_search_console_shape(table: Table, url_column: int) -> bool:
    """Recognize a Search Console table in any language: URLs with a crawl date or with numbers."""
    are_absolute = all(url.startswith("http") for url in table.cells(url_column) if is_url(url))
    others = [at for at in range(table.width) if at != url_column and any(table.cells(at))]

    def holds(column: int, pattern: re.Pattern[str]) -> bool:
        return all(pattern.match(cell) and not is_url(cell) for cell in table.cells(column) if cell)

    dates = [at for at in others if holds(at, _DATE)]
    if len(dates) == 1 and len(others) <= 2:
        is_crawl_date = not _NOT_A_CRAWL_DATE.search(table.names[dates[0]])
        return is_crawl_date and (are_absolute or table.names[url_column] == "url")
    return are_absolute and len(others) >= 2 and all(holds(at, _NUMBER) for at in others)


def skip_if_without_urls(name: str, sample: list[str]) -> None:
    """Raise ``HasNoUrls`` for a Search Console table that lists no pages, such as one of queries.

    Such a table must not be read, since a search query can look like a URL.
    """
    first_cells = (DELIMITER.split(line[:200])[:2] for line in sample[:_MAX_TITLE_LINES])
    headings = (",".join(map(as_words, cells)) for cells in first_cells)
    rows = sample[1:]
    has_metrics = all(_PERFORMANCE.search(row) and not may_be_log_line(row) for row in rows)
    lists_queries = has_metrics and 2 * count_urls(rows) < len(rows)
    if lists_queries or any(map(_HEADINGS_WITHOUT_URLS.fullmatch, headings)):
        raise HasNoUrls(f"{name} is a file of Search Console's that lists no URLs")
