"""The log and the memory on disk, and a database in trouble."""

import contextlib
import sqlite3
import stat
import sys

import pytest

from proxy.kit import POLISH, RUSSIAN, eventually, fetch, page, reply
from unbake_proxy._log import actions
from unbake_proxy._log.store import Store
from unbake_proxy._log.summaries import summaries

PAGE = page(RUSSIAN, "koi8-r")


def stored(path):
    with contextlib.closing(Store(path)) as store:
        return list(store.decisions().values())


def flush(hooks):
    hooks.addon.site_log.writer.sync()


def test_two_proxies_share_a_private_log_and_a_clean_stop_loses_nothing(origin, new_proxy, tmp_path):
    db = tmp_path / "new folder" / "sites.db"
    url = origin.serve(reply(PAGE, Set_Cookie="id=SECRET"), host="shared.test")
    first, second = new_proxy(unbake_db=db), new_proxy(unbake_db=db)
    with first, second:
        for proxy in (first, second) * 10:
            fetch(proxy, f"{url};sid=SECRET?token=SECRET", Cookie="id=SECRET", Authorization="Basic SECRET")
        eventually(lambda: stored(db))
        for file in db.parent.iterdir():
            assert b"SECRET" not in file.read_bytes()
            assert sys.platform == "win32" or stat.S_IMODE(file.stat().st_mode) == 0o600
        fetch(first, url)
    assert "cannot use" not in first.output() + second.output()
    decisions = stored(db)
    assert len(decisions) == 21
    assert decisions[0][1:12] == (
        *(f"shared.test:{origin.port}", "/" + url.rpartition("/")[2], "text/html", None, "KOI8-R", "ru", 1.0),
        *("sequence", "labelled", None, "no label in header or document"),
    )
    assert summaries(Store(db))[0].responses == 21


def test_memory_outlasts_a_kill(origin, new_proxy, host):
    short = origin.serve(reply("<p>ś</p>".encode("iso8859-2")), host=host)
    with new_proxy() as proxy:
        assert fetch(proxy, short).type != "text/html; charset=ISO-8859-2"
        for _ in range(3):
            fetch(proxy, origin.serve(reply(page(POLISH, "iso8859-2")), host=host))
        eventually(lambda: len(stored(proxy.db)) == 4)
        proxy.process.kill()
    with new_proxy(unbake_db=proxy.db) as restarted:
        assert fetch(restarted, short).type == "text/html; charset=ISO-8859-2"


def test_unsure_guesses_teach_nothing(hooks, host):
    for _ in range(5):
        hooks.respond(reply(b"<p>\xb1</p>"), host=host)
    assert hooks.addon.site_log.memory.counts(f"{host}:80") == {}


def test_the_cap_drops_old_decisions_but_not_pins_or_totals(hooks, tmp_path):
    hooks.configure(unbake_db=str(tmp_path / "db"), unbake_db_max_decisions=5)
    store = hooks.addon.site_log.store
    actions.pin(store, "other.test", "gbk")
    for number in range(12):
        hooks.respond(reply(PAGE), host="a.test", path=f"/{number}")
        flush(hooks)
    assert [decision.path for decision in store.decisions().values()] == ["/7", "/8", "/9", "/10", "/11"]
    assert summaries(store)[0].encodings == {"KOI8-R": 12}
    assert len(store.pins()) == 1


def test_forgetting_leaves_no_trace_in_the_files_or_the_memory(hooks, tmp_path):
    hooks.configure(unbake_db=str(tmp_path / "db"))
    for site in ("private.test", "kept.test"):
        hooks.respond(reply(PAGE), host=site)
    flush(hooks)
    actions.forget(Store(tmp_path / "db"), "private.test")
    flush(hooks)
    contents = b"".join(file.read_bytes() for file in tmp_path.glob("db*"))
    assert (b"private.test" in contents, b"kept.test" in contents) == (False, True)
    assert hooks.addon.site_log.memory.counts("private.test:80") == {}
    assert hooks.addon.site_log.memory.counts("kept.test:80") == {"KOI8-R": 1}


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute(statement)


def make_ours(path):
    with contextlib.closing(Store(path)) as store:
        actions.pin(store, "pinned.test", "gbk")


def make_damaged(path):
    make_ours(path)
    data = path.read_bytes()
    path.write_bytes(data[:-8192] + b"\xaa" * 8192)


def browse_and_count_warnings(hooks, caplog):
    for _ in range(3):
        assert hooks.respond(reply(PAGE)).response.headers["content-type"] == "text/html; charset=KOI8-R"
        flush(hooks)
    return sum("cannot use the database" in message for message in caplog.messages)


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("my notes, not a database " * 50),
        lambda path: execute(path, "CREATE TABLE theirs (a)"),
        lambda path: (make_ours(path), execute(path, "PRAGMA user_version = 3")),
        make_damaged,
    ],
    ids=["not-sqlite", "another-program", "newer-schema", "damaged"],
)
def test_a_file_that_we_cannot_use_is_left_as_it_is(hooks, tmp_path, caplog, make):
    make(tmp_path / "db")
    before = (tmp_path / "db").read_bytes()
    hooks.configure(unbake_db=str(tmp_path / "db"))
    assert browse_and_count_warnings(hooks, caplog) == 1
    hooks.addon.done()
    assert (tmp_path / "db").read_bytes() == before


def test_a_path_that_cannot_be_made(hooks, tmp_path, caplog):
    (tmp_path / "file").touch()
    hooks.configure(unbake_db=str(tmp_path / "file" / "db"))
    assert browse_and_count_warnings(hooks, caplog) == 1


@pytest.mark.parametrize("trouble", ["locked", "readonly", "full"])
def test_passing_trouble_warns_once_keeps_pins_and_loses_nothing(
    hooks, tmp_path, caplog, monkeypatch, trouble
):
    monkeypatch.setattr("unbake_proxy._log.database._LOCK_SECONDS", 0.02)
    make_ours(tmp_path / "db")
    hooks.configure(unbake_db=str(tmp_path / "db"))
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as other:
        ours = hooks.addon.site_log.store.rows
        run, start, end = {
            "locked": (other.execute, "BEGIN IMMEDIATE", "ROLLBACK"),
            "readonly": (ours, "PRAGMA query_only = 1", "PRAGMA query_only = 0"),
            "full": (ours, "PRAGMA max_page_count = 1", "PRAGMA max_page_count = 9999"),
        }[trouble]
        run(start)
        for _ in range(20):
            flow = hooks.respond(reply(PAGE), host="pinned.test", path="/" + "a" * 900)
        assert flow.metadata["unbake"]["action"] == "pinned"
        assert browse_and_count_warnings(hooks, caplog) == 1
        assert trouble in caplog.text
        run(end)
    flush(hooks)
    assert len(stored(tmp_path / "db")) == 23
