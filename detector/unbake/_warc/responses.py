"""The text that a record holds, with its chunking and content coding undone."""

import re
from typing import NamedTuple

from unbake._detection.precedence import detect
from unbake._warc import heads
from unbake._warc.archive import Damage, Record
from unbake._web import content_codings, media_types

# Bytes of a body that are read, before inflating and after. The rest is left out, and the line says so.
MAX_BODY_BYTES = 32 << 20
# Ends the URL under which a corrected copy keeps a record whose payload it has replaced.
ORIGINAL_MARK = "#unbake-original"

_STATUS = re.compile(rb"(?i)HTTP/\S*[ \t]*(\d{3}(?!\S))?")
_CHUNK_START = re.compile(rb"(?:\r?\n)?([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\n]*|\r)?\n")
_CUT_CHUNK_START = re.compile(rb"\r?\n?(?:[0-9A-Fa-f]{1,16}[ \t]*(?:;[^\n]*|\r)?)?")
# Crawlers store their own logs, look-ups and screenshots as resources under other schemes.
_SCHEMES = {"response": ("http:", "https:"), "resource": ("http:", "https:", "ftp:", "ftps:", "file:")}


class BrokenRecordError(Exception):
    """The record is damaged, or its body cannot be read or fails its digest."""

    def message(self, member: str | None) -> str:
        offset, reason = self.args
        return f"broken record at offset {offset}{f' of {member}' if member else ''}: {reason}"


class HttpHead(NamedTuple):
    """The head of the final response. It is empty in a resource, in HTTP/0.9 and in some revisits."""

    data: bytes
    start: int  # in the record's stream
    status: int | None
    fields: dict[str, str]

    @property
    def stop(self) -> int:
        return self.start + len(self.data)


class Response(NamedTuple):
    record: Record
    http: HttpHead
    content_type: str | None
    body: bytes
    is_whole: bool


def url_of_original(url: str) -> str:
    """The URL for a record whose payload was replaced. No replay tool may prefer it to the new record.

    pywb ignores the user name and the fragment, so a revisit still finds the old payload by its digest.
    Where all else is equal it sorts by URL, and "~" comes last. ReplayWeb.page ignores only the fragment.
    """
    return re.sub("(?i)^https?://", r"\g<0>~unbake-original@", url) + ORIGINAL_MARK


def is_capture(record: Record) -> bool:
    schemes = _SCHEMES.get(record.kind, ())
    return record.url.lower().startswith(schemes) and not record.url.endswith(ORIGINAL_MARK)


def text_response(record: Record | Damage | None) -> Response | None:
    """The record's response or resource, if it has a body and its type is text or not given."""
    if isinstance(record, Damage):
        raise BrokenRecordError(record.offset, record.reason)
    if not (record and is_capture(record)):
        return None
    http = http_head(record)
    content_type = (record.fields if record.kind == "resource" else http.fields).get("content-type") or None
    essence = media_types.parse(content_type).essence
    if essence is not None and not media_types.is_text(essence):
        return None

    size = record.end - record.stream.seek(http.stop)
    body, is_whole = _body(record, record.stream.read(min(size, MAX_BODY_BYTES)), http.fields)
    if size > MAX_BODY_BYTES or "warc-truncated" in record.fields or "warc-segment-number" in record.fields:
        is_whole = False
    return Response(record, http, content_type, body, is_whole) if body else None


def http_head(record: Record) -> HttpHead:
    start = record.block_start
    while record.kind != "resource":
        data = heads.read(record.stream, start, record.end)
        if not (first := _STATUS.match(data)):
            break
        status = int(first[1]) if first[1] else None
        is_interim = status and 100 <= status < 200 and status != 101  # such as 103 Early Hints
        if not is_interim:
            return HttpHead(data, start, status, heads.fields_of(data, join_repeats=True))
        start += len(data)
    return HttpHead(b"", start, None, {})


def unchunked(payload: bytes) -> tuple[bytes, bool] | None:
    """The chunks' data without the trailers, and whether the last chunk came; None if it is not chunked."""
    chunks: list[bytes] = []
    position = 0
    while start := _CHUNK_START.match(payload, position):
        if not (size := int(start[1], 16)):
            return b"".join(chunks), True
        position = min(start.end() + size, len(payload))
        chunks.append(payload[start.end() : position])
    if not chunks:
        return None
    if not _CUT_CHUNK_START.fullmatch(payload, position):  # the framing is broken, but the rest is still text
        chunks.append(payload[position:])
    return b"".join(chunks), False


def _body(record: Record, payload: bytes, fields: dict[str, str]) -> tuple[bytes, bool]:
    transfer = fields.get("transfer-encoding", "").lower()
    if "chunked" in transfer:
        # Some crawlers undo the chunking, and keep the header.
        payload, is_whole = unchunked(payload) or (payload, True)
    else:
        length = fields.get("content-length", "").partition(",")[0]
        is_whole = not length.isdecimal() or float(length) <= len(payload)
    if not payload or not (transfer or "content-encoding" in fields):
        return payload, is_whole
    named = f"{fields.get('content-encoding', '')},{transfer.replace('chunked', '')}"
    codings = content_codings.parse(named)
    if codings == ():
        return payload, is_whole
    inflated = content_codings.read_body(content_codings.Body(payload, "end"), codings or (), MAX_BODY_BYTES)
    if codings and inflated.stop != "damage":
        return inflated.data, inflated.stop == "end"
    # Crawlers inflate a body and keep its headers, and servers name codings such as "utf-8" and "none".
    if detect(payload).encoding is not None:
        return payload, is_whole or bool(codings)
    if codings and inflated.data:
        return inflated.data, False
    raise BrokenRecordError(
        record.offset, f"{record.url}: its content coding ({named.strip(', ')}) cannot be undone"
    )
