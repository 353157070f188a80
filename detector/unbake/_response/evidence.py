"""All that the rules go by. The body goes down into the detector here, once."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from unbake._detection.from_bytes import NOTHING_KNOWN
from unbake._detection.precedence import SURE, weigh_on_site
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import load_engine
from unbake._response import markup_safety
from unbake._response.exchange import Exchange
from unbake._web.content_codings import Body
from unbake._web.declarations import Declaration, document_declaration
from unbake._web.sniffing import sniffed_type

Mode = Literal["observe", "fill", "repair", "mend"]
LEAVE = "leave"

# Letters, or bytes of a multi-byte encoding. Fewer are a name or some symbols, which many encodings share.
_FIRM_LETTERS = 6
# Bytes, around the first that is not ASCII, on which two readings are compared. It bounds the work.
_COMPARED_BYTES = 64 * 1024
_ASCII = bytes(range(0x80))


class SiteContext(NamedTuple):
    """What the user has chosen, and what is known of the site."""

    mode: Mode
    min_confidence: float
    hints: Hints = NOTHING_KNOWN
    counts: dict[str, int] = {}  # noqa: RUF012 (never changed) the site's sure pages, by encoding
    pin: str | None = None  # an encoding, or LEAVE
    pin_pattern: str = ""
    referrer: str | None = None  # what the referring page, of the same origin, was read as
    has_unseen_referrer: bool = False  # there may be one, but we do not know how it was read
    page_labels: frozenset[str] = frozenset()  # what the site's recent pages declared, ASCII ones too


@dataclass(slots=True)
class Evidence:
    """Nothing changes it. It is not frozen because that would triple the cost of making one."""

    exchange: Exchange
    body: Body
    context: SiteContext
    waited: float  # seconds since the first byte or, before that, since the headers
    essence: str | None  # as given or as sniffed
    detection: Detection
    encoding: str | None
    confidence: float
    is_ascii: bool  # and read as that
    has_bom: bool
    may_be_utf8: bool
    in_force: Declaration | None  # the label that a browser would follow
    ignored: Declaration | None  # a label that it would not
    learned_encoding: str | None  # the encoding, where the bytes alone leave no doubt of it

    @property
    def is_thin(self) -> bool:
        assert self.encoding
        family = ENCODINGS[self.encoding].family
        if family not in ("single-byte", "multi-byte"):
            return False
        others = _all_but_letters(self.encoding) if family == "single-byte" else _ASCII
        return len(self.body.data.translate(None, others)) < _FIRM_LETTERS

    @property
    def is_firm(self) -> bool:
        return self.confidence >= SURE and not self.is_thin

    @property
    def has_c1_bytes(self) -> bool:
        return min(self._high_bytes(), default=0xFF) < 0xA0

    def is_risky_in(self, encoding: str) -> bool:
        return self.may_be_utf8 and markup_safety.is_risky(self.body.data, encoding)

    def reads_alike_in(self, other: str) -> bool:
        assert self.encoding
        if other == self.encoding:
            return True
        is_bytewise = ENCODINGS[other].family == ENCODINGS[self.encoding].family == "single-byte"
        compared = self._high_bytes() if is_bytewise else self._telling_part()
        return decode_as(compared, other) == decode_as(compared, self.encoding)

    def is_illegal_in(self, other: str) -> bool:
        return "\ufffd" in decode_as(self._telling_part(), other)[:-1]

    def _high_bytes(self) -> bytes:
        return self.body.data.translate(None, _ASCII)[:_COMPARED_BYTES]

    def _telling_part(self) -> bytes:
        data = self.body.data
        start = data.index(high[0]) if len(data) > _COMPARED_BYTES and (high := self._high_bytes()) else 0
        return data[start : start + _COMPARED_BYTES]


@cache
def _all_but_letters(encoding: str) -> bytes:
    """The bytes that are ASCII, or no letter in this single-byte encoding."""
    return bytes(
        byte for byte in range(256) if byte < 0x80 or not decode_as(bytes([byte]), encoding).isalpha()
    )


def gather_evidence(exchange: Exchange, body: Body, context: SiteContext, waited: float) -> Evidence:
    data, media = body.data, exchange.media
    essence = media.essence or sniffed_type(data, exchange.path, is_whole=body.stop != "unarrived")
    survey = load_engine().survey(data)
    header = media.label
    document = document_declaration(data, essence) if survey[-1] else None
    in_force = ignored = None
    labels = []
    if header or document:
        blanks = media.by_browser == "replacement"  # A browser shows one U+FFFD for hz-gb-2312 and the like.
        labels = _by_precedence(header, document, blanks)
        in_force = labels[0] if labels[0].honoured and not blanks else None
        ignored = None if in_force else header or document
    verdict, confidence, learned_encoding = weigh_on_site(
        data, survey, context.hints, labels, context.counts, context.referrer
    )
    detection = Detection(data, verdict, context.hints, labels[0].encoding if labels else None)
    encoding = verdict.encoding
    is_ascii = (
        not (survey[0] or survey[2])
        and encoding is not None
        and ENCODINGS[encoding].family not in ("escape", "wide", "ebcdic")
        and data.isascii()
    )
    may_be_utf8 = survey[2] <= 1  # One error may be a last character that is cut.
    return Evidence(
        exchange, body, context, waited, essence, detection, encoding, confidence, is_ascii,
        verdict.method == "bom", may_be_utf8, in_force, ignored, learned_encoding,
    )  # fmt: skip


def _by_precedence(
    header: Declaration | None, document: Declaration | None, blanks: bool
) -> list[Declaration]:
    if not (header and document):
        return [label for label in (header, document) if label]
    if header.honoured or not document.honoured:
        return [header, document]
    # The browser passes over the header, unless that blanks the page.
    return [document, header] if blanks else [document]
