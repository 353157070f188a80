"""`unbake detect` and `unbake explain`."""

import argparse
import math
import os
import sys
from typing import Any

import unbake
from unbake._command import arguments as shared
from unbake._command.inputs import Input, content_type_of, find_inputs, text_filter
from unbake._command.report import Report
from unbake._detection.filters import TextFilter
from unbake._text.output import json_line, printable

# Fixed widths let each row go out as soon as it is known.
_ROW = "{:<15} {:>10}  {:<9} {:<14} {:<15} {}"
# Bytes. A longer file goes through the incremental detector, whose memory is bounded.
_CHUNK_BYTES = 16 << 20


def add_detect_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_paths(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a JSON object a line")
    form.add_argument("-l", "--names", action="store_true", help="print only the names of the files")
    form.add_argument("-0", "--null", action="store_true", help="the same, each ended by NUL, for xargs -0")
    shared.add_hints(parser)
    shared.add_filters(parser)


def run_detect(arguments: argparse.Namespace, report: Report) -> None:
    wanted = text_filter(arguments)
    shown = 0
    for source in find_inputs(arguments.paths, report):
        found = report.attempt(source.name, _detect, source, _hints(source, arguments), wanted)
        if found is None:
            continue
        if arguments.json:
            sys.stdout.buffer.write(json_line({"file": source.name, **found.as_dict(), "codec": found.codec}))
        elif arguments.names or arguments.null:
            name = printable(source.name) if sys.stdout.isatty() else source.name
            sys.stdout.buffer.write(os.fsencode(name) + (b"\0" if arguments.null else b"\n"))
        else:
            if not shown:
                print(_ROW.format("ENCODING", "CONFIDENCE", "LANGUAGE", "METHOD", "DECLARED", "FILE"))
            print(_row(source.name, found))
        sys.stdout.flush()
        shown += 1
    if wanted and not shown:
        report.exit_code = 1


def _hints(source: Input, arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        "content_type": content_type_of(source, arguments),
        "url": arguments.url,
        "language": arguments.expect_language,
        "candidates": arguments.expect_encoding,
    }


def _detect(source: Input, hints: dict[str, Any], wanted: TextFilter) -> unbake.Detection | None:
    """None if the file does not pass the filter."""
    with source.open() as file:
        body = file.read(-1 if wanted.reads_text else _CHUNK_BYTES)
        if wanted.reads_text or len(body) < _CHUNK_BYTES:
            found = unbake.detect(body, **hints)
        else:
            detector = unbake.Detector(**hints)
            detector.feed(body)
            while not detector.done and (chunk := file.read(_CHUNK_BYTES)):
                detector.feed(chunk)
            found = detector.close()
    return found if wanted.allows(body, found, hints["content_type"]) else None


def _row(name: str, found: unbake.Detection) -> str:
    confidence = f"{math.floor(found.confidence * 1000) / 1000:.3f}"  # never rounded up to certainty
    columns = (found.encoding or "binary", confidence, found.language, found.method, found.declared)
    return _ROW.format(*(column or "-" for column in columns), printable(name))


def add_explain_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_paths(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object a line")
    shared.add_hints(parser)


def run_explain(arguments: argparse.Namespace, report: Report) -> None:
    gap = ""
    for source in find_inputs(arguments.paths, report):
        if (body := report.attempt(source.name, source.read)) is None:
            continue
        explanation = unbake.explain(body, **_hints(source, arguments))
        if arguments.json:
            sys.stdout.buffer.write(json_line({"file": source.name, **explanation.as_dict()}))
        elif source.in_folder or len(arguments.paths) > 1:
            print(f"{gap}==> {printable(source.name)} <==\n{explanation}")
            gap = "\n"
        else:
            print(explanation)
