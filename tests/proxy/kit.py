"""Texts, codings and clients that the proxy's tests share."""

import contextlib
import gzip
import http.client
import json
import ssl
import subprocess
import time
import zlib
from typing import NamedTuple
from urllib.parse import urlsplit

import brotli

from tests.harness.rig import ROOT, UNBAKE_PROXY, Reply
from unbake._web.brotli_zstd import _zstd

RUSSIAN = "Вчера вечером на станции открыли новую библиотеку, и жители посёлка принесли туда свои книги."
CHINESE = "这个网站收集了很多关于传统建筑的资料，欢迎大家在论坛里发表自己的看法和意见。"
JAPANESE = "このページでは、週末に出かけた山の写真と、登山道の様子を紹介しています。"
POLISH = "Wczoraj wieczorem otwarto nową bibliotekę, a mieszkańcy przynieśli własne książki i zdjęcia."
SAMPLES = json.loads((ROOT / "sample_pages/manifest.json").read_bytes())

COMPRESS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": _zstd.compress}


def page(text, codec, head=""):
    return f"<!doctype html><html><head>{head}</head><body><p>{text}</p></body></html>".encode(codec)


def reply(body, content_type="text/html", status=200, **headers):
    fields = [] if content_type is None else [("Content-Type", content_type)]
    return Reply(body, fields + [(name.replace("_", "-"), value) for name, value in headers.items()], status)


class Got(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def type(self):
        return self.headers["Content-Type"]

    def on_the_wire(self):
        return self.status, self.headers.items(), self.body


def trusting_anyone():
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@contextlib.contextmanager
def opened(proxy, url, method="GET", body=None, **headers):
    """A response whose body is still to be read. With no proxy, straight from the server."""
    parts = urlsplit(url)
    port = proxy.port if proxy else parts.port
    target = url if proxy and parts.scheme == "http" else url.split(parts.netloc, 1)[1]
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=30, context=trusting_anyone())
        if proxy:
            connection.set_tunnel(parts.hostname, parts.port)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    with contextlib.closing(connection):
        connection.request(method, target, body, {name.replace("_", "-"): v for name, v in headers.items()})
        with connection.getresponse() as response:
            yield response


def fetch(proxy, url, method="GET", body=None, **headers):
    with opened(proxy, url, method, body, **headers) as response:
        return Got(response.status, response.headers, response.read())


def eventually(check, seconds=20):
    """The first true result."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.03)
    return result


def logged(proxy, url):
    """The proxy's last log line about a URL."""
    prefix = f"unbake: {url.partition('://')[2]} "
    return eventually(lambda: [line for line in proxy.output().splitlines() if prefix in line])[-1]


def run_command(*arguments):
    return subprocess.run([*UNBAKE_PROXY, *map(str, arguments)], capture_output=True, text=True, timeout=60)
