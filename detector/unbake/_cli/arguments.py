"""The command line: its options, their checks and their help."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import unbake
from unbake._cli import detect, warc, warc_arguments
from unbake._cli.convert.run import run as run_convert
from unbake._cli.outcome import Outcome
from unbake._cli.shared_arguments import add_filters, add_min_confidence
from unbake._detection.filters import LanguageFilter, listed
from unbake._encodings.labels import require_encoding
from unbake._methods.engine import ENGINE_NAME
from unbake._text.output import printable

_EXIT_CODES = "exit status: 0 done; 1 an input failed or was refused, or no file passed a filter; 2 bad usage"
_PATHS = "files or folders; - or none reads standard input"


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    # argparse takes paths in one run only, and leaves over those that follow an option.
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

    def command(
        name: str, run: Callable[[argparse.Namespace, Outcome], None], about: str
    ) -> argparse.ArgumentParser:
        # No abbreviations, since each would break when a later option shares its start.
        description = f"{about[0].upper()}{about[1:]}."
        added = commands.add_parser(
            name, help=about, description=description, epilog=_EXIT_CODES, allow_abbrev=False
        )
        added.set_defaults(run=run, parser=added)
        return added

    _add_detect(command("detect", detect.run_detect, "name each file's encoding and language"))
    _add_explain(command("explain", detect.run_explain, "show how each file's encoding was chosen"))
    _add_convert(command("convert", run_convert, "rewrite files in UTF-8, with their own declarations"))
    warc_arguments.add_to(command("warc", warc.run, warc_arguments.ABOUT))
    return parser


def _add_detect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=_PATHS)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a JSON object a line")
    form.add_argument("-l", "--names", action="store_true", help="print only the names of the files")
    form.add_argument("-0", "--null", action="store_true", help="the same, each ended by NUL, for xargs -0")
    _add_hints(parser)
    add_filters(parser)


def _add_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=_PATHS)
    parser.add_argument("--json", action="store_true", help="print a JSON object a line")
    _add_hints(parser)


def _add_convert(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=_PATHS)
    place = parser.add_mutually_exclusive_group()
    place.add_argument("-i", "--in-place", action="store_true", help="replace each file, atomically")
    place.add_argument(
        "-o", "--output-dir", type=Path, metavar="DIR", help="write into DIR (default: standard output)"
    )
    parser.add_argument(
        "--mirror", action="store_true", help="with -o, copy all else too, for a working site"
    )
    parser.add_argument(
        "-n", "--dry-run", action="store_true", help="say what would be done, and write nothing"
    )
    parser.add_argument("--bom", action="store_true", help="start each result with a BOM, as Excel needs")
    parser.add_argument(
        "--from",
        dest="encoding",
        type=_encoding,
        metavar="ENCODING",
        help="read as ENCODING, unless a file has a BOM",
    )
    parser.add_argument("--mend", action="store_true", help="also repair mixed and doubly encoded text")
    parser.add_argument(
        "--force", action="store_true", help="convert even when unsure, or when bytes are lost"
    )
    add_min_confidence(parser, "refuse a file")
    _add_hints(parser)
    add_filters(parser)


def _add_hints(parser: argparse.ArgumentParser) -> None:
    hints = parser.add_argument_group("hints", "They settle close calls, and never beat clear evidence.")
    hints.add_argument(
        "--content-type", metavar="VALUE", help="the HTTP header (default: by the file's suffix)"
    )
    hints.add_argument("--url", help="where the text came from")
    hints.add_argument("--expect-language", type=_language, metavar="TAG", help="its likely language")
    hints.add_argument(
        "--expect-encoding", type=_encodings, action="extend", metavar="LIST", help="its likely encodings"
    )


def _encoding(label: str) -> str:
    try:
        return require_encoding(label)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def _encodings(labels: str) -> list[str]:
    return [_encoding(label) for label in listed([labels])]


def _language(tag: str) -> str:
    try:
        LanguageFilter([tag])
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None
    return tag
