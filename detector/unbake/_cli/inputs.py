"""The files that a command line names, and what it says about them."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from unbake._cli.outcome import Outcome, UsageError, reason
from unbake._detection.filters import TextFilter
from unbake._text.files import type_by_suffix

STDIN = "-"


class Input(NamedTuple):
    name: str  # as the user would write it
    relative: Path  # where its result goes in an output folder
    in_folder: bool  # found in a folder, not named by the user

    @property
    def place(self) -> str:
        """The same for every name of a file, hard links aside."""
        return self.name if self.name == STDIN else os.path.realpath(self.name)

    def open(self) -> contextlib.AbstractContextManager[BinaryIO]:
        if self.name == STDIN:
            return contextlib.nullcontext(sys.stdin.buffer)
        return open(self.name, "rb")  # noqa: PTH123 (Path takes "" for ".")

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()


def find_inputs(paths: Sequence[str], outcome: Outcome, *, skip: Path | None = None) -> Iterator[Input]:
    """Folders give their regular files in order, without hidden ones (.git) and without following links."""
    if not paths and sys.stdin.isatty():
        raise UsageError("name a file or a folder, or pipe text in")
    for name in paths or [STDIN]:
        if name == STDIN:
            yield Input(name, Path("stdin"), in_folder=False)
        elif os.path.isdir(name):  # noqa: PTH112 (Path takes "" for ".", and raises where it may not look)
            entries = walk(
                name, skip=skip, on_error=lambda folder, error: outcome.fail(folder, reason(error))
            )
            for entry, relative in entries:
                if entry.is_file(follow_symlinks=False):
                    yield Input(entry.path, relative, in_folder=True)
        else:
            yield Input(name, Path(Path(name).name), in_folder=False)


def walk(
    folder: str,
    *,
    skip: Path | None = None,
    with_hidden: bool = False,
    on_error: Callable[[str, OSError], None] | None = None,
) -> Iterator[tuple[os.DirEntry[str], Path]]:
    """A folder's entries in order and to any depth, each with its path in the folder. No link is followed."""
    skipped = skip and os.path.realpath(skip)

    def listing(name: str, relative: Path) -> list[tuple[os.DirEntry[str], Path]]:
        try:
            entries = sorted(os.scandir(name), key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            if on_error:
                on_error(name, error)
            return []
        return [(each, relative / each.name) for each in entries if with_hidden or each.name[0] != "."]

    stack = listing(folder, Path())
    while stack:
        entry, relative = stack.pop()
        if entry.is_dir(follow_symlinks=False):
            if skipped and os.path.realpath(entry.path) == skipped:
                continue
            stack += listing(entry.path, relative)
        yield entry, relative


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
    return {
        "content_type": arguments.content_type or type_by_suffix(source.relative.name),
        "url": arguments.url,
        "language": arguments.expect_language,
        "candidates": arguments.expect_encoding,
    }


def text_filter(arguments: argparse.Namespace) -> TextFilter:
    try:
        return TextFilter(arguments.language, arguments.script, arguments.repertoire)
    except ValueError as error:
        raise UsageError(error) from None
