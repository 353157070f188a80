"""Writes the corrected copy of an archive. A record that has no correction keeps its bytes."""

import itertools
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import BinaryIO, NamedTuple

from zlib_ng import zlib_ng

from unbake._warc import digests, heads
from unbake._warc.archive import GZIP_WINDOW, Record, Span
from unbake._warc.correction import Correction
from unbake._warc.responses import ORIGINAL_MARK, http_head, url_of_original

_HEADERS_TO_REMEMBER = ("Content-Type", "Content-Disposition")


class Move(NamedTuple):
    """What an index must know of a corrected record. The ranges count from where the old record would be."""

    offset: int  # of the old record, in the input
    old_size: int
    place: range  # of the corrected record
    original_place: range  # of the record that keeps the old payload; empty if the payload did not change
    payload_digest: str | None  # if it has changed


def write_unchanged(file: BinaryIO, span: Span) -> None:
    """An archive that was gzipped whole gets a member for each record, as replay tools need."""
    _write(file, span.pieces(), pack=span.is_inflated)


def write_corrected(
    file: BinaryIO, record: Record, span: Span, correction: Correction, *, is_gzip: bool
) -> Move:
    def write(pieces: Iterable[bytes], start: int) -> range:
        ending = b"\n" if record.is_arc else b"\r\n\r\n"
        return range(start, start + _write(file, itertools.chain(pieces, [ending]), pack=is_gzip))

    corrected = _corrected(record, correction)
    # Indexers pair a request with the response beside it, so the original must not come between them.
    if correction.payload is None:
        place, original_place = write(corrected, 0), range(0)
    elif "warc-concurrent-to" in record.fields:  # The response names its request, which came first.
        place = write(corrected, 0)
        original_place = write(_original(record), place.stop)
    else:
        original_place = write(_original(record), 0)
        place = write(corrected, original_place.stop)
    return Move(record.offset, span.stop - span.start, place, original_place, correction.payload_digest)


def _write(file: BinaryIO, pieces: Iterable[bytes], *, pack: bool) -> int:
    if not pack:
        return sum(map(file.write, pieces))
    deflater = zlib_ng.compressobj(wbits=GZIP_WINDOW)
    size = sum(map(file.write, map(deflater.compress, pieces)))
    return size + file.write(deflater.flush())


def _corrected(record: Record, correction: Correction) -> Iterable[bytes]:
    """The bytes of a response, resource or revisit with the correction made."""
    http, new_head = http_head(record), correction.http_head
    old, new = http.fields, heads.fields_of(new_head, join_repeats=True)
    fields = {}
    if record.kind == "resource":
        old, new_head, fields = record.fields, b"", {"Content-Type": new["content-type"]}
    for name in _HEADERS_TO_REMEMBER:
        if (value := old.get(name.lower())) and value != new.get(name.lower()):
            fields[f"Unbake-Original-{name}"] = value
    if record.is_arc:  # An ARC record has no fields of its own.
        new_head = heads.with_fields(new_head, fields)
    if correction.payload_digest:
        fields["WARC-Payload-Digest"] = correction.payload_digest

    def block() -> Iterable[bytes]:
        payload = record.block(http.stop) if correction.payload is None else [correction.payload]
        return itertools.chain(record.block(stop=http.start), [new_head], payload)

    return itertools.chain([_head_for(record, block, fields)], block())


def _head_for(record: Record, block: Callable[[], Iterable[bytes]], fields: Mapping[str, str]) -> bytes:
    size = sum(map(len, block()))
    if record.is_arc:
        return b"%b %d\n" % (record.head.rpartition(b" ")[0], size)
    fields = {**fields, "Content-Length": str(size)}
    digest = record.fields.get("warc-block-digest")
    # Some crawlers write a wrong block digest for a revisit. We leave such a digest as it is.
    if digest and (record.kind != "revisit" or digests.matches(digest, record.block())):
        fields["WARC-Block-Digest"] = digests.computed_like(digest, block())
    return heads.with_fields(record.head, fields)


def _original(record: Record) -> Iterable[bytes]:
    """The old record, under a new URL and ID."""
    url = url_of_original(record.url)
    if record.is_arc:
        head = b" ".join([url.encode(), *record.head.rsplit(b" ", 4)[1:]])
    else:
        name = uuid.uuid5(uuid.NAMESPACE_URL, record.fields.get("warc-record-id", record.url) + ORIGINAL_MARK)
        head = heads.with_fields(record.head, {"WARC-Target-URI": url, "WARC-Record-ID": f"<{name.urn}>"})
    return itertools.chain([head], record.block())
