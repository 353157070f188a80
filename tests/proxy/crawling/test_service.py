"""The proxy as a shared service: metrics, `log --since`, and workers behind HAProxy."""

import base64
import contextlib
import json
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

import pytest
from mitmproxy import certs, exceptions

from proxy.crawling.examples import example, program
from proxy.kit import RUSSIAN, eventually, fetch, page, reply
from proxy.log.decisions import decided, log
from tests.harness.rig import UNBAKE_PROXY, free_port
from unbake_proxy._cli import main
from unbake_proxy._log.store import Store

PAGE = reply(page(RUSSIAN, "koi8-r"))
PASSWORD = {"Proxy-Authorization": "Basic " + base64.b64encode(b"crawler:SECRET").decode()}


def test_metrics_count_responses_and_lost_rows_and_name_no_site(hooks, tmp_path):
    port = free_port()
    hooks.configure(unbake_metrics=str(port))
    hooks.respond(PAGE, host="private.test")
    hooks.configure(unbake_db=str(tmp_path / "db"))
    hooks.respond(PAGE, host="private.test")
    hooks.addon.site_log.writer.lost_rows = 3
    text = fetch(None, f"http://127.0.0.1:{port}/metrics").body.decode()
    assert 'unbake_responses_total{action="labelled",encoding="KOI8-R"} 2.0' in text
    assert "unbake_decision_seconds_count 2.0" in text
    assert "unbake_log_rows_lost_total 3.0" in text
    assert "private" not in text
    for wrong in ("yes", "127.0.0.1:", "70000", f"127.0.0.1:{port}"):
        with pytest.raises(exceptions.OptionsError, match="PORT or HOST:PORT"):
            hooks.configure(unbake_metrics=wrong)
    hooks.configure(unbake_metrics="")
    with pytest.raises(ConnectionRefusedError):
        fetch(None, f"http://127.0.0.1:{port}/metrics")


def test_log_since_takes_an_age_or_a_time(tmp_path, capsys):
    now = time.time()
    with contextlib.closing(Store(tmp_path / "db")) as store:
        log(store, *(decided(path=f"/{hours}", time=now - hours * 3600) for hours in (50, 3, 1)))

    def since(when):
        main(["log", "--json", "--since", when, "--db", str(tmp_path / "db")])
        return [json.loads(line)["path"] for line in capsys.readouterr().out.splitlines()]

    assert since("90m") == since(datetime.fromtimestamp(now - 7200, UTC).isoformat()) == ["/1"]
    assert since("1D") == since(f"{datetime.fromtimestamp(now - 20 * 3600):%Y-%m-%d %H:%M}") == ["/3", "/1"]
    with pytest.raises(SystemExit):
        since("lately")
    assert "not like 30m" in capsys.readouterr().err


@pytest.mark.slow
def test_haproxy_keeps_a_host_on_one_worker_and_a_crawl_outlasts_a_kill(
    new_proxy, origin, tls_origin, tmp_path
):
    port, confdir = free_port(), tmp_path / "conf"
    certs.CertStore.from_store(confdir, "mitmproxy", 2048)
    (confdir / "config.yaml").write_text(example("# /etc/unbake/config.yaml"))
    trust = ssl.create_default_context(cafile=confdir / "mitmproxy-ca-cert.pem")
    hosts = [f"crawl{number}.test" for number in range(16)]
    urls = [server.serve(PAGE, host=host) for host in hosts for server in (origin, tls_origin)]

    def get(url, headers=PASSWORD):
        parts = urlsplit(url)
        if parts.scheme == "https":
            connection = HTTPSConnection("127.0.0.1", port, timeout=30, context=trust)
            connection.set_tunnel(parts.hostname, parts.port, headers)
            url, headers = parts.path, {}
        else:
            connection = HTTPConnection("127.0.0.1", port, timeout=30)
        with contextlib.closing(connection):
            connection.request("GET", url, headers=headers)
            response = connection.getresponse()
            return response.status, RUSSIAN.encode() in response.read()

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with contextlib.ExitStack() as stack:
        workers = [new_proxy(command=UNBAKE_PROXY, confdir=confdir, unbake_metrics=free_port()) for _ in "12"]
        first, second = map(stack.enter_context, workers)
        settings = example("defaults").replace("10.0.0.10:3128", f"127.0.0.1:{port}")
        for address, worker in (("10.0.0.11:8080", first), ("10.0.0.12:8080", second)):
            settings = settings.replace(address, f"127.0.0.1:{worker.port}")
        (tmp_path / "haproxy.cfg").write_text(settings)
        balancer = stack.enter_context(subprocess.Popen([program("haproxy"), "-f", tmp_path / "haproxy.cfg"]))
        stack.callback(balancer.terminate)
        eventually(is_listening)
        crawler = stack.enter_context(ThreadPoolExecutor(4))

        assert get(urls[0], {}) == (407, False)
        assert set(crawler.map(get, urls)) == {(200, True)}
        eventually(lambda: len(first.decisions() + second.decisions()) == len(urls))
        shares = [{row.site.partition(":")[0] for row in worker.decisions()} for worker in workers]
        assert all(shares)
        assert sorted([*shares[0], *shares[1]]) == sorted(hosts)

        with socket.create_connection(("127.0.0.1", port)) as raw, raw.makefile("rb") as answer:
            head = f"GET {urls[0]}?паром HTTP/1.1\r\nHost: {urlsplit(urls[0]).netloc}\r\n"
            raw.sendall(f"{head}Proxy-Authorization: {PASSWORD['Proxy-Authorization']}\r\n\r\n".encode())
            assert answer.readline().split()[1] == b"200"

        def kill_the_worker(headers):  # while it waits for this answer
            first.process.kill()
            first.process.wait()
            return PAGE

        fatal = origin.serve(kill_the_worker, host=min(shares[0]))
        assert set(crawler.map(get, [*urls[::2], fatal, *urls[::2]])) == {(200, True)}
        assert first.process.poll() is not None
        assert set(crawler.map(get, urls)) == {(200, True)}
