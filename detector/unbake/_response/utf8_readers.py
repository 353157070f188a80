"""Rules for readers that take no notice of labels: subtitle tracks, and `fetch().text()` and `.json()`."""

from unbake._encodings.table import ENCODINGS
from unbake._response.evidence import Evidence
from unbake._response.rules import LIKELY, Ruling, transcode, wait


def _reads_only_utf8(evidence: Evidence) -> bool:
    reader, kind = evidence.exchange.reader, evidence.exchange.media.kind
    if reader == "fetch":  # A script that fetches a table or the like is more apt to save it than to show it.
        return kind in ("page", "track") or (evidence.essence or "").endswith(("json", "xml"))
    return reader == "track"


def for_utf8_reader(evidence: Evidence, ruling: Ruling) -> Ruling:
    """Amend the ruling on the label of such a body."""
    # A site that works today decodes what it fetches by itself, so only `mend` changes that.
    is_wanted = evidence.exchange.reader == "track" or evidence.context.mode == "mend"
    if ruling.step in ("wait", "transcode") or not _reads_only_utf8(evidence):
        return ruling
    if evidence.is_ascii:
        return (wait(evidence, "no text yet") if is_wanted else None) or ruling
    encoding = ruling.encoding
    if encoding in (None, "UTF-8") or not _is_safe_to_convert(evidence, ruling):
        return ruling
    assert encoding
    if not is_wanted:
        # XMLHttpRequest, which obeys labels, is as likely a reader of anything but JSON.
        is_json = (evidence.essence or "").endswith("json")
        return ruling._replace(flag="mendable") if is_json and not ruling.flag else ruling
    if evidence.exchange.reader == "track":
        converted = transcode(evidence, "transcoded", "tracks are read as UTF-8", encoding)
    else:
        converted = transcode(evidence, "mended", "scripts read what they fetch as UTF-8", encoding)
    return ruling if converted.step == "keep" else converted


def _is_safe_to_convert(evidence: Evidence, ruling: Ruling) -> bool:
    assert ruling.encoding
    if ruling.action == "pinned":
        return True
    if evidence.is_risky_in(ruling.encoding):
        return ruling.step == "label"  # which has passed the check for added markup
    # As it is, the reader gets U+FFFD, so a fair guess loses nothing.
    needed = evidence.context.min_confidence if ENCODINGS[ruling.encoding].in_browsers else LIKELY
    return evidence.confidence >= needed
