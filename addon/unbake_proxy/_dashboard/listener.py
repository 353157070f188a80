"""A server on loopback for the dashboard. Reverse mode needs it, as the proxy then serves only one site."""

import socket
import threading
from urllib.parse import urlsplit

import flask
from werkzeug.serving import WSGIRequestHandler, make_server

from unbake_proxy._connections.clients import is_loopback

# How soon the server notices that it is to stop.
_POLL_SECONDS = 0.1


class Listener:
    def __init__(self, address: tuple[str, int], app: flask.Flask) -> None:
        """Raises OSError where the address is taken."""
        host = address[0]
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        # We bind the socket, since werkzeug ends the process if it cannot.
        with socket.create_server(address, family=family) as bound:
            port = bound.getsockname()[1]
            self._server = make_server(host, port, app, True, request_handler=_Handler, fd=bound.fileno())
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}/" if port == 80 else f"http://{name}:{port}/"
        self.addresses = {(host, port), ("localhost", port)}
        threading.Thread(
            target=self._server.serve_forever, args=(_POLL_SECONDS,), name="unbake dashboard", daemon=True
        ).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


class _Handler(WSGIRequestHandler):
    timeout = 60  # seconds that an idle connection holds its thread

    def log(self, type: str, message: str, *args: object) -> None:
        """Log nothing, since requests hold the secret and the names of sites."""


def parse_address(text: str) -> tuple[str, int] | None:
    """A port, or a loopback host and a port. None for no address."""
    typed = text.strip().lower()
    if typed in ("", "off", "none", "false"):
        return None
    try:
        url = urlsplit(f"//:{typed}" if typed.isdigit() else f"//{typed.removeprefix('http://')}")
        host = "127.0.0.1" if url.hostname in (None, "localhost") else str(url.hostname)
        if url.port is not None and is_loopback(host):
            return host, url.port
    except ValueError:
        pass
    raise ValueError(f"it must be a port or a loopback address, such as 8081 or 127.0.0.1:8081, not {text!a}")
