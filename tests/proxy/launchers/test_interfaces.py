"""The proxy starts and labels a page under each of mitmproxy's three interfaces."""

import sys
from pathlib import Path

import pytest

from proxy.devices import LABELLED, PAGE
from proxy.kit import eventually, fetch, reply
from tests.harness.platforms import not_on_windows
from tests.harness.rig import ROOT, UNBAKE_PROXY, free_port

MITMPROXY = (str(Path(sys.executable).with_name("mitmproxy")), "-s", str(ROOT / "addon.py"))


@pytest.fixture
def url(origin):
    return origin.serve(reply(PAGE))


@pytest.mark.parametrize("command", [UNBAKE_PROXY, MITMPROXY], ids=["launcher", "addon"])
def test_the_console_on_a_terminal(new_proxy, url, command):
    pytest.importorskip("termios", reason="needs a pseudo-terminal")
    from tests.harness.terminal import Terminal

    with Terminal() as terminal, new_proxy(command=command, terminal=terminal.device) as proxy:
        assert fetch(proxy, url).type == LABELLED
        eventually(lambda: "Flows" in terminal.text and "GET" in terminal.text)
        eventually(lambda: "KOI8-R 1.000 sequence, labelled" in terminal.text)


def test_mitmweb(new_proxy, url):
    port = free_port()
    with new_proxy("--ui=web", command=UNBAKE_PROXY, web_port=port, web_open_browser="false") as proxy:
        assert fetch(proxy, url).type == LABELLED
        eventually(lambda: f"127.0.0.1:{port}" in proxy.output())


@not_on_windows("sh")
def test_mitmdump_takes_a_filter(new_proxy, origin, url):
    other = origin.serve(reply(PAGE), path="/chosen")
    with_filter_last = ("sh", "-c", 'exec "$@" "~u chosen"', "sh", *UNBAKE_PROXY)
    with new_proxy(command=with_filter_last) as proxy:
        assert [fetch(proxy, each).type for each in (url, other)] == [LABELLED, LABELLED]
        eventually(lambda: f"GET {other}" in proxy.output())
        assert f"GET {url}" not in proxy.output()
