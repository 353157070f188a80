"""Mending: the repair of text that no single encoding shows right.

`suspects` picks a few odd words, `search` finds the `readings` that explain them at the `costs` of the
language model, and `undoing` applies those. `visible` says where a page may be changed.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial

from unbake._detection.precedence import detect
from unbake._encodings.decoders import browser_codec, decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend.page import Page
from unbake._mend.readings import Reading, as_utf8
from unbake._mend.search import Detect, Faults, find_faults
from unbake._mend.suspects import GLANCE
from unbake._mend.undoing import Undoer
from unbake._mend.visible import Span, visible_spans
from unbake._methods.engine import load_engine

MAX_LAYERS = 4  # of misreading, one upon another
GLANCED_BYTES = 2048  # of visible text, for `looks_garbled`

# Text between tags or line ends: what a template takes from one source. A long one is cut at a space.
_RUN = re.compile(rb"[^<>\r\n]{1,2048}+[^<>\r\n ]*+")


def mend_text(
    body: bytes,
    encoding: str,
    *,
    is_labelled: bool = True,
    url: str | None = None,
    language: str | None = None,
) -> str:
    """The text of a whole document, markup included, with its misreadings undone.

    Unless it `is_labelled`, `encoding` is a guess, which the faults themselves may have led astray.
    """
    hinted = partial(detect, url=url, language=language)
    if not is_labelled and encoding != "UTF-8" and _is_spoilt_utf8(body, hinted):
        encoding = "UTF-8"
    elif not _keeps_ascii(encoding):
        body, encoding = decode_as(body, encoding).encode(), "UTF-8"
    if encoding == "UTF-8":
        body = body.removeprefix(codecs.BOM_UTF8)
    page = Page(body, encoding, references=True)
    if not (faults := find_faults(page, hinted)):
        return page.shown(body)
    if not page.is_utf8 and Reading("UTF-8") in faults.readings and as_utf8(body):
        return mend_text(body, "UTF-8", url=url, language=language)
    runs = list(_runs(body, [(0, len(body), True)]))
    texts = _mended(page, faults, runs, hinted)
    if not (is_labelled or page.is_utf8) and any(each.read_as is None for each in faults.readings):
        # What is left of a mixture tells its encoding better than the whole did.
        rest = b"\n".join(data for _, data, _ in runs if data not in texts) + b"\n"
        better = None if rest.isascii() else hinted(rest).encoding
        if better and _keeps_ascii(better) and decode_as(rest, better) != page.shown(rest):
            return mend_text(body, better, url=url, language=language)
    parts, done = [], 0
    for start, data, _ in runs:
        if data in texts:
            parts += [page.shown(body[done:start]), texts[data]]
            done = start + len(data)
    return "".join(parts) + page.shown(body[done:])


def mend_page(body: bytes, encoding: str, *, is_markup: bool) -> bytes | None:
    """The page, still in `encoding`, with only its visible text changed. None if there is nothing to mend.

    Markup takes references for the characters that `encoding` lacks. Elsewhere such a line stays as it is.
    """
    if ENCODINGS[encoding].family == "wide":
        return _mend_wide_page(body, encoding, is_markup)
    if not _keeps_ascii(encoding):
        return None
    page = Page(body, encoding, references=is_markup)
    if not (faults := find_faults(page, detect)):
        return None
    first = len(codecs.BOM_UTF8) * body.startswith(codecs.BOM_UTF8)
    runs = list(_runs(body, visible_spans(body, first, is_markup=is_markup)))
    texts = _mended(page, faults, runs, detect)
    writer = _Writer(encoding)
    parts, done = [], 0
    for start, data, takes_references in runs:
        if data in texts and (written := writer.bytes_of(texts[data], takes_references)):
            parts += [body[done:start], written]
            done = start + len(data)
    return b"".join([*parts, body[done:]]) if parts else None


def looks_garbled(body: bytes, encoding: str, *, is_markup: bool) -> bool:
    """Whether mending would help, going by a few words from the start of the visible text."""
    if not _keeps_ascii(encoding):
        return False
    start = (load_engine().visible_bytes(body) if is_markup else body)[:GLANCED_BYTES]
    if len(start) == GLANCED_BYTES:
        start = start.rpartition(b" ")[0] or start
    if start.isascii() and b"&" not in start:
        return False
    return bool(find_faults(Page(start, encoding, references=is_markup), detect, GLANCE))


def _keeps_ascii(encoding: str) -> bool:
    """Whether markup and line ends can be found among the bytes, and text put in between them."""
    return ENCODINGS[encoding].family in ("utf-8", "ascii", "single-byte", "multi-byte")


def _is_spoilt_utf8(body: bytes, hinted: Detect) -> bool:
    """The detector may refuse UTF-8 for holding nonsense, which is no reason if mending explains it."""
    if body.isascii() or as_utf8(body) is None:
        return False
    return bool(find_faults(Page(body, "UTF-8", references=False), hinted))


_Run = tuple[int, bytes, bool]  # where it starts, its bytes, and whether references work there


def _runs(body: bytes, spans: Iterable[Span]) -> Iterator[_Run]:
    for start, end, takes_references in spans:
        for run in _RUN.finditer(body, start, end):
            if not (data := run[0]).isascii() or b"&" in data:
                yield run.start(), data, takes_references


def _mended(page: Page, faults: Faults, runs: list[_Run], hinted: Detect) -> dict[bytes, str]:
    """The text of each run that changes. What comes out is searched again, for a layer under it."""
    mend = Undoer(page, faults).mend
    texts = {data: text for data in dict.fromkeys(data for _, data, _ in runs) if (text := mend(data))}
    changed = texts
    for _ in range(MAX_LAYERS - 1):
        layer = {data: text.encode() for data, text in changed.items()}
        page = Page(b"\n".join(layer.values()), "UTF-8", references=False)
        if not (deeper := find_faults(page, hinted)):
            break
        mend = Undoer(page, deeper).mend
        changed = {data: text for data, upper in layer.items() if (text := mend(upper))}
        texts |= changed
    return texts


def _mend_wide_page(body: bytes, encoding: str, is_markup: bool) -> bytes | None:
    codec = ENCODINGS[encoding].codec
    try:
        mended = mend_page(body.decode(codec).encode(), "UTF-8", is_markup=is_markup)
        return mended and mended.decode().encode(codec)
    except UnicodeError:
        return None


class _Writer(dict[int, str]):
    """Each character's bytes in a page's encoding, as Latin-1, or a reference if it has none of its own."""

    def __init__(self, encoding: str) -> None:
        super().__init__({code: chr(code) for code in range(0x80)})
        self._encoding = encoding

    def __missing__(self, code: int) -> str:
        encoding, character = self._encoding, chr(code)
        data = b"" if encoding == "US-ASCII" else browser_codec(encoding).encode(character, "ignore")[0]
        # Shift_JIS writes ¥ as a backslash, for one.
        is_exact = not data[:1].isascii() and decode_as(data, encoding) == character
        self[code] = data.decode("latin-1") if is_exact else f"&#{code};"
        return self[code]

    def bytes_of(self, text: str, takes_references: bool) -> bytes | None:
        if self._encoding == "UTF-8":
            return text.encode()
        written = text.translate(self)
        return (
            written.encode("latin-1") if takes_references or written.count("&") == text.count("&") else None
        )
