"""Slow, endless and very large responses. Servers wait for the client, so a held page fails by timeout."""

import gzip
import itertools
import socket
import sys
import threading
import time
import zlib
from typing import NamedTuple

import h2.config
import h2.connection
import h2.events
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxy.kit import (
    CHINESE,
    JAPANESE,
    RUSSIAN,
    fetch,
    logged,
    opened,
    page,
    reply,
    trusting_anyone,
)
from tests.harness.rig import UNBAKE_PROXY, tls_context

ASCII_START = "<!doctype html><body><p>Loading</p>"
TELLING_START = f"<!doctype html><body><p>{RUSSIAN}</p>"
REST = f"<p>{RUSSIAN}</p>"


class TwoParts:
    """A body whose second part waits until the client has the first."""

    def __init__(self, first, second):
        self.first, self.second, self.go_on = first, second, threading.Event()

    def __iter__(self):
        yield self.first
        assert self.go_on.wait(60)
        yield self.second


def gzipped_parts(first, second):
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(first) + packer.flush(zlib.Z_SYNC_FLUSH)
    return TwoParts(start, packer.compress(second) + packer.flush())


def receive(proxy, url, body, first_length):
    with opened(proxy, url) as response:
        first = response.read(first_length)
        body.go_on.set()
        return response.headers, first + response.read()


def test_events_flow_at_once(origin, proxy):
    body = TwoParts(b"data: \xe9\n\n", b"data: 2\n\n")
    headers, got = receive(proxy, origin.serve(reply(body, "text/event-stream")), body, len(body.first))
    assert (headers["Content-Type"], got) == ("text/event-stream", body.first + body.second)


def test_a_quick_chunked_page_gets_only_a_label(origin, proxy):
    parts = [ASCII_START.encode(), REST.encode("cp1251")]
    got = fetch(proxy, origin.serve(reply(parts)))
    assert (got.type, got.body) == ("text/html; charset=windows-1251", b"".join(parts))


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_slow_page_is_labelled_from_its_start(origin, proxy, host, is_zipped):
    body = (gzipped_parts if is_zipped else TwoParts)(TELLING_START.encode("koi8-r"), REST.encode("koi8-r"))
    length = str(len(body.first + body.second))
    sent = reply(body, Content_Length=length, Content_Encoding="gzip" if is_zipped else "identity")
    headers, got = receive(proxy, origin.serve(sent, host=host), body, len(body.first))
    assert (headers["Content-Type"], headers["Content-Length"]) == ("text/html; charset=KOI8-R", length)
    assert got == body.first + body.second


def paused(first, second, seconds=0.6):
    yield first
    time.sleep(seconds)
    yield second


@pytest.mark.parametrize("start", [ASCII_START, "<html><head>", "<body>Top » Links © 2004"])
def test_a_page_is_held_for_its_text(origin, proxy, host, start):
    parts = start.encode("cp1251"), REST.encode("cp1251")
    got = fetch(proxy, origin.serve(reply(paused(*parts), ETag='"a"'), host=host))
    assert (got.type, got.headers["ETag"], got.body) == (
        "text/html; charset=windows-1251",
        '"a"',
        b"".join(parts),
    )


def test_a_late_label_is_waited_for(origin, proxy, host):
    fetch(proxy, origin.serve(reply(page(RUSSIAN, "cp1251")), host=host))
    parts = b"<html><head>", f"<meta charset=shift_jis><p>{JAPANESE}".encode("sjis")
    got = fetch(proxy, origin.serve(reply(paused(*parts)), host=host))
    assert (got.type, got.body) == ("text/html", b"".join(parts))


def test_once_its_time_is_up_a_page_goes_untouched(origin, proxy, host):
    for _ in range(2):
        fetch(proxy, origin.serve(reply(page(CHINESE, "gbk")), host=host))
    body = TwoParts(ASCII_START.encode(), CHINESE.encode("gbk"))
    headers, got = receive(proxy, origin.serve(reply(body), host=host), body, len(ASCII_START))
    assert (headers["Content-Type"], got) == ("text/html", body.first + body.second)


def test_a_page_that_declares_utf8_streams_before_its_text(origin, proxy, host):
    body = TwoParts(start := b"<meta charset=utf-8><div id=app>", REST.encode())
    headers, got = receive(proxy, origin.serve(reply(body), host=host), body, len(start))
    assert (headers["Content-Type"], got) == ("text/html", body.first + body.second)


def test_a_false_label_is_corrected_although_the_text_comes_late(origin, proxy, host):
    parts = b"<p>", REST.encode("cp1251")
    got = fetch(proxy, origin.serve(reply(paused(*parts), "text/html; charset=koi8-r"), host=host))
    assert (got.type, got.body) == ("text/html; charset=windows-1251", b"".join(parts))


@pytest.mark.parametrize("options", [{}, {"unbake_stream": "true", "unbake_mode": "observe"}])
def test_without_streaming_mitmproxy_still_gets_the_whole_body(origin, new_proxy, options):
    with new_proxy("--modify-body", "/~s/Loading/Changed", body_size_limit="1000", **options) as proxy:
        slow = origin.serve(reply(paused(ASCII_START.encode(), REST.encode("cp1251"), 1)))
        assert b"Changed" in fetch(proxy, slow).body
        assert fetch(proxy, origin.serve(reply(paused(b"<p>", b"a" * 2000, 0.1)))).status == 502


def test_an_endless_page_that_never_pauses(origin, proxy, host):
    line = REST.encode("cp1251") * 100
    with opened(proxy, origin.serve(reply(itertools.repeat(line)), host=host)) as response:
        assert response.headers["Content-Type"] == "text/html; charset=windows-1251"
        assert response.read(len(line) * 2000) == line * 2000


def test_under_stream_large_bodies(origin, new_proxy):
    text = TELLING_START + REST * 200
    body = text.encode("cp1251")
    with new_proxy(stream_large_bodies="100") as proxy:
        for sent in (
            reply(body),
            reply([body[:20], body[20:]]),
            reply(gzip.compress(body), Content_Encoding="gzip"),
        ):
            url = origin.serve(sent)
            got = fetch(proxy, url)
            assert (got.type, got.body) == ("text/html; charset=windows-1251", fetch(None, url).body)
        assert fetch(
            proxy, origin.serve(reply(page(CHINESE * 9, "hz"))), Sec_Fetch_Dest="document"
        ).body == page(CHINESE * 9, "utf-8")
        url = origin.serve(reply([body], "text/css"))
        assert fetch(proxy, url).body == body
        assert "labelled" in logged(proxy, url)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_the_command_streams_a_download_at_once_in_no_memory(origin, new_proxy):
    has_started, mebibyte, count = threading.Event(), bytes(1 << 20), 400

    def body():
        yield mebibyte
        has_started.wait(60)
        yield from itertools.repeat(mebibyte, count - 1)

    url = origin.serve(reply(body(), "video/mp4", Content_Length=str(count << 20)))
    with new_proxy(command=UNBAKE_PROXY) as proxy, opened(proxy, url) as response:
        size = len(response.read(1))
        has_started.set()
        size += sum(map(len, iter(lambda: response.read(1 << 20), b"")))
        assert size == count << 20
        assert proxy.peak_megabytes() < 200


class Http2Peer(NamedTuple):
    wire: socket.socket
    state: h2.connection.H2Connection

    @classmethod
    def over(cls, wire, *, is_client):
        assert wire.selected_alpn_protocol() == "h2"
        peer = cls(wire, h2.connection.H2Connection(h2.config.H2Configuration(is_client, "ascii")))
        peer.state.initiate_connection()
        return peer

    def flush(self):
        self.wire.sendall(self.state.data_to_send())

    def events(self):
        self.flush()
        while data := self.wire.recv(65536):
            yield from self.state.receive_data(data)
            self.flush()


def serve_http2(listener, tls, bodies):
    """Answer each request on one connection with the body that its path numbers."""
    with tls.wrap_socket(listener.accept()[0], server_side=True) as wire:
        peer = Http2Peer.over(wire, is_client=False)
        for event in peer.events():
            if isinstance(event, h2.events.RequestReceived):
                parts, length = bodies[int(dict(event.headers)[":path"][1:])]
                head = [(":status", "200"), ("content-type", "text/html"), ("content-length", str(length))]
                peer.state.send_headers(event.stream_id, head)
                for part in parts:
                    peer.state.send_data(event.stream_id, part)
                    peer.flush()
                peer.state.end_stream(event.stream_id)


def http2_client(proxy, port):
    wire = socket.create_connection(("127.0.0.1", proxy.port), 30)
    wire.sendall(f"CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n".encode())
    assert b" 200 " in wire.recv(1000)
    tls = trusting_anyone()
    tls.set_alpn_protocols(["h2"])
    return Http2Peer.over(tls.wrap_socket(wire), is_client=True)


def http2_text(client, port, path, body):
    request = {":method": "GET", ":scheme": "https", ":authority": f"127.0.0.1:{port}", ":path": path}
    request["sec-fetch-dest"] = "document"
    client.state.send_headers(client.state.get_next_available_stream_id(), request.items(), end_stream=True)
    got = b""
    for event in client.events():  # h2 itself checks the length and refuses Transfer-Encoding.
        assert not isinstance(event, h2.events.StreamReset)
        if isinstance(event, h2.events.ResponseReceived):
            charset = dict(event.headers)["content-type"].partition("charset=")[2]
        elif isinstance(event, h2.events.DataReceived):
            got += event.data
            getattr(body, "go_on", threading.Event()).set()
        elif isinstance(event, h2.events.StreamEnded):
            return got.decode(charset)
    return None


def test_framing_on_http2(new_proxy, tls_origin, tmp_path):
    def slow(start, codec):
        return TwoParts(start.encode(codec), REST.encode(codec))

    bodies = {
        ASCII_START + REST: paused(ASCII_START.encode(), REST.encode("koi8-r")),
        TELLING_START + REST: slow(TELLING_START, "cp1251"),
        TELLING_START: [TELLING_START.encode("cp855")],
    }
    served = [(body, len(text)) for text, body in bodies.items()]
    tls = tls_context(tmp_path)
    tls.set_alpn_protocols(["h2"])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        threading.Thread(target=serve_http2, args=(listener, tls, served), daemon=True).start()
        with new_proxy(ports=[port], connection_strategy="lazy", unbake_stream="true") as proxy:
            client = http2_client(proxy, port)
            for number, (text, body) in enumerate(bodies.items()):
                assert http2_text(client, port, f"/{number}", body) == text

            # An HTTP/2 client of an HTTP/1.1 server.
            tls_origin.serve(reply(body := slow(TELLING_START, "cp1251")), path="/mixed")
            client = http2_client(proxy, tls_origin.port)
            assert http2_text(client, tls_origin.port, "/mixed", body) == TELLING_START + REST


def cut_up(data, sizes):
    sizes, start = itertools.cycle(sizes), 0
    while start < len(data):
        yield data[start : (start := start + next(sizes))]


chunk_sizes = st.lists(st.integers(1, 80), min_size=1, max_size=6)


@settings(max_examples=25)
@given(st.sampled_from([(RUSSIAN, "koi8-r"), (CHINESE, "gbk"), (JAPANESE, "iso2022_jp")]), chunk_sizes)
def test_any_chunking_gets_the_same_label_and_keeps_its_bytes(origin, proxy, sample, sizes):
    body = page(*sample)
    whole, in_chunks = (fetch(proxy, origin.serve(reply(sent))) for sent in (body, cut_up(body, sizes)))
    assert "charset" in whole.type
    assert (in_chunks.type, in_chunks.body) == (whole.type, body)
