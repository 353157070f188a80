"""The costs of capitals, of non-letters and of their neighbours, learnt from running text.

A character costs its shape, given the two shapes before it, and then its share of that shape in the language.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple
from unicodedata import ucd_3_2_0 as unicode

import numpy as np

from training.arrays import Floats, bits_of, code_points, interpolated
from training.characters import PLANE, SHAPES, Shape, script_of
from training.machines import characters_of
from training.running_text import Words
from unbake._methods.model import ASTRAL, CUT, ILLEGAL, LETTER_SHAPES, PLANE_SIZE, SHAPE_COUNT

# Real pages are odder than the training text, so this share of characters may follow any neighbour.
ODD_SHARE = 0.02
OWN_SHARE = 0.5  # of a language's symbols follow its own text, and the rest that of its script group
WORDS_PER_LANGUAGE = 30_000  # what a language's text counts as, in the smoothing
# Bits for a character that no text shows. An encoding has its characters because people use them.
ENCODED_BITS = 17
ENCODING_POWER = 0.25  # the characters of an encoding that is 16 times as rare cost one bit more
UNSEEN_BITS = 21
NO_TEXT_BITS = 28  # controls, private use and surrogates
# Every candidate pays alike for ASCII, save for the punctuation that can be a trail byte.
_ASCII_BITS = [np.log2(10) if chr(code).isdigit() else 9 if code >= 0x40 else 6 for code in range(0x80)]
_STAND_IN_BITS = {ord(" "): 0, ASTRAL: 11, CUT: 16, ILLEGAL: 30}

_SHAPES = np.array(SHAPES, dtype=np.int64)
_IS_LETTER = np.isin(np.arange(SHAPE_COUNT), LETTER_SHAPES)
_IS_SYMBOL = np.arange(SHAPE_COUNT) > Shape.DAMAGE
_NO_TEXT = np.array([unicode.category(char) in ("Cc", "Co", "Cs") for char in PLANE])
# Which script a letter is of is for the letter triples to say. Shapes say only its case.
_SCRIPTS = (
    [Shape.ASCII_LOWER, Shape.ASCII_UPPER],
    [Shape.LOWER, Shape.UPPER],
    [Shape.CASELESS],
    [Shape.IDEOGRAPH],
)


class Counts(NamedTuple):
    triples: Floats  # of shapes
    characters: Floats  # but for letters that go on from a letter


def count(words: Words) -> Counts:
    spelled = [f"{'0' if beside_number else ' '} {word} " for word, beside_number in words]
    lengths = np.array([len(word) for word in spelled], dtype=np.int64)
    codes = code_points("".join(spelled))
    weights = np.repeat(np.array(list(words.values()), dtype=float), lengths)
    starts = np.cumsum(lengths) - lengths
    weights[starts] = weights[starts + 1] = 0  # these two are only context
    shapes = _SHAPES[codes]
    keys = (shapes[:-2] * SHAPE_COUNT + shapes[1:-1]) * SHAPE_COUNT + shapes[2:]
    goes_on = _IS_LETTER[shapes[1:-1]] & _IS_LETTER[shapes[2:]]
    return Counts(
        np.bincount(keys, weights[2:], SHAPE_COUNT**3).reshape([SHAPE_COUNT] * 3).astype(float),
        np.bincount(codes[2:], weights[2:] * ~goes_on, PLANE_SIZE).astype(float),
    )


@cache
def _repertoire(encoding: str) -> list[int]:
    return list(characters_of(encoding).values())


def _rates(counts: Iterable[Counts]) -> Floats:
    total = sum((each.characters for each in counts), np.zeros(PLANE_SIZE))
    return np.asarray(total / max(total.sum(), 1e-30))


def script_group(words: Iterable[str]) -> str:
    """Languages pool their symbols within a group. CJK and Arabic scripts have punctuation of their own."""
    script = script_of(next(iter(words))[0])
    if script in ("CJK", "HANGUL", "HIRAGANA", "HALFWIDTH"):
        return "CJK"
    return "Arabic" if script == "ARABIC" else "other"


def character_rates(
    prose: Sequence[Counts],
    symbols: Sequence[Counts],
    encodings: Sequence[Mapping[str, float]],
    groups: Sequence[str],
) -> list[Floats]:
    """For each language, how often each character stands where a non-letter could."""
    own = [_rates([each]) for each in prose]
    pooled = {
        group: _rates(each for each, its in zip(prose, groups, strict=True) if its == group)
        for group in set(groups)
    }
    found = []
    for rates, group, extra, weights in zip(own, groups, symbols, encodings, strict=True):
        floor = np.full(PLANE_SIZE, 2.0**-UNSEEN_BITS)
        for name, weight in sorted(weights.items(), key=lambda item: item[1]):
            rarity = (weight / max(weights.values())) ** ENCODING_POWER
            floor[_repertoire(name)] = 2.0**-ENCODED_BITS * rarity
        share = OWN_SHARE if rates.any() else 0
        # A word has some two places for a non-letter: its start and its end.
        found.append(floor + share * rates + (1 - share) * pooled[group] + extra.characters / 2)
    return found


def _shape_rates(rates: Floats) -> Floats:
    return np.bincount(_SHAPES, rates * ~_NO_TEXT, SHAPE_COUNT).astype(float)


def highest_shape_rates(rates: Sequence[Floats]) -> Floats:
    """Each shape's rate where it is commonest, so that no character's share of it is over one."""
    return np.asarray(np.max([_shape_rates(each) for each in rates], axis=0))


def non_letter_bits(rates: Floats, shape_rates: Floats) -> Floats:
    """Bits for each character of the plane, given its shape, where it is no letter."""
    bits = bits_of(rates / np.maximum(shape_rates, 1e-30)[_SHAPES])
    bits[:0x80] = _ASCII_BITS
    bits[_NO_TEXT] = NO_TEXT_BITS
    for code, cost in _STAND_IN_BITS.items():
        bits[code] = cost
    return bits


def _smoothed(triples: Floats, singles: Floats) -> Floats:
    return interpolated(triples, interpolated(triples.sum(0), singles))


def shape_bits(counts: Iterable[Counts], shape_rates: Floats) -> Floats:
    """Bits for each shape after each two others."""
    triples = WORDS_PER_LANGUAGE * sum((each.triples for each in counts), np.zeros([SHAPE_COUNT] * 3))
    choices = triples * ~np.outer(_IS_LETTER, _IS_LETTER)
    singles = (choices.sum((0, 1)) + 1) / (choices.sum() + SHAPE_COUNT)
    chances = (1 - ODD_SHARE) * _smoothed(choices, singles) + ODD_SHARE * singles
    # The letter triples have already paid for the end of a run of letters.
    chances[:, _IS_LETTER] /= chances[:, _IS_LETTER][..., ~_IS_LETTER].sum(-1, keepdims=True)
    chances[..., _IS_SYMBOL] *= (shape_rates / singles)[_IS_SYMBOL]
    for script in _SCRIPTS:
        chances[..., script] /= singles[script].sum() / singles[_IS_LETTER].sum()
        cases = _smoothed(triples[..., script], np.full(len(script), 1 / len(script)))
        cases = (1 - ODD_SHARE**2) * cases + ODD_SHARE**2 / len(script)
        for previous in LETTER_SHAPES:
            chances[:, previous, script] = cases[:, previous]
    # Punctuation parts words as a space does, and damage costs the same wherever it falls.
    chances[..., Shape.DAMAGE] = chances[:, Shape.EDGE, Shape.EDGE] = 1
    after_number = chances[Shape.DIGIT, Shape.EDGE].copy()
    chances[:, Shape.EDGE] = chances[:, Shape.DAMAGE] = chances[Shape.EDGE, Shape.EDGE]
    chances[Shape.DIGIT, Shape.EDGE] = after_number
    return bits_of(chances)
