"""Decides a record's correction with `plan()`, as the proxy in repair mode does for a browser's page."""

import re
from typing import NamedTuple

from unbake._detection import priors
from unbake._detection.site_memory import site_of
from unbake._response.exchange import by_name, read_exchange
from unbake._response.rules import plan
from unbake._response.site import SiteContext
from unbake._warc import digests, heads
from unbake._warc.archive import Record
from unbake._warc.responses import MAX_BODY_BYTES, BrokenRecordError, HttpHead, Response, unchunked
from unbake._web.content_codings import Body

_PATH = re.compile(r"(?:[^/?#]*//[^/?#]*)?([^?#]*)")


class Correction(NamedTuple):
    http_head: bytes
    payload: bytes | None = None  # None if it does not change, and in a revisit, which has only a digest
    payload_digest: str | None = None


def correction_for(response: Response, min_confidence: float) -> Correction | None:
    """Raises BrokenRecordError if the record needs a correction but fails its digest."""
    record, http = response.record, response.http
    if "warc-segment-number" in record.fields:  # A longer head would falsify the last segment's total.
        return None
    if not digests.can_compute(record.fields.get("warc-block-digest", "sha1:")):
        return None  # We could not renew the digest.
    head = http.data
    if record.kind == "resource":
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {response.content_type or ''}\r\n\r\n".encode()
    correction = planned(head, http.status, response, min_confidence)
    # A correction renews the digests, which would hide that the record differs from what was archived.
    if correction and (part := _part_with_wrong_digest(record, http)):
        raise BrokenRecordError(
            record.offset, f"{record.url}: its {part} digest is wrong, so it is copied as it is"
        )
    return correction


def planned(head: bytes, status: int | None, response: Response, min_confidence: float) -> Correction | None:
    """What the response's body needs when it is served under this head."""
    if not head:
        return None
    record = response.record
    path = _PATH.match(record.url)
    assert path
    exchange = read_exchange(
        status or 200, by_name(heads.raw_fields(head)), {b"sec-fetch-dest": b"document"}, path[1] or "/"
    )
    context = SiteContext("repair", min_confidence, priors.gather(site_of(record.url), None, None))
    decided = plan(exchange, Body(response.body, "end" if response.is_whole else "damage"), context)
    if decided.action == "untouched":
        return None
    head = heads.edited(head, decided.edited)
    if decided.body is None:
        return Correction(head)
    return Correction(
        head, decided.body, digests.computed_like(record.fields.get("warc-payload-digest"), [decided.body])
    )


def _part_with_wrong_digest(record: Record, http: HttpHead) -> str | None:
    if of_block := record.fields.get("warc-block-digest"):
        return None if digests.matches(of_block, record.block()) else "block"
    of_payload = record.fields.get("warc-payload-digest", "")
    can_check = digests.can_compute(of_payload) and "warc-truncated" not in record.fields
    if not can_check or digests.matches(of_payload, record.block(http.stop)):
        return None
    # The standard leaves out the chunks' framing, though most crawlers do not.
    chunks = unchunked(b"".join(record.block(http.stop, min(record.end, http.stop + MAX_BODY_BYTES))))
    return None if chunks and digests.matches(of_payload, [chunks[0]]) else "payload"
