"""EUC-TW: plane 1 of CNS 11643 in two bytes, and any plane in four."""

import codecs
import functools
import re

from unbake._encodings.codecs.base import REPLACEMENT, Decoder, codec_info, encode_each
from unbake._encodings.codecs.planes import cns11643, high

# As in the web's encodings, a bad sequence never takes an ASCII byte with it.
_TOKEN = re.compile(
    rb"(?P<ascii>[\x00-\x7f]++)"
    rb"|(?P<pairs>(?:[\xa1-\xfe]{2})++)"
    rb"|(?P<shifted>\x8e[\xa1-\xb0][\xa1-\xfe]{2})"
    rb"|(?P<cut>(?:\x8e[\xa1-\xb0][\xa1-\xfe]?|[\x8e\xa1-\xfe])\Z)"
    rb"|(?:\x8e[\xa1-\xb0][\xa1-\xfe]?|[\x8e\xa1-\xfe])?[\x80-\xff]"
)
_PLANES = range(1, 17)


def codec(name: str) -> codecs.CodecInfo:
    return codec_info(name, _Decoder, functools.partial(encode_each, name, _code_of))


class _Decoder(Decoder):
    def read(self, data: bytes, final: bool) -> tuple[str, int]:
        parts = []
        for token in _TOKEN.finditer(data):
            kind, (start, end) = token.lastgroup, token.span()
            if kind == "ascii":
                parts.append(token[0].decode())
            elif kind == "pairs":
                parts.append(cns11643(1).read(self, data, start, end))
            elif kind == "shifted":
                character = cns11643(data[start + 1] - 0xA0).look_up(data[start + 2 : end])
                parts.append(self.bad(data, start, end) if character == REPLACEMENT else character)
            elif kind == "cut" and not final:
                return "".join(parts), start
            else:
                parts.append(self.bad(data, start, end))
        return "".join(parts), len(data)


def _code_of(character: str) -> bytes | None:
    if character.isascii():
        return character.encode()
    for plane in _PLANES:
        if code := cns11643(plane).codes.get(character):
            return high(code) if plane == 1 else bytes([0x8E, 0xA0 + plane]) + high(code)
    return None
