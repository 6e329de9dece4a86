"""Find and parse the time of a request."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from time import time as now

_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_CLOCK = r"(?P<clock>\d\d:\d\d:\d\d(?:[.,]\d+)?)"
_ZONE = r" ?(?P<zone>[+-]\d\d:?\d\d\b)?"
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        # The common log format. Werkzeug and Django put a space before the hour.
        rf"(?P<day>\d\d)/{_MONTH}/(?P<year>\d{{4}})[: ]{_CLOCK}{_ZONE}",
        rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[T ]{_CLOCK}{_ZONE}",  # ISO 8601
        rf"{_MONTH} +(?P<day>\d\d?) {_CLOCK} (?P<year>\d{{4}})",  # uWSGI
        r"\A(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d) *\Z",
    )
]
# Unix time, in seconds or smaller units. It counts only at the start of the text or after a [.
_EPOCH = re.compile(r"(?:\A|(?<!\w)\[)(1\d{9})(?:\.(\d+)|((?:\d{3}){1,3}))?\b")
_DAY_SECONDS = 24 * 3600

# These match a field's name after ``as_words``. A number counts as a Unix time only if the name
# matches ``_UNIX_TIME_NAME``. In a field such as "response time", it may be a duration.
_UNIX_TIME_NAME = re.compile(r"(?:^(?:start )?time|^ts|^msec|timestamp(?: ms)?|epoch)$")
_DATE_NAME = re.compile(r"time|\bdate\b|\butc$|^start local$|zeit|datum")
_UNRELATED_NAME = re.compile(r"header|cookie|query|param|\bargs?\b|modified|expir|receive|user")


def parse_time(timestamp: str) -> float | None:
    """Return the Unix time that a text holds. A time with no zone counts as UTC."""
    for pattern in _FORMATS:
        if found := pattern.search(timestamp):
            with suppress(ValueError):
                return _seconds(found.groupdict(""))
    if found := _EPOCH.search(timestamp):
        seconds = float(f"{found[1]}.{found[2] or found[3] or 0}")
        if seconds < now() + _DAY_SECONDS:
            return seconds
    return None


def time_fields(names: list[str], values: list[str]) -> list[int]:
    """Return which fields of a record or a row hold its time: one, or a date and a time of day."""
    if "date" in names and "time" in names:
        both = [names.index("date"), names.index("time")]
        if parse_time(" ".join(values[index] for index in both)) is not None:
            return both
    for index, (name, value) in enumerate(zip(names, values, strict=True)):
        has_time_name = _UNIX_TIME_NAME.search(name) or (
            _DATE_NAME.search(name) and not _EPOCH.match(value)
        )
        if has_time_name and not _UNRELATED_NAME.search(name) and parse_time(value) is not None:
            return [index]
    return []


def _seconds(parts: dict[str, str]) -> float:
    month = parts["month"]
    number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
    date = f"{parts['year']}-{number:02}-{int(parts['day']):02}"
    parsed = datetime.fromisoformat(f"{date}T{parts.get('clock', '00')}{parts.get('zone', '')}")
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
