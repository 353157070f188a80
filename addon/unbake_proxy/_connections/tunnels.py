"""What is settled once for a TLS connection: whether it is tunnelled, and which certificate will do."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from mitmproxy import ctx, tls
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import HttpLayer
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake_proxy._connections.bypass import is_any_bypassed, site_at
from unbake_proxy._connections.bypass_filter import BypassFilter
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._options import DASHBOARD_HOST, Settings

# A connection this new is about to carry a request, which its client would not send again.
_NEW_SECONDS = 2.0


class _Decrypted(NamedTuple):
    sites: set[str]
    trusted: set[str]  # the fingerprints that were trusted for them at the handshake
    outer_layers: int  # how many of the context's layers lie outside this TLS


class Connections:
    def __init__(self, site_log: Callable[[], SiteLog], settings: Callable[[], Settings]) -> None:
        self._site_log, self._settings = site_log, settings
        self._curtain = BypassFilter(self._is_bypassed)
        self._decrypted: WeakKeyDictionary[Context, _Decrypted] = WeakKeyDictionary()
        self._orders_in_force: tuple[object, ...] = ()

    def tunnel_if_bypassed(self, hello: tls.ClientHelloData) -> None:
        context = hello.context
        # TLS with no server yet, or to a reverse proxy, is meant for the proxy itself.
        if context.server.address is None or isinstance(context.client.proxy_mode, ReverseMode):
            return
        host, port = context.server.address[:2]
        sites = {site_at(name, port) for name in (host, hello.client_hello.sni) if name}
        if self._is_bypassed(sites):
            hello.ignore_connection = True
            self._curtain.silence(context.client)
        else:
            self._decrypted[context] = _Decrypted(sites, self._trusted(sites), len(context.layers))

    def follow_orders(self) -> None:
        """Browsers keep connections for minutes. Close those that a new pin or trust has outdated."""
        site_log, settings = self._site_log(), self._settings()
        orders = (site_log.pins, site_log.trusted, settings.only)
        if orders == self._orders_in_force:
            return
        self._curtain.draw(bool(site_log.pins or settings.only))
        outdated = [
            (context, then)
            for context, then in self._decrypted.items()
            if context.client.connected
            and (self._is_bypassed(then.sites) or self._trusted(then.sites) != then.trusted)
        ]
        idle = [context for context, then in outdated if not _is_busy(context, then.outer_layers)]
        handlers = ctx.master.addons.get("proxyserver").connections  # type: ignore[no-untyped-call]
        for context in idle:
            if (handler := handlers.get(context.client.id)) and context.client in handler.transports:
                handler.close_connection(context.client)
        # A form or a download is never cut: a busy connection is looked at again.
        self._orders_in_force = orders if len(idle) == len(outdated) else ()

    def done(self) -> None:
        self._curtain.draw(False)

    def _is_bypassed(self, sites: set[str]) -> bool:
        is_dashboard = any(site.rpartition(":")[0] == DASHBOARD_HOST for site in sites)
        return not is_dashboard and is_any_bypassed(sites, self._site_log().pins, self._settings())

    def _trusted(self, sites: set[str]) -> set[str]:
        trusted = self._site_log().trusted
        return {trusted[site] for site in sites if site in trusted}


def _is_busy(context: Context, outer_layers: int) -> bool:
    """Whether a request is due or under way, or HTTP/2's flow control still holds a part of a response."""
    ready_since = context.client.timestamp_tls_setup
    if ready_since is None or time.time() - ready_since < _NEW_SECONDS:
        return True
    for layer in context.layers[outer_layers:]:
        if isinstance(layer, HttpLayer):
            http2: Any = getattr(layer.connections.get(context.client), "h2_conn", None)
            flows = (getattr(stream, "flow", None) for stream in layer.streams.values())
            return any(flow and flow.live for flow in flows) or bool(http2 and http2.open_inbound_streams)
    return False
