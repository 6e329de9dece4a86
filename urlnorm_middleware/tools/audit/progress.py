"""How a long audit reports its progress."""

from typing import Protocol


class ProgressReporter(Protocol):
    def show(self, text: str) -> None:
        """Show a status line, which the next one may overwrite."""

    def warn(self, text: str) -> None:
        """Print a message that stays on the screen."""
