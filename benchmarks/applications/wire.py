"""Records HTTP/1.1 on both sides of the proxy, to find what it changed without asking it."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import h11


class Response(NamedTuple):
    request: str
    status: int
    headers: list[str]
    body: bytes
    is_complete: bool  # False if the browser hung up first


class Recorder(socketserver.ThreadingTCPServer):
    """Relays connections to a loopback port, and keeps their bytes."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = target
        self.port: int = self.server_address[1]
        self.connections: list[tuple[bytearray, bytearray]] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()

    def take(self) -> list[Response]:
        """The responses on the connections that were opened since the last call."""
        taken, self.connections = self.connections, []
        return [each for sent, received in taken for each in _responses(bytes(sent), bytes(received))]


class _Relay(socketserver.BaseRequestHandler):
    server: Recorder

    def handle(self) -> None:
        sent, received = bytearray(), bytearray()
        self.server.connections.append((sent, received))
        with socket.create_connection(("127.0.0.1", self.server.target)) as target:
            back = threading.Thread(target=_pump, args=(target, self.request, received), daemon=True)
            back.start()
            _pump(self.request, target, sent)
            back.join()


def _pump(source: socket.socket, sink: socket.socket, record: bytearray) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            record += data
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _responses(sent: bytes, received: bytes) -> Iterator[Response]:
    """Each exchange gets new parsers, since some servers keep a connection that HTTP/1.0 would close."""
    while sent and received:
        server, client = h11.Connection(h11.SERVER), h11.Connection(h11.CLIENT, 1 << 20)
        request, _, is_complete, sent = _message(server, sent)
        if not (isinstance(request, h11.Request) and is_complete) or request.method == b"CONNECT":
            return
        if b"upgrade" in dict(request.headers):  # a WebSocket
            return
        client.send(h11.Request(method=request.method, target="/", headers=[("Host", "a")]))
        response, body, is_complete, received = _message(client, received)
        if not isinstance(response, h11.Response):
            return
        url = urlsplit(request.target.decode("latin-1"))
        name = f"{request.method.decode()} {url.path}{'?' * bool(url.query)}{url.query}"
        headers = [(b"%b: %b" % field).decode("latin-1") for field in response.headers.raw_items()]
        yield Response(name, response.status_code, headers, body, is_complete)


def _message(parser: h11.Connection, data: bytes) -> tuple[object, bytes, bool, bytes]:
    """The first message's head and body, whether it is complete, and the bytes after it."""
    parser.receive_data(data)
    parser.receive_data(b"")
    head, body = None, b""
    with contextlib.suppress(h11.RemoteProtocolError):  # It was cut short.
        while not isinstance(event := parser.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
            if isinstance(event, h11.Data):
                body += event.data
            else:
                head = event
        return head, body, True, parser.trailing_data[0]
    return head, body, False, b""


def changes(served: list[Response], delivered: list[Response]) -> Iterator[tuple[str, str]]:
    """For each delivered response that the server did not send like that: its request, and the difference."""
    for new in delivered:
        differences = [_difference(old, new) for old in served if old.request == new.request]
        if closest := min(differences, key=len, default=["the proxy's own response"]):
            yield new.request, "; ".join(closest)


def _difference(old: Response, new: Response) -> list[str]:
    found = [f"status {old.status} to {new.status}"] if old.status != new.status else []
    found += [f"-{header}" for header in old.headers if header not in new.headers]
    found += [f"+{header}" for header in new.headers if header not in old.headers]
    is_same_body = old.body == new.body if new.is_complete else old.body.startswith(new.body)
    return found if is_same_body else [*found, "a new body"]
