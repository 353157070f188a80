"""Uses real applications in Chromium, direct and through the proxy: `python -m benchmarks.applications`.

It needs Debian 12, Chromium, Node 20.19 or later, and Perl. It exits with 1 if a step is worse through the
proxy, or wrong in `repair`.
"""

import argparse
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Error

from benchmarks import tables
from benchmarks.applications import wire
from benchmarks.applications.catalogue import APPLICATIONS, Application, Place, Server, Step
from benchmarks.applications.install import NO_TELEMETRY
from tests.harness import chromium
from tests.harness.rig import Proxy, free_port

# `repair` is set up as `unbake-proxy browse` does it.
MODES = {"fill": {"unbake_mode": "fill"}, "repair": {"unbake_mode": "repair", "unbake_stream": "true"}}
PATIENCE_SECONDS = 90


class Visit(NamedTuple):
    steps: list[Step]
    script_errors: set[str]

    @property
    def right(self) -> set[str]:
        return {step.name for step in self.steps if step.seen == step.expected}


@contextlib.contextmanager
def running(server: Server, place: Place) -> Iterator[None]:
    environment = os.environ | NO_TELEMETRY | server.environment
    with (
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(
            server.command,
            cwd=server.folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not is_listening(int(place.port)):
                if process.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    raise SystemExit(f"{server.command} did not start:\n{output.read()}")
                time.sleep(0.1)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def visit(application: Application, place: Place, browser: Browser, proxy: wire.Recorder | None) -> Visit:
    page = chromium.new_tab(browser, f"http://127.0.0.1:{proxy.port}" if proxy else None)
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    done = Visit([], set())
    page.on("pageerror", lambda error: done.script_errors.add(error.message))
    try:
        for step in application.use(page, place):
            done.steps.append(step)
    except Error as error:
        done.steps.append(Step("the remaining steps", error.message, "no error"))
    page.context.close()
    if not (proxy or application.is_old) and len(done.right) < len(done.steps):
        raise SystemExit(
            f"{application.name} fails without the proxy, so nothing can be compared: {done.steps}"
        )
    return done


def faults(mode: str, direct: Visit, proxied: Visit) -> Iterator[str]:
    for step in proxied.steps:
        was_wrong = any(each.name == step.name for each in direct.steps) and step.name not in direct.right
        if step.name not in proxied.right and (mode == "repair" or not was_wrong):
            yield f"{step.name}: {step.seen!r}, not {step.expected!r}"
    yield from (f"script error: {error}" for error in proxied.script_errors - direct.script_errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only applications whose names hold one of these words")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into this Markdown page")
    arguments = parser.parse_args()
    words = [name.lower() for name in arguments.names] or [""]
    chosen = [each for each in APPLICATIONS if any(word in each.name.lower() for word in words)]
    if not (executable := shutil.which("chromium")) or not chosen:
        parser.error("no application has such a name" if executable else "chromium is not on the PATH")

    rows, changed, failed = [], [], []
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        origins = [stack.enter_context(wire.Recorder(free_port())) for _ in chosen]
        proxies = {}
        for mode, options in MODES.items():
            proxy = Proxy(scratch / mode, ports=[each.port for each in origins], **options)  # type: ignore[arg-type]
            proxies[mode] = stack.enter_context(wire.Recorder(stack.enter_context(proxy).port))
        browser = stack.enter_context(chromium.launched(executable))
        for application, origin in zip(chosen, origins, strict=True):
            place = Place(
                Path(tempfile.mkdtemp(dir=scratch)), str(origin.target), f"http://127.0.0.1:{origin.port}"
            )
            with running(application.prepare(place), place):
                direct = visit(application, place, browser, None)
                origin.take()
                row = [application.name, len(direct.steps), len(direct.right)]
                counts = []
                for mode, recorder in proxies.items():
                    proxied = visit(application, place, browser, recorder)
                    delivered = recorder.take()
                    changes = list(wire.changes(origin.take(), delivered))
                    row.append(len(proxied.right))
                    counts.append(f"{len(changes)} of {len(delivered)}")
                    failed += [
                        f"{application.name}, {mode}: {each}" for each in faults(mode, direct, proxied)
                    ]
                    if not application.is_old:
                        changed += [(application.name, mode, *each) for each in sorted(set(changes))]
            rows.append([*row, *counts])
            print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)

    heading = (
        "Application",
        "Steps",
        "Right direct",
        "In fill",
        "In repair",
        "Responses changed in fill",
        "In repair",
    )
    tables.show("Real applications", heading, rows)
    heading_of_changes = ("Application", "Mode", "Request", "Change")
    tables.show("Changes to modern applications", heading_of_changes, changed or [("none", "", "", "")])
    print("", *failed, sep="\n")
    if arguments.write:
        tables.write_into(arguments.write)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
