"""One input file, with the notes and problems that come up while it is read."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from ...errors import CannotRun
from .unread import UnreadUrls

MAX_LINE = 1024 * 1024
PERCENT_ESCAPE = "urlnorm.percent_escape"
"""An ``errors`` argument for decoding, which writes an invalid byte as ``%XX``."""

Trait = Literal[
    "is a log",
    "decodes paths",
    "encodes paths again",
    "may encode paths again",
    "reads UTF-8 as Latin-1",
    "shows %20 as a space",
    "may have a status",  # Some field looks like a status, but its name is not that of one.
]
"""A fact about a file, or about the program that wrote it."""


def _escape_bytes(error: Any) -> tuple[str, int]:
    return "".join(f"%{byte:02X}" for byte in error.object[error.start : error.end]), error.end


codecs.register_error(PERCENT_ESCAPE, _escape_bytes)


class HasNoUrls(CannotRun):
    """The file is valid but lists no URL. It is skipped with a note."""


@dataclass
class InputFile:
    name: str
    url_field: str | None = None
    status_field: str | None = None
    is_part: bool = False  # A sheet of a workbook, or a member of a zip.
    encoding: str = "utf-8"
    has_invalid_bytes: bool = False  # Bytes that do not fit the encoding.
    is_binary: bool = False
    notes: dict[str, None] = field(default_factory=dict)  # An ordered set, for standard error.
    traits: set[Trait] = field(default_factory=set)
    problems: dict[str, None] = field(default_factory=dict)  # These make the result incomplete.
    unread: UnreadUrls = field(default_factory=UnreadUrls)

    def part(self, name: str) -> "InputFile":
        return InputFile(f"{self.name}: {name}", self.url_field, self.status_field, is_part=True)

    def error_handler(self) -> str:
        """Return the ``errors`` argument with which to decode this file.

        Python looks up error handlers in a global registry. Each call replaces the handler of the
        previous file, which is safe because files are read one at a time.
        """

        def handle(error: UnicodeError) -> tuple[str, int]:
            self.has_invalid_bytes = True
            return _escape_bytes(error)

        codecs.register_error("urlnorm.input_file", handle)
        return "urlnorm.input_file"

    def report_encoding(self) -> None:
        name = self.encoding.upper().removesuffix("-SIG").replace("CP", "Windows-")
        if self.has_invalid_bytes:
            self.add_problem(f"it has bytes that are not valid {name}; convert it to UTF-8")
        elif self.encoding == "cp1252":
            self.add_note(f"warning: it is read as {name}; if that is wrong, findings may be false")
        elif name != "UTF-8":
            self.add_note(f"its encoding is {name}")

    def report_unread_urls(self, read_paths: Iterable[str]) -> None:
        for path in read_paths if self.unread.urls else ():
            self.unread.mark_as_read(path)
        message, prevents_pass = self.unread.describe(is_field_named=bool(self.url_field))
        if prevents_pass:
            self.add_problem(message)
        elif message:
            self.add_note(message)

    def add_note(self, text: str) -> None:
        self.notes[text] = None

    def add_problem(self, cause: str) -> None:
        self.problems[cause] = None
