"""Bodies made to exhaust a reader's time or memory."""

import gzip
import zlib

from unbake._web.brotli_zstd import _brotli, _zstd

# Repeating one of these makes a careless scanner take quadratic time.
HOSTILE_MARKUP = ("<", "<a ", "<!--", "<script>", '<a b="', "<meta ", "<meta charset=", "&#", "<title")
_MEBIBYTE = b"a" * (1 << 20)


def bomb(coding: str, start: bytes, mebibytes: int = 1024) -> bytes:
    """`start` and then that many mebibytes of one letter, compressed."""
    if coding == "gzip":
        # Each flushed mebibyte compresses to the same bytes, which saves compressing them all.
        deflater = zlib.compressobj(9, wbits=-15)
        first, each = (
            deflater.compress(part) + deflater.flush(zlib.Z_FULL_FLUSH) for part in (start, _MEBIBYTE)
        )
        checksum = zlib.crc32(start)
        for _ in range(mebibytes):
            checksum = zlib.crc32(_MEBIBYTE, checksum)
        trailer = checksum.to_bytes(4, "little") + (len(start) + (mebibytes << 20)).to_bytes(4, "little")
        return gzip.compress(b"")[:10] + first + each * mebibytes + deflater.flush() + trailer
    packer = _brotli.Compressor(quality=2, lgwin=24) if coding == "br" else _zstd.ZstdCompressor()
    if hasattr(packer, "compressobj"):  # zstandard, which mitmproxy 11 brings
        packer = packer.compressobj()
    pack, finish = (packer.process, packer.finish) if coding == "br" else (packer.compress, packer.flush)
    return b"".join([*map(pack, [start, *[_MEBIBYTE] * mebibytes]), finish()])
