"""How a long audit tells its user what it is doing."""

from typing import Protocol


class Narrator(Protocol):
    def show(self, text: str) -> None:
        """Say how far the work has got. The next line may replace this one."""

    def warn(self, text: str) -> None:
        """Say something that is to stay."""
