"""What differs between mitmproxy 11.0 and 12: the Brotli and zstd libraries that they bring.

Each class turns compressed bytes into pieces of bounded size. The libraries of 11.0 take no output limit,
so they get their input a few bytes at a time (a sip), which bounds what one call can inflate.
"""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Any

# Brotli needs about 13 bytes for a block of 16 MiB, zstd 4 bytes for one of 128 KiB.
_BROTLI_SIP_BYTES = 12
_ZSTD_SIP_BYTES = 128

_ZSTD_LIBRARIES = ("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", "zstandard")


def _first_installed(*names: str) -> Any:
    """None where only the detector is installed, whose callers hand it inflated bodies."""
    for name in names:
        with contextlib.suppress(ImportError):
            return importlib.import_module(name)
    return None


_brotli = _first_installed("brotli")
_zstd = _first_installed(*_ZSTD_LIBRARIES)
_brotli_takes_a_limit = _brotli and hasattr(_brotli.Decompressor, "can_accept_more_data")
_zstd_takes_a_limit = _zstd and _zstd.__name__ != "zstandard"

ARE_INSTALLED = bool(_brotli and _zstd)
ERRORS: tuple[type[Exception], ...] = (_brotli.error, _zstd.ZstdError) if ARE_INSTALLED else ()


class BrotliFrame:
    unused_data = b""

    def __init__(self) -> None:
        self._decompressor = _brotli.Decompressor()

    @property
    def eof(self) -> bool:
        return bool(self._decompressor.is_finished())

    def inflate(self, data: bytes, piece_bytes: int) -> Iterator[bytes]:
        if not _brotli_takes_a_limit:
            for start in range(0, len(data), _BROTLI_SIP_BYTES):
                yield self._decompressor.process(data[start : start + _BROTLI_SIP_BYTES])
            return
        yield (piece := self._decompressor.process(data, output_buffer_limit=piece_bytes))
        while not self.eof and (piece or not self._decompressor.can_accept_more_data()):
            yield (piece := self._decompressor.process(b"", output_buffer_limit=piece_bytes))


class ZstdFrame:
    def __init__(self) -> None:
        decompressor = _zstd.ZstdDecompressor()
        self._decompressor = decompressor if _zstd_takes_a_limit else decompressor.decompressobj()
        self._unsipped = b""

    @property
    def eof(self) -> bool:
        return bool(self._decompressor.eof)

    @property
    def unused_data(self) -> bytes:
        return bytes(self._decompressor.unused_data) + self._unsipped

    def inflate(self, data: bytes, piece_bytes: int) -> Iterator[bytes]:
        if not _zstd_takes_a_limit:
            for start in range(0, len(data), _ZSTD_SIP_BYTES):
                if self.eof:
                    self._unsipped = data[start:]
                    break
                yield self._decompressor.decompress(data[start : start + _ZSTD_SIP_BYTES])
            return
        yield self._decompressor.decompress(data, piece_bytes)
        while not self.eof and not self._decompressor.needs_input:
            yield self._decompressor.decompress(b"", piece_bytes)
