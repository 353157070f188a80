"""Decides about every file before it writes any, since pages and their scripts depend on each other."""

import argparse
import codecs
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from unbake._atomic_write import check_replaceable, clear_dead_drafts, replacing
from unbake._cli.convert import mirror, originals
from unbake._cli.convert.document import Converter, RefusedError
from unbake._cli.convert.site import Site, server_labels
from unbake._cli.inputs import STDIN, Input, find_inputs, refuse_clashes
from unbake._cli.outcome import FILE_FAULTS, Outcome, UsageError, reason
from unbake._text.output import printable

# The words of the closing count.
_CONVERTED, _UNCHANGED, _PASSED, _REFUSED = "converted", "already UTF-8", "passed over", "refused"


class _Change(NamedTuple):
    encoding: str
    is_needed: bool
    stamp: originals.Stamp | None  # of the file as it was checked


def run(arguments: argparse.Namespace, outcome: Outcome) -> None:
    converter = Converter(arguments)
    # Listed first, so that what we write into a folder is not read again.
    sources = _sources(arguments, outcome)
    _check_usage(arguments, sources)
    if converter.writes_files:
        taken = _Batch(arguments, outcome, converter, sources).run()
    else:
        taken = _print(arguments, outcome, converter, sources)
    if converter.wanted and not taken:
        outcome.exit_code = 1


def _sources(arguments: argparse.Namespace, outcome: Outcome) -> list[Input]:
    found = find_inputs(arguments.paths, outcome, skip=arguments.output_dir)
    if not arguments.in_place:
        return list(dict.fromkeys(found))
    # A file may be reached twice, through a link or beside its folder.
    by_place: dict[str, Input] = {}
    for source in found:
        by_place.setdefault(source.place, source)
    return list(by_place.values())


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


def _print(
    arguments: argparse.Namespace, outcome: Outcome, converter: Converter, sources: list[Input]
) -> int:
    printed = 0
    for source in sources:
        try:
            body = source.read()
            checked = converter.check(source, body, converter.detect(source, body))
        except (*FILE_FAULTS, RefusedError) as error:
            outcome.fail(source.name, reason(error))
            continue
        if checked:
            if checked.warning:
                outcome.tell(source.name, checked.warning)
            # A BOM is one only at the very start.
            is_amid = arguments.bom and printed
            sys.stdout.buffer.write(checked.result.removeprefix(codecs.BOM_UTF8 if is_amid else b""))
            printed += 1
    return printed


class _Batch:
    """A run that writes files, or says what it would write."""

    def __init__(
        self, arguments: argparse.Namespace, outcome: Outcome, converter: Converter, sources: list[Input]
    ) -> None:
        self._arguments = arguments
        self._outcome = outcome
        self._converter = converter
        self._sources = sources
        self._mirrored = (
            list(mirror.entries(arguments.paths, arguments.output_dir)) if arguments.mirror else []
        )
        self._places = {source.place for source in (*sources, *self._mirrored)}
        self._site = Site(converter)
        self._piped: dict[Input, bytes] = {}  # these can be read only once
        self._changes: dict[Input, _Change] = {}
        self._results = dict.fromkeys(sources, _PASSED)
        self._swept: set[Path] = set()

    def run(self) -> int:
        """Gives the number of files that were taken as text."""
        for source in self._sources:
            with self._guard(source):
                if (body := self._read(source)) is not None:
                    self._site.learn(source, body)
        for source in sorted(self._sources, key=self._site.loads_others):
            if self._results[source] != _REFUSED:
                with self._guard(source):
                    self._decide(source)
        for source, change in self._changes.items():
            with self._guard(source):
                self._write(source, change)
        if self._arguments.mirror or not self._arguments.output_dir:
            changed = (each for each, result in self._results.items() if result == _CONVERTED)
            for name, label in server_labels(changed):
                self._outcome.tell(name, f"it has the server send {label}: make that utf-8")
        counts = Counter(self._results.values())
        if self._arguments.mirror:
            counts["copied"] = self._copy_the_rest()
        kinds = (_CONVERTED, _UNCHANGED, _PASSED, _REFUSED, "copied")
        closing = ", ".join(f"{counts[kind]} {kind}" for kind in kinds if counts[kind] or kind == _CONVERTED)
        self._outcome.tell("dry run, nothing written" if self._arguments.dry_run else None, closing)
        return len(self._changes)

    @contextmanager
    def _guard(self, source: Input) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (*FILE_FAULTS, RefusedError) as error:
            self._outcome.fail(source.name, reason(error))
            self._results[source] = _REFUSED

    def _read(self, source: Input) -> bytes | None:
        """None for a folder's binary file, which may be huge."""
        if source.name == STDIN or not os.path.isfile(source.name):  # noqa: PTH113
            if self._arguments.in_place:
                check_replaceable(source.name)
            if source not in self._piped:
                self._piped[source] = source.read()
            return self._piped[source]
        if self._arguments.in_place:
            self._sweep(Path(source.place).parent)
        return None if source.in_folder and self._converter.starts_as_binary(source) else source.read()

    def _decide(self, source: Input) -> None:
        stamp = None if source in self._piped else originals.stamp(source.name)
        body = self._read(source)
        if body is None or not (
            checked := self._converter.check(source, body, self._site.detect(source, body))
        ):
            return
        is_needed = checked.result != body
        if is_needed and not self._arguments.force and (script := self._site.left_behind_by(source)):
            raise RefusedError(
                f"it loads {script}, which would be garbled under a UTF-8 page; see to that first"
            )
        self._site.settle(source, checked.result)
        self._changes[source] = _Change(checked.encoding, is_needed, stamp)

    def _write(self, source: Input, change: _Change) -> None:
        folder = self._arguments.output_dir
        target = folder / source.relative if folder else Path(source.name)
        if folder and os.path.realpath(target) in self._places:
            raise RefusedError("the output would replace an input; use --in-place for that")
        if not change.is_needed and not folder:
            self._results[source] = _UNCHANGED
            return
        if source not in self._piped or folder:
            check_replaceable(target)
        if change.stamp and not folder:
            originals.check_at_rest(source.name, change.stamp)
        if not self._arguments.dry_run:
            self._replace(source, change, target)
        elif change.is_needed:
            print(f"{printable(source.name)}: would convert from {change.encoding}")
        self._results[source] = _CONVERTED if change.is_needed else _UNCHANGED

    def _replace(self, source: Input, change: _Change, target: Path) -> None:
        body = self._piped[source] if source in self._piped else source.read()
        result = self._converter.convert(source, body, change.encoding)
        if change.is_needed and self._site.needs_bom(source) and not result.isascii():
            result = codecs.BOM_UTF8 + result.removeprefix(codecs.BOM_UTF8)
        target.parent.mkdir(parents=True, exist_ok=True)
        self._sweep(target.parent)
        # A copy of a private file is private, and that of a program runs.
        mode = change.stamp.mode & 0o777 | 0o200 if change.stamp else 0o666
        with replacing(target, mode, last_check=lambda: self._check_unchanged(source, change)) as file:
            file.write(result)

    def _check_unchanged(self, source: Input, change: _Change) -> None:
        if change.stamp and self._arguments.in_place:
            originals.check_at_rest(source.name, change.stamp)

    def _sweep(self, folder: Path) -> None:
        if folder not in self._swept and not self._arguments.dry_run:
            self._swept.add(folder)
            clear_dead_drafts(folder)

    def _copy_the_rest(self) -> int:
        folder, copied = self._arguments.output_dir, 0
        written = {
            each.relative for each, result in self._results.items() if result in (_CONVERTED, _UNCHANGED)
        }
        for source in self._mirrored:
            if source.relative not in written:
                with self._guard(source):
                    copied += mirror.copy(source, folder, self._places, self._arguments.dry_run)
                    self._sweep((folder / source.relative).parent)
        return copied
