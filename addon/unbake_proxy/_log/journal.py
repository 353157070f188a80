"""The thread between the proxy and its database, so that the event loop never waits for a disk."""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import unbake
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import PinSet
from unbake_proxy._log.previews import Previews
from unbake_proxy._log.store import Store, StoreError

logger = logging.getLogger(__name__)

# Well under a second, which is what a kill may lose and a pin may take.
_TICK_SECONDS = 0.25
# Decisions kept while the database cannot be written, and the log's size when it is off: about 20 MB.
MAX_BACKLOG = 50_000
MAX_REMEMBERED_SITES = 20_000
# Start-up waits this long for the pins, so that they hold from the first request.
_START_SECONDS = 3.0


class Journal:
    """Writes decisions and site memory behind the proxy's back, and keeps `pins` and `memory` current."""

    def __init__(self, path: Path | None, max_decisions: int) -> None:
        self.store = Store(path)
        self.max_decisions = max_decisions
        self.pins = PinSet()
        self.memory = unbake.SiteMemory(max_sites=MAX_REMEMBERED_SITES)
        self.previews = Previews()
        self.trouble: StoreError | None = None
        self._backlog: deque[Decision] = deque(maxlen=MAX_BACKLOG)
        self._batch: list[Decision] = []
        self._revisions: tuple[int | None, int | None] = (None, None)
        self._is_checked = False
        self._has_warned = False
        self._lock = threading.Lock()
        self._has_started = threading.Event()
        self._should_stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="unbake journal", daemon=True)
        self._thread.start()
        self._has_started.wait(_START_SECONDS)

    def record(self, decision: Decision) -> None:
        self._backlog.append(decision)

    def close(self) -> None:
        self._should_stop.set()
        self._thread.join()

    @contextlib.contextmanager
    def current(self) -> Iterator[Store]:
        """The store with every decision in it. What is changed through it holds at once."""
        if not self.trouble:
            self._sync()
        if self.trouble and self.trouble.is_lasting:
            raise self.trouble.with_traceback(None)
        yield self.store
        if not self.trouble:
            self._sync()

    def _sync(self) -> None:
        """Take in what others have changed and write what is waiting."""
        with self._lock:
            if self.trouble and self.trouble.is_lasting:
                self._backlog.clear()
                return
            try:
                self._read()
                self._write()
            except StoreError as error:
                self._warn(error)
            except ValueError as error:  # a pin or a count that was edited by hand
                self._warn(StoreError(f"{self.store.path}: {error}", is_lasting=True))
            else:
                self.trouble = None

    def _run(self) -> None:
        self._sync()
        self._has_started.set()
        while not self._should_stop.wait(_TICK_SECONDS):
            self._sync()
        self._sync()
        self.store.close()

    def _read(self) -> None:
        if not self._is_checked:
            self.store.check()
            self._is_checked = True
        pins_revision, memory_revision = revisions = self.store.revisions()
        if pins_revision != self._revisions[0]:
            self.pins = PinSet(self.store.pins(with_removed=True))
        if memory_revision != self._revisions[1]:
            memory = unbake.SiteMemory(max_sites=MAX_REMEMBERED_SITES)
            for site, counts in self.store.memory(MAX_REMEMBERED_SITES).items():
                memory.restore(site, counts)
            self.memory = memory
            self.previews.keep_only({site for site, *_ in self.store.totals()})
        self._revisions = revisions

    def _write(self) -> None:
        self._write_batch()  # one that failed before, if any
        self._batch = [self._backlog.popleft() for _ in range(len(self._backlog))]
        self._write_batch()

    def _write_batch(self) -> None:
        if self._batch:
            sites = {decision.site for decision in self._batch}
            memory = {site: counts for site in sites if (counts := self.memory.counts(site))}
            limit = self.max_decisions if self.store.path else min(self.max_decisions, MAX_BACKLOG)
            self.store.append(self._batch, memory, limit)
            self._batch = []

    def _warn(self, error: StoreError) -> None:
        self.trouble = error
        if not self._has_warned:
            self._has_warned = True
            outlook = "The file is left as it is" if error.is_lasting else "unbake keeps trying"
            logger.warning(f"unbake: cannot use the database {error}. Browsing goes on unlogged. {outlook}.")
