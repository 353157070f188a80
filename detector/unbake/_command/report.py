"""Messages and the exit code."""

import sys
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from unbake._text.output import printable

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


class UsageError(Exception):
    """The command line asks for something that cannot be done."""


class RefusedError(Exception):
    """Converting a file might lose or garble its text."""

    def __str__(self) -> str:
        return f"not converted: {self.args[0]}"


class Report:
    """Prints messages on standard error, and remembers whether anything failed."""

    def __init__(self) -> None:
        self.exit_code = 0
        self.failed_files: set[str] = set()

    def tell(self, subject: str | None, message: str) -> None:
        print(printable(": ".join(filter(None, ("unbake", subject, message)))), file=sys.stderr)

    def fail(self, subject: str | None, message: str) -> None:
        self.tell(subject, message)
        self.exit_code = 1

    def attempt(
        self, name: str, work: Callable[[*_Arguments], _Result], *arguments: *_Arguments
    ) -> _Result | None:
        """Do some work on one file. If that fails, say why and return None."""
        try:
            return work(*arguments)
        except BrokenPipeError:
            raise
        except (OSError, MemoryError, RefusedError) as error:
            self.failed_files.add(name)
            self.fail(name, reason(error))
            return None


def reason(error: BaseException) -> str:
    """An error in words, without the number and file name that OSError adds."""
    if isinstance(error, FileNotFoundError):
        return "No such file or directory"
    if isinstance(error, MemoryError):
        return "too large for the memory"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
