"""The log's one queue, and the thread that empties it, so that the event loop never waits for a disk."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence

from unbake._for_proxy import printable
from unbake_proxy._log.decision import Entry
from unbake_proxy._log.store import StoreError

logger = logging.getLogger(__name__)

# Well under a second, which is what a kill may lose and a new pin may take to hold.
_TICK_SECONDS = 0.25
# Entries kept while the database cannot be written: about 20 MB.
MAX_BACKLOG = 50_000


class Writer:
    """At each tick, calls `read`, prints the new rows, and gives the waiting entries to `write`."""

    def __init__(self, read: Callable[[], None], write: Callable[[Sequence[Entry]], None]) -> None:
        self._read, self._write = read, write
        self._queue: deque[Entry] = deque()
        self.put = self._queue.append
        self.trouble: StoreError | None = None
        self.lost_rows = 0
        self._unwritten: list[Entry] = []
        self._lock = threading.Lock()
        self._should_stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="unbake log", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._should_stop.set()
        self._thread.join()
        self._drop(len(self._unwritten))
        if self.lost_rows:
            logger.warning(f"unbake: {self.lost_rows} rows could not be written to the log.")

    def sync(self) -> None:
        with self._lock:
            entries = [self._queue.popleft() for _ in range(len(self._queue))]
            _print(entries)
            self._unwritten += entries
            is_damaged = self.trouble is not None and self.trouble.is_lasting
            try:
                self._read()  # A new bypass must hold even while nothing can be written.
                if not is_damaged and self._unwritten:
                    self._write(self._unwritten)
                    self._unwritten = []
            except StoreError as error:
                if not is_damaged:
                    self._report(error)
                    is_damaged = error.is_lasting
            else:
                self.trouble = self.trouble if is_damaged else None
            self._drop(len(self._unwritten) - (0 if is_damaged else MAX_BACKLOG))

    def _run(self) -> None:
        while not self._should_stop.wait(_TICK_SECONDS):
            self.sync()
        self.sync()

    def _drop(self, count: int) -> None:
        """Give up the oldest entries."""
        if count > 0:
            self.lost_rows += sum(entry.is_row for entry in self._unwritten[:count])
            del self._unwritten[:count]

    def _report(self, error: StoreError) -> None:
        if self.trouble is None or error.is_lasting:
            outlook = "Nothing more is written to it" if error.is_lasting else "unbake keeps trying"
            logger.warning(f"unbake: cannot use the database {error}. The pins still hold. {outlook}.")
        self.trouble = error


def _print(entries: Sequence[Entry]) -> None:
    # mitmproxy shows each log record to every addon, which costs more than a decision. So lines share one.
    rows = (entry.decision for entry in entries if entry.is_row)
    if lines := [printable(f"unbake: {row.site}{row.path} {row.summary()}") for row in rows]:
        logger.info("\n".join(lines))
