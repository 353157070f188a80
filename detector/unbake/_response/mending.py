"""The `mend` mode's rule for a page whose text is wrong under every label."""

from unbake._encodings.decoders import decode_as
from unbake._response.case import Case
from unbake._response.rules import Ruling, is_about_to_be_shown, wait
from unbake._text.mend import looks_garbled, mend_page, mend_text

_MARKUP = ("text/html", "application/xhtml+xml")


def may_mend(case: Case) -> bool:
    return (
        case.essence in (*_MARKUP, "text/plain")
        and is_about_to_be_shown(case)
        and case.exchange.may_transform
    )


def would_mend(case: Case, encoding: str) -> bool:
    """A quick look, for the flag that tells the user of the mode."""
    if case.known.pin and case.encoding and not case.reads_alike_in(encoding):
        return False  # What a wrong pin garbles needs another pin.
    return may_mend(case) and looks_garbled(case.body.data, encoding, is_markup=case.essence in _MARKUP)


def mended(case: Case, ruling: Ruling, body: bytes | None) -> tuple[Ruling, bytes | None]:
    """Amend a ruling, and the new body that goes with it, if any."""
    if ruling.step == "wait" or not may_mend(case):
        return ruling, body
    if case.body.stop != "end":
        return wait(case, "mending needs the whole body") or ruling, body
    encoding = _read_as(case, ruling)
    if encoding is None:
        return ruling, body
    page = body or case.body.data
    done = ruling._replace(action="mended", reason="its text was mixed or encoded twice", flag=None)
    if case.essence in _MARKUP:  # Its forms and links need it to keep its encoding.
        better = mend_page(page, encoding, is_markup=True)
        return (done, better) if better else (ruling, body)
    text = mend_text(page, encoding)
    if text == decode_as(page, encoding):
        return ruling, body
    return done._replace(step="transcode"), text.encode()


def _read_as(case: Case, ruling: Ruling) -> str | None:
    """None where that is left to the browser's guess."""
    if ruling.step != "keep":
        return "UTF-8" if ruling.step == "transcode" else ruling.encoding
    if case.has_bom:
        return ruling.encoding
    return case.in_force.encoding if case.in_force else "US-ASCII" if case.is_ascii else None
