"""Serve the sample pages with no label on loopback, directly and through the proxy: `make demo`."""

import argparse
import contextlib
import html
import json
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import parse_qs, urlsplit

_FOLDER = Path(__file__).resolve().parent
_SAMPLES = {sample["file"]: sample for sample in json.loads((_FOLDER / "manifest.json").read_bytes())}
_LOOPBACK = "127.0.0.1"
_MITMDUMP = (sys.executable, "-c", "from mitmproxy.tools.main import mitmdump; mitmdump()")


class _Site(ThreadingHTTPServer):
    proxy_port: int


class _Pages(BaseHTTPRequestHandler):
    server: _Site

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/":
            chosen = parse_qs(url.query).get("page", [""])[0]
            self._send(_comparison(chosen, self.server).encode(), "text/html; charset=utf-8")
        elif url.path[1:] in _SAMPLES:
            self._send((_FOLDER / url.path[1:]).read_bytes(), "text/html")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, body: bytes, content_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *details: object) -> None:
        """The proxy's lines are the ones worth reading."""


def _comparison(chosen: str, site: _Site) -> str:
    sample = _SAMPLES.get(chosen) or next(iter(_SAMPLES.values()))
    links = [
        f'<a href="/?page={name}"{" aria-current=page" * (each is sample)}>{Path(name).stem}</a>'
        for name, each in _SAMPLES.items()
    ]
    return Template((_FOLDER / "demo.template").read_text("utf-8")).substitute(
        links="\n".join(links),
        encoding=html.escape(sample["encoding"]),
        before=f"http://{_LOOPBACK}:{site.server_port}/{sample['file']}",
        after=f"http://{_LOOPBACK}:{site.proxy_port}/{sample['file']}",
    )


def _free_port() -> int:
    with socket.create_server((_LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0


def main() -> int:
    parser = argparse.ArgumentParser("make demo", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="of the pages (default: any free one)")
    port = parser.parse_args().port
    try:
        site = _Site((_LOOPBACK, port), _Pages)
    except (OSError, OverflowError) as error:
        parser.error(f"cannot listen on port {port}: {error}")
    site.proxy_port = _free_port()
    threading.Thread(target=site.serve_forever, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with tempfile.TemporaryDirectory() as confdir:
        # A reverse proxy needs no browser setting, and the demo leaves no log or certificate behind.
        flags = ["--mode", f"reverse:http://{_LOOPBACK}:{site.server_port}@{_LOOPBACK}:{site.proxy_port}"]
        for setting in (f"confdir={confdir}", "unbake_db=off", "unbake_dashboard=off", "flow_detail=0"):
            flags += ["--set", setting]
        proxy = subprocess.Popen([*_MITMDUMP, "-s", str(_FOLDER.parent / "addon.py"), *flags])
        with contextlib.suppress(KeyboardInterrupt):
            while proxy.poll() is None and not _is_listening(site.proxy_port):
                time.sleep(0.1)
            if proxy.poll() is None:
                # A frame of the same origin would inherit this page's encoding, so the two names differ.
                print(
                    f"\nOpen http://localhost:{site.server_port}/ in a browser. Ctrl-C stops.\n", flush=True
                )
            return proxy.wait()
        proxy.kill()  # It has nothing to save.
        proxy.wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
