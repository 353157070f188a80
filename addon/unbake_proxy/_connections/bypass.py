"""Bypassed sites, which are neither decrypted, logged nor changed."""

import contextlib
import logging
from collections.abc import Callable
from weakref import WeakSet, WeakValueDictionary

from mitmproxy import connection, exceptions, http
from mitmproxy.proxy import server_hooks

from unbake_proxy import _mitmproxy_internals as internals
from unbake_proxy._log.pins import PinSet
from unbake_proxy._options import Settings

_CONNECTION_LOG = logging.getLogger("mitmproxy.proxy.server")


def is_bypassed(site: str, pins: PinSet, settings: Settings) -> bool:
    """Whether a site ("host:port") has a bypass pin, or is left out by `unbake_only`."""
    return is_any_bypassed({site}, pins, settings)


def is_any_bypassed(sites: set[str], pins: PinSet, settings: Settings) -> bool:
    """The same for one server with several names: its address, and the name that the client asks for."""
    is_chosen = not settings.only or any(only.covers(site) for only in settings.only for site in sites)
    return not is_chosen or any(map(pins.bypasses, sites))


def site_at(host: str, port: int) -> str:
    """A server's address as pins spell it. mitmproxy gives international names decoded."""
    with contextlib.suppress(UnicodeError):
        host = host.encode("idna").decode()
    host = host.lower().rstrip(".")
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class BypassFilter:
    """An addon that keeps bypassed sites out of mitmproxy's own flow list, output and saved flows.

    Tunnelled HTTPS makes no flows, only log lines. Plain HTTP cannot be tunnelled, since a browser sends many
    sites' requests down one connection to its proxy, so its flows are withheld from the addons after ours.
    The filter is in mitmproxy's chain only while it is enabled, so that it costs nothing otherwise.
    """

    def __init__(self, is_bypassed: Callable[[set[str]], bool]) -> None:
        self._is_bypassed = is_bypassed
        self._is_enabled = False
        self._flows: WeakSet[http.HTTPFlow] = WeakSet()
        self._clients: WeakValueDictionary[object, connection.Client] = WeakValueDictionary()

    def set_enabled(self, is_enabled: bool) -> None:
        if is_enabled and not self._is_enabled:
            internals.add_beside_scripts(self, after=True)
            _CONNECTION_LOG.addFilter(self._may_log)
        elif self._is_enabled and not is_enabled:
            internals.remove_from_chain(self)
            _CONNECTION_LOG.removeFilter(self._may_log)
        self._is_enabled = is_enabled

    def silence(self, client: connection.Client) -> None:
        """Drop mitmproxy's lines about a client's connection, which name the servers that it reaches."""
        self._clients[client.peername] = client

    def _may_log(self, record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR or getattr(record, "client", None) not in self._clients

    def _covers(self, flow: http.HTTPFlow) -> bool:
        request = flow.request
        return self._is_bypassed(
            {site_at(host, request.port) for host in (request.host, request.pretty_host)}
        )

    def server_connect(self, data: server_hooks.ServerConnectionHookData) -> None:
        if data.server.address and self._is_bypassed({site_at(*data.server.address[:2])}):
            self.silence(data.client)

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if self._covers(flow):
            self.silence(flow.client_conn)
            self._flows.add(flow)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if flow.live and self._covers(flow):
            self.silence(flow.client_conn)
            self._flows.add(flow)
            internals.add_upstream_credentials(flow)
            raise exceptions.AddonHalt

    def _withhold(self, flow: http.HTTPFlow) -> None:
        if flow in self._flows:
            raise exceptions.AddonHalt

    request = responseheaders = response = error = http_connect_error = _withhold
    websocket_start = websocket_message = websocket_end = _withhold
