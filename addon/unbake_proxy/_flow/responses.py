"""Chooses whether a response is buffered, held or streamed, and sees it through."""

import asyncio
import functools
import logging
import math
import time
from collections.abc import Awaitable
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.utils import human

from unbake._for_proxy import MAX_BODY_BYTES, Plan, by_name, plan, read_body, read_exchange
from unbake_proxy._flow.long_work import LongWork
from unbake_proxy._flow.passage import QUICK_BYTES, Passage
from unbake_proxy._flow.sites import Sites
from unbake_proxy._flow.tap import Tap
from unbake_proxy._log.pins import clean_path
from unbake_proxy._log.recorder import Recorder
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._mitmproxy_internals import Arrivals, watch
from unbake_proxy._options import Settings

logger = logging.getLogger(__name__)

_MEDIA = (b"image/", b"video/", b"audio/", b"font/")
# A page that trickles in is planned again and again, so we rest this many times as long as each plan took.
_REST = 10
_PARSING_SECONDS = 0.5  # for a browser to start a page and take in its text, on a busy machine


class Responses:
    def __init__(self) -> None:
        self._long_work = LongWork()
        self._recorder = Recorder()
        self._sites: Sites | None = None
        self._seconds_held: WeakKeyDictionary[http.HTTPFlow, float] = WeakKeyDictionary()

    def configure(self, site_log: SiteLog, settings: Settings) -> None:
        if self._sites is None or (site_log, settings) != (self._site_log, self._settings):
            self._sites = Sites(site_log, settings)
        self._site_log: SiteLog = site_log
        self._settings: Settings = settings
        self._mitmproxy_streams_over = human.parse_size(ctx.options.stream_large_bodies)
        self._recorder.configure(site_log)

    def done(self) -> None:
        self._recorder.flush()

    def ask_afresh(self, flow: http.HTTPFlow) -> None:
        """A 304 would keep the label that the browser has cached."""
        assert self._sites
        request = flow.request
        request_headers = by_name(request.headers.fields)
        if not flow.live or request.method != "GET" or request_headers.get(b"accept", b"").startswith(_MEDIA):
            return
        site = self._sites.of(request, request_headers)
        is_ours = site.context.mode != "observe" and not site.is_bypassed
        if is_ours and self._site_log.wants_fresh(site.name, clean_path(request.data.path)):
            request.headers.pop("if-none-match", None)
            request.headers.pop("if-modified-since", None)

    def on_headers(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        response = flow.response
        # A saved flow, or an answer from an addon, has its body already.
        if not flow.live or response is None or response.data.content is not None:
            return None
        may_stream = self._settings.stream or response.stream or self._mitmproxy_streams_over is not None
        if not (may_stream or _is_event_stream(response)) or response.status_code == 101:
            return None
        try:
            return self._route(flow, response)
        except Exception as error:
            _report_fault(flow, error)
            return None

    def on_body(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        response = flow.response
        if response is None or response.stream or (raw := response.data.content) is None:
            return None
        try:
            if passage := self._open(flow, response):
                if (made := passage.plan(raw, QUICK_BYTES)) is None:
                    return _guarded(flow, self._conclude_slowly(passage, raw))
                self._conclude(passage, made)
        except Exception as error:
            _report_fault(flow, error)
        return None

    def on_error(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        """Chromium drops what it has not parsed at a break, so that is held for as long as the text was."""
        held = self._seconds_held.pop(flow, None)
        return None if held is None else asyncio.sleep(held + _PARSING_SECONDS)

    def _open(self, flow: http.HTTPFlow, response: http.Response) -> Passage | None:
        """None for a response that is none of our business."""
        assert self._sites
        request, response_headers = flow.request.data, by_name(response.data.headers.fields)
        request_headers, path = by_name(request.headers.fields), clean_path(request.path)
        exchange = read_exchange(
            response.data.status_code,
            response_headers,
            request_headers,
            path,
            is_head=request.method == b"HEAD",
        )
        if not (exchange.media.is_text or b"content-disposition" in response_headers):
            return None
        site = self._sites.of(flow.request, request_headers)
        if site.is_bypassed:
            return None
        return Passage(flow, response, site, exchange, site.known_for(flow, request_headers, path))

    def _route(self, flow: http.HTTPFlow, response: http.Response) -> Awaitable[None] | None:
        assert self._sites
        passage = self._open(flow, response)
        site = passage.site if passage else self._sites.of(flow.request, by_name(flow.request.headers.fields))
        is_observed = site.context.mode == "observe"
        streams = bool(response.stream) or (
            not is_observed and (self._settings.stream or _is_event_stream(response))
        )
        if passage is None:
            response.stream = response.stream or streams
            return None
        exchange = passage.exchange
        if is_observed or (streams and (exchange.exemption or not exchange.media.is_text)):
            if streams:
                response.stream = response.stream or True
                self._conclude(passage, self._plan_unseen(passage))
            return None
        length = exchange.response_headers.get(b"content-length", b"")
        if not streams and length:  # mitmproxy has already chosen to buffer it.
            return None
        if callable(response.stream):  # Another addon is changing the body.
            exchange.request_headers[b"cache-control"] = b"no-transform"
        if (arrivals := watch(flow)) is not None:
            return _guarded(flow, self._hold(passage, arrivals, streams=streams))
        # With no view of the body, only one of unknown or great length is taken to be slow.
        is_short = length.isdigit() and self._fits_buffer(response, int(length[:20]))
        if streams and not (is_short or flow.is_replay):
            self._stream(passage, self._plan_unseen(passage))
        return None

    async def _hold(self, passage: Passage, arrivals: Arrivals, *, streams: bool) -> None:
        """Leave a response that ends in time to be buffered. Stream any other, once it has a plan."""
        response = passage.response
        if not arrivals:
            await asyncio.sleep(0)  # What came in one packet with the headers is queued meanwhile.
        if not streams:
            # Past stream_large_bodies, mitmproxy would start to stream with no further hook.
            limit = self._mitmproxy_streams_over or 0
            while not arrivals.is_over and arrivals.size <= limit:
                await arrivals.wait()
            if arrivals.size <= limit:
                return
        while not (arrivals.is_whole and self._fits_buffer(response, arrivals.size)):
            is_large = not streams or arrivals.size > MAX_BODY_BYTES
            ask = functools.partial(
                passage.plan,
                arrivals.body(),
                arrived=arrivals.is_whole,
                is_cut=arrivals.has_failed,
                waited=math.inf if is_large else arrivals.waited,
            )
            spent = passage.seconds
            made = ask(QUICK_BYTES) or await self._long_work.run(functools.partial(ask, MAX_BODY_BYTES))
            assert made
            if made.step != "wait":
                self._stream(passage, made)
                if passage.exchange.reader != "client":
                    self._seconds_held[passage.flow] = arrivals.waited if arrivals.size else 0
                return
            if (rest := min(_REST * (passage.seconds - spent), made.patience - arrivals.waited)) > 0.005:
                await asyncio.sleep(rest)
            await arrivals.wait(made.patience)

    def _fits_buffer(self, response: http.Response, size: int) -> bool:
        limit = MAX_BODY_BYTES if self._mitmproxy_streams_over is None else self._mitmproxy_streams_over
        return not response.stream and size <= min(limit, MAX_BODY_BYTES)

    def _plan_unseen(self, passage: Passage) -> Plan:
        made = passage.plan(b"", MAX_BODY_BYTES, arrived=False)
        assert made
        return made

    def _stream(self, passage: Passage, made: Plan) -> None:
        response, evidence = passage.response, made.evidence
        has_text_to_come = evidence is not None and evidence.body.stop == "unarrived"
        if made.action == "untouched" and has_text_to_come and not callable(response.stream):
            passage.carry_out(made)
            response.stream = Tap(QUICK_BYTES, functools.partial(self._record_streamed, passage, made))
        else:
            response.stream = response.stream or True
            self._conclude(passage, made)

    def _record_streamed(self, passage: Passage, early: Plan, raw: bytes, is_whole: bool) -> None:
        """The headers have left, so all that the text can still change is the log and the site's memory."""
        try:
            body = read_body(raw, passage.exchange.codings, QUICK_BYTES, arrived=is_whole)
            mode = "fill" if passage.context.mode == "mend" else passage.context.mode
            late = plan(passage.exchange, body, passage.context._replace(mode=mode))
            if late.action != "untouched":
                reason = f"its text came too late, else it would be {late.action}: {late.reason}"
                late = Plan(
                    "keep",
                    "untouched",
                    reason,
                    late.encoding,
                    late.flag or "unsure",
                    0,
                    late.evidence,
                    late.learned_encoding,
                )
            self._record(passage, late if body.data else early)
        except Exception as error:  # Raising in a stream callable would hang the client.
            _report_fault(passage.flow, error)

    async def _conclude_slowly(self, passage: Passage, raw: bytes) -> None:
        made = await self._long_work.run(functools.partial(passage.plan, raw, MAX_BODY_BYTES))
        assert made
        self._conclude(passage, made)

    def _conclude(self, passage: Passage, made: Plan) -> None:
        passage.carry_out(made)
        if passage.exchange.media.is_text or made.action != "untouched":
            self._record(passage, made)

    def _record(self, passage: Passage, made: Plan) -> None:
        flow, site = passage.flow, passage.site
        if made.learned_encoding:
            site.learn(made.learned_encoding, self._site_log.memory)
        target = flow.request.data.path
        outcome = time.time(), site.name, site.url, target, passage.exchange, made, passage.seconds
        self._recorder.note(flow, outcome)


def _is_event_stream(response: http.Response) -> bool:
    for name, value in response.data.headers.fields:
        if value[:17].lower() == b"text/event-stream" and name.lower() == b"content-type":
            return True
    return False


async def _guarded(flow: http.HTTPFlow, work: Awaitable[None]) -> None:
    try:
        await work
    except Exception as error:
        _report_fault(flow, error)


def _report_fault(flow: http.HTTPFlow, error: Exception) -> None:
    logger.warning(f"unbake: a fault let a response from {flow.request.host!a} pass unchanged: {error!a}")
