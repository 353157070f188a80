"""Each schema-N/ holds a database that a release wrote, and what that release printed of it.

Schema 1 is from 8316f29, schema 2 from 0edc20a and schema 3 from ea7c2d2.
"""

import contextlib
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest

from proxy.log.decisions import decided, log
from unbake_proxy._commands import reports
from unbake_proxy._log import actions
from unbake_proxy._log.pins import PinSet
from unbake_proxy._log.search import Search
from unbake_proxy._log.store import Store, StoreError
from unbake_proxy._log.summaries import flagged_pages, summaries

RELEASED = Path(__file__).parent / "schema-1"
KILLED_AT_A_STATEMENT = """
import os, pathlib, signal, sqlite3, sys
from unbake_proxy._log.store import Store

def connect(*arguments, connect=sqlite3.connect, **options):
    db = connect(*arguments, **options)
    db.execute("PRAGMA cache_spill = 1")  # so that the unfinished work reaches the disk
    db.execute("PRAGMA cache_size = 1")
    db.set_trace_callback(lambda statement: sys.argv[2] in statement and os.kill(os.getpid(), signal.SIGKILL))
    return db

sqlite3.connect = connect
Store(pathlib.Path(sys.argv[1])).pins()
"""


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(RELEASED / "sites.sqlite", tmp_path / "db"))


@pytest.fixture
def store(path, monkeypatch):
    monkeypatch.setattr("unbake_proxy._log.summaries.FLAG_SECONDS", 1e10)
    with contextlib.closing(Store(path)) as opened:
        yield opened


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())


def assert_prints_as_before(store, folder):
    def comparable(rows, fields):
        return sorted(
            [
                str(datetime.fromisoformat(row[f]).timestamp() if f in ("time", "last_seen") else row[f])
                for f in fields
            ]
            for row in rows
        )

    printed = json.loads((folder / "printed.json").read_bytes())
    for before, now in (
        (printed["sites"], map(reports.site_data, summaries(store))),
        (printed["log"], map(reports.decision_data, store.decisions().values())),
    ):
        assert comparable(now, before[0]) == comparable(before, before[0])


def assert_whole(store):
    assert_prints_as_before(store, RELEASED)
    assert [f"{pin.pattern} {pin.choice}" for pin in store.pins()] == [
        "*.ru.test windows-1251",
        "bank.test leave",
        "bbs.test/t/1 Big5",
        "pinned.test windows-1251",
    ]
    assert {"GBK": 3} in [record.counts for record in store.records(10).values()]


def test_it_opens_whole_and_its_prefixes_stay_prefixes(store):
    assert_whole(store)
    assert PinSet(store.pins()).find("bbs.test:80", "/t/15").encoding == "Big5"


def test_its_sites_can_be_searched_and_only_unfixed_pages_stay_flagged(store):
    assert store.figures() == [4, 9, 4]
    (liar,) = Search("cp1251 russian", among=[page.site for page in flagged_pages(store)]).sites(store, 10)
    assert [page.path for page in flagged_pages(store, [liar])] == ["/news"]
    assert Search("пример").count(store) == 1


def test_forgetting_again_erases_what_that_release_left(store, path):
    assert b"gone.test/private/diary" in path.read_bytes()
    assert actions.forget(store, "gone.test") == "Forgot gone.test."
    assert not any(b"gone.test" in file.read_bytes() for file in path.parent.glob("db*"))


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGKILL")
@pytest.mark.parametrize("statement", ["INSERT INTO flags", "COMMIT"])
def test_a_kill_in_the_middle_leaves_the_old_file(path, store, statement):
    before = dump(path)
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_STATEMENT, path, statement])
    assert killed.returncode == -signal.SIGKILL
    assert Path(f"{path}-wal").stat().st_size > 0
    assert dump(path) == before
    assert_whole(store)


def test_several_programs_can_open_it_at_once(path, store):
    def count_pins(_):
        with contextlib.closing(Store(path)) as each:
            return len(each.pins())

    with ThreadPoolExecutor(4) as programs:
        assert list(programs.map(count_pins, range(4))) == [4] * 4
    assert_whole(store)


def test_a_damaged_one_is_not_migrated(path, store):
    damaged = path.read_bytes()[:-4096] + b"\xaa" * 4096
    path.write_bytes(damaged)
    with pytest.raises(StoreError) as trouble:
        store.pins()
    assert trouble.value.is_lasting
    assert path.read_bytes() == damaged


def test_schema_2_opens_whole_and_counts_each_new_response_once(path, store):
    folder = RELEASED.with_name("schema-2")
    shutil.copy(folder / "sites.sqlite", path)
    assert_prints_as_before(store, folder)
    assert [f"{pin.pattern} {pin.choice}" for pin in store.pins()] == [
        "=bbs.test/t?id=5 Big5",
        "bank.test bypass",
        "guest.test mend",
    ]
    assert (store.certificates(), store.removed_pins(1e10)[0].host) == (
        {"printer.test:443": "ab" * 32},
        "old.test",
    )
    assert {"GBK": 3} in [record.counts for record in store.records(10).values()]
    assert store.rows("SELECT name FROM sqlite_master WHERE type = 'trigger'") == []
    log(store, decided(Search("bbs").sites(store, 1)[0]))
    assert store.figures() == [3, 7, 4]


def test_schema_3_opens_whole_and_takes_new_responses(path, store):
    folder = RELEASED.with_name("schema-3")
    shutil.copy(folder / "sites.sqlite", path)
    assert dump(path)[0] == (3,)
    assert_prints_as_before(store, folder)
    assert sorted(f"{pin.pattern} {pin.choice}" for pin in store.pins()) == [
        "*.ru.test windows-1251",
        "=bbs.test/t?id=5 Big5",
        "bank.test bypass",
        "guest.test mend",
        "shop.test leave",
    ]
    assert [pattern.host for pattern in store.removed_pins(1e10)] == ["old.test"]
    assert store.certificates() == {"printer.test:443": "ab" * 32}
    assert store.old_tls() == {"router.test:8443"}
    assert {"GBK": 3} in [record.counts for record in store.records(10).values()]
    assert [page.path for page in flagged_pages(store)] == ["/news"]
    log(store, decided(Search("bbs").sites(store, 1)[0]))
    assert store.figures() == [5, 8, 6]


def test_a_flag_that_a_pin_raised_in_schema_3_still_goes_with_that_pin(path, store):
    shutil.copy(RELEASED.with_name("schema-3") / "sites.sqlite", path)
    row = decided("www.ru.test:80", "/new", method="pin", action="pinned", flag="suspect")
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(f"INSERT INTO decisions VALUES (NULL{', ?' * len(row)})", row)
        db.execute("INSERT INTO flags VALUES (?, '/new', 0, 'suspect', ?, 1, 0)", (row.site, row.time))
    assert [page.pin for page in flagged_pages(store, [row.site])] == ["windows-1251"]
    actions.unpin(store, "*.ru.test")
    assert flagged_pages(store, [row.site]) == []


def test_the_memory_of_an_older_release_is_a_prior_but_leads_no_form(path, store):
    """It also counted text files, and did not note the server's label."""
    shutil.copy(RELEASED.with_name("schema-3") / "sites.sqlite", path)
    (record,) = [each for each in store.records(10).values() if each.counts == {"GBK": 3}]
    assert record.stands_for("") is None
    store.append([], {"again.test:80": record}, 10)
    assert store.records(10)["again.test:80"].pages == record.pages
