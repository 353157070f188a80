"""HEAD requests and resumed downloads, where a whole GET of the same address may get a rewritten body."""

import re

from unbake._response.exchange import HEAD, Exchange
from unbake._response.plan import Plan
from unbake._response.reading import MAX_BODY_BYTES
from unbake._response.site import LEAVE, SiteContext
from unbake._web import media_types

_REFUSAL = (
    b"unbake may rewrite this text, so it cannot be resumed. Delete the part that you have, and ask again.\n"
)


def plan_without_the_whole(exchange: Exchange, context: SiteContext) -> Plan | None:
    if not (context.to_utf8 or context.mode == "mend") or context.mode == "observe" or context.pin == LEAVE:
        return None
    media, sent = exchange.media, exchange.response_headers
    size = _number(sent.get(b"content-range") or sent.get(b"content-length", b""), rb"(\d{1,20})\Z")
    is_rewritable = media.is_text if context.to_utf8 else media.essence == "text/html"
    is_rewritable = is_rewritable and size <= MAX_BODY_BYTES and not exchange.forbids_rewriting
    if exchange.exemption == HEAD:
        if not (is_rewritable and media.essence and exchange.status == 200):
            return None
        headers = []
        if context.to_utf8 and media.charset != "UTF-8" and not media_types.is_json(media.essence):
            label = media_types.with_charset(media.value, "UTF-8")
            headers.append((b"Content-Type", label.encode("utf-8", "surrogateescape")))
        return Plan("labelled", "a GET may give other bytes", headers=headers, describes_other_bytes=True)
    # A rewritten body has no ETag or Last-Modified, so a client that sends If-Range has the server's bytes.
    asked = exchange.request_headers
    start = 0 if b"if-range" in asked else _number(asked.get(b"range", b""), rb"\Abytes=(\d{1,20})-\Z")
    # Half of a UTF-8 copy can be longer than the server's file. curl and wget take a 416 as "all done".
    is_past_the_end = exchange.status == 416 and 0 < size < start
    if is_past_the_end or (start and is_rewritable and exchange.status in (200, 206)):
        reason = "the client may have a part of a rewritten body"
        return Plan("refused", reason, headers=[(b"Content-Type", b"text/plain")], body=_REFUSAL, status=409)
    return None


def _number(header: bytes, pattern: bytes) -> int:
    found = re.search(pattern, header.strip()[:100])
    return int(found[1]) if found else 0
