"""A `Plan`, and the three ways to make one: keep the response, wait for more of it, or deliver its text.

`rules` says which encoding a body is in. `deliver` finds the least change that gives the reader that text.
"""

from typing import Literal, NamedTuple

from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import looks_garbled, mend_page, mend_text
from unbake._response.evidence import MAX_BODY_BYTES, Evidence
from unbake._response.file_names import readable_file_name

Action = Literal[
    "labelled", "corrected", "transcoded", "mended", "renamed", "pinned", "observed", "untouched"
]
Flag = Literal["unsure", "suspect", "mendable"]

# Seconds for which a response may be held, from its first byte.
HOLD = 3.0  # past most servers' pause between a head and its text; longer looks like a dead site
BRIEF_HOLD = 0.25  # a round trip, in which the rest of a quick response arrives
_STREAM_HOLD = 0.02  # where the reader may be waiting for each piece
_FIRST_BYTE_HOLD = 10.0  # from the headers. Until then a browser has nothing to show anyway

_LANGUAGE_BYTES = 128 * 1024  # of a body. It bounds the time
_MARKUP = ("text/html", "application/xhtml+xml")
_WHY_NOT_WHOLE = {
    "limit": f"is past the limit of {MAX_BODY_BYTES >> 20} MiB",
    "damage": "is cut or damaged",
    "unarrived": "is too slow",
}


class Plan(NamedTuple):
    action: Action
    reason: str
    encoding: str | None = None  # what the server's body is in, as far as we can tell
    flag: Flag | None = None
    evidence: Evidence | None = None  # None where the body was not examined
    charset: str | None = None  # the label to give
    body: bytes | None = None  # to send in place of the server's
    disposition: bytes | None = None  # a new Content-Disposition
    wait_until: float = 0  # seconds. If not 0, ask again when more has come, or once `waited` reaches this

    @property
    def detection(self) -> Detection | None:
        return self.evidence.detection if self.evidence and self.evidence.body.data else None

    @property
    def learned_encoding(self) -> str | None:
        """What the site's memory may learn from this response."""
        return self.evidence.learned_encoding if self.evidence else None

    @property
    def language(self) -> str | None:
        """The language of the text that the reader gets."""
        if not (self.evidence and self.detection and self.encoding):
            return None
        is_short = len(self.evidence.body.data) <= _LANGUAGE_BYTES
        if is_short and self.action != "mended" and self.encoding == self.detection.encoding:
            return self.detection.language
        if self.body is None:
            text = decode_as(self.evidence.body.data[:_LANGUAGE_BYTES], self.encoding)
        else:
            text = decode_as(self.body[:_LANGUAGE_BYTES], self.charset or self.encoding)
        return detect(text.encode("utf-8-sig", "replace")).language


def keep(evidence: Evidence, reason: str, encoding: str | None = None, flag: Flag | None = None) -> Plan:
    """Leave the body and its label as they are."""
    return _plan(evidence, "untouched", reason, encoding, flag)


def wait(evidence: Evidence, seconds: float = HOLD) -> Plan | None:
    """None once there is no more to come, or no more time."""
    if evidence.body.stop != "unarrived":
        return None
    if _is_read_as_it_comes(evidence):
        has_length = b"content-length" in evidence.exchange.response_headers
        seconds = min(seconds, BRIEF_HOLD if has_length else _STREAM_HOLD)
    elif not evidence.body.data:
        seconds = _FIRST_BYTE_HOLD
    return Plan("untouched", "more is to come", wait_until=seconds) if evidence.waited < seconds else None


def wait_for_whole_body(evidence: Evidence, work: str, encoding: str) -> Plan:
    reason = f"{work} needs the whole body, which {_WHY_NOT_WHOLE[evidence.body.stop]}"
    return wait(evidence) or keep(evidence, reason, encoding)


def deliver(evidence: Evidence, encoding: str, action: Action, reason: str, flag: Flag | None = None) -> Plan:
    """The body is in `encoding`. The action is "untouched" where the response already says so."""
    needs_label = action != "untouched"
    if evidence.essence is None:
        return keep(evidence, "no Content-Type, and browsers differ on what it is", encoding)
    if evidence.reader_ignores_labels and encoding != "UTF-8" and not evidence.is_ascii:
        is_track = evidence.exchange.reader == "track"
        return _transcode(
            evidence, encoding, "transcoded" if is_track else "mended", "its reader needs UTF-8"
        )
    if needs_label and not ENCODINGS[encoding].in_browsers:
        action = action if action == "pinned" else "transcoded"
        return _transcode(evidence, encoding, action, f"{reason}; browsers cannot decode {encoding}", flag)
    charset = encoding if needs_label else None
    if evidence.context.mode != "mend":
        flag = flag or ("mendable" if _would_mend(evidence, encoding) else None)
    elif _may_mend(evidence) and (mended := wait(evidence) or _mended(evidence, encoding, charset)):
        return mended
    return _plan(evidence, action, reason, encoding, flag, charset)


def _is_read_as_it_comes(evidence: Evidence) -> bool:
    """Whether a program, which may be waiting for each piece, asked for the response."""
    exchange = evidence.exchange
    if exchange.reader == "client":
        takes_anything = exchange.request_headers.get(b"accept") == b"*/*"
        return takes_anything and evidence.essence not in (None, "text/html")
    return exchange.reader == "fetch" and (evidence.is_ascii or evidence.context.mode != "mend")


def _transcode(
    evidence: Evidence, encoding: str, action: Action, reason: str, flag: Flag | None = None
) -> Plan:
    if not (evidence.reader_ignores_labels or evidence.is_about_to_be_shown) or evidence.exchange.keeps_body:
        return keep(evidence, f"it is in {encoding}, and the body must not change", encoding)
    if evidence.body.stop != "end":
        return wait_for_whole_body(evidence, f"transcoding {encoding}", encoding)
    data = evidence.body.data
    text = mend_text(data, encoding) if evidence.context.mode == "mend" else decode_as(data, encoding)
    return _plan(evidence, action, reason, encoding, flag, "UTF-8", text.encode())


def _may_mend(evidence: Evidence) -> bool:
    is_page = evidence.essence in (*_MARKUP, "text/plain")
    return is_page and evidence.is_about_to_be_shown and not evidence.exchange.keeps_body


def _would_mend(evidence: Evidence, encoding: str) -> bool:
    """A quick look, for the flag that tells the user about `mend` mode."""
    if evidence.exchange.reader == "fetch":  # `fetch().json()` ignores labels.
        return evidence.is_json and encoding != "UTF-8" and not evidence.is_ascii
    if not (evidence.context.checks_for_garbling and _may_mend(evidence)):
        return False
    # What a wrong pin garbles needs another pin.
    is_misread = evidence.context.pin and evidence.encoding and not evidence.reads_alike_in(encoding)
    return not is_misread and looks_garbled(
        evidence.body.data, encoding, is_markup=evidence.essence in _MARKUP
    )


def _mended(evidence: Evidence, encoding: str, charset: str | None) -> Plan | None:
    """None where there is nothing to mend, or the body is not whole."""
    if evidence.body.stop != "end":
        return None
    data = evidence.body.data
    if evidence.essence in _MARKUP:  # Its forms and links need it to keep its encoding.
        body = mend_page(data, encoding, is_markup=True)
    else:
        text = mend_text(data, encoding)
        body, charset = None if text == decode_as(data, encoding) else text.encode(), "UTF-8"
    reason = "its text was mixed or encoded twice"
    return _plan(evidence, "mended", reason, encoding, None, charset, body) if body else None


def _plan(
    evidence: Evidence,
    action: Action,
    reason: str,
    encoding: str | None,
    flag: Flag | None,
    charset: str | None = None,
    body: bytes | None = None,
) -> Plan:
    disposition, name_encoding = readable_file_name(evidence.exchange, evidence.context) or (None, None)
    if disposition and action == "untouched":
        action, reason = "renamed", f"the file's name is in {name_encoding}"
    if action != "untouched" and evidence.context.mode == "observe":
        return Plan("observed", f"would be {action}: {reason}", encoding, flag, evidence)
    if action != "untouched" and evidence.exchange.headers_are_sent:
        reason = f"its text came too late, else it would be {action}: {reason}"
        return Plan("untouched", reason, encoding, flag or "unsure", evidence)
    return Plan(action, reason, encoding, flag, evidence, charset, body, disposition)
