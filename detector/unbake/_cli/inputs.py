"""The files that a command line names, and what it says about them."""

import argparse
import contextlib
import mimetypes
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from unbake._cli.outcome import Outcome, UsageError, reason
from unbake._detection.filters import TextFilter
from unbake._web import media_types

STDIN = "-"


class Input(NamedTuple):
    name: str  # as the user would write it
    relative: Path  # where its result goes in an output folder
    in_folder: bool  # found in a folder, not named by the user

    def open(self) -> contextlib.AbstractContextManager[BinaryIO]:
        if self.name == STDIN:
            return contextlib.nullcontext(sys.stdin.buffer)
        return open(self.name, "rb")  # noqa: PTH123 (Path takes "" for ".")

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()


def find_inputs(paths: Sequence[str], outcome: Outcome) -> Iterator[Input]:
    """Folders give their regular files in order, without hidden ones (.git) and without following links."""
    if not paths and sys.stdin.isatty():
        raise UsageError("name a file or a folder, or pipe text in")
    for name in paths or [STDIN]:
        if name == STDIN:
            yield Input(name, Path("stdin"), in_folder=False)
        elif os.path.isdir(name):  # noqa: PTH112 (Path takes "" for ".", and raises where it may not look)
            yield from _walk(name, Path(), outcome)
        else:
            yield Input(name, Path(Path(name).name), in_folder=False)


def _walk(folder: str, relative: Path, outcome: Outcome) -> Iterator[Input]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        outcome.fail(folder, reason(error))
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, relative / entry.name, outcome)
        elif entry.is_file(follow_symlinks=False):
            yield Input(entry.path, relative / entry.name, in_folder=True)


def refuse_clashes(inputs: Sequence[Input]) -> None:
    """Two inputs must not write one output."""
    first_named: dict[Path, str] = {}
    for each in inputs:
        if (other := first_named.setdefault(each.relative, each.name)) != each.name:
            raise UsageError(
                f"{other!r} and {each.name!r} would be written under one name; "
                "name a folder that holds both, or give each its own run and output folder"
            )


def hints_for(source: Input, arguments: argparse.Namespace) -> dict[str, Any]:
    # The type says which labels count: a meta tag in a .txt file is only text.
    by_suffix, packing = mimetypes.guess_type(source.relative.name)
    is_telling = media_types.is_text(by_suffix) and not packing
    return {
        "content_type": arguments.content_type or (by_suffix if is_telling else None),
        "url": arguments.url,
        "language": arguments.expect_language,
        "candidates": arguments.expect_encoding,
    }


def text_filter(arguments: argparse.Namespace) -> TextFilter:
    try:
        return TextFilter(arguments.language, arguments.script, arguments.repertoire)
    except ValueError as error:
        raise UsageError(error) from None
