"""The thread between the proxy and its database, so that the event loop never waits for a disk."""

import contextlib
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import unbake
from unbake_proxy._log.certificates import Refusal
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import LEAVE, Pattern, Pin, PinSet
from unbake_proxy._log.previews import Previews
from unbake_proxy._log.store import AMONG, Store, StoreError

logger = logging.getLogger(__name__)

# Well under a second, which is what a kill may lose and a pin may take.
_TICK_SECONDS = 0.25
# Decisions kept while the database cannot be written, and the log's size when it is off: about 20 MB.
MAX_BACKLOG = 50_000
MAX_REMEMBERED_SITES = 20_000
# Start-up waits this long for the pins, so that they hold from the first request, even after a migration.
_START_SECONDS = 30.0
# How long the user has to act on the dashboard's "reload the page".
_FRESH_SECONDS = 15 * 60


class SiteLog:
    """Writes decisions behind the proxy's back, and keeps `pins`, `trusted` and `memory` current."""

    def __init__(self, path: Path | None, max_decisions: int) -> None:
        self.store = Store(path)
        self.max_decisions = max_decisions
        self.pins = PinSet()
        self.trusted: dict[str, str] = {}  # the fingerprint that the user trusts for a site
        self.refused: dict[str, Refusal] = {}  # by site, for the dashboard to offer trust
        self.may_want_fresh = False  # while false, `wants_fresh` need not be asked
        self._once_pinned = PinSet()
        self._fresh_until: dict[str | None, float] = {}
        self.memory = unbake.SiteMemory(max_sites=MAX_REMEMBERED_SITES)
        self.previews = Previews()
        self.trouble: StoreError | None = None
        self._backlog: deque[tuple[Decision, str]] = deque(maxlen=MAX_BACKLOG)
        self._batch: list[tuple[Decision, str]] = []
        self._revisions: tuple[int | None, int | None] = (None, None)
        self._is_checked = False
        self._has_warned = False
        self._lock = threading.Lock()
        self._has_started = threading.Event()
        self._should_stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="unbake journal", daemon=True)
        self._thread.start()
        self._has_started.wait(_START_SECONDS)

    def record(self, decision: Decision, query: str = "") -> None:
        """The query is not stored. It keeps one page's flag apart from another's."""
        self._backlog.append((decision, query))

    def wants_fresh(self, site: str, path: str) -> bool:
        """Whether a 304 would leave the browser with an outdated label, or the dashboard with no preview."""
        if not self.may_want_fresh:
            return False
        if site in self._fresh_until or None in self._fresh_until:
            return True
        patterns = (pin.pattern for pin in self._once_pinned.on_site(site))
        return any(pattern.covers_page(path, pattern.query or "") for pattern in patterns)

    def ask_afresh(self, site: str | None = None) -> None:
        """For a while, have the pages of a site, or of all, sent whole."""
        with self._lock:
            self._fresh_until = self._fresh_until | {site: time.monotonic() + _FRESH_SECONDS}
            self.may_want_fresh = True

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
            now = time.monotonic()
            self._fresh_until = {site: end for site, end in self._fresh_until.items() if end > now}
            self.may_want_fresh = bool(self._fresh_until or self._once_pinned)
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
            self._read_pins()
        if memory_revision != self._revisions[1]:
            memory = unbake.SiteMemory(max_sites=MAX_REMEMBERED_SITES)
            for site, counts in self.store.memory(MAX_REMEMBERED_SITES).items():
                memory.restore(site, counts)
            self.memory = memory
            previewed = self.previews.sites()
            known = self.store.rows(f"SELECT site FROM sites WHERE site {AMONG}", json.dumps([*previewed]))
            self.previews.forget(previewed - {site for (site,) in known})
            self.refused.clear()
        self._revisions = revisions

    def _read_pins(self) -> None:
        self.pins, self.trusted = PinSet(self.store.pins()), self.store.certificates()
        # The file has no trace of a forgotten site's pins, but the browser's cache has.
        patterns: set[Pattern] = {pin.pattern for pin in (*self.pins, *self._once_pinned)}
        self._once_pinned = PinSet(
            Pin(pattern, LEAVE) for pattern in patterns.union(self.store.removed_pins())
        )
        self.may_want_fresh |= bool(self._once_pinned)
        self.previews.forget({site for site in self.previews.sites() if self.pins.bypasses(site)})

    def _write(self) -> None:
        self._write_batch()  # one that failed before, if any
        self._batch = [self._backlog.popleft() for _ in range(len(self._backlog))]
        self._write_batch()

    def _write_batch(self) -> None:
        if self._batch:
            decisions, queries = zip(*self._batch, strict=True)
            sites = {decision.site for decision in decisions}
            memory = {site: counts for site in sites if (counts := self.memory.counts(site))}
            limit = self.max_decisions if self.store.path else min(self.max_decisions, MAX_BACKLOG)
            self.store.append(decisions, memory, limit, queries)
            self._batch = []

    def _warn(self, error: StoreError) -> None:
        self.trouble = error
        if not self._has_warned:
            self._has_warned = True
            outlook = "The file is left as it is" if error.is_lasting else "unbake keeps trying"
            logger.warning(f"unbake: cannot use the database {error}. Browsing goes on unlogged. {outlook}.")
