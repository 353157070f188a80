"""Other ways in which pages write the words of a list."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from unbake._encodings.decoders import browser_codec

_TONES = "\u0300\u0301\u0303\u0309\u0323"
_SERBIAN_DIGRAPHS = {"lj": "љ", "nj": "њ", "dž": "џ"}
_SERBIAN = str.maketrans("abcčćdđefghijklmnoprsštuvzž", "абцчћдђефгхијклмнопрсштувзж")
_HALFWIDTH = {ord(unicodedata.normalize("NFKC", chr(code))): code for code in range(0xFF66, 0xFFA0)}
_HEBREW_POINTS = "\u05b0\u05b4\u05b7\u05b8\u05b6\u05b5\u05bc\u05b9\u05b2\u05c1\u05bb"
_ARABIC_POINTS = "\u064e\u0650\u064f\u0652\u0651\u064e\u064b\u0640\u064d\u064c"


def _combining_tones(word: str) -> str:
    """windows-1258 has few toned vowels, so it writes the tone as a character of its own."""

    def split(char: str) -> str:
        parts = unicodedata.normalize("NFD", char)
        vowel = unicodedata.normalize("NFC", "".join(part for part in parts if part not in _TONES))
        is_whole = char in "àáèéíóùú" and len(word) % 4  # writers differ on those that it does have
        return char if is_whole else vowel + "".join(part for part in parts if part in _TONES)

    return "".join(map(split, word))


def _serbian_cyrillic(word: str) -> str:
    for latin, cyrillic in _SERBIAN_DIGRAPHS.items():
        word = word.replace(latin, cyrillic)
    cyrillic_word = word.translate(_SERBIAN)
    return word if re.search("[a-z]", cyrillic_word) else cyrillic_word


def _vowel_points(word: str) -> str:
    """Points in arbitrary places: enough to make pointed text affordable."""
    points = _HEBREW_POINTS if word < "\u0600" else _ARABIC_POINTS
    seed = sum(map(ord, word))
    return "".join(
        char + (points[(seed + 3 * index) % len(points)] if char > "\u0590" and (seed + index) % 3 else "")
        for index, char in enumerate(word)
    )


def _halfwidth_katakana(word: str) -> str:
    katakana = "".join(chr(ord(char) + 0x60) if "ぁ" <= char <= "ん" else char for char in word)
    narrow = unicodedata.normalize("NFD", katakana).translate(_HALFWIDTH)
    return narrow if all(char > "\uff00" for char in narrow) else word


@cache
def _to_traditional() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("s2tw").convert
    return convert


def _traditional(word: str) -> str:
    """OpenCC gives the formal 臺, which pages keep for long official names."""
    formal = _to_traditional()(word)
    return formal if len(word) > 3 else formal.replace("臺", "台")


def _tatar(word: str) -> str:
    """A Kazakh word by the regular changes of sound. Tatar words pass as they are."""
    if re.search("[іүөә]", word) and re.search("[қғұі]", word):
        word = word.replace("е", "ә").replace("ж", "җ")
    return word.translate(str.maketrans("қғұі", "кгуе"))


def _pinyin(word: str) -> str:
    from pypinyin import Style, lazy_pinyin  # type: ignore[import-not-found, unused-ignore]

    return "".join(lazy_pinyin(word, Style.TONE))


def _vni(word: str) -> str:
    return browser_codec("VNI").encode(word, "ignore")[0].decode("latin-1")


RESPELLINGS: dict[str, Callable[[str], str]] = {
    "combining_tones": _combining_tones,
    "halfwidth_katakana": _halfwidth_katakana,
    "pinyin": _pinyin,
    "reversed": lambda word: word if word.isascii() else word[::-1],
    "serbian_cyrillic": _serbian_cyrillic,
    "sharp_s": lambda word: re.sub("(?<=[aeiouäöü])ss(?!ch|p|io)", "ß", word),  # wordfreq folds ß to ss
    "tatar": _tatar,
    "traditional": _traditional,
    "vni": _vni,
    "vowel_points": _vowel_points,
}
