"""The `unbake` command."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

import unbake
from unbake._cli import detect
from unbake._command.report import Report, UsageError, reason
from unbake._convert import command as convert
from unbake._extras import MissingExtraError
from unbake._methods.engine import ENGINE_NAME
from unbake._text.output import printable
from unbake._warc import command as warc

_EXIT_CODES = "exit status: 0 done; 1 an input failed or was refused, or no file passed a filter; 2 bad usage"
_COMMANDS = (
    ("detect", detect.add_detect_arguments, detect.run_detect, "name each file's encoding and language"),
    ("explain", detect.add_explain_arguments, detect.run_explain, "show how each file's encoding was chosen"),
    ("convert", convert.add_arguments, convert.run, "rewrite files in UTF-8, with their own declarations"),
    ("warc", warc.add_arguments, warc.run, "print a JSON line for each text response in web archives"),
)
# What a shell reports for a program that SIGINT, SIGPIPE or SIGTERM ended.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse_arguments(argv)
    # Python leaves a closed stream as None. Scripts close them, as in `unbake convert -i x <&- >&-`.
    for name, mode in (("stdin", "r"), ("stdout", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    report = Report()
    # SIGTERM becomes an exception, so that drafts and temporary files are removed.
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        arguments.run(arguments, report)
        sys.stdout.flush()
    except UsageError as error:
        arguments.parser.error(str(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except (OSError, MemoryError, MissingExtraError) as error:
        report.fail(getattr(error, "filename", None), reason(error))
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    return report.exit_code


def _discard_output() -> None:
    """Python flushes standard output at exit, and would report the same error again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    # argparse takes only the first group of paths. Those that follow an option end up in `rest`.
    arguments, rest = _build_parser().parse_known_args(argv)
    end = rest.index("--") if "--" in rest else len(rest)
    if unknown := [word for word in rest[:end] if word.startswith("-") and word != "-"]:
        arguments.parser.error(f"unrecognized arguments: {printable(' '.join(unknown))}")
    arguments.paths += rest[:end] + rest[end + 1 :]
    return arguments


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="unbake",
        description="Find the encoding and language of text, and end its garbling.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"unbake {unbake.__version__}, {ENGINE_NAME}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    for name, add_arguments, run, about in _COMMANDS:
        # An abbreviated option would break as soon as a new option starts with the same letters.
        command = commands.add_parser(
            name,
            help=about,
            description=f"{about[0].upper()}{about[1:]}.",
            epilog=_EXIT_CODES,
            allow_abbrev=False,
        )
        command.set_defaults(run=run, parser=command)
        add_arguments(command)
    return parser
