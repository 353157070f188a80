"""Mending repairs text that no single encoding shows correctly.

`suspects` picks a few odd words. `search` finds the `misreadings` that explain them, by their `costs` in the
language model. `undo` then applies those misreadings in reverse. `visible` says where a page may be changed.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from unbake._detection.precedence import detect
from unbake._encodings.decoders import browser_codec, decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend.escapes import has_escapes
from unbake._mend.page import Page
from unbake._mend.search import Detect, Faults, find_faults
from unbake._mend.suspects import QUICK, fits_its_language
from unbake._mend.undo import Undoer
from unbake._mend.unicode_forms import in_usual_form
from unbake._mend.visible import Span, visible_spans
from unbake._methods.engine import load_engine

MAX_LAYERS = 4  # how many times the same text may have been misread
QUICK_BYTES = 2048  # of visible text, for `looks_garbled`
MAX_BROWSER_BYTES = 4 << 20  # mending a longer page would keep its reader waiting for many seconds

# A run is the text between tags or line ends, which usually has one source. A long one is cut at a space.
_RUN = re.compile(rb"[^<>\r\n]{1,2048}+[^<>\r\n ]*+")


class _Run(NamedTuple):
    start: int
    end: int
    data: bytes
    takes_references: bool


def mend_text(
    body: bytes,
    encoding: str,
    *,
    url: str | None = None,
    language: str | None = None,
    for_browser: bool = True,
) -> str:
    """The text of a whole document, markup included, with its misreadings undone.

    `for_browser` leaves a huge text unmended, and never decodes UTF-7 or appended UTF-16.
    """
    if for_browser and len(body) > MAX_BROWSER_BYTES:
        return decode_as(body, encoding)
    body, encoding = in_usual_form(body, encoding, for_browser=for_browser)
    page = Page(body, encoding, escapes=True)
    hinted = partial(detect, url=url, language=language)
    if not (faults := find_faults(page, hinted)):
        return page.decode(body)
    parts, done = [], 0
    for run, text in _mended_runs(page, faults, [(0, len(body), True)], hinted):
        parts += [page.decode(body[done : run.start]), text]
        done = run.end
    return "".join(parts) + page.decode(body[done:])


def mend_page(body: bytes, encoding: str, *, is_markup: bool) -> bytes | None:
    """The page, still in `encoding`, with only its visible text changed. None if nothing changes.

    Markup gets references for the characters that `encoding` lacks. In plain text, such a line is not mended.
    """
    if ENCODINGS[encoding].is_wide:
        return _mend_wide_page(body, encoding, is_markup)
    if not ENCODINGS[encoding].keeps_ascii or len(body) > MAX_BROWSER_BYTES:
        return None
    page = Page(body, encoding, escapes=is_markup)
    if not (faults := find_faults(page, detect)):
        return None
    first = len(codecs.BOM_UTF8) * body.startswith(codecs.BOM_UTF8)
    spans = visible_spans(body, first, is_markup=is_markup)
    parts, done = [], 0
    for run, text in _mended_runs(page, faults, spans, detect):
        if written := _encoded(text, encoding, run.takes_references):
            parts += [body[done : run.start], written]
            done = run.end
    return b"".join([*parts, body[done:]]) if parts else None


def looks_garbled(body: bytes, encoding: str, *, is_markup: bool, language: str | None = None) -> bool:
    """Whether mending would help, going by a few words from the start of the visible text."""
    if not ENCODINGS[encoding].keeps_ascii:
        return False
    start = (load_engine().visible_bytes(body) if is_markup else body)[:QUICK_BYTES]
    if len(start) == QUICK_BYTES:
        start = start.rpartition(b" ")[0] or start
    if language and fits_its_language(decode_as(start, encoding), language):
        return False
    return bool(find_faults(Page(start, encoding, escapes=is_markup), detect, QUICK))


def _runs(body: bytes, spans: Iterable[Span]) -> Iterator[_Run]:
    for start, end, takes_references in spans:
        for run in _RUN.finditer(body, start, end):
            if not (data := run[0]).isascii() or has_escapes(data.decode()):
                yield _Run(*run.span(), data, takes_references)


def _mended_runs(page: Page, faults: Faults, spans: Iterable[Span], hinted: Detect) -> list[tuple[_Run, str]]:
    """Each run that changes, with its new text. The result is searched again, for an earlier misreading."""
    runs = list(_runs(page.body, spans))
    mend = Undoer(page, faults).mend
    texts = {data: text for data in dict.fromkeys(run.data for run in runs) if (text := mend(data))}
    changed = texts
    for _ in range(MAX_LAYERS - 1):
        layer = {data: text.encode() for data, text in changed.items()}
        page = Page(b"\n".join(layer.values()), "UTF-8", escapes=False)
        if not (deeper := find_faults(page, hinted)):
            break
        mend = Undoer(page, deeper).mend
        changed = {data: text for data, upper in layer.items() if (text := mend(upper))}
        texts |= changed
    return [(run, texts[run.data]) for run in runs if run.data in texts]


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
    written = b"".join([_bytes_or_reference(character, encoding) for character in text])
    return written if takes_references or written.count(b"&") == text.count("&") else None


@lru_cache(maxsize=1 << 14)
def _bytes_or_reference(character: str, encoding: str) -> bytes:
    data = browser_codec(encoding).encode(character, "ignore")[0] if encoding != "US-ASCII" else b""
    # Some codecs substitute: Shift_JIS writes ¥ as a backslash.
    is_exact = not data[:1].isascii() and decode_as(data, encoding) == character
    return data if is_exact else character.encode("ascii", "xmlcharrefreplace")
