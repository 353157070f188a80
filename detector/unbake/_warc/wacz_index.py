"""A WACZ's index (CDXJ), rewritten for records that have moved.

A line is a key, a time and a JSON object. A large index is gzipped in blocks, which a table (.idx) lists.
"""

import bisect
import gzip
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any

from unbake._warc import digests
from unbake._warc.archive import Span
from unbake._warc.copy import Move
from unbake._warc.responses import url_of_original


class NewOffsets:
    """Where the records of one WARC file are in its copy."""

    def __init__(self, moves: list[Move], copy: Path) -> None:
        self._moves = moves
        self._copy = copy
        growths = (len(move.place) + len(move.original_place) - move.old_size for move in moves)
        self._growth_before = [0, *itertools.accumulate(growths)]

    def entries_for(self, entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The index entry as it is in the copy, and a second one where the old record was kept too."""
        offset = int(entry["offset"])
        number = bisect.bisect_left(self._moves, offset, key=lambda move: move.offset)
        start = offset + self._growth_before[number]
        if number == len(self._moves) or (move := self._moves[number]).offset != offset:
            yield entry | {"offset": type(entry["offset"])(start)}
            return
        changed = self._placed(entry, start, move.place, move.old_size)
        if move.payload_digest and "digest" in entry:
            changed["digest"] = (
                move.payload_digest if ":" in entry["digest"] else move.payload_digest.split(":")[1]
            )
        yield changed
        if move.original_place:
            kept = self._placed(entry, start, move.original_place, move.old_size)
            yield kept | {"url": url_of_original(entry.get("url", ""))}

    def _placed(self, entry: dict[str, Any], start: int, place: range, old_size: int) -> dict[str, Any]:
        kind = type(entry["offset"])  # writers differ on whether numbers are strings
        # In a plain file, some writers leave the line ends after a record out of its length.
        length = len(place) + int(entry.get("length", old_size)) - old_size
        start += place.start
        entry = entry | {"offset": kind(start), "length": kind(length)}
        if "recordDigest" in entry:
            with self._copy.open("rb") as file:
                entry["recordDigest"] = digests.computed_like(
                    entry["recordDigest"], Span(file, start, start + length).pieces()
                )
        return entry


def rewrite_lines(lines: Iterable[bytes], new_offsets: Mapping[str, NewOffsets]) -> Iterator[bytes]:
    for line in lines:
        key, entry = _parsed(line)
        if entry and (moved := new_offsets.get(PurePosixPath(entry.get("filename", "")).name)):
            line = b"".join(_line(key, each) for each in moved.entries_for(entry))
        yield line


def rewrite_block(block: bytes, new_offsets: Mapping[str, NewOffsets]) -> bytes:
    lines = rewrite_lines(gzip.decompress(block).splitlines(keepends=True), new_offsets)
    return gzip.compress(b"".join(lines), mtime=0)


def rewrite_blocks(
    table: bytes, source: IO[bytes], target: IO[bytes], new_offsets: Mapping[str, NewOffsets]
) -> bytes:
    """Returns the new table."""
    lines = []
    for line in table.splitlines(keepends=True):
        key, entry = _parsed(line)
        if entry:
            source.seek(entry["offset"])
            block = rewrite_block(source.read(entry["length"]), new_offsets)
            entry.update(offset=target.tell(), length=target.write(block))
            if "digest" in entry:
                entry["digest"] = digests.computed_like(entry["digest"], [block])
            line = _line(key, entry)
        lines.append(line)
    return b"".join(lines)


def _parsed(line: bytes) -> tuple[bytes, dict[str, Any] | None]:
    key, brace, rest = line.partition(b" {")
    if line.startswith(b"!") or not line.strip():
        return key, None
    if not brace:
        raise ValueError("its index is not CDXJ, so a corrected copy could not be replayed")
    return key, json.loads(b"{" + rest)


def _line(key: bytes, entry: dict[str, Any]) -> bytes:
    return b"%b %b\n" % (key, json.dumps(entry).encode())
