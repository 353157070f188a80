"""Scans one archive on many cores, a slice each.

Each process guesses where the first record of its slice starts. The guess is used only if the previous slice
ended there. So a record that holds another archive cannot change the result.
"""

import contextlib
import itertools
import shutil
import tempfile
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, Future, wait
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._warc.archive import Archive
from unbake._warc.scan import Findings, Scan

# Bytes. A shorter slice is not worth handing to a process, and a longer one delays the output.
_SHORTEST_SLICE, _LONGEST_SLICE = 256 << 10, 8 << 20
_SLICES_PER_PROCESS = 4


class Pool(NamedTuple):
    executor: Executor
    size: int


class _Slice(NamedTuple):
    scan: Scan
    path: Path
    start: int
    stop: int
    lines: Path  # results wait on disk, so memory does not grow with them
    copy: Path | None


class _Done(NamedTuple):
    first: int
    end: int
    findings: Findings


def scan_archive(
    scan: Scan, path: Path, lines: BinaryIO, copy: BinaryIO | None, pool: Pool | None
) -> Iterator[Findings]:
    """Scan the whole archive, and yield each slice's findings in order."""
    with Archive.open(path) as archive, contextlib.ExitStack() as cleanup:
        length = archive.size // (pool.size * _SLICES_PER_PROCESS) if pool else archive.size // 20
        length = min(max(length, _SHORTEST_SLICE), _LONGEST_SLICE)
        starts = range(0, archive.size, length)
        guesses: Iterator[tuple[_Slice, _Done] | None] = itertools.repeat(None)
        if pool and len(starts) > 1:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="unbake-")))
            slices = (
                _Slice(scan, path, at, at + length, folder / f"{at}", folder / f"{at}-copy" if copy else None)
                for at in starts
            )
            guesses = cleanup.enter_context(contextlib.closing(_in_order(slices, pool)))

        position = 0
        for start, guess in zip(starts, guesses, strict=False):
            stop = min(start + length, archive.size)
            if guess and guess[1].first == position:
                part, (_, position, findings) = guess
                _append(part.lines, lines)
                if part.copy and copy:
                    _append(part.copy, copy)
            else:
                findings = scan.run(archive, position, stop, lines, copy)
                position = archive.position
            findings.progress = (stop - start) / archive.size
            yield findings


def _in_order(slices: Iterator[_Slice], pool: Pool) -> Generator[tuple[_Slice, _Done], None, None]:
    """Like `Executor.map`, which would run ahead of a slow reader without limit."""
    running: deque[tuple[_Slice, Future[_Done]]] = deque()
    try:
        while True:
            for part in itertools.islice(slices, 2 * pool.size - len(running)):
                running.append((part, pool.executor.submit(_scan_slice, part)))
            if not running:
                return
            part, future = running.popleft()
            yield part, future.result()
    finally:
        wait([future for _, future in running if not future.cancel()])


def _scan_slice(part: _Slice) -> _Done:
    with (
        Archive.open(part.path) as archive,
        part.lines.open("wb") as lines,
        part.copy.open("wb") if part.copy else contextlib.nullcontext() as copy,
    ):
        first = archive.next_start(part.start, part.stop) if part.start else 0
        findings = part.scan.run(archive, first, part.stop, lines, copy)
        return _Done(first, archive.position, findings)


def _append(part: Path, whole: BinaryIO) -> None:
    with part.open("rb") as file:
        shutil.copyfileobj(file, whole)
    part.unlink()
