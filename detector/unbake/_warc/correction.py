"""A copy of an archive in which every text response names an encoding that shows it right.

As in the proxy, only the header changes, unless browsers cannot decode the body.
"""

import base64
import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import BinaryIO

from zlib_ng import zlib_ng

import unbake
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import browser_encoding
from unbake._encodings.table import ENCODINGS
from unbake._response import inertness
from unbake._warc.archive import GZIP_WINDOW, Record
from unbake._warc.responses import Response
from unbake._web import media_types
from unbake._web.declarations import document_declaration, header_declaration

# They describe the bytes that the server sent.
_STALE_HEADERS = (
    *("Transfer-Encoding", "Content-Encoding", "ETag", "Content-MD5"),
    *("Digest", "Content-Digest", "Repr-Digest", "Unencoded-Digest"),
)


def needs_correction(response: Response, found: unbake.Detection, min_confidence: float) -> bool:
    """True where a browser is not told the right encoding, and it is safe to tell it."""
    encoding, body = found.encoding, response.body
    media = media_types.parse(response.content_type)
    # A range may start inside a character, and a made-up type could turn a file into a page.
    if encoding is None or media.essence is None or response.status == 206:
        return False
    asks_for_raw_bytes = browser_encoding(media.charset or "") == "x-user-defined"
    if asks_for_raw_bytes or found.confidence < min_confidence:
        return False
    row = ENCODINGS[encoding]
    if found.method == "bom":
        return not row.in_browsers and response.is_whole
    if (body.isascii() and row.family not in ("escape", "wide")) or _shows_right(response, encoding):
        return False
    if media.essence != "text/plain" and inertness.is_risky(body, encoding):
        return response.is_whole and inertness.stays_inert(body, encoding)
    return row.in_browsers or response.is_whole


def _shows_right(response: Response, encoding: str) -> bool:
    body, content_type = response.body, response.content_type
    labels = (header_declaration(content_type), document_declaration(body, content_type))
    in_force = next((label.encoding for label in labels if label and label.honoured), None)
    if in_force is None and (media_types.parse(content_type).essence or "").endswith(("json", "xml")):
        in_force = "UTF-8"
    if in_force is None:
        return False
    if in_force == encoding or encoding.startswith("ISO-8859-8"):  # whose two orders decode alike
        return in_force == encoding
    return decode_as(body, in_force) == decode_as(body, encoding)


class Copy:
    """Writes records in the original's format. If that is gzip, each gets a member of its own."""

    def __init__(self, file: BinaryIO, *, is_gzip: bool) -> None:
        self._file = file
        self._is_gzip = is_gzip

    def keep(self, record: Record) -> None:
        self._write(record, record.pieces(record.start, record.end))

    def correct(self, response: Response, encoding: str) -> None:
        record = response.record
        head = b"".join(record.pieces(record.block_start, response.payload_start))
        if ENCODINGS[encoding].in_browsers:
            # The payload and its digest stay as they are, so revisit records still point at it.
            head = _with_fields(
                head, {"Content-Type": media_types.with_charset(response.content_type, encoding)}
            )
            size = len(head) + record.end - response.payload_start
            self._rewrite(
                record,
                lambda: itertools.chain([head], record.pieces(response.payload_start, record.end)),
                size,
                {},
            )
            return
        payload = decode_as(response.body, encoding).encode()
        fields = {
            **dict.fromkeys(_STALE_HEADERS),
            "Content-Type": media_types.with_charset(response.content_type, "UTF-8"),
            "Content-Length": str(len(payload)),
        }
        block = _with_fields(head, fields) + payload
        self._rewrite(record, lambda: [block], len(block), {"WARC-Payload-Digest": _digest([payload])})

    def _rewrite(
        self, record: Record, block: Callable[[], Iterable[bytes]], size: int, fields: Mapping[str, str]
    ) -> None:
        head = b"".join(record.pieces(record.start, record.block_start))
        if record.is_arc:
            head = b"%b %d\n" % (head.rpartition(b" ")[0], size)
        else:
            head = _with_fields(
                head, {**fields, "WARC-Block-Digest": _digest(block()), "Content-Length": str(size)}
            )
        self._write(record, itertools.chain([head], block()))

    def _write(self, record: Record, pieces: Iterable[bytes]) -> None:
        pieces = itertools.chain(pieces, [b"\n" if record.is_arc else b"\r\n\r\n"])
        if not self._is_gzip:
            self._file.writelines(pieces)
            return
        deflater = zlib_ng.compressobj(wbits=GZIP_WINDOW)
        self._file.writelines(map(deflater.compress, pieces))
        self._file.write(deflater.flush())


def _with_fields(head: bytes, fields: Mapping[str, str | None]) -> bytes:
    """Set or remove fields. The others keep their bytes, which a parser and writer would normalise."""
    names = "|".join(fields).encode()
    kept = re.sub(rb"(?im)^(?:%b)[ \t]*:.*\n(?:[ \t]+\S.*\n)*" % names, b"", head.rstrip() + b"\r\n")
    added = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return kept + added.encode() + b"\r\n"


def _digest(pieces: Iterable[bytes]) -> str:
    sha1 = hashlib.sha1(usedforsecurity=False)
    for piece in pieces:
        sha1.update(piece)
    return "sha1:" + base64.b32encode(sha1.digest()).decode()
