"""Holds what a body claims to be, by a mark or a label, against what its bytes say."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from unbake._detection import priors
from unbake._detection.confidence import PLAIN, probabilities
from unbake._detection.from_bytes import judge
from unbake._detection.priors import Hints
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import RawSurvey, load_engine
from unbake._methods.model import BIT, load_model

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

REFUTED = 0.1  # the chance left to a label below which it loses: breaking a true one is the worse fault
MAX_ERROR_SHARE = 1 / 16  # of the non-ASCII characters: a label that loses more of them does not fit
UTF8_CHARACTERS_PER_ERROR = 2  # with more, a UTF-8 label stands: legacy text is seldom that valid by chance
# Steps from a non-ASCII byte to one just above it. In text, about one step in ten is such.
MIN_CHART_RISES, CHART_SHARE = 6, 0.6
# Bytes from the first that is not ASCII. Nearly all readings part within a glance, and the time is bounded.
GLANCE, COMPARED_BYTES = 512, 1 << 15
COMPARED_SINGLE_BYTES = 1 << 20  # two tables can be compared without decoding

# UTF-32LE comes before UTF-16LE, whose mark it starts with.
_BOMS = {
    b"\xef\xbb\xbf": "UTF-8",
    b"\xff\xfe\0\0": "UTF-32LE",
    b"\0\0\xfe\xff": "UTF-32BE",
    b"\xff\xfe": "UTF-16LE",
    b"\xfe\xff": "UTF-16BE",
    b"\x84\x31\x95\x33": "gb18030",
}
# Formats whose start could pass for text: PDF, ar and Netpbm begin in ASCII; the rest may be cut short.
_SIGNATURES = (
    *(b"%PDF-", b"%FDF-", b"!<arch>\n", b"GIF87a", b"GIF89a", b"P5", b"P6"),
    *(b"\x89PNG\r", b"\xff\xd8\xff\xe0", b"PK\x03\x04", b"\x1f\x8b\x08"),
)
# Text about a format. In a real one, a version or the picture's size follows.
_ONLY_A_NAME = re.compile(
    rb"%[PF]DF-(?!\d\.\d[ \t]*(?:[\r\n%]|\Z))"
    rb"|GIF8.a(?![^\0-\x08]{0,6}[\0-\x08])"
    rb"|P[56](?!\s(?:#.{0,200}\n){0,9}\d{1,6}\s\d{1,6}\s(?:255|65535)\s)"
)
MARKS = (*_BOMS, *_SIGNATURES)

_LABEL_LEAD = priors.LABEL_BITS * BIT
_BY_LANGUAGE = ("distribution", "sequence")
_ASCII = bytes(range(0x80))
_NOT_ASCII = re.compile(rb"[\x80-\xff]")


def weigh(body: bytes, survey: RawSurvey, hints: Hints, labels: "list[Declaration]") -> Verdict:
    if body.startswith(MARKS) and (marked := _by_mark(body)):
        return marked
    if not labels:
        return judge(body, survey, hints)
    first = labels[0]
    hints = _favouring(hints, first.encoding, labels[1].encoding if len(labels) > 1 else None)
    verdict = judge(body, survey, hints)
    if verdict.encoding == first.encoding or _reads_alike(body, first.encoding, verdict):
        return _upheld(first, verdict)
    return _disputed(body, survey, hints, labels, verdict)


def _by_mark(body: bytes) -> Verdict | None:
    if body.startswith(_SIGNATURES) and not _ONLY_A_NAME.match(body):
        return Verdict(None, "binary", CERTAIN, settled=True)
    encoding = next((encoding for bom, encoding in _BOMS.items() if body.startswith(bom)), None)
    return Verdict(encoding, "bom", CERTAIN, settled=True) if encoding else None


@lru_cache(maxsize=1024)
def _favouring(hints: Hints, *encodings: str | None) -> Hints:
    """Where two labels disagree, the one that a browser passes over counts half."""
    return hints.favouring(
        (encoding, priors.label_bits(encoding) >> place)
        for place, encoding in enumerate(encodings)
        if encoding
    )


def _upheld(label: "Declaration", verdict: Verdict) -> Verdict:
    lead = max(verdict.lead, _LABEL_LEAD)
    return Verdict(label.encoding, label.source, lead, verdict.answers, verdict.settled)


def _disputed(
    body: bytes, survey: RawSurvey, hints: Hints, labels: "list[Declaration]", verdict: Verdict
) -> Verdict:
    """The bytes prefer another reading to the first label's. Only visible text can refute that label."""
    from unbake._detection.shown import without_hidden_text

    first, of_shown = labels[0], verdict
    if _keeps_ascii(first.encoding) and verdict.encoding and _keeps_ascii(verdict.encoding):
        if (shown := without_hidden_text(body)) is not body:
            body, survey = shown, load_engine().survey(shown)
            of_shown = judge(body, survey, hints)
            # Hidden text may still choose among the readings that the visible text allows.
            if not _allows(body, of_shown, verdict.encoding):
                verdict = of_shown
        if first.encoding == "UTF-8" and survey[0] > UTF8_CHARACTERS_PER_ERROR * survey[2]:
            return _upheld(first, Verdict(None, "", 0))
    for label in labels[1:]:
        if _reads_alike(body, label.encoding, verdict) and not _reads_alike(body, first.encoding, of_shown):
            return _upheld(label, verdict)
    if _allows(body, of_shown, first.encoding):
        return Verdict(first.encoding, first.source, BIT, settled=of_shown.settled)
    return verdict


def _allows(body: bytes, verdict: Verdict, encoding: str) -> bool:
    if _reads_alike(body, encoding, verdict):
        return True
    is_open = _chance_of(encoding, verdict) > REFUTED or (
        verdict.method in _BY_LANGUAGE and _is_a_chart(body)
    )
    return is_open and _decodes(body, encoding)


def _is_a_chart(body: bytes) -> bool:
    """A list of characters in the order of their codes is as good in one encoding as in another."""
    start = _first_non_ascii(body)
    codes = body[start : start + COMPARED_BYTES].translate(None, _ASCII)[:GLANCE]
    # Capital and small letters may take turns.
    rises = max(sum(0 < b - a <= 3 for a, b in zip(codes, codes[gap:], strict=False)) for gap in (1, 2))
    return rises >= max(MIN_CHART_RISES, CHART_SHARE * len(codes))


def _chance_of(label: str, verdict: Verdict) -> float:
    """Text that fits none of our languages counts for its label, since we know no better."""
    chances = probabilities(verdict, PLAIN)
    if not verdict.answers:
        return 1 - chances[0]
    rivals = zip(chances, verdict.answers, strict=True)
    return 1 - sum(chance for chance, (*_, members) in rivals if not _is_among(label, members))


def _is_among(encoding: str, members: int) -> bool:
    number = load_model().encoding_numbers.get("GBK" if encoding == "gb18030" else encoding)
    return number is not None and bool(members >> number & 1)


def _keeps_ascii(encoding: str) -> bool:
    return ENCODINGS[encoding].family not in ("wide", "ebcdic", "escape")


def _first_non_ascii(body: bytes) -> int:
    for start in range(0, len(body), COMPARED_BYTES):
        if not (block := body[start : start + COMPARED_BYTES]).isascii():
            return start + next(_NOT_ASCII.finditer(block)).start()
    return len(body)


def _decodes(body: bytes, encoding: str) -> bool:
    if ENCODINGS[encoding].family == "wide":
        return False
    start = _first_non_ascii(body)
    for size in (GLANCE, COMPARED_BYTES):
        text = decode_as(body[start : start + size], encoding)[:-1]
        if text.count("\ufffd") > MAX_ERROR_SHARE * (len(text) - len(text.encode("ascii", "ignore"))):
            return False
    return True


def _reads_alike(body: bytes, encoding: str, verdict: Verdict) -> bool:
    other = verdict.encoding
    if other is None or other == encoding:
        return other == encoding
    families = {ENCODINGS[encoding].family, ENCODINGS[other].family}
    if verdict.method == "ascii":
        return families.isdisjoint(("wide", "ebcdic"))
    if {encoding, other} == {"GBK", "gb18030"}:
        return True
    if "ISO-8859-8" in (encoding, other):
        if len(verdict.answers) == 1:
            return False  # clearly in the other order
    elif any(_is_among(encoding, answer[-1]) for answer in verdict.answers[1:]):
        return False  # the ranking has met the bytes that part them, however late they come
    start = _first_non_ascii(body)
    if families == {"ebcdic"} or (families == {"single-byte"} and "VNI" not in (encoding, other)):
        return not body[start : start + COMPARED_SINGLE_BYTES].translate(None, _agreed_bytes(encoding, other))
    parts = (body[start : start + size] for size in (GLANCE, COMPARED_BYTES))
    return start < len(body) and all(decode_as(part, encoding) == decode_as(part, other) for part in parts)


@lru_cache(maxsize=256)
def _agreed_bytes(one: str, other: str) -> bytes:
    tables = [decode_as(bytes(range(256)), encoding) for encoding in (one, other)]
    return bytes(byte for byte in range(256) if tables[0][byte] == tables[1][byte])
