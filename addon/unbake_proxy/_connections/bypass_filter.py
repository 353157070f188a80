"""Keeps bypassed sites out of mitmproxy's own flow list, output and saved flows.

Tunnelled HTTPS makes no flows, only log lines. Plain HTTP cannot be tunnelled, since a browser sends many
sites' requests down one connection to its proxy, so its flows are withheld from the addons after ours.
"""

import logging
from collections.abc import Callable
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from mitmproxy import connection, ctx, exceptions, http

from unbake_proxy._connections.bypass import site_at

_CONNECTION_LOG = logging.getLogger("mitmproxy.proxy.server")


class BypassFilter:
    """An addon that is in mitmproxy's chain only while it is drawn, so that it costs others nothing."""

    def __init__(self, hides: Callable[[set[str]], bool]) -> None:
        self._hides = hides
        self._is_drawn = False
        self._flows: WeakSet[http.HTTPFlow] = WeakSet()
        self._clients: WeakValueDictionary[object, connection.Client] = WeakValueDictionary()

    def draw(self, is_wanted: bool) -> None:
        if is_wanted == self._is_drawn:
            return
        self._is_drawn = is_wanted
        manager: Any = ctx.master.addons
        chain = [addon for addon in manager.chain if addon is not self]
        if is_wanted:
            chain.insert(chain.index(manager.get("scriptloader")) + 1, self)
            _CONNECTION_LOG.addFilter(self._may_log)
        else:
            _CONNECTION_LOG.removeFilter(self._may_log)
        manager.chain = chain  # A new list, since a waiting hook may be halfway through the old one.

    def silence(self, client: connection.Client) -> None:
        """Drop mitmproxy's lines about a client's connection, which name the servers that it reaches."""
        self._clients[client.peername] = client

    def _may_log(self, record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR or getattr(record, "client", None) not in self._clients

    def _covers(self, flow: http.HTTPFlow) -> bool:
        request = flow.request
        return self._hides({site_at(host, request.port) for host in (request.host, request.pretty_host)})

    def server_connect(self, data: Any) -> None:
        if data.server.address and self._hides({site_at(*data.server.address[:2])}):
            self.silence(data.client)

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if self._covers(flow):
            self.silence(flow.client_conn)
            self._flows.add(flow)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if flow.live and self._covers(flow):
            self.silence(flow.client_conn)
            self._flows.add(flow)
            # The one later addon that a request needs in order to arrive.
            ctx.master.addons.get("upstreamauth").requestheaders(flow)  # type: ignore[no-untyped-call]
            raise exceptions.AddonHalt

    def _withhold(self, flow: http.HTTPFlow) -> None:
        if flow in self._flows:
            raise exceptions.AddonHalt

    request = responseheaders = response = error = http_connect_error = _withhold
    websocket_start = websocket_message = websocket_end = _withhold
