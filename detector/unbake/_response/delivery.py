"""A `Plan`, and the three ways to make one: keep the response, wait for more of it, or deliver its text.

`rules` says which encoding a body is in. `deliver` finds the least change that gives the reader that text.
"""

from typing import Literal, NamedTuple

from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import looks_garbled, mend_page, mend_text
from unbake._response.evidence import Evidence
from unbake._response.file_names import readable_file_name
from unbake._text.decode import text_of, without_idle_escapes
from unbake._text.relabel import as_utf8
from unbake._web import media_types

Action = Literal[
    "labelled", "corrected", "transcoded", "mended", "renamed", "pinned", "observed", "untouched"
]
Flag = Literal["unsure", "suspect", "mendable"]

# Seconds for which a response may be held, from its first byte.
HOLD = 3.0  # past most servers' pause between a head and its text; longer looks like a dead site
BRIEF_HOLD = 0.25  # a round trip, in which the rest of a quick response arrives
_STREAM_HOLD = 0.02  # where the reader may be waiting for each piece
# Where a browser can use nothing yet: before a body's first byte, and before the end of a script or style.
_FREE_HOLD = 10.0

_LANGUAGE_BYTES = 128 * 1024  # Only this much of a body is read for its language, to bound the time.
_MARKUP = ("text/html", "application/xhtml+xml")
# Chromium and Firefox both display these. They save some other text types, such as text/csv.
_DISPLAYED = frozenset(
    (
        *("text/html", "text/plain", "text/markdown", "text/vtt", "text/xml", "text/json"),
        *("application/xml", "application/xhtml+xml", "application/json", "image/svg+xml"),
    )
)


class Plan(NamedTuple):
    action: Action
    reason: str
    encoding: str | None = None  # what the server's body is in, as far as we can tell
    flag: Flag | None = None
    evidence: Evidence | None = None  # None where the body was not examined
    charset: str | None = None  # the label to give
    body: bytes | None = None  # to send in place of the server's
    disposition: bytes | None = None  # a new Content-Disposition
    drops_content_type: bool = False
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


def keep_cached_label(evidence: Evidence) -> Plan:
    reason = "a cache keeps its label if the 304 has no Content-Type"
    return _plan(evidence, "labelled", reason, None, None, drops_content_type=True)


def wait(evidence: Evidence, seconds: float = HOLD, *, is_stream: bool = False) -> Plan | None:
    """None once there is no more to come, or no more time. A stream's reader waits for each piece."""
    if evidence.body.stop != "unarrived":
        return None
    if is_stream or _is_read_as_it_comes(evidence):
        has_length = b"content-length" in evidence.exchange.response_headers
        seconds = min(seconds, BRIEF_HOLD if has_length else _STREAM_HOLD)
    would_inherit_our_label = evidence.exchange.reader == "script" and evidence.is_under_our_label
    if would_inherit_our_label or not (evidence.body.data or _is_read_as_it_comes(evidence)):
        seconds = _FREE_HOLD
    return wait_until(seconds, evidence.waited)


def wait_until(seconds: float, waited: float) -> Plan | None:
    return Plan("untouched", "more is to come", wait_until=seconds) if waited < seconds else None


def deliver(evidence: Evidence, encoding: str, action: Action, reason: str, flag: Flag | None = None) -> Plan:
    """The body is in `encoding`. The action is "untouched" where the reader takes it so already."""
    charset, context = None if action == "untouched" else encoding, evidence.context
    if evidence.essence is None:
        return keep(evidence, "no Content-Type, and browsers differ on what it is", encoding)
    if (why := _why_transcode(evidence, encoding, charset, flag)) and not evidence.exchange.keeps_body:
        if evidence.body.stop == "end":
            return _transcoded(evidence, encoding, action, f"{reason}; {why}", flag)
        if waiting := wait(evidence):
            return waiting
        reason = f"{reason}; {why}, but {evidence.why_not_whole}"
    if charset and not ENCODINGS[charset].in_browsers and evidence.exchange.reader != "client":
        return keep(evidence, f"{reason}; no label helps with {encoding}", encoding)
    if context.mode != "mend":
        flag = flag or ("mendable" if _would_mend(evidence, encoding) else None)
    elif _may_mend(evidence) and (mended := _mended(evidence, encoding, charset)):
        return mended
    return _plan(evidence, action, reason, encoding, flag, charset)


def _is_read_as_it_comes(evidence: Evidence) -> bool:
    """Whether a program, which may be waiting for each piece, asked for the response."""
    exchange = evidence.exchange
    if exchange.reader == "client":
        takes_anything = exchange.request_headers.get(b"accept") == b"*/*"
        return takes_anything and evidence.essence not in (None, "text/html")
    if exchange.reader == "fetch":
        return evidence.is_ascii or evidence.context.mode != "mend"
    return exchange.reader == "download"


def _is_displayed(evidence: Evidence) -> bool:
    """What may be saved, hashed or run keeps its bytes, unless the user has asked otherwise."""
    return evidence.exchange.reader in ("page", "frame", "page or frame") and evidence.essence in _DISPLAYED


def _why_transcode(evidence: Evidence, encoding: str, charset: str | None, flag: Flag | None) -> str | None:
    is_utf8 = encoding in ("UTF-8", "US-ASCII")
    if evidence.context.to_utf8 and flag != "unsure" and (charset or not is_utf8):
        return "unbake_utf8 is on"
    if evidence.reader_ignores_labels and not (is_utf8 or evidence.is_ascii):
        return "its reader takes only UTF-8"
    if charset and not ENCODINGS[charset].in_browsers and _is_displayed(evidence):
        return f"browsers cannot decode {charset}"
    return None


def _transcoded(evidence: Evidence, encoding: str, action: Action, reason: str, flag: Flag | None) -> Plan:
    data, context = evidence.body.data, evidence.context
    mend = context.mode == "mend" and _may_mend(evidence)
    text = text_of(without_idle_escapes(data, encoding), encoding, mend=mend)
    body = as_utf8(text, evidence.essence) if context.to_utf8 else text.encode()
    if body == data:
        return _plan(
            evidence, "labelled" if action == "untouched" else action, reason, encoding, flag, "UTF-8"
        )
    if action != "pinned":
        action = "mended" if evidence.exchange.reader == "fetch" and not context.to_utf8 else "transcoded"
    return _plan(evidence, action, reason, encoding, flag, "UTF-8", body)


def _may_mend(evidence: Evidence) -> bool:
    """The user has asked for mending, so HTML is mended for any reader that does not plainly save it."""
    if evidence.essence == "text/html":
        is_page = evidence.exchange.reader not in ("script", "download")
    else:
        is_page = evidence.essence in (*_MARKUP, "text/plain") and _is_displayed(evidence)
    return is_page and not evidence.exchange.keeps_body


def _would_mend(evidence: Evidence, encoding: str) -> bool:
    """A quick look, for the flag that tells the user about `mend` mode."""
    if evidence.exchange.reader == "fetch":  # `fetch().json()` ignores labels.
        return media_types.is_json(evidence.essence) and encoding != "UTF-8" and not evidence.is_ascii
    if not (evidence.context.checks_for_garbling and _may_mend(evidence)):
        return False
    # What a wrong pin garbles needs another pin.
    is_misread = evidence.context.pin and not evidence.reads_alike_in(encoding)
    return not is_misread and _looks_garbled(evidence, encoding)


def _looks_garbled(evidence: Evidence, encoding: str) -> bool:
    return looks_garbled(evidence.body.data, encoding, is_markup=evidence.essence in _MARKUP)


def _mended(evidence: Evidence, encoding: str, charset: str | None) -> Plan | None:
    """None where there is nothing to mend, or the whole body does not come in time."""
    if evidence.body.stop != "end":
        is_modern = encoding == "UTF-8" and not charset and not _looks_garbled(evidence, encoding)
        return wait(evidence, is_stream=is_modern)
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
    drops_content_type: bool = False,
) -> Plan:
    disposition, name_encoding = readable_file_name(evidence.exchange, evidence.context) or (None, None)
    if disposition and action == "untouched":
        action, reason = "renamed", f"the file's name is in {name_encoding}"
    if action != "untouched" and evidence.context.mode == "observe":
        return Plan("observed", f"would be {action}: {reason}", encoding, flag, evidence)
    if action != "untouched" and evidence.exchange.headers_are_sent:
        reason = f"its text came too late, else it would be {action}: {reason}"
        return Plan("untouched", reason, encoding, flag or "unsure", evidence)
    return Plan(action, reason, encoding, flag, evidence, charset, body, disposition, drops_content_type)
