"""The running proxy's side of the database: it records responses, and keeps the user's choices at hand."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache
from mitmproxy import http

import unbake
from unbake._for_proxy import Exchange, Plan, Record
from unbake_proxy._log.decision import Decision, Entry, decision_of
from unbake_proxy._log.pins import BYPASS, LEAVE, Pin, PinSet
from unbake_proxy._log.previews import Previews
from unbake_proxy._log.store import AMONG, MAX_SITES, Store, StoreError
from unbake_proxy._log.writer import Writer

# The log's size when the database is off and lives in memory: about 10 MB.
_MAX_ROWS_IN_MEMORY = 50_000
_NOTE = "unbake: "
_CHANGED_MARK, _FLAGGED_MARK = ":pencil2:", ":question:"


class Refusal(NamedTuple):
    """A server's certificate that failed its check, which the user may choose to trust."""

    fingerprint: str  # SHA-256, in lower-case hex
    reason: str  # such as "self-signed certificate"
    subject: str
    issuer: str
    expires: str


@dataclass(eq=False, slots=True)
class History:
    """What the proxy has seen of one site."""

    record: Record
    has_changed_labels: bool = False  # so a cache may hold labels of ours
    is_stored: bool = False  # If a stored site is gone from the database, the user has run `forget`.


class SiteLog:
    def __init__(self, path: Path | None, max_decisions: int, *, replacing: "SiteLog | None" = None) -> None:
        """Raises StoreError if the pins cannot be read, or lack a bypass that `replacing` has."""
        self.store = Store(path)
        self.max_decisions = max_decisions
        self.log_all = False
        self.pins = PinSet()
        self.trusted: dict[str, str] = {}  # the fingerprint that the user trusts for a site
        self.old_tls: frozenset[str] = frozenset()  # the sites that may use TLS 1.0 and 1.1
        self.refused: dict[str, Refusal] = {}  # by site, for the dashboard to offer trust
        self._histories: LRUCache[str, History] = LRUCache(MAX_SITES)
        self._histories_lock = threading.Lock()  # The writer and the dashboard have threads of their own.
        self.previews = Previews()
        self.ever_pinned = PinSet()  # with removed pins too, since a browser's cache outlasts them
        self.watchers: list[Callable[[Decision], None]] = replacing.watchers if replacing else []
        self._revisions: tuple[object, object] = (None, None)
        try:
            self._read_at_start()
            if replacing:
                self._require_bypasses_of(replacing.pins)
        except StoreError:
            self.store.close()
            raise
        self.writer = Writer(self._read, self._write)

    def close(self) -> None:
        self.writer.close()
        self.store.close()

    def history(self, site: str) -> History:
        with self._histories_lock:
            return self._histories.get(site) or self._histories.setdefault(site, History(Record({})))

    def memory_of(self, site: str) -> unbake.SiteMemory:
        """The site's record, as `unbake.explain` takes it."""
        memory = unbake.SiteMemory()
        memory.restore(site, self.history(site).record.counts)
        return memory

    def record(
        self, flow: http.HTTPFlow, site: str, url: str, exchange: Exchange, plan: Plan, seconds: float
    ) -> None:
        """Log one response. `url` has no path, and `seconds` is the time that the plan took."""
        if self.pins.bypasses(site):  # The bypass began while the response was arriving.
            return
        is_row = self.log_all or plan.action != "untouched" or plan.flag is not None
        decision = decision_of(site, exchange, plan, seconds, is_row=is_row)
        query = flow.request.data.path.partition(b"?")[2].decode(errors="surrogateescape")
        self.writer.put(Entry(decision, query, is_row))
        for watcher in self.watchers:
            watcher(decision)
        if is_row:
            _write_on_flow(flow, decision)
        if plan.examined and (is_row or site in self.previews.asked_for):
            caching = exchange.response_headers.get(b"cache-control", b"").lower()
            self.previews.offer(
                decision,
                plan.examined,
                url=url,
                query=query,
                is_markup=plan.is_markup,
                is_private=not is_row or b"no-store" in caching or b"private" in caching,
            )

    @contextlib.contextmanager
    def synced(self) -> Iterator[Store]:
        """The store with every decision in it. What is changed through it holds at once."""
        if not self.writer.trouble:  # Else each call would wait for the lock that the writer cannot get.
            self.writer.sync()
        if (trouble := self.writer.trouble) and trouble.is_lasting:
            raise trouble.with_traceback(None)
        yield self.store
        self._read()

    def drop(self, sites: set[str]) -> None:
        """Drop what is held only in memory about these sites."""
        self.previews.forget(sites)
        for site in sites:
            self.refused.pop(site, None)
            with self._histories_lock:
                self._histories.pop(site, None)

    def _read_at_start(self) -> None:
        try:
            self.store.check()
            self._read()
        except StoreError as error:
            remedy = "Move it away and pin your sites again" if error.is_lasting else "Put that right"
            raise StoreError(
                f"cannot read the pins in {error}. Without them a bypassed site would be decrypted."
                f" {remedy}, or name another database with --set unbake_db=PATH",
                is_lasting=error.is_lasting,
            ) from error

    def _require_bypasses_of(self, old_pins: PinSet) -> None:
        if lost := {pin for pin in old_pins if pin.choice == BYPASS}.difference(self.pins):
            raise StoreError(
                f"the new database does not bypass {lost.pop().pattern}."
                " Unpin that bypass first, or restart the proxy with the new database",
                is_lasting=False,
            )

    def _read(self) -> None:
        """Take in what commands and other proxies have changed. After an error, the old values stay."""
        with self.store.lock:
            try:
                pins_revision, memory_revision = revisions = self.store.revisions()
                if pins_revision != self._revisions[0]:
                    self._read_pins()
                if self._revisions[1] is None:
                    self._read_records()
                elif memory_revision != self._revisions[1]:
                    self._drop_forgotten_sites()
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                cause = f"{self.store.path}: a row was changed by hand ({error})"
                raise StoreError(cause, is_lasting=True) from error
            self._revisions = revisions

    def _read_pins(self) -> None:
        self.pins, self.trusted = PinSet(self.store.pins()), self.store.certificates()
        self.old_tls = self.store.old_tls()
        removed = (Pin(pattern, LEAVE) for pattern in self.store.removed_pins())
        self.ever_pinned = PinSet({*self.ever_pinned, *self.pins, *removed})
        self.previews.forget({site for site in self.previews.sites() if self.pins.bypasses(site)})

    def _read_records(self) -> None:
        for site, record in self.store.records(MAX_SITES).items():
            was_relabelled = any(encoding not in (None, declared) for declared, encoding in record.entries)
            self._histories[site] = History(record, was_relabelled, is_stored=True)

    def _drop_forgotten_sites(self) -> None:
        with self._histories_lock:
            stored = {site for site, history in self._histories.items() if history.is_stored}
        seen = stored | self.previews.sites()
        known = self.store.rows(f"SELECT site FROM totals WHERE site {AMONG}", json.dumps([*seen]))
        self.drop(seen - {site for (site,) in known})

    def _write(self, entries: Sequence[Entry]) -> None:
        with self.store.writing():
            self._read()  # No bypass can be added between this and the end of the transaction.
            sites = {entry.decision.site for entry in entries}
            histories = {site: self.history(site) for site in sites if not self.pins.bypasses(site)}
            self.store.append(
                [entry for entry in entries if entry.decision.site in histories],
                {site: history.record for site, history in histories.items() if history.record.pages},
                self.max_decisions if self.store.path else min(self.max_decisions, _MAX_ROWS_IN_MEMORY),
            )
        for history in histories.values():
            history.is_stored = True


def _write_on_flow(flow: http.HTTPFlow, decision: Decision) -> None:
    # A saved flow that we changed in an earlier run keeps the note that says so.
    if not (flow.live or decision.changed_the_response or "unbake" not in flow.metadata):
        return
    flow.metadata["unbake"] = decision._asdict()
    others = [line for line in flow.comment.splitlines() if not line.startswith(_NOTE)]
    flow.comment = "\n".join([*others, _NOTE + decision.summary()])
    if not flow.marked and (decision.needs_attention or decision.changed_the_response):
        flow.marked = _FLAGGED_MARK if decision.needs_attention else _CHANGED_MARK
