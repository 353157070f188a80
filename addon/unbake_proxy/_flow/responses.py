"""Takes a response to the rules, carries out the verdict and records it."""

import logging
import time
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.utils import human

from unbake_proxy import _options
from unbake_proxy._control.dashboard import HOST as DASHBOARD_HOST
from unbake_proxy._flow import edits
from unbake_proxy._flow.arrivals import watch
from unbake_proxy._flow.rules import MAX_BODY_BYTES, Verdict, decide
from unbake_proxy._flow.streams import Converter, promised_encoding
from unbake_proxy._flow.subject import Subject, examine, locate
from unbake_proxy._log.announcer import Announcer
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.journal import Journal
from unbake_proxy._log.languages import LanguageBudget
from unbake_proxy._log.previews import Preview

logger = logging.getLogger(__name__)

# How long a response is held while it shows nothing to judge, or while only its whole can be judged.
_LONGEST_HOLD_SECONDS = 10.0
_MEDIA = ("image/", "video/", "audio/", "font/")
_NOTE = "unbake: "


class Responses:
    def __init__(self) -> None:
        self._is_quiet = False
        self._mitmproxy_streams_over: int | None = None
        self._examined: WeakKeyDictionary[http.HTTPFlow, tuple[object, Subject | None]] = WeakKeyDictionary()
        self._announcer = Announcer()
        self._languages = LanguageBudget()

    def configure(self, journal: Journal, settings: _options.Settings) -> None:
        self.journal, self._settings = journal, settings
        self._mitmproxy_streams_over = human.parse_size(ctx.options.stream_large_bodies)
        # mitmproxy spends longer on a log line that it will not show than we do on the response.
        self._is_quiet = getattr(ctx.options, "termlog_verbosity", None) in ("error", "warn")

    def done(self) -> None:
        self._announcer.flush()

    def request(self, flow: http.HTTPFlow) -> None:
        if self.journal.pins and flow.live and self._settings.mode != "observe":
            self._ask_afresh_if_pinned(flow.request)

    async def responseheaders(self, flow: http.HTTPFlow) -> None:
        response = flow.response
        # A saved flow, or an answer from an addon, has its body already.
        if flow.live and response and response.raw_content is None:
            try:
                await self._choose_route(flow, response)
            except Exception as error:
                self._report_fault(flow, error)

    def response(self, flow: http.HTTPFlow) -> None:
        response = flow.response
        if not response or response.stream or response.raw_content is None:
            return
        try:
            started = time.perf_counter()
            fields, subject = self._examined.pop(flow, (None, None))
            if fields is not response.headers.fields:  # Another addon may have changed them since.
                subject = self._examine(flow, response)
            if subject and flow.request.host.lower() != DASHBOARD_HOST:
                verdict = self._decide(subject, response.raw_content, arrived=True)
                self._conclude(flow, response, subject, verdict, started)
        except Exception as error:
            self._report_fault(flow, error)

    def _ask_afresh_if_pinned(self, request: http.Request) -> None:
        """A 304 would keep the label that the browser has cached."""
        headers = request.headers
        if request.method == "GET" and not headers.get("accept", "").startswith(_MEDIA):
            _, site, path = locate(request)
            if self.journal.pins.find(site, path):
                headers.pop("if-none-match", None)
                headers.pop("if-modified-since", None)

    async def _choose_route(self, flow: http.HTTPFlow, response: http.Response) -> None:
        """Leave a quick response to be buffered for the `response` hook. Judge and stream any other."""
        started = time.perf_counter()
        subject = self._examine(flow, response)
        self._examined[flow] = response.headers.fields, subject
        if subject is None or subject.exemption:
            is_endless = subject is not None and subject.essence == "text/event-stream"
            wanted = (self._settings.stream or is_endless) and response.status_code != 101
            # Past stream_large_bodies, mitmproxy would start to stream with no further hook.
            may_flip = subject is not None and self._mitmproxy_streams_over is not None
            if wanted or may_flip:
                response.stream = response.stream or True
            if subject and response.stream:
                self._conclude(flow, response, subject, self._decide(subject, b"", arrived=False), started)
            return

        arrivals = watch(flow)
        if arrivals is None:
            # With no view of the body, only one of unknown or great length is taken to be slow.
            if flow.is_replay or (subject.length is not None and self._fits_buffer(response, subject.length)):
                return
            self._stream(flow, response, subject, self._decide(subject, b"", arrived=False), started)
            return

        deadline = time.monotonic() + _LONGEST_HOLD_SECONDS
        while True:
            await arrivals.wait(MAX_BODY_BYTES, deadline)
            if (arrivals.is_whole or arrivals.has_failed) and self._fits_buffer(response, arrivals.size):
                return
            started = time.perf_counter()
            subject.may_transform &= not callable(response.stream)  # Another addon is changing the body.
            verdict = self._decide(subject, arrivals.body(), arrived=arrivals.is_whole)
            is_over = arrivals.has_failed or arrivals.size > MAX_BODY_BYTES or time.monotonic() >= deadline
            if is_over or not verdict.wants_more:
                self._stream(flow, response, subject, verdict, started)
                return

    def _fits_buffer(self, response: http.Response, size: int) -> bool:
        limit = MAX_BODY_BYTES if self._mitmproxy_streams_over is None else self._mitmproxy_streams_over
        return not response.stream and size <= min(limit, MAX_BODY_BYTES)

    def _examine(self, flow: http.HTTPFlow, response: http.Response) -> Subject | None:
        return examine(flow, response, self.journal.pins, scripts=self._settings.mode == "repair")

    def _decide(self, subject: Subject, raw: bytes, *, arrived: bool) -> Verdict:
        return decide(subject, raw, self._settings, self.journal.memory, arrived=arrived)

    def _stream(
        self, flow: http.HTTPFlow, response: http.Response, subject: Subject, verdict: Verdict, started: float
    ) -> None:
        response.stream = response.stream or True
        self._conclude(flow, response, subject, verdict, started)

    def _conclude(
        self, flow: http.HTTPFlow, response: http.Response, subject: Subject, verdict: Verdict, started: float
    ) -> None:
        """Carry out a verdict and record it. After a fault, the response is as it came."""
        fields, content, stream = response.headers.fields, response.raw_content, response.stream
        try:
            self._edit(flow, response, subject, verdict)
            self._record(flow, subject, verdict, started)
        except Exception:
            response.headers.fields, response.raw_content, response.stream = fields, content, stream
            raise

    def _edit(self, flow: http.HTTPFlow, response: http.Response, subject: Subject, verdict: Verdict) -> None:
        if verdict.edit is None:
            return
        content_type = subject.content_type or verdict.essence
        if verdict.edit == "label":
            assert verdict.encoding
            edits.label(response, content_type, verdict.encoding)
        elif not response.stream:
            assert verdict.sample and verdict.encoding
            edits.transcode(response, verdict.sample.data, verdict.encoding)
            edits.label(response, content_type, "UTF-8")
        else:
            subject.essence = verdict.essence
            source, target = verdict.encoding, "UTF-8"
            if verdict.edit == "defer":
                source, target = None, promised_encoding(subject, self.journal.memory)
                verdict.encoding, verdict.detection, verdict.confidence = target, None, None
                verdict.reason += f", so it is sent as {target} whatever it turns out to be"
            response.stream = Converter(
                subject,
                self.journal.memory,
                source=source,
                target=target,
                on_fault=lambda fault: logger.warning(f"unbake: {subject.site}{subject.path} {fault}"),
                on_cut=lambda: flow.kill() if flow.killable else None,  # type: ignore[no-untyped-call]
            )
            edits.unframe(flow.request, response)
            edits.label(response, content_type, target)

    def _record(self, flow: http.HTTPFlow, subject: Subject, verdict: Verdict, started: float) -> None:
        detection, is_pinned = verdict.detection, verdict.action == "pinned"
        decision = Decision(
            time.time(),
            subject.site,
            subject.path,
            subject.essence,
            verdict.declared,
            verdict.encoding,
            self._languages.language_of(detection) if detection else None,
            verdict.confidence,
            "pin" if is_pinned else detection.method if detection else None,
            verdict.action,
            verdict.flag,
            verdict.reason,
            round((time.perf_counter() - started) * 1000, 3),
        )
        summary = decision.summary()
        self.journal.record(decision)
        if verdict.sample and subject.kind == "page" and verdict.encoding not in (None, "US-ASCII"):
            is_markup = verdict.essence != "text/plain"
            preview = Preview(
                verdict.sample.data, is_markup, subject.url, (verdict.encoding, verdict.declared)
            )
            self.journal.previews.add(subject.site, subject.path, preview)
        # A saved flow that we changed in an earlier run keeps the note that says so.
        if flow.live or decision.changed_the_response or "unbake" not in flow.metadata:
            flow.metadata["unbake"] = decision._asdict()
            flow.comment = _with_note(flow.comment, summary)
        if not self._is_quiet:
            self._announcer.say(f"unbake: {subject.site}{subject.path} {summary}")

    def _report_fault(self, flow: http.HTTPFlow, error: Exception) -> None:
        logger.warning(f"unbake: a fault let a response from {flow.request.host!a} pass unchanged: {error!a}")


def _with_note(comment: str, summary: str) -> str:
    """A flow's comment with our line in it, in place of an earlier one."""
    if not comment:
        return _NOTE + summary
    others = [line for line in comment.splitlines() if not line.startswith(_NOTE)]
    return "\n".join([*others, _NOTE + summary])
