"""A long run of mixed responses through one proxy, and then kills at random moments.

Fails if a response is lost or altered beyond its label, if a log row or a pin is lost, or if memory grows.
"""

import contextlib
import gzip
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, IncompleteRead
from typing import NamedTuple

import brotli  # type: ignore[import-untyped]
import psutil

import unbake
from benchmarks import corpus, tables
from benchmarks.proxy.setting import Setting, logged_rows
from benchmarks.proxy.traffic import request_headers
from tests.harness.rig import ROOT, UNBAKE_PROXY, Origin, Proxy, Reply
from unbake._encodings.table import ENCODINGS

_SITES = 5000
_KILLS = 10
_CONNECTIONS = 50
_REQUESTS_A_VISIT = 2  # to one site, on one connection
_MOST_GROWTH = 1.03  # of memory, from the third fifth of the run to the last
_CUT = b"(cut)"  # stands after a body whose transfer broke off
_FRAMING = ("Content-Length", "Transfer-Encoding")
_HEADERS = request_headers("pages")


class Kind(NamedTuple):
    """A response, and what must arrive."""

    sent: Reply
    body: bytes
    page: bytes = b""  # If given, the label that arrives must decode this as `encoding` does.
    encoding: str = ""
    is_logged: bool = True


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


def _kinds() -> list[Kind]:
    kinds = []
    for sample in json.loads((ROOT / "sample_pages/manifest.json").read_bytes()):
        page, encoding = (ROOT / "sample_pages" / sample["file"]).read_bytes(), sample["encoding"]
        if ENCODINGS[encoding].in_browsers and unbake.detect(page).method != "bom":
            labelled = [("Content-Type", f"text/html; charset={encoding}")]
            for reply in (Reply(page), Reply(page, labelled), Reply([page[:300], page[300:]])):
                kinds.append(Kind(reply, page, page, encoding))
            for coding, packed in (("gzip", gzip.compress(page)), ("br", brotli.compress(page))):
                reply = Reply(packed, [("Content-Type", "text/html"), ("Content-Encoding", coding)])
                kinds.append(Kind(reply, packed, page, encoding))
    noise = random.Random(0).randbytes(100_000)
    page = (ROOT / "sample_pages/gbk.html").read_bytes()
    kinds.append(Kind(Reply(_Slowly(page[:6], 3.5, page[6:])), page))  # It outlasts the proxy's wait.
    kinds.append(Kind(Reply(_Slowly(page, 0.05, None)), page + _CUT, page, "GBK"))
    others = [
        Kind(Reply(page * 100), page * 100, page, "GBK"),
        Kind(Reply(_Slowly(page[:6], 0.05, page[6:])), page, page, "GBK"),
        _other('say("连接已经断开，请检查网线以后再试一次。");'.encode(), "text/javascript"),
        _other("Größe;Stück;Preis für Zubehör\r\n".encode("cp850") * 50, "text/csv"),
        _other(b"<p>Plain ASCII</p>" * 500, "text/html"),
        _other('{"city": "Zürich"}'.encode(), "application/json"),
        _other(b"f(1);" * 4000, "text/javascript"),
        _other(b"data: 1\n\n", "text/event-stream"),
        _other(noise[:5000], "text/html", ("Content-Encoding", "gzip")),
        _other(b"", "text/html", status=304),
        _other(noise, "image/jpeg")._replace(is_logged=False),
    ]
    return kinds + others * 10


def _other(body: bytes, content_type: str, *headers: tuple[str, str], status: int = 200) -> Kind:
    return Kind(Reply(body, [("Content-Type", content_type), *headers], status), body)


def _is_intact(kind: Kind, response: HTTPResponse, body: bytes) -> bool:
    (_, sent_type), *others = kind.sent.headers
    (_, content_type), *headers = (field for field in response.getheaders() if field[0] not in _FRAMING)
    if content_type != sent_type:
        others.append(("Unbake-Original-Content-Type", sent_type))
    charset = response.headers.get_content_charset()
    return (
        (response.status, headers, body) == (kind.sent.status, others, kind.body)
        and content_type.partition(";")[0] == sent_type.partition(";")[0]
        and (
            not kind.page
            or corpus.rendered(kind.page, charset or "ascii") == corpus.rendered(kind.page, kind.encoding)
        )
    )


class Traffic:
    """Clients that check each response."""

    def __init__(self, origin: Origin) -> None:
        self._port, self._kinds = origin.port, _kinds()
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
        site = number // _REQUESTS_A_VISIT % _SITES
        connection.request("GET", f"http://s{site}.test:{self._port}/{route}", headers=_HEADERS)
        response = connection.getresponse()
        try:
            body = response.read()
        except IncompleteRead as error:
            body = error.partial + _CUT
            connection.close()
        if kind.is_logged:
            self.to_be_logged.append(time.time())
        if _is_intact(kind, response, body):
            return "intact"
        self.faults.append(f"{kind.sent.headers} came as {response.getheaders()}, with {len(body)} bytes")
        return "altered"


def _soak(proxy: Proxy, traffic: Traffic, count: int) -> bool:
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
    outcomes, decisions = Counter(traffic.outcomes), logged_rows(proxy.db)
    levels = [statistics.median(samples) for samples in megabytes_by_fifth]
    warnings = proxy.output().splitlines()
    rows = [
        (
            "Responses intact, altered, lost",
            f"{outcomes['intact']}, {outcomes['altered']}, {outcomes['lost']}",
        ),
        ("Rows logged, of text responses", f"{len(decisions)} of {len(traffic.to_be_logged)}"),
        ("Sites in the log", len({decision["site"] for decision in decisions})),
        ("Memory in each fifth of the run, MB", ", ".join(f"{level:.0f}" for level in levels)),
        ("Database, MB", f"{proxy.db.stat().st_size / 1e6:.0f}"),
        ("Warnings", "; ".join([str(len(warnings)), *warnings[:3]])),
        ("Seconds", f"{seconds:.0f}"),
    ]
    tables.show("Soak", ("", ""), rows)
    for fault in traffic.faults[:10]:
        print(fault, file=sys.stderr)
    is_complete = outcomes["intact"] == count and len(decisions) == len(traffic.to_be_logged)
    return is_complete and not warnings and levels[4] <= levels[2] * _MOST_GROWTH


def _kill_repeatedly(start: Callable[[], Proxy], traffic: Traffic) -> bool:
    chance, rows_before, intact, longest_loss = random.Random(0), 0, 0, 0.0
    for number in range(_KILLS):
        with start() as proxy, traffic.flowing(proxy, 10_000):
            time.sleep(chance.uniform(0, 1))
            subprocess.check_output([*UNBAKE_PROXY, "pin", f"pin{number}.test", "KOI8-R", f"--db={proxy.db}"])
            time.sleep(chance.uniform(0, 0.5))
            proxy.process.kill()
            killed = time.time()
            proxy.process.wait()
        row_count = len(logged_rows(proxy.db))
        pins = subprocess.check_output([*UNBAKE_PROXY, "sites", f"--db={proxy.db}"])
        with contextlib.closing(sqlite3.connect(proxy.db)) as database:
            is_undamaged = database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        intact += is_undamaged and all(b"pin%d.test" % n in pins for n in range(number + 1))
        # Rows are written in order, so those that are missing are the last.
        unlogged = sorted(traffic.to_be_logged)[row_count - rows_before :]
        longest_loss, rows_before = max(longest_loss, killed - unlogged[0] if unlogged else 0), row_count
    rows = [
        ("Kills after which the log was undamaged, with every pin", f"{intact} of {_KILLS}"),
        ("Most seconds of rows lost", f"{longest_loss:.2f}"),
    ]
    tables.show("Kills under load", ("", ""), rows)
    return intact == _KILLS and longest_loss <= 1


def run(setting: Setting) -> None:
    quiet = ("--set", "termlog_verbosity=warn", "--set", "flow_detail=0")
    start = partial(setting.proxy, *quiet, command=UNBAKE_PROXY, unbake_log_all="true")
    traffic = Traffic(setting.origin)
    is_sound = _soak(start(), traffic, setting.options.responses)
    if not _kill_repeatedly(partial(start, unbake_db=setting.folder / "killed.db"), traffic) or not is_sound:
        raise SystemExit("The soak failed.")
