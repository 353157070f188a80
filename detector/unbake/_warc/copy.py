"""Writing a copy of an archive: the bytes of the original, but for the records that are replaced."""

import itertools
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from zlib_ng import zlib_ng

from unbake._warc.archive import GZIP_WINDOW, Record, Span


class Replacement(NamedTuple):
    """The new form of a record. The pieces are a head and a block, and are read once."""

    pieces: Iterable[bytes]
    payload_digest: str | None = None  # if it has changed
    original: Iterable[bytes] | None = None  # the record that keeps the old payload


class Move(NamedTuple):
    """What an index must know of a replacement. The ranges count from the start of what replaced it."""

    offset: int  # of the old record, in the original
    old_size: int
    place: range
    original_place: range
    payload_digest: str | None


class Copy:
    """An archive that was gzipped whole gets a member for each record, as replay tools need."""

    def __init__(self, file: BinaryIO, *, is_gzip: bool) -> None:
        self._file = file
        self._is_gzip = is_gzip

    def keep(self, span: Span) -> None:
        self._write(span.pieces(), pack=span.is_inflated)

    def replace(self, record: Record, span: Span, replacement: Replacement) -> Move:
        # Indexers pair a request with the response beside it, so the original goes on the other side.
        # Of the two, the one that is written second names the first.
        follows_request = "warc-concurrent-to" in record.fields
        parts = (replacement.pieces, replacement.original)
        places, size = [range(0), range(0)], 0
        for number in (0, 1) if follows_request else (1, 0):
            if (pieces := parts[number]) is not None:
                ending = b"\n" if record.is_arc else b"\r\n\r\n"
                written = self._write(itertools.chain(pieces, [ending]), pack=self._is_gzip)
                places[number], size = range(size, size + written), size + written
        return Move(record.offset, span.stop - span.start, places[0], places[1], replacement.payload_digest)

    def _write(self, pieces: Iterable[bytes], *, pack: bool) -> int:
        if not pack:
            return sum(map(self._file.write, pieces))
        deflater = zlib_ng.compressobj(wbits=GZIP_WINDOW)
        size = sum(map(self._file.write, map(deflater.compress, pieces)))
        return size + self._file.write(deflater.flush())
