"""`plan()`: what to do with one response. It is pure. The proxy, the WARC corrector and Scrapy carry it out."""

import math
from typing import NamedTuple

from unbake._detection.result import Detection
from unbake._encodings.decoders import incremental_decoder
from unbake._response import rules
from unbake._response.case import LEAVE, Case, Known, open_case
from unbake._response.exchange import Exchange
from unbake._response.file_names import with_readable_name
from unbake._response.mending import mended
from unbake._response.rules import Action, Flag, Step
from unbake._response.utf8_readers import for_utf8_reader, reads_only_utf8
from unbake._web.content_codings import Body

_PARTS = ("script", "track", "fetch")
# Bytes decoded in one call, during which no other thread runs.
_STEP_BYTES = 64 * 1024


class Plan(NamedTuple):
    step: Step  # for `edits.edited_fields`; with "wait", ask again when more has come
    action: Action  # for the log
    reason: str
    encoding: str | None  # what the body is in, as far as we can tell
    flag: Flag | None
    patience: float  # seconds: for "wait", the value of `waited` at which to ask again at the latest
    case: Case | None = None  # None where the body was not looked at
    body: bytes | None = None  # to send in place of the server's
    disposition: bytes | None = None  # a new Content-Disposition

    @property
    def detection(self) -> Detection | None:
        return self.case.detection if self.case and self.case.body.data else None

    @property
    def charset(self) -> str | None:
        """The label to give."""
        return "UTF-8" if self.step == "transcode" else self.encoding if self.step == "label" else None

    @property
    def lesson(self) -> str | None:
        """What the site's memory may learn. Its feeds, APIs, libraries and error pages may differ from it."""
        case = self.case
        if case and case.lesson and not case.known.pin and is_page(case.exchange):
            return case.lesson
        return None


def is_page(exchange: Exchange) -> bool:
    return exchange.media.kind == "page" and exchange.status < 400 and exchange.reader not in _PARTS


def plan(exchange: Exchange, body: Body, known: Known, waited: float = math.inf) -> Plan:
    """`waited` is in seconds since the body's first byte or, until there is one, since the headers."""
    if exchange.exemption or not exchange.media.is_text:
        made = Plan(*rules.keep(exchange.exemption or "not text"))
    else:
        case = open_case(exchange, body, known, waited)
        if known.pin == LEAVE:
            return Plan(*rules.keep(f"pin {known.pin_pattern} says to leave it alone"), case)
        if exchange.reader == "python":
            return Plan(*rules.keep("Python needs no label", case.encoding), case)
        made = _for_body(case)
    if b"content-disposition" in exchange.answered and known.pin != LEAVE:
        made = _with_name(made, exchange.answered[b"content-disposition"], known)
    if known.mode == "observe" and made.action != "untouched":
        reason = f"would be {made.action}: {made.reason}"
        return Plan("keep", "observed", reason, made.encoding, made.flag, 0, made.case)
    return made


def _for_body(case: Case) -> Plan:
    ruling = rules.rule(case)
    if case.exchange.reader in ("fetch", "track") and reads_only_utf8(case):
        ruling = for_utf8_reader(case, ruling)
    body = None
    if ruling.step == "transcode" and case.known.mode != "observe":
        assert ruling.encoding
        body = _in_utf8(case.body.data, ruling.encoding)
    if case.known.mode == "mend":
        ruling, body = mended(case, ruling, body)
    return Plan(*ruling, case, body)


def _in_utf8(data: bytes, encoding: str) -> bytes:
    decoder = incremental_decoder(encoding)
    pieces = [decoder.decode(data[at : at + _STEP_BYTES]).encode() for at in range(0, len(data), _STEP_BYTES)]
    return b"".join([*pieces, decoder.decode(b"", True).encode()])


def _with_name(made: Plan, disposition: bytes, known: Known) -> Plan:
    named = with_readable_name(disposition, known)
    if named is None:
        return made
    if made.action == "untouched":
        made = made._replace(action="renamed", reason=f"the file's name is in {named[1]}")
    return made._replace(disposition=named[0])
