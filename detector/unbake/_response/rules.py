"""The rules that say which encoding a reader should use, top to bottom. docs/proxy.md has them as a table."""

from unbake._detection.precedence import SURE
from unbake._encodings.table import ENCODINGS
from unbake._response import markup_safety
from unbake._response.delivery import BRIEF_HOLD, Flag, Plan, deliver, keep, wait, wait_for_whole_body
from unbake._response.evidence import LEAVE, LIKELY, MAX_BODY_BYTES, Evidence
from unbake._web.byte_order_marks import BROWSER_BOMS, bom_encoding
from unbake._web.declarations import Declaration, head_is_over

_AGREEING_PAGES = 2  # sure pages, all in one encoding, before a site's other pages are taken to be in it
_WINDOWS = ("page", "frame", "page or frame", "page or download", "client")
_MAY_INHERIT = ("frame", "page or frame", "fetch", "script")
# Many pages read the same in both, and are then labelled with the first.
_WINDOWS_TWINS = {"ISO-8859-2": "windows-1250", "ISO-8859-7": "windows-1253"}
_WHY_NO_TEXT = {
    "end": "empty body",
    "damage": "the body is cut, or not in the content coding that its header names",
    "limit": "the content coding is past its limit before any text",
}


def decide(evidence: Evidence) -> Plan:
    exchange, context, body, encoding = evidence.exchange, evidence.context, evidence.body, evidence.encoding
    if not exchange.has_text:
        return keep(evidence, exchange.exemption or "not text")
    if context.pin == LEAVE:
        return keep(evidence, f"pin {context.pin_pattern} says to leave it alone")
    if not body.data and body.stop != "unarrived":
        return keep(evidence, _WHY_NO_TEXT[body.stop])
    if evidence.has_bom and encoding:
        if bom_encoding(body.data, BROWSER_BOMS) == encoding:
            return deliver(evidence, encoding, "untouched", "has a byte order mark")
        return deliver(evidence, encoding, "labelled", "browsers do not know this byte order mark")
    if context.pin:
        return wait(evidence, BRIEF_HOLD) or _pinned(evidence, context.pin)  # A byte order mark may come.
    if encoding is None:
        return keep(evidence, "binary")
    if exchange.media.charset == "x-user-defined":
        return keep(evidence, "the header asks for raw bytes")
    if evidence.label and not evidence.reader_ignores_labels:
        return _labelled(evidence, evidence.label, encoding)
    return _wait_for_text(evidence) or (
        _ascii(evidence) if evidence.is_ascii else _unlabelled(evidence, encoding)
    )


def _pinned(evidence: Evidence, pin: str) -> Plan:
    reason, found = f"pin {evidence.context.pin_pattern}", evidence.encoding
    is_sound = evidence.sure_encoding == "UTF-8" or (evidence.label and evidence.label.encoding == found)
    if is_sound and not evidence.reads_alike_in(pin):
        return deliver(evidence, pin, "pinned", f"{reason}, though it reads well as {found}", "suspect")
    return deliver(evidence, pin, "pinned", reason)


def _labelled(evidence: Evidence, label: Declaration, encoding: str) -> Plan:
    may_correct = evidence.context.mode in ("repair", "mend")
    is_overlooked = label.source == "document" and _overlooks_the_document(evidence, label.encoding)
    if (may_correct or is_overlooked) and (waiting := _wait_for_text(evidence)):
        return waiting
    if evidence.reads_alike_in(label.encoding):
        if is_overlooked and not evidence.is_ascii:
            reason = "its reader does not look at the document's label"
            return _unsafe(evidence, label.encoding) or deliver(evidence, label.encoding, "labelled", reason)
        return deliver(evidence, label.encoding, "untouched", f"the {label.source}'s label fits")
    if encoding == "US-ASCII":
        encoding = "UTF-8"  # Browsers read the label US-ASCII as windows-1252.
    dispute = f"the {label.source} says {label.encoding}, which the bytes refute"
    if not may_correct:
        return keep(evidence, dispute, encoding, "suspect")
    if doubt := _doubt(evidence, encoding, LIKELY):
        return (
            doubt
            if doubt.wait_until
            else keep(evidence, f"{dispute}, but: {doubt.reason}", encoding, "suspect")
        )
    return deliver(evidence, encoding, "corrected", dispute, "suspect")


def _overlooks_the_document(evidence: Evidence, encoding: str) -> bool:
    """Chromium shows a feed as plain text, and a script reads a fragment as UTF-8 despite its meta tag."""
    is_fragment = evidence.exchange.reader == "fetch" and evidence.essence == "text/html"
    return (is_fragment and encoding != "UTF-8") or evidence.exchange.media.kind == "feed"


def _wait_for_text(evidence: Evidence) -> Plan | None:
    if evidence.body.stop != "unarrived":
        return None
    if evidence.is_ascii or not evidence.is_firm or evidence.essence is None:
        return wait(evidence)
    if not ENCODINGS[evidence.encoding or "UTF-8"].is_single_byte:
        return None
    # The rest may show an encoding that differs in a few letters, as KOI8-U does from KOI8-R.
    is_open = evidence.sure_encoding != evidence.encoding or _may_yet_declare(evidence)
    return wait(evidence) if is_open else wait(evidence, BRIEF_HOLD)


def _may_yet_declare(evidence: Evidence) -> bool:
    is_open = evidence.body.stop == "unarrived" and evidence.essence == "text/html" and not evidence.label
    return is_open and evidence.exchange.reader in _WINDOWS and not head_is_over(evidence.body.data)


def _ascii(evidence: Evidence) -> Plan:
    """The label of an ASCII page still decides how its forms are sent, and how its scripts are read."""
    stop, reader = evidence.body.stop, evidence.exchange.reader
    if stop == "limit":
        return keep(evidence, f"ASCII up to the limit of {MAX_BODY_BYTES >> 20} MiB", "US-ASCII")
    is_window = reader in _WINDOWS and reader != "frame" and not _may_yet_declare(evidence)
    if is_window and evidence.essence == "text/html":
        encoding, source = _surrounding_encoding(evidence)
        if encoding and ENCODINGS[encoding].in_browsers and ENCODINGS[encoding].keeps_ascii:
            return deliver(evidence, encoding, "labelled", f"ASCII, so it follows {source}")
    reason = "ASCII so far, and the rest is slow" if stop == "unarrived" else "ASCII only"
    return deliver(evidence, "US-ASCII", "untouched", reason)


def _surrounding_encoding(evidence: Evidence) -> tuple[str | None, str]:
    context, ignored = evidence.context, evidence.ignored_label
    if ignored and evidence.exchange.reader != "page or frame":
        return ignored.encoding, f"the {ignored.source}'s mistyped label"
    if context.referrer:
        return context.referrer, "the referring page"
    do_agree = len({*context.counts, *context.page_labels}) == 1
    is_known = do_agree and sum(context.counts.values()) >= _AGREEING_PAGES
    return next(iter(context.counts)) if is_known else None, "its site"


def _unlabelled(evidence: Evidence, encoding: str) -> Plan:
    exchange, referrer, ignored = evidence.exchange, evidence.context.referrer, evidence.ignored_label
    if encoding == "UTF-8" and (evidence.is_json or evidence.essence == "text/vtt"):
        return keep(evidence, "it is read as UTF-8 anyway", encoding)
    if referrer and exchange.reader != "script" and evidence.reads_alike_in(referrer):
        encoding = referrer
    may_inherit = exchange.reader in _MAY_INHERIT and not evidence.reader_ignores_labels
    if may_inherit and not _may_yet_declare(evidence) and (twin := _twin_of_parent(evidence)):
        reason = f"its bytes show that its page's {referrer} is {twin}"
        return _doubt(evidence, twin, 0) or deliver(evidence, twin, "labelled", reason)
    if evidence.body.stop == "unarrived" and (doubt := _slow_doubt(evidence, encoding)):
        return doubt
    if doubt := (may_inherit and _inherits(evidence, encoding)) or _doubt(evidence, encoding, 0):
        return doubt
    if ignored:
        is_suspect = ENCODINGS[ignored.encoding].in_browsers or ignored.encoding != encoding
        reason = f"browsers cannot use the {ignored.source}'s label"
        return deliver(evidence, encoding, "labelled", reason, "suspect" if is_suspect else None)
    flag: Flag | None = "unsure" if evidence.confidence < LIKELY else None
    return deliver(evidence, encoding, "labelled", "no label in header or document", flag)


def _twin_of_parent(evidence: Evidence) -> str | None:
    """Quotes or dashes where an ISO encoding has controls settle our guess for the referring page."""
    parent = evidence.context.referrer
    twin = None if parent in evidence.context.page_labels else _WINDOWS_TWINS.get(parent or "")
    return twin if twin and evidence.has_c1_bytes and evidence.reads_alike_in(twin) else None


def _slow_doubt(evidence: Evidence, encoding: str) -> Plan | None:
    """For a page that has used up its time. A header cannot be taken back, so the start must be enough."""
    if ENCODINGS[encoding].is_single_byte or not evidence.is_firm:
        if _may_yet_declare(evidence):
            return keep(evidence, "slow, and a label may still come", encoding, "unsure")
        is_sure = evidence.is_firm and evidence.sure_encoding == encoding
        if not is_sure and encoding != _surrounding_encoding(evidence)[0]:
            return keep(evidence, "slow, and the start is not sure", encoding, "unsure")
    return None


def _inherits(evidence: Evidence, encoding: str) -> Plan | None:
    """A frame or script with weak evidence keeps its page's encoding, unless that cannot decode it."""
    context, is_likely = evidence.context, evidence.confidence >= LIKELY
    if evidence.exchange.reader == "script":
        is_lost = context.referrer and is_likely and evidence.is_illegal_in(context.referrer)
        if evidence.is_firm or is_lost:
            return None
        return keep(evidence, "not sure, so it follows its page", encoding)
    if encoding == context.referrer or evidence.exchange.media.kind != "page":
        return None
    if context.referrer:
        may_be_right = not evidence.is_illegal_in(context.referrer)
    else:
        may_be_right = context.has_unseen_referrer and encoding not in context.counts
    if may_be_right and (not is_likely or evidence.is_thin):
        return keep(evidence, "weak evidence, and it may follow its parent", encoding, "unsure")
    return None


def _doubt(evidence: Evidence, encoding: str, floor: float) -> Plan | None:
    """The plan that follows from a reason not to act on the detection, if there is one."""
    row = ENCODINGS[encoding]
    if evidence.is_risky_in(encoding) or row.recodes_ascii:
        floor = SURE
    elif not row.in_browsers:
        floor = LIKELY
    needed = max(floor, evidence.context.min_confidence)
    if evidence.confidence < needed:
        return keep(evidence, f"confidence is under {needed:g}", encoding, "unsure")
    return _unsafe(evidence, encoding)


def _unsafe(evidence: Evidence, encoding: str) -> Plan | None:
    if evidence.essence == "text/plain" or not evidence.is_risky_in(encoding):
        return None
    if evidence.body.stop != "end":
        return wait_for_whole_body(evidence, f"checking that {encoding} adds no markup", encoding)
    if not markup_safety.stays_inert(evidence.body.data, encoding):
        return keep(evidence, f"reading it as {encoding} could make markup of text", encoding, "unsure")
    return None
