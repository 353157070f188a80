"""Who gets into the dashboard, and where its secret may go."""

import contextlib
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from mitmproxy import io

from proxy.dashboard.visitor import HOME, Visitor, link_of
from proxy.kit import RUSSIAN, fetch, page, reply
from tests.harness.platforms import not_on_windows
from tests.harness.rig import ROOT, Origin
from unbake_proxy._dashboard.access import SECRET_FILE, load_secret
from unbake_proxy._log.store import Store


def pins(proxy, host):
    with contextlib.closing(Store(proxy.db)) as store:
        return [pin.choice for pin in store.pins() if pin.pattern.host == host]


def test_without_the_secret_every_page_is_the_same_locked_one(origin, proxy, host):
    fetch(proxy, url := origin.serve(reply(page(RUSSIAN, "cp1251")), host=host))
    site = f"site?name={urlsplit(url).netloc}"
    assert host.encode() in Visitor(link_of(proxy), proxy).get(site).body
    answers = {
        (got.status, got.body)
        for path in ("", site, "site?name=never.test:80", "nothing", "?token=", "?token=%ff", "?token=0")
        for got in (fetch(proxy, HOME + path), fetch(proxy, HOME + path, Cookie="unbake=é"))
    }
    ((status, body),) = {
        (status, re.sub(rb'<p class="banner".*?</p>', b"", body)) for status, body in answers
    }
    assert (status, SECRET_FILE.encode() in body) == (403, True)
    assert fetch(proxy, f"{HOME}pin?site={host}&choice=gbk", "POST", Origin=HOME[:-1]).status == 403


def test_a_post_must_come_from_the_dashboards_own_page(proxy, host):
    visitor = Visitor(link_of(proxy), proxy)
    for other in ("null", "http://unbake.test.other.test", "http://unbake.test:81"):
        assert visitor.post("pin", other, site=host, choice="gbk").status == 403
    assert pins(proxy, host) == []
    assert visitor.post("pin", site=host, choice="gbk").status == 200
    assert pins(proxy, host) == ["GBK"]


def test_only_the_real_destination_counts(origin, proxy):
    assert fetch(proxy, origin.serve(reply(b"theirs")), Host="unbake.test").body == b"theirs"


def test_its_own_address_is_locked_too_and_can_be_turned_off(hooks, own):
    assert own.get().status == 200
    assert fetch(None, own.home).status == 403
    assert fetch(None, own.home, Cookie=own.cookie, Host="other.test").status == 403
    assert own.post("pin", "http://127.0.0.1:1", site="a.test", choice="gbk").status == 403
    hooks.configure(unbake_dashboard="off")
    assert own.get().status == 404


@not_on_windows("file modes")
def test_the_secret_is_private_and_is_replaced_when_it_is_not(tmp_path):
    secret, file = load_secret(tmp_path), tmp_path / SECRET_FILE
    assert (file.stat().st_mode & 0o777, load_secret(tmp_path)) == (0o600, secret)
    file.write_text(f"{secret}\r\n")
    assert load_secret(tmp_path) == secret
    file.chmod(0o644)
    assert load_secret(tmp_path) != secret
    file.write_text("")
    assert len(load_secret(tmp_path)) == 32
    assert (file.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o600, [file])
    assert len(load_secret(file / "cannot be a folder")) == 32


def test_nothing_of_it_reaches_output_saved_flows_other_clients_or_an_upstream_proxy(
    new_proxy, proxy, tmp_path
):
    with Origin() as upstream:
        relayed = []
        for path in ("/", "/pin"):
            upstream.routes[HOME[:-1] + path] = lambda asked: relayed.append(asked) or reply(b"")
        upstream.routes["http://site.test/"] = reply(b"from upstream")
        with new_proxy(
            *("--mode", f"upstream:http://127.0.0.1:{upstream.port}", "-w", str(tmp_path / "flows")),
            ports=[upstream.port],
            unbake_db="off",
            unbake_dashboard_address=0,
            stream_large_bodies=1,
            stickycookie=".*",
            flow_detail=4,
        ) as ours:
            secret = link_of(ours).partition("=")[2]
            visitors = [Visitor(link, ours) for link in (link_of(ours), f"{HOME}?token={secret}")]
            assert [each.post("pin", site="a.test", choice="gbk").status for each in visitors] == [200] * 2
            assert fetch(ours, HOME).status == 403
            assert fetch(ours, "http://site.test/").body == b"from upstream"
    assert not relayed
    assert (ours.output().count(secret), "unbake=" in ours.output()) == (1, False)
    with (tmp_path / "flows").open("rb") as file:
        assert [flow.request.host for flow in io.FlowReader(file).stream()] == ["site.test"]
    # Another run with the same mitmproxy folder takes the same cookie.
    assert fetch(proxy, HOME, Cookie=visitors[1].cookie).status == 200


# The proxy and a second host, each in a network namespace, joined by a virtual cable and to nothing else.
_TWO_HOSTS = r"""
ip link set lo up
unshare --net sleep 120 & other=$!
trap 'kill $other $proxy' EXIT
until [ "$(readlink /proc/$other/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
ip link add near type veth peer name far netns $other
ip address add 192.0.2.1/24 dev near; ip link set near up
nsenter -t $other -n sh -c 'ip address add 192.0.2.2/24 dev far; ip link set far up'
PYTHONUNBUFFERED=1 "$1" -c 'from mitmproxy.tools.main import mitmdump; mitmdump()' -s "$2" \
    --listen-host 0.0.0.0 -p 8080 --set confdir=. --set unbake_db=off --set unbake_dashboard="$3" \
    --set unbake_dashboard_address=8081 >output 2>&1 & proxy=$!
until grep -q token= output; do kill -0 $proxy; sleep 0.1; done
secret=$(cat unbake-dashboard-secret)
curl="curl -sL -b /dev/null -o /dev/null -w %{http_code}\n --noproxy none.test"
second_host="nsenter -t $other -n $curl -x 192.0.2.1:8080"
second_user="setpriv --reuid 65534 --regid 65534 --clear-groups"
$second_host http://unbake.test/
$second_host -H 'Host: unbake.test' http://127.0.0.2:8080/
$second_host -H 'Host: 127.0.0.1:8081' http://127.1:8081/
$second_user $curl -x 127.0.0.1:8080 http://unbake.test/
$second_user $curl http://127.0.0.1:8081/
$second_user cat unbake-dashboard-secret 2>/dev/null || echo unreadable
$second_host "http://unbake.test/?token=$secret"
"""


@pytest.mark.slow
@pytest.mark.parametrize(("audience", "with_the_link"), [("local", "403"), ("all", "200")])
def test_a_second_host_and_a_second_user_stay_out(tmp_path, audience, with_the_link):
    has_tools = all(map(shutil.which, ("unshare", "nsenter", "setpriv", "ip", "curl")))
    if not has_tools or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs root, network namespaces, iproute2 and curl")
    tmp_path.chmod(0o755)  # The file's own mode must keep the second user out.
    command = ["unshare", "--net", "sh", "-ec", _TWO_HOSTS, "sh", sys.executable, ROOT / "addon.py", audience]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["403"] * 5 + ["unreadable", with_the_link], done.stderr
