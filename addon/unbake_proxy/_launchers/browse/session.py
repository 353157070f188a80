"""Runs the proxy and the browser, until either ends."""

import asyncio
import contextlib
import ctypes
import functools
import logging
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import filelock
from mitmproxy import options
from mitmproxy.tools import cmdline, dump, main

from unbake_proxy._launchers.browse import chromium, firefox
from unbake_proxy._launchers.browse.browsers import Browser
from unbake_proxy._launchers.browse.traffic import Traffic
from unbake_proxy._log.pins import Pattern
from unbake_proxy._options import DASHBOARD_HOST

# Each gives way to the user's own --set.
_DEFAULT_OPTIONS = {
    "listen_port": "0",
    "validate_inbound_headers": "false",  # see Traffic
    "onboarding": "false",  # No page should offer this authority for the system's store.
    "flow_detail": "0",
    "termlog_verbosity": "warn",
}
_QUIT_SECONDS = 10  # for a browser to save its profile
_LAST_WORDS_BYTES = 2000
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Outing:
    """What the user asked for."""

    browser: Browser
    folder: Path
    url: str | None
    direct: Sequence[Pattern]
    browser_flags: Sequence[str]
    scripts: Sequence[str]
    settings: Sequence[str]  # NAME=VALUE, for mitmproxy


def browse(outing: Outing) -> None:
    """Raises ValueError, with a message for the user, if the browser cannot start or fails."""
    _claim(outing.folder)
    # After a failed start, mitmproxy's log handlers outlive their event loop, and any record breaks them.
    logging.getLogger("filelock").propagate = False
    try:
        with filelock.FileLock(outing.folder / "unbake.lock", timeout=0), tempfile.TemporaryFile() as errors:
            if not outing.browser.is_firefox:
                # Chromium accepts any chain that so much as holds our public key, so each run has a new one.
                for file in outing.folder.glob("mitmproxy/mitmproxy-ca*"):
                    file.unlink()
            master: Any = functools.partial(_BrowsingMaster, outing=outing, browser_errors=errors)
            if failure := main.run(master, cmdline.mitmdump, _proxy_flags(outing)).failure:
                raise ValueError(failure)
    except filelock.Timeout:
        raise ValueError(
            f"{outing.browser.name} is already open on {outing.folder}. Use its window, or another --profile"
        ) from None


def _claim(folder: Path) -> None:
    """We replace files in the folder, so it must be ours."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / "profile").is_dir():
        raise ValueError(f"{folder} holds other files. Give --profile a new or empty folder")
    (folder / "profile").mkdir(mode=0o700, exist_ok=True)


def _proxy_flags(outing: Outing) -> list[str]:
    given = {setting.partition("=")[0] for setting in outing.settings}
    defaults = _DEFAULT_OPTIONS | {"confdir": str(outing.folder / "mitmproxy")}
    settings = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    return [
        "--listen-host=127.0.0.1",
        *(f"--scripts={script}" for script in outing.scripts),
        *(f"--set={setting}" for setting in [*settings, *outing.settings]),
    ]


def address_of(typed: str | None) -> str:
    """A URL that no browser can take for a flag, a file or a search. A bare host gets http://."""
    typed = (typed or DASHBOARD_HOST).strip()
    return typed if re.match(r"[A-Za-z][\w+.-]*://|about:", typed) else f"http://{typed}"


class _BrowsingMaster(dump.DumpMaster):
    def __init__(self, settings: options.Options, *, outing: Outing, browser_errors: IO[bytes]) -> None:
        super().__init__(settings, with_dumper=True)
        self.failure: str | None = None
        self._outing, self._browser_errors = outing, browser_errors
        self._process: subprocess.Popen[bytes] | None = None
        # Ahead of the scripts, so that unbake sees the headers that the browser will.
        self.addons.chain.insert(0, self.addons.register(Traffic()))  # type: ignore[no-untyped-call]

    async def running(self) -> None:
        await super().running()
        if sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self.shutdown)
        try:
            self._process = self._open_browser()
        except (ValueError, OSError, subprocess.SubprocessError) as error:
            self.failure = str(error)
            self.shutdown()  # type: ignore[no-untyped-call]
        else:
            threading.Thread(target=self._end_with, args=(self._process,), daemon=True).start()

    async def done(self) -> None:
        self.should_exit.set()
        if process := self._process:
            process.terminate()
            try:
                await asyncio.to_thread(process.wait, _QUIT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
        await super().done()

    def _open_browser(self) -> subprocess.Popen[bytes]:
        outing = self._outing
        addresses = self.addons.get("proxyserver").listen_addrs()  # type: ignore[no-untyped-call]
        modes = {mode.partition(":")[0].partition("@")[0] for mode in self.options.mode}
        if [address[0] for address in addresses] != ["127.0.0.1"] or not modes <= {"regular", "upstream"}:
            raise ValueError(
                "browse needs one regular or upstream proxy on 127.0.0.1. Change its mode option"
            )
        port = addresses[0][1]
        authority = Path(self.options.confdir, "mitmproxy-ca-cert.pem").expanduser().absolute()
        prepare = firefox.prepare if outing.browser.is_firefox else chromium.prepare
        # Our *.example.com includes example.com, and a browser's does not.
        domains = [site._replace(host=site.host[2:]) for site in outing.direct if site.host.startswith("*.")]
        direct = [*outing.direct, *domains]
        command = prepare(outing.browser.program, outing.folder / "profile", port, authority, direct)
        process = subprocess.Popen(
            [*command, *outing.browser_flags, address_of(outing.url)],
            stdin=subprocess.DEVNULL,
            stderr=self._browser_errors,
            preexec_fn=_ending_with_us(),
        )
        print(
            f"unbake: {outing.browser.name} is open, through 127.0.0.1:{port}, with its profile in"
            f" {outing.folder}. The dashboard is http://{DASHBOARD_HOST}/. Close the browser or press Ctrl-C"
            " to end both.",
            file=sys.stderr,
        )
        return process

    def _end_with(self, process: subprocess.Popen[bytes]) -> None:
        status = process.wait()
        # Ctrl-C reaches the browser too, and may end it before we hear of it.
        if status not in (0, -signal.SIGINT) and not self.should_exit.is_set():
            errors = self._browser_errors
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
            last_words = errors.read().decode(errors="replace").strip()
            self.failure = f"{self._outing.browser.name} ended with status {status}.\n{last_words}".strip()
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self.shutdown()  # type: ignore[no-untyped-call]


def _ending_with_us() -> Callable[[], object] | None:
    """On Linux, even a proxy that is killed leaves no browser aimed at a port that anyone may take."""
    if sys.platform != "linux":
        return None
    return functools.partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))
