"""Carrying out a plan on a record: a new Content-Type and, where no label could help, a new payload."""

import itertools
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import browser_encoding
from unbake._encodings.table import ENCODINGS
from unbake._response import inertness
from unbake._warc import digests, heads
from unbake._warc.archive import Record
from unbake._warc.copy import Replacement
from unbake._warc.responses import ORIGINAL_MARK, HttpHead, Response, unchunked
from unbake._web import media_types
from unbake._web.declarations import document_declaration, header_declaration

_STALE_HEADERS = (
    *("Content-Encoding", "ETag", "Content-MD5"),
    *("Digest", "Content-Digest", "Repr-Digest", "Unencoded-Digest"),
)
_OLD_TYPE = "Unbake-Original-Content-Type"


class DigestError(Exception):
    """The record is not what was archived, and a fresh digest would hide that."""


class Correction(NamedTuple):
    """What a response needs. Its revisits need the same, but have no payload."""

    content_type: str
    payload: bytes | None = None
    payload_size: int = 0
    payload_digest: str | None = None  # of a new payload


def correction_for(response: Response, min_confidence: float) -> Correction | None:
    record = response.record
    # A segment's continuations count its bytes, and a digest that cannot be checked cannot be renewed.
    if "warc-segment-number" in record.fields:
        return None
    if not digests.can_compute(record.fields.get("warc-block-digest", "sha1:")):
        return None
    found = detect(response.body, content_type=response.content_type, url=record.url)
    if not found.encoding or not needs_correction(response, found, min_confidence):
        return None
    _check_digests(response)
    if ENCODINGS[found.encoding].in_browsers:
        return Correction(media_types.with_charset(response.content_type, found.encoding))
    payload = decode_as(response.body, found.encoding).encode()
    digest = digests.like(record.fields.get("warc-payload-digest"), [payload])
    return Correction(media_types.with_charset(response.content_type, "UTF-8"), payload, len(payload), digest)


def _check_digests(response: Response) -> None:
    record = response.record
    if digest := record.fields.get("warc-block-digest"):
        if not digests.holds(digest, record.block()):
            raise DigestError("its block digest is wrong, so it is copied as it is")
    elif response.is_whole and digests.can_compute(digest := record.fields.get("warc-payload-digest", "")):
        payload = b"".join(record.block(response.http.stop))
        # The standard leaves out the chunks' framing, and most crawlers do not.
        if not any(digests.holds(digest, [each]) for each in (payload, (unchunked(payload) or [payload])[0])):
            raise DigestError("its payload digest is wrong, so it is copied as it is")


def corrected(record: Record, http: HttpHead, correction: Correction) -> Replacement:
    """A response, resource or revisit with the correction made."""
    own: dict[str, str | None] = {}
    served: dict[str, str | None] = {}
    is_resource = record.kind == "resource"
    if old_type := (record.fields if is_resource else http.fields).get("content-type"):
        (served if record.is_arc else own)[_OLD_TYPE] = old_type
    (own if is_resource else served)["Content-Type"] = correction.content_type
    if correction.payload_digest:
        own["WARC-Payload-Digest"] = correction.payload_digest
        served |= dict.fromkeys(_STALE_HEADERS)
        served |= {"Transfer-Encoding": None, "Content-Length": str(correction.payload_size)}
    http_head = http.data and heads.with_fields(http.data, served)

    def block() -> Iterable[bytes]:
        payload = record.block(http.stop) if correction.payload is None else [correction.payload]
        return itertools.chain(record.block(stop=http.start), [http_head], payload)

    pieces = itertools.chain([_head_for(record, block, own)], block())
    original = None if correction.payload is None else _original(record)
    return Replacement(pieces, correction.payload_digest, original)


def _head_for(
    record: Record, block: Callable[[], Iterable[bytes]], fields: Mapping[str, str | None]
) -> bytes:
    size = sum(map(len, block()))
    if record.is_arc:
        return b"%b %d\n" % (record.head.rpartition(b" ")[0], size)
    fields = {**fields, "Content-Length": str(size)}
    digest = record.fields.get("warc-block-digest")
    # Some crawlers give a revisit a digest that never held. That one stays.
    if digest and (record.kind != "revisit" or digests.holds(digest, record.block())):
        fields["WARC-Block-Digest"] = digests.like(digest, block())
    return heads.with_fields(record.head, fields)


def _original(record: Record) -> Iterable[bytes]:
    """The record, under a URL that indexes file beside the old one: any revisit still finds its payload."""
    if record.is_arc:
        url, *rest = record.head.rsplit(b" ", 4)
        head = b" ".join([url + ORIGINAL_MARK.encode(), *rest])
    else:
        name = uuid.uuid5(uuid.NAMESPACE_URL, record.fields.get("warc-record-id", record.url) + ORIGINAL_MARK)
        fields = {"WARC-Target-URI": record.url + ORIGINAL_MARK, "WARC-Record-ID": f"<{name.urn}>"}
        head = heads.with_fields(record.head, fields)
    return itertools.chain([head], record.block())


def needs_correction(response: Response, found: Detection, min_confidence: float) -> bool:
    """True where a browser is not told the right encoding, and it is safe to tell it."""
    encoding, body = found.encoding, response.body
    media = media_types.parse(response.content_type)
    # A range may start inside a character, and a made-up type could turn a file into a page.
    if encoding is None or media.essence is None or response.http.status == 206:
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
