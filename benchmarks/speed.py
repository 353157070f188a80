"""Speed and memory beside the peers: python -m benchmarks.speed CORPUS_FOLDER"""

import argparse
import platform
import random
import resource
import statistics
import subprocess
import sys
import time
import tracemalloc
from importlib.metadata import version
from pathlib import Path

import unbake
from benchmarks.corpus import codec_of, load_sets
from benchmarks.detectors import CALLS, Detect, detector
from benchmarks.tables import show, write_into
from unbake._methods.engine import ENGINE_NAME

ROUNDS = 7
SLOW_PASS_SECONDS = 1  # a detector that takes longer over a set goes through it once
COLD_STARTS = 15
SIZES = (1_000_000, 10_000_000)  # bytes
SENTENCE = "Паром уходит в семь утра, и билеты лучше купить заранее. "

_COLD_START = """
import time
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * {page_size}
body = {body!r}
memory, start = resident(), time.perf_counter()
{set_up}
{call}
print(time.perf_counter() - start, resident() - memory)
"""


def one_pass(detect: Detect, bodies: list[bytes]) -> list[float]:
    """Microseconds for each body. None is taken twice in a row, which would warm the caches."""
    times = []
    for body in bodies:
        start = time.perf_counter_ns()
        detect(body)
        times.append((time.perf_counter_ns() - start) / 1000)
    return times


def race(detectors: dict[str, Detect], bodies: list[bytes]) -> dict[str, list[float]]:
    """Each one's fastest pass. They take turns, so that a busy moment cannot favour any."""
    passes: dict[str, list[list[float]]] = {name: [] for name in detectors}
    for _ in range(ROUNDS):
        for name, detect in detectors.items():
            if not passes[name] or sum(passes[name][-1]) < SLOW_PASS_SECONDS * 1e6:
                passes[name].append(one_pass(detect, bodies))
    return {name: min(each, key=sum) for name, each in passes.items()}


def _decoder_that_is_told(codec_by_body: dict[bytes, str]) -> Detect:
    def decode(body: bytes) -> str | None:
        try:
            return body.decode(codec_by_body[body], "replace")
        except LookupError:
            return None

    return decode


def show_sets(corpus: Path) -> None:
    detectors = {name: detector(*call) for name, call in CALLS.items()}
    detectors["unbake, with .language"] = lambda body: unbake.detect(body).language
    ratios = []
    for name, cases in load_sets(corpus, ("pages", "wild", "classic", "sentences", "titles")).items():
        told = _decoder_that_is_told({case.body: codec_of(case.encoding or "latin-1") for case in cases})
        results = race(detectors | {"bytes.decode": told}, [case.body for case in cases])
        rows = (
            [
                who,
                *(f"{figure(times):,.1f}" for figure in (statistics.mean, statistics.median)),
                f"{statistics.quantiles(times, n=100)[-1]:,.1f}",
                f"{sum(times) / sum(results['unbake']):.2f}",
            ]
            for who, times in results.items()
        )
        show(f"Microseconds a body: {name}", ["", "mean", "median", "p99", "mean over unbake's"], rows)
        fastest = min((peer for peer in CALLS if peer != "unbake"), key=lambda peer: sum(results[peer]))
        ratios.append([name, fastest, f"{sum(results[fastest]) / sum(results['unbake']):.2f}"])
    show("Against the fastest peer", ["set", "fastest peer", "its time over unbake's"], ratios)


def cold_start(set_up: str, call: str) -> tuple[float, float]:
    body = (SENTENCE * 20).encode("cp1251")
    code = _COLD_START.format(set_up=set_up, call=call, body=body, page_size=resource.getpagesize())
    seconds, memory = subprocess.check_output([sys.executable, "-c", code]).split()
    return 1000 * float(seconds), int(memory) / 1e6


def show_cold_start() -> None:
    rounds = [[cold_start(*call) for call in CALLS.values()] for _ in range(COLD_STARTS)]
    rows = (
        [name, *(f"{statistics.median(figures):.1f}" for figures in zip(*runs, strict=True))]
        for name, *runs in zip(CALLS, *rounds, strict=True)
    )
    show("Import and first call, in a new process", ["", "median ms", "added MB"], rows)


def peak_kilobytes(detect: Detect, body: bytes) -> float:
    tracemalloc.start()
    detect(body)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1000


def show_scaling() -> None:
    detect = detector(*CALLS["unbake"])
    page = f"<tr><td class=note>{SENTENCE}</td></tr>\n" * (SIZES[-1] // len(SENTENCE))
    kinds = {
        "ASCII": page.encode("ascii", "xmlcharrefreplace"),
        "UTF-8": page.encode(),
        "legacy": page.encode("cp1251"),
        "random": random.Random(0).randbytes(SIZES[-1]),
    }
    rows = []
    for kind, data in kinds.items():
        # Each size goes through the same 100 MB, so that neither is read from the processor's cache.
        copies = [[bytes(memoryview(data)[:size]) for _ in range(10 * SIZES[-1] // size)] for size in SIZES]
        small, large = (
            min(statistics.mean(one_pass(detect, each)) for _ in range(ROUNDS)) for each in copies
        )
        peaks = (f"{peak_kilobytes(detect, each[0]):.1f}" for each in copies)
        rows.append([kind, f"{small:,.0f}", f"{large:,.0f}", f"{large / small:.1f}", *peaks])
    show("A body ten times larger", ["", "µs, 1 MB", "µs, 10 MB", "ratio", "kB, 1 MB", "kB, 10 MB"], rows)


def show_false_labels() -> None:
    row = "<tr><td>フェリーは朝七時に出ます。切符は早めに買ってください。</td></tr>\n".encode("cp932")
    body = row * ((8 << 20) // len(row))
    rows = []
    for label in ("Shift_JIS", "EUC-JP", "ISO-2022-KR", "ISO-8859-1", "UTF-8", "UTF-16"):
        detect = detector("import unbake", f"unbake.detect(body, content_type='text/html; charset={label}')")
        rows.append([label, f"{min(one_pass(detect, [body] * ROUNDS)):,.0f}"])
    show("8 MiB of Shift_JIS under a label", ["label", "µs"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder as benchmarks/corpus.py describes")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into docs/figures.md")
    arguments = parser.parse_args()
    versions = ", ".join(f"{name} {version(name)}" for name in CALLS if name != "unbake")
    setting = [f"{platform.python_version()} on {platform.machine()}", ENGINE_NAME, versions]
    show("Setting", ["Python", "engine", "peers"], [setting])
    show_sets(arguments.corpus)
    show_cold_start()
    show_scaling()
    show_false_labels()
    if arguments.write:
        write_into(arguments.write)


if __name__ == "__main__":
    main()
