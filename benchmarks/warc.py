"""What `unbake warc` costs: `python -m benchmarks.warc CORPUS`.

Speed is in CPU time on one core, beside reading alone and beside the same job with chardet.
"""

import argparse
import io
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import chardet
import fastwarc
from warcio.archiveiterator import ArchiveIterator
from warcio.warcwriter import WARCWriter

from benchmarks import corpus, tables
from unbake._methods.engine import ENGINE_NAME
from unbake._text.output import json_line
from unbake._warc.archive import Archive
from unbake._warc.responses import Response, text_response
from unbake._warc.scan import Options, Scan

LARGE_PAGE_BYTES = 100_000
COPIES = 20  # of the archive, so that the command's start counts for little
# A process starts with its parent's peak memory on record, so a small one stands between.
PEAK_OF_CHILDREN = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def large_pages(cases: list[corpus.Case]) -> Iterator[bytes]:
    """Neighbouring pages joined, in UTF-8: a stand-in for today's web."""
    page = b""
    for case in cases:
        page += corpus.rendered(case.body, case.encoding or "utf-8").encode()
        if len(page) >= LARGE_PAGE_BYTES:
            yield page[:LARGE_PAGE_BYTES].decode(errors="ignore").encode()
            page = b""


def write_archive(path: Path, bodies: list[bytes], content_type: str) -> None:
    """A request and a response for each page, each in a gzip member, as crawlers write them."""
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=True)
        for number, body in enumerate(bodies):
            host = f"site{number % 300}.example"
            request = f"GET /{number} HTTP/1.1\r\nHost: {host}\r\nAccept: */*\r\n\r\n".encode()
            head = f"HTTP/1.1 200 OK\r\nServer: test\r\nContent-Type: {content_type}\r\n"
            response = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
            for kind, block in (("request", request), ("response", response)):
                url = f"http://{host}/{number}"
                writer.write_record(writer.create_warc_record(url, kind, io.BytesIO(block), len(block)))


def responses(path: Path) -> Iterator[Response]:
    with Archive.open(path) as archive:
        yield from filter(None, map(text_response, archive.records()))


def read_with_fastwarc(path: Path, out: BinaryIO) -> None:
    with path.open("rb") as file:
        for record in fastwarc.ArchiveIterator(file, record_types=fastwarc.WarcRecordType.response):
            record.reader.read()


def read_with_warcio(path: Path, out: BinaryIO) -> None:
    with path.open("rb") as file:
        for record in ArchiveIterator(file):
            record.content_stream().read()


def read_alone(path: Path, out: BinaryIO) -> None:
    for _ in responses(path):
        pass


def with_unbake(path: Path, out: BinaryIO) -> None:
    with Archive.open(path) as archive:
        Scan(path.name, Options()).run(archive, 0, archive.size, out, None)


def with_chardet(path: Path, out: BinaryIO) -> None:
    for response in responses(path):
        out.write(json_line({"url": response.record.url, **chardet.detect(response.body)}))


JOBS: dict[str, Callable[[Path, BinaryIO], None]] = {
    "Reading alone, FastWARC": read_with_fastwarc,
    "Reading alone, warcio's iterator": read_with_warcio,
    "Reading alone, as `unbake warc` does": read_alone,
    "`unbake warc`": with_unbake,
    f"The same job with chardet {chardet.__version__}": with_chardet,
}


def report_speed(title: str, path: Path, pages: int, rounds: int) -> None:
    best = dict.fromkeys(JOBS, float("inf"))
    with Path(os.devnull).open("wb") as out:
        for _ in range(rounds):  # in turn, so that a busy spell hits all alike
            for name, job in JOBS.items():
                start = time.process_time()
                job(path, out)
                best[name] = min(best[name], time.process_time() - start)
    rows = [(name, f"{pages / seconds:,.0f}") for name, seconds in best.items()]
    tables.show(title, ("Job", "Responses a second a core"), rows)


def cpu_seconds(python: str, path: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [python, "-I", "-m", "unbake", "warc", "--jobs=1", str(path)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report_beside(other: str, path: Path, pages: int, rounds: int) -> None:
    """The whole command, with its start, from this installation and another."""
    longer = path.with_name("longer.warc.gz")
    longer.write_bytes(path.read_bytes() * COPIES)
    times = [[cpu_seconds(python, longer) for python in (sys.executable, other)] for _ in range(rounds)]
    ours, theirs = (pages * COPIES / min(seconds) for seconds in zip(*times, strict=True))
    row = (f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")
    tables.show("The command, responses a second", ("This one", other, "Ratio"), [row])


def report_scaling(path: Path) -> None:
    rows = []
    longer = path.with_name("longer.warc.gz")
    for jobs, copies in itertools.product((1, 2), (2, 20)):
        longer.write_bytes(path.read_bytes() * copies)
        command = [sys.executable, "-m", "unbake", "warc", "--text", f"--jobs={jobs}", str(longer)]
        start = time.perf_counter()
        peak_kib = int(subprocess.check_output([sys.executable, "-c", PEAK_OF_CHILDREN, *command]))
        seconds = time.perf_counter() - start
        rows.append((f"{longer.stat().st_size / 1e6:.0f}", jobs, f"{seconds:.1f}", f"{peak_kib / 1024:.0f}"))
    tables.show("With --text", ("Archive, MB", "Processes", "Seconds", "Peak of any process, MiB"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder that holds pages.jsonl or pages.jsonl.xz")
    parser.add_argument("--beside", metavar="PYTHON", help="compare with the unbake that this Python has")
    parser.add_argument("--rounds", type=int, default=5, help="the best of this many counts")
    arguments = parser.parse_args()
    cases = corpus.load_sets(arguments.corpus, ("pages",))["pages"]
    workloads = (
        ("Large pages in UTF-8, declared", list(large_pages(cases)), "text/html; charset=utf-8"),
        ("The corpus's pages, undeclared", [case.body for case in cases], "text/html"),
    )
    print(f"Engine: {ENGINE_NAME}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pages.warc.gz")
        for title, bodies, content_type in workloads:
            write_archive(path, bodies, content_type)
            mean_size = sum(map(len, bodies)) / len(bodies)
            report_speed(
                f"{title}: {len(bodies):,} of {mean_size / 1000:.0f} KB on average",
                path,
                len(bodies),
                arguments.rounds,
            )
        if arguments.beside:
            report_beside(arguments.beside, path, len(bodies), arguments.rounds)
        report_scaling(path)


if __name__ == "__main__":
    main()
