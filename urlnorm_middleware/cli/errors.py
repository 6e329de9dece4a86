"""The one error that the command expects."""


class CannotRun(Exception):
    """Ends the command with exit code 2. The message names the cause."""
