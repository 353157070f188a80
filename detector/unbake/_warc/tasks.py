"""The work on one archive. A rerun skips finished tasks, and a cluster gives each to one worker."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from unbake._command.outputs import Output
from unbake._summary import CrawlSummary
from unbake._text.output import json_line
from unbake._warc import wacz
from unbake._warc.copy import Move
from unbake._warc.parallel import Pool, scan_archive
from unbake._warc.revisits import corrections_for
from unbake._warc.scan import Findings, Scan
from unbake._warc.storage import RemoteOutput, local_file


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

    def steps(self, lines: BinaryIO | None = None, pool: Pool | None = None) -> Iterator[Findings]:
        """Do the work. With no results folder, the lines go to `lines` and the caller prints the summary."""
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
            yield from scan_archive(scan, path, lines, copy, pool)
            return
        with tempfile.TemporaryDirectory(prefix="unbake-") as scratch:
            repacking = wacz.Repacking(path, Path(scratch))
            for local, member, share in wacz.parts_of(path):
                assert member
                moves: list[Move] = []
                with repacking.archive(member, moves) if copy else contextlib.nullcontext() as draft:
                    part = replace(scan, member=member)
                    for findings in scan_archive(part, local, lines, draft, pool):
                        moves += findings.moves
                        findings.progress *= share
                        yield findings
            if copy:
                repacking.write(copy)


def run_whole(task: Task) -> Findings:
    """For a worker, which has a results folder to write to."""
    total = Findings()
    for findings in task.steps():
        total.merge(findings)
    return total
