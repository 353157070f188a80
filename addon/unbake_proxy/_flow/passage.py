"""One response on its way through the proxy: asks for its plan, and carries it out."""

import math
import time

from mitmproxy import http

from unbake._for_proxy import MAX_BODY_BYTES, Exchange, Plan, SiteContext, edited_fields, plan, read_body
from unbake_proxy._flow.sites import Site

# Bytes of a body, after inflating, that are planned on the event loop. The worst such page takes some 20 ms.
QUICK_BYTES = 128 * 1024


class Passage:
    __slots__ = ("context", "exchange", "flow", "response", "seconds", "site")

    def __init__(
        self,
        flow: http.HTTPFlow,
        response: http.Response,
        site: Site,
        exchange: Exchange,
        context: SiteContext,
    ) -> None:
        self.flow, self.response, self.site, self.exchange, self.context = (
            flow,
            response,
            site,
            exchange,
            context,
        )
        self.seconds = 0.0  # spent on plans

    def plan(
        self, raw: bytes, limit: int, *, arrived: bool = True, is_cut: bool = False, waited: float = math.inf
    ) -> Plan | None:
        """None, where `limit` is QUICK_BYTES, if it is long work."""
        started, exchange = time.perf_counter(), self.exchange
        body = read_body(b"" if exchange.exemption else raw, exchange.codings, limit, arrived=arrived)
        if limit < MAX_BODY_BYTES and (body.stop == "limit" or (self.context.mode == "mend" and body.data)):
            return None
        if is_cut and body.stop == "unarrived":
            body = body._replace(stop="damage")
        made = plan(exchange, body, self.context, waited)
        self.seconds += time.perf_counter() - started
        return made

    def carry_out(self, made: Plan) -> None:
        response = self.response
        if made.action != "untouched":
            headers = response.data.headers
            headers.fields = tuple(edited_fields(headers.fields, made))
            if (body := made.body) is not None:
                if response.stream:
                    # `b""` would end a chunked response.
                    response.stream = lambda chunk: [] if chunk else [body]
                else:
                    response.raw_content = body
        if made.evidence and self.exchange.is_page:
            self.site.remember(self.flow.request.data.path, made)
