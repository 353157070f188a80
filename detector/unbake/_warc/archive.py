"""Reads the records of a WARC or ARC file. It can start at any offset, and goes on after damage.

warcio and FastWARC stop at the first broken record, and do not say which bytes they skipped.
"""

import contextlib
import io
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from zlib_ng import zlib_ng

from unbake._warc import heads

GZIP_WINDOW = 16 + zlib_ng.MAX_WBITS
_STEP_BYTES = 1 << 20
_INFLATE_STEP_BYTES = 16 << 10
_FIRST_LINE_BYTES = 8 << 10
# A gzip member that inflates to more than this goes to a temporary file.
_MEMBER_IN_MEMORY_BYTES = 4 << 20

# Archives that are compressed in another way are listed too, so that they are reported and not skipped.
ARCHIVE_NAME = re.compile(r"(?i)\.(?:wacz|w?arc(?:\.(?:gz|zstd?|bz2|xz|lz4|br))?(?:\.open)?)\Z")
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", b"\x5d\x2a\x4d\x18")  # a frame, and the dictionary of a .warc.zst
_GZIP_MAGIC = b"\x1f\x8b\x08"
_WARC_LINE = rb"WARC/\d\.\d+\r{0,2}\n(?=[A-Za-z-]+:)"
_ARC_LINE = rb"[A-Za-z][\w+.-]{1,15}:[^\n]{1,8000} [\w.:-]+ \d{14} \S+ \d+\r?\n"
_RECORD_HERE = re.compile(rb"[\r\n]*+(?:(?P<warc>%b)|(?P<arc>%b))" % (_WARC_LINE, _ARC_LINE))
_RECORD_AHEAD = re.compile(rb"%b|(?<=\n)%b" % (_WARC_LINE, _ARC_LINE))
_MEMBER_AHEAD = re.compile(_GZIP_MAGIC)
_LONGEST_LENGTH = 20  # digits

_GzipError: type[Exception] = zlib_ng.error  # type: ignore[assignment]  # its stub takes it for an instance


class NotAnArchiveError(ValueError):
    pass


class Span(NamedTuple):
    """Some bytes of the file, or of an inflated member, whose stream closes when the next is read."""

    stream: BinaryIO
    start: int
    stop: int
    is_inflated: bool = False

    def pieces(self) -> Iterator[bytes]:
        for position in range(self.start, self.stop, _STEP_BYTES):
            self.stream.seek(position)
            yield self.stream.read(min(_STEP_BYTES, self.stop - position))


class Record(NamedTuple):
    """A whole record. An ARC record's line is given as the fields that WARC would have."""

    offset: int  # in the file: of the record, or of its gzip member
    kind: str
    url: str
    head: bytes
    fields: dict[str, str]
    is_arc: bool
    stream: BinaryIO
    block_start: int  # in the stream, like `end`
    end: int

    def block(self, start: int | None = None, stop: int | None = None) -> Iterator[bytes]:
        start, stop = self.block_start if start is None else start, self.end if stop is None else stop
        return Span(self.stream, start, stop).pieces()


class Damage(NamedTuple):
    offset: int
    reason: str


class Archive:
    """What `read` gives depends only on where it starts, so separate processes can share out one file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, io.SEEK_END)
        self.position = 0  # where the next record starts, once `read` has ended
        self.is_gzip = self._is_gzip()

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path) -> Iterator["Archive"]:
        with path.open("rb", buffering=8 * _INFLATE_STEP_BYTES) as file:
            yield cls(file)

    def next_start(self, offset: int, stop: int) -> int:
        """The first place from `offset` on that looks like the start of a record, or `stop`."""
        if not self.is_gzip:
            return next(_matches(self._file, _RECORD_AHEAD, offset, stop), stop)
        return next(filter(self._member_has_record, _matches(self._file, _MEMBER_AHEAD, offset, stop)), stop)

    def read(self, start: int, stop: int) -> Iterator[tuple[Record | Damage | None, Span | None]]:
        """Each record or damage that begins before `stop`, with its bytes. A record must begin at `start`.

        The spans cover every byte once. A record in a broken gzip member has no span, because the Damage
        after it covers the whole member. An empty member gives None and its span.
        """
        self.position = start
        while (offset := self.position) < min(stop, self.size):
            if self.is_gzip:
                yield from self._read_member(offset)
            else:
                item, self.position = _read_record(self._file, offset, self.size, offset)
                yield item, Span(self._file, offset, self.position)

    def records(self) -> Iterator[Record]:
        """Every record that is not damaged."""
        return (item for item, span in self.read(0, self.size) if span and isinstance(item, Record))

    def _is_gzip(self) -> bool:
        """Looks for the first record, since the file's name may mislead and its start may be damaged."""
        self._file.seek(0)
        start = self._file.read(_FIRST_LINE_BYTES)
        if not start or _RECORD_HERE.match(start):
            return False
        if start.startswith(_ZSTD_MAGICS):
            raise NotAnArchiveError("zstd archives are not supported; convert it to plain or gzipped WARC")
        stop = min(self.size, 16 * _STEP_BYTES)
        if any(map(self._member_has_record, _matches(self._file, _MEMBER_AHEAD, 0, stop))):
            return True
        if any(_matches(self._file, _RECORD_AHEAD, 0, stop)):
            return False
        raise NotAnArchiveError("not a WARC, WACZ or ARC (version 1) archive, plain or gzipped")

    def _member_has_record(self, offset: int) -> bool:
        self._file.seek(offset)
        try:
            inflater = zlib_ng.decompressobj(GZIP_WINDOW)
            start = inflater.decompress(self._file.read(_FIRST_LINE_BYTES), 1024)
        except _GzipError:
            return False
        return _RECORD_HERE.match(start) is not None

    def _read_member(self, offset: int) -> Iterator[tuple[Record | Damage | None, Span | None]]:
        content, fault = self._inflate_member(offset)
        with content:
            size, start = content.tell(), 0
            while start < size:
                item, stop = _read_record(content, start, size, offset)
                if fault:
                    if stop < size:  # The last record may be the broken one.
                        yield item, None
                elif stop - start == size:
                    yield item, Span(self._file, offset, self.position)
                else:
                    yield item, Span(content, start, stop, is_inflated=True)
                start = stop
        if fault:
            self.position = self.next_start(offset + 1, self.size)
        if fault or not size:
            yield Damage(offset, fault) if fault else None, Span(self._file, offset, self.position)

    def _inflate_member(self, offset: int) -> tuple[BinaryIO, str | None]:
        content = cast(BinaryIO, tempfile.SpooledTemporaryFile(_MEMBER_IN_MEMORY_BYTES))  # noqa: SIM115
        inflater = zlib_ng.decompressobj(GZIP_WINDOW)
        self._file.seek(offset)
        while not inflater.eof:
            data = inflater.unconsumed_tail or self._file.read(_INFLATE_STEP_BYTES)
            try:
                piece = inflater.decompress(data, _STEP_BYTES)
            except _GzipError as error:
                return content, f"corrupt gzip data: {str(error).rpartition(': ')[2]}"
            if not data and not piece:
                return content, "the gzip data is cut short"
            content.write(piece)
        self.position = self._file.tell() - len(inflater.unused_data)
        return content, None


def _read_record(stream: BinaryIO, start: int, size: int, offset: int) -> tuple[Record | Damage, int]:
    """The record at `start` of uncompressed data, and where the next one starts."""
    item = _parse(stream, start, size, offset)
    if isinstance(item, Record):
        stream.seek(item.end)
        after = stream.read(_FIRST_LINE_BYTES)
        gap = len(after) - len(after.lstrip(b"\r\n"))
        # Some writers end a record with LF LF or with nothing, so the next "WARC/1.0" also ends this one.
        ending = b"\n" if item.is_arc else b"\r\n\r\n"
        if gap == len(after) or after.startswith(ending) or _RECORD_HERE.match(after):
            return item, item.end + gap
        item = Damage(offset, f"{item.url or 'the record'} does not end where its length says")
    # Search from the record's start: with a Content-Length 200 too high, the next record begins inside it.
    return item, next(_matches(stream, _RECORD_AHEAD, start + 1, size), size)


def _parse(stream: BinaryIO, start: int, size: int, offset: int) -> Record | Damage:
    stream.seek(start)
    first = _RECORD_HERE.match(stream.read(_FIRST_LINE_BYTES))
    if first is None:
        return Damage(offset, "no record starts here")
    if is_arc := first.lastgroup == "arc":
        start, head = start + first.start("arc"), first["arc"]
        fields = _arc_fields(head)
    else:
        start += first.start("warc")
        head = heads.read(stream, start, size)
        fields = heads.fields_of(head, join_repeats=False)
    url, length = url_in(fields, "warc-target-uri"), fields.get("content-length", "")
    if not length.isdecimal() or len(length) > _LONGEST_LENGTH:
        return Damage(offset, f"{url or 'the record'} has no Content-Length")
    block_start = start + len(head)
    end = block_start + int(length)
    if end > size:
        return Damage(offset, f"{url or 'the record'} is cut short")
    kind = fields.get("warc-type", "").lower()
    return Record(offset, kind, url, head, fields, is_arc, stream, block_start, end)


def url_in(fields: dict[str, str], name: str) -> str:
    """The URL in a field. WARC 1.0 puts it in angle brackets, and some crawlers do not escape its spaces."""
    url = fields.get(name, "")
    return (url[1:-1] if url.startswith("<") and url.endswith(">") else url).replace(" ", "%20")


def _arc_fields(line: bytes) -> dict[str, str]:
    url, _, date, _, length = heads.text_of(line).rstrip().rsplit(" ", 4)
    return {
        "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
        "warc-target-uri": url,
        "warc-date": f"{date[:4]}-{date[4:6]}-{date[6:8]}T{date[8:10]}:{date[10:12]}:{date[12:]}Z",
        "content-length": length,
    }


def _matches(stream: BinaryIO, pattern: re.Pattern[bytes], start: int, stop: int) -> Iterator[int]:
    """The offsets in [start, stop) at which the pattern matches. The stream may be moved between them."""
    step = 8 * _FIRST_LINE_BYTES
    for position in range(start, stop, step):
        behind = min(position, 1)
        base = stream.seek(position - behind)
        for match in pattern.finditer(stream.read(behind + step + _FIRST_LINE_BYTES), behind):
            if base + match.start() < min(stop, position + step):
                yield base + match.start()
