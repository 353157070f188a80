"""Tells binary data from text by its control bytes.

Text has them too: NUL separates or pads fields, chat logs hold colour codes, DOS draws arrows. But it has few
kinds of them, among many words. Binary data holds integers, such as 01 00 00 00, so a run of controls with a
NUL in it is called a number here. Each such sign adds bits for binary data, and words take bits away.
The weights are in bits, and were chosen with `python -m benchmarks.binary`.
"""

import math
import re

from unbake._detection.confidence import CERTAIN
from unbake._detection.result import Detection
from unbake._methods.model import BIT

WINDOW = 2048  # bytes
HEADER = 32  # bytes: a format's magic, version and sizes lie within these

NUMBER_BITS = 8  # each distinct number; the same one again counts one bit
ZEROS_BITS = 5  # the same for NULs alone, which may be padding
SEPARATOR_BITS = 1  # a lone NUL, a control that styles text, or one that separates fields
CONTROL_BITS = 4  # each other control
HEADER_BITS = 8  # a number in the header
NO_LANGUAGE_BITS = 8  # non-ASCII bytes that fit no language
TEXT_PRIOR_BITS = 5
BITS_PER_DOUBLING_OF_WORDS = 1.5
MOST_MARGIN_BESIDE_A_NUMBER = 1 * BIT  # text with a number in it gets a low confidence

_RUN = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]++")
# IRC's styles; bell, backspace, shifts and Ctrl-Z from terminals; ASCII's own separators.
_CUSTOMARY = frozenset(b"\0\x02\x03\x0f\x16\x07\x08\x0e\x1a\x1c\x1d\x1e\x1f")


def weigh_controls(body: bytes, as_text: Detection) -> Detection:
    """Binary data, or else `as_text`, no surer than the control bytes allow."""
    # Downloads and disk blocks pad text at either end.
    start = body[:WINDOW].rstrip(b"\0\x1a")
    content = start.lstrip(b"\0")
    if not content:
        is_blank = b"\0" in body[:WINDOW] and not body[-WINDOW:].strip(b"\0\x1a")
        if is_blank:
            return Detection(None, "binary", CERTAIN)
        return as_text._with_margin_at_most(MOST_MARGIN_BESIDE_A_NUMBER)
    runs = _RUN.findall(content)
    numbers = [run for run in runs if len(run) > 1 and 0 in run]
    bits = len(numbers) + sum((NUMBER_BITS if any(run) else ZEROS_BITS) - 1 for run in set(numbers))
    bits += sum(SEPARATOR_BITS if byte in _CUSTOMARY else CONTROL_BITS for byte in set(b"".join(runs)))
    bits += HEADER_BITS * (bool(numbers) and content.find(numbers[0]) < HEADER and len(numbers) > 1)
    bits += NO_LANGUAGE_BITS * (bool(runs) and as_text._margin <= 0)
    words = len(content.split())
    margin = round(BIT * (bits - TEXT_PRIOR_BITS - BITS_PER_DOUBLING_OF_WORDS * math.log2(words or 1)))
    if margin > 0:
        return Detection(None, "binary", min(margin, CERTAIN), is_settled=len(body) > WINDOW)
    is_padded_within = len(body) > WINDOW > len(start) + 1 and body[-WINDOW:].strip(b"\0\x1a")
    is_doubtful = numbers or is_padded_within or 0 in start[:HEADER] or (words < 2 and 0 in body[:WINDOW])
    return as_text._with_margin_at_most(
        min(-margin, MOST_MARGIN_BESIDE_A_NUMBER) if is_doubtful else -margin * 2
    )
