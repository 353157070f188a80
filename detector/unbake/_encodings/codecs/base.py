"""What our codecs share: the interface that Python's `codecs` module wants, and the shipped tables."""

import codecs
import json
import lzma
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any, cast

REPLACEMENT = "\ufffd"

Encode = Callable[[str, str], bytes]  # (text, errors)


class Decoder(codecs.BufferedIncrementalDecoder):
    """An incremental decoder that holds back a cut character until the next chunk."""

    name: str

    def read(self, data: bytes, final: bool) -> tuple[str, int]:
        """The text, and how many bytes it took."""
        raise NotImplementedError

    def bad(self, data: bytes, start: int, end: int) -> str:
        """What stands for these bad bytes under the caller's `errors`."""
        return replace_bad(self.name, self.errors, data, start, end)

    def _buffer_decode(self, input: Any, errors: str, final: bool) -> tuple[str, int]:
        return self.read(input, final)


def replace_bad(name: str, errors: str, data: bytes, start: int, end: int) -> str:
    if errors == "replace":
        return REPLACEMENT
    error = UnicodeDecodeError(name, data, start, end, "illegal byte sequence")
    return cast(str, codecs.lookup_error(errors)(error)[0])


def encode_each(name: str, code_of: Callable[[str], bytes | None], text: str, errors: str) -> bytes:
    """Encode a character at a time. `code_of` gives None for one that the encoding lacks."""
    codes = []
    for index, character in enumerate(text):
        code = code_of(character)
        if code is None:
            error = UnicodeEncodeError(name, text, index, index + 1, "character not in this encoding")
            stand_in = codecs.lookup_error(errors)(error)[0]
            code = stand_in if isinstance(stand_in, bytes) else encode_each(name, code_of, stand_in, "strict")
        codes.append(code)
    return b"".join(codes)


def codec_info(name: str, decoder: Callable[[str], Decoder], encode: Encode) -> codecs.CodecInfo:
    def new_decoder(errors: str = "strict") -> Decoder:
        instance = decoder(errors)
        instance.name = name
        return instance

    def decode_whole(data: Any, errors: str = "strict") -> tuple[str, int]:
        return new_decoder(errors).read(bytes(data), final=True)

    def encode_whole(text: str, errors: str = "strict") -> tuple[bytes, int]:
        return encode(text, errors), len(text)

    class Encoder(codecs.IncrementalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            return encode(input, self.errors)

    return codecs.CodecInfo(
        encode_whole, decode_whole, incrementalencoder=Encoder, incrementaldecoder=new_decoder, name=name
    )


@cache
def load_table(name: str) -> Any:
    """A table that detector/training/charmaps.py wrote."""
    return json.loads(lzma.decompress((files("unbake") / "data" / f"{name}.json.xz").read_bytes()))
