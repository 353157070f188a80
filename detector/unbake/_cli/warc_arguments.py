"""The options of `unbake warc`."""

import argparse

from unbake._cli.shared_arguments import add_filters, add_min_confidence

ABOUT = "print a JSON line for each text response in WARC, WACZ or ARC archives"


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="FILE",
        help="archives, plain or gzipped: files, folders, fsspec URLs or -",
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
    add_min_confidence(parser, "leave a response uncorrected, and count it as unsure,")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-j", "--jobs", type=_count, metavar="N", help="use N processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster; needs --output-dir")
    add_filters(parser)


def _count(text: str) -> int:
    if text.isdecimal() and int(text):
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
