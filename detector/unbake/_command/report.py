"""The standard streams, messages and the exit code."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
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
        except (OSError, MemoryError, RefusedError) as error:
            if is_closed_pipe(error):
                raise
            self.failed_files.add(name)
            self.fail(name, reason(error))
            return None


@contextlib.contextmanager
def standard_streams() -> Iterator[None]:
    """Makes them fit for any text, and ends the command quietly if its reader has gone."""
    # Python leaves a closed stream as None. Scripts close them, as in `unbake convert -i x <&- >&-`.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            # Windows would write to a pipe in its ANSI code page, which holds few scripts.
            stream.reconfigure(encoding="utf-8" if os.name == "nt" else None, errors="backslashreplace")
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:  # Python flushes it again at exit, and would report that too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if is_closed_pipe(error):
            sys.exit(141)  # as for a program that SIGPIPE ended
        raise


def is_closed_pipe(error: Exception) -> bool:
    """On Windows, a write to one gives a bare EINVAL."""
    is_bare = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (os.name == "nt" and is_bare)


def reason(error: BaseException) -> str:
    """An error in words, without the number and file name that OSError adds."""
    if isinstance(error, FileNotFoundError):
        return "No such file or directory"
    if isinstance(error, MemoryError):
        return "too large for the memory"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
