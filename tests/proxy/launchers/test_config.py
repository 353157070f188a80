"""Flags beat config.yaml, and the commands find the proxy's database."""

import pytest

from proxy.kit import eventually
from tests.harness.rig import UNBAKE_PROXY, WITH_ADDON
from unbake_proxy._cli import main
from unbake_proxy._launchers.browse import browsers


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


def configure(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_bytes(text.encode())


@pytest.mark.parametrize("command", [WITH_ADDON, UNBAKE_PROXY], ids=["addon", "launcher"])
def test_flags_beat_the_file(new_proxy, home, command):
    configure(home, f"unbake_db: {home}/file.db\nunbake_mode: mend\nunbake_only: a.test\nflow_detail: 0\n")
    flags = ["--set=unbake_only=b.test", "--set", "unbake_only=c.test", "--set", "flow_detail=1"]
    with new_proxy(*flags, command=command, confdir=home, unbake_db="off") as proxy:
        eventually(lambda: " ready: mend mode" in proxy.output())
        assert "only b.test c.test, database off" in proxy.output()
        proxy.get("http://b.test:1/")
    assert not (home / "file.db").exists()
    # Under a plain mitmproxy, its own options keep its own order.
    assert ("GET http://b.test:1/" in proxy.output()) == (command == UNBAKE_PROXY)


@pytest.mark.parametrize("place", ["main", "browse", "named"])
def test_a_pin_goes_to_the_configured_database(home, place):
    folders = {"main": home / ".mitmproxy", "browse": browsers.default_folder("edge") / "mitmproxy"}
    configure(folders.get(place, home / "other"), "\ufeff# mine\r\n\r\nunbake_db: ~/file.db\r\n")
    flags = ["--set", f"confdir={home}/other"] if place == "named" else []
    assert main(["pin", "bank.test", "bypass", *flags]) == 0
    assert main(["pin", "bank.test", "bypass", *flags, "--db", str(home / "flag.db")]) == 0
    assert sorted(file.name for file in home.rglob("*.db")) == ["file.db", "flag.db"]


@pytest.mark.parametrize(
    ("main_file", "browse_file", "message"),
    [
        ("unbake_db: off", "", "need a database file"),
        ("unbake_db: sites.db", "", "is a relative path"),
        ("unbake_db: [", "", "cannot read"),
        ("", "unbake_db: ~/file.db", "Choose one with --db"),
    ],
)
def test_a_pin_is_refused_where_the_database_is_in_doubt(home, capsys, main_file, browse_file, message):
    configure(home / ".mitmproxy", main_file)
    configure(browsers.default_folder("edge") / "mitmproxy", browse_file)
    assert main(["pin", "bank.test", "bypass"]) == 1
    assert message in capsys.readouterr().err
    assert not list(home.rglob("*.db"))
