"""The `unbake` command."""

import argparse
import glob
import signal
import sys
from collections.abc import Sequence

import unbake
from unbake._cli import detect
from unbake._command.report import Report, UsageError, reason, standard_streams
from unbake._convert import command as convert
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
# What a shell reports for a program that SIGINT or SIGTERM ended.
_INTERRUPTED, _TERMINATED = 130, 143


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse_arguments(argv)
    report = Report()
    # SIGTERM becomes an exception, so that drafts and temporary files are removed.
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        with standard_streams():
            arguments.run(arguments, report)
    except UsageError as error:
        arguments.parser.error(str(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, MemoryError, ModuleNotFoundError) as error:
        report.fail(getattr(error, "filename", None), reason(error))
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    return report.exit_code


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    # argparse takes only the first group of paths. Those that follow an option end up in `rest`.
    arguments, rest = _build_parser().parse_known_args(argv)
    end = rest.index("--") if "--" in rest else len(rest)
    if unknown := [word for word in rest[:end] if word.startswith("-") and word != "-"]:
        arguments.parser.error(f"unrecognized arguments: {printable(' '.join(unknown))}")
    arguments.paths += rest[:end] + rest[end + 1 :]
    if sys.platform == "win32":  # Its shells leave * and ? to the program, and [ is a plain character.
        matches = (sorted(glob.glob(path.replace("[", "[[]"))) or [path] for path in arguments.paths)  # noqa: PTH207
        arguments.paths = [path for paths in matches for path in paths]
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
