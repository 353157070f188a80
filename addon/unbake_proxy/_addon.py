"""The hooks that mitmproxy calls. Each hands its work to a lower layer."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator, Set

from mitmproxy import addonmanager, connection, ctx, exceptions, http, tls
from mitmproxy.log import ALERT

import unbake
from unbake._for_proxy import ENGINE_NAME
from unbake_proxy import _metrics, _mitmproxy_internals, _options
from unbake_proxy._commands.console import Commands
from unbake_proxy._connections import clients, error_pages, trust, uploads
from unbake_proxy._connections.bypass import Bypass
from unbake_proxy._dashboard import Dashboard
from unbake_proxy._flow.response import Response, delay_error
from unbake_proxy._flow.sites import Site
from unbake_proxy._launchers.flow_list import FlowList, has_console
from unbake_proxy._log import refetch
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.store import StoreError

logger = logging.getLogger(__name__)

# As often as the log looks for new pins.
_TICK_SECONDS = 0.25


class Unbake:
    site_log: SiteLog

    def __init__(self, *, is_launched: bool = False) -> None:
        self.settings = _options.Settings()
        self.dashboard = Dashboard(self)
        self._bypass = Bypass(self)
        self._trust = trust.Trust(self)
        self.addons = [self._trust]  # mitmproxy calls their hooks after ours.
        self._flow_list = FlowList()
        self._is_launched = is_launched
        self._is_configured = False
        self._has_failed = False
        self._next_tick: asyncio.TimerHandle | None = None
        self._metrics = contextlib.ExitStack()

    # Start and end

    def load(self, loader: addonmanager.Loader) -> None:
        _options.declare(loader, is_launched=self._is_launched)
        Commands(self, self.dashboard).declare(loader)
        try:
            _mitmproxy_internals.check()
            _options.apply_given_values()
        except ValueError as error:
            self._fail(error)

    def configure(self, updated: Set[str]) -> None:
        if self._has_failed:
            return
        try:
            self._apply(_options.read())
        except (ValueError, StoreError) as error:
            if self._is_configured:  # mitmproxy shows the message and restores the old value.
                raise exceptions.OptionsError(str(error)) from None  # type: ignore[no-untyped-call]
            self._fail(error)

    def running(self) -> None:
        if self._has_failed:  # The script was loaded into a mitmproxy that had already started.
            ctx.master.shutdown()  # type: ignore[no-untyped-call]
            return
        self._tick()
        self._log_start()

    def done(self) -> None:
        if self._next_tick:
            self._next_tick.cancel()
        self._bypass.set_enabled(False)
        self.dashboard.done()
        self._metrics.close()
        if self._is_configured:
            self.site_log.close()

    def _apply(self, settings: _options.Settings) -> None:
        self.dashboard.listen_at(settings.dashboard_address)
        if not self._is_configured or settings.db != self.settings.db:
            old = self.site_log if self._is_configured else None
            self.site_log = SiteLog(settings.db, settings.db_max_decisions, replacing=old)
            if old:
                old.close()
        self.site_log.max_decisions = settings.db_max_decisions
        if settings.metrics != self.settings.metrics:
            started = _metrics.serve(settings.metrics, self)
            self._metrics.close()
            self._metrics = started
        self.settings = settings
        self.site_log.log_all = settings.log_all
        self._is_configured = True

    def _fail(self, error: Exception) -> None:
        self._has_failed = True
        logger.error(f"unbake: {error}")  # An error during start-up ends mitmproxy.

    def _log_start(self) -> None:
        settings = self.settings
        line = f"unbake {unbake.__version__} ready: {settings.mode} mode, {ENGINE_NAME}"
        if settings.only:
            line += f", only {' '.join(map(str, settings.only))}"
        logger.log(ALERT, f"{line}, database {settings.db or 'off'}, dashboard {self.dashboard.link}")
        if has_console():  # Its status bar shows the last alert, and has no room for the link.
            logger.log(ALERT, "unbake is on. For its link, type :unbake.dashboard")

    def _tick(self) -> None:
        self._next_tick = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
        self._bypass.apply_pins()
        self._trust.close_outdated()
        self._flow_list.trim(self.settings.console_megabytes)
        self._flow_list.show_decision()

    # Connections

    def client_connected(self, client: connection.Client) -> None:
        """mitmproxy accepts clients before `running`, and for a moment after a failed start."""
        if self._has_failed:
            client.error = "unbake could not start"
        else:
            clients.refuse_if_remote(client)
            self._bypass.apply_pins()

    def tls_clienthello(self, hello: tls.ClientHelloData) -> None:
        self._bypass.tunnel_if_bypassed(hello)

    # Flows. mitmproxy awaits what a hook returns, so only the few flows that must wait pay for a coroutine.

    def requestheaders(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        self._halt_if_dashboard(flow)
        if self.settings.stream and flow.request.data.method != b"GET" and Site(flow, self).mode != "observe":
            return uploads.stream_if_large(flow)
        return None

    def request(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        if self.dashboard.serves(flow):
            return self.dashboard.answer(flow)
        site = Site(flow, self) if self.site_log.ever_pinned else None
        if site and site.mode != "observe" and not site.is_bypassed:
            refetch.drop_conditions(flow, site.name, self.site_log.ever_pinned)
        return None

    def responseheaders(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        self._halt_if_dashboard(flow)
        message = flow.response
        if not (flow.live and message and message.data.content is None):
            return None  # A saved flow, or an answer from an addon, has its body already.
        may_stream = self.settings.stream or message.stream or ctx.options.stream_large_bodies
        is_event_stream = not may_stream and "event-stream" in message.headers.get("content-type", "").lower()
        return self._guarded(flow, Response.on_headers) if may_stream or is_event_stream else None

    def response(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        self._halt_if_dashboard(flow)
        is_buffered = flow.response and not flow.response.stream and flow.response.data.content is not None
        return self._guarded(flow, Response.on_body) if is_buffered else None

    def error(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        self._halt_if_dashboard(flow)
        if Site(flow, self).mode != "observe":
            dashboard_url = None if self.settings.dashboard == "off" else self.dashboard.url
            error_pages.explain(flow, self.site_log, dashboard_url)
        return delay_error(flow)

    def _guarded(
        self, flow: http.HTTPFlow, step: Callable[[Response], Awaitable[None] | None]
    ) -> Awaitable[None] | None:
        async def finish(rest: Awaitable[None]) -> None:
            with _passing_on_a_fault(flow):
                await rest

        with _passing_on_a_fault(flow):
            if rest := step(Response(flow, Site(flow, self))):
                return finish(rest)
        return None

    def _halt_if_dashboard(self, flow: http.HTTPFlow) -> None:
        """The dashboard's flows hold its secret, so mitmproxy must not list, print or save them."""
        if self.dashboard.serves(flow):
            raise exceptions.AddonHalt


@contextlib.contextmanager
def _passing_on_a_fault(flow: http.HTTPFlow) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.warning(f"unbake: a fault let a response from {flow.request.host!a} pass unchanged: {error!a}")
