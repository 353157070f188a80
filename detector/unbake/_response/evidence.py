"""All that the rules go by: the exchange, what is known of the site, and what the detector finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from unbake._detection import comparison
from unbake._detection.precedence import SURE, examine
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._encodings.table import ENCODINGS
from unbake._response.exchange import Exchange
from unbake._web import media_types
from unbake._web.content_codings import Body
from unbake._web.declarations import Declaration
from unbake._web.sniffing import sniffed_type

Mode = Literal["observe", "fill", "repair", "mend"]
LEAVE = "leave"

# Bytes of a body that are examined, after inflating. Few pages pass 2 MB.
MAX_BODY_BYTES = 8 * 1024 * 1024
LIKELY = 0.9  # the confidence for overruling a label or a parent, and for changing a body

# Chromium and Firefox both display these. They save some other text types, such as text/csv.
_DISPLAYED = frozenset(
    (
        *("text/plain", "text/markdown", "text/vtt", "text/xml", "text/json"),
        *("application/xml", "application/xhtml+xml", "application/json", "image/svg+xml"),
    )
)


class SiteContext(NamedTuple):
    """What the user has chosen, and what is known of the site."""

    mode: Mode
    min_confidence: float
    hints: Hints = Hints()
    counts: dict[str, int] = {}  # noqa: RUF012 (never changed) the site's sure pages, by encoding
    pin: str | None = None  # an encoding, or LEAVE
    pin_pattern: str = ""
    referrer: str | None = None  # the encoding in which the referring page was read
    has_unseen_referrer: bool = False  # there may be one, but we do not know how it was read
    page_labels: frozenset[str] = frozenset()  # what the site's recent pages declared, ASCII ones too
    checks_for_garbling: bool = False  # whether to spend the time that the `mendable` flag takes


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
    label: Declaration | None  # the one that a browser follows
    ignored_label: Declaration | None  # where it follows none, one that it cannot use
    is_ascii: bool
    may_be_utf8: bool
    sure_encoding: str | None  # where the body leaves no doubt of it, with no help from its site
    learned_encoding: str | None  # what the site's memory may learn

    @property
    def has_bom(self) -> bool:
        return self.detection.method == "bom"

    @property
    def declared_encoding(self) -> str | None:
        """What a browser reads the body as, by its BOM or label."""
        return self.encoding if self.has_bom else self.label.encoding if self.label else None

    @property
    def is_json(self) -> bool:
        return media_types.is_json(self.essence)

    @property
    def is_thin(self) -> bool:
        return self.encoding is not None and comparison.is_thin(self.body.data, self.encoding)

    @property
    def is_firm(self) -> bool:
        return self.confidence >= SURE and not self.is_thin

    @property
    def has_c1_bytes(self) -> bool:
        return len(self.body.data.translate(None, bytes(range(0x80, 0xA0)))) < len(self.body.data)

    @property
    def is_about_to_be_shown(self) -> bool:
        """What may be saved, hashed or run keeps its bytes. Any client is taken to read HTML."""
        reader = self.exchange.reader
        if self.essence == "text/html":
            return reader != "script"
        return reader in ("page", "frame", "page or frame") and self.essence in _DISPLAYED

    @property
    def reader_ignores_labels(self) -> bool:
        """Subtitle tracks, `fetch().text()` and `fetch().json()` are always read as UTF-8."""
        reader = self.exchange.reader
        # A site that works today decodes what it fetches by itself, so only `mend` changes that.
        if reader == "fetch" and self.context.mode == "mend":
            # A script that fetches a table or the like is more apt to save it than to show it.
            is_shown = self.exchange.media.kind in ("page", "track") or self.is_json
            return is_shown or media_types.is_xml(self.essence or "")
        return reader == "track"

    def is_risky_in(self, encoding: str) -> bool:
        """Whether the body is valid UTF-8 or ASCII, and this encoding may read its ASCII otherwise."""
        if not self.may_be_utf8 or ENCODINGS[encoding].family in ("utf-8", "ascii", "single-byte"):
            return False
        return comparison.is_utf8(self.body.data, may_be_cut=True)

    def reads_alike_in(self, other: str) -> bool:
        return self.encoding is not None and comparison.reads_alike(self.body.data, self.encoding, other)

    def is_illegal_in(self, other: str) -> bool:
        return comparison.error_share(self.body.data, other) > 0


def gather_evidence(exchange: Exchange, body: Body, context: SiteContext, waited: float) -> Evidence:
    data, media = body.data if exchange.has_text else b"", exchange.media
    sniffed = None if media.essence else sniffed_type(data, exchange.path, is_whole=body.stop != "unarrived")
    found = examine(data, media.value, context.hints, context.counts, context.referrer, sniffed_type=sniffed)
    detection = found.detection
    return Evidence(
        exchange=exchange,
        body=body if exchange.has_text else Body(b"", "end"),
        context=context,
        waited=waited,
        essence=media.essence or sniffed,
        detection=detection,
        encoding=detection.encoding,
        confidence=detection.confidence,
        label=found.followed_label,
        ignored_label=found.ignored_label,
        is_ascii=found.is_ascii,
        may_be_utf8=found.may_be_utf8,
        sure_encoding=found.sure_encoding,
        learned_encoding=found.learned_encoding if exchange.is_page and not context.pin else None,
    )
