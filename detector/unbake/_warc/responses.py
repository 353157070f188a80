"""The HTTP response in a record, with its chunking and content coding undone."""

import io
from typing import NamedTuple

from warcio.bufferedreaders import ChunkedDataReader
from warcio.limitreader import LimitReader
from warcio.statusandheaders import StatusAndHeaders, StatusAndHeadersParser

import unbake
from unbake._warc.archive import MAX_HEAD_BYTES, Record
from unbake._web import content_codings, media_types

# Bytes of a body that are read, before inflating and after. The rest is left out, and the line says so.
MAX_BODY_BYTES = 32 << 20
_PARSER = StatusAndHeadersParser([], verify=False)


class UnreadableBodyError(Exception):
    pass


class Response(NamedTuple):
    record: Record
    status: int | None
    headers: StatusAndHeaders
    content_type: str | None
    payload_start: int  # in the record's stream
    body: bytes
    is_whole: bool


def text_response(record: Record) -> Response | None:
    """The record's response, if it has a body and its type is text or not given."""
    if record.kind != "response" or not (record.url or "").lower().startswith(("http:", "https:")):
        return None
    headers = _http_headers(record)
    content_type = _joined(headers, "content-type") or None
    essence = media_types.parse(content_type).essence
    if essence is not None and not media_types.is_text(essence):
        return None

    payload_start = record.stream.tell()
    payload = record.stream.read(min(record.end - payload_start, MAX_BODY_BYTES))
    body, is_whole = _body(payload, headers)
    is_whole &= payload_start + len(payload) == record.end and "WARC-Truncated" not in record.headers
    code = headers.get_statuscode()
    status = int(code) if len(code) == 3 and code.isdecimal() else None
    return Response(record, status, headers, content_type, payload_start, body, is_whole) if body else None


def _http_headers(record: Record) -> StatusAndHeaders:
    """Leaves the stream at the payload."""
    stream, size = record.stream, record.end - record.block_start
    stream.seek(record.block_start)
    has_headers = stream.read(min(size, 5)).upper() == b"HTTP/"
    stream.seek(record.block_start)
    if has_headers:
        return _PARSER.parse(LimitReader(stream, min(size, MAX_HEAD_BYTES)))
    return StatusAndHeaders("", [])  # HTTP/0.9, in the oldest archives


def _joined(headers: StatusAndHeaders, wanted: str) -> str:
    return ", ".join(value for name, value in headers.headers if name.lower() == wanted)


def _body(payload: bytes, headers: StatusAndHeaders) -> tuple[bytes, bool]:
    transfer = _joined(headers, "transfer-encoding").lower()
    if "chunked" in transfer:
        payload = ChunkedDataReader(io.BytesIO(payload)).read()
    named = f"{_joined(headers, 'content-encoding')},{transfer.replace('chunked', '')}"
    codings = content_codings.parse(named)
    if codings == () or not payload:
        return payload, True
    sample = content_codings.read_sample(payload, codings or (), MAX_BODY_BYTES, arrived=True)
    if codings and sample.stop != "damage":
        return sample.data, sample.stop == "end"
    # Crawlers inflate a body and keep its header, and servers name codings such as "utf-8" and "none".
    if unbake.detect(payload).encoding is not None:
        return payload, True
    if codings and sample.data:
        return sample.data, False
    raise UnreadableBodyError(f"its content coding ({named.strip(', ')}) cannot be undone")
