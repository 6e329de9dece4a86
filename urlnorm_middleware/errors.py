"""What the tools raise for input that they cannot work with."""


class CannotRun(Exception):
    """The message names the cause. The command prints it, and exits with 2."""
