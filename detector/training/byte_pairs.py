"""The table of byte pairs that picks the finalists: each language projected onto each of its encodings."""

import random
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from training.arrays import Floats, bits_of
from training.characters import PLANE, is_letter
from training.machines import encoder_for
from training.running_text import Words
from unbake._methods.model import BYTE_CLASS_COUNT

MAX_BITS = 16  # one odd pair must not drop the right encoding
_CASES: dict[Callable[[str], str], int] = {str: 70, str.capitalize: 22, str.upper: 8}  # percent of words
# Pairs only have to keep the right encoding in, so marks stand anywhere, and rare ones are made commoner.
_GAPS = {"{0}": 6, "{0} ": 6, " {0}": 4, " {0} ": 2, " {0}{0}{0} ": 1}
MARK_FLATTENING = 0.75
RAREST_MARK = 2**-16
_ASCII_MARKS = " " * 24 + "0123456789[]_|@"  # as many of each class of byte as is its share
_ASCII_MARK_WEIGHT = 0.04


def _byte_class(byte: int) -> int:
    char = chr(byte)
    if byte >= 0x80:
        return byte - 0x80 + 32
    if char.isalpha():
        return byte % 32
    return 27 if char.isdigit() else 28 if "@" <= char <= "~" else 0


BYTE_CLASSES = np.array([_byte_class(byte) for byte in range(256)], dtype=np.uint8)


def page_text(runs: Sequence[str], rates: Floats, symbols: Words) -> str:
    """Runs of letters with the capitals, punctuation and symbols that a page would give them."""
    generator = random.Random(0)
    marks = [char for char in PLANE[0x80:] if not is_letter(char) and rates[ord(char)] > RAREST_MARK]
    weights = [rates[ord(mark)] ** MARK_FLATTENING for mark in marks]
    marks += _ASCII_MARKS
    weights += [_ASCII_MARK_WEIGHT] * len(_ASCII_MARKS)
    cases = generator.choices(list(_CASES), list(_CASES.values()), k=len(runs))
    ends = generator.choices(marks, weights, k=len(runs))
    gaps = generator.choices(list(_GAPS), list(_GAPS.values()), k=len(runs))
    others = generator.choices([word for word, _ in symbols], list(symbols.values()), k=len(runs) // 10)
    return " ".join(others) + "".join(
        case(run) + gap.format(end) for run, case, end, gap in zip(runs, cases, ends, gaps, strict=True)
    )


def pair_bits(encoding: str, weight_by_text: Mapping[str, float]) -> Floats:
    """Bits for each class of byte after each other, over a mixture of the encoding's languages."""
    encoder = None if encoding == "UTF-8" else dict.fromkeys(range(len(PLANE)), "") | encoder_for(encoding)
    heaviest = max(weight_by_text.values())
    counts = np.zeros(BYTE_CLASS_COUNT**2)
    for text, weight in weight_by_text.items():
        encoded = text.translate(encoder).encode("latin-1", "ignore") if encoder else text.encode()
        classes = BYTE_CLASSES[np.frombuffer(encoded, np.uint8)].astype(np.int64)
        # The root evens the mixture out: a rare language must reach the final too.
        counts += (weight / heaviest) ** 0.5 * np.bincount(
            classes[:-1] * BYTE_CLASS_COUNT + classes[1:], minlength=len(counts)
        )
    pairs = counts.reshape(BYTE_CLASS_COUNT, BYTE_CLASS_COUNT)
    singles = pairs.sum(0) / pairs.sum()
    smoothed = (pairs + 5 * singles) / (pairs.sum(1, keepdims=True) + 5)
    return np.minimum(bits_of(0.98 * smoothed + 0.02 * singles), MAX_BITS)
