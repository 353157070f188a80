"""From a verdict on a response's encoding to the least change that gives its reader the right text."""

from typing import NamedTuple

from unbake._detection.comparison import is_thin
from unbake._detection.precedence import SURE
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import looks_garbled, mend_page, mend_text
from unbake._response.exchange import CLIENT, DOWNLOAD, FETCH, SCRIPT, TRACK
from unbake._response.file_names import readable_file_name
from unbake._response.plan import Action, Flag, Plan
from unbake._response.reading import Reading, Shows
from unbake._response.site import LEAVE, Parent, RecordEntry
from unbake._text.decode import text_of, without_idle_escapes
from unbake._text.relabel import as_utf8
from unbake._web import media_types
from unbake._web.markup import has_tag

_MARKUP = ("text/html", "application/xhtml+xml")
# Chromium and Firefox both display these. They save some other text types, such as text/csv.
_DISPLAYED = frozenset(
    (
        *("text/html", "text/plain", "text/markdown", "text/vtt", "text/xml", "text/json"),
        *("application/xml", "application/xhtml+xml", "application/json", "image/svg+xml"),
    )
)


class Verdict(NamedTuple):
    action: Action | None  # "untouched" where the reader takes it in `encoding` already. None to abstain
    encoding: str | None
    reason: str
    flag: Flag | None = None

    @property
    def charset(self) -> str | None:
        return None if self.action in (None, "untouched") else self.encoding


def leave(reason: str, encoding: str | None = None, flag: Flag | None = None) -> Verdict:
    """Abstain: the body is not labelled, transcoded or mended."""
    return Verdict(None, encoding, reason, flag)


def change(reading: Reading, verdict: Verdict) -> Plan:
    exchange, context = reading.exchange, reading.context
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
    is_page = exchange.is_page and exchange.has_text and not context.pin
    return Plan(
        action,
        reason,
        headers=headers,
        body=body,
        charset=charset,
        encoding=verdict.encoding,
        flag=verdict.flag,
        declared=label.encoding if label else None,
        detection=reading.detection if data else None,
        examined=data,
        is_markup=exchange.media.kind not in ("script", "style") and reading.essence != "text/plain",
        is_by_pin=bool(context.pin) and reading.detection.method != "bom",
        as_parent=_as_parent(reading, charset) if is_page else None,
        entry=_entry(reading) if is_page and reading.essence in _MARKUP else None,
    )


def _would_undo_a_cached_label(reading: Reading) -> bool:
    """A shared cache takes the Content-Type of a 304 in place of the one that it has stored."""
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
    if encoding and is_own and reading.confidence >= SURE and not is_thin(reading.text, encoding):
        return RecordEntry(reading.declared, encoding)
    is_quiet = not is_own and reading.body.stop == "end" and not reading.usual
    return RecordEntry(reading.declared, None) if is_quiet else None


def _delivered(reading: Reading, verdict: Verdict) -> tuple[Verdict, str | None, bytes | None]:
    """The verdict as it is carried out, the label to give, and the body to send in place of the server's."""
    encoding, charset, is_whole = verdict.encoding, verdict.charset, reading.body.stop == "end"
    if not (verdict.action and encoding):
        return verdict, None, None
    if reading.essence is None:
        return leave("no Content-Type, and browsers differ on what it is", encoding), None, None
    if why := _why_transcode(reading, verdict):
        verdict = verdict._replace(reason=f"{verdict.reason}; {why}")
        if is_whole:
            return _transcoded(reading, verdict, encoding)
        verdict = verdict._replace(reason=f"{verdict.reason}, but {reading.why_not_whole}")
    if charset and not ENCODINGS[charset].in_browsers and reading.exchange.reader is not CLIENT:
        return leave(f"{verdict.reason}; no label helps with {encoding}", encoding), None, None
    if reading.context.mode != "mend":
        if not verdict.flag and _would_mend(reading, encoding):
            verdict = verdict._replace(flag="mendable")
    elif is_whole and _may_mend(reading):
        data, mended = reading.body.data, Verdict("mended", encoding, "its text was mixed or encoded twice")
        if reading.essence not in _MARKUP:
            if (text := mend_text(data, encoding)) != decode_as(data, encoding):
                return mended, "UTF-8", text.encode()
        elif body := mend_page(data, encoding, is_markup=True):  # It keeps its encoding, for its forms.
            return mended, charset, body
    return verdict, charset, None


def ignores_labels(reading: Reading) -> bool:
    """Subtitle tracks, `fetch().text()` and `fetch().json()` are always read as UTF-8."""
    reader, essence = reading.exchange.reader, reading.essence or ""
    # A site that works today decodes what it fetches by itself, so only `mend` changes that.
    if reader is FETCH and reading.context.mode == "mend":
        # A script is apt to save a table, and a service worker may later show a page with its forms.
        is_text = reading.exchange.media.kind in ("page", "track") and not reading.has_forms_or_frames
        return is_text or media_types.is_json(essence) or media_types.is_xml(essence)
    return reader is TRACK


def needs_whole_body(reading: Reading, verdict: Verdict) -> bool:
    is_to_mend = reading.context.mode == "mend" and _may_mend(reading)
    return bool(verdict.action and (is_to_mend or _why_transcode(reading, verdict)))


def _why_transcode(reading: Reading, verdict: Verdict) -> str | None:
    is_utf8, charset = verdict.encoding in ("UTF-8", "US-ASCII"), verdict.charset
    if reading.exchange.keeps_body:
        return None
    if reading.context.to_utf8 and verdict.flag != "unsure" and (charset or not is_utf8):
        return "unbake_utf8 is on"
    if ignores_labels(reading) and reading.shows and not is_utf8:
        return "its reader takes only UTF-8"
    is_displayed = reading.exchange.reader.displays and reading.essence in _DISPLAYED
    if charset and not ENCODINGS[charset].in_browsers and is_displayed:
        return f"browsers cannot decode {charset}"
    return None


def _transcoded(reading: Reading, verdict: Verdict, encoding: str) -> tuple[Verdict, str, bytes | None]:
    data, context, action = reading.body.data, reading.context, verdict.action
    mend = context.mode == "mend" and _may_mend(reading)
    text = text_of(without_idle_escapes(data, encoding), encoding, mend=mend)
    body = as_utf8(text, reading.essence) if context.to_utf8 else text.encode()
    if body == data:
        return verdict._replace(action="labelled" if action == "untouched" else action), "UTF-8", None
    if action != "pinned":
        action = "mended" if reading.exchange.reader is FETCH and not context.to_utf8 else "transcoded"
    return verdict._replace(action=action), "UTF-8", body


def _may_mend(reading: Reading) -> bool:
    """The user has asked for mending, so HTML is mended for any reader that does not plainly save it."""
    if reading.essence == "text/html":
        is_page = reading.exchange.reader not in (SCRIPT, DOWNLOAD)
    else:
        is_page = reading.essence in (*_MARKUP, "text/plain") and reading.exchange.reader.displays
    return is_page and not reading.exchange.keeps_body


def _would_mend(reading: Reading, encoding: str) -> bool:
    """A quick look, for the flag that tells the user about `mend` mode."""
    if reading.exchange.reader is FETCH:  # `fetch().json()` ignores labels.
        return media_types.is_json(reading.essence) and encoding != "UTF-8" and bool(reading.shows)
    if not _may_mend(reading) or (reading.context.pin and not reading.reads_alike_in(encoding)):
        return False  # What a wrong pin garbles needs another pin.
    return reading.is_mixed or looks_garbled(
        reading.body.data, encoding, is_markup=reading.essence in _MARKUP
    )
