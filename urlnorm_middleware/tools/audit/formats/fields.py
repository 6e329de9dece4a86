"""What all readers share: the ``Hit``, and patterns for the names and values of fields."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import cast

Hit = tuple[str, int | None, str, str, str, bool, str]
"""One request: target, status, referrer, origin, timestamp, ``is_own`` and method.

It is a plain tuple for speed. The target is a path or a whole URL. The timestamp is unparsed text
that may hold a time. ``is_own`` is true if one of our tools sent the request.
"""

# These match a heading or key after ``as_words``, in English, German and the Romance languages.
REFERRER = re.compile(
    r"source|refer|\bfrom\b|found|parent|quell|verweis|\bvon\b|fuente|fonte|orige"
)
# A field about some other URL than the requested one, such as a redirect's location.
SECONDARY = re.compile(
    f"{REFERRER.pattern}|redire|canoni|final|weiterleit|umleit|kanonisch"
    r"|location|upstream|\borigin\b(?! path)|backend|service|cache|template|route|pattern"
)
TARGET = re.compile(r"destin|target|broken|link|\bto\b|ziel|\bnach\b")
ADDRESS = re.compile(r"^(?:url|address|adresse|dirección)$")
NOT_A_STATUS = re.compile(r"time|zeit|size|byte|length|duration|sub|win32")
STATUS = re.compile(r"statu|estado|stato|(?:^|http |resp\w* )code$|^response$")
REFERER_HEADER = re.compile("referr?er$")
METHOD = re.compile("methode?$")
AGENT = re.compile(r"agent(?: original)?$|\bua$")

# The user agents of our tools. A W3C log writes the space as + or %20.
OWN_AGENTS = frozenset(["urlnorm", "urlnorm check", "urlnorm+check", "urlnorm%20check"])
DELIMITERS = ",;\t|"
DELIMITER = re.compile(f"[{DELIMITERS}]")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # A terminal's colour code.
SERVED = frozenset([*range(200, 300), 304])
BARE_HOST = r"(?:[\w-]++(?:\.[\w-]++)++|localhost|[\w-]++(?=:[0-9]))(?::[0-9]++)?"

_URL = re.compile(f"/(?!/ )|https?://|(?![0-9]++[.:][0-9]++/){BARE_HOST}/", re.IGNORECASE)
_ORIGIN = re.compile(rf"\w+://[^/?#]*|{BARE_HOST}(?=/)|", re.IGNORECASE)
_STATUS = re.compile(r"([1-5][0-9]{2})(?:[.,]0+)?(?: [^0-9]*)?")
_LOG_LINE = re.compile(r'[A-Z]{3} (?:/|https?://)|="?/|\{ *"|Not Found: /')
_BETWEEN_URLS = re.compile(r"(?<![ ,;|>])[ ,;|>]++(?=https?://|/)")
# A chain of redirects has arrows between its URLs, and each URL may be followed by its status.
_ARROW = re.compile(
    r"(?<![ =-]) *+[-=]*+(?:>++|[»\u203a\u2190-\u21ff\u25b6\u25ba\u2794-\u27ff]\ufe0f?) *+"
)
_STATUS_AFTER_URL = re.compile(r"(?<! ) ++-*+(?:[1-5][0-9]{2}|[(\[][1-5][0-9]{2}[\w ]*+[)\]])\Z")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def as_words(name: str) -> str:
    """Turn ``httpRequest.status_code`` into ``http request status code``."""
    return _WORD_BREAK.sub(" ", name).strip().lower()


def merged(hit: Hit, other: Hit) -> Hit:
    """Merge two hits of the same request. ``other`` fills in what ``hit`` lacks."""
    return cast(Hit, tuple(value or fallback for value, fallback in zip(hit, other, strict=True)))


def may_be_get(method: str) -> bool:
    """True for GET and HEAD, and if the file gives no method."""
    return method.upper() in ("GET", "HEAD", "", "-")


def may_be_log_line(text: str) -> bool:
    return _LOG_LINE.search(text) is not None and not is_url(text)


def is_url(value: str) -> bool:
    return _URL.match(value) is not None


def urls_in(text: str) -> Iterator[str]:
    """Yield the URLs of a cell, which may list several."""
    for line in filter(is_url, text.split("\n")):
        for url in split_chain(line):
            yield from _BETWEEN_URLS.split(url)


def split_chain(text: str) -> list[str]:
    """Return the URLs of a redirect chain such as ``/old -> /new``, or else the text itself."""
    urls = [_STATUS_AFTER_URL.sub("", part) for part in _ARROW.split(text) if is_url(part)]
    return urls if len(urls) > 1 else [text]


def is_referrer_or_agent(name: str) -> bool:
    """True for the referrer, and for the user agent: "com.example.app/1 iOS/9" looks like a URL."""
    return bool(REFERER_HEADER.search(as_words(name)) or AGENT.search(as_words(name)))


def split_origin(url: str) -> tuple[str, str]:
    origin = _ORIGIN.match(url)[0]  # type: ignore[index]
    return origin, url.removeprefix(origin)


def is_referrers_status(name: str, names: list[str]) -> bool:
    """Tell whether the status field ``name`` is about the linking page, not the linked URL.

    In Ahrefs' exports, which have a field url_from, that is so unless ``name`` names the target.
    """
    return bool(REFERRER.search(name) or ("url from" in names and not TARGET.search(name)))


@lru_cache
def read_status(value: str) -> int | None:
    match = _STATUS.fullmatch(value.strip(" \t\n"))
    return int(match[1]) if match else None


def format_note(form: str, url: str, status: str | None) -> str:
    status_source = f"status from {status}" if status else "no status"
    return f"read as {form}: URL from {url}, {status_source}"
