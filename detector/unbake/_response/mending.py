"""The `mend` mode's rule for a page whose text is wrong under every label."""

from unbake._encodings.decoders import decode_as
from unbake._mend import looks_garbled, mend_page, mend_text
from unbake._response.evidence import Evidence
from unbake._response.rules import Ruling, is_about_to_be_shown, wait

_MARKUP = ("text/html", "application/xhtml+xml")


def may_mend(evidence: Evidence) -> bool:
    return (
        evidence.essence in (*_MARKUP, "text/plain")
        and is_about_to_be_shown(evidence)
        and evidence.exchange.may_transform
    )


def would_mend(evidence: Evidence, encoding: str) -> bool:
    """A quick look, for the flag that tells the user of the mode."""
    if evidence.context.pin and evidence.encoding and not evidence.reads_alike_in(encoding):
        return False  # What a wrong pin garbles needs another pin.
    return may_mend(evidence) and looks_garbled(
        evidence.body.data, encoding, is_markup=evidence.essence in _MARKUP
    )


def mended(evidence: Evidence, ruling: Ruling, body: bytes | None) -> tuple[Ruling, bytes | None]:
    """Amend a ruling, and the new body that goes with it, if any."""
    if ruling.step == "wait" or not may_mend(evidence):
        return ruling, body
    if evidence.body.stop != "end":
        return wait(evidence, "mending needs the whole body") or ruling, body
    encoding = _read_as(evidence, ruling)
    if encoding is None:
        return ruling, body
    page = body or evidence.body.data
    done = ruling._replace(action="mended", reason="its text was mixed or encoded twice", flag=None)
    if evidence.essence in _MARKUP:  # Its forms and links need it to keep its encoding.
        better = mend_page(page, encoding, is_markup=True)
        return (done, better) if better else (ruling, body)
    text = mend_text(page, encoding)
    if text == decode_as(page, encoding):
        return ruling, body
    return done._replace(step="transcode"), text.encode()


def _read_as(evidence: Evidence, ruling: Ruling) -> str | None:
    """None where that is left to the browser's guess."""
    if ruling.step != "keep":
        return "UTF-8" if ruling.step == "transcode" else ruling.encoding
    if evidence.has_bom:
        return ruling.encoding
    return evidence.in_force.encoding if evidence.in_force else "US-ASCII" if evidence.is_ascii else None
