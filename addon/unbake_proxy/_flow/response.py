"""One response on its way through the proxy. It is buffered, held or streamed, planned once, and logged."""

import asyncio
import logging
import math
import time
from concurrent.futures import ThreadPoolExecutor

from mitmproxy import http

from unbake._for_proxy import (
    MAX_BODY_BYTES,
    Exchange,
    Plan,
    edited_fields,
    plan,
    plan_if_plainly_utf8,
    read_body,
    with_added,
)
from unbake_proxy._flow.sites import Site
from unbake_proxy._flow.trace_headers import trace_headers
from unbake_proxy._mitmproxy_internals import Arrivals

logger = logging.getLogger(__name__)

# Bytes of a body, after inflating, that are planned on the event loop. The worst such page takes some 20 ms.
_QUICK_BYTES = 128 * 1024
# Larger bodies are planned in these threads. Each may inflate MAX_BODY_BYTES, so there are few.
_THREADS = ThreadPoolExecutor(2, "unbake plan")
# Bytes of all held responses together: eight at the limit for one, or thousands of ordinary pages.
MAX_HELD_BYTES = 64 * 1024 * 1024
# A page that trickles in is planned again and again, so we rest this many times as long as each plan took.
_REST = 10
_SAMPLE_SECONDS = 3.0  # an endless response is logged after this long


class Response:
    def __init__(self, flow: http.HTTPFlow, message: http.Response, site: Site, exchange: Exchange) -> None:
        self._flow, self._message, self.site, self.exchange = flow, message, site, exchange
        self._context = site.context_for(flow, exchange)
        self._seconds = 0.0  # spent on plans
        self._sample: bytearray | None = None
        self.held_bytes = 0

    def finish_quickly(self, raw: bytes) -> bool:
        """For a body that mitmproxy has buffered. False if it needs `finish_slowly`."""
        if made := self._quick_plan(raw):
            self._carry_out(made)
        return made is not None

    async def finish_slowly(self, raw: bytes) -> None:
        self._carry_out(await self._slow_plan(raw))

    async def hold(self, arrivals: Arrivals, held: set["Response"], buffer_limit: int) -> bool:
        """Keep the headers back until there is a plan, then stream. Return whether it streams.

        A response that ends meanwhile, within `buffer_limit` bytes, is left for mitmproxy to buffer.
        """
        while not (arrivals.is_whole and arrivals.size <= buffer_limit):
            self.held_bytes, spent = arrivals.size, self._seconds
            if sum(each.held_bytes for each in held) > MAX_HELD_BYTES:
                self.stream(Plan("untouched", "too many bytes are held at once"))
                return True
            if not (deadline := await self._stream_if_planned(arrivals)):
                return True
            if (rest := min(_REST * (self._seconds - spent), deadline - arrivals.waited)) > 0.005:
                await asyncio.sleep(rest)
            await arrivals.wait(deadline)
        return False

    async def _stream_if_planned(self, arrivals: Arrivals) -> float:
        """Return 0, or else how long to wait. The inflated body is not kept while we wait."""
        waited = math.inf if arrivals.size > MAX_BODY_BYTES else arrivals.waited
        state = (arrivals.body(), arrivals.is_whole, arrivals.has_failed, waited)
        made = self._quick_plan(*state) or await self._slow_plan(*state)
        if not made.wait_until:
            self.stream(made)
        return made.wait_until

    def stream(self, made: Plan | None = None) -> None:
        """Send the headers now. With no plan, they alone decide."""
        made = made or self._plan(_QUICK_BYTES, b"", is_whole=False)
        message, evidence = self._message, made.evidence
        has_text_to_come = evidence and evidence.body.stop == "unarrived" and evidence.exchange.has_text
        if made.action == "untouched" and has_text_to_come and not callable(message.stream):
            self._edit_headers(made)
            self._sample, message.stream = bytearray(), self._take_sample
            asyncio.get_running_loop().call_later(_SAMPLE_SECONDS, self._log_sample, False)
        else:
            message.stream = message.stream or True
            self._carry_out(made)

    def _take_sample(self, chunk: bytes) -> bytes:
        """The headers have left, but the log and the site's memory can still use the start of the text."""
        if self._sample is not None:
            self._sample += chunk
            if not chunk or len(self._sample) > _QUICK_BYTES:
                self._log_sample(is_whole=not chunk)
        return chunk

    def _log_sample(self, is_whole: bool) -> None:
        sample, self._sample = self._sample, None
        if sample is not None:
            try:
                self.exchange = self.exchange._replace(headers_are_sent=True)
                self._log(self._plan(_QUICK_BYTES, bytes(sample), is_whole))
            except Exception as error:  # Raising in a stream callable would hang the client.
                report_fault(self._flow, error)

    def _quick_plan(
        self, raw: bytes, is_whole: bool = True, is_cut: bool = False, waited: float = math.inf
    ) -> Plan | None:
        """None where the work would hold up the event loop."""
        exchange = self.exchange
        if self.site.may_skip_text(exchange) and (made := plan_if_plainly_utf8(exchange, raw, self._context)):
            return made
        if self._context.mode == "mend" and raw and exchange.has_text:
            return None
        made = self._plan(_QUICK_BYTES, raw, is_whole, is_cut, waited)
        return None if made.evidence and made.evidence.body.stop == "limit" else made

    async def _slow_plan(
        self, raw: bytes, is_whole: bool = True, is_cut: bool = False, waited: float = math.inf
    ) -> Plan:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(_THREADS, self._plan, MAX_BODY_BYTES, raw, is_whole, is_cut, waited)

    def _plan(
        self, limit: int, raw: bytes, is_whole: bool, is_cut: bool = False, waited: float = math.inf
    ) -> Plan:
        started, exchange = time.perf_counter(), self.exchange
        body = read_body(raw if exchange.has_text else b"", exchange.codings, limit, arrived=is_whole)
        if is_cut and body.stop == "unarrived":
            body = body._replace(stop="damage")
        made = plan(exchange, body, self._context, waited)
        self._seconds += time.perf_counter() - started
        return made

    def _carry_out(self, made: Plan) -> None:
        message = self._message
        self._edit_headers(made)
        if (body := made.body) is not None:
            if message.stream:
                message.stream = lambda chunk: [] if chunk else [body]  # b"" would end a chunked body.
            else:
                message.raw_content = body
        if self.exchange.media.is_text or made.action != "untouched":
            self._log(made)

    def _edit_headers(self, made: Plan) -> None:
        with_decision = self._context.reports_decision
        if with_decision or made.action != "untouched":
            headers = self._message.data.headers
            added = trace_headers(self.exchange, made, with_decision=with_decision)
            # A saved flow may have them from an earlier run, and those hold the server's values.
            added = [field for field in added if field[0].lower() not in self.exchange.response_headers]
            headers.fields = tuple(with_added(edited_fields(headers.fields, made), *added))
        self.site.remember(self._flow.request.data.path, made)

    def _log(self, made: Plan) -> None:
        site = self.site
        site.learn(made)
        site.site_log.record(self._flow, site.name, site.url, self.exchange, made, self._seconds)


def report_fault(flow: http.HTTPFlow, error: Exception) -> None:
    logger.warning(f"unbake: a fault let a response from {flow.request.host!a} pass unchanged: {error!a}")
