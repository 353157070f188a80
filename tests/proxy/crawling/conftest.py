import os

import pytest

from proxy.devices import certify
from proxy.kit import JAPANESE, RUSSIAN, page, reply
from tests.harness.rig import ROOT, UNBAKE_PROXY, Origin


@pytest.fixture
def secure_origin(tmp_path, monkeypatch):
    certificate = certify("crawl", "crawl.test", "bank.test")
    (tmp_path / "root.pem").write_bytes(certificate.chain)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))
    with Origin(certificate.context(tmp_path)) as server:
        yield server


@pytest.fixture
def command(tmp_path, monkeypatch, origin, secure_origin, tls_origin):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    fence = [f"--set=fence_ports={server.port}" for server in (origin, secure_origin, tls_origin)]
    return [*UNBAKE_PROXY, "exec", "--db", "db", f"--set=scripts={ROOT}/tests/harness/fence.py", *fence]


@pytest.fixture
def urls(origin, secure_origin):
    return [
        origin.serve(reply(page(RUSSIAN, "koi8-r"))),
        secure_origin.serve(reply(page(JAPANESE, "cp932"), "text/html; charset=latin1"), host="crawl.test"),
    ]
