"""One response on its way through the proxy: buffer, hold or stream it, and carry out its plan."""

import asyncio
import functools
import math
import time
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.utils import human

from unbake._for_proxy import (
    MAX_BODY_BYTES,
    Body,
    Plan,
    SiteContext,
    by_name,
    load_engine,
    plan,
    read_body,
    read_exchange,
    with_added,
)
from unbake_proxy._flow import trace_headers
from unbake_proxy._flow.sites import Site
from unbake_proxy._log.pins import clean_path
from unbake_proxy._mitmproxy_internals import Arrivals, watch

# Bodies up to this size, after inflating, are planned on the event loop. Hostile markup takes 0.1 s.
_QUICK_BYTES = 128 * 1024
_QUICK_UTF8_BYTES = 1024 * 1024  # Valid UTF-8, as most large scripts are, takes 1 ms at this size.
_QUICK_SHIFTS = 2000  # of ISO-2022, which is decoded in Python at up to 5 µs a shift
_PLANNERS = ThreadPoolExecutor(2, "unbake plan")  # Few, since each may hold several copies of an 8 MiB body.
# Mending or transcoding megabytes takes seconds. It has its own threads, so no other response waits for it.
_REWRITERS = ThreadPoolExecutor(2, "unbake rewrite")
# A page that trickles in is planned for each piece. After a plan of 2 ms we pause 20, so others get the CPU.
_PAUSE_FACTOR = 10
_PARSING_SECONDS = 0.5  # for a browser to start a page and parse its text, on a busy machine

_seconds_held: WeakKeyDictionary[http.HTTPFlow, float] = WeakKeyDictionary()


class Response:
    def __init__(self, flow: http.HTTPFlow, site: Site) -> None:
        assert flow.response
        self._flow, self._message, request = flow, flow.response, flow.request.data
        self._site, settings, headers = site, site.settings, self._message.data.headers
        may_add_headers = flow.live and not site.is_bypassed and (site.mode != "observe" or settings.header)
        if may_add_headers and "unbake" not in flow.metadata:  # A server must not forge our Unbake-* headers.
            headers.fields = tuple(field for field in headers.fields if field[0][:7].lower() != b"unbake-")
        path, is_head = clean_path(request.path), request.method == b"HEAD"
        status, sent = self._message.status_code, by_name(headers.fields)
        exchange = read_exchange(status, sent, site.request_headers, path, is_head)
        self._exchange = exchange._replace(has_other_editor=callable(self._message.stream))
        may_change = exchange.media.is_text or exchange.may_name_a_file or status == 416
        self._has_work = may_change and not site.is_bypassed
        is_endless = exchange.media.essence == "text/event-stream"  # mitmproxy would buffer it for ever.
        self._may_stream = (settings.stream or is_endless) and site.mode != "observe" and status != 101
        self._seconds = 0.0  # spent on plans

    @functools.cached_property
    def _context(self) -> SiteContext:
        return self._site.context_for(self._exchange)

    def on_headers(self) -> Awaitable[None] | None:
        """Choose to buffer, hold or stream."""
        message, streams = self._message, bool(self._message.stream) or self._may_stream
        if not (self._has_work and self._exchange.has_text) or self._site.mode == "observe":
            if streams:
                message.stream = message.stream or True
            if streams and self._has_work:
                self._carry_out(self._plan(self._inflated(Body(b"", "unarrived")), self._context, math.inf))
            return None
        # With no Content-Length, mitmproxy starts to stream at stream_large_bodies, and calls no hook first.
        limit = human.parse_size(ctx.options.stream_large_bodies)
        may_grow_past_limit = limit is not None and "content-length" not in message.headers
        if (streams or may_grow_past_limit) and not self._flow.is_replay:
            return self._hold(watch(self._flow), streams, limit)
        return None

    def on_body(self) -> Awaitable[None] | None:
        """For a body that mitmproxy has buffered."""
        if not self._has_work:
            return None
        raw = Body(self._message.data.content or b"", "end")
        if decided := self._quick_plan(raw):
            self._carry_out(decided)
            return None
        return self._finish_slowly(raw)

    async def _finish_slowly(self, raw: Body) -> None:
        self._carry_out(await self._slow_plan(raw))

    async def _hold(self, arrivals: Arrivals, streams: bool, limit: int | None) -> None:
        """Keep the headers back until there is a plan, then stream. A body that ends first is buffered."""
        if not arrivals:
            await asyncio.sleep(0)  # What came in one packet with the headers is queued meanwhile.
        while not streams and arrivals.size <= (limit or 0):  # `on_body` gets a body that ends in time.
            if arrivals.is_over:
                return
            await arrivals.wait()
        buffer_limit = -1 if self._message.stream else min(MAX_BODY_BYTES, limit or MAX_BODY_BYTES)
        while not (arrivals.is_whole and arrivals.size <= buffer_limit):
            raw, spent = arrivals.body(), self._seconds
            waited = arrivals.waited if arrivals.size <= MAX_BODY_BYTES else math.inf  # No more would fit.
            decided = self._quick_plan(raw, waited) or await self._slow_plan(raw, waited)
            if not decided.wait_until:
                self._message.stream = self._message.stream or True
                self._carry_out(decided)
                if self._exchange.reader.name != "client":
                    _seconds_held[self._flow] = arrivals.waited if arrivals.size else 0
                return
            pause = min(_PAUSE_FACTOR * (self._seconds - spent), decided.wait_until - arrivals.waited)
            if pause > 0.005:
                await asyncio.sleep(pause)
            await arrivals.wait(decided.wait_until)

    async def _slow_plan(self, raw: Body, waited: float = math.inf) -> Plan:
        context = self._context  # Read here, since the site's caches belong to the event loop.

        def work() -> Plan:
            if self._flow.live and not self._flow.is_replay and not self._flow.client_conn.state:
                return Plan("untouched", "its client has left")
            return self._plan(self._inflated(raw), context, waited)

        may_rewrite = raw.stop == "end" and (self._site.mode == "mend" or self._site.settings.utf8)
        is_long_work = may_rewrite and self._inflated(raw, _QUICK_BYTES).stop == "limit"
        threads = _REWRITERS if is_long_work else _PLANNERS
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    def _quick_plan(self, raw: Body, waited: float = math.inf) -> Plan | None:
        """None where the work would hold up the event loop."""
        body = self._inflated(raw, _QUICK_UTF8_BYTES)
        survey = load_engine().survey(body.data)
        is_large = body.stop == "limit" or (len(body.data) > _QUICK_BYTES and survey.utf8_errors)
        shifts = survey.has_shifts and body.data.count(b"\x1b") + body.data.count(b"\x0e")
        is_slow = is_large or shifts > _QUICK_SHIFTS or (body.data and self._site.mode == "mend")
        return None if is_slow else self._plan(body, self._context, waited)

    def _inflated(self, raw: Body, limit: int = MAX_BODY_BYTES) -> Body:
        return read_body(raw, self._exchange.codings, limit) if self._exchange.has_text else Body(b"", "end")

    def _plan(self, body: Body, context: SiteContext, waited: float) -> Plan:
        started = time.perf_counter()
        decided = plan(self._exchange, body, context, waited)
        self._seconds += time.perf_counter() - started
        return decided

    def _carry_out(self, decided: Plan) -> None:
        message, headers, exchange, site = self._message, self._message.headers, self._exchange, self._site
        if decided.action != "untouched" or decided.varies or site.settings.header:
            added = trace_headers.to_add(exchange, decided, with_decision=site.settings.header)
            headers.fields = tuple(with_added(decided.edited(headers.fields), *added))
        if decided.status:
            message.status_code, message.reason = decided.status, ""
        if (body := decided.body) is not None and message.stream:
            message.stream = lambda chunk: [] if chunk else [body]  # b"" would end a chunked body.
        elif body is not None:
            message.raw_content = body
        site.learn(decided)
        if exchange.media.is_text or decided.action != "untouched":
            site.log.record(self._flow, site.name, site.url, exchange, decided, self._seconds)


def delay_error(flow: http.HTTPFlow) -> Awaitable[None] | None:
    """If a server dies after half a page that we held, close late, or Chromium drops that half unshown."""
    seconds = _seconds_held.pop(flow, None)
    return None if seconds is None else asyncio.sleep(seconds + _PARSING_SECONDS)
