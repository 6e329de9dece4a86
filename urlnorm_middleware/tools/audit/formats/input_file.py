"""One input file, and what its readers notice of it."""

from typing import Literal

from ...errors import CannotRun
from .second_look import SecondLook

Clue = Literal[
    "is a log",
    "decodes paths",
    "encodes paths again",
    "may encode paths again",
    "shows %20 as a space",
    "may have a status",  # In a field that was not taken for the status.
]


class HasNoUrls(CannotRun):
    """The file is sound and lists no URL, so it may be skipped."""


class InputFile:
    """Readers only add to what is known of a file. ``respelling`` draws the conclusions."""

    def __init__(
        self, name: str, url_field: str | None = None, status_field: str | None = None
    ) -> None:
        self.name = name
        self.url_field = url_field
        self.status_field = status_field
        self.notes: dict[str, None] = {}  # Each once, in their order.
        self.clues: set[Clue] = set()
        self.losses: list[str] = []  # Why only a part of it was read.
        self.second_look = SecondLook()

    def blank_copy(self) -> "InputFile":
        """Return one on which a format can be tried, with no trace left here."""
        return InputFile(self.name, self.url_field, self.status_field)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def notice(self, clue: Clue) -> None:
        self.clues.add(clue)

    def notice_loss(self, cause: str) -> None:
        self.losses.append(cause)
