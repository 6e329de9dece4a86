"""Some logs do not hold a path as it was sent. Tell which, and undo what their writers did."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ....spelling.legal import escape_decoded, from_raw_text, raw_text
from ...errors import CannotRun
from .fields import SERVED, words
from .input_file import InputFile

_GRANIAN = re.compile(r"\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4}\] \S+ - \Z")


class Habits(NamedTuple):
    """What a file's writer does to a path."""

    decodes: bool
    encodes_again: bool
    reads_as_latin_1: bool
    shows_escaped_spaces_raw: bool


def notice_names(file: InputFile, names: Iterable[str]) -> None:
    """Learn what the names of a file's columns or keys say about its writer."""
    for name in map(words, names):
        if name in ("sc win32 status", "s sitename"):
            raise refusal_of_iis(file)
        if name.startswith(("x edge ", "x host header")):  # CloudFront
            file.notice("encodes paths again")
        elif name == "cs uri stem":
            file.notice("may encode paths again")


def habits_of(file: InputFile, hits: Iterable[tuple[str, int | None, str]]) -> Habits:
    """Let the paths, statuses and stamps tell where the clues do not, by what most of them show."""
    literal = once = twice = garbled = sound = 0
    stamp = ""
    for path, status, stamp in hits:  # noqa: B007
        if " " in path and status not in (None, 400):  # Servers refuse a literal space.
            literal += 1
        if "%20" in path and status in SERVED:
            once += 1
        if "%25" in path and status in SERVED:
            twice += 1
        if not path.isascii():
            if from_raw_text(path) == path:
                sound += 1
            else:
                garbled += 1
    clues, is_log = file.clues, "is a log" in file.clues
    looks_decoded = literal > once or bool(_GRANIAN.search(stamp))
    looks_encoded_again = "may encode paths again" in clues and twice > once
    habits = Habits(
        decodes="decodes paths" in clues or (is_log and looks_decoded),
        encodes_again="encodes paths again" in clues or looks_encoded_again,
        reads_as_latin_1=is_log and garbled > sound,
        shows_escaped_spaces_raw="shows %20 as a space" in clues,
    )
    _note_habits(file, habits)
    return habits


def _note_habits(file: InputFile, habits: Habits) -> None:
    if habits.encodes_again:
        file.note("its writer encodes paths once more, as CloudFront does; that is undone")
    elif habits.decodes:
        file.note("each path is decoded, so it is encoded again; %2B looks like +")
    if habits.reads_as_latin_1:
        file.note("its writer reads UTF-8 as Latin-1, as granian does under WSGI; that is undone")


def as_sent(file: InputFile, habits: Habits, path: str, referrer: str) -> tuple[str, str]:
    if habits.encodes_again:
        return path.replace("%25", "%"), referrer.replace("%25", "%")
    if habits.decodes:
        is_bytes = habits.reads_as_latin_1 and max(path) <= "\xff"
        return escape_decoded(path if is_bytes else raw_text(path)), referrer
    if habits.reads_as_latin_1:
        path = from_raw_text(path)
    if habits.shows_escaped_spaces_raw and " " in path:
        file.note("Google shows %20 as a raw space, so a raw space is read as %20")
        path = path.replace(" ", "%20")
    return path.partition("#")[0], referrer


def refusal_of_iis(file: InputFile) -> CannotRun:
    return CannotRun(
        f"{file.name} is a log of IIS, which writes a space as +, so that the two cannot be "
        "told apart. Use the log of a proxy or of the app, or a crawler's export."
    )
