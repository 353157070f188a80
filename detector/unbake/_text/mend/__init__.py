"""Mending: the repair of text that no single encoding shows right."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from unbake._detection.precedence import detect
from unbake._encodings.decoders import browser_codec, decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import load_engine
from unbake._text.mend.readings import SURROGATE_PAIR, as_utf8
from unbake._text.mend.search import Detect, Search
from unbake._text.mend.visible import Span, visible_spans

MAX_LAYERS = 4  # of misreading, one upon another
GLANCED_BYTES = 4096  # of visible text, for `looks_garbled`
GLANCED_WORDS = 6

_WEB_ADDRESS = re.compile(rb"(?:://|www\.)[^\0- ]*+")
# Text between tags or line ends: what a template takes from one source. A long one is cut at a space.
_RUN = re.compile(rb"[^<>\r\n]{1,2048}+[^<>\r\n ]*+")
_ASCII_SYNTAX = re.compile(r"[<>\r\n]")


def mend_text(body: bytes, encoding: str, *, url: str | None = None, language: str | None = None) -> str:
    """The text of a whole document, markup included, with its misreadings undone."""
    if not _keeps_ascii(encoding):
        body, encoding = decode_as(body, encoding).encode(), "UTF-8"
    elif b"\xed" in body and SURROGATE_PAIR.search(body) and (text := as_utf8(body)):
        body, encoding = text.encode(), "UTF-8"
    if encoding == "UTF-8":
        body = body.removeprefix(codecs.BOM_UTF8)
    hinted = partial(detect, url=url, language=language)
    search = Search(body, _as_read(encoding), hinted, references=True)
    if not search.look_over():
        return _shown(body, encoding)
    parts, done = [], 0
    for (start, end, _), text in _mended(body, _runs(body, [Span(0, len(body), True)]), search, hinted):
        parts += [_shown(body[done:start], encoding), text]
        done = end
    return "".join(parts) + _shown(body[done:], encoding)


def mend_page(body: bytes, encoding: str, *, is_markup: bool) -> bytes | None:
    """The page, still in `encoding`, with only its visible text changed. None if there is nothing to mend.

    Markup takes references for the characters that `encoding` lacks. Elsewhere such a line stays as it is.
    """
    if ENCODINGS[encoding].family == "wide":
        return _mend_wide_page(body, encoding, is_markup)
    if not _keeps_ascii(encoding):
        return None
    search = Search(body, _as_read(encoding), detect, references=is_markup)
    if not search.look_over():
        return None
    spans = visible_spans(body) if is_markup else [Span(0, len(body), False)]
    first = len(codecs.BOM_UTF8) if body.startswith(codecs.BOM_UTF8) else 0
    spans = (span._replace(start=first) if span.start < first else span for span in spans)
    parts, done = [], 0
    for run, text in _mended(body, _without_addresses(body, _runs(body, spans)), search, detect):
        if (data := _encoded(text, encoding, run.takes_references)) is not None:
            parts += [body[done : run.start], data]
            done = run.end
    return b"".join([*parts, body[done:]]) if parts else None


def looks_garbled(body: bytes, encoding: str, *, is_markup: bool) -> bool:
    """Whether mending would help, going by a few words from the start of the visible text."""
    if not _keeps_ascii(encoding):
        return False
    start = (load_engine().visible_bytes(body) if is_markup else body)[: GLANCED_BYTES + 1]
    if len(start) > GLANCED_BYTES:
        start = start[: max(0, start.rfind(b" "))] or start[:GLANCED_BYTES]
    return Search(start, _as_read(encoding), detect, references=is_markup).look_over(GLANCED_WORDS)


def _keeps_ascii(encoding: str) -> bool:
    """Whether markup and line ends can be found among the bytes, and text put in between them."""
    return ENCODINGS[encoding].family in ("utf-8", "ascii", "single-byte", "multi-byte")


def _as_read(encoding: str) -> str:
    return {"US-ASCII": "windows-1252", "gb18030": "GBK"}.get(encoding, encoding)


def _shown(data: bytes, encoding: str) -> str:
    return data.decode(errors="replace") if encoding == "UTF-8" else decode_as(data, encoding)


def _runs(body: bytes, spans: Iterable[Span]) -> Iterator[Span]:
    for start, end, takes_references in spans:
        for run in _RUN.finditer(body, start, end):
            if not run[0].isascii() or b"&" in run[0]:
                yield Span(*run.span(), takes_references)


def _without_addresses(body: bytes, runs: Iterable[Span]) -> Iterator[Span]:
    for run in runs:
        start = run.start
        if body.find(b"://", start, run.end) >= 0 or body.find(b"www.", start, run.end) >= 0:
            for address in _WEB_ADDRESS.finditer(body, start, run.end):
                yield run._replace(start=start, end=address.start())
                start = address.end()
            run = run._replace(start=start)
        yield run


def _mended(body: bytes, runs: Iterable[Span], search: Search, hinted: Detect) -> Iterator[tuple[Span, str]]:
    """The runs that change, with their text. What comes out is searched again, for the layer under it."""
    found = [(run, body[run.start : run.end]) for run in runs]
    texts = {data: text for data in dict.fromkeys(data for _, data in found) if (text := search.mend(data))}
    for _ in range(MAX_LAYERS - 1):
        layer = {data: text.encode() for data, text in texts.items()}
        search = Search(b"\n".join(layer.values()), "UTF-8", hinted, references=False)
        if not search.look_over():
            break
        texts |= {data: text for data, upper in layer.items() if (text := search.mend(upper))}
    return ((run, texts[data]) for run, data in found if data in texts)


def _mend_wide_page(body: bytes, encoding: str, is_markup: bool) -> bytes | None:
    codec = ENCODINGS[encoding].codec
    try:
        mended = mend_page(body.decode(codec).encode(), "UTF-8", is_markup=is_markup)
        return mended and mended.decode().encode(codec)
    except UnicodeError:
        return None


def _encoded(text: str, encoding: str, takes_references: bool) -> bytes | None:
    if encoding == "UTF-8":
        return text.encode()
    table = _codes(encoding)
    for character in set(text).difference(map(chr, ())):
        if ord(character) not in table:
            table[ord(character)] = _code(character, encoding)
    if not takes_references and any(table[ord(each)].startswith("&#") for each in set(text)):
        return None
    return text.translate(table).encode("latin-1")


@lru_cache
def _codes(encoding: str) -> dict[int, str]:
    return {}


def _code(character: str, encoding: str) -> str:
    """The character's bytes, as Latin-1, or a reference where they would not be read back as it."""
    if character.isascii():
        return character
    code = b"" if encoding == "US-ASCII" else browser_codec(encoding).encode(character, "ignore")[0]
    is_exact = not code[:1].isascii() and decode_as(code, encoding) == character
    return code.decode("latin-1") if is_exact else f"&#{ord(character)};"
