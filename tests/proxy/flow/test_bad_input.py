"""Broken and extreme responses, each through a real mitmdump."""

import base64
import gzip
import hashlib
import http.client
import socket
import sys
import threading
import zlib

import brotli
import pytest

from proxy.kit import COMPRESS, RUSSIAN, fetch, logged, opened, page, reply
from tests.harness.hostile import HOSTILE_MARKUP, bomb
from tests.harness.rig import Reply

PAGE = page(" ".join(f"{RUSSIAN} {number}" for number in range(40)), "cp1251")
LABELLED = "text/html; charset=windows-1251"


@pytest.fixture(scope="module")
def proxy(new_proxy):
    """These tests read why a response was left alone."""
    with new_proxy(unbake_stream="true", unbake_log_all="true") as running:
        yield running
    assert "Traceback" not in running.output()
    assert "a fault" not in running.output()


def assert_untouched(proxy, url, reason, method="GET"):
    assert fetch(proxy, url, method).on_the_wire() == fetch(None, url, method).on_the_wire()
    assert reason in logged(proxy, url)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_a_gibibyte_is_labelled_from_its_start_and_forwarded_intact(origin, new_proxy):
    with new_proxy(unbake_log_all="true") as proxy:
        for coding in ("gzip", "br", "zstd"):
            body = bomb(coding, PAGE)
            got = fetch(proxy, origin.serve(reply(body, Content_Encoding=coding)))
            assert (got.type, got.headers["Content-Encoding"], got.body) == (LABELLED, coding, body)
        url = origin.serve(reply(bomb("zstd", b"<p>"), Content_Encoding="zstd"))
        assert_untouched(proxy, url, "past its limit of 8 MiB")
        assert proxy.peak_megabytes() < 250


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        *((coding, pack(PAGE)) for coding, pack in COMPRESS.items()),
        *((coding, COMPRESS[coding](PAGE)[:-12]) for coding in ("gzip", "deflate", "br")),
        *((coding, COMPRESS[coding](b"<!-- -->") + COMPRESS[coding](PAGE)) for coding in ("gzip", "zstd")),
        ("gzip", gzip.compress(PAGE) + b"\0\0padding"),
        ("X-Gzip", gzip.compress(PAGE)),
        ("deflate", zlib.compress(PAGE, wbits=-15)),
        ("deflate", gzip.compress(PAGE)),
        ("gzip, br", brotli.compress(gzip.compress(PAGE))),
        ("identity", PAGE),
        ("", PAGE),
    ],
    ids=lambda value: value if isinstance(value, str) else str(len(value)),
)
def test_codings_that_can_be_read_are_labelled_and_stay_as_they_are(origin, proxy, coding, body):
    got = fetch(proxy, origin.serve(reply(body, Content_Encoding=coding)))
    assert (got.type, got.headers["Content-Encoding"], got.body) == (LABELLED, coding, body)


@pytest.mark.parametrize(
    ("coding", "body", "reason"),
    [
        *((coding, PAGE, "not in the content coding") for coding in COMPRESS),
        ("br", gzip.compress(PAGE), "not in the content coding"),
        ("zstd", COMPRESS["zstd"](PAGE)[:-12], "not in the content coding"),
        ("compress", PAGE, "unknown content coding"),
        (", ".join(["gzip"] * 5), PAGE, "too many"),
        ("gzip, gzip", gzip.compress(gzip.compress(b"") * 200_000), "past its limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else str(len(value)),
)
def test_codings_that_cannot_be_read_pass_untouched(origin, proxy, coding, body, reason):
    assert_untouched(proxy, origin.serve(reply(body, Content_Encoding=coding)), reason)


@pytest.mark.parametrize(
    "values",
    [
        ["text/plain; charset=koi8-r", "text/html"],
        ["text/html", "text/html"],
        [""],
        ["html"],
        ["*/*"],
        ["text/html charset=utf-8"],
        ["TEXT/HTML;"],
        ["text/html; charset="],
        ['text/html; charset=""'],
        ["text/html; charset='windows-1251'"],
        ["text/html; charset=none; charset=utf-8"],
        ["text/html;;; \xff"],
    ],
)
def test_odd_content_types_end_as_one_clean_label(origin, proxy, values):
    got = fetch(proxy, origin.serve(Reply(PAGE, [("Content-Type", value) for value in values])))
    assert (got.headers.get_all("Content-Type"), got.body) == ([LABELLED], PAGE)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (['text/html; charset="windows-1251"'], "label fits"),
        (["text/html; charset=windows-1251", "text/html"], "label fits"),
        (["text/html" + "; a=b" * 300], "past the limit"),
    ],
)
def test_other_content_types_pass_untouched(origin, proxy, values, reason):
    assert_untouched(proxy, origin.serve(Reply(PAGE, [("Content-Type", value) for value in values])), reason)


@pytest.mark.parametrize(
    ("method", "sent", "reason"),
    [
        ("HEAD", reply(PAGE), "HEAD"),
        ("GET", reply(b"", status=204), "204"),
        ("GET", reply(PAGE, status=206, Content_Range=f"bytes 0-{len(PAGE) - 1}/99999"), "206"),
        ("GET", reply(b"", "text/html; charset=utf-8", 304), "304"),
        ("GET", reply(PAGE, status=302, Location="/"), "redirect"),
        ("GET", reply(PAGE, Content_Disposition="attachment"), "download"),
    ],
)
def test_responses_that_are_not_shown_as_pages_pass_untouched(origin, proxy, host, method, sent, reason):
    assert_untouched(proxy, origin.serve(sent, host=host), reason, method)


def test_an_error_page_is_a_page(origin, proxy):
    assert fetch(proxy, origin.serve(reply(PAGE, status=404))).type == LABELLED


def test_what_is_not_text_arrives_byte_for_byte(tls_origin, proxy):
    url = tls_origin.serve(reply(PAGE, "application/octet-stream"))
    assert fetch(proxy, url).on_the_wire() == fetch(None, url).on_the_wire()


@pytest.mark.parametrize("stream", ["true", "false"])
def test_a_websocket_passes(origin, new_proxy, stream):
    key, frame = "dGhlIHNhbXBsZSBub25jZQ==", b"\x82\x04" + "тест".encode("cp1251")
    accept = base64.b64encode(hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest())
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    url = origin.serve(reply(frame, None, 101, Sec_WebSocket_Accept=accept.decode(), **upgrade))
    asked = upgrade | {"Host": "127.0.0.1", "Sec-WebSocket-Key": key, "Sec-WebSocket-Version": "13"}
    head = "".join(f"{name}: {value}\r\n" for name, value in asked.items())
    with (
        new_proxy(unbake_stream=stream) as proxy,
        socket.create_connection(("127.0.0.1", proxy.port), 30) as client,
    ):
        client.sendall(f"GET {url} HTTP/1.1\r\n{head}\r\n".encode())
        answer = client.makefile("rb")
        assert b"content-type" not in b"".join(iter(answer.readline, b"\r\n")).lower()
        assert answer.read(len(frame)) == frame


@pytest.mark.parametrize("start", [b"<p>ascii", PAGE], ids=["untouched", "labelled"])
def test_a_server_that_hangs_up_midway_is_seen_to(origin, proxy, start):
    has_started = threading.Event()

    def body():
        yield start
        has_started.wait(30)
        raise ConnectionResetError

    with opened(proxy, origin.serve(reply(body()))) as response:
        assert response.read(len(start)) == start
        has_started.set()
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_what_came_before_a_server_hung_up_is_passed_on(origin, proxy):
    def body():
        yield PAGE
        raise ConnectionResetError

    with opened(proxy, origin.serve(reply(body()))) as response:
        assert response.headers["Content-Type"] == LABELLED
        with pytest.raises(http.client.IncompleteRead) as cut:
            response.read()
    assert cut.value.partial == PAGE


@pytest.mark.parametrize("reads_first", [False, True])
def test_a_client_that_hangs_up_frees_the_server(origin, proxy, reads_first):
    has_started, is_freed = threading.Event(), threading.Event()

    def body():
        try:
            while not is_freed.wait(0.02):
                yield b"<p>more"
                has_started.set()
        finally:
            is_freed.set()

    url = origin.serve(lambda asked: reply(body()))
    with socket.create_connection(("127.0.0.1", proxy.port), 30) as client:
        client.sendall(f"GET {url} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        assert client.recv(1) if reads_first else has_started.wait(30)
    assert is_freed.wait(30)
    assert fetch(proxy, origin.serve(reply(PAGE))).type == LABELLED


@pytest.mark.parametrize("unit", HOSTILE_MARKUP)
@pytest.mark.parametrize("codec", ["cp1251", "iso2022_jp"])
def test_markup_built_to_make_a_scanner_quadratic(origin, proxy, unit, codec):
    # A quadratic scan of half a megabyte would outlast the client's timeout.
    body = (RUSSIAN + unit * (500_000 // len(unit))).encode(codec)
    assert fetch(proxy, origin.serve(reply(body))).body == body
