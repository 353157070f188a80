"""The proxy's memory and delay on huge and hostile responses. Linux only.

python -m benchmarks.extremes
"""

import itertools
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from benchmarks import tables
from tests.harness.hostile import HOSTILE_MARKUP, bomb
from tests.harness.rig import ROOT, UNBAKE_PROXY, Origin, Proxy, Reply

_MEBIBYTE = b"a" * (1 << 20)
_DOWNLOAD_MEBIBYTES = 2048


def show_memory(folder: Path, origin: Origin) -> None:
    def start() -> Proxy:
        return Proxy(folder, "-q", ports=[origin.port], command=UNBAKE_PROXY)

    page = (ROOT / "sample_pages/gbk.html").read_bytes()
    replies = {"A small page": Reply(page)}
    for coding in ("gzip", "br", "zstd"):
        headers = [("Content-Type", "text/html"), ("Content-Encoding", coding)]
        replies[f"A page that inflates to 1 GiB, {coding}"] = Reply(bomb(coding, page), headers)
    rows = []
    for name, reply in replies.items():
        with start() as proxy:
            got = proxy.get(origin.serve(reply))
            outcome = (
                f"{dict(got.headers)['Content-Type']}, {'intact' if got.body == reply.body else 'ALTERED'}"
            )
            rows.append((name, outcome, f"{proxy.peak_megabytes():.0f}"))
    for content_type, first in (("video/mp4", _MEBIBYTE), ("text/html", page.ljust(len(_MEBIBYTE)))):
        body = itertools.chain([first], itertools.repeat(_MEBIBYTE, _DOWNLOAD_MEBIBYTES - 1))
        headers = [("Content-Type", content_type), ("Content-Length", str(_DOWNLOAD_MEBIBYTES << 20))]
        with start() as proxy:
            proxy.get(origin.serve(Reply(b"")))  # It listens before it has finished starting.
            outcome = _download(proxy, origin.serve(Reply(body, headers)))
            rows.append((f"2 GiB of {content_type}", outcome, f"{proxy.peak_megabytes():.0f}"))
    tables.show("Memory, in a new proxy each", ("Response", "Arrived as", "Peak MB"), rows)


def _download(proxy: Proxy, url: str) -> str:
    connection = HTTPConnection("127.0.0.1", proxy.port)
    started = time.monotonic()
    connection.request("GET", url)
    with connection.getresponse() as response:
        size = len(response.read(1))
        delay = time.monotonic() - started
        size += sum(map(len, iter(lambda: response.read(1 << 20), b"")))
    connection.close()
    return (
        f"{response.headers['Content-Type']}, {size / (1 << 30):g} GiB, first byte in {delay * 1000:.0f} ms"
    )


def show_hostile_markup(folder: Path, origin: Origin) -> None:
    codecs, sizes = ("cp1251", "iso2022_jp"), (100_000, 1_000_000)
    text = "Вчера вечером на станции открыли новую библиотеку."
    trials = list(itertools.product(HOSTILE_MARKUP, codecs, sizes))
    with Proxy(folder, "-q", ports=[origin.port]) as proxy:
        for unit, codec, size in trials * 2:  # The first time loads tables.
            proxy.get(origin.serve(Reply((text + unit * (size // len(unit))).encode(codec))))
    times = (f"{decision.milliseconds:.1f}" for decision in proxy.decisions()[-len(trials) :])
    columns = [f"{codec}, {size // 1000} KB" for codec in codecs for size in sizes]
    rows = [(f"`{unit}`", *itertools.islice(times, len(columns))) for unit in HOSTILE_MARKUP]
    tables.show("Milliseconds to judge a page of one repeated piece", ("Piece", *columns), rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Origin() as origin:
        show_memory(Path(folder), origin)
        show_hostile_markup(Path(folder), origin)


if __name__ == "__main__":
    main()
