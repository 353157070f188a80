"""`plan()`: what to do with one response. The proxy, the WARC corrector and Scrapy carry it out."""

import math
from typing import NamedTuple

from unbake._detection.result import Detection
from unbake._encodings.decoders import incremental_decoder
from unbake._response import rules
from unbake._response.evidence import LEAVE, Evidence, SiteContext, gather_evidence
from unbake._response.exchange import Exchange
from unbake._response.file_names import with_readable_name
from unbake._response.mending import mended
from unbake._response.rules import Action, Flag, Ruling, Step
from unbake._response.utf8_readers import for_utf8_reader
from unbake._web.content_codings import Body

# Bytes decoded in one call, during which no other thread runs.
_STEP_BYTES = 64 * 1024


class Plan(NamedTuple):
    step: Step  # with "wait", ask again when more has come
    action: Action  # for the log. Unless it is "untouched", `edits.edited_fields` gives the new headers
    reason: str
    encoding: str | None  # what the body is in, as far as we can tell
    flag: Flag | None
    patience: float  # seconds: for "wait", the value of `waited` at which to ask again at the latest
    evidence: Evidence | None = None  # None where the body was not looked at
    learned_encoding: str | None = None  # what the site's memory may learn
    charset: str | None = None  # the label to give
    body: bytes | None = None  # to send in place of the server's
    disposition: bytes | None = None  # a new Content-Disposition

    @property
    def detection(self) -> Detection | None:
        return self.evidence.detection if self.evidence and self.evidence.body.data else None


def plan(exchange: Exchange, body: Body, context: SiteContext, waited: float = math.inf) -> Plan:
    """`waited` is in seconds since the body's first byte or, until there is one, since the headers."""
    evidence = learned_encoding = new_body = disposition = None
    if exchange.exemption or not exchange.media.is_text:
        ruling = rules.keep(exchange.exemption or "not text")
    else:
        evidence = gather_evidence(exchange, body, context, waited)
        if evidence.learned_encoding and exchange.is_page and not context.pin:
            # A few symbols may confirm what is known of a site, but not bring it news.
            is_solid = (
                evidence.learned_encoding in context.counts or evidence.in_force or not evidence.is_thin
            )
            learned_encoding = evidence.learned_encoding if is_solid else None
        ruling = rules.rule(evidence)
        if exchange.reader in ("fetch", "track") and context.pin != LEAVE:
            ruling = for_utf8_reader(evidence, ruling)
        if ruling.step == "transcode" and context.mode != "observe":
            assert ruling.encoding
            new_body = _in_utf8(body.data, ruling.encoding)
        if context.mode == "mend" and context.pin != LEAVE:
            ruling, new_body = mended(evidence, ruling, new_body)
    if b"content-disposition" in exchange.response_headers and context.pin != LEAVE:
        ruling, disposition = _renamed(ruling, exchange.response_headers[b"content-disposition"], context)
    if context.mode == "observe" and ruling.action != "untouched":
        reason = f"would be {ruling.action}: {ruling.reason}"
        return Plan("keep", "observed", reason, ruling.encoding, ruling.flag, 0, evidence, learned_encoding)
    charset = ruling.encoding if ruling.step == "label" else "UTF-8" if ruling.step == "transcode" else None
    return Plan(*ruling, evidence, learned_encoding, charset, new_body, disposition)


def _in_utf8(data: bytes, encoding: str) -> bytes:
    decoder = incremental_decoder(encoding)
    pieces = [decoder.decode(data[at : at + _STEP_BYTES]).encode() for at in range(0, len(data), _STEP_BYTES)]
    return b"".join([*pieces, decoder.decode(b"", True).encode()])


def _renamed(ruling: Ruling, disposition: bytes, context: SiteContext) -> tuple[Ruling, bytes | None]:
    named = with_readable_name(disposition, context)
    if named and ruling.action == "untouched":
        ruling = ruling._replace(action="renamed", reason=f"the file's name is in {named[1]}")
    return ruling, named[0] if named else None
