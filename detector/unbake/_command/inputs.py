"""The files that a command line names, and what it says about them."""

import argparse
import contextlib
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._command.report import Report, UsageError, reason
from unbake._detection.filters import TextFilter
from unbake._text.files import type_by_suffix

STDIN = "-"


class Input(NamedTuple):
    name: str  # as the user would write it
    relative: Path  # where its result goes in an output folder
    in_folder: bool  # found in a folder, not named by the user
    is_extra: bool = False  # a hidden name, link or subfolder, which only --mirror copies

    @property
    def real_path(self) -> str:
        return self.name if self.name == STDIN else os.path.realpath(self.name)

    @property
    def is_file(self) -> bool:
        """False for a pipe, a URL or a missing file."""
        return self.name != STDIN and os.path.isfile(self.name)  # noqa: PTH113 (Path may raise)

    @property
    def folders(self) -> list[Path]:
        """The file's folder, then its parents up to the folder that the user named."""
        return list(Path(self.name).absolute().parents)[: len(self.relative.parts)]

    def open(self) -> contextlib.AbstractContextManager[BinaryIO]:
        if self.name == STDIN:
            return contextlib.nullcontext(sys.stdin.buffer)
        return open(self.name, "rb")  # noqa: PTH123 (Path takes "" for ".")

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()


def find_inputs(
    paths: Sequence[str], report: Report, *, skip: Path | None = None, everything: bool = False
) -> Iterator[Input]:
    """A folder gives its regular files in order, at any depth. No link in it is followed.

    `everything` adds its hidden names (.git), links and subfolders. `skip` is a subfolder that we write to.
    """
    if not paths and sys.stdin.isatty():
        raise UsageError("name a file or a folder, or pipe text in")
    for name in paths or [STDIN]:
        if name == STDIN:
            yield Input(name, Path("stdin"), in_folder=False)
        elif os.path.isdir(name):  # noqa: PTH112 (Path takes "" for ".", and may raise)
            yield from _walk(name, report, os.path.realpath(skip) if skip else None, everything)
        else:
            yield Input(name, Path(Path(name).name), in_folder=False)


def _walk(folder: str, report: Report, skip: str | None, everything: bool) -> Iterator[Input]:
    def listing(name: str, relative: Path) -> list[tuple[os.DirEntry[str], Path]]:
        try:
            entries = sorted(os.scandir(name), key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            report.fail(name, reason(error))
            return []
        return [(each, relative / each.name) for each in entries if everything or each.name[0] != "."]

    stack = listing(folder, Path())
    while stack:
        entry, relative = stack.pop()
        if entry.is_dir(follow_symlinks=False) and not is_link(entry):
            if skip and os.path.realpath(entry.path) == skip:
                report.tell(entry.path, "not read, since this command writes to it")
                continue
            stack += listing(entry.path, relative)
        is_extra = not entry.is_file(follow_symlinks=False) or any(part[0] == "." for part in relative.parts)
        if everything or not is_extra:
            yield Input(entry.path, relative, True, is_extra)


def is_link(path: Path | os.DirEntry[str]) -> bool:
    """A symbolic link, or one of Windows' junctions, which Python takes for a plain folder."""
    return path.is_symlink() or (
        sys.platform == "win32" and os.lstat(path).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    )


def refuse_clashes(inputs: Sequence[Input]) -> None:
    """Two inputs must not write one output."""
    first_named: dict[Path, str] = {}
    for each in inputs:
        if (other := first_named.setdefault(each.relative, each.name)) != each.name:
            raise UsageError(
                f"{other!r} and {each.name!r} would be written under one name; "
                "name a folder that holds both, or give each its own run and output folder"
            )


def content_type_of(source: Input, arguments: argparse.Namespace) -> str | None:
    return arguments.content_type or type_by_suffix(source.relative.name)


def text_filter(arguments: argparse.Namespace) -> TextFilter:
    try:
        return TextFilter(arguments.language, arguments.script, arguments.repertoire)
    except ValueError as error:
        raise UsageError(error) from None
