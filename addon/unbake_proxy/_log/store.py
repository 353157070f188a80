"""What the database holds: decisions, site totals, flags, site memory, pins and trusted certificates."""

import itertools
import json
import sqlite3
import time
from collections.abc import Mapping, Sequence

from unbake._for_proxy import ENCODINGS, printable
from unbake_proxy._log.database import Database, StoreError, database_path
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import BYPASS, LEAVE, MODES, Pattern, Pin, query_checksum

__all__ = ["Store", "StoreError", "database_path"]

# How long a browser is assumed to keep a page that it fetched under a pin.
_REMOVED_PIN_SECONDS = 30 * 24 * 3600
# A page that has not been opened for this long no longer asks for a look.
FLAG_SECONDS = 7 * 24 * 3600


def _items(count: int) -> str:
    """The columns of a row that `json_each` gives as an array."""
    return ", ".join(f"json_extract(value, '$[{place}]')" for place in range(count))


_COLUMNS = ", ".join(Decision._fields)
_ROW = f"({', '.join('?' * len(Decision._fields))})"
# Many rows to a statement, since sqlite3 gives up and retakes the GIL for each, which slows the event loop.
# A few fixed sizes keep the statements in its cache.
_INSERTS = {
    rows: f"INSERT INTO decisions ({_COLUMNS}) VALUES {', '.join([_ROW] * rows)}"
    for rows in (256, 64, 16, 4, 1)
}
_ADD_TO_TOTALS = """
    INSERT INTO totals
    SELECT site, iif(role = 'page', ifnull(encoding, ''), ''), iif(role = 'page', ifnull(language, ''), ''),
        action, ifnull(flag, ''), count(*), max(time)
    FROM decisions NOT INDEXED WHERE id > ? GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (site, encoding, language, action, flag)
    DO UPDATE SET count = count + excluded.count, last_seen = max(last_seen, excluded.last_seen)"""
_CLEAR_FLAGS = f"DELETE FROM flags WHERE (site, path, query) IN (SELECT {_items(3)} FROM json_each(?))"
_RAISE_FLAGS = f"REPLACE INTO flags SELECT {_items(6)}, 0 FROM json_each(?)"
_SAVE_MEMORY = "REPLACE INTO memory SELECT key, value, ? FROM json_each(?)"
AMONG = "IN (SELECT value FROM json_each(?))"
# A flag that a pin raised was about the pin that was there before.
_DROP_FLAGS_BY_PIN = f"DELETE FROM flags WHERE site {AMONG} AND is_by_pin AND covers(?, site, path, query)"
_ANSWER_FLAGS = f"""
    UPDATE flags SET is_answered = NOT is_by_pin AND EXISTS (
        SELECT 1 FROM pins WHERE pins.time >= flags.time AND covers(pattern, site, path, query)
    ) WHERE site {AMONG}"""


class Store(Database):
    def append(
        self,
        decisions: Sequence[Decision],
        memory: Mapping[str, Mapping[str, int]],
        max_decisions: int,
        queries: Sequence[str] = (),
    ) -> None:
        """`queries` go with `decisions`, to tell pages apart. They are not stored."""
        latest = {
            (decision.site, decision.path, query): decision
            for decision, query in zip(decisions, queries or [""] * len(decisions), strict=True)
            if decision.encoding or decision.flag  # The rest, such as a 304, were not judged.
        }
        raised = [
            (site, path, query_checksum(query), decision.flag, decision.time, decision.overruled_a_sound_page)
            for (site, path, query), decision in latest.items()
            if decision.flag and _asks_for_a_look(decision)
        ]
        with self._writing() as db:
            (last_id,) = db.execute("SELECT ifnull(max(id), 0) FROM decisions").fetchone()
            newest_id = _insert(db, decisions)
            db.execute(_ADD_TO_TOTALS, (last_id,))
            _clear_flags(db, list(latest))
            if raised:
                db.execute(_RAISE_FLAGS, (json.dumps(raised),))
                db.execute("DELETE FROM flags WHERE time < ?", (time.time() - FLAG_SECONDS,))
            if memory:
                db.execute(_SAVE_MEMORY, (time.time(), json.dumps(memory)))
            if newest_id > max_decisions:
                db.execute("DELETE FROM decisions WHERE id <= ?", (newest_id - max_decisions,))

    def decisions(
        self, pattern: Pattern | None = None, *, limit: int = -1, after: int = 0
    ) -> dict[int, Decision]:
        """The latest decisions by their id, oldest first."""
        where, values = "", []
        if pattern:
            where, values = (
                f"AND site {AMONG} AND {_on_path(pattern)}",
                [json.dumps(self.sites(pattern)), pattern.path],
            )
        query = f"SELECT id, {_COLUMNS} FROM decisions WHERE id > ? {where} ORDER BY id DESC LIMIT ?"
        return {row[0]: Decision(*row[1:]) for row in reversed(self.rows(query, after, *values, limit))}

    def decisions_of(self, site: str, limit: int, offset: int = 0) -> list[Decision]:
        """One site's latest decisions, newest first."""
        query = f"SELECT {_COLUMNS} FROM decisions WHERE site = ? ORDER BY id DESC LIMIT ? OFFSET ?"
        return [Decision(*row) for row in self.rows(query, site, limit, offset)]

    def count_decisions_of(self, site: str) -> int:
        return int(self.rows("SELECT count(*) FROM decisions WHERE site = ?", site)[0][0])

    def sites(self, pattern: Pattern) -> list[str]:
        if pattern.host.startswith("*."):
            near = self.rows("SELECT site FROM sites WHERE instr(site, ? || ':')", pattern.host[2:])
        else:
            near = self.rows(
                "SELECT site FROM sites WHERE site > ? AND site < ?", *(pattern.host + end for end in ":;")
            )
        return [site for (site,) in near if pattern.covers(site)]

    def memory(self, max_sites: int) -> dict[str, dict[str, int]]:
        """The counts of the sites seen last, oldest first."""
        rows = self.rows("SELECT site, counts FROM memory ORDER BY time DESC LIMIT ?", max_sites)
        return {site: json.loads(counts) for site, counts in reversed(rows)}

    def revisions(self) -> tuple[int, int]:
        """Two numbers that change with the pins and certificates, and when a site is forgotten."""
        pins, memory = self.rows("SELECT pins, memory FROM revisions")[0]
        return pins, memory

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

    def pin(self, pattern: Pattern, choice: str, *, instead_of: Sequence[Pin] = ()) -> None:
        self._change_pins([Pin(pattern, choice)], instead_of)

    def unpin(self, pins: Sequence[Pin]) -> None:
        self._change_pins([], pins)

    def _change_pins(self, added: Sequence[Pin], removed: Sequence[Pin]) -> None:
        now = time.time()
        sites = {pin: json.dumps(self.sites(pin.pattern)) for pin in (*added, *removed)}
        with self._writing() as db:
            db.execute("DELETE FROM removed_pins WHERE time < ?", (now - _REMOVED_PIN_SECONDS,))
            for pin in removed:
                db.execute(f"DELETE FROM {_table_of(pin)} WHERE pattern = ?", (str(pin.pattern),))
                db.execute("REPLACE INTO removed_pins VALUES (?, ?)", (str(pin.pattern), now))
            for pin in added:
                db.execute(
                    f"REPLACE INTO {_table_of(pin)} VALUES (?, ?, ?)", (str(pin.pattern), pin.choice, now)
                )
            for pin, among in sites.items():
                if pin.encoding:
                    db.execute(_DROP_FLAGS_BY_PIN, (among, str(pin.pattern)))
                    db.execute(_ANSWER_FLAGS, (among,))
                elif pin.choice == BYPASS:
                    db.execute(f"DELETE FROM flags WHERE site {AMONG}", (among,))
            db.execute("UPDATE revisions SET pins = pins + 1")

    def certificates(self) -> dict[str, str]:
        """The fingerprint of the one certificate that the user trusts for each site."""
        return dict(self.rows("SELECT site, fingerprint FROM certificates ORDER BY site"))

    def trust(self, site: str, fingerprint: str) -> None:
        with self._writing() as db:
            db.execute("REPLACE INTO certificates VALUES (?, ?, ?)", (site, fingerprint, time.time()))
            db.execute("UPDATE revisions SET pins = pins + 1")

    def distrust(self, sites: Sequence[str]) -> None:
        with self._writing() as db:
            db.execute(f"DELETE FROM certificates WHERE site {AMONG}", (json.dumps(sites),))
            db.execute("UPDATE revisions SET pins = pins + 1")

    def forget(self, sites: Sequence[str], patterns: Sequence[Pattern]) -> None:
        """Delete every row about these. Their bytes last until `scrub`."""
        with self._writing() as db:
            # A trigger on `totals` sees to `sites` and `flags`.
            for table in ("decisions", "totals", "memory", "certificates"):
                db.execute(f"DELETE FROM {table} WHERE site {AMONG}", (json.dumps(sites),))
            for table in ("pins", "modes", "removed_pins"):
                db.execute(f"DELETE FROM {table} WHERE pattern {AMONG}", (json.dumps([*map(str, patterns)]),))
            db.execute("UPDATE revisions SET pins = pins + 1, memory = memory + 1")


def _insert(db: sqlite3.Connection, decisions: Sequence[Decision]) -> int:
    """Returns the last id."""
    start = last_id = 0
    for rows, statement in _INSERTS.items():
        while start + rows <= len(decisions):
            values = list(itertools.chain.from_iterable(decisions[start : start + rows]))
            try:
                cursor = db.execute(statement, values)
            except UnicodeEncodeError:  # A header's bytes that were not UTF-8 are lone surrogates here.
                cursor = db.execute(statement, [printable(v) if isinstance(v, str) else v for v in values])
            start, last_id = start + rows, cursor.lastrowid or 0
    return last_id


def _asks_for_a_look(decision: Decision) -> bool:
    """A false label that we put right needs nothing more from the user; one of their own pins does."""
    is_fixed = decision.flag == "suspect" and decision.changed_the_response and decision.action != "pinned"
    return not is_fixed and decision.role != "error"


def _clear_flags(db: sqlite3.Connection, pages: Sequence[tuple[str, str, str]]) -> None:
    sites = json.dumps([*{site for site, _, _ in pages}])
    (flagged,) = db.execute(
        "SELECT json_group_array(value) FROM json_each(?)"
        " WHERE EXISTS (SELECT 1 FROM flags WHERE site = value)",
        (sites,),
    ).fetchone()
    if flagged := set(json.loads(flagged)):
        judged = [(site, path, query_checksum(query)) for site, path, query in pages if site in flagged]
        db.execute(_CLEAR_FLAGS, (json.dumps(judged),))


def _table_of(pin: Pin) -> str:
    return "pins" if pin.encoding else "modes"


def _on_path(pattern: Pattern) -> str:
    return "instr(path, ?) = 1" if pattern.query is None else "path = ?"
