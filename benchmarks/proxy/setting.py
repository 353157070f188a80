"""What every part is given: a web server, a way to start proxies, and the command line."""

import argparse
import contextlib
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tests.harness.rig import MITMDUMP, UNBAKE_PROXY, WITH_ADDON, Origin, Proxy


class Version(NamedTuple):
    """The commands that start one version of unbake."""

    name: str
    addon: tuple[str, ...]
    unbake_proxy: tuple[str, ...]


class Setting(NamedTuple):
    options: argparse.Namespace
    origin: Origin
    folder: Path

    @property
    def versions(self) -> list[Version]:
        """This clone, and the one that `--beside` names."""
        versions = [Version("unbake", WITH_ADDON, UNBAKE_PROXY)]
        if clone := self.options.beside:
            programs = clone.resolve() / ".venv/bin"
            addon = (str(programs / "mitmdump"), "-s", str(clone.resolve() / "addon.py"))
            versions.append(Version("the other clone", addon, (str(programs / "unbake-proxy"),)))
        return versions

    def proxy(self, *flags: str, command: tuple[str, ...] = MITMDUMP, **options: Any) -> Proxy:
        """A proxy with a new database. It can reach only the origin."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        confdir = self.folder / "mitmproxy"
        return Proxy(folder, *flags, ports=[self.origin.port], command=command, confdir=confdir, **options)


@contextlib.contextmanager
def new_setting(options: argparse.Namespace) -> Iterator[Setting]:
    with tempfile.TemporaryDirectory() as folder, Origin() as origin:
        yield Setting(options, origin, Path(folder))


def logged_rows(database: Path) -> list[dict[str, Any]]:
    output = subprocess.check_output([*UNBAKE_PROXY, "log", "--json", "--db", str(database)])
    return [json.loads(line) for line in output.splitlines()]


def cpu_seconds(proxy: Proxy) -> float:
    """The CPU time of all of a proxy's threads. This clock is exact, where /proc counts in steps of 10 ms."""
    return time.clock_gettime(~proxy.process.pid << 3 | 2)  # the ID that Linux's clock_getcpuclockid gives
