"""The proxy's memory over a long day of pages, in the console and under `browse`. Needs a POSIX system.

Usage: python -m benchmarks.memory [--pages N]
"""

import argparse
import contextlib
import os
import pty
import socket
import subprocess
import tempfile
import termios
import threading
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path

import psutil
from tabulate import tabulate

from tests.harness.rig import ROOT, UNBAKE_PROXY, Origin, Reply, free_port

_SENTENCE = "<p>Вчера вечером на станции открыли новую библиотеку, и жители принесли туда свои книги.</p>\n"
_PAGE = (_SENTENCE * (200_000 // len(_SENTENCE))).encode("windows-1251")
_READINGS = 4
_START_SECONDS = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=3000)
    step = parser.parse_args().pages // _READINGS
    rows = []
    with tempfile.TemporaryDirectory() as scratch, Origin() as origin:
        folder = Path(scratch)
        url = origin.serve(Reply(_PAGE), host="old.test")
        # The pages come from this process, so the browser has only to stay open.
        browser = folder / "chromium"
        browser.write_text("#!/bin/sh\nexec sleep 3600\n")
        browser.chmod(0o700)
        console = ["--ui=console", "--listen-host=127.0.0.1", f"--set=confdir={folder}"]
        ways = {
            "the console, unbounded": [*console, "--set=unbake_console_megabytes=0"],
            "the console": console,
            "browse": ["browse", f"--browser={browser}", f"--profile={folder / 'browse'}"],
        }
        for number, (name, flags) in enumerate(ways.items()):
            port = free_port()
            flags += ["-s", str(ROOT / "tests/harness/fence.py"), f"--set=fence_ports={origin.port}"]
            with _on_a_terminal(
                [*flags, f"--set=listen_port={port}", f"--db={folder}/{number}.db"], port
            ) as pid:
                rows.append([name, *_megabytes(psutil.Process(pid), port, url, step)])
    print(f"Resident MB after each number of {len(_PAGE) / 1000:.0f} KB pages")
    print(tabulate(rows, ["", "1", *(str(step * (n + 1)) for n in range(_READINGS))], "github"))


def _megabytes(proxy: psutil.Process, port: int, url: str, step: int) -> Iterator[int]:
    with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)) as connection:
        for page in range(1, step * _READINGS + 1):
            connection.request("GET", f"{url}?{page}")
            response = connection.getresponse()
            if response.read() != _PAGE or "windows-1251" not in response.getheader("Content-Type", ""):
                raise SystemExit("a page did not come through labelled")
            if page == 1 or page % step == 0:
                yield round(proxy.memory_info().rss / 1e6)


@contextlib.contextmanager
def _on_a_terminal(flags: list[str], port: int) -> Iterator[int]:
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    environment = os.environ | {"TERM": "xterm", "LANG": "C.UTF-8"}
    with subprocess.Popen(
        [*UNBAKE_PROXY, *flags], stdin=terminal, stdout=terminal, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        threading.Thread(target=_drain, args=(screen,), daemon=True).start()
        try:
            _wait_for(port)
            yield process.pid
        finally:
            process.terminate()


def _drain(screen: int) -> None:
    with contextlib.suppress(OSError), os.fdopen(screen, "rb", 0) as output:
        while output.read(65536):
            pass


def _wait_for(port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise SystemExit("the proxy did not start")


if __name__ == "__main__":
    main()
