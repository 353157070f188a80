"""The hooks."""

import asyncio
import ipaddress
import logging
from collections.abc import Awaitable, Set

from mitmproxy import addonmanager, ctx, exceptions, http, tls
from mitmproxy.utils import human

import unbake
from unbake._for_proxy import ENGINE_NAME
from unbake_proxy import _options
from unbake_proxy._commands.console import Commands
from unbake_proxy._connections import error_pages, trust
from unbake_proxy._connections.tunnels import Connections
from unbake_proxy._dashboard import Dashboard
from unbake_proxy._flow.responses import Responses
from unbake_proxy._launchers.flow_list import FlowList
from unbake_proxy._log.site_log import SiteLog

logger = logging.getLogger(__name__)

# As often as the journal looks for new pins.
_TIDY_SECONDS = 0.25


class Unbake:
    site_log: SiteLog

    def __init__(self, *, for_browsing: bool = False) -> None:
        self._for_browsing = for_browsing
        self._settings = _options.Settings()
        self._is_configured = False
        self._responses = Responses()
        self._dashboard = Dashboard(lambda: self.site_log, lambda: self._settings)
        self._connections = Connections(lambda: self.site_log, lambda: self._settings)
        self._flow_list = FlowList()
        self._next_tidy: asyncio.TimerHandle | None = None

    def load(self, loader: addonmanager.Loader) -> None:
        _options.declare(loader, for_browsing=self._for_browsing)
        self._dashboard.load(loader)
        Commands(lambda: self.site_log).declare(loader)
        try:
            _options.adopt_given_values()
        except ValueError as error:
            logger.error(f"unbake: {error}")  # An error during start-up ends mitmproxy.

    def configure(self, updated: Set[str]) -> None:
        try:
            settings = _options.read()
        except ValueError as error:
            self._refuse(error)
            settings = _options.Settings(mode="observe")
        if not self._is_configured or settings.db != self._settings.db:
            self._close_journal()
            self.site_log = SiteLog(settings.db, settings.max_decisions)
        self.site_log.max_decisions = settings.max_decisions
        self._settings = settings
        self._responses.configure(self.site_log, settings)
        try:
            self._dashboard.configure()
        except ValueError as error:
            self._refuse(error)
        self._is_configured = True

    def running(self) -> None:
        settings = self._settings
        link = self._dashboard.link if self._dashboard_url() else "off"
        line = (
            f"unbake {unbake.__version__} ready: {settings.mode} mode, {ENGINE_NAME},"
            f" database {settings.db or 'off'}, dashboard {link}"
        )
        if settings.only:
            line += f", only {' '.join(map(str, settings.only))}"
        if exposed := _addresses_beyond_loopback():
            advice = "--listen-host 127.0.0.1 keeps it to this one"
            logger.warning(
                f"{line}. Listening beyond loopback, at {exposed}: other machines can use it; {advice}"
            )
        else:
            logger.info(line)
        self._tidy()

    def done(self) -> None:
        if self._next_tidy:
            self._next_tidy.cancel()
        self._connections.done()
        self._dashboard.done()
        self._close_journal()

    def tls_clienthello(self, hello: tls.ClientHelloData) -> None:
        self._connections.tunnel_if_bypassed(hello)

    def tls_start_server(self, start: tls.TlsData) -> None:
        trust.check_with_exceptions(start, self.site_log)

    def tls_failed_server(self, failure: tls.TlsData) -> None:
        if self._settings.mode != "observe":
            trust.prepare_for_a_retry(failure)

    def tls_start_client(self, start: tls.TlsData) -> None:
        trust.vouch_for_one_name(start, self.site_log)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        self._hide_dashboard(flow)

    # mitmproxy awaits what a hook returns, so only the few flows that must wait pay for a coroutine.
    def request(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        if self._dashboard.serves(flow):
            return self._dashboard.answer(flow)
        if self.site_log.may_want_fresh:
            self._responses.ask_afresh(flow)
        return None

    def responseheaders(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        self._hide_dashboard(flow)
        return self._responses.on_headers(flow)

    def response(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        self._hide_dashboard(flow)
        return self._responses.on_body(flow)

    def error(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        self._hide_dashboard(flow)
        if self._settings.mode != "observe":
            error_pages.explain(flow, self.site_log, self._dashboard_url())
        return self._responses.on_error(flow)

    def _hide_dashboard(self, flow: http.HTTPFlow) -> None:
        """Its flows hold the secret and the history, so the flow list and saved flows must not get them."""
        if self._dashboard.serves(flow):
            raise exceptions.AddonHalt

    def _dashboard_url(self) -> str | None:
        return None if self._settings.dashboard == "off" else self._dashboard.url

    def _refuse(self, error: ValueError) -> None:
        if self._is_configured:
            # mitmproxy shows it and restores the old value.
            raise exceptions.OptionsError(str(error)) from None  # type: ignore[no-untyped-call]
        logger.error(f"unbake: {error}")

    def _tidy(self) -> None:
        self._next_tidy = asyncio.get_running_loop().call_later(_TIDY_SECONDS, self._tidy)
        self._connections.follow_orders()
        self._flow_list.trim(self._settings.console_megabytes)

    def _close_journal(self) -> None:
        self._responses.done()
        if self._is_configured:
            self.site_log.close()


def _addresses_beyond_loopback() -> str:
    addresses = ctx.master.addons.get("proxyserver").listen_addrs()  # type: ignore[no-untyped-call]
    exposed = (address for address in addresses if not ipaddress.ip_address(address[0]).is_loopback)
    return ", ".join(dict.fromkeys(map(human.format_address, exposed)))
