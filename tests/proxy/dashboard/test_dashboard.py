"""Who may reach the dashboard, through the proxy and at its own address, and what it lists."""

import asyncio
import contextlib
import http.client
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from urllib.parse import urlsplit

import pytest
from mitmproxy import exceptions
from mitmproxy.proxy.server_hooks import ServerConnectionHookData
from mitmproxy.test import tflow

from proxy.kit import eventually, fetch, reply
from proxy.log.decisions import SUSPECT, decided, log
from tests.harness.rig import free_port
from unbake_proxy._dashboard.display import readable_path
from unbake_proxy._log.store import Store

HOME = "http://unbake.test/"


def pins(proxy, host):
    return [pin.encoding for pin in Store(proxy.db).pins() if pin.pattern.host == host]


def test_a_post_needs_both_the_origin_and_the_token(proxy, host):
    token = re.search(r'name="token" content="(.+?)"', fetch(proxy, HOME).body.decode())[1]

    def post(**headers):
        form = f"site={host}&encoding=gbk"
        return fetch(
            proxy, f"{HOME}pin", "POST", form, Content_Type="application/x-www-form-urlencoded", **headers
        )

    assert post(Origin="http://unbake.test").status == 403
    assert post(X_Unbake_Token=token).status == 403
    assert post(Origin="http://unbake.test.other.test", X_Unbake_Token=token).status == 403
    assert pins(proxy, host) == []
    assert post(Origin="http://unbake.test", X_Unbake_Token=token).status == 200
    assert pins(proxy, host) == ["GBK"]


def test_only_the_real_destination_counts(origin, proxy):
    assert fetch(proxy, origin.serve(reply(b"theirs")), Host="unbake.test").body == b"theirs"
    assert fetch(proxy, HOME, Host="other.test").status == 421


@pytest.mark.parametrize(
    ("audience", "client", "status"),
    [
        ("local", "::ffff:127.0.0.1", 200),
        ("local", "::1", 200),
        ("local", "192.0.2.1", 403),
        ("all", "192.0.2.1", 200),
        ("off", "127.0.0.1", 404),
    ],
)
def test_who_may_open_it(hooks, audience, client, status):
    hooks.configure(unbake_dashboard=audience)
    flow = tflow.tflow()
    flow.request.url, flow.client_conn.peername = HOME, (client, 1)
    with ThreadPoolExecutor() as elsewhere:  # Playwright has this thread's event loop.
        elsewhere.submit(asyncio.run, hooks.addon.request(flow)).result()
    assert flow.response.status_code == status


def test_odd_requests_get_an_answer(proxy):
    for path, status in (
        ("site", 404),
        ("site?name=%ff", 404),
        ("static/../pages.py", 404),
        ("?q=%00?", 200),
        ("?page=-1&flagged=", 200),
        ("?page=" + "9" * 30, 200),
        ("certificate?site=a+b", 404),
        ("certificate?site=a.test", 200),
    ):
        assert fetch(proxy, HOME + path).status == status
    assert fetch(proxy, HOME, "HEAD").status == 200


def test_the_proxy_stops_while_the_dashboard_is_busy(new_proxy):
    answers = []

    def keep_asking():
        with contextlib.suppress(OSError, HTTPException):
            while True:
                answers.append(fetch(proxy, HOME).status)

    with ThreadPoolExecutor(8) as clients, new_proxy() as proxy:
        for _ in range(8):
            clients.submit(keep_asking)
        eventually(lambda: len(answers) > 20)
    assert proxy.process.returncode == 0


@pytest.fixture
def own(hooks):
    """The dashboard's own address."""
    hooks.configure(unbake_dashboard_address="0")
    return hooks.addon._dashboard.url


def test_its_own_address_checks_host_and_origin(hooks, own):
    port = urlsplit(own).port
    token = re.search(r'name="token" content="(.+?)"', fetch(None, own).body.decode())[1]

    def post(**headers):
        headers |= {"Content_Type": "application/x-www-form-urlencoded", "X_Unbake_Token": token}
        return fetch(None, f"{own}pin", "POST", "site=a.test&encoding=gbk", **headers).status

    assert fetch(None, own, Host=f"localhost:{port}").status == 200
    assert fetch(None, own, Host=f"other.test:{port}").status == 421
    assert post(Host=f"other.test:{port}", Origin=f"http://other.test:{port}") == 421
    assert [post(Origin=origin) for origin in ("http://127.0.0.1:1", "http://unbake.test", "null")] == [
        403
    ] * 3
    assert not hooks.addon.site_log.pins
    assert post(Origin=own.rstrip("/")) == 200
    hooks.configure(unbake_dashboard="off")
    assert fetch(None, own).status == 404


@pytest.mark.parametrize(("client", "status"), [("127.0.0.1", 200), ("192.0.2.1", 403)])
def test_the_proxy_does_not_make_another_machine_local(hooks, own, client, status):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(own).netloc)) as relay:
        relay.connect()
        flow = tflow.tflow()  # It stands for the proxy's record of that connection.
        flow.client_conn.peername = client, 1
        flow.server_conn.peername, flow.server_conn.sockname = (
            relay.sock.getpeername(),
            relay.sock.getsockname(),
        )
        hooks.addon.server_connected(ServerConnectionHookData(flow.server_conn, flow.client_conn))
        relay.request("GET", "/")
        assert relay.getresponse().status == status


def test_a_bad_or_taken_address_is_refused_and_the_old_one_stays(hooks, own):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address in ("0.0.0.0:8081", "example.test:8081", "127.0.0.1", "99999", taken.getsockname()[1]):
            with pytest.raises(exceptions.OptionsError, match="unbake_dashboard_address"):
                hooks.configure(unbake_dashboard_address=str(address))
    assert fetch(None, own).status == 200
    port = free_port()
    hooks.configure(unbake_dashboard_address=f"LocalHost:{port}")
    assert fetch(None, f"http://127.0.0.1:{port}/").status == 200


def walk(home, start, pattern):
    """What each page of a list holds."""
    pages, link = [], start
    while link:
        html = fetch(None, home + link).body.decode()
        pages.append(re.findall(pattern, html))
        link = (found := re.search(r'rel="next" href="/([^"#]+)', html)) and found[1].replace("&amp;", "&")
    return pages


def test_every_site_and_decision_can_be_reached_and_flags_do_not_crowd_out_the_latest(hooks, own):
    flagged = [f"flagged{number}.test:80" for number in range(250)]
    store = hooks.addon.site_log.store
    log(store, *(decided(site, **SUSPECT) for site in flagged))
    log(store, *(decided("latest.test:80", f"/{number}") for number in range(150)))
    sites = walk(own, "?", r'title="(\S+:80)"')
    assert sites[0].index("latest.test:80") == 5
    assert sorted(site for each in sites for site in each) == sorted([*flagged, "latest.test:80"])
    for query in ("?flagged=1", "?q=flagged"):
        assert list(map(len, walk(own, query, r'title="(\S+:80)"'))) == [100, 100, 50]
    paths = walk(own, "site?name=latest.test:80", r'<span class="name">/(\d+)<')
    assert [int(path) for each in paths for path in each] == list(range(149, -1, -1))


@pytest.mark.parametrize(
    ("path", "encoding", "shown"),
    [
        ("/%D0%BF%D1%83%D1%82%D1%8C/a%20b", "GBK", "/путь/a b"),
        ("/%EF%F3%F2%FC", "windows-1251", "/путь"),
        ("/%83e%83X%83g?q=%93%8C", "Shift_JIS", "/テスト?q=東"),
        ("/%EF%F3", None, "/%EF%F3"),
        ("/a%2Fb/%E2%80%AEtxt/%1B", "UTF-8", "/a%2Fb/%E2%80%AEtxt/%1B"),
    ],
)
def test_paths_are_shown_decoded_unless_that_would_mislead(path, encoding, shown):
    assert readable_path(path, encoding) == shown
