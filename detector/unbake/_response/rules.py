"""The rules for a body, top to bottom. docs/proxy.md has them as a table."""

from typing import Literal, NamedTuple

from unbake._detection.precedence import SURE
from unbake._encodings.table import ENCODINGS
from unbake._response import markup_safety
from unbake._response.evidence import LEAVE, Evidence
from unbake._web.declarations import Declaration, head_is_over

Step = Literal["keep", "label", "transcode", "wait"]
Action = Literal[
    "labelled", "corrected", "transcoded", "mended", "renamed", "pinned", "observed", "untouched"
]
Flag = Literal["unsure", "suspect", "mendable"]

# Bytes of a body that are looked at, after inflating. Few pages pass 2 MB.
MAX_BODY_BYTES = 8 * 1024 * 1024
LIKELY = 0.9  # the confidence for overruling a label or a parent, and for changing a body

# Seconds for which a response may be held, from its first byte.
_HOLD = 3.0  # past most servers' pause between a head and its text; longer looks like a dead site
_FIRST_BYTE_HOLD = 10.0  # from the headers. Until then a browser has nothing to show anyway
_LOOK_ALIKE_HOLD = 0.25  # a round trip, for the rest of a quick page, which may part KOI8-R from KOI8-U
_FETCH_HOLD = 0.25  # for what a script asked for, where its length is given
_STREAMED_FETCH_HOLD = 0.02  # where it is not, each piece may be awaited

_AGREEING_PAGES = 2  # sure pages, all in one encoding, before a site's other pages are taken to be in it
_BROWSER_BOMS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_WINDOWS = ("page", "frame", "page or frame", "page or download", "client")
_MAY_INHERIT = ("frame", "page or frame", "fetch", "script")
# Many pages read the same in both, and are then labelled with the first.
_WINDOWS_TWINS = {"ISO-8859-2": "windows-1250", "ISO-8859-7": "windows-1253"}
# Chromium and Firefox both display these. They save some other text types, such as text/csv.
_DISPLAYED = frozenset(
    (
        *("text/plain", "text/markdown", "text/vtt", "text/xml", "text/json"),
        *("application/xml", "application/xhtml+xml", "application/json", "image/svg+xml"),
    )
)


class Ruling(NamedTuple):
    step: Step
    action: Action
    reason: str
    encoding: str | None = None  # what the body is in, as far as we can tell
    flag: Flag | None = None
    patience: float = 0  # for "wait": the value of `waited` at which to ask again at the latest


def keep(reason: str, encoding: str | None = None, flag: Flag | None = None) -> Ruling:
    return Ruling("keep", "untouched", reason, encoding, flag)


def rule(evidence: Evidence) -> Ruling:
    body, encoding = evidence.body, evidence.encoding
    if evidence.context.pin == LEAVE:
        return keep(f"pin {evidence.context.pin_pattern} says to leave it alone")
    if evidence.exchange.reader == "python":
        return keep("Python needs no label", encoding)
    if not body.data and body.stop != "unarrived":
        return keep(_NO_TEXT[body.stop])
    if evidence.has_bom:
        assert encoding
        if ENCODINGS[encoding].in_browsers and body.data.startswith(_BROWSER_BOMS):
            return keep("has a byte order mark", encoding)
        return _change(evidence, "labelled", "browsers do not know this byte order mark", encoding)
    if evidence.context.pin:
        return _pinned(evidence, evidence.context.pin)
    if encoding is None:
        return keep("binary")
    if evidence.exchange.media.by_browser == "x-user-defined":
        return keep("the header asks for raw bytes")
    if evidence.in_force:
        return _labelled(evidence, evidence.in_force, encoding)
    if body.stop == "unarrived" and (ruling := _wait_for_text(evidence)):
        return ruling
    return _ascii(evidence) if evidence.is_ascii else _unlabelled(evidence, encoding)


_NO_TEXT = {
    "end": "empty body",
    "damage": "the body is cut, or not in the content coding that its header names",
    "limit": "the content coding is past its limit before any text",
}


def wait(evidence: Evidence, reason: str, seconds: float = _HOLD) -> Ruling | None:
    """None once there is no more to come, or no more time."""
    if evidence.body.stop != "unarrived":
        return None
    if _is_read_as_it_comes(evidence):
        has_length = b"content-length" in evidence.exchange.response_headers
        seconds = min(seconds, _FETCH_HOLD if has_length else _STREAMED_FETCH_HOLD)
    elif not evidence.body.data:
        seconds = _FIRST_BYTE_HOLD
    return Ruling("wait", "untouched", reason, patience=seconds) if evidence.waited < seconds else None


def _is_read_as_it_comes(evidence: Evidence) -> bool:
    """Whether a program, which may be awaiting each piece, asked for it."""
    exchange = evidence.exchange
    if exchange.reader == "client":
        return (
            evidence.essence not in (None, "text/html") and exchange.request_headers.get(b"accept") == b"*/*"
        )
    return exchange.reader == "fetch" and (evidence.is_ascii or evidence.context.mode != "mend")


def _wait_for_text(evidence: Evidence) -> Ruling | None:
    if evidence.is_ascii or not evidence.is_firm or evidence.essence is None:
        return wait(evidence, "no sure text yet")
    assert evidence.encoding
    if ENCODINGS[evidence.encoding].family != "single-byte":
        return None
    if evidence.learned_encoding != evidence.encoding or _may_yet_declare(evidence):
        return wait(evidence, "a look-alike encoding may yet show")
    return wait(evidence, "the rest may be on its way", _LOOK_ALIKE_HOLD)


def _may_yet_declare(evidence: Evidence) -> bool:
    is_open = evidence.body.stop == "unarrived" and evidence.essence == "text/html" and not evidence.in_force
    return is_open and evidence.exchange.reader in _WINDOWS and not head_is_over(evidence.body.data)


def _pinned(evidence: Evidence, pin: str) -> Ruling:
    if waiting := wait(evidence, "a byte order mark may come", _LOOK_ALIKE_HOLD):
        return waiting
    ruling = _change(evidence, "pinned", f"pin {evidence.context.pin_pattern}", pin)
    is_sound = not evidence.is_ascii and (evidence.learned_encoding == "UTF-8" or _label_stands(evidence))
    if ruling.step != "wait" and is_sound and not evidence.reads_alike_in(pin):
        return ruling._replace(
            reason=f"{ruling.reason}, though it reads well as {evidence.encoding}", flag="suspect"
        )
    return ruling


def _label_stands(evidence: Evidence) -> bool:
    return evidence.in_force is not None and evidence.in_force.encoding == evidence.encoding


def _labelled(evidence: Evidence, label: Declaration, encoding: str) -> Ruling:
    may_correct = evidence.context.mode in ("repair", "mend")
    is_overlooked = label.source == "document" and _overlooks_the_document(evidence, label.encoding)
    if (
        (may_correct or is_overlooked)
        and evidence.body.stop == "unarrived"
        and (ruling := _wait_for_text(evidence))
    ):
        return ruling
    if evidence.reads_alike_in(label.encoding):
        if is_overlooked and not evidence.is_ascii:
            reason = "its reader does not look at the document's label"
            return _unsafe(evidence, label.encoding) or _change(evidence, "labelled", reason, label.encoding)
        return keep(f"the {label.source}'s label fits", label.encoding)
    if encoding == "US-ASCII":
        encoding = "UTF-8"  # Browsers read the label US-ASCII as windows-1252.
    dispute = f"the {label.source} says {label.encoding}, which the bytes refute"
    if not may_correct:
        return keep(dispute, encoding, "suspect")
    ruling = _doubt(evidence, encoding, LIKELY) or _change(evidence, "corrected", dispute, encoding)
    if ruling.step == "keep":
        return keep(f"{dispute}, but: {ruling.reason}", encoding, "suspect")
    return ruling._replace(flag="suspect")


def _overlooks_the_document(evidence: Evidence, encoding: str) -> bool:
    """Chromium shows a feed as plain text, and a script reads a fragment as UTF-8 despite its meta."""
    is_fragment = (
        evidence.exchange.reader == "fetch" and evidence.essence == "text/html" and encoding != "UTF-8"
    )
    return is_fragment or evidence.exchange.media.kind == "feed"


def _ascii(evidence: Evidence) -> Ruling:
    """The label of an ASCII page still decides how its forms are sent, and how its scripts are read."""
    stop, reader = evidence.body.stop, evidence.exchange.reader
    if stop == "limit":
        return keep(f"ASCII up to the limit of {MAX_BODY_BYTES >> 20} MiB", "US-ASCII")
    is_window = reader in _WINDOWS and reader != "frame" and not _may_yet_declare(evidence)
    if is_window and evidence.essence == "text/html":
        encoding, source = _surrounding_encoding(evidence)
        if encoding and markup_safety.is_plain(encoding):
            return _change(evidence, "labelled", f"ASCII, so it follows {source}", encoding)
    return keep("ASCII so far, and the rest is slow" if stop == "unarrived" else "ASCII only", "US-ASCII")


def _surrounding_encoding(evidence: Evidence) -> tuple[str | None, str]:
    context = evidence.context
    if evidence.ignored and evidence.exchange.reader != "page or frame":
        return evidence.ignored.encoding, f"the {evidence.ignored.source}'s mistyped label"
    if context.referrer:
        return context.referrer, "the referring page"
    do_agree = (
        len({*context.counts, *context.page_labels}) == 1 and sum(context.counts.values()) >= _AGREEING_PAGES
    )
    return next(iter(context.counts)) if do_agree else None, "its site"


def _unlabelled(evidence: Evidence, encoding: str) -> Ruling:
    exchange, context = evidence.exchange, evidence.context
    if encoding == "UTF-8" and (evidence.essence or "").endswith(("/json", "+json", "/vtt")):
        return keep("it is read as UTF-8 anyway", encoding)
    if context.referrer and exchange.reader != "script" and evidence.reads_alike_in(context.referrer):
        encoding = context.referrer
    if (
        exchange.reader in _MAY_INHERIT
        and not _may_yet_declare(evidence)
        and (twin := _twin_of_parent(evidence))
    ):
        reason = f"its bytes show that its page's {context.referrer} is {twin}"
        return _doubt(evidence, twin, 0) or _change(evidence, "labelled", reason, twin)
    if evidence.body.stop == "unarrived" and (doubt := _slow_doubt(evidence, encoding)):
        return doubt
    if exchange.reader in _MAY_INHERIT and (doubt := _inherits(evidence, encoding)):
        return doubt
    if doubt := _doubt(evidence, encoding, 0):
        return doubt
    if evidence.ignored:
        is_suspect = ENCODINGS[evidence.ignored.encoding].in_browsers or evidence.ignored.encoding != encoding
        reason = f"browsers cannot use the {evidence.ignored.source}'s label"
        return _change(evidence, "labelled", reason, encoding, "suspect" if is_suspect else None)
    flag: Flag | None = "unsure" if evidence.confidence < LIKELY else None
    return _change(evidence, "labelled", "no label in header or document", encoding, flag)


def _twin_of_parent(evidence: Evidence) -> str | None:
    """Quotes or dashes where an ISO encoding has controls settle our guess for the referring page."""
    parent = evidence.context.referrer
    twin = None if parent in evidence.context.page_labels else _WINDOWS_TWINS.get(parent or "")
    return twin if twin and evidence.has_c1_bytes and evidence.reads_alike_in(twin) else None


def _slow_doubt(evidence: Evidence, encoding: str) -> Ruling | None:
    """For a page that has used up its time. A header cannot be taken back, so the start must be enough."""
    if ENCODINGS[encoding].family == "single-byte" or not evidence.is_firm:
        if _may_yet_declare(evidence):
            return keep("slow, and a label may still come", encoding, "unsure")
        if (
            not (evidence.is_firm and evidence.learned_encoding == encoding)
            and encoding != _surrounding_encoding(evidence)[0]
        ):
            return keep("slow, and the start is not sure", encoding, "unsure")
    return None


def _inherits(evidence: Evidence, encoding: str) -> Ruling | None:
    """Weak evidence must not part a frame or a script from its page, unless that cannot decode it."""
    context, reader = evidence.context, evidence.exchange.reader
    if reader == "script":
        is_lost = (
            context.referrer and evidence.confidence >= LIKELY and evidence.is_illegal_in(context.referrer)
        )
        return None if evidence.is_firm or is_lost else keep("not sure, so it follows its page", encoding)
    if encoding == context.referrer or evidence.exchange.media.kind != "page":
        return None
    if context.referrer:
        may_be_right = not evidence.is_illegal_in(context.referrer)
    else:
        may_be_right = context.has_unseen_referrer and encoding not in context.counts
    if may_be_right and (evidence.confidence < LIKELY or evidence.is_thin):
        return keep("weak evidence, and it may follow its parent", encoding, "unsure")
    return None


def _doubt(evidence: Evidence, encoding: str, floor: float) -> Ruling | None:
    """The reason not to act on the detection, if there is one."""
    row = ENCODINGS[encoding]
    is_risky = evidence.is_risky_in(encoding)
    if is_risky or row.family in ("wide", "ebcdic"):
        floor = SURE
    elif not row.in_browsers:
        floor = LIKELY
    needed = max(floor, evidence.context.min_confidence)
    if evidence.confidence < needed:
        return keep(f"confidence is under {needed:g}", encoding, "unsure")
    return _unsafe(evidence, encoding) if is_risky else None


def _unsafe(evidence: Evidence, encoding: str) -> Ruling | None:
    if evidence.essence == "text/plain" or not evidence.is_risky_in(encoding):
        return None
    if evidence.body.stop != "end":
        return _needs_whole_body(evidence, f"checking that {encoding} adds no markup", encoding)
    if not markup_safety.stays_inert(evidence.body.data, encoding):
        return keep(f"reading it as {encoding} could make markup of text", encoding, "unsure")
    return None


def _change(
    evidence: Evidence, action: Action, reason: str, encoding: str, flag: Flag | None = None
) -> Ruling:
    if evidence.essence is None:
        return keep("no Content-Type, and browsers differ on what it is", encoding)
    if ENCODINGS[encoding].in_browsers:
        return Ruling("label", action, reason, encoding, flag)
    if not is_about_to_be_shown(evidence):
        return keep(f"browsers cannot decode {encoding}, and the body must not change", encoding)
    action = action if action == "pinned" else "transcoded"
    return transcode(evidence, action, f"{reason}; browsers cannot decode {encoding}", encoding, flag)


def is_about_to_be_shown(evidence: Evidence) -> bool:
    """What may be saved, hashed or run keeps its bytes. HTML is taken to be for reading, by any client."""
    reader = evidence.exchange.reader
    if evidence.essence == "text/html":
        return reader != "script"
    return reader == "track" or (
        reader in ("page", "frame", "page or frame") and evidence.essence in _DISPLAYED
    )


def transcode(
    evidence: Evidence, action: Action, reason: str, encoding: str, flag: Flag | None = None
) -> Ruling:
    if not evidence.exchange.may_transform:
        return keep(f"it is in {encoding}, and the body must not change", encoding)
    if evidence.body.stop != "end":
        return _needs_whole_body(evidence, f"transcoding {encoding}", encoding)
    return Ruling("transcode", action, reason, encoding, flag)


def _needs_whole_body(evidence: Evidence, work: str, encoding: str) -> Ruling:
    obstacle = {
        "limit": f"is past the limit of {MAX_BODY_BYTES >> 20} MiB",
        "damage": "is cut or damaged",
        "unarrived": "is too slow",
    }[evidence.body.stop]
    return wait(evidence, work) or keep(f"{work} needs the whole body, which {obstacle}", encoding)
