"""The 94 x 94 character sets from which the EUC and ISO-2022 encodings are built."""

import functools

from unbake._encodings.codecs.base import REPLACEMENT, Decoder, load_table
from unbake._encodings.table import ASCII_BYTES

_SIDE = 94
_FIRST = 0x21
_SEVEN_BITS = ASCII_BYTES * 2  # for `bytes.translate`: clears the high bit
_CODES = [(row, cell) for row in range(_FIRST, _FIRST + _SIDE) for cell in range(_FIRST, _FIRST + _SIDE)]


class Plane:
    """A character set whose codes are two bytes from 0x21 to 0x7E. The high bits are ignored."""

    def __init__(self, characters: str) -> None:
        self._characters = characters
        # Indexed by the two bytes as one number, which lets `str.translate` decode a whole run.
        rows = [characters[start : start + _SIDE] for start in range(0, len(characters), _SIDE)]
        padded = [(REPLACEMENT * _FIRST + row).ljust(256, REPLACEMENT) for row in [""] * _FIRST + rows]
        self._by_code = "".join(padded).ljust(0x8000, REPLACEMENT)

    def look_up(self, pairs: bytes) -> str:
        """A character for each pair of bytes, U+FFFD where there is none."""
        return pairs.translate(_SEVEN_BITS).decode("utf-16-be").translate(self._by_code)

    def read(self, decoder: Decoder, data: bytes, start: int, end: int) -> str:
        text = self.look_up(data[start:end])
        if decoder.errors == "replace" or REPLACEMENT not in text:
            return text
        places = zip(range(start, end, 2), text, strict=True)
        return "".join(decoder.bad(data, at, at + 2) if c == REPLACEMENT else c for at, c in places)

    @functools.cached_property
    def codes(self) -> dict[str, bytes]:
        """The first seven-bit code of each character."""
        pairs = reversed(list(zip(self._characters, _CODES, strict=True)))
        return {character: bytes(code) for character, code in pairs if character != REPLACEMENT}


def high(code: bytes) -> bytes:
    return bytes(byte | 0x80 for byte in code)


@functools.cache
def gb2312() -> Plane:
    return Plane(_through_codec("gb2312", [high(bytes(code)) for code in _CODES]))


@functools.cache
def ksx1001() -> Plane:
    characters = list(_through_codec("cp949", [high(bytes(code)) for code in _CODES]))
    characters[_CODES.index((0x22, 0x68))] = "㉾"  # added in 2002, after Python's table
    return Plane("".join(characters))


@functools.cache
def jis0208() -> Plane:
    """With the NEC and IBM rows. Browsers use the table of Windows' Shift_JIS, so we read it from there."""
    places = (divmod(pointer, 2 * _SIDE) for pointer in range(_SIDE * _SIDE))
    codes = [
        bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)])
        for lead, trail in places
    ]
    return Plane(_through_codec("cp932", codes))


@functools.cache
def cns11643(plane: int) -> Plane:
    return Plane(load_table("cns11643").get(str(plane), REPLACEMENT * len(_CODES)))


def _through_codec(codec: str, codes: list[bytes]) -> str:
    return "".join(code.decode(codec, "replace")[0] for code in codes)
