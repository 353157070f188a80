"""Converting to files. All are checked before any is written, since pages depend on their scripts."""

import argparse
import codecs
import io
import itertools
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._atomic_write import check_replaceable, clear_dead_drafts, is_draft, replacing
from unbake._command.inputs import Input
from unbake._command.outputs import Output, OverwritePolicy
from unbake._command.report import FILE_ERRORS, Report, reason
from unbake._convert import in_place
from unbake._convert.document import Converter, RefusedError
from unbake._convert.folder import FolderContext, server_labels
from unbake._encodings.decoders import decode_as
from unbake._text.output import printable

# The words of the closing line.
_CONVERTED, _UNCHANGED, _PASSED, _REFUSED = "converted", "already UTF-8", "passed over", "refused"


class _Accepted(NamedTuple):
    encoding: str
    changes: bool
    stamp: in_place.Stamp | None  # of the file when it was checked; None for a pipe


class Batch:
    """A run that writes files, or says what it would write."""

    def __init__(
        self, arguments: argparse.Namespace, report: Report, converter: Converter, sources: list[Input]
    ) -> None:
        self._arguments = arguments
        self._report = report
        self._converter = converter
        self._sources = sources
        self._policy = OverwritePolicy(arguments.paths, overwrite=arguments.overwrite or arguments.force)
        self._backups = in_place.Backups()
        self._folder = FolderContext(converter)
        self._piped: dict[Input, bytes] = {}  # a pipe can be read only once
        self._accepted: dict[Input, _Accepted] = {}
        self._results = dict.fromkeys(sources, _PASSED)
        self._swept: set[Path] = set()

    def run(self, mirrored: list[Input]) -> int:
        """Returns the number of files accepted as text. What is `mirrored` and not converted is copied."""
        for source in self._sources:
            with self._guard(source):
                if (body := self._read(source)) is not None:
                    self._folder.learn(source, body)
        for source in sorted(self._sources, key=self._folder.loads_others):
            if self._results[source] != _REFUSED:
                with self._guard(source):
                    self._decide(source)
        try:
            for source, accepted in self._accepted.items():
                with self._guard(source):
                    self._write(source, accepted)
        except BaseException:
            if self._backups.folder:
                self._report.tell(None, f"stopped; the originals are in {self._backups.folder}")
            raise
        self._close(self._copy_the_rest(mirrored))
        return len(self._accepted)

    def _close(self, copied: int) -> None:
        if self._arguments.mirror or not self._arguments.output_dir:
            converted = (each for each, result in self._results.items() if result == _CONVERTED)
            for name, label in server_labels(converted):
                self._report.tell(name, f"it has the server send {label}: make that utf-8")
        counts = Counter(self._results.values()) + Counter(copied=copied)
        kinds = (_CONVERTED, _UNCHANGED, _PASSED, _REFUSED, "copied")
        line = ", ".join(f"{counts[kind]} {kind}" for kind in kinds if counts[kind] or kind == _CONVERTED)
        if self._backups.folder:
            line += f"; the originals are in {self._backups.folder}"
        self._report.tell("dry run, nothing written" if self._arguments.dry_run else None, line)

    @contextmanager
    def _guard(self, source: Input) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (*FILE_ERRORS, RefusedError) as error:
            self._report.fail(source.name, reason(error))
            self._results[source] = _REFUSED

    def _read(self, source: Input) -> bytes | None:
        """None for a folder's binary file, which may be huge."""
        if not source.is_file:
            if self._arguments.in_place:
                check_replaceable(source.name)
            if source not in self._piped:
                self._piped[source] = source.read()
            return self._piped[source]
        if self._arguments.in_place:
            self._sweep(Path(source.real_path).parent)
        return None if source.in_folder and self._converter.starts_as_binary(source) else source.read()

    def _decide(self, source: Input) -> None:
        stamp = None if source in self._piped else in_place.stamp(source.name)
        body = self._read(source)
        if body is None or not (
            checked := self._converter.check(source, body, self._folder.detect(source, body))
        ):
            return
        changes = checked.result != body
        if changes and not self._arguments.force and (script := self._folder.unconverted_script_of(source)):
            raise RefusedError(
                f"it loads {script}, which would be garbled under a UTF-8 page; convert that first"
            )
        self._folder.note_result(source, checked.result)
        self._accepted[source] = _Accepted(checked.encoding, changes, stamp)

    def _write(self, source: Input, accepted: _Accepted) -> None:
        if accepted.changes or self._arguments.output_dir:
            body = self._piped[source] if source in self._piped else source.read()
            text = self._converter.text(body, accepted.encoding)
            result = self._converter.encoded(source, body, text)
            if accepted.changes and self._folder.needs_bom(source) and not result.isascii():
                result = codecs.BOM_UTF8 + result.removeprefix(codecs.BOM_UTF8)
            if self._arguments.output_dir:
                self._write_output(source, io.BytesIO(result))
            elif accepted.stamp:
                self._replace(source, accepted.stamp, body, result)
            if self._arguments.dry_run and accepted.changes:
                self._preview(printable(source.name), body, accepted.encoding, text)
        self._results[source] = _CONVERTED if accepted.changes else _UNCHANGED

    def _replace(self, source: Input, stamp: in_place.Stamp, body: bytes, result: bytes) -> None:
        check_replaceable(source.name)
        in_place.check_unchanged(source.name, stamp)
        if self._arguments.dry_run:
            return
        with replacing(source.name, last_check=lambda: in_place.check_unchanged(source.name, stamp)) as file:
            file.write(result)
            if not self._arguments.no_backup:
                self._backups.keep(source.real_path, body, stamp)

    def _preview(self, name: str, body: bytes, encoding: str, text: str) -> None:
        print(f"{name}: would convert from {encoding}")
        if self._arguments.mend:
            pairs = itertools.zip_longest(
                decode_as(body, encoding).split("\n"), text.split("\n"), fillvalue=""
            )
            for number, (old, new) in enumerate(pairs, 1):
                if old != new:
                    for sign, line in (("-", old), ("+", new)):
                        print(f"{name}:{number}: {sign} {printable(line.rstrip())}")

    def _output(self, source: Input) -> Output:
        path = self._arguments.output_dir / source.relative
        self._sweep(path.parent)
        return Output(path, source, self._policy.refusal(path))

    def _write_output(self, source: Input, content: BinaryIO) -> None:
        output = self._output(source)
        if output.needs_writing(content) and not self._arguments.dry_run:
            content.seek(0)
            with output.create() as file:
                shutil.copyfileobj(content, file)

    def _sweep(self, folder: Path) -> None:
        if folder not in self._swept and not self._arguments.dry_run:
            self._swept.add(folder)
            clear_dead_drafts(folder)

    def _copy_the_rest(self, entries: list[Input]) -> int:
        """Returns the number of files and links copied. Pipes, sockets and devices are left out."""
        copied, is_dry = 0, self._arguments.dry_run
        for source in entries:
            path = Path(source.name)
            if source in self._accepted or is_draft(path.name):
                continue
            with self._guard(source):
                if source.in_folder and path.is_symlink():
                    self._output(source).link(path.readlink(), is_dry=is_dry)
                    copied += 1
                elif source.is_file:
                    with source.open() as file:
                        self._write_output(source, file)
                    copied += 1
                elif source.in_folder and path.is_dir() and not is_dry:
                    self._output(source).make_folders()
        return copied
