"""mitmdump's requests per second with the addon, against without. Needs wrk.

    python -m benchmarks.overhead CORPUS [--rounds 100] [--gzip] [--verbose] [--one CODEC] [--beside CLONE]

wrk asks in turn for every page of 20 to 50 KB in the corpus, each under its own site and with no label.
"""

import argparse
import contextlib
import gzip
import math
import random
import re
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import corpus, tables
from tests.harness.rig import MITMDUMP, ROOT, Origin, Proxy, Reply

_PAGE_BYTES = range(20_000, 50_001)
_LEAST = (*MITMDUMP, "-s", str(ROOT / "benchmarks/least_addon.py"))
_CONNECTIONS = 8
# A shared machine's speed drifts within seconds, so the turns are short, and shuffled.
_TURN_SECONDS = 0.35
_DRAIN_SECONDS = 0.07  # for the proxy to finish its log before another's turn
_WARMING_ROUNDS = 5
_WRK_SCRIPT = """
local sites, page = { %s }, 0
function request()
    page = page %% #sites + 1
    return wrk.format("GET", "/" .. page - 1, { Host = "site" .. sites[page] .. ".test" })
end
"""


class Run(NamedTuple):
    per_second: float
    cpu_microseconds: float  # of the proxy's process, for each request


def run_wrk(proxy: Proxy, script: Path) -> Run:
    process = psutil.Process(proxy.process.pid)
    cpu_before = sum(process.cpu_times()[:2])
    command = ["wrk", "-t1", f"-c{_CONNECTIONS}", "-s", str(script), proxy.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        time.sleep(_TURN_SECONDS)
        wrk.send_signal(signal.SIGINT)  # Its own durations are whole seconds.
        report = wrk.communicate()[0]
    time.sleep(_DRAIN_SECONDS)
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"some requests failed:\n{report}")
    requests = int(re.findall(r"(\d+) requests in", report)[0])
    cpu = sum(process.cpu_times()[:2]) - cpu_before
    return Run(float(re.findall(r"Requests/sec:\s*(\S+)", report)[0]), 1e6 * cpu / requests)


def measure(
    replies: list[Reply], sites: list[int], rounds: int, flags: list[str], beside: Path | None
) -> dict[str, list[Run]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        origin = stack.enter_context(Origin())
        for reply in replies:
            origin.serve(reply)
        script = folder / "pages.lua"
        script.write_text(_WRK_SCRIPT % ", ".join(map(str, sites)))
        flags = [
            "--mode",
            f"reverse:http://127.0.0.1:{origin.port}",
            "--set",
            "keep_host_header=true",
            *flags,
        ]
        proxies = {
            "bare mitmdump": stack.enter_context(Proxy(folder, *flags, command=MITMDUMP)),
            "only sets the header": stack.enter_context(Proxy(folder, *flags, command=_LEAST)),
            "calls detect, sets the header": stack.enter_context(
                Proxy(folder, *flags, command=_LEAST, least_detects="true")
            ),
            "unbake, with the site log": stack.enter_context(Proxy(folder, *flags)),
            "the same with unbake_stream": stack.enter_context(
                Proxy(folder, *flags, unbake_stream="true", unbake_db=folder / "other.db")
            ),
        }
        if beside:
            command = (str(beside / ".venv/bin/mitmdump"), "-s", str(beside / "addon.py"))
            proxies["the other clone"] = stack.enter_context(Proxy(folder / "other", *flags, command=command))
        runs: dict[str, list[Run]] = {name: [] for name in proxies}
        for seed in range(_WARMING_ROUNDS + rounds):
            for name in random.Random(seed).sample(list(proxies), len(proxies)):
                runs[name].append(run_wrk(proxies[name], script))
        return {name: own[_WARMING_ROUNDS:] for name, own in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--gzip", action="store_true", help="serve the pages compressed")
    parser.add_argument("--verbose", action="store_true", help="let mitmdump print, as it does without -q")
    parser.add_argument("--one", metavar="CODEC", help="ask only for the first page in this encoding")
    parser.add_argument(
        "--beside", type=Path, metavar="CLONE", help="another version, installed in its .venv"
    )
    options = parser.parse_args()
    pages = corpus.load_sets(options.corpus, ("pages",))["pages"]
    pages = [case for case in pages if len(case.body) in _PAGE_BYTES]
    if options.one:
        pages = [case for case in pages if case.encoding == options.one][:1]
    if not pages:
        parser.error("the corpus has no such page of 20 to 50 KB")
    bodies, names = [case.body for case in pages], [case.site for case in pages]
    zipped = [("Content-Type", "text/html"), ("Content-Encoding", "gzip")]
    replies = [Reply(gzip.compress(body), zipped) if options.gzip else Reply(body) for body in bodies]
    sites, flags = [names.index(name) for name in names], [] if options.verbose else ["-q"]
    runs = measure(replies, sites, options.rounds, flags, options.beside and options.beside.resolve())
    rows = []
    for name, own in runs.items():
        ratios = [
            run.per_second / bare.per_second for run, bare in zip(own, runs["bare mitmdump"], strict=True)
        ]
        ratio = statistics.geometric_mean(ratios)
        error = 2 * ratio * statistics.stdev(map(math.log, ratios)) / math.sqrt(len(ratios))
        rate, cpu = (statistics.mean(column) for column in zip(*own, strict=True))
        rows.append((name, f"{rate:.0f}", f"{ratio:.2f} ± {error:.2f}", f"{cpu:.0f}"))
    heading = ("", "Requests a second", "Ratio, ± two standard errors", "CPU µs a request")
    tables.show(f"{len(bodies)} pages, means of {options.rounds} rounds", heading, rows)


if __name__ == "__main__":
    main()
