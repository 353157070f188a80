"""The log and the memory on disk."""

import contextlib
import logging
import stat
import sys
from collections import Counter

from proxy.kit import POLISH, RUSSIAN, eventually, fetch, page, reply
from unbake_proxy._log import actions
from unbake_proxy._log.store import Store
from unbake_proxy._log.summaries import summaries

PAGE = page(RUSSIAN, "koi8-r")
BROWSER = {"Sec_Fetch_Dest": "document", "Sec_Fetch_Mode": "navigate"}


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
        eventually(lambda: sum(site.responses for site in summaries(Store(proxy.db))) == 4)
        proxy.process.kill()
    with new_proxy(unbake_db=proxy.db) as restarted:
        assert fetch(restarted, short).type == "text/html; charset=ISO-8859-2"


def test_unsure_guesses_teach_nothing(hooks, host):
    for _ in range(5):
        hooks.respond(reply(b"<p>\xb1</p>"), host=host)
    assert hooks.addon.site_log.history(f"{host}:80").record.counts == {}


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
    assert hooks.addon.site_log.history("private.test:80").record.counts == {}
    assert hooks.addon.site_log.history("kept.test:80").record.counts == {"KOI8-R": 1}


def on_disk(hooks, tmp_path):
    flush(hooks)
    return b"".join(file.read_bytes() for file in tmp_path.glob("db*"))


def test_a_response_that_we_leave_alone_only_adds_to_its_sites_totals(hooks, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    hooks.configure(unbake_db=str(tmp_path / "db"))
    site_log, sound = hooks.addon.site_log, reply(page(RUSSIAN, "utf-8"), "text/html; charset=utf-8")
    hooks.respond(sound, host="a.test", path="/reset/TOKEN/")
    hooks.respond(reply(PAGE), host="a.test", path="/old")
    assert b"TOKEN" not in on_disk(hooks, tmp_path)
    assert ("TOKEN" in caplog.text, "a.test:80/old KOI8-R" in caplog.text) == (False, True)
    assert list(site_log.previews.of_site("a.test:80")) == [("/old", "")]
    (site,) = summaries(site_log.store)
    assert (site.encodings, site.languages) == ({"UTF-8": 1, "KOI8-R": 1}, {"ru": 2})

    hooks.configure(unbake_log_all=True)
    hooks.respond(sound, host="a.test", path="/reset/TOKEN/")
    assert b"TOKEN" in on_disk(hooks, tmp_path)


def test_a_burst_of_pages_gets_the_same_row_for_each(hooks):
    hooks.configure(unbake_log_all=False)
    garbled = reply(page(POLISH.encode().decode("latin-1"), "utf-8"), "text/html; charset=utf-8")
    for number in range(300):
        hooks.respond(garbled, host="a.test", path=f"/{number}", **BROWSER)
        hooks.respond(reply(PAGE), host="b.test", path=f"/{number}")
    flush(hooks)
    rows = hooks.addon.site_log.store.decisions().values()
    assert Counter(row.flag for row in rows if row.site == "a.test:80") == {"mendable": 300}
    assert Counter(row.language for row in rows if row.site == "b.test:80") == {"ru": 300}


def test_a_flag_clears_on_a_busy_site_after_a_restart_though_no_row_is_added(hooks, tmp_path):
    def browse(label, path):
        hooks.respond(reply(PAGE, f"text/html; charset={label}"), host="a.test", path=path)

    hooks.configure(unbake_db=str(tmp_path / "db"), unbake_mode="fill")
    browse("latin1", "/news?id=1")
    hooks.configure(unbake_db="off")
    hooks.configure(unbake_db=str(tmp_path / "db"))
    for number in range(100):
        browse("koi8-r", f"/{number}")
    with hooks.addon.site_log.synced() as store:
        assert summaries(store)[0].flagged == {"suspect": 1}
    browse("koi8-r", "/news?id=1")
    with hooks.addon.site_log.synced() as store:
        assert (summaries(store)[0].flagged, len(store.decisions())) == ({}, 1)


def test_a_response_in_the_queue_does_not_outlast_a_bypass_and_forgetting(hooks, tmp_path):
    hooks.configure(unbake_db=str(tmp_path / "db"))
    site_log = hooks.addon.site_log
    with site_log.store.lock, contextlib.closing(Store(tmp_path / "db")) as command:
        hooks.respond(reply(PAGE), host="bank.test", path="/statement")
        actions.pin(command, "bank.test", "bypass")
        actions.forget(command, "bank.test")
    assert b"statement" not in on_disk(hooks, tmp_path)
    assert (summaries(site_log.store), site_log.previews.sites()) == ([], set())
