"""The SQLite database: decisions, site totals, site memory and pins."""

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import platformdirs

from unbake._encodings.table import ENCODINGS
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import LEAVE, Pattern, Pin

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"unbk")
# How long to wait for another writer. Ours hold the lock for milliseconds.
_LOCK_SECONDS = 2.0
# How long a browser is assumed to keep a page that it fetched under a pin.
_REMOVED_PIN_SECONDS = 30 * 24 * 3600

_COLUMNS = ", ".join(Decision._fields)
# One statement for a whole batch: sqlite3 gives up and retakes the GIL for each, which slows the event loop.
_INSERT = f"""
    INSERT INTO decisions ({_COLUMNS})
    SELECT {", ".join(f"json_extract(value, '$[{place}]')" for place in range(len(Decision._fields)))}
    FROM json_each(?)"""
_ADD_TO_TOTALS = """
    INSERT INTO totals
    SELECT site, ifnull(encoding, ''), ifnull(language, ''), action, ifnull(flag, ''), count(*), max(time)
    FROM decisions NOT INDEXED WHERE id > ? GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (site, encoding, language, action, flag)
    DO UPDATE SET count = count + excluded.count, last_seen = max(last_seen, excluded.last_seen)"""
_SAVE_MEMORY = "REPLACE INTO memory SELECT key, value, ? FROM json_each(?)"
_AMONG = "IN (SELECT value FROM json_each(?))"


class StoreError(Exception):
    """The database cannot be used. The message names the file and the cause."""

    def __init__(self, message: str, *, is_lasting: bool) -> None:
        super().__init__(message)
        self.is_lasting = is_lasting  # the file is damaged or not ours, so it must not be written again


def database_path(given: str | None) -> Path | None:
    """None where the user has turned the database off."""
    if given is None:
        return platformdirs.user_data_path("unbake", appauthor=False) / "sites.db"
    given = given.strip()
    return None if given.lower() in ("", "off", "none", "false") else Path(given).expanduser().absolute()


class Store:
    """A database, opened on first use. With no path it lives in memory. Threads may share it."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def check(self) -> None:
        """Read every page, so that damage is found before anything is written over it."""
        with self._opened() as db:
            (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise StoreError(f"{self.path}: the database is damaged", is_lasting=True)

    def append(
        self, decisions: Sequence[Decision], memory: Mapping[str, Mapping[str, int]], max_decisions: int
    ) -> None:
        rows, counts = json.dumps(decisions), json.dumps(memory)
        with self._writing() as db:
            (last_id,) = db.execute("SELECT ifnull(max(id), 0) FROM decisions").fetchone()
            newest_id = db.execute(_INSERT, (rows,)).lastrowid or 0
            db.execute(_ADD_TO_TOTALS, (last_id,))
            db.execute(_SAVE_MEMORY, (time.time(), counts))
            db.execute("DELETE FROM decisions WHERE id <= ?", (newest_id - max_decisions,))

    def decisions(
        self, pattern: Pattern | None = None, *, limit: int = -1, after: int = 0
    ) -> dict[int, Decision]:
        """The latest decisions by their id, oldest first."""
        where, values = "", []
        if pattern:
            where, values = (
                f"AND site {_AMONG} AND instr(path, ?) = 1",
                [json.dumps(self.sites(pattern)), pattern.path],
            )
        query = f"SELECT id, {_COLUMNS} FROM decisions WHERE id > ? {where} ORDER BY id DESC LIMIT ?"
        return {row[0]: Decision(*row[1:]) for row in reversed(self._rows(query, after, *values, limit))}

    def decisions_of(self, site: str, limit: int) -> list[Decision]:
        """One site's latest decisions, newest first."""
        query = f"SELECT {_COLUMNS} FROM decisions WHERE site = ? ORDER BY id DESC LIMIT ?"
        return [Decision(*row) for row in self._rows(query, site, limit)]

    def totals(self, site: str | None = None) -> list[tuple[str, str, str, str, str, int, float]]:
        """Rows of site, encoding, language, action, flag, count and the time last seen."""
        if site is None:
            return self._rows("SELECT * FROM totals")
        return self._rows("SELECT * FROM totals WHERE site = ?", site)

    def sites(self, pattern: Pattern) -> list[str]:
        known = self._rows("SELECT site FROM totals UNION SELECT site FROM memory")
        return [site for (site,) in known if pattern.covers(site)]

    def memory(self, max_sites: int) -> dict[str, dict[str, int]]:
        """The counts of the sites seen last, oldest first."""
        rows = self._rows("SELECT site, counts FROM memory ORDER BY time DESC LIMIT ?", max_sites)
        return {site: json.loads(counts) for site, counts in reversed(rows)}

    def revisions(self) -> tuple[int, int]:
        """Two numbers that change with the pins, and when a site is forgotten."""
        pins, memory = self._rows("SELECT pins, memory FROM revisions")[0]
        return pins, memory

    def pins(self, *, with_removed: bool = False) -> list[Pin]:
        rows = self._rows("SELECT pattern, encoding FROM pins ORDER BY pattern")
        # A later release may know encodings that this one does not.
        rows = [
            (pattern, encoding) for pattern, encoding in rows if encoding in ENCODINGS or encoding == LEAVE
        ]
        if with_removed:
            since = time.time() - _REMOVED_PIN_SECONDS
            rows += self._rows("SELECT pattern, NULL FROM removed_pins WHERE time > ?", since)
        return [Pin(Pattern.parse(pattern), encoding) for pattern, encoding in rows]

    def pin(self, pattern: Pattern, encoding: str) -> None:
        with self._writing() as db:
            db.execute("REPLACE INTO pins VALUES (?, ?, ?)", (str(pattern), encoding, time.time()))
            db.execute("UPDATE revisions SET pins = pins + 1")

    def unpin(self, patterns: Sequence[Pattern]) -> None:
        now = time.time()
        with self._writing() as db:
            db.execute("DELETE FROM removed_pins WHERE time < ?", (now - _REMOVED_PIN_SECONDS,))
            for pattern in map(str, patterns):
                db.execute("DELETE FROM pins WHERE pattern = ?", (pattern,))
                db.execute("REPLACE INTO removed_pins VALUES (?, ?)", (pattern, now))
            db.execute("UPDATE revisions SET pins = pins + 1")

    def forget(self, sites: Sequence[str]) -> None:
        with self._writing() as db:
            db.execute("PRAGMA secure_delete = ON")
            for table in ("decisions", "totals", "memory"):
                db.execute(f"DELETE FROM {table} WHERE site {_AMONG}", (json.dumps(sites),))
            db.execute("UPDATE revisions SET memory = memory + 1")
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")  # The write-ahead log has copies of the rows.

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._opened() as db:
            return db.execute(query, parameters).fetchall()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._opened() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except OSError as error:
                raise StoreError(f"{self.path}: {error.strerror}", is_lasting=False) from error
            except sqlite3.Error as error:
                # Locked, full and read-only are operational errors, and may pass.
                is_lasting = not isinstance(error, sqlite3.OperationalError)
                raise StoreError(f"{self.path}: {error}", is_lasting=is_lasting) from error

    def _connect(self) -> sqlite3.Connection:
        if self.path and not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        db = sqlite3.connect(
            self.path or ":memory:", timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare(db)
        except BaseException:
            db.close()
            raise
        return db

    def _prepare(self, db: sqlite3.Connection) -> None:
        if _is_blank(db):
            self._create(db)
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if application != _APPLICATION_ID:
            raise StoreError(f"{self.path}: this is another program's database", is_lasting=True)
        if version != SCHEMA_VERSION:
            message = f"{self.path}: schema version {version} needs a newer unbake"
            raise StoreError(message, is_lasting=True)
        # With a write-ahead log this survives a killed process; a power cut can only lose the last writes.
        db.execute("PRAGMA synchronous = NORMAL")

    def _create(self, db: sqlite3.Connection) -> None:
        if self.path:
            self.path.chmod(0o600)
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError:  # This one statement does not wait for a lock by itself.
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        with db:
            db.execute("BEGIN IMMEDIATE")
            if _is_blank(db):  # Another process may have got here first.
                for statement in (
                    resources.files("unbake_proxy._log").joinpath("schema.sql").read_text().split(";")
                ):
                    db.execute(statement)
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchone() is None
