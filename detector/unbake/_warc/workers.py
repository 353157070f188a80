"""The workers of `unbake warc`: processes on this machine, or a Dask cluster."""

import contextlib
import logging
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from multiprocessing.connection import Connection

from unbake._command.report import reason
from unbake._extras import needs_extra


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def processes(count: int) -> Iterator[Executor]:
    """The workers end with this block. If this process dies, they notice that its pipe has closed."""
    # Spawned, since fsspec and tqdm run threads, which a fork would copy in mid-step.
    context = get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    with (
        tempfile.TemporaryDirectory(prefix="unbake-") as scratch,
        theirs,
        ours,
        ProcessPoolExecutor(count, context, _start_worker, (theirs, scratch)) as executor,
    ):
        try:
            yield executor
        except BaseException:
            ours.close()
            raise


def _start_worker(parent_pipe: Connection, scratch: str) -> None:
    def exit_with_parent() -> None:
        parent_pipe.poll(None)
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
