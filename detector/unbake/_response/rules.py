"""Which encoding a reader should use. `decide` tries the rules in order; docs/proxy.md has the same table."""

import re

from unbake._detection.precedence import SURE
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._response import markup_safety
from unbake._response.delivery import BRIEF_HOLD, Plan, deliver, keep, keep_cached_label, wait
from unbake._response.evidence import LEAVE, LIKELY, Evidence
from unbake._web.byte_order_marks import BROWSER_BOMS, bom_encoding
from unbake._web.declarations import Declaration

_C1 = re.compile("[\x80-\x9f]")


def decide(evidence: Evidence) -> Plan:
    exchange, context, encoding = evidence.exchange, evidence.context, evidence.encoding
    if context.pin == LEAVE:
        return keep(evidence, f"pin {context.pin_pattern} says to leave it alone")
    if evidence.would_undo_a_cached_label:
        return keep_cached_label(evidence)
    if not exchange.has_text:
        return keep(evidence, exchange.exemption or "not text")
    if not evidence.body.data and evidence.body.stop != "unarrived":
        return keep(evidence, f"no text, since {evidence.why_not_whole}")
    if context.reports_decision and (waiting := wait(evidence)):
        return waiting
    if evidence.has_bom and encoding:
        return _marked(evidence, encoding)
    if context.pin:
        return wait(evidence, BRIEF_HOLD) or _pinned(evidence, context.pin)  # A byte order mark may come.
    if encoding is None:
        return keep(evidence, "binary")
    if exchange.media.charset == "x-user-defined":
        return keep(evidence, "the header asks for raw bytes")
    if evidence.label and not evidence.reader_ignores_labels:
        return _labelled(evidence, evidence.label, encoding)
    if evidence.is_ascii:
        return wait(evidence) or _ascii(evidence)
    return _wait_for_sure_text(evidence, encoding) or _unlabelled(evidence, encoding)


def _marked(evidence: Evidence, encoding: str) -> Plan:
    if bom_encoding(evidence.body.data, BROWSER_BOMS) == encoding:
        return deliver(evidence, encoding, "untouched", "has a byte order mark")
    return deliver(evidence, encoding, "labelled", "browsers do not know this byte order mark")


def _pinned(evidence: Evidence, pin: str) -> Plan:
    reason, found = f"pin {evidence.context.pin_pattern}", evidence.encoding
    is_sound = evidence.sure_encoding == "UTF-8" or (evidence.label and evidence.label.encoding == found)
    if is_sound and not evidence.reads_alike_in(pin):
        return deliver(evidence, pin, "pinned", f"{reason}, though it reads well as {found}", "suspect")
    return deliver(evidence, pin, "pinned", reason)


def _labelled(evidence: Evidence, label: Declaration, encoding: str) -> Plan:
    """A label is overruled only when the page as a whole is garbled under it."""
    may_correct, said = evidence.context.mode in ("repair", "mend"), label.encoding
    is_overlooked = label.source == "document" and evidence.reader_overlooks_the_documents_label
    if evidence.reads_alike_in(said):
        if (may_correct or is_overlooked) and (waiting := _wait_for_sure_text(evidence, said)):
            return waiting
        if is_overlooked and not evidence.is_ascii and not _doubt(evidence, said, 0):
            return deliver(evidence, said, "labelled", "its reader does not look at the document's label")
        return deliver(evidence, said, "untouched", f"the {label.source}'s label fits")
    if may_correct and (waiting := wait(evidence)):  # The rest may be right under the label.
        return waiting
    encoding = "UTF-8" if encoding == "US-ASCII" else encoding  # Browsers read US-ASCII as windows-1252.
    dispute = f"the {label.source} says {said}, but it reads as {encoding}"
    if evidence.is_partly_right_in(said) or evidence.starts_in_another_encoding:
        return deliver(evidence, said, "untouched", f"{dispute} in part", "mendable")
    if evidence.has_few_characters and evidence.has_forms_or_frames:
        return deliver(evidence, said, "untouched", f"{dispute} in a few characters", "unsure")
    if doubt := _doubt(evidence, encoding, LIKELY):
        return deliver(evidence, said, "untouched", f"{dispute}; {doubt}", "unsure")
    if may_correct:
        return deliver(evidence, encoding, "corrected", dispute, "suspect")
    if evidence.context.to_utf8:
        return deliver(evidence, said, "untouched", dispute, "suspect")
    return keep(evidence, f"{dispute}; --set unbake_mode=repair corrects that", encoding, "suspect")


def _ascii(evidence: Evidence) -> Plan:
    """The label of an ASCII page still decides how its forms are sent."""
    if evidence.body.stop != "end":
        return keep(evidence, f"ASCII so far, but {evidence.why_not_whole}", "US-ASCII")
    if evidence.essence == "text/html" and evidence.exchange.is_page:
        mistyped = None if evidence.may_inherit_a_label else evidence.ignored_label
        if mistyped and ENCODINGS[mistyped.encoding].in_browsers and ENCODINGS[mistyped.encoding].keeps_ascii:
            return deliver(evidence, mistyped.encoding, "labelled", "ASCII, so it follows its mistyped label")
        # With no form, a label would only be forced on frames, which are better judged by themselves.
        if (site_encoding := evidence.context.legacy_encoding) and not evidence.has_frames_but_no_form:
            return deliver(evidence, site_encoding, "labelled", "ASCII, so it follows its site")
        if evidence.may_inherit_our_utf8 and evidence.has_forms_or_frames:
            return deliver(evidence, "windows-1252", "labelled", "ASCII, so it keeps the browser's default")
    return deliver(evidence, "US-ASCII", "untouched", "ASCII only")


def _unlabelled(evidence: Evidence, encoding: str) -> Plan:
    context, ignored = evidence.context, evidence.ignored_label
    if context.referrer and evidence.reads_alike_in(context.referrer):
        encoding = context.referrer
    if encoding == "UTF-8" and evidence.reader_assumes_utf8:
        return keep(evidence, "it is read as UTF-8 anyway", encoding)
    if encoding == context.referrer and evidence.is_left_to_inherit:
        return deliver(evidence, encoding, "untouched", "it inherits the right encoding")
    if encoding != context.referrer and evidence.may_inherit_a_label and not evidence.refutes_its_parent:
        return keep(evidence, "weak evidence, and it may inherit its page's label", encoding, "unsure")
    is_backed = context.referrer or encoding == context.legacy_encoding
    if not is_backed and evidence.has_only_common_symbols and evidence.has_forms_or_frames:
        return keep(evidence, "only symbols, which say nothing of its forms", "windows-1252")
    is_browsers_form = evidence.exchange.reader != "client" and evidence.has_forms_or_frames
    if is_browsers_form and evidence.starts_in_another_encoding:
        return _mixed(evidence, encoding)
    # A wrong label would break these, where the browser's own guess may be right.
    needs_more = (
        is_browsers_form or evidence.exchange.reader == "script"
    ) and not evidence.is_under_our_label
    if doubt := _doubt(evidence, encoding, LIKELY if needs_more else 0):
        return keep(evidence, doubt, encoding, "unsure")
    if ignored:
        is_suspect = ENCODINGS[ignored.encoding].in_browsers or ignored.encoding != encoding
        reason = f"browsers cannot use the {ignored.source}'s label"
        return deliver(evidence, encoding, "labelled", reason, "suspect" if is_suspect else None)
    reason = "no label in header or document"
    return deliver(evidence, encoding, "labelled", reason, "unsure" if evidence.confidence < LIKELY else None)


def _mixed(evidence: Evidence, most: str) -> Plan:
    """A page's forms expect the encoding of its own text, which comes before what is pasted into it."""
    own = evidence.context.legacy_encoding
    if own and evidence.first_line_fits(own) and not _doubt(evidence, own, 0):
        return deliver(
            evidence, own, "labelled", f"it is mostly {most}, but starts like its site", "mendable"
        )
    return keep(evidence, f"it is mostly {most}, but starts in another encoding", most, "unsure")


def _wait_for_sure_text(evidence: Evidence, encoding: str) -> Plan | None:
    if evidence.body.stop != "unarrived":
        return None
    if evidence.label and encoding == "UTF-8":  # Modern sites stream a page's shell long before its text.
        return wait(evidence, is_stream=True) if evidence.is_ascii else None
    if not evidence.has_sure_start or evidence.is_risky_in(encoding):
        return wait(evidence)
    # The rest of a quick page may show an encoding that differs in a few letters, as KOI8-U does from KOI8-R.
    return wait(evidence, BRIEF_HOLD) if ENCODINGS[encoding].is_single_byte else None


def _doubt(evidence: Evidence, encoding: str, least_confidence: float) -> str | None:
    """The reason not to give this label, if there is one."""
    row, is_risky = ENCODINGS[encoding], evidence.is_risky_in(encoding)
    needed = SURE if is_risky or row.recodes_ascii else least_confidence if row.in_browsers else LIKELY
    needed = max(needed, evidence.context.min_confidence)
    if evidence.body.stop == "unarrived" and not evidence.has_sure_start:
        return "it is slow, and its start is not sure"
    if evidence.confidence < needed:
        return f"confidence is under {needed:g}"
    if evidence.is_thin and _C1.search(decode_as(evidence.judged, encoding)):
        return f"its few characters include a control in {encoding}"
    if is_risky and evidence.essence != "text/plain":
        if evidence.body.stop != "end":
            return f"{encoding} must be checked for added markup, but {evidence.why_not_whole}"
        if not markup_safety.stays_inert(evidence.body.data, encoding):
            return f"reading it as {encoding} could make markup of text"
    return None
