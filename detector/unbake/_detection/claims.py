"""Holds what a body claims to be, by a mark or a label, against what its bytes say."""

from typing import TYPE_CHECKING

from unbake._detection import priors
from unbake._detection.confidence import probabilities
from unbake._detection.from_bytes import judge
from unbake._detection.priors import Hints
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import RawSurvey
from unbake._methods.model import BIT, MAX_ENCODINGS, load_model

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

REFUTED = 0.1  # the chance left to a label below which it loses: breaking a true one is the worse fault
COMPARED_BYTES = 1 << 20  # of a body, to see whether a label gives the same text as the verdict

# UTF-32LE comes before UTF-16LE, whose mark it starts with.
_BOMS = {
    b"\xef\xbb\xbf": "UTF-8",
    b"\xff\xfe\0\0": "UTF-32LE",
    b"\0\0\xfe\xff": "UTF-32BE",
    b"\xff\xfe": "UTF-16LE",
    b"\xfe\xff": "UTF-16BE",
    b"\x84\x31\x95\x33": "gb18030",
}
# Binary formats whose start could pass for text.
_SIGNATURES = (
    b"%PDF-",
    b"GIF87a",
    b"GIF89a",
    b"\x89PNG\r",
    b"\xff\xd8\xff\xe0",
    b"PK\x03\x04",
    b"\x1f\x8b\x08",
)
MARKS = (*_BOMS, *_SIGNATURES)


def weigh(body: bytes, survey: RawSurvey, hints: Hints, labels: "list[Declaration]") -> Verdict:
    if body.startswith(MARKS):
        encoding = next((encoding for bom, encoding in _BOMS.items() if body.startswith(bom)), None)
        return Verdict(encoding, "bom" if encoding else "binary", CERTAIN, settled=True)
    if not labels:
        return judge(body, survey, hints)
    # Where two labels disagree, the one that a browser passes over counts half.
    favoured = (
        (label.encoding, priors.label_bits(label.encoding) >> place) for place, label in enumerate(labels)
    )
    verdict = judge(body, survey, hints.favouring(favoured))
    for label in labels:
        if _reads_alike(body, label.encoding, verdict):
            lead = max(verdict.lead, BIT * priors.LABEL_BITS)
            return Verdict(label.encoding, label.source, lead, verdict.answers, verdict.settled)
    if _chance_of(labels[0].encoding, verdict) > REFUTED and _decodes_cleanly(body, labels[0].encoding):
        return Verdict(labels[0].encoding, labels[0].source, BIT, settled=verdict.settled)
    return verdict


def _chance_of(label: str, verdict: Verdict) -> float:
    """Text that fits none of our languages counts for its label, since we know no better."""
    if not verdict.answers:
        return 0
    number = load_model().encoding_numbers.get(label, MAX_ENCODINGS)
    chances = zip(probabilities(verdict), verdict.answers, strict=True)
    return 1 - sum(chance for chance, (*_, members) in chances if not members >> number & 1)


def _decoded(body: bytes, encoding: str) -> str:
    from unbake._encodings.decoders import decode_as

    return decode_as(body[:COMPARED_BYTES], encoding)


def _decodes_cleanly(body: bytes, encoding: str) -> bool:
    return ENCODINGS[encoding].family != "wide" and "\ufffd" not in _decoded(body, encoding)[:-1]


def _reads_alike(body: bytes, encoding: str, verdict: Verdict) -> bool:
    if verdict.encoding is None or verdict.encoding == encoding:
        return verdict.encoding == encoding
    if verdict.method == "ascii":
        return ENCODINGS[encoding].family not in ("wide", "ebcdic")
    if "ISO-8859-8" in (encoding, verdict.encoding) and len(verdict.answers) == 1:
        return False  # clearly in the other order
    same_start = _decoded(body, encoding) == _decoded(body, verdict.encoding)
    return same_start and not body[:COMPARED_BYTES].isascii()
