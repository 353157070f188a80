"""Bytes to text, as a browser decodes them. Importing this registers the codecs that Python lacks."""

import codecs
import functools
from collections.abc import Callable
from typing import Any

from unbake._encodings.table import ENCODINGS, MISSING_FROM_PYTHON

Bytes = bytes | bytearray | memoryview

STEP = 1 << 16  # bytes decoded in one call into C, during which no other thread can run

# "unbake_big5" is the codec that reads Big5 exactly as a browser does.
_PREFIX = "unbake_"
# "cp1252_replace" is cp1252, but gives U+FFFD for bad bytes even when it is told to be strict.
FORGIVING_SUFFIX = "_replace"
_BOM_DROPPING_CODEC = {
    "UTF-8": "utf-8-sig",
    "UTF-16LE": "utf-16",
    "UTF-16BE": "utf-16",
    "UTF-32LE": "utf-32",
    "UTF-32BE": "utf-32",
}


def decode_as(body: Bytes, encoding: str) -> str:
    """The text of `body` without its BOM, with U+FFFD for bad bytes. `encoding` is a key of ENCODINGS."""
    if encoding in _BOM_DROPPING_CODEC:
        return str(body, ENCODINGS[encoding].codec, "replace").removeprefix("\ufeff")
    if len(body) <= STEP:
        return browser_codec(encoding).decode(bytes(body), "replace")[0]
    decoder, steps = browser_codec(encoding).incrementaldecoder("replace"), range(0, len(body), STEP)
    return "".join([decoder.decode(bytes(body[at : at + STEP]), final=at == steps[-1]) for at in steps])


def codec_for(body: Bytes, encoding: str, text: str | None = None) -> str:
    """A codec with which `body.decode(codec, "replace")` is the browser's `text`: Python's if it will do."""
    standard = ENCODINGS[encoding].codec
    if encoding in _BOM_DROPPING_CODEC:
        has_bom = bytes(body[:4]).startswith("\ufeff".encode(standard))
        return _BOM_DROPPING_CODEC[encoding] if has_bom else standard
    if encoding in MISSING_FROM_PYTHON:
        return standard
    if ENCODINGS[encoding].is_single_byte:
        is_alike = not any(byte in body for byte in _misread_by_python(encoding))
    else:
        is_alike = str(body, standard, "replace") == (text or decode_as(body, encoding))
    return standard if is_alike else browser_codec(encoding).name


@functools.cache
def _misread_by_python(encoding: str) -> bytes:
    """For windows-1252, the five bytes that Python refuses and browsers read as controls."""
    every = bytes(range(256))
    pythons, browsers = every.decode(ENCODINGS[encoding].codec, "replace"), decode_as(every, encoding)
    return bytes(byte for byte in every if pythons[byte] != browsers[byte])


@functools.cache
def browser_codec(encoding: str) -> codecs.CodecInfo:
    """The codec that reads any body in this encoding as a browser does."""
    # Imported here, since they compile patterns and most programs need none of them.
    from unbake._encodings.codecs import iso2022, multi_byte, single_byte, vni

    row = ENCODINGS[encoding]
    name = row.codec if encoding in MISSING_FROM_PYTHON else _PREFIX + encoding.lower().replace("-", "_")
    builders: dict[str, Callable[[str], codecs.CodecInfo]] = {
        "GBK": multi_byte.gb18030,
        "gb18030": multi_byte.gb18030,
        "Big5": multi_byte.big5,
        "Shift_JIS": multi_byte.shift_jis,
        "EUC-JP": multi_byte.euc_jp,
        "EUC-KR": multi_byte.euc_kr,
        "EUC-TW": multi_byte.euc_tw,
        "ISO-2022-JP": iso2022.japanese,
        "ISO-2022-KR": iso2022.korean,
        "ISO-2022-CN": iso2022.chinese,
        "VNI": vni.codec,
    }
    if encoding in builders:
        return builders[encoding](name)
    if row.is_single_byte or encoding == "US-ASCII" or encoding in MISSING_FROM_PYTHON:
        return single_byte.codec(name, row)
    return codecs.lookup(row.codec)


def _forgiving(name: str, codec: codecs.CodecInfo) -> codecs.CodecInfo:
    def lenient(errors: str) -> str:
        return "replace" if errors == "strict" else errors

    def decode(data: Any, errors: str = "strict") -> tuple[str, int]:
        return codec.decode(data, lenient(errors))

    def new_decoder(errors: str = "strict") -> codecs.IncrementalDecoder:
        return codec.incrementaldecoder(lenient(errors))

    return codecs.CodecInfo(
        codec.encode,
        decode,
        incrementalencoder=codec.incrementalencoder,
        incrementaldecoder=new_decoder,
        name=name,
    )


def _find_codec(name: str) -> codecs.CodecInfo | None:
    """Python asks only for names that it does not know, so its own codecs stay as they are.

    This also makes every `Detection.encoding`, such as windows-874, a name that `bytes.decode` takes.
    """
    if name.endswith(FORGIVING_SUFFIX):
        return _forgiving(name, codecs.lookup(name.removesuffix(FORGIVING_SUFFIX)))
    wanted = name.removeprefix(_PREFIX).replace("_", "").replace("-", "")
    for encoding in ENCODINGS:
        if encoding.lower().replace("_", "").replace("-", "") == wanted:
            return browser_codec(encoding)
    return None


codecs.register(_find_codec)
