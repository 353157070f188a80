"""Messages and the exit code."""

import sys

from unbake._text.output import printable

# These errors concern one file, so the command goes on with the next.
FILE_ERRORS = (OSError, MemoryError)


class UsageError(Exception):
    """The command line asks for something that cannot be done."""


class Report:
    """Prints messages on standard error, and remembers whether anything failed."""

    def __init__(self) -> None:
        self.exit_code = 0

    def tell(self, subject: str | None, message: str) -> None:
        print(printable(": ".join(filter(None, ("unbake", subject, message)))), file=sys.stderr)

    def fail(self, subject: str | None, message: str) -> None:
        self.tell(subject, message)
        self.exit_code = 1


def reason(error: BaseException) -> str:
    """An error in words, without the number and file name that OSError adds."""
    if isinstance(error, FileNotFoundError):
        return "No such file or directory"
    if isinstance(error, MemoryError):
        return "too large for the memory"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
