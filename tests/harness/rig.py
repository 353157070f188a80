"""Real parts on loopback for the proxy's benchmarks and tests: a web server and a mitmdump process."""

import contextlib
import os
import re
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from http.client import HTTPConnection
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple, Self

from mitmproxy import certs

from unbake_proxy._log.decision import Decision
from unbake_proxy._log.store import Store

ROOT = Path(__file__).resolve().parents[2]
MITMDUMP = (sys.executable, "-c", "from mitmproxy.tools.main import mitmdump; mitmdump()")
WITH_ADDON = (*MITMDUMP, "-s", str(ROOT / "addon.py"))
UNBAKE_PROXY = (sys.executable, "-c", "from unbake_proxy._cli import main; raise SystemExit(main())")
_START_SECONDS = 180


class Reply(NamedTuple):
    """A body of bytes gets a Content-Length. An iterable is chunked, unless the headers give a length."""

    body: bytes | Iterable[bytes]
    headers: Sequence[tuple[str, str]] = (("Content-Type", "text/html"),)
    status: int = 200


Route = Reply | Callable[[dict[str, str]], Reply]


def tls_context(folder: Path) -> ssl.SSLContext:
    """A server's side of TLS, with a throwaway certificate."""
    certs.CertStore.from_store(folder, "origin", 2048)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "origin-ca.pem")
    return context


class Origin(socketserver.ThreadingTCPServer):
    """An HTTP/1.1 server that sends what its routes say. A callable route gets the request's headers."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tls = tls
        self.port: int = self.server_address[1]
        self.routes: dict[str, Route] = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def serve(self, route: Route, *, host: str = "127.0.0.1", path: str | None = None) -> str:
        """Add a route and return its URL."""
        path = path or f"/{len(self.routes)}"
        self.routes[path] = route
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}{path}"

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    server: Origin

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # Tests hang up at will, on both sides.
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.server.tls:
                self.request = self.server.tls.wrap_socket(self.request, server_side=True)
            with self.request, self.request.makefile("rb") as lines:
                head: list[str] = []
                for line in lines:
                    if line.strip():
                        head.append(line.decode("latin-1"))
                    else:
                        self._answer(head, lines)
                        head = []

    def _answer(self, head: list[str], upload: BufferedIOBase) -> None:
        method, target, _ = head[0].split()
        asked = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in head[1:])}
        unread = int(asked.get("content-length", 0))
        while unread and (piece := upload.read(min(unread, 1 << 20))):
            unread -= len(piece)
        route = self.server.routes.get(re.split("[?;]", target)[0], Reply(b"", (), 404))
        body, headers, status = route if isinstance(route, Reply) else route(asked | {":path": target})
        is_framed = status in (101, 204, 304) or any(name.lower() == "content-length" for name, _ in headers)
        if not is_framed:
            framing = (
                ("Content-Length", str(len(body)))
                if isinstance(body, bytes)
                else ("Transfer-Encoding", "chunked")
            )
            headers = [*headers, framing]
        lines = [f"HTTP/1.1 {status} Status", *(f"{name}: {value}" for name, value in headers), "", ""]
        start = "\r\n".join(lines).encode("latin-1")
        if method == "HEAD" or isinstance(body, bytes):
            self.request.sendall(start + (body if isinstance(body, bytes) and method != "HEAD" else b""))
            return
        self.request.sendall(start)
        for chunk in filter(None, body):
            self.request.sendall(chunk if is_framed else b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if not is_framed:
            self.request.sendall(b"0\r\n\r\n")


class Proxy:
    """A mitmdump on a free loopback port that can reach only `ports`, with its files in `folder`."""

    def __init__(
        self,
        folder: Path,
        *flags: str,
        ports: Iterable[int] = (),
        command: Sequence[str] = WITH_ADDON,
        confdir: Path | None = None,
        terminal: int | None = None,  # a pseudo-terminal to run on, in place of the output file
        **options: object,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.db = Path(str(options.setdefault("unbake_db", folder / "sites.db")))
        self.confdir = confdir or folder / "mitmproxy"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._output = folder / f"output-{self.port}.txt"
        settings = [f"{name}={value}" for name, value in {"confdir": self.confdir, **options}.items()]
        settings += [f"fence_ports={port}" for port in ports]
        # A reverse proxy can reach only its one server.
        fence = (
            []
            if any(flag.startswith("reverse:") for flag in flags)
            else ["-s", str(ROOT / "tests/harness/fence.py")]
        )
        arguments = [
            *command,
            *fence,
            *(["-s", str(ROOT / "tests/harness/stop.py")] if sys.platform == "win32" else []),
            "--listen-host",
            "127.0.0.1",
            "-p",
            str(self.port),
            "--ssl-insecure",
            *flags,
        ]
        arguments += [word for setting in settings for word in ("--set", setting)]
        self._arguments, self._terminal = arguments, terminal
        self._start()

    def _start(self) -> None:
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(
                self._arguments,
                stdin=self._terminal or subprocess.DEVNULL,
                stdout=self._terminal or output,
                stderr=subprocess.STDOUT,
                cwd=self._output.parent,
                env=os.environ
                | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "TERM": "xterm", "LANG": "C.UTF-8"},
            )

    def restart(self) -> None:
        self.__exit__()
        self._start()
        self.__enter__()

    def __enter__(self) -> Self:
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.05)
        self.process.kill()
        raise RuntimeError(f"the proxy did not start:\n{self.output()}")

    def __exit__(self, *details: object) -> None:
        if sys.platform == "win32":
            self._output.with_name(f"stop-{self.process.pid}").touch()
        else:
            self.process.terminate()
        try:
            self.process.wait(_START_SECONDS)
        finally:
            self.process.kill()
            self._output.with_name(f"stop-{self.process.pid}").unlink(missing_ok=True)

    def get(self, url: str, headers: dict[str, str] | None = None) -> Reply:
        """Fetch an http URL through the proxy."""
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=_START_SECONDS)) as connection:
            connection.request("GET", url, headers=headers or {})
            response = connection.getresponse()
            return Reply(response.read(), response.getheaders(), response.status)

    def decisions(self) -> list[Decision]:
        """What the database holds, which is everything once the proxy has stopped."""
        with contextlib.closing(Store(self.db)) as store:
            return list(store.decisions().values())

    def output(self) -> str:
        return self._output.read_text(errors="replace")

    def peak_megabytes(self) -> float:
        """The most memory that the process has held. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
