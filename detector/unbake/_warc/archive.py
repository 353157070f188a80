"""The records of a WARC or ARC file, from any offset, and on past damage.

warcio parses each record. Its iterator is not used, since it ends at the first broken record, reads a corrupt
gzip member as plain data, and refuses a file that was gzipped whole.
"""

import contextlib
import io
import logging
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from warcio.exceptions import ArchiveLoadFailed
from warcio.limitreader import LimitReader
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeaders
from zlib_ng import zlib_ng

# Bytes. Servers and browsers refuse headers well short of this.
MAX_HEAD_BYTES = 1 << 20
GZIP_WINDOW = 16 + zlib_ng.MAX_WBITS
_STEP_BYTES = 1 << 20
_INFLATE_STEP_BYTES = 16 << 10
_FIRST_LINE_BYTES = 8 << 10
# A gzip member that inflates to more than this goes to a temporary file.
_MEMBER_IN_MEMORY_BYTES = 4 << 20

_GZIP_MAGIC = b"\x1f\x8b\x08"
_WARC_LINE = rb"WARC/\d\.\d+\r?\n(?=[A-Za-z-]+:)"
_ARC_LINE = rb"[A-Za-z][\w+.-]{1,15}:[^\n]{1,8000} [\w.:-]+ \d{14} \S+ \d+\r?\n"
_RECORD_HERE = re.compile(rb"[\r\n]*+(?:(?P<warc>%b)|%b)" % (_WARC_LINE, _ARC_LINE))
_RECORD_AHEAD = re.compile(rb"%b|(?<=\n)%b" % (_WARC_LINE, _ARC_LINE))
_MEMBER_AHEAD = re.compile(_GZIP_MAGIC)

_GzipError: type[Exception] = zlib_ng.error  # type: ignore[assignment]  # its stub takes it for an instance
_LOADER = ArcWarcRecordLoader(arc2warc=False)
# Else it would print a site's raw URL on the terminal, to say that it has a space.
logging.getLogger("warcio").addHandler(logging.NullHandler())


class NotAnArchiveError(Exception):
    pass


class Record(NamedTuple):
    """A whole record. Its stream is valid until the next record is asked for."""

    offset: int  # in the file: of the record, or of its gzip member
    kind: str | None  # WARC-Type
    url: str | None
    headers: StatusAndHeaders
    is_arc: bool
    stream: BinaryIO
    start: int  # in the stream, like the two below
    block_start: int
    end: int

    def pieces(self, start: int, end: int) -> Iterator[bytes]:
        for position in range(start, end, _STEP_BYTES):
            self.stream.seek(position)
            yield self.stream.read(min(_STEP_BYTES, end - position))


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
        with path.open("rb") as file:
            yield cls(file)

    def next_start(self, offset: int, stop: int) -> int:
        """The first place from `offset` on that looks like the start of a record, or `stop`."""
        if not self.is_gzip:
            return next(_matches(self._file, _RECORD_AHEAD, offset, stop), stop)
        return next(filter(self._member_has_record, _matches(self._file, _MEMBER_AHEAD, offset, stop)), stop)

    def read(self, start: int, stop: int) -> Iterator[Record | Damage]:
        """The records that start from `start`, which must be the start of one, up to `stop`."""
        self.position = start
        while self.position < min(stop, self.size):
            if self.is_gzip:
                yield from self._read_member(self.position)
            else:
                item, self.position = _read_record(self._file, self.position, self.size, self.position)
                yield item

    def _is_gzip(self) -> bool:
        """By the first record, since the file's name may mislead and its start may be damaged."""
        self._file.seek(0)
        if not self.size or _RECORD_HERE.match(self._file.read(_FIRST_LINE_BYTES)):
            return False
        stop = min(self.size, 16 * _STEP_BYTES)
        if any(map(self._member_has_record, _matches(self._file, _MEMBER_AHEAD, 0, stop))):
            return True
        if any(_matches(self._file, _RECORD_AHEAD, 0, stop)):
            return False
        raise NotAnArchiveError("not a WARC or ARC (version 1) archive, plain or gzipped")

    def _member_has_record(self, offset: int) -> bool:
        self._file.seek(offset)
        try:
            inflater = zlib_ng.decompressobj(GZIP_WINDOW)
            start = inflater.decompress(self._file.read(_FIRST_LINE_BYTES), 1024)
        except _GzipError:
            return False
        return _RECORD_HERE.match(start) is not None

    def _read_member(self, offset: int) -> Iterator[Record | Damage]:
        with contextlib.ExitStack() as cleanup:
            content, fault = self._inflate_member(offset, cleanup)
            size, position = content.tell(), 0
            while position < size:
                item, position = _read_record(content, position, size, offset)
                if not (fault and position == size):  # the fault is in the last record, or cuts it
                    yield item
        if fault:
            self.position = self.next_start(offset + 1, self.size)
            yield Damage(offset, fault)

    def _inflate_member(self, offset: int, cleanup: contextlib.ExitStack) -> tuple[BinaryIO, str | None]:
        content: BinaryIO = io.BytesIO()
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
            if isinstance(content, io.BytesIO) and content.tell() > _MEMBER_IN_MEMORY_BYTES:
                on_disk = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                on_disk.write(content.getbuffer())
                content = on_disk
        self.position = self._file.tell() - len(inflater.unused_data)
        return content, None


def _read_record(stream: BinaryIO, start: int, size: int, offset: int) -> tuple[Record | Damage, int]:
    """The record at `start` of uncompressed data, and where the next one starts."""
    item = _parse(stream, start, size, offset)
    if isinstance(item, Record):
        stream.seek(item.end)
        after = stream.read(_FIRST_LINE_BYTES)
        gap = len(after) - len(after.lstrip(b"\r\n"))
        # Writers differ in the line ends that they add, so a record right behind will do as well.
        if (
            after.startswith(b"\n" if item.is_arc else b"\r\n\r\n")
            or gap == len(after)
            or _RECORD_HERE.match(after)
        ):
            return item, item.end + gap
        item = Damage(offset, f"{item.url or 'the record'} does not end where its length says")
    # From its own start, since a length that is too long has swallowed the records behind it.
    return item, next(_matches(stream, _RECORD_AHEAD, start + 1, size), size)


def _parse(stream: BinaryIO, start: int, size: int, offset: int) -> Record | Damage:
    stream.seek(start)
    first = _RECORD_HERE.match(stream.read(_FIRST_LINE_BYTES))
    if first is None:
        return Damage(offset, "no record starts here")
    is_arc = not first["warc"]
    start = stream.seek(start + first.end() - len(first[0].lstrip(b"\r\n")))
    try:
        parsed = _LOADER.parse_record_stream(
            LimitReader(stream, MAX_HEAD_BYTES),
            known_format="arc" if is_arc else "warc",
            no_record_parse=True,
        )
    except ArchiveLoadFailed:
        return Damage(offset, "the record's header cannot be read")
    url = parsed.rec_headers.get_header("uri" if is_arc else "WARC-Target-URI")
    if parsed.length is None:
        return Damage(offset, f"{url or 'the record'} has no Content-Length")
    block_start = stream.tell()
    end = block_start + parsed.length
    if end > size:
        return Damage(offset, f"{url or 'the record'} is cut short")
    return Record(offset, parsed.rec_type, url, parsed.rec_headers, is_arc, stream, start, block_start, end)


def _matches(stream: BinaryIO, pattern: re.Pattern[bytes], start: int, stop: int) -> Iterator[int]:
    """The offsets in [start, stop) at which the pattern matches. The stream may be moved between them."""
    step = 8 * _FIRST_LINE_BYTES
    for position in range(start, stop, step):
        behind = min(position, 1)
        base = stream.seek(position - behind)
        for match in pattern.finditer(stream.read(behind + step + _FIRST_LINE_BYTES), behind):
            if base + match.start() < min(stop, position + step):
                yield base + match.start()
