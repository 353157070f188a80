"""The memory of `unbake-proxy`: its peak on huge transfers, and its level in the console over many pages."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection

import psutil

from benchmarks import tables
from benchmarks.proxy.setting import Setting
from benchmarks.proxy.traffic import request_headers
from tests.harness.hostile import bomb
from tests.harness.rig import UNBAKE_PROXY, Origin, Proxy, Reply
from tests.harness.terminal import Terminal

_MEGABYTE = b"a" * 1_000_000
_SENTENCE = "<p>Вчера вечером на станции открыли новую библиотеку, и жители принесли туда свои книги.</p>\n"
_PAGE = _SENTENCE.encode("cp1251") * 10
_HELD_PAGES = 100
_HELD_SECONDS = 2.5  # The proxy stops waiting after 3 s.
_CONSOLE_READINGS = (1, 500, 1000, 1500, 2000)  # after this many pages

Load = Callable[[Proxy, Origin], object]


def run(setting: Setting) -> None:
    loads: dict[str, Load] = {"A small page": partial(_download, Reply(_PAGE), len(_PAGE))}
    for coding in ("gzip", "br", "zstd"):
        body = bomb(coding, _PAGE)
        reply = Reply(body, [("Content-Type", "text/html"), ("Content-Encoding", coding)])
        loads[f"A page that inflates to 1 GiB, {coding}"] = partial(_download, reply, len(body))
    loads |= {
        "2 GB of video": partial(_huge_download, "video/mp4"),
        "2 GB of HTML": partial(_huge_download, "text/html"),
        "An upload of 500 MB": _upload,
        "100 held gzip pages of 19 KB, ASCII": partial(_held_pages, b"<p>"),
        "The same in IBM855, which browsers lack": partial(_held_pages, _SENTENCE.encode("cp855") * 10),
    }
    rows = []
    for name, load in loads.items():
        peaks = []
        for version in setting.versions:
            with setting.proxy("-q", command=version.unbake_proxy) as proxy:
                load(proxy, setting.origin)
                peaks.append(f"{proxy.peak_megabytes():.0f}")
        rows.append((name, *peaks))
    tables.show("Peak memory, MB", ("Traffic", *(version.name for version in setting.versions)), rows)
    heading = ("Pages of 200 KB", *map(str, _CONSOLE_READINGS))
    tables.show("The console's memory", heading, [("MB", *_console_megabytes(setting))])


def _transfer(proxy: Proxy, url: str, upload: Iterable[bytes] | None = None, upload_size: int = 0) -> int:
    """The size of the response's body."""
    headers = request_headers("pages") | ({"Content-Length": str(upload_size)} if upload else {})
    with contextlib.closing(HTTPConnection("127.0.0.1", proxy.port, timeout=120)) as connection:
        connection.request("POST" if upload else "GET", url, upload, headers)
        response = connection.getresponse()
        if response.status != 200:
            raise SystemExit(f"{url} came with status {response.status}")
        return sum(map(len, iter(lambda: response.read(1 << 20), b"")))


def _download(reply: Reply, size: int, proxy: Proxy, origin: Origin) -> None:
    if (received := _transfer(proxy, origin.serve(reply))) != size:
        raise SystemExit(f"{received} bytes came in place of {size}")


def _huge_download(content_type: str, proxy: Proxy, origin: Origin) -> None:
    body, size = [_PAGE, *[_MEGABYTE] * 2000], len(_PAGE) + 2000 * len(_MEGABYTE)
    _download(
        Reply(body, [("Content-Type", content_type), ("Content-Length", str(size))]), size, proxy, origin
    )


def _upload(proxy: Proxy, origin: Origin) -> None:
    _transfer(proxy, origin.serve(Reply(b"ok")), [_MEGABYTE] * 500, 500 * len(_MEGABYTE))


def _held_pages(start: bytes, proxy: Proxy, origin: Origin) -> None:
    """Each page inflates to 18 MiB, and stalls just before its end."""
    body = bomb("gzip", start, mebibytes=18)

    def stalling() -> Iterator[bytes]:
        yield body[:-20]
        time.sleep(_HELD_SECONDS)
        yield body[-20:]

    headers = [("Content-Type", "text/html"), ("Content-Encoding", "gzip")]
    url = origin.serve(lambda _: Reply(stalling(), headers))
    with ThreadPoolExecutor(_HELD_PAGES) as pool:
        list(pool.map(_transfer, itertools.repeat(proxy), [url] * _HELD_PAGES))


def _console_megabytes(setting: Setting) -> Iterator[str]:
    url = setting.origin.serve(Reply(_PAGE * (200_000 // len(_PAGE))))
    with Terminal() as terminal, setting.proxy(command=UNBAKE_PROXY, terminal=terminal.device) as proxy:
        for count in range(1, _CONSOLE_READINGS[-1] + 1):
            _transfer(proxy, f"{url}?{count}")
            if count in _CONSOLE_READINGS:
                yield f"{psutil.Process(proxy.process.pid).memory_info().rss / 1e6:.0f}"
