"""With streaming on, a large upload reaches the server while the client is still sending it."""

import socket

import pytest
from mitmproxy.test import tflow

from tests.harness.rig import UNBAKE_PROXY

MEGABYTE = b"x" * 2**20


@pytest.fixture(scope="module")
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        yield listener


@pytest.fixture(scope="module")
def proxy(new_proxy, server):
    ports = [server.getsockname()[1]]
    with new_proxy("--modify-body", "/~q/form=old/form=new", command=UNBAKE_PROXY, ports=ports) as running:
        yield running


@pytest.mark.parametrize(
    ("header", "sent", "expected"),
    [
        (b"Content-Length: 500000000", b"start", b"start"),
        (b"Transfer-Encoding: chunked", b"100005\r\nstart" + MEGABYTE + b"\r\n", b"start"),
        (b"Transfer-Encoding: chunked", b"5\r\nstart\r\n", b"start"),
        # A form stays buffered, so that other addons can still change it.
        (b"Content-Length: 8", b"form=old", b"form=new"),
        (b"Transfer-Encoding: chunked", b"8\r\nform=old\r\n0\r\n\r\n", b"form=new"),
    ],
    ids=["long", "long chunks", "slow chunks", "form", "chunked form"],
)
def test_what_the_server_gets(proxy, server, header, sent, expected):
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        site = b"upload.test:%d" % server.getsockname()[1]
        client.sendall(b"POST http://%b/ HTTP/1.1\r\nHost: %b\r\n%b\r\n\r\n%b" % (site, site, header, sent))
        with server.accept()[0] as connection:
            connection.settimeout(30)
            received = b""
            while expected not in received:
                received += (more := connection.recv(65536))
                assert more


@pytest.mark.parametrize(("mode", "streams"), [("repair", True), ("observe", False)])
def test_observe_buffers_an_upload_as_bare_mitmproxy_does(hooks, mode, streams):
    hooks.configure(unbake_mode=mode, unbake_stream=True)
    flow = tflow.tflow()
    flow.request.method, flow.request.headers["content-length"] = "POST", "500000000"
    hooks.addon.requestheaders(flow)
    assert flow.request.stream == streams
