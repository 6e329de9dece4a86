"""Read one line of an access log: common, combined, uvicorn's, or JSON."""

import codecs
import json
import re
from typing import Any

Hit = tuple[str, int | None, str]
"""The target or URL as it was sent, the status if it is evidence, and the referrer or ""."""

_ACCESS_LINE = re.compile(
    r'[^"]*+"([A-Z]++) (.*?)(?: HTTP/[0-9.]++)?" ++([0-9]{3})\b'
    r'(?: ++[0-9-]++ ++"((?:[^"\\]++|\\.)*+)")?'
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# nginx writes \xHH for odd bytes; Apache also uses C's short escapes.
_LOG_ESCAPE = re.compile(r'(?:\\x[0-9A-Fa-f]{2}|\\[\\"tnrbv])+')
_INVALID_BYTE = re.compile("[\udc80-\udcff]")

# Caddy's, Traefik's and nginx's usual names. nginx's $uri is decoded, so it comes late.
_TARGET_KEYS = ("request_uri", "RequestPath", "request", "uri", "url", "path")
_STATUS_KEYS = ("status", "DownstreamStatus", "status_code")
_METHOD_KEYS = ("method", "RequestMethod", "request_method")
_REFERRER_KEYS = (
    "Referer",
    "request_Referer",
    "http_referer",
    "http_referrer",
    "referer",
    "referrer",
)
_JSON = json.JSONDecoder(strict=False)
_REQUEST_LINE = re.compile(r"([A-Z]+) (.*?)(?: HTTP/[0-9.]+)?")


def parse_log_line(line: str) -> Hit | None:
    if line.lstrip().startswith("{"):
        return _parse_json(line)
    match = _ACCESS_LINE.match(line)
    if match is None and "\x1b" in line:  # uvicorn with colours.
        match = _ACCESS_LINE.match(_COLOUR.sub("", line))
    if match is None:
        return None
    method, target, status, referrer = match.groups("")
    if "\\" in line:
        target, referrer = (_LOG_ESCAPE.sub(_unescape, text) for text in (target, referrer))
    return _hit(method, target, status, referrer)


def _unescape(match: re.Match[str]) -> str:
    raw = codecs.decode(match[0], "unicode_escape").encode("latin-1")
    return raw.decode("utf-8", "surrogateescape")


def _parse_json(line: str) -> Hit | None:
    try:
        entry = _JSON.raw_decode(line.lstrip())[0]  # A comma may follow.
    except (ValueError, RecursionError):
        return None
    if isinstance(request := entry.get("request"), dict):  # Caddy.
        headers = request.get("headers")
        referrers = headers.get("Referer") if isinstance(headers, dict) else None
        entry = {**entry, **request, "request": None}
        entry["Referer"] = referrers[0] if referrers and isinstance(referrers, list) else None
    method, target = _first(entry, _METHOD_KEYS), _first(entry, _TARGET_KEYS)
    if request_line := _REQUEST_LINE.fullmatch(target):
        method, target = request_line.groups()
    if not target.startswith(("/", "http://", "https://", "*")):
        return None
    status = _first(entry, _STATUS_KEYS).removesuffix(".0")
    return _hit(method, target, status, _first(entry, _REFERRER_KEYS))


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if value := entry.get(key):
            return str(value)
    return ""


def _hit(method: str, target: str, status: str, referrer: str) -> Hit:
    if not (target.isascii() and referrer.isascii()):
        target, referrer = (_INVALID_BYTE.sub(_escape_byte, text) for text in (target, referrer))
    # A CORS preflight succeeds whether or not the page exists.
    is_evidence = method != "OPTIONS" and len(status) == 3 and status.isdecimal()
    return target, int(status) if is_evidence else None, "" if referrer == "-" else referrer


def _escape_byte(match: re.Match[str]) -> str:
    return f"%{ord(match[0]) - 0xDC00:02X}"
