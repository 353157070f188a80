"""The hooks."""

import logging
from collections.abc import Set

from mitmproxy import addonmanager, exceptions, http

import unbake
from unbake._methods.engine import ENGINE_NAME
from unbake_proxy import _options
from unbake_proxy._control.commands import Commands
from unbake_proxy._control.dashboard import HOST as DASHBOARD_HOST
from unbake_proxy._control.dashboard import Dashboard
from unbake_proxy._flow.responses import Responses
from unbake_proxy._log.journal import Journal

logger = logging.getLogger(__name__)


class Unbake:
    journal: Journal

    def __init__(self, *, for_browsing: bool = False) -> None:
        self._for_browsing = for_browsing
        self._settings = _options.Settings()
        self._is_configured = False
        self._responses = Responses()
        self._dashboard = Dashboard(lambda: self.journal, lambda: self._settings)

    def load(self, loader: addonmanager.Loader) -> None:
        _options.declare(loader, for_browsing=self._for_browsing)
        Commands(lambda: self.journal).declare(loader)
        try:
            _options.adopt_given_values()
        except ValueError as error:
            logger.error(f"unbake: {error}")  # An error during start-up ends mitmproxy.

    def configure(self, updated: Set[str]) -> None:
        try:
            settings = _options.read()
        except ValueError as error:
            if self._is_configured:
                # mitmproxy shows it and restores the old value.
                raise exceptions.OptionsError(str(error)) from None  # type: ignore[no-untyped-call]
            logger.error(f"unbake: {error}")
            settings = _options.Settings(mode="observe")
        if not self._is_configured or settings.db != self._settings.db:
            self.done()
            self.journal = Journal(settings.db, settings.max_decisions)
        self.journal.max_decisions = settings.max_decisions
        self._settings, self._is_configured = settings, True
        self._responses.configure(self.journal, settings)

    def running(self) -> None:
        settings = self._settings
        dashboard = "off" if settings.dashboard == "off" else f"http://{DASHBOARD_HOST}/"
        logger.info(
            f"unbake {unbake.__version__} ready: {settings.mode} mode, {ENGINE_NAME},"
            f" database {settings.db or 'off'}, dashboard {dashboard}"
        )

    def done(self) -> None:
        self._responses.done()
        if self._is_configured:
            self.journal.close()

    async def request(self, flow: http.HTTPFlow) -> None:
        if flow.request.host.lower() == DASHBOARD_HOST:
            await self._dashboard.answer(flow)
        else:
            self._responses.request(flow)

    async def responseheaders(self, flow: http.HTTPFlow) -> None:
        await self._responses.responseheaders(flow)

    def response(self, flow: http.HTTPFlow) -> None:
        self._responses.response(flow)
