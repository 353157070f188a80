"""Turns plans into decisions, for the log, the previews, the flow and the terminal."""

import asyncio
import logging

from mitmproxy import ctx, http

import unbake
from unbake._for_proxy import Exchange, Flag, Plan, decode_as, would_mend, written_label
from unbake_proxy._log.announcer import Announcer
from unbake_proxy._log.decision import Decision, Role
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.time_share import TimeShare

logger = logging.getLogger(__name__)

# The time, the site, its URL, the path and query, the exchange, its plan and the seconds that took.
# It leaves out the flow, which would cost the garbage collector more if it lived on.
Outcome = tuple[float, str, str, bytes, Exchange, Plan, float]

# In a batch the same work costs a fraction, since mitmproxy does not empty the processor's caches in between.
_BATCH_SECONDS = 0.05
_LANGUAGE_BYTES = 128 * 1024  # of a body; it bounds the time on the event loop
_NOTE = "unbake: "
_CHANGED_MARK, _DOUBTFUL_MARK = ":pencil2:", ":question:"


class Recorder:
    def __init__(self) -> None:
        self._waiting: list[Outcome] = []
        self._announcer = Announcer()
        self._time_share = TimeShare()

    def configure(self, site_log: SiteLog) -> None:
        self._site_log = site_log
        options, addons = ctx.options, ctx.master.addons
        # mitmproxy spends longer on a log line that it will not show than we do on the response.
        self._is_quiet = getattr(options, "termlog_verbosity", None) in ("error", "warn")
        # A flow list, a file of flows or another script reads the flow as soon as our hook returns.
        self._has_readers = bool(
            "dumper" not in addons.lookup
            or getattr(options, "flow_detail", 0) > 1
            or getattr(options, "save_stream_file", None)
            or getattr(options, "hardump", None)
            or len(getattr(options, "scripts", ())) != 1
        )

    def note(self, flow: http.HTTPFlow, outcome: Outcome) -> None:
        if self._has_readers or not flow.live:
            self._record(outcome, flow)
            return
        if not self._waiting:
            asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._record_waiting)
        self._waiting.append(outcome)

    def flush(self) -> None:
        self._record_waiting()
        self._announcer.flush()

    def _record_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for outcome in waiting:
            self._record(outcome)

    def _record(self, outcome: Outcome, flow: http.HTTPFlow | None = None) -> None:
        when, site, url, target, exchange, made, seconds = outcome
        try:
            query = target.partition(b"?")[2].decode(errors="surrogateescape")
            decision = self._decision(when, site, exchange, made, seconds)
            self._site_log.record(decision, query)
            if made.evidence and made.evidence.body.data:
                caching = exchange.response_headers.get(b"cache-control", b"").lower()
                self._site_log.previews.offer(
                    decision,
                    made.evidence.body.data,
                    url=url,
                    query=query,
                    is_markup=exchange.media.kind not in ("script", "style")
                    and made.evidence.essence != "text/plain",
                    is_private=b"no-store" in caching or b"private" in caching,
                )
            if flow:
                _put_on_flow(flow, decision)
            if not self._is_quiet:
                self._announcer.say(f"unbake: {site}{exchange.path} {decision.summary()}")
        except Exception as error:
            logger.warning(f"unbake: a fault kept a response from {site!a} out of the log: {error!a}")

    def _decision(self, when: float, site: str, exchange: Exchange, made: Plan, seconds: float) -> Decision:
        evidence, role = made.evidence, _role(exchange)
        declared = label = language = confidence = method = None
        flag = made.flag
        if evidence and (declaration := evidence.in_force or evidence.ignored):
            declared, label = declaration.encoding, written_label(evidence.body.data, exchange.media.value)
        if evidence and evidence.body.data and (made.encoding or not evidence.context.pin):
            method = evidence.detection.method
            if evidence.context.pin and method != "bom":
                method = "pin"
            else:
                confidence = round(evidence.confidence, 4)
            if made.encoding and self._time_share.is_left():
                with self._time_share.spent():
                    language, flag = _language(made), flag or _mendable(made)
        return Decision(
            when, site, exchange.path, exchange.media.essence, declared, made.encoding, language, confidence,
            method, made.action, flag, made.reason, round(seconds * 1000, 3), label, role,
        )  # fmt: skip


def _role(exchange: Exchange) -> Role:
    kind, reader = exchange.media.kind, exchange.reader
    if exchange.status >= 400:
        return "error"
    if reader == "download" or exchange.is_attachment or not exchange.media.is_text:
        return "download"
    if kind == "page" and reader in ("script", "track", "fetch"):
        return "script" if reader == "script" else "track" if reader == "track" else "data"
    return kind


def _language(made: Plan) -> str | None:
    assert made.evidence and made.encoding
    data = made.evidence.body.data
    if made.encoding == made.evidence.encoding and len(data) <= _LANGUAGE_BYTES:
        return made.evidence.detection.language
    text = decode_as(data[:_LANGUAGE_BYTES], made.encoding)
    return unbake.detect(b"\xef\xbb\xbf" + text.encode(errors="replace")).language


def _mendable(made: Plan) -> Flag | None:
    assert made.evidence and made.encoding
    return (
        "mendable"
        if made.evidence.context.mode != "mend" and would_mend(made.evidence, made.encoding)
        else None
    )


def _put_on_flow(flow: http.HTTPFlow, decision: Decision) -> None:
    # A saved flow that we changed in an earlier run keeps the note that says so.
    if not (flow.live or decision.changed_the_response or "unbake" not in flow.metadata):
        return
    flow.metadata["unbake"] = decision._asdict()
    others = [line for line in flow.comment.splitlines() if not line.startswith(_NOTE)]
    flow.comment = "\n".join([*others, _NOTE + decision.summary()])
    if not flow.marked and (decision.flag or decision.changed_the_response):
        flow.marked = _DOUBTFUL_MARK if decision.flag else _CHANGED_MARK
