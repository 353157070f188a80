"""VNI for Windows: Vietnamese, as a vowel and then one byte for all of its marks."""

import codecs
import functools
import re
import unicodedata

from unbake._encodings.codecs import single_byte
from unbake._encodings.codecs.base import Decoder, codec_info, encode_each
from unbake._encodings.table import ENCODINGS

_WINDOWS_1252 = single_byte.table_of(ENCODINGS["windows-1252"])
_TONES = ("\u0301", "\u0300", "\u0309", "\u0303", "\u0323")
_CIRCUMFLEX, _BREVE = "\u0302", "\u0306"
# Each byte is written as the small letter that windows-1252 has there. Capitals follow that page too.
_SMALL_LETTERS = dict(zip("ôöñæóòî", "ơưđỉĩịỵ", strict=True))
_SMALL_MARKS = {
    **dict(zip("ùøûõï", _TONES, strict=True)),
    **{code: _CIRCUMFLEX + tone for code, tone in zip("âáàåãä", ("", *_TONES), strict=True)},
    **{code: _BREVE + tone for code, tone in zip("êéèúüë", ("", *_TONES), strict=True)},
}
_LETTERS = _SMALL_LETTERS | {code.upper(): letter.upper() for code, letter in _SMALL_LETTERS.items()}
_MARKS = _SMALL_MARKS | {code.upper(): marks for code, marks in _SMALL_MARKS.items()}
_VOWELS = "aeouyôöAEOUYÔÖ"

_SINGLES = _LETTERS | _MARKS
_PAIRS = {
    vowel + code: unicodedata.normalize("NFC", _LETTERS.get(vowel, vowel) + marks)
    for vowel in _VOWELS
    for code, marks in _MARKS.items()
}
_READINGS = _SINGLES | _PAIRS
_CODE = re.compile(f"[{_VOWELS}][{''.join(_MARKS)}]|[{''.join(_SINGLES)}]")
# A mark is written in its vowel's case.
_CODES = {text: code for code, text in _READINGS.items() if code.islower() or code.isupper()}
_CODES |= {marks: code for code, marks in _SMALL_MARKS.items()}


def codec(name: str) -> codecs.CodecInfo:
    return codec_info(name, _Decoder, functools.partial(encode_each, name, _code_of))


class _Decoder(Decoder):
    def read(self, data: bytes, final: bool) -> tuple[str, int]:
        if not final and data and chr(data[-1]) in _VOWELS:
            data = data[:-1]  # its marks may follow
        text, length = codecs.charmap_decode(data, "strict", _WINDOWS_1252)
        return _CODE.sub(lambda code: _READINGS[code[0]], text), length


def _code_of(character: str) -> bytes | None:
    if character in _CODES:
        return _CODES[character].encode("latin-1")
    return None if character in _SINGLES else character.encode("cp1252", "ignore") or None
