"""A long run of mixed responses through one proxy, and then kills at random moments.

    python -m benchmarks.soak [--responses 100000] [--sites 20000] [--kills 20]

Exits with 1 if a response is lost or altered beyond its label, a decision or a pin is lost, or memory grows.
"""

import argparse
import contextlib
import gzip
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, IncompleteRead
from pathlib import Path
from typing import NamedTuple

import brotli  # type: ignore[import-untyped]
import psutil

import unbake
from benchmarks import tables
from tests.harness.rig import ROOT, UNBAKE_PROXY, Origin, Proxy, Reply
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake_proxy._log import actions
from unbake_proxy._log.store import Store

_CONNECTIONS = 50
# To one site, on one connection. Every site is then met by the end of the second fifth of a default run.
_REQUESTS_A_VISIT = 2
_MOST_GROWTH = 1.03  # of memory, from the third fifth of the run to the last
_IN_BROWSERS = [name for name, encoding in ENCODINGS.items() if encoding.in_browsers]
_FRAMING = ("Content-Length", "Transfer-Encoding")
_CUT = b"(cut)"  # stands after a body whose transfer broke off


class Kind(NamedTuple):
    """A response, and what must arrive."""

    sent: Reply
    body: bytes
    content_type: str
    synonyms: Container[str] = ()  # labels that give the same text, which a site's memory may prefer
    is_logged: bool = True
    added: Sequence[tuple[str, str]] = ()  # headers


@dataclass
class _Slowly:
    """A chunked body with one pause, which can be sent again and again."""

    start: bytes
    seconds: float
    rest: bytes | None  # With None, the server hangs up.

    def __iter__(self) -> Iterator[bytes]:
        yield self.start
        time.sleep(self.seconds)
        if self.rest is None:
            raise ConnectionAbortedError
        yield self.rest


def kinds() -> list[Kind]:
    found = []
    for sample in json.loads((ROOT / "sample_pages/manifest.json").read_bytes()):
        body, encoding = (ROOT / "sample_pages" / sample["file"]).read_bytes(), sample["encoding"]
        html = [("Content-Type", "text/html")]
        if unbake.detect(body).method == "bom":
            found.append(Kind(Reply(body), body, "text/html"))
        elif not ENCODINGS[encoding].in_browsers:
            as_utf8, vary = decode_as(body, encoding).encode(), ("Vary", "Accept, Sec-Fetch-Dest")
            found.append(Kind(Reply(body), as_utf8, "text/html; charset=UTF-8", added=[vary]))
        else:
            label = f"text/html; charset={encoding}"
            text = decode_as(body, encoding)
            synonyms = {
                f"text/html; charset={name}" for name in _IN_BROWSERS if decode_as(body, name) == text
            }
            found.append(Kind(Reply(body), body, label, synonyms))
            found.append(Kind(Reply([body[:300], body[300:]]), body, label, synonyms))
            found.append(Kind(Reply(body, [("Content-Type", label)]), body, label))
            for coding, packed in (("gzip", gzip.compress(body)), ("br", brotli.compress(body))):
                sent = Reply(packed, [*html, ("Content-Encoding", coding)])
                found.append(Kind(sent, packed, label, synonyms))
    noise = random.Random(0).randbytes(100_000)
    page = (ROOT / "sample_pages/gbk.html").read_bytes()
    as_gbk = "text/html; charset=GBK", {"text/html; charset=gb18030"}
    by_site = {f"text/html; charset={name}" for name in _IN_BROWSERS}
    script = 'say("连接已经断开，请检查网线以后再试一次。");'.encode()
    table = "Größe;Stück;Preis für Zubehör\r\n".encode("cp850") * 50
    # It outlasts the proxy's wait, so it streams with no label, or with its site's.
    found.append(Kind(Reply(_Slowly(page[:6], 3.5, page[6:])), page, "text/html", by_site | {"text/html"}))
    found.append(Kind(Reply(_Slowly(page, 0.05, None)), page + _CUT, *as_gbk))
    others = [
        Kind(Reply(page * 100), page * 100, *as_gbk),
        Kind(Reply(_Slowly(page[:6], 0.05, page[6:])), page, *as_gbk),
        _unchanged(script, "text/javascript")._replace(content_type="text/javascript; charset=UTF-8"),
        _unchanged(table, "text/csv"),
        _unchanged(b"<p>Plain ASCII</p>" * 500, "text/html")._replace(synonyms=by_site),
        _unchanged('{"city": "Zürich"}'.encode(), "application/json"),
        _unchanged(b"f(1);" * 4000, "text/javascript"),
        _unchanged(b"data: 1\n\n", "text/event-stream"),
        _unchanged(noise[:5000], "text/html", ("Content-Encoding", "gzip")),
        _unchanged(b"", "text/html", status=304),
        _unchanged(noise, "image/jpeg")._replace(is_logged=False),
    ]
    return found + others * 10


def _unchanged(body: bytes, content_type: str, *headers: tuple[str, str], status: int = 200) -> Kind:
    return Kind(Reply(body, [("Content-Type", content_type), *headers], status), body, content_type)


class Traffic:
    """Clients that check each response."""

    def __init__(self, origin: Origin, sites: int) -> None:
        self._port, self._sites, self._kinds = origin.port, sites, kinds()
        for kind in self._kinds:
            origin.serve(kind.sent)
        self.outcomes: list[str] = []
        self.faults: list[str] = []
        self.to_be_logged: list[float] = []  # when each such response arrived

    @contextlib.contextmanager
    def flowing(self, proxy: Proxy, count: int) -> Iterator[None]:
        """Ends once all are answered or the proxy is gone."""
        self.outcomes, self.faults, self.to_be_logged = [], [], []
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            starts = range(0, count, _REQUESTS_A_VISIT)
            visits = [pool.submit(self._visit, proxy, range(count)[n:][: starts.step]) for n in starts]
            yield
        for visit in visits:
            visit.result()

    def _visit(self, proxy: Proxy, numbers: range) -> None:
        with contextlib.closing(HTTPConnection("127.0.0.1", proxy.port, timeout=120)) as connection:
            for number in numbers:
                if proxy.process.returncode is not None:
                    return
                try:
                    self.outcomes.append(self._ask(connection, number))
                except (OSError, HTTPException):
                    self.outcomes.append("lost")
                    connection.close()

    def _ask(self, connection: HTTPConnection, number: int) -> str:
        route = random.Random(number).randrange(len(self._kinds))
        kind = self._kinds[route]
        site = number // _REQUESTS_A_VISIT % self._sites
        connection.request("GET", f"http://s{site}.test:{self._port}/{route}")
        response = connection.getresponse()
        headers = [field for field in response.getheaders() if field[0] not in _FRAMING]
        label = response.headers.get("Content-Type", "")
        expected = [
            ("Content-Type", label if label in kind.synonyms else kind.content_type),
            *kind.sent.headers[1:],
            *kind.added,
        ]
        try:
            body = response.read()
        except IncompleteRead as error:
            body = error.partial + _CUT
            connection.close()
        is_intact = (response.status, headers, body) == (kind.sent.status, expected, kind.body)
        if kind.is_logged:
            self.to_be_logged.append(time.time())
        if not is_intact:
            self.faults.append(
                f"Response {number} should have {expected} and {len(kind.body)} bytes, "
                f"and has {headers} and {len(body)}"
            )
        return "intact" if is_intact else "altered"


def soak(proxy: Proxy, traffic: Traffic, count: int) -> bool:
    megabytes_by_fifth: list[list[float]] = [[] for _ in range(5)]
    has_ended = threading.Event()

    def watch_memory() -> None:
        while not has_ended.wait(0.02 + count / 200_000):
            fifth = min(5 * len(traffic.outcomes) // count, 4)
            megabytes_by_fifth[fifth].append(psutil.Process(proxy.process.pid).memory_info().rss / 1e6)

    with proxy, ThreadPoolExecutor() as watcher:
        started = time.monotonic()
        watcher.submit(watch_memory)
        try:
            with traffic.flowing(proxy, count):
                pass
        finally:
            has_ended.set()
        seconds = time.monotonic() - started
    outcomes, decisions = Counter(traffic.outcomes), proxy.decisions()
    levels = [statistics.median(samples) for samples in megabytes_by_fifth]
    warnings = proxy.output().splitlines()
    rows = [
        (
            "Responses intact, altered, lost",
            f"{outcomes['intact']}, {outcomes['altered']}, {outcomes['lost']}",
        ),
        ("Decisions logged, of text responses", f"{len(decisions)} of {len(traffic.to_be_logged)}"),
        ("Sites in the log", len({decision.site for decision in decisions})),
        ("Memory in each fifth of the run, MB", ", ".join(f"{level:.0f}" for level in levels)),
        ("Database, MB", f"{proxy.db.stat().st_size / 1e6:.0f}"),
        ("Warnings", "; ".join([str(len(warnings)), *warnings[:3]])),
        ("Seconds", f"{seconds:.0f}"),
    ]
    tables.show(f"{count} responses, {_CONNECTIONS} connections", ("", ""), rows)
    for fault in traffic.faults:
        print(fault, file=sys.stderr)
    is_complete = outcomes["intact"] == count and len(decisions) == len(traffic.to_be_logged)
    return is_complete and not warnings and levels[4] <= levels[2] * _MOST_GROWTH


def kill_repeatedly(start: Callable[[], Proxy], traffic: Traffic, kills: int) -> bool:
    chance, sound, longest_loss = random.Random(0), 0, 0.0
    for number in range(kills):
        with start() as proxy, contextlib.closing(Store(proxy.db)) as store:
            last_id = max(store.decisions(limit=1), default=0)
            with traffic.flowing(proxy, 10_000):
                time.sleep(chance.uniform(0.5, 2))
                actions.pin(store, f"pinned{number}.test", "KOI8-R")
                store.close()
                time.sleep(chance.uniform(0, 0.5))
                proxy.process.kill()
                killed = time.time()
                proxy.process.wait()
            store.check()
            sound += len(store.pins()) == number + 1
            # Decisions are written in order, so those that are missing are the last.
            unlogged = sorted(traffic.to_be_logged)[len(store.decisions(after=last_id)) :]
            longest_loss = max(longest_loss, killed - unlogged[0] if unlogged else 0)
    rows = [
        ("Times that the log opened, undamaged and with every pin", sound),
        ("Most seconds of decisions lost", f"{longest_loss:.2f}"),
    ]
    tables.show(f"{kills} kills under load", ("", ""), rows)
    return sound == kills and longest_loss <= 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--responses", type=int, default=100_000)
    parser.add_argument("--sites", type=int, default=20_000)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Origin() as origin:

        def start() -> Proxy:
            quiet = ("--set", "termlog_verbosity=warn", "--set", "flow_detail=0")
            return Proxy(Path(folder), *quiet, ports=[origin.port], command=UNBAKE_PROXY)

        traffic = Traffic(origin, options.sites)
        passed = [soak(start(), traffic, options.responses), kill_repeatedly(start, traffic, options.kills)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
