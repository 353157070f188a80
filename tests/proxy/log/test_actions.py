"""Pins, forgetting and trust, and that what the user is told of them is true."""

import contextlib
import logging
import sqlite3

import pytest
from mitmproxy import exceptions
from mitmproxy.addons.view import View

from proxy.kit import RUSSIAN, page, reply
from proxy.log.decisions import SUSPECT, decided, log
from unbake._response.site import Record, RecordEntry
from unbake_proxy._log import actions, refetch
from unbake_proxy._log.decision import Entry
from unbake_proxy._log.pins import Pattern, PinSet
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.store import Store
from unbake_proxy._options import Settings

FINGERPRINT = "ab" * 32


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(Store(tmp_path / "db")) as opened:
        yield opened


def on_disk(store):
    return b"".join(file.read_bytes() for file in store.path.parent.glob("db*"))


def test_a_site_has_a_mode_and_an_encoding_at_once(store):
    assert actions.pin(store, "a.test", " Mend") == "Pinned a.test to mend mode."
    assert actions.pin(store, "a.test", "cp1251") == "Pinned a.test to windows-1251."
    pins = PinSet(store.pins())
    assert (pins.mode_of("a.test:80"), pins.find("a.test:80", "/").encoding) == ("mend", "windows-1251")
    assert actions.unpin(store, "a.test", "mend").endswith("Still in force there: a.test (windows-1251).")
    actions.pin(store, "a.test", "repair")
    actions.unpin(store, "a.test")
    assert store.pins() == []


@pytest.mark.parametrize(
    ("site", "choice", "cause"),
    [
        ("https://bank.test/login", "mend", "whole site. Write bank.test:443"),
        ("=a.test/", "mend", "whole site"),
        ("a.test", "bypas", "did you mean bypass"),
        ("@focus", "koi8-r", "not a site"),
    ],
)
def test_what_cannot_be_pinned(store, site, choice, cause):
    with pytest.raises(ValueError, match=cause):
        actions.pin(store, site, choice)
    assert store.pins() == []


def test_a_prefix_says_that_it_is_one(store):
    assert "every path that starts that way" in actions.pin(store, "a.test/t/1", "gbk")
    assert actions.pin(store, "=a.test/t/2", "gbk") == "Pinned the page a.test/t/2 to GBK."


def test_a_pin_says_where_it_has_no_effect(store):
    assert "proxy is in observe mode" in actions.pin(
        store, "b.test", "gbk", settings=Settings(mode="observe")
    )
    actions.pin(store, "b.test", "fill")
    assert "no effect" not in actions.pin(store, "b.test", "gbk", settings=Settings(mode="observe"))
    only = Settings(only=(Pattern.parse("*.old.test"),))
    assert "unbake_only" in actions.pin(store, "b.test", "gbk", settings=only)
    assert "no effect" not in actions.pin(store, "www.old.test", "gbk", settings=only)
    actions.pin(store, "b.test/old/", "big5")
    assert "Narrower pins still win: b.test/old/ (Big5)" in actions.pin(store, "b.test", "gbk")
    actions.pin(store, "*.test", "bypass")
    assert "while the site is bypassed" in actions.pin(store, "b.test", "mend")


def test_forgetting_leaves_nothing_in_the_file_or_its_write_ahead_log(store):
    store.rows("PRAGMA secure_delete = OFF")  # Some builds of SQLite have it on.
    for number in range(20):  # The cap has dropped most of these before the site is forgotten.
        batch = [
            Entry(decided(site, f"/{site[:4]}-{number}-{n}", **SUSPECT))
            for n in range(20)
            for site in ("bank.test:443", "kept.test:80")
        ]
        store.append(batch, {"bank.test:443": Record({"7": RecordEntry("", "GBK")})}, 50)
    for site, choice in (("bank.test/diary/", "gbk"), ("=bank.test/x?id=7", "gbk"), ("bank.test", "mend")):
        actions.pin(store, site, choice)
    actions.unpin(store, "bank.test/diary/")
    actions.trust(store, "bank.test", FINGERPRINT)
    with contextlib.closing(Store(store.path)) as command:
        assert "Forgot" in actions.forget(command, "bank.test")
    assert [word for word in (b"bank", b"diary", b"abab", b"kept.test") if word in on_disk(store)] == [
        b"kept.test"
    ]


def test_only_unpin_removes_a_bypass(store):
    log(store, decided("bank.test:443"), decided("bank.test:80"))
    actions.pin(store, "bank.test/old/", "gbk")
    actions.pin(store, "bank.test", "bypass")
    actions.forget(store, "bank.test")
    assert store.sites(Pattern.parse("bank.test")) == []
    assert "The bypass on bank.test stays" in actions.forget(store, "*.test")
    with pytest.raises(ValueError, match="unpin the bypass first"):
        actions.pin(store, "bank.test", "repair")
    assert "no effect" in actions.pin(store, "bank.test:443", "repair")
    assert all(map(PinSet(store.pins()).bypasses, ("bank.test:443", "bank.test:8443")))
    assert "no longer bypassed" in actions.unpin(store, "bank.test")


def test_forgetting_says_when_a_reader_keeps_it_from_erasing(store, monkeypatch):
    monkeypatch.setattr("unbake_proxy._log.database._LOCK_SECONDS", 0.02)
    log(store, decided("bank.test:443"))
    with contextlib.closing(sqlite3.connect(store.path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM decisions").fetchall()
        assert "still holds traces" in actions.forget(store, "bank.test")
    with pytest.raises(ValueError, match="nothing is stored"):
        actions.forget(store, "bank.test")
    assert b"bank" not in on_disk(store)


def test_forgetting_names_the_wider_pins_that_it_leaves(store):
    log(store, decided("www.a.test:80"))
    actions.pin(store, "*.a.test", "gbk")
    assert actions.forget(store, "www.a.test").endswith("*.a.test (GBK). To remove it, unpin '*.a.test'.")


@pytest.mark.parametrize(("pattern", "choice"), [("*.diary.test", "gbk"), ("www.diary.test", "bypass")])
@pytest.mark.parametrize("unpins_first", [True, False])
def test_forgetting_and_unpinning_leave_no_name_in_either_order(store, pattern, choice, unpins_first):
    store.rows("PRAGMA secure_delete = OFF")
    log(store, decided("www.diary.test:80"), decided("kept.test:80"))
    for each in (pattern, "kept.test"):
        actions.pin(store, each, choice)
    actions.unpin(store, "kept.test")
    steps = [(actions.unpin, pattern), (actions.forget, "www.diary.test:80")]
    for act, site in steps if unpins_first else reversed(steps):
        act(store, site)
    assert b"diary" not in on_disk(store)
    assert [each.host for each in store.removed_pins()] == ["kept.test"]


def test_old_sites_are_dropped_but_not_their_rows_pins_or_trust(store, monkeypatch):
    monkeypatch.setattr("unbake_proxy._log.store.MAX_SITES", 3)
    monkeypatch.setattr("unbake_proxy._log.store._RESPONSES_BETWEEN_TRIMS", 0)
    actions.pin(store, "s1.test", "gbk")
    actions.pin(store, "s2.test", "bypass")
    actions.trust(store, "s3.test:80", FINGERPRINT)
    for number in range(8):
        entry = Entry(decided(f"s{number}.test:80", time=1e9 + number), is_row=number == 0)
        store.append([entry], {entry.decision.site: Record({"7": RecordEntry("", "GBK")})}, 50)
    for table, kept in (("memory", "567"), ("sites", "0567"), ("totals", "0567")):
        assert "".join(site[1] for (site,) in store.rows(f"SELECT site FROM {table} ORDER BY 1")) == kept
    assert len(store.decisions(Pattern.parse("s0.test"))) == 1
    assert (len(store.pins()), len(store.certificates())) == (2, 1)


def test_a_running_proxy_drops_a_forgotten_or_bypassed_site_but_still_refreshes_its_pages(store):
    with contextlib.closing(SiteLog(store.path, 100)) as site_log:
        assert not site_log.ever_pinned
        for site in ("a.test:80", "b.test:80", "c.test:80"):
            site_log.writer.put(Entry(decided(site)))
            site_log.previews.offer(
                decided(site), b"\xff", url="", query="", is_markup=False, is_private=False
            )
        with site_log.synced():
            actions.pin(store, "a.test/old/", "gbk")
        with site_log.synced():
            actions.forget(store, "a.test")
            actions.pin(store, "b.test", "bypass")
        assert site_log.previews.sites() == {"c.test:80"}
        covered = [refetch.covers(site_log.ever_pinned, "a.test:80", path) for path in ("/old/1", "/new")]
        assert covered == [True, False]


def test_one_certificate_is_trusted_for_one_site(store):
    actions.trust(store, "https://Router.test/", "sha256 Fingerprint=" + ":".join(["AB"] * 32))
    assert store.certificates() == {"router.test:443": FINGERPRINT}
    for site, fingerprint in (("*.test", FINGERPRINT), ("a.test", "ab" * 20)):
        with pytest.raises(ValueError, match=r"one whole site|64 hex"):
            actions.trust(store, site, fingerprint)
    actions.distrust(store, "router.test")
    assert store.certificates() == {}


def test_old_tls_is_allowed_for_one_site_apart_from_its_certificate(store):
    with pytest.raises(ValueError, match="one whole site"):
        actions.trust(store, "*.test", "old-tls")
    actions.trust(store, "router.test", "Old TLS")
    actions.trust(store, "router.test", FINGERPRINT)
    assert actions.distrust(store, "router.test", FINGERPRINT).count("Stopped") == 1
    assert (store.old_tls(), store.certificates()) == ({"router.test:443"}, {})
    assert actions.distrust(store, "router.test") == "Stopped allowing old TLS for router.test:443."
    assert not store.old_tls()


def test_a_pasted_url_bypasses_its_host_and_the_message_names_the_domain(store):
    assert "bypass *.mail.test too" in actions.pin(store, "https://www.Mail.test/inbox?id=1", "bypass")
    assert "too" not in actions.pin(store, "192.0.2.1", "bypass") + actions.pin(store, "[::1]:81", "bypass")
    assert [str(pin.pattern) for pin in store.pins()] == ["192.0.2.1", "[::1]:81", "www.mail.test"]


def test_a_message_names_all_that_was_replaced_or_removed(store):
    for number in range(5):
        actions.pin(store, f"a.test/{number}/", "gbk")
    assert "replaces the pin on a.test/0/ (GBK)" in actions.pin(store, "a.test/0/", "big5")
    actions.pin(store, "a.test", "mend")
    actions.trust(store, "a.test", "old-tls")
    actions.trust(store, "a.test", FINGERPRINT)
    assert "replaces the certificate abab" in actions.trust(store, "a.test", "cd" * 32)
    message = actions.forget(store, "a.test")
    for part in ("a.test/0/ (Big5)", "a.test/4/ (GBK)", "a.test (mend)", "certificate of a.test", "old TLS"):
        assert part in message


def test_the_console_pins_the_focused_flows_site(hooks, caplog):
    caplog.set_level(logging.INFO)
    commands, view = hooks.context.master.commands, View()
    with pytest.raises(exceptions.CommandError, match="no flow list"):
        commands.execute("unbake.pin @focus koi8-r")
    hooks.context.master.addons.add(view)
    with pytest.raises(exceptions.CommandError, match="selects no HTTP flow"):
        commands.execute("unbake.pin @focus koi8-r")
    view.add([hooks.respond(reply(page(RUSSIAN, "koi8-r")), host=host) for host in ("a.test", "b.test")])
    view.focus.index = 1
    commands.execute("unbake.pin @focus koi8-r")
    assert [str(pin.pattern) for pin in hooks.addon.site_log.pins] == ["b.test:80"]
    assert "Pinned b.test:80 to KOI8-R." in caplog.text
    assert "a.test" not in commands.execute("unbake.log @focus")
    commands.execute("unbake.forget @all")
    assert commands.execute("unbake.log") == "No decisions yet."
