"""One archive on many cores.

Each process guesses where the first record of its stretch starts. A guess counts only if the stretch before
ended just there, so a page that holds a record (an archive inside an archive) cannot change the result.
"""

import contextlib
import itertools
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future, wait
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._warc.archive import Archive
from unbake._warc.scan import Findings, Scan

# Bytes. A stretch is long enough to dwarf the cost of handing it over, yet keeps the output flowing.
_SHORTEST_STRETCH, _LONGEST_STRETCH = 256 << 10, 8 << 20
_STRETCHES_PER_PROCESS = 4


class Pool(NamedTuple):
    executor: Executor
    size: int


class _Stretch(NamedTuple):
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
    scan: Scan,
    path: Path,
    lines: BinaryIO,
    copy: BinaryIO | None,
    pool: Pool | None,
    advance: Callable[[float], object],
    share: float = 1,
) -> Iterator[Findings]:
    """Scan the whole archive, in order. `advance` is told each part of `share` that is done."""
    with Archive.open(path) as archive, contextlib.ExitStack() as cleanup:
        length = archive.size // (pool.size * _STRETCHES_PER_PROCESS) if pool else archive.size // 20
        length = min(max(length, _SHORTEST_STRETCH), _LONGEST_STRETCH)
        starts = range(0, archive.size, length)
        guesses: Iterator[tuple[_Stretch, _Done] | None] = itertools.repeat(None)
        if pool and len(starts) > 1:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="unbake-")))
            stretches = (
                _Stretch(
                    scan,
                    path,
                    at,
                    at + length,
                    folder / f"{at}",
                    None if copy is None else folder / f"{at}c",
                )
                for at in starts
            )
            guesses = cleanup.enter_context(contextlib.closing(_in_order(stretches, pool)))

        position = 0
        for start, guess in zip(starts, guesses, strict=False):
            stop = min(start + length, archive.size)
            if guess and guess[1].first == position:
                stretch, (_, position, findings) = guess
                _append(stretch.lines, lines)
                if stretch.copy and copy:
                    _append(stretch.copy, copy)
            else:
                findings = scan.run(archive, position, stop, lines, copy)
                position = archive.position
            yield findings
            advance(share * (stop - start) / archive.size)


def _in_order(stretches: Iterator[_Stretch], pool: Pool) -> Generator[tuple[_Stretch, _Done], None, None]:
    """Like `Executor.map`, which would run ahead of a slow reader without limit."""
    running: deque[tuple[_Stretch, Future[_Done]]] = deque()
    try:
        while True:
            for stretch in itertools.islice(stretches, 2 * pool.size - len(running)):
                running.append((stretch, pool.executor.submit(_scan_stretch, stretch)))
            if not running:
                return
            stretch, future = running.popleft()
            yield stretch, future.result()
    finally:
        wait([future for _, future in running if not future.cancel()])


def _scan_stretch(stretch: _Stretch) -> _Done:
    with (
        Archive.open(stretch.path) as archive,
        stretch.lines.open("wb") as lines,
        stretch.copy.open("wb") if stretch.copy else contextlib.nullcontext() as copy,
    ):
        first = archive.next_start(stretch.start, stretch.stop) if stretch.start else 0
        findings = stretch.scan.run(archive, first, stretch.stop, lines, copy)
        return _Done(first, archive.position, findings)


def _append(part: Path, whole: BinaryIO) -> None:
    with part.open("rb") as file:
        shutil.copyfileobj(file, whole)
    part.unlink()
