"""Undo content codings, a bounded piece at a time.

mitmproxy's own `.content` inflates without a bound and then caches the result, so it is never used.
"""

import importlib.util
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from unbake._web import brotli_zstd

# Real responses have one coding, and two where a server and its front end both compress.
MAX_CODINGS = 4
# A new member or frame copies the input that is left, so input is cut up to keep that linear.
_SLICE_BYTES = 16 * 1024
_PIECE_BYTES = 64 * 1024  # inflated in one call
# A member costs microseconds to set up even when it is empty. Servers that join cached parts send dozens.
_MAX_MEMBERS = 10_000
# The proxy and the warc extra bring zlib-ng, which inflates twice as fast.
_zlib: Any = importlib.import_module("zlib_ng.zlib_ng") if importlib.util.find_spec("zlib_ng") else zlib
_ERRORS: tuple[type[Exception], ...] = (_zlib.error, *brotli_zstd.ERRORS)


class Body(NamedTuple):
    """A body or its start. `stop` says why there is no more of it."""

    data: bytes
    stop: Literal["end", "limit", "damage", "unarrived"]


class _DeflateFrame:
    """A gzip member, a zlib stream or bare deflate, by its first byte: servers mix up their names."""

    def __init__(self, *, may_be_bare: bool) -> None:
        self._may_be_bare = may_be_bare
        self._stream: zlib._Decompress | None = None
        self.eof = False
        self.unused_data = b""

    def inflate(self, data: bytes, piece_bytes: int) -> Iterator[bytes]:
        if self._stream is None:
            is_bare = self._may_be_bare and data[0] & 0x8F != zlib.DEFLATED and data[0] != 0x1F
            gzip_or_zlib = 32 + zlib.MAX_WBITS
            self._stream = _zlib.decompressobj(-zlib.MAX_WBITS if is_bare else gzip_or_zlib)
        while piece := self._stream.decompress(data, piece_bytes):
            yield piece
            if self._stream.eof:
                break
            data = self._stream.unconsumed_tail
        self.eof, self.unused_data = self._stream.eof, self._stream.unused_data


class _Coding(NamedTuple):
    new_frame: Callable[[], _DeflateFrame | brotli_zstd.BrotliFrame | brotli_zstd.ZstdFrame]
    next_frame_starts: bytes  # the first bytes that a further frame may have; anything else is padding


_GZIP = _Coding(lambda: _DeflateFrame(may_be_bare=False), b"\x1f")
_CODINGS = {
    "gzip": _GZIP,
    "x-gzip": _GZIP,
    "deflate": _Coding(lambda: _DeflateFrame(may_be_bare=True), b""),
}
if brotli_zstd.ARE_INSTALLED:
    _CODINGS["br"] = _Coding(brotli_zstd.BrotliFrame, b"")
    _CODINGS["zstd"] = _Coding(brotli_zstd.ZstdFrame, b"\x28" + bytes(range(0x50, 0x60)))


def parse(header: str) -> tuple[str, ...] | None:
    """The codings in a Content-Encoding header, in the order applied, or None if we cannot undo them."""
    names = [name.strip().lower() for name in header.split(",")]
    codings = tuple(name for name in names if name not in ("", "identity"))
    return codings if len(codings) <= MAX_CODINGS and all(name in _CODINGS for name in codings) else None


def read_body(body: Body, codings: Sequence[str], limit: int) -> Body:
    """Up to `limit` bytes of a body, with its codings undone."""
    for name in reversed(codings):
        body = _undo(_CODINGS[name], body, limit)
    return Body(body.data[:limit], "limit") if len(body.data) > limit else body


def _undo(coding: _Coding, coded: Body, limit: int) -> Body:
    """It stops within one piece past the limit."""
    frame, members, inflated = coding.new_frame(), 0, bytearray()
    for start in range(0, len(coded.data), _SLICE_BYTES):
        data = coded.data[start : start + _SLICE_BYTES]
        while data:
            if frame.eof:
                if data[0] not in coding.next_frame_starts:
                    return Body(bytes(inflated), coded.stop)
                frame, members = coding.new_frame(), members + 1
            try:
                for piece in frame.inflate(data, min(_PIECE_BYTES, limit + 1)):
                    inflated += piece
                    if len(inflated) > limit:
                        break
            except _ERRORS:
                return Body(bytes(inflated), "damage")
            if len(inflated) > limit or members > _MAX_MEMBERS:
                return Body(bytes(inflated), "limit")
            data = frame.unused_data if frame.eof else b""
    is_cut = coded.stop == "end" and not frame.eof
    return Body(bytes(inflated), "damage" if is_cut else coded.stop)
