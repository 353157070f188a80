"""The SQLite file: where it is, and how it is opened, checked, brought up to date and scrubbed."""

import contextlib
import functools
import sqlite3
import threading
import time
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import platformdirs

from unbake_proxy._log.pins import Pattern, query_checksum, readable_site

SCHEMA_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"unbk")
# How long to wait for another writer. Ours hold the lock for milliseconds.
_LOCK_SECONDS = 2.0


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


class Database:
    """A connection, opened on first use. With no path it lives in memory. Threads may share it."""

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
            self._check(db)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._opened() as db:
            return db.execute(query, parameters).fetchall()

    def scrub(self) -> bool:
        """Leave no copy of any deleted row in the files. False where a lock or a full disk prevents that."""
        try:
            self.rows("VACUUM")  # Free pages, and the gaps in others, hold rows that went long ago.
            is_busy, *_ = self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0]
        except StoreError as error:
            if error.is_lasting:
                raise
            return False
        return not is_busy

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
        db.create_function("readable_site", 1, readable_site, deterministic=True)
        db.create_function("covers", 4, _covers, deterministic=True)
        db.execute("PRAGMA temp_store = MEMORY")  # No history goes to a temporary file.
        version = self._version(db)
        if version == 0:
            self._start_file(db)
        if version < SCHEMA_VERSION:
            self._check(db)
            self._migrate(db)
        # With a write-ahead log this survives a killed process; a power cut can only lose the last writes.
        db.execute("PRAGMA synchronous = NORMAL")

    def _version(self, db: sqlite3.Connection) -> int:
        """0 for a blank file."""
        query = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        application, version, tables = db.execute(query).fetchone()
        if not tables:
            return 0
        if application != _APPLICATION_ID or version < 1:
            raise StoreError(f"{self.path}: this is another program's database", is_lasting=True)
        if version > SCHEMA_VERSION:
            raise StoreError(f"{self.path}: schema version {version} needs a newer unbake", is_lasting=True)
        return int(version)

    def _check(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise StoreError(f"{self.path}: the database is damaged", is_lasting=True)

    def _start_file(self, db: sqlite3.Connection) -> None:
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

    def _migrate(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            # Asked again, since another process may have got here first.
            for version in range(self._version(db) + 1, SCHEMA_VERSION + 1):
                script = resources.files("unbake_proxy._log") / "schema" / f"{version}.sql"
                for statement in _statements(script.read_text()):
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _statements(script: str) -> Iterator[str]:
    """One by one, since `executescript` would commit."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


_parsed = functools.lru_cache(maxsize=4096)(Pattern.parse)


def _covers(text: str, site: str, path: str, checksum: int) -> bool:
    """Whether a stored pattern covers a flagged page."""
    pattern = _parsed(text)
    if pattern.query is None:
        return path.startswith(pattern.path) and pattern.covers(site)
    return (path, checksum) == (pattern.path, query_checksum(pattern.query)) and pattern.covers(site)
