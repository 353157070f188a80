"""How long the proxy makes a client wait: beside a huge page, for a first byte, and on hostile markup."""

import contextlib
import gzip
import itertools
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection

from benchmarks import tables
from benchmarks.proxy.setting import Setting, cpu_seconds
from benchmarks.proxy.traffic import request_headers
from tests.harness.hostile import HOSTILE_MARKUP
from tests.harness.rig import Origin, Proxy, Reply

_HUGE_BYTES = 8 << 20
_LONG_POLLS = 300
_IDLE_SECONDS = 2.0
_JAPANESE = "<p>図書館は毎週月曜日がお休みで、夏の間は夜の八時まで開いています。</p>\n"
_KOREAN = "<p>도서관은 매주 월요일에 쉬고 여름에는 저녁 여덟 시까지 문을 엽니다.</p>\n"
_RUSSIAN = "<p>Летом паром ходит через реку каждый час, а зимой жители ездят по льду.</p>\n"
_PAGE, _FETCH = request_headers("pages"), request_headers("json")


def _huge(unit: str, codec: str, charset: str = "", *, start: str = "", zipped: bool = False) -> Reply:
    repeats = (_HUGE_BYTES - 1024) // (len((unit * 2).encode(codec)) - len(unit.encode(codec)))
    body = (start + unit * repeats).encode(codec)
    headers = [("Content-Type", f"text/html; charset={charset}" if charset else "text/html")]
    return (
        Reply(gzip.compress(body, 1), [*headers, ("Content-Encoding", "gzip")])
        if zipped
        else Reply(body, headers)
    )


def _show_bystander(setting: Setting) -> None:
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
    small = setting.origin.serve(Reply(b"ok"))
    urls = [setting.origin.serve(reply) for reply in pages.values()]
    starters = {"bare mitmdump": partial(setting.proxy, "-q")}
    for version, mode in itertools.product(setting.versions, ("repair", "mend")):
        start = partial(setting.proxy, "-q", command=version.addon, unbake_mode=mode)
        starters[f"{version.name}, `{mode}`"] = start
    rows = []
    for name, start in starters.items():
        with start() as proxy:
            proxy.get(small)
            waits = {page: _longest_wait(proxy, url, small) for page, url in zip(pages, urls, strict=True)}
        worst = max(waits, key=waits.__getitem__)
        rows.append((name, f"{statistics.median(waits.values()):.0f}", f"{waits[worst]:.0f}", worst))
    heading = ("Proxy", "Median of the eight pages, ms", "Worst, ms", "Worst page")
    tables.show("The longest wait of a small request beside an 8 MiB page", heading, rows)


def _longest_wait(proxy: Proxy, huge_url: str, small_url: str) -> float:
    """In milliseconds."""
    with ThreadPoolExecutor(1) as pool:
        huge, longest = pool.submit(proxy.get, huge_url, _PAGE), 0.0
        while not huge.done():
            started = time.monotonic()
            proxy.get(small_url)
            longest = max(longest, time.monotonic() - started)
            time.sleep(0.005)
        huge.result()
    return longest * 1000


def _stalled(first: bytes, go_on: threading.Event) -> Iterator[bytes]:
    yield first
    go_on.wait(60)


def _request(port: int, url: str, headers: dict[str, str]) -> HTTPConnection:
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", url, headers=headers)
    return connection


def _show_first_byte(proxy: Proxy, origin: Origin) -> None:
    starts = {
        "A page labelled UTF-8": (b"<p>Hello", "text/html; charset=utf-8", _PAGE),
        "A page with a meta tag": (b"<meta charset=utf-8><p>Hello", "text/html", _PAGE),
        "A streamed fetch": (b"token", "text/plain", _FETCH),
        "A page that starts with Japanese": (_JAPANESE.encode("sjis"), "text/html", _PAGE),
        "A page that starts with Russian": (_RUSSIAN.encode("cp1251"), "text/html", _PAGE),
        "A page that starts with ASCII": (b"<p>Hello", "text/html", _PAGE),
    }
    rows = []
    for name, (first, content_type, headers) in starts.items():
        delays: dict[int, list[float]] = {origin.port: [], proxy.port: []}
        for port in list(delays) * 3:
            go_on = threading.Event()
            url = origin.serve(Reply(_stalled(first, go_on), [("Content-Type", content_type)]))
            started = time.monotonic()
            target = url if port == proxy.port else url[url.rindex("/") :]
            with contextlib.closing(_request(port, target, headers)) as connection:
                connection.getresponse().read(1)
                delays[port].append(time.monotonic() - started)
            go_on.set()
        rows.append((name, *(f"{statistics.median(each) * 1000:.0f}" for each in delays.values())))
    tables.show("The first byte of a response that then stalls, ms", ("Response", "Direct", "Proxy"), rows)


def _show_idle(proxy: Proxy, origin: Origin) -> None:
    go_on = threading.Event()
    url = origin.serve(lambda _: Reply(_stalled(b"", go_on)))
    with contextlib.ExitStack() as stack:
        for _ in range(_LONG_POLLS):
            stack.enter_context(contextlib.closing(_request(proxy.port, url, {})))
        time.sleep(_IDLE_SECONDS)
        before = cpu_seconds(proxy)
        time.sleep(_IDLE_SECONDS)
        share = (cpu_seconds(proxy) - before) / _IDLE_SECONDS
        go_on.set()
    print(f"\n{_LONG_POLLS} held long polls take {share:.1%} of a core.")


def _show_hostile_markup(proxy: Proxy, origin: Origin) -> None:
    """A scanner that takes quadratic time shows as a hundred times the cost for ten times the size."""

    def cost(piece: str, codec: str, size: int) -> float:
        url = origin.serve(Reply((_RUSSIAN + piece * (size // len(piece))).encode(codec)))
        before = cpu_seconds(proxy)
        proxy.get(url, _PAGE)
        return 1000 * (cpu_seconds(proxy) - before)

    rows = []
    for codec in ("windows-1251", "ISO-2022-JP"):
        cost("<", codec, 100)  # The first page loads tables.
        worst = (max(cost(piece, codec, size) for piece in HOSTILE_MARKUP) for size in (100_000, 1_000_000))
        rows.append((codec, *(f"{milliseconds:.0f}" for milliseconds in worst)))
    tables.show("CPU ms for the worst of nine kinds of hostile markup", ("Page in", "100 KB", "1 MB"), rows)


def run(setting: Setting) -> None:
    _show_bystander(setting)
    with setting.proxy("-q", command=setting.versions[0].unbake_proxy) as proxy:
        _show_first_byte(proxy, setting.origin)
        _show_hostile_markup(proxy, setting.origin)
        _show_idle(proxy, setting.origin)
