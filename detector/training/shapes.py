"""The shape of words, and how common each non-letter is. Word lists hold neither, so these are estimates."""

from itertools import product
from unicodedata import ucd_3_2_0 as unicode

import numpy as np

from training.arrays import Floats
from training.characters import PLANE, Shape
from unbake._methods.model import ASTRAL, CUT, ILLEGAL, SHAPE_COUNT

_ALPHABETIC = (Shape.LOWER, Shape.UPPER, Shape.CASELESS)
# Extra bits for a non-letter that follows a letter, that precedes one, and that does both.
_BITS_BESIDE_LETTERS = {
    Shape.DIGIT: (1, 1, 2),
    Shape.QUOTE: (0, 0, 8),
    Shape.LEADING: (7, 1, 3),
    Shape.SIGN: (7, 1, 3),
    Shape.TRAILING: (1, 5, 3),
    Shape.SYMBOL: (4, 5, 2),
}
_BITS_FOR_OPENING_A_WORD: dict[int, int] = {Shape.APOSTROPHE: 4, Shape.SIGN: 3}  # before a small letter

# Bits for a character, given that it is not a letter.
_WESTERN = {
    0: " ",
    5: "0123456789",
    6: "!\"#$%&'()*+,-./:;<=>?",
    7: "\xa0’",
    8: "“”–",
    9: "«»…©—_[]\\|،",
    10: "‘„•·@{}~`^°€",
    11: "®£´؟" + chr(ASTRAL),
    12: "™§×¿¡№ºµ\xad।",
    13: "½²±ª›؛\u200c\u200d\u200e\u200f\u200b\ufe0f\ufeff",
    14: "³¢¥‹‚₪₫฿─═→",
    15: "¼¹¶†÷│║■",
    16: "¾¬¨¦" + chr(CUT),
    18: "¤¯¸‡‰",
    30: chr(ILLEGAL),
}
_CJK_COMMON = {6: "\u3000“”：（）", 8: "！？・…【】《》～－—·", 9: "『』‘’；／．※★☆●○◆◇■□▲△▼▽◎→←─━│①②③〜"}
_JAPANESE = {**_CJK_COMMON, 2: "、。", 5: "「」・", 7: "，０１２３４５６７８９"}
_PUNCTUATION: dict[str, dict[int, str]] = {
    "western": {},
    "chinese": {**_CJK_COMMON, 2: "，。", 4: "、", 7: "「」"},
    # In Shift_JIS, the half-width marks have the bytes of ¡¢£¤¥.
    "japanese": {**_JAPANESE, 15: "｡､･｢｣"},
    "half-width": {**_JAPANESE, 10: "｡､･｢｣"},
    "korean": {**_CJK_COMMON, 7: "‘’·", 11: "、。，「」"},
}
_UNLISTED_BITS = 20
_UNLISTED_CJK_BITS = 13  # CJK pages decorate freely, and write Latin letters at full width
_NO_TEXT_BITS = 28  # controls, private use and surrogates


def _case_bits(before: int, previous: int, current: int) -> float:
    if previous == Shape.LOWER:
        return 9 if current == Shape.UPPER else 0
    if previous != Shape.UPPER:
        return 1.7 if current == Shape.UPPER else 0.6
    if before == Shape.UPPER:
        return 0.1 if current == Shape.UPPER else 8
    return 3 if current == Shape.UPPER else 0.2


def _bits(before: int, previous: int, current: int) -> float:
    bits = _case_bits(before, previous, current) if current in (Shape.LOWER, Shape.UPPER) else 0
    for shape, (after_letter, before_letter, inside_word) in _BITS_BESIDE_LETTERS.items():
        if current == shape and previous in _ALPHABETIC:
            bits += after_letter
        if previous == shape and current in _ALPHABETIC:
            bits += before_letter + (inside_word if before in _ALPHABETIC else 0)
    if before == Shape.EDGE and current == Shape.LOWER:
        bits += _BITS_FOR_OPENING_A_WORD.get(previous, 0)
    return bits


def shape_bits() -> Floats:
    """Bits for each shape after each two others."""
    return np.array([_bits(*triple) for triple in product(range(SHAPE_COUNT), repeat=3)], dtype=float)


def _unlisted_bits(char: str, style: str) -> int:
    if unicode.category(char) in ("Cc", "Co", "Cs"):
        return _NO_TEXT_BITS
    decorative = "\u2460" <= char <= "\u32ff" or "\uff00" <= char <= "\uffef"
    return _UNLISTED_CJK_BITS if decorative and style != "western" else _UNLISTED_BITS


def non_letter_bits(style: str) -> Floats:
    """Bits for each character of the plane, where it is no letter, in one style of punctuation."""
    if style not in _PUNCTUATION:
        raise ValueError(f"punctuation is one of {', '.join(_PUNCTUATION)}, not {style!r}")
    bits = np.array([_unlisted_bits(char, style) for char in PLANE], dtype=float)
    for tiers in (_WESTERN, _PUNCTUATION[style]):
        for cost, chars in tiers.items():
            bits[[ord(char) for char in chars]] = cost
    return bits
