"""The work on one archive. A rerun skips finished tasks, and a cluster gives each to one worker."""

import contextlib
import functools
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._command.outputs import Output
from unbake._text.output import json_line
from unbake._warc import wacz
from unbake._warc.archive import Archive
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

    def run(self, lines: BinaryIO | None = None, pool: Pool | None = None) -> Findings:
        """With no results file, the lines go to `lines`, and the caller prints the summary."""
        with contextlib.ExitStack() as stack:
            path = stack.enter_context(local_file(self.place))
            # The results appear last, so their presence means that the task is finished.
            if self.results:
                lines = stack.enter_context(self.results.create())
            copy = stack.enter_context(self.copy.create()) if self.copy else None
            assert lines is not None
            scan = self.scan
            if copy and scan.revisits is None:
                scan = replace(scan, revisits=corrections_for([path], scan.options.min_confidence)[0])
            scan_file = _scan_wacz if wacz.is_zip(path) else _scan_warc
            findings = scan_file(scan, path, lines, copy, pool)
            if not self.results:
                return findings
            lines.writelines(map(json_line, findings.summary.rows()))
            return Findings(findings.damage)


def _scan_wacz(scan: Scan, path: Path, lines: BinaryIO, copy: BinaryIO | None, pool: Pool | None) -> Findings:
    findings = Findings()
    with tempfile.TemporaryDirectory(prefix="unbake-") as scratch:
        repacking = wacz.Repacking(path, Path(scratch))
        for local, member in wacz.parts_of(path):
            assert member
            with repacking.draft(member).open("wb") as draft:
                found = _scan_warc(replace(scan, member=member), local, lines, draft if copy else None, pool)
            repacking.note_moves(member, found.moves)
            findings.add(found)
        if copy:
            repacking.write(copy)
    return findings


class _ScannedSlice(NamedTuple):
    first: int  # the offset at which the worker took the first record to start
    end: int
    findings: Findings
    lines: Path  # Results wait on disk, so that memory does not grow with them.
    copy: Path


def _scan_warc(scan: Scan, path: Path, lines: BinaryIO, copy: BinaryIO | None, pool: Pool | None) -> Findings:
    """Scan one WARC or ARC file. A pool's workers take a slice each.

    A worker has to guess where the first record of its slice starts. We use its result only if the previous
    slice ended there. So a record that holds another archive cannot change the result.
    """
    with Archive.open(path) as archive, contextlib.ExitStack() as stack:
        if not pool or archive.size <= _SHORTEST_SLICE:
            return scan.run(archive, 0, archive.size, lines, copy)
        length = min(max(archive.size // (pool.size * _SLICES_PER_PROCESS), _SHORTEST_SLICE), _LONGEST_SLICE)
        slices = [range(at, min(at + length, archive.size)) for at in range(0, archive.size, length)]
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unbake-")))
        work = functools.partial(_scan_slice, scan, path, folder, copy is not None)
        by_workers = stack.enter_context(contextlib.closing(pool.map(work, slices)))

        findings = Findings()
        for part, scanned in zip(slices, by_workers, strict=True):
            if scanned.first == archive.position:
                findings.add(scanned.findings)
                archive.position = scanned.end
                _move_into(scanned.lines, lines)
                if copy:
                    _move_into(scanned.copy, copy)
            else:
                findings.add(scan.run(archive, archive.position, part.stop, lines, copy))
        return findings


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
