"""Start-up, options, saved flows and mitmproxy's commands."""

import contextlib
import runpy
import shlex
import subprocess
import sys
import time

import pytest
from mitmproxy import exceptions, io

import unbake
from proxy.kit import RUSSIAN, eventually, fetch, logged, page, reply, run_command
from tests.harness.rig import ROOT, WITH_ADDON
from unbake._methods.engine import ENGINE_NAME
from unbake_proxy import _mitmproxy_internals

PAGE = page(RUSSIAN, "koi8-r")


def test_the_ready_line_and_version_name_the_engine(proxy):
    ready = eventually(lambda: [line for line in proxy.output().splitlines() if " ready: " in line])
    assert len(ready) == 1
    assert f"unbake {unbake.__version__} ready: repair mode, {ENGINE_NAME}" in ready[0]
    assert ENGINE_NAME in run_command("--version").stdout


def test_one_line_tells_each_decision(origin, proxy, host):
    url = origin.serve(reply(PAGE), host=host)
    fetch(proxy, url)
    assert logged(proxy, url).endswith(" KOI8-R 1.000 sequence, labelled: no label in header or document")
    assert proxy.output().count(f"unbake: {host}") == 1


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"unbake_mode": "fix"}, "unbake_mode must be one of fill, repair, mend, observe, not 'fix'"),
        ({"unbake_stream": "yes"}, "unbake_stream"),
        ({"unbake_mod": "repair"}, "Did you mean unbake_mode?"),
    ],
)
def test_a_wrong_option_stops_the_proxy_with_a_message(new_proxy, option, message):
    proxy = new_proxy(**option)
    try:
        assert proxy.process.wait(60) == 1
    finally:
        proxy.process.kill()
    assert message in proxy.output()
    assert "Traceback" not in proxy.output()
    assert " ready: " not in proxy.output()


@pytest.mark.parametrize("value", ["high", "90", "nan", "-0.1", "0,9"])
def test_a_wrong_value_at_run_time_is_refused_and_the_old_one_stays(hooks, value):
    with pytest.raises(exceptions.OptionsError, match="from 0 to 1"):
        hooks.configure(unbake_min_confidence=value)
    assert hooks.respond(reply(PAGE)).metadata["unbake"]["action"] == "labelled"


def test_config_yaml_may_use_numbers_and_any_case(new_proxy, tmp_path):
    (tmp_path / "config.yaml").write_text(
        "unbake_min_confidence: 0.9\nunbake_mode: Repair\nunbake_dashboard: off\n"
    )
    with new_proxy(confdir=tmp_path) as proxy:
        assert eventually(lambda: " ready: repair mode" in proxy.output())
        assert "dashboard off" in proxy.output()


def test_decisions_survive_a_saved_flow_and_a_second_pass(hooks, tmp_path):
    hooks.configure(unbake_mode="observe")
    with (tmp_path / "0").open("wb") as file:
        io.FlowWriter(file).add(hooks.respond(reply(PAGE)))
    for number in (0, 1):
        files = ["-nr", tmp_path / str(number), "-w", tmp_path / str(number + 1)]
        subprocess.run([*WITH_ADDON, *files, "--set", f"confdir={tmp_path}"], check=True, timeout=60)
        (flow,) = io.read_flows_from_paths([tmp_path / str(number + 1)])
        assert flow.response.headers["content-type"] == "text/html; charset=KOI8-R"
        assert flow.metadata["unbake"]["action"] == "labelled"
        assert flow.comment == "unbake: KOI8-R 1.000 sequence, labelled: no label in header or document"
    assert (tmp_path / "data/unbake/sites.db").exists()


def test_mitmproxys_commands(hooks):
    commands = hooks.context.master.commands
    flow = hooks.respond(reply(PAGE), host="old.test", path="/a")
    assert "old.test:80" in commands.execute("unbake.sites")
    assert "old.test:80/a\n  KOI8-R" in commands.execute("unbake.log old.test")
    assert commands.execute("unbake.dashboard") == hooks.addon.dashboard.link
    for command in ("unbake.sites", "unbake.log"):
        assert max(map(len, commands.execute(command).splitlines())) <= 62
    explanation = commands.call("unbake.explain", flow)
    assert "labelled" in explanation
    assert "declared nothing" in explanation
    assert RUSSIAN[:20] in explanation

    commands.execute("unbake.pin old.test ibm866")
    assert hooks.respond(reply(PAGE), host="old.test").metadata["unbake"]["encoding"] == "IBM866"
    commands.execute("unbake.unpin old.test")
    assert hooks.respond(reply(PAGE), host="old.test").metadata["unbake"]["encoding"] == "KOI8-R"
    commands.execute("unbake.forget old.test")
    assert commands.execute("unbake.log") == "No decisions yet."
    assert hooks.addon.site_log.history("old.test:80").record.counts == {}
    assert hooks.addon.site_log.previews.of_site("old.test:80") == {}
    with pytest.raises(exceptions.CommandError, match="windows-1251"):
        commands.execute("unbake.pin old.test windos-1251x")


def test_a_flood_of_decisions_keeps_a_line_for_each(origin, proxy, host):
    url = origin.serve(reply(PAGE), host=host)
    for _ in range(100):
        fetch(proxy, url)
    assert eventually(lambda: sum(f"unbake: {host}" in line for line in proxy.output().splitlines()) == 100)


@pytest.mark.parametrize(
    ("sites", "message"), [(["old.test/forum"], "takes whole sites"), (["old.test", "a*b"], "is not a site")]
)
def test_chosen_sites_must_be_sites(hooks, sites, message):
    with pytest.raises(exceptions.OptionsError, match=message):
        hooks.configure(unbake_only=sites)


def test_no_request_gets_through_a_proxy_that_cannot_read_its_pins(new_proxy, origin, tmp_path):
    (tmp_path / "sites.db").write_bytes(b"not a database" * 100)
    requests = []
    url = origin.serve(lambda headers: requests.append(headers) or reply(PAGE))
    proxy = new_proxy(unbake_db=tmp_path / "sites.db")
    try:
        while proxy.process.poll() is None:
            with contextlib.suppress(OSError):
                proxy.get(url)
            time.sleep(0.002)
    finally:
        proxy.process.kill()
    assert (proxy.process.returncode, requests) == (1, [])
    assert "sites.db" in proxy.output()
    # mitmproxy 11 may print a traceback of its own, for a connection that is open as it exits.
    assert "unbake_proxy/" not in proxy.output()


@pytest.mark.parametrize("part", ["proxy.layers.http.ResponseData", "optmanager._UnconvertedStrings"])
def test_a_mitmproxy_that_lacks_a_private_part_is_refused(monkeypatch, part):
    _mitmproxy_internals.check()
    monkeypatch.delattr(f"mitmproxy.{part}")
    with pytest.raises(ValueError, match=r"lacks a part.*pip install"):
        _mitmproxy_internals.check()


def test_a_missing_package_gets_advice(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "unbake_proxy._addon", None)
    assert "addons" not in runpy.run_path(str(ROOT / "addon.py"))
    assert caplog.records[0].levelname == "ERROR"
    assert f"pip install {shlex.quote(str(ROOT))}" in caplog.text
