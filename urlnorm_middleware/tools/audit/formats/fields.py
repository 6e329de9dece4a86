"""What a field holds, told by its name: a column's heading, or a key in JSON or a log."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import cast

Hit = tuple[str, int | None, str, str, str, bool, str]
"""The target or URL, the status if it is evidence, the referrer, the origin, the stamp, whether
the request is one of our own tools', and the method.

The stamp is the text in which the format has the time, if it has one.
"""

# For names as ``words`` spells them: in English, German and the Romance languages.
REFERRER = re.compile(
    r"source|refer|\bfrom\b|found|parent|quell|verweis|\bvon\b|fuente|fonte|orige"
)
ASIDE = re.compile(
    f"{REFERRER.pattern}|redire|canoni|final|weiterleit|umleit|kanonisch"
    r"|location|upstream|\borigin\b(?! path)|backend|service|cache|template|route|pattern"
)
TARGET = re.compile(r"destin|target|broken|link|\bto\b|ziel|\bnach\b")
ADDRESS = re.compile(r"^(?:url|address|adresse|dirección)$")
NO_STATUS = re.compile(r"time|zeit|size|byte|length|duration|sub|win32")
STATUS = re.compile(r"statu|estado|stato|(?:^|http |resp\w* )code$|^response$")
REFERER_HEADER = re.compile("referr?er$")
METHOD = re.compile("methode?$")
AGENT = re.compile(r"agent(?: original)?$|\bua$")

# A W3C log has no spaces in its fields.
OWN_AGENTS = frozenset(["urlnorm", "urlnorm check", "urlnorm+check", "urlnorm%20check"])
DELIMITERS = ",;\t|"
DELIMITER = re.compile(f"[{DELIMITERS}]")
SERVED = frozenset([*range(200, 300), 304])
BARE_HOST = r"(?:[\w-]++(?:\.[\w-]++)++|localhost|[\w-]++(?=:[0-9]))(?::[0-9]++)?"

_URL = re.compile(f"/(?!/ )|https?://|(?![0-9]++[.:][0-9]++/){BARE_HOST}/", re.IGNORECASE)
_ORIGIN = re.compile(rf"\w+://[^/?#]*|{BARE_HOST}(?=/)|", re.IGNORECASE)
_STATUS = re.compile(r"([1-5][0-9]{2})(?:[.,]0+)?(?: [^0-9]*)?")
_LOG_LINE = re.compile(r'[A-Z]{3} (?:/|https?://)|="?/|\{ *"|Not Found: /')
_BETWEEN_URLS = re.compile(r"(?<![ ,;|>])[ ,;|>]++(?=https?://|/)")
# An arrow between the URLs of a redirect chain, or a status in brackets after one of them.
_CHAIN_LINK = re.compile(
    r"(?<![ =-]) *+(?:[-=]*+>++|[»\u2190-\u21ff\u2794-\u27bf\u27f5-\u27ff]\ufe0f?) *+"
    r"|(?<! ) ++[(\[][1-5][0-9]{2}[)\]]"
)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def words(name: str) -> str:
    return _WORD_BREAK.sub(" ", name).strip().lower()


def merged(hit: Hit, other: Hit) -> Hit:
    """Fill in what one account of a request lacks from another."""
    return cast(Hit, tuple(value or fallback for value, fallback in zip(hit, other, strict=True)))


def may_be_get(method: str) -> bool:
    """True for HEAD too, and where a file gives no method."""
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
    urls = [part for part in _CHAIN_LINK.split(text) if is_url(part)]
    return urls if len(urls) > 1 else [text]


def holds_no_request(name: str) -> bool:
    """True for the referrer, and for the user agent: "com.example.app/1 iOS/9" looks like a URL."""
    return bool(REFERER_HEADER.search(name) or AGENT.search(name))


def split_origin(url: str) -> tuple[str, str]:
    origin = _ORIGIN.match(url)[0]  # type: ignore[index]
    return origin, url.removeprefix(origin)


def is_referrers_status(name: str, names: list[str]) -> bool:
    """Link tools name the two ends url_from and url_to. Their other fields describe the first."""
    return bool(REFERRER.search(name) or ("url from" in names and not TARGET.search(name)))


@lru_cache
def read_status(value: str) -> int | None:
    match = _STATUS.fullmatch(value.strip(" \t\n"))
    return int(match[1]) if match else None


def describe(form: str, url: str, status: str | None) -> str:
    return f"read as {form}: URL from {url}, " + (
        f"status from {status}" if status else "no status"
    )
