"""Runs a proxy on a free loopback port for one program, until either ends."""

import asyncio
import contextlib
import ctypes
import functools
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mitmproxy import connection, ctx, http, options, tcp
from mitmproxy.net.http.validate import validate_headers
from mitmproxy.proxy.mode_specs import ProxyMode
from mitmproxy.tools import cmdline, dump

from unbake_proxy._connections.clients import is_own
from unbake_proxy._launchers import proxy
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._mitmproxy_internals import add_beside_scripts

_DEFAULTS = {
    "listen_port": "0",
    "validate_inbound_headers": "false",  # SessionAddon does this instead.
    "onboarding": "false",  # No page should offer this authority for the system's store.
    "flow_detail": "0",
    "termlog_verbosity": "warn",
}
_QUIT_SECONDS = 10  # for a browser to save its profile
_POLL_SECONDS = 1
_PR_SET_PDEATHSIG = 1


class RunningProxy(NamedTuple):
    port: int
    authority: Path  # the certificate that the program must trust
    site_log: SiteLog
    dashboard_link: str | None  # holds the secret


Start = Callable[[RunningProxy], subprocess.Popen[bytes]]


def run(
    start: Start,
    flags: Sequence[str],
    defaults: Mapping[str, str],
    is_still_needed: Callable[[], object] = lambda: False,
) -> int | None:
    """Call `start` once the proxy is ready. Return the program's exit status, or None if we ended it.

    `flags` and `defaults` are mitmproxy's. A ValueError or OSError from `start` is raised again here.
    Once the program has ended, the proxy goes on for as long as `is_still_needed()` is true.
    """
    master = proxy.run(
        functools.partial(_Master, start=start, is_still_needed=is_still_needed),
        cmdline.mitmdump,
        ["--listen-host=127.0.0.1", *flags],
        {**_DEFAULTS, **defaults},
    )
    if master.error:
        raise master.error
    return master.status


def start_program(command: Sequence[str], **popen_arguments: Any) -> subprocess.Popen[bytes]:
    """On Linux the program ends if the proxy is killed, since any user could then take the proxy's port."""
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        popen_arguments["preexec_fn"] = functools.partial(prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))
    return subprocess.Popen(command, **popen_arguments)


class _Master(dump.DumpMaster):
    def __init__(
        self, settings: options.Options, *, start: Start, is_still_needed: Callable[[], object]
    ) -> None:
        super().__init__(settings)
        self.error: Exception | None = None
        self.status: int | None = None
        self._start, self._is_still_needed = start, is_still_needed
        self._process: subprocess.Popen[bytes] | None = None
        # It runs before unbake, which must see the same headers as the program.
        add_beside_scripts(SessionAddon(), after=False)

    async def running(self) -> None:
        await super().running()
        if sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self.shutdown)
        try:
            self._process = self._start(self._describe())
        except (ValueError, OSError) as error:
            self.error = error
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

    def _describe(self) -> RunningProxy:
        addons: Any = self.addons
        addresses = addons.get("proxyserver").listen_addrs()
        modes = {ProxyMode.parse(spec).type_name for spec in self.options.mode}
        if [address[0] for address in addresses] != ["127.0.0.1"] or not modes <= {"regular", "upstream"}:
            raise ValueError("this command needs one regular or upstream proxy on 127.0.0.1. Change the mode")
        authority = Path(self.options.confdir, "mitmproxy-ca-cert.pem").expanduser().absolute()
        unbake = addons.get("unbake")
        link = None if unbake.settings.dashboard == "off" else unbake.dashboard.proxy_link
        return RunningProxy(addresses[0][1], authority, unbake.site_log, link)

    def _end_with(self, process: subprocess.Popen[bytes]) -> None:
        status = process.wait()
        while self._is_still_needed():
            time.sleep(_POLL_SECONDS)
        if not self.should_exit.is_set():
            self.status = status
        with contextlib.suppress(RuntimeError):  # The event loop has closed.
            self.shutdown()  # type: ignore[no-untyped-call]


class SessionAddon:
    """Accepts the malformed responses of old devices safely, and keeps no WebSocket or TCP messages."""

    async def client_connected(self, client: connection.Client) -> None:
        # Other users must not borrow the upstream password. We ask for none, as Java could not send it.
        if ctx.options.upstream_auth and not await asyncio.to_thread(is_own, client):
            client.error = "this proxy serves only the user who started it"

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if not _is_well_formed(flow.request) and flow.killable:  # No browser sends such a request.
            flow.kill()  # type: ignore[no-untyped-call]

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        response = flow.response
        if response is None or response.is_http2 or response.status_code == 101 or _is_well_formed(response):
            return
        if "transfer-encoding" in response.headers:
            response.headers.pop("content-length", None)  # RFC 9112, section 6.3
        # The browser may see the body end elsewhere than we do. The rest must not pass for its next response.
        response.headers.pop("proxy-connection", None)
        response.headers.pop("connection", None)
        response.headers.insert(0, "Connection", "close")

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        if flow.websocket:
            del flow.websocket.messages[:-1]

    def tcp_message(self, flow: tcp.TCPFlow) -> None:
        del flow.messages[:-1]


def _is_well_formed(message: http.Message) -> bool:
    try:
        validate_headers(message)
    except ValueError:
        return False
    return True
