"""Who may use the proxy. It runs in a network namespace, whose only neighbour is a second one."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from mitmproxy.proxy.mode_specs import ProxyMode
from mitmproxy.test import tflow

from proxy.kit import eventually
from tests.harness.rig import UNBAKE_PROXY, WITH_ADDON
from unbake_proxy._connections import clients

ADDRESS = "10.77.0.1"


@pytest.fixture(scope="module")
def hosts():
    """The words that run a command on the proxy's host, and on the other one."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip", "ss", "curl"))):
        pytest.skip("needs util-linux, iproute2 and curl")
    if subprocess.run(["unshare", "-rn", "ip", "link", "add", "type", "veth"], check=False).returncode:
        pytest.skip("cannot make a network namespace")
    holders = []

    def new_host(*unshare):
        holder = subprocess.Popen([*unshare, "sh", "-c", "echo; cat"], stdin=-1, stdout=-1)
        holders.append(holder)
        holder.stdout.readline()
        return ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]

    own = new_host("unshare", "-rn")
    other = new_host(*own, "unshare", "-n")
    subprocess.run(
        [*own, *f"ip link add v0 type veth peer name v1 netns {holders[1].pid}".split()], check=True
    )
    for host, link, address in ((own, "v0", ADDRESS), (other, "v1", "10.77.0.2")):
        script = f"ip addr add {address}/24 dev {link}; ip link set {link} up; ip link set lo up"
        subprocess.run([*host, "sh", "-ec", script], check=True)
    yield SimpleNamespace(own=own, other=other)
    for holder in holders:
        holder.communicate()


def is_served(host, address):
    """The dashboard's locked page will do, since the proxy itself sends it."""
    command = [*host, "curl", "-q", "-s", "--noproxy", "", "-x", f"{address}:8080", "http://unbake.test/"]
    return subprocess.run(command, stdout=subprocess.DEVNULL, timeout=60, check=False).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "listening", "is_open"),
    [
        (WITH_ADDON, "0.0.0.0:8080", False),
        ((*WITH_ADDON, "--listen-host", "0.0.0.0"), "0.0.0.0:8080", True),
        ((*UNBAKE_PROXY, "-m", "wireguard", "-m", "regular"), "0.0.0.0:51820 127.0.0.1:8080", False),
        ((*UNBAKE_PROXY, "-m", "regular@0.0.0.0:8080"), "0.0.0.0:8080", True),
    ],
)
def test_another_host_is_served_only_at_a_named_address(hosts, tmp_path, command, listening, is_open):
    log = tmp_path / "log"
    command = [*hosts.own, "env", "PYTHONUNBUFFERED=1", *command, "--set", f"confdir={tmp_path}"]
    with log.open("w") as output, subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output) as proxy:
        try:
            eventually(lambda: " ready: " in log.read_text(), 60)
            sockets = subprocess.check_output([*hosts.own, "ss", "-4lntuH"], text=True).splitlines()
            assert sorted(line.split()[4] for line in sockets) == listening.split()
            assert is_served(hosts.own, "127.0.0.1")
            assert is_served(hosts.other, ADDRESS) == is_open
        finally:
            proxy.terminate()
    assert ("--listen-host" in log.read_text()) == (listening == "0.0.0.0:8080" and not is_open)


@pytest.mark.parametrize(
    ("mode", "address", "is_refused"),
    [
        ("regular", "::ffff:127.0.0.1", False),
        ("regular@8081", "::ffff:192.0.2.7", True),
        ("socks5", "fe80::1%eth0", True),
        ("reverse:http://old.test@192.0.2.1:80", "192.0.2.7", False),
        ("wireguard", "10.0.0.1", False),
        ("local", "192.0.2.1", False),
    ],
)
def test_which_clients_are_refused(hooks, mode, address, is_refused):
    client = tflow.tclient_conn()
    client.peername, client.proxy_mode = (address, 5000), ProxyMode.parse(mode)
    clients.refuse_if_remote(client)
    assert bool(client.error) == is_refused
