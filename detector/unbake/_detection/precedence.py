"""Precedence: a BOM, then the header's or the document's label unless the bytes refute it, then the bytes."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from unbake._detection import priors
from unbake._detection.from_bytes import NOTHING_KNOWN, judge
from unbake._detection.priors import Hints
from unbake._detection.result import Detection, confidence_of, probabilities
from unbake._detection.site_memory import SiteMemory, site_of
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import RawSurvey, load_engine
from unbake._methods.model import BIT, MAX_ENCODINGS, load_model

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

Body = bytes | bytearray | memoryview

SURE = 0.99  # the confidence at which a page teaches its site's memory
REFUTED = 0.1  # the chance left to a label below which it loses: breaking a true one is the worse fault
LOOK_ALIKE_GAP = 3 * BIT  # a page teaches nothing if an encoding this nearly as likely reads it the same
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
_MARKS = (*_BOMS, *_SIGNATURES)


def as_bytes(body: Body) -> bytes:
    if isinstance(body, str):
        raise TypeError("pass the undecoded bytes (such as response.content), not a str")
    return body if type(body) is bytes else bytes(memoryview(body))


def detect(
    body: Body,
    *,
    content_type: str | None = None,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: SiteMemory | None = None,
) -> Detection:
    """Find the encoding that gives the right text for a body, or for the start of one.

    A label in `content_type` or in the document wins unless the bytes refute it. The rest are hints, which
    settle close calls: the top-level domain of `url`, a BCP 47 `language`, the labels of likely
    `candidates`, and the `memory` of the URL's site, which also learns from a sure result.
    """
    if type(body) is not bytes:
        body = as_bytes(body)
    site, hints = None, NOTHING_KNOWN
    if url or language or candidates:
        site = site_of(url)
        hints = priors.gather(site, language, candidates)
    survey = load_engine().survey(body)
    may_declare = survey[-1]
    if not (content_type or may_declare or memory or body.startswith(_MARKS)):
        return Detection(body, judge(body, survey, hints), hints)

    labels = _declarations(body, content_type, may_declare)
    verdict = _decide(body, survey, hints, labels)
    if memory and site:
        counts = memory.counts(site)
        # Memory learns only from what was sure without it, so it cannot talk itself into a mistake.
        lesson = verdict.encoding if (survey[0] or survey[2]) and _is_lesson(verdict) else None
        if lesson:
            memory._learn(site, lesson)
        if counts and verdict.answers and lesson != max(counts, key=counts.__getitem__):
            verdict = _decide(body, survey, hints.favouring(priors.site_bits(counts)), labels)
    return Detection(body, verdict, hints, labels[0].encoding if labels else None)


def _declarations(body: bytes, content_type: str | None, may_declare: bool) -> "list[Declaration]":
    has_parameters = content_type and "charset" in content_type.lower()
    if not (has_parameters or may_declare):
        return []
    from unbake._web.declarations import document_declaration, header_declaration

    header = header_declaration(content_type) if has_parameters else None
    document = document_declaration(body, content_type) if may_declare else None
    found = [label for label in (header, document) if label]
    return sorted(found, key=lambda label: not label.honoured)


def _decide(body: bytes, survey: RawSurvey, hints: Hints, labels: "list[Declaration]") -> Verdict:
    if body.startswith(_MARKS):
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


def _is_lesson(verdict: Verdict) -> bool:
    if verdict.method == "bom" or confidence_of(verdict) < SURE:
        return False
    if not verdict.answers or verdict.method in ("header", "document"):
        return True
    return _has_no_close_look_alike(*verdict.answers[0][1:])


@lru_cache(maxsize=1024)
def _has_no_close_look_alike(encoding: int, language: int, members: int) -> bool:
    model = load_model()
    others = (other for other in range(members.bit_length()) if members >> other & 1 and other != encoding)
    limit = model.priors_of(encoding).get(language, 0) + LOOK_ALIKE_GAP
    return all(model.priors_of(other).get(language, CERTAIN) > limit for other in others)
