"""The web's multi-byte encodings.

Python's C codecs do nearly all the work. Our code takes over where they report an error, because browsers
know more characters and skip bad bytes differently. It also handles the few codes that Python and browsers
read as different characters.
"""

import codecs
import functools
import re
from collections.abc import Callable, Mapping
from typing import cast

from unbake._encodings.codecs import planes
from unbake._encodings.codecs.base import (
    REPLACEMENT,
    Decoder,
    codec_info,
    encode_each,
    load_table,
    replace_bad,
)

# An error handler cannot stop a C codec. To report that the chunk ends inside a character, it appends this
# surrogate plus the number of bytes left over. No decoder produces a lone surrogate otherwise.
_CUT_MARK = 0xD800
_LONGEST_CUT = 3  # bytes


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
        self._handlers: dict[tuple[str, bool], str] = {}

    def codec(self) -> codecs.CodecInfo:
        return codec_info(self._name, functools.partial(_Decoder, self.read), self._encode)

    def read(self, data: bytes, errors: str, final: bool) -> tuple[str, int]:
        text, end = self._run(data, errors, final)
        # Looking for a character in the text is much quicker than looking for its code among the bytes.
        if any(character in text for character in self._misread_characters) and self._misread_codes.search(
            data
        ):
            return self._read_around_misread_codes(data, errors, final)
        return text, end

    def _read_around_misread_codes(self, data: bytes, errors: str, final: bool) -> tuple[str, int]:
        parts, position = [], 0
        while match := self._misread_codes.search(data, position):
            text, length = self._run(data[position : match.start()], errors, final=False)
            parts.append(text)
            position += length
            # The match may start inside a character, and then it is that character which is read here.
            if not final and self._cut.match(data, position):
                return "".join(parts), position
            text, position = self._read_one(data, position, errors)
            parts.append(text)
        text, length = self._run(data[position:], errors, final)
        return "".join(parts) + text, position + length

    def _run(self, data: bytes, errors: str, final: bool) -> tuple[str, int]:
        text = data.decode(self._base, self._handler(errors, final))
        if text and 0 < (cut := ord(text[-1]) - _CUT_MARK) <= _LONGEST_CUT:
            return text[:-1], len(data) - cut
        return text, len(data)

    def _handler(self, errors: str, final: bool) -> str:
        """The name of an error handler that reads on as a browser would."""
        if name := self._handlers.get((errors, final)):
            return name

        def handle(error: UnicodeError) -> tuple[str, int]:
            failure = cast(UnicodeDecodeError, error)
            data, start = failure.object, failure.start
            if not final and self._cut.match(data, start):
                return chr(_CUT_MARK + len(data) - start), len(data)
            return self._read_one(data, start, errors)

        name = f"{self._name}:{errors}:{'final' if final else 'partial'}"
        codecs.register_error(name, handle)
        self._handlers[errors, final] = name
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

    def _encode(self, text: str, errors: str) -> bytes:
        return encode_each(self._name, text, errors, self._code_of)

    def _code_of(self, character: str) -> bytes | None:
        code = character.encode(self._base, "ignore")
        return code if code and code not in self._departures else self._departure_codes.get(character)

    @functools.cached_property
    def _departure_codes(self) -> dict[str, bytes]:
        return {text: code for code, text in reversed(list(self._departures.items())) if text != REPLACEMENT}


class _Decoder(Decoder):
    def __init__(self, read: Callable[[bytes, str, bool], tuple[str, int]], errors: str) -> None:
        super().__init__(errors)
        self._read = read

    def read(self, data: bytes, final: bool) -> tuple[str, int]:
        return self._read(data, self.errors, final)
