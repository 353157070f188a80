"""The web's multi-byte encodings, and EUC-TW.

Python's C codecs do nearly all the work. Our code takes over where they report an error, because browsers
know more characters and skip bad bytes differently. It also handles the few codes that Python and browsers
read as different characters.
"""

import codecs
import functools
import re
from collections.abc import Mapping

from unbake._encodings.codecs import planes
from unbake._encodings.codecs.base import (
    REPLACEMENT,
    Decoder,
    codec_info,
    encode_each,
    load_table,
    replace_bad,
)


def gb18030(name: str) -> codecs.CodecInfo:
    # GB18030-2005 and -2022 moved these out of the private use area. Python has the edition of 2000.
    moved = (
        "A3A0 A6D9 A6DA A6DB A6DC A6DD A6DE A6DF A6EC A6ED A6F3 A8BC FE59 FE61 FE66 FE67 FE6D FE7E FE90 FEA0"
    )
    characters = "\u3000︐︒︑︓︔︕︖︗︘︙ḿ龴龵龶龷龸龹龺龻"
    return _Scheme(
        name,
        "gb18030",
        cut=rb"[\x81-\xfe](?:[0-9][\x81-\xfe]?)?",
        whole=rb"[\x81-\xfe](?:[0-9][\x81-\xfe][0-9]|[\x80-\xff])",
        departures=_table(f"80 8135F437 {moved}", f"€\ue7c7{characters}"),
    ).codec()


def big5(name: str) -> codecs.CodecInfo:
    return _Scheme(
        name,
        "big5hkscs",
        cut=rb"[\x81-\xfe]",
        whole=rb"[\x81-\xfe][\x80-\xff]",
        departures={bytes.fromhex(code): text for code, text in load_table("big5").items()},
    ).codec()


def shift_jis(name: str) -> codecs.CodecInfo:
    lead = rb"[\x81-\x9f\xe0-\xfc]"
    departures = _table("A0 FD FE FF", REPLACEMENT * 4)
    return _Scheme(name, "cp932", cut=lead, whole=lead + rb"[\x80-\xff]", departures=departures).codec()


def euc_jp(name: str) -> codecs.CodecInfo:
    vendor_rows = {
        planes.high(code): character
        for row in (13, 89, 90, 91, 92)  # NEC's symbols and IBM's kanji
        for code in (bytes([0x20 + row, cell]) for cell in range(0x21, 0x7F))
        if (character := planes.jis0208().look_up(code)) != REPLACEMENT
    }
    lead = rb"(?:\x8f[\xa1-\xfe]|[\x8e\x8f\xa1-\xfe])"
    return _Scheme(
        name,
        "euc_jp",
        cut=lead,
        whole=lead + rb"[\x80-\xff]",
        departures=_table("A1C1 A1C2 A1DD A1F1 A1F2 A2CC 8FA2B7", "～∥－￠￡￢～") | vendor_rows,
    ).codec()


def euc_kr(name: str) -> codecs.CodecInfo:
    return _Scheme(
        name, "cp949", cut=rb"[\x81-\xfe]", whole=rb"[\x81-\xfe][\x80-\xff]", departures={}
    ).codec()


def _table(hex_codes: str, characters: str) -> dict[bytes, str]:
    return dict(zip(map(bytes.fromhex, hex_codes.split()), characters, strict=True))


class _Scheme:
    """A Python codec, and the ways in which a browser differs from it.

    `cut` matches the start of a character. `whole` matches an invalid sequence that a browser counts as one
    error; any other error is one byte long. `departures` has the codes that Python reads differently.
    """

    def __init__(
        self, name: str, base: str, cut: bytes, whole: bytes, departures: Mapping[bytes, str]
    ) -> None:
        self._name = name
        self._base = base
        self._cut = re.compile(cut + rb"\Z")
        self._whole = re.compile(whole)
        self._departures = departures
        misread = {code: text for code in departures if (text := self._by_python(code))}
        self._misread_codes = re.compile(b"|".join(map(re.escape, misread)))
        self._misread_characters = set(misread.values())
        self._handler = functools.cache(self._register_handler)

    def codec(self) -> codecs.CodecInfo:
        read = self._read

        class SchemeDecoder(Decoder):
            def read(self, data: bytes, final: bool) -> tuple[str, int]:
                return read(data, self.errors, final)

        return codec_info(
            self._name, SchemeDecoder, functools.partial(encode_each, self._name, self._code_of)
        )

    def _read(self, data: bytes, errors: str, final: bool) -> tuple[str, int]:
        text, end = self._read_with_python(data, errors, final)
        # Looking for a character in the text is much quicker than looking for its code among the bytes.
        may_be_misread = any(character in text for character in self._misread_characters)
        if may_be_misread and self._misread_codes.search(data):
            return self._read_around_misread_codes(data, errors, final)
        return text, end

    def _read_around_misread_codes(self, data: bytes, errors: str, final: bool) -> tuple[str, int]:
        parts, position = [], 0
        while match := self._misread_codes.search(data, position):
            text, length = self._read_with_python(data[position : match.start()], errors, final=False)
            parts.append(text)
            position += length
            # The match may start inside a character, and then it is that character which is read here.
            if not final and self._cut.match(data, position):
                return "".join(parts), position
            text, position = self._read_one(data, position, errors)
            parts.append(text)
        text, length = self._read_with_python(data[position:], errors, final)
        return "".join(parts) + text, position + length

    def _read_with_python(self, data: bytes, errors: str, final: bool) -> tuple[str, int]:
        if final:
            return data.decode(self._base, self._handler(errors)), len(data)
        decoder = codecs.getincrementaldecoder(self._base)(self._handler(errors))
        return decoder.decode(data), len(data) - len(decoder.getstate()[0])

    def _register_handler(self, errors: str) -> str:
        """The name of an error handler that reads on as a browser would."""

        def handle(error: UnicodeError) -> tuple[str, int]:
            assert isinstance(error, UnicodeDecodeError)
            return self._read_one(error.object, error.start, errors)

        codecs.register_error(name := f"{self._name}:{errors}", handle)
        return name

    def _read_one(self, data: bytes, start: int, errors: str) -> tuple[str, int]:
        unit = self._cut.match(data, start) or self._whole.match(data, start)
        end = unit.end() if unit else start + 1
        # An ASCII byte belongs to the byte before it only if the two are a character.
        for code in (data[start:end],) if unit else (data[start:end], data[start : end + 1]):
            if text := self._departures.get(code) or self._by_python(code):
                if text == REPLACEMENT:
                    break
                return text, start + len(code)
        return replace_bad(self._name, errors, data, start, end), end

    def _by_python(self, code: bytes) -> str | None:
        text = code.decode(self._base, "replace")
        return None if REPLACEMENT in text else text

    def _code_of(self, character: str) -> bytes | None:
        code = character.encode(self._base, "ignore")
        return code if code and code not in self._departures else self._departure_codes.get(character)

    @functools.cached_property
    def _departure_codes(self) -> dict[str, bytes]:
        return {text: code for code, text in reversed(list(self._departures.items())) if text != REPLACEMENT}


# As in the web's encodings, a bad sequence never takes an ASCII byte with it.
_EUC_TW_TOKEN = re.compile(
    rb"(?P<ascii>[\x00-\x7f]++)"
    rb"|(?P<pairs>(?:[\xa1-\xfe]{2})++)"
    rb"|(?P<shifted>\x8e[\xa1-\xb0][\xa1-\xfe]{2})"
    rb"|(?P<cut>(?:\x8e[\xa1-\xb0][\xa1-\xfe]?|[\x8e\xa1-\xfe])\Z)"
    rb"|(?:\x8e[\xa1-\xb0][\xa1-\xfe]?|[\x8e\xa1-\xfe])?[\x80-\xff]"
)


def euc_tw(name: str) -> codecs.CodecInfo:
    """Plane 1 of CNS 11643 in two bytes, and any of its 16 planes in four."""
    return codec_info(name, _EucTwDecoder, functools.partial(encode_each, name, _euc_tw_code))


class _EucTwDecoder(Decoder):
    def read(self, data: bytes, final: bool) -> tuple[str, int]:
        parts = []
        for token in _EUC_TW_TOKEN.finditer(data):
            kind, (start, end) = token.lastgroup, token.span()
            if kind == "ascii":
                parts.append(token[0].decode())
            elif kind == "pairs":
                parts.append(planes.cns11643(1).read(self, data, start, end))
            elif kind == "shifted":
                character = planes.cns11643(data[start + 1] - 0xA0).look_up(data[start + 2 : end])
                parts.append(self.bad(data, start, end) if character == REPLACEMENT else character)
            elif kind == "cut" and not final:
                return "".join(parts), start
            else:
                parts.append(self.bad(data, start, end))
        return "".join(parts), len(data)


def _euc_tw_code(character: str) -> bytes | None:
    if character.isascii():
        return character.encode()
    for plane in range(1, 17):
        if code := planes.cns11643(plane).codes.get(character):
            return planes.high(code) if plane == 1 else bytes([0x8E, 0xA0 + plane]) + planes.high(code)
    return None
