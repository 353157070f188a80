"""All that the rules go by: the exchange, what is known of the site, and what the detector finds."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from unbake._detection import comparison
from unbake._detection.label_check import MAX_ERROR_SHARE
from unbake._detection.precedence import SURE, Examination, examine
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ASCII_BYTES, ENCODINGS
from unbake._methods.engine import load_engine
from unbake._response.comments import without_comments
from unbake._response.exchange import Exchange
from unbake._web import media_types
from unbake._web.content_codings import Body
from unbake._web.declarations import Declaration, head_is_over
from unbake._web.markup import has_forms, visible_runs
from unbake._web.sniffing import sniffed_type

Mode = Literal["observe", "fill", "repair", "mend"]
LEAVE = "leave"

# Bytes of a body that are examined, after inflating. Few pages pass 2 MB.
MAX_BODY_BYTES = 8 * 1024 * 1024
LIKELY = 0.9  # the confidence for overruling a label or a parent, and for changing a body

# A page is searched for a part that its label fits within these limits, which bound the time.
_SEARCHED_BYTES, _SEARCHED_LINES = 128 * 1024, 200
_LINE = re.compile(rb"[^<>\r\n]{1,200}+[^<>\s]{0,200}")
_WORD_BYTES = 20  # before the first non-ASCII byte, for the word that it is in
_MAY_INHERIT = ("frame", "page or frame", "page or download", "fetch")
_WHY_NOT_WHOLE = {
    "end": "the body is empty",
    "limit": f"the body is past its limit of {MAX_BODY_BYTES >> 20} MiB",
    "damage": "the body is cut, or not in the content coding that its header names",
    "unarrived": "the body is too slow",
}


class SiteContext(NamedTuple):
    """What the user has chosen, and what is known of the site."""

    mode: Mode
    min_confidence: float
    hints: Hints = Hints()
    counts: dict[str, int] = {}  # noqa: RUF012 (never changed) the site's sure pages, by encoding
    pin: str | None = None  # an encoding, or LEAVE
    pin_pattern: str = ""
    referrer: str | None = None  # the referring page's encoding, by its own label or ours
    referrer_may_declare: bool | None = None  # false if we saw it with no label; None if there is none
    page_encodings: frozenset[str] = frozenset()  # of the site's declared or sure pages since the start
    has_changed_labels: bool = False  # a cache may hold labels of ours for this site
    checks_for_garbling: bool = False  # whether to spend the time that the `mendable` flag takes
    to_utf8: bool = False  # the user wants all text delivered as UTF-8
    reports_decision: bool = False  # in a header, which therefore waits for the text

    @property
    def legacy_encoding(self) -> str | None:
        """The one encoding of all the site's known pages, if a browser could have it as its default."""
        encodings = self.page_encodings.union(self.counts)
        if len(encodings) != 1 or (self.referrer and self.referrer not in encodings):
            return None
        row = ENCODINGS[next(iter(encodings))]
        return row.name if row.is_legacy and row.in_browsers else None


@dataclass
class Evidence:
    """Nothing changes it. It is not frozen because that would triple the cost of making one."""

    exchange: Exchange
    body: Body
    context: SiteContext
    judged: bytes  # the body, less any comments that could mislead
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
    def why_not_whole(self) -> str:
        return _WHY_NOT_WHOLE[self.body.stop]

    # How good the evidence is

    @cached_property
    def is_thin(self) -> bool:
        return self.encoding is not None and comparison.is_thin(self.judged, self.encoding)

    @property
    def has_few_characters(self) -> bool:
        """So few that are not ASCII that they may be stray signs in a footer."""
        start = self.judged.translate(None, ASCII_BYTES)[: 4 * comparison.FIRM_LETTERS]
        return len(decode_as(start, self.encoding or "UTF-8")) < comparison.FIRM_LETTERS

    @property
    def starts_in_another_encoding(self) -> bool:
        """A page's own text comes before what is pasted into it, and browsers guess from the start."""
        return self.encoding is not None and not self.first_line_fits(self.encoding)

    def first_line_fits(self, encoding: str) -> bool:
        """Whether the first line that is not ASCII would bear this encoding as its label."""
        line = _LINE.match(self.judged, comparison.first_non_ascii(self.judged))
        if not (line and ENCODINGS[encoding].keeps_ascii):
            return True
        text = self.judged[max(0, line.start() - _WORD_BYTES) : line.end()].rpartition(b">")[2] + b"\n"
        if comparison.error_share(text, encoding) > MAX_ERROR_SHARE:
            return False
        found = examine(text, f"text/plain; charset={encoding}").detection
        return comparison.reads_alike(text, found.encoding or encoding, encoding)

    @property
    def is_firm(self) -> bool:
        return self.confidence >= SURE and not (self.is_ascii or self.is_thin)

    @property
    def has_sure_start(self) -> bool:
        """Whether what has arrived is enough for a label, which cannot be taken back."""
        if not (self.is_firm and self.essence and self.encoding):
            return False
        if not ENCODINGS[self.encoding].is_single_byte:
            return True
        may_yet_declare = self.essence == "text/html" and not (self.label or head_is_over(self.body.data))
        return self.sure_encoding == self.encoding and not may_yet_declare

    @property
    def has_only_common_symbols(self) -> bool:
        """Such as © and », which most of the browsers' default encodings share."""
        if not (self.is_thin and self.reads_alike_in("windows-1252")):
            return False
        return not any(map(str.isalpha, decode_as(self.judged.translate(None, ASCII_BYTES), "windows-1252")))

    @property
    def refutes_its_parent(self) -> bool:
        """Whether a frame or script shows that the label of its page is not its own."""
        parent, is_script = self.context.referrer, self.exchange.reader == "script"
        if parent and comparison.error_share(self.judged, parent):
            return True
        if is_script:  # Its element may have a charset attribute, which our label would overrule.
            return self.is_firm
        is_like_its_site = not parent and self.encoding in self.context.counts
        return is_like_its_site or (self.confidence >= LIKELY and not self.is_thin)

    def reads_alike_in(self, other: str) -> bool:
        return self.encoding is not None and comparison.reads_alike(self.judged, self.encoding, other)

    def is_risky_in(self, encoding: str) -> bool:
        """Whether the body is valid UTF-8 or ASCII, and this encoding may read its ASCII otherwise."""
        if not self.may_be_utf8 or ENCODINGS[encoding].family in ("utf-8", "ascii", "single-byte"):
            return False
        return comparison.is_utf8(self.body.data, may_be_cut=True)

    def is_partly_right_in(self, label: str) -> bool:
        """Whether some line of the visible text is surely in the label's encoding, and not in ours."""
        ours = self.encoding
        if not (ours and ENCODINGS[ours].keeps_ascii and ENCODINGS[label].keeps_ascii):
            return False
        runs = visible_runs(self.judged, _SEARCHED_BYTES)
        lines = dict.fromkeys(line for run in runs for line in run.splitlines() if not line.isascii())
        # Where one of the two is UTF-8, validity alone rules out most lines.
        if "UTF-8" in (label, ours):
            lines = {line: None for line in lines if comparison.is_utf8(line) == (label == "UTF-8")}
        for line in itertools.islice(lines, _SEARCHED_LINES):
            found = examine(line + b"\n", None, self.context.hints, {label: 1, ours: 1}).detection
            fits = found.encoding and comparison.reads_alike(line, found.encoding, label)
            if fits and found.confidence >= SURE and not comparison.reads_alike(line, label, ours):
                return True
        return False

    # What a label would do

    @cached_property
    def has_forms_or_frames(self) -> bool:
        """They take the page's encoding, so a wrong label harms more than the page's own text."""
        is_at_stake = self.essence == "text/html" and not self.context.to_utf8
        return is_at_stake and load_engine().has_forms_or_frames(self.body.data)

    @property
    def has_frames_but_no_form(self) -> bool:
        return self.has_forms_or_frames and not has_forms(self.body.data)

    @property
    def may_inherit_a_label(self) -> bool:
        """Whether the browser may read it in an encoding that the author of its page declared."""
        reader, context = self.exchange.reader, self.context
        if context.to_utf8 or self.reader_ignores_labels:
            return False
        if reader == "script":
            return context.referrer_may_declare is not False
        is_frame = reader in _MAY_INHERIT and self.exchange.media.kind == "page"
        return is_frame and context.referrer_may_declare is True

    @property
    def is_under_our_label(self) -> bool:
        """Whether we labelled the referring page. Its frames, scripts and styles would inherit that label."""
        return bool(self.context.referrer) and not self.context.referrer_may_declare

    @property
    def is_left_to_inherit(self) -> bool:
        """Whether it goes without a label when it seems to be in the encoding of its page."""
        if self.exchange.reader == "script" and self.is_under_our_label:
            # Its element may have a charset attribute, which only firm evidence may overrule.
            return not (self.is_firm or self.context.to_utf8)
        return self.may_inherit_a_label and self.exchange.reader in ("frame", "script")

    @property
    def may_inherit_our_utf8(self) -> bool:
        """No browser guesses UTF-8, so without us a frame under that page would get a legacy default."""
        is_utf8 = self.context.referrer == "UTF-8"
        return is_utf8 and self.is_under_our_label and self.exchange.reader in _MAY_INHERIT

    @property
    def would_undo_a_cached_label(self) -> bool:
        """A shared cache takes the Content-Type of a 304 in place of the one that it has stored."""
        media, context = self.exchange.media, self.context
        if not (self.exchange.status == 304 and context.has_changed_labels and media.value and media.is_text):
            return False
        return not media.charset or context.mode in ("repair", "mend") or bool(context.pin)

    @property
    def reader_assumes_utf8(self) -> bool:
        """Then a label gains nothing, and would break programs that compare the whole Content-Type."""
        reader, kind, essence = self.exchange.reader, self.exchange.media.kind, self.essence or ""
        if reader in ("fetch", "track", "download") or kind == "track":
            return not self.context.to_utf8 or kind == "data"
        is_private_type = reader == "client" and "/x-" in essence
        return kind == "data" and (
            media_types.is_json(essence) or media_types.is_xml(essence) or is_private_type
        )

    @property
    def reader_overlooks_the_documents_label(self) -> bool:
        """Chromium shows a feed as plain text, and a script reads a fragment as UTF-8 despite its meta."""
        if self.exchange.reader == "fetch":
            return self.essence == "text/html" and self.encoding != "UTF-8"
        return self.exchange.media.kind == "feed"

    @property
    def reader_ignores_labels(self) -> bool:
        """Subtitle tracks, `fetch().text()` and `fetch().json()` are always read as UTF-8."""
        reader, essence = self.exchange.reader, self.essence or ""
        # A site that works today decodes what it fetches by itself, so only `mend` changes that.
        if reader == "fetch" and self.context.mode == "mend":
            # A script that fetches a table or the like is more apt to save it than to show it.
            is_data = media_types.is_json(essence) or media_types.is_xml(essence)
            # A service worker may show a fetched page later, whose forms must keep their encoding.
            return is_data or (self.exchange.media.kind in ("page", "track") and not self.has_forms_or_frames)
        return reader == "track"


def gather_evidence(exchange: Exchange, body: Body, context: SiteContext, waited: float) -> Evidence:
    body, media = body if exchange.has_text else Body(b"", "end"), exchange.media
    is_whole = body.stop != "unarrived"
    sniffed = None if media.essence else sniffed_type(body.data, exchange.path, is_whole=is_whole)

    def examined(data: bytes) -> Examination:
        return examine(
            data, media.value, context.hints, context.counts, context.referrer, sniffed_type=sniffed
        )

    judged = body.data
    is_code = exchange.reader == "script" or media.kind in ("script", "style")
    # A whole script that is valid UTF-8 reads right as UTF-8, whatever its comments are.
    if is_code and not (judged.isascii() or (is_whole and comparison.is_utf8(judged))):
        code = without_comments(judged, is_style=media.kind == "style")
        judged = judged if context.to_utf8 and code.isascii() else code
    found = examined(judged)
    is_unlabelled_page = (media.essence or sniffed) == "text/html" and not found.followed_label
    if is_unlabelled_page and not context.to_utf8:
        page = load_engine().with_blank_comments(judged)
        if page != judged and not _leaves_open(page, rest := examined(page), found.detection.encoding):
            judged, found = page, rest
    detection = found.detection
    return Evidence(
        exchange=exchange,
        body=body,
        context=context,
        judged=judged,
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


def _leaves_open(page: bytes, found: Examination, encoding: str | None) -> bool:
    """Whether a page allows the encoding that its comments point to. They never decide for a form."""
    if found.is_ascii:
        return not load_engine().has_forms_or_frames(page)
    own = found.detection.encoding
    return bool(own and encoding and comparison.reads_alike(page, own, encoding))
