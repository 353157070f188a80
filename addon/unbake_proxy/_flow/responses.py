"""What mitmproxy's hooks do for a response: make its `Response`, and choose to buffer, hold or stream it."""

import asyncio
from collections.abc import Awaitable
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.utils import human

from unbake._for_proxy import MAX_BODY_BYTES, by_name, read_exchange
from unbake_proxy._flow.response import Response, report_fault
from unbake_proxy._flow.sites import Site, Sites
from unbake_proxy._flow.trace_headers import PREFIX
from unbake_proxy._log.pins import clean_path
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._mitmproxy_internals import Arrivals, watch
from unbake_proxy._options import Settings

_MEDIA = (b"image/", b"video/", b"audio/", b"font/")
_PARSING_SECONDS = 0.5  # for a browser to start a page and parse its text, on a busy machine


class Responses:
    _sites: Sites

    def __init__(self) -> None:
        self._held: set[Response] = set()
        self._seconds_held: WeakKeyDictionary[http.HTTPFlow, float] = WeakKeyDictionary()
        self._configuration: tuple[SiteLog, Settings] | None = None

    def configure(self, site_log: SiteLog, settings: Settings) -> None:
        if self._configuration != (site_log, settings):
            self._configuration, self._sites = (site_log, settings), Sites(site_log, settings)
        site_log.log_all = settings.log_all
        self._mitmproxy_streams_over = human.parse_size(ctx.options.stream_large_bodies)

    def ask_afresh(self, flow: http.HTTPFlow) -> None:
        """After a pin, a 304 would leave the browser with the label that it has cached."""
        request = flow.request
        headers = by_name(request.headers.fields)
        if not flow.live or request.method != "GET" or headers.get(b"accept", b"").startswith(_MEDIA):
            return
        site = self._sites.of(request, headers)
        is_ours = site.context.mode != "observe" and not site.is_bypassed
        if is_ours and site.site_log.refetch.covers(site.name, clean_path(request.data.path)):
            request.headers.pop("if-none-match", None)
            request.headers.pop("if-modified-since", None)

    def on_headers(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        message = flow.response
        # A saved flow, or an answer from an addon, has its body already.
        if not flow.live or message is None or message.data.content is not None:
            return None
        wants_stream = self._sites.settings.stream or _is_event_stream(message)
        may_stream = wants_stream or message.stream or self._mitmproxy_streams_over is not None
        if not may_stream or message.status_code == 101:
            return None
        try:
            return self._route(flow, message, wants_stream)
        except Exception as error:
            report_fault(flow, error)
            return None

    def on_body(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        message = flow.response
        if message is None or message.stream or (raw := message.data.content) is None:
            return None
        try:
            if (response := self._open(flow, message)) and not response.finish_quickly(raw):
                return _guarded(flow, response.finish_slowly(raw))
        except Exception as error:
            report_fault(flow, error)
        return None

    def on_error(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        """Delay a broken connection by as long as we delayed its text.

        When a connection breaks, Chromium drops the text that it has not yet parsed.
        """
        seconds = self._seconds_held.pop(flow, None)
        return None if seconds is None else asyncio.sleep(seconds + _PARSING_SECONDS)

    def _open(self, flow: http.HTTPFlow, message: http.Response) -> Response | None:
        """None for a response that has no text and no file name, or is from a bypassed site."""
        request, response_headers = flow.request.data, by_name(message.data.headers.fields)
        if PREFIX in b"".join(response_headers) and self._drop_forged_headers(flow, message):
            response_headers = by_name(message.data.headers.fields)
        exchange = read_exchange(
            message.data.status_code,
            response_headers,
            by_name(request.headers.fields),
            clean_path(request.path),
            is_head=request.method == b"HEAD",
        )
        if not (exchange.media.is_text or exchange.may_name_a_file):
            return None
        if callable(message.stream):
            exchange = exchange._replace(has_other_editor=True)
        site = self._sites.of(flow.request, exchange.request_headers)
        return None if site.is_bypassed else Response(flow, message, site, exchange)

    def _site_of(self, flow: http.HTTPFlow) -> Site:
        return self._sites.of(flow.request, by_name(flow.request.headers.fields))

    def _drop_forged_headers(self, flow: http.HTTPFlow, message: http.Response) -> bool:
        """A client must be able to trust that Unbake-* headers are ours."""
        site, headers = self._site_of(flow), message.data.headers
        is_hands_off = site.is_bypassed or (
            site.context.mode == "observe" and not site.context.reports_decision
        )
        if is_hands_off or not flow.live or "unbake" in flow.metadata:
            return False
        headers.fields = tuple(field for field in headers.fields if not field[0].lower().startswith(PREFIX))
        return True

    def _route(
        self, flow: http.HTTPFlow, message: http.Response, wants_stream: bool
    ) -> Awaitable[None] | None:
        response = self._open(flow, message)
        is_observed = (response.site if response else self._site_of(flow)).context.mode == "observe"
        streams = bool(message.stream) or (wants_stream and not is_observed)
        if response is None:
            message.stream = message.stream or streams
        elif is_observed or not response.exchange.has_text:
            if streams:
                response.stream()
        # mitmproxy buffers a body of known length that it has not yet chosen to stream, and a replay.
        elif (streams or "content-length" not in message.headers) and not flow.is_replay:
            return _guarded(flow, self._hold(flow, response, watch(flow), streams))
        return None

    async def _hold(self, flow: http.HTTPFlow, response: Response, arrivals: Arrivals, streams: bool) -> None:
        assert flow.response
        limit = self._mitmproxy_streams_over
        if not arrivals:
            await asyncio.sleep(0)  # What came in one packet with the headers is queued meanwhile.
        if not streams and limit is not None:
            # Past stream_large_bodies, mitmproxy would start to stream with no further hook.
            while not arrivals.is_over and arrivals.size <= limit:
                await arrivals.wait()
            if arrivals.size <= limit:
                return
        buffer_limit = -1 if flow.response.stream else min(MAX_BODY_BYTES, limit or MAX_BODY_BYTES)
        self._held.add(response)
        try:
            if (
                await response.hold(arrivals, self._held, buffer_limit)
                and response.exchange.reader != "client"
            ):
                self._seconds_held[flow] = arrivals.waited if arrivals.size else 0
        finally:
            self._held.remove(response)


def _is_event_stream(message: http.Response) -> bool:
    for name, value in message.data.headers.fields:
        if value[:17].lower() == b"text/event-stream" and name.lower() == b"content-type":
            return True
    return False


async def _guarded(flow: http.HTTPFlow, work: Awaitable[None]) -> None:
    try:
        await work
    except Exception as error:
        report_fault(flow, error)
