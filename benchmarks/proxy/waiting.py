"""What the proxy makes others wait for: beside a huge page, before a first byte, and while it idles.

python -m benchmarks.waiting
"""

import contextlib
import gzip
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import psutil

from benchmarks import tables
from tests.harness.rig import MITMDUMP, Origin, Proxy, Reply

_HUGE_BYTES = 8 << 20
_LONG_POLLS = 300
_IDLE_SECONDS = 2.0
_JAPANESE = "<p>図書館は毎週月曜日がお休みで、夏の間は夜の八時まで開いています。</p>\n"
_KOREAN = "<p>도서관은 매주 월요일에 쉬고 여름에는 저녁 여덟 시까지 문을 엽니다.</p>\n"
_RUSSIAN = "<p>Летом паром ходит через реку каждый час, а зимой жители ездят по льду.</p>\n"
_FETCH = {"User-Agent": "Mozilla/5.0", "Accept": "*/*"}


def _huge(unit: str, codec: str, charset: str = "", *, start: str = "", zipped: bool = False) -> Reply:
    repeats = (_HUGE_BYTES - 1024) // (len((unit * 2).encode(codec)) - len(unit.encode(codec)))
    body = (start + unit * repeats).encode(codec)
    headers = [("Content-Type", f"text/html; charset={charset}" if charset else "text/html")]
    return (
        Reply(gzip.compress(body, 1), [*headers, ("Content-Encoding", "gzip")])
        if zipped
        else Reply(body, headers)
    )


def show_bystander(folder: Path, origin: Origin) -> None:
    pages = {
        "Shift_JIS labelled EUC-JP": _huge(_JAPANESE, "sjis", "euc-jp"),
        "ISO-2022-KR, transcoded": _huge(_KOREAN, "iso2022_kr"),
        "ISO-2022-JP": _huge(_JAPANESE, "iso2022_jp"),
        "ISO-2022-JP, then one open script": _huge("a<b;", "iso2022_jp", start=_JAPANESE + "<script>"),
        "ISO-2022-JP, then one open tag": _huge("a=b ", "iso2022_jp", start=_JAPANESE + "<a "),
        "IBM855 in gzip, transcoded": _huge(_RUSSIAN, "cp855", zipped=True),
        "UTF-16 with no mark": _huge(_RUSSIAN, "utf-16-le"),
        "UTF-8 encoded twice": _huge(_RUSSIAN.encode().decode("latin-1"), "utf-8", "utf-8"),
    }
    small = origin.serve(Reply(b"ok"))
    urls = [origin.serve(reply) for reply in pages.values()]
    columns = {}
    for mode in ("bare", "repair", "mend"):
        proxy = (
            Proxy(folder, "-q", ports=[origin.port], command=MITMDUMP)
            if mode == "bare"
            else Proxy(folder, "-q", ports=[origin.port], unbake_mode=mode, unbake_db="off")
        )
        with proxy, ThreadPoolExecutor(1) as pool:
            proxy.get(small)
            waits = []
            for url in urls:
                huge, longest = pool.submit(proxy.get, url), 0.0
                while not huge.done():
                    started = time.monotonic()
                    proxy.get(small)
                    longest = max(longest, time.monotonic() - started)
                    time.sleep(0.005)
                huge.result()
                waits.append(f"{longest * 1000:.0f}")
            columns[mode] = waits
    rows = list(zip(pages, *columns.values(), strict=True))
    tables.show("The longest wait of a small request beside an 8 MiB page, ms", ("Page", *columns), rows)


def _stalled(first: bytes, go_on: threading.Event) -> Iterator[bytes]:
    yield first
    go_on.wait(60)


def _asked(port: int, url: str, headers: dict[str, str]) -> HTTPConnection:
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", url, headers=headers)
    return connection


def show_first_byte(proxy: Proxy, origin: Origin) -> None:
    starts = {
        "A page labelled UTF-8": (b"<p>Hello", "text/html; charset=utf-8", {}),
        "A page with a meta tag": (b"<meta charset=utf-8><p>Hello", "text/html", {}),
        "A streamed fetch": (b"token", "text/plain", _FETCH),
        "A page that starts with Japanese": (_JAPANESE.encode("sjis"), "text/html", {}),
        "A page that starts with Russian": (_RUSSIAN.encode("cp1251"), "text/html", {}),
        "A page that starts with ASCII": (b"<p>Hello", "text/html", {}),
    }
    rows = []
    for name, (first, content_type, asked) in starts.items():
        delays: dict[int, list[float]] = {origin.port: [], proxy.port: []}
        for port in list(delays) * 3:
            go_on = threading.Event()
            url = origin.serve(Reply(_stalled(first, go_on), [("Content-Type", content_type)]))
            started = time.monotonic()
            target = url if port == proxy.port else url[url.rindex("/") :]
            with contextlib.closing(_asked(port, target, asked)) as connection:
                connection.getresponse().read(1)
                delays[port].append(time.monotonic() - started)
            go_on.set()
        rows.append((name, *(f"{statistics.median(each) * 1000:.0f}" for each in delays.values())))
    tables.show("The first byte of a response that then stalls, ms", ("Response", "Direct", "Proxy"), rows)


def show_idle(proxy: Proxy, origin: Origin) -> None:
    go_on, process = threading.Event(), psutil.Process(proxy.process.pid)
    url = origin.serve(lambda asked: Reply(_stalled(b"", go_on)))
    with contextlib.ExitStack() as stack:
        for _ in range(_LONG_POLLS):
            stack.enter_context(contextlib.closing(_asked(proxy.port, url, {})))
        time.sleep(_IDLE_SECONDS)
        before = sum(process.cpu_times()[:2])
        time.sleep(_IDLE_SECONDS)
        share = (sum(process.cpu_times()[:2]) - before) / _IDLE_SECONDS
        go_on.set()
    print(f"\n{_LONG_POLLS} held long polls take {share:.1%} of a core.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Origin() as origin:
        show_bystander(Path(folder), origin)
        with Proxy(Path(folder), "-q", ports=[origin.port], unbake_stream="true") as proxy:
            show_first_byte(proxy, origin)
            show_idle(proxy, origin)


if __name__ == "__main__":
    main()
