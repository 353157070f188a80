"""From a verdict on a response's encoding to the least change that gives its reader the right text."""

from unbake._detection.precedence import SURE
from unbake._encodings.table import ENCODINGS
from unbake._response import rewrite
from unbake._response.exchange import CLIENT
from unbake._response.file_names import readable_file_name
from unbake._response.plan import Plan, Verdict, leave
from unbake._response.reading import Reading, Shows
from unbake._response.site import LEAVE, Parent, RecordEntry
from unbake._web import media_types
from unbake._web.markup import has_tag


def change(reading: Reading, verdict: Verdict) -> Plan:
    exchange, context = reading.exchange, reading.context
    varies = rewrite.is_rewritten_for_some(reading, verdict)
    verdict, charset, body = _delivered(reading, verdict)
    action, reason, headers = verdict.action or "untouched", verdict.reason, []
    if charset:
        # "unknown/unknown" stays: Chromium obeys a charset on it, and Firefox must go on saving it.
        given = exchange.media.value if media_types.parse(exchange.media.value).essence else reading.essence
        value = media_types.with_charset(given, charset)
        headers.append((b"Content-Type", value.encode("utf-8", "surrogateescape")))
    elif _would_undo_a_cached_label(reading):
        action, reason = "labelled", "a cache keeps its label if the 304 has no Content-Type"
        headers.append((b"Content-Type", b""))
    if renamed := readable_file_name(exchange, context):
        headers.append((b"Content-Disposition", renamed[0]))
        if action == "untouched":
            action, reason = "renamed", f"the file's name is in {renamed[1]}"
    if action != "untouched" and context.mode == "observe":
        action, reason, headers, charset, body = "observed", f"would be {action}: {reason}", [], None, None
    label, data = reading.label or reading.ignored_label, reading.body.data
    is_ascii_start = reading.found.is_ascii and reading.body.stop != "end"  # The rest could be anything.
    is_page = exchange.is_page and exchange.has_text and not context.pin
    return Plan(
        action,
        reason,
        headers=headers,
        body=body,
        varies=(varies or body is not None) and context.mode != "observe",
        charset=charset,
        encoding=verdict.encoding,
        flag=verdict.flag,
        declared=label.encoding if label else None,
        detection=reading.detection if data and not is_ascii_start else None,
        examined=data,
        is_markup=exchange.media.kind not in ("script", "style") and reading.essence != "text/plain",
        is_by_pin=bool(context.pin) and reading.detection.method != "bom",
        as_parent=_as_parent(reading, charset) if is_page else None,
        entry=_entry(reading) if is_page and reading.essence in rewrite.MARKUP else None,
    )


def _would_undo_a_cached_label(reading: Reading) -> bool:
    """A shared cache would replace its stored "text/html; charset=GBK" with a 304's bare "text/html"."""
    media, context = reading.exchange.media, reading.context
    if not (reading.exchange.status == 304 and context.has_changed_labels and media.value and media.is_text):
        return False
    return context.pin != LEAVE and (not media.charset or context.mode != "fill" or bool(context.pin))


def _as_parent(reading: Reading, charset: str | None) -> Parent:
    declared = reading.encoding if reading.detection.method == "bom" else reading.declared
    parent = reading.context.parent
    is_in_a_declared_page = parent and parent.may_be_declared and reading.exchange.reader.may_inherit
    if parent and is_in_a_declared_page and not declared and charset in (None, parent.encoding):
        return parent  # a frame that passes on what it inherits
    encoding = charset or declared
    is_inherited = encoding and not ENCODINGS[encoding].is_wide  # Frames never inherit UTF-16.
    has_frames = bool(charset) and reading.has_forms_or_frames and has_tag(reading.body.data, "i?frame")
    return Parent(encoding if is_inherited else None, bool(declared) and not charset, has_frames)


def _entry(reading: Reading) -> RecordEntry | None:
    encoding, is_own = reading.encoding, reading.shows == Shows.ITS_OWN_TEXT
    if encoding and is_own and reading.confidence >= SURE and not reading.is_thin:
        return RecordEntry(reading.declared, encoding)
    is_quiet = not is_own and reading.body.stop == "end" and not reading.usual
    return RecordEntry(reading.declared, None) if is_quiet else None


def _delivered(reading: Reading, verdict: Verdict) -> rewrite.Delivery:
    encoding, charset = verdict.encoding, verdict.charset
    if not (verdict.action and encoding):
        return verdict, None, None
    if reading.essence is None:
        return leave("no Content-Type, and browsers differ on what it is", encoding), None, None
    if rewrite.needs_whole_body(reading, verdict):
        if reading.body.stop != "end":
            verdict = verdict._replace(reason=f"{verdict.reason}; not rewritten: {reading.why_not_whole}")
        elif delivery := rewrite.rewritten(reading, verdict, encoding):
            return delivery
    if charset and not ENCODINGS[charset].in_browsers and reading.exchange.reader is not CLIENT:
        return leave(f"{verdict.reason}; no label helps with {encoding}", encoding), None, None
    if reading.context.mode != "mend" and not verdict.flag and rewrite.would_mend(reading, encoding):
        verdict = verdict._replace(flag="mendable")
    return verdict, charset, None
