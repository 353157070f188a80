"""What the dashboard lists, and how it bears with odd requests and addresses."""

import contextlib
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from mitmproxy import exceptions

from proxy.dashboard.visitor import HOME, Visitor, link_of
from proxy.kit import eventually, fetch
from proxy.log.decisions import SUSPECT, decided, log
from tests.harness.rig import free_port
from unbake_proxy._dashboard.display import readable_path


def test_odd_requests_get_an_answer(proxy):
    visitor = Visitor(link_of(proxy), proxy)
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
        assert visitor.get(path).status == status
    assert fetch(proxy, HOME, "HEAD", Cookie=visitor.cookie).status == 200


def test_the_proxy_stops_while_the_dashboard_is_busy(new_proxy):
    answers = []

    def keep_asking():
        with contextlib.suppress(OSError, HTTPException):
            while True:
                answers.append(visitor.get().status)

    with ThreadPoolExecutor(8) as clients, new_proxy() as proxy:
        visitor = Visitor(link_of(proxy), proxy)
        for _ in range(8):
            clients.submit(keep_asking)
        eventually(lambda: len(answers) > 20)
    assert proxy.process.returncode == 0


def test_a_bad_or_taken_address_is_refused_and_the_old_one_stays(hooks, own):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address in ("0.0.0.0:8081", "example.test:8081", "127.0.0.1", "99999", taken.getsockname()[1]):
            with pytest.raises(exceptions.OptionsError, match="unbake_dashboard_address"):
                hooks.configure(unbake_dashboard_address=str(address))
    assert own.get().status == 200
    port = free_port()
    hooks.configure(unbake_dashboard_address=f"LocalHost:{port}")
    assert fetch(None, f"http://127.0.0.1:{port}/").status == 403


def walk(visitor, start, pattern):
    """What each page of a list holds."""
    pages, link = [], start
    while link:
        html = visitor.get(link).body.decode()
        pages.append(re.findall(pattern, html))
        found = re.search(r'rel="next" href="/\w+/([^"#]+)', html)
        link = found and found[1].replace("&amp;", "&")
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
