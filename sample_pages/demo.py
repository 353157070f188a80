"""Serve the sample pages and an old site on loopback, directly and through the proxy: `make demo`."""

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
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import parse_qs, urlsplit

from sample_pages import old_site
from sample_pages.old_site import Exhibit, Reply

_FOLDER = Path(__file__).resolve().parent
_SAMPLES = {
    sample["file"]: Exhibit(
        Path(sample["file"]).stem,
        f"A page in {sample['encoding']} that does not say so",
        "Both sides ask one server for the same bytes. Your browser guesses some of these right by itself.",
    )
    for sample in json.loads((_FOLDER / "manifest.json").read_bytes())
}
_LOOPBACK = "127.0.0.1"
_MITMDUMP = (sys.executable, "-c", "from mitmproxy.tools.main import mitmdump; mitmdump()")
_MAX_FORM_BYTES = 4096


class _Site(ThreadingHTTPServer):
    proxy_ports: dict[str, int]  # by mode
    club: "_Site"  # The guest book's own site. An ASCII page follows its site only if all its pages agree.


class _Pages(BaseHTTPRequestHandler):
    server: _Site

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        name = url.path[1:]
        if not name and hasattr(self.server, "club"):
            chosen = parse_qs(url.query).get("page", [""])[0]
            self._send(Reply(_comparison(chosen, self.server).encode(), "text/html; charset=utf-8"))
        elif name in _SAMPLES:
            self._send(Reply((_FOLDER / name).read_bytes()))
        elif name in old_site.FILES:
            self._send(old_site.FILES[name])
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if self.path == "/sign" and length.isdecimal() and int(length) <= _MAX_FORM_BYTES:
            self._send(old_site.signed(self.rfile.read(int(length))))
        else:
            self.send_error(HTTPStatus.BAD_REQUEST)

    def _send(self, reply: Reply) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.send_header("Cache-Control", "no-store")
        if reply.file_name:
            self.send_header(
                "Content-Disposition", f'attachment; filename="{reply.file_name.decode("latin-1")}"'
            )
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, format: str, *details: object) -> None:
        """The proxy's lines are the ones worth reading."""


def _comparison(chosen: str, site: _Site) -> str:
    exhibits = _SAMPLES | old_site.EXHIBITS
    if chosen not in exhibits:
        chosen = next(iter(exhibits))
    shown = exhibits[chosen]
    site = site.club if chosen == "club" else site

    def links(group: dict[str, Exhibit]) -> str:
        return "\n".join(
            f'<a href="/?page={path}"{" aria-current=page" * (path == chosen)}>{each.name}</a>'
            for path, each in group.items()
        )

    return Template((_FOLDER / "demo.template").read_text("utf-8")).substitute(
        samples=links(_SAMPLES),
        old_site=links(old_site.EXHIBITS),
        title=html.escape(shown.title),
        note=html.escape(shown.note),
        mode=", in mend mode" * (shown.mode == "mend"),
        before=f"http://{_LOOPBACK}:{site.server_port}/{chosen}",
        after=f"http://{_LOOPBACK}:{site.proxy_ports[shown.mode]}/{chosen}",
    )


def _free_ports(*names: str) -> dict[str, int]:
    with contextlib.ExitStack() as stack:
        return {
            name: stack.enter_context(socket.create_server((_LOOPBACK, 0))).getsockname()[1] for name in names
        }


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0


@contextlib.contextmanager
def _proxy(site: _Site, mode: str) -> Iterator[subprocess.Popen[bytes]]:
    """A reverse proxy needs no browser setting, and this one leaves no log or certificate behind."""
    with tempfile.TemporaryDirectory() as confdir:
        flags = [
            f"--mode=reverse:http://{_LOOPBACK}:{each.server_port}@{_LOOPBACK}:{each.proxy_ports[mode]}"
            for each in (site, site.club)
            if mode in each.proxy_ports
        ]
        settings = (f"confdir={confdir}", f"unbake_mode={mode}", "unbake_db=off", "unbake_dashboard=off")
        for setting in (*settings, "flow_detail=0"):
            flags += ["--set", setting]
        with subprocess.Popen([*_MITMDUMP, "-s", str(_FOLDER.parent / "addon.py"), *flags]) as proxy:
            try:
                yield proxy
            finally:
                proxy.kill()  # It has nothing to save.


def main() -> int:
    parser = argparse.ArgumentParser("make demo", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="of the pages (default: any free one)")
    port = parser.parse_args().port
    try:
        site = _Site((_LOOPBACK, port), _Pages)
    except (OSError, OverflowError) as error:
        parser.error(f"cannot listen on port {port}: {error}")
    site.club = _Site((_LOOPBACK, 0), _Pages)
    ports = _free_ports("repair", "mend", "club")
    site.proxy_ports = {"repair": ports["repair"], "mend": ports["mend"]}
    site.club.proxy_ports = {"repair": ports["club"]}
    for each in (site, site.club):
        threading.Thread(target=each.serve_forever, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with (
        contextlib.suppress(KeyboardInterrupt),
        _proxy(site, "repair") as repair,
        _proxy(site, "mend") as mend,
    ):
        is_ready = False
        while repair.poll() is None and mend.poll() is None:
            if not is_ready and (is_ready := all(map(_is_listening, ports.values()))):
                # A frame of the same origin would inherit this page's encoding, so the two names differ.
                print(
                    f"\nOpen http://localhost:{site.server_port}/ in a browser. Ctrl-C stops.\n", flush=True
                )
            time.sleep(0.1)
        return repair.returncode or mend.returncode or 0
    return 0


if __name__ == "__main__":
    sys.exit(main())
