"""The table of byte pairs that picks the finalists: each language projected onto each of its encodings."""

import random
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

import numpy as np

from training.arrays import Floats, bits_of
from training.characters import PLANE, is_letter
from training.machines import encoder_for
from training.shapes import non_letter_bits
from unbake._methods.model import BYTE_CLASS_COUNT

MAX_BITS = 16  # one odd pair must not drop the right encoding
_CASES: dict[Callable[[str], str], int] = {str: 70, str.capitalize: 22, str.upper: 8}  # percent of words


def _byte_class(byte: int) -> int:
    char = chr(byte)
    if byte >= 0x80:
        return byte - 0x80 + 32
    if char.isalpha():
        return byte % 32
    return 27 if char.isdigit() else 28 if "@" <= char <= "~" else 0


BYTE_CLASSES = np.array([_byte_class(byte) for byte in range(256)], dtype=np.uint8)


def page_text(runs: Sequence[str], punctuation: str) -> str:
    """Runs of letters with the capitals and punctuation that a page would give them."""
    generator = random.Random(0)
    bits = non_letter_bits(punctuation)
    marks = [char for char in PLANE if not is_letter(char) and bits[ord(char)] < 16]
    weights = list(accumulate(2 ** (-0.75 * bits[ord(mark)]) for mark in marks))
    cases = generator.choices(list(_CASES), list(_CASES.values()), k=len(runs))
    ends = generator.choices(marks, cum_weights=weights, k=len(runs))
    gaps = generator.choices(["{}", "{} ", " {}", " {} "], [3, 3, 2, 1], k=len(runs))
    return "".join(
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
