"""The few bodies that are rewritten: those that no label can help, and those that the user has asked for."""

from unbake._detection import comparison
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import looks_garbled, mend_page, mend_text
from unbake._response.exchange import DOWNLOAD, FETCH, SCRIPT, TRACK
from unbake._response.plan import Action, Verdict
from unbake._response.reading import Reading
from unbake._text.decode import without_idle_escapes
from unbake._text.links import with_forms_in, with_queries_in
from unbake._text.relabel import as_utf8
from unbake._web import media_types
from unbake._web.sniffing import looks_binary

# The verdict as it is carried out, the label to give, and the body to send in place of the server's.
Delivery = tuple[Verdict, str | None, bytes | None]

MARKUP = ("text/html", "application/xhtml+xml")
# Chromium and Firefox both display these. They save some other text types, such as text/csv.
_DISPLAYED = {
    *("text/html", "text/plain", "text/markdown", "text/vtt", "text/xml", "text/json"),
    *("application/xml", "application/xhtml+xml", "application/json", "image/svg+xml"),
}
_MENDED = "its text was mixed or encoded twice"


def ignores_labels(reading: Reading) -> bool:
    """Subtitle tracks, `fetch().text()` and `fetch().json()` are always read as UTF-8."""
    reader, essence = reading.exchange.reader, reading.essence or ""
    # A site that works today decodes what it fetches by itself, so only `mend` changes that.
    if reader is FETCH and reading.context.mode == "mend":
        # Not CSV, which a script may save, nor a page with forms, which a service worker may show later.
        is_text = reading.exchange.media.kind in ("page", "track") and not reading.has_forms_or_frames
        return is_text or media_types.is_json(essence) or media_types.is_xml(essence)
    return reader is TRACK


def needs_whole_body(reading: Reading, verdict: Verdict) -> bool:
    return bool(verdict.action and (_is_to_mend(reading) or _why_transcode(reading, verdict)))


def is_rewritten_for_some(reading: Reading, verdict: Verdict) -> bool:
    """Whether another request could get this body rewritten, so that the response needs a Vary header."""
    encoding, exchange, context = verdict.encoding, reading.exchange, reading.context
    is_rewritable = not exchange.forbids_rewriting and reading.body.stop in ("end", "unarrived")
    if not (is_rewritable and encoding and reading.shows):
        return False
    is_mendable = context.mode == "mend" and reading.essence in _DISPLAYED
    if encoding == "UTF-8":
        return is_mendable and not needs_whole_body(reading, verdict) and _looks_garbled(reading, encoding)
    is_unreadable = not ENCODINGS[encoding].in_browsers and reading.essence in _DISPLAYED
    is_transcoded = is_unreadable or exchange.media.kind == "track" or context.to_utf8
    return verdict.action is not None and (is_transcoded or is_mendable)


def rewritten(reading: Reading, verdict: Verdict, encoding: str) -> Delivery | None:
    """None where the body needs no change, or must keep its bytes."""
    data, context, why = reading.body.data, reading.context, _why_transcode(reading, verdict)
    if reading.essence in MARKUP and not (why or context.to_utf8):  # It keeps its encoding, for its forms.
        body = mend_page(data, encoding, is_markup=True)
        return (Verdict("mended", encoding, _MENDED), verdict.charset, body) if body else None
    text = decode_as(sound := without_idle_escapes(data, encoding), encoding)
    if _is_to_mend(reading) and (mended := mend_text(sound, encoding)) != text:
        text, verdict = mended, verdict if why else Verdict("mended", encoding, _MENDED)
    elif not why:
        return None
    if reading.essence in MARKUP and encoding != "UTF-8" and not ENCODINGS[encoding].recodes_ascii:
        text = with_queries_in(text, encoding)
        text = with_forms_in(text, encoding) if reading.exchange.reader.navigates else text
    body = as_utf8(text, reading.essence) if context.to_utf8 else text.encode()
    # A browser saves a DOS text that starts with "►", which is 0x10. An installer's archive has NULs.
    is_sniffed = reading.exchange.reader.navigates and reading.essence == "text/plain"
    if (is_sniffed and looks_binary(body)) or b"\0" in body:
        return None
    if body == data:
        return verdict._replace(action=verdict.action if verdict.charset else "labelled"), "UTF-8", None
    if why:
        action: Action = "pinned" if verdict.action == "pinned" else "transcoded"
        verdict = verdict._replace(action=action, reason=f"{verdict.reason}; {why}")
    return verdict, "UTF-8", body


def _why_transcode(reading: Reading, verdict: Verdict) -> str | None:
    is_utf8, charset = verdict.encoding in ("UTF-8", "US-ASCII"), verdict.charset
    if reading.exchange.keeps_body:
        return None
    if reading.context.to_utf8 and (charset or not (is_utf8 and comparison.is_utf8(reading.body.data))):
        return "unbake_utf8 is on"
    if ignores_labels(reading) and reading.shows and not is_utf8:
        return "its reader takes only UTF-8"
    is_displayed = reading.exchange.reader.displays and reading.essence in _DISPLAYED
    if charset and not ENCODINGS[charset].in_browsers and is_displayed:
        return f"browsers cannot decode {charset}"
    return None


def _is_to_mend(reading: Reading) -> bool:
    wants_text = reading.context.to_utf8 and not reading.exchange.keeps_body
    return reading.context.mode == "mend" and (wants_text or _may_mend(reading))


def _may_mend(reading: Reading) -> bool:
    """The user has asked for mending, so HTML is mended for any reader that does not plainly save it."""
    reader = reading.exchange.reader
    if reading.essence == "text/html":
        is_read = reader not in (SCRIPT, DOWNLOAD)
    else:
        is_read = reading.essence in (*MARKUP, "text/plain") and reader.displays
    return is_read and not reading.exchange.keeps_body


def would_mend(reading: Reading, encoding: str) -> bool:
    """A quick look, for the flag that tells the user about `mend` mode."""
    if reading.exchange.reader is FETCH:  # `fetch().json()` ignores labels.
        return media_types.is_json(reading.essence) and encoding != "UTF-8" and bool(reading.shows)
    if not _may_mend(reading) or (reading.context.pin and not reading.reads_alike_in(encoding)):
        return False  # A UTF-8 page pinned to GBK is garbled by the pin, and `mend` would not help.
    return reading.is_mixed or _looks_garbled(reading, encoding)


def _looks_garbled(reading: Reading, encoding: str) -> bool:
    is_markup, language = reading.essence in MARKUP, reading.detection.language
    return looks_garbled(reading.body.data, encoding, is_markup=is_markup, language=language)
