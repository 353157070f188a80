"""The type that every browser gives a response with no Content-Type, where they agree.

https://mimesniff.spec.whatwg.org/#identifying-a-resource-with-an-unknown-mime-type
"""

import re

_RESOURCE_HEADER_BYTES = 1445
# Chromium looks no further than this for markup.
_MARKUP_BYTES = 512
_HTML = re.compile(
    rb"[\t\n\f\r ]*<(?:!DOCTYPE HTML|HTML|HEAD|SCRIPT|IFRAME|H1"
    rb"|DIV|FONT|TABLE|A|STYLE|TITLE|B|BODY|BR|P|!--)[ >]",
    re.IGNORECASE,
)
# Any other markup, and signatures that are printable, get different types in different browsers.
_DISPUTED = re.compile(
    rb"\s*<|%PDF-|%!|#!|>?From|GIF8|BM|\x89PNG|\xff\xd8\xff|RIFF|FORM|ID3|OggS|MThd|\.snd|PK|Rar|MZ|I I"
)
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def looks_binary(body: bytes) -> bool:
    """Browsers save such a body, even where its type is text/plain."""
    return _BINARY.search(body, 0, _RESOURCE_HEADER_BYTES) is not None


def sniffed_type(body: bytes, path: str, *, is_whole: bool) -> str | None:
    start = body[:_RESOURCE_HEADER_BYTES]
    if _HTML.match(start[:_MARKUP_BYTES]):
        return "text/html"
    if not is_whole and len(start) < _RESOURCE_HEADER_BYTES:
        return None
    if start.startswith(b"<?xml"):
        # Chromium takes a closer look at feeds and XHTML.
        return None if re.search(rb"<(?:rss|feed|html|rdf)", start, re.IGNORECASE) else "text/xml"
    # Firefox goes by the file's extension before it settles for plain text.
    name = path.rpartition("/")[2].lower()
    has_plain_name = "." not in name or name.endswith(".txt")
    return "text/plain" if has_plain_name and not _DISPUTED.match(start) and not looks_binary(start) else None
