"""A trusted certificate over HTTP/3, between a real QUIC client and server."""

import asyncio
import contextlib
import re
import ssl

import pytest
from aioquic.asyncio import QuicConnectionProtocol, connect, serve
from aioquic.h3.connection import H3_ALPN, H3Connection
from aioquic.h3.events import DataReceived, HeadersReceived
from aioquic.quic.configuration import QuicConfiguration

from proxy.devices import PAGE, certify
from proxy.kit import eventually
from tests.harness.rig import free_port
from unbake_proxy._cli import main


class Peer(QuicConnectionProtocol):
    """As a server it sends PAGE. As a client it collects a body."""

    def __init__(self, quic, **details):
        super().__init__(quic, **details)
        self.http, self.body, self.has_ended = H3Connection(quic), b"", asyncio.Event()

    def quic_event_received(self, quic_event):
        for event in self.http.handle_event(quic_event):
            if isinstance(event, HeadersReceived) and b":path" in dict(event.headers):
                self.http.send_headers(event.stream_id, [(b":status", b"200")])
                self.http.send_data(event.stream_id, PAGE, end_stream=True)
            elif isinstance(event, DataReceived):
                self.body += event.data
                if event.stream_ended:
                    self.has_ended.set()


async def visit(proxy, port, certificate):
    settings = QuicConfiguration(is_client=False, alpn_protocols=H3_ALPN)
    settings.certificate, settings.private_key = certificate.certificate, certificate.key
    client_settings = QuicConfiguration(alpn_protocols=H3_ALPN, verify_mode=ssl.CERT_NONE)
    with contextlib.closing(await serve("127.0.0.1", port, configuration=settings, create_protocol=Peer)):
        async with connect(
            "127.0.0.1", proxy.port, configuration=client_settings, create_protocol=Peer
        ) as client:
            request = {b":method": b"GET", b":scheme": b"https", b":authority": b"nas.test", b":path": b"/"}
            client.http.send_headers(0, list(request.items()), end_stream=True)
            client.transmit()
            await asyncio.wait_for(client.has_ended.wait(), 20)
            return client.body


@pytest.mark.slow
def test_only_the_trusted_certificate_is_accepted(new_proxy, tmp_path):
    port, certificate = free_port(), certify("NAS", "nas.test")
    script = tmp_path / "checking.py"  # The rig turns checking off.
    script.write_text("from mitmproxy import ctx\ndef load(loader): ctx.options.ssl_insecure = False\n")
    proxy = new_proxy("--mode", f"reverse:https://127.0.0.1:{port}", "-s", str(script))

    def body(certificate):
        return asyncio.run(visit(proxy, port, certificate))

    with proxy:
        command = re.search(r"<pre>unbake-proxy (trust .*)</pre>", body(certificate).decode())[1].split()
        assert command == ["trust", f"127.0.0.1:{port}", certificate.fingerprint]
        assert main([*command, "--db", str(proxy.db)]) == 0
        eventually(lambda: body(certificate) == PAGE)
        assert b"not the certificate that you trusted" in body(certify("NAS", "nas.test"))
    assert "Traceback" not in proxy.output()
