"""The `unbake` command."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from unbake._cli.arguments import parse_arguments
from unbake._cli.outcome import FILE_FAULTS, Outcome, UsageError, reason
from unbake._extras import MissingExtraError

# What a shell reports for a program that SIGINT, SIGPIPE or SIGTERM ended.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    # Python leaves a closed stream as None. Scripts close them, as in `unbake convert -i x <&- >&-`.
    for name, mode in (("stdin", "r"), ("stdout", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    outcome = Outcome()
    # An exception, so that drafts and temporary files are cleared.
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        arguments.run(arguments, outcome)
        sys.stdout.flush()
    except UsageError as error:
        arguments.parser.error(str(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except (*FILE_FAULTS, MissingExtraError) as error:
        outcome.fail(getattr(error, "filename", None), reason(error))
        _flush_or_discard_output()
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    return outcome.exit_code


def _flush_or_discard_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()


def _discard_output() -> None:
    """Else Python would complain once more when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
