"""Corrects a record with `plan()`, as the proxy in repair mode would for a page that a browser opens."""

import itertools
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from unbake._detection import priors
from unbake._detection.site_memory import site_of
from unbake._response.edits import edited_fields
from unbake._response.evidence import SiteContext
from unbake._response.exchange import by_name, read_exchange
from unbake._response.plan import plan
from unbake._warc import digests, heads
from unbake._warc.archive import Record
from unbake._warc.copy import Replacement
from unbake._warc.responses import (
    MAX_BODY_BYTES,
    ORIGINAL_MARK,
    HttpHead,
    Response,
    unchunked,
    url_of_original,
)
from unbake._web.content_codings import Body

_PATH = re.compile(r"(?:[^/?#]*//[^/?#]*)?([^?#]*)")
_HEADERS_TO_REMEMBER = ("Content-Type", "Content-Disposition")


class DigestError(Exception):
    """The record differs from what was archived. Correcting it would renew its digest and hide that."""


class Correction(NamedTuple):
    http_head: bytes
    payload: bytes | None = None  # None if it stays. A revisit gets only the new digest.
    payload_digest: str | None = None


def correction_for(response: Response, min_confidence: float) -> Correction | None:
    """Raises DigestError if the record needs a correction but fails its digest."""
    record, http = response.record, response.http
    # A segment's continuations count its bytes, and a digest that cannot be checked cannot be renewed.
    if "warc-segment-number" in record.fields:
        return None
    if not digests.can_compute(record.fields.get("warc-block-digest", "sha1:")):
        return None
    head = http.data
    if record.kind == "resource":
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {response.content_type or ''}\r\n\r\n".encode()
    correction = planned(head, http.status, response, min_confidence)
    if correction:
        _check_digests(record, http)
    return correction


def planned(head: bytes, status: int | None, response: Response, min_confidence: float) -> Correction | None:
    """What the response's body needs when it is served under this head."""
    if not head:
        return None
    record = response.record
    path = _PATH.match(record.url)
    assert path
    exchange = read_exchange(
        status or 200, by_name(heads.raw_fields(head)), {}, path[1] or "/", reader="page"
    )
    known = SiteContext("repair", min_confidence, priors.gather(site_of(record.url), None, None))
    made = plan(exchange, Body(response.body, "end" if response.is_whole else "damage"), known)
    if made.action == "untouched":
        return None
    head = heads.edited(head, lambda fields: edited_fields(fields, made))
    if made.body is None:
        return Correction(head)
    return Correction(
        head, made.body, digests.computed_like(record.fields.get("warc-payload-digest"), [made.body])
    )


def _check_digests(record: Record, http: HttpHead) -> None:
    of_block, of_payload = (record.fields.get(f"warc-{part}-digest", "") for part in ("block", "payload"))
    if of_block:
        if not digests.matches(of_block, record.block()):
            raise DigestError("its block digest is wrong, so it is copied as it is")
    elif digests.can_compute(of_payload) and "warc-truncated" not in record.fields:
        if digests.matches(of_payload, record.block(http.stop)):
            return
        # The standard leaves out the chunks' framing, though most crawlers do not.
        chunks = unchunked(b"".join(record.block(http.stop, min(record.end, http.stop + MAX_BODY_BYTES))))
        if not (chunks and digests.matches(of_payload, [chunks[0]])):
            raise DigestError("its payload digest is wrong, so it is copied as it is")


def corrected(record: Record, http: HttpHead, correction: Correction) -> Replacement:
    """A response, resource or revisit with the correction made."""
    http_head = correction.http_head
    old, new = http.fields, heads.fields_of(http_head, join_repeats=True)
    fields = {}
    if record.kind == "resource":
        old, http_head, fields = record.fields, b"", {"Content-Type": new["content-type"]}
    for name in _HEADERS_TO_REMEMBER:
        if (value := old.get(name.lower())) and value != new.get(name.lower()):
            fields[f"Unbake-Original-{name}"] = value
    if record.is_arc:  # An ARC record has no fields of its own.
        http_head = heads.with_fields(http_head, fields)
    if correction.payload_digest:
        fields["WARC-Payload-Digest"] = correction.payload_digest

    def block() -> Iterable[bytes]:
        payload = record.block(http.stop) if correction.payload is None else [correction.payload]
        return itertools.chain(record.block(stop=http.start), [http_head], payload)

    pieces = itertools.chain([_head_for(record, block, fields)], block())
    original = None if correction.payload is None else _original(record)
    return Replacement(pieces, correction.payload_digest, original)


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
