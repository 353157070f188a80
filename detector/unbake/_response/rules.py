"""The rules for a body, top to bottom. docs/proxy.md has them as a table."""

from typing import Literal, NamedTuple

from unbake._detection.precedence import SURE
from unbake._encodings.table import ENCODINGS
from unbake._response import inertness
from unbake._response.case import LEAVE, Case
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


def rule(case: Case) -> Ruling:
    body, encoding = case.body, case.encoding
    if case.known.pin == LEAVE:
        return keep(f"pin {case.known.pin_pattern} says to leave it alone")
    if case.exchange.reader == "python":
        return keep("Python needs no label", encoding)
    if not body.data and body.stop != "unarrived":
        return keep(_NO_TEXT[body.stop])
    if case.has_bom:
        assert encoding
        if ENCODINGS[encoding].in_browsers and body.data.startswith(_BROWSER_BOMS):
            return keep("has a byte order mark", encoding)
        return _change(case, "labelled", "browsers do not know this byte order mark", encoding)
    if case.known.pin:
        return _pinned(case, case.known.pin)
    if encoding is None:
        return keep("binary")
    if case.exchange.media.by_browser == "x-user-defined":
        return keep("the header asks for raw bytes")
    if case.in_force:
        return _labelled(case, case.in_force, encoding)
    if body.stop == "unarrived" and (ruling := _wait_for_text(case)):
        return ruling
    return _ascii(case) if case.is_ascii else _unlabelled(case, encoding)


_NO_TEXT = {
    "end": "empty body",
    "damage": "the body is cut, or not in the content coding that its header names",
    "limit": "the content coding is past its limit before any text",
}


def wait(case: Case, reason: str, seconds: float = _HOLD) -> Ruling | None:
    """None once there is no more to come, or no more time."""
    if case.body.stop != "unarrived":
        return None
    if _is_read_as_it_comes(case):
        has_length = b"content-length" in case.exchange.answered
        seconds = min(seconds, _FETCH_HOLD if has_length else _STREAMED_FETCH_HOLD)
    elif not case.body.data:
        seconds = _FIRST_BYTE_HOLD
    return Ruling("wait", "untouched", reason, patience=seconds) if case.waited < seconds else None


def _is_read_as_it_comes(case: Case) -> bool:
    """Whether a program, which may be awaiting each piece, asked for it."""
    exchange = case.exchange
    if exchange.reader == "client":
        return case.essence not in (None, "text/html") and exchange.asked.get(b"accept") == b"*/*"
    return exchange.reader == "fetch" and (case.is_ascii or case.known.mode != "mend")


def _wait_for_text(case: Case) -> Ruling | None:
    if case.is_ascii or not case.is_firm or case.essence is None:
        return wait(case, "no sure text yet")
    assert case.encoding
    if ENCODINGS[case.encoding].family != "single-byte":
        return None
    if case.lesson != case.encoding or _may_yet_declare(case):
        return wait(case, "a look-alike encoding may yet show")
    return wait(case, "the rest may be on its way", _LOOK_ALIKE_HOLD)


def _may_yet_declare(case: Case) -> bool:
    is_open = case.body.stop == "unarrived" and case.essence == "text/html" and not case.in_force
    return is_open and case.exchange.reader in _WINDOWS and not head_is_over(case.body.data)


def _pinned(case: Case, pin: str) -> Ruling:
    if waiting := wait(case, "a byte order mark may come", _LOOK_ALIKE_HOLD):
        return waiting
    ruling = _change(case, "pinned", f"pin {case.known.pin_pattern}", pin)
    is_sound = not case.is_ascii and (case.lesson == "UTF-8" or _label_stands(case))
    if ruling.step != "wait" and is_sound and not case.reads_alike_in(pin):
        return ruling._replace(
            reason=f"{ruling.reason}, though it reads well as {case.encoding}", flag="suspect"
        )
    return ruling


def _label_stands(case: Case) -> bool:
    return case.in_force is not None and case.in_force.encoding == case.encoding


def _labelled(case: Case, label: Declaration, encoding: str) -> Ruling:
    may_correct = case.known.mode in ("repair", "mend")
    is_overlooked = label.source == "document" and _overlooks_the_document(case, label.encoding)
    if (may_correct or is_overlooked) and case.body.stop == "unarrived" and (ruling := _wait_for_text(case)):
        return ruling
    if case.reads_alike_in(label.encoding):
        if is_overlooked and not case.is_ascii:
            reason = "its reader does not look at the document's label"
            return _unsafe(case, label.encoding) or _change(case, "labelled", reason, label.encoding)
        return keep(f"the {label.source}'s label fits", label.encoding)
    if encoding == "US-ASCII":
        encoding = "UTF-8"  # Browsers read the label US-ASCII as windows-1252.
    dispute = f"the {label.source} says {label.encoding}, which the bytes refute"
    if not may_correct:
        return keep(dispute, encoding, "suspect")
    ruling = _doubt(case, encoding, LIKELY) or _change(case, "corrected", dispute, encoding)
    if ruling.step == "keep":
        return keep(f"{dispute}, but: {ruling.reason}", encoding, "suspect")
    return ruling._replace(flag="suspect")


def _overlooks_the_document(case: Case, encoding: str) -> bool:
    """Chromium shows a feed as plain text, and a script reads a fragment as UTF-8 despite its meta."""
    is_fragment = case.exchange.reader == "fetch" and case.essence == "text/html" and encoding != "UTF-8"
    return is_fragment or case.exchange.media.kind == "feed"


def _ascii(case: Case) -> Ruling:
    """The label of an ASCII page still decides how its forms are sent, and how its scripts are read."""
    stop, reader = case.body.stop, case.exchange.reader
    if stop == "limit":
        return keep(f"ASCII up to the limit of {MAX_BODY_BYTES >> 20} MiB", "US-ASCII")
    is_window = reader in _WINDOWS and reader != "frame" and not _may_yet_declare(case)
    if is_window and case.essence == "text/html":
        encoding, source = _surrounding_encoding(case)
        if encoding and inertness.is_plain(encoding):
            return _change(case, "labelled", f"ASCII, so it follows {source}", encoding)
    return keep("ASCII so far, and the rest is slow" if stop == "unarrived" else "ASCII only", "US-ASCII")


def _surrounding_encoding(case: Case) -> tuple[str | None, str]:
    known = case.known
    if case.ignored and case.exchange.reader != "page or frame":
        return case.ignored.encoding, f"the {case.ignored.source}'s mistyped label"
    if known.referrer:
        return known.referrer, "the referring page"
    do_agree = len({*known.counts, *known.page_labels}) == 1 and sum(known.counts.values()) >= _AGREEING_PAGES
    return next(iter(known.counts)) if do_agree else None, "its site"


def _unlabelled(case: Case, encoding: str) -> Ruling:
    exchange, known = case.exchange, case.known
    if encoding == "UTF-8" and (case.essence or "").endswith(("/json", "+json", "/vtt")):
        return keep("it is read as UTF-8 anyway", encoding)
    if known.referrer and exchange.reader != "script" and case.reads_alike_in(known.referrer):
        encoding = known.referrer
    if exchange.reader in _MAY_INHERIT and not _may_yet_declare(case) and (twin := _twin_of_parent(case)):
        reason = f"its bytes show that its page's {known.referrer} is {twin}"
        return _doubt(case, twin, 0) or _change(case, "labelled", reason, twin)
    if case.body.stop == "unarrived" and (doubt := _slow_doubt(case, encoding)):
        return doubt
    if exchange.reader in _MAY_INHERIT and (doubt := _inherits(case, encoding)):
        return doubt
    if doubt := _doubt(case, encoding, 0):
        return doubt
    if case.ignored:
        is_suspect = ENCODINGS[case.ignored.encoding].in_browsers or case.ignored.encoding != encoding
        reason = f"browsers cannot use the {case.ignored.source}'s label"
        return _change(case, "labelled", reason, encoding, "suspect" if is_suspect else None)
    flag: Flag | None = "unsure" if case.confidence < LIKELY else None
    return _change(case, "labelled", "no label in header or document", encoding, flag)


def _twin_of_parent(case: Case) -> str | None:
    """Quotes or dashes where an ISO encoding has controls settle our guess for the referring page."""
    parent = case.known.referrer
    twin = None if parent in case.known.page_labels else _WINDOWS_TWINS.get(parent or "")
    return twin if twin and case.has_c1_bytes and case.reads_alike_in(twin) else None


def _slow_doubt(case: Case, encoding: str) -> Ruling | None:
    """For a page that has used up its time. A header cannot be taken back, so the start must be enough."""
    if ENCODINGS[encoding].family == "single-byte" or not case.is_firm:
        if _may_yet_declare(case):
            return keep("slow, and a label may still come", encoding, "unsure")
        if not (case.is_firm and case.lesson == encoding) and encoding != _surrounding_encoding(case)[0]:
            return keep("slow, and the start is not sure", encoding, "unsure")
    return None


def _inherits(case: Case, encoding: str) -> Ruling | None:
    """Weak evidence must not part a frame or a script from its page, unless that cannot decode it."""
    known, reader = case.known, case.exchange.reader
    if reader == "script":
        is_lost = known.referrer and case.confidence >= LIKELY and case.is_illegal_in(known.referrer)
        return None if case.is_firm or is_lost else keep("not sure, so it follows its page", encoding)
    if encoding == known.referrer or case.exchange.media.kind != "page":
        return None
    if known.referrer:
        may_be_right = not case.is_illegal_in(known.referrer)
    else:
        may_be_right = known.has_unseen_referrer and encoding not in known.counts
    if may_be_right and (case.confidence < LIKELY or case.is_thin):
        return keep("weak evidence, and it may follow its parent", encoding, "unsure")
    return None


def _doubt(case: Case, encoding: str, floor: float) -> Ruling | None:
    """The reason not to act on the detection, if there is one."""
    row = ENCODINGS[encoding]
    is_risky = case.is_risky_in(encoding)
    if is_risky or row.family in ("wide", "ebcdic"):
        floor = SURE
    elif not row.in_browsers:
        floor = LIKELY
    needed = max(floor, case.known.min_confidence)
    if case.confidence < needed:
        return keep(f"confidence is under {needed:g}", encoding, "unsure")
    return _unsafe(case, encoding) if is_risky else None


def _unsafe(case: Case, encoding: str) -> Ruling | None:
    if case.essence == "text/plain" or not case.is_risky_in(encoding):
        return None
    if case.body.stop != "end":
        return _needs_whole_body(case, f"checking that {encoding} adds no markup", encoding)
    if not inertness.stays_inert(case.body.data, encoding):
        return keep(f"reading it as {encoding} could make markup of text", encoding, "unsure")
    return None


def _change(case: Case, action: Action, reason: str, encoding: str, flag: Flag | None = None) -> Ruling:
    if case.essence is None:
        return keep("no Content-Type, and browsers differ on what it is", encoding)
    if ENCODINGS[encoding].in_browsers:
        return Ruling("label", action, reason, encoding, flag)
    if not is_about_to_be_shown(case):
        return keep(f"browsers cannot decode {encoding}, and the body must not change", encoding)
    action = action if action == "pinned" else "transcoded"
    return transcode(case, action, f"{reason}; browsers cannot decode {encoding}", encoding, flag)


def is_about_to_be_shown(case: Case) -> bool:
    """What may be saved, hashed or run keeps its bytes. HTML is taken to be for reading, by any client."""
    reader = case.exchange.reader
    if case.essence == "text/html":
        return reader != "script"
    return reader == "track" or (reader in ("page", "frame", "page or frame") and case.essence in _DISPLAYED)


def transcode(case: Case, action: Action, reason: str, encoding: str, flag: Flag | None = None) -> Ruling:
    if not case.exchange.may_transform:
        return keep(f"it is in {encoding}, and the body must not change", encoding)
    if case.body.stop != "end":
        return _needs_whole_body(case, f"transcoding {encoding}", encoding)
    return Ruling("transcode", action, reason, encoding, flag)


def _needs_whole_body(case: Case, work: str, encoding: str) -> Ruling:
    obstacle = {
        "limit": f"is past the limit of {MAX_BODY_BYTES >> 20} MiB",
        "damage": "is cut or damaged",
        "unarrived": "is too slow",
    }[case.body.stop]
    return wait(case, work) or keep(f"{work} needs the whole body, which {obstacle}", encoding)
