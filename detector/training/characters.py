"""What the model knows of each character, whatever the language: its shape and its folded form."""

from enum import IntEnum
from functools import cache
from unicodedata import ucd_3_2_0 as unicode  # frozen, so that every Python builds the same model

from unbake._methods.model import ASTRAL, CUT, ILLEGAL, LETTER_SHAPES, PLANE_SIZE


class Shape(IntEnum):
    EDGE = 0
    LOWER = 1
    UPPER = 2
    CASELESS = 3
    IDEOGRAPH = 4  # with kana and Hangul: anything may stand right beside these
    DIGIT = 5
    JOINER = 6  # at home between letters
    QUOTE = 7  # at either end of a word
    LEADING = 8
    TRAILING = 9
    SYMBOL = 10
    APOSTROPHE = 11  # with dashes: inside a word or after it
    SIGN = 12  # before a name or a number


_SHAPE_MEMBERS = {
    Shape.EDGE: " ",
    Shape.DIGIT: "0123456789",
    Shape.JOINER: "\xa0\xad·…_" + chr(CUT) + chr(ILLEGAL),
    Shape.QUOTE: "«»“”‘‹›[]{}`|\\^~@•" + chr(ASTRAL),
    Shape.APOSTROPHE: "’´–—‐‑―",
    Shape.LEADING: "„‚¿¡µ",
    Shape.SIGN: "©§£№",
    Shape.TRAILING: "™®°²³¹ºª€،؛؟",
}
_LISTED_SHAPES = {char: shape for shape, chars in _SHAPE_MEMBERS.items() for char in chars}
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
    if category[0] not in "LM" or script_of(char) in ("FULLWIDTH", "VARIATION", "MICRO", "CARON", "MODIFIER"):
        return Shape.JOINER if ord(char) >= _FIRST_CJK and category != "Co" else Shape.SYMBOL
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
