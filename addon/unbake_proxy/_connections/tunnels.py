"""Tunnels the TLS of bypassed sites, and closes decrypted connections that a new pin or trust outdates."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from mitmproxy import connection, ctx, http, tls
from mitmproxy.flow import Error
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake_proxy import _mitmproxy_internals as internals
from unbake_proxy._connections.bypass import BypassFilter, is_any_bypassed, site_at
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._options import DASHBOARD_HOST, Settings

# A connection this new is about to carry a request. If we closed it, its client would not send that again.
_NEW_SECONDS = 2.0


class _Handshake(NamedTuple):
    sites: set[str]
    trust: object  # what `_trust_of` gave for the sites at the handshake
    outer_layers: int  # how many of the context's layers lie outside this TLS


class Tunnels:
    def __init__(self, site_log: Callable[[], SiteLog], settings: Callable[[], Settings]) -> None:
        self._site_log, self._settings = site_log, settings
        self._filter = BypassFilter(self._is_bypassed)
        self._decrypted: WeakKeyDictionary[Context, _Handshake] = WeakKeyDictionary()
        self._applied_rules: tuple[object, ...] = ()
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
            self._filter.silence(context.client)
        else:
            self._decrypted[context] = _Handshake(sites, self._trust_of(sites), len(context.layers))

    def apply_pins(self) -> None:
        """Browsers keep connections for minutes. Close those that a new pin or trust has outdated."""
        site_log, settings = self._site_log(), self._settings()
        rules = (site_log.pins, site_log.trusted, site_log.old_tls, settings.only)
        if rules == self._applied_rules:
            return
        self._applied_rules = rules
        self._filter.set_enabled(bool(site_log.pins or settings.only))
        for context, (sites, trust, outer_layers) in list(self._decrypted.items()):
            client = context.client
            is_outdated = (
                client in self._closing or self._is_bypassed(sites) or self._trust_of(sites) != trust
            )
            if client.connected and is_outdated:
                self._applied_rules = ()  # Look again at the next call, until it has closed.
                if time.time() - (client.timestamp_tls_setup or math.inf) > _NEW_SECONDS:
                    internals.close_when_idle(context, outer_layers, is_first_try=client not in self._closing)
                    self._closing.add(client)

    def refuse_if_closing(self, flow: http.HTTPFlow) -> None:
        """An endless stream keeps its connection open. The browser sends this request again on a new one."""
        if self._closing and flow.client_conn in self._closing:
            flow.error = Error(Error.KILLED_MESSAGE)  # Not `kill`: the filter hides only live flows.

    def done(self) -> None:
        # While mitmproxy exits, it reports the flows that it cuts. Those of bypassed sites must stay hidden.
        if not ctx.master.should_exit.is_set():
            self._filter.set_enabled(False)

    def _is_bypassed(self, sites: set[str]) -> bool:
        is_dashboard = any(site.rpartition(":")[0] == DASHBOARD_HOST for site in sites)
        return not is_dashboard and is_any_bypassed(sites, self._site_log().pins, self._settings())

    def _trust_of(self, sites: set[str]) -> object:
        site_log = self._site_log()
        return {site: (site_log.trusted.get(site), site in site_log.old_tls) for site in sites}
