"""What the database holds: decisions, site totals, flags, site memory, pins and trusted certificates."""

import itertools
import json
import math
import sqlite3
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from unbake._for_proxy import ENCODINGS, Record, RecordEntry, printable
from unbake_proxy._log.database import Database, StoreError, database_path
from unbake_proxy._log.decision import Decision, Entry
from unbake_proxy._log.pins import BYPASS, LEAVE, MODES, Pattern, Pin, query_checksum

__all__ = ["Store", "StoreError", "database_path"]

# How long a browser is assumed to keep a page that it fetched under a pin.
_REMOVED_PIN_SECONDS = 30 * 24 * 3600
# A page that has not been opened for this long loses its flag.
FLAG_SECONDS = 7 * 24 * 3600
# The sites seen last, which keep their totals and their record.
MAX_SITES = 20_000
# Finding the older ones takes a pass over all sites, so it waits for this many responses.
_RESPONSES_BETWEEN_TRIMS = 1000
_SITE_TABLES = ("totals", "sites", "flags", "memory")

_COLUMNS = ", ".join(Decision._fields)
# sqlite3 gives up and retakes the GIL for each statement, and for each row of an `executemany`.
# Beside a busy event loop that is slow for both, so one statement takes many rows.
_ROWS_A_STATEMENT = 32
_ADD_ROWS = f"INSERT INTO decisions ({_COLUMNS}) VALUES {{}}"
_ADD_TO_TOTALS = """
    INSERT INTO totals VALUES {} ON CONFLICT (site, encoding, language, action, flag)
    DO UPDATE SET count = count + excluded.count, last_seen = max(last_seen, excluded.last_seen)"""
AMONG = "IN (SELECT value FROM json_each(?))"
_SUM_UP_SITES = f"""
    REPLACE INTO sites
    SELECT site, ' ' || group_concat(encoding || ' ' || language, ' ') || ' ',
        sum(count), sum(iif(action IN ('untouched', 'observed'), 0, count)), max(last_seen)
    FROM totals WHERE site {AMONG} GROUP BY site"""
_CLEAR_FLAGS = """
    DELETE FROM flags WHERE (site, path, query) IN (SELECT column1, column2, column3 FROM (VALUES {}))"""


class Store(Database):
    _responses_until_trim = 0

    def append(self, entries: Sequence[Entry], records: Mapping[str, Record], max_decisions: int) -> None:
        """Store the rows among these, add all of them to the totals, and save these sites' records."""
        now = time.time()
        with self.writing() as db:
            if rows := [entry.decision for entry in entries if entry.is_row]:
                _execute_with_rows(db, _ADD_ROWS, rows)
                db.execute("DELETE FROM decisions WHERE id <= last_insert_rowid() - ?", (max_decisions,))
            _add_to_totals(db, entries)
            _update_flags(db, entries)
            memory = [
                (site, json.dumps(each.counts), now, json.dumps(each.pages)) for site, each in records.items()
            ]
            _execute_with_rows(db, "REPLACE INTO memory VALUES {}", memory)
            self._responses_until_trim -= len(entries)
            if self._responses_until_trim < 0:
                self._responses_until_trim = _RESPONSES_BETWEEN_TRIMS
                _drop_old_sites(db)

    def decisions(
        self, pattern: Pattern | None = None, *, limit: int = -1, after: int = 0
    ) -> dict[int, Decision]:
        """The latest decisions by their id, oldest first."""
        where, values = "", []
        if pattern:
            on_path = "instr(path, ?) = 1" if pattern.query is None else "path = ?"
            where, values = f"AND site {AMONG} AND {on_path}", [json.dumps(self.sites(pattern)), pattern.path]
        query = f"SELECT id, {_COLUMNS} FROM decisions WHERE id > ? {where} ORDER BY id DESC LIMIT ?"
        return {row[0]: Decision(*row[1:]) for row in reversed(self.rows(query, after, *values, limit))}

    def sites(self, pattern: Pattern) -> list[str]:
        if pattern.host.startswith("*."):
            near = self.rows("SELECT DISTINCT site FROM totals WHERE instr(site, ? || ':')", pattern.host[2:])
        else:
            query = "SELECT DISTINCT site FROM totals WHERE site > ? AND site < ?"
            near = self.rows(query, f"{pattern.host}:", f"{pattern.host};")  # ";" sorts right after ":".
        return [site for (site,) in near if pattern.covers(site)]

    def figures(self) -> list[int]:
        """The numbers of sites, of their responses, and of those that were changed."""
        return [*map(int, self.rows("SELECT count(*), total(responses), total(changed) FROM sites")[0])]

    def records(self, max_sites: int) -> dict[str, Record]:
        """The records of the sites seen last, oldest first."""
        rows = self.rows("SELECT * FROM memory ORDER BY time DESC LIMIT ?", max_sites)
        return {site: _record(counts, *pages) for site, counts, _, *pages in reversed(rows)}

    def revisions(self) -> tuple[object, object]:
        """The first changes with the pins and certificates, and the second when a site is forgotten."""
        pins, memory = self.rows("SELECT pins, memory FROM revisions")[0]
        return (self._inode, pins), (self._inode, memory)

    def pins(self) -> list[Pin]:
        rows = self.rows(
            "SELECT pattern, encoding FROM pins UNION ALL SELECT pattern, mode FROM modes ORDER BY 1"
        )
        # A later release may know choices that this one does not.
        known = {*ENCODINGS, LEAVE, *MODES, BYPASS}
        return [Pin(Pattern.parse(pattern), choice) for pattern, choice in rows if choice in known]

    def removed_pins(self, seconds: float = _REMOVED_PIN_SECONDS) -> list[Pattern]:
        rows = self.rows("SELECT pattern FROM removed_pins WHERE time > ?", time.time() - seconds)
        return [Pattern.parse(pattern) for (pattern,) in rows]

    def change_pins(self, added: Sequence[Pin] = (), removed: Sequence[Pin] = ()) -> None:
        now = time.time()
        with self.writing() as db:
            db.execute("DELETE FROM removed_pins WHERE time < ?", (now - _REMOVED_PIN_SECONDS,))
            for pin in removed:
                db.execute(f"DELETE FROM {_table_of(pin)} WHERE pattern = ?", (str(pin.pattern),))
                if self.sites(pin.pattern):  # Else it would keep the name of a site that was forgotten.
                    db.execute("REPLACE INTO removed_pins VALUES (?, ?)", (str(pin.pattern), now))
            for pin in added:
                # A mode and a bypass share a row, and only `unpin` may remove a bypass.
                if pin.choice in MODES and Pin(pin.pattern, BYPASS) in self.pins():
                    raise ValueError(f"{pin.pattern} is bypassed. To give it a mode, unpin the bypass first.")
                db.execute(
                    f"REPLACE INTO {_table_of(pin)} VALUES (?, ?, ?)", (str(pin.pattern), pin.choice, now)
                )
            db.execute("UPDATE revisions SET pins = pins + 1")

    def certificates(self) -> dict[str, str]:
        """The fingerprint of the one certificate that the user trusts for each site."""
        return dict(self.rows("SELECT site, fingerprint FROM certificates ORDER BY site"))

    def old_tls(self) -> frozenset[str]:
        """The sites that may use TLS 1.0 and 1.1."""
        return frozenset(site for (site,) in self.rows("SELECT site FROM old_tls"))

    def trust(self, site: str, fingerprint: str) -> None:
        self._change_trust("REPLACE INTO certificates VALUES (?, ?, ?)", site, fingerprint, time.time())

    def allow_old_tls(self, site: str) -> None:
        self._change_trust("REPLACE INTO old_tls VALUES (?, ?)", site, time.time())

    def distrust(self, certificates: Sequence[str], old_tls: Sequence[str]) -> None:
        for table, sites in (("certificates", certificates), ("old_tls", old_tls)):
            self._change_trust(f"DELETE FROM {table} WHERE site {AMONG}", json.dumps(sites))

    def _change_trust(self, statement: str, *values: object) -> None:
        with self.writing() as db:
            db.execute(statement, values)
            db.execute("UPDATE revisions SET pins = pins + 1")

    def forget(self, sites: Sequence[str], pins: Sequence[Pin]) -> None:
        """Delete every row about these, and the removed pins that cover no other site. Then call `scrub`."""
        with self.writing() as db:
            for table in ("decisions", *_SITE_TABLES, "certificates", "old_tls"):
                db.execute(f"DELETE FROM {table} WHERE site {AMONG}", (json.dumps(sites),))
            self.change_pins(removed=pins)
            unused = [str(pattern) for pattern in self.removed_pins(math.inf) if not self.sites(pattern)]
            db.execute(f"DELETE FROM removed_pins WHERE pattern {AMONG}", (json.dumps(unused),))
            db.execute("UPDATE revisions SET memory = memory + 1")


def _drop_old_sites(db: sqlite3.Connection) -> None:
    """An old site loses its record at once, and its totals when the log has no row of it left."""
    old = f"SELECT site FROM sites ORDER BY last_seen DESC LIMIT -1 OFFSET {MAX_SITES}"
    db.execute(f"DELETE FROM memory WHERE site IN ({old})")
    query = f"SELECT json_group_array(site) FROM ({old}) WHERE site NOT IN (SELECT site FROM decisions)"
    unlogged = db.execute(query).fetchone()
    for table in _SITE_TABLES:
        db.execute(f"DELETE FROM {table} WHERE site {AMONG}", unlogged)


def _record(counts: str, pages: str | None = None) -> Record:
    if pages:
        return Record({page: RecordEntry(*entry) for page, entry in json.loads(pages).items()})
    # Before schema 4, text files counted too and labels were not noted, so these only guide the detector.
    encodings = Counter(json.loads(counts)).elements()
    return Record({f"old {number}": RecordEntry(None, name) for number, name in enumerate(encodings)})


def _execute_with_rows(db: sqlite3.Connection, statement: str, rows: Sequence[Sequence[object]]) -> None:
    """`statement` has {} where the rows go."""
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        query = statement.format(",".join([f"({','.join('?' * len(some[0]))})"] * len(some)))
        values = list(itertools.chain.from_iterable(some))
        try:
            db.execute(query, values)
        except UnicodeEncodeError:  # A header's bytes that were not UTF-8 are lone surrogates here.
            db.execute(query, [printable(value) if isinstance(value, str) else value for value in values])


def _add_to_totals(db: sqlite3.Connection, entries: Sequence[Entry]) -> None:
    counts: Counter[tuple[str, ...]] = Counter()
    last_seen = {}
    for decision, _, _ in entries:
        encoding, language = (decision.encoding, decision.language) if decision.role == "page" else ("", "")
        if decision.flag == "mendable" and decision.action != "mended":
            language = ""  # Garbled Russian would count as English.
        key = decision.site, encoding or "", language or "", decision.action, decision.flag or ""
        counts[key] += 1
        last_seen[key] = decision.time
    _execute_with_rows(db, _ADD_TO_TOTALS, [(*key, counts[key], when) for key, when in last_seen.items()])
    db.execute(_SUM_UP_SITES, (json.dumps([*{key[0] for key in counts}]),))


def _update_flags(db: sqlite3.Connection, entries: Sequence[Entry]) -> None:
    """The latest decision on a page's body raises or clears its flag. Clearing one stores nothing."""
    latest = {
        (decision.site, decision.path, query_checksum(query)): decision
        for decision, query, _ in entries
        if decision.flag or (decision.encoding and decision.method)  # not a 304, or an unexamined body
    }
    cleared = [page for page, decision in latest.items() if not decision.needs_attention]
    _execute_with_rows(db, _CLEAR_FLAGS, cleared)
    if raised := [
        (*page, decision.flag, decision.time, decision.encoding if decision.method == "pin" else None)
        for page, decision in latest.items()
        if decision.needs_attention
    ]:
        _execute_with_rows(db, "REPLACE INTO flags VALUES {}", raised)
        db.execute("DELETE FROM flags WHERE time < ?", (time.time() - FLAG_SECONDS,))


def _table_of(pin: Pin) -> str:
    return "pins" if pin.encoding else "modes"
