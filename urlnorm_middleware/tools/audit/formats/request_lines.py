"""Find the request line in a line of text, and the status that goes with it."""

import codecs
import re
from http import HTTPMethod

from ....spelling.legal import escape_decoded, raw_text
from .fields import Hit, format_note, read_status
from .input_file import PERCENT_ESCAPE, InputFile

# In these patterns, "(?:x|)" means "(?:x)?", and is much faster.
_VERSION = r" HTTP/[0-9.]++| 1\.[01]| [23]"
# Some logs do not escape a quote in the path. The closing quote is the one after the HTTP version.
# With no version, it is the first quote before a number, another quote or the end of the line.
_END_OF_TARGET = rf'(?:{_VERSION})"|(?<!\\)"(?: ++[0-9"]|\s*+\Z)'
_REQUEST = (
    rf'"(?P<method>[A-Z]++) (?P<target>[^ "]*+(?:(?!{_END_OF_TARGET})[ "][^ "]*+)*+)'
    r'(?: HTTP/[0-9.]++|(?P<bare_version> 1\.[01]| [23])|)"'
)
# The text before the request line, which has the timestamp. It may have quoted fields, such as
# X-Forwarded-For. Most lines have none, so that case is tried first.
_QUOTED_FIELD = r'"(?![A-Z]++ (?:[/*]|\w++://|[^"]*? HTTP/))[^"]*+"\s'
_PREFIX = rf'(?P<timestamp>[^"]*+(?:(?="[A-Z]++ /)|(?:{_QUOTED_FIELD}[^"]*+){{0,10}}))'
_NOT_JSON = r'(?!\{")'  # The rest of the pattern would be slow to reject a line of JSON.
_VIRTUAL_HOST = r"(?:(?P<host>[A-Za-z][\w.-]*+:[0-9]++) |)"
_STATUS = r"(?P<status>[0-9]{3})(?![\w./])"
# The referrer is the next quoted field. Unless it directly follows the size, it must be a URL.
_REFERRER = (
    r'(?:(?: ++[0-9-]++ ++"|(?: ++[^ "]++)*+ ++"(?=[\w-]++://))'
    r'(?P<referrer>[^"\\]*+(?:\\.[^"\\]*+)*+)"|)'
)
_COMBINED = re.compile(rf"{_NOT_JSON}{_VIRTUAL_HOST}{_PREFIX}{_REQUEST} ++{_STATUS}{_REFERRER}")
_COMBINED_NOTE = format_note("an access log", "the request line", "the number after it")
_REQUEST_LAST = re.compile(_PREFIX + _REQUEST)
_QUOTED = re.compile(r'"[^"]*+"')
# HAProxy writes five timers before the status, and AWS's load balancers three. -1 means "none".
_TIMERS = r"(?:[+-]?[0-9]++/){4}[+-]?[0-9]++ |(?:(?:-1|[0-9]++\.[0-9]++) ){3}"
_STATUS_AFTER_TIMERS = re.compile(rf"(?<!\S)(?:{_TIMERS})(\S++)")
_ANY_STATUS = re.compile(r"(?<!\S)[1-5][0-9]{2}(?!\S)")
# Without quotes, the method must be a known one, or "INFO /srv/app.py 120" would be a request.
_UNQUOTED_REQUEST = re.compile(
    rf'(?<![\w"])(?P<method>{"|".join(HTTPMethod)}|[A-Z]++(?= /\S*+ => )) (?P<target>/\S*+)'
    # uWSGI writes "GET /path => generated 9 bytes in 1 msecs (HTTP/1.1 404)".
    r"(?P<version> HTTP/[0-9.]++| => generated [^(]{0,100}+\(HTTP/[0-9.]++)?"
    rf"(?: ++{_STATUS})?",
    re.ASCII,  # Otherwise a no-break space would end the target.
)
# Jupyter adds the referrer of a failed request, and JupyterHub the location of a redirect.
_TORNADO = re.compile(
    r"(?<![\w.])(?P<status>[1-5][0-9]{2}) (?P<method>[A-Z]++) (?P<target>\S++)(?: -> \S++)?"
    r" \([^()]*+\) [0-9.]++ms(?: referer=(?!None\b)(?P<referrer>\S++))?",
    re.ASCII,
)
_OWN_AGENT = re.compile(r'["{|]urlnorm(?: check)?["|}]')  # HAProxy puts headers in braces.
_NOT_FOUND = re.compile(r"\bNot Found: (/.*)")
_PYTHON_ESCAPE = re.compile(r"\\(?:[\\nrt]|(?:x|u[0-9a-f]{2}|U000[0-9a-f]{3})[0-9a-f]{2})")
_UVICORN = re.compile(r':[0-9]++ - "')
# How nginx and Apache escape bytes. \t and \n are not unescaped: gunicorn logs a backslash as it
# is, so they may be two characters of the path.
_LOG_ESCAPE = re.compile(r'(?:\\x[0-9A-Fa-f]{2}|\\[\\"])+')


def read_status_last(file: InputFile, line: str) -> Hit | None:
    """Read a quoted request line with the status after it, as in the combined log format."""
    match = _COMBINED.match(line)
    if match is None:
        return None
    host, timestamp, method, target, bare_version, status, referrer = match.groups("")
    # In HAProxy's log, the status comes earlier. A number after the request line is something else.
    if timestamp[-2:] != "] " and _STATUS_AFTER_TIMERS.search(timestamp):
        return None
    file.add_note(_COMBINED_NOTE)
    if bare_version:  # hypercorn writes "1.1" for "HTTP/1.1", and decodes the path.
        file.traits.add("decodes paths")
    if "\\" in line:
        target, referrer = (_LOG_ESCAPE.sub(_unescape, text) for text in (target, referrer))
    if "%2B" in target and _UVICORN.search(line):
        file.add_note("uvicorn up to 0.54 logs + as %2B, so %2B is read as +")
        target = target.replace("%2B", "+")
    is_own = "urlnorm" in line and _is_own(line)  # The first test avoids a call, for speed.
    return make_hit(method, target, int(status), referrer, host, timestamp, is_own)


def read_status_first(file: InputFile, line: str) -> Hit | None:
    """Read a quoted request line with the status before it, as load balancers write it."""
    match = _REQUEST_LAST.match(line)
    if match is None:
        return None
    timestamp = _QUOTED.sub("", match["timestamp"])
    if after_timers := _STATUS_AFTER_TIMERS.search(timestamp):
        status, place = read_status(after_timers[1]), "the number after the timers"
    elif len(numbers := _ANY_STATUS.findall(timestamp)) == 1:
        status, place = read_status(numbers[0]), "the only status code before it"
    elif numbers:  # Any of them may be a size or a process's ID.
        status, place = None, None
    else:
        return None
    file.add_note(format_note("an access log", "the request line", place))
    return make_hit(
        match["method"], match["target"], status, "", "", match["timestamp"], _is_own(line)
    )


def read_tornado(file: InputFile, line: str) -> Hit | None:
    """Read a line such as ``404 GET /path (192.0.2.1) 0.84ms``."""
    match = _TORNADO.search(line) if "ms" in line else None
    if match is None:
        return None
    file.add_note(format_note("Tornado's log", "the request", "the number before it"))
    status, method, target, referrer = match.groups("")
    return make_hit(method, target, int(status), referrer, "", line[: match.start()], False)


def read_loosely(file: InputFile, line: str, *, needs_status: bool) -> Hit | None:
    """Read a request line that has no quotes, or no status."""
    unquoted = _UNQUOTED_REQUEST.search(line)
    if unquoted and unquoted["status"]:
        file.add_note(_COMBINED_NOTE)
        method, target, _, status = unquoted.groups()
        return make_hit(
            method, target, int(status), "", "", line[: unquoted.start()], _is_own(line)
        )
    match = unquoted if unquoted and unquoted["version"] else _REQUEST_LAST.match(line)
    if match is None or needs_status:
        return None
    file.add_note(format_note("an access log", "the request line", None))
    timestamp = line[: match.start("method")]
    return make_hit(match["method"], match["target"], None, "", "", timestamp, _is_own(line))


def read_not_found(file: InputFile, line: str) -> Hit | None:
    """Read Django's ``Not Found: /path``. The path is decoded, and has Python's escapes."""
    match = _NOT_FOUND.search(line)
    if match is None:
        return None
    file.add_note("read as Django's warnings of a 404; each path is decoded, so %2B looks like +")
    path = _PYTHON_ESCAPE.sub(lambda each: codecs.decode(each[0], "unicode_escape"), match[1])
    return make_hit("", escape_decoded(raw_text(path)), 404, "", "", line[: match.start()], False)


def _is_own(line: str) -> bool:
    return "urlnorm" in line and _OWN_AGENT.search(line) is not None


def _unescape(match: re.Match[str]) -> str:
    raw = codecs.decode(match[0], "unicode_escape").encode("latin-1")
    return raw.decode("utf-8", PERCENT_ESCAPE)


def make_hit(
    method: str,
    target: str,
    status: int | None,
    referrer: str,
    host: str,
    timestamp: str,
    is_own: bool,
) -> Hit:
    # A CORS preflight succeeds whether or not the page exists.
    status = None if method == "OPTIONS" else status
    return target, status, "" if referrer == "-" else referrer, host, timestamp, is_own, method
