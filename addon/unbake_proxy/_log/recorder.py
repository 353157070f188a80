"""Passes the flow's calls on to `SiteLog.record`."""

from mitmproxy import ctx, http

from unbake._for_proxy import Exchange, Plan
from unbake_proxy._log.site_log import SiteLog


class Recorder:
    def configure(self, site_log: SiteLog) -> None:
        self._site_log = site_log
        site_log.log_all = getattr(ctx.options, "unbake_log_all", True)

    def note(
        self, flow: http.HTTPFlow, outcome: tuple[float, str, str, bytes, Exchange, Plan, float]
    ) -> None:
        _, site, url, _, exchange, plan, seconds = outcome
        self._site_log.record(flow, site, url, exchange, plan, seconds)

    def flush(self) -> None:
        pass
