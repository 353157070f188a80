"""Every use of mitmproxy's private parts. `check` says at start whether this mitmproxy has them."""

import asyncio
import functools
import operator
import re
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import aioquic.tls
from cryptography import x509
from hyperframe.frame import GoAwayFrame
from mitmproxy import addons, connection, ctx, http, net, optmanager, proxy, tls, version
from mitmproxy.proxy import layers
from mitmproxy.proxy.context import Context

from unbake._for_proxy import Body

_http: Any = layers.http
_NEEDED = (
    (_http, "RequestData RequestEndOfMessage RequestProtocolError"),
    (_http, "ResponseData ResponseEndOfMessage ResponseProtocolError"),
    (_http, "_base.format_error _http1.format_error _http2.format_error _http3.format_error"),
    (_http, "Http1Client.read_headers _http2.BufferedH2Connection._prepare_for_sending"),
    (net, "tls.create_proxy_server_context"),
    (aioquic, "tls.verify_certificate"),
    (proxy, "server.ConnectionHandler.close_connection"),
    (addons, "tlsconfig.TlsConfig.tls_start_server upstream_auth.UpstreamAuth.requestheaders"),
    (optmanager, "_UnconvertedStrings"),
    (ctx, "options.deferred master.addons.chain"),
)


def check() -> None:
    """Raise ValueError if this mitmproxy lacks a part that we use."""
    try:
        client = connection.Client(peername=("", 0), sockname=("", 0))
        layer = _http.HttpLayer(Context(client, ctx.options), _http.HTTPMode.regular)
        for owner, names in (*_NEEDED, (layer, "streams connections _paused_event_queue")):
            operator.attrgetter(*names.split())(owner)
    except (AttributeError, TypeError) as error:
        raise ValueError(
            f"mitmproxy {version.VERSION} lacks a part that unbake needs ({error})."
            " Install one that has it: pip install 'mitmproxy>=11,<13'"
        ) from None


def _addon(name: str) -> Any:
    return ctx.master.addons.get(name)  # type: ignore[no-untyped-call]


# Bodies that are still arriving


class Arrivals(deque[object]):
    """Shows how much of a body has arrived while the hook for its headers is still open.

    mitmproxy makes an addon choose between buffering and streaming before it shows any of the body. But it
    goes on reading while a hook waits, and queues what it reads. This queue takes the place of that private
    one. The events and their order stay as they are.
    """

    def __init__(self, queued: Iterable[object], data_event: Any, end_event: Any) -> None:
        super().__init__()
        self.size = 0
        self.is_whole = False
        self.has_failed = False
        self._data_event, self._end_event = data_event, end_event
        self._since = time.monotonic()
        self._next_event: asyncio.Future[None] | None = None
        self._seen = 0
        for event in queued:
            self.append(event)

    def append(self, event: object) -> None:
        super().append(event)
        if isinstance(event, self._data_event):
            if not self.size:
                self._since = time.monotonic()
            self.size += len(event.data)
        elif isinstance(event, self._end_event):
            self.is_whole = True
        elif isinstance(event, (_http.RequestProtocolError, _http.ResponseProtocolError)):
            self.has_failed = True
        self._wake()

    @property
    def is_over(self) -> bool:
        return self.is_whole or self.has_failed

    @property
    def waited(self) -> float:
        """Seconds since the first byte or, until there is one, since the headers."""
        return time.monotonic() - self._since

    def body(self) -> Body:
        data = b"".join(event.data for event in self if isinstance(event, self._data_event))
        return Body(data, "end" if self.is_whole else "damage" if self.has_failed else "unarrived")

    async def wait(self, patience: float | None = None) -> None:
        """Return once something has come since the last call, or when `waited` reaches `patience`."""
        if len(self) == self._seen:
            loop = asyncio.get_running_loop()
            self._next_event = loop.create_future()
            timer = None if patience is None else loop.call_later(patience - self.waited, self._wake)
            await self._next_event
            if timer:
                timer.cancel()
        self._seen = len(self)

    def _wake(self) -> None:
        if self._next_event and not self._next_event.done():
            self._next_event.set_result(None)


def watch(flow: http.HTTPFlow) -> Arrivals:
    """Watch the response's body or, before there is a response, the request's.

    Raises LookupError for a replayed flow, which has no client connection.
    """
    stream = _find_stream(_addon("proxyserver").connections[flow.client_conn.id].layer.context, flow)
    if stream is None:
        raise LookupError("mitmproxy has no stream for this flow")
    if flow.response is None:
        arrivals = Arrivals(stream._paused_event_queue, _http.RequestData, _http.RequestEndOfMessage)
    else:
        arrivals = Arrivals(stream._paused_event_queue, _http.ResponseData, _http.ResponseEndOfMessage)
    stream._paused_event_queue = arrivals
    return arrivals


def _find_stream(context: Any, flow: http.HTTPFlow) -> Any:
    for layer in context.layers[::-1]:
        if isinstance(layer, _http.HttpLayer):
            for stream in layer.streams.values():
                if getattr(stream, "flow", None) is flow:
                    return stream
                # A CONNECT tunnel has layers of its own.
                is_tunnel = stream.child_layer and stream.context is not context
                if is_tunnel and (found := _find_stream(stream.context, flow)):
                    return found
            break
    return None


# Client connections


def close_when_idle(context: Context, outer_layers: int, *, is_first_try: bool) -> None:
    """Close a client's connection, unless that would cut a form or a download.

    `outer_layers` is the number of layers to skip, such as that of the CONNECT request.
    """
    for layer in context.layers[outer_layers:]:
        if isinstance(layer, _http.HttpLayer):
            http2 = getattr(layer.connections.get(context.client), "h2_conn", None)
            if http2 and is_first_try:
                # The client learns that later streams were not served. h2's own method would end them all.
                http2._prepare_for_sending([GoAwayFrame(0, last_stream_id=http2.highest_inbound_stream_id)])
            flows = (getattr(stream, "flow", None) for stream in layer.streams.values())
            # HTTP/2's flow control may still hold a part of a response whose flow has ended.
            if any(flow and flow.live for flow in flows) or (http2 and http2.open_inbound_streams):
                return
    handler = _addon("proxyserver").connections.get(context.client.id)
    if handler and context.client in handler.transports:
        handler.close_connection(context.client)


# The chain of addons. Each change makes a new list, since a waiting hook may be halfway through the old one.


def add_beside_scripts(addon: object, *, after: bool) -> None:
    chain = ctx.master.addons.chain
    place = chain.index(_addon("scriptloader")) + after
    ctx.master.addons.chain = [*chain[:place], addon, *chain[place:]]


def remove_from_chain(addon: object) -> None:
    ctx.master.addons.chain = [other for other in ctx.master.addons.chain if other is not addon]


def add_upstream_credentials(flow: http.HTTPFlow) -> None:
    """Run mitmproxy's hook for --upstream-auth, for a request that skips the addons after ours."""
    _addon("upstreamauth").requestheaders(flow)


# Connections to servers


def set_up_server_tls(start: tls.TlsData, **overrides: object) -> Any:
    """Run mitmproxy's own hook early, and return the pyOpenSSL connection that it makes.

    That hook runs again after the scripts, and leaves alone a connection that is already made. It takes its
    TLS settings from the options. `overrides` replace some of them, for this connection alone.
    """
    create = net.tls.create_proxy_server_context
    net.tls.create_proxy_server_context = lambda **usual: create(**usual | overrides)  # type: ignore[assignment]
    try:
        _addon("tlsconfig").tls_start_server(start)
    finally:
        net.tls.create_proxy_server_context = create
    return start.ssl_conn


def set_up_server_quic(start: Any, accepts: Callable[[x509.Certificate, str], bool]) -> None:
    """The same for QUIC. `accepts` is asked about a certificate that fails the check, with the reason.

    aioquic has no callback for its check. So we wrap the check, and `accepts` travels to it in `cafile`.
    """
    _addon("tlsconfig").quic_start_server(start)
    start.settings.ca_file = (start.settings.ca_file, accepts)
    aioquic.tls.verify_certificate = _verify_quic  # type: ignore[assignment]


def _verify_quic(*, cafile: Any, _verify: Any = aioquic.tls.verify_certificate, **arguments: Any) -> None:
    cafile, accepts = cafile if isinstance(cafile, tuple) else (cafile, None)
    try:
        _verify(cafile=cafile, **arguments)
    except aioquic.tls.Alert as alert:
        if not (accepts and accepts(arguments["certificate"], str(alert))):
            raise type(alert)(f"Certificate verify failed: {alert}") from None  # as mitmproxy says for TLS


# 101 is no interim response, since it ends HTTP on its connection.
_INTERIM_RESPONSE = re.compile(rb"HTTP/1\.[01] +1(?!01)\d\d\b.*?\n\r?\n", re.DOTALL)


@functools.cache
def skip_interim_responses() -> None:
    """Drop a server's 103 Early Hints and the like, as mitmproxy does on HTTP/2.

    On HTTP/1.1 it takes one for the whole response, and the page never arrives.
    """
    read_headers = _http.Http1Client.read_headers

    def read_final_headers(client: Any, event: object) -> Any:
        while interim := _INTERIM_RESPONSE.match(bytes(client.buf)):
            client.buf.maybe_extract_at_most(interim.end())
        return read_headers(client, event)

    _http.Http1Client.read_headers = read_final_headers


# Error pages

_error_page: ContextVar[tuple[str, bytes] | None] = ContextVar("unbake_error_page", default=None)


def replace_error_page(message: str, page: bytes) -> None:
    """From the `error` hook: have mitmproxy send this page for the error with this message.

    mitmproxy has no hook for its error page. It calls `format_error` right after the `error` hook, in the
    same task, so a context variable can carry our page from one to the other.
    """
    _error_page.set((message, page))
    _http._http1.format_error = _http._http2.format_error = _http._http3.format_error = _format_error


def _format_error(status_code: int, message: str) -> bytes:
    prepared = _error_page.get()
    _error_page.set(None)
    page: bytes = (
        prepared[1] if prepared and prepared[0] == message else _http._base.format_error(status_code, message)
    )
    return page


# Options


def take_deferred_options(prefix: str) -> tuple[dict[str, list[str]], dict[str, object]]:
    """Take the values that were given before a script declared its options: by --set, and in config.yaml.

    Where both name an option, mitmproxy has kept only the value in config.yaml.
    """
    deferred = ctx.options.deferred
    given = {name: deferred.pop(name) for name in list(deferred) if name.lower().startswith(prefix)}
    by_flag = [name for name, value in given.items() if isinstance(value, optmanager._UnconvertedStrings)]
    return {name: given.pop(name).val for name in by_flag}, given
