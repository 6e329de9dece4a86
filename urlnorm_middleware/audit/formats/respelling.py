"""Some logs do not hold a path as it was sent. Tell which, and undo what their writers did."""

import re
from collections.abc import Iterable

from ...errors import CannotRun
from ...spelling.legal import escape_decoded, from_raw_text, raw_text
from .fields import Source, is_served, words

_GRANIAN = re.compile(r"\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4}\] \S+ - \Z")


def note_names(source: Source, names: Iterable[str]) -> None:
    """Learn what the names of a file's columns or keys say about its writer."""
    for name in map(words, names):
        if name in ("sc win32 status", "s sitename"):
            raise refusal_of_iis(source)
        source.is_encoded_again |= name.startswith(("x edge ", "x host header"))  # CloudFront
        source.may_be_encoded_again |= name == "cs uri stem"


def settle(source: Source, hits: Iterable[tuple[str, int | None, str]]) -> None:
    """Let the paths, statuses and stamps tell where the names do not, by what most of them show."""
    literal = once = twice = garbled = sound = 0
    stamp = ""
    for path, status, stamp in hits:  # noqa: B007
        if " " in path and status not in (None, 400):  # Servers refuse a literal space.
            literal += 1
        if "%20" in path and is_served(status):
            once += 1
        if "%25" in path and is_served(status):
            twice += 1
        if not path.isascii():
            if from_raw_text(path) == path:
                sound += 1
            else:
                garbled += 1
    if source.is_log:
        source.is_decoded |= literal > once or bool(_GRANIAN.search(stamp))
        source.is_latin_1 = garbled > sound
    source.is_encoded_again |= source.may_be_encoded_again and twice > once
    if source.is_encoded_again:
        source.note("its writer encodes paths once more, as CloudFront does; that is undone")
    elif source.is_decoded:
        source.note("each path is decoded, so it is encoded again; %2B looks like +")
    if source.is_latin_1:
        source.note("its writer reads UTF-8 as Latin-1, as granian does under WSGI; that is undone")


def as_sent(source: Source, path: str, referrer: str) -> tuple[str, str]:
    if source.is_encoded_again:
        return path.replace("%25", "%"), referrer.replace("%25", "%")
    if source.is_decoded:
        is_bytes = source.is_latin_1 and max(path) <= "\xff"
        return escape_decoded(path if is_bytes else raw_text(path)), referrer
    if source.is_latin_1:
        path = from_raw_text(path)
    if source.shows_escaped_spaces_raw and " " in path:
        source.note("Search Console shows %20 as a raw space, so a raw space is read as %20")
        path = path.replace(" ", "%20")
    return path.partition("#")[0], referrer


def refusal_of_iis(source: Source) -> CannotRun:
    return CannotRun(
        f"{source.name} is a log of IIS, which writes a space as +, so that the two cannot be "
        "told apart. Use the log of a proxy or of the app, or a crawler's export."
    )
