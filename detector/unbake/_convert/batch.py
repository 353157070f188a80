"""Converting to files. All are checked before any is written, since pages depend on their scripts."""

import argparse
import codecs
import io
import itertools
import os
import shutil
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._atomic_write import check_replaceable, replacing
from unbake._command.inputs import Input, is_link
from unbake._command.outputs import Output, OverwritePolicy
from unbake._command.report import RefusedError, Report
from unbake._convert import in_place
from unbake._convert.document import Converter
from unbake._convert.folder import FolderContext
from unbake._encodings.decoders import decode_as
from unbake._text.output import printable


class _Accepted(NamedTuple):
    encoding: str
    changes: bool
    status: os.stat_result | None  # of the file when it was checked; None for a pipe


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
        self._backups = in_place.Backups(report)
        self._folder = FolderContext(converter)
        self._piped: dict[Input, bytes] = {}  # a pipe can be read only once
        self._accepted: dict[Input, _Accepted] = {}
        self._copied = 0

    def run(self, mirrored: list[Input]) -> int:
        """Returns the number of files accepted as text. What is `mirrored` and not converted is copied."""
        for source in self._sources:
            self._report.attempt(source.name, self._learn, source)
        for source in sorted(self._sources, key=self._folder.loads_others):  # scripts before their pages
            if source.name not in self._report.failed_files:
                self._report.attempt(source.name, self._decide, source)
        for source in self._accepted:
            self._report.attempt(source.name, self._write, source)
        for source in mirrored:
            if source not in self._accepted:
                self._report.attempt(source.name, self._copy, source)
        self._report_totals()
        return len(self._accepted)

    def _report_totals(self) -> None:
        failed = self._report.failed_files
        done = [source for source in self._accepted if source.name not in failed]
        converted = sum(self._accepted[source].changes for source in done)
        others = {
            "already UTF-8": len(done) - converted,
            "passed over": sum(source.name not in failed for source in self._sources) - len(done),
            "refused": len(failed),
            "copied": self._copied,
        }
        line = f"{converted} converted" + "".join(
            f", {count} {kind}" for kind, count in others.items() if count
        )
        self._report.tell("dry run, nothing written" if self._arguments.dry_run else None, line)

    def _read(self, source: Input) -> bytes | None:
        """None for a folder's binary file, which may be huge."""
        if not source.is_file:
            if self._arguments.in_place:
                check_replaceable(source.name)
            if source not in self._piped:
                self._piped[source] = source.read()
            return self._piped[source]
        return None if source.in_folder and self._converter.starts_as_binary(source) else source.read()

    def _learn(self, source: Input) -> None:
        if (body := self._read(source)) is not None:
            self._folder.learn(source, body)

    def _decide(self, source: Input) -> None:
        status = None if source in self._piped else Path(source.name).stat()
        body = self._read(source)
        checked = (
            None if body is None else self._converter.check(source, body, self._folder.detect(source, body))
        )
        if checked is None:
            return
        changes = checked.result != body
        if changes and not self._arguments.force and (script := self._folder.unconverted_script_of(source)):
            raise RefusedError(
                f"it loads {script}, which would be garbled under a UTF-8 page; convert that first"
            )
        self._folder.note_result(source, checked.result)
        self._accepted[source] = _Accepted(checked.encoding, changes, status)

    def _write(self, source: Input) -> None:
        accepted = self._accepted[source]
        if accepted.changes or self._arguments.output_dir:
            body = self._piped[source] if source in self._piped else source.read()
            text = self._converter.text(body, accepted.encoding)
            result = self._converter.encoded(source, body, text)
            if accepted.changes and self._folder.needs_bom(source) and not result.isascii():
                result = codecs.BOM_UTF8 + result.removeprefix(codecs.BOM_UTF8)
            if self._arguments.output_dir:
                self._write_output(source, io.BytesIO(result))
            elif accepted.status:
                self._replace(source, accepted.status, body, result)
            if self._arguments.dry_run and accepted.changes:
                self._preview(printable(source.name), body, accepted.encoding, text)

    def _replace(self, source: Input, status: os.stat_result, body: bytes, result: bytes) -> None:
        check_replaceable(source.name)
        in_place.check_unchanged(source.name, status)
        if self._arguments.dry_run:
            return
        with replacing(source.name, last_check=lambda: in_place.check_unchanged(source.name, status)) as file:
            file.write(result)
            if not self._arguments.no_backup:
                self._backups.keep(source.real_path, body, status)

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
        return Output(path, source, self._policy.refusal(path))

    def _write_output(self, source: Input, content: BinaryIO) -> None:
        output = self._output(source)
        if output.needs_writing(content) and not self._arguments.dry_run:
            content.seek(0)
            with output.create() as file:
                shutil.copyfileobj(content, file)

    def _copy(self, source: Input) -> None:
        """Copy a file, link or folder for --mirror. Pipes, sockets and devices are left out."""
        path, is_dry = Path(source.name), self._arguments.dry_run
        if source.in_folder and is_link(path):
            self._output(source).link(path.readlink(), is_dry=is_dry)
            self._copied += 1
        elif source.is_file:
            with source.open() as file:
                self._write_output(source, file)
            self._copied += 1
        elif source.in_folder and path.is_dir() and not is_dry:
            self._output(source).make_folders()
