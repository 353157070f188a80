"""A database in trouble: the proxy either has its pins, or does not start."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from proxy.log.decisions import decided
from tests.harness.platforms import not_on_windows
from unbake_proxy._log import actions
from unbake_proxy._log.decision import Entry
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.store import Store, StoreError

HERE = Path(__file__).parent
# It runs in a mount namespace, on a small file system of its own.
ON_A_BAD_DISK = """
import contextlib, pathlib, shutil, subprocess, sys
from unbake_proxy._log.decision import Decision, Entry
from unbake_proxy._log.site_log import SiteLog

source, disk = map(pathlib.Path, sys.argv[1:])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], check=True)
row = Decision(1, "new.test:80", "/", None, None, None, None, None, None, "labelled", None, "", 0)
for start, end in (("mount -o remount,ro .", "mount -o remount,rw ."), ("cat /dev/zero > x", "rm x")):
    for name in sorted(source.iterdir()):
        folder = shutil.copytree(name, disk / name.name)
        subprocess.run(start, shell=True, cwd=disk, stderr=subprocess.DEVNULL)
        with contextlib.closing(SiteLog(folder / "db", 100)) as site_log:
            pins = len([*site_log.pins])
            site_log.writer.put(Entry(row))
            site_log.writer.sync()
            had_trouble = bool(site_log.writer.trouble)
            subprocess.run(end, shell=True, cwd=disk, check=True)
            site_log.writer.sync()
            print(name.name, pins, had_trouble, row in site_log.store.decisions().values())
        shutil.rmtree(folder)
"""


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("unbake_proxy._log.database._LOCK_SECONDS", 0.02)


def bypass(path, site="bank.test"):
    with contextlib.closing(Store(path)) as store:
        actions.pin(store, site, "bypass")


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


def damage(path):
    path.write_bytes(path.read_bytes()[:-8192] + b"\xaa" * 8192)


def running(path, **options):
    return contextlib.closing(SiteLog(path, 100, **options))


def record(site_log, count=1):
    for _ in range(count):
        site_log.writer.put(Entry(decided()))
    site_log.writer.sync()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("my notes " * 50), "not a database"),
        (lambda path: execute(path, "CREATE TABLE theirs (a)"), "another program's"),
        (lambda path: (bypass(path), execute(path, "PRAGMA user_version = 99")), "newer unbake"),
        (lambda path: (bypass(path), damage(path)), "damaged|malformed"),
        (lambda path: (bypass(path), execute(path, "UPDATE modes SET pattern = 'a b'")), "by hand"),
    ],
)
def test_there_is_no_start_without_the_pins_and_the_file_is_left_as_it_is(tmp_path, make, cause):
    make(path := tmp_path / "db")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=f"cannot read the pins in .*({cause}).*Move it away"):
        SiteLog(path, 100)
    assert path.read_bytes() == before


def test_there_is_no_start_while_another_program_locks_out_readers(tmp_path):
    bypass(path := tmp_path / "db")
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; UPDATE revisions SET pins = 9")
        with pytest.raises(StoreError, match="locked"):
            SiteLog(path, 100)


def test_a_file_that_cannot_be_made_has_no_pins_to_lose(tmp_path, caplog):
    (tmp_path / "file").touch()
    with running(tmp_path / "file" / "db") as site_log:
        record(site_log, 2)
    assert "cannot use the database" in caplog.text
    assert "2 rows could not be written" in caplog.text


@pytest.mark.parametrize("is_old", [False, True])
def test_a_write_lock_warns_once_keeps_the_pins_and_loses_only_the_oldest_rows(
    tmp_path, caplog, monkeypatch, is_old
):
    monkeypatch.setattr("unbake_proxy._log.writer.MAX_BACKLOG", 10)
    path = tmp_path / "db"
    shutil.copy(HERE / "schema-2/sites.sqlite", path) if is_old else bypass(path)
    with contextlib.closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with running(path) as site_log:
            for _ in range(3):
                record(site_log, 4)
            assert site_log.pins.bypasses("bank.test:443")
            other.rollback()
            site_log.writer.sync()
            assert (len(site_log.store.decisions(Pattern.parse("a.test"))), site_log.writer.lost_rows) == (
                10,
                2,
            )
    assert caplog.text.count("cannot use the database") == 1


def test_a_read_only_or_full_disk_keeps_the_pins_and_is_written_when_it_recovers(tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("no mount namespaces")
    source, disk = tmp_path / "source", tmp_path / "disk"
    for name in ("current", "killed", "missing", "schema-1", "schema-2"):
        (source / name).mkdir(parents=True)
        if name.startswith("schema"):
            shutil.copy(HERE / name / "sites.sqlite", source / name / "db")
    bypass(source / "current/db")
    with contextlib.closing(Store(tmp_path / "db")) as store:  # The pin is only in the write-ahead log.
        actions.pin(store, "bank.test", "bypass")
        for file in tmp_path.glob("db*"):
            shutil.copy(file, source / "killed")
    disk.mkdir()
    done = subprocess.run([*unshare, sys.executable, "-c", ON_A_BAD_DISK, source, disk], capture_output=True)
    pins = {"current": 1, "killed": 1, "missing": 0, "schema-1": 4, "schema-2": 3}
    expected = [f"{name} {count} True True" for name, count in pins.items()]
    assert done.stdout.decode().splitlines() == expected * 2, done.stderr.decode()


def test_pins_that_become_unreadable_stay_in_force(tmp_path, caplog):
    bypass(path := tmp_path / "db")
    with running(path) as site_log:
        execute(path, "UPDATE modes SET pattern = 'a b'")
        execute(path, "UPDATE revisions SET pins = 9")
        record(site_log)
        assert site_log.pins.bypasses("bank.test:443")
        assert site_log.writer.lost_rows == 1
    assert "The pins still hold" in caplog.text


@not_on_windows("way to replace an open file")
def test_a_proxy_follows_a_new_file_in_the_place_of_its_own(tmp_path):
    with running(path := tmp_path / "data/db") as site_log:
        with site_log.store.lock:
            shutil.rmtree(path.parent)
            bypass(path)
        record(site_log)
        assert site_log.pins.bypasses("bank.test:443")


def test_a_change_of_database_cannot_drop_a_bypass(tmp_path):
    bypass(tmp_path / "old")
    with running(tmp_path / "old") as old:
        with pytest.raises(StoreError, match=r"does not bypass bank\.test"):
            SiteLog(None, 100, replacing=old)
        bypass(tmp_path / "new")
        with running(tmp_path / "new", replacing=old) as new:
            assert new.pins.bypasses("bank.test:443")
