"""Every use of mitmproxy's private parts. `check` says at start whether this mitmproxy has them."""

import asyncio
import functools
import pkgutil
import re
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple

import aioquic.tls
from cryptography import x509
from hyperframe.frame import GoAwayFrame
from mitmproxy import connection, ctx, http, net, optmanager, tls, version
from mitmproxy.addons.upstream_auth import UpstreamAuth
from mitmproxy.proxy import layers
from mitmproxy.proxy.context import Context

from unbake._for_proxy import Body

_http: Any = layers.http
_NEEDED = {
    "proxy.layers.http": "RequestData RequestEndOfMessage RequestProtocolError"
    " ResponseData ResponseEndOfMessage ResponseProtocolError"
    " _base.format_error _http1.format_error _http2.format_error _http3.format_error"
    " HttpLayer.streams HttpLayer.connections HttpStream.child_layer HttpStream._paused_event_queue"
    " Http1Client.read_headers Http1Client.buf _http1.ReceiveBuffer.maybe_extract_at_most"
    " Http2Server.h2_conn _http2.BufferedH2Connection._prepare_for_sending",
    "proxy.server": "ConnectionHandler.close_connection ConnectionHandler.transports ConnectionHandler.layer",
    "addons": "proxyserver.Proxyserver.connections proxyserver.Proxyserver.listen_addrs"
    " tlsconfig.TlsConfig.tls_start_server tlsconfig.TlsConfig.quic_start_server"
    " upstream_auth.UpstreamAuth.requestheaders",
    "addonmanager": "AddonManager.chain",
    "net.tls": "create_proxy_server_context",
    "optmanager": "_UnconvertedStrings.val OptManager.deferred OptManager.errored",
}


def check() -> None:
    """Raise ValueError if this mitmproxy lacks a part that we use. It need not have started."""
    for part in (f"{module}.{name}" for module, names in _NEEDED.items() for name in names.split()):
        if not _exists(*f"mitmproxy.{part}".rsplit(".", 1)):
            raise ValueError(
                f"mitmproxy {version.VERSION} lacks a part that unbake needs ({part})."
                " Install one that has it: pip install 'mitmproxy>=11,<13'"
            )


def _exists(owner_name: str, name: str) -> bool:
    try:
        owner = pkgutil.resolve_name(owner_name)
    except (ImportError, AttributeError):
        return False
    # An instance's attributes show in its class only as names that a constructor uses.
    constructors = (getattr(base.__init__, "__code__", None) for base in getattr(owner, "__mro__", ()))
    return hasattr(owner, name) or any(name in code.co_names for code in constructors if code)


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
    close_client(context.client)


def close_client(client: connection.Client) -> None:
    """mitmproxy then closes the connections to servers that it opened for this client."""
    handler = _addon("proxyserver").connections.get(client.id)
    transport = handler and handler.transports.get(client)
    if transport and transport.writer and client.state:
        handler.close_connection(client)
        # That only cancels mitmproxy's task. If it was waiting for its lock, it ends with the socket open.
        transport.writer.close()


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


@functools.cache
def keep_upstream_password_from_sites() -> None:
    """mitmproxy adds it to plain HTTP inside a CONNECT tunnel too, and that request goes to the site."""
    add_password = UpstreamAuth.requestheaders

    def add_unless_tunnelled(addon: UpstreamAuth, flow: http.HTTPFlow) -> None:
        if flow.request.authority or flow.client_conn.proxy_mode.type_name != "upstream":
            add_password(addon, flow)

    UpstreamAuth.requestheaders = add_unless_tunnelled  # type: ignore[assignment]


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


class _Authorities(NamedTuple):
    """Stands in for a QUIC connection's `ca_file`, the only setting of ours that reaches aioquic's check."""

    file: str | None
    accepts: Callable[[x509.Certificate, str], bool]  # a certificate that failed the check, and the reason


def set_up_server_quic(start: Any, accepts: Callable[[x509.Certificate, str], bool]) -> None:
    """aioquic has no callback for a certificate that fails its check, so we wrap the check."""
    _addon("tlsconfig").quic_start_server(start)
    start.settings.ca_file = _Authorities(start.settings.ca_file, accepts)
    aioquic.tls.verify_certificate = _verify_quic  # type: ignore[assignment]


def _verify_quic(*, cafile: Any, _verify: Any = aioquic.tls.verify_certificate, **arguments: Any) -> None:
    is_ours = isinstance(cafile, _Authorities)
    try:
        _verify(cafile=cafile.file if is_ours else cafile, **arguments)
    except aioquic.tls.Alert as alert:
        if not (is_ours and cafile.accepts(arguments["certificate"], str(alert))):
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
    if prepared and prepared[0] == message:
        return prepared[1]
    return bytes(_http._base.format_error(status_code, message))


# Options


def take_deferred_options(prefix: str) -> tuple[dict[str, list[str]], dict[str, object]]:
    """Take the values that were given before a script declared its options: by --set, and in config.yaml.

    Where both name an option, mitmproxy has kept only the value in config.yaml.
    """
    deferred = ctx.options.deferred
    given = {name: deferred.pop(name) for name in list(deferred) if name.lower().startswith(prefix)}
    by_flag = [name for name, value in given.items() if isinstance(value, optmanager._UnconvertedStrings)]
    return {name: given.pop(name).val for name in by_flag}, given
