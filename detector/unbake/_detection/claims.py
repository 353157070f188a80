"""Holds what a body claims to be, by a mark or a label, against what its bytes say."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from unbake._detection import priors
from unbake._detection.comparison import (
    ASCII_BYTES,
    LONG_SAMPLE,
    SHORT_SAMPLE,
    error_share,
    first_non_ascii,
    reads_alike,
)
from unbake._detection.confidence import PLAIN, probabilities
from unbake._detection.from_bytes import judge
from unbake._detection.priors import Hints
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import RawSurvey, load_engine
from unbake._methods.model import BIT, load_model
from unbake._web.byte_order_marks import BOMS, bom_encoding

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

REFUTED = 0.1  # the chance left to a label below which it loses: breaking a true one is the worse fault
MAX_ERROR_SHARE = 1 / 16  # of the non-ASCII characters: a label that loses more of them does not fit
UTF8_CHARACTERS_PER_ERROR = 2  # with more, a UTF-8 label stands: legacy text is seldom that valid by chance
# Steps from a non-ASCII byte to one just above it. In text, about one step in ten is such.
MIN_CHART_RISES, CHART_SHARE = 6, 0.6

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
MARKS = (*BOMS, *_SIGNATURES)

_LABEL_LEAD = priors.LABEL_BITS * BIT
_BY_LANGUAGE = ("distribution", "sequence")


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
    encoding = bom_encoding(body)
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
    start = first_non_ascii(body)
    codes = body[start : start + LONG_SAMPLE].translate(None, ASCII_BYTES)[:SHORT_SAMPLE]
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


def _decodes(body: bytes, encoding: str) -> bool:
    return ENCODINGS[encoding].family != "wide" and all(
        error_share(body, encoding, size) <= MAX_ERROR_SHARE for size in (SHORT_SAMPLE, LONG_SAMPLE)
    )


def _reads_alike(body: bytes, encoding: str, verdict: Verdict) -> bool:
    other = verdict.encoding
    if other is None:
        return False
    if verdict.method == "ascii":
        return ENCODINGS[encoding].family not in ("wide", "ebcdic")
    if other != encoding and "ISO-8859-8" in (encoding, other) and len(verdict.answers) == 1:
        return False  # The letters are the same, but they clearly stand in the other order.
    return reads_alike(body, encoding, other)
