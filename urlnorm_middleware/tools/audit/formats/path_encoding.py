"""Restore a path as the client sent it. Some logs decode their paths, or encode them again."""

import re
from collections.abc import Iterable

from ....spelling.legal import escape_decoded, raw_text
from ...errors import CannotRun
from ...offline.readable import from_raw_text
from .fields import SERVED, as_words
from .input_file import InputFile

_GRANIAN_PREFIX = re.compile(r"\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4}\] \S+ - \Z")


def detect_writer(file: InputFile, names: Iterable[str]) -> None:
    """Recognize IIS and CloudFront by the names of a file's columns or keys."""
    for name in map(as_words, names):
        if name in ("sc win32 status", "s sitename"):
            raise iis_error(file)
        if name.startswith(("x edge ", "x host header")):  # CloudFront
            file.traits.add("encodes paths again")
        elif name == "cs uri stem":
            file.traits.add("may encode paths again")


def detect_path_encoding(file: InputFile, hits: Iterable[tuple[str, int | None, str]]) -> None:
    """Add the traits that most of a file's paths show. A hit is a path, status and timestamp."""
    raw_spaces = encoded_once = encoded_twice = mojibake = valid_text = 0
    timestamp = ""
    for path, status, timestamp in hits:  # noqa: B007
        # A raw space that a client sent gets a 400. With another status, the log has decoded it.
        if " " in path and status not in (None, 400):
            raw_spaces += 1
        if "%20" in path and status in SERVED:
            encoded_once += 1
        if "%25" in path and status in SERVED:
            encoded_twice += 1
        if not path.isascii():
            if from_raw_text(path) == path:
                valid_text += 1
            else:
                mojibake += 1
    traits = file.traits
    if "is a log" in traits and (raw_spaces > encoded_once or _GRANIAN_PREFIX.search(timestamp)):
        traits.add("decodes paths")
    if "may encode paths again" in traits and encoded_twice > encoded_once:
        traits.add("encodes paths again")
    if "encodes paths again" in traits:
        file.add_note("its writer encodes paths once more, as CloudFront does; that is undone")
    elif "decodes paths" in traits:
        file.add_note("each path is decoded, so it is encoded again; %2B looks like +")
    if "is a log" in traits and mojibake > valid_text:
        traits.add("reads UTF-8 as Latin-1")
        file.add_note("its writer reads UTF-8 as Latin-1, as granian can; that is undone")


def as_sent(file: InputFile, path: str, referrer: str) -> tuple[str, str]:
    """Undo what the file's writer did to a path and its referrer."""
    if "encodes paths again" in file.traits:
        return path.replace("%25", "%"), referrer.replace("%25", "%")
    is_latin_1 = "reads UTF-8 as Latin-1" in file.traits
    if "decodes paths" in file.traits:
        is_bytes = is_latin_1 and max(path) <= "\xff"
        return escape_decoded(path if is_bytes else raw_text(path)), referrer
    if is_latin_1:
        path = from_raw_text(path)
    if "shows %20 as a space" in file.traits and " " in path:
        file.add_note("Google shows %20 as a raw space, so a raw space is read as %20")
        path = path.replace(" ", "%20")
    return path.partition("#")[0], referrer


def iis_error(file: InputFile) -> CannotRun:
    return CannotRun(
        f"{file.name} is a log of IIS, which writes a space as +, so that the two cannot be "
        "told apart. Use the log of a proxy or of the app, or a crawler's export."
    )
