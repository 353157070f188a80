"""The options of `unbake warc`."""

import argparse

from unbake._command.arguments import add_filters, add_min_confidence
from unbake._command.report import Report, UsageError
from unbake._extras import needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="FILE",
        help="WARC, WACZ or ARC archives: files, folders, fsspec URLs or -",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--text", action="store_true", help="add the decoded text to each line")
    form.add_argument("--summary", action="store_true", help="print a line for each site instead")
    parser.add_argument(
        "--visible-text", action="store_true", help="add the text without markup to each line"
    )
    parser.add_argument(
        "-o", "--output-dir", metavar="DIR", help="write DIR/NAME.jsonl for each archive, and skip those done"
    )
    parser.add_argument("--corrected", metavar="DIR", help="write a copy of each archive with true charsets")
    parser.add_argument(
        "--force", "--overwrite", action="store_true", help="replace results and copies that exist"
    )
    add_min_confidence(parser, "leave a response uncorrected, and count it as unsure,")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-j", "--jobs", type=_count, metavar="N", help="use N processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster; needs --output-dir")
    add_filters(parser)


def run(arguments: argparse.Namespace, report: Report) -> None:
    if arguments.visible_text and arguments.summary:
        raise UsageError("argument --visible-text: not allowed with argument --summary")
    if arguments.scheduler and not arguments.output_dir:
        raise UsageError("--scheduler needs --output-dir: a folder or URL that every worker can write to")
    if arguments.output_dir and "-" in arguments.paths:
        raise UsageError("--output-dir names results after their archives, so it cannot read standard input")
    with needs_extra("warc"):
        from unbake._warc.run import Run
    Run(arguments, report).start()


def _count(text: str) -> int:
    if text.isdecimal() and int(text):
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
