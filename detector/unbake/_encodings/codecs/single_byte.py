"""Single-byte encodings: Python's tables, with the gaps that browsers fill."""

import codecs

from unbake._encodings.codecs.base import REPLACEMENT, Decoder, codec_info, load_table
from unbake._encodings.table import ENCODINGS, Encoding

_UNDEFINED = "\ufffe"  # how `codecs.charmap_decode` marks a gap
_BROWSER_DEPARTURES = {"windows-1255": {0xCA: "\u05ba"}, "KOI8-U": {0xAE: "ў", 0xBE: "Ў"}}


def codec(name: str, encoding: Encoding) -> codecs.CodecInfo:
    table = _table(encoding)
    reverse = codecs.charmap_build(table)

    class TableDecoder(Decoder):
        def read(self, data: bytes, final: bool) -> tuple[str, int]:
            return codecs.charmap_decode(data, self.errors, table)

    return codec_info(
        name, TableDecoder, lambda text, errors: codecs.charmap_encode(text, errors, reverse)[0]
    )


def _table(encoding: Encoding) -> str:
    if encoding.name == "VISCII":
        return str(load_table("viscii"))
    if encoding.name == "US-ASCII":
        return _table(ENCODINGS["windows-1252"])
    characters = list(bytes(range(256)).decode(encoding.codec, "replace").replace(REPLACEMENT, _UNDEFINED))
    if encoding.in_browsers:
        for control in range(0x80, 0xA0):
            if characters[control] == _UNDEFINED:
                characters[control] = chr(control)
    for byte, character in _BROWSER_DEPARTURES.get(encoding.name, {}).items():
        characters[byte] = character
    return "".join(characters)
