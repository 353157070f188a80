"""mitmdump's requests per second with the addon, against without. Needs wrk.

    python -m benchmarks.overhead CORPUS [--rounds 10] [--gzip] [--verbose] [--one CODEC]

wrk asks in turn for every page of 20 to 50 KB in the corpus, each under its own site and with no label.
"""

import argparse
import contextlib
import gzip
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import corpus, tables
from benchmarks.rig import MITMDUMP, ROOT, Origin, Proxy, Reply

_PAGE_BYTES = range(20_000, 50_001)
_LEAST = (*MITMDUMP, "-s", str(ROOT / "benchmarks/least_addon.py"))
_CONNECTIONS = 8
# Short runs, taken in turn, share whatever else the machine is doing.
_RUN_SECONDS = 1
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
    command = [
        "wrk",
        "-t1",
        f"-c{_CONNECTIONS}",
        f"-d{_RUN_SECONDS}s",
        "--timeout=30s",
        "-s",
        str(script),
        proxy.url,
    ]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"some requests failed:\n{report}")
    requests = int(re.findall(r"(\d+) requests in", report)[0])
    cpu = sum(process.cpu_times()[:2]) - cpu_before
    return Run(float(re.findall(r"Requests/sec:\s*(\S+)", report)[0]), 1e6 * cpu / requests)


def measure(replies: list[Reply], sites: list[int], rounds: int, flags: list[str]) -> dict[str, list[Run]]:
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
        runs: dict[str, list[Run]] = {name: [] for name in proxies}
        for _ in range(1 + rounds):
            for name, proxy in proxies.items():
                runs[name].append(run_wrk(proxy, script))
        return {name: warmed_up for name, (_, *warmed_up) in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--gzip", action="store_true", help="serve the pages compressed")
    parser.add_argument("--verbose", action="store_true", help="let mitmdump print, as it does without -q")
    parser.add_argument("--one", metavar="CODEC", help="ask only for the first page in this encoding")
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
    runs = measure(
        replies, [names.index(name) for name in names], options.rounds, [] if options.verbose else ["-q"]
    )
    rows = []
    for name, own in runs.items():
        ratios = [
            run.per_second / bare.per_second for run, bare in zip(own, runs["bare mitmdump"], strict=True)
        ]
        low, median, high = statistics.quantiles(ratios)
        rate, cpu = (statistics.median(column) for column in zip(*own, strict=True))
        rows.append((name, f"{rate:.0f}", f"{median:.3f}", f"{low:.3f} to {high:.3f}", f"{cpu:.0f}"))
    heading = ("", "Requests a second", "Ratio", "Quartiles", "CPU µs a request")
    tables.show(f"{len(bodies)} pages, medians of {options.rounds} rounds", heading, rows)


if __name__ == "__main__":
    main()
