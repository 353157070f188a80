"""The workers of `unbake warc`: processes on this machine, or a Dask cluster."""

import contextlib
import itertools
import logging
import os
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, wait
from multiprocessing import connection, get_context
from typing import Any, NamedTuple, TypeVar

from unbake._command.report import reason
from unbake._extras import needs_extra

_Result = TypeVar("_Result")


class Pool(NamedTuple):
    executor: Executor
    size: int

    def map(self, work: Callable[[Any], _Result], items: Iterable[Any]) -> Generator[_Result, None, None]:
        """Like `Executor.map`, which would run ahead of a slow reader without limit."""
        futures = (self.executor.submit(work, item) for item in items)
        running: deque[Future[_Result]] = deque(itertools.islice(futures, 2 * self.size))
        try:
            while running:
                yield running.popleft().result()
                running.extend(itertools.islice(futures, 1))
        finally:
            wait([future for future in running if not future.cancel()])


def cores() -> int:
    # Python's pools take at most 61 processes on Windows.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else min(os.cpu_count() or 1, 61)


@contextlib.contextmanager
def processes(count: int) -> Iterator[Pool]:
    """The workers end with this block. If this process dies, they notice that its pipe has closed."""
    # Spawned, since fsspec and tqdm run threads, and forking a process with threads can deadlock.
    context = get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    with (
        tempfile.TemporaryDirectory(prefix="unbake-") as scratch,
        theirs,
        ours,
        ProcessPoolExecutor(count, context, _start_worker, (theirs, scratch)) as executor,
    ):
        try:
            yield Pool(executor, count)
        except BaseException:
            ours.close()
            raise


def _start_worker(parent_pipe: connection.Connection, scratch: str) -> None:
    def exit_with_parent() -> None:
        connection.wait([parent_pipe])  # On Windows, `poll` raises if the pipe is closed already.
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is left to the parent
    tempfile.tempdir = scratch  # The parent removes this folder.
    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextlib.contextmanager
def cluster(address: str) -> Iterator[Executor]:
    with needs_extra("cluster"):
        from distributed import Client

    # Dask would print a traceback of its own beside our message, when the scheduler is lost.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise OSError(None, f"cannot reach a Dask scheduler: {reason(error)}", address) from error
    with client:
        # Without pure=False, Dask would answer a rerun from its cache, and write no files.
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
