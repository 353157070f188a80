"""Bypassed sites, which are neither decrypted, logged nor changed."""

import contextlib
import logging
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from mitmproxy import connection, ctx, exceptions, http, tls
from mitmproxy.flow import Error
from mitmproxy.proxy import server_hooks
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake_proxy import _mitmproxy_internals as internals
from unbake_proxy._options import DASHBOARD_HOST, Current

_CONNECTION_LOG = logging.getLogger("mitmproxy.proxy.server")


def is_bypassed(current: Current, *sites: str) -> bool:
    """Whether one of a server's names ("host:port") has a bypass pin, or `unbake_only` has none of them."""
    only = current.settings.only
    is_chosen = not only or any(pattern.covers(site) for pattern in only for site in sites)
    return not is_chosen or any(map(current.site_log.pins.bypasses, sites))


def site_at(host: str, port: int) -> str:
    """A server's address as pins spell it. mitmproxy gives international names decoded."""
    with contextlib.suppress(UnicodeError):
        host = host.encode("idna").decode()
    host = host.lower().rstrip(".")
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Bypass:
    """Tunnels bypassed sites, and keeps them out of mitmproxy's own flow list, output and saved flows.

    Tunnelled HTTPS makes no flows, only log lines. Plain HTTP cannot be tunnelled, since a browser sends many
    sites' requests down one connection to its proxy, so its flows are withheld from the addons after ours.
    For that, this is an addon too, but only while there are pins, so that it costs nothing otherwise.
    """

    def __init__(self, current: Current) -> None:
        self._current = current
        self._is_enabled = False
        self._applied_rules: tuple[object, ...] = ()
        self._flows: WeakSet[http.HTTPFlow] = WeakSet()
        self._silenced: WeakValueDictionary[object, connection.Client] = WeakValueDictionary()
        # The server's names, and how many of the context's layers lie outside this TLS.
        self._decrypted: WeakKeyDictionary[Context, tuple[set[str], int]] = WeakKeyDictionary()
        self._closing: WeakSet[connection.Client] = WeakSet()

    def tunnel_if_bypassed(self, hello: tls.ClientHelloData) -> None:
        context = hello.context
        # TLS with no server yet, or to a reverse proxy, is meant for the proxy itself.
        if context.server.address is None or isinstance(context.client.proxy_mode, ReverseMode):
            return
        host, port = context.server.address[:2]
        sites = {site_at(name, port) for name in (host, hello.client_hello.sni) if name}
        if self._is_bypassed(sites):
            hello.ignore_connection = True
            self._silence(context.client)
        else:
            self._decrypted[context] = sites, len(context.layers)

    def apply_pins(self) -> None:
        """Browsers keep connections for minutes. Close the decrypted ones to a site that is now bypassed."""
        rules = (self._current.site_log.pins, self._current.settings.only)
        if rules == self._applied_rules:
            return
        self._applied_rules = rules
        self.set_enabled(any(rules))
        for context, (sites, outer_layers) in list(self._decrypted.items()):
            client = context.client
            if client.connected and (client in self._closing or self._is_bypassed(sites)):
                self._applied_rules = ()  # Look again at the next call, until it has closed.
                internals.close_when_idle(context, outer_layers, is_first_try=client not in self._closing)
                self._closing.add(client)

    def set_enabled(self, is_enabled: bool) -> None:
        if is_enabled and not self._is_enabled:
            internals.add_beside_scripts(self, after=True)
            _CONNECTION_LOG.addFilter(self._may_log)
        # While mitmproxy exits, it reports the flows that it cuts. Those of bypassed sites must stay hidden.
        elif self._is_enabled and not is_enabled and not ctx.master.should_exit.is_set():
            internals.remove_from_chain(self)
            _CONNECTION_LOG.removeFilter(self._may_log)
        self._is_enabled = is_enabled

    def _is_bypassed(self, sites: set[str]) -> bool:
        """`sites` name one server: by its address, and by the name that the client asks for."""
        is_dashboard = any(each.rpartition(":")[0] == DASHBOARD_HOST for each in sites)
        return not is_dashboard and is_bypassed(self._current, *sites)

    def _silence(self, client: connection.Client) -> None:
        """Drop mitmproxy's lines about a client's connection, which name the servers that it reaches."""
        self._silenced[client.peername] = client

    def _may_log(self, record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR or getattr(record, "client", None) not in self._silenced

    def _hide_if_bypassed(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        sites = {site_at(host, request.port) for host in (request.host, request.pretty_host)}
        if flow.live and self._is_bypassed(sites):
            self._silence(flow.client_conn)
            self._flows.add(flow)

    http_connect = _hide_if_bypassed

    def server_connect(self, data: server_hooks.ServerConnectionHookData) -> None:
        if data.server.address and self._is_bypassed({site_at(*data.server.address[:2])}):
            self._silence(data.client)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        # An endless stream keeps its connection open. The browser sends this request again on a new one.
        if flow.client_conn in self._closing:
            flow.error = Error(Error.KILLED_MESSAGE)
        self._hide_if_bypassed(flow)
        if flow.live and flow in self._flows:
            internals.add_upstream_credentials(flow)
            raise exceptions.AddonHalt

    def _withhold(self, flow: http.HTTPFlow) -> None:
        if flow in self._flows:
            raise exceptions.AddonHalt

    request = responseheaders = response = error = http_connect_error = _withhold
    websocket_start = websocket_message = websocket_end = _withhold
