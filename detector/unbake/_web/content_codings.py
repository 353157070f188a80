"""Undo content codings, a bounded piece at a time.

mitmproxy's own `.content` inflates without a bound and then caches the result, so it is never used.
"""

import importlib.util
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from unbake._web import brotli_zstd

# Real responses have one coding, and two where a server and its front end both compress.
MAX_CODINGS = 4
# A new member or frame copies the input that is left, so input is cut up to keep that linear.
_SLICE_BYTES = 8 * 1024
# A member costs microseconds to set up even when it is empty. Servers that join cached parts send dozens.
_MAX_MEMBERS_AT_ONCE = 10_000
_ERRORS: tuple[type[Exception], ...] = (zlib.error, *brotli_zstd.ERRORS)
# The proxy and the warc extra bring zlib-ng, which inflates twice as fast.
_fast_zlib: Any = importlib.import_module("zlib_ng.zlib_ng") if importlib.util.find_spec("zlib_ng") else zlib


class CodingError(Exception):
    """The bytes are not in the coding that the header names."""


class LimitError(Exception):
    """The bytes inflate to more than the caller will take."""


class _Frame(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def inflate(self, data: bytes) -> Iterator[bytes]: ...


class _DeflateFrame:
    """A gzip member, a zlib stream or bare deflate, which servers name loosely: the first byte tells."""

    def __init__(self, *, may_be_bare: bool) -> None:
        self._may_be_bare = may_be_bare
        self._stream: zlib._Decompress | None = None
        self.eof = False
        self.unused_data = b""

    def inflate(self, data: bytes) -> Iterator[bytes]:
        if self._stream is None:
            is_bare = self._may_be_bare and data[0] & 0x8F != zlib.DEFLATED and data[0] != 0x1F
            gzip_or_zlib = 32 + zlib.MAX_WBITS
            self._stream = zlib.decompressobj(-zlib.MAX_WBITS if is_bare else gzip_or_zlib)
        while piece := self._stream.decompress(data, brotli_zstd.PIECE_BYTES):
            yield piece
            if self._stream.eof:
                break
            data = self._stream.unconsumed_tail
        self.eof, self.unused_data = self._stream.eof, self._stream.unused_data


class _Coding(NamedTuple):
    new_frame: Callable[[], _Frame]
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


class _Layer:
    def __init__(self, coding: _Coding) -> None:
        self._coding = coding
        self._in_padding = False
        self.frame = coding.new_frame()

    def inflate(self, pieces: Iterator[bytes], limit: int) -> Iterator[bytes]:
        size = members = 0
        for data in _slices(pieces):
            while data and not self._in_padding:
                if self.frame.eof:
                    self._in_padding = data[0] not in self._coding.next_frame_starts
                    if self._in_padding:
                        break
                    self.frame = self._coding.new_frame()
                    members += 1
                for piece in self.frame.inflate(data):
                    yield piece
                    size += len(piece)
                    if size > limit:
                        raise LimitError
                if members > _MAX_MEMBERS_AT_ONCE:
                    raise LimitError
                data = self.frame.unused_data if self.frame.eof else b""


def _slices(pieces: Iterator[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        for start in range(0, len(piece), _SLICE_BYTES):
            yield piece[start : start + _SLICE_BYTES]


class Inflater:
    """Undoes a stack of codings on a body that comes in chunks."""

    def __init__(self, codings: Sequence[str]) -> None:
        self._layers = [_Layer(_CODINGS[name]) for name in reversed(codings)]

    @property
    def ended(self) -> bool:
        return all(layer.frame.eof for layer in self._layers)

    def inflate(self, chunk: bytes, limit: int) -> Iterator[bytes]:
        """Yield what the chunk holds. The limit binds every layer, since an inner one may yield nothing."""
        pieces = iter([chunk])
        for layer in self._layers:
            pieces = layer.inflate(pieces, limit)
        try:
            yield from pieces
        except _ERRORS as error:
            raise CodingError(str(error)) from error


class Body(NamedTuple):
    """A body or its start, with its codings undone, and what it stops at."""

    data: bytes
    stop: Literal["end", "limit", "damage", "unarrived"]


def read_body(raw: bytes, codings: Sequence[str], limit: int, *, arrived: bool) -> Body:
    """Up to `limit` bytes of a body, of which `raw` is all (`arrived`) or the start."""
    if not codings:
        if len(raw) > limit:
            return Body(raw[:limit], "limit")
        return Body(raw, "end" if arrived else "unarrived")
    if arrived and codings == ("gzip",) and (body := _one_gzip_member(raw, limit)):
        return body
    inflater = Inflater(codings)
    pieces: list[bytes] = []
    try:
        pieces.extend(inflater.inflate(raw, limit))
    except LimitError:
        return Body(b"".join(pieces)[:limit], "limit")
    except CodingError:
        return Body(b"".join(pieces), "damage")
    if not arrived:
        return Body(b"".join(pieces), "unarrived")
    return Body(b"".join(pieces), "end" if inflater.ended else "damage")


def _one_gzip_member(raw: bytes, limit: int) -> Body | None:
    """Nearly every compressed page is this, which takes one call where an `Inflater` takes dozens."""
    stream = _fast_zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        data: bytes = stream.decompress(raw, limit + 1)
    except _fast_zlib.error:
        return None
    if len(data) > limit:
        return Body(data[:limit], "limit")
    return Body(data, "end") if stream.eof and not stream.unused_data else None
