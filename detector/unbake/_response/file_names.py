"""Gives a download whose name is in a legacy encoding a `filename*` that browsers can read (RFC 6266)."""

import re
import unicodedata
from urllib.parse import quote, unquote_to_bytes

from unbake._detection.comparison import is_utf8
from unbake._detection.precedence import examine
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._response.exchange import Exchange
from unbake._response.site import LEAVE, SiteContext

# Bytes. File systems stop at 255 for a name, which is three times that with percent escapes.
_MAX_HEADER_BYTES = 1024
# Browsers read an unescaped name as Latin-1. If that has this chance of being right, we leave the name.
_LATIN_1_CHANCE = 0.1
# The last quote ends the name, since a backslash before it may be half of a Shift_JIS or Big5 character.
_FILENAME = re.compile(rb'(?i)(?:\A|;)\s*(filename\s*=\s*(?:"(.*?)"(?=\s*(?:;|\Z))|([^";][^;]*)))')
_HIGH_ESCAPE = re.compile(rb"%[89A-F][0-9A-F]|(?:%[89a-f][0-9a-f]){2}")  # not "50%de.txt"
_INVISIBLE = ("Cc", "Cf", "Co", "Zl", "Zp")  # controls, direction marks, private use and line breaks


def readable_file_name(exchange: Exchange, context: SiteContext) -> tuple[bytes, str] | None:
    """The new Content-Disposition and the name's encoding, or None where it is best left alone."""
    disposition = exchange.response_headers.get(b"content-disposition", b"")
    if not exchange.may_name_a_file or context.pin == LEAVE:
        return None
    if len(disposition) > _MAX_HEADER_BYTES or b"filename*" in disposition.lower():
        return None
    if found := _FILENAME.search(disposition):
        written = (found[2] or found[3] or b"").strip()
    elif written := _name_in_url(exchange):
        disposition = disposition or b"inline"
    else:
        return None
    is_escaped = written.isascii()
    raw = unquote_to_bytes(written) if is_escaped and _HIGH_ESCAPE.search(written) else written
    if is_utf8(raw) or not (encoding := _encoding_of(raw, context, is_escaped=is_escaped or not found)):
        return None
    # "表" is 95 5C in Shift_JIS, and some servers double its 5C as if that were a backslash.
    names = (decode_as(each, encoding) for each in (raw, raw.replace(b"\\\\", b"\\")))
    name = next((name for name in names if _is_only_a_name(name, written)), None)
    if name is None:
        return None
    extended = f"filename*=UTF-8''{quote(name, safe='')}".encode()
    if found and b"\\" in written:  # To a browser, the quotes may not close, and would swallow what follows.
        return disposition[: found.start(1)] + extended + b"; " + disposition[found.start(1) :], encoding
    return disposition.rstrip(b"; ") + b"; " + extended, encoding


def _name_in_url(exchange: Exchange) -> bytes:
    """The non-ASCII name that a browser would take from a link's URL, if any."""
    is_file = exchange.is_attachment or exchange.media.essence not in (None, "text/html")
    # A name of ours would overrule `<a download="name">`, for which Chromium sends an empty destination.
    may_be_named = exchange.request_headers.get(b"sec-fetch-dest") == b"empty"
    if not (exchange.reader.navigates and is_file and exchange.status == 200) or may_be_named:
        return b""
    name = unquote_to_bytes(exchange.path.rpartition("/")[2])
    return b"" if name.isascii() or b"/" in name else name


def _encoding_of(raw: bytes, context: SiteContext, *, is_escaped: bool) -> str | None:
    if context.pin:
        return context.pin
    line = raw + b"\n"  # The line end says that the last character is whole.
    found = examine(line, None, context.hints, context.record.counts, context.parent_encoding)
    # Browsers have no codec for the others, so no web server would have put them in a header.
    chances = {
        name: chance
        for name, chance in found.detection.candidates
        if name and ENCODINGS[name].in_browsers and ENCODINGS[name].is_legacy
    }
    best = max(chances, key=chances.__getitem__, default=None)
    if best is None or chances[best] < context.min_confidence:
        return None
    as_latin_1 = raw.decode("latin-1")
    rival = sum(
        chance for name, chance in chances.items() if name != best and decode_as(raw, name) == as_latin_1
    )
    return best if is_escaped or rival < _LATIN_1_CHANCE else None


def _is_only_a_name(name: str, written: bytes) -> bool:
    """Decoding may add no separator or control, nor change the extension."""
    if any(name.count(mark) != written.count(mark.encode()) for mark in './:"'):
        return False
    if any(each in "\\\ufffd" or unicodedata.category(each) in _INVISIBLE for each in name):
        return False
    extension = name.rpartition(".")[2]
    # Windows may fold a full-width ".exe" to ASCII, and run it. The end of "1.報告" chooses no program.
    is_extension = extension != name and unicodedata.normalize("NFKC", extension).isascii()
    return not is_extension or extension.encode() == written.rpartition(b".")[2]
