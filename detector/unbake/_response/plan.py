"""`plan()`: what to do with one response. The proxy and the WARC corrector carry it out."""

import math

from unbake._response.delivery import Plan, wait_until
from unbake._response.evidence import SiteContext, gather_evidence
from unbake._response.exchange import Exchange
from unbake._response.rules import decide
from unbake._web.content_codings import Body, read_body
from unbake._web.declarations import document_declaration

__all__ = ["Plan", "plan", "plan_if_plainly_utf8"]

# Bytes. HTML requires a meta tag's charset to stand this early.
_START_BYTES = 1024
# Seconds for which a body that is to become UTF-8 is held. Most crawlers wait a minute or more.
_UTF8_HOLD = 30.0
_PLAINLY_UTF8 = Plan("untouched", "it is read as UTF-8, like all of its site", "UTF-8")


def plan(exchange: Exchange, body: Body, context: SiteContext, waited: float = math.inf) -> Plan:
    """`waited` is in seconds since the body's first byte or, until there is one, since the headers."""
    if context.to_utf8 and body.stop == "unarrived" and exchange.has_text:
        is_believed_utf8 = exchange.media.charset == "UTF-8" and context.mode == "fill"
        if not is_believed_utf8 and (waiting := wait_until(_UTF8_HOLD, waited)):
            return waiting
    return decide(gather_evidence(exchange, body, context, waited))


def plan_if_plainly_utf8(exchange: Exchange, raw: bytes, context: SiteContext) -> Plan | None:
    """For a site that has shown only sound UTF-8: settles most responses with no look at their text."""
    media = exchange.media
    if not exchange.has_text or b"content-disposition" in exchange.response_headers:
        return None
    if media.charset:
        is_utf8 = media.charset == "UTF-8"
    elif media.essence == "text/html":
        start = read_body(raw, exchange.codings, _START_BYTES, arrived=True)
        label = document_declaration(start.data, media.essence)
        is_utf8 = label is not None and label.honoured and label.encoding == "UTF-8"
    else:
        is_utf8 = exchange.reader == "fetch" or (exchange.reader == "script" and context.referrer == "UTF-8")
    return _PLAINLY_UTF8 if is_utf8 else None
