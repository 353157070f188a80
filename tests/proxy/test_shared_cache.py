"""Varnish in front of the proxy. A cache copies a 304's headers over those that it has stored."""

import contextlib
import http.client
import subprocess

import pytest

from proxy.kit import RUSSIAN, eventually, page, reply
from tests.harness.rig import free_port

# A page is fresh for no time at all, and is kept so that the next request revalidates it.
RULES = """vcl 4.1;
backend proxy { .host = "127.0.0.1"; .port = "%d"; }
sub vcl_backend_response {
    set beresp.ttl = 0.01s; set beresp.grace = 0s; set beresp.keep = 1h;
    return (deliver);
}
"""
PAGE = page(RUSSIAN, "koi8-r")


def fetch_from(port):
    with (
        contextlib.suppress(ConnectionError),
        contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection,
    ):
        connection.request(
            "GET", "/cached", headers={"Accept": "text/html", "Upgrade-Insecure-Requests": "1"}
        )
        response = connection.getresponse()
        return response.headers["Content-Type"], response.read()


@pytest.mark.slow
def test_the_label_outlives_a_304_with_a_bare_type(varnishd_path, origin, new_proxy, tmp_path):
    statuses = []

    def cacheable(headers):
        statuses.append(304 if headers.get("if-none-match") == '"1"' else 200)
        return reply(b"" if statuses[-1] == 304 else PAGE, status=statuses[-1], ETag='"1"')

    origin.serve(cacheable, path="/cached")
    port, answers = free_port(), []
    with new_proxy("--mode", f"reverse:http://127.0.0.1:{origin.port}") as proxy:
        (tmp_path / "rules.vcl").write_text(RULES % proxy.port)
        flags = ["-F", "-j", "none", "-T", "none", "-a", f"127.0.0.1:{port}", "-s", "malloc,16m"]
        with subprocess.Popen(
            [varnishd_path, *flags, "-n", tmp_path, "-f", tmp_path / "rules.vcl"]
        ) as varnish:
            try:
                answers.append(eventually(lambda: fetch_from(port), 60))
                eventually(lambda: answers.append(fetch_from(port)) or statuses.count(304) >= 2)
            finally:
                varnish.terminate()
    assert set(answers) == {("text/html; charset=KOI8-R", PAGE)}
