"""A document in UTF-8 that says so."""

import codecs
from collections.abc import Iterable

from unbake._detection.precedence import as_bytes, detect
from unbake._detection.site_memory import SiteMemory
from unbake._encodings.decoders import Bytes
from unbake._text.decode import text_of, without_idle_escapes
from unbake._text.relabel import as_utf8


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
    text = text_of(sound, found.encoding, mend=mend, url=url, language=language)
    return kept_bom(body) + as_utf8(text.removeprefix("\ufeff"), content_type)


def kept_bom(body: bytes) -> bytes:
    """A UTF-8 file has its BOM on purpose: spreadsheets need it."""
    return codecs.BOM_UTF8 if body.startswith(codecs.BOM_UTF8) else b""
