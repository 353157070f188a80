"""What the model knows of each character, whatever the language: its shape and its folded form."""

import re
import string
from enum import IntEnum
from functools import cache
from unicodedata import ucd_3_2_0 as unicode  # frozen, so that every Python builds the same model

from unbake._methods.model import ASTRAL, CUT, ILLEGAL, LETTER_SHAPES, PLANE_SIZE


class Shape(IntEnum):
    """A class of characters that have similar neighbours. Training learns which neighbours those are."""

    EDGE = 0  # a space, or ASCII punctuation
    ASCII_LOWER = 1
    ASCII_UPPER = 2
    LOWER = 3
    UPPER = 4
    CASELESS = 5
    IDEOGRAPH = 6  # with kana and Hangul
    DIGIT = 7
    DAMAGE = 8  # a control, or an illegal sequence
    SYMBOL = 9
    CJK_MARK = 10
    SPACE = 11
    JOINER = 12
    APOSTROPHE = 13
    DASH = 14
    OPENING = 15
    CLOSING = 16
    BULLET = 17
    CURRENCY = 18
    FRACTION = 19
    RAISED = 20
    UNIT = 21
    OPERATOR = 22
    REFERENCE = 23
    # Line drawing, by the sides on which a single or a double line leaves the character.
    BLOCK = 24
    UPRIGHT = 25
    SINGLE_RIGHT = 26
    SINGLE_LEFT = 27
    SINGLE_BOTH = 28
    DOUBLE_RIGHT = 29
    DOUBLE_LEFT = 30
    DOUBLE_BOTH = 31


_SHAPE_MEMBERS = {
    Shape.EDGE: string.punctuation + " " + chr(CUT),
    Shape.ASCII_LOWER: string.ascii_lowercase,
    Shape.ASCII_UPPER: string.ascii_uppercase,
    Shape.DIGIT: string.digits,
    Shape.DAMAGE: chr(ILLEGAL),
    Shape.SYMBOL: chr(ASTRAL),
    Shape.CJK_MARK: "‧‥",
    Shape.SPACE: "\xa0",
    Shape.JOINER: "\xad\u200b\u200c\u200d\u200e\u200f",
    Shape.APOSTROPHE: "’´׳״",
    Shape.DASH: "–—‐‑―",
    Shape.OPENING: "«“‘‹„‚¿¡",
    Shape.CLOSING: "»”›…،؛؟։।",
    Shape.BULLET: "·•∙",
    Shape.CURRENCY: "".join(map(chr, range(0x20A0, 0x20C0))) + "£¥฿",
    Shape.FRACTION: "¼½¾",
    Shape.RAISED: "¹²³®™†‡",
    Shape.UNIT: "°ºªµ¢‰′″",
    Shape.OPERATOR: "×÷±−≤≥≈≠",
    Shape.REFERENCE: "§¶№©",
    Shape.BLOCK: "".join(map(chr, range(0x2580, 0x2596))) + "◢◣◤◥",
    Shape.UPRIGHT: "│║┃",
    Shape.SINGLE_RIGHT: "┌└├╓╙╟┏┗┣",
    Shape.SINGLE_LEFT: "┐┘┤╖╜╢┓┛┫",
    Shape.SINGLE_BOTH: "─┬┴┼╥╨╫━┳┻╋",
    Shape.DOUBLE_RIGHT: "╔╚╠╒╘╞",
    Shape.DOUBLE_LEFT: "╗╝╣╕╛╡",
    Shape.DOUBLE_BOTH: "═╦╩╬╤╧╪‗",
}
_LISTED_SHAPES = {char: shape for shape, chars in _SHAPE_MEMBERS.items() for char in chars}
_BULLETS = re.compile(
    "[※\u2190-\u21ff\u2460-\u24ff\u25a0-\u2606]"
)  # arrows, circled numbers, geometric shapes
_FIRST_CJK = 0x2E80
# Legacy encodings lack the letters on the left, and writers use those on the right for them.
_STAND_INS = {"ș": "ş", "ț": "ţ", "Ș": "ş", "Ț": "ţ", "ی": "ي", "ک": "ك", "İ": "i"}


@cache
def script_of(char: str) -> str:
    first_word = unicode.name(char, "UNNAMED").split()[0].split("-")[0]
    return {"IDEOGRAPHIC": "CJK", "COMBINING": "LATIN"}.get(first_word, first_word)


def _shape_of(char: str) -> Shape:
    if char in _LISTED_SHAPES:
        return _LISTED_SHAPES[char]
    category = unicode.category(char)
    if category == "Nd":
        return Shape.DIGIT
    if _BULLETS.match(char):
        return Shape.BULLET
    if category == "Cc":
        return Shape.DAMAGE
    if category[0] not in "LM" or script_of(char) in ("FULLWIDTH", "VARIATION", "MICRO", "CARON", "MODIFIER"):
        return Shape.CJK_MARK if ord(char) >= _FIRST_CJK and category != "Co" else Shape.SYMBOL
    if ord(char) >= _FIRST_CJK and script_of(char) != "HALFWIDTH":
        return Shape.IDEOGRAPH
    if script_of(char) == "GEORGIAN":
        return Shape.CASELESS
    return {"Ll": Shape.LOWER, "Lu": Shape.UPPER}.get(category, Shape.CASELESS)


def _folded(char: str) -> str:
    lower = _STAND_INS.get(char, char.lower())
    return lower if len(lower) == 1 and is_letter(char) and is_letter(lower) else char


def is_letter(char: str) -> bool:
    return ord(char) < PLANE_SIZE and SHAPES[ord(char)] in LETTER_SHAPES


def base_letter(char: str) -> str:
    return unicode.normalize("NFD", char)[0]


PLANE = "".join(map(chr, range(PLANE_SIZE)))
SHAPES = [_shape_of(char) for char in PLANE]
FOLDED = "".join(map(_folded, PLANE))
