"""A document in UTF-8 that says so."""

import codecs
import re
from collections.abc import Iterable

from unbake._detection.precedence import as_bytes, detect
from unbake._detection.site_memory import SiteMemory
from unbake._encodings.decoders import Bytes, decode_as
from unbake._mend import mend_text
from unbake._text.relabel import as_utf8

_JAPANESE_ESCAPE = rb"\x1b(?:\([BJI]|\$[@B])"


def to_utf8(
    body: Bytes,
    *,
    content_type: str | None = None,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: SiteMemory | None = None,
    mend: bool = False,
) -> bytes:
    """`body` in UTF-8, with its meta tag, XML prolog or `@charset` made true: for parsers that read those.

    It takes the arguments of `decode`, and like that gives U+FFFD for bad bytes. Binary data is a ValueError.
    """
    body = as_bytes(body)
    found = detect(
        body, content_type=content_type, url=url, language=language, candidates=candidates, memory=memory
    )
    if found.encoding is None:
        raise ValueError("this is binary data, not text")
    sound = without_idle_escapes(body, found.encoding)
    if mend:
        text = mend_text(sound, found.encoding, url=url, language=language)
    else:
        text = decode_as(sound, found.encoding)
    return kept_bom(body) + as_utf8(text.removeprefix("\ufeff"), content_type)


def without_idle_escapes(body: bytes, encoding: str) -> bytes:
    """Browsers show U+FFFD for an escape that follows another, as joined ISO-2022-JP strings have them."""
    if encoding != "ISO-2022-JP":
        return body
    return re.sub(rb"%b(?=%b)" % (_JAPANESE_ESCAPE, _JAPANESE_ESCAPE), b"", body)


def kept_bom(body: bytes) -> bytes:
    """A UTF-8 file has its BOM on purpose: spreadsheets need it."""
    return codecs.BOM_UTF8 if body.startswith(codecs.BOM_UTF8) else b""
