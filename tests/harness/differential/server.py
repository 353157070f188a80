"""Serves many scenes at once, each under host names of its own, over HTTP/1, TLS and HTTP/2."""

import asyncio
import contextlib
import itertools
import re
import ssl
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote_to_bytes

import brotli  # type: ignore[import-untyped]
import h2.config
import h2.connection
import h2.errors
import h2.events
import h2.exceptions
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from mitmproxy import certs
from mitmproxy.net import encoding as codings

from tests.harness.differential.scene import Response, Scene

DOMAIN = "scenes.test"
# Browsers guess by the top-level domain. No one can register a name with an underscore under a country's.
COUNTRY_DOMAIN = "scenes_test"
# A path under this is redirected to the site's second host, which is another origin.
ELSEWHERE = "/elsewhere"
# What comes to this path is kept, and answered with 204 so that the page stays.
INBOX = "/send"
_NOT_FOUND = Response(b"", None, status=404)
_CLAIMED_BEYOND_A_CUT = 100  # bytes

_Talk = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


@dataclass
class Site:
    url: str
    files: Mapping[str, Response]
    inbox: asyncio.Queue[bytes] = field(default_factory=asyncio.Queue)
    revalidated: set[str] = field(default_factory=set)  # the paths that were answered with 304


@dataclass
class _Transfer:
    """A response as it goes on the wire."""

    response: Response

    def __post_init__(self) -> None:
        body, pauses, cut_at = self.response.body, self.response.pauses, self.response.cut_at
        self.is_cut = cut_at is not None
        end = len(body) if cut_at is None else cut_at
        offsets = [0, *sorted(offset for offset in pauses if offset <= end), end]
        pieces = [body[start:stop] for start, stop in itertools.pairwise(offsets)]
        self.pieces = _compressed(pieces, self.response.coding, is_whole=not self.is_cut)
        self.waits = [0, *(pauses[offset] for offset in offsets[1:-1])]
        unsent = (len(body) - end or _CLAIMED_BEYOND_A_CUT) if self.is_cut else 0
        self.length = sum(map(len, self.pieces)) + unsent

    def headers(self) -> list[tuple[str, str]]:
        response = self.response
        named = {
            "Content-Type": response.content_type,
            "Content-Encoding": response.coding,
            "Content-Length": str(self.length) if response.framing in ("length", "HTTP/1.0") else None,
            "Accept-Ranges": "bytes" if response.serves_ranges else None,
            "ETag": '"1"' if response.serves_ranges or response.is_revalidated else None,
            "Cache-Control": "no-cache" if response.is_revalidated else None,
        }
        return [*((name, value) for name, value in named.items() if value), *response.headers]

    async def flow(self) -> AsyncIterator[bytes]:
        for wait, piece in zip(self.waits, self.pieces, strict=True):
            if wait:
                await asyncio.sleep(wait)
            if piece:
                yield piece


def _compressed(pieces: list[bytes], coding: str | None, *, is_whole: bool) -> list[bytes]:
    """Each piece is flushed, so that a client can read it during the pause that follows."""
    if coding is None:
        return pieces
    if coding == "zstd":
        return [codings.encode(piece, "zstd") if piece else b"" for piece in pieces]
    if coding == "br":
        packer = brotli.Compressor(quality=4)
        packed = [packer.process(piece) + packer.flush() for piece in pieces]
        end = packer.finish()
    else:
        deflater = zlib.compressobj(wbits=31 if coding == "gzip" else 15)
        packed = [deflater.compress(piece) + deflater.flush(zlib.Z_SYNC_FLUSH) for piece in pieces]
        end = deflater.flush()
    return [*packed[:-1], packed[-1] + (end if is_whole else b"")]


def _write_certificate(folder: Path) -> Path:
    """With its key. This also makes the authority in `folder`, which the proxies then share."""
    entry = certs.CertStore.from_store(folder, "mitmproxy", 2048).get_cert(
        DOMAIN, [x509.DNSName(f"*.{DOMAIN}")]
    )
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "server.pem").write_bytes(entry.cert.to_pem() + entry.privatekey.private_bytes(*form))
    return folder / "server.pem"


def _tls(certificate: Path, protocol: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    context.set_alpn_protocols([protocol])
    return context


class Server:
    def __init__(self) -> None:
        self.ports: dict[str, int] = {}  # by protocol
        self._sites: dict[str, Site] = {}
        self._serials = itertools.count()
        self._talks: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def listening(self, folder: Path) -> AsyncIterator[None]:
        certificate = _write_certificate(folder)
        contexts = {"http": None, "https": _tls(certificate, "http/1.1"), "h2": _tls(certificate, "h2")}
        listeners = []
        for protocol, context in contexts.items():
            listeners.append(await asyncio.start_server(self._accept, "127.0.0.1", 0, ssl=context))
            self.ports[protocol] = listeners[-1].sockets[0].getsockname()[1]
        try:
            yield
        finally:
            for listener in listeners:
                listener.close()
            for talk in self._talks:
                talk.cancel()
            await asyncio.gather(*self._talks, return_exceptions=True)

    @contextlib.contextmanager
    def site(self, scene: Scene, route: str) -> Iterator[Site]:
        """A site that no browser or proxy has seen. Its name starts with `route`."""
        name = f"{route}-{next(self._serials)}"
        scheme = "http" if scene.protocol == "http" else "https"
        domain = f"{COUNTRY_DOMAIN}.{scene.country}" if scene.country else DOMAIN
        self._sites[name] = Site(f"{scheme}://{name}.{domain}:{self.ports[scene.protocol]}", scene.files)
        try:
            yield self._sites[name]
        finally:
            del self._sites[name]

    def _answer(self, target: str, headers: Mapping[str, str], body: bytes) -> _Transfer:
        site = self._sites.get(headers.get("host", "").partition(".")[0].removesuffix("-2nd"))
        path, _, query = target.partition("?")
        if site is None:
            return _Transfer(_NOT_FOUND)
        if path == INBOX:
            site.inbox.put_nowait(unquote_to_bytes((body or query.encode("latin-1")).removeprefix(b"q=")))
            return _Transfer(Response(b"", None, status=204))
        if path.startswith(ELSEWHERE):
            location = site.url.replace(".", "-2nd.", 1) + path.removeprefix(ELSEWHERE)
            return _Transfer(Response(b"", None, [("Location", location)], 302))
        response = site.files.get(path, _NOT_FOUND)
        if response.is_revalidated and "if-none-match" in headers:
            site.revalidated.add(path)
            return _Transfer(
                Response(b"", response.content_type, status=304, framing="none", is_revalidated=True)
            )
        if response.serves_ranges and (wanted := re.fullmatch(r"bytes=(\d+)-", headers.get("range", ""))):
            start, size = int(wanted[1]), len(response.body)
            if start >= size:
                return _Transfer(Response(b"", None, [("Content-Range", f"bytes */{size}")], 416))
            fields = [*response.headers, ("Content-Range", f"bytes {start}-{size - 1}/{size}")]
            rest = response.body[start:]
            response = replace(response, body=rest, headers=fields, status=206, pauses={}, cut_at=None)
        return _Transfer(response)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def talk() -> None:
            tls = writer.get_extra_info("ssl_object")
            speak: _Talk = self._http2 if tls and tls.selected_alpn_protocol() == "h2" else self._http1
            # Clients hang up at will.
            with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, h2.exceptions.H2Error):
                await speak(reader, writer)

        task = asyncio.create_task(talk())
        self._talks.add(task)
        task.add_done_callback(self._talks.discard)

    async def _http1(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while True:
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
            asked = {name.lower(): value.strip() for name, _, value in (x.partition(":") for x in lines)}
            body = await reader.readexactly(int(asked.get("content-length", 0)))
            transfer = self._answer(first.split()[1], asked, body)
            framing = transfer.response.framing
            framed = {"chunked": [("Transfer-Encoding", "chunked")], "close": [("Connection", "close")]}
            head = [
                f"{'HTTP/1.0' if framing == 'HTTP/1.0' else 'HTTP/1.1'} {transfer.response.status} Status",
                *(f"{name}: {value}" for name, value in transfer.headers() + framed.get(framing, [])),
            ]
            writer.write("\r\n".join([*head, "", ""]).encode("latin-1"))
            async for piece in transfer.flow():
                writer.write(b"%x\r\n%s\r\n" % (len(piece), piece) if framing == "chunked" else piece)
                await writer.drain()
            if transfer.is_cut or framing in ("close", "HTTP/1.0"):
                return
            if framing == "chunked":
                writer.write(b"0\r\n\r\n")

    async def _http2(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = h2.connection.H2Connection(h2.config.H2Configuration(False, header_encoding="latin-1"))
        link.initiate_connection()
        requests: dict[int, tuple[dict[str, str], bytearray]] = {}
        has_read = asyncio.Event()

        def flush() -> None:
            if not writer.is_closing():
                writer.write(link.data_to_send())

        async def send(stream: int, transfer: _Transfer) -> None:
            fields = [(":status", str(transfer.response.status)), *transfer.headers()]
            with contextlib.suppress(h2.exceptions.H2Error):
                link.send_headers(
                    stream, [(name.encode(), value.encode("latin-1")) for name, value in fields]
                )
                flush()
                async for piece in transfer.flow():
                    while piece:
                        while not (room := link.local_flow_control_window(stream)):
                            has_read.clear()
                            await has_read.wait()
                        size = min(room, link.max_outbound_frame_size)
                        link.send_data(stream, piece[:size])
                        piece = piece[size:]
                        flush()
                if transfer.is_cut:
                    link.reset_stream(stream, h2.errors.ErrorCodes.INTERNAL_ERROR)
                else:
                    link.end_stream(stream)
                flush()

        senders = []
        try:
            flush()
            while data := await reader.read(65536):
                for event in link.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        asked = {str(name): str(value) for name, value in event.headers}
                        requests[event.stream_id] = asked | {"host": asked[":authority"]}, bytearray()
                    elif isinstance(event, h2.events.DataReceived):
                        requests[event.stream_id][1].extend(event.data)
                    elif isinstance(event, h2.events.StreamEnded):
                        asked, body = requests.pop(event.stream_id)
                        transfer = self._answer(asked[":path"], asked, bytes(body))
                        senders.append(asyncio.create_task(send(event.stream_id, transfer)))
                has_read.set()
                flush()
        finally:
            for sender in senders:
                sender.cancel()
