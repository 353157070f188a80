"""The options of `unbake convert`, and conversion to standard output."""

import argparse
import codecs
import os
import sys
from pathlib import Path

from unbake._command import arguments as shared
from unbake._command.inputs import STDIN, Input, find_inputs, refuse_clashes
from unbake._command.report import Report, UsageError
from unbake._convert.batch import Batch
from unbake._convert.document import Converter
from unbake._convert.in_place import backups_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_paths(parser)
    place = parser.add_mutually_exclusive_group()
    place.add_argument("-i", "--in-place", action="store_true", help="replace each file, and keep a backup")
    place.add_argument(
        "-o", "--output-dir", type=Path, metavar="DIR", help="write into DIR (default: standard output)"
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="say what would be done; write nothing")
    for option, about in (
        ("--no-backup", "with -i, do not keep the originals"),
        ("--mirror", "with -o, also copy every other file, for a working site"),
        ("--overwrite", "with -o, replace files that are in DIR already"),
        ("--bom", "start each result with a BOM, as Excel needs"),
        ("--mend", "also repair mixed and doubly encoded text"),
        ("--force", "convert even when unsure or when bytes are lost; implies --overwrite"),
    ):
        parser.add_argument(option, action="store_true", help=about)
    parser.add_argument(
        "--from", dest="encoding", type=shared.encoding, help="read as ENCODING, unless a file has a BOM"
    )
    shared.add_min_confidence(parser, "refuse a file")
    shared.add_hints(parser)
    shared.add_filters(parser)


def run(arguments: argparse.Namespace, report: Report) -> None:
    converter = Converter(arguments)
    # The list is complete before anything is written, so that no result is read as an input.
    skip = backups_folder() if arguments.in_place else arguments.output_dir
    entries = list(
        dict.fromkeys(find_inputs(arguments.paths, report, skip=skip, everything=arguments.mirror))
    )
    sources = [each for each in entries if not each.is_extra]
    if arguments.in_place:  # A file may be named twice, such as through a link.
        first_names: dict[str, Input] = {}
        for source in sources:
            first_names.setdefault(source.real_path, source)
        sources = list(first_names.values())
    _check_usage(arguments, sources)
    if converter.writes_files:
        accepted = Batch(arguments, report, converter, sources).run(entries if arguments.mirror else [])
    else:
        accepted = _print(arguments, report, converter, sources)
    if converter.wanted and not accepted:
        report.exit_code = 1


def _check_usage(arguments: argparse.Namespace, sources: list[Input]) -> None:
    if arguments.mirror and not arguments.output_dir:
        raise UsageError("--mirror needs --output-dir")
    if arguments.in_place and any(source.name == STDIN for source in sources):
        raise UsageError("--in-place needs files, not standard input")
    if arguments.output_dir:
        if os.path.isfile(arguments.output_dir):  # noqa: PTH113 (Path raises where it may not look)
            raise UsageError(f"--output-dir takes a folder, and {str(arguments.output_dir)!r} is a file")
        refuse_clashes(sources)
    elif not (arguments.in_place or arguments.dry_run) and any(source.in_folder for source in sources):
        raise UsageError("a folder needs --output-dir or --in-place")


def _print(arguments: argparse.Namespace, report: Report, converter: Converter, sources: list[Input]) -> int:
    printed = 0
    for source in sources:
        if checked := report.attempt(source.name, converter.check_alone, source):
            if checked.warning:
                report.tell(source.name, checked.warning)
            # Only the first result may start with a BOM.
            drops_bom = arguments.bom and printed
            sys.stdout.buffer.write(checked.result.removeprefix(codecs.BOM_UTF8 if drops_bom else b""))
            printed += 1
    return printed
