"""The SQLite file: where it is, and how it is opened, checked, brought up to date and scrubbed."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import platformdirs

from unbake_proxy._log.pins import readable_site

SCHEMA_VERSION = 4
_APPLICATION_ID = int.from_bytes(b"unbk")
# How long to wait for another writer. Ours hold the lock for milliseconds.
_LOCK_SECONDS = 2.0
# Empty stand-ins for the tables that each version added, for a file that cannot be upgraded.
_STAND_INS = {
    2: ("modes (pattern, mode)", "certificates (site, fingerprint)"),
    3: ("old_tls (site)",),
    4: ("flags (site, path, query, flag, time, pin)",),
}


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
    """A connection that opens on first use. With no path, the database is in memory. Threads may share it.

    A file that cannot be written can still be read, so that a full disk does not lose a bypass.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None  # of the file that `_connection` has open
        self._is_writable = True  # as far as the last attempt showed
        self._is_checked = False
        self.lock = threading.RLock()

    def close(self) -> None:
        with self.lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def check(self) -> None:
        """Read the whole file once, so that damage is found before anything is written over it."""
        with self._opened(to_write=False) as db:
            self._check(db)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._opened(to_write=False) as db:
            return db.execute(query, parameters).fetchall()

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, during which no other program can write. A nested one is part of the outer one."""
        with self._opened(to_write=True) as db:
            if db.in_transaction:
                yield db
                return
            with db:
                db.execute("BEGIN IMMEDIATE")
                yield db

    def scrub(self) -> bool:
        """Leave no copy of any deleted row in the files. False where a lock or a full disk prevents that."""
        try:
            with self._opened(to_write=True) as db:
                db.execute("VACUUM")  # Free pages, and the gaps in others, still hold deleted rows.
                is_busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except StoreError as error:
            if error.is_lasting:
                raise
            return False
        return not is_busy

    @contextlib.contextmanager
    def _opened(self, *, to_write: bool) -> Iterator[sqlite3.Connection]:
        with self.lock:
            try:
                if db := self._writable_connection(is_required=to_write):
                    yield db
                else:
                    with contextlib.closing(self._connect_to_read()) as db:
                        yield db
            except OSError as error:
                raise StoreError(f"{self.path}: {error.strerror}", is_lasting=False) from error
            except sqlite3.Error as error:
                if self.path and "readonly" in str(error):
                    self._is_writable = False
                # Locked, full and read-only are operational errors, and may pass.
                is_lasting = not isinstance(error, sqlite3.OperationalError)
                raise StoreError(f"{self.path}: {error}", is_lasting=is_lasting) from error

    def _writable_connection(self, *, is_required: bool) -> sqlite3.Connection | None:
        is_idle = self._connection and not self._connection.in_transaction
        if is_idle and _inode(self.path) not in (None, self._inode):
            self.close()  # Another file has taken its place, and the commands now write pins there.
            self._is_checked = False
        if is_required and not self._is_writable:
            self.close()  # A connection stays read-only even when its file becomes writable.
        if self._connection is None and (self._is_writable or is_required):
            self._is_writable = False
            try:
                self._connection, self._inode = self._connect(self.path), _inode(self.path)
                self._is_writable = True
            except (OSError, sqlite3.OperationalError):
                if is_required:
                    raise
        return self._connection

    def _connect(self, path: Path | None) -> sqlite3.Connection:
        if path and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        with _new_connection(path.absolute().as_uri() if path else ":memory:") as db:
            version = self._version(db)
            if version == 0 and path:
                _start_file(db, path)
            if version < SCHEMA_VERSION:
                self._check(db)
                self._migrate(db)
            # With a write-ahead log this survives a killed process. A power cut loses only the last writes.
            db.execute("PRAGMA synchronous = NORMAL")
            return db

    def _connect_to_read(self) -> sqlite3.Connection:
        """A connection for one query, which needs no write access and no free space."""
        if self.path and _size(self.path):
            # SQLite needs a side file to read a write-ahead log. If that is empty, the main file has it all.
            access = "mode=ro" if _size(Path(f"{self.path.resolve()}-wal")) else "immutable=1"
            with _new_connection(f"{self.path.absolute().as_uri()}?{access}") as db:
                if version := self._version(db):
                    for later in range(version + 1, SCHEMA_VERSION + 1):
                        db.executescript("".join(f"CREATE TEMP TABLE {each};" for each in _STAND_INS[later]))
                    return db
            db.close()
        return self._connect(None)  # A file that could not be made has no pins.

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
        if not self._is_checked and db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise StoreError(f"{self.path}: the database is damaged", is_lasting=True)
        self._is_checked = True

    def _migrate(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            # Asked again, since another process may have got here first.
            for version in range(self._version(db) + 1, SCHEMA_VERSION + 1):
                script = resources.files("unbake_proxy._log") / "schema" / f"{version}.sql"
                for statement in script.read_text().split(";\n"):  # `executescript` would commit.
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


@contextlib.contextmanager
def _new_connection(uri: str) -> Iterator[sqlite3.Connection]:
    """It stays open unless the block fails."""
    db = sqlite3.connect(uri, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    try:
        db.create_function("readable_site", 1, readable_site, deterministic=True)
        db.execute("PRAGMA temp_store = MEMORY")  # No history goes to a temporary file.
        yield db
    except BaseException:
        db.close()
        raise


def _size(path: Path) -> int:
    """0 if there is no such file. A file that we may not look for is an error, since it could hold pins."""
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _inode(path: Path | None) -> int | None:
    with contextlib.suppress(OSError):
        return path.stat().st_ino if path else None
    return None


def _start_file(db: sqlite3.Connection, path: Path) -> None:
    path.chmod(0o600)
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # This one statement does not wait for a lock by itself.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
