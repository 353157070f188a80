"""The running proxy's side of the database: it records responses, and keeps the user's choices at hand."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mitmproxy import http

import unbake
from unbake._for_proxy import Exchange, Plan
from unbake_proxy._log.certificates import Refusal
from unbake_proxy._log.decision import Decision, Entry, decision_of
from unbake_proxy._log.pins import BYPASS, PinSet
from unbake_proxy._log.previews import Previews
from unbake_proxy._log.refetch import Refetch
from unbake_proxy._log.store import AMONG, Store, StoreError
from unbake_proxy._log.writer import Writer

MAX_REMEMBERED_SITES = 20_000
# The log's size when the database is off and lives in memory: about 10 MB.
_MAX_ROWS_IN_MEMORY = 50_000
_NOTE = "unbake: "
_CHANGED_MARK, _FLAGGED_MARK = ":pencil2:", ":question:"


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
        self.memory = unbake.SiteMemory(max_sites=MAX_REMEMBERED_SITES)
        self.previews = Previews()
        self.refetch = Refetch()
        self.watchers: list[Callable[[Decision], None]] = replacing.watchers if replacing else []
        self._flagged_sites: dict[str, None] = {}  # a set, oldest first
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

    @property
    def trouble(self) -> StoreError | None:
        return self.writer.trouble

    def record(
        self, flow: http.HTTPFlow, site: str, url: str, exchange: Exchange, plan: Plan, seconds: float
    ) -> None:
        """Log one response. `url` has no path, and `seconds` is the time that the plan took."""
        if self.pins.bypasses(site):  # The bypass began while the response was arriving.
            return
        is_row = self.log_all or plan.action != "untouched" or plan.flag is not None
        decision = decision_of(site, exchange, plan, seconds, is_row=is_row)
        evidence = plan.evidence
        query = flow.request.data.path.partition(b"?")[2].decode(errors="surrogateescape") if evidence else ""
        self.writer.put(Entry(decision, query, is_row))
        for watcher in self.watchers:
            watcher(decision)
        if is_row:
            _write_on_flow(flow, decision)
            if decision.needs_attention:
                self._note_flagged(site)
        if evidence and evidence.body.data and (is_row or self.previews.is_asked_for(site)):
            caching = exchange.response_headers.get(b"cache-control", b"").lower()
            self.previews.offer(
                decision,
                evidence.body.data,
                url=url,
                query=query,
                is_markup=exchange.media.kind not in ("script", "style") and evidence.essence != "text/plain",
                is_private=not is_row or b"no-store" in caching or b"private" in caching,
            )

    def wants_every_page(self, site: str) -> bool:
        """Whether all of a site's pages must be examined: for their rows, their previews or their flags.

        A flag clears only when its page is examined again.
        """
        return self.log_all or site in self._flagged_sites or self.previews.is_asked_for(site)

    @contextlib.contextmanager
    def current(self) -> Iterator[Store]:
        """The store with every decision in it. What is changed through it holds at once."""
        if not self.trouble:  # Else each call would wait for the lock that the writer cannot get.
            self.writer.sync()
        if self.trouble and self.trouble.is_lasting:
            raise self.trouble.with_traceback(None)
        yield self.store
        self._read()

    def drop(self, sites: set[str]) -> None:
        """Drop what is held only in memory about these sites."""
        self.previews.forget(sites)
        for site in sites:
            self.refused.pop(site, None)

    def _note_flagged(self, site: str) -> None:
        sites = self._flagged_sites
        sites[site] = sites.pop(site, None)
        if len(sites) > MAX_REMEMBERED_SITES:
            del sites[next(iter(sites))]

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
                if memory_revision != self._revisions[1]:
                    self._read_sites()
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                cause = f"{self.store.path}: a row was changed by hand ({error})"
                raise StoreError(cause, is_lasting=True) from error
            self._revisions = revisions

    def _read_pins(self) -> None:
        self.pins, self.trusted = PinSet(self.store.pins()), self.store.certificates()
        self.old_tls = self.store.old_tls()
        self.refetch.add_pinned([*(pin.pattern for pin in self.pins), *self.store.removed_pins()])
        self.previews.forget({site for site in self.previews.sites() if self.pins.bypasses(site)})

    def _read_sites(self) -> None:
        """At the start, and when a site has been forgotten."""
        memory = unbake.SiteMemory(max_sites=MAX_REMEMBERED_SITES)
        for site, counts in self.store.memory(MAX_REMEMBERED_SITES).items():
            memory.restore(site, counts)
        self._flagged_sites = dict.fromkeys(self.store.flagged_sites(MAX_REMEMBERED_SITES))
        seen = self.previews.sites() | {site for site in [*self.refused] if self.memory.counts(site)}
        known = self.store.rows(f"SELECT site FROM totals WHERE site {AMONG}", json.dumps([*seen]))
        self.drop(seen - {site for (site,) in known})
        self.memory = memory

    def _write(self, entries: Sequence[Entry]) -> None:
        with self.store.writing():
            self._read()  # No bypass can be added between this and the end of the transaction.
            sites = {
                site for site in {entry.decision.site for entry in entries} if not self.pins.bypasses(site)
            }
            self.store.append(
                [entry for entry in entries if entry.decision.site in sites],
                {site: counts for site in sites if (counts := self.memory.counts(site))},
                self.max_decisions if self.store.path else min(self.max_decisions, _MAX_ROWS_IN_MEMORY),
            )


def _write_on_flow(flow: http.HTTPFlow, decision: Decision) -> None:
    # A saved flow that we changed in an earlier run keeps the note that says so.
    if not (flow.live or decision.changed_the_response or "unbake" not in flow.metadata):
        return
    flow.metadata["unbake"] = decision._asdict()
    others = [line for line in flow.comment.splitlines() if not line.startswith(_NOTE)]
    flow.comment = "\n".join([*others, _NOTE + decision.summary()])
    if not flow.marked and (decision.flag or decision.changed_the_response):
        flow.marked = _FLAGGED_MARK if decision.flag else _CHANGED_MARK
