"""What to do with a response, given the library's answer. The table is in docs/proxy.md."""

import functools
from dataclasses import dataclass
from typing import Literal

import unbake
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import browser_encoding
from unbake._encodings.table import ENCODINGS
from unbake._response import inertness
from unbake._web import media_types
from unbake._web.content_codings import Sample, read_sample
from unbake._web.declarations import Declaration, document_declaration, header_declaration
from unbake._web.sniffing import sniffed_type
from unbake_proxy._flow.subject import Subject
from unbake_proxy._log.decision import Action, Flag
from unbake_proxy._options import Settings

# Bytes of a body that are looked at, after inflating. Few pages pass 2 MB.
MAX_BODY_BYTES = 8 * 1024 * 1024
# Inflating costs more than detecting, so a compressed body gets a short look first.
_FIRST_LOOK_BYTES = 64 * 1024
# The confidence asked for where a mistake costs more than a wrong guess on an unlabelled page.
SURE = 0.99  # scripts, and encodings that can turn text into markup
_LIKELY = 0.9  # overruling a label, changing a body, judging a page by its start

_BROWSER_BOMS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_header_declaration = functools.lru_cache(maxsize=256)(header_declaration)

Edit = Literal[
    "label",  # set the header's charset
    "transcode",  # turn the body into UTF-8
    "defer",  # promise an encoding now, and convert to it once the text has come
]


@dataclass(slots=True)
class Verdict:
    action: Action
    reason: str
    edit: Edit | None = None
    encoding: str | None = None
    flag: Flag | None = None
    declared: str | None = None
    essence: str | None = None  # the type to add, where the response has none
    detection: unbake.Detection | None = None
    confidence: float | None = None
    sample: Sample | None = None
    wants_more: bool = False  # the rest of the body is worth a longer wait


def decide(
    subject: Subject, raw: bytes, settings: Settings, memory: unbake.SiteMemory, *, arrived: bool = True
) -> Verdict:
    """Judge a body, of which `raw` is all (`arrived`) or the start, still in its content coding."""
    if subject.exemption:
        return Verdict("untouched", subject.exemption)
    verdict = _Case(subject, settings, memory).judge(raw, arrived)
    if settings.mode == "observe" and verdict.edit:
        verdict.reason = f"would be {verdict.action}: {verdict.reason}"
        verdict.action, verdict.edit = "observed", None
    return verdict


class _Case:
    """One response on its way through the rules."""

    sample: Sample
    detection: unbake.Detection
    confidence: float

    def __init__(self, subject: Subject, settings: Settings, memory: unbake.SiteMemory) -> None:
        self.subject = subject
        self.settings = settings
        # A site's UTF-8 API and libraries say nothing about its pages, and a pin overrules what we learn.
        self.memory = memory if subject.kind == "page" and not subject.pin else memory._copy_for(subject.url)
        self.essence = subject.essence
        self.in_force: Declaration | None = None  # the label that a browser would follow
        self.ignored: Declaration | None = None  # a label that a browser would not

    def judge(self, raw: bytes, arrived: bool) -> Verdict:
        codings = self.subject.codings
        limit = _FIRST_LOOK_BYTES if codings else MAX_BODY_BYTES
        self.sample = read_sample(raw, codings, limit, arrived=arrived)
        if self.sample.data:
            self._detect()
        if self.sample.stop == "limit" and limit < MAX_BODY_BYTES and not self._first_look_settles():
            self.sample = read_sample(raw, codings, MAX_BODY_BYTES, arrived=arrived)
            if self.sample.data:
                self._detect()
        if not self.sample.data:
            return self._without_text()

        verdict = self._pinned() if self.subject.pin else self._detected()
        verdict.encoding = verdict.encoding or self.detection.encoding
        verdict.detection, verdict.sample, verdict.essence = self.detection, self.sample, self.essence
        verdict.confidence = None if verdict.action == "pinned" else round(self.confidence, 4)
        label = self.in_force or self.ignored
        verdict.declared = label.encoding if label else None
        return verdict

    def _detect(self) -> None:
        body, content_type = self.sample.data, self.subject.content_type
        if content_type is None:
            content_type = self.essence = sniffed_type(body, self.subject.path)
        header = _header_declaration(content_type)
        document = None
        if header and not header.honoured:
            document = document_declaration(body, content_type)
            if document and document.honoured and not self._header_blanks_the_page():
                # The browser follows the document, so that is the label to weigh.
                content_type = self.essence
        self.detection = unbake.detect(
            body, content_type=content_type, url=self.subject.url, memory=self.memory
        )
        self.confidence = self.detection.confidence
        if header is None and self.detection.declared:
            document = document_declaration(body, content_type)
        for label in (document, header):  # The header has the last word.
            if label and label.honoured:
                self.in_force = label
            elif label:
                self.ignored = label
        if self.ignored and self._header_blanks_the_page():
            self.in_force = None

    def _header_label(self) -> str | None:
        charset = media_types.parse(self.subject.content_type).charset
        return browser_encoding(charset) if charset else None

    def _header_blanks_the_page(self) -> bool:
        return self._header_label() == "replacement"

    def _first_look_settles(self) -> bool:
        if not self.sample.data or self.sample.data.isascii() or self.subject.pin:
            return False
        encoding = self.detection.encoding
        if encoding is None:
            return True
        needs_all = not ENCODINGS[encoding].in_browsers or inertness.is_risky(self.sample.data, encoding)
        return self.confidence >= SURE and not needs_all

    def _without_text(self) -> Verdict:
        match self.sample.stop:
            case "end":
                return Verdict("untouched", "empty body")
            case "damage":
                return Verdict("untouched", "the body is not in the content coding that its header names")
            case "limit":
                return Verdict("untouched", "the content coding is past its limit before any text")
        self.in_force = header_declaration(self.subject.content_type)
        verdict = self._pinned() if self.subject.pin else self._undecided("nothing has arrived")
        verdict.wants_more, verdict.essence = True, self.essence
        return verdict

    def _pinned(self) -> Verdict:
        assert self.subject.pin and self.subject.pin.encoding
        if self.sample.data and self.detection.method == "bom":
            return self._detected()
        encoding = self.subject.pin.encoding
        verdict = self._change("pinned", f"pin {self.subject.pin.pattern}", encoding)
        verdict.encoding = encoding
        return verdict

    def _detected(self) -> Verdict:
        body, encoding = self.sample.data, self.detection.encoding
        if encoding is None:
            return Verdict("untouched", "binary")
        if self.detection.method == "bom":
            if ENCODINGS[encoding].in_browsers and body.startswith(_BROWSER_BOMS):
                return Verdict("untouched", "has a byte order mark")
            return self._change("labelled", "browsers do not know this byte order mark", encoding)
        if self._header_label() == "x-user-defined":
            return Verdict("untouched", "the header asks for raw bytes")
        if self.in_force:
            return self._labelled(self.in_force, encoding)
        if body.isascii() and ENCODINGS[encoding].family not in ("escape", "wide"):
            return self._ascii()
        if self.subject.kind == "json" and inertness.is_utf8(body):
            return Verdict("untouched", "JSON is read as UTF-8 anyway", encoding="UTF-8")
        return self._unlabelled(encoding)

    def _labelled(self, label: Declaration, encoding: str) -> Verdict:
        body = self.sample.data
        stands = self.detection.method in ("header", "document") and encoding == label.encoding
        if stands or decode_as(body, label.encoding) == decode_as(body, encoding):
            return Verdict("untouched", f"the {label.source}'s label fits", encoding=label.encoding)
        if encoding == "US-ASCII":
            encoding = "UTF-8"  # Browsers read the label US-ASCII as windows-1252.
        dispute = f"the {label.source} says {label.encoding}, which the bytes refute"
        if self.settings.mode == "repair":
            verdict = self._doubt(encoding, _LIKELY) or self._change("corrected", dispute, encoding)
            if not verdict.edit:
                verdict.reason = f"{dispute}, but: {verdict.reason}"
        else:
            verdict = Verdict("untouched", dispute)
        verdict.flag, verdict.encoding = "suspect", encoding
        return verdict

    def _ascii(self) -> Verdict:
        if self.sample.stop == "unarrived":
            return self._undecided("ASCII so far")
        if self.sample.stop == "limit":
            return Verdict("untouched", f"ASCII up to the limit of {MAX_BODY_BYTES >> 20} MiB")
        return Verdict("untouched", "ASCII only")

    def _unlabelled(self, encoding: str) -> Verdict:
        is_partial = self.sample.stop == "unarrived"
        if doubt := self._doubt(encoding, _LIKELY if is_partial else 0):
            return self._undecided(doubt.reason) if is_partial and not doubt.wants_more else doubt
        if not self.ignored:
            verdict = self._change("labelled", "no label in header or document", encoding)
            verdict.flag = "unsure" if self.confidence < _LIKELY else None
            return verdict
        verdict = self._change("labelled", f"browsers cannot use the {self.ignored.source}'s label", encoding)
        if ENCODINGS[self.ignored.encoding].in_browsers or self.ignored.encoding != encoding:
            verdict.flag = "suspect"
        return verdict

    def _doubt(self, encoding: str, floor: float) -> Verdict | None:
        """The reason not to act on the detection, if there is one."""
        is_risky = inertness.is_risky(self.sample.data, encoding)
        if is_risky or self.subject.kind == "script" or ENCODINGS[encoding].family in ("wide", "ebcdic"):
            floor = SURE
        elif not ENCODINGS[encoding].in_browsers:
            floor = _LIKELY
        needed = max(floor, self.settings.min_confidence)
        if self.confidence < needed:
            return Verdict("untouched", f"confidence is under {needed:g}", flag="unsure")
        if is_risky and self.essence != "text/plain":
            if self.sample.stop != "end":
                return self._needs_whole_body(f"checking that {encoding} adds no markup")
            if not inertness.stays_inert(self.sample.data, encoding):
                return Verdict(
                    "untouched", f"reading it as {encoding} could make markup of text", flag="unsure"
                )
        return None

    def _change(self, action: Action, reason: str, encoding: str) -> Verdict:
        if self.essence is None:
            return Verdict("untouched", "no Content-Type, and browsers differ on what it is")
        if ENCODINGS[encoding].in_browsers:
            return Verdict(action, reason, "label")
        if not self.subject.may_transform:
            return Verdict("untouched", f"browsers cannot decode {encoding}, and the body must not change")
        if self.sample.stop in ("limit", "damage"):
            return self._needs_whole_body(f"transcoding {encoding}")
        action = action if action == "pinned" else "transcoded"
        return Verdict(action, f"{reason}; browsers cannot decode {encoding}", "transcode")

    def _needs_whole_body(self, work: str) -> Verdict:
        obstacle = {
            "limit": f"is past the limit of {MAX_BODY_BYTES >> 20} MiB",
            "damage": "is cut or damaged",
            "unarrived": "is too slow",
        }[self.sample.stop]
        reason = f"{work} needs the whole body, which {obstacle}"
        return Verdict("untouched", reason, wants_more=self.sample.stop == "unarrived")

    def _undecided(self, reason: str) -> Verdict:
        """For a slow page whose start does not tell its encoding."""
        is_shown = self.essence in ("text/html", "text/plain") and self.subject.is_navigation
        if self.in_force or not is_shown or not self.subject.may_transform:
            return Verdict("untouched", f"slow response, {reason}")
        return Verdict("transcoded", f"slow page, {reason}", "defer")
