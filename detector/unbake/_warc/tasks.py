"""The work on one archive. A rerun skips finished tasks, and a cluster gives each to one worker."""

import contextlib
import functools
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._command.outputs import Output
from unbake._summary import CrawlSummary
from unbake._text.output import json_line
from unbake._warc import wacz
from unbake._warc.archive import Archive
from unbake._warc.copy import Move
from unbake._warc.revisits import corrections_for
from unbake._warc.scan import Findings, Scan
from unbake._warc.storage import RemoteOutput, local_file
from unbake._warc.workers import Pool

# Bytes. A shorter slice is not worth handing to a process, and a longer one delays the output.
_SHORTEST_SLICE, _LONGEST_SLICE = 256 << 10, 8 << 20
_SLICES_PER_PROCESS = 4


@dataclass(frozen=True)
class Task:
    scan: Scan
    place: str  # an absolute path or a URL
    results: Output | RemoteOutput | None
    copy: Output | RemoteOutput | None

    @property
    def outputs(self) -> list[Output | RemoteOutput]:
        return [each for each in (self.results, self.copy) if each]

    def is_finished(self) -> bool:
        return self.results is not None and all(each.exists() for each in self.outputs)

    def run(self) -> Findings:
        """All the steps at once, for a worker. The task must have a results file."""
        return Findings([message for findings in self.steps() for message in findings.damage], progress=1)

    def steps(self, lines: BinaryIO | None = None, pool: Pool | None = None) -> Iterator[Findings]:
        """Scan the archive, and yield each slice's findings.

        With no results file, the lines go to `lines`, and the caller prints the summary.
        """
        with contextlib.ExitStack() as stack:
            path = stack.enter_context(local_file(self.place))
            # The results appear last, so their presence means that the task is finished.
            if self.results:
                lines = stack.enter_context(self.results.create())
            copy = stack.enter_context(self.copy.create()) if self.copy else None
            assert lines is not None
            summary = CrawlSummary()
            for findings in self._scan_parts(path, lines, copy, pool):
                if self.results:
                    summary.merge(findings.summary)
                    findings.summary = CrawlSummary()
                yield findings
            lines.writelines(map(json_line, summary.rows()))

    def _scan_parts(
        self, path: Path, lines: BinaryIO, copy: BinaryIO | None, pool: Pool | None
    ) -> Iterator[Findings]:
        scan = self.scan
        if copy and scan.revisits is None:
            scan = replace(scan, revisits=corrections_for([path], scan.options.min_confidence)[0])
        if not wacz.is_zip(path):
            yield from _scan_in_slices(scan, path, lines, copy, pool)
            return
        with tempfile.TemporaryDirectory(prefix="unbake-") as scratch:
            repacking = wacz.Repacking(path, Path(scratch))
            for local, member, share in wacz.parts_of(path):
                assert member
                moves: list[Move] = []
                with repacking.archive(member, moves) if copy else contextlib.nullcontext() as draft:
                    part = replace(scan, member=member)
                    for findings in _scan_in_slices(part, local, lines, draft, pool):
                        moves += findings.moves
                        findings.progress *= share
                        yield findings
            if copy:
                repacking.write(copy)


class _ScannedSlice(NamedTuple):
    first: int  # the offset at which the worker took the first record to start
    end: int
    findings: Findings
    lines: Path  # Results wait on disk, so that memory does not grow with them.
    copy: Path


def _scan_in_slices(
    scan: Scan, path: Path, lines: BinaryIO, copy: BinaryIO | None, pool: Pool | None
) -> Iterator[Findings]:
    """Scan one WARC or ARC file, and yield each slice's findings in order.

    A worker has to guess where the first record of its slice starts. We use its result only if the previous
    slice ended there. So a record that holds another archive cannot change the result.
    """
    with Archive.open(path) as archive, contextlib.ExitStack() as stack:
        length = archive.size // (pool.size * _SLICES_PER_PROCESS) if pool else archive.size // 20
        length = min(max(length, _SHORTEST_SLICE), _LONGEST_SLICE)
        slices = [range(at, min(at + length, archive.size)) for at in range(0, archive.size, length)]
        by_workers: Iterator[_ScannedSlice | None] = itertools.repeat(None)
        if pool and len(slices) > 1:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unbake-")))
            work = functools.partial(_scan_slice, scan, path, folder, copy is not None)
            by_workers = stack.enter_context(contextlib.closing(pool.map(work, slices)))

        position = 0
        for part, scanned in zip(slices, by_workers, strict=False):
            if scanned and scanned.first == position:
                findings, position = scanned.findings, scanned.end
                _move_into(scanned.lines, lines)
                if copy:
                    _move_into(scanned.copy, copy)
            else:
                findings = scan.run(archive, position, part.stop, lines, copy)
                position = archive.position
            findings.progress = len(part) / archive.size
            yield findings


def _scan_slice(scan: Scan, path: Path, folder: Path, with_copy: bool, part: range) -> _ScannedSlice:
    lines_path, copy_path = folder / f"{part.start}-lines", folder / f"{part.start}-copy"
    with Archive.open(path) as archive, lines_path.open("wb") as lines, copy_path.open("wb") as copy:
        first = archive.next_start(part.start, part.stop) if part.start else 0
        findings = scan.run(archive, first, part.stop, lines, copy if with_copy else None)
        return _ScannedSlice(first, archive.position, findings, lines_path, copy_path)


def _move_into(part: Path, whole: BinaryIO) -> None:
    with part.open("rb") as file:
        shutil.copyfileobj(file, whole)
    part.unlink()
