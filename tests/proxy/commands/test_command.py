"""`unbake-proxy` and its subcommands."""

import json
import subprocess

import pytest

from proxy.kit import CHINESE, RUSSIAN, page, reply
from tests.harness.rig import UNBAKE_PROXY
from unbake_proxy._cli import main
from unbake_proxy._log.decision import Decision, Entry
from unbake_proxy._log.store import Store


@pytest.fixture
def db(hooks, tmp_path):
    hooks.configure(unbake_db=str(tmp_path / "db"), unbake_mode="fill")
    hooks.respond(reply(page(RUSSIAN, "cp1251"), "text/html; charset=latin1"), host="liar.test")
    for path in ("/a", "/old/b"):
        hooks.respond(reply(page(CHINESE, "gbk")), host="bbs.good.test", path=path)
    hooks.addon.site_log.writer.sync()
    return tmp_path / "db"


@pytest.fixture
def run(db, capsys):
    def command(*arguments, status=0):
        assert main([*arguments, "--db", str(db)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def test_sites_lists_suspect_ones_first(run):
    assert [words[:5] + words[7:] for words in map(str.split, run("sites").splitlines()[1:])] == [
        ["liar.test:80", "windows-1251", "ru", "1", "0", "1", "suspect"],
        ["bbs.good.test:80", "GBK", "zh-Hans", "2", "2"],
    ]
    run("pin", "*.good.test", "gb2312")
    good = json.loads(run("sites", "--json"))[1]
    assert (good["encodings"], good["pins"]) == ({"GBK": 2}, {"*.good.test": "GBK"})
    assert run("sites").splitlines()[-1].split() == ["*.good.test", "GBK"]


def test_a_corrected_label_is_suspect_in_neither_report(hooks, run):
    hooks.configure(unbake_mode="repair")
    hooks.respond(reply(page(RUSSIAN, "cp1251"), "text/html; charset=latin1"), host="fixed.test")
    hooks.addon.site_log.writer.sync()
    (row,) = (line for line in run("sites").splitlines() if "fixed.test" in line)
    assert "corrected: the header says" in run("log", "fixed.test")
    assert "suspect" not in row + run("log", "fixed.test")
    data = next(site for site in json.loads(run("sites", "--json")) if site["site"] == "fixed.test:80")
    assert (data["suspect"], data["flagged"]) == (1, {})


@pytest.mark.parametrize(
    ("host", "is_readable"), [("пример.test", True), ("\u0430pple.test", False), ("straße.test", False)]
)
def test_a_name_is_shown_in_its_script_unless_it_could_pass_for_another(run, db, host, is_readable):
    stored = f"xn--{host.removesuffix('.test').encode('punycode').decode()}.test"
    decision = Decision(0, f"{stored}:80", "/", None, None, "GBK", "zh", 1, "", "labelled", None, "", 0)
    Store(db).append([Entry(decision)], {}, 100)
    for command in ("sites", "log"):
        assert (host if is_readable else stored) in run(command)
        assert stored in run(command, "--json")


def test_log_filters_by_site_and_path(run):
    def paths(*site):
        return [json.loads(line)["path"] for line in run("log", *site, "--json").splitlines()]

    assert paths() == ["/", "/a", "/old/b"]
    assert paths("*.good.test") == paths("http://BBS.good.test/") == ["/a", "/old/b"]
    assert paths("bbs.good.test/old/") == ["/old/b"]
    assert paths("bbs.good.test:81") == []
    assert "untouched, suspect: the header says windows-1252" in run("log", "liar.test")


def test_log_follows(hooks, db):
    with subprocess.Popen(
        [*UNBAKE_PROXY, "log", "liar.test", "-f", "--db", db], stdout=subprocess.PIPE
    ) as log:
        try:
            assert b"liar.test:80/ " in log.stdout.readline()
            hooks.respond(reply(page(CHINESE, "gbk")), host="liar.test", path="/new")
            assert b"liar.test:80/new " in log.stdout.readline()
        finally:
            log.kill()


def test_pin_unpin_and_forget(run):
    assert run("pin", "liar.test:80", "CP-1251") == "Pinned liar.test:80 to windows-1251.\n"
    assert "That host has: liar.test:80" in run("unpin", "liar.test/x", status=1)
    assert run("unpin", "liar.test") == "Unpinned liar.test:80 (windows-1251).\n"
    run("pin", "liar.test/a", "leave")
    run("pin", "*.test", "utf8")
    wider = "A wider pin still covers it: *.test (UTF-8)."
    assert run("forget", "liar.test").startswith(
        f"Forgot liar.test:80. Unpinned liar.test/a (leave). {wider}"
    )
    assert "liar" not in run("sites") + run("log")
    assert "*.test" in run("sites")
    assert "nothing is stored" in run("forget", "liar.test", status=1)


def test_an_unknown_encoding_gets_the_nearest_names(run):
    assert "Shift_JIS" in run("pin", "a.test", "shift-gis", status=1)


def test_stored_text_cannot_drive_the_terminal(run, db):
    evil = "\x1b[2J\x9b\u202e"
    decision = Decision(0, f"{evil}:80", evil, evil, None, evil, evil, 1, evil, "untouched", None, evil, 0)
    Store(db).append([Entry(decision)], {}, 100)
    for arguments in (["sites"], ["sites", "--json"], ["log"], ["log", "--json"]):
        printed = run(*arguments)
        assert "[2J" in printed
        assert printed.replace("\n", "").isprintable()


def test_reading_makes_no_database(tmp_path, capsys):
    assert main(["sites"]) == 0
    assert "No sites yet" in capsys.readouterr().out
    assert main(["--db", str(tmp_path / "typo"), "log"]) == 1
    assert "no database at" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_database_gets_a_message(tmp_path, capsys):
    (tmp_path / "db").write_text("not a database " * 50)
    assert main(["pin", "a.test", "gbk", "--db", str(tmp_path / "db")]) == 1
    assert "file is not a database" in capsys.readouterr().err
