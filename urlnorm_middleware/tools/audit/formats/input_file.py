"""One input file, and what its readers notice of it."""

import codecs
from dataclasses import dataclass, field
from typing import Any, Literal

from ...errors import CannotRun
from .unread import UnreadUrls

MAX_LINE = 1024 * 1024
AS_SENT = "urlnorm.as_sent"
"""For decoding: a byte that is no text is escaped, as in the request that it is from."""

Clue = Literal[
    "is a log",
    "decodes paths",
    "encodes paths again",
    "may encode paths again",
    "shows %20 as a space",
    "may have a status",  # In a field that was not taken for the status.
]


def _escape_bytes(error: Any) -> tuple[str, int]:
    return "".join(f"%{byte:02X}" for byte in error.object[error.start : error.end]), error.end


codecs.register_error(AS_SENT, _escape_bytes)


class HasNoUrls(CannotRun):
    """The file is sound and lists no URL, so it may be skipped."""


@dataclass
class InputFile:
    """Readers only add to what is known of a file. ``respelling`` draws the conclusions."""

    name: str
    url_field: str | None = None
    status_field: str | None = None
    is_part: bool = False  # A sheet of a workbook, or a member of a zip.
    encoding: str = "utf-8"
    has_invalid_bytes: bool = False  # Bytes that do not fit the encoding.
    is_binary: bool = False
    notes: dict[str, None] = field(default_factory=dict)  # Each once, in their order.
    clues: set[Clue] = field(default_factory=set)
    losses: dict[str, None] = field(default_factory=dict)  # Why only a part of it was read.
    unread: UnreadUrls = field(default_factory=UnreadUrls)

    def part(self, name: str) -> "InputFile":
        return InputFile(f"{self.name}: {name}", self.url_field, self.status_field, is_part=True)

    def error_handler(self) -> str:
        """Return the ``errors`` argument with which to decode this file.

        Python finds a handler by a global name. One name will do, since files are read in turn.
        """

        def handle(error: UnicodeError) -> tuple[str, int]:
            self.has_invalid_bytes = True
            return _escape_bytes(error)

        codecs.register_error("urlnorm.input_file", handle)
        return "urlnorm.input_file"

    def report_encoding(self) -> None:
        encoding = self.encoding.removesuffix("-sig").replace("cp", "Windows-")
        encoding = encoding.replace("utf", "UTF")
        if self.has_invalid_bytes:
            self.notice_loss(f"it has bytes that are not valid {encoding}; convert it to UTF-8")
        elif self.encoding == "cp1252":
            self.note(
                f"warning: it is not valid UTF-8, so it is read as {encoding}. "
                "If that is wrong, a finding may be false; convert it to UTF-8"
            )
        elif encoding != "UTF-8":
            self.note(f"its encoding is {encoding}")

    def note(self, text: str) -> None:
        self.notes[text] = None

    def notice(self, clue: Clue) -> None:
        self.clues.add(clue)

    def notice_loss(self, cause: str) -> None:
        self.losses[cause] = None
